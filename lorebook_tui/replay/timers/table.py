"""All of a chat's timers. Times count from the present, so the same few states come round again and are remembered."""

from collections.abc import Callable, Iterable
from itertools import chain, repeat
from operator import attrgetter
from typing import TypeVar

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.scan.prepared import PreparedEntries, PreparedEntry, TimedEntry
from lorebook_tui.replay.timers.running import IDLE_SLOT, Slot, State, advanced, holds, slot_of, started
from lorebook_tui.replay.truth import YES, Truth

Key = TypeVar("Key")
Value = TypeVar("Value")
_MOST_REMEMBERED = 50_000


class Held:
    """What timers mean for a scan."""

    __slots__ = ("ruled_out", "split", "states", "sticky")

    def __init__(self, states: dict[PreparedEntry, tuple[TimedEntry, ...]]) -> None:
        # For each entry with a timer, the states in which it is scanned.
        self.states = states
        self.sticky = [timed for own in states.values() for timed in own if timed.sticky]
        # The free states of those that are surely not free.
        self.ruled_out = [item.free for item, own in states.items() if item.free not in own]
        # Those that are scanned in more than one state.
        self.split = [item for item, own in states.items() if len(own) > 1]


class Timers:
    __slots__ = ("clock", "from_now")

    def __init__(self, from_now: dict[str, Slot] | None = None, clock: int = 0) -> None:
        # By book and uid, with `clock` taken as 0. It has no idle slots.
        self.from_now = from_now or {}
        self.clock = clock

    def __bool__(self) -> bool:
        return bool(self.from_now)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Timers) or self.from_now.keys() != other.from_now.keys():
            return False
        pairs = ((slot, other.from_now[key]) for key, slot in self.from_now.items())
        is_same = all(one is two or (one.states == two.states and one.doubt == two.doubt) for one, two in pairs)
        return is_same and (self.clock == other.clock or not self)

    @property
    def has_doubt(self) -> bool:
        return any(map(attrgetter("doubt"), self.from_now.values()))

    def slot(self, key: str) -> Slot:
        """On the chat's own clock."""
        return self.from_now.get(key, IDLE_SLOT).shifted(self.clock)


def any_of(alternatives: list[Timers]) -> Timers:
    """Timers that may be any one of several."""
    keys = dict.fromkeys(key for timers in alternatives for key in timers.from_now)
    return Timers({key: slot_of([s for timers in alternatives for s in timers.slot(key).states], None) for key in keys})


class _Memo(dict[Key, Value]):
    def __init__(self, work_out: Callable[[Key], Value]) -> None:
        self._work_out = work_out

    def __missing__(self, key: Key) -> Value:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        value = self[key] = self._work_out(key)
        return value


class TimerTable:
    """Applies the rules of timers for one list of entries."""

    def __init__(self, prepared: PreparedEntries) -> None:
        listed, by_key = prepared.by_entry, prepared.by_timer_key
        known: _Memo[tuple[tuple[State, ...], str | None], Slot] = _Memo(lambda fields: Slot(*fields))

        def one_of_its_kind(slot: Slot) -> Slot:
            return slot if slot is IDLE_SLOT else known[slot.states, slot.doubt]

        def after(step: int) -> _Memo[Slot, tuple[Slot, Held]]:
            return _Memo(
                lambda slot: (now := one_of_its_kind(advanced(slot, step, listed).shifted(-step)), holdings(now))
            )

        def start_surely(case: tuple[Slot, Entry]) -> Slot:
            return one_of_its_kind(started(*case, repeat(YES), case[0].doubt))

        def start_perhaps(case: tuple[Slot, Entry, tuple[Truth, ...], str]) -> Slot:
            slot, entry, truths, doubt = case
            item = listed[entry]
            truth_in = dict(zip(_scanned_states(slot, item), truths, strict=True))
            activated = (truth_in[item.in_state[holds(state, entry)][0]] for state in slot.states)
            return one_of_its_kind(started(slot, entry, activated, doubt))

        def holdings(slot: Slot) -> Held:
            key = next((timer.owner.timer_key for timer in chain(*slot.states) if timer), "")
            return Held({item: _scanned_states(slot, item) for item in by_key.get(key, ())})

        self._after = _Memo(after)
        self._start_surely = _Memo(start_surely)
        self._start_perhaps = _Memo(start_perhaps)

    def advance(self, timers: Timers, clock: int) -> tuple[Timers, Held]:
        after, held, slots = self._after[clock - timers.clock], Held({}), {}
        known, states, sticky, ruled_out = after.get, held.states, held.sticky, held.ruled_out
        for key, was in timers.from_now.items():
            now, own = known(was) or after[was]
            if now is not IDLE_SLOT:
                slots[key] = now
                states |= own.states
                sticky += own.sticky
                ruled_out += own.ruled_out
                if own.split:
                    held.split += own.split
        return Timers(slots, clock), held

    def start(self, timers: Timers, entries: Iterable[Entry]) -> None:
        """For entries that were activated whatever the state of their timers."""
        slots, known = timers.from_now, self._start_surely.get
        for entry in entries:
            if entry.is_timed:
                case = slots.get(entry.timer_key, IDLE_SLOT), entry
                slots[entry.timer_key] = known(case) or self._start_surely[case]

    def perhaps_start(self, timers: Timers, entry: Entry, activated: tuple[Truth, ...], doubt: str) -> None:
        """`activated` is for each of the states in which the entry was scanned."""
        slot = self._start_perhaps[timers.from_now.get(entry.timer_key, IDLE_SLOT), entry, activated, doubt]
        if slot is not IDLE_SLOT:
            timers.from_now[entry.timer_key] = slot


def _scanned_states(slot: Slot, item: PreparedEntry) -> tuple[TimedEntry, ...]:
    return tuple({item.in_state[holds(state, item.entry)][0]: None for state in slot.states})
