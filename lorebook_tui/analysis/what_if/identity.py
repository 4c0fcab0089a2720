"""The one rule for whether an entry is still the same. SillyTavern gives a deleted entry's uid to the next new one."""

import re
from collections.abc import Iterable

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, quoted

# Scripts that are written without spaces go by pairs of characters.
_WORD = re.compile(
    r"(?=([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{2}))|([^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+)"
)


def _words_of(entry: Entry) -> set[tuple[str, str]]:
    return set(_WORD.findall(entry.content.casefold()))


def share_most_text(one: Entry, other: Entry) -> bool:
    if one.content == other.content:
        return bool(trim(one.content))
    ours, theirs = _words_of(one), _words_of(other)
    return 2 * len(ours & theirs) > len(ours | theirs)


def is_same_entry(old: Entry, new: Entry) -> bool:
    """It needs the same title, or most of the same text. A shared key is not enough."""
    if all(getattr(old, name) == getattr(new, name) for name in telling_fields(old)):
        return True
    if trim(old.comment) and trim(old.comment) == trim(new.comment):
        return True
    # Entries that are written from one template share most of their text, and differ in all the rest.
    differs_in_all = trim(old.comment) != trim(new.comment) and old.keys != new.keys and old.content != new.content
    return share_most_text(old, new) and not differs_in_all


def telling_fields(entry: Entry) -> tuple[str, ...]:
    """The attributes that a script or the companion checks. An entry that agrees in all of them is the same one."""
    return ("keys", "comment") if trim(entry.comment) else ("keys", "comment", "content")


def is_readable(book: str, story: Story) -> bool:
    """Whether the story has read this book from its file without fault."""
    return book in story.books and not story.books[book].stand_in


def same_entry_in(story: Story, entry: Entry) -> Entry | None:
    """The entry as the story has it, perhaps edited. It is None if it is gone, or if another has its uid."""
    now = story.shelf.entries.get(entry.id)
    return now if now and (now is entry or is_same_entry(entry, now)) else None


def about_gone_entries(names: Iterable[str], of_one: str, of_several: str) -> str:
    """A sentence on what was dropped with the entries. It is empty if there are none."""
    told = list(dict.fromkeys(quoted(name, 40) for name in names))
    if len(told) > 1:
        return f"{listed(told, 3)} are gone from the book, so {of_several} dropped."
    return f"{told[0]} is gone from the book, so {of_one} dropped." if told else ""
