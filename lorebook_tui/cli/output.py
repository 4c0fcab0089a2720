"""Standard output is for data; warnings and progress go to standard error."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import one_line
from lorebook_tui.output import json_output

_QUIET_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20


def complain(level: str, text: str, limit: int = 2000) -> None:
    print(f"{level}: {one_line(text, limit)}", file=sys.stderr)


def print_utf8(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode("utf-8"))


def print_json(document: dict[str, Any], *, indent: bool = True) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_output.encode(document, indent=indent, ascii_only=True))


def can_show_unicode() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "").startswith("utf")


@contextlib.contextmanager
def progress_line() -> Iterator[Progress]:
    """On a terminal, long work shows one line that is wiped when it ends. Ctrl+C cancels."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    due = time.monotonic() + _QUIET_SECONDS
    width = 0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal due, width
        if (now := time.monotonic()) >= due:
            due = now + _REDRAW_SECONDS
            share = done / max(total, 1)
            line = f"{stage} [{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:.0%}  Ctrl+C cancels"
            print(f"\r{line:<{width}}", end="", file=sys.stderr, flush=True)
            width = max(width, len(line))

    try:
        yield show
    finally:
        if width:
            print(f"\r{'':<{width}}\r", end="", file=sys.stderr, flush=True)
