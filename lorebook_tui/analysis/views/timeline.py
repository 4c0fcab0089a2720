"""Every entry's state in every generation."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lorebook_tui.analysis.explain.timer_status import countdown_pin, pin_of
from lorebook_tui.analysis.explain.why import label
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER

SILLYTAVERN, TRACKER = "sillytavern", "tracker"


class Cell(IntEnum):
    """In rising order of interest: a cell that stands for many generations shows the highest."""

    IDLE = 0
    DELAYED = 1
    COOLING = 2
    CONSTANT = 3
    HELD = 4
    UNCERTAIN = 5
    RENEWED = 6
    TRIGGERED = 7
    GROUP = 8
    BUDGET = 9
    NOT_SENT = 10
    LOST = 11
    GAINED = 12


CELL_NAMES = {
    Cell.TRIGGERED: "triggered", Cell.HELD: "held by sticky", Cell.RENEWED: "renewed", Cell.CONSTANT: "constant",
    Cell.COOLING: "cooling", Cell.DELAYED: "delayed", Cell.BUDGET: "cut by budget", Cell.GROUP: "cut by group",
    Cell.UNCERTAIN: "uncertain", Cell.NOT_SENT: "recorded, not sent", Cell.GAINED: "what-if adds",
    Cell.LOST: "what-if removes", Cell.IDLE: "inactive",
}  # fmt: skip
# Glyphs tell the states apart without colour: (usual, ASCII).
CELL_GLYPHS = {
    Cell.TRIGGERED: ("●", "#"), Cell.HELD: ("━", "="), Cell.RENEWED: ("◆", "R"), Cell.CONSTANT: ("■", "C"),
    Cell.COOLING: ("~", "~"), Cell.DELAYED: ("z", "z"), Cell.BUDGET: ("$", "$"), Cell.GROUP: ("g", "g"),
    Cell.UNCERTAIN: ("?", "?"), Cell.NOT_SENT: ("!", "!"), Cell.GAINED: ("+", "+"), Cell.LOST: ("x", "x"),
    Cell.IDLE: ("∙", "."),
}  # fmt: skip
_BY_REASON = {
    reasons.CONSTANT: Cell.CONSTANT, reasons.FORCED: Cell.CONSTANT, reasons.STICKY: Cell.HELD,
    reasons.KEY: Cell.TRIGGERED, reasons.RECURSION: Cell.TRIGGERED,
    reasons.GROUP: Cell.GROUP, reasons.BUDGET: Cell.BUDGET, reasons.PROBABILITY: Cell.IDLE,
}  # fmt: skip
_IN_THE_LIST = (Cell.CONSTANT, Cell.HELD, Cell.RENEWED, Cell.TRIGGERED, Cell.GAINED)


class Lane(NamedTuple):
    entry: Entry
    cells: bytes
    times_active: int
    # The first generation in which it did anything, or None.
    first: int | None


class Timeline(NamedTuple):
    inspection: Inspection
    rules: str
    lanes: list[Lane]
    tokens: list[int]
    peak_tokens: int


_LANES: WeakKeyDictionary[Inspection, dict[str, list[Lane]]] = WeakKeyDictionary()


def cells_of(inspection: Inspection, generation: Generation, rules: str) -> dict[EntryId, Cell]:
    """The entries that did something in this generation; delays aside, which `lanes_of` adds."""
    if rules == TRACKER:
        return _under_tracker_rules(inspection, generation)
    cells = {entry.id: Cell.COOLING for entry in generation.cooling()}
    for entry, reason in (*generation.cut.items(), *generation.active.items()):
        cells[entry.id] = _BY_REASON[reason]
    for entry in generation.uncertain:
        cells[entry.id] = Cell.UNCERTAIN
    cells.update(dict.fromkeys(inspection.recorded_not_sent(generation), Cell.NOT_SENT))
    if inspection.effect and (shift := inspection.effect.by_turn.get(generation.turn)):
        cells.update(dict.fromkeys(shift.gained, Cell.GAINED) | dict.fromkeys(shift.lost, Cell.LOST))
    return cells


def _under_tracker_rules(inspection: Inspection, generation: Generation) -> dict[EntryId, Cell]:
    listed = inspection.rounds[generation.turn]
    cells = dict.fromkeys([entry.id for entry in listed.uncertain], Cell.UNCERTAIN)
    for entry in listed.active:
        reported = Cell.TRIGGERED if entry in generation.active else Cell.HELD
        cells[entry.id] = Cell.CONSTANT if entry.constant else Cell.RENEWED if entry in listed.renewed else reported
    return cells


def lanes_of(inspection: Inspection, rules: str, progress: Progress = no_progress) -> list[Lane]:
    known = _LANES.setdefault(inspection, {})
    if rules not in known:
        known[rules] = _draw_lanes(inspection, rules, progress)
    return known[rules]


def _draw_lanes(inspection: Inspection, rules: str, progress: Progress) -> list[Lane]:
    generations = inspection.generations
    rows: dict[EntryId, bytearray] = defaultdict(lambda: bytearray(len(generations)))
    delayed = [entry for entry in inspection.story.entries.values() if entry.delay and not entry.disabled]
    for position, generation in enumerate(generations):
        progress("Drawing the timeline", position, len(generations))
        for entry in delayed if rules == SILLYTAVERN else ():
            if entry.is_delayed(generation.clock):
                rows[entry.id][position] = Cell.DELAYED
        for entry_id, cell in cells_of(inspection, generation, rules).items():
            rows[entry_id][position] = cell
    lanes = []
    for entry in inspection.story.entries.values():
        cells = bytes(rows.pop(entry.id, len(generations)))
        idle = len(cells) - len(cells.lstrip(bytes([Cell.IDLE, Cell.DELAYED])))
        lanes.append(Lane(entry, cells, sum(map(cells.count, _IN_THE_LIST)), idle if idle < len(cells) else None))
    return lanes


def entry_cells(inspection: Inspection, rules: str, entry: Entry) -> bytes:
    return next(lane.cells for lane in lanes_of(inspection, rules) if lane.entry.id == entry.id)


def next_change(cells: bytes, position: int, direction: int) -> int | None:
    """The nearest other generation in a direction whose cell differs from the one before it."""
    others = range(position + direction, len(cells) if direction > 0 else -1, direction)
    return next((other for other in others if cells[other] != (cells[other - 1] if other else Cell.IDLE)), None)


def life_of(inspection: Inspection, rules: str, entry: Entry, *, with_detail: bool = True) -> list[tuple[Cell, str]]:
    """One entry's cell in each generation, with its counter or cause."""
    return [
        (Cell(cell), cell_detail(inspection, generation, rules, entry, Cell(cell)) if with_detail else "")
        for generation, cell in zip(inspection.generations, entry_cells(inspection, rules, entry), strict=True)
    ]


def cell_detail(inspection: Inspection, generation: Generation, rules: str, entry: Entry, cell: Cell) -> str:
    if rules == TRACKER:
        counter = countdown_pin(inspection, generation, entry)
        return counter.sentence() if counter else ""
    if cell is Cell.DELAYED:
        return f"{generation.clock} of {entry.delay} messages"
    pin = pin_of(generation, entry, COOLDOWN_TIMER if cell is Cell.COOLING else STICKY_TIMER)
    has_cause = cell in (Cell.TRIGGERED, Cell.UNCERTAIN, Cell.GAINED, Cell.LOST)
    parts = [label(inspection, generation, entry) if has_cause else "", pin.sentence() if pin.left else ""]
    return ", ".join(filter(None, parts))


def build_timeline(inspection: Inspection, rules: str, progress: Progress = no_progress) -> Timeline:
    tokens = []
    for position, generation in enumerate(inspection.generations):
        progress("Counting tokens", position, len(inspection.generations))
        tokens.append(inspection.replay.tokens(generation, generation.active))
    return Timeline(inspection, rules, lanes_of(inspection, rules, progress), tokens, max(tokens, default=0))
