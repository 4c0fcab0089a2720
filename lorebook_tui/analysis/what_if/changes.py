"""What-if: changes to entries and settings, made in memory only."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, address
from lorebook_tui.models.field_types import COUNT, TEXT, Field, one_of, spell_value, texts
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story

INSERTED = Field("trackers", COUNT, 1, "Trackers", "zTracker snapshots injected")
# What --set takes besides the scan settings.
SETTINGS = SCAN_SETTINGS | {
    INSERTED.name: INSERTED,
    "settings": Field("settings", one_of("then", "today"), "then", "Settings of", "then (from backups) or today"),
    "books": Field("books", one_of("today"), "", "Books of", "today: what each reply would get now"),
    "user": Field("user", TEXT, "", "Persona name", "the name that {{user}} stands for"),
}


class ChangedField(NamedTuple):
    """The field that a change is of."""

    # None for a setting.
    entry: EntryId | None
    name: str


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
    def target(self) -> ChangedField:
        return ChangedField(self.entry, self.name)

    @property
    def field(self) -> Field:
        return (ENTRY_FIELDS if self.entry else SETTINGS)[self.name]

    @property
    def parsed(self) -> Any:
        return self.field.type.parse(self.value)

    @property
    def added_keys(self) -> list[str]:
        """The Primary Keywords that the change adds. The list is empty if it does anything else."""
        is_addition = self.name == "key" and self.base is not None and tuple(self.parsed[: len(self.base)]) == self.base
        return self.parsed[len(self.base or ()) :] if is_addition else []

    @property
    def stackable(self) -> list[str]:
        """The change as --set takes it, written so that it spares the keys that other changes add or remove."""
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
