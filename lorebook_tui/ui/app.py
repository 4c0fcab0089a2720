"""The application: its screens, theme, help and command palette."""

import asyncio
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, Monochrome, NoColor
from textual.notifications import SeverityLevel
from textual.screen import Screen

from lorebook_tui.analysis.advice.checklist import Checklist
from lorebook_tui.analysis.what_if.pending import PendingChanges
from lorebook_tui.analysis.what_if.typed import Rehearsal
from lorebook_tui.loading.files.user_folder import user_folder_of
from lorebook_tui.loading.library import is_chat_file
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.loading.preloading import Preloader
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import one_line
from lorebook_tui.replay.regex.sandbox import SANDBOX
from lorebook_tui.ui.ascii_filter import AsciiFilter
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import HelpDialog
from lorebook_tui.ui.dialogs.insertions import remembered_changes
from lorebook_tui.ui.dialogs.outgoing.leaving import LeavingDialog
from lorebook_tui.ui.key_queue import KeyQueue
from lorebook_tui.ui.launch_plan import LaunchPlan
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import Look
from lorebook_tui.ui.pages.help_page import described_bindings, everyday_help, help_page
from lorebook_tui.ui.screens.book import BookScreen
from lorebook_tui.ui.screens.browser import BrowserScreen
from lorebook_tui.ui.screens.inspector import InspectorScreen
from lorebook_tui.ui.screens.story_reader import ReaderScreen
from lorebook_tui.ui.screens.work_screen import WorkScreen
from lorebook_tui.ui.widgets.scroller import Scroller

DARK, LIGHT = "textual-dark", "textual-light"
_ANSWER_SECONDS = 0.05


class LorebookApp(App[InputError | None]):
    """Exits with the error if the chat that it was started on cannot be opened."""

    TITLE = "lorebook-tui"
    CSS_PATH = Path(__file__).with_name("app.tcss")
    # Selecting would need every drawn line to be measured; terminals select with Shift held.
    ALLOW_SELECT = False
    VERTICAL_BREAKPOINTS = [(0, "short"), (30, "tall")]  # noqa: RUF012 - Textual declares it on the instance
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark,f1", "help", "Help", "This help", show=True),
        key("ctrl+p", "command_palette", "Palette", "Command palette", priority=True),
        key("ctrl+t", "switch_theme", "Theme", "Switch between the dark and the light theme"),
        key("q", "quit_by_letter", "Quit", "Quit", show=True),
        key("ctrl+c,ctrl+q", "quit", "Quit", "Quit", priority=True),
    ]

    def __init__(self, plan: LaunchPlan) -> None:
        self._own_filters: list[LineFilter] = []
        super().__init__()
        self.plan = plan
        self.busy_until = 0.0
        self.pending: defaultdict[Path | None, PendingChanges] = defaultdict(PendingChanges)
        self.checklists: dict[tuple[Path | None, str, EntryId | None], Checklist] = {}
        self.rehearsals: defaultdict[Path, Rehearsal] = defaultdict(Rehearsal)
        self.key_queue = KeyQueue(self)
        self._is_telling = False
        self.animation_level = "none"
        if plan.preferences.theme in self.available_themes:
            self.theme = plan.preferences.theme
        self.look = Look(self)
        if plan.ascii_only:
            self._own_filters.append(AsciiFilter(getattr(sys.__stderr__, "encoding", None) or "utf-8"))
        if self.no_color:
            self._own_filters.append(NoColor())

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual answers NO_COLOR with shades of grey, which are still colours."""
        inherited = super().get_line_filters()
        return [*(kept for kept in inherited if not isinstance(kept, Monochrome)), *self._own_filters]

    def get_key_display(self, binding: Binding) -> str:
        names = {"enter": "enter", "backspace": "bksp"}
        if binding.key.startswith("ctrl+"):
            return binding.key
        return binding.key_display or names.get(binding.key) or super().get_key_display(binding)

    def on_mount(self) -> None:
        plan = self.plan
        self.theme_changed_signal.subscribe(self, lambda _: self._restyle())
        if plan.folder:
            self.push_screen(BrowserScreen(plan.folder, plan.chats))
            if not plan.is_demo:
                self.remember(partial(plan.preferences.set_last_folder, plan.folder))
        if plan.chat:
            # Handed over, so that the first version of a followed chat can be let go.
            opened, plan.opened = plan.opened, None
            self._open(plan.request(plan.chat), opened, *(plan.start or (None, None)))
            if not plan.is_demo and (folder := user_folder_of(plan.chat)):
                self.remember(partial(plan.preferences.set_last_folder, folder))
        if plan.preferences.problem:
            self.tell(plan.preferences.problem, is_error=True)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseScrollDown | events.MouseScrollUp | events.MouseDown):
            self.busy_until = time.monotonic() + _ANSWER_SECONDS
            if self._is_telling and not event.is_forwarded:
                # A notice covers part of the screen; the user has moved on.
                self._is_telling = False
                self.clear_notifications()
        if not self.key_queue.hold_back(event):
            await super().on_event(event)

    def open_file(
        self, request: Request, turn: Turn | None = None, entry: EntryId | None = None, search: str = ""
    ) -> None:
        below = self.screen_stack[-2]
        if isinstance(below, BookScreen) and below.live.request.path.absolute() == request.path.absolute():
            below.select(entry)
            self.pop_screen()
        else:
            self._open(request, None, turn, entry)
            if isinstance(self.screen, InspectorScreen):
                self.screen.search = search

    def _open(
        self, request: Request, opened: Opened | Preloader | None, turn: Turn | None, entry: EntryId | None
    ) -> None:
        can_go_back = len(self.screen_stack) > 1

        def closed(error: InputError | None) -> None:
            if not can_go_back:
                self.exit(error)
            elif error:
                self.tell(error.brief, is_error=True)

        live = LiveStory(request, opened, self.plan.changes, remembered_changes(self.plan.preferences, request.path))
        if is_chat_file(request.path):
            self.push_screen(InspectorScreen(live, turn, entry, can_go_back=can_go_back), closed)
        else:
            self.push_screen(BookScreen(live, entry, can_go_back=can_go_back), closed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # In the browser every letter is part of the filter.
        return action != "quit_by_letter" or not isinstance(self.screen, BrowserScreen)

    async def action_quit_by_letter(self) -> None:
        await self.action_quit()

    async def action_quit(self) -> None:
        unsaved = [each for pending in self.pending.values() for each in pending.not_taken_out]
        for (folder, *_), checklist in self.checklists.items():
            unsaved += [each for each in checklist.own_choices if not self.pending[folder].has(each)]
        if unsaved and not isinstance(self.screen, LeavingDialog):
            self.push_screen(LeavingDialog(unsaved))
        else:
            self.exit()

    def tell(self, text: str, *, is_error: bool = False) -> None:
        self.clear_notifications()
        self._is_telling = True
        severity: SeverityLevel = "warning" if is_error else "information"
        self.notify(one_line(text, 400), severity=severity, timeout=7 if is_error else 4, markup=False)

    def remember(self, save: Callable[[], None]) -> None:
        try:
            save()
        except InputError as error:
            self.tell(str(error), is_error=True)

    def _restyle(self) -> None:
        self.look = Look(self)
        for screen in self.screen_stack:
            for widget in screen.query(Scroller):
                widget.redraw()
        if self.theme != (self.plan.preferences.theme or DARK):
            self.remember(partial(self.plan.preferences.set_theme, self.theme))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT if self.current_theme.dark else DARK

    def action_help(self) -> None:
        screen = self.screen
        page = help_page(
            screen, screen.HELP or "", screen.SYMBOLS if isinstance(screen, WorkScreen | ReaderScreen) else ()
        )
        everyday = everyday_help(screen, screen.EVERYDAY) if isinstance(screen, WorkScreen) else []
        self.push_screen(HelpDialog(everyday, page))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """The palette's commands. Textual's own list would offer to write screenshots."""
        for meaning, (binding, *_) in described_bindings(screen).items():
            node = screen.active_bindings[binding.key].node
            if node in (screen, self) and binding.action != "command_palette":
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(meaning, f"Key: {self.get_key_display(binding)}", run)
        yield SystemCommand("Choose a theme", "Any of Textual's themes", self.search_themes)


def share_the_interpreter() -> None:
    # The screen waits this long for the GIL each time it needs it while a replay runs behind.
    sys.setswitchinterval(0.001)


def run_inspector(plan: LaunchPlan) -> None:
    """Raises InputError if the chat cannot be opened."""
    share_the_interpreter()
    app = LorebookApp(plan)

    async def run() -> InputError | None:
        try:
            return await app.run_async()
        finally:
            # Leaving waits for the workers, and one may be waiting for a runaway regex.
            SANDBOX.close()

    if error := asyncio.run(run()):
        raise error
    if app.return_code:
        raise SystemExit(app.return_code)
