"""Which messages were hidden already at each scan that no record or backup shows. A chat keeps only today's flags."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.loading.evidence.chat_backups import BackupEvidence
from lorebook_tui.loading.extensions.registry import EXTENSIONS, who_hid
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.evidence import timers_in
from lorebook_tui.models.extension import DatedHide
from lorebook_tui.models.planned_scan import PlannedScan

# Summaryception hides one message at a time, and each takes about this long.
_SECONDS_A_MESSAGE = 0.1
# SillyTavern counts a few injected texts among the messages of a request.
_MOST_INJECTED = 3


class HiddenThen(NamedTuple):
    # Of the messages that are hidden today, those below this number were hidden already.
    before: int
    is_known: bool


class _Sighting(NamedTuple):
    """What the files show of the hidden messages at one reply."""

    turn: Turn
    # One past the newest message that was hidden, or 0 if none was.
    before: int


class Hides:
    """People hide what is behind them, so what was hidden at a reply is taken to be a start of what is hidden today."""

    def __init__(
        self, chat: Chat, scans: Sequence[PlannedScan], backups: Mapping[Turn, BackupEvidence], warnings: list[str]
    ) -> None:
        self._chat, self._hidden = chat, chat.hidden_messages
        self._dated = [hide for extension in EXTENSIONS for hide in extension.dated_hides(chat, warnings)]
        self._sightings = list(filter(None, (self._sighting(scan, backups) for scan in scans)))
        firsts = [*self._hidden[:1], *(each.hidden[0] for each in backups.values() if each.hidden)]
        self._first = min(firsts, default=math.inf)
        by_hand = (number for number in self._hidden if not who_hid(chat.messages[number]))
        self._first_by_hand = next(by_hand, math.inf)

    def at(self, scan: PlannedScan, moment: float) -> HiddenThen:
        number = scan.turn.message
        if number <= self._first:
            return HiddenThen(0, True)
        place = bisect_left(self._sightings, scan.turn, key=attrgetter("turn"))
        earlier = self._sightings[place - 1].before if place else 0
        later = self._sightings[place] if place < len(self._sightings) else None
        if later and not later.before and not earlier:
            return HiddenThen(0, True)
        if self._dated:
            return self._by_the_dates(number, moment)
        # A hide came after the last message that it took, and before the reply that shows it. The middle is our guess.
        is_past = later is not None and 2 * number > later.before + later.turn.message
        return HiddenThen(later.before if later and is_past else earlier, False)

    def _by_the_dates(self, number: int, moment: float) -> HiddenThen:
        place = bisect_right(self._dated, moment, key=attrgetter("moment"))
        last = self._dated[place - 1] if place else None
        before = last.last + 1 if last else 0
        if place < len(self._dated) and self._dated[place].first != before:
            return HiddenThen(max(before, self._by_its_rhythm(number, self._dated[place])), False)
        is_under_way = last and moment < last.moment + _SECONDS_A_MESSAGE * (before - last.first)
        has_others = self._first_by_hand < number or (place == len(self._dated) and self._hidden[-1:] >= [before])
        return HiddenThen(before, not is_under_way and not has_others)

    def _by_its_rhythm(self, number: int, following: DatedHide) -> int:
        """A guess for the hides whose notes are gone: they were as long, and as far behind, as the next one."""
        replies = self._chat.turns
        place = bisect_left(replies, following.moment, key=lambda turn: parse_date(self._chat.swipe(turn).date) or 0)
        size = following.last + 1 - following.first
        first_without = replies[place].message if place < len(replies) else len(self._chat.messages)
        hides_back = math.ceil((first_without - number) / size)
        return max(following.last + 1 - max(hides_back, 1) * size, 0)

    def _sighting(self, scan: PlannedScan, backups: Mapping[Turn, BackupEvidence]) -> _Sighting | None:
        if scan.turn in backups:
            return _Sighting(scan.turn, max(backups[scan.turn].hidden, default=-1) + 1)
        if scan.evidence and scan.evidence.length is not None:
            return self._by_the_length(scan.turn, scan.evidence.length)
        if scan.turn != self._chat.turns[-1]:
            return None
        by_timers, held = self._by_the_timers(scan.turn), scan.messages_in_request
        by_request = None if held is None else self._by_the_length(scan.turn, held)
        # A short request can also be of a full context, so the timers have the last word.
        return by_timers if by_timers and not (by_timers.before and by_request) else by_request

    def _length_before(self, turn: Turn) -> int:
        return bisect_left(self._scanned, turn.message)

    @cached_property
    def _scanned(self) -> list[int]:
        return [message.number for message in self._chat.messages if message.scanned]

    def _by_the_length(self, turn: Turn, length: int) -> _Sighting:
        hidden, missing = bisect_left(self._hidden, turn.message), self._length_before(turn) - length
        if missing <= 0 or not hidden:
            return _Sighting(turn, 0)
        skipped = hidden if missing + _MOST_INJECTED >= hidden else missing
        return _Sighting(turn, self._hidden[skipped - 1] + 1)

    def _by_the_timers(self, turn: Turn) -> _Sighting | None:
        """A saved timer was still running at the last scan, and had started by then."""
        saved = timers_in(self._chat.metadata)
        hidden, length = bisect_left(self._hidden, turn.message), self._length_before(turn)
        if not (saved and saved.timers and hidden):
            return None
        if any(timer.end <= length - 1 for timer in saved.timers):
            return _Sighting(turn, self._hidden[hidden - 1] + 1)
        # With a few messages hidden, the newest timer would look the same.
        return _Sighting(turn, 0) if any(timer.start >= length for timer in saved.timers) else None
