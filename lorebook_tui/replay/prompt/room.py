"""How much of a prompt fits in the context. No count is exact, so each answer is given for a range of room."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from lorebook_tui.models.preset import InChat

# Extensions add to a prompt unseen. This share of the context is allowed for them.
_UNSEEN_SHARE = 0.01
# Texts that are counted apart do not quite add up to the count of their joined text.
_SPARE_TOKENS, _TOKENS_A_SEAM = 4, 1
# Where the settings give no context size, it is taken to be at least this.
_SMALLEST_CONTEXT = 8192


@dataclass(slots=True, eq=False)
class Block:
    """What is sent whole or not at all: a message, all that is injected at one depth and role, or one example."""

    tokens: int
    message: int | None = None
    in_chat: InChat | None = None
    # SillyTavern counts it among the messages that are in context.
    is_counted: bool = False


class Fit(NamedTuple):
    """How many of a row of blocks are sent: at the least, by our best count, and at the most."""

    least: int
    likely: int
    most: int


class Room(NamedTuple):
    """Tokens that are free: at the least, by our best count, and at the most."""

    least: float
    likely: float
    most: float

    @classmethod
    def of(cls, free: int | None, taken: int, seams: int, spread: tuple[float, float]) -> "Room":
        """`free` is the context less the reply, and `taken` counts what is sent whatever the history needs."""
        if free is None:
            return cls(_SMALLEST_CONTEXT - taken, math.inf, math.inf)
        spare = _SPARE_TOKENS + seams * _TOKENS_A_SEAM
        least, most = free * (1 - _UNSEEN_SHARE) / spread[1] - spare, free / spread[0] + spare
        return cls(least - taken, free - taken, most - taken)

    def widened(self, seams: int) -> "Room":
        return Room(self.least - seams * _TOKENS_A_SEAM, self.likely, self.most + seams * _TOKENS_A_SEAM)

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
        fit, used = self.fit(totals), [0, *totals]
        gaps = [used[count + 1] - used[count] - 1 for count in range(fit.least, fit.most)]
        least = 0 if gaps else self.least - used[fit.least]
        return Room(least, self.likely - used[fit.likely], max(self.most - used[fit.most], *gaps, 0))


def running_totals(blocks: Iterable[Block]) -> list[int]:
    return list(accumulate(block.tokens for block in blocks))
