"""One pass of a scan: candidates, then groups, then dice and budget."""

from dataclasses import dataclass
from operator import attrgetter

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.scan.budget import Tally
from lorebook_tui.replay.scan.candidate import Candidate
from lorebook_tui.replay.scan.groups import Removal, groups_with_a_winner, settle_groups
from lorebook_tui.replay.scan.matching import Matcher, RecursionTexts
from lorebook_tui.replay.scan.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.state import RECURSING, WIDENING, ScanState
from lorebook_tui.replay.timers.table import Timers
from lorebook_tui.replay.trace import BudgetLine, Trace
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth

_PLACE, _STICKY, _RULED_OUT = attrgetter("place"), attrgetter("sticky"), attrgetter("ruled_out")


@dataclass(slots=True, eq=False, repr=False)
class PassResult:
    # The candidates that survived groups and dice, and do not prevent recursion.
    feeders: list[Candidate]
    overflow: Truth
    # Candidates that only a possible overflow kept from being certain.
    at_risk: list[Candidate]
    # A group's draw leaves open which member feeds recursion, but not that one does.
    has_drawn_feeder: bool = False
    # Nothing is in doubt about any of the feeders.
    are_sure: bool = False


class PassRunner:
    """Runs the passes of one generation."""

    def __init__(self, matcher: Matcher, timers: Timers, scan: PlannedScan) -> None:
        self.matcher = matcher

        self.trace: Trace | None = None
        # As the scan finds them.
        self._slots = list(timers.from_now.values())
        self._held: dict[PreparedEntry, tuple[TimedEntry, ...]] | None = None
        self._trigger = scan.trigger
        self._message = scan.turn.message
        self._context = matcher.context
        self._clock = matcher.window.clock
        self._settings = matcher.context.settings
        self._split = {item for slot in self._slots if slot.is_split for item, own in slot.scanned if len(own) > 1}
        self.has_split_timers = bool(self._split)
        self._removals: dict[Candidate, Removal] = {}
        self._are_all_shared = False
        # By group, as a pass begins: its entries that are active, surely or possibly.
        self._holders: dict[str, list[TimedEntry]] | None = None

    @property
    def held(self) -> dict[PreparedEntry, tuple[TimedEntry, ...]]:
        """The states that entries with timers can be in."""
        if self._held is None:
            self._held = {item: own for slot in self._slots for item, own in slot.scanned}
        return self._held

    def begin(self, state: ScanState) -> None:
        """An entry with a timer is scanned in the states that it can be in, which may not include the free one."""
        state.waiting.update(*(self.held.values() if self.trace else map(_STICKY, self._slots)))
        state.closed.update(*map(_RULED_OUT, self._slots))

    def is_split(self, item: PreparedEntry) -> bool:
        return item in self._split

    def is_active(self, item: PreparedEntry, state: ScanState) -> bool:
        for timed in self.held.get(item, item.untimed):  # noqa: SIM110 - twice as quick as `all`
            if timed not in state.active:
                return False
        return True

    def run(self, state: ScanState) -> PassResult:
        recursion = None if state.kind == WIDENING else state.recursion
        state.waiting = state.waiting - state.closed
        candidates = self._find_candidates(state, recursion) if state.waiting else []
        state.passes += 1
        state.idle = 0 if candidates or state.dormant else state.idle + 1
        if not candidates and not state.dormant:
            return PassResult([], YES if state.overflowed else NO, [])
        if not self.matcher.prepared.has_groups or not candidates:
            return self._admit(candidates, state)
        contested = groups_with_a_winner(candidates)
        for name in {timed.entry.group for timed in state.dormant} if contested else ():
            contested.pop(name, None)
        self._holders = None
        fresh = [members for name, members in contested.items() if self._holder(name, state)[0] == NO]
        result = self._admit(self._settle_groups(candidates, state, recursion), state)
        if result.overflow != NO:
            return result
        state.won.update(contested)
        result.has_drawn_feeder = any(not any(member.prevent_recursion for member in own) for own in fresh)
        return result

    def _find_candidates(self, state: ScanState, recursion: RecursionTexts | None) -> list[Candidate]:
        candidates = []
        if state.dormant:
            # Only a key that is now sure can teach more about one.
            awoken = self.matcher.with_sure_key(state.waiting & state.dormant, state.depth, recursion)
            state.dormant.difference_update(awoken)
            state.waiting -= state.dormant
        is_doubtful = self.has_split_timers or state.doubts or state.perhaps_closed
        match, depth = self.matcher.match, state.depth
        can_share = self._context.can_share_candidates and not is_doubtful
        self._are_all_shared = True
        for timed in sorted(state.waiting, key=_PLACE):
            if can_share and timed.standing:
                candidates.append(timed.standing)
                continue
            truth, reason, doubt = (
                match(timed.item, depth, recursion)
                if timed.goes_by_keys
                else timed.verdict or self._judge(timed, state, recursion)
            )
            if truth == YES and self._context.expanded[timed.item.rank].problem and not timed.item.is_guessing:
                truth, doubt = MAYBE, reasons.MACRO
            if truth == YES and can_share and timed.is_unopposed:
                candidates.append(timed.shared.get(reason) or self._share(timed, reason))
                continue
            if truth != NO:
                self._are_all_shared = False
                candidate = Candidate(timed, self._context.expanded[timed.item.rank], truth, reason, doubt)
                if is_doubtful:
                    if timed in state.perhaps_closed:
                        candidate.limit(MAYBE, reasons.DEPENDS)
                    candidate.is_new = timed not in state.doubts
                    if not candidate.is_new or timed.item in self._split:
                        candidate.presence = MAYBE
                candidates.append(candidate)
                continue
            if self.trace:
                self.trace.decide(timed.entry, NO, reason)
            if reason in reasons.FINAL or (reason == reasons.SECONDARY and self.matcher.is_barred(timed.item, depth)):
                state.closed.add(timed)
            elif reason == reasons.NO_MATCH and not self.matcher.may_match_later(timed.item, state.recursion):
                state.waiting.remove(timed)
        return candidates

    def _share(self, timed: TimedEntry, reason: str) -> Candidate:
        """A long chat meets the same sure candidates again and again."""
        candidate = timed.shared[reason] = Candidate(timed, self._context.expanded[timed.item.rank], YES, reason, None)
        candidate.is_shared = True
        timed.standing = candidate if timed.verdict else None
        return candidate

    def obstacle(self, timed: TimedEntry) -> str | None:
        """What keeps an entry out of the whole scan, whatever its keys."""
        item, entry = timed.item, timed.entry
        if item.missing_until >= self._message:
            return reasons.NOT_LISTED
        if entry.disabled:
            return reasons.DISABLED
        if entry.triggers and self._trigger not in entry.triggers:
            return reasons.TRIGGER
        if item.is_filtered_out:
            return reasons.CHARACTER
        if entry.delay and entry.is_delayed(self._clock):
            return reasons.DELAY
        return reasons.COOLDOWN if timed.cooling and not timed.sticky else None

    def _judge(
        self, timed: TimedEntry, state: ScanState, recursion: RecursionTexts | None
    ) -> tuple[Truth, str, str | None]:
        item, entry = timed.item, timed.entry
        verdict = self._judge_without_keys(timed, state)
        if not (
            entry.triggers or entry.delay or entry.recursion_level or entry.exclude_recursion or item.missing_until >= 0
        ):
            # Nothing about this pass or generation has had a say.
            timed.verdict, timed.goes_by_keys = verdict, verdict is None
        return verdict or self.matcher.match(item, state.depth, recursion)

    def _judge_without_keys(self, timed: TimedEntry, state: ScanState) -> tuple[Truth, str, None] | None:
        item, entry = timed.item, timed.entry
        if obstacle := self.obstacle(timed):
            return NO, obstacle, None
        if not timed.sticky:
            if entry.recursion_level and (
                state.kind != RECURSING or entry.recursion_level > self.matcher.prepared.levels[state.level]
            ):
                return NO, reasons.RECURSION_ONLY, None
            if entry.exclude_recursion and state.kind == RECURSING and self._settings.recursive:
                return NO, reasons.RECURSION_EXCLUDED, None
        if item.is_forced:
            return YES, reasons.FORCED, None
        if item.is_blocked:
            return NO, reasons.BLOCKED, None
        if entry.constant:
            return YES, reasons.CONSTANT, None
        if timed.sticky:
            return YES, reasons.STICKY, None
        return None if entry.keys else (NO, reasons.NO_KEYS, None)

    def _holder(self, name: str, state: ScanState) -> tuple[Truth, Entry | None]:
        if self._holders is None:
            self._holders = {}
            for timed in [each for found in (state.active, state.doubts) for each in found if each.entry.group]:
                self._holders.setdefault(timed.entry.group, []).append(timed)
        holding = self._holders.get(name, ())
        for timed in holding:
            if timed in state.active and self.is_active(timed.item, state):
                return YES, timed.entry
        return (YES, None) if name in state.won else (MAYBE, holding[0].entry) if holding else (NO, None)

    def _settle_groups(
        self, candidates: list[Candidate], state: ScanState, recursion: RecursionTexts | None
    ) -> list[Candidate]:
        self._removals = settle_groups(
            candidates,
            self._settings.use_group_scoring,
            lambda item: self.matcher.score(item, state.depth, recursion),
            lambda name: self._holder(name, state),
        )
        for candidate, removal in self._removals.items():
            if candidate.chance == NO:
                state.cut.setdefault(candidate.timed.entry, reasons.GROUP)
                if self.trace:
                    self.trace.decide(candidate.timed.entry, NO, reasons.GROUP, removal)
        return [candidate for candidate in candidates if candidate.chance != NO]

    def _admit(self, candidates: list[Candidate], state: ScanState) -> PassResult:
        context = self._context
        state.carried.most_bytes += sum([candidate.text.most_bytes for candidate in candidates])
        tally = None
        if self.trace or state.carried.most_bytes >= context.bytes_that_fit:
            tally = Tally(context, state.carried, state.recursion.is_exact, self.trace is not None)
        active, closed, doubts, trace = state.active, state.closed, state.doubts, self.trace
        feeders: list[Candidate] = []
        at_risk: list[Candidate] = []
        if self._are_all_shared and not state.dormant and tally is None and not state.overflowed:
            # With no rival, roll or budget in their way, there is nothing to weigh.
            for candidate in candidates:
                timed = candidate.timed
                active[timed] = candidate.reason
                closed.add(timed)
                if not timed.entry.prevent_recursion:
                    feeders.append(candidate)
            return PassResult(feeders, NO, at_risk, False, True)
        overflow: Truth = YES if state.overflowed else NO

        for candidate in candidates:
            timed = candidate.timed
            entry, wins = timed.entry, timed.wins
            skipped = NO if entry.ignore_budget else overflow
            overflows: Truth = NO
            if tally and skipped != YES and wins != NO:
                presence = candidate.presence if wins == YES else MAYBE
                overflows = tally.add(timed, presence)
                if entry.ignore_budget:
                    overflows = NO
                elif overflows > overflow:
                    overflow = max(overflow, min(presence, overflows))
            if candidate.chance == wins == YES and not (skipped or overflows):
                activated: Truth = YES
                active[timed] = candidate.reason
                closed.add(timed)
                if doubts:
                    doubts.pop(timed, None)
            else:
                candidate = candidate.with_odds(YES, YES) if candidate.is_shared else candidate
                activated = self._fall_short(
                    candidate, state, wins, skipped if skipped > overflows else overflows, skipped
                )
                if activated == MAYBE and candidate.chance == wins == YES:
                    at_risk.append(candidate)
                # An entry that was skipped never rolls, so it feeds recursion too.
                if wins != YES:
                    candidate.limit(max(wins, skipped), reasons.PROBABILITY)
                candidate.skipped = skipped
            if candidate.chance != NO and not entry.prevent_recursion:
                feeders.append(candidate)
            if timed.item.twins and activated != NO:
                self._shut_out_twins(timed.item, state, activated)
            if trace and tally:
                self._note(trace, candidate, state, activated)
                total = tally.total if skipped != YES and wins != NO else None
                trace.budget.append(
                    BudgetLine(entry, trace.passes[-1], total, activated, overflows, skipped, tally.recount())
                )
        if state.dormant and tally and tally.may_be_full:
            overflow = max(overflow, MAYBE)
        return PassResult(feeders, overflow, at_risk)

    @staticmethod
    def _fall_short(candidate: Candidate, state: ScanState, wins: Truth, cut: Truth, skipped: Truth) -> Truth:
        """Book a candidate that is not sure to be activated."""
        timed = candidate.timed
        if wins != YES and skipped != YES:
            # A roll is made once: the winner is activated and the loser is out for this generation.
            is_over = candidate.chance == YES and (cut == NO or wins == skipped == NO)
            (state.closed if is_over else state.perhaps_closed).add(timed)
        activated = min(candidate.chance, wins, YES - cut)
        if activated == MAYBE:
            doubt = reasons.PROBABILITY if wins == MAYBE else candidate.doubt or reasons.BUDGET
            state.doubts.setdefault(timed, doubt)
            if candidate.chance == YES and cut == NO:
                state.plain_rolls.add(timed)
        else:
            state.cut[timed.entry] = reasons.PROBABILITY if wins == NO and skipped != YES else reasons.BUDGET
        return activated

    def _shut_out_twins(self, item: PreparedEntry, state: ScanState, activated: Truth) -> None:
        """SillyTavern takes every entry with the same book and uid to be activated."""
        others = [timed for twin in item.twins if twin is not item for timed in self.held.get(twin, twin.untimed)]
        (state.closed if activated == YES and not self.is_split(item) else state.perhaps_closed).update(others)

    def _note(self, trace: Trace, candidate: Candidate, state: ScanState, activated: Truth) -> None:
        entry = candidate.timed.entry
        reason = state.cut[entry] if activated == NO else candidate.reason
        trace.decide(entry, activated, reason, self._removals.get(candidate))
