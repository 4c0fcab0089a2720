"""Entries that do not behave as their author probably meant."""

from collections.abc import Iterator
from functools import partial

from lorebook_tui.analysis.explain.clock import clock_of
from lorebook_tui.analysis.explain.pitfalls import binding_limit, cure_for_a_cut, to_the_newest_messages
from lorebook_tui.analysis.explain.timer_status import is_held, timers_of
from lorebook_tui.analysis.explain.why import explain, label
from lorebook_tui.analysis.findings.book_input import is_heading
from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import (
    BUDGET_CUT,
    CANNOT_FIRE,
    NEVER_FIRED,
    NOT_INSERTED,
    STICKY_DROPPED,
    Finding,
    of_entry,
    replies,
)
from lorebook_tui.analysis.naming.words import is_most
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.loading.extensions.registry import what_it_can_do
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import about, count, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.outline import Outline
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.replay.text.terms import Segment
from lorebook_tui.replay.timers.running import STICKY_TIMER
from lorebook_tui.replay.truth import YES

# A key that is a name is reported if its entry is active in this share of the generations.
_NEARLY_ALWAYS = 0.8
# An entry that was dropped the last so many times that it was active counts as usually dropped.
_IN_A_ROW = 3
# With fewer messages than this in its context, a model loses the thread.
_FEW_MESSAGES = 20


def _cut_by_the_budget(story: Story, generation: Generation) -> Iterator[EntryId]:
    # Where token counts are approximate the rules leave a cut open, and the reply's record settles it.
    record = story.chat.swipe(generation.turn).record
    if isinstance(record, Record) and not story.altered:
        for entry, uncertainty in (*generation.uncertain.items(), *generation.overruled.items()):
            if uncertainty == reasons.BUDGET and entry not in generation.cut and entry.id not in record.active:
                yield entry.id
    yield from (entry.id for entry, why in generation.cut.items() if why == reasons.BUDGET)


@in_chat(BUDGET_CUT, 110, "Cut by the budget", "Cut what wastes the room, or raise the budget.", explains_silence=True)
def _budget_cuts(subject: ChatCheckInput) -> Iterator[Finding]:
    for entry_id, generations in subject.grouped(partial(_cut_by_the_budget, subject.story)).items():
        entry, turns, last = subject.story.entries[entry_id], turns_of(generations), generations[-1]
        text = (
            f"{', a constant,' if entry.constant else ''} is cut by the budget of {last.context.token_budget:,} "
            f"tokens at {replies(turns)}."
        )
        yield of_entry(entry, text, turns=turns)._replace(cure=cure_for_a_cut(last, entry))


@in_chat("fills_context", 108, "Lore crowds out the chat", "Lower Context %, or raise Context Size.")
def _fills_the_context(subject: ChatCheckInput) -> Iterator[Finding]:
    last = [subject.inspection.outline(each) for each in subject.generations[-_IN_A_ROW:]]
    if not last or not all(map(_is_crowded_by_lore, last)):
        return
    outline = last[-1]
    generation, kept = outline.generation, len(outline.messages())
    context = generation.context
    largest = sorted(outline.sent, key=lambda entry: -context.tokens([entry]))[:3]
    names = listed(f"{one_line(entry.name, 30)} ({context.tokens([entry]):,})" for entry in largest)
    text = (
        f"At #{generation.turn.message} the lore takes {about(outline.tokens, context.counter.is_exact)} tokens of a "
        f"context of {context.settings.context:,}, so the model reads only {'' if outline.is_oldest_sure else 'about '}"
        f"{kept:,} of the chat's {count(generation.clock, 'message')}. The largest: {names}. Shorten those, lower "
        f"{binding_limit(context.settings)}, or raise Context Size."
    )
    if not kept:
        text += ' With no room for a message, SillyTavern says "Mandatory prompts exceed the context size".'
    turns = turns_of(each.generation for each in last)
    yield Finding(None, turns, text, is_problem=kept < _FEW_MESSAGES, book=largest[0].book)


def _is_crowded_by_lore(outline: Outline) -> bool:
    settings = outline.generation.context.settings
    room = (settings.context or 0) - settings.response_length
    return room > 0 and is_most(outline.tokens, room) and outline.is_history_cut


@in_chat(NOT_INSERTED)
def _usually_dropped(subject: ChatCheckInput) -> Iterator[Finding]:
    """What keeps an entry out of every prompt is found in the book. This is for what only play shows."""
    outline = subject.inspection.outline

    def dropped(generation: Generation) -> list[EntryId]:
        found = outline(generation).dropped.items()
        return [entry.id for entry, drop in found if drop.cure and not drop.is_lasting and entry in generation.active]

    for entry_id, generations in subject.grouped(dropped).items():
        active = subject.active[entry_id]
        # A chat only grows, so what a full context drops now it will go on dropping.
        is_so_now = len(active) >= _IN_A_ROW and generations[-_IN_A_ROW:] == active[-_IN_A_ROW:]
        if 2 * len(generations) > len(active) or is_so_now:
            last = outline(generations[-1])
            entry, drop = next((each, why) for each, why in last.dropped.items() if each.id == entry_id)
            is_sure = any(entry not in outline(each).doubts for each in generations)
            text = (
                f" was active in {count(len(active), 'generation')}, but in {len(generations):,} of them it "
                f"{'' if is_sure else 'probably '}did not reach the model: {drop.cause}. {drop.cure}"
            )
            fixes = to_the_newest_messages(entry) if drop.is_of_its_place else ()
            is_problem = drop.is_of_its_place and (is_sure or len(generations) >= _IN_A_ROW)
            yield of_entry(entry, text, *fixes, turns=turns_of(generations), is_problem=is_problem)


def _held_but_dropped(generation: Generation) -> list[EntryId]:
    return [entry.id for entry, why in generation.cut.items() if why == reasons.GROUP and is_held(generation, entry)]


@in_chat(STICKY_DROPPED)
def _sticky_dropped_by_group(subject: ChatCheckInput) -> Iterator[Finding]:
    for entry_id, generations in subject.grouped(_held_but_dropped).items():
        entry, turns = subject.story.entries[entry_id], turns_of(generations)
        quirk = explain(subject.inspection, generations[0], entry).quirk
        text = f" drops out at {replies(turns)}, inside its own sticky window. This is a SillyTavern quirk: {quirk}"
        if entry.cooldown and entry.group:
            fix = make_change(entry, "cooldown", 0)
            yield of_entry(entry, f"{text} Remove its cooldown or its group.", fix, turns=turns)
        else:
            yield of_entry(entry, f"{text} Keep each entry to one group.", turns=turns)


@in_chat("sticky_no_effect", 230, "Sticky too short to matter", "Sticky counts messages; raise it.", is_fix_clear=False)
def _sticky_without_effect(subject: ChatCheckInput) -> Iterator[Finding]:
    step = clock_of(subject.inspection).usual_step
    for entry_id, generations in subject.active.items():
        entry = subject.story.entries[entry_id]
        if entry.sticky <= 0 or entry.constant or any(is_held(generation, entry) for generation in generations):
            continue
        wasted = [generation for generation in generations if _ends_before_next_reply(subject, generation, entry)]
        if wasted:
            longer = max(2 * step + 1, int(entry.sticky) + step)
            text = (
                f": sticky {entry.sticky} adds nothing here: it counts messages, and each "
                f"exchange is {step}, so it ran out straight after {replies(turns_of(wasted))}. "
                f"{'All it does is put off the cooldown. ' if entry.cooldown else ''}"
                f"Use {longer} to hold it for two more replies."
            )
            yield of_entry(entry, text, make_change(entry, "sticky", longer), turns=turns_of(wasted))


def _ends_before_next_reply(subject: ChatCheckInput, generation: Generation, entry: Entry) -> bool:
    position = subject.inspection.positions[generation.turn] + 1
    is_last = position == len(subject.generations)
    clock = clock_of(subject.inspection).at_the_next_reply if is_last else subject.generations[position].clock
    timers = timers_of(generation, entry, STICKY_TIMER)
    return bool(timers) and all(timer.end + timer.spread <= clock for timer in timers)


@in_chat(CANNOT_FIRE)
def _delay_out_of_reach(subject: ChatCheckInput) -> Iterator[Finding]:
    """The book's own check knows of Message Limit. This is for a clock that only play shows to stop."""
    ceiling = clock_of(subject.inspection).ceiling
    if ceiling is None or subject.story.setup.scan.message_limit:
        return
    for entry in subject.story.shelf.entries.values():
        if entry.delay > ceiling.clock and not entry.disabled:
            says = f" can never fire: its Delay is {entry.delay}, but {ceiling.cause}. Lower its Delay."
            yield of_entry(entry, says, make_change(entry, "delay", ceiling.clock))


@in_chat("key_is_name", 240, "Key is a speaker's name", "Change the key, or turn off Include Names.")
def _names_as_keys(subject: ChatCheckInput) -> Iterator[Finding]:
    names = {message.name: Segment(f"{message.name}:") for message in subject.inspection.chat.messages}
    for entry, (_, context) in subject.listed.items():
        generations = subject.active.get(entry.id, [])
        if context.outlook(entry).needs_no_key or len(generations) < max(2, _NEARLY_ALWAYS * len(subject.generations)):
            continue
        could_match = any(term.test(text) == YES for _, term in context.keys_of(entry) for text in names.values())
        if could_match and (match := _name_matched(subject, entry, generations[-1], names)):
            key, name = match
            text = (
                f" is active in {len(generations):,} of {len(subject.generations):,} "
                f"generations because its key {quoted(key)} matches the speaker's name {quoted(name)}, "
                "which is scanned with every message. Make it constant if that is meant; if not, change the key "
                "or turn off Include Names."
            )
            yield of_entry(entry, text, make_change(None, "include_names", False), turns=turns_of(generations))


def _name_matched(
    subject: ChatCheckInput, entry: Entry, generation: Generation, names: dict[str, Segment]
) -> tuple[str, str] | None:
    """A key, and the name that it matches of someone whose message this generation scanned."""
    trace, messages = subject.inspection.trace(generation), subject.inspection.chat.messages
    item = trace.context.listed.get(entry)
    if item is None or not generation.context.settings.include_names:
        return None
    scanned = trace.scanned_parts(item, trace.passes[0])
    speakers = [messages[part.message].name for part in scanned if part.source == MESSAGE and part.message is not None]
    keys = [(key, term) for key, term in trace.context.keys_of(item.entry) if trim(key)]
    return next(((key, name) for key, term in keys for name in speakers if term.test(names[name]) == YES), None)


@in_chat(NEVER_FIRED)
def _never_fired(subject: ChatCheckInput) -> Iterator[Finding]:
    if not subject.generations:
        return
    doubtful = {entry.id for generation in subject.generations for entry in generation.uncertain}
    for entry in subject.listed:
        if entry.id not in subject.active and entry.id not in doubtful and not is_heading(entry):
            last = subject.generations[-1]
            advice = (
                "It may be found by similarity."
                if entry in last.context.searched
                else "If it should have, pick it at that reply to see why."
            )
            text = (
                f" never fired in {count(len(subject.generations), 'generation')} "
                f"(at #{last.turn.message}: {label(subject.inspection, last, entry)}). {advice}"
            )
            yield of_entry(entry, text, is_problem=False)


@in_chat(
    "not_modelled", 250, "Extensions that are not modelled", "Take the replay's answers with care.", is_of_the_past=True
)
def _not_modelled(subject: ChatCheckInput) -> Iterator[Finding]:
    if all(generation.record for generation in subject.generations):
        return
    for name in subject.story.not_modelled:
        yield Finding(None, (), f"{what_it_can_do(name)} The companion would record it.", is_problem=False)


# A record holds the books and the scan's settings, but not the cards or the regex scripts.
_WHY_DIFFERENT = "An extension may have changed the scan, or a card or a regex script was edited since."


@in_chat("record_differs", 260, "Sent otherwise than the rules say", _WHY_DIFFERENT, is_of_the_past=True)
def _record_differs(subject: ChatCheckInput) -> Iterator[Finding]:
    def outside(generation: Generation) -> list[EntryId]:
        differing = [entry.id for entry, why in generation.overruled.items() if why == reasons.OUTSIDE]
        return [] if differing and generation.scan.gaps else differing

    for entry_id, generations in subject.grouped(outside).items():
        turns = turns_of(generations)
        text = f": the record and the rules differ at {replies(turns)}. {_WHY_DIFFERENT}"
        yield of_entry(subject.story.entries[entry_id], text, turns=turns, is_problem=False)
