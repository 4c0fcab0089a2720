"""A generation's budget, candidate by candidate, and its entries in the order the model saw them."""

from typing import Any, NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import number_or, stringify, to_text
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.prepared import highest_order_first
from lorebook_tui.replay.trace import BudgetLine
from lorebook_tui.replay.truth import MAYBE, NO, YES

_POSITIONS = ("↑Char", "↓Char", "↑AN", "↓AN", "@D", "↑EM", "↓EM", "➡️")
_MEANINGS = (
    "before the card", "after the card", "top of the Author's Note", "bottom of the Author's Note", "at depth",
    "before the examples", "after the examples", "outlet",
)  # fmt: skip
_ROLES = {0: "system", 1: "user", 2: "assistant"}
_NOTE_TOP, _NOTE_BOTTOM, _AT_DEPTH, _OUTLET = 2, 3, 4, 7
_DEFAULT_DEPTH = 4


class BudgetRow(NamedTuple):
    entry: Entry
    pass_number: int
    tokens: int
    total: tuple[int, int] | None
    outcome: str
    activated: int


class Placement(NamedTuple):
    entry: Entry
    place: str
    is_uncertain: bool
    not_inserted: str | None


def _known_position(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < len(_POSITIONS) else None


def position_label(value: Any) -> str:
    position = _known_position(value)
    if position is None:
        return "no position" if value is None else f"Position {stringify(value)}"
    return _POSITIONS[position]


def role_label(value: Any) -> str:
    return _ROLES.get(int(number_or(value, 0)), "system")


def why_not_inserted(inspection: Inspection, generation: Generation, entry: Entry) -> str | None:
    position = _known_position(entry.fields.get("position"))
    if not inspection.replay.sent_text(generation, entry):
        return "its content is empty"
    if position is None:
        return "it has no valid position"
    if position in (_NOTE_TOP, _NOTE_BOTTOM) and not generation.is_note_due:
        return "it goes in the Author's Note, which is not due this turn"
    if position == _OUTLET:
        name = to_text(entry.fields.get("outletName"))
        if not name:
            return "its outlet has no name"
        if name not in inspection.story.outlets:
            return f"no macro for the outlet {quoted(name)} is in the settings, the card or the chat's notes"
    return None


def budget_rows(inspection: Inspection, generation: Generation) -> list[BudgetRow]:
    """Each entry once, where it was first a candidate."""
    lines: dict[Entry, BudgetLine] = {}
    for line in inspection.trace(generation).budget:
        lines.setdefault(line.entry, line)
    rows = []
    for entry, line in lines.items():
        activated = YES if entry in generation.active else MAYBE if entry in generation.uncertain else NO
        tokens = inspection.replay.tokens(generation, [entry])
        rows.append(BudgetRow(entry, line.during.number, tokens, line.total, _outcome(line, activated), activated))
    return rows


def _outcome(line: BudgetLine, activated: int) -> str:
    if activated == YES:
        return "in, ignores the budget" if line.entry.ignore_budget else "in"
    if activated == MAYBE:
        return "may overflow" if line.overflows == MAYBE else "uncertain"
    return "OVERFLOW" if line.overflows == YES else "behind the overflow" if line.skipped else "lost its roll"


def placements(inspection: Inspection, generation: Generation) -> list[Placement]:
    note_depth = number_or(inspection.chat.metadata.get("note_depth"), _DEFAULT_DEPTH)
    note_is_in_chat = number_or(inspection.chat.metadata.get("note_position"), 1) == 1

    def where(entry: Entry) -> tuple[tuple[float, ...], str]:
        position = _known_position(entry.fields.get("position"))
        if position is None:
            return (9,), position_label(entry.fields.get("position"))
        place = f"{_POSITIONS[position]} {_MEANINGS[position]}"
        if position == _AT_DEPTH:
            depth, role = number_or(entry.fields.get("depth"), _DEFAULT_DEPTH), entry.fields.get("role")
            return (3, -depth, -number_or(role, 0), position), f"{place} {depth}, as {role_label(role)}"
        if position in (_NOTE_TOP, _NOTE_BOTTOM):
            return ((3, -note_depth, 0, position) if note_is_in_chat else (1, position)), place
        if position == _OUTLET:
            return (8,), f"{place} {quoted(to_text(entry.fields.get('outletName')))}"
        return (0 if position < _NOTE_TOP else 2, position), place

    # SillyTavern goes through the entries by falling order and puts each in front of the one before.
    entries = highest_order_first([*generation.active, *generation.uncertain])[::-1]
    return [
        Placement(
            entry, where(entry)[1], entry in generation.uncertain, why_not_inserted(inspection, generation, entry)
        )
        for entry in sorted(entries, key=where)
    ]
