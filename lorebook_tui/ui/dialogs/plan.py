from functools import partial
from typing import ClassVar, cast

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.comparison import Comparison
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.survey import Survey, run_survey, survey_of
from lorebook_tui.analysis.advice.plan import TICK_MEANS, Plan, draft_plan, measured
from lorebook_tui.analysis.advice.steps import Step
from lorebook_tui.analysis.findings.check import ChatTally
from lorebook_tui.analysis.naming.language import MISSED_FORM, Name
from lorebook_tui.analysis.selection import require_entry
from lorebook_tui.analysis.what_if.changes import apply_changes, with_key
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, Piece, count, quoted
from lorebook_tui.output.share import share_plan
from lorebook_tui.output.wording import quote_line, step_figures
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.outgoing.copied import show_share
from lorebook_tui.ui.dialogs.outgoing.take_out import TakeOutDialog
from lorebook_tui.ui.dialogs.prompts import Prompt
from lorebook_tui.ui.dialogs.reader import Dialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip, first_that_fit
from lorebook_tui.ui.widgets.choice_list import INDENT, Choice, ChoiceList
from lorebook_tui.ui.widgets.lines import Lines

_STEPS_IN_SIGHT = 3
# A row of the list: a step, a name with no key, or one of the longer words that a step's key hit.
_Row = Step | Name | tuple[Step, str]


class PlanDialog(Dialog[None]):
    """The plan for the open book as a checklist, on top of the what-if changes so far."""

    HELP = f"{TICK_MEANS} Each step is tried on all the book's chats. A send is one entry in one reply."
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "tick", "Mark", "Tick or untick this step; for a name, start a new entry", show=True),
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
        self._plan: Plan | None = None
        # Names that are ticked to start an entry.
        self._new_entries: list[str] = []
        self._has_chosen = False
        self._totals = Lines(self._draw_totals, 3)
        self._list: ChoiceList[_Row] = ChoiceList()
        self.fit_around(self._list, 3)
        self._planning: Job[Plan] = Job(self._take_draft, self._totals.redraw)
        self._trying: Job[Plan] = Job(self._take_figures, self._totals.redraw)
        self._measuring: Job[Effect] = Job(self._take_effect, self._totals.redraw)

    def body(self) -> ComposeResult:
        yield from (self._planning, self._trying, self._measuring, self._totals, self._list)

    def _survey(self) -> Survey:
        return survey_of(self._opened, self._live.request, self._opened.story.title, self._changes)

    def on_mount(self) -> None:
        def draft(progress: Progress) -> Plan:
            story = apply_changes(self._opened.story, self._changes)
            tally = self._played or run_survey(self._survey(), partial(ChatTally, story.title), progress, [])
            return draft_plan(story, self._opened.install, tally, progress, self._only)

        self._planning.start(draft)

    def _take_draft(self, plan: Plan) -> None:
        self._take(plan)
        self._trying.start(lambda progress: measured(plan, self._survey(), progress))

    def _take_figures(self, plan: Plan) -> None:
        """The user may have ticked or added steps meanwhile."""
        shown = self._plan.steps if self._plan else []
        figures = {step.changes: step for step in plan.steps}
        if self._plan is None or (set(plan.changes) == set(self._plan.changes) and not self._has_chosen):
            self._take(plan)
            return
        kept = (step for step in shown if step.is_recommended or step.changes in figures)
        steps = [figures.get(step.changes, step)._replace(is_recommended=step.is_recommended) for step in kept]
        self._take(self._plan._replace(steps=steps))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        plan = self._plan
        needs = {"tick": plan and (plan.steps or plan.names), "share": plan, "try": plan and plan.changes}
        return bool((needs | {"take_out": needs["try"] or self._new_entries}).get(action, True))

    def _draw_totals(self, width: int) -> list[Line]:
        plan = self._plan
        if plan is None:
            return [self._planning.status]
        ticked = sum(step.is_recommended for step in plan.steps)
        heading = f"{ticked} of {count(len(plan.steps), 'step')} ticked" if plan.steps else "No step to take"
        new = f" and {count(len(self._new_entries), 'new entry', 'new entries')}" if self._new_entries else ""
        legend: Line = [(clip("[x] is safe to take. [ ] is a guess or a trade-off: tick it if it fits.", width), "dim")]
        effect, working = plan.effect and plan.effect.of_book(plan.book), self._measuring.status or self._trying.status
        if effect is None or working:
            return [[(heading + new, "bold")], working, legend]
        top: Line = [(heading + new, "bold"), (f", tried on {count(effect.chats, 'chat')}", "dim")]
        figures = effect.figures_within(width)
        if not figures and ticked and effect.replies:
            figures = ["no reply changes"]
        return [top, first_that_fit([[(each, "whatif")] for each in figures], width), legend]

    def _take(self, plan: Plan) -> None:
        self._plan = plan
        rows: list[Choice[_Row]] = []
        if out_of_sight := [
            f"{step.title} ({step_figures(step, plan.book)})"
            for step in plan.steps[_STEPS_IN_SIGHT:]
            if step.entry is None and step.effect
        ]:
            rows.append(([("Further down: ", "bold"), ("; ".join(out_of_sight), "key")], None))
        for step in plan.steps:
            rows.append(([_box(step.is_recommended), (step.title, "bold")], step))
            if figures := step_figures(step, plan.book):
                rows.append(([(INDENT + figures, "key")], step))
            rows.append(([(INDENT + step.evidence, "")], step))
            rows += [(quote_line(quote, INDENT), step) for quote in step.quotes]
            if step.exclusion:
                for word, hits, is_excluded in step.exclusion.words:
                    times = (f"  {count(hits, 'time')}", "dim")
                    rows.append(([(INDENT, ""), _box(is_excluded), (f"not inside {word}", ""), times], (step, word)))
        if plan.names:
            rows += [
                ([], None),
                ([("Names with no key", "bold"), ("  space starts an entry, enter adds to one", "dim")], None),
            ]
        for name in plan.names:
            times = (f"  {count(name.mentions, 'time')}", "dim")
            rows.append(([_box(name.name in self._new_entries), (name.name, "bold"), times], name))
        if self._only and not plan.steps:
            rows.append(
                ([("Nothing speaks for a change. For one reply, open its chat and press s there.", "dim")], None)
            )
        rows += [([(text, "dim")], None) for text in plan.limits]
        self._list.show(rows, keep_place=True)
        self._totals.redraw()
        self.refresh_bindings()

    def _take_effect(self, effect: Effect) -> None:
        self._plan = self._plan and self._plan._replace(effect=effect)

    def _measure(self, plan: Plan) -> None:
        self._has_chosen = True
        self._take(plan)
        tally = partial(Comparison, [plan.changes])
        self._measuring.start(lambda progress: run_survey(self._survey(), tally, progress, []).effects[0])
        self._totals.redraw()

    def action_tick(self) -> None:
        plan, row = self._plan, self._list.selected
        if plan and isinstance(row, Name):
            self._new_entries = sorted({*self._new_entries} ^ {row.name})
            self._take(plan)
        elif plan and isinstance(row, Step):
            switched = row._replace(is_recommended=not row.is_recommended)
            self._measure(plan._replace(steps=[switched if step is row else step for step in plan.steps]))
        elif plan and row and (old := cast(Step, row[0])).exclusion:
            exclusion = old.exclusion.switching(str(row[1]))
            words = "; ".join(describe(change, plan.story) for change in exclusion.changes) or old.title
            new = old._replace(
                changes=exclusion.changes,
                title=words,
                exclusion=exclusion,
                is_recommended=bool(exclusion.changes),
                effect=None,
            )
            self._measure(plan._replace(steps=[new if step is old else step for step in plan.steps]))

    def on_row_list_chosen(self) -> None:
        plan, name = self._plan, self._list.selected
        if plan is None or not isinstance(name, Name):
            self.action_tick()
            return

        def add_to(wanted: str) -> None:
            story = apply_changes(self._opened.story, self._changes)
            change = with_key(require_entry(story, wanted), name.name)
            evidence = f"The chats say {quoted(name.name)} {count(name.mentions, 'time')}."
            step = Step(change.entry, (change,), describe(change, story), evidence, True, kind=MISSED_FORM)
            self._new_entries = [other for other in self._new_entries if other != name.name]
            self._measure(plan._replace(steps=[*plan.steps, step], names=[each for each in plan.names if each != name]))

        self.app.push_screen(Prompt(f"Add the key {clip(name.name, 40)} to", "An entry's name, or Book/UID.", add_to))

    def action_try(self) -> None:
        if self._plan and self._plan.changes:
            self._live.add_changes(self._plan.changes)
        self.dismiss(None)

    def action_take_out(self, copies_at_once: bool) -> None:
        ticked = self._plan.changes if self._plan else []
        self.app.push_screen(TakeOutDialog(self._live, self._new_entries, ticked, copies_at_once=copies_at_once))

    def action_share(self) -> None:
        if self._plan:
            show_share(self, share_plan(apply_changes(self._opened.story, self._changes), self._plan))


def _box(is_ticked: bool) -> Piece:
    return ("[x] ", "bold good") if is_ticked else ("[ ] ", "")
