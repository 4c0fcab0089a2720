from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.expectations import as_case
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.snapshot_view import replayed_view
from lorebook_tui.analysis.what_if.typed import rehearse
from lorebook_tui.models.story import BookStory
from lorebook_tui.models.text import Line, count, quoted
from lorebook_tui.output.wording import sent_tokens
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.outgoing.copied import show_case
from lorebook_tui.ui.dialogs.reader import Dialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import first_that_fit
from lorebook_tui.ui.pages.entry_page import explanation_of, why_lines
from lorebook_tui.ui.widgets.entry_list import EntryList
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.text_pane import TextPane


class NextMessageDialog(Dialog[None]):
    """A box to type a message into, with the entries that its reply would get."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("up", "move(-1)", "Entry", "The entry above", show=True, key_display="↑↓"),
        key("down", "move(1)", "Down", "The entry below"),
        key("pageup", "move(-10)", "Page up", "Ten entries up"),
        key("pagedown", "move(10)", "Page down", "Ten entries down"),
        key("enter", "send", "Next message", "Keep this message and type another", show=True, priority=True),
        key("ctrl+z", "take_back", "Undo", "Go back to the message before", show=True, priority=True),
        key("ctrl+y", "copy_case", "Test case", "Copy this as a test case", show=True, priority=True),
    ]

    def __init__(self, live: LiveStory) -> None:
        assert live.inspection and live.opened
        self._is_book = isinstance(live.opened.story, BookStory)
        super().__init__("Try a message on the book" if self._is_book else "Try the next message")
        self._live = live
        self._latest = live.inspection
        self._job: Job[Inspection] = Job(self._take, self._show_error)
        self._said: list[str] = []
        self._input = Input(placeholder="Type what you would say. Nothing is sent or saved.", compact=True)
        self._totals = Lines(self._draw_totals, 1)
        self.entries = EntryList("tried")
        self.entries.can_focus = False
        self.entries.when_moved = self._entry_picked
        self._why = TextPane(id="finding")
        self._why.can_focus = False

    def body(self) -> ComposeResult:
        yield self._job
        yield self._input
        yield self._totals
        yield self.entries
        yield self._why

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._replay())
        self._replay()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"copy_case": self._is_book, "take_back": bool(self._said)}.get(action, True)

    def on_input_changed(self) -> None:
        self._replay()

    def _replay(self) -> None:
        # In a chat, an empty box stands for sending nothing.
        typed = [self._input.value] if self._input.value or self._said or self._is_book else []
        if story := self._live.story:
            self._job.start(partial(rehearse, story, [*self._said, *typed], self._latest))

    def _show_error(self) -> None:
        if self._job.error:
            self.entries.show(None, [str(self._job.error)])

    def _take(self, inspection: Inspection) -> None:
        self._latest = inspection
        self.entries.show(replayed_view(inspection, inspection.generations[-1].turn), [])
        self._totals.redraw()
        self._show_why()

    def _draw_totals(self, width: int) -> list[Line]:
        view = self.entries.view
        if view is None or view.inspection is None or view.generation is None:
            return []
        parts: list[Line] = [[(sent_tokens(view.inspection, view.generation), "bold")]]
        if self._said:
            parts += [
                [(f"after {count(len(self._said), 'typed message')}", "key")],
                [(quoted(self._said[-1], 24), "dim")],
            ]
        return [first_that_fit(parts, width)]

    def _entry_picked(self) -> None:
        row = self.entries.selected
        self.entries.wanted = row.id if row else None
        self._show_why()

    def _show_why(self) -> None:
        view, row = self.entries.view, self.entries.selected
        explanation = explanation_of(view, row) if view and row else None
        self._why.show(
            why_lines(explanation, view.inspection, view.generation)
            if explanation and view and view.inspection and view.generation
            else []
        )

    def action_move(self, rows: int) -> None:
        self.entries.action_move(rows)

    def action_send(self) -> None:
        self._said.append(self._input.value)
        self._set_text("")

    def action_take_back(self) -> None:
        self._set_text(self._said.pop())

    def _set_text(self, text: str) -> None:
        self._input.value, self._input.cursor_position = text, len(text)
        self._replay()
        self.refresh_bindings()

    def action_copy_case(self) -> None:
        view, row = self.entries.view, self.entries.selected
        if view and view.inspection and view.generation:
            case = as_case(view.inspection, view.generation, row.entry if row else None)
            show_case(self, case, is_what_if=bool(self._live.changes))
