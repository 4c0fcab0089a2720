"""The child process in which a regular expression that might run away is run."""

import atexit
import contextlib
import marshal
import subprocess
import sys
import threading

from lorebook_tui.replay.regex import worker


class Sandbox:
    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._is_closed = False
        atexit.register(self.close)

    def find(self, seconds: float, request: tuple[object, ...]) -> list[worker.Spans] | None:
        """None if the time ran out."""
        with self._lock:
            if self._is_closed:
                return None
            if self._child is None:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", worker.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            child = self._child
            assert child.stdin and child.stdout
            try:
                child.stdin.write(marshal.dumps((seconds, request)))  # type: ignore[arg-type]
                child.stdin.flush()
                answer: list[worker.Spans] = marshal.load(child.stdout)
            except (EOFError, OSError, ValueError):
                self._stop_child()
                return None
            return answer

    def close(self) -> None:
        """For when the program ends: whatever is running or still to come is cut off at once."""
        self._is_closed = True
        self._stop_child()

    def _stop_child(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            with contextlib.suppress(OSError), child:
                child.wait()


SANDBOX = Sandbox()
