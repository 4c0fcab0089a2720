from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from lorebook_tui.ui.base import host_of, key

MOVEMENT_KEYS = [
    key("up,k", "move(-1)", "Up", "Up one row"),
    key("down,j", "move(1)", "Down", "Down one row"),
    key("pageup,ctrl+u", "page(-1)", "Page up", "Up one page"),
    key("pagedown,ctrl+d", "page(1)", "Page down", "Down one page"),
    key("home,g", "edge(-1)", "First", "To the first row"),
    key("end,G", "edge(1)", "Last", "To the last row"),
]
_WHEEL_ROWS = 3


class Scroller(Widget):
    """Scrolls rows and draws its own scroll bar.

    Textual's ScrollView lays the whole screen out again whenever its length changes, which here is on every key press.
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top = 0
        self.row_count = 0
        # Copies of what is slow to ask Textual for on every line.
        self.row_width = self.rows_in_view = 0
        self._base_style: Style | None = None
        self._is_dragging = False
        # Called with how many rows there are to show, of which a long text counts only the first.
        self.when_filled: Callable[[int], None] = lambda rows: None

    @property
    def base_style(self) -> Style:
        if self._base_style is None:
            self._base_style = self.rich_style
        return self._base_style

    def row_segments(self, index: int) -> list[Segment]:
        """Exactly `row_width` wide."""
        raise NotImplementedError

    def redraw(self) -> None:
        self.refresh()

    def resized(self, is_width_new: bool) -> None:
        self.redraw()

    def on_resize(self) -> None:
        # The last column is the scroll bar's.
        width, height = max(self.size.width - 1, 0), self.size.height
        is_width_new, self.row_width, self.rows_in_view = width != self.row_width, width, height
        self.resized(is_width_new)
        self.scroll_to_row(self.top)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._base_style = None

    def scroll_to_row(self, top: int) -> None:
        top = max(0, min(top, self.row_count - self.rows_in_view))
        if top != self.top:
            self.top = top
            self.refresh()

    def action_move(self, rows: int) -> None:
        self.scroll_to_row(self.top + rows)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.rows_in_view - 1))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * 10**9)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.scroll_to_row(self.top + _WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.scroll_to_row(self.top - _WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.x >= self.row_width:
            self._is_dragging = True
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging:
            self._drag(event)

    def on_mouse_up(self) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.release_mouse()

    def _drag(self, event: events.MouseEvent) -> None:
        share = event.get_content_offset_capture(self).y / max(self.rows_in_view - 1, 1)
        self.scroll_to_row(round(share * (self.row_count - self.rows_in_view)))

    def render_line(self, y: int) -> Strip:
        base, height, hidden = self.base_style, self.rows_in_view, self.row_count - self.rows_in_view
        index = self.top + y
        segments = self.row_segments(index) if index < self.row_count else [Segment(" " * self.row_width, base)]
        bar = Segment(" ", base)
        if hidden > 0:
            length = max(1, height * height // self.row_count)
            if 0 <= y - round(self.top / hidden * (height - length)) < length:
                bar = Segment("▐", base + host_of(self).look.style("bar"))
        return Strip([*segments, bar])
