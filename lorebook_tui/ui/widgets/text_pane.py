from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from rich.segment import Segment
from textual.binding import BindingType

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import host_of
from lorebook_tui.ui.widgets.scroller import MOVEMENT_KEYS, Scroller

# Wrapping is slow on very long paragraphs, so they are wrapped in pieces of about this many characters.
_LONGEST_PARAGRAPH = 4000
_MOST_ROWS_SEARCHED = 5000


class TextPane(Scroller, can_focus=True):
    """Wrapped text. Lines are made as they come into view, so a message of any length opens at once."""

    BINDINGS: ClassVar[list[BindingType]] = [*MOVEMENT_KEYS]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.page: list[Line] = []
        self._wrapped: list[list[Segment]] = []
        self._rest: Iterator[list[Segment]] = iter(())

    def show(self, page: list[Line], *, keep_place: bool = False) -> None:
        """Each line of the page is a paragraph. Its text need not be safe yet."""
        if page != self.page:
            self.page = page
            self.top = self.top if keep_place else 0
            self.redraw()

    def reveal_mark(self) -> None:
        """Scrolls to the first words that a search has marked, if there are any."""
        if any("mark" in style for line in self.page for _, style in line):
            for place in range(_MOST_ROWS_SEARCHED):
                self._wrapped += islice(self._rest, max(place + 1 - len(self._wrapped), 0))
                if place >= len(self._wrapped) or any(
                    each.style and each.style.reverse for each in self._wrapped[place]
                ):
                    self.scroll_to_row(0 if place < self.rows_in_view else place - self.rows_in_view // 3)
                    return

    def redraw(self) -> None:
        self._wrapped = []
        self._rest = self._wrap(self.row_width - 1) if self.row_width > 1 else iter(())
        self.scroll_to_row(self.top)
        self.when_filled(self.row_count)
        self.refresh()

    def scroll_to_row(self, top: int) -> None:
        self._wrapped += islice(self._rest, max(top + 2 * self.rows_in_view + 2 - len(self._wrapped), 0))
        self.row_count = len(self._wrapped)
        super().scroll_to_row(top)

    def _wrap(self, width: int) -> Iterator[list[Segment]]:
        console, look = self.app.console, host_of(self).look
        for paragraph in self.page:
            for piece in _split(paragraph):
                for line in look.text(piece).wrap(console, width, overflow="fold"):
                    yield list(line.render(console))

    def row_segments(self, index: int) -> list[Segment]:
        segments = list(Segment.apply_style([Segment(" "), *self._wrapped[index]], self.base_style))
        return Segment.adjust_line_length(segments, self.row_width, self.base_style)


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
