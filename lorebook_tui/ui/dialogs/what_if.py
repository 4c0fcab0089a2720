import re
import shlex
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.findings.finding import replies
from lorebook_tui.analysis.what_if.assignments import as_flags, parse_changes, signed_keys
from lorebook_tui.analysis.what_if.changes import INSERTED, SETTINGS, Change, apply_changes, current_value
from lorebook_tui.analysis.what_if.descriptions import describe_all
from lorebook_tui.analysis.what_if.identity import same_entry_in
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import Field
from lorebook_tui.models.javascript import looks_like_regex
from lorebook_tui.models.story import BookStory
from lorebook_tui.models.text import Line, listed
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.all_chats import AllChatsDialog
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.dialogs.outgoing.copied import CopiedDialog
from lorebook_tui.ui.dialogs.outgoing.take_out import TakeOutDialog
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip, fit
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.row_list import RowList
from lorebook_tui.ui.widgets.text_pane import TextPane

_NAME_AND_VALUE = re.compile(r"[^=]*[\w ][+-]?=")


class FieldList(RowList, can_focus=False):
    """The selected entries' fields, then the scan settings."""

    def __init__(self, live: LiveStory, entry_ids: Sequence[EntryId]) -> None:
        super().__init__()
        self._live = live
        in_the_files = live.opened.story.shelf.entries if live.opened else {}
        self._picked = [in_the_files[each] for each in entry_ids if each in in_the_files]
        # Whether it is the entries', and the field; None for a heading.
        self._rows: list[tuple[bool, Field | None]] = [
            (True, row) for row in (None, *ENTRY_FIELDS.values()) if entry_ids
        ]
        has_states = bool(live.story and live.story.chat.has_states)
        self._rows += [(False, None), *((False, row) for row in SETTINGS.values() if has_states or row is not INSERTED)]

    @property
    def entries(self) -> list[Entry]:
        """The selected entries that are still in their books."""
        story, opened = self._live.story, self._live.opened
        if story is None or opened is None:
            return []
        return [story.entries[each.id] for each in self._picked if same_entry_in(opened.story, each)]

    @property
    def target(self) -> tuple[bool, Field]:
        is_own, row = self._rows[self.cursor]
        assert row
        return is_own, row

    def on_mount(self) -> None:
        self.set_rows(len(self._rows), 0)

    def is_selectable(self, index: int) -> bool:
        return self._rows[index][1] is not None

    def draw_row(self, index: int, width: int) -> Line:
        (is_own, row), story = self._rows[index], self._live.story
        owners: Sequence[Entry | None] = self.entries if is_own else [None]
        if row is None or story is None or not owners:
            names = listed((entry.name for entry in self.entries), 3) if is_own else "World Info settings"
            if not names and row is None:
                names = "That entry is no longer in its book."
            return [(clip(names, width), "bold key")]
        values = {_shown(row, current_value(story, owner, row.name)) for owner in owners}
        changed = {(change.entry, change.name) for change in self._live.changes}
        is_changed = any((owner and owner.id, row.name) in changed for owner in owners)
        return [
            (fit(row.label, 26), ""),
            (f" {fit(values.pop() if len(values) == 1 else '(differs)', 20)} ", "whatif" if is_changed else "bold"),
            (clip(row.meaning, width - 48), "dim"),
        ]


def _shown(row: Field, value: Any) -> str:
    return row.type.label_of(row.default if value is None else value) or "-"


def _hint(row: Field) -> str:
    if row.type.family == "list":
        return "+word adds one, -word removes one, or list them all"
    labels = [label for _, label in row.type.labels]
    if len(labels) > 1:
        return listed(labels, 9, "or")
    return f"a number or {labels[0]}" if labels else row.type.wanted


class WhatIfDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up", "move(-1)", "Field", "The field above", show=True, key_display="↑↓"),
        key("down", "move(1)", "Down", "The field below"),
        key("pageup", "move(-10)", "Page up", "Ten fields up"),
        key("pagedown", "move(10)", "Page down", "Ten fields down"),
        key("ctrl+z", "undo", "Undo", "Undo the last change", show=True, priority=True),
        key("ctrl+a", "all_chats", "All chats", "Run the changes on all chats", show=True, priority=True),
        key("ctrl+s", "take_out", "To SillyTavern", "Take the changes to SillyTavern", show=True, priority=True),
        key("ctrl+r", "reset", "Undo all", "Undo every change", show=True, priority=True),
        key("ctrl+f", "copy", "Flags", "Copy the changes as --set flags", show=True, priority=True),
    ]

    def __init__(self, live: LiveStory, entry_ids: Sequence[EntryId]) -> None:
        super().__init__("What if")
        self._live = live
        self._fields = FieldList(live, entry_ids)
        self._question = Lines(self._draw_question, 1)
        self._fields.when_moved = self._question.redraw
        self._input = Input(placeholder="a value; or a field and a value, such as Sticky=6", compact=True)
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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("undo", "all_chats", "take_out", "reset", "copy") or bool(self._live.changes)

    def _draw_question(self, width: int) -> list[Line]:
        row = self._fields.target[1]
        return [
            [("Set ", ""), (row.label, "bold"), (" to: ", ""), (clip(_hint(row), width - 9 - len(row.label)), "dim")]
        ]

    def _show(self, refusal: str = "") -> None:
        live = self._live
        effect = live.inspection and live.inspection.effect
        page: list[Line] = [[(refusal, "bold bad")]] if refusal else []
        if live.changes and live.opened and isinstance(live.opened.story, BookStory):
            page.append([("Ctrl+A shows the effect on all the book's chats.", "whatif")])
        elif live.changes and (live.is_working or not effect):
            page.append([(live.progress or "Replaying…", "key")])
        elif live.changes and effect:
            where = f" Replies that change: {replies(effect.by_turn)}." if effect.by_turn else ""
            page.append([(f"In this chat: {effect.summary(live.changes)}.", "whatif"), (where, "")])
        elif not refusal:
            page.append([("Pick a field with ↑↓, type a value and press Enter. Your files never change.", "dim")])
        if live.inspection:
            page += [[(warning, "warn")] for warning in live.inspection.change_warnings()]
        if live.changes and live.opened:
            page.append([("; ".join(describe_all(live.changes, live.opened.story)), "key")])
        self._outcome.show(page)
        self._fields.redraw()
        self._question.redraw()
        self.refresh_bindings()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        text, live = event.value.strip(), self._live
        if not text or live.opened is None:
            self.dismiss(None)
            return
        # Not the replay's story, which may still lack the last change.
        story = apply_changes(live.opened.story, live.changes)
        owners: list[Entry | None] = [story.entries.get(entry.id) for entry in self._fields.entries] or [None]
        changes: list[Change] = []
        refusals = []
        for entry in owners:
            try:
                for assignment in self._assignments(text, entry):
                    so_far = apply_changes(story, [each for each in changes if entry and each.entry == entry.id])
                    changes += parse_changes([assignment], so_far, entry and so_far.entries[entry.id])
            except InputError as error:
                refusals.append(str(error))
        # Of several entries, some may lack a key that is to be removed.
        if len(refusals) == len(owners):
            self._show(refusals[0])
            return
        self._input.clear()
        live.add_changes(dict.fromkeys(changes))
        self._show()

    def _assignments(self, text: str, entry: Entry | None) -> list[str]:
        if text.startswith("--set "):
            try:
                return [word for word in shlex.split(text) if word != "--set"]
            except ValueError:
                raise InputError("a quote is not closed") from None
        is_own, row = self._fields.target
        is_regex = row.type.family == "list" and looks_like_regex(text.lstrip("+-"))
        if _NAME_AND_VALUE.match(text) and not is_regex:
            return signed_keys(text)
        if is_own and entry is None:
            raise InputError("That entry is no longer in its book.")
        # Without its entry, "depth" is the setting.
        owner = f"{entry.address}." if is_own and entry else ""
        return [owner + each for each in signed_keys(f"{row.name}={text}")]

    def action_move(self, rows: int) -> None:
        self._fields.action_move(rows)

    def action_undo(self) -> None:
        self._live.undo()

    def action_reset(self) -> None:
        self._live.discard_changes(self._live.changes)

    def action_all_chats(self) -> None:
        self.app.push_screen(AllChatsDialog(self._live))

    def action_take_out(self) -> None:
        self.app.push_screen(TakeOutDialog(self._live))

    def action_copy(self) -> None:
        hint = "These flags make the same changes in any command."
        taken = partial(self._live.note_copy, self._live.changes)
        flags = as_flags(self._live.changes, self._live.story)
        self.app.push_screen(CopiedDialog("As flags", hint, flags, "lorebook-flags.txt", taken))
