"""The one way to do slow work. A worker gets finished values, touches no widget, and hands back messages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from textual.message import Message
from textual.widget import Widget
from textual.worker import get_current_worker

from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import CHECKPOINT, Progress
from lorebook_tui.models.text import Line, one_line
from lorebook_tui.ui.base import Host, host_of

T = TypeVar("T")
_REPORT_SECONDS, _PAUSE_SECONDS = 0.2, 0.005


class _CancelledError(Exception):
    pass


@dataclass(repr=False, eq=False)
class JobNews(Message):
    number: int
    # Empty once it has ended.
    progress: str = ""
    result: Any = None
    error: InputError | None = None


class Job(Widget, Generic[T]):
    """It draws nothing. A new start cancels the work before, and so does leaving the screen."""

    DEFAULT_CSS = "Job { display: none; }"

    def __init__(
        self, when_done: Callable[[T], None], when_status_changed: Callable[[], None], *, answers_a_key: bool = False
    ) -> None:
        """Work keeps out of the way while a key is being answered, unless it is the answer."""
        super().__init__()
        self._answers_a_key = answers_a_key
        self._when_done = when_done
        self._when_status_changed = when_status_changed
        self._number = 0
        # Empty unless it is working.
        self.progress = ""
        self.error: InputError | None = None

    @property
    def status(self) -> Line:
        """Empty if it has ended well."""
        if self.progress:
            return [(f"{self.progress}  ", "bold key"), ("Esc cancels", "dim")]
        return [(one_line(self.error.brief), "bad")] if self.error else []

    def start(self, work: Callable[[Progress], T]) -> None:
        self._number += 1
        self.progress, self.error = "Working", None
        # A finished worker lingers until a full garbage collection, so it must not keep the work's data.
        run = partial(self._run, self._number, [work], host_of(self))
        # Without a description, Textual would `repr` the work and all its data.
        self.run_worker(run, description="job", exclusive=True, thread=True)

    def _run(self, number: int, pending: list[Callable[[Progress], T]], host: Host) -> None:
        worker, due = get_current_worker(), 0.0

        def stop_if_cancelled() -> None:
            if worker.is_cancelled:
                raise _CancelledError

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal due
            stop_if_cancelled()
            if (now := time.monotonic()) >= due:
                due = now + _REPORT_SECONDS
                self.post_message(JobNews(number, f"{stage} {done / max(total, 1):.0%}"))
            if now < host.busy_until and not self._answers_a_key:
                time.sleep(_PAUSE_SECONDS)

        CHECKPOINT.set(stop_if_cancelled)
        try:
            self.post_message(JobNews(number, result=pending.pop()(progress)))
        except InputError as error:
            self.post_message(JobNews(number, error=error))
        except _CancelledError:
            return

    def cancel(self) -> None:
        self.workers.cancel_node(self)
        self._number += 1
        self.progress = ""
        self._when_status_changed()

    def on_job_news(self, news: JobNews) -> None:
        news.stop()
        if news.number == self._number and self.is_attached:
            self.progress, self.error = news.progress, news.error
            if not news.progress and not news.error:
                self._when_done(news.result)
            self._when_status_changed()
