"""The rehearsal, and several books together."""

import pytest
from builders import CASES, entry, exchanges, user_folder, write, write_book
from driving import SIZES, inspector

QUEST = CASES / "quest-stages" / "Quest.json"


async def play(ui, *said):
    """The model's turns are left empty."""
    for text in said:
        await ui.enter(text)
        await ui.press("enter")


@pytest.mark.parametrize("size", SIZES)
async def test_a_quest_is_mended_with_a_case_that_fails_before_the_fix_and_passes_after(cli, tmp_path, size):
    async with inspector(QUEST, size) as ui:
        await ui.press("x")
        await play(ui, "rumour", "wait", "wait", "cave", "look")
        assert ("+ Quest 2" in ui.row("#7 "), "- Quest 2" in ui.row("#9  ")) == (True, True)
        await ui.press("down", "f2", "escape", "x")
        assert "📌 Quest 2: the cave 4/6" in ui.row("#9  ")
        # The case ends where the mended and the broken quest agree again.
        await play(ui, "wait", "wait", "wait")
        await ui.press("ctrl+y")
        cases = write(tmp_path / "cases.toml", ui.app.clipboard.encode())
    failures = cli("test", cases, "--json").json["cases"][0]["failures"]
    assert [(each["uid"], each["after"], each["reason"]) for each in failures] == [
        (0, 3, "group"),
        (1, 9, "group"),
        (1, 11, "group"),
    ]
    assert cli("test", cases, "--set", "Quest/*.cooldown=0").status == 0


async def test_the_models_turn_is_scanned_and_an_earlier_reply_can_be_picked(tmp_path):
    async with inspector(write_book(tmp_path / "Book.json", [entry(0, "bell", comment="Bell")])) as ui:
        await ui.press("x")
        await ui.enter("on")
        await ui.enter("a bell")
        await ui.enter("on")
        assert "Active Entries (1)" in ui.text
        await ui.press("pageup")
        assert "Active Entries (0)" in ui.text
        await ui.press("ctrl+z", "ctrl+z")
        assert "reply 1 of 1" in ui.text


async def test_a_book_that_cannot_be_read_is_named_and_the_turns_are_kept(tmp_path):
    book = write_book(tmp_path / "Book.json", [entry(0, "bell", comment="Bell")])
    async with inspector(book) as ui:
        await ui.press("x")
        await play(ui, "a gull")
        write(book, b"```json\n{}")
        await ui.wait_for("```json")
        write_book(book, [entry(0, "gull", comment="Gull")])
        await ui.wait_for("#1  + Gull")


async def test_a_second_book_is_added_counted_and_taken_out(tmp_path):
    for name, size in (("First", 10), ("Second", 90)):
        write_book(tmp_path / f"{name}.json", [entry(0, constant=True, content="x" * size)])
    async with inspector(tmp_path / "First.json") as ui:
        await ui.press("plus", "enter")
        assert "With Second: every reply ~15 (2 entries)" in ui.text
        await ui.press("plus", "enter")
        assert "Tokens: every reply ~2 (1 entry)" in ui.text


async def test_a_third_book_joins_the_second(tmp_path):
    for name in "ABC":
        write_book(tmp_path / f"{name}.json", [entry(0, constant=True)])
    async with inspector(tmp_path / "A.json") as ui:
        await ui.press("plus", "enter", "plus", "down", "enter")
        assert "With B and C: " in ui.text


async def test_an_entry_that_simply_stays_is_no_news(tmp_path):
    async with inspector(write_book(tmp_path / "Book.json", [entry(0, constant=True, comment="Rules")])) as ui:
        await ui.press("x")
        await play(ui, "on", "on")
        assert ("#1  + Rules" in ui.text, "#3  no change" in ui.text) == (True, True)


async def test_a_renamed_book_takes_the_place_of_the_missing_link(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell."), metadata={"world_info": "Harbor v1"})
    write_book(tmp_path / "worlds" / "Another.json", [entry(0, "gull")])
    async with inspector(chat) as ui:
        assert "a book is missing (+)" in ui.text
        await ui.press("plus", "enter")
        assert ("a book is missing" in ui.text, "Active Entries (1)" in ui.text) == (False, True)


async def test_the_browser_counts_only_books_and_sorts_them_by_cost(tmp_path):
    for name, size in (("Large", 900), ("Small", 9), ("Middle", 90)):
        write_book(tmp_path / f"{name}.json", [entry(0, constant=True, content="x" * size)])
    write(tmp_path / "package.json", {"name": "x"})
    write(tmp_path / "photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\0IEND\0\0\0\0")
    async with inspector(tmp_path) as ui:
        await ui.press("f6")
        assert ("0 chats and 3 books" in ui.text, "package" in ui.text, "photo" in ui.text) == (True, False, False)
        assert ui.text.index(" Large ") < ui.text.index(" Middle ") < ui.text.index(" Small ")


async def test_help_opens_on_the_everyday_keys():
    async with inspector(QUEST) as ui:
        await ui.press("question_mark")
        assert ("Tune: one plan" in ui.text, "Reload the files" in ui.text) == (True, False)
        await ui.press("tab")
        assert "Reload the files" in ui.text
