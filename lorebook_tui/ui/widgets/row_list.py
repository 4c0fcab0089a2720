from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.look import Line
from lorebook_tui.ui.widgets.lines import strip_of

_MOST_CACHED = 400


class RowList(ScrollView, can_focus=True):
    """A list with a cursor that draws only the rows in view, however many there are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "move(-1)", "Up", "Up one row"),
        key("down,j", "move(1)", "Down", "Down one row"),
        key("pageup,ctrl+u", "page(-1)", "Page up", "Up one page"),
        key("pagedown,ctrl+d", "page(1)", "Page down", "Down one page"),
        key("home,g", "edge(-1)", "First", "To the first row"),
        key("end,G", "edge(1)", "Last", "To the last row"),
        key("enter", "choose", "Open", "Open the row"),
    ]

    @dataclass
    class Moved(Message):
        """The user moved the cursor."""

        rows: "RowList"

        @property
        def control(self) -> "RowList":
            return self.rows

    @dataclass
    class Chosen(Message):
        rows: "RowList"

        @property
        def control(self) -> "RowList":
            return self.rows

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self.row_count = 0
        self._strips: dict[int, Strip] = {}

    def draw_row(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def is_selectable(self, index: int) -> bool:
        return True

    def set_rows(self, count: int, cursor: int) -> None:
        self.row_count = count
        self._strips.clear()
        if self.virtual_size.height != count:
            self.virtual_size = Size(0, count)
        self.put_cursor(cursor)
        self.refresh()

    def redraw(self) -> None:
        self._strips.clear()
        self.refresh()

    def redraw_row(self, index: int) -> None:
        self._strips.pop(index, None)
        self.refresh_line(index)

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

    def _reveal(self) -> None:
        top = self.cursor
        # Headings just above the cursor come into view with it.
        while top > max(0, self.cursor - 2) and not self.is_selectable(top - 1):
            top -= 1
        if self.size.height:
            self.scroll_to_region(Region(0, top, 1, self.cursor - top + 1), animate=False, force=True, immediate=True)

    def _go(self, index: int, direction: int) -> None:
        before = self.cursor
        self.put_cursor(index, direction)
        if self.cursor != before:
            self.post_message(self.Moved(self))

    def action_move(self, rows: int) -> None:
        self._go(self.cursor + rows, rows)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 1))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * self.row_count)

    def action_choose(self) -> None:
        if self.row_count and self.is_selectable(self.cursor):
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        index = offset.y + self.scroll_offset.y if offset is not None else -1
        if 0 <= index < self.row_count and self.is_selectable(index):
            self._go(index, 1)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self._strips.clear()
        self._reveal()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def cursor_style(self) -> str:
        return "cursor" if self.has_focus or not self.can_focus else "resting"

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        strip = self._strips.get(index)
        if strip is None or strip.cell_length != width:
            base, line = self.rich_style, []
            if index < self.row_count:
                is_current = index == self.cursor and self.is_selectable(index)
                line = [("▸" if is_current else " ", "bold"), *self.draw_row(index, width - 1)]
                if is_current:
                    base += host_of(self).look.style(self.cursor_style())
            if len(self._strips) > _MOST_CACHED:
                self._strips.clear()
            strip = self._strips[index] = strip_of(self, line, width, base)
        return strip
