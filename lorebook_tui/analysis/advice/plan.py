"""One ranked plan for a book. The steps come from a first reading of its chats, and a second measures them all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lorebook_tui.analysis.across.comparison import Comparison
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.survey import Survey, run_survey
from lorebook_tui.analysis.advice.cache_step import why_no_step_keeps_the_cache
from lorebook_tui.analysis.advice.step import PlanInput, Step, StepKey
from lorebook_tui.analysis.advice.steps import HUB, STEP_KINDS
from lorebook_tui.analysis.findings.check import ChatTally, check_book, lone_book
from lorebook_tui.analysis.findings.floods import about_its_constants
from lorebook_tui.analysis.naming.language import FALSE_HIT, MISSED_FORM, Name
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story

# Steps that change nothing in the chats rest on the book alone. No more than this many are offered.
_MOST_UNSEEN = 5
_GUESSES = {MISSED_FORM: "Guesses: words that may mean an entry", FALSE_HIT: "Guesses: keys that may fire by mistake"}


class Plan(NamedTuple):
    story: Story
    steps: list[Step]
    names: list[Name]
    # What was not looked for.
    limits: list[str]
    # The user's names in the chats, to leave out of what is shared.
    personas: set[str]
    # A sentence on the book's largest cost, if no step is about it.
    lead: str = ""
    # Of the ticked steps together. None until the plan has been measured.
    effect: Effect | None = None
    # The steps that the user has ticked or unticked.
    choices: Mapping[StepKey, bool] = {}

    @property
    def book(self) -> str:
        return self.story.title

    def is_ticked(self, step: Step) -> bool:
        return self.choices.get(step.key, step.is_recommended)

    @property
    def ticked(self) -> list[Step]:
        return list(filter(self.is_ticked, self.steps))

    @property
    def changes(self) -> list[Change]:
        return [change for step in self.ticked for change in step.changes]

    @property
    def promise(self) -> Effect:
        """What the ticked steps do for this book, without a saving that something else would spoil."""
        effect = (self.effect or Effect()).of_book(self.book)
        is_spoiled = any(step.saves_nothing_yet for step in self.steps)
        return replace(effect, new_breaks=effect.old_breaks) if is_spoiled else effect

    @property
    def sections(self) -> "Sections":
        guesses = [step for step in self.steps if step.is_a_guess]
        groups: dict[str, list[Step]] = {}
        for step in guesses:
            if not step.changes_nothing:
                groups.setdefault(_GUESSES[step.kind], []).append(step)
        idle = [step for step in guesses if step.changes_nothing]
        return Sections([step for step in self.steps if not step.is_a_guess], groups, idle)


class Sections(NamedTuple):
    """A plan's steps, as they are shown."""

    in_full: list[Step]
    # By the heading of their kind.
    guesses: dict[str, list[Step]]
    # The guesses that change nothing in the chats.
    idle: list[Step]


def draft_plan(
    story: Story, install: Install, survey: Survey, tally: ChatTally, progress: Progress, only: EntryId | None = None
) -> Plan:
    """The steps, without their figures. `story` is the book's. With `only`, the plan is for that entry alone."""
    book = story.books[story.title]
    subject = lone_book(story, install, tally)
    findings = [each for each in check_book(subject, tally, progress) if not each.entry or each.entry.book == book.name]
    given = PlanInput(book, subject, findings, tally, partial(_effects, survey, progress), only)
    # A book that cannot be judged gets no steps.
    steps = _proposed(given) if book in subject.books else []
    new_keys = [key for step in steps for change in step.changes if change.name == "key" for key in change.parsed]
    limits = subject.not_looked_for(book)
    if not only and (sentence := why_no_step_keeps_the_cache(tally, book.name)):
        limits.append(sentence)
    if not tally.usage.replies:
        limits.append("It has no chats, so this rests on the book and on word frequencies alone.")
    names = [] if only else subject.reading.names(new_keys)
    lead = "" if only else about_its_constants(subject, book)
    lead = "" if any(lead in step.evidence for step in steps) else lead
    return Plan(story, _ranked(steps), names, limits, subject.reading.sources.text.personas, lead)


def _effects(survey: Survey, progress: Progress, trials: Sequence[Sequence[Change]]) -> list[Effect]:
    return run_survey(survey, partial(Comparison, trials), progress, []).effects


def _proposed(given: PlanInput) -> list[Step]:
    # No change can tell apart entries that share a uid.
    ambiguous = {each for each, times in Counter(entry.id for entry in given.book.entries).items() if times > 1}
    steps = []
    for code, kind in STEP_KINDS.items():
        own = [step._replace(kind=code) for step in kind.propose(given) if given.only in (None, step.entry)]
        own = [step for step in own if ambiguous.isdisjoint(change.entry for change in step.changes)]
        steps += [step for step in own if step.is_always_shown]
        steps += [step for step in own if not step.is_always_shown][: kind.most_offered]
    return steps


def measured(plan: Plan, survey: Survey, progress: Progress) -> Plan:
    """The plan with each step tried on the chats, and without those that turn out not to be worth offering."""
    # Together first: its new keys are then swept for once.
    together, *effects = _effects(survey, progress, [plan.changes, *(step.changes for step in plan.steps)])
    steps = [step._replace(effect=effect) for step, effect in zip(plan.steps, effects, strict=True)]
    cure = tuple(change for step in steps if step.kind == HUB and step.is_recommended for change in step.changes)
    if cure and together.replies and (of_entries := [step.changes for step in steps if step.entry]):
        cured = iter(_effects(survey._replace(changes=(*survey.changes, *cure)), progress, of_entries))
        steps = [step._replace(once_cured=next(cured)) if step.entry else step for step in steps]
    # A ticked step stays, since the whole has been measured with it.
    kept = [step for step in steps if step.is_always_shown]
    optional = [step for step in steps if not step.is_always_shown]
    for code, kind in STEP_KINDS.items():
        offered = kind.keep([step for step in optional if step.kind == code], plan.book)
        unseen = [step for step in offered if step.entry and step.changes_nothing]
        kept += [step for step in offered if not any(step is other for other in unseen[_MOST_UNSEEN:])]
    return plan._replace(steps=_ranked(kept), effect=together)


def _ranked(steps: list[Step]) -> list[Step]:
    """A step for the whole book can lead. The others go by how likely they are, and then by how much they change."""

    def rank(step: Step) -> tuple[int, ...]:
        place = STEP_KINDS[step.kind].place if step.entry is None else 1
        is_a_saving = step.tokens <= 0
        return place, place == 0 and not is_a_saving, not any(step.moved), step.guesswork, -sum(step.moved)

    return sorted(steps, key=rank)


def make_plan(survey: Survey, story: Story, install: Install, progress: Progress, warnings: list[str]) -> Plan:
    tally = run_survey(survey, partial(ChatTally, story.title), progress, warnings)
    return measured(draft_plan(story, install, survey, tally, progress), survey, progress)
