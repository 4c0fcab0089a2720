"""The result of one generation."""

from dataclasses import dataclass

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.story import PlannedScan
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, IDLE_SLOT, Slot, Timers, holds


@dataclass(slots=True, eq=False)
class Generation:
    scan: PlannedScan
    turn: Turn
    context: ScanContext
    clock: int
    # In activation order, with the reason.
    active: dict[Entry, str]
    # With the doubt.
    uncertain: dict[Entry, str]
    # Inactive entries that were candidates, with what stopped them.
    cut: dict[Entry, str]
    insertions: tuple[Insertion, ...]
    timers_before: Timers
    timers: Timers
    # Every text in which keys were looked for.
    parts_read: list[Part]

    def under(self, scan: PlannedScan, context: ScanContext) -> "Generation":
        """The same result, for a replay in which it still holds."""
        return Generation(
            scan, self.turn, context, self.clock, self.active, self.uncertain, self.cut, self.insertions,
            self.timers_before, self.timers, self.parts_read,
        )  # fmt: skip

    def slot(self, entry: Entry) -> Slot:
        """The entry's timers once this generation is over."""
        return self.timers.get(entry.timer_key, IDLE_SLOT)

    def cooling(self) -> list[Entry]:
        timers = (slot.states[0][COOLDOWN_TIMER] for slot in self.timers.values())
        return [timer.owner for timer in timers if timer and self.is_cooling(timer.owner)]

    def is_cooling(self, entry: Entry) -> bool:
        return entry not in self.active and all(
            holds(state, entry) == (False, True) for state in self.slot(entry).states
        )
