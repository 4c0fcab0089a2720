import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.across.usage import (
    BY,
    CACHE_BREAKS,
    HIT,
    INSIDE,
    PULLS_IN,
    REPLIES,
    UNCERTAIN_REPLIES,
    Figure,
    Usage,
)
from lorebook_tui.analysis.book_cost import Costs
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.prompt import OutlineRow, Shown
from lorebook_tui.analysis.what_if.key_changes import without_bounds
from lorebook_tui.models.entry import ENTRY_FIELDS, FIELD_OF, Entry, Position, position_label
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line, about, count, last_words, listed, one_line, printable, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.basis import ESTIMATED, REPLAYED
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.saved import ABSENT, DIFFER, MATCH, TimerCheck

if TYPE_CHECKING:
    from lorebook_tui.analysis.advice.step import Step
    from lorebook_tui.analysis.naming.chat_text import Quote

_SHOWN_ELSEWHERE = (
    "position",
    "key",
    "keysecondary",
    "content",
    "comment",
    "selective",
    "useProbability",
    "depth",
    "role",
)


def book_roles(story: Story) -> dict[str, str]:
    setups = story.setups
    roles = {name: f"{setup.speaker.name}'s" for setup in setups for name in setup.speaker.books}
    roles |= {setup.persona.book: "persona" for setup in setups} | {story.setup.chat_book: "chat"}
    roles |= dict.fromkeys(story.suppressed_books, "suppressed")
    roles |= {name: "global" for setup in setups for name in setup.global_books}
    return {
        name: roles.get(name, "not scanned") + (", from snapshots" if book.stand_in else "")
        for name, book in story.books.items()
    }


def books_line(story: Story) -> str:
    books = [
        f"{name} ({role}, {count(len(story.books[name].entries), 'entry', 'entries')})"
        for name, role in book_roles(story).items()
    ]
    return listed(books, 20) or "none"


def settings_line(setup: Setup) -> str:
    scan = setup.scan
    budget = scan.token_budget
    parts = [
        f"Scan Depth {scan.depth}",
        "no budget" if budget is None else f"budget {budget:,}",
        f"recursion {'on' if scan.recursive else 'off'}",
        "whole words" if scan.match_whole_words else "",
        "case sensitive" if scan.case_sensitive else "",
        "" if scan.include_names else "names not scanned",
        f"at least {scan.min_activations} active" if scan.min_activations else "",
        f"at most {count(scan.max_recursion_steps, 'pass', 'passes')}" if scan.max_recursion_steps else "",
        "group scoring" if scan.use_group_scoring else "",
        "Author's Note scanned" if scan.scan_note else "",
    ]
    return ", ".join(filter(None, parts))


def timers_headline(check: TimerCheck) -> str:
    """The header's words on the saved timers. They are empty unless the timers are evidence."""
    if check.verdict == MATCH and check.saved:
        return "saved timers match the replay"
    return "saved timers differ" if check.verdict == DIFFER else ""


def timers_sentence(check: TimerCheck) -> str:
    if check.verdict == MATCH and check.saved:
        return f"The replay ends with the {count(check.saved, 'timer')} that SillyTavern saved, which supports it."
    if check.verdict == MATCH:
        return "No timer was running at the end, in the file or in the replay. That is no evidence either way."
    if check.verdict == DIFFER:
        keys = listed(mismatch.key for mismatch in check.mismatches)
        return f"The saved timers differ from the replay for {keys}: something happened that the file does not record."
    if check.verdict == ABSENT:
        return "The chat has no saved timers, so nothing checks the replay."
    return f"The saved timers cannot check the replay: {check.why_unknown}."


def breaks_in(usage: Usage, entries: Iterable[Entry]) -> int:
    """The cache breaks that the book of these entries is to blame for, if they are all of one."""
    books = {entry.book for entry in entries}
    return usage.cache_breaks[books.pop() if len(books) == 1 else EVERY_BOOK]


def usage_line(usage: Usage, entries: Collection[Entry], width: int = 200) -> str:
    if not usage.replies:
        return "No reply of any chat has used this book."
    tokens, breaks = sum(usage.tokens[entry.id] for entry in entries), breaks_in(usage, entries)
    books = len({entry.book for entry in entries})
    whose = "this book" if books == 1 else count(books, "book")
    resent = f" of {about(usage.history_resent / usage.cache_breaks[EVERY_BOOK], False)} tokens each" if breaks else ""
    line = (
        f"{count(usage.replies, 'reply', 'replies')} in {count(usage.chats, 'chat')}: "
        f"{about(tokens / usage.replies, usage.is_exact)} tokens a reply from {whose}, {count(breaks, 'cache break')}"
    )
    return line + resent if len(line + resent) <= width else line


def step_figures(step: "Step", book: str) -> str:
    (gained, lost), effect = step.moved, step.once_cured or step.effect
    if effect is None or not effect.replies:
        return ""
    moves = ((gained, "more"), (lost, "fewer"))
    figures = [f"{count(times, f'{word} entry', f'{word} entries')} sent in all" for times, word in moves if times]
    effect = effect.of_book(book)
    old, new = effect.old_tokens.total(), effect.new_tokens.total()
    if old and abs(new - old) > 0.0005 * old:
        figures.append(f"tokens {(new - old) / old:+.1%}")
    of_the_cache = "no saving yet" if step.saves_nothing_yet else effect.cache_figure
    words = ", ".join(figures) or of_the_cache or "no change in these chats"
    return f"{words}, once the flood is cured" if step.once_cured else words


def _on_one_line(quote: "Quote") -> list[str]:
    return [re.sub(r"\s+", " ", printable(text)) for text in quote]


def quote_line(quote: "Quote", indent: str) -> Line:
    before, marked, after = _on_one_line(quote)
    return [(f"{indent}> {before}", "dim"), (f"«{marked}»", "bold"), (after, "dim")]


def guess_line(step: "Step", story: Story, width: int) -> Line:
    """A guess in one line: the word that would or would no longer fire an entry, the entry, and one quote."""
    first = step.changes[0]
    keys = set(first.parsed) ^ set(first.base or ()) if first.name == "key" else ()
    word = step.quotes[0].marked if step.quotes else ", ".join(sorted(without_bounds(key) or key for key in keys))
    what = f"{'+' if step.kind == 'missed_form' else '-'} {word}" if word else first.field.label
    entry = story.entries.get(step.entry) if step.entry else None
    columns = ((what, width // 6 + 3, "bold"), (entry.name if entry else "", width // 4 + 3, "key"))
    line: Line = []
    for text, column, style in columns:
        cell = Text(one_line(text))
        cell.truncate(column - 1, overflow="ellipsis", pad=True)
        line.append((cell.plain + " ", style))
    for quote in step.quotes[:1]:
        before, marked, after = _on_one_line(quote)
        room = max(width - sum(cell_len(text) for text, _ in line) - len(f"…«{marked}»…"), 2)
        before = last_words(before, max(room // 2, room - len(after)))
        after = after if len(before + after) <= room else after[: max(room - len(before), 0)] + "…"
        line += [(before, "dim"), (f"«{marked}»", ""), (after, "dim")]
    return line


def unusual_fields(entry: Entry) -> list[str]:
    """Position and Order, and whatever is not as in a new entry."""
    found = [f"{position_label(entry)} {entry.depth}" if entry.position == Position.AT_DEPTH else position_label(entry)]
    for row in ENTRY_FIELDS.values():
        value = entry.fields.get(row.name)
        is_usual = row.name != "order" and row.type.read(value) == row.type.read(row.default)
        if value is not None and not is_usual and row.name not in _SHOWN_ELSEWHERE:
            found.append(f"{row.label} {row.type.label_of(value)}")
    return found


class UsageFigure(NamedTuple):
    figure: Figure
    words: str
    replies: int


def usage_figures(usage: Usage, entry: Entry) -> list[UsageFigure]:
    words: dict[Figure, str] = {
        REPLIES: "active",
        (BY, reasons.CONSTANT): "as a constant",
        (BY, reasons.FORCED): "by @@activate",
    }
    for key, _ in usage.detail(entry.id, HIT):
        words[HIT, key] = f"by the key {quoted(key, 30)}"
        for word, _ in usage.detail(entry.id, INSIDE, key)[:6]:
            words[INSIDE, key, word] = f"{quoted(key, 30)} inside {quoted(word, 30)}"
    words |= {
        (BY, reasons.STICKY): "held by Sticky",
        (BY, reasons.RECURSION): "by recursion",
        UNCERTAIN_REPLIES: "uncertain",
    }
    for other, _ in usage.detail(entry.id, PULLS_IN)[:8]:
        words[PULLS_IN, other] = f"pulled in {one_line(usage.names[other], 30)}"
    words[CACHE_BREAKS] = "broke the prompt cache"
    figures = usage.of(entry.id)
    return [
        UsageFigure(figure, text, figures[figure])
        for figure, text in words.items()
        if figures[figure] or figure == REPLIES
    ]


def moved_entries(effect: Effect) -> list[str]:
    """A table of the replies that each entry gained and lost, with its heading."""
    rows = [
        f"{effect.gained[entry] or '-':>8} {effect.lost[entry] or '-':>8}  {one_line(effect.names[entry])}"
        for entry in effect.moved
    ]
    return [f"{'now in':>8} {'now out':>8}  entry", *rows] if rows else []


def keys_in_words(entry: Entry) -> str:
    keys = ", ".join(entry.keys) or "(no keys)"
    logic = FIELD_OF["logic"].type.label_of(entry.logic)
    return f"{keys} {logic} {', '.join(entry.secondary_keys)}" if entry.selective else keys


def verb_for(inspection: Inspection, generation: Generation, *, is_sent: bool = True, is_a_guess: bool = False) -> str:
    """How sure we are, in words: what a reply did get is kept apart from what it would get now."""
    basis = inspection.bases.of(generation)
    if inspection.story.is_now:
        return f"Would {'probably ' * is_a_guess}{'' if is_sent else 'not '}be sent"
    if basis == ESTIMATED or is_a_guess:
        return "Probably sent" if is_sent else "Probably not sent"
    # An older record shows only the scan.
    has_request = generation.record and generation.record.request
    verb = "Sent" if is_sent else "Not sent"
    return f"{verb}, as the files show" if basis == REPLAYED or (is_sent and not has_request) else verb


def sent_tokens(inspection: Inspection, generation: Generation) -> str:
    """A reply's tokens in words, as in `Probably sent: 490 of 1,000 tokens`."""
    context, is_now = generation.context, inspection.story.is_now
    cost, budget = context.tokens(inspection.probably_sent(generation)), context.settings.token_budget
    is_a_guess = generation.uncertain or inspection.outline(generation).doubts
    verb = "Probably sent" if is_a_guess and not is_now else verb_for(inspection, generation)
    return f"{verb}: {about(cost, context.counter.is_exact)}{f' of {budget:,}' if budget else ''} tokens"


def outline_lines(rows: list[OutlineRow], width: int) -> list[Line]:
    """The prompt as `b` and `replay --prompt` show it: the lore stands out, and all else is dim."""
    name_width = min(max((cell_len(row.title) for row in rows if row.kind != Shown.CUT), default=0), 30, width // 3)
    room = width - name_width - 10
    lines: list[Line] = []
    for row in rows:
        name, tokens = set_cell_size(one_line(row.title), name_width), "" if row.tokens is None else f"{row.tokens:,}"
        if row.kind == Shown.CUT:
            lines.append([(f"  --- {'about here ' if row.doubt else ''}{row.title} ---", "warn")])
        elif row.kind == Shown.LORE:
            sign = ("? ", "bold warn") if row.doubt else ("+ ", "bold good")
            lines.append([sign, (name, "bold"), (f"{tokens:>6}  ", ""), (row.detail, "key")])
        elif row.kind != Shown.DROPPED:
            start = set_cell_size(" ".join(one_line(row.detail).split()), room).rstrip()
            lines.append([(f"  {name}{tokens:>6}  {start}".rstrip(), "dim")])
    alike: dict[tuple[str, bool], list[str]] = {}
    for row in rows:
        if row.kind == Shown.DROPPED:
            alike.setdefault((row.detail, bool(row.doubt)), []).append(one_line(row.title, 40))
    lines += [[], [("Active, but not sent", "bold bad")]] if alike else []
    for (cause, is_a_guess), names in alike.items():
        lines.append([("? " if is_a_guess else "- ", "bold bad"), (listed(names, 12), "bold"), (f": {cause}", "")])
    doubts = dict.fromkeys(row.doubt for row in rows if row.doubt and row.kind != Shown.CUT)
    return [*lines, *([[]] if doubts else []), *([(f"? is a guess. {doubt}", "warn")] for doubt in doubts)]


def cost_phrases(costs: Costs, *, is_brief: bool) -> list[str]:
    """The three costs of a book, as in "every reply 1,185 tokens (16 entries)"."""
    named = {"every reply": costs.every_reply, "first reply": costs.first_reply}
    if key := costs.costliest_key:
        named[f"key {quoted(key.said, 16)}" if is_brief else f"costliest key {quoted(key.said, 40)}"] = key
    return [
        f"{name} {about(cost.tokens, costs.is_exact)}"
        + ("" if is_brief else f" ({count(len(cost.entries), 'entry', 'entries')})")
        for name, cost in named.items()
        if cost
    ]
