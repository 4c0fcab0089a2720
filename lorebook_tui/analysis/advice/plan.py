"""One ranked plan for a book. The steps come from a first reading of its chats, and a second measures them all."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from lorebook_tui.analysis.across.comparison import Comparison
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.survey import Survey, run_survey
from lorebook_tui.analysis.advice.steps import HUB, STEP_KINDS, PlanInput, Step, why_no_step_keeps_the_cache
from lorebook_tui.analysis.findings.check import ChatTally, check_book, lone_book
from lorebook_tui.analysis.naming.language import Name
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story

TICK_MEANS = (
    "A ticked step is one that the author could hardly have meant otherwise. The others are guesses or trade-offs."
)
# Steps that change nothing in the chats rest on the book alone. No more than this many are offered.
_MOST_UNSEEN = 5


class Plan(NamedTuple):
    story: Story
    steps: list[Step]
    names: list[Name]
    # What was not looked for.
    limits: list[str]
    # The user's names in the chats, to leave out of what is shared.
    personas: set[str]
    # Of the recommended steps together. None until the plan has been measured.
    effect: Effect | None = None

    @property
    def book(self) -> str:
        return self.story.title

    @property
    def changes(self) -> list[Change]:
        return [change for step in self.steps if step.is_recommended for change in step.changes]


def draft_plan(
    story: Story, install: Install, survey: Survey, tally: ChatTally, progress: Progress, only: EntryId | None = None
) -> Plan:
    """The steps, without their figures. `story` is the book's. With `only`, the plan is for that entry alone."""
    book = story.books[story.title]
    subject = lone_book(story, install, tally)
    findings = [each for each in check_book(subject, tally, progress) if not each.entry or each.entry[0] == book.name]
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
    return Plan(story, _ranked(steps), names, limits, subject.reading.sources.text.personas)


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
    """A step for the whole book can lead. The others go by how many sends they change."""

    def rank(step: Step) -> tuple[int, ...]:
        place = STEP_KINDS[step.kind].place if step.entry is None else 1
        is_a_saving = step.tokens <= 0
        return place, place == 0 and not is_a_saving, not any(step.moved), not step.is_recommended, -sum(step.moved)

    return sorted(steps, key=rank)


def make_plan(survey: Survey, story: Story, install: Install, progress: Progress, warnings: list[str]) -> Plan:
    tally = run_survey(survey, partial(ChatTally, story.title), progress, warnings)
    return measured(draft_plan(story, install, survey, tally, progress), survey, progress)
