from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import host_of


def segments_of(widget: Widget, line: Line, width: int, base: Style) -> list[Segment]:
    """The line's texts must be safe already: see `clip` and `fit`."""
    style = host_of(widget).look.style
    return Segment.adjust_line_length([Segment(text, base + style(name)) for text, name in line if text], width, base)


class Lines(Widget):
    """A few lines. With a fixed height, changing them lays nothing out again; with None, it follows their number."""

    def __init__(self, draw: Callable[[int], list[Line]], height: int | None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: list[Line] = []
        self._fixed_height = height
        self.styles.height = height or 1

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        lines = self._draw(self.size.width) if self.size.width else []
        if lines != self._lines:
            self._lines = lines
            if self._fixed_height is None:
                self.styles.height = len(lines)
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else []
        return Strip(segments_of(self, line, self.size.width, self.rich_style))
