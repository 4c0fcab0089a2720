"""The kinds of step that a plan can have. Each is one function here, with its policy in its decorator."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.usage import PULLS_IN
from lorebook_tui.analysis.advice.cache_step import that_spare_the_cache, to_depth
from lorebook_tui.analysis.advice.step import PlanInput, Step
from lorebook_tui.analysis.explain.pitfalls import (
    binding_limit,
    raising_the_budget,
)
from lorebook_tui.analysis.findings.finding import BUDGET_CUT, FLOOD, KINDS, Finding
from lorebook_tui.analysis.findings.floods import flood_in
from lorebook_tui.analysis.naming.language import ENOUGH_REPLIES, FALSE_HIT, MISSED_FORM, Guesswork
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, one_line

HUB = "hub"
_FEW_HUBS = 5
# A hub has this share of the greatest hub's tokens. A few hubs are the cure if they save this share of what all would.
_SHARE_OF_THE_GREATEST, _NEARLY_AS_MUCH = 0.15, 0.75
# With no flood, a hub pulls in this many entries, and this share of the book's tokens.
_FEWEST_PULLED, _SHARE_OF_A_HUB = 3, 0.08
_ON_THEIR_OWN = "Entries would then come only by their own keys."
_CODE = re.compile(r"\w+_\w+|[@#$%\[<]\S+")


def _that_change_something(steps: list[Step], book: str) -> list[Step]:
    """With few replies to go by, what the book alone shows is offered too."""
    return [
        step for step in steps if not (step.changes_nothing and step.effect and step.effect.replies >= ENOUGH_REPLIES)
    ]


class StepKind(NamedTuple):
    # The likeliest first.
    propose: Callable[[PlanInput], Iterable[Step]]
    # Picks, from the steps that are not ticked, those that their trial shows to be worth offering.
    keep: Callable[[list[Step], str], list[Step]]
    # Steps go by this, and then by how many sends they change.
    place: int
    # No more unticked steps than this are tried.
    most_offered: int


STEP_KINDS: dict[str, StepKind] = {}
_Proposer = Callable[[PlanInput], Iterable[Step]]


def _kind(
    code: str,
    *,
    keep: Callable[[list[Step], str], list[Step]] = _that_change_something,
    place: int = 1,
    most_offered: int = 12,
) -> Callable[[_Proposer], None]:
    return lambda propose: STEP_KINDS.update({code: StepKind(propose, keep, place, most_offered)})


def _of_keys(given: PlanInput, kind: str) -> Iterator[Step]:
    for each in sorted(given.subject.key_advice, key=lambda each: (each.guesswork, -len(each.mentions))):
        if each.kind == kind and each.changes and each.entry.book == given.book.name:
            step = given.step(each.entry, each.changes, each.evidence, each.guesswork == Guesswork.NONE)
            yield step._replace(
                quotes=each.quotes, exclusion=each.exclusion, is_reported=bool(each.finding), guesswork=each.guesswork
            )


@_kind(FALSE_HIT, most_offered=16)
def _false_hits(given: PlanInput) -> Iterator[Step]:
    return _of_keys(given, FALSE_HIT)


@_kind(MISSED_FORM, most_offered=24)
def _missed_forms(given: PlanInput) -> Iterator[Step]:
    return _of_keys(given, MISSED_FORM)


@_kind("mistake", keep=lambda steps, book: steps)
def _mistakes(given: PlanInput) -> Iterator[Step]:
    alike: dict[Hashable, list[tuple[Finding, Step]]] = {}
    for each in given.findings:
        if given.only in (None, each.entry) and (step := _mending(given, each)):
            is_of_one_entry = any(change.base is not None or change.entry != each.entry for change in step.changes)
            values = step.changes if is_of_one_entry else tuple((change.name, change.value) for change in step.changes)
            alike.setdefault((each.code, step.is_recommended, values), []).append((each, step))
    for (finding, first), *others in alike.values():
        yield _as_one(given, finding, [first, *(step for _, step in others)]) if others else first


def _mending(given: PlanInput, finding: Finding) -> Step | None:
    entry = given.subject.story.entries.get(finding.entry) if finding.entry else None
    is_clear, changes = KINDS[finding.code].is_fix_clear, finding.changes
    is_of_keys = any(change.name == "key" for change in changes)
    if not (entry and changes) or is_clear is None or not (is_clear or finding.is_problem or is_of_keys):
        return None
    # One more key does no harm, so it is ticked even for a note.
    is_ticked = is_clear and (finding.is_problem or bool(changes[0].added_keys))
    if is_ticked and is_of_keys:
        is_ticked = given.subject.reading.trial(entry, changes).keeps_its_own()
    return given.step(entry, changes, finding.text_without_name, is_ticked)._replace(is_reported=is_of_keys)


def _as_one(given: PlanInput, finding: Finding, steps: list[Step]) -> Step:
    """Steps that differ only in their entry are one step."""
    story, first = given.subject.story, steps[0]
    entries = [story.entries[step.entry] for step in steps if step.entry]
    what = "; ".join(describe(change, story, entries[0]) for change in first.changes)
    evidence = f"{finding.text} It is the same for {listed((one_line(entry.name, 30) for entry in entries[1:]), 4)}."
    changes = tuple(change for step in steps for change in step.changes)
    return Step(None, changes, f"{len(entries):,} entries: {what}", evidence, first.is_recommended)


@_kind(HUB, place=0, most_offered=3)
def _less_recursion(given: PlanInput) -> Iterator[Step]:
    book, subject, usage = given.book, given.subject, given.tally.usage
    flood = flood_in(subject, book)
    through = {entry: usage.caused[entry.id] - usage.tokens[entry.id] for entry in book.entries}
    hubs = sorted((entry for entry in book.entries if through[entry]), key=lambda entry: -through[entry])
    if flood is None:
        total = sum(usage.tokens[entry.id] for entry in book.entries)
        for entry in hubs:
            if (
                len(pulled := usage.detail(entry.id, PULLS_IN)) >= _FEWEST_PULLED
                and through[entry] >= _SHARE_OF_A_HUB * total
            ):
                names = listed((one_line(usage.names[other], 30) for other, _ in pulled), 3)
                evidence = f"Its text pulls in {names} where the chats do not name them. {_ON_THEIR_OWN}"
                yield given.step(entry, _feeding_nothing([entry]), evidence)
        return
    reached = [
        entry
        for entry in subject.entries
        if subject.context.outlook(entry).needs_recursion or _has_codes_for_keys(entry)
    ]
    spared = {pull.entry for entry in reached for pull in subject.graph.pullers_of(entry) if not pull.hindrance}
    greatest = (entry for entry in hubs if through[entry] >= _SHARE_OF_THE_GREATEST * through[hubs[0]])
    # Under a budget, what a few hubs no longer bring in is made up by others.
    few = [
        entry for entry in flood.constants or islice(greatest, _FEW_HUBS * (not flood.is_cut)) if entry not in spared
    ]
    everything = _feeding_nothing(entry for entry in book.entries if entry not in spared)
    # Each trial replays all the chats, so the whole book's is made once at most.
    effects = given.try_out([_feeding_nothing(few), everything]) if few and not flood.constants else []
    if few and (flood.constants or _saves_nearly_as_much(*effects)):
        title = f"Prevent further recursion in {listed((one_line(entry.name, 30) for entry in few), _FEW_HUBS)}"
        evidence = f"{flood.text} Most of that starts from the text of what this step changes."
        yield Step(None, _feeding_nothing(few), title, evidence, flood.is_problem)
    elif not spared:
        title = "Prevent further recursion in every entry"
        yield Step(None, everything, title, f"{flood.text} {_ON_THEIR_OWN}", flood.is_problem)
    elif everything and (not usage.replies_with[book.name] or (effects or given.try_out([everything]))[-1].lost):
        title = f"Prevent further recursion in {len(everything):,} of {len(book.entries):,} entries"
        evidence = f"{flood.text} The step spares the entries that lead to one which only recursion can bring in."
        yield Step(None, everything, title, evidence, flood.is_problem)


def _has_codes_for_keys(entry: Entry) -> bool:
    """Whether each key is one that nobody says, such as RULES_OF_MAGIC, and that another entry's text has to hold."""
    return bool(entry.keys) and all(_CODE.fullmatch(key.strip()) for key in entry.keys)


def _saves_nearly_as_much(of_a_few: Effect, of_all: Effect) -> bool:
    return of_a_few.lost.total() >= _NEARLY_AS_MUCH * of_all.lost.total() > 0


def _feeding_nothing(entries: Iterable[Entry]) -> tuple[Change, ...]:
    return tuple(make_change(entry, "preventRecursion", True) for entry in entries)


@_kind("budget", place=0)
def _more_room(given: PlanInput) -> Iterator[Step]:
    story, needed = given.subject.story, given.tally.room_needed
    cut = [each for each in given.findings if each.code == BUDGET_CUT]
    is_flooded = any(each.code == FLOOD and each.is_problem for each in given.findings)
    if cut and not is_flooded and (changes := tuple(raising_the_budget(story.setup.scan, needed))):
        evidence = (
            f"{binding_limit(story.setup.scan)} cuts {count(len(cut), 'entry', 'entries')}, and the fullest reply "
            f"needs {needed:,} tokens. First take the steps that free room: more for lore leaves less for the chat."
        )
        yield Step(None, changes, " and ".join(describe(change, story) for change in changes), evidence)


_kind("cache", keep=that_spare_the_cache, place=2)(to_depth)
