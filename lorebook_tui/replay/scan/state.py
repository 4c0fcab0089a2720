"""Where a scan stands between two passes."""

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.prepared import TimedEntry
from lorebook_tui.replay.scan.agenda import Agenda
from lorebook_tui.replay.scan.budget import Carried
from lorebook_tui.replay.scan.matching import RecursionTexts

FIRST, WIDENING, RECURSING, DONE = "first", "widening", "recursion", "done"


# All that counts once a course has ended.
_OUTCOME = ("active", "cut", "uncertain", "kind", "overflowed", "plain_rolls")
_UNCHANGING = int | str


class ScanState:
    """Dice can decide which pass comes next. The scan then follows each course, and merges those that meet again."""

    __slots__ = (
        "active",
        "agenda",
        "carried",
        "cut",
        "depth",
        "idle",
        "kind",
        "level",
        "overflowed",
        "passes",
        "plain_rolls",
        "recursion",
        "uncertain",
        "won",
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
        self.active: dict[TimedEntry, str] = {}
        self.uncertain: dict[TimedEntry, str] = {}
        # Candidates that a group, a roll or the budget stopped.
        self.cut: dict[Entry, str] = {}
        self.agenda = Agenda()
        # Groups that surely have an active member, though perhaps not which.
        self.won: set[str] = set()
        # Nothing but their own roll decides these.
        self.plain_rolls: set[TimedEntry] = set()
        self.recursion = RecursionTexts()
        self.carried = Carried()

    def activate(self, timed: TimedEntry, reason: str) -> None:
        self.active[timed] = reason
        self.agenda.closed.add(timed)
        if self.uncertain:
            self.uncertain.pop(timed, None)

    def size(self) -> tuple[int, ...]:
        """Changes whenever the scan learns anything."""
        recursion, agenda = self.recursion, self.agenda
        return (
            len(self.active), len(self.uncertain), len(agenda.closed), len(agenda.perhaps_closed),
            len(self.carried.possible), len(recursion.parts), sum(recursion.parts.values()),
            recursion.exists, recursion.is_exact,
        )  # fmt: skip

    def copy(self, is_outcome_only: bool = False) -> "ScanState":
        twin = ScanState.__new__(ScanState)
        for name in _OUTCOME if is_outcome_only else self.__slots__:
            value = getattr(self, name)
            setattr(twin, name, value if isinstance(value, _UNCHANGING) else value.copy())
        return twin

    def take_in_outcome(self, other: "ScanState") -> None:
        """Allow for what another course has activated and cut."""
        uncertainty = reasons.DEPENDS if self.overflowed == other.overflowed else reasons.BUDGET
        in_one = [timed for timed in self.active if timed not in other.active]
        for timed in in_one:
            del self.active[timed]
        in_one += [timed for timed in other.active if timed not in self.active]
        uncertain = dict.fromkeys(in_one, uncertainty)
        uncertain |= other.uncertain
        uncertain |= self.uncertain
        self.uncertain = uncertain
        self.cut = other.cut | self.cut
        self.plain_rolls &= other.plain_rolls

    def take_in(self, other: "ScanState") -> None:
        """Allow for another course that stands at the same point."""
        self.agenda.take_in(other.agenda, self.active, other.active)
        self.take_in_outcome(other)
        self.idle = min(self.idle, other.idle)
        self.won &= other.won
        self.recursion = self.recursion.either(other.recursion)
        self.carried = self.carried.either(other.carried)
