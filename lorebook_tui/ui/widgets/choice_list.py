from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from rich.text import Text

from lorebook_tui.models.text import Line, Piece, printable
from lorebook_tui.ui.look import clip, width_of
from lorebook_tui.ui.widgets.row_list import RowList

T = TypeVar("T")
# A line, and what choosing it gives. A line of one piece is wrapped.
Choice = tuple[Line, T | None]
# A line that starts with this keeps it when it is wrapped.
INDENT = "    "


def tick_box(is_ticked: bool) -> Piece:
    return ("[x] ", "bold good") if is_ticked else ("[ ] ", "")


class ChoiceList(RowList, Generic[T]):
    """Lines of which some lead somewhere. Their text need not be safe yet."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._choices: Sequence[Choice[T]] = []
        self._rows: list[Choice[T]] = []
        self._last_choice = -1

    @property
    def selected(self) -> T | None:
        return self._rows[self.cursor][1] if self.cursor < len(self._rows) else None

    def show(self, choices: Sequence[Choice[T]], *, keep_place: bool = False) -> None:
        self._choices, self._rows = choices, []
        for line, target in choices:
            if len(line) == 1 and 6 < self.row_width <= 2 * len(line[0][0]) + 1:
                text, style = line[0]
                indent = INDENT if text.startswith(INDENT) else ""
                whole = Text(printable(text.removeprefix(indent)))
                wrapped = whole.wrap(self.app.console, self.row_width - 1 - len(indent), overflow="fold")
                self._rows += [([(indent + part.plain, style)], target) for part in wrapped]
            else:
                self._rows.append((line, target))
        self._last_choice = max((at for at, row in enumerate(self._rows) if row[1] is not None), default=-1)
        if not keep_place:
            self.top = self.cursor = 0
        self.set_rows(len(self._rows), self.cursor)
        self.scroll_to_row(self.top if keep_place else 0)

    def show_keeping_choice(self, choices: Sequence[Choice[T]], identity: Callable[[T], Hashable]) -> None:
        """The cursor stays on its choice, and that stays on its line of the screen, though lines above come or go."""
        wanted, line = None if self.selected is None else identity(self.selected), self.cursor - self.top
        self.show(choices, keep_place=True)
        self.go_to(wanted, identity, line)

    def go_to(self, wanted: Hashable, identity: Callable[[T], Hashable], line: int = 0) -> None:
        """Puts the cursor on a choice, and that on a line of the screen."""
        same = (at for at, (_, target) in enumerate(self._rows) if target is not None and identity(target) == wanted)
        if (at := next(same, None)) is not None:
            self.scroll_to_row(max(at - line, 0))
            self.put_cursor(at)

    def action_move(self, rows: int) -> None:
        """The lines of one choice are one stop."""
        step, index = 1 if rows > 0 else -1, self.cursor + rows
        while self.selected is not None and 0 <= index < self.row_count and self._rows[index][1] is self.selected:
            index += step
        while 0 < index < self.row_count and not self.is_selectable(index):
            index += step
        super().action_move(index - self.cursor)
        if (chosen := self.selected) is not None:
            own = [at for at, row in enumerate(self._rows) if row[1] is chosen]
            self.put_cursor(own[-1])
            self.put_cursor(own[0])
        if index <= 0:
            self.scroll_to_row(0)

    def resized(self, is_width_new: bool) -> None:
        if is_width_new:
            self.show_keeping_choice(self._choices, id)
        super().resized(is_width_new)

    def is_selectable(self, index: int) -> bool:
        line, target = self._rows[index]
        # Text between choices is passed over. After the last one, the cursor is the only way to scroll.
        return target is not None or (bool(line) and index > self._last_choice)

    def draw_row(self, index: int, width: int) -> Line:
        line: Line = []
        for text, style in self._rows[index][0]:
            line.append((clip(text, width - width_of(line)), style))
        return line
