"""The token budget of one generation."""

import math
from collections.abc import Callable, Iterable
from itertools import chain

from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.prepared import ExpandedEntry, PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.candidate import Candidate
from lorebook_tui.replay.tokens import TokenCounter
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth, between


def _weights(text: ExpandedEntry, counter: TokenCounter) -> tuple[float, float]:
    if text.weights is None:
        text.weights = counter.weigh(text.part.segment.text + "\n")
        if text.part.possible:
            text.weights = text.weights[0], counter.weigh(text.longest_text + "\n")[1]
    return text.weights


class Carried:
    """The text that earlier passes carry into the budget: their feeders, so not entries that prevent recursion."""

    __slots__ = ("may_fill", "most_bytes", "possible", "sure")

    def __init__(self) -> None:
        # Newest pass first, as in the text itself.
        self.sure: list[Candidate] = []
        self.possible: dict[TimedEntry, None] = {}
        # Of every candidate so far.
        self.most_bytes = 0
        # It is known that this text alone can fill the budget. More text cannot undo that.
        self.may_fill = False

    def copy(self) -> "Carried":
        twin = Carried()
        twin.sure, twin.possible, twin.most_bytes = self.sure, self.possible.copy(), self.most_bytes
        twin.may_fill = self.may_fill
        return twin

    def either(self, other: "Carried") -> "Carried":
        merged = Carried()
        in_both = {each.timed.item for each in self.sure} & {each.timed.item for each in other.sure}
        merged.sure = [each for each in self.sure if each.timed.item in in_both]
        items = (each.timed.item for each in (*self.sure, *other.sure))
        in_one = (item.in_state(sticky=True, cooling=False) for item in items if item not in in_both)
        merged.possible = self.possible | other.possible | dict.fromkeys(in_one)
        merged.most_bytes = max(self.most_bytes, other.most_bytes)
        return merged


class RunningTotal:
    """The running total of one pass, as a range. The range is a single number when nothing is uncertain."""

    def __init__(self, context: ScanContext, carried: Carried, order_is_known: bool, is_shown: bool) -> None:
        """Unless it `is_shown`, the top of the range is not followed beyond the budget."""
        self._limit = context.token_budget
        self._counter = counter = context.counter
        self._expanded = context.expanded
        self._carried = [candidate.text for candidate in carried.sure]
        self._added: list[ExpandedEntry] = []
        self._is_certain = order_is_known and not carried.possible
        self._claims: dict[object, float] = {}
        self._least = self._most = 0.0
        self._enough = math.inf if is_shown or self._limit is None else counter.weight_of(self._limit)
        weights = [text.weights or _weights(text, counter) for text in self._carried]
        most = sum([weight[1] for weight in weights])
        if carried.may_fill:
            most += self._enough
        elif carried.possible:
            most += self._book_claims(carried.possible, {candidate.timed.item for candidate in carried.sure})
            carried.may_fill = most >= self._enough
        self._is_top_settled = carried.may_fill
        self._carried_least = counter.least(sum([weight[0] for weight in weights]))
        self._carried_most = counter.most(most)
        if self._claims:
            # A claim may turn out to belong to this pass's text, which is rounded up by itself.
            self._carried_most += counter.most(1)
        self.total = (self._carried_least, self._carried_most)

    def add(self, timed: TimedEntry, presence: Truth) -> Truth:
        """Append a candidate's text, and say whether the total then reaches the budget, given that it is there."""
        counter, text = self._counter, self._expanded[timed.item.rank]
        least, most = text.weights or _weights(text, counter)
        lowest = self._carried_least + counter.least(self._least + least)
        if self._is_top_settled:
            self._least += least if presence == YES else 0
            return YES if self._limit is not None and lowest >= self._limit else MAYBE
        if presence == YES:
            self._least += least
            self._most += most
            self._added.append(text)
        else:
            booked = self._claims.get(timed.claim, 0)
            if most > booked:
                self._claims[timed.claim] = most
                self._most += most - booked
            self._is_certain = False
        highest = max(lowest, self._carried_most + counter.most(self._most))
        self.total = (lowest, highest)
        if self._limit is None:
            return NO
        overflows = between(lowest >= self._limit, highest >= self._limit)
        if overflows == MAYBE and self._is_certain:
            return self._count_whole_texts(self._limit)
        return overflows

    def _book_claims(self, possible: Iterable[TimedEntry], sure: set[PreparedEntry]) -> float:
        claims, total = self._claims, 0.0
        for timed in possible:
            if timed.item not in sure:
                text, booked = self._expanded[timed.item.rank], claims.get(timed.claim, 0)
                claims[timed.claim] = most = max((text.weights or _weights(text, self._counter))[1], booked)
                if (total := total + most - booked) >= self._enough:
                    break
        return total

    @property
    def may_be_full(self) -> bool:
        return self._limit is not None and self.total[1] >= self._limit

    def recount(self) -> Callable[[], int] | None:
        """A function that gives the exact total as it stands now, if there is one. Calling it is slow."""
        lists, counter = (self._carried, list(self._added)), self._counter
        if not self._is_certain or not counter.is_exact or any(text.part.possible for text in chain(*lists)):
            return None
        return lambda: sum(
            counter.count_for_budget("".join(text.part.segment.text + "\n" for text in own)) for own in lists
        )

    def _count_whole_texts(self, limit: int) -> Truth:
        recount = self.recount()
        if recount is None:
            return MAYBE
        total = recount()
        self.total = (total, total)
        return YES if total >= limit else NO
