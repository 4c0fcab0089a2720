"""One generation's scan: the passes, and what decides that another follows."""

from operator import attrgetter

from lorebook_tui.models.progress import CHECKPOINT
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.scan.candidate import Candidate
from lorebook_tui.replay.scan.one_pass import PassResult, PassRunner
from lorebook_tui.replay.scan.state import DONE, RECURSING, WIDENING, ScanState
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth, between

_NEXT_LEVEL = "next level"

_FREE, _PRESENCE = attrgetter("free"), attrgetter("presence")


def _sole_group_of(feeders: list[Candidate], state: ScanState) -> str:
    """The group that has a winner if a recursion pass comes, since only its members can call for one."""
    groups = {timed.entry.group for timed in (*(feeder.timed for feeder in feeders), *state.agenda.dormant)}
    return groups.pop() if len(groups) == 1 and state.kind != WIDENING else ""


class Scan:
    def __init__(self, runner: PassRunner) -> None:
        self._runner = runner
        self._matcher = runner.matcher
        self._prepared = runner.matcher.prepared
        self._settings = runner.matcher.context.settings
        # The greatest depth from which minimum activations can go one deeper.
        clock, deepest = runner.matcher.window.clock, self._settings.min_activations_depth_max
        self._furthest = min(clock, deepest) if deepest > 0 else clock

    def run(self) -> ScanState:
        first, trace = ScanState(self._settings.depth), self._runner.trace
        first.agenda.add(map(_FREE, self._matcher.context.always_scanned))
        first.agenda.add(self._matcher.read(0, max(first.depth, self._prepared.deepest, 0)))
        self._runner.begin(first.agenda)
        courses = [first]
        finished: ScanState | None = None
        checkpoint = CHECKPOINT.get()
        while courses:
            checkpoint()
            state = courses.pop() if len(courses) == 1 else self._earliest(courses)
            if trace and trace.begin_pass(state):
                state.agenda.add(map(_FREE, self._prepared.items))
            for later in self._after_pass(state):
                if later.kind == DONE:
                    if finished:
                        finished.take_in_outcome(later)
                    finished = finished or later
                else:
                    courses.append(later)
        assert finished is not None
        return finished

    def _earliest(self, courses: list[ScanState]) -> ScanState:
        """Take out the course that is least far along, merged with any that stand at the same point."""

        def point(state: ScanState) -> tuple[int, ...]:
            passes = state.passes if self._settings.max_recursion_steps else 0
            return passes, state.depth, state.level, state.overflowed, state.kind == RECURSING

        courses.sort(key=point, reverse=True)
        state = courses.pop()
        while courses and point(courses[-1]) == point(state):
            state.take_in(courses.pop())
        return state

    def _after_pass(self, state: ScanState) -> list[ScanState]:
        # Uncertain feeders could call for the same recursion pass for ever; stop once it teaches nothing.
        before = state.size() if state.kind == RECURSING and not state.recursion.is_exact else None
        result = self._runner.run(state)
        state.overflowed = result.overflow != NO
        if result.overflow != MAYBE:
            return self._successors(state, result, before)
        # An overflow ends the scan, unless a level of delayed entries is still to come.
        is_last_level = state.level + 1 >= len(self._prepared.levels)
        overflowed = state.copy(is_outcome_only=is_last_level)
        state.overflowed = False
        for candidate in result.at_risk:
            state.activate(candidate.timed, candidate.reason)
        successors = self._successors(state, result, before)
        if is_last_level:
            overflowed.kind = DONE
            return [*successors, overflowed]
        return successors + self._successors(overflowed, result, before)

    def _successors(self, state: ScanState, result: PassResult, before: tuple[int, ...] | None) -> list[ScanState]:
        feeders = self._certainty_of(result.feeders, state) if self._runner.split else result.feeders
        steps = self._next_steps(state, feeders, result.has_drawn_feeder)
        sole_group = _sole_group_of(feeders, state) if steps[1:] and steps[0] == RECURSING else ""
        if steps[0] != DONE:
            self._runner.feed(state, feeders)
        if len(steps) == 1:
            return [self._take(steps[0], state)]
        if steps[0] == RECURSING and state.size() == before and not self._settings.max_recursion_steps:
            del steps[0]
        courses = [self._take(step, state if step == steps[-1] else state.copy()) for step in steps]
        if sole_group and steps[0] == RECURSING:
            courses[0].won.add(sole_group)
        return courses

    def _take(self, step: str, state: ScanState) -> ScanState:
        state.kind = step
        if step == _NEXT_LEVEL:
            state.kind = RECURSING
            state.level += 1
        elif step == WIDENING:
            self._widen(state)
        return state

    def _certainty_of(self, feeders: list[Candidate], state: ScanState) -> list[Candidate]:
        """An entry whose timers are uncertain is sure to feed only if it does so in every state of them."""
        runner = self._runner

        now = {feeder.timed for feeder in feeders if feeder.is_new}
        settled: dict[PreparedEntry, Candidate] = {}
        unsettled = []
        for feeder in feeders:
            item = feeder.timed.item
            if item not in runner.split:
                settled[item] = feeder
            elif runner.is_active(item, state):
                state.recursion.is_exact = False
                settled[item] = feeder.with_odds(YES, YES if now.issuperset(runner.held[item]) else MAYBE)
            else:
                unsettled.append(feeder if feeder.chance == MAYBE else feeder.with_odds(MAYBE, MAYBE))
        return [*settled.values(), *unsettled]

    def _next_steps(self, state: ScanState, feeders: list[Candidate], has_drawn_feeder: bool) -> list[str]:
        settings = self._settings
        recurses: Truth = NO
        widens: Truth = NO
        if not state.overflowed:
            if settings.recursive:
                surely = has_drawn_feeder or YES in map(_PRESENCE, feeders)
                recurses = between(surely, bool(feeders or state.agenda.dormant))
                if state.kind == WIDENING:
                    recurses = max(recurses, state.recursion.exists)
            if recurses != YES and settings.min_activations > 0 and state.depth <= self._furthest:
                widens = self._too_few(state)
        steps = [RECURSING] if recurses != NO else []
        if recurses != YES and widens != NO:
            steps.append(WIDENING)
        if recurses != YES and widens != YES:
            steps.append(_NEXT_LEVEL if state.level + 1 < len(self._prepared.levels) else DONE)
        if settings.max_recursion_steps and state.passes >= settings.max_recursion_steps:
            if self._runner.trace and steps != [DONE]:
                self._runner.trace.was_capped = True
            return [DONE]
        return steps

    def _too_few(self, state: ScanState) -> Truth:
        if len(state.active) + len(state.uncertain) < self._settings.min_activations:
            return YES
        sure = {timed.entry for timed in state.active if self._runner.is_active(timed.item, state)}
        fewest = len({entry.timer_key for entry in sure}) + len(state.won - {entry.group for entry in sure})
        possible = {timed.entry.timer_key for timed in (*state.active, *state.uncertain)}
        return between(len(possible) < self._settings.min_activations, fewest < self._settings.min_activations)

    def _widen(self, state: ScanState) -> None:
        """Min Activations looks one message further back."""
        # After three idle passes, these have failed in a widening pass and in any recursion pass that follows one.
        stalled = set(state.agenda.waiting) if state.idle >= 3 else set()
        can_skip = self.can_skip_idle_passes(state)
        while True:
            if can_skip and not state.agenda.open() and state.depth > 0:
                state.depth = self._matcher.skip_old_news(state.depth, self._furthest, state.agenda.closed)
            state.depth += 1
            if 0 < state.depth <= MAX_DEPTH:
                state.agenda.add(self._matcher.read(state.depth - 1, state.depth))
            if not can_skip or state.depth > self._furthest or not state.agenda.open() <= stalled:
                return
            if any(self._matcher.could_change(timed.item, state.depth) for timed in state.agenda.waiting):
                return

    def can_skip_idle_passes(self, state: ScanState) -> bool:
        """Those that would find no candidate matter only if passes are counted."""
        return not self._settings.max_recursion_steps and not state.agenda.dormant
