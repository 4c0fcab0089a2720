"""How a what-if's replay differs from the real one. Replies and tokens are both counted on the chosen swipes."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lorebook_tui.analysis.across.ledger import Ledger
from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.text import about, count, listed, one_line
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation


class Shift(NamedTuple):
    """How one generation differs before and after a change."""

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

    def add(self, ledger: Ledger, after: Replay) -> "Effect":
        """`ledger` is of the chat as it is, and `after` is its replay with the changes."""
        self.chats += 1
        before, changed = ledger.replay, ledger.of_changed(after)
        for old, new in zip(before.generations, after.generations, strict=True):
            if shift := shift_between(old, new):
                self.by_turn[new.turn] = shift
        for side, tokens, breaks in (
            (ledger, self.old_tokens, self.old_breaks),
            (changed, self.new_tokens, self.new_breaks),
        ):
            tokens.update(side.tokens_by_book)
            breaks.update(side.breaks_by_book)
            self.is_exact &= side.is_exact
        counted = changed.replies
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

    def of_book(self, book: str) -> "Effect":
        """The effect with the tokens and the cache breaks of one book alone, as the book's header counts them."""
        old_tokens, new_tokens = (Counter({book: tokens[book]}) for tokens in (self.old_tokens, self.new_tokens))
        old_breaks, new_breaks = (Counter({EVERY_BOOK: breaks[book]}) for breaks in (self.old_breaks, self.new_breaks))
        return replace(self, old_tokens=old_tokens, new_tokens=new_tokens, old_breaks=old_breaks, new_breaks=new_breaks)

    @property
    def added_tokens(self) -> int:
        return self.new_tokens.total() - self.old_tokens.total()

    @property
    def moved(self) -> list[EntryId]:
        """The entries that come or go in some reply, the most changed first."""
        return sorted(self.names, key=lambda entry: (-self.gained[entry] - self.lost[entry], str(entry)))

    def figures(self) -> list[str]:
        """The figures that change, in words, the weightiest first."""
        found = []
        if self.changed_replies:
            found.append(f"{self.changed_replies:,} of {count(self.replies, 'reply', 'replies')} change")
        old, new = self.old_tokens.total(), self.new_tokens.total()
        if old != new:
            before, after = (about(tokens / max(self.replies, 1), self.is_exact) for tokens in (old, new))
            share = f" ({(new - old) / old:+.0%})" if old else ""
            found.append(f"tokens a reply {before} to {after}{share}")
        return [*found, self.cache_figure] if self.cache_figure else found

    @property
    def cache_figure(self) -> str:
        """The old and the new number of cache breaks, in words. It is empty if they are the same."""
        old, new = self.old_breaks[EVERY_BOOK], self.new_breaks[EVERY_BOOK]
        return f"cache breaks {old:,} to {new:,}" if old != new else ""

    def figures_within(self, room: int) -> list[str]:
        """When the cost and the cache both change, they matter more than how many replies do."""
        figures = self.figures()
        options = [figures, figures[-2:], figures[:1]]
        return next((each for each in options if len(" · ".join(each)) <= room), figures[:1])

    def headline(self) -> str:
        return ", ".join(self.figures()) or "no reply changes"

    def details(self, edited: Container[EntryId]) -> list[str]:
        """A phrase for each edited entry that moved, then for what moved with them."""
        found = [self._in_and_out(entry) for entry in self.moved if entry in edited]
        for verb, counts in (("pushes out", self.lost), ("brings in", self.gained)):
            if others := [entry for entry in self.moved if counts[entry] and entry not in edited]:
                names = (f"{one_line(self.names[entry], 40)} ({counts[entry]:,})" for entry in others)
                found.append(f"{verb} {listed(names, 3)}")
        if self.unsettled_replies:
            found.append(f"changes what is uncertain in {count(self.unsettled_replies, 'reply', 'replies')}")
        return found

    def _in_and_out(self, entry: EntryId) -> str:
        moves = []
        if gained := self.gained[entry]:
            moves.append(f"active in {count(gained, 'more reply', 'more replies')}")
        if lost := self.lost[entry]:
            moves.append(f"gone from {count(lost, 'reply', 'replies')}")
        return f"{one_line(self.names[entry], 40)} {' and '.join(moves)}"

    def summary(self, changes: Iterable[Change], *also_meant: EntryId) -> str:
        edited = {change.entry for change in changes if change.entry}
        return "; ".join([self.headline(), *self.details({*edited, *also_meant})])


def effect_between(before: Replay, after: Replay) -> Effect:
    """The effect in one chat, with the replies that a branch shares with its parent."""
    return Effect().add(Ledger(before, with_shared=True), after)
