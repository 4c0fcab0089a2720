"""What every command does first: open what it was given, and apply --set."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.across.survey import Counted, Survey, run_survey, survey_of
from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.cli.options import SharedFlags
from lorebook_tui.cli.output import complain, progress_line
from lorebook_tui.loading.opening import Opened, Request, open_story
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.engine import token_warnings


def request_for(path: Path, flags: SharedFlags) -> Request:
    return Request(path, flags.data_dir, tuple(flags.lorebooks or ()), flags.sillytavern, is_read_once=True)


class Session(NamedTuple):
    request: Request
    opened: Opened
    changes: tuple[Change, ...]
    progress: Progress
    warnings: list[str]

    def inspect(self, *, compare: bool = False, story: Story | None = None) -> Inspection:
        inspection = inspect(story or self.opened.story, self.changes, progress=self.progress, compare=compare)
        self.warnings.extend(inspection.change_warnings())
        self.warnings.extend(token_warnings(inspection.replay))
        return inspection

    def chats(self) -> Survey:
        """The chats of the book or the folder that is open."""
        book, install = self.opened.story.own_book, self.opened.install
        survey = survey_of(self.opened, self.request, book, self.changes)
        if book and install.folder and not survey.chats and not install.holds_book(self.request.path):
            self.warnings.append(
                "no chat links a book of this name; to put it in one's place, use --lorebook NAME=FILE"
            )
        return survey

    def survey(self, new_tally: Callable[[], Counted]) -> Counted:
        if self.opened.user_folder is None:
            self.warnings.append("the book is not in a SillyTavern user folder, so it has no chats; see --data-dir")
        return run_survey(self.chats(), new_tally, self.progress, self.warnings)


@contextlib.contextmanager
def reporting() -> Iterator[tuple[Progress, list[str]]]:
    """Warnings are shown once the progress line is gone, and before a refusal, which they may explain."""
    warnings: list[str] = []
    try:
        with progress_line() as progress:
            yield progress, warnings
    finally:
        for warning in dict.fromkeys(warnings):
            complain("warning", warning)


@contextlib.contextmanager
def session(
    path: Path, flags: SharedFlags, opener: Callable[[Request, None, Progress], Opened] = open_story
) -> Iterator[Session]:
    with reporting() as (progress, warnings):
        request = request_for(path, flags)
        opened = opener(request, None, progress)
        warnings += opened.story.warnings
        yield Session(request, opened, parse_changes(flags.changes or (), opened.story), progress, warnings)
