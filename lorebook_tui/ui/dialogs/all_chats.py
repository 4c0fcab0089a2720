from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.comparison import effect_on_all_chats
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import PageDialog
from lorebook_tui.ui.dialogs.outgoing.take_out import TAKE_OUT_KEYS, TakeOutDialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages.reports import effect_page


class AllChatsDialog(PageDialog[None]):
    """The what-if changes, run over every chat that they reach."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *TAKE_OUT_KEYS,
        key("u", "undo", "Undo", "Undo the last change", show=True),
    ]

    def __init__(self, live: LiveStory) -> None:
        super().__init__("What if, on all chats", [])
        self._live = live
        self._job: Job[tuple[Effect, list[str]]] = Job(self._take, self._show_status)

    def body(self) -> ComposeResult:
        yield self._job
        yield self.pane

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._start())
        self._start()

    def _start(self) -> None:
        if self._live.opened:
            self._job.start(partial(effect_on_all_chats, self._live.opened, self._live.request, self._live.changes))

    def _show_status(self) -> None:
        if self._job.status:
            self.pane.show([self._job.status])

    def _take(self, result: tuple[Effect, list[str]]) -> None:
        if opened := self._live.opened:
            self.pane.show(effect_page(opened.story, self._live.changes, *result))

    def action_undo(self) -> None:
        self._live.undo()
        if not self._live.changes:
            self.dismiss(None)

    def action_take_out(self, copies_at_once: bool) -> None:
        self.app.push_screen(TakeOutDialog(self._live, copies_at_once=copies_at_once))
