from collections import Counter

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN
from lorebook_tui.analysis.explain.why import just_out_of_reach, label
from lorebook_tui.analysis.views.snapshot_view import (
    NOT_ON_THE_LIST,
    NOT_SCANNED,
    OUTSIDE_THE_SCAN,
    SCENE,
    Row,
    SnapshotView,
)
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.text import Line, Piece
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.basis import REPLAYED
from lorebook_tui.ui.look import PIN, STRATEGY_ICONS, UNKNOWN_ICON, clip, fit, width_of
from lorebook_tui.ui.widgets.row_list import RowList

_HEADINGS = {
    ACTIVE: ("✓ Active Entries", "bold good"),
    UNCERTAIN: ("? Uncertain Entries", "bold warn"),
    INACTIVE: ("○ Inactive Entries", "bold"),
    OUTSIDE_THE_SCAN: ("✓ Sent, but not active", "bold good"),
    NOT_SCANNED: ("○ Not Scanned", "bold dim"),
    NOT_ON_THE_LIST: ("○ Left off Auto-Recap's list", "bold dim"),
}
# A bar down the edge, and the name's style. A terminal cannot dim the icons.
_LOOKS = {ACTIVE: (("▌", "good"), "bold"), UNCERTAIN: (("▌", "warn"), "")}
_SHORT_NOTE, _WIDE = 12, 56


def icon_of(strategy: str) -> str:
    return STRATEGY_ICONS.get(strategy, UNKNOWN_ICON)


class EntryList(RowList):
    """A snapshot's sections, each with its numbered entries."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.view: SnapshotView | None = None
        self.filter = ""
        # The entry that the cursor stays on from one message to the next, once the user has picked one.
        self.wanted: EntryId | None = None
        self._empty_text: list[str] = []
        # A number alone stands for that many entries which only similarity may have added.
        self._rows: list[Line | tuple[int, Row] | int] = []
        self._shows_searched = False

    @property
    def selected(self) -> Row | None:
        row = self._rows[self.cursor] if self.cursor < len(self._rows) else None
        return row[1] if isinstance(row, tuple) else None

    def show(self, view: SnapshotView | None, empty_text: list[str]) -> None:
        self.view, self._empty_text = view, empty_text
        self.lay_out()

    def set_filter(self, text: str) -> None:
        """The cursor goes to the entry whose name fits best."""
        self.filter, words = text, text.casefold().split()
        rows = [row for own in self.view.sections.values() for row in own if row.matches(words)] if self.view else []
        if words and rows:
            self.wanted = min(rows, key=lambda row: row.shown.distance_from(words)).id

    def resized(self, is_width_new: bool) -> None:
        if is_width_new:
            self.lay_out()
        super().resized(is_width_new)

    def lay_out(self) -> None:
        self._rows = []
        if self.view is None:
            self._rows += [[(clip(text, self.row_width - 1), "dim")] for text in self._empty_text]
        else:
            for section in dict.fromkeys((ACTIVE, UNCERTAIN, *self.view.sections, INACTIVE)):
                self._add_section(section, self.view.sections.get(section))
        wanted = (i for i, row in enumerate(self._rows) if isinstance(row, tuple) and row[1].id == self.wanted)
        self.set_rows(len(self._rows), next(wanted, 0) if self.wanted else 0)

    def _add_section(self, section: str, rows: list[Row] | None) -> None:
        if not rows and section not in (ACTIVE, INACTIVE):
            return
        title, style = _HEADINGS.get(section, (f"! {section.capitalize()}", "bold bad"))
        if rows is None:
            self._rows.append([(title, style), (": not saved in this list", "dim")])
            return
        numbered = list(enumerate(rows, 1))
        if words := self.filter.casefold().split():
            numbered = [(number, row) for number, row in numbered if row.matches(words)]
        heading: Line = [(f"{title} ({f'{len(numbered)} of ' if words else ''}{len(rows)})", style)]
        if section == ACTIVE and self.view and self.view.stored_on is not None and self.view.source != SCENE:
            heading.append((", as listed", style))
        self._rows.append(heading)
        if section == ACTIVE and rows:
            counts = Counter(row.strategy if row.strategy in STRATEGY_ICONS else "unknown" for row in rows)
            kinds = [f"{icon_of(kind)} {counts[kind]} {kind}" for kind in (*STRATEGY_ICONS, "unknown") if counts[kind]]
            breakdown = ("  " + ", ".join(kinds), "")
            brief = ("  " + " ".join(kind.rpartition(" ")[0] for kind in kinds), "")
            heading.append(breakdown if width_of([*heading, breakdown]) < self.row_width else brief)
        doubts = self.view.generation.uncertain if self.view and self.view.generation and section == UNCERTAIN else {}
        searched = {row.id for row in rows if row.entry and doubts.get(row.entry) == reasons.VECTOR} if doubts else ()
        if len(searched) > 1 and not (words or self._shows_searched or self.wanted in searched):
            self._rows += [*(pair for pair in numbered if pair[1].id not in searched), len(searched)]
        else:
            self._rows += numbered

    def action_choose(self) -> None:
        if self._rows and isinstance(self._rows[self.cursor], int):
            self._shows_searched, cursor = True, self.cursor
            self.lay_out()
            self.put_cursor(cursor)
            self.when_moved()
        else:
            super().action_choose()

    def is_selectable(self, index: int) -> bool:
        return not isinstance(self._rows[index], list)

    def draw_row(self, index: int, width: int) -> Line:
        listed = self._rows[index]
        if isinstance(listed, list):
            return listed
        if isinstance(listed, int):
            return [
                (f" {STRATEGY_ICONS['vectorized']} ", ""),
                (clip(f"{listed:,} by similarity: enter lists them", width - 4), "warn"),
            ]
        assert self.view
        number, row = listed
        sign = (
            ("+", "bold good") if self.view.is_new(row) else ("-", "bold bad") if self.view.has_left(row) else (" ", "")
        )
        edge, name_style = _LOOKS.get(row.section, ((" ", ""), "dim"))
        head: Line = [edge, sign, (f"{icon_of(row.strategy)}{number:>2}. ", "dim")]
        pin = self.view.pin(row)
        pin_text = f" {PIN} {pin}" if pin else ""
        note, note_style = self._note(row, is_narrow=width < _WIDE)
        room = width - width_of(head)
        if width >= _WIDE:
            name_width = min(max(room - 36, 20), 30)
            pinned = pin_text + " " if width < 70 else fit(pin_text, max(14, width_of([(pin_text, "")]) + 1))
            name = fit(row.name, name_width)
        else:
            # Too narrow for columns: the name gives way to a pin, a warning or a short note.
            is_kept = note_style != "dim" or (len(note) <= _SHORT_NOTE and not pin)
            reserved = width_of([(pin_text, "")]) + (len(note) + 1 if is_kept else 0)
            name, pinned = clip(row.name, max(room - reserved, 8)), pin_text + " "
        line = [*head, (name, name_style), (pinned, "pin")]
        left = width - width_of(line)
        return [*line, (clip(note, left) if left >= min(len(note), 8) else "", note_style)]

    def _note(self, row: Row, is_narrow: bool) -> Piece:
        view = self.view
        assert view
        if row.id in view.not_sent:
            return "! not sent" if is_narrow else "listed, not sent", "bold warn"
        if row.id in view.not_recorded:
            return "! not listed" if is_narrow else "sent, not listed", "bold warn"
        if not (view.inspection and view.generation and row.entry):
            return "", "dim"
        outline = view.inspection.outline(view.generation)
        guess = "?" if row.entry in outline.doubts else ""
        if row.entry in view.generation.active and (drop := outline.dropped.get(row.entry)):
            return f"ø{guess} {drop.label}", "bold bad"
        if row.entry in outline.added:
            return label(view.inspection, view.generation, row.entry), "bold good"
        shift = view.inspection.effect and view.inspection.effect.by_turn.get(view.turn)
        if view.source == REPLAYED and shift and row.id in shift.gained | shift.lost:
            gained, lost = ("what-if adds", "what-if removes") if view.inspection.changes else ("in now", "out now")
            return gained if row.id in shift.gained else lost, "whatif"
        if view.source != REPLAYED and view.inspection.story.altered:
            return "", "dim"
        words = label(view.inspection, view.generation, row.entry)
        if row.section == UNCERTAIN:
            return words.partition(":")[0] if is_narrow else words, "warn"
        if row.section == INACTIVE and (near := just_out_of_reach(view.inspection, view.generation, row.entry)):
            return "near miss" if is_narrow else f"near miss: {near}", "key"
        return (f"sent? {words}", "warn") if guess else (words, "dim")
