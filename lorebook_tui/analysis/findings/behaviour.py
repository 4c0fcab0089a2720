"""Entries that do not behave as their author probably meant."""

from collections.abc import Iterator

from lorebook_tui.analysis.explain.evidence import depth_of
from lorebook_tui.analysis.explain.near_misses import regex_problem
from lorebook_tui.analysis.explain.timer_status import is_held, timers_of, usual_step
from lorebook_tui.analysis.explain.why import explain, label
from lorebook_tui.analysis.findings.finding import Finding, grouped, replies, turns_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.replay.text.terms import RegexTerm, Segment
from lorebook_tui.replay.timers.running import STICKY_TIMER
from lorebook_tui.replay.truth import YES

# A key that is a name is reported if its entry is active in this share of the generations.
_NEARLY_ALWAYS = 0.8


class Behaviour:
    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self._generations = inspection.generations
        self._entries = inspection.story.entries
        self._active = grouped(self._generations, lambda generation: [entry.id for entry in generation.active])
        prepared_by_speaker = inspection.replay.prepared_by_speaker.values()
        # A stand-in book does not tell which entries are disabled.
        self._listed = {
            item.entry: item
            for prepared in prepared_by_speaker
            for item in prepared.items
            if not item.entry.disabled and not inspection.story.books[item.entry.book].stand_in
        }

    def _cut_by(self, reason: str, only_sticky: bool = False) -> Iterator[tuple[Entry, list[Generation]]]:
        def cut(generation: Generation) -> Iterator[EntryId]:
            for entry, why in generation.cut.items():
                if why == reason and (not only_sticky or is_held(generation, entry)):
                    yield entry.id

        for entry_id, generations in grouped(self._generations, cut).items():
            yield self._entries[entry_id], generations

    def budget_cuts(self) -> Iterator[Finding]:
        limit = self._inspection.story.setup.scan.token_budget
        for entry, generations in self._cut_by(reasons.BUDGET):
            turns = turns_of(generations)
            text = (
                f"{one_line(entry.name)}{', a constant,' if entry.constant else ''} is cut by the budget of {limit:,} "
                f"tokens at {replies(turns)}. Raise the budget or its order, or let it ignore the budget."
            )
            yield Finding("budget_cut", entry.id, turns, text, fix=make_change(entry, "ignoreBudget", True))

    def sticky_dropped_by_group(self) -> Iterator[Finding]:
        for entry, generations in self._cut_by(reasons.GROUP, only_sticky=True):
            turns = turns_of(generations)
            quirk = explain(self._inspection, generations[0], entry).quirk
            is_own = bool(entry.cooldown and entry.group)
            advice = "Remove its cooldown or its group." if is_own else "Keep each entry to one group."
            text = (
                f"{one_line(entry.name)} drops out at {replies(turns)}, inside its own sticky window. "
                f"This is a SillyTavern quirk: {quirk} {advice}"
            )
            fix = make_change(entry, "cooldown", 0) if is_own else None
            yield Finding("sticky_dropped_by_group", entry.id, turns, text, fix=fix)

    def sticky_without_effect(self) -> Iterator[Finding]:
        step = usual_step(self._inspection)
        for entry_id, generations in self._active.items():
            entry = self._entries[entry_id]
            if entry.sticky <= 0 or entry.constant or any(is_held(generation, entry) for generation in generations):
                continue
            wasted = [generation for generation in generations if self._ends_before_next_reply(generation, entry)]
            if wasted:
                longer = max(2 * step + 1, int(entry.sticky) + step)
                text = (
                    f"{one_line(entry.name)}: sticky {entry.sticky} adds nothing here: it counts messages, and each "
                    f"exchange is {step}, so it ran out straight after {replies(turns_of(wasted))}. "
                    f"{'All it does is put off the cooldown. ' if entry.cooldown else ''}"
                    f"Use {longer} to hold it for two more replies."
                )
                yield Finding(
                    "sticky_no_effect", entry_id, turns_of(wasted), text, fix=make_change(entry, "sticky", longer)
                )

    def _ends_before_next_reply(self, generation: Generation, entry: Entry) -> bool:
        position = self._inspection.positions[generation.turn] + 1
        is_last = position == len(self._generations)
        clock = generation.clock + usual_step(self._inspection) if is_last else self._generations[position].clock
        timers = timers_of(generation, entry, STICKY_TIMER)
        return bool(timers) and all(timer.end + timer.spread <= clock for timer in timers)

    def odd_keys(self) -> Iterator[Finding]:
        index = self._inspection.replay.index
        for entry, item in self._listed.items():
            name, turns = one_line(entry.name), turns_of(self._active.get(entry.id, ()))
            keys = (*entry.keys, *entry.secondary_keys)
            bad = [
                f"{quoted(key)} is taken as plain text ({why})" for key in keys if (why := regex_problem(key, index))
            ]
            bad += [
                f"{quoted(key)} runs too long and could freeze SillyTavern"
                for key, term in zip(keys, (*item.primary, *item.secondary), strict=True)
                if isinstance(term, RegexTerm) and term.pattern.timed_out
            ]
            if bad:
                yield Finding("bad_regex", entry.id, (), f"{name}: the key {listed(bad)}. Mend the pattern.")
            if any(key and not trim(key) for key in keys):
                evidence = f"; it is active at {replies(turns)}" if turns else ""
                text = f"{name} has a key of only spaces, which matches any text{evidence}. Remove that key."
                yield Finding("blank_key", entry.id, turns, text)
            elif "" in keys:
                text = f"{name} has an empty key, which never matches. Remove it, or fill it in."
                yield Finding("blank_key", entry.id, (), text, is_problem=False)

    def names_as_keys(self) -> Iterator[Finding]:
        if not self._inspection.story.setup.scan.include_names:
            return
        names = {message.name: Segment(f"{message.name}:") for message in self._inspection.chat.messages}
        for entry, item in self._listed.items():
            generations = self._active.get(entry.id, [])
            if entry.constant or item.is_forced or len(generations) < max(2, _NEARLY_ALWAYS * len(self._generations)):
                continue
            could_match = any(term.test(text) == YES for term in item.primary for text in names.values())
            if could_match and (match := self._name_matched(item, generations[-1], names)):
                text = (
                    f"{one_line(entry.name)} is active in {len(generations):,} of {len(self._generations):,} "
                    f"generations because its key {quoted(match[0])} matches the speaker's name {quoted(match[1])}, "
                    "which is scanned with every message. Make it constant if that is meant; if not, change the key "
                    "or turn off Include Names."
                )
                fix = make_change(None, "include_names", False)
                yield Finding("key_is_name", entry.id, turns_of(generations), text, fix=fix)

    def _name_matched(
        self, item: PreparedEntry, generation: Generation, names: dict[str, Segment]
    ) -> tuple[str, str] | None:
        """A key, and the name that it matches of someone whose message this generation scanned."""
        trace, messages = self._inspection.trace(generation), self._inspection.chat.messages
        scanned = trace.matcher.fixed_parts(item, depth_of(item, trace.passes[0]))
        speakers = [
            messages[part.message].name for part in scanned if part.source == MESSAGE and part.message is not None
        ]
        keys = [(key, term) for key, term in zip(item.entry.keys, item.primary, strict=True) if trim(key)]
        return next(((key, name) for key, term in keys for name in speakers if term.test(names[name]) == YES), None)

    def never_fired(self) -> Iterator[Finding]:
        if not self._generations:
            return
        doubtful = {entry.id for generation in self._generations for entry in generation.uncertain}
        for entry in self._listed:
            if entry.id not in self._active and entry.id not in doubtful:
                last = self._generations[-1]
                advice = (
                    "It may be found by similarity."
                    if entry.vectorized
                    else "If it should have, ask why at that reply."
                )
                text = (
                    f"{one_line(entry.name)} is active in none of {count(len(self._generations), 'generation')} "
                    f"(at #{last.turn.message}: {label(self._inspection, last, entry)}). {advice}"
                )
                yield Finding("never_fired", entry.id, (), text, is_problem=False)
