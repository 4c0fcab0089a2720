"""One pass of a scan: candidates, then groups, then dice and budget."""

from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.budget import Tally
from lorebook_tui.replay.candidate import Candidate
from lorebook_tui.replay.groups import Removal, groups_with_a_winner, settle_groups
from lorebook_tui.replay.listing import Listed, Prospect
from lorebook_tui.replay.matching import Fed, Matcher
from lorebook_tui.replay.scan_state import RECURSING, WIDENING, ScanState
from lorebook_tui.replay.tokens import TokenCounter
from lorebook_tui.replay.trace import BudgetLine, Trace
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth

_PLACE = attrgetter("place")


class Harvest(NamedTuple):
    # The candidates that survived groups and dice, and do not prevent recursion.
    feeders: list[Candidate]
    overflow: Truth
    # Candidates that only a possible overflow kept from being certain.
    at_risk: list[Candidate]
    # A group's draw leaves open which member feeds recursion, but not that one does.
    has_drawn_feeder: bool = False


class PassRunner:
    """Runs the passes of one generation."""

    def __init__(
        self, matcher: Matcher, held: dict[Listed, tuple[Prospect, ...]], trigger: str, counter: TokenCounter
    ) -> None:
        self.matcher = matcher
        # The states that entries with timers can be in.
        self.held = held
        self.trace: Trace | None = None
        self._trigger = trigger
        self._counter = counter
        self._clock = matcher.window.clock
        self._settings = matcher.listing.scan
        self.has_split_timers = sum(map(len, held.values())) > len(held)
        self._removals: dict[Candidate, Removal] = {}

    def is_split(self, item: Listed) -> bool:
        return self.has_split_timers and len(self.held.get(item, ())) > 1

    def is_active(self, item: Listed, state: ScanState) -> bool:
        return all(map(state.active.__contains__, self.held.get(item, item.untimed)))

    def run(self, state: ScanState) -> Harvest:
        fed = None if state.kind == WIDENING else state.fed
        candidates = self._find_candidates(state, fed)
        state.passes += 1
        state.idle = 0 if candidates else state.idle + 1
        if not self.matcher.listing.has_groups:
            return self._admit(candidates, state)
        contested = groups_with_a_winner(candidates)
        fresh = [members for name, members in contested.items() if self._holder(name, state)[0] == NO]
        harvest = self._admit(self._settle_groups(candidates, state, fed), state)
        if harvest.overflow != NO:
            return harvest
        state.won.update(contested)
        return harvest._replace(has_drawn_feeder=any(not any(m.prevent_recursion for m in own) for own in fresh))

    def _find_candidates(self, state: ScanState, fed: Fed | None) -> list[Candidate]:
        candidates = []
        state.waiting -= state.closed
        is_doubtful = self.has_split_timers or state.doubts or state.shaky
        for prospect in sorted(state.waiting, key=_PLACE):
            truth, reason, doubt = self._judge(prospect, state, fed)
            if truth != NO:
                candidate = Candidate(prospect, truth, reason, doubt)
                if is_doubtful:
                    if prospect in state.shaky:
                        candidate.limit(MAYBE, reasons.DEPENDS)
                    candidate.is_new = prospect not in state.doubts
                    if not candidate.is_new or self.is_split(prospect.item):
                        candidate.presence = MAYBE
                candidates.append(candidate)
                continue
            if self.trace:
                self.trace.decide(prospect.entry, NO, reason)
            if reason in reasons.FINAL:
                state.closed.add(prospect)
            elif reason == reasons.NO_MATCH and not self.matcher.may_match_later(prospect.item, state.fed):
                state.waiting.remove(prospect)
        return candidates

    def _judge(self, prospect: Prospect, state: ScanState, fed: Fed | None) -> tuple[Truth, str, str | None]:
        item, entry = prospect.item, prospect.entry
        if entry.disabled:
            return NO, reasons.DISABLED, None
        if entry.triggers and self._trigger not in entry.triggers:
            return NO, reasons.TRIGGER, None
        if item.is_filtered_out:
            return NO, reasons.CHARACTER, None
        if entry.delay and entry.is_delayed(self._clock):
            return NO, reasons.DELAY, None
        if not prospect.sticky:
            if prospect.cooling:
                return NO, reasons.COOLDOWN, None
            if entry.recursion_level and (
                state.kind != RECURSING or entry.recursion_level > self.matcher.listing.levels[state.level]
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
        if prospect.sticky:
            return YES, reasons.STICKY, None
        if not entry.keys:
            return NO, reasons.NO_KEYS, None
        return self.matcher.match(item, state.depth, fed)

    def _holder(self, name: str, state: ScanState) -> tuple[Truth, Entry | None]:
        holding = [prospect for prospect in (*state.active, *state.doubts) if prospect.entry.group == name]
        if sure := next((prospect for prospect in holding if self.is_active(prospect.item, state)), None):
            return YES, sure.entry
        return (YES, None) if name in state.won else (MAYBE, holding[0].entry) if holding else (NO, None)

    def _settle_groups(self, candidates: list[Candidate], state: ScanState, fed: Fed | None) -> list[Candidate]:
        self._removals = settle_groups(
            candidates,
            self._settings.use_group_scoring,
            lambda item: self.matcher.score(item, state.depth, fed),
            lambda name: self._holder(name, state),
        )
        for candidate, removal in self._removals.items():
            if candidate.chance == NO:
                state.cut.setdefault(candidate.prospect.entry, reasons.GROUP)
                if self.trace:
                    self.trace.decide(candidate.prospect.entry, NO, reasons.GROUP, removal)
        return [candidate for candidate in candidates if candidate.chance != NO]

    def _admit(self, candidates: list[Candidate], state: ScanState) -> Harvest:
        limit = self.matcher.listing.token_budget
        state.carried.most_bytes += sum([candidate.prospect.item.most_bytes for candidate in candidates])
        tally = None
        if candidates and (self.trace or (limit and self._counter.ceiling(state.carried.most_bytes) >= limit)):
            tally = Tally(limit, self._counter, state.carried, state.fed.is_exact)
        overflow: Truth = YES if state.overflowed else NO
        feeders, at_risk = [], []
        for candidate in candidates:
            prospect = candidate.prospect
            entry = prospect.entry
            skipped = NO if entry.ignore_budget else overflow
            chance, presence = candidate.chance, candidate.presence
            wins = YES if entry.chance >= 100 or prospect.sticky else MAYBE if entry.chance > 0 else NO
            overflows: Truth = NO
            is_counted = tally is not None and skipped != YES and wins != NO
            if tally and is_counted:
                overflows = tally.add(prospect, presence if wins == YES else min(presence, wins))
                if entry.ignore_budget:
                    overflows = NO
                elif overflows != NO:
                    overflow = max(overflow, min(presence, wins, overflows))
            if chance == wins == YES and skipped == overflows == NO:
                activated: Truth = YES
                state.activate(prospect, candidate.reason)
            else:
                activated = self._fall_short(candidate, state, wins, max(skipped, overflows), skipped)
                if activated == MAYBE and chance == wins == YES:
                    at_risk.append(candidate)
                # An entry that was skipped never rolls, so it feeds recursion too.
                candidate.limit(max(wins, skipped), reasons.PROBABILITY)
                candidate.skipped = skipped
            if candidate.chance != NO and not entry.prevent_recursion:
                feeders.append(candidate)
            if prospect.item.twins and activated != NO:
                self._shut_out_twins(prospect.item, state, activated)
            if self.trace and tally:
                self._note(self.trace, candidate, state, activated)
                line = BudgetLine(
                    entry, self.trace.passes[-1], tally.total if is_counted else None, activated, overflows, skipped
                )
                self.trace.budget.append(line)
        return Harvest(feeders, overflow, at_risk)

    @staticmethod
    def _fall_short(candidate: Candidate, state: ScanState, wins: Truth, cut: Truth, skipped: Truth) -> Truth:
        """Book a candidate that is not sure to be activated."""
        prospect = candidate.prospect
        if wins != YES and skipped != YES:
            # A roll is made once: the winner is activated and the loser is out for this generation.
            is_over = candidate.chance == YES and (cut == NO or wins == skipped == NO)
            (state.closed if is_over else state.shaky).add(prospect)
        activated = min(candidate.chance, wins, YES - cut)
        if activated == MAYBE:
            doubt = reasons.PROBABILITY if wins == MAYBE else candidate.doubt or reasons.BUDGET
            state.doubts.setdefault(prospect, doubt)
        else:
            state.cut[prospect.entry] = reasons.PROBABILITY if wins == NO and skipped != YES else reasons.BUDGET
        return activated

    def _shut_out_twins(self, item: Listed, state: ScanState, activated: Truth) -> None:
        """SillyTavern takes every entry with the same book and uid to be activated."""
        others = [prospect for twin in item.twins if twin is not item for prospect in self.held.get(twin, twin.untimed)]
        (state.closed if activated == YES and not self.is_split(item) else state.shaky).update(others)

    def _note(self, trace: Trace, candidate: Candidate, state: ScanState, activated: Truth) -> None:
        entry = candidate.prospect.entry
        reason = state.cut[entry] if activated == NO else candidate.reason
        trace.decide(entry, activated, reason, self._removals.get(candidate))
