"""Where a scan stands between two passes."""

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.budget import Carried
from lorebook_tui.replay.listing import Prospect
from lorebook_tui.replay.matching import Fed

FIRST, WIDENING, RECURSING, DONE = "first", "widening", "recursion", "done"


class ScanState:
    """Dice can decide which pass comes next. The scan then follows each course, and merges those that meet again."""

    __slots__ = (
        "active", "carried", "closed", "cut", "depth", "doubts", "fed", "idle", "kind", "level", "overflowed",
        "passes", "shaky", "waiting", "won",
    )  # fmt: skip

    def __init__(self, depth: int) -> None:
        # The pass to come.
        self.kind = FIRST
        self.depth = depth
        self.level = 0
        self.passes = 0
        self.overflowed = False
        # How many passes in a row have had no candidate.
        self.idle = 0
        # Surely activated, in order, with the reason; and possibly activated, with the doubt.
        self.active: dict[Prospect, str] = {}
        self.doubts: dict[Prospect, str] = {}
        # Candidates that a group, a roll or the budget stopped.
        self.cut: dict[Entry, str] = {}
        # To be looked at in the next pass; never to be looked at again; perhaps already out for good.
        self.waiting: set[Prospect] = set()
        self.closed: set[Prospect] = set()
        self.shaky: set[Prospect] = set()
        # Groups that surely have an active member, though perhaps not which.
        self.won: set[str] = set()
        self.fed = Fed()
        self.carried = Carried()

    def activate(self, prospect: Prospect, reason: str) -> None:
        self.active[prospect] = reason
        self.closed.add(prospect)
        if self.doubts:
            self.doubts.pop(prospect, None)

    def size(self) -> tuple[int, ...]:
        """Changes whenever the scan learns anything."""
        fed = self.fed
        return (
            len(self.active), len(self.doubts), len(self.closed), len(self.shaky), len(self.carried.possible),
            len(fed.parts), sum(fed.parts.values()), fed.exists, fed.is_exact,
        )  # fmt: skip

    def copy(self) -> "ScanState":
        return self.either(self)

    def either(self, other: "ScanState") -> "ScanState":
        """A state that allows for both."""
        merged = ScanState(self.depth)
        merged.kind, merged.level, merged.passes, merged.overflowed = (
            self.kind,
            self.level,
            self.passes,
            self.overflowed,
        )
        merged.active = {prospect: reason for prospect, reason in self.active.items() if prospect in other.active}
        doubt = reasons.DEPENDS if self.overflowed == other.overflowed else reasons.BUDGET
        in_one = [prospect for prospect in (*self.active, *other.active) if prospect not in merged.active]
        merged.doubts = dict.fromkeys(in_one, doubt) | other.doubts | self.doubts
        merged.cut = other.cut | self.cut
        merged.closed = self.closed & other.closed
        merged.waiting = (self.waiting | other.waiting | self.closed | other.closed) - merged.closed
        out_in_one = (self.closed - other.closed - self.active.keys()) | (
            other.closed - self.closed - other.active.keys()
        )
        merged.shaky = self.shaky | other.shaky | out_in_one
        merged.idle = min(self.idle, other.idle)
        merged.won = self.won & other.won
        merged.fed = self.fed.either(other.fed)
        merged.carried = self.carried.either(other.carried)
        return merged
