"""A change on its way to SillyTavern: the script's checks, the companion's command, and restoring."""

import base64
import json
import os
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest
from builders import entry, exchanges, user_folder, write, write_book

from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry
from lorebook_tui.analysis.what_if.script import script_of
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry

CHANGES = Path(__file__).parents[2] / "lorebook_tui" / "companion"


BELL = entry(0, "bell", comment="Bell", caseSensitive=True)


needs_node = pytest.mark.skipif(not shutil.which("node"), reason="the companion's code needs Node")


@pytest.fixture
def book(tmp_path):
    user_folder(tmp_path / "user", [BELL, entry(1, "{{char}}'s ship")], exchanges("On."))
    return tmp_path / "user" / "worlds" / "Harbor.json"


def through_the_companion(
    command, stored, tmp_path, asked="[conflicts(revision, book, labels), revised(revision, book)]"
):
    """What the companion's own code makes of a command: the conflicts, and the book."""
    request = zlib.decompress(base64.b64decode(command.split()[1] + "=="))
    folder = shutil.copytree(CHANGES, tmp_path / "js", dirs_exist_ok=True)
    write(folder / "package.json", {"type": "module"})
    code = f"""
        import {{ conflicts, describe, isApplied, revised }} from './changes.js';
        const [{{ books: [revision], labels, words }}, book] = [{request.decode()}, {json.dumps(stored)}];
        console.log(JSON.stringify({asked}));
    """
    return json.loads(
        subprocess.run(["node", write(folder / "run.js", code.encode())], capture_output=True, check=True).stdout
    )


def test_a_script_checks_everything_before_it_changes_anything(cli, book):
    lines = cli("patch", book, "--set", "Bell.sticky=4", "--set", "Harbor/1.key+=boat", "--script").out.splitlines()
    kinds = [line.split()[0] for line in lines]
    assert kinds == ["/parser-flag", *["/getentryfield"] * 6, "/setentryfield", "/setentryfield", "/echo"]
    assert lines[2].startswith(
        '/getentryfield file="Harbor" field=key 0 | /if left={{pipe}} rule=neq right="[\\"bell\\"]"'
    )
    assert "already applied" in lines[1]
    assert all(line.endswith("| /abort :} ||") for line in lines[1:7])
    assert any('right="[\\"{{char}}\'s ship\\"]"' in line for line in lines[1:7])


def test_a_script_never_reads_a_text_whose_macros_would_run(cli, book):
    write_book(book, [entry(0, "bell", content="{{setvar::a::1}}")])
    assert "field=content" not in cli("patch", book, "--set", "Harbor/0.sticky=4", "--script").out
    assert "by hand" in cli("patch", book, "--set", "Harbor/0.content=New", "--script").err


@needs_node
@pytest.mark.parametrize(
    ("meanwhile", "conflict"),
    [
        ({"0": BELL | {"sticky": 0, "order": 5}}, None),
        ({"0": entry(0, "bell", comment="New")}, "differs in Title/Memo"),
        ({"0": BELL | {"key": ["bell", "Gong"]}}, "differs in Primary Keywords"),
        ({"0": BELL | {"caseSensitive": False}}, "differs in Case-Sensitive"),
        ({}, '"Bell" (UID 0) is gone'),
    ],
)
def test_the_companion_changes_only_what_is_as_we_read_it(cli, book, tmp_path, meanwhile, conflict):
    cli("companion", "install", tmp_path / "user")
    command = cli("patch", book, "--set", "Bell.sticky=4", "--set", "Bell.caseSensitive=null", "--script").out
    conflicts, after = through_the_companion(command, {"entries": meanwhile}, tmp_path)
    if conflict:
        assert conflict in conflicts[0]
    else:
        assert (conflicts, after["entries"]) == ([], {"0": BELL | {"sticky": 4, "caseSensitive": None, "order": 5}})


@needs_node
@pytest.mark.parametrize(
    "since", [None, [entry(0, "fog", comment="Fog", content="Grey.", sticky=2)], [BELL, entry(1), entry(2)]]
)
def test_a_version_comes_back_equal(cli, book, tmp_path, history, since):
    kept = json.loads(book.read_bytes())
    cli("check", book)
    today = json.loads(write_book(book, since).read_bytes()) if since else book.unlink()
    assert "-o FILE" in cli("patch", book, "--restore", "last", "--script").refusal()
    cli("companion", "install", tmp_path / "user")
    assert through_the_companion(cli("patch", book, "--restore", "last", "--script").out, today, tmp_path) == [[], kept]


def test_a_reused_uid_is_a_deletion_and_an_addition(cli, book, tmp_path):
    new = write_book(tmp_path / "new.json", [entry(0, "fog", comment="Fog", content="Grey."), entry(1, "boat")])
    difference = book_difference(*(read_any_book(path, []) for path in (book, new)))
    assert [[each.name for each in side] for side in difference[:2]] == [["Fog"], ["Bell"]]
    assert [each.name for each in difference.fields] == ["key"]


def test_a_book_whose_entries_are_a_list_is_reported_and_written_native(cli, book, tmp_path):
    write(book, {"entries": [entry(5, "bell"), entry(2, "fog")]})
    assert "not_keyed_by_uid" in cli("check", book, "--json").out
    cli("patch", book, "-o", tmp_path / "copy.json")
    assert {
        slot: each["uid"] for slot, each in json.loads((tmp_path / "copy.json").read_bytes())["entries"].items()
    } == {"2": 2, "5": 5}


def test_a_companion_for_all_users_is_seen(cli, tmp_path):
    user_folder(tmp_path / "data" / "me", [BELL], [])
    write(tmp_path / "src" / "tokenizers" / "claude.json", b"")
    shutil.copytree(CHANGES, tmp_path / "public" / "scripts" / "extensions" / "third-party" / "lorebook-tui")
    script = cli("patch", tmp_path / "data" / "me" / "worlds" / "Harbor.json", "--set", "Bell.sticky=4", "--script").out
    assert script.startswith("/lorebook-tui-apply ")
    assert "for all users" in cli("companion", "remove", tmp_path).refusal()


@pytest.mark.parametrize("stored", [{}, dict.fromkeys(("matchWholeWords", "caseSensitive", "scanDepth", "sticky"))])
@pytest.mark.parametrize("change", ["matchWholeWords=true", "caseSensitive=true", "scanDepth=3", "sticky=4"])
def test_a_script_expects_null_of_a_field_that_is_unset(cli, book, stored, change):
    write_book(book, [entry(0, "bell", **stored)])
    script = cli("patch", book, "--set", f"Harbor/0.{change}", "--script").out
    assert f'field={change.partition("=")[0]} 0 | /if left={{{{pipe}}}} rule=neq right="null"' in script


@pytest.mark.parametrize("change", ["disable=true", "depth=1", "role=1", "matchWholeWords=false"])
def test_what_would_be_stored_as_text_and_misread_is_left_to_do_by_hand(cli, book, change):
    write_book(book, [entry(0, "bell", disable=None, depth=None, role=None)])
    result = cli("patch", book, "--set", f"Harbor/0.{change}", "--script")
    assert (result.out, "do this by hand" in result.err) == ("", True)


def test_a_script_checks_that_the_book_is_there_before_it_creates_an_entry(book):
    script, _ = script_of({"Harbor": read_any_book(book, [])}, [], [NewEntry("Harbor", "Morgan")])
    checks, _, rest = script.partition("/createentry")
    assert 'field=key 0 | /if left={{pipe}} rule=neq right="[\\"bell\\"]"' in checks
    assert rest.startswith(' file="Harbor" key="Morgan"')


def test_a_script_waits_for_one_books_save_before_it_changes_another(tmp_path):
    books = {name: read_any_book(write_book(tmp_path / f"{name}.json", [BELL]), []) for name in "AB"}
    edits = [Edit(book.entries[0], ENTRY_FIELDS["order"], 100, 5) for book in books.values()]
    between = script_of(books, edits)[0].split("/setentryfield")[1].split()
    # SillyTavern saves a second after the last edit.
    assert int(between[between.index("/delay") + 1]) > 1000


def many_changes(cli, book, *flags):
    write_book(book, [entry(uid, f"key{uid}") for uid in range(30)])
    return cli("patch", book, "--set", "Harbor/*.preventRecursion=true", "--set", "Harbor/20.key+=gong", *flags).out


def test_the_steps_tell_a_shared_change_once_and_last(cli, book):
    assert many_changes(cli, book).splitlines()[1:] == [
        '1. In "Harbor", entry "Entry 20" (UID 20): in Primary Keywords, add "gong".',
        '2. In "Harbor", 30 entries: set Prevent further recursion to on. That is every entry.',
    ]


@needs_node
def test_the_popup_tells_a_shared_change_once_and_knows_a_second_paste(cli, book, tmp_path):
    cli("companion", "install", tmp_path / "user")
    before_and_after = "[book, revised(revision, book)].map((it) => isApplied(revision, it))"
    asked = f"[describe(revision, book, labels, words), {before_and_after}]"
    command = many_changes(cli, book, "--script")
    lines, applied = through_the_companion(command, json.loads(book.read_bytes()), tmp_path, asked)
    assert [line[:50] for line in lines] == [
        '"Entry 20" (UID 20): Primary Keywords: add "gong"',
        "30 entries: Prevent further recursion: on. They ar",
    ]
    assert applied == [False, True]


@needs_node
def test_the_defaults_that_the_editor_fills_in_are_no_change(cli, book, tmp_path, history):
    write_book(book, [entry(uid, f"key{uid}") for uid in range(30)])
    cli("check", book)
    filled = {name: row.default for name, row in ENTRY_FIELDS.items()}
    filled["characterFilter"] = {"isExclude": False, "names": [], "tags": []}
    write_book(book, [filled | entry(uid, f"key{uid}", **({"sticky": 4} if uid == 7 else {})) for uid in range(30)])
    assert "would change this: edited Entry 7 (Sticky). " in cli("patch", book, "--restore", "last").out
    cli("companion", "install", tmp_path / "user")
    command = cli("patch", book, "--restore", "last", "--script").out
    lines = through_the_companion(
        command, json.loads(book.read_bytes()), tmp_path, "describe(revision, book, labels, words)"
    )
    assert lines == ['"Entry 7" (UID 7): Sticky: not set (now 4)']


def test_a_book_whose_name_starts_like_a_coded_flag_can_be_changed(cli, book):
    if os.name == "nt":
        pytest.skip("Windows allows no colon in a file's name")
    odd = write_book(book.with_name("u:x.json"), [BELL])
    assert "set Sticky to 4" in cli("patch", odd, "--set", "u:x/0.sticky=4").out
    assert "rename it" in cli("check", book.parents[1]).err


def book_in(root):
    return root / "worlds" / "Harbor.json"


def test_a_change_of_keys_spares_those_that_came_since():
    change = make_change(Entry("Harbor", 0, entry(0, "a", "b")), "key", ["a", "c"])
    assert change.applied_to(["a", "b", "z"]) == ["a", "z", "c"]


def test_no_script_restores_half_of_a_version(cli, tmp_path, history):
    user_folder(tmp_path, [entry(0, "bell")], [])
    cli("check", book_in(tmp_path))
    write_book(book_in(tmp_path), [entry(0, "bell", "gong", caseSensitive=True)])
    assert (
        "cannot bring this version back whole"
        in cli("patch", book_in(tmp_path), "--restore", "last", "--script").refusal()
    )


def test_a_long_entry_without_a_title_is_told_by_the_middle_of_its_text(cli, tmp_path):
    entries = [entry(0, "bell", comment="", content="Bronze. " * 200), entry(1, comment="", content="{{roll:6}}")]
    book = write_book(tmp_path / "Harbor.json", entries)
    result = cli("patch", book, "--set", "Harbor/*.sticky=4", "--script")
    assert ("field=content 0 | /if left={{pipe}} rule=nin" in result.out, len(result.out) < 1800) == (True, True)
    assert ("uid=1" in result.out, "UID 1" in result.err) == (False, True)


def test_a_rewritten_entry_that_keeps_only_a_key_is_another_entry():
    old, new = (
        Book("B", (Entry("B", 0, each),)) for each in (entry(0, "a"), entry(0, "a", "b", comment="X", content="Y"))
    )
    assert book_difference(old, new).removed == list(old.entries)
