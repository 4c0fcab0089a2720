import re
import shlex
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.findings.finding import replies
from lorebook_tui.analysis.what_if.change_warnings import change_warnings
from lorebook_tui.analysis.what_if.changes import SETTINGS, as_flags, current_value, parse_change
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import spell_value
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.live_chat import LiveChat
from lorebook_tui.ui.look import Line, clip, fit
from lorebook_tui.ui.screens.reader import Dialog
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.row_list import RowList
from lorebook_tui.ui.widgets.text_pane import TextPane

_NAME_AND_VALUE = re.compile(r"[^=]*[\w ]=")


class FieldList(RowList, can_focus=False):
    """The selected entry's fields, then the scan settings."""

    def __init__(self, live: LiveChat, entry_id: EntryId | None) -> None:
        super().__init__()
        self._live = live
        self._entry_id = entry_id
        # Whether it is the entry's, and the field's name; None for a heading.
        self._rows: list[tuple[bool, str | None]] = [(True, name) for name in (None, *ENTRY_FIELDS) if entry_id]
        self._rows += [(False, name) for name in (None, *SETTINGS)]

    @property
    def entry(self) -> Entry | None:
        story = self._live.story
        return story.entries.get(self._entry_id) if story and self._entry_id else None

    @property
    def target(self) -> str:
        """The highlighted field, as --set names it."""
        is_own, name = self._rows[self.cursor]
        return f"{self.entry.address}.{name}" if is_own and self.entry else name or ""

    def on_mount(self) -> None:
        self.set_rows(len(self._rows), 0)

    def is_selectable(self, index: int) -> bool:
        return self._rows[index][1] is not None

    def draw_row(self, index: int, width: int) -> Line:
        (is_own, name), story = self._rows[index], self._live.story
        entry = self.entry if is_own else None
        if name is None or story is None or (is_own and entry is None):
            return [(clip(f"{entry.name} ({entry.address})" if entry else "Scan settings", width), "bold key")]
        value = current_value(story, entry, name)
        is_changed = any((change.entry, change.name) == (entry and entry.id, name) for change in self._live.changes)
        shown = fit("-" if value in (None, "", []) else spell_value(value), 14)
        meaning = (ENTRY_FIELDS if is_own else SETTINGS)[name].meaning
        return [
            (fit(name, 21), ""),
            (f" {shown} ", "whatif" if is_changed else "bold"),
            (clip(meaning, width - 37), "dim"),
        ]


class WhatIfDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up", "move(-1)", "Field", "The field above", show=True, key_display="↑↓"),
        key("down", "move(1)", "Down", "The field below"),
        key("pageup", "move(-10)", "Page up", "Ten fields up"),
        key("pagedown", "move(10)", "Page down", "Ten fields down"),
        key("ctrl+z", "undo", "Undo", "Undo the last change", show=True, priority=True),
        key("ctrl+r", "reset", "Undo all", "Undo every change", show=True, priority=True),
        key("ctrl+y", "copy", "Copy flags", "Copy the changes as --set flags", show=True, priority=True),
    ]

    def __init__(self, live: LiveChat, entry_id: EntryId | None) -> None:
        super().__init__("What if")
        self._live = live
        self._fields = FieldList(live, entry_id)
        self._question = Lines(self._draw_question, 1)
        self._fields.when_moved = self._question.redraw
        self._input = Input(placeholder="a value, or NAME=VALUE such as depth=4", compact=True)
        self._outcome = TextPane(id="outcome")
        self._outcome.can_focus = False

    def body(self) -> ComposeResult:
        yield self._question
        yield self._input
        yield self._outcome
        yield self._fields

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._show())
        self._live.status_changed.subscribe(self, lambda _: self._show())
        self._show()

    def _draw_question(self, width: int) -> list[Line]:
        return [[("Set ", ""), (clip(self._fields.target, width - 8), "bold"), (" to:", "")]]

    def _show(self, refusal: str = "") -> None:
        live = self._live
        effect = live.inspection and live.inspection.effect
        page: list[Line] = [[(refusal, "bold bad")]] if refusal else []
        if live.changes and (live.is_working or not effect):
            page.append([(live.progress or "Replaying…", "key")])
        elif live.changes and effect:
            where = f" Replies that change: {replies(effect.by_turn)}." if effect.by_turn else ""
            page.append([(f"{effect.summary(live.changes)}.", "whatif"), (where, "")])
        elif not refusal:
            page.append([("Type a value and press Enter. The whole chat is replayed; your files never change.", "dim")])
        if live.inspection:
            page += [[(warning, "warn")] for warning in change_warnings(live.inspection)]
        if live.changes:
            page.append([(as_flags(live.changes), "key")])
        self._outcome.show(page)
        self._fields.redraw()
        self._question.redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        text, story = event.value.strip(), self._live.story
        if not text or story is None:
            self.dismiss(None)
            return
        try:
            changes = [parse_change(each, story, self._fields.entry) for each in self._assignments(text)]
        except InputError as error:
            self._show(str(error))
            return
        self._input.clear()
        self._live.set_changes((*self._live.changes, *changes))
        self._show()

    def _assignments(self, text: str) -> list[str]:
        if not text.startswith("--set "):
            return [text if _NAME_AND_VALUE.match(text) else f"{self._fields.target}={text}"]
        try:
            return [word for word in shlex.split(text) if word != "--set"]
        except ValueError:
            raise InputError("a quote is not closed") from None

    def action_move(self, rows: int) -> None:
        self._fields.action_move(rows)

    def action_undo(self) -> None:
        self._live.undo()

    def action_reset(self) -> None:
        self._live.set_changes(())

    def action_copy(self) -> None:
        if self._live.changes:
            self.app.copy_to_clipboard(as_flags(self._live.changes))
        host_of(self).tell("Copied, if this terminal allows it." if self._live.changes else "There are no changes.")
