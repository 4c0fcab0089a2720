"""Sentences for entries that were active, or may have been."""

from lorebook_tui.analysis.display.fired import display_of
from lorebook_tui.analysis.explain.clock import clock_of
from lorebook_tui.analysis.explain.evidence import Hit, find_hits, locate
from lorebook_tui.analysis.explain.explanation import BYSTANDER_QUIRK, Case, Explanation
from lorebook_tui.analysis.explain.timer_status import began_at, pin_of, timers_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import Entry, Logic
from lorebook_tui.models.planned_scan import INJECT, PERSONA, SUMMARY
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.causes import Causes
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.groups import BYSTANDER, DRAW
from lorebook_tui.replay.scan.state import WIDENING
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.replay.text.terms import UNKNOWN, PlainTerm, RegexTerm
from lorebook_tui.replay.timers.running import STICKY_TIMER
from lorebook_tui.replay.truth import MAYBE, YES

_LONGEST_CHAIN = 12
_WHY_UNCERTAIN = {
    INJECT: "which is scanned, but the chat does not say when it was injected",
    PERSONA: "which is not scanned in the first generation after the page is loaded",
    SUMMARY: "and this swipe may have been made before or after the summary was rewritten",
}


def deciding_hit(inspection: Inspection, generation: Generation, entry: Entry) -> Hit | None:
    trace = inspection.trace(generation)
    decision = trace.decisions[entry]
    if generation.active.get(entry, decision.reason) == reasons.RECURSION and (
        cause := Causes(generation).puller(entry)
    ):
        return locate(cause.key, cause.term, cause.parts, YES)
    return next(iter(find_hits(trace, trace.context.listed[entry], decision.during)), None)


def mentioned_again(case: Case) -> Hit | None:
    """A key in a message that has come since the generation before."""
    previous = case.inspection.previous(case.generation.turn)
    since = previous.turn.message if previous else 0
    hits = find_hits(case.trace, case.item, case.trace.passes[0])
    return next(
        (hit for hit in hits if hit.part and hit.part.source == MESSAGE and (hit.part.message or 0) >= since), None
    )


def _source_entry(hit: Hit | None) -> Entry | None:
    return hit.part.entry if hit and hit.part else None


def explain_active(case: Case, out: Explanation) -> None:
    if sentence := reasons.REASONS[out.reason].sentence:
        out.say(sentence)
    elif out.reason == reasons.STICKY:
        _held(case, out)
    else:
        _triggered(case, out)
    if case.entry.sticky and out.reason not in (reasons.STICKY, reasons.CONSTANT, reasons.FORCED):
        _sticky_ahead(case, out)


def _triggered(case: Case, out: Explanation) -> None:
    during = case.decision.during
    out.hits = find_hits(case.trace, case.item, during)
    if not out.hits:
        return
    first = out.hits[0]
    out.say(first.sentence() + ".")
    _say_if_hidden(case.inspection, first, out)
    if case.entry.selective:
        secondary = find_hits(case.trace, case.item, during, secondary=True)
        if case.entry.logic in (Logic.ANY, Logic.ALL):
            out.hits += secondary
            holds = "may hold" if any(hit.truth == MAYBE for hit in secondary) else "hold"
            out.say(f"Secondary keys {holds} too: {listed([hit.sentence() for hit in secondary], 3)}.")
        elif absent := [quoted(key) for key in case.entry.secondary_keys if all(hit.key != key for hit in secondary)]:
            out.say(f"Its secondary rule holds, as {listed(absent, last='or')} was not found.")
    if during.kind == WIDENING:
        out.say(f"Minimum activations had widened the scan to {count(during.depth, 'message')}.")
    if reasons.RECURSION in (out.reason, case.decision.reason):
        _chain(case, out)
    _matching_quirk(case, first, out)


def _say_if_hidden(inspection: Inspection, hit: Hit, out: Explanation) -> None:
    """The scan reads the stored text, so the user may see no cause at all."""
    messages = inspection.chat.messages
    number = hit.part.message if hit.part and hit.part.source == MESSAGE else None
    if number is None or number >= len(messages) or not hit.words:
        return
    if hiding := display_of(inspection).what_hides(messages[number], hit.term):
        out.say(f"You cannot see that word in #{number}: {hiding.cause}. {hiding.cure}".strip())


def _chain(case: Case, out: Explanation) -> None:
    """Follow the recursion back to the chat."""
    trace = case.trace
    source = _source_entry(deciding_hit(case.inspection, case.generation, case.entry))
    seen = {case.entry}
    while source and source not in seen and len(seen) <= _LONGEST_CHAIN:
        seen.add(source)
        decision, name = trace.decisions[source], quoted(source.name)
        if decision.reason == reasons.BUDGET:
            out.say(f"{name} was cut by the budget.")
            out.quirk = "an entry that the budget cuts still feeds recursion."
        hit = None
        if source in case.generation.uncertain:
            out.say(f"{name} is itself uncertain.")
        elif decision.reason in (reasons.CONSTANT, reasons.FORCED, reasons.STICKY):
            out.say(f"{name} was in because it is {decision.reason}.")
        elif hit := deciding_hit(case.inspection, case.generation, source):
            out.say(f"{name} came in because {hit.sentence()}.")
            out.hits.append(hit)
        source = _source_entry(hit)


def _matching_quirk(case: Case, hit: Hit, out: Explanation) -> None:
    if not hit.key.strip():
        out.quirk = "a key of only spaces is trimmed to nothing, and nothing is found everywhere."
    if not hit.part or not hit.span:
        return
    text, (start, end) = hit.part.segment.text, hit.span
    if hit.part.source == MESSAGE and case.trace.context.settings.include_names and end <= text.find(": "):
        out.say("That is the speaker's name, which is scanned with every message.")
    if hit.part.entry and (wrapper := case.trace.context.setup.wrapper) and end <= text.find(">\n"):
        out.say(f"That is in the tag which {wrapper.owner} wraps around each entry, with its name and keys.")
    if hit.inside and not case.item.whole_words:
        is_only_way = all(other.inside for other in out.hits if other.key in case.entry.keys)
        # Whole Words knows only ASCII, and does not apply to a phrase.
        would_stop = " " not in hit.key.strip() and hit.inside.isascii()
        cure = "; Whole Words would stop it" if would_stop else ""
        out.say(f"That hit is inside the longer word {quoted(hit.inside)}{cure}.")
        if would_stop and is_only_way:
            out.remedies.append(make_change(case.entry, "matchWholeWords", True))
    touching = text[start - 1 : start] + text[end : end + 1]
    if isinstance(hit.term, PlainTerm) and case.item.whole_words and any(map(str.isalnum, touching)):
        out.quirk = (
            "whole-word matching knows only the letters A to Z, so this key matches inside a longer word."
            if hit.term.whole_words
            else "whole-word matching does not apply to a key with a space in it."
        )


def _sticky_ahead(case: Case, out: Explanation) -> None:
    generation, entry = case.generation, case.entry
    if generation.slot(entry).uncertainty:
        out.say("It may also have been held by sticky; either way it is in.")
        return
    for timer in timers_of(generation, entry, STICKY_TIMER):
        ending = clock_of(case.inspection).end_of(timer, generation)
        out.say(f"That starts sticky {entry.sticky}, counted in messages, which {ending.words}.")


def _held(case: Case, out: Explanation) -> None:
    inspection, generation, entry = case.inspection, case.generation, case.entry
    timers = timers_of(generation, entry, STICKY_TIMER)
    left = pin_of(generation, entry).sentence()
    if generation.slot(entry).uncertainty or not timers:
        out.countdown = f"It is held by sticky, with {left}; when that began is uncertain."
        out.say(out.countdown)
        return
    began = began_at(inspection, generation, timers[0])
    since = f"#{began.turn.message}" if began else inspection.story.time_before_its_scans
    ending = clock_of(inspection).end_of(timers[0], generation)
    out.countdown = f"It is held by sticky since {since}, with {left}; that {ending.words}."
    out.say(out.countdown)
    is_keyed = began and began.active.get(entry) in (reasons.KEY, reasons.RECURSION)
    if began and is_keyed and (hit := deciding_hit(inspection, began, entry)):
        inside = f", inside the longer word {quoted(hit.inside)}" if hit.inside else ""
        out.say(f"It began when {hit.sentence()}{inside}.")
        _say_if_hidden(inspection, hit, out)
        out.hits.append(hit)
    if again := mentioned_again(case):
        out.say(f"{quoted(again.key)} is mentioned again in {again.place}, but a mention never renews a running timer.")
        out.hits.append(again)


def explain_uncertain(case: Case, out: Explanation) -> None:
    if out.reason == reasons.VECTOR:
        out.say("No key brought it in, but Vector Storage may have added it by similarity, which no file records.")
        return
    hits = find_hits(case.trace, case.item, case.decision.during)
    has_split_timers = len(case.trace.held.get(case.item, ())) > 1
    if has_split_timers and case.decision.reason == reasons.STICKY:
        out.say("It is held by sticky only if an earlier, uncertain activation took place.")
    elif has_split_timers:
        out.say("Its timers hang on an earlier, uncertain activation.")
    if hits and hits[0].truth != MAYBE and case.decision.reason != reasons.STICKY:
        _triggered(case, out)
    if say_why := _CAUSES_OF_UNCERTAINTY.get(out.reason):
        say_why(case, hits, out)
    elif hits and hits[0].truth == MAYBE and _source_entry(hits[0]):
        out.hits = hits[:1]
        out.say(f"{hits[0].sentence()}, which is itself uncertain.")
    elif not out.sentences or not (has_split_timers or any(hit.truth == MAYBE for hit in out.hits)):
        out.say("Whether the scan went on to the pass that finds it depends on uncertain entries.")


def _roll(case: Case, hits: list[Hit], out: Explanation) -> None:
    if case.item.groups and case.item.uses_scoring and case.entry not in case.generation.plain_rolls:
        out.say(
            f"The group {quoted(case.entry.group)} goes by score before any roll. A member that is outscored is a "
            "candidate only in a later recursion pass, and only if those above it lost their rolls."
        )
    out.say(f"Each time it is a candidate it has a {case.entry.chance}% chance, and the roll is not saved.")


def _draw(case: Case, hits: list[Hit], out: Explanation) -> None:
    removal = case.decision.removal
    if removal and removal.rule == BYSTANDER:
        out.say(f"It may have been the last candidate when the group {quoted(removal.group)} removed a member twice.")
        out.quirk = BYSTANDER_QUIRK
        return
    rival = f" with {quoted(removal.rival.name)}" if removal and removal.rival else ""
    how = "a draw that is not saved" if not removal or removal.rule == DRAW else "an uncertain entry"
    out.say(f"It shares the group {quoted(case.entry.group)}{rival}; {how} decides.")


def _injected_text(case: Case, hits: list[Hit], out: Explanation) -> None:
    where = next((hit.part.source for hit in hits if hit.part and hit.part.uncertainty == reasons.INJECTED), "")
    key = f"The key {quoted(hits[0].key)}" if hits else "A key"
    why = _WHY_UNCERTAIN.get(where, "which may not have been there")
    out.say(f"{key} is in the {where or 'injected text'}, {why}.")


def _slow_regex(case: Case, hits: list[Hit], out: Explanation) -> None:
    slow = [hit.key for hit in hits if isinstance(hit.term, RegexTerm) and hit.term.pattern.timed_out]
    what = f"The regular expression {quoted(slow[0])}" if slow else "A regular expression that it depends on"
    out.say(f"{what} ran too long and was cut off.")


def _macro(case: Case, hits: list[Hit], out: Explanation) -> None:
    context = case.trace.context
    keys = context.keys_of(case.entry) + context.keys_of(case.entry, secondary=True)
    if problem := context.text_of(case.entry).problem:
        out.say(f"What it sends cannot be worked out: {problem}.")
    elif unknown := [quoted(key) for key, term in keys if term is UNKNOWN]:
        out.say(f"The key {listed(unknown)} holds a macro whose value is not in the files.")
    else:
        out.say(f"A key may be in {hits[0].place if hits else 'the scanned text'}, which is not known in full.")


def _near_the_budget(case: Case, hits: list[Hit], out: Explanation) -> None:
    context = case.trace.context
    guessed = case.inspection.guesses.generation(case.generation)
    lines = [line for line in case.inspection.trace(guessed).budget if line.total]
    overflow = next((line for line in lines if line.overflows == YES), None)
    own = next((line for line in lines if line.entry is case.entry), None)
    if (line := own or overflow) and (total := line.tokens()):
        point = "it" if line is own else quoted(line.entry.name)
        out.say(f"With {point} the total is probably {sum(total) // 2:,} of {context.token_budget:,} tokens.")
    if context.counter.is_exact:
        out.say("The room left depends on uncertain entries.")
    else:
        out.say(f"Token counts are {context.counter.description}.")


_CAUSES_OF_UNCERTAINTY = {
    reasons.PROBABILITY: _roll,
    reasons.GROUP: _draw,
    reasons.BUDGET: _near_the_budget,
    reasons.INJECTED: _injected_text,
    reasons.REGEX_TIMEOUT: _slow_regex,
    reasons.MACRO: _macro,
}
