"""Each file in `released` was written by the release that brought in its format; the JSON from recap-story."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from builders import entry, exchanges, recording, user_folder, write, write_book

from lorebook_tui.loading.files.preferences import Preferences

RELEASED = Path(__file__).parent / "released"
# Sentences may be reworded.
PROSE = {"text", "assumptions"}


def holds(new, old):
    if isinstance(old, dict):
        return all(name in new and (name in PROSE or holds(new[name], value)) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("export-recorded", ["export", "-m", 22]),
        ("export-replayed", ["export", "-m", 22, "--source", "replayed"]),
        ("replay", ["replay", "--json"]),
        ("why", ["why", "The Teeth", "-m", 18, "--json"]),
        ("check", ["check", "--json"]),
    ],
)
def test_every_released_field_keeps_its_value(cli, name, command):
    released = json.loads((RELEASED / f"{name}.json").read_bytes())
    assert holds(cli(command[0], recording("recap-story"), *command[1:]).json, released)


def test_released_preferences_open_whole_and_survive_a_change(tmp_path):
    stored = json.loads((RELEASED / "preferences.json").read_bytes())
    preferences = Preferences(write(tmp_path / "preferences.json", stored))
    assert (preferences.theme, preferences.last_folder) == ("nord", Path("/tavern"))
    preferences.set_theme("dracula")
    assert json.loads((tmp_path / "preferences.json").read_bytes()) == stored | {"theme": "dracula"}


def test_a_released_export_is_known_as_ours_inside_a_user_folder(cli, tmp_path):
    chat = user_folder(tmp_path, [], exchanges("On."))
    target = write(tmp_path / "mine.json", (RELEASED / "export-recorded.json").read_bytes())
    assert cli("export", chat, "-m", 2, "-o", target).status == 0
    assert json.loads(target.read_bytes())["message"] == 2


def test_a_released_test_file_passes(cli):
    cases = cli("test", RELEASED / "cases.toml", "--json").json["cases"]
    assert [case["passed"] for case in cases] == [True, True]


def test_a_released_coded_flag_means_the_same(cli, tmp_path):
    flag = (RELEASED / "flag.txt").read_text(encoding="utf-8").strip().strip('"')
    book = write_book(tmp_path / "Harbor.json", [entry(0, "bell")])
    assert cli("compare", book, "--set", flag, "--json").json["fields"][0]["new"] == [r'/^"lamp" & \d+%$/']


def test_a_released_copy_of_a_book_is_found_in_the_history(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    folder = shutil.copytree(RELEASED.parents[1] / "sample_chats" / "plain", tmp_path / "user")
    chat, book = folder / "chats" / "Mira" / "timers.jsonl", folder / "worlds" / "Harbor.json"
    then = [each["active"] for each in cli("replay", chat, "--json").json["generations"]]
    # Samples keep no history.
    write(
        folder / "settings.json", json.loads((folder / "settings.json").read_bytes()) | {"lorebook_tui_sample": False}
    )
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(book)))).hexdigest()[:20]
    copy = next(RELEASED.glob("*.json.gz"))
    write(tmp_path / "history" / "1" / name / copy.name, copy.read_bytes())
    os.utime(write_book(book, [entry(0, "nothing")]), (4e9, 4e9))
    assert [each["active"] for each in cli("replay", chat, "--json").json["generations"]] == then != [[]] * len(then)


def test_the_records_of_0_2_0_are_the_answer_and_the_outline_tells_what_was_sent(cli):
    folder = RELEASED / "0.2.0" / "record"
    truth = json.loads((folder / "truth.json").read_bytes())
    result = cli("replay", folder / truth["chat"], "--prompt", "--json")
    generations = result.json["generations"]
    assert (result.err, {each["basis"] for each in generations}) == ("", {"recorded"})
    for ours, real in zip(generations, truth["generations"], strict=True):
        assert [[each["world"], each["uid"]] for each in ours["active"]] == real["active"]
        assert sorted([each["world"], each["uid"]] for each in ours["prompt"]) == sorted(real["active"])


def test_the_records_of_0_3_0_say_what_was_active_and_what_was_sent(cli):
    folder = RELEASED / "0.3.0" / "record"
    truth = json.loads((folder / "truth.json").read_bytes())
    generations = cli("replay", folder / truth["chat"], "--json").json["generations"]
    assert {each["basis"] for each in generations} == {"recorded"}
    for ours, real in zip(generations, truth["generations"], strict=True):
        assert [[each["world"], each["uid"]] for each in ours["active"]] == real["active"]
        # Entry 2 is for an outlet that no prompt has.
        assert [each["uid"] for each in ours["active"] if not each["inserted"] or "doubt" in each] == [2]


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_released_history_opens_whole_after_its_user_folder_has_moved(cli, tmp_path, history, release):
    """Each release saw the keys bell, then bell and gong, no book, bell again, and at last bell and chime."""
    shutil.copytree(RELEASED / release / "history", history, dirs_exist_ok=True)
    for name, seen_at in json.loads((RELEASED / release / "history-times.json").read_bytes()).items():
        os.utime(next(history.rglob(name)), (seen_at, seen_at))
    user_folder(tmp_path / "user", [entry(0, "bell", "chime")], [])
    book, copy = tmp_path / "user" / "worlds" / "Harbor.json", tmp_path / "copy.json"
    for number, keys in enumerate((["bell"], ["bell", "gong"], ["bell"]), start=1):
        assert cli("patch", book, "--restore", number, "-o", copy, "--force").status == 0
        assert json.loads(copy.read_bytes())["entries"]["0"]["key"] == keys
