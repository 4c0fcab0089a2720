"""The book's screen, and trying sentences on it."""

import pytest
from builders import DEMO, DEMO_BOOK, entry, write, write_book
from driving import SIZES, inspector


@pytest.mark.parametrize("size", SIZES)
async def test_the_demo_goes_from_the_costliest_entry_to_a_script(size):
    async with inspector(DEMO, size) as ui:
        await ui.press("B")
        assert "▸" in ui.row("🟢 The Brewers' Guild")
        assert "in 6 of the 7 replies that it fired" in ui.prose("#details")
        await ui.press("tab", *["down"] * 4, "enter")
        assert "against the gale" in ui.row("storm")
        await ui.press("enter", "s")
        assert "▸1. Whole Words Yes" in ui.text
        await ui.press("enter", "A")
        assert all(words in ui.text for words in ("In 3 chats", "6 of 36 replies change (17%)", "-35%"))
        await ui.press("p", "y")
        assert ui.app.clipboard.splitlines()[-2].startswith(
            '/setentryfield file="Saltmarsh" uid=9 field=matchWholeWords true'
        )
        await ui.press("ctrl+c")
        assert not ui.app.is_running


async def test_the_book_screen_sorts_filters_and_follows_its_tree():
    async with inspector(DEMO_BOOK) as ui:
        assert all(words in ui.lines[0] for words in ("10 entries, 394 tokens", "5 problems, 2 notes"))
        assert "every reply 19 (1 entry)" in ui.lines[1]
        await ui.press("S", "S", "S")
        assert "▸ 🔵 Saltmarsh" in ui.text
        await ui.press("f")
        await ui.enter("green")
        assert "Pip" not in ui.text
        assert '↳ Captain Orlo by "Orlo"' in ui.text
        await ui.press("tab", *["down"] * 7, "enter")
        assert "▸ 🟢 Captain Orlo" in ui.text
        assert '↳ The Drowned Lantern by "Orlo"' in ui.text
        await ui.press("escape")
        assert "▸ 🟢 The Drowned Lantern" in ui.text


@pytest.mark.parametrize("path", [DEMO, DEMO_BOOK])
async def test_the_entries_follow_each_keystroke(path):
    async with inspector(path, (80, 24)) as ui:
        await ui.press("x", *"ree")
        assert "Active Entries (1)" in ui.text
        await ui.press("f")
        assert '"reef" in #' in ui.row(". The Teeth")
        await ui.press("enter", "enter", "a")
        assert all(words in ui.row(". The Teeth") for words in ("4/6 msg", "held by sticky"))


async def test_a_typed_test_and_a_reply_are_copied_as_cases_that_pass(cli, tmp_path):
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("x", *'reef "\\', "ctrl+y")
        typed = ui.app.clipboard
    async with inspector(DEMO) as ui:
        await ui.press("ctrl+y")
        both = typed + ui.app.clipboard
    assert "Saltmarsh/3" in typed
    assert "2 of 2 cases passed" in cli("test", write(tmp_path / "cases.toml", both.encode())).out


@pytest.mark.parametrize(
    "entries", [[], [entry(0, "[bold]x[/red]\x1b", comment="[bold]x[/red]\x1b[2J", sticky=1)]], ids=len
)
async def test_no_key_of_the_book_screen_fails_or_acts_on_text(tmp_path, entries):
    async with inspector(write_book(tmp_path / "Book.json", entries), (80, 24), changes=("depth=1",)) as ui:
        for key in ["c", "w", "x", "f", "i", "A", "p", "a", "s", "space", "asterisk", "tab", "question_mark"]:
            await ui.press(key, "down")
            assert "\x1b" not in ui.text
            await ui.press("escape")
        assert ("[bold]x[/red]" if entries else "This book has no entries.") in ui.text
