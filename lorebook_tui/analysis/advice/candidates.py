"""Small changes that might bring an entry into one reply, or keep it out."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from lorebook_tui.analysis.explain.explanation import UNCERTAIN, Explanation
from lorebook_tui.analysis.explain.pitfalls import raising_the_budget, room_for, to_the_newest_messages
from lorebook_tui.analysis.explain.timer_status import timers_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.analysis.what_if.key_changes import without_keys
from lorebook_tui.models.entry import EXTRA_SOURCES, Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.gates import ways_to_lift
from lorebook_tui.replay.text.terms import PlainTerm
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER

# For what keeps an entry out once it has passed the gates, the values that lift it.
_LIFTS: dict[str, dict[str, Any]] = {
    reasons.SECONDARY: {"keysecondary": []}, reasons.PROBABILITY: {"probability": 100},
    reasons.GROUP: {"groupOverride": True, "group": ""}, reasons.BUDGET: {"ignoreBudget": True},
}  # fmt: skip
# In replies: how far back a timer that is suggested may have begun.
_LONGEST_STICKY, _LONGEST_COOLDOWN = 10, 3


def ways_in(inspection: Inspection, generation: Generation, why: Explanation) -> Iterator[Change]:
    entry = why.entry
    if why.not_inserted:
        yield from to_the_newest_messages(entry)[:1] if why.not_inserted.is_of_its_place else ()
        return
    yield from (miss.fix for miss in why.near_misses if miss.fix)
    barring = {hit.key for hit in why.hits} & set(entry.secondary_keys)
    if why.reason == reasons.SECONDARY and barring:
        yield make_change(entry, "keysecondary", [key for key in entry.secondary_keys if key not in barring])
    if why.reason == reasons.BUDGET:
        yield from _room(inspection, generation, entry)
    if why.reason == reasons.COOLDOWN and (timers := timers_of(generation, entry, COOLDOWN_TIMER)):
        yield make_change(entry, "cooldown", int(generation.clock - timers[0].start))
    lifts = (*ways_to_lift(why.reason, inspection.trace(generation).situation), *_LIFTS.get(why.reason, {}).items())
    yield from (make_change(entry, name, value) for name, value in lifts)
    if why.reason in (reasons.NO_MATCH, reasons.NO_KEYS, reasons.SECONDARY, reasons.COOLDOWN) or why.state == UNCERTAIN:
        position = inspection.positions[generation.turn]
        earlier = reversed(inspection.generations[max(position - _LONGEST_STICKY, 0) : position])
        if began := next((g for g in earlier if g.active.get(entry) in (reasons.KEY, reasons.RECURSION)), None):
            yield make_change(entry, "sticky", generation.clock - began.clock + 1)


def _room(inspection: Inspection, generation: Generation, entry: Entry) -> Iterator[Change]:
    context = generation.context
    orders = sorted({other.order or 0 for other in generation.active if (other.order or 0) >= (entry.order or 0)})
    for order in dict.fromkeys((*orders[:1], *orders[-1:])):
        yield make_change(entry, "order", int(order) + 1)
    settings, limit = context.settings, context.token_budget or 0
    lines = inspection.trace(generation).budget
    ahead = takewhile(lambda other: other is not entry, (line.entry for line in lines))
    yield from raising_the_budget(settings, max(room_for(context, dict.fromkeys([*ahead, entry])), limit + 1))


def ways_out(inspection: Inspection, generation: Generation, why: Explanation) -> Iterator[Change]:
    entry, settings = why.entry, generation.context.settings
    hits = [hit for hit in why.hits if hit.key in entry.keys]
    if entry.constant and entry.keys:
        yield make_change(entry, "constant", False)
    if any(hit.inside for hit in hits):
        yield make_change(entry, "matchWholeWords", True)
    if any(
        hit.words and hit.words != hit.key.strip() and not hit.key.islower() and isinstance(hit.term, PlainTerm)
        for hit in hits
    ):
        yield make_change(entry, "caseSensitive", True)
    for timer in timers_of(generation, entry, STICKY_TIMER)[:1]:
        if timer.start < generation.clock:
            yield make_change(entry, "sticky", int(generation.clock - timer.start))
            yield make_change(entry, "sticky", 0)
    sources = [hit.part.entry for hit in hits if hit.part and hit.part.entry]
    if sources:
        yield make_change(entry, "excludeRecursion", True)
        yield make_change(sources[0], "preventRecursion", True)
    window = [part.message for part in inspection.trace(generation).messages(int(entry.scan_depth or settings.depth))]
    found_in = [hit.part.message for hit in hits if hit.part and hit.part.message in window]
    if nearest := min(map(window.index, found_in), default=0):
        yield make_change(entry, "scanDepth", nearest)
    if settings.min_activations and entry.scan_depth is None:
        # With a depth of its own, it is not looked for further back.
        yield make_change(entry, "scanDepth", settings.depth)
    yield from _give_way(inspection, generation, entry)
    for hit in hits:
        if hit.part and hit.part.source in entry.extra_sources:
            yield make_change(entry, next(name for name, own in EXTRA_SOURCES.items() if own == hit.part.source), False)
    # Without any key it could never fire again, which is disabling it by another name.
    if hits and (keys := {hit.key for hit in hits}) < set(entry.keys):
        yield without_keys(entry, keys)


def _give_way(inspection: Inspection, generation: Generation, entry: Entry) -> Iterator[Change]:
    """Changes that let a rival for its group or the budget win, or start a cooldown at its last activation."""
    if entry.group and entry.group_override:
        yield make_change(entry, "groupOverride", False)
    if rivals := [other.order for other in generation.cut if other.order is not None]:
        yield make_change(entry, "order", int(min(rivals)) - 1)
    position = inspection.positions[generation.turn]
    # A cooldown would make a constant entry flicker.
    earlier = reversed(
        inspection.generations[max(position - _LONGEST_COOLDOWN, 0) : position] if not entry.constant else []
    )
    if last := next((each for each in earlier if entry in each.active and each.clock < generation.clock), None):
        yield make_change(entry, "cooldown", generation.clock - last.clock + 1)
