"""A plan as the user works through it: the ticks, the order on the screen, and which figures still hold."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.advice.plan import Plan
from lorebook_tui.analysis.advice.step import Step, StepKey
from lorebook_tui.analysis.naming.language import MISSED_FORM, Name
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.analysis.what_if.identity import about_gone_entries, is_readable, same_entry_in
from lorebook_tui.analysis.what_if.key_changes import with_key
from lorebook_tui.analysis.what_if.patch import NewEntry, edits_of
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, quoted


class _Choice(NamedTuple):
    # As it now is. The user may have altered it, or added it.
    step: Step
    is_ticked: bool


class Checklist:
    """The ticks of one book's plan. They outlive the dialog, and every new draft and figure."""

    def __init__(self, book: str) -> None:
        self.book = book
        # None until a plan has come for the present files.
        self._plan: Plan | None = None
        self._choices: dict[StepKey, _Choice] = {}
        self._new_entries: list[NewEntry] = []
        # The entries that the steps were made for, as they were last read.
        self._entries: dict[EntryId, Entry] = {}
        self._totals: dict[frozenset[Change], Effect] = {}

    @property
    def plan(self) -> Plan | None:
        """The plan as it is shown. Its `effect` is that of the ticked steps, and is None while that is not known."""
        if self._plan is None:
            return None
        steps = [self._as_chosen(step) for step in self._plan.steps]
        chosen = (change for step in self._ticked_by_the_user for change in step.changes)
        added = {key for change in chosen for key in change.added_keys}
        plan = self._plan._replace(
            steps=steps,
            names=[each for each in self._plan.names if each.name not in added],
            choices={key: choice.is_ticked for key, choice in self._choices.items()},
        )
        return plan._replace(effect=self._totals.get(frozenset(plan.changes)))

    def _as_chosen(self, step: Step) -> Step:
        choice = self._choices.get(step.key)
        return choice.step if choice and choice.step.exclusion != step.exclusion else step

    @property
    def _ticked_by_the_user(self) -> list[Step]:
        return [choice.step for choice in self._choices.values() if choice.is_ticked]

    @property
    def new_entries(self) -> list[NewEntry]:
        return list(self._new_entries)

    @property
    def own_choices(self) -> list[Change | NewEntry]:
        """What the user has ticked beyond the plan's own ticks, and has not taken anywhere yet."""
        return [*(each for step in self._ticked_by_the_user for each in step.changes), *self._new_entries]

    def start_again(self) -> None:
        """Forgets the shown plan, so that the next one comes in an order of its own."""
        self._plan, self._totals = None, {}

    def forget_figures(self, story: Story) -> None:
        """The files have changed. The steps stay in sight until the next plan comes, but their figures do not."""
        if self._plan:
            steps = [step._replace(effect=None, once_cured=None) for step in self._plan.steps]
            self._plan, self._totals = self._plan._replace(story=story, steps=steps), {}

    def take(self, plan: Plan, story: Story) -> None:
        """Takes the first plan since `start_again`. `story` is its book as the files had it."""
        proposed = {step.key for step in plan.steps}
        self.see(story)
        # A step of the user's own, or one that is no longer proposed, stays for as long as it is ticked.
        own = [step for step in self._ticked_by_the_user if step.key not in proposed]
        self._plan = plan._replace(steps=[*plan.steps, *(step._replace(effect=None) for step in own)])
        wanted = (change.entry for step in self._plan.steps for change in step.changes if change.entry)
        self._entries |= {each: story.shelf.entries[each] for each in wanted if each in story.shelf.entries}
        self._totals = {frozenset(plan.changes): plan.effect} if plan.effect else {}

    def take_figures(self, measured: Plan) -> None:
        """No step moves or goes once it is shown, since the user may be about to tick it."""
        if self._plan is None or measured.story is not self._plan.story:
            return
        figures = {step.key: step for step in measured.steps}
        steps = [figures.get(step.key, step) for step in self._plan.steps]
        kept = (new if new.changes == old.changes else old for old, new in zip(self._plan.steps, steps, strict=True))
        self._plan = self._plan._replace(steps=list(kept))
        self.take_totals(measured.story, measured.changes, measured.effect)

    def take_totals(self, story: Story, changes: Iterable[Change], effect: Effect | None) -> None:
        """The totals of some ticks are kept under those ticks, so a late answer is never shown for others."""
        if effect and self._plan and story is self._plan.story:
            self._totals[frozenset(changes)] = effect

    def see(self, story: Story) -> str:
        """Takes in files that have just been read. Gives a sentence if some step had to be dropped."""
        found = {key: same_entry_in(story, entry) for key, entry in self._entries.items()}
        gone = {key: self._entries[key].name for key, now in found.items() if not now and is_readable(self.book, story)}
        self._entries = {key: now or self._entries[key] for key, now in found.items() if key not in gone}
        steps = [*(choice.step for choice in self._choices.values()), *(self._plan.steps if self._plan else ())]
        names = [gone[change.entry] for step in steps for change in step.changes if change.entry in gone]
        self._choices = {
            key: choice._replace(step=step)
            for key, choice in self._choices.items()
            if (step := _without(gone, choice.step)) and (not step.changes or edits_of(story, step.changes))
        }
        self._new_entries = [each for each in self._new_entries if not each.is_in(story)]
        if self._plan and names:
            kept = (_without(gone, step) for step in self._plan.steps)
            self._plan = self._plan._replace(steps=list(filter(None, kept)))
        return about_gone_entries(names, "its step is", "their steps are")

    def switch(self, *steps: Step) -> None:
        """Ticks the steps, or unticks them if all of them are ticked."""
        plan = self.plan
        assert plan
        is_ticked = not all(map(plan.is_ticked, steps))
        self._choices |= {step.key: _Choice(step, is_ticked) for step in steps}

    def switch_word(self, step: Step, word: str) -> None:
        """Ticks or unticks one of the longer words that a step's key hit."""
        assert step.exclusion and self._plan
        exclusion = step.exclusion.switching(word)
        title = "; ".join(describe(change, self._plan.story) for change in exclusion.changes) or step.title
        altered = step._replace(changes=exclusion.changes, title=title, exclusion=exclusion, effect=None)
        self._choices[step.key] = _Choice(altered, is_ticked=bool(exclusion.changes))

    def switch_name(self, name: str) -> None:
        self._new_entries = sorted({*self._new_entries} ^ {NewEntry(self.book, name)})

    def add_name_to(self, entry: Entry, name: Name, story: Story) -> None:
        assert self._plan
        change = with_key(entry, name.name)
        evidence = f"The chats say {quoted(name.name)} {count(name.mentions, 'time')}."
        step = Step(entry.id, (change,), describe(change, self._plan.story), evidence, kind=MISSED_FORM)
        self._new_entries = [each for each in self._new_entries if each.key != name.name]
        self._choices[step.key] = _Choice(step, is_ticked=True)
        self._plan = self._plan._replace(steps=[*self._plan.steps, step])
        self._entries[entry.id] = story.shelf.entries[entry.id]

    def hand_over(self) -> None:
        """The ticked steps have become what-ifs. What the user unticked stays so."""
        self._choices = {key: choice for key, choice in self._choices.items() if not choice.is_ticked}


def _without(gone: Container[EntryId | None], step: Step) -> Step | None:
    """A step for the whole book keeps its changes to the entries that are left."""
    changes = tuple(change for change in step.changes if change.entry not in gone)
    if changes == step.changes:
        return step
    return step._replace(changes=changes, effect=None) if changes and step.entry not in gone else None
