"""Finds the smallest changes that bring an entry into a reply or keep it out, by trying them on the replay."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.ledger import Ledger
from lorebook_tui.analysis.advice.candidates import ways_in, ways_out
from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, Explanation
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.what_if.changes import Change, apply_changes, make_change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import one_line
from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import Replay

_MOST_STEPS, _MOST_TRIALS, _MOST_SUGGESTIONS = 3, 24, 5
# A candidate is first tried on this many scans up to the reply, and only then on the whole chat.
_RUN_UP = 16
# No further candidate is tried on the whole chat after this many replays' worth of scans.
_MOST_REPLAYS, _SPARE_SCANS = 0.7, 1000
# Lower makes more sense to an author. A field that is not here has 1, and a new key has 0.
SUGGESTION_RANK = {
    "scanDepth": 2, "sticky": 2, "cooldown": 2, "delay": 2, "order": 2, "budget": 2, "budget_cap": 2, "ignoreBudget": 4,
}  # fmt: skip
_Changes = tuple[Change, ...]


class Suggestion(NamedTuple):
    changes: tuple[Change, ...]
    title: str
    effect: Effect
    # The one that was wanted in or out.
    entry: EntryId

    @property
    def text(self) -> str:
        return f"{self.title}. In this chat: {self.effect.summary(self.changes, self.entry)}."


class Advice(NamedTuple):
    suggestions: list[Suggestion]
    # If there is none: what stands in the way, or that nothing needs to change.
    obstacle: str = ""


class _Goal(NamedTuple):
    turn: Turn
    entry: EntryId
    want_in: bool

    def explanation(self, trial: Inspection) -> Explanation:
        return explain(trial, trial.generation(self.turn), trial.story.entries[self.entry])

    def is_met(self, why: Explanation) -> bool:
        return (why.state == ACTIVE and not why.not_inserted) if self.want_in else why.state == INACTIVE


def suggest(inspection: Inspection, turn: Turn, entry_id: EntryId, want_in: bool, progress: Progress) -> Advice:
    """The suggestions are changes on top of the inspection's own."""
    inspection, goal = inspection.as_of_now(progress), _Goal(turn, entry_id, want_in)
    if entry_id not in inspection.story.entries:
        return Advice([], "That entry is no longer in its book.")
    entry, side = inspection.story.entries[entry_id], "in" if want_in else "out"
    why = goal.explanation(inspection)
    if goal.is_met(why):
        return Advice([], f"{one_line(entry.name)} is already {side}. {why.text}")
    if why.reason == reasons.EXTENSION and entry.disabled:
        return Advice([], f"Leave it off. {why.text}")
    working, furthest = _search(inspection, goal, why, progress)
    blunt: _Changes = (make_change(entry, "constant" if want_in else "disable", True),)
    for candidates in (sorted(working, key=_sense), [] if why.needs_other_keys else [blunt]):
        if found := _confirmed(inspection, goal, candidates, progress):
            return Advice(found)
    return Advice([], f"No change that was tried gets it {side}. {' '.join(furthest.sentences)}")


def _search(
    inspection: Inspection, goal: _Goal, first: Explanation, progress: Progress
) -> tuple[list[_Changes], Explanation]:
    """The shortest lists of changes that work on the scans before the reply, and the last obstacle that was met."""
    run_up = _run_up(inspection, goal.turn, lambda trial: goal.explanation(trial).reason == first.reason)
    ways = ways_in if goal.want_in else ways_out
    working: list[_Changes] = []
    frontier: list[tuple[_Changes, Inspection, Explanation]] = [((), inspection, first)]
    trials, furthest = 0, first
    while frontier and trials < _MOST_TRIALS:
        steps, base, why = frontier.pop(0)
        if working and len(steps) >= len(working[0]):
            break
        for change in dict.fromkeys(ways(base, base.generation(goal.turn), why)):
            progress("Trying changes", trials := trials + 1, _MOST_TRIALS)
            trial = inspect(run_up.story, (*steps, change), run_up)
            after = goal.explanation(trial)
            if goal.is_met(after):
                working.append((*steps, change))
            elif len(steps) + 1 < _MOST_STEPS and (after.reason, after.sentences[0]) != (why.reason, why.sentences[0]):
                frontier.append(((*steps, change), trial, after))
                furthest = after
    return working, furthest


def _confirmed(inspection: Inspection, goal: _Goal, candidates: list[_Changes], progress: Progress) -> list[Suggestion]:
    """The candidates that work on the whole chat too, with their effects, the best first."""
    story, ledger = inspection.story, Ledger(inspection.replay, with_shared=True)
    found: list[Suggestion] = []
    allowance = _MOST_REPLAYS * len(story.scans) + _SPARE_SCANS
    for steps in candidates:
        if found and allowance <= 0:
            break
        changes = tuple({(change.entry, change.name, change.base): change for change in steps}.values())
        trial = Inspection(Replay(apply_changes(story, changes), inspection.replay, progress))
        allowance -= trial.replay.work + len(story.scans) / 4
        if goal.is_met(goal.explanation(trial)) and all(changes != other.changes for other in found):
            title = " and ".join(describe(change, story, story.entries[goal.entry]) for change in changes)
            found.append(Suggestion(changes, title, Effect().add(ledger, trial.replay), goal.entry))
    return sorted(found, key=_rank)[:_MOST_SUGGESTIONS]


def _sense(changes: _Changes) -> int:
    """A form of the entry's own names is best, then one key less or a switch that removes an accident, then timers."""
    return max(
        0 if change.added_keys else SUGGESTION_RANK.get(change.name, 1) + (change.entry is None) for change in changes
    )


def _rank(suggestion: Suggestion) -> tuple[int, ...]:
    sense, effect = _sense(suggestion.changes), suggestion.effect
    # New keys stay in the order of their evidence.
    return (sense, effect.changed_replies, len(effect.names), len(suggestion.changes)) if sense else (0,)


def _run_up(inspection: Inspection, turn: Turn, is_faithful: Callable[[Inspection], bool]) -> Inspection:
    """The last few scans up to a reply, if they are enough to end as the whole chat does there."""
    story = inspection.story
    end = next(place for place, scan in enumerate(story.scans) if scan.turn == turn) + 1
    if end > 4 * _RUN_UP:
        short = Inspection(
            Replay(replace(story, scans=story.scans[end - _RUN_UP : end], branch=None), inspection.replay)
        )
        if is_faithful(short):
            return short
    return Inspection(Replay(replace(story, scans=story.scans[:end]), inspection.replay))
