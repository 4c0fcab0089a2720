"""How far each generation's answer can be trusted: recorded, replayed, or only estimated, and why."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, takewhile

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import PlannedScan
from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.saved import MATCH, UNKNOWN, Mismatch, TimerCheck, mismatches_of

RECORDED, REPLAYED, ESTIMATED = "recorded", "replayed", "estimated"
_Doubt = tuple[Turn, str]


class Bases:
    def __init__(self, replay: Replay, timer_check: TimerCheck, progress: Progress = no_progress) -> None:
        self._replay = replay
        self._progress = progress
        self._because = {turn: list(gaps) for turn, gaps in replay.story.gaps.items()}
        if not replay.story.is_now:
            hidden = list(self._hidden_messages(timer_check))
            for turn, sentence in (*hidden, *self._redone_replies(), *self._saved_timers(timer_check, bool(hidden))):
                self._because.setdefault(turn, []).append(sentence)

    def of(self, generation: Generation) -> str:
        return RECORDED if generation.record else ESTIMATED if generation.turn in self._because else REPLAYED

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each basis, where its generations are in the replay."""
        found: dict[str, list[int]] = {RECORDED: [], REPLAYED: [], ESTIMATED: []}
        for place, generation in enumerate(self._replay.generations):
            found[self.of(generation)].append(place)
        return found

    def because(self, generation: Generation) -> list[str]:
        return [] if generation.record else self._because.get(generation.turn, [])

    def _differing(self, plan: Iterable[PlannedScan]) -> list[Turn]:
        """The generations that come out otherwise under a plan that the files allow just as well."""
        rival = Replay(replace(self._replay.story, plan=tuple(plan)), self._replay, self._progress)
        return [
            own.turn
            for own, other in zip(self._replay.generations, rival.generations, strict=True)
            if own.active is not other.active
            and (own.active.keys() != other.active.keys() or other.uncertain.keys() - own.uncertain.keys())
        ]

    def _redone_replies(self) -> Iterator[_Doubt]:
        story = self._replay.story
        redone = set(story.redone)
        if redone and any(entry.triggers for entry in story.entries.values()):
            plan = (
                scan._replace(occasion=scan.occasion._replace(trigger="regenerate")) if scan.turn in redone else scan
                for scan in story.plan
            )
            for turn in self._differing(plan):
                yield (
                    turn,
                    f"{self._latest_redone(turn, 1)} may have been regenerated, and some entries go by the kind "
                    f"of generation.",
                )
        if redone and any(entry.is_timed for entry in story.entries.values()):

            def with_continue(scan: PlannedScan) -> Iterator[PlannedScan]:
                yield scan
                if scan.turn in redone:
                    occasion = scan.occasion._replace(trigger="continue")
                    yield scan._replace(turn=Turn(scan.turn.message + 1, -1), occasion=occasion, evidence=None)

            for turn in self._differing(chain.from_iterable(map(with_continue, story.plan))):
                yield (
                    turn,
                    f"{self._latest_redone(turn, 0)} may have been continued, and the scan for that can start timers.",
                )

    def _latest_redone(self, turn: Turn, is_inclusive: int) -> str:
        redone = self._replay.story.redone
        return f"#{redone[max((bisect_right if is_inclusive else bisect_left)(redone, turn) - 1, 0)].message}"

    def _hidden_messages(self, timer_check: TimerCheck) -> Iterator[_Doubt]:
        """Nothing saves when a message was hidden. Hiding it shortens the history, and turns the timers' clock back."""
        replay, messages = self._replay, self._replay.story.chat.messages
        first = next((message.number for message in messages if message.hidden and message.scanned), None)
        if first is None:
            return
        unseen = list(takewhile(lambda each: not _is_witnessed(each), replay.generations))
        if len(unseen) < len(replay.generations):
            seen = replay.generations[len(unseen)]
            were_all_shown = seen.clock >= seen.context.history.length_before(seen.turn.message)
            unseen = [] if were_all_shown else unseen
            unseen += [each for each in replay.generations if each.turn > seen.turn and not _is_witnessed(each)]
        elif timer_check.verdict in (MATCH, UNKNOWN) and timer_check.saved and not timer_check.mismatches:
            return
        # People hide what is behind them, so a reply that is hidden itself came before.
        suspects = {
            each.turn: each for each in unseen if each.turn.message > first and not messages[each.turn.message].hidden
        }
        if suspects:
            skipping = replay.story.with_setups(lambda setup: replace(setup, scan=replace(setup.scan, hidden="skip")))
            differing = set(self._differing(skipping.plan))
            for turn, generation in suspects.items():
                is_timed = reasons.STICKY in generation.active.values() or generation.cooling()
                if is_timed or turn in differing:
                    yield turn, "Earlier messages are hidden, and the files do not show whether they already were."

    def _saved_timers(self, timer_check: TimerCheck, is_explained: bool) -> Iterator[_Doubt]:
        """Wherever SillyTavern's own timers are known, they check the generations since they last were."""
        unchecked: list[Generation] = []
        for generation in self._replay.generations:
            evidence = generation.scan.evidence
            unchecked = [generation] if evidence and evidence.timers_before else unchecked
            unchecked += [generation] if unchecked[-1:] != [generation] else []
            if evidence and evidence.timers_after:
                mismatches = mismatches_of(evidence.timers_after, generation)
                yield from _since_the_start_of(mismatches, unchecked)
                unchecked = []
        if unchecked and not is_explained and not unchecked[-1].record:
            yield from _since_the_start_of(timer_check.mismatches, unchecked)


def _is_witnessed(generation: Generation) -> bool:
    evidence = generation.scan.evidence
    return evidence is not None and (
        evidence.record is None or evidence.length is not None or evidence.timers_after is not None
    )


def _since_the_start_of(mismatches: Sequence[Mismatch], generations: list[Generation]) -> Iterator[_Doubt]:
    searched = {entry.timer_key for entry in generations[-1].context.searched}
    mismatches = [each for each in mismatches if each.key not in searched]
    starts = [timer.start for each in mismatches for timer in each.saved if timer]
    starts += [timer.start for each in mismatches for timer in each.replayed.states[0] if timer]
    for generation in generations if starts else ():
        if generation.clock >= min(starts) or generation is generations[-1]:
            yield (
                generation.turn,
                "The timers that SillyTavern saved differ from the replay's: something happened that no file records.",
            )
