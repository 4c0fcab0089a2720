from collections.abc import Iterable

from lorebook_tui.analysis.views.book_view import BookView
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.text import Line
from lorebook_tui.ui.look import bar, fit
from lorebook_tui.ui.widgets.entry_list import icon_of
from lorebook_tui.ui.widgets.row_list import RowList

_NAME_AT_LEAST = 20
_SIGNS = (("     ", ""), (" note", "warn"), (" FIX ", "bad mark"))


class BookTable(RowList):
    """A book's entries, each with its size and what it cost in play."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.view: BookView | None = None
        self.entries: list[Entry] = []
        self.marked: set[EntryId] = set()
        self._changed: set[EntryId | None] = set()

    @property
    def selected(self) -> Entry | None:
        return self.entries[self.cursor] if self.entries else None

    def show(self, view: BookView, entries: list[Entry], wanted: EntryId | None, changes: Iterable[Change]) -> None:
        self.view, self.entries, self._changed = view, entries, {change.entry for change in changes}
        self.set_rows(len(entries), next((at for at, entry in enumerate(entries) if entry.id == wanted), 0))

    def _widths(self, width: int) -> tuple[int, int]:
        """Of the name and of the bar. With no chats there is no bar."""
        if not (self.view and self.view.usage and self.view.usage.replies):
            return width - 17, 0
        room = width - 35
        bar_width = max(1, min(14, room // 3, room - _NAME_AT_LEAST))
        return room - bar_width, bar_width

    def head(self, width: int) -> list[Line]:
        name_width, bar_width = self._widths(width - 2)
        played = f"{'replies':>8}{'cost':>{bar_width + 10}}" if bar_width else ""
        return [[(f"{'':<5}{fit('entry', name_width + 6)}{'tokens':>7}{played}", "dim")]]

    def draw_row(self, index: int, width: int) -> Line:
        view, entry = self.view, self.entries[index]
        assert view
        name_width, bar_width = self._widths(width)
        style = "whatif" if entry.id in self._changed else "dim" if entry.disabled else "bold"
        line: Line = [
            ("✓" if entry.id in self.marked else " ", "whatif"),
            (icon_of(entry.strategy) + " ", ""),
            (fit("(off) " * entry.disabled + entry.name, name_width) + " ", style),
            _SIGNS[view.severity(entry)],
            (f"{view.sizes[entry]:>7,}", ""),
        ]
        if bar_width:
            cost = view.cost(entry)
            line += [(f"{view.replies(entry):>8,} ", ""), (bar(cost, view.highest_cost, bar_width), "key")]
            line.append((f"{cost:>9,}", ""))
        return line
