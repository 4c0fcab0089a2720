"""The output of the commands on a book, for people."""

import math
import operator
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.usage import REPLIES, Usage
from lorebook_tui.analysis.advice.suggest import Advice
from lorebook_tui.analysis.book_cost import Costs
from lorebook_tui.analysis.expectations import Outcome
from lorebook_tui.analysis.findings.downloads import BookVerdict
from lorebook_tui.analysis.findings.finding import KINDS, NEVER_FIRED, Finding, folded, totals
from lorebook_tui.analysis.what_if.assignments import as_flags, assignments_of
from lorebook_tui.analysis.what_if.descriptions import key_edits
from lorebook_tui.analysis.what_if.difference import BookDifference, about_extensions_fields
from lorebook_tui.analysis.what_if.patch import Edit, notes_on, steps_of
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry, EntryId, address
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.text import Line, count, listed, one_line
from lorebook_tui.output.page import Page
from lorebook_tui.output.wording import (
    cost_phrases,
    guess_line,
    moved_entries,
    quote_line,
    step_figures,
    usage_figures,
    usage_line,
)

if TYPE_CHECKING:
    from lorebook_tui.analysis.advice.plan import Plan
# Of one kind, this many problems or notes are given in full before the rest are folded.
_PROBLEMS_IN_FULL, _NOTES_IN_FULL = 3, 1
_BAR_WIDTH, _MOST_ROWS, _GUESS_WIDTH = 12, 25, 96
TICK_MEANS = "A guess or a trade-off is never ticked for you. Take it if it fits."


def print_findings(
    findings: Sequence[Finding], subject: str, names: dict[EntryId, str], unfold: bool, costs: Costs | None
) -> None:
    page, hint = Page(), ""
    for own in folded(findings):
        first = own[0]
        level = ("problem", "bold bad") if first.is_problem else ("note", "bold")
        most = _PROBLEMS_IN_FULL if first.is_problem else _NOTES_IN_FULL
        if unfold or (len(own) <= most and first.code != NEVER_FIRED):
            for finding in own:
                where = address(finding.entry) if finding.entry else finding.book or ""
                page.line(level, f" {finding.code}", (f"  {one_line(where)}".rstrip(), "dim"))
                page.paragraph(finding.text, "  ")
                if finding.changes:
                    page.line(("  Try " + one_line(as_flags(finding.changes)), "key"))
            continue
        hint = " --all lists each one."
        if first.code == NEVER_FIRED:
            page.line(level, f" {first.code}", (f"  {count(len(own), 'entry', 'entries')} never fired", "dim"))
        else:
            page.line(level, f" {first.code}", (f"  {KINDS[first.code].title} ({len(own):,})", "dim"))
            page.paragraph(_in_one_paragraph(own, names), "  ")
    if costs:
        together = f" of {listed(costs.books)} together" if costs.books[1:] else ""
        page.paragraph(f"Tokens{together}, recursion included: {'; '.join(cost_phrases(costs, is_brief=False))}.")
    page.line((f"{totals(findings)} in {subject}.", "bold"), hint)
    page.flush()


def print_verdicts(verdicts: Sequence[BookVerdict], folder: Path) -> None:
    page = Page()
    for verdict in verdicts:
        name = (one_line(str(verdict.path.relative_to(folder))), "bold")
        if verdict.costs is None:
            page.line(name, (f"  {verdict.refusal}", "bad" if verdict.has_a_problem else "dim"))
            continue
        style = "bad" if verdict.has_a_problem else "good"
        page.line(name, f"  {count(verdict.entries, 'entry', 'entries')}, ", (totals(verdict.findings), style))
        page.paragraph(f"Tokens: {'; '.join(cost_phrases(verdict.costs, is_brief=False))}.", "  ")
        for own in folded(each for each in verdict.findings if each.is_problem):
            page.line((f"  problem {own[0].code}", "bad"), f"  {KINDS[own[0].code].title} ({len(own):,})")
    books = count(sum(verdict.costs is not None for verdict in verdicts), "book")
    page.line((f"{books} checked.", "bold"), " Name one for its findings, and add others with --lorebook.")
    page.flush()


def _in_one_paragraph(alike: list[Finding], names: dict[EntryId, str]) -> str:
    """Folds findings of one kind. The first problem is given in full, and notes only by their names and advice."""
    every = (one_line(names.get(each.entry, "") if each.entry else each.book or "", 30) for each in alike)
    first, who = alike[0], list(filter(None, dict.fromkeys(every)))
    if first.is_problem:
        return f"{first.text} Also: {listed(who[1:], 4)}."
    return f"{listed(who, 4)}. {first.cure or KINDS[first.code].advice}".strip()


def print_usage(usage: Usage, entries: Collection[Entry], unfold: bool) -> None:
    page, ranked = Page(), usage.costliest_first(entries)
    page.line((usage_line(usage, entries), "bold"))
    if len(books := usage.by_book(entries)) > 1:
        page.line((f"{'tokens':>11} {'a reply':>8} {'replies':>8} {'cache breaks':>13}  book", "dim"))
        for book in (book for book in books if book.replies):
            totals_of = f"{book.tokens:>11,} {book.tokens_a_reply:>8,} {book.replies:>8,} {book.cache_breaks:>13,}  "
            page.line(totals_of, (one_line(book.name, 50), "bold"))
        if unused := [one_line(book.name, 30) for book in books if not book.replies]:
            page.paragraph(f"No chat has used {listed(unused, 5)}.", style="dim")
        page.line()
    used = [entry for entry in ranked if unfold or usage.of(entry.id)]
    most = max((usage.caused[entry.id] for entry in used), default=0) or 1
    if used:
        page.line((f"{'cost':>9} {'':<{_BAR_WIDTH}} {'replies':>8}  entry", "dim"))
    for entry in used if unfold else used[:_MOST_ROWS]:
        tokens = usage.caused[entry.id]
        bar = "#" * math.ceil(_BAR_WIDTH * tokens / most)
        page.line(
            f"{tokens:>9,} ", (f"{bar:<{_BAR_WIDTH}}", "key"), f" {usage.of(entry.id)[REPLIES]:>8,}  ",
            (one_line(entry.name, 50), "bold"), (f" ({one_line(entry.address)})", "dim"),
        )  # fmt: skip
        figures = [f"{words} {times:,}" for _, words, times in usage_figures(usage, entry)[1:]]
        if tokens != usage.tokens[entry.id]:
            figures.insert(0, f"its own tokens {usage.tokens[entry.id]:,}")
        page.paragraph("; ".join(figures[:12]), " " * 10, "dim")
    rest = []
    if len(used) > _MOST_ROWS and not unfold:
        rest.append(count(len(used) - _MOST_ROWS, "cheaper entry", "cheaper entries"))
    if len(used) < len(ranked):
        rest.append(f"{len(ranked) - len(used):,} that never fired")
    if rest:
        page.line(f"Not shown: {listed(rest)}. --all lists each one.")
    page.flush()


def print_comparison(difference: BookDifference, effect: Effect, other_changes: Sequence[str], new_file: str) -> None:
    """`other_changes` are those to settings and to other books, in words."""
    page = Page()
    headline = f"In {count(effect.chats, 'chat')}: {effect.headline()}."
    page.paragraph(headline if effect.chats else "No chat uses the first book.", style="bold")
    if len(effect.old_tokens) > 1:
        page.paragraph("The tokens are those of all the books of these chats together.", style="dim")
    for line in moved_entries(effect)[: _MOST_ROWS + 1]:
        page.line(line)
    if len(effect.moved) > _MOST_ROWS:
        page.line(f"  and {len(effect.moved) - _MOST_ROWS:,} more; --json lists each one.")
    page.line()
    if new_file and any(difference):
        page.paragraph(f"+ is only in {new_file}, - is missing from it, and ~ is different there.", style="dim")
    if any(difference) or not other_changes:
        for pieces in difference_lines(difference):
            page.line(*pieces)
    for change in other_changes:
        page.line((f"~ {change}", "bold"))
    page.flush()


def _where_they_differ(old: str, new: str) -> list[str]:
    same = sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))
    start = 0 if same <= 30 else old.find(" ", same - 15, same) + 1 or same - 15
    lead = "..." if start else ""
    return [lead + one_line(text[start:], 60) or "empty" for text in (old, new)]


def difference_lines(difference: BookDifference) -> list[Line]:
    lines: list[Line] = []
    for sign, style, entries in (("+", "good", difference.added), ("-", "bad", difference.removed)):
        lines += [
            [(f"{sign} {one_line(entry.name)}", style), (f" ({one_line(entry.address)})", "dim")] for entry in entries
        ]
    lines += [[(f"~ {phrase}", "")] for phrase in about_extensions_fields(difference)]
    alike: dict[str, list[str]] = {}
    for change in difference.fields:
        row = ENTRY_FIELDS[change.name]
        old, new = _where_they_differ(
            *(row.type.label_of(row.default if value is None else value) for value in (change.old, change.new))
        )
        if change.name == "content":
            old, new = f'"{old}"', f'"{new}"'
        edits = key_edits(texts(change.old), texts(change.new), 6) if row.type.family == "list" else ""
        what = (
            f"in {row.label}, {edits}"
            if edits
            else f"{row.label} from {old} to {new}"
            if old != new
            else f"{row.label} is {'not set' if change.new is None else new}"
        )
        alike.setdefault(what, []).append(one_line(change.entry.name, 40))
    lines += [
        [(f"~ {listed(names, 3)}", "bold"), (f": {what}", "")]
        for what, names in sorted(alike.items(), key=lambda pair: len(pair[1]))
    ]
    return lines or [[("No entry differs.", "")]]


def print_advice(advice: Advice) -> None:
    page = Page()
    for number, suggestion in enumerate(advice.suggestions, 1):
        page.line((f"{number}. {one_line(suggestion.title)}", "bold"))
        for figure in (*suggestion.effect.details({suggestion.entry}), *suggestion.effect.figures()):
            page.paragraph(figure, "   ", "dim")
        page.line(("   " + as_flags(suggestion.changes), "key"))
    if advice.obstacle:
        page.paragraph(advice.obstacle)
    page.flush()


def print_plan(plan: "Plan") -> None:
    page, effect, ticked, sections = Page(), plan.promise, len(plan.ticked), plan.sections
    if plan.lead:
        page.paragraph(plan.lead)
    outcome = f" In {count(effect.chats, 'chat')}: {effect.headline()}." if ticked and effect.replies else ""
    page.paragraph(f"{count(ticked, 'step') if ticked else 'No step'} recommended.{outcome}", style="bold")
    for step in sections.in_full:
        page.line(
            ("[x] " if step.is_recommended else "[ ] ", "good"),
            (step.title, "bold"),
            (f"  {step_figures(step, plan.book)}".rstrip(), "key"),
        )
        page.paragraph(step.evidence, "    ", "dim")
        for quote in step.quotes:
            page.line(*quote_line(quote, "      "))
        if not step.is_recommended and len(assignments_of(step.changes, plan.story)) <= 8:
            page.line((f"    {as_flags(step.changes, plan.story)}", "dim"))
    for heading, guesses in sections.guesses.items():
        page.line((heading, "bold"))
        for step in guesses:
            page.line(("[ ] ", "good"), *guess_line(step, plan.story, _GUESS_WIDTH))
    if sections.idle:
        page.paragraph(f"{count(len(sections.idle), 'more guess', 'more guesses')} would change nothing in the chats.")
    if plan.names:
        page.paragraph(f"Names with no key: {listed((f'{name} ({times:,})' for name, times in plan.names), 15)}.")
    for limit in plan.limits:
        page.paragraph(limit, style="dim")
    if plan.steps:
        script = "--script gives the [x] steps as a script. " if ticked else ""
        page.paragraph(f"{script}{TICK_MEANS} To choose steps, open the book and press T.", style="dim")
    page.flush()


def print_steps(edits: Sequence[Edit], books: dict[str, Book]) -> None:
    page = Page()
    page.line(("In SillyTavern's World Info panel:", "bold"))
    for number, step in enumerate(steps_of(edits, books), 1):
        page.line(f"{number}. {step}")
    for note in notes_on(edits):
        page.paragraph(note, style="dim")
    page.flush()


def print_outcomes(outcomes: Sequence[Outcome]) -> None:
    page = Page()
    for outcome in outcomes:
        page.line(("FAIL", "bold bad") if outcome.failures else ("ok  ", "good"), f" {one_line(outcome.name)}")
        for expected, why, after in outcome.failures:
            when = f"After {count(after, 'message')}, " if after else ""
            entry = f"{why.entry.name} ({why.entry.address})"
            page.paragraph(f"{when}{entry} should be {expected}, but is {why.state}. {why.text}", "     ")
    failed = sum(bool(outcome.failures) for outcome in outcomes)
    page.line((f"{len(outcomes) - failed:,} of {count(len(outcomes), 'case')} passed.", "bold"))
    page.flush()
