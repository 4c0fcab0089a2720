"""The books as they stood at each time, from the companion's files or from our history."""

import math
import time
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.evidence.book_history import Version, versions_of
from lorebook_tui.loading.evidence.companion_files import stored_file
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import objects
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book, Entry, EntryId, Shelf
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import quoted

# A copy's name gives its time in whole milliseconds.
_NAME_PRECISION = 0.001


def day_of(moment: float) -> str:
    try:
        return time.strftime("%d %B %Y, %H:%M", time.localtime(moment)).lstrip("0")
    except (OverflowError, OSError, ValueError):
        return "an unknown day"


class Shelves:
    """None stands for today's books. Equal shelves are one object, and so are equal entries."""

    def __init__(self, story: Story, install: Install) -> None:
        self._story = story
        self._install = install
        installed = (book for book in story.books.values() if book.path and install.holds_book(book.path))
        self._dated = {} if install.settings.is_sample else {book.name: book for book in installed}
        self._newest = max((book.saved_at or 0 for book in self._dated.values()), default=0)
        self._chat_saved_at = (stamp(story.chat.path) or (0, 0, 0))[2] / 1e9
        self._versions: dict[str, list[Version]] = {}
        self._books: dict[Path, Book | None] = {}
        self._latest: dict[str, Book] = {}
        self._shelves: dict[Hashable, Shelf] = {}
        self._found: dict[Hashable, tuple[Shelf | None, list[str]]] = {}
        self._moments = sorted({moment for book in self._dated.values() for moment in self._turning_points(book)})
        self.warnings: list[str] = []

    def _turning_points(self, book: Book) -> list[float]:
        assert book.path
        versions = versions_of(book.path)
        if len(versions) == 1 and abs(versions[0].saved_at - (book.saved_at or 0)) < _NAME_PRECISION:
            # The only copy is of today's book, and need not be read to find that out.
            versions = []
        self._versions[book.name] = versions
        return [book.saved_at or 0, *(moment for version in versions for moment in version[1:3])]

    def at(self, date: Any, setup: Setup) -> tuple[Shelf | None, list[str]]:
        """With a sentence for each book whose version at that time is not known."""
        moment = (parse_date(date) or self._chat_saved_at) if self._dated else math.inf
        if moment >= self._newest:
            return None, []
        key = bisect_right(self._moments, moment), id(setup)
        if key not in self._found:
            books = [self._dated[name] for name in dict.fromkeys(setup.book_names) if name in self._dated]
            found = [self._version_at(book, moment) for book in books]
            self._found[key] = self._shelf([book for book, _ in found]), [gap for _, gap in found if gap]
        return self._found[key]

    def _version_at(self, book: Book, moment: float) -> tuple[Book, str]:
        saved_at, versions = book.saved_at or 0, self._versions[book.name]
        if moment >= saved_at:
            return book, ""
        earlier = [version for version in versions if version.saved_at <= moment]
        version = earlier[-1] if earlier else next(iter(versions), None)
        then = version and self._read(version, book.name)
        if version and then and version.saved_at <= moment < version.seen_at:
            return then, ""
        changed = min((other.saved_at for other in versions if other.saved_at > moment), default=saved_at)
        return (
            then or book,
            f"{quoted(book.name)} was changed on {day_of(changed)}, and what it held at this reply is not known.",
        )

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
