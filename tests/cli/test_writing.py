"""No file is lost, and no flag that we print is acted on by a shell."""

import json
import os
import random
import re
import shlex

import pytest
from builders import DEMO, entry, exchanges, story_of, user_folder, write, write_book

from lorebook_tui.analysis.what_if.assignments import parse_change, quote_for_shell
from lorebook_tui.analysis.what_if.changes import make_change


@pytest.fixture
def chat(tmp_path):
    return user_folder(tmp_path / "tavern", [entry(0, "bell")], exchanges("On."))


@pytest.mark.parametrize(
    "name", ["backups/chat_1.jsonl", "backups/settings_1.json", "OpenAI Settings/My.json", "stats.json", "secrets.json"]
)
def test_no_file_of_a_user_folder_is_replaced_even_by_force(cli, tmp_path, name):
    user_folder(tmp_path, [], [])
    target = write(tmp_path / name, b"{}")
    assert "refusing" in cli("export", DEMO, "-m", 2, "-o", target, "--force").refusal()
    assert target.read_bytes() == b"{}"


def test_no_file_of_an_install_is_replaced(cli, tmp_path):
    target = write(tmp_path / "config.yaml", b"port: 8000")
    write(tmp_path / "server.js", b"")
    assert "refusing" in cli("export", DEMO, "-m", 2, "-o", target).refusal()


@pytest.mark.parametrize("name", ["chats/Mira/chat.jsonl", "worlds/Harbor.json", "characters/Mira.png"])
def test_elsewhere_a_chat_card_or_book_needs_force(cli, chat, tmp_path, name):
    original = chat.parents[2] / name
    target = write(tmp_path / original.name, original.read_bytes())
    assert "--force" in cli("export", chat, "-m", 2, "-o", target).refusal()
    assert target.read_bytes() == original.read_bytes()
    assert cli("export", chat, "-m", 2, "-o", target, "--force").status == 0
    assert json.loads(target.read_bytes())["message"] == 2


def test_a_path_that_ends_in_a_slash_is_refused(cli, chat, tmp_path):
    assert "names a folder" in cli("export", chat, "-m", 2, "-o", f"{tmp_path}/new/").refusal()
    assert not (tmp_path / "new").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes, and links need a privilege")
def test_a_replaced_file_keeps_its_mode_and_a_link_loop_is_refused(cli, chat, tmp_path):
    target = write(tmp_path / "out.json", b"old")
    target.chmod(0o600)
    assert cli("export", chat, "-m", 2, "-o", target).status == 0
    assert target.stat().st_mode & 0o777 == 0o600
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot write here" in cli("export", chat, "-m", 2, "-o", tmp_path / "loop").refusal()


@pytest.mark.parametrize("is_windows", [False, True])
def test_a_copied_flag_stays_text_and_reads_back(chat, is_windows):
    story, rng = story_of(chat), random.Random(3)
    pieces = [
        "$gold",
        "%PATH%",
        "`",
        '"',
        "'",
        "\\",
        "!",
        "^",
        "&",
        "|",
        " ",
        "\n",
        "“",
        "é",
        "😀",
        "\\u0041",
        "u:",
        "=",
    ]
    for text in ("".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(500)):
        change = make_change(story.entries["Harbor", 0], "content", text)
        spelled = quote_for_shell(str(change), is_windows)
        if is_windows:
            assert re.fullmatch(r'[\w./=]+|"[^$%`"!^&|<>“”\n]*[^\\$%`"!^&|<>“”\n]"', spelled), spelled
        (received,) = [spelled.strip('"')] if is_windows else shlex.split(spelled)
        assert parse_change(received, story).parsed == text


@pytest.mark.parametrize("name", ["E=mc2", " lead", "v1.2=old"])
def test_a_book_with_an_odd_name_can_be_addressed(cli, tmp_path, name):
    book = write_book(tmp_path / f"{name}.json", [entry(0, "bell")])
    assert cli("compare", book, "--set", f"{name}/0.sticky=4", "--json").json["fields"][0]["new"] == 4


def test_a_detour_in_the_path_changes_nothing(cli, chat):
    target = write(chat.parents[2] / "secrets.json", b"{}")
    assert "refusing" in cli("export", chat, "-m", 2, "-o", target.parent / "nope" / ".." / target.name).refusal()
    assert target.read_bytes() == b"{}"
