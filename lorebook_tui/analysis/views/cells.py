"""An entry's state in one generation, and what happened to it since the one before."""

from enum import IntEnum
from typing import NamedTuple

from lorebook_tui.models.entry import Entry


class Cell(IntEnum):
    """In rising order of interest: a cell that stands for many generations shows the highest."""

    IDLE = 0
    DELAYED = 1
    COOLING = 2
    CONSTANT = 3
    HELD = 4
    UNCERTAIN = 5
    RENEWED = 6
    PULLED_IN = 7
    TRIGGERED = 8
    NOT_INSERTED = 9
    GROUP = 10
    BUDGET = 11
    NOT_SENT = 12
    LOST = 13
    GAINED = 14

    @property
    def state(self) -> str:
        """For JSON, which tells these apart by other fields."""
        return "triggered" if self is Cell.PULLED_IN else self.name.lower()


CELL_NAMES = {
    Cell.TRIGGERED: "by key", Cell.PULLED_IN: "by recursion", Cell.NOT_INSERTED: "not inserted",
    Cell.HELD: "held by sticky", Cell.RENEWED: "renewed", Cell.CONSTANT: "constant",
    Cell.COOLING: "cooling", Cell.DELAYED: "delayed", Cell.BUDGET: "cut by budget", Cell.GROUP: "cut by group",
    Cell.UNCERTAIN: "uncertain", Cell.NOT_SENT: "recorded, not sent", Cell.GAINED: "what-if adds",
    Cell.LOST: "what-if removes", Cell.IDLE: "inactive",
}  # fmt: skip


# Glyphs tell the states apart without colour: (usual, ASCII).
CELL_GLYPHS = {
    Cell.TRIGGERED: ("●", "#"), Cell.HELD: ("━", "="), Cell.RENEWED: ("◆", "R"), Cell.CONSTANT: ("■", "C"),
    Cell.COOLING: ("~", "~"), Cell.DELAYED: ("z", "z"), Cell.BUDGET: ("$", "$"), Cell.GROUP: ("g", "g"),
    Cell.UNCERTAIN: ("?", "?"), Cell.NOT_SENT: ("!", "!"), Cell.GAINED: ("+", "+"), Cell.LOST: ("x", "x"),
    Cell.IDLE: ("∙", "."), Cell.PULLED_IN: ("◇", "r"), Cell.NOT_INSERTED: ("ø", "0"),
}  # fmt: skip


CAME, STAYED, WENT, WAITING, UNSURE = "came", "stayed", "went", "waiting", "uncertain"


class Event(NamedTuple):
    entry: Entry
    kind: str
    text: str
    # Nothing but "still active", as with a constant.
    is_routine: bool = False
