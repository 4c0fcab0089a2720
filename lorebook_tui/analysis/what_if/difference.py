"""How two versions of a book differ."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.identity import is_same_entry
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, CharacterFilter, Entry, Position, Uid
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, listed, one_line

# For some entries, a field that is absent acts otherwise than its default does.
_COUNTS_WHEN_ABSENT: dict[str, Callable[[Entry], object]] = {
    "position": lambda entry: True,
    "depth": lambda entry: entry.position == Position.AT_DEPTH,
    "selective": lambda entry: entry.secondary_keys,
    "useProbability": lambda entry: entry.fields.get("probability") not in (None, 100),
}


# SillyTavern writes these for its own ends, and they change nothing that an author made.
_BOOKKEEPING = frozenset(("uid", "world", "displayIndex", "addMemo", "entries", "originalData"))


_Pairing = Callable[[Book, Book], dict[Entry, Entry]]


class FieldChange(NamedTuple):
    entry: Entry
    name: str
    old: Any
    new: Any


class ExtensionsField(NamedTuple):
    """A field that SillyTavern does not know, such as MemoryBooks' `STMB_start`, and that differs."""

    # None for a field of the book itself.
    entry: Entry | None
    name: str
    is_lost: bool


class BookDifference(NamedTuple):
    added: list[Entry]
    removed: list[Entry]
    fields: list[FieldChange]
    of_extensions: list[ExtensionsField]


def _by_uid(book: Book) -> dict[tuple[Uid, int], Entry]:
    """Entries that share a uid are told apart by their turn."""
    turns: Counter[Uid] = Counter()
    found = {}
    for entry in book.entries:
        turns[entry.id[1]] += 1
        found[entry.id[1], turns[entry.id[1]]] = entry
    return found


def differing_extensions_fields(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """The names of the fields of an entry, or of a book, that only other extensions read and that differ."""
    names = (name for name in old | new if name not in ENTRY_FIELDS and name not in _BOOKKEEPING)
    return [name for name in names if old.get(name) != new.get(name)]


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


def paired_by_uid(old: Book, new: Book) -> dict[Entry, Entry]:
    """For each entry of a book's new version, its old one, if it had one."""
    before, after = _by_uid(old), _by_uid(new)
    return {entry: before[uid] for uid, entry in after.items() if uid in before and is_same_entry(before[uid], entry)}


def paired_by_meaning(old: Book, new: Book) -> dict[Entry, Entry]:
    """The same for books that may be by different authors, whose uids then mean nothing to each other."""

    def title(entry: Entry) -> str:
        return trim(entry.comment).casefold()

    def text(entry: Entry) -> str:
        return trim(entry.content)

    def keys(entry: Entry) -> frozenset[str]:
        return frozenset(filter(None, (trim(key).casefold() for key in entry.keys)))

    pairs = paired_by_uid(old, new)
    for sign in (lambda entry: (title(entry), text(entry), keys(entry)), text, title, keys):
        taken = set(pairs.values())
        free: dict[object, list[Entry]] = {}
        for entry in (entry for entry in old.entries if entry not in taken and sign(entry)):
            free.setdefault(sign(entry), []).append(entry)
        for entry in (entry for entry in new.entries if entry not in pairs):
            if alike := free.get(sign(entry)):
                pairs[entry] = alike.pop(0)
    # A shared key is enough between two books. Under one uid, it is a new entry in the place of a deleted one.
    taken = set(pairs.values())
    by_key = {key: entry for entry in reversed(old.entries) if entry not in taken for key in keys(entry)}
    for entry in (entry for entry in new.entries if entry not in pairs):
        sharing = (by_key[key] for key in sorted(keys(entry) & by_key.keys()))
        if match := next((each for each in sharing if each not in taken and each.uid != entry.uid), None):
            pairs[entry] = match
            taken.add(match)
    return pairs


def with_uids_of(old: Book, new: Book) -> Book:
    """The new book with each entry under the uid of its match in the old one, so that replays can be compared."""
    pairs = paired_by_meaning(old, new)
    if all(entry.id == match.id for entry, match in pairs.items()):
        return new
    taken = {entry.id for entry in old.entries}
    used = taken | {entry.id for entry in new.entries}
    free = (uid for uid in itertools.count() if (new.name, uid) not in used)
    uids = (pairs[each].uid if each in pairs else next(free) if each.id in taken else each.uid for each in new.entries)
    entries = (Entry(new.name, uid, each.fields | {"uid": uid}) for uid, each in zip(uids, new.entries, strict=True))
    return replace(new, entries=tuple(entries))


def book_difference(old: Book, new: Book, pairing: _Pairing = paired_by_uid) -> BookDifference:
    pairs = pairing(old, new)
    matched = [(entry, pairs[entry]) for entry in new.entries if entry in pairs]
    fields = [
        FieldChange(entry, name, before.fields.get(name), entry.fields.get(name))
        for entry, before in matched
        if entry is not before
        for name in differing_fields(before, entry)
    ]
    kept = set(pairs.values())
    added, removed = (
        [each for each in new.entries if each not in pairs],
        [each for each in old.entries if each not in kept],
    )
    holders = [(entry, before.fields, entry.fields) for entry, before in matched]
    of_extensions = [
        ExtensionsField(entry, name, is_lost=name not in now)
        for entry, then, now in [*holders, (None, old.document, new.document)]
        if then != now
        for name in differing_extensions_fields(then, now)
    ]
    return BookDifference(added, removed, fields, of_extensions)


def about_extensions_fields(difference: BookDifference) -> list[str]:
    """A phrase for those that were lost, and one for those that were set."""
    phrases = []
    for verb, is_lost in (("lost", True), ("set", False)):
        if own := [each for each in difference.of_extensions if each.is_lost == is_lost]:
            names = listed(dict.fromkeys(one_line(each.name, 30) for each in own), 3)
            entries = {each.entry for each in own if each.entry}
            where = f" in {count(len(entries), 'entry', 'entries')}" if entries else ""
            phrases.append(f"{verb} other extensions' fields{where} ({names})")
    return phrases
