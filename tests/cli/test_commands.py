import json
import os
import shutil
import subprocess
import sys

import pytest
from builders import DEMO, entry, exchanges, recording, reply, user, user_folder, write, write_book

from lorebook_tui import __version__
from lorebook_tui.models.snapshot import SNAPSHOT_FIELDS

HOSTILE = "[bold red]x[/] \x1b[31m\x1b]0;title\x07 \x9b2J \u202e"


def uids(entries):
    return [entry["uid"] for entry in entries]


def process(*arguments, **environment):
    command = [sys.executable, "-m", "lorebook_tui", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, stdin=subprocess.DEVNULL, env=os.environ | environment, timeout=60, check=False
    )


def test_a_recorded_export_is_the_snapshot_unchanged(cli):
    stored = json.loads(DEMO.read_bytes().split(b"\n")[22])["extra"]
    lists = {name: stored[name] for name in ("activeLorebookEntries", "inactiveLorebookEntries")}
    expected = {"format": 1, "message": 22, "swipe": 0, "source": "recorded", "stored_on": 21, **lists}
    expected |= {"basis": "recorded", "because": []}
    assert cli("export", DEMO, "-m", 22).json == expected
    assert cli("export", DEMO, "-m", 21).json == expected


def test_a_replayed_export_has_thirteen_fields_and_three_lists(cli):
    exported = cli("export", DEMO, "-m", 22, "--source", "replayed").json
    assert (exported["source"], exported["stored_on"], exported["uncertainLorebookEntries"]) == ("replayed", None, [])
    assert uids(exported["activeLorebookEntries"]) == [6, 0, 21]
    assert len(exported["inactiveLorebookEntries"]) == 10
    assert {tuple(item) for item in exported["inactiveLorebookEntries"]} == {SNAPSHOT_FIELDS}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["-m", 7], (8, 0, 7)), (["-m", 8], (8, 1, 8)), (["-m", 8, "--swipe", 0], (8, 0, 7)), (["-m", -1], (32, 0, 31))],
)
def test_message_numbers_pick_generations(cli, flags, expected):
    exported = cli("export", DEMO, *flags).json
    assert (exported["message"], exported["swipe"], exported["stored_on"]) == expected


def test_an_absent_list_is_not_an_empty_one(cli, tmp_path):
    chat = user_folder(tmp_path, [], [reply(), user("Hi.", extra={"activeLorebookEntries": []}), reply()])
    exported = cli("export", chat, "-m", 2).json
    assert (exported["source"], exported["not_recorded"]) == ("recorded", ["inactiveLorebookEntries"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["export", DEMO, "-m", 0], "the nearest that has is #2"),
        (["export", DEMO, "-m", 99], "#0 to #32"),
        (["export", DEMO, "-m", -99], "16 replies"),
        (["export", DEMO, "-m", 8, "--swipe", 2], "swipes 0 to 1"),
        (["export", DEMO, "-m", "x"], "not a valid int"),
        (["export", DEMO], "Missing option"),
        (["export", recording("delay"), "-m", 2, "--source", "recorded"], "no recorded snapshot"),
        (["replay", DEMO, "--nope"], "--nope"),
        (["replay", "missing.jsonl"], "missing.jsonl: no such file"),
        (["replay", DEMO.parent], "folder"),
        (["replay", DEMO, "--data-dir", "nowhere"], "nowhere"),
        (["replay", DEMO, "--lorebook", "nothing.json"], "nothing.json"),
        (["replay", DEMO, "--set", "dept=4"], "the nearest is depth"),
        (["replay", DEMO, "--set", "Saltmarsh/1.stiky=4"], "the nearest is sticky"),
        (["replay", DEMO, "--set", "Saltmarsh/1.sticky=long"], "a whole number"),
        (["replay", DEMO, "--set", "recursive=3"], "true or false"),
        (["replay", DEMO, "--set", "sticky=4"], "name the entry"),
        (["replay", DEMO, "--set", "depth"], "NAME=VALUE"),
        (["why", DEMO, "The", "-m", 2], 'Saltmarsh/3 "The Teeth"'),
        (["why", DEMO, "The Teath", "-m", 2], 'the nearest is Saltmarsh/3 "The Teeth"'),
        (["exprot", DEMO], "the commands are check, companion"),
        (["missing.jsonl"], "no such file"),
        (["--demo"], "needs a terminal"),
    ],
)
def test_refusals_are_one_line_and_status_2(cli, arguments, words):
    assert words in cli(*arguments).refusal()


def test_an_export_replaces_its_file_and_leaves_nothing_else(cli, tmp_path):
    target = write(tmp_path / "out.json", b"old")
    assert cli("export", DEMO, "-m", 2, "-o", target) == (0, "", "")
    assert json.loads(target.read_bytes())["message"] == 2
    assert list(tmp_path.iterdir()) == [target]


def test_a_failed_export_leaves_the_old_file(cli, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    target = write(tmp_path / "out.json", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "no space left" in cli("export", DEMO, "-m", 2, "-o", target).refusal()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {target: b"old"}


@pytest.mark.parametrize(
    "name",
    [
        "chats/Mira/chat.jsonl",
        "worlds/../settings.json",
        "worlds/Harbor.json",
        "worlds/Unused.json",
        "characters/Mira.png",
    ],
)
def test_an_export_never_overwrites_sillytaverns_files(cli, tmp_path, name):
    chat = user_folder(tmp_path, [], exchanges("On."))
    write_book(tmp_path / "worlds" / "Unused.json", [])
    before = (tmp_path / name).read_bytes()
    assert "refusing" in cli("export", chat, "-m", 2, "-o", tmp_path / name).refusal()
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("source", ["recorded", "replayed"])
def test_no_text_leaves_out_the_story(cli, source):
    result = cli("export", DEMO, "-m", 22, "--source", source, "--no-text", "--set", "Saltmarsh/2.key=Orlo")
    assert not [word for word in ("cave", "Crewe", "Teeth", "reef", "Orlo", "Mira", "stilts") if word in result.out]
    assert {6, 0, 21} <= set(uids(result.json["activeLorebookEntries"]))
    assert all("sticky" in item and item["world"] for item in result.json["activeLorebookEntries"])


def test_no_text_hides_a_book_named_after_a_speaker(cli, tmp_path):
    book = write_book(tmp_path / "z-AutoLB-Mira-chat.json", [entry(0, constant=True)])
    result = cli("export", user_folder(tmp_path, [], exchanges("On.")), "-m", 2, "--no-text", "--lorebook", book)
    assert "Mira" not in result.out
    assert result.json["activeLorebookEntries"][0]["world"] == "Book 1"


def test_what_if_changes_the_replay_and_not_the_files(cli, tmp_path):
    folder = shutil.copytree(DEMO.parents[2], tmp_path / "user")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    chat = folder / "chats" / "Mira" / DEMO.name
    flags = ["--set", "The Teeth.sticky=8", "--set", "Saltmarsh/3.sticky=12"]
    replay = cli("replay", chat, "--json", "--entry", "Saltmarsh/3", *flags).json
    assert [generation["message"] for generation in replay["generations"] if generation["active"]] == [
        *range(16, 28, 2)
    ]
    assert replay["saved_timers"] == "unknown"
    assert "active in 3 more replies" in cli("replay", chat, *flags).out
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_a_what_if_summary_counts_what_is_pushed_out(cli, tmp_path):
    entries = [entry(0, "bell", order=200, content="x" * 32), entry(1, constant=True, content="y" * 15)]
    chat = user_folder(tmp_path, entries, exchanges("A bell.", "On.", "On."), {"budget_cap": 12})
    assert (
        "(+50%), cache breaks 1 to 0; Entry 0 active in 2 more replies; pushes out Entry 1 (2)"
        in cli("replay", chat, "--set", "Harbor/0.sticky=5").out
    )


def test_lorebook_replaces_by_stem_or_adds_a_book_that_nothing_suppresses(cli, tmp_path):
    harbor, extra = (write_book(tmp_path / name, [entry(7, constant=True)]) for name in ("Harbor.json", "Extra.json"))
    replay = cli("replay", recording("recap-reopened"), "--json", "--lorebook", harbor, "--lorebook", extra).json
    assert [item["world"] for item in replay["generations"][0]["active"]] == ["Harbor", "Extra"]


def test_the_readable_replay_tells_what_came_stayed_and_went(cli):
    step = cli("replay", DEMO).out.split("\n#8 swipe 1/2")[1].split("\n\n")[0]
    assert [line.split()[:2] for line in step.splitlines()[1:]] == [
        ["+", "Fog"], ["-", "The"], ["-", "Captain"], ["=", "Saltmarsh"], ["!", "The"],
    ]  # fmt: skip
    life = cli("replay", DEMO, "--entry", "The Teeth", "--ascii").out
    assert life.isascii()
    assert all(term in life for term in ("by key", "held by sticky", "listed, not sent"))


@pytest.mark.parametrize(
    ("name", "flags", "sources"),
    [
        ("ztracker-last-0", [], []),
        ("ztracker-last-0", ["--last", 9], [2, 4]),
        ("ztracker-last-2", ["--last", 1], [4]),
        ("ztracker-2-defaults", [], [4]),
    ],
)
def test_trackers(cli, name, flags, sources):
    answer = cli("trackers", recording(name), "-m", 7, "--json", *flags).json
    assert [tracker["source"] for tracker in answer["trackers"]] == sources
    for tracker in answer["trackers"]:
        assert tracker["text"].startswith('Tracker:\n```json\n{\n  "turn": "T')
        assert tracker["text"].endswith("\n}\n```")


def test_users_text_stays_text_and_secrets_stay_unread(cli, tmp_path):
    tracked = reply(HOSTILE, name=HOSTILE, extra={"zTracker": {"value": {HOSTILE: HOSTILE}}})
    chat = user_folder(
        tmp_path,
        [entry(0, HOSTILE.strip(), comment=HOSTILE, content=HOSTILE, sticky=1)],
        [tracked, user(HOSTILE), tracked],
        settings={"oai_settings": {"proxy_password": "hunter2"}},
        card={"extensions": {"world": HOSTILE}},
    )
    commands = [
        ["replay"],
        ["replay", "--entry", "Harbor/0"],
        ["check"],
        ["trackers", "-m", 2],
        ["why", "Harbor/0", "-m", 2],
    ]
    for name, *flags in [*commands, *([*command, "--json"] for command in commands), ["export", "-m", 2]]:
        result = cli(name, chat, *flags)
        assert "[bold red]x[/]" in result.out + result.err
        assert not any(bad in result.out + result.err for bad in ("\x1b", "\x07", "\x9b", "\u202e", "hunter2"))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_console_that_is_not_utf8(encoding):
    readable = process("replay", recording("many-books"), PYTHONIOENCODING=encoding)
    as_json = process("replay", recording("many-books"), "--json", PYTHONIOENCODING=encoding)
    assert (readable.returncode, readable.stderr) == (0, b"")
    assert "Мир" in [book["name"] for book in json.loads(as_json.stdout.decode(encoding))["books"]]


@pytest.mark.parametrize(
    "arguments",
    [["replay"], ["check"], ["export", "-m", 2], ["why", "Pip", "-m", 2], ["trackers", "-m", 2]],
    ids=lambda arguments: arguments[0],
)
def test_commands_do_not_import_textual(arguments):
    imported = process(arguments[0], DEMO, *arguments[1:], PYTHONPROFILEIMPORTTIME="1").stderr
    assert b"lorebook_tui.loading.opening" in imported
    assert b"textual" not in imported


def test_version_and_completion(cli):
    assert cli("--version").out == f"lorebook-tui {__version__}\n"
    assert "--show-completion" in cli("--help").out
    asked = {"_LOREBOOK_TUI_COMPLETE": "complete_bash", "COMP_WORDS": "lorebook-tui exp", "COMP_CWORD": "1"}
    assert process(**asked).stdout.split() == [b"export"]


def test_without_a_path_it_explains_how_to_begin(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "lorebook-tui --demo" in cli().out
    assert "no chats here" in cli(tmp_path).refusal()


def test_progress_is_shown_on_a_terminal_and_wiped(cli, monkeypatch):
    monkeypatch.setattr("lorebook_tui.cli.output._QUIET_SECONDS", 0)
    assert cli("replay", DEMO, "--json").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = cli("replay", DEMO, "--json").err
    assert "Ctrl+C cancels" in shown
    assert shown.endswith(" \r")


def test_unknown_rules_are_refused_with_the_choices(cli):
    assert "takes sillytavern or auto-recap" in cli("replay", DEMO, "--rules", "recap").refusal()
