"""Opens a large chat in a child process, on another core, while this one is still importing and drawing the screen."""

import atexit
import pickle
import sys

from lorebook_tui.garbage_collection import collect_garbage_rarely
from lorebook_tui.loading.files.child_process import send_to_parent, start_child
from lorebook_tui.loading.opening import Opened, Request, open_story
from lorebook_tui.models.progress import Progress


class Preloader:
    def __init__(self, request: Request) -> None:
        self._child = start_child(__name__, request)
        atexit.register(self._stop)

    def result(self, progress: Progress) -> Opened | None:
        """The opened chat, or None if the child failed for any reason. Opening the chat here will then say why."""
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
    collect_garbage_rarely()
    request = pickle.load(sys.stdin.buffer)
    send_to_parent(open_story(request, progress=lambda *report: send_to_parent(list(report))))
