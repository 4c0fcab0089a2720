"""Small changes that might bring an entry into one reply, or keep it out."""

import math
import re
from collections.abc import Iterator
from typing import Any

from lorebook_tui.analysis.advice.key_advice import KeyAdviser, plain_keys
from lorebook_tui.analysis.advice.language import EVERYDAY, TITLES, plurals, words_in, zipf
from lorebook_tui.analysis.advice.words import Words
from lorebook_tui.analysis.explain.explanation import UNCERTAIN, Explanation
from lorebook_tui.analysis.explain.timer_status import timers_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import Change, make_change, with_key, without_keys
from lorebook_tui.models.entry import EXTRA_SOURCES, Entry, Position
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.gates import ways_to_lift
from lorebook_tui.replay.text.terms import PlainTerm
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER

_NEW_KEYS, _NEARBY_MESSAGES = 2, 300
# For what keeps an entry out once it has passed the gates, the values that lift it.
_LIFTS: dict[str, dict[str, Any]] = {
    reasons.SECONDARY: {"keysecondary": []}, reasons.PROBABILITY: {"probability": 100},
    reasons.GROUP: {"groupOverride": True, "group": ""}, reasons.BUDGET: {"ignoreBudget": True},
}  # fmt: skip


def ways_in(inspection: Inspection, generation: Generation, why: Explanation) -> Iterator[Change]:
    entry = why.entry
    if why.not_inserted:
        yield make_change(entry, "position", int(Position.AT_DEPTH))
        return
    if why.reason in (reasons.NO_MATCH, reasons.NO_KEYS):
        yield from (with_key(entry, word) for word in _own_words(inspection, generation, entry))
    yield from (miss.fix for miss in why.near_misses if miss.fix)
    barring = {hit.key for hit in why.hits} & set(entry.secondary_keys)
    if why.reason == reasons.SECONDARY and barring:
        yield make_change(entry, "keysecondary", [key for key in entry.secondary_keys if key not in barring])
    if why.reason == reasons.BUDGET:
        yield from _room(inspection, generation, entry)
    for timer in timers_of(generation, entry, COOLDOWN_TIMER)[:1] if why.reason == reasons.COOLDOWN else ():
        yield make_change(entry, "cooldown", int(generation.clock - timer.start))
    lifts = (*ways_to_lift(why.reason, inspection.trace(generation).situation), *_LIFTS.get(why.reason, {}).items())
    yield from (make_change(entry, name, value) for name, value in lifts)
    if why.reason in (reasons.NO_MATCH, reasons.NO_KEYS, reasons.SECONDARY, reasons.COOLDOWN) or why.state == UNCERTAIN:
        position = inspection.positions[generation.turn]
        earlier = reversed(inspection.generations[max(position - 10, 0) : position])
        if began := next((g for g in earlier if g.active.get(entry) in (reasons.KEY, reasons.RECURSION)), None):
            yield make_change(entry, "sticky", generation.clock - began.clock + 1)


def _room(inspection: Inspection, generation: Generation, entry: Entry) -> Iterator[Change]:
    context = generation.context
    orders = sorted({other.order or 0 for other in generation.active if (other.order or 0) >= (entry.order or 0)})
    for order in dict.fromkeys((*orders[:1], *orders[-1:])):
        yield make_change(entry, "order", int(order) + 1)
    settings, limit = context.settings, context.token_budget or 0
    lines = inspection.trace(generation).budget
    ahead = [
        line.entry for line in lines[: next((n for n, line in enumerate(lines) if line.entry is entry), len(lines))]
    ]
    needed = max(context.tokens({*ahead, entry}) + 2 * len(ahead) + 20, limit + 1)
    if settings.budget_cap and settings.budget_cap == limit:
        yield make_change(None, "budget_cap", needed)
    elif (
        settings.context
        and (share := math.ceil(100 * needed / max(settings.context - settings.response_length, 1))) <= 100
    ):
        yield make_change(None, "budget", share)


def _own_words(inspection: Inspection, generation: Generation, entry: Entry) -> list[str]:
    """The forms of the entry's own names that were scanned, as the plan finds them; then the words of its title."""
    trace, number = inspection.trace(generation), generation.turn.message
    parts = trace.messages(max(trace.passes[0].depth_of(generation.context.listed[entry]), 0))
    scanned = "\n".join(part.segment.body for part in parts).lower()
    nearby = inspection.chat.messages[max(number - _NEARBY_MESSAGES, 0) : number + _NEARBY_MESSAGES]
    words = Words.of_texts(*([each.text for each in nearby if each.is_user == is_user] for is_user in (False, True)))
    forms = [form.word for form in KeyAdviser(generation.context, words, None).forms(entry, least=1)]
    # A name that was only ever typed in lower case, or that only began a sentence, is still the entry's own.
    named = [
        word
        for name in (*plain_keys(entry), entry.comment)
        for word in words_in(name)[::-1]
        if word.lower() not in TITLES
    ]
    own = [
        form
        for word in named
        if len(word) > 2 and (zipf(word) < EVERYDAY or word == entry.comment)
        for form in (word, *plurals(word))
    ]
    present = {
        word.lower(): word for word in reversed((*forms, *own)) if re.search(rf"\b{re.escape(word.lower())}\b", scanned)
    }
    ranked = dict.fromkeys(word.lower() for word in (*forms, *own) if word.lower() in present)
    return [present[word] for word in ranked if word not in map(str.lower, entry.keys)][:_NEW_KEYS]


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
    """To a rival for its group or the budget, or to a cooldown from its last activation."""
    if entry.group and entry.group_override:
        yield make_change(entry, "groupOverride", False)
    if rivals := [other.order for other in generation.cut if other.order is not None]:
        yield make_change(entry, "order", int(min(rivals)) - 1)
    position = inspection.positions[generation.turn]
    # A cooldown would make a constant entry flicker.
    earlier = reversed(inspection.generations[max(position - 3, 0) : position] if not entry.constant else [])
    if last := next((each for each in earlier if entry in each.active and each.clock < generation.clock), None):
        yield make_change(entry, "cooldown", generation.clock - last.clock + 1)
