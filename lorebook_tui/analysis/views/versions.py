"""The versions of a book that we or the companion have seen."""

from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.analysis.across.comparison import BookDifference, book_difference
from lorebook_tui.loading.evidence.book_history import Version, versions_of
from lorebook_tui.loading.evidence.companion_files import companions_versions
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import listed, one_line


class Listed(NamedTuple):
    # None for the book's own file.
    version: Version | None
    # How it differs from the version before.
    news: str


def book_of(opened: Opened, version: Version | None) -> Book:
    return version.read(opened.story.title) if version else opened.story.books[opened.story.title]


def list_versions(opened: Opened, progress: Progress) -> list[Listed]:
    """The newest first. Of several in a row that act alike, only the first is listed; damaged ones are not."""
    today = book_of(opened, None)
    kept = versions_of(today.path) if today.path else []
    kept += companions_versions(opened.user_folder, today.name) if opened.user_folder else []
    found: list[Listed] = []
    before: Book | None = None
    for done, version in enumerate((*sorted(kept, key=attrgetter("saved_at")), None)):
        progress("Reading versions", done, len(kept) + 1)
        try:
            book = book_of(opened, version)
        except InputError:
            continue
        if before is None or any(difference := book_difference(before, book)):
            found.append(Listed(version, _in_a_few_words(difference) if before else "the first that was seen"))
        elif version is None:
            found[-1] = found[-1]._replace(version=None)
        before = book
    return found[::-1]


def _in_a_few_words(difference: BookDifference) -> str:
    edited = list(dict.fromkeys(change.entry for change in difference.fields))
    kinds = (("edited", edited), ("added", difference.added), ("deleted", difference.removed))
    return "; ".join(
        f"{verb} {listed((one_line(e.name, 30) for e in entries), 2)}" for verb, entries in kinds if entries
    )
