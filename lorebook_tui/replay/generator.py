"""Runs single generations: timers in, a scan, timers out."""

from functools import partial

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import Setup, speaker_key
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.history import History, Window
from lorebook_tui.replay.scan.matching import Matcher
from lorebook_tui.replay.scan.one_pass import PassRunner
from lorebook_tui.replay.scan.passes import Scan
from lorebook_tui.replay.scan.prepared import PreparedEntries, PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.state import ScanState
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.timers import running as timers
from lorebook_tui.replay.timers.running import State, Timers, holds
from lorebook_tui.replay.tokens import TokenCounter
from lorebook_tui.replay.trace import Trace
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth


class Generator:
    def __init__(
        self,
        chat: Chat,
        setup: Setup,
        prepared_by_speaker: dict[str, PreparedEntries],
        index: KeyIndex,
        counter: TokenCounter,
    ) -> None:
        self.history = History(chat, setup, index)
        self._chat = chat
        self._prepared_by_speaker = prepared_by_speaker
        self._counter = counter

    def speaker_of(self, turn: Turn) -> str:
        key = speaker_key(self._chat, self._chat.messages[turn.message])
        # A branch's parent can have a speaker that the branch does not.
        return key if key in self._prepared_by_speaker else next(iter(self._prepared_by_speaker))

    def run(self, turn: Turn, before: Timers) -> Generation:
        speaker = self.speaker_of(turn)
        runner, running = self._prepare(turn, speaker, before)
        state = Scan(runner).run()
        window = runner.matcher.window
        active, uncertain = _verdicts(runner, state, running)
        _start_timers(running, runner, state, active, uncertain)
        cut = {entry: why for entry, why in state.cut.items() if entry not in active and entry not in uncertain}
        return Generation(
            turn, speaker, window.clock, active, uncertain, cut, window.injections, window.is_note_due,
            before, running, runner.matcher.parts_read,
        )  # fmt: skip

    def trace(self, generation: Generation) -> Trace:
        """The same scan again, with every decision noted."""
        runner, _ = self._prepare(generation.turn, generation.speaker, generation.timers_before)
        trace = runner.trace = Trace(runner.matcher, runner.held)
        Scan(runner).run()
        return trace

    def _prepare(self, turn: Turn, speaker: str, before: Timers) -> tuple[PassRunner, Timers]:
        prepared = self._prepared_by_speaker[speaker]
        window = Window(self.history, prepared, turn.message)
        running = timers.advance(before, window.clock, prepared.by_entry)
        trigger = "swipe" if turn.swipe else "normal"
        return PassRunner(Matcher(prepared, window), _held(running, prepared), trigger, self._counter), running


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
