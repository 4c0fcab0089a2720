"""Sentences for entries that were not active."""

from itertools import islice

from lorebook_tui.analysis.explain.clock import clock_of
from lorebook_tui.analysis.explain.evidence import find_hits
from lorebook_tui.analysis.explain.explanation import BYSTANDER_QUIRK, Case, Explanation
from lorebook_tui.analysis.explain.named_words import about_its_script, with_named_words
from lorebook_tui.analysis.explain.near_misses import NearMiss, near_misses
from lorebook_tui.analysis.explain.timer_status import began_at, is_held, pin_of, timers_of
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import Logic
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.scan import groups
from lorebook_tui.replay.scan.state import RECURSING
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER
from lorebook_tui.replay.truth import YES


def explain_inactive(case: Case, out: Explanation) -> None:
    if sentence := reasons.REASONS[out.reason].sentence:
        out.say(sentence)
    else:
        _WORKED_OUT[out.reason](case, out)
    if out.reason in (reasons.DISABLED, reasons.DELAY, reasons.COOLDOWN, reasons.RECURSION_ONLY):
        out.hits = find_hits(case.trace, case.item, case.decision.during)[:1]
        for hit in out.hits:
            out.say(f"{hit.sentence()}, to no effect.")
    if out.reason in (reasons.NO_MATCH, reasons.NO_KEYS, reasons.SECONDARY):
        if _lost_its_timer(case, out):
            out.near_misses = [miss for miss in out.near_misses if not (miss.fix and miss.fix.name == "scanDepth")]
            return
        _last_seen(case, out)
        if out.reason != reasons.SECONDARY:
            out.near_misses = with_named_words(case, out.near_misses)
        if case.entry.vectorized and not case.trace.context.setup.vector_search:
            out.say("It is vectorized, but similarity adds nothing while Vector Storage is off for World Info.")


def _lost_its_timer(case: Case, out: Explanation) -> bool:
    """Says so if Sticky would still hold the entry, had the clock not gone back or stood still."""
    inspection, entry = case.inspection, case.entry
    position = inspection.positions[case.generation.turn]
    for place in range(position - 1, -1, -1):
        earlier, following = inspection.generations[place : place + 2]
        passed = case.generation.turn.message - earlier.turn.message
        if passed >= entry.sticky:
            break
        for timer in timers_of(earlier, entry, STICKY_TIMER):
            loss = clock_of(inspection).loss_of(timer, earlier, following)
            if loss and earlier.clock + passed < timer.end:
                sentence = (
                    f"Its sticky {entry.sticky} was ended early: at #{following.turn.message}, {loss}, "
                    "and SillyTavern then drops the timer."
                )
                out.sentences.insert(0, sentence)
                return True
            return False
    return False


def _last_seen(case: Case, out: Explanation) -> None:
    inspection, entry = case.inspection, case.entry
    position = inspection.positions[case.generation.turn]
    older = reversed(inspection.generations[:position])
    last = next((earlier for earlier in older if earlier.entries.get(entry.id) in earlier.active), None)
    if last is None:
        return
    following = inspection.generations[inspection.positions[last.turn] + 1 : position + 1]
    if any(entry in later.uncertain for later in following):
        out.say(f"The last reply that surely had it is {inspection.chat.label(last.turn)}.")
        return
    ran_out = any(timer.end <= following[0].clock for timer in timers_of(last, entry, STICKY_TIMER))
    ended = f", as its sticky {entry.sticky} (counted in messages) ran out" if ran_out else ""
    out.say(f"It left the prompt after {inspection.chat.label(last.turn)}{ended}.")


def _not_written(case: Case, out: Explanation) -> None:
    out.say(f"It did not exist yet: an extension wrote it after #{case.item.missing_until}.")


def _trigger(case: Case, out: Explanation) -> None:
    kind = case.generation.scan.occasion.trigger
    allowed = listed(map(quoted, case.entry.triggers), last="or")
    out.say(f'It is limited to generations of type {allowed}, and this one is "{kind}".')


def _character(case: Case, out: Explanation) -> None:
    rule = case.entry.character_filter
    assert rule
    known = case.trace.context.setup.tag_names
    tags = [f"the tag {quoted(known[tag])}" if tag in known else "a tag that this install lacks" for tag in rule.tags]
    who = listed([*map(quoted, rule.names), *dict.fromkeys(tags)], last="or")
    speaker = quoted(case.trace.context.setup.speaker.card_stem)
    out.say(
        f"Its character filter {'excludes' if rule.excludes else 'allows only'} {who}, and the speaker is {speaker}."
    )


def _delay(case: Case, out: Explanation) -> None:
    generation, delay = case.generation, case.entry.delay
    behind = clock_of(case.inspection).why_it_is_behind(generation)
    saw = f"this reply saw {generation.clock}{f', as {behind}' if behind else ''}"
    out.say(f"It is delayed until the chat has {count(delay, 'message')}, and {saw}.")
    _next_chance(case, out, "first activate", delay)


def _next_chance(case: Case, out: Explanation, verb: str, earliest: float) -> None:
    inspection, outlook = case.inspection, case.trace.context.outlook(case.entry)
    later = islice(inspection.generations, inspection.positions[case.generation.turn] + 1, None)
    chances = (each for each in later if each.clock >= earliest and outlook.is_open_at(each.turn.message, each.clock))
    clock = clock_of(inspection)
    if gate := outlook.always_shut:
        out.say(f"It cannot activate after that either ({reasons.REASONS[gate.reason].label}).")
    elif first := next(chances, None):
        out.say(f"It can {verb} at #{first.turn.message}.")
    elif never := clock.why_never(earliest):
        out.say(f"It can never {verb}, since {never}.")
    elif (opening := outlook.next_opening(max(earliest, clock.at_the_next_reply))) is not None:
        out.say(f"It can {verb} at {clock.future_reply_at(opening)}.")
    else:
        out.say(f"No later reply of this chat lets it {verb}, and it is unknown when one will.")


def _cooldown(case: Case, out: Explanation) -> None:
    inspection, generation, entry = case.inspection, case.generation, case.entry
    timers = timers_of(generation, entry, COOLDOWN_TIMER)
    out.say(f"It is cooling down, with {pin_of(generation, entry, COOLDOWN_TIMER).sentence()}.")
    if timers and timers[0].start > generation.clock:
        behind = clock_of(inspection).why_it_is_behind(generation) or "the count of messages went back"
        out.say(f"That is more than its Cooldown, because {behind}, and the cooldown waits for the count to catch up.")
    if timers and not generation.slot(entry).uncertainty:
        if began := began_at(inspection, generation, timers[0]):
            cause = "its sticky ran out" if timers[0].protected else "it was activated"
            out.say(f"The cooldown began when {cause} at #{began.turn.message}.")
        ending = clock_of(inspection).end_of(timers[0], generation)
        if ending.is_early:
            out.say(f"The cooldown {ending.words}.")
        else:
            _next_chance(case, out, "activate again", timers[0].end)


def _recursion_only(case: Case, out: Explanation) -> None:
    level = case.entry.recursion_level
    out.say(f"It is delayed until recursion{f' level {level}' if level != 1 else ''}.")
    if not any(note.kind == RECURSING for note in case.trace.passes):
        out.say("This scan had no recursion pass.")
    else:
        out.say("The scan reached its limit of recursion steps before that level opened.")


def _no_match(case: Case, out: Explanation) -> None:
    entry, item = case.entry, case.item
    depth = case.trace.passes[-1].depth_of(item)
    if depth <= 0:
        out.say("Its scan depth is 0, so no text is searched for its keys.")
    else:
        numbers = [part.message for part in case.trace.messages(depth)]
        ends = " to ".join(f"#{number}" for number in dict.fromkeys((*numbers[-1:], *numbers[:1])))
        span = f" ({ends})" if ends else ""
        keys = listed(map(quoted, entry.keys), last="or")
        out.say(f"No key matched: {keys} is not in the last {count(len(numbers), 'message')}{span}.")
    out.near_misses = near_misses(case.trace, item, case.trace.context.keys_of(item.entry))
    if sentence := about_its_script(case):
        out.say(sentence)
        out.needs_other_keys = True


def _secondary(case: Case, out: Explanation) -> None:
    entry, item, during = case.entry, case.item, case.decision.during
    out.hits = find_hits(case.trace, item, during)[:1]
    found = find_hits(case.trace, item, during, secondary=True)
    found_keys = {hit.key for hit in found}
    missing = [pair for pair in case.trace.context.keys_of(item.entry, secondary=True) if pair[0] not in found_keys]
    start = out.hits[0].sentence() if out.hits else "a key was found"
    names = [quoted(key) for key, _ in missing]
    if entry.logic == Logic.ANY:
        out.say(f"{start}, but it also needs the secondary key {listed(names, last='or')}, which is missing.")
    elif entry.logic == Logic.ALL:
        out.say(f"{start}, but it needs all of its secondary keys, and lacks {listed(names)}.")
    else:
        rule = "none" if entry.logic == Logic.NONE else "not all"
        seen = listed([hit.sentence() for hit in found], 3)
        out.say(f"{start}, but {rule} of its secondary keys may be present, and {seen}.")
        out.hits += found
    if entry.logic in (Logic.ANY, Logic.ALL):
        out.near_misses = near_misses(case.trace, item, missing)


def _as_candidate(case: Case, out: Explanation) -> str:
    if case.entry.constant or is_held(case.generation, case.entry):
        return "it is constant" if case.entry.constant else "it is sticky"
    out.hits = find_hits(case.trace, case.item, case.decision.during)[:1]
    return out.hits[0].sentence() if out.hits else "it was a candidate"


def _group(case: Case, out: Explanation) -> None:
    removal = case.decision.removal
    assert removal
    group, rival = quoted(removal.group), quoted(removal.rival.name) if removal.rival else "another member"
    weightless = "its weight is 0, so " if case.entry.group_weight <= 0 else ""
    outcomes = {
        groups.STICKY_RIVAL: f"{rival} is sticky and holds the group {group}",
        groups.OWN_COOLDOWN: f"the group {group} drops members whose cooldown is running, and its own is",
        groups.SCORE: f"{rival} won the group {group} with a score of {removal.scores[1]} to {removal.scores[0]}",
        groups.TAKEN: f"{rival} had already won the group {group} in an earlier pass",
        groups.PRIORITY: f"{rival} is prioritized and won the group {group}",
        groups.DRAW: f"{weightless}{rival} won the draw of the group {group}",
        groups.BYSTANDER: f"it was the last candidate when the group {group} removed {rival} a second time",
    }
    out.say(f"{_as_candidate(case, out)}, but {outcomes[removal.rule]}.")
    if removal.rule == groups.OWN_COOLDOWN:
        out.quirk = "the cooldown starts together with sticky, and a group removes cooling members even while sticky."
        out.near_misses = [NearMiss("Without a cooldown it would stay.", fix=make_change(case.entry, "cooldown", 0))]
    elif removal.rule == groups.BYSTANDER:
        out.quirk = BYSTANDER_QUIRK
    elif removal.rule == groups.TAKEN and case.entry.group_override:
        out.quirk = "a group is settled in the first pass that meets it, so priority does not help a later member."


def _probability(case: Case, out: Explanation) -> None:
    outcome = (
        f"it lost its {case.entry.chance}% roll"
        if case.entry.chance > 0
        else "its probability is 0%, which always loses"
    )
    out.say(f"{_as_candidate(case, out)}, but {outcome}.")


def _budget(case: Case, out: Explanation) -> None:
    limit = case.trace.context.token_budget
    start = _as_candidate(case, out)
    line = next((line for line in case.trace.budget if line.overflows == YES and line.total), None)
    tokens = line and line.tokens()
    if line is None or tokens is None:
        out.say(f"{start}, but the budget of {limit:,} tokens had no room for it.")
        return
    total = f"{'' if tokens[0] == tokens[1] else 'at least '}{tokens[0]:,}"
    if line.entry is case.entry:
        out.say(f"{start}, but it takes the total to {total} tokens, which must stay below the budget of {limit:,}.")
        return
    out.say(
        f"{start}, but {quoted(line.entry.name)} had already overflowed the budget, at {total} of {limit:,} tokens."
    )
    out.quirk = "the first overflow ends the list, even for constants and for entries small enough to fit."


_WORKED_OUT = {
    reasons.NOT_LISTED: _not_written,
    reasons.TRIGGER: _trigger,
    reasons.CHARACTER: _character,
    reasons.DELAY: _delay,
    reasons.COOLDOWN: _cooldown,
    reasons.RECURSION_ONLY: _recursion_only,
    reasons.NO_MATCH: _no_match,
    reasons.SECONDARY: _secondary,
    reasons.GROUP: _group,
    reasons.PROBABILITY: _probability,
    reasons.BUDGET: _budget,
}
