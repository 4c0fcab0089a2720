"""One pass of a scan: judge each entry, settle the groups, roll, count against the budget, and feed recursion."""

from dataclasses import dataclass
from functools import partial

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.scan.agenda import Agenda
from lorebook_tui.replay.scan.budget import RunningTotal
from lorebook_tui.replay.scan.candidate import Candidate
from lorebook_tui.replay.scan.dice import Dice
from lorebook_tui.replay.scan.gates import Situation, first_gate
from lorebook_tui.replay.scan.groups import Removal, groups_with_a_winner, settle_groups
from lorebook_tui.replay.scan.matching import Matcher, RecursionTexts
from lorebook_tui.replay.scan.state import RECURSING, WIDENING, ScanState
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.timers.table import Timers
from lorebook_tui.replay.trace import BudgetLine, Trace
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth


@dataclass(slots=True, eq=False, repr=False)
class PassResult:
    # The candidates that survived groups and dice, and do not prevent recursion.
    feeders: list[Candidate]
    overflow: Truth
    # Candidates that only a possible overflow kept from being certain.
    at_risk: list[Candidate]
    # A group's draw leaves open which member feeds recursion, but not that one does.
    has_drawn_feeder: bool = False


class PassRunner:
    """Runs the passes of one generation."""

    def __init__(self, matcher: Matcher, timers: Timers, scan: PlannedScan, dice: Dice) -> None:
        self.matcher = matcher
        self.trace: Trace | None = None
        self._dice = dice
        self._context = context = matcher.context
        self.situation = Situation(
            scan.turn.message, scan.occasion.trigger, matcher.window.clock, context.settings.recursive
        )
        # The states that entries with timers can be in, and the entries that have more than one.
        self.held = {item: own for slot in timers.from_now.values() for item, own in slot.scanned}
        self.split = {item for item, own in self.held.items() if len(own) > 1}
        self._removals: dict[Candidate, Removal] = {}

    def states_of(self, item: PreparedEntry) -> tuple[TimedEntry, ...]:
        return self.held.get(item) or (item.free,)

    def is_active(self, item: PreparedEntry, state: ScanState) -> bool:
        return all(map(state.active.__contains__, self.states_of(item)))

    def begin(self, agenda: Agenda) -> None:
        """An entry with a timer is scanned in the states that it can be in, which may not include the free one."""
        agenda.add([timed for own in self.held.values() for timed in own if timed.sticky or self.trace])
        agenda.close([item.free for item, own in self.held.items() if item.free not in own])

    def run(self, state: ScanState) -> PassResult:
        """All but the feeding, which is done only if another pass follows."""
        recursion = None if state.kind == WIDENING else state.recursion
        candidates = self._judge(state, recursion)
        state.passes += 1
        state.idle = 0 if candidates or state.agenda.dormant else state.idle + 1
        if state.idle:
            return PassResult([], YES if state.overflowed else NO, [])
        candidates, won = self._settle_groups(candidates, state, recursion)
        result = self._roll_and_count(candidates, state)
        if won and result.overflow == NO:
            state.won.update(won)
            result.has_drawn_feeder = any(won.values())
        return result

    def _judge(self, state: ScanState, recursion: RecursionTexts | None) -> list[Candidate]:
        """The gates first, then the keys."""
        matcher, agenda, now, levels = self.matcher, state.agenda, self.situation, self.matcher.prepared.levels
        now.is_recursion_pass, now.level = state.kind == RECURSING, levels[state.level] if levels else 0
        candidates = []
        for timed in agenda.due(partial(matcher.with_sure_key, state.depth, recursion)):
            item, uncertainty = timed.item, None
            if gate := first_gate(timed, now):
                truth, reason = gate.truth, gate.reason
            else:
                truth, reason, uncertainty = matcher.match(item, state.depth, recursion)
            if truth != NO and (candidate := self._candidate(timed, state, truth, reason, uncertainty)).chance:
                candidates.append(candidate)
                continue
            reason = reason if truth == NO else reasons.EXTENSION
            if self.trace:
                self.trace.decide(timed.entry, NO, reason)
            if gate.is_final if gate else reason == reasons.SECONDARY and matcher.is_barred(item, state.depth):
                agenda.close([timed])
            elif reason == reasons.NO_MATCH and not matcher.may_match_later(item, state.recursion):
                agenda.set_aside(timed)
        return candidates

    def _candidate(
        self, timed: TimedEntry, state: ScanState, truth: Truth, reason: str, uncertainty: str | None
    ) -> Candidate:
        text = self._context.expanded[timed.item.rank]
        candidate = Candidate(timed, text, truth, reason, uncertainty)
        if text.problem and text.part.possible:
            candidate.limit(MAYBE, reasons.MACRO)
        if timed.item.extension_effect and not timed.item.extension_effect.adds:
            candidate.limit(self._dice.survives_an_extension(timed.entry), reasons.EXTENSION)
        if timed in state.agenda.perhaps_closed:
            candidate.limit(MAYBE, reasons.DEPENDS)
        if timed in state.uncertain or timed.item in self.split:
            candidate.is_new, candidate.presence = timed not in state.uncertain, MAYBE
        return candidate

    def _settle_groups(
        self, candidates: list[Candidate], state: ScanState, recursion: RecursionTexts | None
    ) -> tuple[list[Candidate], dict[str, bool]]:
        """Those that are left; and the groups that surely have a winner, with whether it surely feeds recursion."""
        if not self.matcher.prepared.has_groups or not any(candidate.timed.item.groups for candidate in candidates):
            self._removals = {}
            return candidates, {}
        holders: dict[str, list[TimedEntry]] = {}
        for timed in [each for found in (state.active, state.uncertain) for each in found if each.entry.group]:
            holders.setdefault(timed.entry.group, []).append(timed)

        def holder(name: str) -> tuple[Truth, Entry | None]:
            holding = holders.get(name, ())
            for timed in holding:
                if timed in state.active and self.is_active(timed.item, state):
                    return YES, timed.entry
            if name in state.won:
                return YES, None
            return (MAYBE, holding[0].entry) if holding else (NO, None)

        contested = groups_with_a_winner(candidates, self._dice)
        unsettled = {timed.entry.group for timed in state.agenda.dormant} if contested else ()
        won = {
            name: holder(name)[0] == NO and not any(member.prevent_recursion for member in members)
            for name, members in contested.items()
            if name not in unsettled
        }
        score = partial(self.matcher.score, depth=state.depth, recursion=recursion)
        self._removals = settle_groups(candidates, self._context.settings.use_group_scoring, score, holder, self._dice)
        for candidate, removal in self._removals.items():
            if candidate.chance == NO:
                state.cut.setdefault(candidate.timed.entry, reasons.GROUP)
                if self.trace:
                    self.trace.decide(candidate.timed.entry, NO, reasons.GROUP, removal)
        return [candidate for candidate in candidates if candidate.chance != NO], won

    def _roll_and_count(self, candidates: list[Candidate], state: ScanState) -> PassResult:
        """In one loop, since a candidate behind an overflow does not roll."""
        context, trace, total = self._context, self.trace, None
        state.carried.most_bytes += sum([candidate.text.most_bytes for candidate in candidates])
        if trace or state.carried.most_bytes >= context.bytes_that_fit:
            total = RunningTotal(context, state.carried, state.recursion.is_exact, trace is not None)
        result = PassResult([], YES if state.overflowed else NO, [])
        for candidate in candidates:
            timed, entry = candidate.timed, candidate.timed.entry
            skipped = NO if entry.ignore_budget else result.overflow
            wins = self._dice.wins_roll(timed)
            overflows: Truth = NO
            if total and skipped != YES and wins != NO:
                presence = candidate.presence if wins == YES else MAYBE
                overflows = min(total.add(timed, presence), NO if entry.ignore_budget else YES)
                result.overflow = max(result.overflow, min(presence, overflows))
            if candidate.chance == wins == YES and not (skipped or overflows):
                activated: Truth = YES
                state.activate(timed, candidate.reason)
            else:
                activated = _fall_short(candidate, state, result, wins, skipped, overflows)
            if candidate.chance != NO and not entry.prevent_recursion:
                result.feeders.append(candidate)
            if timed.item.twins and activated != NO:
                # SillyTavern takes every entry with the same book and uid to be activated.
                others = (each for twin in timed.item.twins if twin is not timed.item for each in self.states_of(twin))
                state.agenda.close(others, activated == YES and timed.item not in self.split)
            if trace and total:
                reason = state.cut[entry] if activated == NO else candidate.reason
                trace.decide(entry, activated, reason, self._removals.get(candidate))
                so_far = total.total if skipped != YES and wins != NO else None
                trace.budget.append(
                    BudgetLine(entry, trace.passes[-1], so_far, activated, overflows, skipped, total.recount())
                )
        if state.agenda.dormant and total and total.may_be_full:
            result.overflow = max(result.overflow, MAYBE)
        return result

    def feed(self, state: ScanState, feeders: list[Candidate]) -> None:
        """The feeders' contents become one more recursion text, and are carried into the budget."""
        recursion, carried = state.recursion, state.carried
        certain = [feeder for feeder in feeders if feeder.presence == YES]
        if len(certain) < len(feeders):
            recursion.is_exact = False
        # Joined by newlines, the contents are empty only if they are a single empty one.
        has_text = len(certain) > 1 or bool(certain and certain[0].text.part.segment.text)
        if not has_text and len(certain) == len(feeders):
            return
        recursion.exists = YES if has_text else max(recursion.exists, MAYBE)
        sure: list[Part] = []
        possible: list[Part] = []
        for feeder in feeders:
            text = feeder.text
            if feeder.skipped == NO or text.unexpanded is text.part:
                (sure if feeder.chance == YES else possible).append(text.part)
            elif feeder.skipped == YES:
                (sure if feeder.chance == YES else possible).append(text.unexpanded)
            else:
                possible += (text.part, text.unexpanded)
                recursion.is_exact = False
            if feeder.presence != YES or not has_text:
                carried.possible[feeder.timed] = None
                if feeder.chance == MAYBE and self.can_lie_dormant(feeder, state):
                    state.agenda.let_lie(feeder.timed)
        if has_text:
            carried.sure = certain + carried.sure
        if sure:
            recursion.batches += (sure,)
            state.agenda.add(self.matcher.feed(recursion, sure, True))
        if possible:
            state.agenda.add(self.matcher.feed(recursion, possible, False))

    def can_lie_dormant(self, feeder: Candidate, state: ScanState) -> bool:
        timed, item, text = feeder.timed, feeder.timed.item, feeder.text
        is_simple = text.unexpanded is text.part and not (item.twins or item.entry.selective or timed.sticky)
        is_open = timed in state.uncertain and timed not in state.agenda.closed
        has_rivals = not self.matcher.prepared.has_simple_groups or (item.groups and item.uses_scoring)
        return is_simple and is_open and not has_rivals


def _fall_short(
    candidate: Candidate, state: ScanState, result: PassResult, wins: Truth, skipped: Truth, overflows: Truth
) -> Truth:
    """Book a candidate that is not sure to be activated."""
    timed, cut = candidate.timed, max(skipped, overflows)
    if wins != YES and skipped != YES:
        # A roll is made once: the winner is activated and the loser is out for this generation.
        state.agenda.close([timed], candidate.chance == YES and (cut == NO or wins == skipped == NO))
    activated = min(candidate.chance, wins, YES - cut)
    if activated == MAYBE:
        state.uncertain.setdefault(
            timed, reasons.PROBABILITY if wins == MAYBE else candidate.uncertainty or reasons.BUDGET
        )
        if candidate.chance == YES and cut == NO:
            state.plain_rolls.add(timed)
        if candidate.chance == wins == YES:
            result.at_risk.append(candidate)
    else:
        state.cut[timed.entry] = reasons.PROBABILITY if wins == NO and skipped != YES else reasons.BUDGET
    # An entry that was skipped never rolls, so it feeds recursion too.
    if wins != YES:
        candidate.limit(max(wins, skipped), reasons.PROBABILITY)
    candidate.skipped = skipped
    return activated
