"""Copies text, and says only what happened."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import pyperclip

from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line
from lorebook_tui.ui.job import Job

# pyperclip runs these too, but neither looks at how they end nor stops waiting for them.
_LINUX_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
)
_PATIENCE_SECONDS = 3


def _to_the_systems_clipboard(text: str, progress: Progress) -> bool:
    usable = (command for display, command in _LINUX_PROGRAMS if os.environ.get(display) and shutil.which(command[0]))
    try:
        if sys.platform == "linux" and (command := next(usable, None)):
            quiet = subprocess.DEVNULL
            subprocess.run(
                command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=_PATIENCE_SECONDS, check=True
            )
        else:
            pyperclip.copy(text)
    except (pyperclip.PyperclipException, subprocess.SubprocessError, OSError, UnicodeError):
        return False
    return True


class Copier(Job[bool]):
    """Copies text in the background, since a clipboard program can hang."""

    def __init__(self, when_ended: Callable[[bool], None]) -> None:
        super().__init__(self._ended, lambda: None)
        self._when_ended = when_ended
        # What to tell the user. It is empty until a copy has been asked for.
        self.outcome: Line = []

    def copy(self, text: str) -> None:
        # The terminal is asked too, since only that reaches the user over SSH.
        self.app.copy_to_clipboard(text)
        self.outcome = [("Copying… ", "bold")]
        self.start(partial(_to_the_systems_clipboard, text))

    def _ended(self, is_copied: bool) -> None:
        failure = "The system's clipboard could not be reached. If nothing pastes, e saves it as a file. "
        self.outcome = [("Copied. ", "bold good") if is_copied else (failure, "bold warn")]
        self._when_ended(is_copied)
