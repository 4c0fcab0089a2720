"""Every entry's state in every generation."""

from collections import defaultdict
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import Cell, RuleSet
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress, no_progress

_IN_THE_LIST = (Cell.CONSTANT, Cell.HELD, Cell.RENEWED, Cell.TRIGGERED, Cell.PULLED_IN, Cell.NOT_INSERTED, Cell.GAINED)


class Lane(NamedTuple):
    entry: Entry
    cells: bytes
    times_active: int
    # The first generation in which it did anything, or None.
    first: int | None


class Timeline(NamedTuple):
    inspection: Inspection
    rules: RuleSet
    lanes: list[Lane]
    tokens: list[int]
    peak_tokens: int


def lanes_of(inspection: Inspection, rules: RuleSet, progress: Progress = no_progress) -> list[Lane]:
    return inspection.kept(rules, lambda: _draw_lanes(inspection, rules, progress))


def _draw_lanes(inspection: Inspection, rules: RuleSet, progress: Progress) -> list[Lane]:
    generations = inspection.generations
    rows: dict[EntryId, bytearray] = defaultdict(lambda: bytearray(len(generations)))
    for position, generation in enumerate(generations):
        progress("Drawing the timeline", position, len(generations))
        for entry_id, cell in rules.cells(inspection, generation).items():
            rows[entry_id][position] = cell
    lanes = []
    for entry in inspection.story.entries.values():
        cells = bytes(rows.pop(entry.id, len(generations)))
        idle = len(cells) - len(cells.lstrip(bytes([Cell.IDLE, Cell.SHUT_OUT, Cell.DELAYED])))
        lanes.append(Lane(entry, cells, sum(map(cells.count, _IN_THE_LIST)), idle if idle < len(cells) else None))
    return lanes


def entry_cells(inspection: Inspection, rules: RuleSet, entry: Entry) -> bytes:
    return next(lane.cells for lane in lanes_of(inspection, rules) if lane.entry.id == entry.id)


def next_change(cells: bytes, position: int, direction: int) -> int | None:
    """The nearest other generation in a direction whose cell differs from the one before it."""
    others = range(position + direction, len(cells) if direction > 0 else -1, direction)
    return next((other for other in others if cells[other] != (cells[other - 1] if other else Cell.IDLE)), None)


def life_of(
    inspection: Inspection, rules: RuleSet, entry: Entry, *, with_detail: bool = True
) -> list[tuple[Cell, str]]:
    """One entry's cell in each generation, with its counter or cause."""
    return [
        (Cell(cell), rules.detail(inspection, generation, entry, Cell(cell)) if with_detail else "")
        for generation, cell in zip(inspection.generations, entry_cells(inspection, rules, entry), strict=True)
    ]


def build_timeline(inspection: Inspection, rules: RuleSet, progress: Progress = no_progress) -> Timeline:
    tokens = []
    for position, generation in enumerate(inspection.generations):
        progress("Counting tokens", position, len(inspection.generations))
        tokens.append(inspection.outline(generation).tokens)
    return Timeline(inspection, rules, lanes_of(inspection, rules, progress), tokens, max(tokens, default=0))
