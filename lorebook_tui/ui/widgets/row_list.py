from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import BindingType
from textual.geometry import Region
from textual.message import Message

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.widgets.lines import segments_of
from lorebook_tui.ui.widgets.scroller import MOVEMENT_KEYS, Scroller

_MOST_CACHED = 400


class RowList(Scroller, can_focus=True):
    """A list with a cursor that draws only the rows in view, however many there are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *MOVEMENT_KEYS,
        key("enter", "choose", "Open", "Open the row"),
    ]

    @dataclass
    class Chosen(Message):
        rows: "RowList"

        @property
        def control(self) -> "RowList":
            return self.rows

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.cursor = 0
        # Called when the user moves the cursor. A message would arrive a frame late, and cost a second repaint.
        self.when_moved: Callable[[], None] = lambda: None
        self._drawn: dict[int, list[Segment]] = {}

    def draw_row(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def is_selectable(self, index: int) -> bool:
        return True

    def set_rows(self, count: int, cursor: int) -> None:
        self.row_count = count
        self._drawn.clear()
        self.put_cursor(cursor)
        self.when_filled(count)
        self.refresh()

    def redraw(self) -> None:
        self._drawn.clear()
        self.refresh()

    def redraw_row(self, index: int) -> None:
        self._drawn.pop(index, None)
        if 0 <= index - self.top < self.rows_in_view:
            self.refresh(Region(0, index - self.top, self.row_width, 1))

    def put_cursor(self, index: int, direction: int = 1) -> None:
        index = max(0, min(index, self.row_count - 1))
        forwards, backwards = range(index, self.row_count), range(min(index, self.row_count - 1), -1, -1)
        for indexes in (forwards, backwards) if direction > 0 else (backwards, forwards):
            if (found := next(filter(self.is_selectable, indexes), None)) is not None:
                index = found
                break
        before, self.cursor = self.cursor, index
        self.redraw_row(before)
        self.redraw_row(index)
        self._reveal()

    def jump_to(self, index: int) -> None:
        """Also shows some rows before it: the messages before a reply are the ones that explain it."""
        self.put_cursor(index)
        self.scroll_to_row(min(self.top, self.cursor - self.rows_in_view // 3))

    def _reveal(self) -> None:
        top = self.cursor
        # Headings just above the cursor come into view with it.
        while top > max(0, self.cursor - 2) and not self.is_selectable(top - 1):
            top -= 1
        if self.rows_in_view:
            self.scroll_to_row(max(min(self.top, top), self.cursor - self.rows_in_view + 1))

    def _go(self, index: int, direction: int) -> None:
        before = self.cursor
        self.put_cursor(index, direction)
        if self.cursor != before:
            self.when_moved()

    def action_move(self, rows: int) -> None:
        self._go(self.cursor + rows, rows)

    def action_choose(self) -> None:
        if self.row_count and self.is_selectable(self.cursor):
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        index = offset.y + self.top if offset is not None and offset.x < self.row_width else -1
        if 0 <= index < self.row_count and self.is_selectable(index):
            self._go(index, 1)
            if event.chain > 1:
                self.action_choose()

    def resized(self, is_width_new: bool) -> None:
        self.redraw()
        self._reveal()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn.clear()

    def cursor_style(self) -> str:
        return "cursor" if self.has_focus or not self.can_focus else "resting"

    def row_segments(self, index: int) -> list[Segment]:
        segments = self._drawn.get(index)
        if segments is None:
            is_current = index == self.cursor and self.is_selectable(index)
            line = [("▸" if is_current else " ", "bold"), *self.draw_row(index, self.row_width - 1)]
            base = self.base_style + host_of(self).look.style(self.cursor_style() if is_current else "")
            if len(self._drawn) > _MOST_CACHED:
                self._drawn.clear()
            segments = self._drawn[index] = segments_of(self, line, self.row_width, base)
        return segments
