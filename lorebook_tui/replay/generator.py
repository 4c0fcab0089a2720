"""Runs single generations: timers in, a scan, timers out."""

from dataclasses import replace

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.evidence import SUITE
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prepared import TimedEntry
from lorebook_tui.replay.scan.dice import Dice, RecordedDice
from lorebook_tui.replay.scan.gates import first_gate
from lorebook_tui.replay.scan.matching import Matcher
from lorebook_tui.replay.scan.one_pass import PassRunner
from lorebook_tui.replay.scan.passes import Scan
from lorebook_tui.replay.scan.state import ScanState
from lorebook_tui.replay.timers.stored import restored
from lorebook_tui.replay.timers.table import Timers
from lorebook_tui.replay.trace import Trace
from lorebook_tui.replay.truth import between


def generate(scan: PlannedScan, context: ScanContext, before: Timers) -> Generation:
    evidence = scan.evidence
    if evidence and evidence.timers_before:
        before = restored(evidence.timers_before, context)
    if not (evidence and evidence.record):
        return _by_the_rules(scan, context, before, context.dice)
    generation = _by_the_rules(scan, context, before, RecordedDice(evidence.record))
    sent = list(map(context.shelf.entries.__getitem__, evidence.record.active))
    if sent == list(generation.active) and not generation.uncertain:
        return generation
    # A record may not show how every roll fell.
    held = _held_to(sent, generation)
    if reasons.OUTSIDE in held.overruled.values():
        other = _held_to(sent, _by_the_rules(scan, context, before, Dice()))
        return held if reasons.OUTSIDE in other.overruled.values() else other
    return held


def _held_to(sent: list[Entry], ruled: Generation) -> Generation:
    """The record is the answer, and the rules only say why."""
    by_id = {entry.id: entry for entry in (*ruled.uncertain, *ruled.active)}
    sent = [by_id.get(entry.id, entry) for entry in sent]
    if ruled.record and ruled.record.source == SUITE:
        sent = list(dict.fromkeys([*(entry for entry in ruled.active if entry in sent), *sent]))
    differing = ruled.active.keys() ^ set(sent)
    overruled = {entry: reasons.OUTSIDE for entry in (*ruled.active, *sent) if entry in differing} | ruled.uncertain
    decisions = trace_of(ruled).decisions if not ruled.uncertain.keys().isdisjoint(sent) else {}

    def reason(entry: Entry) -> str:
        decision = decisions.get(entry) if entry in ruled.uncertain else None
        return decision.reason if decision and decision.truth else overruled[entry]

    active = {entry: ruled.active.get(entry) or reason(entry) for entry in sent}
    timers = ruled.context.timer_table.advance(ruled.timers_before, ruled.clock)
    ruled.context.timer_table.start(timers, active)
    cut = {entry: why for entry, why in ruled.cut.items() if entry not in active}
    return replace(ruled, active=active, uncertain={}, plain_rolls=(), cut=cut, timers=timers, overruled=overruled)


def _by_the_rules(scan: PlannedScan, context: ScanContext, before: Timers, dice: Dice) -> Generation:
    runner, running = _prepare(scan, context, before, dice)
    state = Scan(runner).run()
    window = runner.matcher.window
    active, uncertain = _verdicts(runner, state, running)
    context.timer_table.start(running, active)
    for entry, uncertainty in uncertain.items():
        if entry.is_timed:
            item = context.prepared.by_entry[entry]
            scanned = runner.states_of(item)
            truths = [between(timed in state.active, timed in state.uncertain) for timed in scanned]
            context.timer_table.perhaps_start(running, entry, tuple(truths), uncertainty)
    rolled = [timed.entry for timed in state.plain_rolls if timed.item not in runner.split] if uncertain else ()
    for item in context.prepared.searched:
        gates = (first_gate(timed, runner.situation) for timed in runner.states_of(item))
        is_open = not all(gate and gate.is_final and gate.reason != reasons.NO_KEYS for gate in gates)
        # The rest of the scan is judged as if similarity found nothing.
        if is_open and item.entry not in active:
            uncertain.setdefault(item.entry, reasons.VECTOR)
    for item in context.prepared.pulled:
        if item.entry not in active:
            uncertain.setdefault(item.entry, reasons.EXTENSION)
    cut = state.cut and {e: why for e, why in state.cut.items() if e not in active and e not in uncertain}
    return Generation(
        scan, scan.turn, context, window.clock, active, uncertain, tuple(rolled), cut, window.insertions,
        before, running, runner.matcher.parts_read, dice,
    )  # fmt: skip


def trace_of(generation: Generation) -> Trace:
    """The same scan again, with every decision noted."""
    runner, _ = _prepare(generation.scan, generation.context, generation.timers_before, generation.dice)
    trace = runner.trace = Trace(generation.scan, runner.matcher, runner.held, runner.situation)
    Scan(runner).run()
    return trace


def _prepare(scan: PlannedScan, context: ScanContext, before: Timers, dice: Dice) -> tuple[PassRunner, Timers]:
    window = context.window(scan)
    running = context.timer_table.advance(before, window.clock)
    return PassRunner(Matcher(context, window), running, scan, dice), running


def _by_entry(found: dict[TimedEntry, str]) -> dict[Entry, str]:
    return {timed.entry: why for timed, why in found.items()}


def _verdicts(runner: PassRunner, state: ScanState, running: Timers) -> tuple[dict[Entry, str], dict[Entry, str]]:
    """From what happened in each state of an entry's timers to what happened to the entry."""
    active, uncertain = _by_entry(state.active), _by_entry(state.uncertain)
    if runner.split:
        for item, timed_states in runner.held.items():
            if len(timed_states) > 1 and item.entry in active:
                if runner.is_active(item, state):
                    active[item.entry] = state.active[max(timed_states, key=lambda timed: timed.place)]
                else:
                    del active[item.entry]
                    uncertain.setdefault(
                        item.entry, running.from_now[item.entry.timer_key].uncertainty or reasons.DEPENDS
                    )
    if runner.matcher.prepared.has_twins:
        # Entries with one uid share a place in SillyTavern's list: the first one's place, the last one's content.
        last = {entry.timer_key: entry for entry in active}
        active = {entry: active[entry] for entry in last.values()}
        doubtful = {entry.timer_key: entry for entry in uncertain if entry.timer_key not in last}
        uncertain = {entry: uncertain[entry] for entry in doubtful.values()}
    return active, uncertain
