import asyncio
import threading
import time

from builders import DEMO_BOOK
from driving import inspector

from lorebook_tui.models.errors import InputError


async def test_the_book_screen_is_usable_while_chats_are_counted_and_the_count_can_be_cancelled(monkeypatch):
    has_stopped = threading.Event()

    def for_ever(survey, tally, progress, warnings):
        try:
            while True:
                progress("Replaying chats", 1, 4)
                time.sleep(0.01)
        finally:
            has_stopped.set()

    async with inspector(DEMO_BOOK) as ui:
        monkeypatch.setattr("lorebook_tui.ui.screens.book.run_survey", for_ever)
        await ui.pilot.press("f5")
        await ui.wait_for("Replaying chats 25%")
        await ui.pilot.press("x", *"reef")
        await ui.wait_for('"reef" in #0')
        await ui.pilot.press("escape", "escape")
        await ui.wait_for("Cancelled")
        assert await asyncio.to_thread(has_stopped.wait, 10)


async def test_typing_is_replayed_on_another_thread_and_a_refusal_is_shown(monkeypatch):
    def refuse(*arguments):
        raise InputError(f"on the main thread: {threading.current_thread() is threading.main_thread()}")

    monkeypatch.setattr("lorebook_tui.ui.dialogs.next_message.rehearse", refuse)
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("x")
        assert "on the main thread: False" in ui.text


async def test_the_mouse_picks_a_row_opens_it_and_presses_a_key():
    async with inspector(DEMO_BOOK) as ui:

        def place_of(words):
            return ui.row(words).index(words) + 1, ui.lines.index(ui.row(words))

        await ui.pilot.click(offset=place_of("🟢 The Teeth"), times=2)
        await ui.settle()
        assert ("▸" in ui.row("🟢 The Teeth"), ui.app.focused.id) == (True, "details")
        await ui.pilot.click(offset=place_of("? Help"))
        await ui.wait_for("Symbols")
