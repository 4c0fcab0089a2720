"""Drives the inspector without a terminal and prints what it timed, as JSON.

screen_probe bare                  when a bare Textual app first paints
screen_probe snapshot|list CHAT    when the last snapshot, or the message list, is first painted
screen_probe folder FOLDER         when the browser's list is first painted
screen_probe keys CHAT             seconds from each key press to the repaint that shows it
"""

import json
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textual.pilot import Pilot

    from lorebook_tui.ui.launch_plan import LaunchPlan

SIZE = (120, 40)
_PRESSES, _TURNS = 100, 20
_PAUSE_SECONDS = 0.04


def bare() -> None:
    from textual.app import App, ComposeResult
    from textual.widgets import Static

    class Bare(App[float]):
        def compose(self) -> ComposeResult:
            yield Static("Hello")

        def post_display_hook(self) -> None:
            if self.screen.query(Static) and self.screen.query_one(Static).size.height:
                self.exit(self.return_value or time.time())

    print(json.dumps(Bare().run(headless=True, size=SIZE)))


def probe(mode: str, plan: "LaunchPlan") -> None:
    import asyncio

    from textual.events import Key

    from lorebook_tui.ui.app import LorebookApp, share_the_interpreter
    from lorebook_tui.ui.dialogs.rehearsal import RehearsalDialog
    from lorebook_tui.ui.place import Place
    from lorebook_tui.ui.screens.inspector import InspectorScreen
    from lorebook_tui.ui.screens.story_reader import ReaderScreen
    from lorebook_tui.ui.screens.work_screen import WorkScreen
    from lorebook_tui.ui.widgets.chat_list import ChatList

    waiting: list[tuple[Callable[[], object], asyncio.Future[float]]] = []

    class Probed(LorebookApp):
        def post_display_hook(self) -> None:
            if waiting and waiting[0][0]():
                waiting.pop()[1].set_result(time.time())

    app, loop = Probed(plan), asyncio.new_event_loop()

    def painted(condition: Callable[[], object]) -> "asyncio.Future[float]":
        waiting.append((condition, loop.create_future()))
        return waiting[0][1]

    def is_open() -> object:
        screen = app.screen
        if mode == "folder":
            return any(each.size.height and each.row_count for each in screen.query(ChatList))
        if not isinstance(screen, InspectorScreen) or not screen.messages.top:
            return False
        return mode != "snapshot" or (screen.view and screen.view.source == "recorded" and screen.entries.size.height)

    async def press(key: str, state: Callable[[], object]) -> float:
        before, started = state(), time.time()
        repainted = painted(lambda: state() != before)
        app.post_message(Key("space" if key == " " else key, key if len(key) == 1 else None))
        seconds = await asyncio.wait_for(repainted, 10) - started
        await asyncio.sleep(_PAUSE_SECONDS)
        return seconds

    async def time_the_reader(pilot: "Pilot[Any]", screen: InspectorScreen, times: dict[str, list[float]]) -> None:
        def top() -> object:
            return (
                app.screen.text.row_count and app.screen.text.bookmark.top
                if isinstance(app.screen, ReaderScreen)
                else 0
            )

        assert screen.live.story
        length = len(screen.live.story.chat.messages)
        times["opening the reader"] = []
        for number in range(length // 20, length, length // 10):
            screen.go_to(Place(number))
            await pilot.pause(0.1)
            times["opening the reader"].append(await press("o", top))
            await pilot.press("escape")
        await pilot.press("o")
        keys = ["up"] * 8 + ["pageup", "comma"]
        times["reader"] = [await press(keys[number % len(keys)], top) for number in range(_PRESSES)]
        await pilot.press("escape")

    async def time_keys(pilot: "Pilot[Any]") -> dict[str, list[float]]:
        screen = app.screen
        assert isinstance(screen, InspectorScreen)
        times: dict[str, list[float]] = {"list, loading": [], "list": [], "timeline": []}
        while len(times["list"]) < _PRESSES:
            phase = "list, loading" if screen.live.is_working else "list"
            times[phase].append(await press("pageup" if len(times[phase]) % 10 == 9 else "up", lambda: screen.place))
        await time_the_reader(pilot, screen, times)
        await pilot.press("end", "t")
        await app.workers.wait_for_complete()
        await pilot.pause()
        reason = app.screen.query_one("#reason")
        keys = ["down"] * 3 + ["left"] * 5 + ["shift+left", "pagedown", "right", "pageup"]
        for number in range(_PRESSES):
            times["timeline"].append(await press(keys[number % len(keys)], lambda: reason.border_title))
        await pilot.press("escape", "x")
        box = app.screen
        assert isinstance(box, RehearsalDialog) and screen.live.story
        words = " ".join(entry.keys[-1] for entry in screen.live.story.entries.values())[:_PRESSES]
        times["typing a message"] = [await press(key, lambda: id(box.entries.view)) for key in words]
        await pilot.press("escape", "B")
        book = app.screen
        assert isinstance(book, WorkScreen)
        # The book's screen counts its chats in the background.
        for _ in range(3):
            await pilot.pause(1)
            await app.workers.wait_for_complete()
        said = [message.text for message in screen.live.story.chat.messages[1 : _TURNS + 1]]
        app.rehearsals[book.live.request.path.absolute()].turns += said
        await pilot.press("x")
        await pilot.pause(1)
        rehearsal = app.screen
        assert isinstance(rehearsal, RehearsalDialog)
        times["rehearsal"] = [await press(key, lambda: id(rehearsal.entries.view)) for key in words]
        return times

    async def drive(pilot: "Pilot[Any]") -> None:
        opened = await first_paint
        print(json.dumps(await time_keys(pilot) if mode == "keys" else opened), file=sys.__stdout__, flush=True)
        app.exit()

    first_paint = painted(is_open)
    share_the_interpreter()
    app.run(headless=True, size=SIZE, auto_pilot=drive, loop=loop)


if __name__ == "__main__":
    if sys.argv[1] == "bare":
        bare()
    else:
        # Start up as the command does, and take over only where it would open the terminal.
        from benchmarks.switches import apply_switch
        from lorebook_tui.__main__ import main
        from lorebook_tui.cli import launch

        apply_switch()

        chosen_mode = sys.argv.pop(1)
        launch.has_terminal = lambda: True
        launch.show = lambda plan: probe(chosen_mode, plan)
        main()
