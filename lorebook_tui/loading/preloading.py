"""Opens a large chat in a child process, on another core, while this one is still importing and drawing the screen."""

import atexit
import contextlib
import pickle
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lorebook_tui.models.progress import Progress

if TYPE_CHECKING:
    from lorebook_tui.loading.opening import Opened


class Preloader:
    def __init__(
        self, chat: Path, data_dir: Path | None, lorebooks: tuple[Path, ...], sillytavern: Path | None
    ) -> None:
        # -P keeps the current folder off the path, where a user's file could shadow a module.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import sys; sys.path.append(sys.argv[1]); import {__name__} as m; m.serve()",
             Path(__file__).parents[2]],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        )  # fmt: skip
        atexit.register(self._stop)
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin:
            pickle.dump((chat, data_dir, lorebooks, sillytavern), self._child.stdin)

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

    def send(report: object) -> None:
        sys.stdout.buffer.write(pickle.dumps(report))
        sys.stdout.buffer.flush()

    gc.disable()
    send(open_story(Request(*pickle.load(sys.stdin.buffer)), progress=lambda *report: send(list(report))))
