"""All of a chat's timers. Times count from the present, so the same few states come round again and are remembered."""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.prepared import PreparedEntries, PreparedEntry, TimedEntry
from lorebook_tui.replay.timers.running import IDLE_SLOT, Slot, State, advanced, holds, slot_of, started
from lorebook_tui.replay.truth import YES, Truth

MOST_REMEMBERED = 50_000


class KnownSlot(Slot):
    """A slot, with each entry of its book and uid and the states in which that is scanned."""

    __slots__ = ("scanned",)

    def __init__(self, slot: Slot, items: Iterable[PreparedEntry] = ()) -> None:
        super().__init__(slot.states, slot.uncertainty)
        self.scanned = tuple([(item, _scanned_states(slot, item)) for item in items])


class Timers:
    __slots__ = ("clock", "from_now")

    def __init__(self, from_now: dict[str, KnownSlot] | None = None, clock: int = 0) -> None:
        # By book and uid, with `clock` taken as 0. It has no idle slots.
        self.from_now = from_now or {}
        self.clock = clock

    @classmethod
    def of(cls, slots: dict[str, Slot]) -> "Timers":
        """From slots on the chat's own clock."""
        return cls({key: KnownSlot(slot) for key, slot in slots.items() if slot is not IDLE_SLOT})

    def __bool__(self) -> bool:
        return bool(self.from_now)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Timers) or self.from_now.keys() != other.from_now.keys():
            return False
        pairs = ((slot, other.from_now[key]) for key, slot in self.from_now.items())
        is_same = all(
            one is two or (one.states == two.states and one.uncertainty == two.uncertainty) for one, two in pairs
        )
        return is_same and (self.clock == other.clock or not self)

    @property
    def has_doubt(self) -> bool:
        return any(slot.uncertainty for slot in self.from_now.values())

    def slot(self, key: str) -> Slot:
        """On the chat's own clock."""
        return self.from_now[key].shifted(self.clock) if key in self.from_now else IDLE_SLOT


def any_of(alternatives: list[Timers]) -> Timers:
    """Timers that may be any one of several."""
    keys = dict.fromkeys(key for timers in alternatives for key in timers.from_now)
    return Timers.of({key: slot_of([s for each in alternatives for s in each.slot(key).states], None) for key in keys})


class _Memo(dict[tuple[Any, ...], KnownSlot | None]):
    """Each step of the rules, as a function and its arguments, with the slot that it gives. None is idle."""

    def __init__(self, by_key: dict[str, list[PreparedEntry]]) -> None:
        self._by_key = by_key
        self._known: dict[tuple[tuple[State, ...], str | None], KnownSlot] = {}

    def __missing__(self, step: tuple[Any, ...]) -> KnownSlot | None:
        if len(self) >= MOST_REMEMBERED:
            self.clear()
            self._known = {}
        slot, known = step[0](*step[1:]), None
        if slot is not IDLE_SLOT and (known := self._known.get((slot.states, slot.uncertainty))) is None:
            key = next(timer.owner.timer_key for timer in chain(*slot.states) if timer)
            known = self._known[slot.states, slot.uncertainty] = KnownSlot(slot, self._by_key.get(key, ()))
        if MOST_REMEMBERED:
            self[step] = known
        return known


class TimerTable:
    """Applies the rules of timers for one list of entries."""

    def __init__(self, prepared: PreparedEntries) -> None:
        self._listed = listed = prepared.by_entry
        self._memo = _Memo(prepared.by_timer_key)
        self._later = lambda slot, step: advanced(slot, step, listed).shifted(-step)

    def advance(self, timers: Timers, clock: int) -> Timers:
        step, memo, later = clock - timers.clock, self._memo, self._later
        return Timers({key: now for key, was in timers.from_now.items() if (now := memo[later, was, step])}, clock)

    def start(self, timers: Timers, entries: Iterable[Entry]) -> None:
        """For entries that were activated whatever the state of their timers. `timers` come from `advance`."""
        slots, memo = timers.from_now, self._memo
        for entry in entries:
            if entry.is_timed and (slot := memo[_surely_started, slots.get(entry.timer_key, IDLE_SLOT), entry]):
                slots[entry.timer_key] = slot

    def perhaps_start(self, timers: Timers, entry: Entry, activated: tuple[Truth, ...], uncertainty: str) -> None:
        """`activated` is for each of the states in which the entry was scanned."""
        was = timers.from_now.get(entry.timer_key, IDLE_SLOT)
        if slot := self._memo[_perhaps_started, was, self._listed[entry], activated, uncertainty]:
            timers.from_now[entry.timer_key] = slot


def _surely_started(slot: Slot, entry: Entry) -> Slot:
    return started(slot, entry, repeat(YES), slot.uncertainty)


def _perhaps_started(slot: Slot, item: PreparedEntry, activated: tuple[Truth, ...], uncertainty: str) -> Slot:
    truth_in = dict(zip(_scanned_states(slot, item), activated, strict=True))
    return started(
        slot, item.entry, (truth_in[item.in_state(*holds(state, item.entry))] for state in slot.states), uncertainty
    )


def _scanned_states(slot: Slot, item: PreparedEntry) -> tuple[TimedEntry, ...]:
    return tuple({item.in_state(*holds(state, item.entry)): None for state in slot.states})
