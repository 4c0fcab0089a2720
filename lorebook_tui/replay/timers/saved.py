"""Compares the replay's last timers with those that SillyTavern saved in the chat."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lorebook_tui.models.evidence import SavedTimer, SavedTimers, timers_in
from lorebook_tui.models.planned_scan import PlannedScan, Unknown
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER, STICKY_TIMER, Slot, Timer
from lorebook_tui.replay.timers.stored import is_of
from lorebook_tui.replay.timers.table import Timers

MATCH, DIFFER, ABSENT, UNKNOWN = "match", "differ", "absent", "unknown"


class Mismatch(NamedTuple):
    key: str
    # For each of TABLES, the record in the chat, if any.
    saved: tuple[SavedTimer | None, ...]
    replayed: Slot
    # The times agree, but the timer was made for another version of the entry.
    only_hash: bool


class TimerCheck(NamedTuple):
    verdict: str
    # How many timers the chat has saved. Two empty tables match, but are no evidence.
    saved: int = 0
    mismatches: tuple[Mismatch, ...] = ()
    why_unknown: str = ""


def check_saved_timers(replay: Replay) -> TimerCheck:
    story = replay.story
    tables = timers_in(story.chat.metadata)
    if story.timers_at_the_start is not None:
        return TimerCheck(UNKNOWN, why_unknown="this reply starts from them")
    if story.altered:
        return TimerCheck(UNKNOWN, why_unknown="settings or entries are changed from the files")
    if story.branch and story.branch.parent and story.branch.first_own_turn is None:
        return TimerCheck(UNKNOWN, why_unknown="this branch has no reply of its own, so its timers are its parent's")
    if tables is None:
        return TimerCheck(ABSENT)
    replay = _without_guessed_hides(replay)
    ours = replay.scans[-1].timers if replay.scans else Timers()
    mismatches = mismatches_of(tables, replay.scans[-1] if replay.scans else None)
    total = len(tables.timers)
    if mismatches and story.branch and story.branch.parent is None:
        return TimerCheck(UNKNOWN, total, why_unknown="they may be those of the parent chat, which is missing")
    if mismatches and story.has_stand_ins:
        return TimerCheck(UNKNOWN, total, why_unknown="snapshots stand in for a book, and lack some of its fields")
    searched = {entry.timer_key for context in replay.contexts for entry in context.searched}
    if mismatches and all(mismatch.key in searched for mismatch in mismatches):
        return TimerCheck(UNKNOWN, total, why_unknown="they differ only for entries that similarity can add")
    if mismatches:
        return TimerCheck(DIFFER, total, tuple(mismatches))
    if ours.has_doubt:
        return TimerCheck(UNKNOWN, total, why_unknown="they fit the replay, but hang on something uncertain")
    return TimerCheck(MATCH, total)


def _without_guessed_hides(replay: Replay) -> Replay:
    """The saved timers go into our guess of when messages were hidden, so they cannot also bear that guess out."""

    def is_guessed(scan: PlannedScan) -> bool:
        return scan.hidden_before > 0 and bool(scan.standing_in_for(Unknown.HIDES))

    story = replay.story
    if not story.scans or not is_guessed(story.scans[-1]):
        return replay
    scans = tuple(scan._replace(hidden_before=0) if is_guessed(scan) else scan for scan in story.scans)
    return Replay(replace(story, scans=scans), replay)


def mismatches_of(saved: SavedTimers, generation: Generation | None) -> list[Mismatch]:
    """With the timers that the generation leaves."""
    ours, found = generation.timers if generation else Timers(), []
    theirs = {(timer.key, timer.table): timer for timer in saved.timers}
    for key in dict.fromkeys([*(timer.key for timer in saved.timers), *ours.from_now]):
        pair, slot = (theirs.get((key, STICKY_TIMER)), theirs.get((key, COOLDOWN_TIMER))), ours.slot(key)
        on_time = [state for state in slot.states if all(map(_same_times, state, pair))]
        if not (
            generation and any(all(map(partial(_same_hash, generation.context), state, pair)) for state in on_time)
        ):
            found.append(Mismatch(key, pair, slot, bool(on_time)))
    return found


def _same_times(timer: Timer | None, saved: SavedTimer | None) -> bool:
    if timer is None or saved is None:
        return timer is None and saved is None
    _, _, start, end, protected, _ = saved
    return timer.start <= start <= timer.start + timer.spread and (end - start, protected) == (
        timer.end - timer.start,
        timer.protected,
    )


def _same_hash(context: ScanContext, timer: Timer | None, saved: SavedTimer | None) -> bool:
    # One that is known to be of another version has no entry to be hashed.
    return timer is None or saved is None or not timer.owner.fields or is_of(saved, timer.owner, context)
