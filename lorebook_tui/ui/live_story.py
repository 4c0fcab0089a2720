"""An open chat or book: loads and replays it in the background, follows its files, and applies the what-ifs."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.message import Message
from textual.signal import Signal
from textual.widget import Widget

from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.analysis.explain.auto_recap import rounds_of
from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry
from lorebook_tui.analysis.what_if.pending import Arrival, ChangeState, PendingChanges
from lorebook_tui.loading.evidence.companion_files import installed_companion
from lorebook_tui.loading.files.sources import Stamp
from lorebook_tui.loading.opening import Opened, Request, open_either, reopen
from lorebook_tui.loading.preloading import Preloader
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.engine import counter_warnings
from lorebook_tui.ui.base import host_of
from lorebook_tui.ui.job import Job

_POLL_SECONDS, _SEEING_SECONDS = 0.2, 3
# Work and trouble that pass within this time are not shown, so following does not flicker.
_QUIET_SECONDS = 0.5
_PAINT_SECONDS = 0.15
_Opener = Callable[[Request, Opened, Progress], Opened]


class _Version(NamedTuple):
    opened: Opened
    # None while the replay is still to come.
    inspection: Inspection | None = None
    remembered: tuple[Change, ...] = ()
    # With those, and without the what-if changes.
    story: Story | None = None


class _Trouble(NamedTuple):
    cause: str
    since: float


class LiveStory(Widget):
    """The open story and its replay. It draws nothing: screens read its attributes and subscribe to its signals."""

    DEFAULT_CSS = "LiveStory { display: none; }"

    @dataclass
    class Failed(Message):
        """The file could not be opened at all."""

        error: InputError

    def __init__(
        self,
        request: Request,
        opened: Opened | Preloader | None,
        changes: tuple[str, ...],
        remembered: tuple[Change, ...],
    ) -> None:
        super().__init__()
        self.request = request
        self._preloader = opened if isinstance(opened, Preloader) else None
        self.opened = opened if isinstance(opened, Opened) else None
        self.inspection: Inspection | None = None
        self.changes: tuple[Change, ...] = ()
        # How many messages an extension inserts, if the user has overruled its settings for this chat.
        self.remembered = remembered
        # What each reply would get now, and not what it did get. A what-if always shows that.
        self.shows_now = False
        self.was_cancelled = False
        self.updated: Signal[None] = Signal(self, "updated")
        self.status_changed: Signal[None] = Signal(self, "status changed")
        # From --set; they can be checked only once the books are known.
        self._unparsed = changes
        self._job: Job[_Version] = Job(self._take, self._job_has_news)
        self._version: _Version | None = None
        self._seen = self.opened.sources.stamps if self.opened else {}
        self._stamps_at_start: dict[Path, Stamp] | None = None
        self._started = 0.0
        # With the opening that it was made for.
        self._chat_display: Display | None = None
        self._shown_of: Opened | None = None
        self._trouble: _Trouble | None = None
        self._shown_status: tuple[str, str] = ("", "")

    @property
    def story(self) -> Story | None:
        if self.inspection:
            return self.inspection.story
        return self.opened.story if self.opened else None

    @property
    def chat_display(self) -> Display:
        """The messages as SillyTavern shows them. It needs the story, but not the replay."""
        assert self.story
        if self._chat_display is None or self._shown_of is not self.opened:
            self._chat_display, self._shown_of = Display(self.story.chat, self.story.setup), self.opened
        return self._chat_display

    @property
    def arrival(self) -> Arrival | None:
        return self.pending.arrival_in(self.opened.story) if self.opened else None

    @property
    def warnings(self) -> list[str]:
        counters = self.inspection.replay.contexts.counters if self.inspection else []
        return [*(self.story.warnings if self.story else ()), *counter_warnings(counters)]

    @property
    def can_record(self) -> bool:
        """Whether the companion is still to be installed here."""
        folder = self.opened.user_folder if self.opened else None
        return folder is not None and not host_of(self).plan.is_demo and installed_companion(folder) is None

    @property
    def is_working(self) -> bool:
        return bool(self._job.progress)

    @property
    def progress(self) -> str:
        return "" if self.inspection and time.monotonic() - self._started < _QUIET_SECONDS else self._job.progress

    @property
    def notice(self) -> str:
        return self._trouble.cause if self._trouble and time.monotonic() - self._trouble.since > _QUIET_SECONDS else ""

    def compose(self) -> ComposeResult:
        yield self._job

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)
        self.set_interval(_SEEING_SECONDS, lambda: self.opened.see_books_again() if self.opened else None)
        if self.opened:
            self._see(self.opened)
            self._parse_flags(self.opened.story)
        self._start()

    @property
    def pending(self) -> PendingChanges:
        return host_of(self).pending[self.opened.user_folder if self.opened else None]

    def add_changes(self, changes: Iterable[Change]) -> None:
        if self.opened:
            self.pending.try_out(changes, self.opened.story)
            self._start()

    def note_copy(self, steps: Iterable[Edit | NewEntry | Change], *, has_the_plan: bool = False) -> None:
        if self.opened:
            self.pending.note_copy(steps, self.opened.story, has_the_plan=has_the_plan)

    def discard_changes(self, unwanted: Iterable[Change]) -> None:
        if self.opened:
            self.pending.discard(unwanted, self.opened.story)
            self._start()

    def undo(self) -> None:
        if self.opened:
            self.pending.undo(self.opened.story)
            self._start()

    def switch_time(self) -> None:
        self.shows_now = not self.shows_now
        self._start()

    def catch_up(self) -> None:
        """Replays with the changes that were made on another screen."""
        if self.opened and self.pending.for_story(self.opened.story) != self.changes:
            self._start()

    def reload(self) -> None:
        """Take the files as they are, even if they look damaged."""
        self._start(open_either)

    def cancel(self) -> None:
        self._job.cancel()
        self.was_cancelled = True
        if self.inspection and self.opened:
            self.pending.discard(set(self.changes) - set(self.inspection.changes), self.opened.story)
            self.changes = self.inspection.changes
        self._publish_status()

    def _parse_flags(self, story: Story) -> None:
        flags, self._unparsed = self._unparsed, ()
        try:
            for flag in flags:
                changed = apply_changes(story, self.pending.for_story(story))
                self.pending.try_out(parse_changes([flag], changed), story, ChangeState.COPIED)
            host_of(self).plan.changes = ()
        except InputError as error:
            self.post_message(self.Failed(error))

    def _poll(self) -> None:
        is_idle = not self.is_working and not self.was_cancelled
        if is_idle and self.opened and self.opened.sources.current_stamps() != self._seen:
            self._start(reopen)
        self._publish_status()

    def _publish_status(self) -> None:
        status = (self.progress or str(self.was_cancelled), self.notice)
        if status != self._shown_status:
            self._shown_status = status
            self.status_changed.publish(None)

    def _start(self, opener: _Opener | None = None) -> None:
        """With an `opener`, the files are read again."""
        self.was_cancelled, self._started = False, time.monotonic()
        if self.opened is None:
            preloader, self._preloader = self._preloader, None
            self._job.start(partial(_open, self.request, preloader))
            return
        self.changes = self.pending.for_story(self.opened.story)
        self._stamps_at_start = self.opened.sources.current_stamps() if opener else None
        earlier = self._version or _Version(self.opened)
        self._job.start(partial(_replay, self.request, opener, earlier, self.changes, self.remembered, self.shows_now))

    def _job_has_news(self) -> None:
        error = self._job.error
        if error and self.opened is None:
            self.post_message(self.Failed(error))
        elif error:
            self._seen = self._stamps_at_start or self._seen
            self._trouble = _Trouble(error.brief, self._trouble.since if self._trouble else time.monotonic())
        self._publish_status()

    def _see(self, opened: Opened) -> None:
        """Another screen may have read newer files, so files that have changed again are not held against a change."""
        if opened.sources.current_stamps() == opened.sources.stamps:
            host, own = host_of(self), (opened.user_folder, opened.story.own_book)
            checklists = (checklist for key, checklist in host.checklists.items() if key[:2] == own)
            said = [
                host.pending[opened.user_folder].see(opened.story),
                *(each.see(opened.story) for each in checklists),
            ]
            if dropped := next(filter(None, said), ""):
                host.tell(dropped, is_error=True)

    def _take(self, version: _Version) -> None:
        if version.opened is not self.opened:
            self._seen, self._trouble = version.opened.sources.stamps, None
            self._see(version.opened)
            if self.opened and self.pending.for_story(version.opened.story) != self.changes:
                self._version, self.opened = version, version.opened
                self._start()
                return
        self._version, self.opened, self.inspection = version, version.opened, version.inspection
        host_of(self).busy_until = time.monotonic() + _PAINT_SECONDS
        if version.inspection is None:
            self._parse_flags(version.opened.story)
            self._start()
        self.updated.publish(None)


def _open(request: Request, preloader: Preloader | None, progress: Progress) -> _Version:
    return _Version((preloader and preloader.result(progress)) or open_either(request, progress=progress))


def _replay(
    request: Request, opener: _Opener | None, earlier: _Version, changes: tuple[Change, ...],
    remembered: tuple[Change, ...], shows_now: bool, progress: Progress,
) -> _Version:  # fmt: skip
    opened, before = opener(request, earlier.opened, progress) if opener else earlier.opened, earlier.inspection
    # The same object if it can be, so that the replay without what-if changes is kept.
    story = earlier.story if opened is earlier.opened and remembered == earlier.remembered else None
    story = story or apply_changes(opened.story, remembered if opened.story.chat.has_states else (), is_what_if=False)
    inspection = inspect(story, changes, before, progress, compare=True)
    if shows_now and not changes:
        inspection = Inspection(inspection.as_of_now(progress).replay, baseline=inspection.replay)
    _prepare_for_drawing(inspection, before, progress)
    return _Version(opened, inspection, remembered, story)


def _prepare_for_drawing(inspection: Inspection, earlier: Inspection | None, progress: Progress) -> None:
    """Work out here what would otherwise hold up the first key press."""
    for generation in inspection.generations[-1:]:
        for done, entry in enumerate(inspection.story.entries.values()):
            progress("Counting tokens", done, len(inspection.story.entries))
            generation.context.tokens([entry])
    _ = inspection.timer_check, inspection.positions, inspection.effect, inspection.marks, inspection.bases.places
    _ = inspection.has_older_books
    inspection.make_guesses(progress, earlier)
    if inspection.chat.snapshots:
        rounds_of(inspection, progress)
