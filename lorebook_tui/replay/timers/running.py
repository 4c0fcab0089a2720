"""The rules of one entry's sticky and cooldown timers."""

from collections.abc import Container, Iterable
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


# The sticky timer and the cooldown timer of one book and uid.
State = tuple[Timer | None, Timer | None]
STICKY_TIMER, COOLDOWN_TIMER = 0, 1


class Slot:
    """Every state that the timers of one book and uid can be in. It never changes."""

    __slots__ = ("states", "uncertainty")

    def __init__(self, states: tuple[State, ...], uncertainty: str | None = None) -> None:
        self.states = states
        # Why there is more than one.
        self.uncertainty = uncertainty

    def shifted(self, messages: int) -> "Slot":
        if self is IDLE_SLOT or not messages:
            return self

        def later(timer: Timer | None) -> Timer | None:
            return timer and Timer(
                timer.owner, timer.start + messages, timer.end + messages, timer.protected, timer.spread
            )

        return Slot(tuple([(later(sticky), later(cooldown)) for sticky, cooldown in self.states]), self.uncertainty)


IDLE: State = (None, None)
IDLE_SLOT = Slot((IDLE,))
_COOLDOWN_OF = itemgetter(COOLDOWN_TIMER)
_NO_TIMER, _ENDED = ((None, False),), ((None, True),)


def holds(state: State, entry: Entry) -> tuple[bool, bool]:
    """Whether the entry is sticky, and whether it is cooling."""
    sticky, cooldown = state
    return sticky is not None and sticky.owner is entry, cooldown is not None and cooldown.owner is entry


def advanced(slot: Slot, clock: int, listed: Container[Entry]) -> Slot:
    """The timers as a scan at this clock finds them."""
    states: list[State] = []
    for sticky, cooldown in slot.states:
        for left, has_ended in _fates(sticky, clock) if sticky else _NO_TIMER:
            if has_ended and sticky and (owner := sticky.owner).has_cooldown and owner in listed:
                states.append((None, Timer(owner, clock, clock + owner.cooldown, protected=True)))
                continue
            for cooling, _ in _fates(cooldown, clock) if cooldown else _NO_TIMER:
                states.append((left, cooling))
    return slot_of(states, slot.uncertainty)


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
        over = int(clock - end) + 1
    if not fates:
        return ((timer, False),)
    if over <= spread:
        fates += ((Timer(owner, start + over, end + over, protected, spread - over), False),)
    return fates


def started(slot: Slot, entry: Entry, activated: Iterable[Truth], uncertainty: str | None) -> Slot:
    """At clock 0. `activated` tells what the scan did with the entry in each state of its timers."""
    states = []
    for state, truth in zip(slot.states, activated, strict=False):
        if truth != YES:
            states.append(state)
        if truth != NO:
            states.append(_started(state, entry))
    return slot_of(states, uncertainty)


def _started(state: State, entry: Entry) -> State:
    """An activated entry gets the timers that it does not have yet. A running timer is never renewed."""
    sticky, cooldown = state
    return (
        sticky or (Timer(entry, 0, entry.sticky) if entry.has_sticky else None),
        cooldown or (Timer(entry, 0, entry.cooldown) if entry.has_cooldown else None),
    )


def slot_of(states: list[State], uncertainty: str | None) -> Slot:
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
        return Slot(tuple(states), uncertainty or reasons.DEPENDS)
    sticky, cooldown = states[0]
    if (sticky and sticky.spread) or (cooldown and cooldown.spread):
        return Slot((states[0],), uncertainty or reasons.DEPENDS)
    return Slot((states[0],)) if sticky or cooldown else IDLE_SLOT


def _cover(one: Timer | None, other: Timer | None) -> Timer | None:
    """One range that takes in both."""
    if one is None or other is None:
        return None
    owner, start, end, protected, _ = one if one.start <= other.start else other
    return Timer(owner, start, end, protected, max(one.start + one.spread, other.start + other.spread) - start)
