"""How two versions of a book differ."""

from collections import Counter
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry, Uid


class FieldChange(NamedTuple):
    entry: Entry
    name: str
    old: Any
    new: Any


class BookDifference(NamedTuple):
    added: list[Entry]
    removed: list[Entry]
    fields: list[FieldChange]


def _by_uid(book: Book) -> dict[tuple[Uid, int], Entry]:
    """Entries that share a uid are told apart by their turn."""
    turns: Counter[Uid] = Counter()
    found = {}
    for entry in book.entries:
        turns[entry.id[1]] += 1
        found[entry.id[1], turns[entry.id[1]]] = entry
    return found


def _is_another_entry(old: Entry, new: Entry) -> bool:
    """SillyTavern gives a deleted entry's uid to the next new one. That has nothing in common with it."""
    words = [set(entry.content.casefold().split()) for entry in (old, new)]
    is_reworded = len(words[0] & words[1]) > max(4, len(words[0] | words[1]) / 2)
    aspects = ((old.comment, new.comment), (old.keys, new.keys), (old.content, new.content))
    used = [one == other for one, other in aspects if one or other]
    return len(used) > 1 and not any(used) and not is_reworded and not set(old.keys) & set(new.keys)


def book_difference(old: Book, new: Book) -> BookDifference:
    before, after = _by_uid(old), _by_uid(new)
    for key in [key for key in before if key in after and _is_another_entry(before[key], after[key])]:
        before[key[0], -key[1]] = before.pop(key)
    fields = [
        FieldChange(entry, name, before[uid].fields.get(name), entry.fields.get(name))
        for uid, entry in after.items()
        if uid in before and entry is not before[uid]
        for name, row in ENTRY_FIELDS.items()
        # Absent, null, 0 and false are often all the same to the scan.
        if row.type.read(before[uid].fields.get(name)) != row.type.read(entry.fields.get(name))
    ]
    added, removed = (
        [entry for uid, entry in one.items() if uid not in other] for one, other in ((after, before), (before, after))
    )
    return BookDifference(added, removed, fields)
