"""What SillyTavern did with entries in each generation, and from one to the next."""

from lorebook_tui.analysis.explain.clock import clock_of
from lorebook_tui.analysis.explain.timer_status import pin_of, timers_of
from lorebook_tui.analysis.explain.why import case_of, label
from lorebook_tui.analysis.explain.why_in import mentioned_again
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.auto_recap import COUNTDOWN
from lorebook_tui.analysis.views.cells import CAME, STAYED, UNSURE, WAITING, WENT, Cell, Event, RuleSet
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER


def sent_events(inspection: Inspection, generation: Generation, detailed: bool) -> list[Event]:
    previous = inspection.previous(generation.turn)
    # An entry that was edited in between is still the same one.
    before = dict.fromkeys(generation.entries.get(entry.id, entry) for entry in (previous.active if previous else ()))
    outline = inspection.outline(generation)
    events = [Event(entry, CAME, label(inspection, generation, entry)) for entry in outline.added]
    for entry, reason in generation.active.items():
        pin = pin_of(generation, entry)
        if entry in outline.dropped:
            words = f"active, but {label(inspection, generation, entry)}"
            events.append(Event(entry, STAYED if entry in before else CAME, words))
            continue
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
        timers = timers_of(last_in, entry, STICKY_TIMER)
        losses = (clock_of(inspection).loss_of(timer, last_in, generation) for timer in timers)
        if loss := next(filter(None, losses), ""):
            words.append(f"sticky lost, as {loss}")
        else:
            words.append("sticky expired" if any(timer.end <= generation.clock for timer in timers) else "left")
    if entry in generation.cut:
        words.append(f"cut by {generation.cut[entry]}")
    elif generation.is_cooling(entry):
        words.append(f"cooling, {pin_of(generation, entry, COOLDOWN_TIMER).sentence()}")
    elif words == ["left"] and detailed:
        return f"left ({label(inspection, generation, entry)})"
    return "; ".join(words)


_BY_REASON = {
    reasons.CONSTANT: Cell.CONSTANT, reasons.FORCED: Cell.CONSTANT, reasons.STICKY: Cell.HELD,
    reasons.KEY: Cell.TRIGGERED, reasons.RECURSION: Cell.PULLED_IN,
    reasons.GROUP: Cell.GROUP, reasons.BUDGET: Cell.BUDGET, reasons.PROBABILITY: Cell.IDLE,
}  # fmt: skip


def sent_cells(inspection: Inspection, generation: Generation) -> dict[EntryId, Cell]:
    cells = {
        entry.id: Cell.DELAYED if gate.reason == reasons.DELAY else Cell.SHUT_OUT
        for entry, gate in generation.shut_out()
    }
    cells |= {entry.id: Cell.COOLING for entry in generation.cooling()}
    for entry, reason in (*generation.cut.items(), *generation.active.items()):
        cells[entry.id] = _BY_REASON.get(reason, Cell.TRIGGERED)
    cells |= {entry.id: Cell.NOT_INSERTED for entry in inspection.outline(generation).dropped}
    for entry in generation.uncertain:
        cells[entry.id] = Cell.UNCERTAIN
    cells.update(dict.fromkeys(inspection.recorded_not_sent(generation), Cell.NOT_SENT))
    if inspection.changes and inspection.effect and (shift := inspection.effect.by_turn.get(generation.turn)):
        cells.update(dict.fromkeys(shift.gained, Cell.GAINED) | dict.fromkeys(shift.lost, Cell.LOST))
    return cells


def sent_detail(inspection: Inspection, generation: Generation, entry: Entry, cell: Cell) -> str:
    entry = generation.entries.get(entry.id, entry)
    if cell is Cell.DELAYED:
        return f"{generation.clock} of {entry.delay} messages"
    pin = pin_of(generation, entry, COOLDOWN_TIMER if cell is Cell.COOLING else STICKY_TIMER)
    has_cause = cell in (
        Cell.NOT_INSERTED,
        Cell.SHUT_OUT,
        Cell.TRIGGERED,
        Cell.PULLED_IN,
        Cell.UNCERTAIN,
        Cell.GAINED,
        Cell.LOST,
    )
    parts = [label(inspection, generation, entry) if has_cause else "", pin.sentence() if pin.left else ""]
    return ", ".join(filter(None, parts))


def _sent_summary(inspection: Inspection, generation: Generation) -> list[str]:
    return [f"{len(generation.active)} active"]


SILLYTAVERN = RuleSet("SillyTavern", "SillyTavern's rules", sent_cells, sent_detail, sent_events, _sent_summary)


def rules_called(name: str) -> RuleSet:
    """The rule set that --rules gives this name."""
    return SILLYTAVERN if name == "sillytavern" else COUNTDOWN
