"""Opens a large chat in a child process, on another core, while this one is still importing and drawing the screen."""

import atexit
import pickle
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lorebook_tui.loading.files.child_process import send_to_parent, start_child
from lorebook_tui.models.progress import Progress

if TYPE_CHECKING:
    from lorebook_tui.loading.opening import Opened


class Preloader:
    def __init__(
        self, chat: Path, data_dir: Path | None, lorebooks: tuple[Path, ...], sillytavern: Path | None
    ) -> None:
        self._child = start_child(__name__, (chat, data_dir, lorebooks, sillytavern))
        atexit.register(self._stop)

    def result(self, progress: Progress) -> "Opened | None":
        """None if the child failed for any reason. Opening the chat here will then say why."""
        assert self._child.stdout
        try:
            while isinstance(report := pickle.load(self._child.stdout), list):
                progress(*report)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None
        finally:
            self._stop()
        opened: Opened = report
        return opened

    def _stop(self) -> None:
        self._child.kill()
        self._child.wait()


def serve() -> None:
    import gc

    from lorebook_tui.loading.opening import Request, open_story

    gc.disable()
    send_to_parent(
        open_story(Request(*pickle.load(sys.stdin.buffer)), progress=lambda *report: send_to_parent(list(report)))
    )
