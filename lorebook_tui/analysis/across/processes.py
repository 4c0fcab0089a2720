"""Runs jobs on other cores. `multiprocessing` will not do: it cannot start while Textual holds the terminal."""

import contextlib
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from lorebook_tui.garbage_collection import collect_garbage_rarely
from lorebook_tui.loading.files.child_process import send_to_parent, start_child
from lorebook_tui.models.errors import InputError

_POLL_SECONDS = 0.1
Item = TypeVar("Item")


def in_child_processes(jobs: Sequence[Callable[[], Iterator[Item]]], tick: Callable[[], None]) -> Iterator[Item]:
    """Yields the jobs' results as they come. `tick` cancels the jobs by raising."""
    results: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen(child: subprocess.Popen[bytes]) -> None:
        assert child.stdout
        with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError), child.stdout:
            while True:
                results.put(pickle.load(child.stdout))
        results.put(child)

    children = [start_child(__name__, job) for job in jobs]
    try:
        for child in children:
            threading.Thread(target=listen, args=(child,), daemon=True).start()
        running = len(children)
        while running:
            tick()
            try:
                result = results.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if not isinstance(result, subprocess.Popen):
                yield result
            elif result.wait():
                raise InputError("a process that was replaying chats stopped before it was done")
            else:
                running -= 1
    finally:
        for child in children:
            child.kill()
            child.wait()


def serve() -> None:
    collect_garbage_rarely()
    for item in pickle.load(sys.stdin.buffer)():
        send_to_parent(item)
