"""Compares the replay's last timers with those that SillyTavern saved in the chat."""

from typing import Any, NamedTuple

from lorebook_tui.models.javascript import is_set, to_number
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.timers.running import Slot, Timer
from lorebook_tui.replay.timers.stored import entry_hash, stored_tables
from lorebook_tui.replay.timers.table import Timers

MATCH, DIFFER, ABSENT, UNKNOWN = "match", "differ", "absent", "unknown"


class Mismatch(NamedTuple):
    key: str
    # For each of TABLES, the record in the chat, if any.
    saved: tuple[dict[str, Any] | None, ...]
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
    tables = stored_tables(story.chat)
    if tables is not None and story.is_typed:
        return TimerCheck(UNKNOWN, why_unknown="this reply starts from them")
    if story.altered:
        return TimerCheck(UNKNOWN, why_unknown="settings or entries are changed from the files")
    if story.branch and story.branch.parent and story.branch.first_own_turn is None:
        return TimerCheck(UNKNOWN, why_unknown="this branch has no reply of its own, so its timers are its parent's")
    if tables is None:
        return TimerCheck(ABSENT)
    ours = replay.scans[-1].timers if replay.scans else Timers()
    mismatches = []
    for key in dict.fromkeys([*tables[0], *tables[1], *ours.from_now]):
        saved = tuple(record if isinstance(record := table.get(key), dict) else None for table in tables)
        slot = ours.slot(key)
        on_time = [state for state in slot.states if all(map(_same_times, state, saved))]
        if not any(all(_same_hash(replay, *pair) for pair in zip(state, saved, strict=True)) for state in on_time):
            mismatches.append(Mismatch(key, saved, slot, bool(on_time)))
    total = sum(map(len, tables))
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


def _same_times(timer: Timer | None, record: dict[str, Any] | None) -> bool:
    if timer is None or record is None:
        return timer is None and record is None
    start, end = to_number(record.get("start")), to_number(record.get("end"))
    return (
        start is not None
        and timer.start <= start <= timer.start + timer.spread
        and end == timer.end + (start - timer.start)
        and is_set(record.get("protected")) == timer.protected
    )


def _same_hash(replay: Replay, timer: Timer | None, record: dict[str, Any] | None) -> bool:
    if timer is None or record is None or replay.story.books[timer.owner.book].stand_in:
        return True
    return to_number(record.get("hash")) == entry_hash(timer.owner, replay.story.setup)
