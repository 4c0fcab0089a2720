"""The result of one generation."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.scan.dice import Dice
from lorebook_tui.replay.scan.gates import Gate
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, IDLE_SLOT, Slot, holds
from lorebook_tui.replay.timers.table import Timers, any_of
from lorebook_tui.replay.window import Window


@dataclass(slots=True, eq=False, repr=False)
class Generation:
    scan: PlannedScan
    turn: Turn
    context: ScanContext
    clock: int
    # In activation order, with the reason.
    active: dict[Entry, str]
    # With the doubt.
    uncertain: dict[Entry, str]
    # Uncertain entries that nothing but their own roll decides.
    plain_rolls: tuple[Entry, ...]
    # Inactive entries that were candidates, with what stopped them.
    cut: dict[Entry, str]
    insertions: tuple[Insertion, ...]
    timers_before: Timers
    timers: Timers
    # Every text in which keys were looked for, the history first.
    parts_read: list[Part]
    dice: Dice
    # Where a record has settled what the rules leave open, the doubt; where it goes against them, OUTSIDE.
    overruled: dict[Entry, str] = field(default_factory=dict)

    @property
    def record(self) -> Record | None:
        return self.scan.evidence.record if self.scan.evidence else None

    def window(self) -> Window:
        return self.context.window(self.scan)

    def under(self, scan: PlannedScan, context: ScanContext) -> "Generation":
        """The same result, for a replay in which it still holds."""
        return Generation(
            scan, self.turn, context, self.clock, self.active, self.uncertain, self.plain_rolls, self.cut,
            self.insertions, self.timers_before, self.timers, self.parts_read, self.dice, self.overruled,
        )  # fmt: skip

    def either(self, other: "Generation") -> "Generation":
        """For a scan that may have run under other settings."""
        active = {entry: reason for entry, reason in self.active.items() if entry in other.active}
        in_either = (entry for entry in (*self.active, *self.uncertain, *other.active, *other.uncertain))
        uncertain = {
            entry: self.uncertain[entry] if entry in self.uncertain and entry in other.uncertain else reasons.SETTINGS
            for entry in in_either
            if entry not in active
        }
        return replace(
            self,
            active=active,
            uncertain=uncertain,
            plain_rolls=tuple(entry for entry in self.plain_rolls if entry in other.plain_rolls),
            cut={entry: why for entry, why in self.cut.items() if entry not in uncertain},
            timers=any_of([self.timers, other.timers]),
        )

    def slot(self, entry: Entry) -> Slot:
        """The entry's timers once this generation is over."""
        return self.timers.slot(entry.timer_key)

    @property
    def entries(self) -> dict[EntryId, Entry]:
        """Of all the chat's books, as they then stood."""
        return self.context.shelf.entries

    def shut_out(self) -> Iterator[tuple[Entry, Gate]]:
        """The entries that a gate keeps out of this reply, though not out of every one."""
        for entry in self.context.going_by_the_moment:
            if gate := self.context.outlook(entry).shut_at(self.turn.message, self.scan.occasion.trigger, self.clock):
                yield entry, gate

    def cooling(self) -> list[Entry]:
        timers = (slot.states[0][COOLDOWN_TIMER] for slot in self.timers.from_now.values())
        # A timer that was made for another version of its entry has no effect.
        owners = (timer.owner for timer in timers if timer and timer.owner in self.context.listed)
        return list(filter(self.is_cooling, owners))

    def is_cooling(self, entry: Entry) -> bool:
        states = self.timers.from_now.get(entry.timer_key, IDLE_SLOT).states
        return entry not in self.active and all(holds(state, entry) == (False, True) for state in states)
