"""Two versions of a book: the fields that differ, and the effect on its chats."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.analysis.across.survey import run_survey, survey_for_changes
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.analysis.what_if.effect import Effect
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.evidence.book_history import Version
from lorebook_tui.loading.files.sources import Stamp, stamp
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry, Uid, with_old_entries
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.engine import Replay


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


@lru_cache(maxsize=4)
def _other_version(source: Path | Version, _: Stamp, own: Book) -> Book:
    book = source.read(own.name) if isinstance(source, Version) else read_any_book(source, [], own.name)
    return with_old_entries(book, own)


def changed_story(story: Story, book: str, source: Path | Version | None, changes: Sequence[Change]) -> Story:
    if source:
        version = stamp(source.path if isinstance(source, Version) else source)
        story = replace(story, books={**story.books, book: _other_version(source, version, story.books[book])})
    return apply_changes(story, changes)


class Comparison:
    """A tally of the effect of another version in a book's place, and of changes on top of that."""

    def __init__(
        self, book: str, new: Path | Version | None, changes: tuple[Change, ...], old: Version | None = None
    ) -> None:
        """Where a version is None, it is the book's own file."""
        self._book, self._new, self._changes, self._old = book, new, changes, old
        self.effect = Effect()

    def count(self, replay: Replay, install: Install, progress: Progress) -> None:
        before = (
            Replay(changed_story(replay.story, self._book, self._old, ()), replay, progress) if self._old else replay
        )
        after = Replay(changed_story(replay.story, self._book, self._new, self._changes), replay, progress)
        self.effect.add(before, after, with_shared=False)
        self.effect.by_turn = {}

    def merge(self, other: "Comparison") -> None:
        self.effect.merge(other.effect)


def effect_on_all_chats(
    opened: Opened, request: Request, changes: tuple[Change, ...], progress: Progress
) -> tuple[Effect, list[str]]:
    """With the warnings."""
    survey, warnings = survey_for_changes(opened, request, changes), list[str]()
    return run_survey(survey, partial(Comparison, "", None, changes), progress, warnings).effect, warnings
