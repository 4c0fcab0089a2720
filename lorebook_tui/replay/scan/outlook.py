"""What the rules say of an entry before any text is read: can it ever pass, and does that depend on the moment?

The gates are asked in every kind of generation and of pass, of which there are few. A chat's lengths are endless, so a
gate that reads the length, or has not declared what it reads, is never taken to shut an entry out for good.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, Logic
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import ScanSettings
from lorebook_tui.models.text import listed
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.scan.gates import GATES, STAGE, Gate, Reads, Situation, can_apply, needs_no_key, ways_to_lift
from lorebook_tui.replay.truth import NO, YES

_TRIGGERS = ("normal", "swipe", "regenerate", "continue", "impersonate", "quiet")
_OPEN_ENDED = Reads.LENGTH | Reads.UNDECLARED
# Gates that take turns in shutting an entry out may never agree. After this many turns, its next opening is unknown.
_MOST_TURNS = 100


class Obstacle(NamedTuple):
    # Words that go on from "It can never fire: ".
    cause: str
    # A field, and the value that removes the obstacle.
    field: str
    value: Any


class Outlook:
    def __init__(self, item: PreparedEntry, settings: ScanSettings) -> None:
        self._item, self._entry, self._settings = item, item.entry, settings
        self._gates = [gate for gate in GATES if can_apply(gate, item.free) and Reads.SPEAKER not in gate.reads]
        self._open_ended = [gate for gate in self._gates if gate.reads & _OPEN_ENDED and gate.truth == NO]

    def _situations(self, is_recursion_pass: bool) -> Iterator[Situation]:
        for trigger in _TRIGGERS if any(Reads.TRIGGER in gate.reads for gate in self._gates) else _TRIGGERS[:1]:
            yield Situation(0, trigger, 0, self._settings.recursive, is_recursion_pass, math.inf)

    def _gate_at(self, now: Situation) -> Gate | None:
        """The gate that decides when the open-ended ones are at their most lenient."""
        for gate in self._gates:
            if gate.truth == YES if gate.reads & _OPEN_ENDED else gate.applies(self._item.free, now):
                return gate
        return None

    @cached_property
    def _in_first_pass(self) -> list[Gate | None]:
        return [self._gate_at(now) for now in self._situations(False)]

    @cached_property
    def _in_recursion(self) -> list[Gate | None]:
        return [self._gate_at(now) for now in self._situations(True)]

    @cached_property
    def always_shut(self) -> Gate | None:
        """The furthest gate that the entry gets to, if no pass of any reply takes it."""
        found = [*self._in_first_pass, *self._in_recursion]
        shut = [gate for gate in found if gate and gate.truth == NO]
        return max(shut, key=lambda gate: STAGE[gate.reason]) if len(shut) == len(found) else None

    @property
    def needs_recursion(self) -> bool:
        return not self.always_shut and all(gate and gate.truth == NO for gate in self._in_first_pass)

    @cached_property
    def needs_no_key(self) -> bool:
        return needs_no_key(self._item)

    @cached_property
    def goes_by_the_moment(self) -> bool:
        """Whether some replies may shut it out and others not, by the chat's length or the kind of generation."""
        is_shut = {bool(gate and gate.truth == NO and gate.is_final) for gate in self._in_first_pass}
        return False in is_shut and (True in is_shut or bool(self._open_ended))

    @property
    def goes_by_speaker(self) -> bool:
        return any(Reads.SPEAKER in gate.reads and gate.concerns(self._item.free) for gate in GATES)

    @property
    def is_conditional(self) -> bool:
        """Whether it may stay out of a reply in which it is called for."""
        return self.goes_by_the_moment or self.goes_by_speaker or self._entry.has_cooldown or self._entry.chance < 100

    def settles_recursion(self) -> Gate | None:
        """The gate that decides in every recursion pass, so that no other entry's text matters to this one."""
        found = self._in_recursion
        return None if None in found else max(filter(None, found), key=lambda gate: STAGE[gate.reason])

    def shut_at(self, message: int, trigger: str, clock: float) -> Gate | None:
        """The gate that keeps it out of all the passes of such a scan, its timers aside."""
        now = Situation(message, trigger, clock, self._settings.recursive)
        gate = next((gate for gate in self._gates if gate.applies(self._item.free, now)), None)
        return gate if gate and gate.truth == NO and gate.is_final else None

    def is_open_at(self, message: int, clock: float) -> bool:
        """Whether some kind of generation can take it at that length of the chat."""
        return not all(self.shut_at(message, trigger, clock) for trigger in _TRIGGERS)

    def next_opening(self, clock: float) -> float | None:
        """The first clock, from this one on, that every gate on the length lets by. None means that it is unknown."""
        openers = [gate.next_opens for gate in self._open_ended]
        for _ in range(_MOST_TURNS if all(openers) else 0):
            if (later := max((opens(self._entry, clock) for opens in openers if opens), default=clock)) == clock:
                return clock
            clock = later
        return None

    @property
    def needs_its_filter(self) -> bool:
        return self._entry.selective and self._entry.logic in (Logic.ANY, Logic.ALL)

    def obstacle(self, *, can_recur: bool, needs_keys: bool) -> Obstacle | None:
        """What keeps an entry that is switched on out of every reply.

        None if there is nothing, or if it has no keys.
        """
        entry, settings, gate = self._entry, self._settings, self.always_shut
        if entry.chance <= 0:
            return Obstacle("its Trigger % is 0. Raise it", "probability", 100)
        if gate and gate.lifts:
            name, value = ways_to_lift(gate.reason, Situation(0, "normal", 0, settings.recursive))[0]
            shutting = dict.fromkeys(each.reason for each in (*self._in_first_pass, *self._in_recursion) if each)
            labels = listed(
                ENTRY_FIELDS[field].label for each in GATES if each.reason in shutting for field in list(each.lifts)[:1]
            )
            return Obstacle(f"it is shut out of every reply by its {labels}. Change that", name, value)
        if 0 < settings.message_limit < (self.next_opening(0) or 0):
            limit = settings.message_limit
            cause = f"its Delay is {entry.delay}, but Message Limit keeps the count of messages at {limit}. Lower it"
            return Obstacle(cause, "delay", limit)
        if self.needs_recursion and not can_recur:
            why = "no recursion pass ever comes" if settings.recursive else "Recursive Scan is off"
            return Obstacle(f"it has Delay until recursion, but {why}. Turn that off", "delayUntilRecursion", False)
        return self._obstacle_to_keys() if needs_keys and not self.needs_no_key and any(entry.keys) else None

    def _obstacle_to_keys(self) -> Obstacle | None:
        entry, settings, item = self._entry, self._settings, self._item
        if (settings.depth or settings.min_activations if item.own_depth is None else item.own_depth) <= 0:
            return Obstacle("its Scan Depth is 0, so no text is searched. Raise it", "scanDepth", settings.depth or 2)
        if self.needs_its_filter and not any(entry.secondary_keys):
            return Obstacle("its Optional Filter holds only an empty key. Clear it", "keysecondary", [])
        if not (entry.selective and entry.logic == Logic.NONE):
            return None
        as_matched = trim if item.case_sensitive else lambda key: trim(key).lower()
        own = {as_matched(key) for key in entry.keys if key}
        if own <= set(map(as_matched, entry.secondary_keys)):
            cause = "each of its Primary Keywords is in its Optional Filter too, with Logic NOT ANY. Take them out"
            return Obstacle(cause, "keysecondary", [key for key in entry.secondary_keys if as_matched(key) not in own])
        return None
