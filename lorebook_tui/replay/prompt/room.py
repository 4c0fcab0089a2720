"""How much of a prompt fits in the context. No count is exact, so each answer is given for a range of room."""

import math
import operator
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from lorebook_tui.replay.tokens import Spread

# Extensions add to a prompt unseen. This share of the context is allowed for them.
_UNSEEN_SHARE = 0.01
# Texts that are counted apart do not quite add up to the count of their joined text.
_SPARE_TOKENS, _TOKENS_A_SEAM = 4, 1
# Where the settings give no context size, it is taken to be at least this.
_SMALLEST_CONTEXT = 8192


class Verdict(NamedTuple):
    is_sent: bool
    is_sure: bool


SURELY_SENT = Verdict(is_sent=True, is_sure=True)


class Fit(NamedTuple):
    """How many of a row of blocks are sent: at the least, by our best count, and at the most.

    A block is sent whole or not at all. It is a message, all that is injected at one depth and role, or one example.
    """

    least: int
    likely: int
    most: int

    def verdict_on(self, place: int) -> Verdict:
        return Verdict(is_sent=place < self.likely, is_sure=place < self.least or place >= self.most)


class Unseen(NamedTuple):
    """Tokens that a prompt holds and no file shows: by our best guess, and at the most."""

    likely: float = 0
    most: float = 0


class Room(NamedTuple):
    """Tokens that are free: at the least, by our best count, and at the most."""

    least: float
    likely: float
    most: float

    @classmethod
    def of(cls, free: int | None, taken: int, seams: int, spread: Spread) -> "Room":
        """`free` is the context less the reply, and `taken` counts what is sent whatever the history needs."""
        if free is None:
            return cls(_SMALLEST_CONTEXT - taken, math.inf, math.inf)
        spare = _SPARE_TOKENS + seams * _TOKENS_A_SEAM
        least, most = free * (1 - _UNSEEN_SHARE) / spread.most - spare, free / spread.least + spare
        return cls(least - taken, free - taken, most - taken)

    def widened(self, seams: int) -> "Room":
        return Room(self.least - seams * _TOKENS_A_SEAM, self.likely, self.most + seams * _TOKENS_A_SEAM)

    def less(self, unseen: Unseen) -> "Room":
        return Room(self.least - unseen.most, self.likely - unseen.likely, self.most)

    def held_to(self, least: float, most: float) -> "Room":
        """The room within what SillyTavern noted of the request. Where our count disagrees, either may be right."""
        likely = min(max(self.likely, least), most)
        if least > self.most or most < self.least:
            return Room(min(self.least, least), likely, max(self.most, most))
        return Room(max(self.least, least), likely, min(self.most, most))

    def fit(self, totals: Sequence[int]) -> Fit:
        """`totals` are the running totals of blocks that are added until one does not fit."""
        return Fit(*(bisect_right(totals, room) for room in self))

    def left_by(self, totals: Sequence[int]) -> "Room":
        """The room that such blocks leave. One token less of it can leave nearly a whole block's room more."""
        fit = self.fit(totals)

        def used_by(blocks: int) -> int:
            return totals[blocks - 1] if blocks else 0

        gaps = list(
            map(operator.sub, totals[fit.least : fit.most], [used_by(fit.least), *totals[fit.least : fit.most]])
        )
        least = 0 if gaps else self.least - used_by(fit.least)
        most = max(self.most - used_by(fit.most), max(gaps, default=0) - 1, 0)
        return Room(least, self.likely - used_by(fit.likely), most)
