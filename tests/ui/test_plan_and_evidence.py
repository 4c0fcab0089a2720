"""The plan, a book's versions, the companion, and what a reply got against what it would get."""

import json
import os
import pkgutil
import re
import shutil
from collections import defaultdict

import pytest
from builders import DEMO, DEMO_BOOK, DEMO_FOLDER, entry, exchanges, user_folder, write_book
from driving import inspector
from textual.binding import Binding

import lorebook_tui.ui
from lorebook_tui.cli.launch import demo_chat
from lorebook_tui.ui.dialogs.reader import EntryReader
from lorebook_tui.ui.launch_plan import DEMO_START

WRECK = DEMO.with_name("wreck.jsonl")
SIZES = [(120, 40), (80, 24)]


@pytest.mark.parametrize("size", SIZES)
async def test_three_keys_go_from_the_demo_to_a_script_for_the_whole_book(cli, size):
    script = cli("tune", DEMO_BOOK, "--script").out.strip()
    async with inspector(DEMO, size) as ui:
        await ui.press("B", "T", "y")
        assert ui.app.clipboard == script
        assert "uid=9 field=matchWholeWords true" in ui.app.clipboard


async def test_the_totals_follow_the_ticks():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T")
        assert "(-38%) · cache breaks 19 to 13" in ui.text
        await ui.press("end", "space")
        assert "2 of 3 steps ticked" in ui.text
        assert "cache breaks 19 to 0" in ui.row("replies change")
        await ui.press("home", "space", "a")
        assert "2 changes → in 3 chats, cache breaks 19 to 0" in ui.lines[2]


async def test_a_small_screen_keeps_the_cost_and_the_cache_in_the_totals():
    async with inspector(DEMO_BOOK, (80, 24)) as ui:
        await ui.press("T", "end", "space")
        assert "cache breaks 19 to 0" in ui.row("(-38%)")
        await ui.press("a")
        assert "cache breaks 19 to 0" in ui.lines[2]


async def test_a_long_plan_names_its_trade_offs_at_the_top(tmp_path):
    keys = ["zither", "lute", "viol", "fife", "tabor"]
    entries = [entry(uid, key, matchWholeWords=True) for uid, key in enumerate(keys)]
    user_folder(tmp_path, entries, exchanges(*["A zither.", "Zithers, lutes, viols, fifes and tabors."] * 5))
    async with inspector(tmp_path / "worlds" / "Harbor.json", (80, 24)) as ui:
        await ui.press("T")
        assert "cache breaks 9 to 0" in " ".join(ui.text.replace("┃", "").split()).partition("Further down")[2][:120]


async def test_a_what_if_does_not_seem_to_mend_what_happened_to_other_entries():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T", "a")
        assert "FIX" in ui.row("The Drowned Lantern")
        assert "5 problems, 1 note" in ui.lines[0]


async def test_an_export_and_a_test_case_say_that_they_hold_a_what_if():
    async with inspector(WRECK, (80, 24), changes=("depth=5",)) as ui:
        await ui.press("e")
        assert "WITH THE WHAT-IF" in ui.text
        await ui.press("escape")
        await ui.press("ctrl+y")
        assert "the what-if, so it fails" in ui.text


async def test_help_opens_over_a_dialog_and_closes_with_its_own_key():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T", "y", "question_mark")
        assert "Save the script as a text file" in ui.text
        await ui.press("question_mark")
        assert "Take the changes to SillyTavern" in ui.text


async def test_a_name_starts_an_entry_or_joins_one(tmp_path):
    said = ["We met Morgan and Dunnock there.", "Ask Morgan, or ask Dunnock."] * 3
    user_folder(tmp_path, [entry(0, "crew", comment="The crew")], exchanges(*said))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "space", "down", "enter")
        await ui.enter("crew")
        await ui.press("y")
        assert '/createentry file="Harbor" key="Dunnock"' in ui.app.clipboard
        assert 'uid=0 field=key ["crew","Morgan"]' in ui.app.clipboard


async def test_suggest_works_on_the_book_screen_and_the_cursor_stays_at_the_top_after_a_fix():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("s")
        assert "1 of 1 step ticked" in ui.text
        await ui.press("a")
        assert "2 changes → in 3 chats, 6 of 36 replies change" in ui.lines[2]
        assert ui.lines.index(ui.row("▸ ")) == ui.lines.index(ui.row("caused")) + 1


@pytest.mark.parametrize(("path", "keys"), [(WRECK, ["Y"]), (DEMO_BOOK, ["T", "Y"])])
async def test_one_key_copies_what_can_be_shared(path, keys):
    async with inspector(path) as ui:
        await ui.press(*keys)
        assert ui.app.clipboard.startswith("```")
        assert "Wren" not in ui.app.clipboard


@pytest.mark.parametrize("size", SIZES)
async def test_one_key_switches_between_what_was_sent_and_what_would_be(size):
    async with inspector(WRECK, size) as ui:
        await ui.go_to(14)
        await ui.press("f")
        await ui.enter("Tobias Quill")
        assert "● recorded" in ui.text
        assert ui.prose("#entry").startswith("Not sent. ")
        assert "v shows now" in ui.lines[1]
        await ui.press("v")
        assert ("NOW" in ui.lines[1], "● recorded" in ui.text) == (True, False)
        assert ui.prose("#entry").startswith("Would be sent. ")
        assert re.search(r"\d repl(y differs|ies differ)\. v shows what was sent", ui.lines[1])
        assert re.search(r"Tobias.* in now", ui.text)
        await ui.press("e")
        assert "AS IT WOULD BE NOW" in ui.text
        await ui.press("escape", "v", "t")
        assert "●" in ui.row("Recorded")


async def test_the_companion_is_offered_where_there_is_doubt_and_installed_when_asked_twice(tmp_path):
    chat = user_folder(tmp_path, [entry(0, constant=True, probability=50, useProbability=True)], exchanges("On."))
    manifest = tmp_path / "extensions" / "lorebook-tui" / "manifest.json"
    async with inspector(chat) as ui:
        assert "press C" in ui.prose("#entry")
        await ui.press("C")
        assert not manifest.exists()
        await ui.press("C")
        assert json.loads(manifest.read_bytes())["js"] == "index.js"
        assert "press C" not in ui.prose("#entry")


async def test_an_earlier_version_is_compared_and_taken_back(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    user_folder(tmp_path / "user", [entry(0, "bell")], exchanges("A bell.", "A gull."))
    book = tmp_path / "user" / "worlds" / "Harbor.json"
    os.utime(book, (1.7e9, 1.7e9))
    cli("check", book)
    write_book(book, [entry(0, "bell", "gull"), entry(1, constant=True)])
    async with inspector(book) as ui:
        await ui.press("V")
        assert all(words in ui.prose("#finding") for words in ("2 of 2 replies change", '"gull"', "Entry 1"))
        await ui.press("R")
        assert "Install the companion" in ui.text
        cli("companion", "install", tmp_path / "user")
        await ui.press("escape", "R", "y")
        assert ui.app.clipboard.startswith("/lorebook-tui-apply ")
        write_book(book, [entry(0, "bell")])
        await ui.wait_for("Restored")
        await ui.press("escape")
        assert "Versions of" not in ui.text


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


async def test_a_deleted_book_is_offered_back_in_the_browser_and_on_its_chat(cli, tmp_path, history):
    chat = user_folder(tmp_path, [entry(0, "bell", comment="The Bell")], exchanges("A bell."))
    cli("replay", chat)
    (tmp_path / "worlds" / "Harbor.json").unlink()
    for path, keys in ((tmp_path, ("end", "enter")), (chat, "V")):
        async with inspector(path) as ui:
            await ui.press(*keys, "R")
            assert ("Restore Harbor" in ui.text, "The Bell" in ui.text) == (True, True)


async def test_the_companions_versions_are_listed_too(tmp_path):
    async with inspector(shutil.copytree(DEMO_FOLDER, tmp_path / "user") / "worlds" / "The Wreck.json") as ui:
        await ui.press("V", "end")
        assert 'in Primary Keywords, add "Quill"' in ui.prose("#finding")


async def test_a_filter_selects_the_exact_name_first(tmp_path):
    entries = [
        entry(0, constant=True, comment="The Family", content="The Bloodhound Family is a part of it."),
        entry(1, "hound", comment="Bloodhound Family"),
    ]
    for path in (user_folder(tmp_path, entries, exchanges("On.")), tmp_path / "worlds" / "Harbor.json"):
        async with inspector(path) as ui:
            await ui.press("f")
            await ui.enter("bloodhound family")
            assert re.search(r"▸[^│┃]*Bloodhound Family", ui.text)


async def test_eleven_active_entries_show_on_a_small_screen():
    async with inspector(WRECK, (80, 24)) as ui:
        await ui.go_to(24)
        assert "Active Entries (11)" in ui.text
        assert len(re.findall(r"▌.[🔵🟢] ?\d+\.", ui.text)) == 11


def test_a_letter_or_sign_means_one_thing_everywhere():
    labels = defaultdict(set)
    for module in pkgutil.walk_packages(lorebook_tui.ui.__path__, "lorebook_tui.ui."):
        for owner in vars(pkgutil.resolve_name(module.name)).values():
            for binding in getattr(owner, "BINDINGS", ()):
                if isinstance(binding, Binding) and binding.tooltip and binding.action not in ("close", "cancel"):
                    for key in binding.key.split(","):
                        labels[key].add(binding.description.split()[0])
    # What these move through depends on the screen.
    moves = {"enter", "escape", "up", "down", "left", "right", "h", "l", "tab", "shift+tab"}
    assert len(labels) > 40
    assert {key: found for key, found in labels.items() if len(found) > 1 and key not in moves} == {}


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


async def test_the_demo_opens_on_a_reply_that_teaches():
    async with inspector(demo_chat(), start=DEMO_START) as ui:
        assert all(words in ui.text for words in ("constant", '"ale" inside', "from The Drowned", "near miss"))
        assert "held by sticky since #6" in ui.prose("#entry")
        await ui.press("enter", "Y", "escape")
        assert "held by sticky since #6" in ui.text
        assert isinstance(ui.app.screen, EntryReader)


async def test_a_longer_word_can_be_ticked_in_the_plan(tmp_path, clipboard):
    told = ["宝玉来了，带着玉佩。", "宝玉笑了，那块玉很好。", "这玉佩好，那玉佩也好。"]
    user_folder(tmp_path, [entry(0, "玉"), entry(1, "宝玉")], exchanges(*told))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "down", "down", "space")
        assert "/(?<!宝)玉(?!佩)/" in ui.text
