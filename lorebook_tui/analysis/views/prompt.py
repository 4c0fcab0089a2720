"""A generation's prompt as rows to show, and its budget, candidate by candidate."""

import math
from collections import deque
from collections.abc import Iterable
from enum import Enum
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import FIELD_OF, Entry
from lorebook_tui.models.text import about, count
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.layout import Zone
from lorebook_tui.replay.prompt.outline import Outline
from lorebook_tui.replay.trace import BudgetLine
from lorebook_tui.replay.truth import MAYBE, YES, between


class BudgetRow(NamedTuple):
    entry: Entry
    pass_number: int
    tokens: int
    total: tuple[int, int] | None
    outcome: str
    activated: int


class Shown(Enum):
    """What a row of the outline stands for."""

    TEXT, MESSAGES, CUT, LORE, DROPPED = range(5)


# A run of more prompts than this, with no lore among them, is shown as one line.
_MOST_UNFOLDED = 3


class OutlineRow(NamedTuple):
    kind: Shown
    title: str
    # The start of a text, an entry's place, or why it was dropped.
    detail: str = ""
    tokens: int | None = None
    doubt: str = ""


def role_label(entry: Entry) -> str:
    return FIELD_OF["role"].type.label_of(entry.role if entry.role in (1, 2) else 0)


def budget_rows(inspection: Inspection, generation: Generation) -> list[BudgetRow]:
    """The budget's running total. Each entry has one row, where it was first a candidate."""
    lines: dict[Entry, BudgetLine] = {}
    for line in inspection.trace(generation).budget:
        lines.setdefault(line.entry, line)
    rows = []
    for entry, line in lines.items():
        activated = between(entry in generation.active, entry in generation.uncertain)
        tokens = generation.context.tokens([entry])
        rows.append(BudgetRow(entry, line.during.number, tokens, line.tokens(), _outcome(line, activated), activated))
    return rows


def _outcome(line: BudgetLine, activated: int) -> str:
    if activated == YES:
        return "in, ignores the budget" if line.entry.ignore_budget else "in"
    if activated == MAYBE:
        return "may overflow" if line.overflows == MAYBE else "uncertain"
    if line.overflows == YES:
        return "OVERFLOW"
    return "behind the overflow" if line.skipped else "lost its roll"


def budget_account(inspection: Inspection, generation: Generation, rows: list[BudgetRow]) -> str:
    """Why the budget's running total does not end at the tokens that were sent. Empty if it does."""
    last = next((row for row in reversed(rows) if row.activated == YES and row.total), None)
    context, outline = generation.context, inspection.outline(generation)
    if last is None or last.total is None or generation.uncertain or last.total == (outline.tokens, outline.tokens):
        return ""
    earlier = [row.entry for row in rows if row.activated == YES and row.pass_number < last.pass_number]
    parts = {
        "for entries that did not reach the model": context.tokens(outline.dropped),
        "for entries that were sent outside the scan": -context.tokens(outline.added),
        "for entries with Prevent further recursion, which later passes do not count": -context.tokens(
            [entry for entry in earlier if entry.prevent_recursion]
        ),
    }
    overhead = ", what the API adds to each count" if context.counter.tokenizer.overhead else ""
    scripts = ", what regex scripts change" if context.scripts else ""
    total = sum(last.total) // 2
    parts[f"for the line break after each entry{overhead}{scripts} and rounding"] = (
        total - outline.tokens - sum(parts.values())
    )
    differences = "; ".join(f"{tokens:+,} {cause}" for cause, tokens in parts.items() if tokens)
    end = about(total, last.total[0] == last.total[1])
    return f"The total ends at {end}, where {outline.tokens:,} were sent: {differences}." if differences else ""


def outline_rows(inspection: Inspection, generation: Generation) -> list[OutlineRow]:
    """The prompt from its top to its end, and then the active entries that were dropped."""
    outline, context = inspection.outline(generation), generation.context
    lore = deque(outline.in_order(inspection.probably_sent(generation)))
    rows = []
    for rank, row in [*_around_the_lore(outline, lore), ((math.inf,), None)]:
        # A record can put an entry out of the layout's order, so an entry never goes before the one that it follows.
        while lore and ((section := outline.section_of(lore[0])) is None or section.rank < rank):
            entry = lore.popleft()
            tokens = context.tokens([entry])
            rows.append(OutlineRow(Shown.LORE, entry.name, outline.place_of(entry), tokens, outline.doubt_about(entry)))
        rows += [row] if row else []
    return _folded(rows) + [
        OutlineRow(Shown.DROPPED, entry.name, f"{drop.cause}. {drop.cure}".strip(), None, outline.doubt_about(entry))
        for entry, drop in outline.dropped.items()
        if entry in generation.active
    ]


def _folded(rows: list[OutlineRow]) -> list[OutlineRow]:
    found = []
    for kind, own in groupby(rows, attrgetter("kind")):
        run = list(own)
        if kind == Shown.TEXT and len(run) > _MOST_UNFOLDED:
            titles = ", ".join(dict.fromkeys(row.title for row in run))
            run = [OutlineRow(Shown.TEXT, count(len(run), "prompt"), titles, sum(row.tokens or 0 for row in run))]
        found += run
    return found


def _start_of_the_history(outline: Outline, numbers: list[int]) -> OutlineRow | None:
    """A line on why the history does not go further back."""
    generation, reshaper = outline.generation, outline.layout.preset.reshaper
    doubt = "" if outline.is_oldest_sure else "That is by a count that is not exact."
    if outline.is_history_cut:
        words = f"the history is cut before #{numbers[-1]}" if numbers else "no message fits"
        return OutlineRow(Shown.CUT, words, doubt=doubt)
    if outline.sign.is_reshaped:
        what = f"{reshaper.name} left older messages out" if reshaper else "an extension cut or merged the history"
        return OutlineRow(Shown.CUT, f"{what}; the context was not full")
    if generation.window().is_limited:
        return OutlineRow(Shown.CUT, f"Message Limit keeps only the last {count(generation.clock, 'message')}")
    return None


def _around_the_lore(outline: Outline, lore: Iterable[Entry]) -> list[tuple[tuple[float, ...], OutlineRow]]:
    """The rows for the preset, the card and the messages, each with its rank among the sections."""
    sections = [each for each in outline.layout.sections if each.text.strip() and outline.holds(each).is_sent]
    tokens = outline.generation.context.counter.count
    rows = [(each.rank, OutlineRow(Shown.TEXT, each.title, each.text[:200], tokens(each.text))) for each in sections]
    numbers, chat = outline.messages(), outline.generation.context.history.chat
    if start := _start_of_the_history(outline, numbers):
        rows.append(((Zone.IN_CHAT, -math.inf), start))
    places = (section.in_chat for section in (*sections, *filter(None, map(outline.section_of, lore))))
    depths = sorted({0, len(numbers), *(min(place.depth, len(numbers)) for place in places if place)})
    for newest, end in pairwise(depths):
        first, last = numbers[end - 1], numbers[newest]
        title = f"Message #{last}" if first == last else f"Messages #{first} to #{last}"
        text = chat.messages[last].text[:200] if first == last < len(chat.messages) else ""
        rows.append(((Zone.IN_CHAT, -newest - 0.5), OutlineRow(Shown.MESSAGES, title, text)))
    return sorted(rows, key=itemgetter(0))
