"""A generation's budget, candidate by candidate, and its entries in the order the model saw them."""

from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import FIELD_OF, Entry, Position, position_label
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.placement import IN_THE_NOTE
from lorebook_tui.replay.prepared import highest_order_first
from lorebook_tui.replay.trace import BudgetLine
from lorebook_tui.replay.truth import MAYBE, YES, between

_MEANINGS = (
    "before the card", "after the card", "top of the Author's Note", "bottom of the Author's Note", "at depth",
    "before the examples", "after the examples", "outlet",
)  # fmt: skip


class BudgetRow(NamedTuple):
    entry: Entry
    pass_number: int
    tokens: int
    total: tuple[int, int] | None
    outcome: str
    activated: int


class PromptPlace(NamedTuple):
    entry: Entry
    place: str
    is_uncertain: bool
    not_inserted: str | None


def role_label(entry: Entry) -> str:
    return FIELD_OF["role"].type.label_of(entry.role if entry.role in (1, 2) else 0)


def budget_rows(inspection: Inspection, generation: Generation) -> list[BudgetRow]:
    """Each entry once, where it was first a candidate."""
    lines: dict[Entry, BudgetLine] = {}
    for line in inspection.trace(generation).budget:
        lines.setdefault(line.entry, line)
    rows = []
    for entry, line in lines.items():
        activated = between(entry in generation.active, entry in generation.uncertain)
        tokens = generation.context.tokens([entry])
        rows.append(BudgetRow(entry, line.during.number, tokens, line.tokens(), _outcome(line, activated), activated))
    return rows


def _outcome(line: BudgetLine, activated: int) -> str:
    if activated == YES:
        return "in, ignores the budget" if line.entry.ignore_budget else "in"
    if activated == MAYBE:
        return "may overflow" if line.overflows == MAYBE else "uncertain"
    if line.overflows == YES:
        return "OVERFLOW"
    return "behind the overflow" if line.skipped else "lost its roll"


def placements(generation: Generation) -> list[PromptPlace]:
    note_depth = generation.context.setup.note.depth

    def where(entry: Entry) -> tuple[tuple[float, ...], str]:
        position = entry.position
        if position is None:
            return (9,), position_label(entry)
        place = f"{position_label(entry)} {_MEANINGS[position]}"
        if position == Position.AT_DEPTH:
            return (3, -entry.depth, -entry.role, position), f"{place} {entry.depth}, as {role_label(entry)}"
        if position in IN_THE_NOTE:
            return ((1, position) if note_depth is None else (3, -note_depth, 0, position)), place
        if position == Position.OUTLET:
            return (8,), f"Outlet {quoted(entry.outlet)}"
        return (0 if position < Position.NOTE_TOP else 2, position), place

    # SillyTavern goes through the entries by falling order and puts each in front of the one before.
    entries = highest_order_first([*generation.active, *generation.uncertain])[::-1]
    return [
        PromptPlace(entry, where(entry)[1], entry in generation.uncertain, generation.context.why_not_inserted(entry))
        for entry in sorted(entries, key=where)
    ]
