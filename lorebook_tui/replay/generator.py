"""Runs single generations: timers in, a scan, timers out."""

from functools import partial

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.history import Window
from lorebook_tui.replay.scan.matching import Matcher
from lorebook_tui.replay.scan.one_pass import PassRunner
from lorebook_tui.replay.scan.passes import Scan
from lorebook_tui.replay.scan.prepared import PreparedEntries, PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.state import ScanState
from lorebook_tui.replay.timers import running as timers
from lorebook_tui.replay.timers.running import State, Timers, holds
from lorebook_tui.replay.trace import Trace
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth


def generate(scan: PlannedScan, context: ScanContext, before: Timers) -> Generation:
    runner, running = _prepare(scan, context, before)
    state = Scan(runner).run()
    window = runner.matcher.window
    active, uncertain = _verdicts(runner, state, running)
    _start_timers(running, runner, state, active, uncertain)
    rolled = [timed.entry for timed in state.plain_rolls if not runner.is_split(timed.item)] if uncertain else ()
    for item in context.prepared.searched:
        is_open = not item.is_blocked and not all(map(runner.obstacle, runner.held.get(item, item.untimed)))
        # The rest of the scan is judged as if similarity found nothing.
        if is_open and item.entry not in active:
            uncertain.setdefault(item.entry, reasons.VECTOR)
    cut = {entry: why for entry, why in state.cut.items() if entry not in active and entry not in uncertain}
    return Generation(
        scan, scan.turn, context, window.clock, active, uncertain, tuple(rolled), cut, window.insertions,
        before, running, runner.matcher.parts_read,
    )  # fmt: skip


def trace_of(generation: Generation) -> Trace:
    """The same scan again, with every decision noted."""
    runner, _ = _prepare(generation.scan, generation.context, generation.timers_before)
    trace = runner.trace = Trace(generation.scan, runner.matcher, runner.held)
    Scan(runner).run()
    return trace


def _prepare(scan: PlannedScan, context: ScanContext, before: Timers) -> tuple[PassRunner, Timers]:
    window = Window(context.history, context.scripts, scan.turn.message)
    running = timers.advance(before, window.clock, context.prepared.by_entry)
    return PassRunner(Matcher(context, window), _held(running, context.prepared), scan), running


def _held(running: Timers, prepared: PreparedEntries) -> dict[PreparedEntry, tuple[TimedEntry, ...]]:
    held: dict[PreparedEntry, tuple[TimedEntry, ...]] = {}
    listed = prepared.by_timer_key.get
    for key, slot in running.items():
        for item in listed(key, ()):
            if len(slot.states) == 1:
                held[item] = item.in_state[holds(slot.states[0], item.entry)]
            else:
                held[item] = tuple({item.in_state[holds(state, item.entry)][0]: None for state in slot.states})
    return held


def _verdicts(runner: PassRunner, state: ScanState, running: Timers) -> tuple[dict[Entry, str], dict[Entry, str]]:
    """From what happened in each state of an entry's timers to what happened to the entry."""
    active = {timed.entry: reason for timed, reason in state.active.items()}
    uncertain = {timed.entry: doubt for timed, doubt in state.doubts.items()}
    if runner.has_split_timers:
        for item, timed_states in runner.held.items():
            if len(timed_states) > 1 and item.entry in active:
                if runner.is_active(item, state):
                    active[item.entry] = state.active[max(timed_states, key=lambda timed: timed.place)]
                else:
                    del active[item.entry]
                    uncertain.setdefault(item.entry, running[item.entry.timer_key].doubt or reasons.DEPENDS)
    if runner.matcher.prepared.has_twins:
        # Entries with one uid share a place in SillyTavern's list: the first one's place, the last one's content.
        last = {entry.timer_key: entry for entry in active}
        active = {entry: active[entry] for entry in last.values()}
        doubtful = {entry.timer_key: entry for entry in uncertain if entry.timer_key not in last}
        uncertain = {entry: uncertain[entry] for entry in doubtful.values()}
    return active, uncertain


def _start_timers(
    running: Timers, runner: PassRunner, state: ScanState, active: dict[Entry, str], uncertain: dict[Entry, str]
) -> None:
    by_entry, clock = runner.matcher.prepared.by_entry, runner.matcher.window.clock
    for entry in active:
        if entry.has_sticky or entry.has_cooldown:
            timers.start(running, entry, clock)
    for entry, doubt in uncertain.items():
        if entry.has_sticky or entry.has_cooldown:
            timers.perhaps_start(running, entry, clock, partial(_activated, state, by_entry[entry]), doubt)


def _activated(scan: ScanState, item: PreparedEntry, state: State) -> Truth:
    (timed,) = item.in_state[holds(state, item.entry)]
    return YES if timed in scan.active else MAYBE if timed in scan.doubts else NO
