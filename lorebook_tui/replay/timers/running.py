"""Sticky and cooldown timers."""

import math
from collections.abc import Callable, Container
from operator import itemgetter
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.truth import NO, YES, Truth

# Past this many possible states, similar ones are folded into ranges, so that dice cost the same on any chat.
_MOST_STATES = 6


class Timer(NamedTuple):
    # Stands for the hash that SillyTavern saves.
    owner: Entry
    start: float
    end: float
    # A cooldown that began as a sticky period ended. A swipe does not drop it.
    protected: bool = False
    # Start and end may both be later by up to this much.
    spread: float = 0


# The sticky timer and the cooldown timer of one book and uid. Plain tuples: a long chat makes very many.
State = tuple[Timer | None, Timer | None]
STICKY_TIMER, COOLDOWN_TIMER = 0, 1


class Slot:
    """Every state that the timers of one book and uid can be in. It never changes."""

    __slots__ = ("doubt", "states")

    def __init__(self, states: tuple[State, ...], doubt: str | None = None) -> None:
        self.states = states
        # Why there is more than one.
        self.doubt = doubt

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Slot) and self.states == other.states and self.doubt == other.doubt


Timers = dict[str, Slot]
IDLE: State = (None, None)
IDLE_SLOT = Slot((IDLE,))
_COOLDOWN_OF = itemgetter(COOLDOWN_TIMER)
_NO_TIMER, _ENDED = ((None, False),), ((None, True),)


def holds(state: State, entry: Entry) -> tuple[bool, bool]:
    """Whether the entry is sticky, and whether it is cooling."""
    sticky, cooldown = state
    return sticky is not None and sticky.owner is entry, cooldown is not None and cooldown.owner is entry


def advance(timers: Timers, clock: int, listed: Container[Entry]) -> Timers:
    """The timers as a scan at this clock finds them."""
    advanced = {}
    for key, slot in timers.items():
        for sticky, cooldown in slot.states:
            if (sticky and not sticky.start + sticky.spread < clock < sticky.end) or (
                cooldown and not cooldown.start + cooldown.spread < clock < cooldown.end
            ):
                slot = _advance(slot, clock, listed)
                break
        if slot is not IDLE_SLOT:
            advanced[key] = slot
    return advanced


def _advance(slot: Slot, clock: int, listed: Container[Entry]) -> Slot:
    states: list[State] = []
    for sticky, cooldown in slot.states:
        for left, has_ended in _fates(sticky, clock) if sticky else _NO_TIMER:
            if has_ended and sticky and (owner := sticky.owner).has_cooldown and owner in listed:
                states.append((None, Timer(owner, clock, clock + owner.cooldown, protected=True)))
                continue
            for cooling, _ in _fates(cooldown, clock) if cooldown else _NO_TIMER:
                states.append((left, cooling))
    return _slot(states, slot.doubt)


def _fates(timer: Timer, clock: int) -> tuple[tuple[Timer | None, bool], ...]:
    """What can be left of a timer, and whether it ran to its end. Without a spread there is one answer."""
    owner, start, end, protected, spread = timer
    fates: tuple[tuple[Timer | None, bool], ...] = ()
    # The chat has not moved on since the timer started: this is why a swipe starts afresh.
    if not protected and clock <= start + spread:
        fates = _NO_TIMER
        spread = clock - start - 1
    over = 0
    if spread >= 0 and clock >= end:
        fates += _ENDED
        over = math.floor(clock - end) + 1
    if not fates:
        return ((timer, False),)
    if over <= spread:
        fates += ((Timer(owner, start + over, end + over, protected, spread - over), False),)
    return fates


def start(timers: Timers, entry: Entry, clock: int) -> None:
    """For an entry that was activated whatever the state of its timers."""
    slot = timers.get(entry.timer_key)
    if slot is None:
        timers[entry.timer_key] = Slot((_started(IDLE, entry, clock),))
        return
    for sticky, cooldown in slot.states:
        if (entry.has_sticky and not sticky) or (entry.has_cooldown and not cooldown):
            timers[entry.timer_key] = _slot([_started(state, entry, clock) for state in slot.states], slot.doubt)
            return


def perhaps_start(timers: Timers, entry: Entry, clock: int, activated: Callable[[State], Truth], doubt: str) -> None:
    """For an uncertain entry. `activated` tells what the scan did with it in each state of its timers."""
    states = []
    for state in timers.get(entry.timer_key, IDLE_SLOT).states:
        truth = activated(state)
        if truth != YES:
            states.append(state)
        if truth != NO:
            states.append(_started(state, entry, clock))
    timers[entry.timer_key] = _slot(states, doubt)


def _started(state: State, entry: Entry, clock: int) -> State:
    """An activated entry gets the timers that it does not have yet. A running timer is never renewed."""
    sticky, cooldown = state
    return (
        sticky or (Timer(entry, clock, clock + entry.sticky) if entry.has_sticky else None),
        cooldown or (Timer(entry, clock, clock + entry.cooldown) if entry.has_cooldown else None),
    )


def any_of(alternatives: list[Timers]) -> Timers:
    """Timers that may be any one of several."""
    keys = dict.fromkeys(key for timers in alternatives for key in timers)
    return {
        key: _slot([state for timers in alternatives for state in timers.get(key, IDLE_SLOT).states], None)
        for key in keys
    }


def _slot(states: list[State], doubt: str | None) -> Slot:
    if states == [IDLE]:
        return IDLE_SLOT
    if len(states) > 1:
        states = list(dict.fromkeys(states))
    # Without cooldowns next to nothing is lost by folding, so it is done at once.
    if len(states) > _MOST_STATES or (len(states) > 2 and not any(map(_COOLDOWN_OF, states))):
        folded: dict[object, State] = {}
        for sticky, cooldown in states:
            kind = (sticky and sticky.owner, cooldown and (cooldown.owner, cooldown.protected))
            other = folded.get(kind)
            folded[kind] = (_cover(sticky, other[0]), _cover(cooldown, other[1])) if other else (sticky, cooldown)
        states = list(folded.values())
    if len(states) > 1:
        return Slot(tuple(states), doubt or reasons.DEPENDS)
    sticky, cooldown = states[0]
    if (sticky and sticky.spread) or (cooldown and cooldown.spread):
        return Slot((states[0],), doubt or reasons.DEPENDS)
    return Slot((states[0],)) if sticky or cooldown else IDLE_SLOT


def _cover(one: Timer | None, other: Timer | None) -> Timer | None:
    """One range that takes in both."""
    if one is None or other is None:
        return None
    owner, start, end, protected, _ = one if one.start <= other.start else other
    return Timer(owner, start, end, protected, max(one.start + one.spread, other.start + other.spread) - start)
