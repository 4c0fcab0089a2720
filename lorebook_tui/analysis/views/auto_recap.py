"""Auto-Recap's list, for the timeline, playback and JSON."""

from typing import Any

from lorebook_tui.analysis.auto_recap.countdown import CARRIED
from lorebook_tui.analysis.explain.auto_recap import countdown_pin, rounds_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import CAME, STAYED, UNSURE, WENT, Cell, Event, RuleSet
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation


def countdown_cells(inspection: Inspection, generation: Generation) -> dict[EntryId, Cell]:
    listed = rounds_of(inspection)[generation.turn]
    cells = dict.fromkeys([entry.id for entry in listed.uncertain], Cell.UNCERTAIN)
    for entry in listed.active:
        if entry.constant:
            cells[entry.id] = Cell.CONSTANT
        elif entry in listed.renewed:
            cells[entry.id] = Cell.RENEWED
        else:
            cells[entry.id] = Cell.TRIGGERED if entry in generation.active else Cell.HELD
    return cells


def countdown_events(inspection: Inspection, generation: Generation, detailed: bool) -> list[Event]:
    listed = rounds_of(inspection)[generation.turn]
    if not listed.active and not listed.uncertain:
        return []
    events = []
    for entry in listed.active:
        kind = STAYED if entry in listed.before else CAME
        left = f", {pin.sentence()}" if (pin := countdown_pin(inspection, generation, entry)) else ""
        if entry in listed.renewed:
            events.append(Event(entry, kind, f"renewed{left}"))
        elif entry not in generation.active:
            events.append(Event(entry, kind, f"held by the counter{left}, not sent"))
        else:
            text = f"started{left}" if kind == CAME or left else "still in"
            events.append(Event(entry, kind, text, is_routine=text == "still in"))
    events += [Event(entry, UNSURE, "uncertain") for entry in listed.uncertain]
    uids = {entry.uid for entry in listed.active}
    for entry in listed.before:
        if entry not in listed.active and entry not in listed.uncertain:
            ending = "expired" if entry.sticky else "left"
            events.append(Event(entry, WENT, "replaced by an entry with its uid" if entry.uid in uids else ending))
    return events


def countdown_detail(inspection: Inspection, generation: Generation, entry: Entry, cell: Cell) -> str:
    counter = countdown_pin(inspection, generation, entry)
    return counter.sentence() if counter else ""


def countdown_json(inspection: Inspection, generation: Generation, names: dict[Entry, Any]) -> dict[str, Any]:
    listed = rounds_of(inspection)[generation.turn]
    return {
        "active": [
            {
                "world": entry.book,
                "uid": entry.uid,
                "reason": generation.active.get(entry, CARRIED),
                "rounds_left": left,
            }
            for entry, left in listed.active.items()
        ],
        "uncertain": [
            {
                "world": entry.book,
                "uid": entry.uid,
                "reason": generation.uncertain.get(entry, reasons.DEPENDS),
                "likely": entry in listed.before or inspection.guesses.is_likely(generation, entry),
            }
            for entry in listed.uncertain
        ],
        "inactive": [names[entry] for entry in listed.inactive(names)],
        "stored": listed.stored,
    }


def _summary(inspection: Inspection, generation: Generation) -> list[str]:
    listed = rounds_of(inspection)[generation.turn]
    active = f"{len(listed.active)} active"
    return [active] if listed.stored else [active, "not stored"]


COUNTDOWN = RuleSet(
    "Auto-Recap", "Auto-Recap's countdown", countdown_cells, countdown_detail, countdown_events, _summary
)
