"""The effect on many chats of another version of a book, or of changes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.ledger import Ledger
from lorebook_tui.analysis.across.survey import run_survey, survey_for_changes
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.analysis.what_if.difference import with_uids_of
from lorebook_tui.loading.books.book_history import Version
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.files.sources import Stamp, stamp
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.models.entry import Book, with_old_entries
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.engine import Replay


@lru_cache(maxsize=4)
def _other_version(source: Path | Version, _: Stamp, own: Book) -> Book:
    book = (
        source.read(own.name) if isinstance(source, Version) else with_uids_of(own, read_any_book(source, [], own.name))
    )
    return with_old_entries(book, own)


def changed_story(story: Story, book: str, source: Path | Version | None, changes: Sequence[Change]) -> Story:
    if source:
        version = stamp(source.path if isinstance(source, Version) else source)
        story = replace(story, books={**story.books, book: _other_version(source, version, story.books[book])})
    return apply_changes(story, changes)


class Comparison:
    """A tally of the effect of each of several sets of changes, perhaps on top of another version of a book."""

    def __init__(
        self,
        trials: Sequence[Sequence[Change]],
        book: str = "",
        new: Path | Version | None = None,
        old: Version | None = None,
    ) -> None:
        """Where a version is None, it is the book's own file."""
        self._trials, self._book, self._new, self._old = trials, book, new, old
        self.effects = [Effect() for _ in trials]

    def count(self, replay: Replay, install: Install, progress: Progress) -> None:
        before = (
            Replay(changed_story(replay.story, self._book, self._old, ()), replay, progress) if self._old else replay
        )
        ledger = Ledger(before, with_shared=False)
        for changes, effect in zip(self._trials, self.effects, strict=True):
            effect.add(ledger, Replay(changed_story(replay.story, self._book, self._new, changes), replay, progress))
            effect.by_turn = {}

    def merge(self, other: "Comparison") -> None:
        for own, more in zip(self.effects, other.effects, strict=True):
            own.merge(more)


def effect_on_all_chats(
    opened: Opened, request: Request, changes: tuple[Change, ...], progress: Progress
) -> tuple[Effect, list[str]]:
    """The effect of changes on every chat that they reach, and the warnings of those chats."""
    survey, warnings = survey_for_changes(opened, request, changes), list[str]()
    return run_survey(survey, partial(Comparison, [changes]), progress, warnings).effects[0], warnings
