"""The versions of a book that we or the companion have seen. They outlive the book."""

import heapq
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.descriptions import MOST_TOLD_APART
from lorebook_tui.analysis.what_if.difference import (
    BookDifference,
    about_extensions_fields,
    book_difference,
    differing_extensions_fields,
    meaning_of,
)
from lorebook_tui.loading.books.book_history import Version, gather_history, versions_of
from lorebook_tui.loading.evidence.companion_files import companions_versions
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import listed, one_line, quoted


class Listed(NamedTuple):
    # None for the book's own file.
    version: Version | None
    # How it differs from the version before.
    news: str
    # Another version is of the same minute.
    needs_seconds: bool = False

    @property
    def when(self) -> str:
        spelling = "%Y-%m-%d %H:%M" + ":%S" * self.needs_seconds
        return time.strftime(spelling, time.localtime(max(self.version.since, 86400))) if self.version else "today's"


class KeptBook(NamedTuple):
    name: str
    path: Path | None
    user_folder: Path | None
    # None if its file is gone or cannot be read.
    today: Book | None

    @classmethod
    def named(cls, install: Install, name: str) -> "KeptBook":
        try:
            # As the file is now, whatever has been read before.
            today = Install(install.folder, Sources()).book(name)
        except InputError:
            today = None
        return cls(name, install.book_path(name) if install.folder else None, install.folder, today)

    def read(self, version: Version | None) -> Book:
        if version is None:
            return self.today or Book(self.name, ())
        book = version.read(self.name)
        if version.is_companions and self.today:
            # The companion keeps only the entries, so the rest is taken to be as it is today.
            return replace(book, document=self.today.document | book.document)
        return book

    def versions(self, progress: Progress) -> list[Listed]:
        """The newest first. Of several in a row that act alike, only the first is listed; damaged ones are not."""
        if self.path:
            gather_history(self.path.parent)
        ours = [each for each in versions_of(self.path) if not each.is_absence] if self.path else []
        theirs = companions_versions(self.user_folder, self.name) if self.user_folder else []
        # Ours stay in the order in which we saw them, whatever their times say.
        kept = list(heapq.merge(ours, sorted(theirs, key=attrgetter("since")), key=attrgetter("since")))
        found: list[Listed] = []
        meanings: list[int] = []
        before: Book | None = None
        for done, version in enumerate([*kept, None] if self.today else kept):
            progress("Reading versions", done, len(kept) + 1)
            try:
                book = self.read(version)
            except InputError:
                continue
            if before is None or any(difference := book_difference(before, book)):
                found.append(Listed(version, in_a_few_words(difference) if before else "the first that was seen"))
                meanings.append(_hash_of_meaning(book))
            elif version is None or not version.is_companions:
                # Our own copy is the whole file, where the companion's has only the entries.
                found[-1] = found[-1]._replace(version=version)
            before = book
        return _told_apart(found, meanings)[::-1]

    def earlier(self, wanted: str, progress: Progress) -> Listed:
        """`wanted` is "last", or a number that counts back from it."""
        versions = [each for each in self.versions(progress) if each.version]
        if not versions:
            raise InputError(f"no earlier version of {quoted(self.name)} is kept")
        numbered = {str(number): each for number, each in enumerate(versions, 1)}
        if found := numbered.get("1" if wanted == "last" else wanted):
            return found
        choices = "; ".join(f"{number} ({each.when}: {each.news})" for number, each in numbered.items())
        raise InputError(f"--restore takes last, or one of: {choices}")


def _hash_of_meaning(book: Book) -> int:
    def of_extensions(fields: dict[str, Any]) -> frozenset[tuple[str, str]]:
        return frozenset((name, stringify(fields[name])) for name in differing_extensions_fields({}, fields))

    entries = (
        (each.id, of_extensions(each.fields), *map(partial(meaning_of, each), ENTRY_FIELDS)) for each in book.entries
    )
    return hash((frozenset(entries), of_extensions(book.document)))


def _told_apart(versions: list[Listed], meanings: list[int]) -> list[Listed]:
    minutes = Counter(each.when for each in versions)
    told = [each._replace(needs_seconds=minutes[each.when] > 1) for each in versions]
    for place, each in enumerate(told):
        if (first := meanings.index(meanings[place])) < place:
            day, _, time_of_day = told[first].when.partition(" ")
            is_same_day = (each.when if each.version else time.strftime("%Y-%m-%d")).startswith(day)
            told[place] = each._replace(news=f"same as {time_of_day if is_same_day else told[first].when}; {each.news}")
    return told


def in_a_few_words(difference: BookDifference) -> str:
    """The rare changes come first, and then each field that many entries changed in."""
    by_field = Counter(change.name for change in difference.fields)
    shared = {name: times for name, times in by_field.most_common()[::-1] if times > MOST_TOLD_APART}
    edited: dict[Entry, list[str]] = {}
    for change in difference.fields:
        if change.name not in shared:
            edited.setdefault(change.entry, []).append(ENTRY_FIELDS[change.name].label)
    kinds = {
        "edited": [f"{one_line(entry.name, 30)} ({listed(labels, 2)})" for entry, labels in edited.items()],
        "added": [one_line(entry.name, 30) for entry in difference.added],
        "deleted": [one_line(entry.name, 30) for entry in difference.removed],
    }
    rare = [f"{verb} {listed(names, 2)}" for verb, names in kinds.items() if names]
    common = [f"{ENTRY_FIELDS[name].label}: {times:,} entries" for name, times in shared.items()]
    return "; ".join([*rare, *common, *about_extensions_fields(difference)])
