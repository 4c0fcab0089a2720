"""Which entries a scan still has to look at. SillyTavern looks at all of them in every pass, to the same end."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from lorebook_tui.replay.prepared import TimedEntry

_PLACE = attrgetter("place")


class Agenda:
    __slots__ = ("closed", "dormant", "perhaps_closed", "waiting")

    def __init__(self) -> None:
        # To be looked at in the next pass: it needs no key, or a text has come that concerns it.
        self.waiting: set[TimedEntry] = set()
        # Activated, or out for the whole scan; and perhaps so.
        self.closed: set[TimedEntry] = set()
        self.perhaps_closed: set[TimedEntry] = set()
        # Possibly active, and possibly feeding recursion, already. Judging them again would teach nothing, so passes
        # only allow for their being candidates once more.
        self.dormant: set[TimedEntry] = set()

    def add(self, entries: Iterable[TimedEntry]) -> None:
        self.waiting.update(entries)

    def set_aside(self, timed: TimedEntry) -> None:
        """Until another text concerns it."""
        self.waiting.discard(timed)

    def close(self, entries: Iterable[TimedEntry], is_sure: bool = True) -> None:
        (self.closed if is_sure else self.perhaps_closed).update(entries)

    def let_lie(self, timed: TimedEntry) -> None:
        self.dormant.add(timed)
        self.waiting.discard(timed)

    def open(self) -> set[TimedEntry]:
        self.waiting = self.waiting - self.closed
        return self.waiting

    def due(self, with_sure_key: Callable[[set[TimedEntry]], list[TimedEntry]]) -> list[TimedEntry]:
        """In SillyTavern's order. Only a key that is now sure can teach more about a dormant entry."""
        if self.open() and self.dormant:
            self.dormant.difference_update(with_sure_key(self.waiting & self.dormant))
            self.waiting -= self.dormant
        return sorted(self.waiting, key=_PLACE)

    def copy(self) -> "Agenda":
        twin = Agenda()
        for name in self.__slots__:
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def take_in(self, other: "Agenda", own_active: Iterable[TimedEntry], other_active: Iterable[TimedEntry]) -> None:
        """Allow for another course of the scan that stands at the same point."""
        self.perhaps_closed |= other.perhaps_closed
        self.perhaps_closed |= self.closed.difference(other.closed, own_active)
        self.perhaps_closed |= other.closed.difference(self.closed, other_active)
        self.waiting |= other.waiting | self.closed | other.closed | (self.dormant ^ other.dormant)
        self.dormant &= other.dormant
        self.closed &= other.closed
        self.waiting -= self.closed
