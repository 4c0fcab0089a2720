"""The result of one generation."""

from dataclasses import dataclass

from lorebook_tui.extensions.ztracker.injection import Injection
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, IDLE_SLOT, Slot, Timers, holds


@dataclass(slots=True, eq=False)
class Generation:
    turn: Turn
    speaker: str
    clock: int
    # In activation order, with the reason.
    active: dict[Entry, str]
    # With the doubt.
    uncertain: dict[Entry, str]
    # Inactive entries that were candidates, with what stopped them.
    cut: dict[Entry, str]
    trackers: tuple[Injection, ...]
    is_note_due: bool
    timers_before: Timers
    timers: Timers
    # Every text in which keys were looked for.
    parts_read: list[Part]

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
