"""The two ways to tell a chat: what SillyTavern sent, and what Auto-Recap's own countdown lists."""

from collections.abc import Callable
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import CAME, STAYED, UNSURE, WAITING, WENT, Cell, Event
from lorebook_tui.analysis.views.steps import sent_cells, sent_detail, sent_events
from lorebook_tui.extensions.auto_recap.views import countdown_cells, countdown_detail, countdown_events
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay.generation import Generation


class RuleSet(NamedTuple):
    # Who does the counting.
    owner: str
    title: str
    # The entries that did something in a generation; delays aside, which the timeline adds.
    cells: Callable[[Inspection, Generation], dict[EntryId, Cell]]
    # An entry's counter or cause.
    detail: Callable[[Inspection, Generation, Entry, Cell], str]
    # The flag asks for the keys to be named, which costs a traced scan.
    events: Callable[[Inspection, Generation, bool], list[Event]]

    def events_of(self, inspection: Inspection, generation: Generation, *, detailed: bool = True) -> list[Event]:
        order = (CAME, WENT, STAYED, WAITING, UNSURE)
        return sorted(self.events(inspection, generation, detailed), key=lambda event: order.index(event.kind))


SILLYTAVERN = RuleSet("SillyTavern", "SillyTavern's rules", sent_cells, sent_detail, sent_events)
COUNTDOWN = RuleSet("Auto-Recap", "Auto-Recap's countdown", countdown_cells, countdown_detail, countdown_events)


def rules_called(name: str) -> RuleSet:
    """As --rules names them."""
    return SILLYTAVERN if name == "sillytavern" else COUNTDOWN
