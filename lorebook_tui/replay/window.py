"""The history that one scan was really given."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay.history import History, Measure
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.text.scripts import Script


class Window:
    """It runs from the newest message to the oldest. Parts are prepared only as deep as they are asked for."""

    def __init__(self, history: History, scripts: tuple[Script, ...], scan: PlannedScan, setup: Setup) -> None:
        evidence = scan.evidence
        if evidence and evidence.messages is not None:
            history = history.as_then(evidence.messages)
            self._places: Sequence[int] = range(len(history.messages) - 1, -1, -1)
        else:
            self._places = history.places_before(scan.turn.message, scan.hidden_before)
        # Its parts refer to it only weakly.
        self._history, self._scripts = history, scripts
        self._inserted = history.inserted(self._places[0] + 1) if self._places else {}
        self.insertions: tuple[Insertion, ...] = ()
        # Timers run on the number of messages, with those that an extension inserted.
        self.clock = len(self._places)
        if self._inserted:
            self._inserted = {place: added for place, added in self._inserted.items() if place in self._places}
            self.insertions = tuple(chain(*self._inserted.values()))
            self.clock += sum([not insertion.merged for insertion in self.insertions])
        limit = setup.scan.message_limit if scan.occasion.trigger != "quiet" or setup.limits_quiet_scans else 0
        self.is_limited = 0 < limit < self.clock
        if evidence and evidence.length is not None:
            self.clock = evidence.length
        elif self.is_limited:
            self.clock = limit
        self.parts: list[Part] = []
        self._unread = self.newest_first()

    def newest_first(self) -> Iterator[Part]:
        """The window must outlive the reading of its parts."""
        return islice(self._history.newest_first(self._scripts, self._places, self._inserted), self.clock)

    def read_back_to(self, depth: int) -> list[Part]:
        """Make `parts` this deep, if the history is; returns it, which may be deeper."""
        if depth > len(self.parts):
            self.parts += islice(self._unread, depth - len(self.parts))
        return self.parts

    def measured(self, measure: Measure) -> Iterator[int]:
        """The measure of each part in turn. The window must outlive the reading of them."""
        depth = self._history.settled_depth(self._scripts, self._places, self._inserted)
        newest = self._history.newest_first(self._scripts, self._places[:depth], self._inserted)
        older = map(self._history.sizes(measure, self._scripts).__getitem__, self._places[depth:])
        return islice(chain(map(measure, newest), older), self.clock)

    def numbers(self, most: int | None = None) -> list[int]:
        """The numbers of the newest messages. One that an extension inserted has that of its source."""
        return list(islice(self.measured(_number_of), most))


def _number_of(part: Part) -> int:
    return part.message or 0
