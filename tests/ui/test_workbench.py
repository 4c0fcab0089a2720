import json
import re

import pytest
from builders import (
    CASES,
    DEMO,
    DEMO_BOOK,
    DEMO_FOLDER,
    entry,
    exchanges,
    reply,
    story_of,
    user,
    user_folder,
    write,
    write_book,
    write_chat,
)
from driving import inspector

from lorebook_tui.models.progress import CHECKPOINT
from lorebook_tui.replay.engine import Replay

SIZES = [(120, 40), (80, 24)]


@pytest.mark.parametrize("size", SIZES)
async def test_the_demo_goes_from_the_costliest_entry_to_a_script(size):
    async with inspector(DEMO, size) as ui:
        await ui.press("B")
        assert "▸" in ui.row("🟢 The Brewers' Guild")
        assert '6 of the 7 hits of "ale" were inside' in ui.prose("#details")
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
        assert '"reef" in #' in ui.row("The Teeth")
        await ui.press("enter")
        assert all(words in ui.row("The Teeth") for words in ("4/6 msg", "held by sticky"))


async def test_a_typed_test_and_a_reply_are_copied_as_cases_that_pass(cli, tmp_path):
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("x", *'reef "\\', "ctrl+y")
        typed = ui.app.clipboard
    async with inspector(DEMO) as ui:
        await ui.press("ctrl+y")
        both = typed + ui.app.clipboard
    assert "Saltmarsh/3" in typed
    assert "2 of 2 cases passed" in cli("test", write(tmp_path / "cases.toml", both.encode())).out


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


async def test_a_patched_copy_is_saved_from_the_dialog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("a", "w", "ctrl+s", "E", "enter")
    assert json.loads((tmp_path / "Saltmarsh patched.json").read_bytes())["entries"]["9"]["matchWholeWords"] is True


async def test_a_chat_with_no_extension_speaks_of_none(tmp_path):
    async with inspector(user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", "On.")), (80, 24)) as ui:
        assert not re.search("record|timers|replayed|Tracker", ui.text, re.IGNORECASE)
        assert "0 of 1,998 tokens" in ui.text
        await ui.press("tab")
        assert "Try Scan Depth 3: press a." in ui.prose("#entry")
        await ui.press("enter", "a")
        await ui.wait_for("Active Entries (1)")
        await ui.press("A", "u")
        assert "Active Entries (0)" in ui.text


async def test_findings_of_one_kind_fold_into_a_line_that_opens(tmp_path):
    async with inspector(user_folder(tmp_path, [entry(uid, f"key{uid}") for uid in range(9)], exchanges("On."))) as ui:
        await ui.press("c")
        assert ui.row("Never fired").split("Never fired")[1].strip("┃│ ") == "▶ 9"
        await ui.press("enter", "end", "enter")
        assert "▸" in ui.row("9. Entry 8")


async def test_not_inserted_is_marked_in_every_view():
    async with inspector(CASES / "note-position-off" / "chats" / "Mira" / "c.jsonl") as ui:
        assert "ø? Author's Note is off" in ui.row("1. Lantern")
        assert "1ø" in ui.row("2 Mira")
        for key in "bt":
            await ui.press(key)
            assert "not sent" in ui.text
            await ui.press("escape")


async def test_best_guesses_similarity_and_changes_of_model_are_shown(tmp_path):
    entries = [
        entry(0, constant=True, probability=70, useProbability=True),
        *(entry(n, vectorized=True) for n in (1, 2)),
    ]
    messages = [message for model in "ab" for message in (user("On."), reply(extra={"api": "generic", "model": model}))]
    settings = {"extension_settings": {"vectors": {"enabled_world_info": True}}}
    async with inspector(user_folder(tmp_path, entries, messages, settings=settings)) as ui:
        assert all(words in ui.text for words in ("Probably sent: 3 of", "70% chance", "3»Mira", "» model now b"))
        assert "2 by similarity" in ui.text
        await ui.press("tab", "down", "enter")
        assert "probably out" in ui.row("3. Entry 2")
        await ui.press("t")
        assert "»" in ui.row("Setup changed")


@pytest.mark.parametrize(("key", "stale"), [("c", "#4"), ("b", "prompt - #4"), ("o", "Goodbye")])
async def test_an_open_dialog_follows_the_file(tmp_path, key, stale):
    entries = [entry(0, "bell", content="x" * 90)]
    chat = user_folder(tmp_path, entries, [*exchanges("On."), user("A bell."), reply("Goodbye")], {"budget_cap": 9})
    async with inspector(chat, (80, 24)) as ui:
        await ui.press(key)
        assert stale in ui.text
        write_chat(chat, exchanges("On."), world_info="Harbor")
        await ui.wait_for(stale, is_there=False)


async def test_a_long_file_name_leaves_room_for_the_reason(tmp_path):
    chat = user_folder(tmp_path, [], exchanges("On."))
    chat = chat.rename(chat.with_stem("Mira - " + "long " * 16))
    async with inspector(chat, (80, 24)) as ui:
        chat.unlink()
        await ui.wait_for("no such file")
        assert "F5" in ui.lines[1]


async def test_cancelling_stops_the_work_inside_a_generation(tmp_path):
    story = story_of(user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.")))

    def cancel():
        raise TimeoutError

    token = CHECKPOINT.set(cancel)
    with pytest.raises(TimeoutError):
        Replay(story)
    CHECKPOINT.reset(token)


@pytest.mark.parametrize("letter", "qjk")
async def test_any_first_letter_filters_the_browser(letter):
    async with inspector(DEMO_FOLDER) as ui:
        assert "Townsfolk" in ui.text
        await ui.press(letter)
        assert f"Filter: {letter}" in ui.text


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


async def test_a_pending_key_spares_one_that_the_book_has_gained_since(tmp_path):
    book = write_book(tmp_path / "Book.json", [entry(0, "ale")])
    async with inspector(book) as ui:
        await ui.press("w")
        await ui.enter("key=+beer")
        await ui.press("ctrl+s")
        write_book(book, [entry(0, "ale", "stout")])
        await ui.wait_for('["ale","stout","beer"]')
        write_book(book, [])
        await ui.wait_for("is gone from the book")
