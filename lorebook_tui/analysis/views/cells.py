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


CAME, STAYED, WENT, WAITING, UNSURE = "came", "stayed", "went", "waiting", "uncertain"


class Event(NamedTuple):
    entry: Entry
    kind: str
    text: str
    # Nothing but "still active", as with a constant.
    is_routine: bool = False
