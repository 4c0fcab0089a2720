"""What the records in a chat's replies show of their scans."""

from dataclasses import replace
from itertools import compress, islice
from typing import NamedTuple

from lorebook_tui.loading.evidence.companion_files import as_recorded_in, injected_in, stored_file
from lorebook_tui.loading.evidence.shelves import Shelves
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import TOOL_CALL, Chat, Message, Turn
from lorebook_tui.models.entry import Shelf
from lorebook_tui.models.errors import InputError, located
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.planned_scan import Evidence, InjectedText, PlannedScan
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.text import spans


class RecordedInputs(NamedTuple):
    setup: Setup
    injected: tuple[InjectedText, ...]
    shelf: Shelf | None


class Records:
    def __init__(self, chat: Chat, install: Install, shelves: Shelves) -> None:
        self._chat, self._install, self._shelves = chat, install, shelves
        self._inputs: dict[tuple[str, Setup], RecordedInputs | None] = {}
        self._unreadable: dict[str, list[int]] = {}

    def warnings(self) -> list[str]:
        return [located(f"{what} ({spans(numbers)})", self._chat.path) for what, numbers in self._unreadable.items()]

    def of(self, turn: Turn) -> Record | None:
        record = self._chat.swipe(turn).record
        if isinstance(record, str):
            self._unreadable.setdefault(f"replayed in place of its record, as {record}", []).append(turn.message)
            return None
        return record

    def inputs(self, record: Record, scan: PlannedScan) -> RecordedInputs | None:
        key = record.inputs, scan.setup
        if key not in self._inputs:
            try:
                stored = stored_file(self._install, record.inputs)[1]
                setup = as_recorded_in(stored, scan.setup)
                known = (scan.setup, *(each.setup for each in self._inputs.values() if each))
                setup = next(filter(setup.equals, known), setup)
                self._inputs[key] = RecordedInputs(setup, injected_in(stored), self._shelves.recorded_in(stored))
            except InputError:
                self._inputs[key] = None
        if self._inputs[key] is None:
            what = "the companion's files in user/files are missing or damaged, so records are explained without them"
            self._unreadable.setdefault(what, []).append(scan.turn.message)
        return self._inputs[key]

    def evidence(self, record: Record, number: int, backed_up: Evidence | None) -> Evidence:
        """The fingerprint tells whether the messages are still those that were scanned, here or else in a backup."""
        messages, count = self._chat.messages, record.read[0]
        shown = _shown_before(messages, number, record.hidden) if record.hidden else None
        newest = messages[max(number - count, 0) : number][::-1] if shown is None else _newest(shown, count)
        evidence = Evidence(record, record.length, shown, record.timers, None, newest)
        if backed_up and backed_up.messages and evidence.is_edited:
            then = evidence._replace(messages=backed_up.messages, fingerprinted=_newest(backed_up.messages, count))
            return evidence if then.is_edited else then
        # A hidden picture or comment is taken never to have been scanned, but the fingerprint can show that it was.
        if (since := {each.number for each in newest if not each.scanned}) and not evidence.is_edited:
            older = shown or _shown_before(messages, number, ())
            shown = tuple([replace(each, scanned=True) if each.number in since else each for each in older])
            return evidence._replace(messages=shown)
        return evidence


def _shown_before(messages: list[Message], number: int, hidden: tuple[int, ...]) -> tuple[Message, ...]:
    """The messages that a scan could read, less a record's hidden runs. Tool calls in those can still be scanned."""
    older = messages[max(number - max(hidden, default=0) - MAX_DEPTH, 0) : number]
    is_shown = [True] * len(older)
    for first, last in zip(hidden[::2], hidden[1::2], strict=True):
        run = slice(max(len(older) - last, 0), max(len(older) - first + 1, 0))
        is_shown[run] = [each.kind is TOOL_CALL for each in older[run]]
    return tuple(compress(older, is_shown))


def _newest(shown: tuple[Message, ...], count: int) -> list[Message]:
    return list(islice((each for each in reversed(shown) if each.kind is not TOOL_CALL), count))
