"""Which entries' texts hold which entries' keys."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from lorebook_tui.models.entry import FIELD_OF, Entry, Logic
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.text.terms import Term

# A higher limit on recursion steps is as good as none.
_FEW_STEPS = 8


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
        self._prepared = prepared = context.prepared
        self._terms_in = [prepared.index.sweep(text.part.segment).sure for text in context.expanded]

    def pulled_in_by(self, source: Entry) -> list[Pull]:
        item = self._prepared.by_entry.get(source)
        pairs = (
            (other, term)
            for term in (self._terms_in[item.rank] if item else ())
            for other in self._prepared.by_term.get(term, ())
        )
        found = {
            other.entry: self._pull(source, other, term, other.entry) for other, term in pairs if other is not item
        }
        return list(found.values())

    def pullers_of(self, target: Entry) -> list[Pull]:
        item = self._prepared.by_entry.get(target)
        own = set(self._context.expanded[item.rank].primary) if item else set()
        return [
            self._pull(other.entry, item, next(term for term in terms if term in own), other.entry)
            for other, terms in zip(self._prepared.items, self._terms_in, strict=True)
            if item and other is not item and not own.isdisjoint(terms)
        ]

    def _pull(self, source: Entry, target: PreparedEntry, term: Term, shown: Entry) -> Pull:
        key = target.entry.keys[self._context.expanded[target.rank].primary.index(term)]
        return Pull(shown, key, self._why_silent(source) or self._why_deaf(target))

    def _why_silent(self, source: Entry) -> str:
        if not self._context.settings.recursive:
            return "Recursive Scan is off"
        return "disabled" if source.disabled else FIELD_OF["prevent_recursion"].label * source.prevent_recursion

    @staticmethod
    def _why_deaf(target: PreparedEntry) -> str:
        entry = target.entry
        if entry.disabled or target.is_blocked or entry.chance <= 0 or target.own_depth == 0:
            return "disabled" if entry.disabled else "cannot fire"
        if entry.constant or target.is_forced:
            return "constant anyway"
        if entry.exclude_recursion:
            return FIELD_OF["exclude_recursion"].label
        return "if its Optional Filter holds" * (entry.selective and entry.logic in (Logic.ANY, Logic.ALL))

    def reach(self, most_steps: int) -> dict[Entry, int]:
        """How many others each entry pulls in, with no budget in the way. Below 1, `most_steps` sets no limit."""
        items = self._prepared.items
        numbers = {term: len(items) + place for place, term in enumerate(self._prepared.by_term)}
        edges = [
            [] if self._why_silent(item.entry) else [numbers[term] for term in terms if term in numbers]
            for item, terms in zip(items, self._terms_in, strict=True)
        ]
        edges += [[item.rank for item in own if not self._why_deaf(item)] for own in self._prepared.by_term.values()]
        # For each node, a bit for every entry that it leads to.
        reached = [0] * len(edges)
        if 0 < most_steps < _FEW_STEPS:
            own = [1 << rank for rank in range(len(items))] + [0] * len(numbers)
            reached = own
            # A step goes from an entry to a key and on to an entry.
            for _ in range(2 * most_steps):
                reached = [
                    functools.reduce(int.__or__, map(reached.__getitem__, out), bit)
                    for out, bit in zip(edges, own, strict=True)
                ]
        for component in () if 0 < most_steps < _FEW_STEPS else _components(edges):
            bits = sum(1 << node for node in component if node < len(items))
            for other in {other for node in component for other in edges[node]}:
                bits = bits | reached[other] if bits else reached[other]
            for node in component:
                reached[node] = bits
        return {item.entry: reached[item.rank].bit_count() - 1 for item in items}


def _components(edges: list[list[int]]) -> Iterator[list[int]]:
    """The strongly connected ones, each after all that it leads to. Tarjan's method, without recursion."""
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
