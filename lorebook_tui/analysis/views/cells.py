"""An entry's state in one generation, and what happened to it since the one before."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay.generation import Generation


class Cell(IntEnum):
    """An entry's state in the timeline, in rising order of interest. A cell of many generations shows the highest."""

    IDLE = 0
    # By a rule that goes by the moment, other than Delay.
    SHUT_OUT = auto()
    DELAYED = auto()
    COOLING = auto()
    CONSTANT = auto()
    HELD = auto()
    UNCERTAIN = auto()
    RENEWED = auto()
    PULLED_IN = auto()
    TRIGGERED = auto()
    NOT_INSERTED = auto()
    GROUP = auto()
    BUDGET = auto()
    NOT_SENT = auto()
    LOST = auto()
    GAINED = auto()

    @property
    def state(self) -> str:
        """The cell's name in JSON, which tells similar cells apart by other fields."""
        return {Cell.PULLED_IN: Cell.TRIGGERED, Cell.SHUT_OUT: Cell.IDLE}.get(self, self).name.lower()


CELL_NAMES = {
    Cell.TRIGGERED: "by key", Cell.PULLED_IN: "by recursion", Cell.NOT_INSERTED: "active, not sent",
    Cell.HELD: "held by sticky", Cell.RENEWED: "renewed", Cell.CONSTANT: "constant",
    Cell.COOLING: "cooling", Cell.DELAYED: "delayed", Cell.BUDGET: "cut by budget", Cell.GROUP: "cut by group",
    Cell.UNCERTAIN: "uncertain", Cell.NOT_SENT: "listed, not sent", Cell.GAINED: "what-if adds",
    Cell.LOST: "what-if removes", Cell.SHUT_OUT: "shut out", Cell.IDLE: "inactive",
}  # fmt: skip


# Glyphs tell the states apart without colour: (usual, ASCII).
CELL_GLYPHS = {
    Cell.TRIGGERED: ("●", "#"), Cell.HELD: ("━", "="), Cell.RENEWED: ("◆", "R"), Cell.CONSTANT: ("■", "C"),
    Cell.COOLING: ("~", "~"), Cell.DELAYED: ("z", "z"), Cell.BUDGET: ("$", "$"), Cell.GROUP: ("g", "g"),
    Cell.UNCERTAIN: ("?", "?"), Cell.NOT_SENT: ("!", "!"), Cell.GAINED: ("+", "+"), Cell.LOST: ("x", "x"),
    Cell.IDLE: ("∙", "."), Cell.PULLED_IN: ("◇", "r"), Cell.NOT_INSERTED: ("ø", "0"), Cell.SHUT_OUT: ("-", "-"),
}  # fmt: skip


CAME, STAYED, WENT, WAITING, UNSURE = "came", "stayed", "went", "waiting", "uncertain"


class Event(NamedTuple):
    entry: Entry
    kind: str
    text: str
    # Nothing but "still active", as with a constant.
    is_routine: bool = False


class RuleSet(NamedTuple):
    """One way to tell a chat: what SillyTavern sent, or what an extension's own countdown lists."""

    # Who does the counting.
    owner: str
    title: str
    # The entries that did something in a generation.
    cells: Callable[[Inspection, Generation], dict[EntryId, Cell]]
    # An entry's counter or cause.
    detail: Callable[[Inspection, Generation, Entry, Cell], str]
    # The flag asks for the keys to be named, which costs a traced scan.
    events: Callable[[Inspection, Generation, bool], list[Event]]
    # A few words on the generation as a whole, such as "3 active".
    summary: Callable[[Inspection, Generation], list[str]]

    def events_of(self, inspection: Inspection, generation: Generation, *, detailed: bool = True) -> list[Event]:
        order = (CAME, WENT, STAYED, WAITING, UNSURE)
        return sorted(self.events(inspection, generation, detailed), key=lambda event: order.index(event.kind))
