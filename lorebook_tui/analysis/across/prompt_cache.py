"""Cache breaks: replies whose lore before the chat history is not, to the letter, that of the reply before."""

import re
from functools import lru_cache
from itertools import accumulate

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.settings import Placement
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.prompt.layout import Zone
from lorebook_tui.replay.prompt.outline import Outline

# In a count of breaks by book, the key for those of any book.
EVERY_BOOK = ""
# Dice, the clock, a variable or a template can give another text at any reply.
_MAY_CHANGE = re.compile(
    r"\{\{\s*(?:#?if\s+!?)?(?:(?:random|roll|time|isotime|idle_?duration|(?:get|inc|dec)(?:global)?var|\w+_variable)\b"
    r"|[.$][\w-]+\s*\}\})|<%",
    re.IGNORECASE,
)
# A preset's variables mostly hold fixed text, so in a prompt only these count.
_CHANGES_AT_EACH_REPLY = re.compile(
    r"\{\{\s*(random|roll|time|isotime|idle_?duration|timeDiff|last(?:User|Char)?Message(?:Id)?|input)\b", re.IGNORECASE
)
# For a rough size of the history, which need not be counted with a tokenizer.
_CHARACTERS_PER_TOKEN = 4


@lru_cache(maxsize=4096)
def may_change_at_any_reply(entry: Entry) -> bool:
    return _MAY_CHANGE.search(entry.content) is not None


def other_cache_breakers(context: ScanContext) -> list[str]:
    """What changes the start of the prompt at each reply, whatever the lore does."""
    found = []
    for section in context.layout().sections:
        if section.zone == Zone.BEFORE_HISTORY and (macro := _CHANGES_AT_EACH_REPLY.search(section.written)):
            found.append(f"the {{{{{macro[1]}}}}} in {quoted(section.title, 40)}")
    for script in (each.settings for each in context.scripts):
        # A message changes as it passes the script's depth.
        has_a_depth = (script.min_depth or 0) > 0 or script.max_depth is not None
        if has_a_depth and any(place != Placement.LORE for place in script.placements):
            found.append(f"the depth of the regex script {quoted(script.name, 40)}")
    return found


def to_blame(previous: Outline, before: list[Entry], outline: Outline, now: list[Entry]) -> list[Entry]:
    """The entries through which a reply breaks the cache. The lists are the two outlines' `before_the_history`."""
    earlier, later = previous.generation, outline.generation
    kept = set(before).intersection(now)
    blamed = [entry for entry in before if entry not in kept and entry not in later.uncertain]
    blamed += [entry for entry in now if entry not in kept and entry not in earlier.uncertain]
    for entry in kept:
        if ("{{" in entry.content or "<%" in entry.content) and (
            may_change_at_any_reply(entry) or earlier.context.sent_text(entry) != later.context.sent_text(entry)
        ):
            blamed.append(entry)
    if not blamed and (before != now or previous.layout is not outline.layout):
        old, new = (
            [each for each in side.in_order(entries) if each in kept]
            for side, entries in ((previous, before), (outline, now))
        )
        # Entries of equal Order go by when they were activated, which Sticky and recursion change.
        moved = [one for one, other in zip(old, new, strict=False) if one is not other]
        blamed = [entry for entry in moved if earlier.active.get(entry) != later.active.get(entry)] or moved
    return blamed


def history_sizes(chat: Chat) -> list[int]:
    """Roughly, the tokens before each message."""
    return list(accumulate((len(message.text) // _CHARACTERS_PER_TOKEN for message in chat.messages), initial=0))
