"""Every key, while the file is still being read or replayed."""

import threading

import pytest
from builders import DEMO, DEMO_BOOK
from driving import Driver
from textual.binding import Binding

from lorebook_tui.cli.launch import preferences_path
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.ui import live_story
from lorebook_tui.ui.app import LorebookApp
from lorebook_tui.ui.launch_plan import LaunchPlan
from lorebook_tui.ui.screens.book import BookScreen
from lorebook_tui.ui.screens.inspector import InspectorScreen


@pytest.mark.parametrize("slow_work", ["_open", "_replay"])
@pytest.mark.parametrize(("path", "screen"), [(DEMO, InspectorScreen), (DEMO_BOOK, BookScreen)])
async def test_no_key_needs_more_than_has_been_loaded(monkeypatch, path, screen, slow_work):
    may_end, work = threading.Event(), getattr(live_story, slow_work)
    monkeypatch.setattr(live_story, slow_work, lambda *given: may_end.wait() and work(*given))
    keys = [each.key.split(",")[0] for each in screen.BINDINGS if isinstance(each, Binding)]
    app = LorebookApp(LaunchPlan(Preferences(preferences_path()), chat=path))
    async with app.run_test() as pilot:
        try:
            while not isinstance(app.screen, screen) or (slow_work == "_replay" and app.screen.live.story is None):
                await pilot.pause(0.02)
            home = app.screen
            for key in ("space", "d", "enter", *(key for key in keys if key not in ("escape", "backspace")), "down"):
                await pilot.press(key)
                await pilot.pause()
                while app.screen is not home:
                    await app.pop_screen()
            assert home.live.inspection is None
        finally:
            may_end.set()
        await Driver(pilot).settle()
        assert home.live.inspection is not None
