"""Slow work for a screen, with its progress, its result or its refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual.message import Message
from textual.widget import Widget

from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import one_line
from lorebook_tui.ui.base import host_of, run_in_background, worker_progress
from lorebook_tui.ui.look import Line

T = TypeVar("T")
_REDRAW_SECONDS = 0.2


@dataclass(repr=False, eq=False)
class JobEnded(Message):
    number: int
    result: Any = None
    problem: str = ""


class Job(Widget, Generic[T]):
    """It draws nothing. A new start cancels the work before, and so does leaving the screen."""

    DEFAULT_CSS = "Job { display: none; }"

    def __init__(self, when_done: Callable[[T], None], when_status_changed: Callable[[], None]) -> None:
        super().__init__()
        self._when_done = when_done
        self._when_status_changed = when_status_changed
        self._number = 0
        # Empty unless it is working.
        self.progress = ""
        self.problem = ""

    @property
    def status(self) -> Line:
        """Empty if it has ended well."""
        if self.progress:
            return [(f"{self.progress}  ", "bold key"), ("Esc cancels", "dim")]
        return [(one_line(self.problem), "bad")] if self.problem else []

    def on_mount(self) -> None:
        self.set_interval(_REDRAW_SECONDS, lambda: self._when_status_changed() if self.progress else None)

    def start(self, work: Callable[[Progress], T]) -> None:
        self._number = number = self._number + 1
        self.progress, self.problem = "Working", ""

        def report(text: str) -> None:
            if number == self._number:
                self.progress = text

        def run() -> None:
            try:
                self.post_message(JobEnded(number, work(worker_progress(host_of(self), report))))
            except InputError as error:
                self.post_message(JobEnded(number, problem=error.brief))

        run_in_background(self, run)

    def cancel(self) -> None:
        self.workers.cancel_node(self)
        self._number += 1
        self.progress = ""
        self._when_status_changed()

    def on_job_ended(self, ended: JobEnded) -> None:
        ended.stop()
        if ended.number == self._number:
            self.progress, self.problem = "", ended.problem
            if not ended.problem:
                self._when_done(ended.result)
            self._when_status_changed()
