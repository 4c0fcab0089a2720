"""How a what-if's replay differs from the real one."""

from typing import NamedTuple

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.text import count
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation


class Shift(NamedTuple):
    """One generation's difference."""

    gained: frozenset[EntryId]
    lost: frozenset[EntryId]
    # Now uncertain, or now surely inactive after being uncertain.
    unsettled: frozenset[EntryId]


class Effect(NamedTuple):
    by_turn: dict[Turn, Shift]
    summary: str


def _shift(old: Generation, new: Generation, went: set[Entry], came: set[Entry]) -> Shift | None:
    """An edited entry is another object with the same id, so it may be among both those that went and came."""
    before, after = {entry.id for entry in went}, {entry.id for entry in came}
    doubted, doubtful = {entry.id for entry in old.uncertain}, {entry.id for entry in new.uncertain}
    if before == after and doubted == doubtful:
        return None
    unsettled = (doubtful - doubted) | (doubted - doubtful - after)
    return Shift(frozenset(after - before), frozenset(before - after - doubtful), frozenset(unsettled))


def compare_replays(baseline: Replay, changed: Replay, edited: set[EntryId]) -> Effect:
    by_turn = {}
    tokens = 0
    for old, new in zip(baseline.generations, changed.generations, strict=True):
        if old.active is not new.active:
            went, came = set(old.active).difference(new.active), set(new.active).difference(old.active)
            if shift := _shift(old, new, went, came):
                by_turn[new.turn] = shift
            tokens += new.context.tokens(came) - old.context.tokens(went)
    return Effect(by_turn, _summary(by_turn, tokens, edited, changed.counter.is_exact))


def _summary(by_turn: dict[Turn, Shift], tokens: int, edited: set[EntryId], is_exact: bool) -> str:
    def replies(turns: list[Turn], word: str = "") -> str:
        return count(len({turn.message for turn in turns}), f"{word}reply", f"{word}replies")

    if not by_turn and not tokens:
        return "no reply changes"
    own = []
    if more := [turn for turn, shift in by_turn.items() if shift.gained & edited]:
        own.append(f"active in {replies(more, 'more ')}")
    if fewer := [turn for turn, shift in by_turn.items() if shift.lost & edited]:
        own.append(f"gone from {replies(fewer)}")
    if not own:
        own.append(f"changes {replies(list(by_turn))}" if by_turn else "the same entries")
    parts = [", ".join([*own, f"{'' if is_exact else 'about '}{tokens:+,} tokens"])]
    if others := {entry for shift in by_turn.values() for entry in shift.lost} - edited:
        parts.append(f"pushes out {count(len(others), 'entry', 'entries')}")
    if others := {entry for shift in by_turn.values() for entry in shift.gained} - edited:
        parts.append(f"brings in {count(len(others), 'entry', 'entries')}")
    if unsure := [turn for turn, shift in by_turn.items() if shift.unsettled]:
        parts.append(f"changes what is uncertain in {replies(unsure)}")
    return "; ".join(parts)
