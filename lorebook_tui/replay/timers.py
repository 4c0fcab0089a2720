"""Sticky and cooldown timers."""

import math
from collections.abc import Callable, Container, Iterable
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
    # A cooldown that began as a sticky spell ended. A swipe does not drop it.
    protected: bool = False
    # Start and end may both be later by up to this much.
    spread: float = 0


class State(NamedTuple):
    sticky: Timer | None = None
    cooldown: Timer | None = None

    def holds(self, entry: Entry) -> tuple[bool, bool]:
        """Whether the entry is sticky, and whether it is cooling."""
        sticky, cooldown = self
        return sticky is not None and sticky.owner is entry, cooldown is not None and cooldown.owner is entry


class Slot(NamedTuple):
    """Every state that the two timers of one book and uid can be in."""

    states: tuple[State, ...]
    # Why there is more than one.
    doubt: str | None = None


Timers = dict[str, Slot]
IDLE = State()
IDLE_SLOT = Slot((IDLE,))


def advance(timers: Timers, clock: int, listed: Container[Entry]) -> Timers:
    """The timers as a scan at this clock finds them."""
    advanced = {}
    for key, slot in timers.items():
        for sticky, cooldown in slot.states:
            if (sticky and not sticky.start + sticky.spread < clock < sticky.end) or (
                cooldown and not cooldown.start + cooldown.spread < clock < cooldown.end
            ):
                slot = _slot([later for state in slot.states for later in _advance(state, clock, listed)], slot.doubt)
                break
        if slot is not IDLE_SLOT:
            advanced[key] = slot
    return advanced


def _advance(state: State, clock: int, listed: Container[Entry]) -> list[State]:
    after_sticky = []
    for sticky, has_ended in _fates(state.sticky, clock):
        owner = state.sticky.owner if state.sticky and has_ended else None
        if owner and owner.cooldown and owner in listed:
            after_sticky.append(State(None, Timer(owner, clock, clock + owner.cooldown, protected=True)))
        else:
            after_sticky.append(State(sticky, state.cooldown))
    return [State(sticky, later) for sticky, cooldown in after_sticky for later, _ in _fates(cooldown, clock)]


def _fates(timer: Timer | None, clock: int) -> list[tuple[Timer | None, bool]]:
    """What can be left of a timer, and whether it ran to its end. Without a spread there is one answer."""
    if timer is None:
        return [(None, False)]
    owner, start, end, protected, spread = timer
    fates: list[tuple[Timer | None, bool]] = []
    # The chat has not moved on since the timer started: this is why a swipe starts afresh.
    if not protected and clock <= start + spread:
        fates.append((None, False))
        spread = clock - start - 1
    if spread >= 0 and clock >= end:
        fates.append((None, True))
    over = max(0, math.floor(clock - end) + 1)
    if over <= spread:
        fates.append((Timer(owner, start + over, end + over, protected, spread - over), False))
    return fates


def start(
    timers: Timers, entry: Entry, clock: int, activated: Callable[[bool, bool], Truth], doubt: str | None
) -> None:
    """Give an activated entry the timers that it does not have yet. A running timer is never renewed.

    `activated` tells, for an entry that was or was not sticky and cooling, whether the scan activated it.
    """
    slot = timers.get(entry.timer_key, IDLE_SLOT)
    states = []
    for state in slot.states:
        truth = activated(*state.holds(entry))
        if truth != YES:
            states.append(state)
        if truth != NO:
            sticky = state.sticky or (Timer(entry, clock, clock + entry.sticky) if entry.sticky else None)
            cooldown = state.cooldown or (Timer(entry, clock, clock + entry.cooldown) if entry.cooldown else None)
            states.append(State(sticky, cooldown))
    timers[entry.timer_key] = _slot(states, doubt or slot.doubt)


def any_of(alternatives: list[Timers]) -> Timers:
    """Timers that may be any one of several."""
    keys = dict.fromkeys(key for timers in alternatives for key in timers)
    return {
        key: _slot([state for timers in alternatives for state in timers.get(key, IDLE_SLOT).states], None)
        for key in keys
    }


def _slot(states: list[State], doubt: str | None) -> Slot:
    if len(states) > 1:
        states = list(dict.fromkeys(states))
    if len(states) > _MOST_STATES:
        similar: dict[object, list[State]] = {}
        for state in states:
            similar.setdefault(tuple(timer and (timer.owner, timer.protected) for timer in state), []).append(state)
        states = [State(*map(_range_of, zip(*group, strict=True))) for group in similar.values()]
    if len(states) > 1:
        return Slot(tuple(states), doubt or reasons.DEPENDS)
    sticky, cooldown = states[0]
    if (sticky and sticky.spread) or (cooldown and cooldown.spread):
        return Slot((states[0],), doubt or reasons.DEPENDS)
    return Slot((states[0],)) if sticky or cooldown else IDLE_SLOT


def _range_of(timers: Iterable[Timer | None]) -> Timer | None:
    running = [timer for timer in timers if timer]
    if not running:
        return None
    earliest = min(running, key=lambda timer: timer.start)
    return earliest._replace(spread=max(timer.start + timer.spread for timer in running) - earliest.start)
