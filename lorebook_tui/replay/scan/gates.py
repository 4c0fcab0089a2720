"""What settles an entry before its keys are looked for, in SillyTavern's order: the first that applies decides.

A gate's sentence is the whole explanation, unless `why_out.py` works a longer one out. A gate also declares what it
reads, so that `Outlook` can tell what it will never allow. What a gate does not declare is unknown.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from operator import attrgetter
from typing import Any, NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.truth import NO, YES, Truth


@dataclass(slots=True)
class Situation:
    """What a gate may know besides the entry."""

    message: int
    trigger: str
    clock: float
    is_recursion_on: bool
    is_recursion_pass: bool = False
    # The highest Recursion Level that is open.
    level: float = 0


class Reads(Flag):
    """What a gate's answer depends on, besides the entry and its timers."""

    NOTHING = 0
    SPEAKER = auto()
    TRIGGER = auto()
    # The kind of pass, its level, and whether recursion is on.
    PASS = auto()
    # The reply's number, and the clock.
    LENGTH = auto()
    UNDECLARED = auto()


class Gate(NamedTuple):
    reason: str
    applies: Callable[[TimedEntry, Situation], object]
    # NO keeps the entry out. YES makes it a candidate with no key.
    truth: Truth
    # Its answer is the same in every pass of a scan, so the entry need not be looked at again.
    is_final: bool
    # Values for the entry's fields, any one of which lifts it. A function gets the situation.
    lifts: dict[str, Any]
    reads: Reads = Reads.UNDECLARED
    # Whether it can apply to an entry at all. By default it is taken to concern every entry.
    concerns: Callable[[TimedEntry], object] = lambda timed: True
    # For a gate that reads the length: the first clock, from a given one on, at which it lets an entry by.
    next_opens: Callable[[Entry, float], float] | None = None


GATES: list[Gate] = []


def _gate(
    reason: str,
    label: str,
    sentence: str = "",
    *,
    truth: Truth = NO,
    final: bool = False,
    reads: Reads = Reads.UNDECLARED,
    concerns: Callable[[TimedEntry], object] = lambda timed: True,
    next_opens: Callable[[Entry, float], float] | None = None,
    **lifts: Any,
) -> Callable[[Callable[[TimedEntry, Situation], object]], None]:
    reasons.REASONS[reason] = reasons.Reason(label, sentence=sentence)
    return lambda applies: GATES.append(Gate(reason, applies, truth, final, lifts, reads, concerns, next_opens))


@_gate(
    reasons.NOT_LISTED,
    "not scanned",
    final=True,
    reads=Reads.LENGTH,
    concerns=lambda timed: timed.item.missing_until >= 0,
)
def _not_written_yet(timed: TimedEntry, now: Situation) -> object:
    return timed.item.missing_until >= 0 and now.message <= timed.item.missing_until


@_gate(reasons.DISABLED, "disabled", "It is disabled.", final=True, reads=Reads.NOTHING, disable=False)
def _disabled(timed: TimedEntry, now: Situation) -> object:
    return timed.entry.disabled


@_gate(
    reasons.TRIGGER,
    "other generation type",
    final=True,
    reads=Reads.TRIGGER,
    concerns=attrgetter("entry.triggers"),
    triggers=[],
)
def _other_trigger(timed: TimedEntry, now: Situation) -> object:
    return timed.entry.triggers and now.trigger not in timed.entry.triggers


@_gate(
    reasons.CHARACTER,
    "character filter",
    final=True,
    reads=Reads.SPEAKER,
    concerns=lambda timed: any((timed.entry.character_filter or ())[:2]),
    characterFilter=None,
)
def _filtered_out(timed: TimedEntry, now: Situation) -> object:
    rule, speaker = timed.entry.character_filter, timed.item.speaker
    return rule and (
        (rule.names and (speaker.card_stem in rule.names) == rule.excludes)
        or (rule.tags and speaker.tags is not None and any(tag in rule.tags for tag in speaker.tags) == rule.excludes)
    )


@_gate(
    reasons.DELAY,
    "delayed",
    final=True,
    reads=Reads.LENGTH,
    concerns=attrgetter("entry.delay"),
    next_opens=lambda entry, clock: max(entry.delay, clock),
    delay=attrgetter("clock"),
)
def _delayed(timed: TimedEntry, now: Situation) -> object:
    return timed.entry.delay and now.clock < timed.entry.delay


@_gate(reasons.COOLDOWN, "cooldown", final=True, reads=Reads.NOTHING, cooldown=0)
def _cooling(timed: TimedEntry, now: Situation) -> object:
    return timed.cooling and not timed.sticky


@_gate(
    reasons.RECURSION_ONLY,
    "waits for recursion",
    reads=Reads.PASS,
    concerns=attrgetter("entry.recursion_level"),
    delayUntilRecursion=False,
)
def _waits_for_recursion(timed: TimedEntry, now: Situation) -> object:
    level = timed.entry.recursion_level
    return level and not timed.sticky and (not now.is_recursion_pass or level > now.level)


@_gate(
    reasons.RECURSION_EXCLUDED, "Non-recursable",
    "It is both delayed until recursion and excluded from it, so no pass takes it.",
    reads=Reads.PASS, concerns=attrgetter("entry.exclude_recursion"), excludeRecursion=False, delayUntilRecursion=False,
)  # fmt: skip
def _non_recursable(timed: TimedEntry, now: Situation) -> object:
    return timed.entry.exclude_recursion and not timed.sticky and now.is_recursion_pass and now.is_recursion_on


@_gate(
    reasons.FORCED,
    "@@activate",
    "Its content starts with @@activate, so it needs no key.",
    truth=YES,
    reads=Reads.NOTHING,
)
def _forced(timed: TimedEntry, now: Situation) -> object:
    return timed.item.is_forced


@_gate(reasons.BLOCKED, "@@dont_activate", "Its content starts with @@dont_activate.", final=True, reads=Reads.NOTHING)
def _blocked(timed: TimedEntry, now: Situation) -> object:
    return timed.item.is_blocked


@_gate(
    reasons.CONSTANT, "constant", "It is constant, so it needs no key.", truth=YES, reads=Reads.NOTHING, constant=False
)
def _constant(timed: TimedEntry, now: Situation) -> object:
    return timed.entry.constant


@_gate(reasons.STICKY, "held by sticky", truth=YES, reads=Reads.NOTHING, sticky=0)
def _sticky(timed: TimedEntry, now: Situation) -> object:
    return timed.sticky


@_gate(
    reasons.NO_KEYS,
    "no keys",
    "It has no keys and is not constant, so nothing can trigger it.",
    final=True,
    reads=Reads.NOTHING,
)
def _keyless(timed: TimedEntry, now: Situation) -> object:
    return not timed.entry.keys


# How far an entry has got when it drops out for each reason.
STAGE = {code: stage for stage, code in enumerate((*(gate.reason for gate in GATES), *reasons.AFTER_THE_GATES))}
_AT_THE_START = Situation(0, "", 0, False)


def first_gate(timed: TimedEntry, now: Situation) -> Gate | None:
    """The first gate that decides for the entry, or None if its keys decide."""
    gates: list[Gate] | None = timed.gates
    if gates is None:
        gates = timed.gates = [gate for gate in GATES if can_apply(gate, timed)]
    for gate in gates:
        if gate.applies(timed, now):
            return gate
    return None


def can_apply(gate: Gate, timed: TimedEntry) -> bool:
    """A gate that reads nothing of the situation gives the same answer in every one."""
    return bool(gate.concerns(timed) if gate.reads else gate.applies(timed, _AT_THE_START))


def needs_no_key(item: PreparedEntry) -> bool:
    """A gate that lets an entry in goes by the entry alone."""
    return any(gate.applies(item.free, _AT_THE_START) for gate in GATES if gate.truth == YES)


def ways_to_lift(reason: str, now: Situation) -> list[tuple[str, Any]]:
    """The changes that lift a gate, each as a field's name and its new value."""
    lifts = (lift for gate in GATES if gate.reason == reason for lift in gate.lifts.items())
    return [(name, value(now) if callable(value) else value) for name, value in lifts]
