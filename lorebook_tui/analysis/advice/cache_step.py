"""The step that moves lore to where it leaves a provider's prompt cache alone."""

from collections.abc import Iterator

from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK, other_cache_breakers
from lorebook_tui.analysis.across.usage import CACHE_BREAKS, Usage
from lorebook_tui.analysis.advice.step import PlanInput, Step
from lorebook_tui.analysis.explain.pitfalls import CACHE_SAFE_DEPTH, to_the_newest_messages
from lorebook_tui.analysis.findings.check import ChatTally, UsedModel
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.preset import USER_ROLE
from lorebook_tui.models.text import count, listed, one_line, quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.prompt.layout import Section, Zone

# The move must leave less than this share of the cache breaks.
_BREAKS_LEFT = 0.8
# Fewer cache breaks than this, or than this share of the replies, are not worth moving the lore for.
_FEWEST_BREAKS, _LEAST_SHARE_OF_BREAKS = 5, 0.1


def that_spare_the_cache(steps: list[Step], book: str) -> list[Step]:
    kept = []
    for step in steps:
        if step.effect and step.effect.new_breaks[book] < _BREAKS_LEFT * step.effect.old_breaks[book]:
            # The cache holds only once every book of a chat has stopped breaking it.
            left = [
                f"{one_line(name, 30)} ({times:,})"
                for name, times in step.effect.new_breaks.most_common()
                if name not in (EVERY_BOOK, book)
            ]
            others = f" Other books break it too, and need the same step: {listed(left, 3)}." if left else ""
            kept.append(step._replace(evidence=step.evidence + others))
    return kept


def why_no_step_keeps_the_cache(tally: ChatTally, book: str) -> str:
    """A sentence if the book breaks the cache, and most replies lose it anyway. Otherwise it is empty."""
    full, replies = tally.replies_in_a_full_context, tally.usage.replies_with[book]
    if not _often_breaks_the_cache(tally.usage, book) or 2 * full <= replies:
        return ""
    return (
        f"In {full:,} of {replies:,} replies the context was full. The start of the history then moves at each reply, "
        "so no change to the book can keep the provider's cache."
    )


def _often_breaks_the_cache(usage: Usage, book: str) -> bool:
    return usage.cache_breaks[book] >= max(_FEWEST_BREAKS, _LEAST_SHARE_OF_BREAKS * usage.replies_with[book])


def to_depth(given: PlanInput) -> Iterator[Step]:
    book, tally, context = given.book, given.tally, given.subject.context
    usage = tally.usage
    if not _often_breaks_the_cache(usage, book.name) or why_no_step_keeps_the_cache(tally, book.name):
        return
    connection = given.subject.install.settings.connection()
    models = {*tally.models, UsedModel(connection.source, connection.model)}
    on_claude = [each for each in models if each.source == "claude" or "claude" in each.model]

    def loses_the_cache(entry: Entry) -> bool:
        outlook, sections = context.outlook(entry), context.destination(entry).sections
        if outlook.always_shut or not sections:
            return bool(usage.of(entry.id)[CACHE_BREAKS])
        if sections[0].zone == Zone.BEFORE_HISTORY:
            return not outlook.needs_no_key or bool(usage.of(entry.id)[CACHE_BREAKS])
        # Even a constant moves down with each exchange.
        return bool(on_claude) and _is_too_deep(sections[0])

    moving = [entry for entry in book.entries if loses_the_cache(entry)]
    changes = [change for entry in moving for change in to_the_newest_messages(entry)]
    title = f"Move {count(len(moving), 'entry', 'entries')} to @D {CACHE_SAFE_DEPTH}"
    breakers = list(dict.fromkeys((*other_cache_breakers(context), *tally.cache_breakers)))
    sentences = [
        f"This saves nothing until you also change {listed(breakers, 3)}, which breaks the cache at every reply."
        if breakers
        else "",
        f"This book's lore before the chat history changes in {usage.cache_breaks[book.name]:,} of "
        f"{usage.replies_with[book.name]:,} replies, if only in its order. Each time a provider's cache is lost, "
        "and about "
        f"{usage.history_resent // usage.cache_breaks[EVERY_BOOK]:,} tokens of history are paid for again. At @D "
        f"{CACHE_SAFE_DEPTH} the lore stands by the newest message, where the model gives it more weight.",
        _about_claude(context)
        if on_claude
        else "This assumes a provider that caches any start that two prompts share.",
    ]
    if any(each.source == "openrouter" for each in on_claude):
        changes += [make_change(entry, "role", USER_ROLE) for entry in moving if entry.role != USER_ROLE]
        title += ", as User"
        sentences.append("OpenRouter is reported to move system messages to the top for Claude, so the role is User.")
    if full := tally.replies_in_a_full_context:
        sentences.append(f"It cannot help the {count(full, 'reply', 'replies')} whose context was full.")
    if moving:
        yield Step(None, tuple(changes), title, " ".join(filter(None, sentences)), saves_nothing_yet=bool(breakers))


def _is_too_deep(section: Section) -> bool:
    return section.in_chat is not None and section.in_chat.depth > CACHE_SAFE_DEPTH


def _about_claude(context: ScanContext) -> str:
    deep = sorted({quoted(each.title) for each in context.layout().sections if each.text and _is_too_deep(each)})
    return (
        "Claude's cache is off until config.yaml turns it on. This assumes a cachingAtDepth of 0 there, with which "
        "anything deeper loses the cache at every reply."
    ) + (f" So lower the depth of {listed(deep, 3)} too." if deep else "")
