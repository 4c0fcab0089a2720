"""What happened to entries from one generation to the next."""

from typing import NamedTuple

from lorebook_tui.analysis.explain.timer_status import countdown_pin, pin_of, timers_of
from lorebook_tui.analysis.explain.why import case_of, label
from lorebook_tui.analysis.explain.why_in import mentioned_again
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.timeline import TRACKER
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER

CAME, STAYED, WENT, WAITING, UNSURE = "came", "stayed", "went", "waiting", "uncertain"


class Event(NamedTuple):
    entry: Entry
    kind: str
    text: str
    # Nothing but "still active", as with a constant.
    is_routine: bool = False


def events_of(inspection: Inspection, generation: Generation, rules: str, *, detailed: bool = True) -> list[Event]:
    """`detailed` names the keys, which costs a traced scan."""
    events = _under_tracker_rules(inspection, generation) if rules == TRACKER else _under_sillytavern(
        inspection, generation, detailed
    )  # fmt: skip
    return sorted(events, key=lambda event: (CAME, WENT, STAYED, WAITING, UNSURE).index(event.kind))


def _under_sillytavern(inspection: Inspection, generation: Generation, detailed: bool) -> list[Event]:
    previous = inspection.previous(generation.turn)
    before = previous.active if previous else {}
    events = []
    for entry, reason in generation.active.items():
        pin = pin_of(generation, entry)
        if reason == reasons.STICKY:
            case = case_of(inspection, generation, entry) if detailed else None
            again = "mentioned again without renewal; " if case and mentioned_again(case) else ""
            events.append(Event(entry, STAYED if entry in before else CAME, f"{again}held, {pin.sentence()}"))
            continue
        cause = label(inspection, generation, entry) if detailed else reason
        is_keyed = reason in (reasons.KEY, reasons.RECURSION)
        counter = f", {pin.sentence()}" if pin.left and is_keyed else ""
        if entry not in before:
            events.append(Event(entry, CAME, f"started ({cause}){counter}"))
        else:
            text = f"started afresh ({cause}){counter}" if counter else f"still in ({cause})"
            events.append(Event(entry, STAYED, text, is_routine=not counter))
    events += [
        Event(entry, UNSURE, f"uncertain ({label(inspection, generation, entry)})") for entry in generation.uncertain
    ]
    for entry in dict.fromkeys([*before, *generation.cut, *generation.cooling()]):
        if entry not in generation.active and entry not in generation.uncertain:
            words = _while_out(inspection, generation, previous if entry in before else None, entry, detailed)
            if words:
                events.append(Event(entry, WENT if entry in before else WAITING, words))
    return events


def _while_out(
    inspection: Inspection, generation: Generation, last_in: Generation | None, entry: Entry, detailed: bool
) -> str:
    words = []
    if last_in:
        expired = any(timer.end <= generation.clock for timer in timers_of(last_in, entry, STICKY_TIMER))
        words.append("sticky expired" if expired else "left")
    if entry in generation.cut:
        words.append(f"cut by {generation.cut[entry]}")
    elif generation.is_cooling(entry):
        words.append(f"cooling, {pin_of(generation, entry, COOLDOWN_TIMER).sentence()}")
    elif words == ["left"] and detailed:
        return f"left ({label(inspection, generation, entry)})"
    return "; ".join(words)


def _under_tracker_rules(inspection: Inspection, generation: Generation) -> list[Event]:
    listed = inspection.rounds[generation.turn]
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
