"""Auto-Recap's own countdown: counted in generations, and keyed by uid alone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Entry, Uid
from lorebook_tui.models.progress import Progress
from lorebook_tui.replay.generation import Generation

CARRIED = "carried"


class _Counter(NamedTuple):
    entry: Entry
    # Rounds left. They differ when something uncertain was reported; a constant's are infinite.
    least: float
    most: float


@dataclass(frozen=True, slots=True)
class Round:
    """What the extension lists for one generation."""

    turn: Turn
    # With rounds left; None for constants and entries without a counter.
    active: dict[Entry, float | None]
    uncertain: tuple[Entry, ...]
    # Entries whose counter was running and has been set back to the top.
    renewed: frozenset[Entry]
    stored: bool
    # The active list of the last generation that reported anything.
    before: dict[Entry, float | None] = field(default_factory=dict)

    def inactive(self, entries: Iterable[Entry]) -> list[Entry]:
        books = {entry.book for entry in self.active}
        uids = {entry.uid for entry in self.active}
        return [entry for entry in entries if entry.book in books and entry.uid not in uids]


def count_down_rounds(chat: Chat, generations: list[Generation], progress: Progress) -> list[Round]:
    # More than one counter for a uid means that we cannot tell which entry holds it.
    counters: dict[Uid, list[_Counter]] = {}
    rounds = []
    before: dict[Entry, float | None] = {}
    for done, generation in enumerate(generations):
        progress("Counting rounds", done, len(generations))
        if not generation.active and not generation.uncertain:
            # Nothing is reported, so nothing is recorded and the counters stand still.
            rounds.append(Round(generation.turn, {}, (), frozenset(), stored=False))
            continue
        counters = _count_down(counters, is_sure=bool(generation.active))
        rounds.append(_list_and_renew(counters, generation, _is_stored(chat, generation.turn), before))
        before = rounds[-1].active
    return rounds


def _count_down(counters: dict[Uid, list[_Counter]], is_sure: bool) -> dict[Uid, list[_Counter]]:
    drop = 1 if is_sure else 0
    return {
        uid: left
        for uid, options in counters.items()
        if (left := [_Counter(entry, least - 1, most - drop) for entry, least, most in options if most > drop])
    }


def _list_and_renew(
    counters: dict[Uid, list[_Counter]], generation: Generation, is_stored: bool, before: dict[Entry, float | None]
) -> Round:
    is_reported = bool(generation.active)
    listed = {
        uid: {counter.entry: is_reported and counter.least > 0 and len(options) == 1 for counter in options}
        for uid, options in counters.items()
    }
    renewed = [entry for entry in generation.active if not entry.constant and listed.get(entry.uid, {}).get(entry)]
    for entry in generation.active:
        listed[entry.uid] = {entry: True}
        if rounds := _full_count(entry):
            counters[entry.uid] = [_Counter(entry, rounds, rounds)]
    for entry in generation.uncertain:
        rivals = listed.get(entry.uid, {})
        listed[entry.uid] = dict.fromkeys(rivals, False) | {entry: rivals.get(entry, False)}
        if rounds := _full_count(entry):
            options = counters.get(entry.uid, [])
            least = next((counter.least for counter in options if counter.entry is entry), 0)
            others = [counter._replace(least=0) for counter in options if counter.entry is not entry]
            counters[entry.uid] = [*others, _Counter(entry, least, rounds)]
    active: dict[Entry, float | None] = {}
    uncertain = []
    for uid, entries in listed.items():
        for entry, is_sure in entries.items():
            if is_sure:
                counts = (least for own, least, most in counters.get(uid, ()) if own is entry and least == most)
                active[entry] = None if entry.constant else next(counts, None)
            else:
                uncertain.append(entry)
    return Round(generation.turn, active, tuple(uncertain), frozenset(renewed), is_stored, before)


def _full_count(entry: Entry) -> float:
    return math.inf if entry.constant else max(entry.sticky, 0)


def _is_stored(chat: Chat, turn: Turn) -> bool:
    """An empty send and a group's first swipes aim at a message that does not exist yet."""
    return turn.swipe > 0 or (not chat.is_group and turn.message > 0 and chat.messages[turn.message - 1].is_user)
