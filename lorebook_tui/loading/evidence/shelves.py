"""The books as they stood at each time, from the companion's files or from our history."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.books.book_history import Version, known_since, versions_of
from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.evidence.companion_files import stored_file
from lorebook_tui.loading.files.dates import day_of
from lorebook_tui.loading.files.json_text import objects
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book, Entry, EntryId, Shelf
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.planned_scan import StandIn, Unknown
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted


class _Life(NamedTuple):
    """What is known of a linked book: its earlier versions, and from when it has been as it is today."""

    earlier: list[Version]
    since: float


class Shelves:
    """None stands for today's books. Equal shelves are one object, and so are equal entries."""

    def __init__(self, story: Story, install: Install) -> None:
        self._story = story
        self._install = install
        linked = dict.fromkeys([*(name for setup in story.setups for name in setup.book_names), *story.books])
        lives = {name: self._life_of(name) for name in linked if install.folder and not install.settings.is_sample}
        self._lives = {name: life for name, life in lives.items() if life}
        self._newest = max((life.since for life in self._lives.values()), default=0)
        self._books: dict[Path, Book | None] = {}
        self._latest: dict[str, Book] = {}
        self._shelves: dict[Hashable, Shelf] = {}
        self._found: dict[Hashable, tuple[Shelf | None, tuple[StandIn, ...]]] = {}
        spans = (span for life in self._lives.values() for span in life.earlier)
        self._moments = sorted(
            {
                *(life.since for life in self._lives.values()),
                *(at for span in spans for at in (span.since, span.seen_at)),
            }
        )
        self.warnings: list[str] = []

    def _life_of(self, name: str) -> _Life | None:
        """None for a book that comes from outside `worlds`."""
        today, path = self._story.books.get(name), self._install.book_path(name)
        if today and not (today.path and self._install.holds_book(today.path)):
            return None
        since = known_since(path)
        versions = [each for each in versions_of(path) if each.since != since]
        if since is None:
            since = max([today.saved_at or 0, *(each.seen_at for each in versions)]) if today else math.inf
        return _Life(versions, since)

    def at(self, moment: float, setup: Setup) -> tuple[Shelf | None, tuple[StandIn, ...]]:
        """With a stand-in for each book whose version at that time is not known."""
        if moment >= self._newest:
            return None, ()
        key = bisect_right(self._moments, moment), *setup.book_names
        if key not in self._found:
            found = [self._version_at(name, moment) for name in dict.fromkeys(setup.book_names) if name in self._lives]
            self._found[key] = self._shelf([book for book, _ in found if book]), tuple(gap for _, gap in found if gap)
        return self._found[key]

    def _version_at(self, name: str, moment: float) -> tuple[Book | None, StandIn | None]:
        today, (versions, since) = self._story.books.get(name), self._lives[name]
        if moment >= since:
            return today, None
        begun = [version for version in versions if version.since <= moment]
        version = begun[-1] if begun else next(iter(versions), None)
        then = version and (Book(name, ()) if version.is_absence else self._read(version, name))
        if version and then and version.since <= moment < version.seen_at:
            return then, None
        changed = min((other.since for other in versions if other.since > moment), default=since)
        fate = f"was changed on {day_of(changed)}" if today or changed < since else "is gone or cannot be read"
        sentence = f"{quoted(name)} {fate}, and what it held at this reply is not known."
        if today is None:
            return then, StandIn(Unknown.LOST_BOOK, sentence, name)
        return then or today, StandIn(Unknown.BOOK if then in (None, today) else Unknown.BOOK_VERSION, sentence, name)

    def _read(self, version: Version, name: str) -> Book | None:
        if version.path not in self._books:
            try:
                self._books[version.path] = self._noted(version.read(name, *self._others(name)))
            except InputError as error:
                self._books[version.path] = None
                self.warnings.append(f"{error}; going on without this version of {quoted(name)}")
        return self._books[version.path]

    def _others(self, name: str) -> tuple[Book | None, Book | None]:
        return self._story.books.get(name), self._latest.get(name)

    def _noted(self, book: Book) -> Book:
        today, self._latest[book.name] = self._story.books.get(book.name), book
        return today if today and today.entries == book.entries else book

    def _shelf(self, books: Sequence[Book]) -> Shelf | None:
        older = tuple(book for book in books if book is not self._story.books.get(book.name))
        if older and older not in self._shelves:
            self._shelves[older] = Shelf(self._story.books | {book.name: book for book in older})
        return self._shelves.get(older)

    def recorded_in(self, inputs: dict[str, Any]) -> Shelf | None:
        """Raises InputError."""
        books = []
        for named in objects(inputs.get("books")):
            path, document = stored_file(self._install, named.get("file"))
            if path not in self._books:
                name = to_text(named.get("name"))
                self._books[path] = self._noted(book_in(document, name, path, [], *self._others(name)))
            books.append(self._books[path])
        return self._shelf(list(filter(None, books)))

    def with_all(self, shelf: Shelf | None, wanted: tuple[EntryId, ...]) -> Shelf | None:
        """A record can name an entry that no book has. It gets an empty one."""
        known = shelf or self._story.shelf
        gone = tuple(dict.fromkeys(filterfalse(known.entries.__contains__, wanted)))
        if gone and (shelf, gone) not in self._shelves:
            books = dict(known.books)
            for name, uid in gone:
                book = books.get(name) or Book(name, ())
                entry = Entry(name, uid, {"comment": f"{name}/{uid} (no longer in its book)"})
                books[name] = replace(book, entries=(*book.entries, entry))
            self._shelves[shelf, gone] = Shelf(books)
        return self._shelves[shelf, gone] if gone else shelf
