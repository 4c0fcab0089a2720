"""What-if: changes to entries and settings, made in memory only."""

import functools
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lorebook_tui.analysis.selection import nearest_word, require_entry
from lorebook_tui.analysis.what_if.values import ENTRY_FIELDS, OTHER_NAMES, SETTINGS, parse_value, spell_value
from lorebook_tui.models.entry import Entry, EntryId, address
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import quoted

# These do nothing unless their switch is on, so setting one turns it on.
_SWITCHED_BY = {"probability": "useProbability", "keysecondary": "selective"}


class Change(NamedTuple):
    # None for a setting.
    entry: EntryId | None
    name: str
    # Spelled as on the command line.
    value: str

    def __str__(self) -> str:
        return f"{address(self.entry)}.{self.name}={self.value}" if self.entry else f"{self.name}={self.value}"

    @property
    def parsed(self) -> Any:
        return parse_value((ENTRY_FIELDS if self.entry else SETTINGS)[self.name], self.value)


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
        return make_change(entry, known, parse_value(fields[known], value))
    except ValueError:
        raise InputError(f"{known} takes {fields[known].type.wanted}, not {quoted(value)}") from None


def _known(name: str, fields: dict[str, Any]) -> str | None:
    names = (name, OTHER_NAMES.get(name), name.removeprefix("world_info_"))
    return next((known for known in names if known in fields), None)


def current_value(story: Story, entry: Entry | None, name: str) -> Any:
    if entry:
        return entry.fields.get(name)
    if name == "trackers":
        return max((module.last for module in story.setup.trackers.modules), default=0)
    return story.setup.user_name if name == "user" else getattr(story.setup.scan, name)


def apply_changes(story: Story, changes: Sequence[Change]) -> Story:
    if not changes:
        return story
    setup = story.setup
    by_entry: dict[EntryId, tuple[Change, ...]] = {}
    for change in changes:
        if change.entry:
            by_entry[change.entry] = (*by_entry.get(change.entry, ()), change)
        else:
            setup = _with_setting(setup, change.name, change.parsed)
    books = dict(story.books)
    for name in {book for book, _ in by_entry} & books.keys():
        entries = (
            _edited(entry, by_entry[entry.id]) if entry.id in by_entry else entry for entry in books[name].entries
        )
        books[name] = replace(books[name], entries=tuple(entries))
    return replace(story, setup=setup, books=books, alterations=(*story.alterations, *map(str, changes)))


def _with_setting(setup: Setup, name: str, value: Any) -> Setup:
    if name == "trackers":
        return replace(setup, trackers=setup.trackers.with_last(value))
    if name == "user":
        return replace(setup, user_name=value)
    return replace(setup, scan=replace(setup.scan, **{name: value}))


# Cached so that an entry keeps its identity while changes to others stack up, and its generations are reused.
@functools.lru_cache(maxsize=256)
def _edited(entry: Entry, changes: tuple[Change, ...]) -> Entry:
    fields = dict(entry.fields)
    for change in changes:
        fields[change.name] = change.parsed
        if change.name in _SWITCHED_BY:
            fields[_SWITCHED_BY[change.name]] = True
    return Entry(entry.book, entry.uid, fields)
