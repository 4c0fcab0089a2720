from lorebook_tui.replay.listing import Prospect
from lorebook_tui.replay.truth import MAYBE, Truth


class Candidate:
    """An entry that a pass wants to activate, on its way through groups, dice and budget."""

    __slots__ = ("chance", "doubt", "presence", "prospect", "reason")

    def __init__(self, prospect: Prospect, chance: Truth, reason: str, doubt: str | None) -> None:
        self.prospect = prospect
        self.reason = reason
        self.doubt = doubt
        # Whether it is a candidate, given that its timers are in this state and that it is not active already.
        self.chance = chance
        # Whether it is a candidate without those givens. This is what the other candidates have to reckon with.
        self.presence = chance

    def limit(self, truth: Truth, doubt: str) -> None:
        self.chance = min(self.chance, truth)
        self.presence = min(self.presence, truth)
        if truth == MAYBE:
            self.doubt = self.doubt or doubt
