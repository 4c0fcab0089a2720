"""What every command does first: open what it was given, and apply --set."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.views.assumptions import token_warnings
from lorebook_tui.analysis.what_if.change_warnings import change_warnings
from lorebook_tui.analysis.what_if.changes import Change, parse_change
from lorebook_tui.cli.options import SharedFlags
from lorebook_tui.cli.output import complain, progress_line
from lorebook_tui.loading.opening import Opened, Request, open_story
from lorebook_tui.models.progress import Progress


def request_for(path: Path, flags: SharedFlags) -> Request:
    return Request(path, flags.data_dir, tuple(flags.lorebooks or ()), flags.sillytavern)


class Session(NamedTuple):
    opened: Opened
    changes: list[Change]
    progress: Progress
    warnings: list[str]

    def inspect(self, *, compare: bool = False) -> Inspection:
        inspection = inspect(self.opened.story, self.changes, progress=self.progress, compare=compare)
        self.warnings.extend((*change_warnings(inspection), *token_warnings(inspection)))
        return inspection


@contextlib.contextmanager
def session(
    path: Path, flags: SharedFlags, opener: Callable[[Request, None, Progress], Opened] = open_story
) -> Iterator[Session]:
    """Warnings are shown once the progress line is gone, and before a refusal, which they may explain."""
    warnings: list[str] = []
    try:
        with progress_line() as progress:
            opened = opener(request_for(path, flags), None, progress)
            warnings += opened.story.warnings
            yield Session(
                opened, [parse_change(text, opened.story) for text in flags.changes or ()], progress, warnings
            )
    finally:
        for warning in dict.fromkeys(warnings):
            complain("warning", warning)
