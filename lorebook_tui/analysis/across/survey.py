"""Replays many chats one after another, and keeps only what a tally counts."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from lorebook_tui.analysis.across.processes import in_child_processes
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.loading.book_linker import with_book_called
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.sources import size_of
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import Opened, Request, install_for, name_and_file, story_in
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.engine import Replay, token_warnings

# Below this many bytes of chat for each process, starting it costs more than it saves.
_BYTES_PER_PROCESS = 4 * limits.MEGABYTE
_MOST_PROCESSES = 4


class Tally(Protocol):
    def count(self, replay: Replay, install: Install, progress: Progress) -> None: ...

    def merge(self, other: Any) -> None:
        """`other` is of the same class."""


Counted = TypeVar("Counted", bound=Tally)


class Survey(NamedTuple):
    # For any one of the chats.
    request: Request
    chats: tuple[Path, ...]
    # A chat that turns out not to use this book is left out.
    book: str | None
    changes: tuple[Change, ...] = ()


class _Report(NamedTuple):
    tally: Any
    warnings: list[str]


def request_for_chats(opened: Opened, request: Request, book: str | None) -> Request:
    """A book from outside the user folder stands in for the one of its name."""
    own = opened.story.books[book].path if book else None
    if (
        own
        and not opened.install.holds_book(own)
        and all(name_and_file(given)[0] != book for given in request.lorebooks)
    ):
        request = request._replace(lorebooks=(*request.lorebooks, Path(f"{book}={own}")))
    return request._replace(data_dir=opened.user_folder)


def survey_of(opened: Opened, request: Request, book: str | None, changes: Sequence[Change] = ()) -> Survey:
    """A survey of a book's chats, or with no book of all the chats of the folder."""
    install = opened.install
    chats = install.links.every_chat
    if book is not None:
        history = install.settings_history
        reached = install.links.chats_reached_by(book)
        if len(reached) < len(chats) and not (history and history.ever_made_global(book)):
            chats = reached
    chats = install.links.by_their_books(chats)
    return Survey(request_for_chats(opened, request, book), tuple(chats), book, tuple(changes))


def survey_for_changes(opened: Opened, request: Request, changes: Sequence[Change]) -> Survey:
    """A survey of the open book's chats, or else of all that the changes can reach. It applies none."""
    books = {change.entry.book if change.entry else None for change in changes}
    if opened.story.own_book or None in books or not books:
        return survey_of(opened, request, opened.story.own_book)
    first, *others = (survey_of(opened, request, book) for book in books)
    chats = {chat for survey in (first, *others) for chat in survey.chats}
    return first._replace(chats=tuple(opened.install.links.by_their_books(chats)), book=None if others else first.book)


def run_survey(survey: Survey, new_tally: Callable[[], Counted], progress: Progress, warnings: list[str]) -> Counted:
    """`new_tally` must be something that can be pickled. A chat that cannot be read is named in `warnings`."""
    size = sum(size_of(path) for path in survey.chats)
    processes = max(1, min(os.cpu_count() or 1, _MOST_PROCESSES, size // _BYTES_PER_PROCESS, len(survey.chats)))
    total, done = new_tally(), 0

    def tick(*_: object) -> None:
        progress("Replaying chats", done, len(survey.chats))

    ends = [len(survey.chats) * share // processes for share in range(processes + 1)]
    shares = [survey._replace(chats=survey.chats[start:end]) for start, end in pairwise(ends)]
    jobs = [partial(_reports, share, new_tally) for share in shares]
    for report in jobs[0](tick) if processes == 1 else in_child_processes(jobs, tick):
        done += 1
        warnings += report.warnings
        if report.tally is not None:
            total.merge(report.tally)
    return total


def _reports(survey: Survey, new_tally: Callable[[], Tally], progress: Progress = no_progress) -> Iterator[_Report]:
    install, replay = install_for(survey.request), None
    for path in survey.chats:
        progress("", 0, 1)
        tally = None
        try:
            story = story_in(install, survey.request._replace(path=path, is_read_once=True, is_for_now=True), progress)
            warnings = list(story.chat.warnings)
            if survey.book:
                story = with_book_called(story, survey.book, partial(install.book, survey.book))
            if survey.book is None or survey.book in story.books:
                if replay and replay.story.books.keys() == story.books.keys():
                    replay.contexts.forget_messages()
                elif replay:
                    install.sources.forget(*(f"book {name}" for name in replay.story.books if name not in story.books))
                    replay = None
                replay = Replay(apply_changes(story, survey.changes), replay, progress)
                tally = new_tally()
                tally.count(replay, install, progress)
                warnings += token_warnings(replay, are_shown=True)
        except InputError as error:
            tally, warnings = None, [f"{error}; the chat {quoted(path.stem)} was skipped"]
        install.sources.forget("chat", "parent", "attachment", "card")
        yield _Report(tally, warnings)
