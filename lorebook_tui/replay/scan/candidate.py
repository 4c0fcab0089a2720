from lorebook_tui.replay.prepared import ExpandedEntry, TimedEntry
from lorebook_tui.replay.truth import MAYBE, NO, Truth


class Candidate:
    """An entry that a pass wants to activate, on its way through groups, dice and budget."""

    __slots__ = ("chance", "is_new", "presence", "reason", "skipped", "text", "timed", "uncertainty")

    def __init__(
        self, timed: TimedEntry, text: ExpandedEntry, chance: Truth, reason: str, uncertainty: str | None
    ) -> None:
        self.timed = timed
        self.text = text
        self.reason = reason
        self.uncertainty = uncertainty
        # Whether it is a candidate, given that its timers are in this state and that it is not active already.
        self.chance = chance
        # Whether it is a candidate without those givens. This is what the other candidates have to reckon with.
        self.presence = chance
        # No earlier pass can have activated it.
        self.is_new = True
        # The budget had overflowed before its turn, so its macros were never expanded.
        self.skipped: Truth = NO

    def with_odds(self, chance: Truth, presence: Truth) -> "Candidate":
        other = Candidate(self.timed, self.text, chance, self.reason, self.uncertainty)
        other.presence, other.skipped = presence, self.skipped
        return other

    def limit(self, truth: Truth, uncertainty: str) -> None:
        if truth < self.chance:
            self.chance = truth
        if truth < self.presence:
            self.presence = truth
        if truth == MAYBE and not self.uncertainty:
            self.uncertainty = uncertainty
