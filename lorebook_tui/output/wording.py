from collections.abc import Iterable
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import BY, CACHE_BREAKS, DOUBTS, HIT, INSIDE, PULLS_IN, REPLIES, Figure, Usage
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.effect import Effect
from lorebook_tui.models.entry import FIELD_OF, Entry
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import about, count, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.saved import ABSENT, DIFFER, MATCH, TimerCheck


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


def settings_line(story: Story) -> str:
    scan = story.setup.scan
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
    """Empty unless the saved timers are evidence."""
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


def usage_line(usage: Usage, entries: Iterable[Entry]) -> str:
    if not usage.replies:
        return "No reply of any chat has used this book."
    tokens = sum(usage.tokens[entry.id] for entry in entries)
    return (
        f"{count(usage.replies, 'reply', 'replies')} in {count(usage.chats, 'chat')}: "
        f"{about(tokens / usage.replies, usage.is_exact)} tokens a reply from these entries, "
        f"{count(usage.cache_breaks, 'cache break')}"
    )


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
    words |= {(BY, reasons.STICKY): "held by Sticky", (BY, reasons.RECURSION): "by recursion", DOUBTS: "uncertain"}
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


def sent_tokens(inspection: Inspection, generation: Generation) -> str:
    """As in `Probably sent: 490 of 1,000 tokens`."""
    context = generation.context
    cost, budget = context.cost(inspection.guesses.probably_sent(generation)), context.settings.token_budget
    verb = "Would send" if inspection.story.is_typed else "Sent"
    verb = f"Probably {'sends' if inspection.story.is_typed else 'sent'}" if generation.uncertain else verb
    return f"{verb}: {about(cost, context.counter.is_exact)}{f' of {budget:,}' if budget else ''} tokens"
