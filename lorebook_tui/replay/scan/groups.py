"""Inclusion groups: of the candidates that share a group name, one stays."""

import functools
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import key_order
from lorebook_tui.replay import reasons
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.scan.candidate import Candidate
from lorebook_tui.replay.scan.dice import Dice
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth

STICKY_RIVAL, OWN_COOLDOWN, SCORE, TAKEN, PRIORITY, DRAW, BYSTANDER = (
    "sticky rival", "own cooldown", "score", "taken", "priority", "draw", "bystander",
)  # fmt: skip


class Removal(NamedTuple):
    truth: Truth
    rule: str = ""
    group: str = ""
    # The entry that won; for a bystander, the one that was removed twice.
    rival: Entry | None = None
    # The entry's own score and the top one.
    scores: tuple[int, int] = (0, 0)


_KEPT = Removal(NO)
_PRESENCE = attrgetter("presence")


def _strongest(one: Removal, other: Removal) -> Removal:
    """The first, if they are equal."""
    return other if other.truth > one.truth else one


def settle_groups(
    candidates: list[Candidate],
    scoring_is_global: bool,
    score: Callable[[PreparedEntry], tuple[int, int]],
    holder: Callable[[str], tuple[Truth, Entry | None]],
    dice: Dice,
) -> dict[Candidate, Removal]:
    """Limit the candidates that the groups remove, and say why. `holder` gives a group's already active entry."""
    members: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        for name in candidate.timed.item.groups:
            members.setdefault(name, []).append(candidate)
    calls: dict[Candidate, list[Removal]] = {}
    for name in key_order(members):
        group = _Group(name, members[name], scoring_is_global, score, holder, dice)
        for member in members[name]:
            removal = group.removal_of(member)
            if removal.truth != NO:
                calls.setdefault(member, []).append(removal)
    removals = {member: functools.reduce(_strongest, own) for member, own in calls.items()}
    repeats = {member: own for member, own in calls.items() if len(own) > 1}
    fewest_repeats = sum(
        max(0, sum(call.truth == YES for call in own) - 1) for member, own in repeats.items() if member.presence == YES
    )
    most_repeats = sum(len(own) - 1 for own in repeats.values())
    for member, removal in removals.items():
        member.limit(YES - removal.truth, reasons.GROUP)
    if most_repeats:
        repeated, own = next(iter(repeats.items()))
        for bystander, truth in _last_candidates(candidates, fewest_repeats, most_repeats):
            removal = Removal(truth, BYSTANDER, own[1].group, repeated.timed.entry)
            removals[bystander] = _strongest(removals.get(bystander, _KEPT), removal)
            bystander.limit(YES - truth, reasons.GROUP)
    return removals


def groups_with_a_winner(candidates: list[Candidate], dice: Dice) -> dict[str, list[Entry]]:
    """Before they are settled: the groups, with their members, of which one is sure to stay and to win its roll."""
    grouped = [candidate for candidate in candidates if candidate.timed.item.groups]
    if not any(candidate.presence == YES for candidate in grouped):
        return {}
    if any(candidate.timed.item.groups != (candidate.timed.entry.group,) for candidate in grouped):
        return {}
    members: dict[str, list[Candidate]] = {}
    for candidate in grouped:
        members.setdefault(candidate.timed.entry.group, []).append(candidate)
    return {
        name: [member.timed.entry for member in own]
        for name, own in members.items()
        if any(member.presence == YES for member in own)
        if all(dice.wins_roll(member.timed) == YES and not member.timed.cooling for member in own)
    }


def _last_candidates(candidates: list[Candidate], fewest: int, most: int) -> list[tuple[Candidate, Truth]]:
    """A quirk: removing an entry that is already gone removes the last candidate instead, whichever it is.

    The order of the removals makes no difference to who is left, so the repeats are all applied at the end.
    """
    found = []
    possibly_behind = surely_behind = 0
    for candidate in reversed(candidates):
        if candidate.chance != NO and surely_behind < most:
            found.append((candidate, YES if possibly_behind < fewest else MAYBE))
            possibly_behind += 1
            surely_behind += candidate.presence == YES
    return found


class _Group:
    """Each answer about a member takes that member to be a candidate, and reckons with who else may be."""

    def __init__(
        self,
        name: str,
        members: list[Candidate],
        scoring_is_global: bool,
        score: Callable[[PreparedEntry], tuple[int, int]],
        holder: Callable[[str], tuple[Truth, Entry | None]],
        dice: Dice,
    ) -> None:
        self._name = name
        self._dice = dice
        self._sticky: list[Candidate] = []
        self._contenders: list[Candidate] = []
        self._prioritised: list[Candidate] = []
        is_scored = scoring_is_global
        for member in members:
            entry = member.timed.entry
            (self._sticky if member.timed.sticky else self._contenders).append(member)
            if entry.group_override and not member.timed.sticky:
                self._prioritised.append(member)
            is_scored = is_scored or bool(entry.group_scoring)
        self._sticky.sort(key=_PRESENCE, reverse=True)
        self._prioritised.sort(key=lambda member: -(member.timed.entry.order or 0))
        taken, holding = holder(name) if self._contenders else (NO, None)
        self._taken = Removal(taken, TAKEN, name, holding) if taken != NO else _KEPT
        self._outscored: dict[Candidate, Removal] = {}
        if is_scored and len(self._contenders) > 1:
            self._score({member: score(member.timed.item) for member in self._contenders})

    def _standing(self, member: Candidate) -> Truth:
        """Whether it is still in the running after scoring."""
        return min(member.presence, YES - self._outscored.get(member, _KEPT).truth)

    def _score(self, scores: dict[Candidate, tuple[int, int]]) -> None:
        by_least = sorted((m for m in scores if m.presence == YES), key=lambda member: -scores[member][0])
        by_most = sorted(scores, key=lambda member: -scores[member][1])
        for member, (least, most) in scores.items():
            if not member.timed.item.uses_scoring:
                continue
            sure, possible = (next(self._rivals(member, ranked), None) for ranked in (by_least, by_most))
            if sure and scores[sure][0] > most:
                self._outscored[member] = Removal(YES, SCORE, self._name, sure.timed.entry, (most, scores[sure][0]))
            elif possible and scores[possible][1] > least:
                self._outscored[member] = Removal(MAYBE, SCORE, self._name, possible.timed.entry)

    @staticmethod
    def _rivals(member: Candidate, among: list[Candidate]) -> Iterator[Candidate]:
        return (other for other in among if other.timed.item is not member.timed.item)

    def removal_of(self, member: Candidate) -> Removal:
        if member.timed.sticky:
            # A quirk: a cooling member is removed even while it is sticky.
            return Removal(YES, OWN_COOLDOWN, self._name) if member.timed.cooling else _KEPT
        rival = next(self._rivals(member, self._sticky), None) if self._sticky else None
        held = Removal(rival.presence, STICKY_RIVAL, self._name, rival.timed.entry) if rival else _KEPT
        before_contest = _strongest(_strongest(held, self._outscored.get(member, _KEPT)), self._taken)
        if before_contest.truth == YES or len(self._contenders) == 1:
            return before_contest
        return _strongest(before_contest, self._contest(member))

    def _contest(self, member: Candidate) -> Removal:
        result = _KEPT
        entry = member.timed.entry
        for rival in self._prioritised:
            if rival.timed.entry is entry:
                break
            result = _strongest(result, Removal(self._standing(rival), PRIORITY, self._name, rival.timed.entry))
            if result.truth == YES:
                return result
        if entry.group_override:
            return result
        for rival in self._rivals(member, self._contenders):
            loses = self._dice.loses_draw(member.timed, rival.timed)
            result = _strongest(result, Removal(min(self._standing(rival), loses), DRAW, self._name, rival.timed.entry))
            # If the draw is open against one rival, it is against all.
            if result.truth == YES or (loses == MAYBE and result.truth == MAYBE):
                break
        return result
