from itertools import groupby
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from lorebook_tui.analysis.views.cells import Cell
from lorebook_tui.analysis.views.timeline import Lane, Timeline
from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import key
from lorebook_tui.ui.look import BASIS_MARKS, MARK, cell_piece, fit
from lorebook_tui.ui.widgets.row_list import RowList

_BARS = "▁▂▃▄▅▆▇█"
_WIDEST_CELL = 4
_PIECES = [cell_piece(cell) for cell in Cell]


class TimelineGrid(RowList):
    """Entries down, generations across. A column is several characters wide, or stands for several generations."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("left,h", "slide(-1)", "Earlier", "One column earlier"),
        key("right,l", "slide(1)", "Later", "One column later"),
        key("shift+left,H", "leap(-1)", "Screen left", "One screen earlier"),
        key("shift+right,L", "leap(1)", "Screen right", "One screen later"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.timeline: Timeline | None = None
        self.lanes: list[Lane] = []
        # The generation under the cursor, and the first column in view.
        self.position = 0
        self._first = 0
        self.span = 1
        self._cell_width = 0

    @property
    def lane(self) -> Lane | None:
        return self.lanes[self.cursor] if self.lanes else None

    @property
    def _total(self) -> int:
        return len(self.timeline.tokens) if self.timeline else 0

    @property
    def _name_width(self) -> int:
        return 18 if self.row_width < 100 else 24

    @property
    def _room(self) -> int:
        return max(1, self.row_width - self._name_width - 2)

    @property
    def _columns(self) -> int:
        return max(1, self._room // max(self._cell_width, 1))

    @property
    def bucket(self) -> range:
        """The generations in the cursor's column."""
        start = self.position // self.span * self.span
        return range(start, min(start + self.span, self._total))

    def focus_position(self) -> int:
        """Of the generations in the cursor's column, the one that its cell shows."""
        if self.lane is None or self.span == 1:
            return self.position
        return max(self.bucket, key=self.lane.cells.__getitem__)

    def show(self, timeline: Timeline, lanes: list[Lane], row: int) -> None:
        self.timeline, self.lanes = timeline, lanes
        self.set_rows(len(lanes), row)
        self.go_to(self.position)

    def resized(self, is_width_new: bool) -> None:
        super().resized(is_width_new)
        self.go_to(self.position)

    def go_to(self, position: int) -> None:
        if not self._cell_width and self._total and self.row_width:
            self._cell_width = max(1, min(_WIDEST_CELL, self._room // self._total))
        self.position = max(0, min(position, self._total - 1))
        column, first = self.position // self.span, self._first
        if not first <= column < first + self._columns:
            first = column - self._columns // 2
        first = max(0, min(first, -(-self._total // self.span) - self._columns))
        if first != self._first:
            self._first = first
            self.redraw()
        self.redraw_row(self.cursor)
        self.when_moved()

    def zoom(self, closer: bool) -> None:
        fitting = max(1, -(-self._total // self._room))
        if closer and self.span > 1:
            self.position, self.span = self.focus_position(), self.span // 2
        elif closer or self._cell_width > 1:
            self._cell_width = max(1, min(_WIDEST_CELL, self._cell_width + (1 if closer else -1)))
        else:
            self.span = min(self.span * 2, fitting)
        self.go_to(self.position)
        self.redraw()

    def fit_all(self) -> None:
        self.span, self._cell_width = max(1, -(-self._total // self._room)), 0
        self.go_to(self.position)
        self.redraw()

    def action_slide(self, columns: int) -> None:
        self.go_to(self.position + columns * self.span)

    def action_leap(self, direction: int) -> None:
        self.action_slide(direction * self._columns)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and self._name_width + 1 < offset.x < self.row_width:
            self.go_to((self._first + (offset.x - self._name_width - 2) // max(self._cell_width, 1)) * self.span)

    def _starts(self) -> range:
        return range(self._first * self.span, min((self._first + self._columns) * self.span, self._total), self.span)

    def draw_row(self, index: int, width: int) -> Line:
        lane, span, starts = self.lanes[index], self.span, self._starts()
        cells = (
            lane.cells[starts.start : starts.stop] if span == 1 else [max(lane.cells[at : at + span]) for at in starts]
        )
        here = self.position // span - self._first if index == self.cursor else -1
        line: Line = [(fit(lane.entry.name, self._name_width) + " ", "")]
        for (cell, is_here), run in groupby(enumerate(cells), lambda column: (column[1], column[0] == here)):
            glyph, style = _PIECES[cell]
            text = glyph.ljust(self._cell_width, glyph if cell == Cell.HELD else " ") * len(list(run))
            line += [(text[0], "mark"), (text[1:], style)] if is_here else [(text, style)]
        return line

    def cursor_style(self) -> str:
        return "resting"

    def head(self, width: int) -> list[Line]:
        """The ruler of message numbers, and the row of tokens against the budget."""
        if self.timeline is None or not self._total:
            return []
        inspection, tokens, step = self.timeline.inspection, self.timeline.tokens, max(self._cell_width, 1)
        limit = inspection.story.setup.scan.token_budget
        peak = self.timeline.peak_tokens
        ruler = ""
        bars: Line = [(fit(f" Tokens, peak {peak:,}", self._name_width + 2), "dim")]
        for column, start in enumerate(self._starts()):
            turn = inspection.generations[start].turn
            if len(ruler) <= column * step and (step > 1 or column % 8 == 0):
                ruler = (
                    ruler.ljust(column * step)
                    + (f"/{turn.swipe + 1}" if turn.swipe and step > 1 else f"{turn.message}")
                    + " "
                )
            used = max(tokens[start : start + self.span])
            bar = _BARS[(used * len(_BARS) - 1) // peak] if used else " "
            style = "bad" if limit and used >= 0.9 * limit else "key"
            if len(bars) > 1 and bars[-1][1] == style:
                bars[-1] = (bars[-1][0] + bar * step, style)
            else:
                bars.append((bar * step, style))
        here = (self.position // self.span - self._first) * step
        ruler = ruler.ljust(here + 1)
        numbers = [(ruler[:here], "dim"), (ruler[here], "mark"), (ruler[here + 1 :], "dim")]
        lines = [[(fit(" Reply", self._name_width + 2), "dim"), *numbers], bars]
        if inspection.marks:
            marked = {inspection.positions[turn] // self.span for turn in inspection.marks}
            signs = "".join((MARK if start // self.span in marked else "").ljust(step) for start in self._starts())
            lines.append([(fit(" Setup changed", self._name_width + 2), "dim"), (signs, "bold warn")])
        for basis, (sign, style) in BASIS_MARKS.items():
            if places := inspection.bases.places[basis]:
                marked = {place // self.span for place in places}
                signs = "".join((sign if start // self.span in marked else "").ljust(step) for start in self._starts())
                lines.append([(fit(f" {basis.capitalize()}", self._name_width + 2), "dim"), (signs, style)])
        return lines
