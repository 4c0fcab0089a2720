"""The lines above the book screen, and one entry of a book: findings, usage, links, fields and content."""

from collections.abc import Container

from rich.cells import cell_len

from lorebook_tui.analysis.findings.finding import Finding, totals
from lorebook_tui.analysis.views.book_view import BookView
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import Line, about, count, listed, quoted
from lorebook_tui.output.wording import UsageFigure, cost_phrases, keys_in_words, unusual_fields, usage_figures
from lorebook_tui.ui.look import bar, clip, first_that_fit
from lorebook_tui.ui.widgets.choice_list import Choice

# Where a line leads: a finding's fix, a figure's replies, another entry, or the links folded under a heading.
Target = Finding | Entry | UsageFigure | str
_BAR_WIDTH, _LONGEST_CONTENT = 10, 4000
_WHY_SIZES_DIFFER = "each chat has its own tokenizer, macros and extensions' tags."


def book_header(view: BookView, width: int) -> Line:
    is_exact, budget = view.context.counter.is_exact, view.context.settings.token_budget
    problems = any(finding.is_problem for finding in view.findings)
    parts: list[Line] = [
        [(clip(view.story.title, max(10, min(30, width - 56))), "bold")],
        [(f"{count(len(view.entries), 'entry', 'entries')}, {about(view.book_tokens, is_exact)} tokens", "")],
        [(f"{totals(view.findings)} (c)", "bold bad" if problems else "warn" if view.findings else "good")],
        [("no budget" if budget is None else f"budget {budget:,}", "dim")],
    ]
    return first_that_fit(parts, width)


def cost_line(view: BookView, width: int) -> Line:
    others = [name for name in view.story.books if name != view.story.title]
    start = f"With {clip(listed(others), width // 4)}: " if others else "Tokens: "
    full, brief = (start + " · ".join(cost_phrases(view.costs, is_brief=each)) for each in (False, True))
    return [(full if cell_len(full) <= width else clip(brief, width), "")]


def entry_details(view: BookView, entry: Entry, unfolded: Container[str]) -> list[Choice[Target]]:
    rows: list[Choice[Target]] = [([(f"Keys: {keys_in_words(entry)}", "key")], None)]
    for finding in view.findings_of.get(entry.id, [])[:12]:
        rows.append(([(finding.text, "bad" if finding.is_problem else "warn")], None))
        if finding.changes:
            fix = "; ".join(describe(change, view.story, entry) for change in finding.changes)
            rows.append(([(f"Try {fix} (a)", "bold key")], finding))
    if view.usage and view.usage.replies:
        rows += _heading(f"Of {count(view.usage.replies, 'reply', 'replies')}", "enter lists them")
        for figure in usage_figures(view.usage, entry):
            line = [(f"{figure.replies:>6,} ", ""), (bar(figure.replies, view.usage.replies, _BAR_WIDTH), "key")]
            rows.append(([*line, (f" {figure.words}", "")], figure))
        own, times = view.usage.tokens[entry.id], view.replies(entry)
        if view.cost(entry) > own:
            text = f"It cost {view.cost(entry):,} tokens: {own:,} of its own, and the rest for what only it pulled in."
            rows.append(([(text, "")], None))
        if times and abs(own / times - view.sizes[entry]) > max(2, 0.1 * view.sizes[entry]):
            text = f"It took {own / times:,.0f} tokens a time, not {view.sizes[entry]:,}: {_WHY_SIZES_DIFFER}"
            rows.append(([(text, "dim")], None))
    for title, downwards in (("Pulls in", True), ("Pulled in by", False)):
        tree, left_out, impossible = view.tree(entry, downwards=downwards, with_impossible=title in unfolded)
        rows += _heading(title, "enter goes there" if tree else "nothing")
        for level, pull in tree:
            line = [(f"{'  ' * level}↳ ", "dim"), (clip(pull.entry.name, 30), "dim" if pull.hindrance else "bold")]
            line += [(f" by {quoted(pull.key, 24)}", "key"), (f" ({pull.hindrance})" if pull.hindrance else "", "dim")]
            rows.append((line, pull.entry))
        rows += [([(f"and {left_out:,} more", "dim")], None)] if left_out else []
        if impossible and title not in unfolded:
            rows.append(([(f"▶ {count(impossible, 'link')} that cannot happen", "dim")], title))
    rows += [*_heading("Fields", f"UID {entry.uid}"), ([(" · ".join(unusual_fields(entry)), "")], None)]
    return [*rows, *_heading("Content", ""), ([(entry.content[:_LONGEST_CONTENT] or "(none)", "")], None)]


def _heading(title: str, note: str) -> list[Choice[Target]]:
    return [([], None), ([(title, "bold"), (f"  {note}", "dim")], None)]
