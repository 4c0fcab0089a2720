from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from rich.segment import Segment
from textual.binding import BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.look import Line

# Wrapping is slow on very long paragraphs, so they are wrapped in pieces of about this many characters.
_LONGEST_PARAGRAPH = 4000


class TextPane(ScrollView, can_focus=True):
    """Wrapped text. Lines are made as they come into view, so a message of any length opens at once."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "scroll_up", "Up", "Up one row"),
        key("down,j", "scroll_down", "Down", "Down one row"),
        key("pageup,ctrl+u", "page_up", "Page up", "Up one page"),
        key("pagedown,ctrl+d", "page_down", "Page down", "Down one page"),
        key("home,g", "scroll_home", "First", "To the first row"),
        key("end,G", "to_end", "Last", "To the last row"),
    ]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.page: list[Line] = []
        self._wrapped: list[list[Segment]] = []
        self._rest: Iterator[list[Segment]] = iter(())
        self._width = 0

    def show(self, page: list[Line], *, keep_place: bool = False) -> None:
        """Each line of the page is a paragraph. Its text need not be safe yet."""
        if page != self.page:
            self.page = page
            if self.scroll_offset.y and not keep_place:
                self.scroll_to(y=0, animate=False, immediate=True)
            self.redraw()

    def redraw(self) -> None:
        self._width = self.scrollable_content_region.width
        self._wrapped = []
        self._rest = self._wrap(self._width) if self._width > 0 else iter(())
        self._wrap_ahead()
        self.refresh()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self.redraw()
        else:
            self._wrap_ahead()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._wrap_ahead()

    def action_to_end(self) -> None:
        self._wrap_ahead(everything=True)
        self.scroll_end(animate=False)

    def _wrap_ahead(self, everything: bool = False) -> None:
        wanted = self.scroll_offset.y + 2 * self.size.height + 2 - len(self._wrapped)
        self._wrapped += self._rest if everything else islice(self._rest, max(wanted, 0))
        if self.virtual_size.height != len(self._wrapped):
            self.virtual_size = Size(0, len(self._wrapped))

    def _wrap(self, width: int) -> Iterator[list[Segment]]:
        console, look = self.app.console, host_of(self).look
        for paragraph in self.page:
            for piece in _split(paragraph):
                for line in look.text(piece).wrap(console, width, overflow="fold"):
                    yield list(line.render(console))

    def render_line(self, y: int) -> Strip:
        index, base = y + self.scroll_offset.y, self.rich_style
        segments = self._wrapped[index] if index < len(self._wrapped) else []
        return Strip(Segment.apply_style(segments, base)).adjust_cell_length(self.scrollable_content_region.width, base)


def _split(paragraph: Line) -> Iterator[Line]:
    current: Line = []
    length = 0
    for text, style in paragraph:
        start = 0
        while length + len(text) - start > _LONGEST_PARAGRAPH:
            limit = start + _LONGEST_PARAGRAPH - length
            cut = next((at for mark in "\n " if (at := text.rfind(mark, start, limit)) >= 0), None)
            yield [*current, (text[start : limit if cut is None else cut].removesuffix("\r"), style)]
            current, length, start = [], 0, limit if cut is None else cut + 1
        current.append((text[start:], style))
        length += len(text) - start
    yield current
