"""The rows of a plan's checklist."""

import textwrap
from collections.abc import Container, Hashable, Iterator
from typing import NamedTuple

from lorebook_tui.analysis.advice.plan import Plan
from lorebook_tui.analysis.advice.step import Step
from lorebook_tui.analysis.naming.language import Name
from lorebook_tui.analysis.what_if.patch import NewEntry
from lorebook_tui.models.text import Line, count, one_line
from lorebook_tui.output.wording import guess_line, quote_line, step_figures
from lorebook_tui.ui.look import clip, first_that_fit
from lorebook_tui.ui.widgets.choice_list import INDENT, Choice, tick_box

_STEPS_IN_SIGHT = 3


class GuessGroup(NamedTuple):
    """The heading of some guesses of one kind."""

    heading: str
    steps: list[Step]
    # They change nothing in the chats, and can be folded.
    are_idle: bool = False


class LongerWordOf(NamedTuple):
    step: Step
    word: str


PlanRow = Step | Name | GuessGroup | LongerWordOf


def identity_of(row: PlanRow) -> Hashable:
    if isinstance(row, Name):
        return row.name
    if isinstance(row, GuessGroup):
        return row.heading
    return row.key if isinstance(row, Step) else (row.step.key, row.word)


def guesses_in(plan: Plan) -> list[GuessGroup]:
    sections = plan.sections
    idle = (
        [GuessGroup("Guesses that change nothing in these chats", sections.idle, are_idle=True)]
        if sections.idle
        else []
    )
    return [*(GuessGroup(heading, steps) for heading, steps in sections.guesses.items()), *idle]


def plan_rows(plan: Plan, new_entries: Container[NewEntry], width: int, *, shows_idle: bool) -> list[Choice[PlanRow]]:
    rows: list[Choice[PlanRow]] = [([(plan.lead, "warn")], None)] if plan.lead else []
    in_full, groups = plan.sections.in_full, guesses_in(plan)
    out_of_sight = [step for step in in_full[_STEPS_IN_SIGHT:] if step.entry is None and step.effect]
    further = [f"{step.title} ({step_figures(step, plan.book)})" for step in out_of_sight]
    if in_full[_STEPS_IN_SIGHT - 1 :] and (guesses := sum(len(each.steps) for each in groups if not each.are_idle)):
        further.append(count(guesses, "guess", "guesses"))
    if further:
        rows.append(([("Further down: ", "bold"), ("; ".join(further), "key")], None))
    for step in in_full:
        rows += _in_full(plan, step)
    for group in groups:
        is_open = shows_idle or not group.are_idle
        hint = "space ticks all" if is_open else "enter shows them"
        box = tick_box(all(map(plan.is_ticked, group.steps)))
        rows += [([], None)] * bool(rows)
        rows.append(([box, (f"{group.heading} ({len(group.steps)})", "bold"), (f"  {hint}", "dim")], group))
        for step in group.steps if is_open else ():
            rows.append(([("  ", ""), tick_box(plan.is_ticked(step)), *guess_line(step, plan.story, width - 7)], step))
    if plan.names:
        hint = "  space starts an entry, enter adds to one"
        rows += [([], None), ([("Names with no key", "bold"), (hint, "dim")], None)]
    for name in plan.names:
        box = tick_box(NewEntry(plan.book, name.name) in new_entries)
        rows.append(([box, (name.name, "bold"), (f"  {count(name.mentions, 'time')}", "dim")], name))
    return rows + [([(text, "dim")], None) for text in plan.limits]


def _in_full(plan: Plan, step: Step) -> Iterator[Choice[PlanRow]]:
    yield [tick_box(plan.is_ticked(step)), (step.title, "bold")], step
    if figures := step_figures(step, plan.book):
        yield [(INDENT + figures, "key")], step
    yield [(INDENT + step.evidence, "")], step
    for quote in step.quotes:
        yield quote_line(quote, INDENT), step
    for word, hits, is_excluded in step.exclusion.words if step.exclusion else ():
        times = (f"  {count(hits, 'time')}", "dim")
        yield [(INDENT, ""), tick_box(is_excluded), (f"not inside {word}", ""), times], LongerWordOf(step, word)


def guess_in_full(plan: Plan, step: Step, width: int) -> list[Line]:
    """What a guess's own line has no room for."""
    title, figures = clip(step.title, width), step_figures(step, plan.book).partition(",")[0]
    evidence = textwrap.wrap(one_line(step.evidence, 2 * width), max(width, 10), max_lines=2, placeholder="…")
    return [
        [("─" * width, "dim")],
        first_that_fit([[(title, "bold")], [(figures, "key")]], width),
        *([(line, "dim")] for line in evidence),
    ]
