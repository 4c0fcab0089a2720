"""The decisions of one scan, noted as the engine makes them, for explanations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.gates import STAGE, Situation
from lorebook_tui.replay.scan.groups import Removal
from lorebook_tui.replay.scan.matching import Matcher, RecursionTexts
from lorebook_tui.replay.scan.state import WIDENING, ScanState
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.text.terms import Term
from lorebook_tui.replay.truth import NO, Truth


class PassNote(NamedTuple):
    number: int
    kind: str
    depth: int
    level: int
    # The recursion texts that this pass read.
    recursion: RecursionTexts | None

    def depth_of(self, item: PreparedEntry) -> int:
        return self.depth if item.own_depth is None else item.own_depth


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
    recount: Callable[[], int] | None

    def tokens(self) -> tuple[int, int] | None:
        """`total`, narrowed to one number where the tokenizer can."""
        if self.total and self.total[0] != self.total[1] and self.recount:
            return (self.recount(),) * 2
        return self.total


@dataclass(eq=False, repr=False)
class Trace:
    scan: PlannedScan
    _matcher: Matcher
    # The states that entries with timers could be in.
    held: dict[PreparedEntry, tuple[TimedEntry, ...]]
    situation: Situation
    passes: list[PassNote] = field(default_factory=list)
    # For each entry the decision that activated it, or else the furthest stage that it reached in any pass.
    decisions: dict[Entry, Decision] = field(default_factory=dict)
    budget: list[BudgetLine] = field(default_factory=list)
    # A further pass was due when the limit on recursion steps ended the scan.
    was_capped: bool = False
    _kinds_seen: set[tuple[str, int]] = field(default_factory=set)

    @property
    def context(self) -> ScanContext:
        return self._matcher.context

    def messages(self, depth: int) -> list[Part]:
        """The history down to a depth, newest first."""
        return self._matcher.window.read_back_to(depth)[:depth]

    def scanned_parts(self, item: PreparedEntry, during: PassNote) -> tuple[Part, ...]:
        """What the entry's keys were looked for in, before the recursion texts."""
        return self._matcher.fixed_parts(item, during.depth_of(item))

    def find(self, term: Term, item: PreparedEntry, during: PassNote) -> Truth:
        return self._matcher.find(term, item, during.depth_of(item), during.recursion)[0]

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
            or (truth == known.truth == NO and STAGE[reason] > STAGE[known.reason])
            or (truth == known.truth == NO and reason == known.reason == reasons.SECONDARY)
        ):
            self.decisions[entry] = Decision(truth, reason, self.passes[-1], removal)
