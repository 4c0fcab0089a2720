from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.comparison import Comparison
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.survey import Survey, run_survey, survey_of
from lorebook_tui.analysis.advice.checklist import Checklist
from lorebook_tui.analysis.advice.plan import Plan, draft_plan, measured
from lorebook_tui.analysis.advice.step import Step
from lorebook_tui.analysis.findings.check import ChatTally
from lorebook_tui.analysis.naming.language import Name
from lorebook_tui.analysis.selection import require_entry
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line, count
from lorebook_tui.output.book_reports import TICK_MEANS
from lorebook_tui.output.share import share_plan
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.dialogs.outgoing.copied import show_share
from lorebook_tui.ui.dialogs.outgoing.take_out import TakeOutDialog
from lorebook_tui.ui.dialogs.prompts import Prompt
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip, first_that_fit
from lorebook_tui.ui.pages.plan_page import (
    GuessGroup,
    LongerWordOf,
    PlanRow,
    guess_in_full,
    guesses_in,
    identity_of,
    plan_rows,
)
from lorebook_tui.ui.widgets.choice_list import ChoiceList
from lorebook_tui.ui.widgets.lines import Lines

# Steps keep their order once they are shown, so the list waits this long for the figures that rank them.
_RANKING_SECONDS = 1.5
_TOTALS_LINES, _GUESS_LINES = 3, 4


class PlanDialog(Dialog[None]):
    """The plan for the open book as a checklist, on top of the what-if changes so far."""

    HELP = f"{TICK_MEANS} Each step is tried on all the book's chats."
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "tick", "Mark", "Tick or untick this step; for a name, start a new entry", show=True),
        key("asterisk", "tick_guesses", "All", "Tick or untick all the guesses of this kind", show=True),
        key("y", "take_out(True)", "Copy", "Copy one script for all that is ticked", show=True),
        key("a", "try", "Try it", "Apply what is ticked as a what-if", show=True),
        key("Y", "share", "Share", "Copy the plan without the chats' words, to ask for help", show=True),
        key("p", "take_out(False)", "To SillyTavern", "Take what is ticked to SillyTavern"),
        key("question_mark", "app.help", "Help", "This help", show=True),
        key("q", "close", "Close", "Close"),
    ]

    def __init__(self, live: LiveStory, played: ChatTally | None, only: Entry | None = None) -> None:
        """`played` is the book's chats with those changes, if they have been read."""
        assert live.opened
        super().__init__(f"Suggestions for {only.name}" if only else f"A plan for {live.opened.story.title}")
        self._live, self._opened, self._changes = live, live.opened, live.changes
        self._played, self._only = played, only.id if only else None
        book = live.opened.story.title
        self._checklist = host_of(live).checklists.setdefault(
            (live.opened.user_folder, book, self._only), Checklist(book)
        )
        self._checklist.start_again()
        # The files that the plan was made from.
        self._drafted_from = live.opened.story
        # Its steps are not shown yet.
        self._awaits_draft = True
        self._shows_idle_guesses = False
        self._totals = Lines(self._draw_totals, _TOTALS_LINES)
        self._guess = Lines(self._draw_guess, _GUESS_LINES)
        self._list: ChoiceList[PlanRow] = ChoiceList()
        self._list.when_moved = self._guess.redraw
        self.fit_around(self._list, _TOTALS_LINES + _GUESS_LINES)
        self._planning: Job[Plan] = Job(self._take_draft, self._totals.redraw)
        self._trying: Job[Plan] = Job(self._take_figures, self._totals.redraw)
        self._measuring: Job[tuple[Plan, Effect]] = Job(self._take_effect, self._totals.redraw)

    @property
    def _plan(self) -> Plan | None:
        return self._checklist.plan

    def body(self) -> ComposeResult:
        yield from (self._planning, self._trying, self._measuring, self._totals, self._list, self._guess)

    def _survey(self) -> Callable[[], Survey]:
        return partial(survey_of, self._opened, self._live.request, self._opened.story.title, self._changes)

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._follow())
        self._draft()

    def _draft(self) -> None:
        self._drafted_from, self._awaits_draft = self._opened.story, True
        opened, changes, played, only, survey = self._opened, self._changes, self._played, self._only, self._survey()

        def draft(progress: Progress) -> Plan:
            story = apply_changes(opened.story, changes)
            chats = survey()
            tally = played or run_survey(chats, partial(ChatTally, story.title), progress, [])
            return draft_plan(story, opened.install, chats, tally, progress, only)

        self._planning.start(draft)

    def _follow(self) -> None:
        """The book may be edited in SillyTavern while its plan is open."""
        if self._live.opened and self._live.opened is not self._opened:
            self._opened, self._changes, self._played = self._live.opened, self._live.changes, None
            self._trying.cancel()
            self._measuring.cancel()
            self._checklist.forget_figures(apply_changes(self._opened.story, self._changes))
            self._draft()
            self._check_against_the_files()

    def _check_against_the_files(self) -> None:
        if self._plan:
            if dropped := self._checklist.see(self._opened.story):
                host_of(self).tell(dropped, is_error=True)
            self._show()

    def _take_draft(self, plan: Plan) -> None:
        survey = self._survey()
        self._trying.start(lambda progress: measured(plan, survey(), progress))
        self.set_timer(_RANKING_SECONDS, partial(self._show_first, plan, self._drafted_from))

    def _show_first(self, plan: Plan, drafted_from: Story) -> None:
        if self._awaits_draft and drafted_from is self._drafted_from:
            self._awaits_draft = False
            self._checklist.take(plan, self._drafted_from)
            self._check_against_the_files()

    def _take_figures(self, plan: Plan) -> None:
        self._checklist.take_figures(plan)
        self._show_first(plan, self._drafted_from)
        self._show()

    def _take_effect(self, result: tuple[Plan, Effect]) -> None:
        plan, effect = result
        self._checklist.take_totals(plan.story, plan.changes, effect)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        plan = self._plan
        needs: dict[str, object] = {
            "tick": plan and (plan.steps or plan.names),
            "share": plan,
            "try": plan and plan.changes,
        }
        needs["tick_guesses"] = plan and guesses_in(plan)
        return bool((needs | {"take_out": needs["try"] or self._checklist.new_entries}).get(action, True))

    def _draw_totals(self, width: int) -> list[Line]:
        plan = self._plan
        if plan is None:
            return [self._planning.status or self._trying.status]
        ticked = len(plan.ticked)
        heading = f"{ticked} of {count(len(plan.steps), 'step')} ticked" if plan.steps else "No step to take"
        new_entries = self._checklist.new_entries
        new = f" and {count(len(new_entries), 'new entry', 'new entries')}" if new_entries else ""
        legend: Line = [(clip(TICK_MEANS, width), "dim")]
        effect, working = plan.promise, self._measuring.status or self._trying.status or self._planning.status
        if plan.effect is None or working:
            return [[(heading + new, "bold")], working, legend]
        top: Line = [(heading + new, "bold"), (f", tried on {count(effect.chats, 'chat')}", "dim")]
        figures = effect.figures_within(width)
        if not figures and ticked and effect.replies:
            figures = ["no reply changes"]
        return [top, first_that_fit([[(each, "whatif")] for each in figures], width), legend]

    def _show(self) -> None:
        plan = self._plan
        assert plan
        if plan.effect is None and not self._trying.progress and not self._planning.progress:
            tally, survey = partial(Comparison, [plan.changes]), self._survey()
            self._measuring.start(lambda progress: (plan, run_survey(survey(), tally, progress, []).effects[0]))
        width = self._list.row_width or self.app.size.width - 8
        rows = plan_rows(plan, self._checklist.new_entries, width, shows_idle=self._shows_idle_guesses)
        if self._only and not plan.steps:
            hint = "Nothing speaks for a change. For one reply, open its chat and press s there."
            rows.insert(0, ([(hint, "dim")], None))
        self._list.show_keeping_choice(rows, identity_of)
        self._guess.display = any(step.is_a_guess for step in plan.steps)
        self._totals.redraw()
        self._guess.redraw()
        self.refresh_bindings()

    def on_resize(self) -> None:
        if self._plan:
            self.call_after_refresh(self._show)

    def _draw_guess(self, width: int) -> list[Line]:
        row, plan = self._list.selected, self._plan
        return guess_in_full(plan, row, width) if plan and isinstance(row, Step) and row.is_a_guess else []

    def action_tick(self) -> None:
        row = self._list.selected
        if row is None:
            return
        if isinstance(row, Name):
            self._checklist.switch_name(row.name)
        elif isinstance(row, LongerWordOf):
            self._checklist.switch_word(row.step, row.word)
        else:
            self._checklist.switch(*(row.steps if isinstance(row, GuessGroup) else [row]))
        self._show()

    def action_tick_guesses(self) -> None:
        """Away from any guess, it takes the first kind, and goes there."""
        assert self._plan
        row, groups = self._list.selected, guesses_in(self._plan)
        wanted = None if row is None else identity_of(row)
        own = (each for each in groups if wanted in (each.heading, *(step.key for step in each.steps)))
        if (group := next(own, None)) is None:
            group = groups[0]
            self._list.go_to(group.heading, identity_of)
        self._checklist.switch(*group.steps)
        self._show()

    def on_row_list_chosen(self) -> None:
        name = self._list.selected
        if isinstance(name, GuessGroup) and name.are_idle:
            self._shows_idle_guesses = not self._shows_idle_guesses
            self._show()
            return
        if not isinstance(name, Name):
            self.action_tick()
            return

        def add_to(wanted: str) -> None:
            entry = require_entry(apply_changes(self._opened.story, self._changes), wanted)
            self._checklist.add_name_to(entry, name, self._opened.story)
            self._show()

        self.app.push_screen(Prompt(f"Add the key {clip(name.name, 40)} to", "An entry's name, or Book/UID.", add_to))

    def action_try(self) -> None:
        self._follow()
        if self._plan and self._plan.changes:
            self._live.add_changes(self._plan.changes)
            self._checklist.hand_over()
        self.dismiss(None)

    def action_take_out(self, copies_at_once: bool) -> None:
        self._follow()
        if plan := self._plan:
            self._live.pending.put_forward([*plan.changes, *self._checklist.new_entries], self._opened.story)
            self.app.push_screen(TakeOutDialog(self._live, plan, copies_at_once=copies_at_once))

    def action_share(self) -> None:
        if self._plan:
            show_share(self, share_plan(apply_changes(self._opened.story, self._changes), self._plan))
