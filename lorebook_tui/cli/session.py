"""What every command does first: open the chat and apply --set."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.what_if.change_warnings import change_warnings
from lorebook_tui.analysis.what_if.changes import Change, parse_change
from lorebook_tui.cli.output import complain, progress_line
from lorebook_tui.loading.opening import Opened, Request, open_story
from lorebook_tui.models.progress import Progress


class Session(NamedTuple):
    opened: Opened
    changes: list[Change]
    progress: Progress
    warnings: list[str]

    def inspect(self, *, compare: bool = False) -> Inspection:
        inspection = inspect(self.opened.story, self.changes, progress=self.progress, compare=compare)
        self.warnings.extend(change_warnings(inspection))
        return inspection


@contextlib.contextmanager
def session(
    chat: Path, data_dir: Path | None, lorebooks: list[Path] | None, changes: list[str] | None
) -> Iterator[Session]:
    """Warnings are shown once the work is done, so that a refusal stays one line."""
    with progress_line() as progress:
        opened = open_story(Request(chat, data_dir, tuple(lorebooks or ())), progress=progress)
        work = Session(opened, [parse_change(text, opened.story) for text in changes or ()], progress, [])
        yield work
    for warning in (*opened.story.warnings, *work.warnings):
        complain("warning", warning)
