"""What every command does first: open the chat and apply --set."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.changes import Change, parse_change
from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.cli.output import complain, progress_line
from lorebook_tui.loading.opening import Opened, Request, open_story
from lorebook_tui.models.progress import Progress


class Session(NamedTuple):
    opened: Opened
    changes: list[Change]
    progress: Progress

    def inspect(self, *, compare: bool = False) -> Inspection:
        return inspect(self.opened.story, self.changes, progress=self.progress, compare=compare)


@contextlib.contextmanager
def session(
    chat: Path, data_dir: Path | None, lorebooks: list[Path] | None, changes: list[str] | None
) -> Iterator[Session]:
    """Warnings are shown once the work is done, so that a refusal stays one line."""
    with progress_line() as progress:
        opened = open_story(Request(chat, data_dir, tuple(lorebooks or ())), progress=progress)
        parsed = [parse_change(text, opened.story) for text in changes or ()]
        yield Session(opened, parsed, progress)
    names = {change.name for change in parsed}
    if "budget" in names and "context" not in names and opened.story.setup.scan.context is None:
        complain("warning", "budget is a share of the context size, which is not known; add --set context=TOKENS")
    for warning in opened.story.warnings:
        complain("warning", warning)
