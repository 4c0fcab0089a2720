"""Which entries' texts hold which entries' keys."""

import functools
import heapq
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.reasons import REASONS
from lorebook_tui.replay.text.terms import Term
from lorebook_tui.replay.truth import YES

# A higher limit on recursion steps is as good as none.
_FEW_STEPS = 8
IF_FILTERED = "if its Optional Filter holds"


class Pull(NamedTuple):
    # The other end.
    entry: Entry
    key: str
    # Why the link has no effect, or needs more, if so.
    hindrance: str


class PullGraph:
    """Links run through keys, so that a key which thousands of entries share is still one node."""

    def __init__(self, context: ScanContext) -> None:
        self._context = context
        self._by_key = context.entries_by_key()
        self._keys_in = {entry: context.keys_in(context.text_of(entry).part) for entry in context.listed}

    def pulled_in_by(self, source: Entry) -> list[Pull]:
        pairs = ((item.entry, term) for term in self._keys_in.get(source, ()) for item in self._by_key.get(term, ()))
        return list(
            {other: self._pull(source, other, term, other) for other, term in pairs if other is not source}.values()
        )

    def pullers_of(self, target: Entry) -> list[Pull]:
        own = {term for _, term in self._context.keys_of(target)} if target in self._keys_in else set()
        return [
            self._pull(other, target, next(term for term in terms if term in own), other)
            for other, terms in self._keys_in.items()
            if other is not target and not own.isdisjoint(terms)
        ]

    def _pull(self, source: Entry, target: Entry, term: Term, shown: Entry) -> Pull:
        key = next(key for key, own in self._context.keys_of(target) if own is term)
        return Pull(shown, key, self._context.why_it_feeds_nothing(source) or self._why_nothing_triggers(target))

    def _why_nothing_triggers(self, entry: Entry) -> str:
        outlook = self._context.outlook(entry)
        if gate := outlook.settles_recursion():
            label = REASONS[gate.reason].label
            return f"{label} anyway" if gate.truth == YES else label
        if outlook.obstacle(can_recur=True, needs_keys=True):
            return "cannot fire"
        return IF_FILTERED if outlook.needs_its_filter else ""

    def pulled_counts(self) -> dict[Entry, int]:
        """How many others each entry pulls in, with no budget in the way."""
        return {entry: bits.bit_count() - 1 for entry, bits in self._reached.items()}

    def heaviest(self, starts: dict[str, list[Entry]], always: Iterable[Entry], most: int) -> list[str]:
        """The names of the sets of entries that bring the most text, by recursion too, on top of `always`."""
        sizes = [self._context.text_of(entry).most_bytes for entry in self._reached]
        # One mask for each binary digit of the sizes, so that a sum takes a few steps and not one for each entry.
        digits = range(max(sizes, default=0).bit_length())
        masks = [int("".join(str(size >> digit & 1) for size in reversed(sizes)), 2) for digit in digits]
        base = functools.reduce(operator.or_, map(self._reached.__getitem__, always), 0)
        weights: dict[int, tuple[int, str]] = {}
        for name, entries in starts.items():
            bits = functools.reduce(operator.or_, map(self._reached.__getitem__, entries), base)
            if bits not in weights:
                weights[bits] = sum((bits & mask).bit_count() << digit for digit, mask in enumerate(masks)), name
        return [name for _, name in heapq.nlargest(most, weights.values(), key=operator.itemgetter(0))]

    @functools.cached_property
    def _reached(self) -> dict[Entry, int]:
        """For each entry, a bit for itself and for every entry that it pulls in."""
        most_steps = self._context.settings.max_recursion_steps - 1
        items = {entry: place for place, entry in enumerate(self._keys_in)}
        numbers = {term: len(items) + place for place, term in enumerate(self._by_key)}
        edges = [
            [] if self._context.why_it_feeds_nothing(entry) else [numbers[term] for term in terms if term in numbers]
            for entry, terms in self._keys_in.items()
        ]
        edges += [
            [items[item.entry] for item in own if not self._why_nothing_triggers(item.entry)]
            for own in self._by_key.values()
        ]
        # For each node, a bit for every entry that it leads to. An entry leads to itself.
        reached = [1 << place for place in range(len(items))] + [0] * len(numbers)
        if 0 < most_steps < _FEW_STEPS:
            # A step goes from an entry to a key and on to an entry.
            for _ in range(2 * most_steps):
                reached = [_union(reached, (node, *out)) for node, out in enumerate(edges)]
        else:
            for component in _components(edges):
                bits = _union(reached, {other for node in component for other in (node, *edges[node])})
                for node in component:
                    reached[node] = bits
        return {entry: reached[place] for entry, place in items.items()}


def _union(reached: list[int], nodes: Iterable[int]) -> int:
    # A lone set of bits is shared, and not copied.
    return functools.reduce(operator.or_, [reached[node] for node in nodes if reached[node]] or [0])


def _components(edges: list[list[int]]) -> Iterator[list[int]]:
    """The strongly connected components, each after all that it leads to. Tarjan's method, without recursion."""
    finished = len(edges) + 1
    low, stack = [0] * len(edges), []
    for root in range(len(edges)):
        if low[root]:
            continue
        stack.append(root)
        low[root] = len(stack)
        path = [(root, len(stack), iter(edges[root]))]
        while path:
            node, height, rest = path[-1]
            for other in rest:
                if not low[other]:
                    stack.append(other)
                    low[other] = len(stack)
                    path.append((other, len(stack), iter(edges[other])))
                    break
                low[node] = min(low[node], low[other])
            else:
                path.pop()
                if path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
                if low[node] == height:
                    component, stack[height - 1 :] = stack[height - 1 :], []
                    for member in component:
                        low[member] = finished
                    yield component
