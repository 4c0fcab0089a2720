"""What-if: changes to entries and settings, made in memory only."""

import functools
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lorebook_tui.analysis.selection import nearest_word, require_entry
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, address
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import COUNT, TEXT, Field, one_of, spell_value
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import quoted

# What --set takes besides the scan settings.
SETTINGS = SCAN_SETTINGS | {
    "trackers": Field("trackers", COUNT, 1, "Trackers", "zTracker snapshots injected"),
    "settings": Field("settings", one_of("then", "today"), "then", "Settings of", "then (from backups) or today"),
    "user": Field("user", TEXT, "", "Persona name", "the name that {{user}} stands for"),
}
OTHER_NAMES = {"keys": "key", "secondary_keys": "keysecondary", "disabled": "disable", "scan_depth": "scanDepth"}


class Change(NamedTuple):
    # None for a setting.
    entry: EntryId | None
    name: str
    # Spelled as on the command line.
    value: str

    def __str__(self) -> str:
        return f"{address(self.entry)}.{self.name}={self.value}" if self.entry else f"{self.name}={self.value}"

    @property
    def field(self) -> Field:
        return (ENTRY_FIELDS if self.entry else SETTINGS)[self.name]

    @property
    def parsed(self) -> Any:
        return self.field.type.parse(self.value)


def make_change(entry: Entry | None, name: str, value: Any) -> Change:
    return Change(entry.id if entry else None, name, spell_value(value))


def as_flags(changes: Sequence[Change]) -> str:
    """Ready to paste into this system's shell."""

    def quote(text: str) -> str:
        if os.name != "nt":
            return shlex.quote(text)
        return text if re.fullmatch(r"[\w./=-]+", text) else '"' + text.replace('"', '\\"') + '"'

    return " ".join(f"--set {quote(str(change))}" for change in changes)


def parse_change(text: str, story: Story, selected: Entry | None = None) -> Change:
    """`NAME=VALUE` for a setting, or `ENTRY.FIELD=VALUE`. With `selected`, any other bare name is its field."""
    target, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{quoted(text)} is not NAME=VALUE, such as depth=4 or Harbor/1.sticky=6")
    owner, dot, name = target.strip().rpartition(".")
    entry = require_entry(story, owner) if dot else selected
    if not dot and _known(name, SETTINGS):
        entry = None
    fields = ENTRY_FIELDS if entry else SETTINGS
    known = _known(name, fields)
    if known is None:
        if entry is None and _known(name, ENTRY_FIELDS):
            raise InputError(f"{name} is an entry's field; name the entry too, as in Book/uid.{name}={value[:20]}")
        what = "entry field" if entry else "setting"
        raise InputError(f"there is no {what} {quoted(name)}; the nearest is {nearest_word(name, list(fields))}")
    try:
        return make_change(entry, known, fields[known].type.parse(value))
    except ValueError:
        raise InputError(f"{known} takes {fields[known].type.wanted}, not {quoted(value)}") from None


def _known(name: str, fields: dict[str, Any]) -> str | None:
    names = (name, OTHER_NAMES.get(name), name.removeprefix("world_info_"))
    return next((known for known in names if known in fields), None)


def current_value(story: Story, entry: Entry | None, name: str) -> Any:
    if entry:
        return entry.fields.get(name)
    if name == "settings":
        return "today" if "settings=today" in story.alterations else "then"
    if name == "trackers":
        return story.setup.inserter.most if story.setup.inserter else 0
    return story.setup.persona.name if name == "user" else getattr(story.setup.scan, name)


def apply_changes(story: Story, changes: Sequence[Change]) -> Story:
    if not changes:
        return story
    by_entry: dict[EntryId, tuple[Change, ...]] = {}
    for change in changes:
        if change.entry:
            by_entry[change.entry] = (*by_entry.get(change.entry, ()), change)
        elif change.name == "settings":
            if change.parsed == "today":
                story = story.with_scans(lambda scan: scan._replace(setup=scan.today, other=None), story.setup)
        else:
            story = story.with_setups(partial(_with_setting, name=change.name, value=change.parsed))
    books = dict(story.books)
    for name in {book for book, _ in by_entry} & books.keys():
        entries = (
            _edited(entry, by_entry[entry.id]) if entry.id in by_entry else entry for entry in books[name].entries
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
@functools.lru_cache(maxsize=256)
def _edited(entry: Entry, changes: tuple[Change, ...]) -> Entry:
    fields = dict(entry.fields)
    for change in changes:
        fields[change.name] = change.parsed
        if change.field.needs:
            fields[change.field.needs] = True
    return Entry(entry.book, entry.uid, fields)
