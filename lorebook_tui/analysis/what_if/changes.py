"""What-if: changes to entries and settings, made in memory only."""

import functools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, address
from lorebook_tui.models.extension import message_inserter
from lorebook_tui.models.field_types import COUNT, TEXT, Field, one_of, spell_value, texts
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import is_sentence

INSERTED = Field("trackers", COUNT, 1, "Trackers", f"{message_inserter().name} snapshots injected")
# What --set takes besides the scan settings.
SETTINGS = SCAN_SETTINGS | {
    INSERTED.name: INSERTED,
    "settings": Field("settings", one_of("then", "today"), "then", "Settings of", "then (from backups) or today"),
    "books": Field("books", one_of("today"), "", "Books of", "today: what each reply would get now"),
    "user": Field("user", TEXT, "", "Persona name", "the name that {{user}} stands for"),
}


class Change(NamedTuple):
    # None for a setting.
    entry: EntryId | None
    name: str
    # Spelled as on the command line.
    value: str
    # For keys that are added or removed: the list before. Keys that the book has gained or lost since stay so.
    base: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return f"{address(self.entry)}.{self.name}={self.value}" if self.entry else f"{self.name}={self.value}"

    @property
    def field(self) -> Field:
        return (ENTRY_FIELDS if self.entry else SETTINGS)[self.name]

    @property
    def parsed(self) -> Any:
        return self.field.type.parse(self.value)

    @property
    def added_keys(self) -> list[str]:
        """Empty unless adding Primary Keywords is all that it does."""
        is_addition = self.name == "key" and self.base is not None and tuple(self.parsed[: len(self.base)]) == self.base
        return self.parsed[len(self.base or ()) :] if is_addition else []

    @property
    def stackable(self) -> list[str]:
        """As --set takes it, so that it spares the keys that other changes add or remove."""
        if self.entry is None or self.base is None:
            return [str(self)]
        new = self.parsed
        edits = {"+": [key for key in new if key not in self.base], "-": [key for key in self.base if key not in new]}
        return [
            f"{address(self.entry)}.{self.name}{sign}={spell_value(keys)}" for sign, keys in edits.items() if keys
        ] or [str(self)]

    def applied_to(self, present: Any) -> Any:
        new = self.parsed
        if self.base is None or self.base == (now := texts(present)):
            return new
        kept = [key for key in now if key in new or key not in self.base]
        return [*kept, *(key for key in new if key not in self.base and key not in kept)]


def make_change(entry: Entry | None, name: str, value: Any) -> Change:
    base = texts(entry.fields.get(name)) if entry and isinstance(value, list) else None
    return Change(entry.id if entry else None, name, spell_value(value), base)


def current_value(story: Story, entry: Entry | None, name: str) -> Any:
    if entry:
        return entry.fields.get(name)
    if name == "books":
        return "today"
    if name == "settings":
        return "today" if "settings=today" in story.alterations else "then"
    if name == "trackers":
        return story.setup.inserter.most if story.setup.inserter else 0
    return story.setup.persona.name if name == "user" else getattr(story.setup.scan, name)


def with_key(entry: Entry, key: str) -> Change:
    return make_change(entry, "key", [*entry.keys, key])


def without_keys(entry: Entry, keys: Collection[str]) -> Change:
    return make_change(entry, "key", [key for key in entry.keys if key not in keys])


def apply_changes(story: Story, changes: Sequence[Change], *, is_what_if: bool = True) -> Story:
    """A what-if is tried on today's books and messages. Any other change says how things really were."""
    if not changes:
        return story
    story = story.now if is_what_if else story
    by_entry: dict[EntryId, tuple[Change, ...]] = {}
    for change in changes:
        if change.entry:
            by_entry[change.entry] = (*by_entry.get(change.entry, ()), change)
        elif change.name == "settings":
            if change.parsed == "today":
                story = story.with_scans(lambda scan: scan._replace(setup=scan.today, other=None), story.setup)
        elif change.name != "books":
            story = story.with_setups(partial(_with_setting, name=change.name, value=change.parsed))
    books = dict(story.books)
    for name in {book for book, _ in by_entry} & books.keys():
        entries = (
            edited_entry(entry, by_entry[entry.id]) if entry.id in by_entry else entry for entry in books[name].entries
        )
        books[name] = replace(books[name], entries=tuple(entries))
    return replace(story, books=books, alterations=(*story.alterations, *map(str, changes)))


def _with_setting(setup: Setup, name: str, value: Any) -> Setup:
    if name == "trackers":
        return replace(setup, inserter=setup.inserter and setup.inserter.with_most(value))
    if name == "user":
        return replace(setup, persona=setup.persona._replace(name=value))
    return replace(setup, scan=replace(setup.scan, **{name: value}))


# Cached so that an entry keeps its identity while changes to others stack up, and its generations are reused.
@functools.lru_cache(maxsize=4096)
def edited_entry(entry: Entry, changes: tuple[Change, ...]) -> Entry:
    fields = dict(entry.fields)
    for change in changes:
        fields[change.name] = change.applied_to(fields.get(change.name))
        if change.field.needs:
            fields[change.field.needs] = True
    return Entry(entry.book, entry.uid, fields)


_JOINERS = re.compile(r"[，、；,]|(?<=\w); (?=\w)")


def keys_joined_in(key: str, entry: Entry) -> list[str]:
    """Empty unless it looks like a list that was stored as one key."""
    if not _JOINERS.search(key) or looks_like_regex(key) or is_sentence(key) or "{{" in key:
        return []
    parts = list(filter(None, map(trim, _JOINERS.split(key))))
    is_list = len(parts) > 1 and all(len(part.split()) <= 3 and (part.isascii() or len(part) <= 12) for part in parts)
    # "Alton, Hampshire" is one name.
    is_a_phrase = len(parts) == 2 and ", " in key and (key.istitle() or key.lower() in entry.content.lower())
    return parts if is_list and not is_a_phrase and not any(part.isdecimal() for part in parts) else []


def with_keys_split(entry: Entry, name: str, keys: Iterable[str]) -> Change:
    return make_change(entry, name, [part for key in keys for part in keys_joined_in(key, entry) or [key]])
