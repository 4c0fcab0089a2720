"""Slow work runs behind the screen, and can be cancelled."""

import asyncio
import threading
import time

import pytest
from builders import DEMO_BOOK, entry, exchanges, story_of, user_folder
from driving import inspector

from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import CHECKPOINT
from lorebook_tui.replay.engine import Replay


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

    monkeypatch.setattr("lorebook_tui.ui.dialogs.rehearsal.rehearse", refuse)
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("x")
        assert "on the main thread: False" in ui.text


async def test_cancelling_stops_the_work_inside_a_generation(tmp_path):
    story = story_of(user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.")))

    def cancel():
        raise TimeoutError

    token = CHECKPOINT.set(cancel)
    with pytest.raises(TimeoutError):
        Replay(story)
    CHECKPOINT.reset(token)


async def test_a_book_is_not_called_clean_before_its_chats_are_counted(tmp_path, monkeypatch):
    def fail(*_):
        raise InputError("no chats today")

    user_folder(tmp_path, [entry(0, "zither")], exchanges("On."))
    monkeypatch.setattr("lorebook_tui.ui.screens.book.run_survey", fail)
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("c")
        assert ("Findings so far" in ui.text, "Nothing to report" in ui.text) == (True, False)
