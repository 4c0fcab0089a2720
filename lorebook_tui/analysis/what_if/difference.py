"""How two versions of a book differ."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, Book, CharacterFilter, Entry, Position, Uid

# For some entries, a field that is absent acts otherwise than its default does.
_COUNTS_WHEN_ABSENT: dict[str, Callable[[Entry], object]] = {
    "position": lambda entry: True,
    "depth": lambda entry: entry.position == Position.AT_DEPTH,
    "selective": lambda entry: entry.secondary_keys,
    "useProbability": lambda entry: entry.fields.get("probability") not in (None, 100),
}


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


def is_another_entry(old: Entry, new: Entry) -> bool:
    """SillyTavern gives a deleted entry's uid to the next new one. That has nothing in common with it."""
    words = [set(entry.content.casefold().split()) for entry in (old, new)]
    is_reworded = len(words[0] & words[1]) > max(4, len(words[0] | words[1]) / 2)
    aspects = ((old.comment, new.comment), (old.keys, new.keys), (old.content, new.content))
    used = [one == other for one, other in aspects if one or other]
    return len(used) > 1 and not any(used) and not is_reworded and not set(old.keys) & set(new.keys)


def meaning_of(entry: Entry, name: str) -> Any:
    """A field's value as the scan takes it. One that SillyTavern's editor fills in with its default means the same."""
    row, stored = ENTRY_FIELDS[name], entry.fields.get(name)
    if stored is None and name in _COUNTS_WHEN_ABSENT and _COUNTS_WHEN_ABSENT[name](entry):
        return None
    value = row.type.read(row.default if stored is None else stored)
    return None if isinstance(value, CharacterFilter) and not (value.names or value.tags) else value


def differing_fields(old: Entry, new: Entry) -> list[str]:
    """The names of the fields that mean something else in the one than in the other."""
    stored = (name for name in ENTRY_FIELDS if old.fields.get(name) != new.fields.get(name))
    return [name for name in stored if meaning_of(old, name) != meaning_of(new, name)]


def book_difference(old: Book, new: Book) -> BookDifference:
    before, after = _by_uid(old), _by_uid(new)
    for key in [key for key in before if key in after and is_another_entry(before[key], after[key])]:
        before[key[0], -key[1]] = before.pop(key)
    fields = [
        FieldChange(entry, name, before[uid].fields.get(name), entry.fields.get(name))
        for uid, entry in after.items()
        if uid in before and entry is not before[uid]
        for name in differing_fields(before[uid], entry)
    ]
    added, removed = (
        [entry for uid, entry in one.items() if uid not in other] for one, other in ((after, before), (before, after))
    )
    return BookDifference(added, removed, fields)
