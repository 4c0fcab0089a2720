"""All of a chat's timers. Times count from the present, so the same few states come round again and are remembered."""

from collections.abc import Hashable, Iterable
from itertools import chain, repeat

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.scan.prepared import PreparedEntries, PreparedEntry, TimedEntry
from lorebook_tui.replay.timers.running import IDLE_SLOT, Slot, State, advanced, holds, slot_of, started
from lorebook_tui.replay.truth import YES, Truth

_MOST_REMEMBERED = 50_000


class KnownSlot(Slot):
    """A slot with what a table has worked out about it. Kept here, that is much quicker to reach than in a dict."""

    __slots__ = ("is_split", "later", "maker", "ruled_out", "scanned", "step", "sticky", "when_started")

    def __init__(self, slot: Slot, maker: object = None, items: Iterable[PreparedEntry] = ()) -> None:
        super().__init__(slot.states, slot.doubt)
        # The rest holds for this table alone.
        self.maker = maker
        # Each entry of its book and uid, with the states in which it is scanned.
        self.scanned = tuple([(item, _scanned_states(slot, item)) for item in items])
        self.is_split = any(len(own) > 1 for _, own in self.scanned)
        self.sticky = frozenset([timed for _, own in self.scanned for timed in own if timed.sticky])
        # The free states of those that are surely not free.
        self.ruled_out = frozenset([item.free for item, own in self.scanned if item.free not in own])
        # What it becomes after this many messages, None being idle; and what when its entry is activated.
        self.step: int | None = None
        self.later: KnownSlot | None = None
        self.when_started: KnownSlot | None = None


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
        is_same = all(one is two or (one.states == two.states and one.doubt == two.doubt) for one, two in pairs)
        return is_same and (self.clock == other.clock or not self)

    @property
    def has_doubt(self) -> bool:
        return any(slot.doubt for slot in self.from_now.values())

    def slot(self, key: str) -> Slot:
        """On the chat's own clock."""
        return self.from_now[key].shifted(self.clock) if key in self.from_now else IDLE_SLOT


def any_of(alternatives: list[Timers]) -> Timers:
    """Timers that may be any one of several."""
    keys = dict.fromkeys(key for timers in alternatives for key in timers.from_now)
    return Timers.of({key: slot_of([s for each in alternatives for s in each.slot(key).states], None) for key in keys})


class TimerTable:
    """Applies the rules of timers for one list of entries."""

    def __init__(self, prepared: PreparedEntries) -> None:
        self._listed, self._by_key, self._has_twins = prepared.by_entry, prepared.by_timer_key, prepared.has_twins
        # Not the table itself, which slots would keep alive.
        self._mark = object()
        self._known: dict[tuple[tuple[State, ...], str | None], KnownSlot] = {}
        self._outcomes: dict[Hashable, KnownSlot | None] = {}
        self._fresh: dict[Entry, KnownSlot] = {}

    def advance(self, timers: Timers, clock: int) -> Timers:
        step, mark, slots = clock - timers.clock, self._mark, {}
        for key, was in timers.from_now.items():
            now = was.later if was.step == step and was.maker is mark else self._after(was, step)
            if now is not None:
                slots[key] = now
        return Timers(slots, clock)

    def start(self, timers: Timers, entries: Iterable[Entry]) -> None:
        """For entries that were activated whatever the state of their timers. `timers` come from `advance`."""
        slots, fresh = timers.from_now, self._fresh
        for entry in entries:
            if entry.is_timed:
                slot = slots.get(entry.timer_key)
                known = fresh.get(entry) if slot is None else slot.when_started
                slots[entry.timer_key] = known or self._started(slot, entry)

    def perhaps_start(self, timers: Timers, entry: Entry, activated: tuple[Truth, ...], doubt: str) -> None:
        """`activated` is for each of the states in which the entry was scanned."""
        slot, item = timers.from_now.get(entry.timer_key) or IDLE_SLOT, self._listed[entry]
        case = (slot, entry, activated, doubt)
        try:
            outcome = self._outcomes[case]
        except KeyError:
            truth_in = dict(zip(_scanned_states(slot, item), activated, strict=True))
            truths = (truth_in[item.in_state[holds(state, entry)][0]] for state in slot.states)
            outcome = self._outcomes[case] = self._one_of_its_kind(started(slot, entry, truths, doubt))

        if outcome:
            timers.from_now[entry.timer_key] = outcome

    def _after(self, slot: KnownSlot, step: int) -> KnownSlot | None:
        try:
            later = self._outcomes[slot, step]
        except KeyError:
            later = self._outcomes[slot, step] = self._one_of_its_kind(
                advanced(slot, step, self._listed).shifted(-step)
            )
        if slot.maker is self._mark and slot.step is None:
            slot.later, slot.step = later, step
        return later

    def _started(self, slot: KnownSlot | None, entry: Entry) -> KnownSlot:
        outcome = self._one_of_its_kind(started(slot or IDLE_SLOT, entry, repeat(YES), slot.doubt if slot else None))
        assert outcome
        if slot is None:
            self._fresh[entry] = outcome
        elif not self._has_twins:
            slot.when_started = outcome
        return outcome

    def _one_of_its_kind(self, slot: Slot) -> KnownSlot | None:
        if slot is IDLE_SLOT:
            return None
        if len(self._outcomes) + len(self._known) > _MOST_REMEMBERED:
            self._outcomes, self._known = {}, {}
        known = self._known.get((slot.states, slot.doubt))
        if known is None:
            key = next(timer.owner.timer_key for timer in chain(*slot.states) if timer)
            known = self._known[slot.states, slot.doubt] = KnownSlot(slot, self._mark, self._by_key.get(key, ()))
        return known


def _scanned_states(slot: Slot, item: PreparedEntry) -> tuple[TimedEntry, ...]:
    return tuple({item.in_state[holds(state, item.entry)][0]: None for state in slot.states})
