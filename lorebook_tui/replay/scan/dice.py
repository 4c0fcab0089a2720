"""How rolls and draws fall. Left open they give MAYBE; a best guess or a record settles them."""

import math
from functools import cached_property

from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.evidence import Record
from lorebook_tui.replay.prepared import TimedEntry
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth, between


class Dice:
    def wins_roll(self, timed: TimedEntry) -> Truth:
        chance = timed.entry.chance
        if chance >= 100 or timed.sticky:
            return YES
        return NO if chance <= 0 else self._roll(timed.entry)

    def loses_draw(self, member: TimedEntry, rival: TimedEntry) -> Truth:
        own, other = member.entry.group_weight, rival.entry.group_weight
        if own > 0:
            return self._draw(member, rival) if other > 0 else NO
        # With no weight anywhere, the first member wins.
        return YES if other > 0 or rival.place < member.place else NO

    def survives_an_extension(self, entry: Entry) -> Truth:
        """Whether an extension that can take the entry out has left it in."""
        return MAYBE

    def _roll(self, entry: Entry) -> Truth:
        return MAYBE

    def _draw(self, member: TimedEntry, rival: TimedEntry) -> Truth:
        return MAYBE


class LikeliestDice(Dice):
    """Each roll of 50% or more wins, and so does the heaviest member of a group."""

    def survives_an_extension(self, entry: Entry) -> Truth:
        return NO

    def _roll(self, entry: Entry) -> Truth:
        return YES if entry.chance >= 50 else NO

    def _draw(self, member: TimedEntry, rival: TimedEntry) -> Truth:
        return YES if (rival.entry.group_weight, member.place) > (member.entry.group_weight, rival.place) else NO


class RecordedDice(Dice):
    def __init__(self, record: Record) -> None:
        self._record = record

    @cached_property
    def _places(self) -> dict[EntryId, int]:
        """Of those that came through their group. One that then lost its roll made way for the others."""
        record = self._record
        return {entry: place for place, entry in enumerate((*record.lost, *record.active, *record.cut))}

    def survives_an_extension(self, entry: Entry) -> Truth:
        return YES if entry.id in self._places else NO

    def _roll(self, entry: Entry) -> Truth:
        return YES if entry.id in self._places and entry.id not in self._record.lost else NO

    def _draw(self, member: TimedEntry, rival: TimedEntry) -> Truth:
        own, other = (self._places.get(timed.entry.id, math.inf) for timed in (member, rival))
        return between(other < own, other <= own)
