"""The verdict on each card and book in a folder of downloads."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.book_cost import Costs
from lorebook_tui.analysis.findings.check import check_book, lone_book
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.loading.library import list_chats
from lorebook_tui.loading.opening import Request, open_book
from lorebook_tui.models.errors import CardWithoutBookError, InputError, NotABookError
from lorebook_tui.models.progress import Progress, no_progress


class BookVerdict(NamedTuple):
    path: Path
    entries: int = 0
    findings: Sequence[Finding] = ()
    # None if the file has no book that can be read. Then `refusal` says why.
    costs: Costs | None = None
    refusal: str = ""
    is_damaged: bool = False

    @property
    def has_a_problem(self) -> bool:
        return self.is_damaged or any(finding.is_problem for finding in self.findings)


def verdict_on(request: Request, progress: Progress) -> BookVerdict:
    opened = open_book(request, progress=progress)
    book = lone_book(opened.story, opened.install, None)
    entries = len(opened.story.books[opened.story.title].entries)
    return BookVerdict(request.path, entries, check_book(book, None, progress), book.cost.all())


def verdicts_in(request: Request, progress: Progress) -> Iterator[BookVerdict]:
    """Pictures and other files that were never meant as books are passed over."""
    paths = sorted(file.path for file in list_chats(request.path) if file.is_download)
    for done, path in enumerate(paths):
        progress("Checking books", done, len(paths))
        try:
            yield verdict_on(request._replace(path=path), no_progress)
        except NotABookError:
            continue
        except InputError as error:
            where = f"line {error.line}: " if error.line else ""
            yield BookVerdict(path, refusal=where + error.cause, is_damaged=not isinstance(error, CardWithoutBookError))
