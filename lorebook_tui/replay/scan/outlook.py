"""What the rules say of an entry before any text is read: can it ever pass, and does that depend on the moment?

The answers come from asking the gates themselves, in every kind of situation that they could tell apart. So a new
gate needs no word here, as long as it compares the chat's length only with numbers that the entry has.
"""

import math
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, FIELD_OF, Logic
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import ScanSettings
from lorebook_tui.models.text import listed
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.scan.gates import GATES, STAGE, Gate, Situation, can_apply, needs_no_key, ways_to_lift
from lorebook_tui.replay.truth import NO

_TRIGGERS = ("normal", "swipe", "regenerate", "continue", "impersonate", "quiet")
_NUMBERS = [attribute for attribute, row in FIELD_OF.items() if row.type.family == "number"]


class Obstacle(NamedTuple):
    # Words that go on from "It can never fire: ".
    cause: str
    # A field, and the value that removes the obstacle.
    field: str
    value: Any


class Outlook:
    def __init__(self, item: PreparedEntry, settings: ScanSettings) -> None:
        self._item, self._entry, self._settings = item, item.entry, settings
        self._gates = [gate for gate in GATES if can_apply(gate, item.free) and not gate.goes_by_speaker]

    @cached_property
    def _clocks(self) -> list[float]:
        """On both sides of each number that the entry has."""
        numbers = (getattr(self._entry, name) for name in _NUMBERS)
        near = (max(number + step, 1) for number in numbers if number and math.isfinite(number) for step in (-1, 0, 1))
        return sorted({1, sys.maxsize, *near})

    def _situations(self, is_recursion_pass: bool) -> Iterator[Situation]:
        # Most entries meet no gate that reads the situation.
        is_plain = not any(gate.truth == NO and gate.is_final for gate in self._gates)
        for clock, trigger in product([1], ["normal"]) if is_plain else product(self._clocks, _TRIGGERS):
            yield Situation(int(clock), trigger, clock, self._settings.recursive, is_recursion_pass, math.inf)

    def _gate_at(self, now: Situation) -> Gate | None:
        return next((gate for gate in self._gates if gate.applies(self._item.free, now)), None)

    @cached_property
    def _in_first_pass(self) -> list[Gate | None]:
        return [self._gate_at(now) for now in self._situations(False)]

    @cached_property
    def _in_recursion(self) -> list[Gate | None]:
        return [self._gate_at(now) for now in self._situations(True)]

    @cached_property
    def always_shut(self) -> Gate | None:
        """If no pass of any reply takes the entry: the gate that it gets furthest to."""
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
        """Whether some replies shut it out and others do not, by the chat's length or the kind of generation."""
        return len({bool(gate and gate.truth == NO and gate.is_final) for gate in self._in_first_pass}) > 1

    @property
    def goes_by_speaker(self) -> bool:
        return any(gate.goes_by_speaker and gate.goes_by_speaker(self._entry) for gate in GATES)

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
        gate = self._gate_at(Situation(message, trigger, clock, self._settings.recursive))
        return gate if gate and gate.truth == NO and gate.is_final else None

    def next_opening(self, clock: float) -> float | None:
        """The first length of the chat, from this one on, at which some reply can take it."""
        later = (each for each in (clock, *self._clocks) if each >= clock)
        return next(
            (each for each in later if not all(self.shut_at(sys.maxsize, kind, each) for kind in _TRIGGERS)), None
        )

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
        as_matched = trim if item.case_sensitive else lambda key: trim(key).lower()
        own = {as_matched(key) for key in entry.keys if key}
        if entry.selective and entry.logic == Logic.NONE and own <= set(map(as_matched, entry.secondary_keys)):
            cause = "each of its Primary Keywords is in its Optional Filter too, with Logic NOT ANY. Take them out"
            return Obstacle(cause, "keysecondary", [key for key in entry.secondary_keys if as_matched(key) not in own])
        return None
