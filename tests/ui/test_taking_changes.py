"""What the screens say of a change on its way to SillyTavern, while the book is edited from outside."""

import json
import os
import sys
import threading

import pytest
from builders import DEMO_BOOK, WRECK, entry, exchanges, user_folder, write, write_book
from driving import inspector

from lorebook_tui.ui.job import Job

KEYS = ["zither", "lute", "viol"]


ENTRIES = [entry(uid, key, comment=key.title(), content=f"A {key} sounds.") for uid, key in enumerate(KEYS)]


NEW = entry(2, "harp", comment="Harp", content="Strings.")


@pytest.fixture
def book(tmp_path):
    user_folder(tmp_path, ENTRIES, exchanges(*["Zithers, lutes and viols."] * 3))
    return tmp_path / "worlds" / "Harbor.json"


async def test_a_step_does_not_pass_to_a_new_entry_with_its_uid(book):
    async with inspector(book) as ui:
        await ui.press("T")
        write_book(book, [*ENTRIES[:2], NEW])
        await ui.wait_for('"Viol" is gone from the book')
        await ui.press("y")
        assert ("uid=1" in ui.app.clipboard, "uid=2" in ui.app.clipboard) == (True, False)


async def test_an_open_plan_is_worked_out_again_when_the_book_changes(book):
    async with inspector(book) as ui:
        await ui.press("T")
        before = ui.row("tokens")
        write_book(book, [each | {"content": "Long. " * 200} for each in ENTRIES])
        await ui.wait_for(before, is_there=False)
        await ui.settle()
        assert ("3 of 3 steps ticked" in ui.text, ui.row("tokens") != before) == (True, True)


async def test_a_version_that_differs_only_in_an_extensions_fields_is_listed_and_not_called_restored(
    cli, book, history
):
    whole = [ENTRIES[0] | {"STMB_start": 4}, *ENTRIES[1:]]
    for entries in (whole, ENTRIES):
        cli("check", write_book(book, entries))
    async with inspector(book) as ui:
        await ui.press("V")
        assert "lost other extensions' fields in 1 entry (STMB_start)" in ui.row("today's")
        await ui.press("R")
        assert ("Restored" in ui.text, "nothing to restore" in ui.text, "STMB_start" in ui.text) == (False, False, True)
        write_book(book, whole)
        await ui.wait_for("Restored")


async def test_a_what_if_does_not_pass_to_a_new_entry_with_its_uid(book):
    async with inspector(book, changes=("Viol.sticky=6", "Lute.sticky=6")) as ui:
        write_book(book, [*ENTRIES[:2], NEW])
        await ui.wait_for('"Viol" is gone from the book')
        await ui.press("y")
        assert ("uid=1" in ui.app.clipboard, "uid=2" in ui.app.clipboard) == (True, False)


async def test_steps_that_have_not_arrived_are_counted_and_kept(book):
    async with inspector(book) as ui:
        await ui.press("T", "y")
        write_book(book, [ENTRIES[0] | {"key": ["zither", "zithers"]}, *ENTRIES[1:]])
        await ui.wait_for("1 of 3 changes arrived")
        await ui.press("q")
        assert "2 changes never went to SillyTavern" in ui.text
        await ui.press("escape", "y")
        assert ui.app.clipboard.count("/setentryfield") == 2


async def test_the_way_back_outlives_another_save_and_spares_it(book):
    async with inspector(book, changes=("Lute.order=7",)) as ui:
        write_book(book, [ENTRIES[0], ENTRIES[1] | {"order": 7}, ENTRIES[2]])
        await ui.wait_for("Applied")
        write_book(book, [ENTRIES[0], ENTRIES[1] | {"order": 7}, ENTRIES[2] | {"comment": "Bass viol"}])
        await ui.wait_for("Bass viol")
        await ui.press("u", "y")
        assert [line.split()[2:5] for line in ui.app.clipboard.splitlines() if line.startswith("/setentry")] == [
            ["uid=1", "field=order", "100"]
        ]


async def test_a_new_entry_in_an_empty_book_is_a_step_by_hand(tmp_path):
    user_folder(tmp_path, [], exchanges(*["We met Morgan there.", "Ask Morgan."] * 3))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "space", "y")
        assert "Applied" not in ui.text
        assert 'add a new entry with the Primary Keyword "Morgan"' in ui.text


async def test_the_ticks_outlive_escape_and_quitting_asks_about_them():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T", "down", "down", "space", "escape", "T")
        assert "2 of 4 steps ticked" in ui.text
        await ui.press("escape", "q")
        assert "never went to SillyTavern" in ui.text


async def test_a_restore_is_held_against_the_file_as_it_is_now(cli, book, history):
    for entries in (ENTRIES, ENTRIES[:2], ENTRIES):
        cli("check", write_book(book, entries))
    async with inspector(book) as ui:
        await ui.press("V")
        assert "same as " in ui.row("today's")
        await ui.press("down")
        write_book(book, [])
        await ui.wait_for("deleted Zither")
        await ui.press("R")
        assert ("Restored" in ui.text, "+ Viol" in ui.text) == (False, True)
        write_book(book, ENTRIES)
        await ui.wait_for("Restored")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux copies through a program")
@pytest.mark.parametrize(
    ("script", "is_copied"), [("cat > /dev/null", True), ("exit 1", False), ("exec sleep 9", False)]
)
async def test_copied_is_said_only_if_the_clipboards_program_ends_well(book, tmp_path, monkeypatch, script, is_copied):
    write(tmp_path / "bin" / "xclip", f"#!/bin/sh\n{script}\n".encode()).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("lorebook_tui.ui.clipboard._PATIENCE_SECONDS", 10 if is_copied else 0.2)
    async with inspector(book) as ui:
        await ui.press("T", "y")
        assert ("Copied." in ui.text, "could not be reached" in ui.text) == (is_copied, not is_copied)
        assert bool(ui.app.pending[tmp_path].not_taken_out) != is_copied


async def test_the_steps_that_are_shared_hide_the_personas_name(book):
    async with inspector(book, changes=("Lute.key+=Wren's lute",)) as ui:
        await ui.press("p", "Y")
        assert 'add "{{user}}\'s lute"' in ui.app.clipboard


async def test_the_result_of_a_job_that_was_replaced_is_not_taken():
    async with inspector(DEMO_BOOK) as ui:
        taken, may_end = [], threading.Event()
        job = Job(taken.append, lambda: None)
        await ui.app.screen.mount(job)
        has_begun = threading.Event()
        job.start(lambda _: (has_begun.set(), may_end.wait()))
        while not has_begun.is_set():
            await ui.pilot.pause()
        job.start(lambda _: "fresh")
        await ui.settle()
        may_end.set()
        await ui.pilot.pause(0.1)
        assert taken == ["fresh"]


async def test_the_browser_warns_of_a_history_that_cannot_be_written(book, history):
    write(history / "1", b"in the way")
    async with inspector(book.parents[1]) as ui:
        await ui.wait_for("cannot keep")


@pytest.mark.parametrize(("path", "keys"), [(WRECK, ["Y"]), (DEMO_BOOK, ["T", "Y"])])
async def test_one_key_copies_what_can_be_shared(path, keys):
    async with inspector(path) as ui:
        await ui.press(*keys)
        assert ui.app.clipboard.startswith("```")
        assert "Wren" not in ui.app.clipboard


async def test_a_change_that_arrives_is_called_applied_and_can_be_taken_back(tmp_path, clipboard):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A gull."))
    async with inspector(chat, changes=("Harbor/0.key+=gull",)) as ui:
        await ui.press("y")
        assert ('field=key ["bell","gull"]' in clipboard[-1], "Copied." in ui.text) == (True, True)
        await ui.press("escape")
        write_book(tmp_path / "worlds" / "Harbor.json", [entry(0, "bell", "gull")])
        await ui.wait_for("Applied")
        assert "WHAT IF" not in ui.text
        await ui.press("u", "y")
        assert 'uid=0 field=key ["bell"]' in clipboard[-1]


async def test_when_copying_fails_a_file_is_offered(tmp_path, monkeypatch):
    def fail(text):
        raise OSError

    monkeypatch.setattr("pyperclip.copy", fail)
    monkeypatch.chdir(tmp_path)
    async with inspector(WRECK) as ui:
        await ui.press("ctrl+y")
        assert "could not be reached" in ui.text
        await ui.press("e", "enter")
        assert "[[case]]" in (tmp_path / "lorebook-test.toml").read_text(encoding="utf-8")


async def test_copying_a_plan_tries_nothing_and_its_arrival_closes_the_dialogs(tmp_path, history):
    user_folder(tmp_path, [entry(0, "harpoon")], exchanges("Two harpoons."))
    book = tmp_path / "worlds" / "Harbor.json"
    async with inspector(book) as ui:
        await ui.press("T", "y")
        assert not any(pending.tried for pending in ui.app.pending.values())
        write_book(book, [entry(0, "harpoon", "harpoons")])
        await ui.wait_for("1 change is in SillyTavern now")
        assert "A plan for" not in ui.text
        book.unlink()
        await ui.wait_for("V restores it")
        await ui.press("V")
        assert "which is gone or damaged" in ui.text


async def test_a_patched_copy_is_saved_from_the_dialog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("a", "w", "ctrl+s", "E", "enter")
    assert json.loads((tmp_path / "Saltmarsh patched.json").read_bytes())["entries"]["9"]["matchWholeWords"] is True


async def test_a_pending_key_spares_one_that_the_book_has_gained_since(tmp_path):
    book = write_book(tmp_path / "Book.json", [entry(0, "ale")])
    async with inspector(book) as ui:
        await ui.press("w")
        await ui.enter("key=+beer")
        await ui.press("ctrl+s", "y")
        write_book(book, [entry(0, "ale", "stout")])
        await ui.wait_for("has changed since you copied")
        await ui.press("y")
        assert '["ale","stout","beer"]' in ui.app.clipboard
        write_book(book, [])
        await ui.wait_for("is gone from the book")


async def test_a_copy_that_an_edit_has_outdated_is_called_so(book):
    async with inspector(book, changes=("Viol.sticky=6",)) as ui:
        await ui.press("y")
        assert "has changed since" not in ui.text
        write_book(book, [*ENTRIES[:2], ENTRIES[2] | {"key": ["viol", "fiddle"]}])
        await ui.wait_for("The book has changed since you copied this.")
        await ui.press("y")
        assert ("has changed since" in ui.text, "fiddle" in ui.app.clipboard) == (False, True)
