"""Changes are tried on the screen, without touching the book."""

import re

import pytest
from builders import DEMO, DEMO_BOOK, DEMO_FOLDER, WRECK
from driving import SIZES, inspector


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
async def test_from_a_stale_record_to_a_longer_sticky(size):
    async with inspector(DEMO, size) as ui:
        assert ". Step" in ui.text
        await ui.press("c", "enter")
        assert "The Drowned Lantern is on Auto-Recap's list at #8, #10, #30 and #32 but left the prompt" in ui.prose(
            "#finding"
        )
        await ui.press("enter")
        assert "Message #8" in ui.text
        assert " 6 " in ui.row('"He does')
        assert "Not sent, as the files show." in ui.prose("#entry")
        await ui.press("tab", "enter")
        assert "It left the prompt after #6, as its sticky 4 (counted in messages) ran out" in ui.prose("TextPane")
        await ui.press("escape")
        assert "e Export" in ui.text
        await ui.press("w")
        assert "What if" in ui.text
        await ui.enter("8")
        assert "4 of 16 replies change, tokens a reply 134 to 164 (+23%)" in ui.prose("#outcome")
        assert "Replies that change: #8, #10, #30 and #32" in ui.prose("#outcome")
        await ui.press("escape")
        assert "WHAT IF" in ui.lines[1]
        assert "+2" in ui.row(" 10 Mira")
        assert "what-if adds" in ui.text
        await ui.press("t")
        assert "+ adds" in ui.text
        await ui.press("escape", "u")
        assert "WHAT IF" not in ui.text


async def test_changes_stack_are_checked_and_can_be_copied():
    async with inspector(DEMO, changes=("depth=3",)) as ui:
        await ui.press("w")
        await ui.enter("depth=1")
        assert ui.prose("#outcome").endswith(" Scan Depth 1")
        await ui.press("ctrl+z")
        await ui.enter("stiky=4")
        assert "the nearest is sticky" in ui.prose("#outcome")
        await ui.press("ctrl+u")
        await ui.enter("Pip.key=boat,old man")
        await ui.press("ctrl+f", "escape")
        assert ui.app.clipboard.replace('"', "'") == "--set depth=3 --set 'Townsfolk/20.key=boat,old man'"
        await ui.press("ctrl+z", "ctrl+f")
        assert ui.app.clipboard == "--set depth=3"


async def test_a_findings_fix_can_be_tried():
    async with inspector(DEMO) as ui:
        await ui.press("c", "down", "a")
        assert "The Gull and Kettle: Sticky 5 → 2 of 16 replies change" in ui.lines[1]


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


async def test_changes_outlive_the_chat_and_quitting_asks_first():
    async with inspector(DEMO_FOLDER) as ui:
        await ui.press(*"storm", "enter", "w")
        await ui.enter("Pip.sticky=9")
        await ui.press("escape", "escape")
        assert "1 what-if change kept" in ui.text
        await ui.press("escape", *"stranding", "enter")
        assert "Pip: Sticky 9" in ui.lines[1]
        await ui.press("q")
        assert "never went to SillyTavern" in ui.text
        await ui.press("escape", "u", "q")
        assert not ui.app.is_running


async def test_marked_entries_change_together_and_undo_together():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("space", "space", "w", "down", "down", "down")
        await ui.enter("+ferry")
        assert ui.prose("#outcome").count('add key "ferry"') == 2
        await ui.enter("Primary Keywords=-ALE, +beer")
        assert 'add keys "ferry" and "beer", remove "ale"' in ui.prose("#outcome")
        await ui.enter("-gull")
        assert 'has no "gull"' in ui.prose("#outcome")
        await ui.press("ctrl+z", "escape")
        assert "2 changes" in ui.lines[2]
        await ui.press("u")
        assert "WHAT IF" not in ui.text
