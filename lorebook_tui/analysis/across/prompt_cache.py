"""Cache breaks: replies whose lore before the chat history is not, to the letter, that of the reply before."""

import re
from itertools import accumulate
from operator import attrgetter

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.placement import BEFORE_THE_HISTORY
from lorebook_tui.replay.prepared import highest_order_first

# In a count of breaks by book, the key for those of any book.
EVERY_BOOK = ""
_NEVER_THE_SAME = re.compile(r"\{\{\s*(random|roll|time|isotime|idle_?duration|incvar|decvar)\b", re.IGNORECASE)
# For a rough size of the history, which need not be counted with a tokenizer.
_CHARACTERS_PER_TOKEN = 4


def before_the_history(generation: Generation) -> list[Entry]:
    context = generation.context
    return [entry for entry in generation.active if entry.position in BEFORE_THE_HISTORY and context.cost((entry,))]


def _in_prompt_order(entries: list[Entry]) -> list[Entry]:
    return sorted(highest_order_first(entries), key=attrgetter("position"))


def to_blame(previous: Generation, before: list[Entry], generation: Generation, now: list[Entry]) -> list[Entry]:
    """The entries through which a reply surely breaks the cache.

    The lists are the two replies' `before_the_history`.
    """
    kept = set(before).intersection(now)
    blamed = [entry for entry in before if entry not in kept and entry not in generation.uncertain]
    blamed += [entry for entry in now if entry not in kept and entry not in previous.uncertain]
    for entry in kept:
        if "{{" in entry.content and (
            _NEVER_THE_SAME.search(entry.content)
            or previous.context.sent_text(entry) != generation.context.sent_text(entry)
        ):
            blamed.append(entry)
    if not blamed and before != now:
        old, new = ([each for each in _in_prompt_order(side) if each in kept] for side in (before, now))
        # Entries of equal Order go by when they were activated, which Sticky and recursion change.
        moved = [one for one, other in zip(old, new, strict=True) if one is not other]
        blamed = [entry for entry in moved if previous.active[entry] != generation.active[entry]] or moved
    return blamed


def history_sizes(chat: Chat) -> list[int]:
    """Roughly, the tokens before each message."""
    return list(accumulate((len(message.text) // _CHARACTERS_PER_TOKEN for message in chat.messages), initial=0))
