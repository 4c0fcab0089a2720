"""A whole chat as one text. Only the messages in view are rendered, so any chat opens at once at any message."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, repeat
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.binding import BindingType

from lorebook_tui.analysis.display.fired import fired_in
from lorebook_tui.analysis.display.message_view import marked, paragraphs_in, unfolded
from lorebook_tui.analysis.display.paragraphs import Paragraph, Role
from lorebook_tui.analysis.display.search import search_spelling
from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.chat import Message, Turn
from lorebook_tui.output.story_text import heading_of, lore_of
from lorebook_tui.replay.text.terms import Term
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.widgets.scroller import Scroller

_WIDEST_COLUMN = 88
_MOST_REMEMBERED = 600


class Spot(NamedTuple):
    """A row of the text. A message's heading is its paragraph 0."""

    message: int
    paragraph: int = 0
    row: int = 0


@dataclass
class Bookmark:
    """Where the user is in the text, and how they have it shown. It outlives the reader."""

    top: Spot = field(default_factory=partial(Spot, 0))
    # The message that the keys act on.
    current: int = 0
    # The swipes that are shown in place of the chosen ones, and the folds that are open, both by message.
    swipes: dict[int, int] = field(default_factory=dict)
    open_folds: dict[int, set[int]] = field(default_factory=dict)
    shows_stored: bool = False
    shows_lore: bool = True
    search: str = ""


class StoryText(Scroller, can_focus=True):
    """`top` stays 0, and the rows are those from the bookmark on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "move(-1)", "Up", "Up one line"),
        key("down,j", "move(1)", "Down", "Down one line"),
        key("pageup,ctrl+u", "page(-1)", "Page up", "Up one page"),
        key("pagedown,ctrl+d,space", "page(1)", "Page down", "Down one page"),
        key("home,g", "edge(-1)", "First", "To the start"),
        key("end,G", "edge(1)", "Last", "To the end, where a chat that is being played is followed"),
    ]

    def __init__(self, display: Display, inspection: Inspection | None, bookmark: Bookmark) -> None:
        super().__init__()
        self.chat_display, self._inspection, self.bookmark = display, inspection, bookmark
        self.when_moved: Callable[[], None] = lambda: None
        self._in_view: list[Spot] = []
        self._paragraphs: dict[int, list[Paragraph]] = {}
        self._rows: dict[tuple[int, int], list[list[Segment]]] = {}

    @property
    def _messages(self) -> list[Message]:
        return self.chat_display.chat.messages

    def turn_of(self, number: int) -> Turn:
        message = self._messages[number]
        return Turn(number, min(self.bookmark.swipes.get(number, message.chosen), len(message.swipes) - 1))

    def show(self, display: Display, inspection: Inspection | None) -> None:
        """Takes a new version of the chat. A reader who was at its end is shown what is new."""
        was_at_end, length = self._is_at_end, len(self._messages)
        self.chat_display, self._inspection = display, inspection
        self.redraw()
        if was_at_end and len(self._messages) > length:
            self.go_to(length)

    def all_paragraphs(self, number: int) -> list[Paragraph]:
        return paragraphs_in(self.chat_display, self.turn_of(number), is_stored=self.bookmark.shows_stored)

    @property
    def message_with_folds(self) -> int | None:
        """The current message if it has a fold, or else the first in view that has."""
        numbers = dict.fromkeys((self.bookmark.current, *(spot.message for spot in self._in_view)))
        return next((each for each in numbers if any(paragraph.folds for paragraph in self._paragraphs_of(each))), None)

    def _paragraphs_of(self, number: int) -> list[Paragraph]:
        """The heading, what is not folded away, and an empty line."""
        if number not in self._paragraphs:
            turn, inspection = self.turn_of(number), self._inspection if self.bookmark.shows_lore else None
            heading = [*heading_of(self.chat_display.chat, turn), *(lore_of(inspection, turn) if inspection else [])]
            body = unfolded(self.all_paragraphs(number), self.bookmark.open_folds.get(number, set()).__contains__)
            around = Paragraph([], Role.REMARK, has_gap_before=False)
            self._paragraphs[number] = [around._replace(pieces=heading, indent="  "), *body, around]
        return self._paragraphs[number]

    def _rows_of(self, spot: Spot) -> list[list[Segment]]:
        """The rows of the spot's paragraph."""
        if (spot.message, spot.paragraph) not in self._rows:
            paragraph, look = self._paragraphs_of(spot.message)[spot.paragraph], host_of(self).look
            width = max(self._column - max(cell_len(paragraph.lead), cell_len(paragraph.indent)), 10)
            pieces = marked(paragraph, self._fired_in(spot.message), self.bookmark.search).pieces
            whole = look.text([("─" * min(width, 24), "dim")] if paragraph.role == Role.RULE else pieces)
            margins = chain([paragraph.lead], repeat(paragraph.indent))
            gap: list[list[Segment]] = [[]] if paragraph.has_gap_before else []
            self._rows[spot.message, spot.paragraph] = gap + [
                [Segment(margin, look.style("dim")), *row.render(self.app.console)]
                for row, margin in zip(whole.wrap(self.app.console, width, overflow="fold"), margins, strict=False)
            ]
        return self._rows[spot.message, spot.paragraph]

    def _fired_in(self, number: int) -> list[Term]:
        if not (self._inspection and self.bookmark.shows_lore):
            return []
        return [each.term for each in fired_in(self._inspection, self.turn_of(number))]

    @property
    def _column(self) -> int:
        return min(self.row_width - 3, _WIDEST_COLUMN)

    def _onwards(self, start: Spot) -> Iterator[Spot]:
        message, paragraph, row = start
        for number in range(message, len(self._messages)):
            for place in range(paragraph, len(self._paragraphs_of(number))):
                yield from (Spot(number, place, at) for at in range(row, len(self._rows_of(Spot(number, place)))))
                row = 0
            paragraph = 0

    def _backwards(self, start: Spot) -> Iterator[Spot]:
        """The rows before a spot, which may lie just past the end."""
        yield from (start._replace(row=row) for row in reversed(range(start.row)))
        for number in range(start.message, -1, -1):
            end = start.paragraph if number == start.message else len(self._paragraphs_of(number))
            for place in reversed(range(end)):
                rows = len(self._rows_of(Spot(number, place)))
                yield from (Spot(number, place, row) for row in reversed(range(rows)))

    def _rows_before(self, start: Spot, rows: int) -> Spot:
        return next(reversed([start, *islice(self._backwards(start), rows)]))

    @property
    def _is_at_end(self) -> bool:
        return not self._in_view or next(islice(self._onwards(self._in_view[-1]), 1, None), None) is None

    def _put_at_the_top(self, top: Spot) -> None:
        """The last page is kept full."""
        if len(self._rows) > _MOST_REMEMBERED:
            self._rows, self._paragraphs = {}, {}
        self._in_view = list(islice(self._onwards(top), self.rows_in_view))
        if lacking := self.rows_in_view - len(self._in_view):
            top = self._rows_before(top, lacking)
            self._in_view = list(islice(self._onwards(top), self.rows_in_view))
        self.bookmark.top, self.row_count = top, len(self._in_view)
        self.refresh()
        self.when_moved()

    def redraw(self) -> None:
        self._rows, self._paragraphs = {}, {}
        if not self._messages or self.row_width < 5:
            self._in_view, self.row_count = [], 0
            self.refresh()
            return
        last = len(self._messages) - 1
        self.bookmark.current = min(self.bookmark.current, last)
        top = self.bookmark.top if self.bookmark.top.message <= last else Spot(last)
        top = top._replace(paragraph=min(top.paragraph, len(self._paragraphs_of(top.message)) - 1))
        self._put_at_the_top(top._replace(row=min(top.row, len(self._rows_of(top)) - 1)))

    def go_to(self, number: int) -> None:
        self.bookmark.current = max(0, min(number, len(self._messages) - 1))
        self.bookmark.top = Spot(self.bookmark.current)
        if self._in_view:
            self._put_at_the_top(self.bookmark.top)

    def redraw_current(self) -> None:
        """The current message has become another text, so a place within it means nothing any more."""
        self.bookmark.top = min(self.bookmark.top, Spot(self.bookmark.current))
        self.redraw()

    def hits_in(self, number: int) -> list[Spot]:
        """The rows of a message on which a hit of the search starts."""
        paragraphs = enumerate(self._paragraphs_of(number))
        having = (Spot(number, at) for at, each in paragraphs if self.bookmark.search in search_spelling(each.text))
        return [
            spot._replace(row=row)
            for spot in islice(having, 200)
            for row, segments in enumerate(self._rows_of(spot))
            if any(segment.style and segment.style.reverse for segment in segments)
        ]

    def reveal(self, spot: Spot) -> None:
        """Shows a row in the upper part, under its message's heading if that is near."""
        self.bookmark.current = spot.message
        self._put_at_the_top(max(self._rows_before(spot, self.rows_in_view // 3), Spot(spot.message)))

    def scroll_to_row(self, top: int) -> None:
        """Scrolls by so many rows. The message at the top becomes the current one."""
        before = self.bookmark.top
        if not top or not self._in_view:
            return
        if top < 0:
            self._put_at_the_top(self._rows_before(before, -top))
        else:
            self._put_at_the_top(next(reversed(list(islice(self._onwards(before), top + 1)))))
        if self.bookmark.top == before:
            # On the last page, the keys still reach the messages below the top one.
            self.bookmark.current = max(0, min(self.bookmark.current + (1 if top > 0 else -1), len(self._messages) - 1))
        else:
            self.bookmark.current = self._in_view[min(2, len(self._in_view) - 1)].message
        self.when_moved()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.rows_in_view - 2))

    def action_edge(self, direction: int) -> None:
        if self._in_view:
            self.bookmark.current = 0 if direction < 0 else len(self._messages) - 1
            self._put_at_the_top(Spot(0 if direction < 0 else len(self._messages)))

    def on_click(self, event: events.Click) -> None:
        if 0 <= event.y < len(self._in_view):
            spot = self._in_view[event.y]
            paragraph, self.bookmark.current = self._paragraphs_of(spot.message)[spot.paragraph], spot.message
            if paragraph.role == Role.SUMMARY:
                self.bookmark.open_folds.setdefault(spot.message, set()).symmetric_difference_update(
                    paragraph.folds[-1:]
                )
            self.redraw()

    def row_segments(self, index: int) -> list[Segment]:
        spot, look = self._in_view[index], host_of(self).look
        is_last = spot.paragraph == len(self._paragraphs_of(spot.message)) - 1
        gutter = "▎" if spot.message == self.bookmark.current and not is_last else " "
        margin = " " * max((self.row_width - self._column) // 2 - 1, 0)
        segments = [Segment(f"{margin}{gutter} ", look.style("bar")), *self._rows_of(spot)[spot.row]]
        styled = list(Segment.apply_style(segments, self.base_style))
        return Segment.adjust_line_length(styled, self.row_width, self.base_style)
