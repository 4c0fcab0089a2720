"""Entries that do not behave as their author probably meant."""

from collections.abc import Iterator
from typing import cast

from lorebook_tui.analysis.explain.pitfalls import cure_for_a_cut
from lorebook_tui.analysis.explain.timer_status import is_held, timers_of, usual_step
from lorebook_tui.analysis.explain.why import explain, label
from lorebook_tui.analysis.findings.book_input import is_heading
from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import Finding, replies
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.extension import what_it_can_do
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.replay.text.terms import Segment
from lorebook_tui.replay.timers.running import STICKY_TIMER
from lorebook_tui.replay.truth import YES

# A key that is a name is reported if its entry is active in this share of the generations.
_NEARLY_ALWAYS = 0.8


def _cut_by(play: ChatCheckInput, reason: str, only_sticky: bool = False) -> Iterator[tuple[Entry, list[Generation]]]:
    def cut(generation: Generation) -> Iterator[EntryId]:
        # Where token counts are approximate the rules leave a cut open, and the reply's record settles it.
        record = play.story.chat.swipe(generation.turn).record
        for entry, doubt in (
            (*generation.uncertain.items(), *generation.overruled.items()) if isinstance(record, Record) else ()
        ):
            if (
                doubt == reason == reasons.BUDGET
                and entry not in generation.cut
                and entry.id not in cast(Record, record).active
                and not play.story.altered
            ):
                yield entry.id
        for entry, why in generation.cut.items():
            if why == reason and (not only_sticky or is_held(generation, entry)):
                yield entry.id

    for entry_id, generations in play.grouped(cut).items():
        yield play.story.entries[entry_id], generations


@in_chat(
    "budget_cut", 110, "Cut by the budget", "Cut what wastes the room, or raise the budget.", explains_silence=True
)
def _budget_cuts(play: ChatCheckInput) -> Iterator[Finding]:
    for entry, generations in _cut_by(play, reasons.BUDGET):
        limit = generations[-1].context.settings.token_budget
        turns = turns_of(generations)
        text = (
            f"{one_line(entry.name)}{', a constant,' if entry.constant else ''} is cut by the budget of {limit:,} "
            f"tokens at {replies(turns)}. {cure_for_a_cut(generations[-1], entry)}"
        )
        yield Finding(entry.id, turns, text)


@in_chat(
    "sticky_dropped_by_group",
    100,
    "Sticky, but dropped by its group",
    "Clear its Cooldown or Inclusion Group.",
    is_fix_clear=False,
)
def _sticky_dropped_by_group(play: ChatCheckInput) -> Iterator[Finding]:
    for entry, generations in _cut_by(play, reasons.GROUP, only_sticky=True):
        turns = turns_of(generations)
        quirk = explain(play.inspection, generations[0], entry).quirk
        is_own = bool(entry.cooldown and entry.group)
        advice = "Remove its cooldown or its group." if is_own else "Keep each entry to one group."
        text = (
            f"{one_line(entry.name)} drops out at {replies(turns)}, inside its own sticky window. "
            f"This is a SillyTavern quirk: {quirk} {advice}"
        )
        fix = make_change(entry, "cooldown", 0) if is_own else None
        yield Finding(entry.id, turns, text, fix=fix)


@in_chat("sticky_no_effect", 230, "Sticky too short to matter", "Sticky counts messages; raise it.", is_fix_clear=False)
def _sticky_without_effect(play: ChatCheckInput) -> Iterator[Finding]:
    step = usual_step(play.inspection)
    for entry_id, generations in play.active.items():
        entry = play.story.entries[entry_id]
        if entry.sticky <= 0 or entry.constant or any(is_held(generation, entry) for generation in generations):
            continue
        wasted = [generation for generation in generations if _ends_before_next_reply(play, generation, entry)]
        if wasted:
            longer = max(2 * step + 1, int(entry.sticky) + step)
            text = (
                f"{one_line(entry.name)}: sticky {entry.sticky} adds nothing here: it counts messages, and each "
                f"exchange is {step}, so it ran out straight after {replies(turns_of(wasted))}. "
                f"{'All it does is put off the cooldown. ' if entry.cooldown else ''}"
                f"Use {longer} to hold it for two more replies."
            )
            yield Finding(entry_id, turns_of(wasted), text, fix=make_change(entry, "sticky", longer))


def _ends_before_next_reply(play: ChatCheckInput, generation: Generation, entry: Entry) -> bool:
    position = play.inspection.positions[generation.turn] + 1
    is_last = position == len(play.generations)
    clock = generation.clock + usual_step(play.inspection) if is_last else play.generations[position].clock
    timers = timers_of(generation, entry, STICKY_TIMER)
    return bool(timers) and all(timer.end + timer.spread <= clock for timer in timers)


@in_chat("key_is_name", 240, "Key is a speaker's name", "Change the key, or turn off Include Names.")
def _names_as_keys(play: ChatCheckInput) -> Iterator[Finding]:

    names = {message.name: Segment(f"{message.name}:") for message in play.inspection.chat.messages}
    for entry, (_, context) in play.listed.items():
        generations = play.active.get(entry.id, [])
        if context.outlook(entry).needs_no_key or len(generations) < max(2, _NEARLY_ALWAYS * len(play.generations)):
            continue
        could_match = any(term.test(text) == YES for _, term in context.keys_of(entry) for text in names.values())
        if could_match and (match := _name_matched(play, entry, generations[-1], names)):
            text = (
                f"{one_line(entry.name)} is active in {len(generations):,} of {len(play.generations):,} "
                f"generations because its key {quoted(match[0])} matches the speaker's name {quoted(match[1])}, "
                "which is scanned with every message. Make it constant if that is meant; if not, change the key "
                "or turn off Include Names."
            )
            fix = make_change(None, "include_names", False)
            yield Finding(entry.id, turns_of(generations), text, fix=fix)


def _name_matched(
    play: ChatCheckInput, entry: Entry, generation: Generation, names: dict[str, Segment]
) -> tuple[str, str] | None:
    """A key, and the name that it matches of someone whose message this generation scanned."""
    trace, messages = play.inspection.trace(generation), play.inspection.chat.messages
    item = trace.context.listed.get(entry)
    if item is None or not generation.context.settings.include_names:
        return None
    scanned = trace.scanned_parts(item, trace.passes[0])
    speakers = [messages[part.message].name for part in scanned if part.source == MESSAGE and part.message is not None]
    keys = [(key, term) for key, term in trace.context.keys_of(item.entry) if trim(key)]
    return next(((key, name) for key, term in keys for name in speakers if term.test(names[name]) == YES), None)


@in_chat("never_fired")
def _never_fired(play: ChatCheckInput) -> Iterator[Finding]:
    if not play.generations:
        return
    doubtful = {entry.id for generation in play.generations for entry in generation.uncertain}
    for entry in play.listed:
        if entry.id not in play.active and entry.id not in doubtful and not is_heading(entry):
            last = play.generations[-1]
            advice = (
                "It may be found by similarity."
                if entry in last.context.searched
                else "If it should have, pick it at that reply to see why."
            )
            text = (
                f"{one_line(entry.name)} never fired in {count(len(play.generations), 'generation')} "
                f"(at #{last.turn.message}: {label(play.inspection, last, entry)}). {advice}"
            )
            yield Finding(entry.id, (), text, is_problem=False)


@in_chat(
    "not_modelled", 250, "Extensions that are not modelled", "Take the replay's answers with care.", is_of_the_past=True
)
def _not_modelled(play: ChatCheckInput) -> Iterator[Finding]:
    for name in () if all(generation.record for generation in play.generations) else play.story.not_modelled:
        yield Finding(None, (), f"{what_it_can_do(name)} The companion would record it.", is_problem=False)


# A record holds the books and the scan's settings, but not the cards or the regex scripts.
_WHY_DIFFERENT = "An extension may have changed the scan, or a card or a regex script was edited since."


@in_chat("record_differs", 260, "Sent otherwise than the rules say", _WHY_DIFFERENT, is_of_the_past=True)
def _record_differs(play: ChatCheckInput) -> Iterator[Finding]:
    def outside(generation: Generation) -> list[EntryId]:
        differing = [entry.id for entry, why in generation.overruled.items() if why == reasons.OUTSIDE]
        return [] if differing and play.story.gaps_of(generation.scan) else differing

    for entry_id, generations in play.grouped(outside).items():
        name, turns = one_line(play.story.entry_names[entry_id]), turns_of(generations)
        text = f"{name}: the record and the rules differ at {replies(turns)}. {_WHY_DIFFERENT}"
        yield Finding(entry_id, turns, text, is_problem=False)
