"""The kinds of step that a plan can have. Each is one function here, with its policy in its decorator."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.across.usage import CACHE_BREAKS, PULLS_IN, Usage
from lorebook_tui.analysis.explain.pitfalls import (
    CACHE_SAFE_DEPTH,
    binding_limit,
    raising_the_budget,
    to_the_newest_messages,
)
from lorebook_tui.analysis.findings.book_input import BookCheckInput
from lorebook_tui.analysis.findings.check import ChatTally
from lorebook_tui.analysis.findings.finding import BUDGET_CUT, KINDS, Finding
from lorebook_tui.analysis.findings.floods import flood_in
from lorebook_tui.analysis.naming.chat_text import Quote
from lorebook_tui.analysis.naming.language import ENOUGH_REPLIES, FALSE_HIT, MISSED_FORM
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.analysis.what_if.key_changes import Exclusion
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.preset import USER_ROLE
from lorebook_tui.models.text import count, listed, one_line, quoted
from lorebook_tui.replay.prompt.layout import Zone

HUB = "hub"
_FEW_HUBS = 5
# A hub has this share of the greatest hub's tokens. A few hubs are the cure if they save this share of what all would.
_SHARE_OF_THE_GREATEST, _NEARLY_AS_MUCH = 0.15, 0.75
# With no flood, a hub pulls in this many entries, and this share of the book's tokens.
_FEWEST_PULLED, _SHARE_OF_A_HUB = 3, 0.08
# The move must leave less than this share of the cache breaks.
_BREAKS_LEFT = 0.8
# Fewer cache breaks than this, or than this share of the replies, are not worth moving the lore for.
_FEWEST_BREAKS, _LEAST_SHARE_OF_BREAKS = 5, 0.1
_ON_THEIR_OWN = "Entries would then come only by their own keys."
_CODE = re.compile(r"\w+_\w+|[@#$%\[<]\S+")


class Step(NamedTuple):
    # None if it is about the whole book.
    entry: EntryId | None
    changes: tuple[Change, ...]
    title: str
    evidence: str
    is_recommended: bool = False
    quotes: tuple[Quote, ...] = ()
    # For a short key: the longer words that it hit, which the author can tick one by one.
    exclusion: Exclusion | None = None
    # `check` reports what it mends, so it is offered whatever its trial shows.
    is_reported: bool = False
    # These are filled in by the plan. The effect is None until the step has been tried on the chats.
    kind: str = ""
    effect: Effect | None = None
    # A flood hides what a key does, so this is the effect on top of the flood's cure.
    once_cured: Effect | None = None

    @property
    def is_always_shown(self) -> bool:
        return self.is_recommended or self.is_reported

    @property
    def moved(self) -> tuple[int, int]:
        """How many times an entry comes into a reply, and how many times one goes, with any flood cured."""
        effect = self.once_cured or self.effect
        return (effect.gained.total(), effect.lost.total()) if effect else (0, 0)

    @property
    def tokens(self) -> int:
        return self.effect.added_tokens if self.effect else 0

    @property
    def changes_nothing(self) -> bool:
        """Whether it has been tried on some replies, and made no difference to them."""
        return bool(self.effect and self.effect.replies) and not any(self.moved) and not self.tokens


class PlanInput(NamedTuple):
    book: Book
    subject: BookCheckInput
    findings: list[Finding]
    tally: ChatTally
    # Gives the effect of each of some sets of changes on the book's chats.
    try_out: Callable[[Sequence[Sequence[Change]]], list[Effect]]
    # The plan is for this entry alone.
    only: EntryId | None

    def step(self, entry: Entry, changes: tuple[Change, ...], evidence: str, is_recommended: bool = False) -> Step:
        words = "; ".join(describe(change, self.subject.story, entry) for change in changes[:3])
        more = f"; and {len(changes) - 3} more" if len(changes) > 3 else ""
        return Step(entry.id, changes, f"{one_line(entry.name, 40)}: {words}{more}", evidence, is_recommended)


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
    for each in sorted(given.subject.key_advice, key=lambda each: -len(each.mentions)):
        if each.kind == kind and each.changes and each.entry.book == given.book.name:
            step = given.step(each.entry, each.changes, each.evidence, each.is_sure)
            yield step._replace(quotes=each.quotes, exclusion=each.exclusion, is_reported=bool(each.finding))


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
    through = {entry: usage.caused[entry.id] - usage.tokens[entry.id] for entry in book.entries}
    hubs = sorted((entry for entry in book.entries if through[entry]), key=lambda entry: -through[entry])
    flood = flood_in(subject, book)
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
    few = [entry for entry in flood.constants or islice(greatest, _FEW_HUBS) if entry not in spared]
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
    if cut and (changes := tuple(raising_the_budget(story.setup.scan, needed))):
        evidence = (
            f"{binding_limit(story.setup.scan)} cuts {count(len(cut), 'entry', 'entries')}, and the fullest reply "
            f"needs {needed:,} tokens. First take the steps that free room: more for lore leaves less for the chat."
        )
        yield Step(None, changes, " and ".join(describe(change, story) for change in changes), evidence)


def _that_spare_the_cache(steps: list[Step], book: str) -> list[Step]:
    kept = []
    for step in steps:
        if step.effect and step.effect.new_breaks[book] < _BREAKS_LEFT * step.effect.old_breaks[book]:
            # The cache holds only once every book of a chat has stopped breaking it.
            left = [
                f"{one_line(name, 30)} ({times:,})"
                for name, times in step.effect.new_breaks.most_common()
                if name not in (EVERY_BOOK, book)
            ]
            others = f" Other books break it too, and need the same step: {listed(left, 3)}." if left else ""
            kept.append(step._replace(evidence=step.evidence + others))
    return kept


def why_no_step_keeps_the_cache(tally: ChatTally, book: str) -> str:
    """A sentence if the book breaks the cache, and most replies lose it anyway. Otherwise it is empty."""
    full, replies = tally.replies_in_a_full_context, tally.usage.replies_with[book]
    if not _often_breaks_the_cache(tally.usage, book) or 2 * full <= replies:
        return ""
    return (
        f"In {full:,} of {replies:,} replies the context was full. The start of the history then moves at each reply, "
        "so no change to the book can keep the provider's cache."
    )


def _often_breaks_the_cache(usage: Usage, book: str) -> bool:
    return usage.cache_breaks[book] >= max(_FEWEST_BREAKS, _LEAST_SHARE_OF_BREAKS * usage.replies_with[book])


@_kind("cache", keep=_that_spare_the_cache, place=2)
def _to_depth(given: PlanInput) -> Iterator[Step]:
    book, usage, context = given.book, given.tally.usage, given.subject.context
    if not _often_breaks_the_cache(usage, book.name) or why_no_step_keeps_the_cache(given.tally, book.name):
        return

    def loses_the_cache(entry: Entry) -> bool:
        outlook, sections = context.outlook(entry), context.destination(entry).sections
        if outlook.always_shut or not sections:
            return bool(usage.of(entry.id)[CACHE_BREAKS])
        if sections[0].zone == Zone.BEFORE_HISTORY:
            return not outlook.needs_no_key or bool(usage.of(entry.id)[CACHE_BREAKS])
        # Even a constant moves down with each exchange.
        return sections[0].in_chat is not None and sections[0].in_chat.depth > CACHE_SAFE_DEPTH

    moving = [entry for entry in book.entries if loses_the_cache(entry)]
    changes = [change for entry in moving for change in to_the_newest_messages(entry)]
    title = f"Move {count(len(moving), 'entry', 'entries')} to @D {CACHE_SAFE_DEPTH}"
    evidence = (
        f"This book's lore before the chat history changes in {usage.cache_breaks[book.name]:,} of "
        f"{usage.replies_with[book.name]:,} replies. Each time the provider's cache is lost, and about "
        f"{usage.history_resent // usage.cache_breaks[EVERY_BOOK]:,} tokens of history are paid for again. At @D "
        f"{CACHE_SAFE_DEPTH} the lore stands by the newest message, where the model gives it more weight. Any deeper, "
        "it would lose the cache at every reply."
    )
    connection = given.subject.install.settings.connection()
    used = (*given.tally.models, (connection.source, connection.model))
    if any(source == "openrouter" and "claude" in model for source, model in used):
        changes += [make_change(entry, "role", USER_ROLE) for entry in moving if entry.role != USER_ROLE]
        title += ", as User"
        evidence += " OpenRouter is reported to move system messages to the top for Claude, so the role is User."
    deep = {
        each.title
        for each in context.layout().sections
        if each.text and each.in_chat and each.in_chat.depth > CACHE_SAFE_DEPTH
    }
    if deep:
        evidence += f" Lower the depth of {listed(sorted(map(quoted, deep)), 3)} too, for the same reason."
    if full := given.tally.replies_in_a_full_context:
        evidence += f" It cannot help the {count(full, 'reply', 'replies')} whose context was full."
    if moving:
        yield Step(None, tuple(changes), title, evidence)
