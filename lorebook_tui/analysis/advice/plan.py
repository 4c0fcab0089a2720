"""One ranked plan for a book. The steps come from a first reading of its chats, and a second measures them all."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.across.survey import Survey, run_survey
from lorebook_tui.analysis.across.usage import CACHE_BREAKS, PULLS_IN, Usage
from lorebook_tui.analysis.advice.key_advice import ENOUGH_REPLIES
from lorebook_tui.analysis.advice.language import NOT_LOOKED_FOR
from lorebook_tui.analysis.advice.names import Name, names_without_a_key
from lorebook_tui.analysis.advice.words import Words
from lorebook_tui.analysis.findings.check import Played, check_book, context_for, review_of
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.what_if.changes import Change, apply_changes, describe, make_change
from lorebook_tui.analysis.what_if.effect import Effect
from lorebook_tui.analysis.what_if.patch import unpatchable
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book, Entry, EntryId, Position
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, listed, one_line
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.placement import BEFORE_THE_HISTORY

MISTAKE, HUB, BUDGET, CACHE = "mistake", "hub", "budget", "cache"
# Findings whose fix can only be what was meant, and those where it is one way of several.
_CLEAR = ("text_for_switch", "joined_keys", "outlet", "lookalike_key")
_DEBATABLE = ("sticky_no_effect", "sticky_dropped_by_group", "cannot_fire", "constants_in_group")
_MOST_HUBS, _MOST_OFFERED = 3, 8
_ON_THEIR_OWN = "They would then come only by their own keys."


class Step(NamedTuple):
    kind: str
    # None if it is about the whole book.
    entry: EntryId | None
    changes: tuple[Change, ...]
    title: str
    evidence: str
    is_recommended: bool
    effect: Effect = Effect()

    @property
    def moved(self) -> tuple[int, int]:
        """How many times an entry comes into a reply, and how many times one goes."""
        return self.effect.gained.total(), self.effect.lost.total()

    @property
    def is_trade_off(self) -> bool:
        """It moves many entries at once, at a price."""
        return self.kind in (CACHE, BUDGET, HUB)

    @property
    def tokens(self) -> int:
        return self.effect.new_tokens.total() - self.effect.old_tokens.total()


class Plan(NamedTuple):
    book: str
    steps: list[Step]
    names: list[Name]
    # Of the recommended steps together.
    effect: Effect
    # What was not looked for.
    limits: list[str]

    @property
    def changes(self) -> list[Change]:
        return [change for step in self.steps if step.is_recommended for change in step.changes]


class Trials:
    """A tally of the effect of each of several sets of changes."""

    def __init__(self, trials: tuple[tuple[Change, ...], ...]) -> None:
        self._trials = trials
        self.effects = [Effect() for _ in trials]

    def count(self, replay: Replay, install: Install, progress: Progress) -> None:
        met = {
            entry.id
            for each in replay.generations
            for found in (each.active, each.uncertain, each.cut)
            for entry in found
        }
        texts = (
            *(message.text for message in replay.story.chat.messages),
            *(entry.content for entry in replay.story.entries.values()),
        )
        names = {message.name for message in replay.story.chat.messages}
        text = "\n".join((*texts, *names, *replay.story.setup.texts.values(), replay.story.setup.note.text)).lower()
        for changes, effect in zip(self._trials, self.effects, strict=True):
            can_matter = any(_can_matter(change, met, text) for change in changes)
            effect.add(
                replay,
                Replay(apply_changes(replay.story, changes), replay, progress) if can_matter else replay,
                with_shared=False,
            )
            effect.by_turn = {}

    def merge(self, other: "Trials") -> None:
        for own, more in zip(self.effects, other.effects, strict=True):
            own.merge(more)


def _can_matter(change: Change, met: set[EntryId], text: str) -> bool:
    """False only for what narrows an entry that no scan met, or adds a key that is in neither chat nor books."""
    if added := change.added_keys:
        return any(key.lower() in text for key in added)
    narrows = change.name in ("caseSensitive", "matchWholeWords", "preventRecursion") and change.parsed is True
    return change.entry in met or not narrows


def make_plan(
    survey: Survey,
    story: Story,
    install: Install,
    progress: Progress,
    warnings: list[str],
    played: Played | None = None,
    only: EntryId | None = None,
) -> Plan:
    """`story` is the book's, with the survey's changes. `played` is the first reading, if it has been done.

    With `only`, the plan is for that entry alone.
    """
    book, context = story.books[story.title], context_for(story, story.setup)
    played = played or run_survey(survey, partial(Played, book.name), progress, warnings)
    review = review_of(story, context, install, played)
    findings = [each for each in check_book(review, played, progress) if not each.entry or each.entry[0] == book.name]

    def step(kind: str, entry: Entry, changes: tuple[Change, ...], evidence: str, is_recommended: bool) -> Step:
        title = f"{one_line(entry.name, 40)}: {'; '.join(describe(change, story, entry) for change in changes)}"
        return Step(kind, entry.id, changes, title, evidence, is_recommended)

    steps = [step(*advice) for advice in review.key_advice if advice.entry.book == book.name]
    steps += [
        step(
            MISTAKE,
            story.entries[each.entry],
            (each.fix,),
            each.text,
            each.code in _CLEAR and (each.is_problem or each.code == "lookalike_key"),
        )
        for each in findings
        if each.fix and each.entry in story.entries and each.entry and each.code in (*_CLEAR, *_DEBATABLE)
    ]
    steps = [each for each in steps if only in (None, each.entry)]
    offered = [each for each in steps if not each.is_recommended][: 3 * _MOST_OFFERED]
    steps = [*(each for each in steps if each.is_recommended), *offered]
    steps += [
        step(HUB, hub, (make_change(hub, "preventRecursion", True),), why, False)
        for hub, why in _hubs(book, played.usage, findings)
    ]
    steps += [*_more_room(story, findings), *_to_depth(book, played.usage)]
    ambiguous = unpatchable(story, [change for each in steps for change in each.changes])
    steps = [each for each in steps if only in (None, each.entry) and not ambiguous.keys() & _entries_of(each)]
    # Together first: its new keys are then swept for once.
    trials = (
        tuple(change for each in steps if each.is_recommended for change in each.changes),
        *(each.changes for each in steps),
    )
    together, *effects = run_survey(survey, partial(Trials, trials), progress, []).effects
    steps = [each._replace(effect=effect) for each, effect in zip(steps, effects, strict=True)]
    steps = _ranked([_with_other_breaks(each, book.name) for each in steps if _is_worth_saying(each, book.name)])
    new_keys = [key for each in steps for change in each.changes for key in change.added_keys]
    language = review.adviser.language
    limits = [NOT_LOOKED_FOR[language]] if language in NOT_LOOKED_FOR else []
    limits += ["It has no chats, so this rests on the book and on word frequencies alone."] * (not together.replies)
    return Plan(
        book.name,
        steps,
        [] if only else names_without_a_key(played.words.get(book.name, Words()), language, new_keys),
        together,
        limits,
    )


def _entries_of(step: Step) -> set[EntryId | None]:
    return {change.entry for change in step.changes}


def _with_other_breaks(step: Step, book: str) -> Step:
    """The cache holds only once every book of a chat has stopped breaking it."""
    left = sorted((-times, name) for name, times in step.effect.new_breaks.items() if name not in (EVERY_BOOK, book))
    if step.kind != CACHE or not left:
        return step
    others = listed((f"{one_line(name, 30)} ({-times:,})" for times, name in left), 3)
    return step._replace(evidence=f"{step.evidence} Other books break it too, and need the same step: {others}.")


def _is_worth_saying(step: Step, book: str) -> bool:
    if step.kind == CACHE:
        return step.effect.new_breaks[book] < 0.8 * step.effect.old_breaks[book]
    # A recommended step stays, since `after` has been measured with it.
    return any(step.moved) or step.is_recommended or step.kind == MISTAKE or step.effect.replies < ENOUGH_REPLIES


def _ranked(steps: list[Step]) -> list[Step]:
    steps.sort(key=lambda step: (not step.is_recommended, not step.is_trade_off, -sum(step.moved)))
    return steps[
        : sum(step.is_recommended or step.is_trade_off for step in steps)
        + _MOST_OFFERED * (2 - any(step.effect.replies for step in steps))
    ]


def _hubs(book: Book, usage: Usage, findings: list[Finding]) -> Iterator[tuple[Entry, str]]:
    if not usage.replies_with[book.name]:
        floods = {each.entry: each.text.rpartition(". ")[0] for each in findings if each.code == "flood" and each.fix}
        yield from [(entry, f"{floods[entry.id]}. {_ON_THEIR_OWN}") for entry in book.entries if entry.id in floods][:1]
        return
    total = sum(usage.tokens[entry.id] for entry in book.entries)
    for entry in sorted(book.entries, key=lambda entry: usage.tokens[entry.id] - usage.caused[entry.id])[:_MOST_HUBS]:
        pulled, through = usage.detail(entry.id, PULLS_IN), usage.caused[entry.id] - usage.tokens[entry.id]
        if len(pulled) >= 3 and through >= 0.08 * total > 0:
            names = listed((one_line(usage.names[other], 30) for other, _ in pulled), 3)
            yield (
                entry,
                f"Its text pulls in {names} where the chats do not name them. {_ON_THEIR_OWN}",
            )


def _more_room(story: Story, findings: list[Finding]) -> Iterator[Step]:
    settings, cut = story.setup.scan, [each for each in findings if each.code == "budget_cut"]
    if cut and (settings.budget_cap == settings.token_budget or settings.budget < 100):
        name, value = (
            ("budget_cap", settings.budget_cap * 3 // 2)
            if settings.budget_cap == settings.token_budget
            else ("budget", min(math.ceil(settings.budget * 1.5), 100))
        )
        change = make_change(None, name, value)
        evidence = (
            f"The budget cuts {count(len(cut), 'entry', 'entries')}. First take the steps that free room; more room "
            f"for lore leaves less for the chat."
        )
        yield Step(BUDGET, None, (change,), describe(change, story), evidence, False)


def _to_depth(book: Book, usage: Usage) -> Iterator[Step]:
    breaks, replies = usage.cache_breaks[book.name], usage.replies_with[book.name]
    moving = [
        entry
        for entry in book.entries
        if entry.position in BEFORE_THE_HISTORY
        and not entry.disabled
        and (usage.of(entry.id)[CACHE_BREAKS] or (any(entry.keys) and not entry.constant))
    ]
    if moving and breaks >= max(5, 0.1 * replies):
        evidence = (
            f"This book's lore before the chat history changes in {breaks:,} of {replies:,} replies. Each time "
            f"the provider's cache is lost, and about {usage.history_resent // usage.cache_breaks[EVERY_BOOK]:,} "
            "tokens of history are paid for again. "
            "At @D the lore stands among the newest messages, where the model gives it more weight."
        )
        changes = tuple(make_change(entry, "position", int(Position.AT_DEPTH)) for entry in moving)
        yield Step(
            CACHE,
            None,
            changes,
            f"Move {count(len(moving), 'entry that comes and goes', 'entries that come and go')} to @D",
            evidence,
            False,
        )
