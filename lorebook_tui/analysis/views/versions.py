"""The versions of a book that we or the companion have seen. They outlive the book."""

import time
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.what_if.difference import BookDifference, book_difference
from lorebook_tui.loading.books.book_history import Version, versions_of
from lorebook_tui.loading.evidence.companion_files import companions_versions
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import listed, one_line, quoted


class Listed(NamedTuple):
    # None for the book's own file.
    version: Version | None
    # How it differs from the version before.
    news: str

    @property
    def when(self) -> str:
        return (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(max(self.version.since, 86400)))
            if self.version
            else "today's"
        )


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
        return version.read(self.name) if version else self.today or Book(self.name, ())

    def versions(self, progress: Progress) -> list[Listed]:
        """The newest first. Of several in a row that act alike, only the first is listed; damaged ones are not."""
        kept = [each for each in versions_of(self.path) if not each.is_absence] if self.path else []
        kept += companions_versions(self.user_folder, self.name) if self.user_folder else []
        found: list[Listed] = []
        before: Book | None = None
        kept.sort(key=attrgetter("since"))
        for done, version in enumerate([*kept, None] if self.today else kept):
            progress("Reading versions", done, len(kept) + 1)
            try:
                book = self.read(version)
            except InputError:
                continue
            if before is None or any(difference := book_difference(before, book)):
                found.append(Listed(version, in_a_few_words(difference) if before else "the first that was seen"))
            elif version is None or not version.is_companions:
                # Our own copy is the whole file, where the companion's has only the entries.
                found[-1] = found[-1]._replace(version=version)
            before = book
        return found[::-1]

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


def in_a_few_words(difference: BookDifference) -> str:
    edited = list(dict.fromkeys(change.entry for change in difference.fields))
    kinds = (("edited", edited), ("added", difference.added), ("deleted", difference.removed))
    return "; ".join(
        f"{verb} {listed((one_line(e.name, 30) for e in entries), 2)}" for verb, entries in kinds if entries
    )
