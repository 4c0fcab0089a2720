"""When an entry's sticky period or cooldown began, and the reply at which it ends."""

from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER, Timer


class Pin(NamedTuple):
    """How much of a duration is left. SillyTavern counts messages; a recorder's own countdown counts generations."""

    total: float
    left: tuple[float, float] | None = None
    unit: str = "msg"
    # Whose counter it is, if not SillyTavern's.
    owner: str = ""

    @property
    def amount(self) -> str:
        least, most = self.left or (0, 0)
        return f"{least}" if least == most else f"{least}-{most}"

    def __str__(self) -> str:
        return f"{self.amount}/{self.total} {self.unit}" if self.left else f"{self.total}"

    def sentence(self) -> str:
        return f"{self.amount} of {self.total} {'messages' if self.unit == 'msg' else 'generations'} left"


def timers_of(generation: Generation, entry: Entry, which: int) -> list[Timer]:
    """One if the timer is certain, and none if it is not running."""
    return [timer for state in generation.slot(entry).states if (timer := state[which]) and timer.owner is entry]


def pin_of(generation: Generation, entry: Entry, which: int = STICKY_TIMER) -> Pin:
    total = entry.cooldown if which == COOLDOWN_TIMER else entry.sticky
    timers = timers_of(generation, entry, which)
    if not timers:
        return Pin(total)
    always = len(timers) == len(generation.slot(entry).states)
    least = min(timer.end for timer in timers) - generation.clock if always else 0
    return Pin(total, (least, max(timer.end + timer.spread for timer in timers) - generation.clock))


def is_held(generation: Generation, entry: Entry) -> bool:
    """Whether a sticky timer from an earlier generation was surely running."""
    return all(
        sticky and sticky.owner is entry and sticky.start + sticky.spread < generation.clock
        for sticky, _ in generation.slot(entry).states
    )


def began_at(inspection: Inspection, generation: Generation, timer: Timer) -> Generation | None:
    """None if it began in the parent of a branch."""
    for position in range(inspection.positions[generation.turn], -1, -1):
        if inspection.generations[position].clock <= timer.start:
            found = inspection.generations[position]
            return found if found.clock == timer.start else None
    return None
