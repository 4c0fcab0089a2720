"""The decisions of one scan, noted as the engine makes them, for explanations."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.scan.groups import Removal
from lorebook_tui.replay.scan.matching import Matcher, RecursionTexts
from lorebook_tui.replay.scan.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.state import WIDENING, ScanState
from lorebook_tui.replay.truth import NO, Truth

_STAGE_NUMBER = {stage: number for number, stage in enumerate(reasons.STAGES)}


class PassNote(NamedTuple):
    number: int
    kind: str
    depth: int
    level: int
    # The recursion texts that this pass read.
    recursion: RecursionTexts | None


class Decision(NamedTuple):
    truth: Truth
    reason: str
    during: PassNote
    removal: Removal | None = None


class BudgetLine(NamedTuple):
    entry: Entry
    during: PassNote
    # The least and most tokens with this entry added; None if it was skipped or lost its roll.
    total: tuple[int, int] | None
    activated: Truth
    overflows: Truth
    skipped: Truth


@dataclass
class Trace:
    matcher: Matcher
    # The states that entries with timers could be in.
    held: dict[PreparedEntry, tuple[TimedEntry, ...]]
    passes: list[PassNote] = field(default_factory=list)
    # For each entry the decision that activated it, or else the furthest stage that it reached in any pass.
    decisions: dict[Entry, Decision] = field(default_factory=dict)
    budget: list[BudgetLine] = field(default_factory=list)
    # A further pass was due when the limit on recursion steps ended the scan.
    was_capped: bool = False
    _kinds_seen: set[tuple[str, int]] = field(default_factory=set)

    def begin_pass(self, state: ScanState) -> bool:
        """Whether this is the first pass of its kind, in which every entry should be looked at for the record."""
        recursion = None if state.kind == WIDENING else state.recursion.copy()
        self.passes.append(PassNote(state.passes + 1, state.kind, state.depth, state.level, recursion))
        is_new = (state.kind, state.level) not in self._kinds_seen
        self._kinds_seen.add((state.kind, state.level))
        return is_new

    def decide(self, entry: Entry, truth: Truth, reason: str, removal: Removal | None = None) -> None:
        known = self.decisions.get(entry)
        if (
            known is None
            or truth > known.truth
            or (truth == known.truth == NO and _STAGE_NUMBER[reason] > _STAGE_NUMBER[known.reason])
            or (truth == known.truth == NO and reason == known.reason == reasons.SECONDARY)
        ):
            self.decisions[entry] = Decision(truth, reason, self.passes[-1], removal)
