"""How a what-if's replay differs from the real one. Replies and tokens are both counted on the chosen swipes."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK, books_to_blame, cache_breaks
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.text import about, count, listed, one_line
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation


class Shift(NamedTuple):
    """One generation's difference."""

    gained: frozenset[EntryId]
    lost: frozenset[EntryId]
    # Now uncertain, or now surely inactive after being uncertain.
    unsettled: frozenset[EntryId]


def shift_between(old: Generation, new: Generation) -> Shift | None:
    """An edited entry is another object with the same id."""
    if old.active is new.active:
        return None
    before = {entry.id for entry in old.active.keys() - new.active.keys()}
    after = {entry.id for entry in new.active.keys() - old.active.keys()}
    doubted, doubtful = {entry.id for entry in old.uncertain}, {entry.id for entry in new.uncertain}
    if before == after and doubted == doubtful:
        return None
    unsettled = (doubtful - doubted) | (doubted - doubtful - after)
    return Shift(frozenset(after - before), frozenset(before - after - doubtful), frozenset(unsettled))


class _Totals(NamedTuple):
    # By book.
    tokens: Counter[str]
    # The books to blame, for each reply that breaks the cache.
    breaks: dict[Turn, set[str]]
    is_exact: bool


# One replay is compared with many others while changes are tried.
_TOTALS: WeakKeyDictionary[Replay, dict[bool, _Totals]] = WeakKeyDictionary()


def _totals_of(replay: Replay, with_shared: bool, base: Replay | None = None) -> _Totals:
    known = _TOTALS.setdefault(replay, {})
    if with_shared not in known:
        sent: dict[ScanContext, list[dict[Entry, str]]] = {}
        for generation in replay.counted_replies(with_shared)[1]:
            if generation.active:
                sent.setdefault(generation.context, []).append(generation.active)
        tokens: Counter[str] = Counter()
        for context, lists in sent.items():
            for entry, times in Counter(chain.from_iterable(lists)).items():
                tokens[entry.book] += times * context.cost((entry,))
        breaks = _breaks_of(replay, with_shared, base)
        known[with_shared] = _Totals(tokens, breaks, all(context.counter.is_exact for context in sent))
    return known[with_shared]


def _breaks_of(replay: Replay, with_shared: bool, base: Replay | None) -> dict[Turn, set[str]]:
    """Two replies in a row that were taken over from `base` break the cache as they did there."""
    previous, replies = replay.counted_replies(with_shared)
    known, olds = (_totals_of(base, with_shared).breaks, base.by_turn) if base else ({}, {})

    def is_kept(generation: Generation | None) -> bool:
        return bool(generation and (old := olds.get(generation.turn)) and old.active is generation.active)

    found: dict[Turn, set[str]] = {}
    pairs = zip([previous, *replies], replies, strict=False)
    for are_kept, run in groupby(pairs, lambda pair: all(map(is_kept, pair))):
        earlier, later = zip(*run, strict=True)
        if are_kept:
            found |= {each.turn: known[each.turn] for each in later if each.turn in known}
        else:
            found |= {each.turn: books_to_blame(blamed) for each, blamed in cache_breaks(earlier[0], later)}
    return found


@dataclass
class Effect:
    chats: int = 0
    replies: int = 0
    changed_replies: int = 0
    unsettled_replies: int = 0
    is_exact: bool = True
    # By book, before and after.
    old_tokens: Counter[str] = field(default_factory=Counter)
    new_tokens: Counter[str] = field(default_factory=Counter)
    old_breaks: Counter[str] = field(default_factory=Counter)
    new_breaks: Counter[str] = field(default_factory=Counter)
    gained: Counter[EntryId] = field(default_factory=Counter)
    lost: Counter[EntryId] = field(default_factory=Counter)
    names: dict[EntryId, str] = field(default_factory=dict)
    # Every swipe that differs. It is kept for one chat only.
    by_turn: dict[Turn, Shift] = field(default_factory=dict)

    def add(self, before: Replay, after: Replay, *, with_shared: bool = True) -> "Effect":
        self.chats += 1
        for old, new in zip(before.generations, after.generations, strict=True):
            if shift := shift_between(old, new):
                self.by_turn[new.turn] = shift
        counted = after.counted_replies(with_shared)[1]
        for totals, tokens, breaks in (
            (_totals_of(before, with_shared), self.old_tokens, self.old_breaks),
            (_totals_of(after, with_shared, before), self.new_tokens, self.new_breaks),
        ):
            tokens.update(totals.tokens)
            breaks.update(chain.from_iterable(totals.breaks.values()))
            self.is_exact &= totals.is_exact
        self.replies += len(counted)
        for shift in filter(None, (self.by_turn.get(generation.turn) for generation in counted)):
            self.changed_replies += 1
            self.unsettled_replies += bool(shift.unsettled)
            self.gained.update(shift.gained)
            self.lost.update(shift.lost)
        for moved in (*self.gained, *self.lost):
            self.names[moved] = (after.story.entries.get(moved) or before.story.entries[moved]).name
        return self

    def merge(self, other: "Effect") -> None:
        for name in ("chats", "replies", "changed_replies", "unsettled_replies"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in ("old_tokens", "new_tokens", "old_breaks", "new_breaks", "gained", "lost", "names"):
            getattr(self, name).update(getattr(other, name))
        self.is_exact &= other.is_exact

    @property
    def moved(self) -> list[EntryId]:
        """The most changed first."""
        return sorted(self.names, key=lambda entry: (-self.gained[entry] - self.lost[entry], str(entry)))

    def figures(self) -> list[str]:
        """Those that change, the weightiest first."""
        old, new = self.old_tokens.total(), self.new_tokens.total()
        before, after = (about(tokens / max(self.replies, 1), self.is_exact) for tokens in (old, new))
        share = f" ({(new - old) / old:+.0%})" if old else ""
        breaks = self.old_breaks[EVERY_BOOK], self.new_breaks[EVERY_BOOK]
        found = [f"{self.changed_replies:,} of {count(self.replies, 'reply', 'replies')} change"] * bool(
            self.changed_replies
        )
        found += [f"tokens a reply {before} to {after}{share}"] * (old != new)
        return found + [f"cache breaks {breaks[0]:,} to {breaks[1]:,}"] * (breaks[0] != breaks[1])

    def figures_within(self, room: int) -> list[str]:
        """When the cost and the cache both change, they matter more than how many replies do."""
        figures = self.figures()
        options = [figures, figures[-2:], figures[:1]]
        return next((each for each in options if len(" · ".join(each)) <= room), figures[:1])

    def headline(self) -> str:
        return ", ".join(self.figures()) or "no reply changes"

    def details(self, edited: Container[EntryId]) -> list[str]:
        """One for each edited entry that moved, then what moved with them."""

        def replies(number: int, word: str = "") -> str:
            return count(number, f"{word}reply", f"{word}replies")

        found = []
        for entry in self.moved:
            if entry in edited:
                own = [f"active in {replies(self.gained[entry], 'more ')}"] * bool(self.gained[entry])
                own += [f"gone from {replies(self.lost[entry])}"] * bool(self.lost[entry])
                found.append(f"{one_line(self.names[entry], 40)} {' and '.join(own)}")
        for verb, counts in (("pushes out", self.lost), ("brings in", self.gained)):
            others = [
                f"{one_line(self.names[e], 40)} ({counts[e]:,})" for e in self.moved if counts[e] and e not in edited
            ]
            found += [f"{verb} {listed(others, 3)}"] * bool(others)
        return found + [f"changes what is uncertain in {replies(self.unsettled_replies)}"] * bool(
            self.unsettled_replies
        )

    def summary(self, changes: Iterable[Change], *also_meant: EntryId) -> str:
        edited = {change.entry for change in changes if change.entry}
        return "; ".join([self.headline(), *self.details({*edited, *also_meant})])
