"""How far each generation's answer can be trusted: recorded, replayed, or only estimated, and why."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, takewhile

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import PlannedScan, UnknownBook
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import Part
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
            timers = self._saved_timers(timer_check, bool(hidden))
            for turn, sentence in (*hidden, *self._redone_replies(), *timers, *self._variables(), *self._edits()):
                self._because.setdefault(turn, []).append(sentence)

    def of(self, generation: Generation) -> str:
        return ESTIMATED if self.unknown_books(generation) else self.mark_of(generation)

    def mark_of(self, generation: Generation) -> str:
        """The basis by the reply's own causes alone. That a book is newer than the chat is said once, elsewhere."""
        return RECORDED if generation.record else ESTIMATED if generation.turn in self._because else REPLAYED

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each mark, where its generations are in the replay."""
        found: dict[str, list[int]] = {RECORDED: [], REPLAYED: [], ESTIMATED: []}
        for place, generation in enumerate(self._replay.generations):
            found[self.mark_of(generation)].append(place)
        return found

    def unknown_books(self, generation: Generation) -> tuple[UnknownBook, ...]:
        return () if generation.record else self._replay.story.unknown_books.get(generation.turn, ())

    def own_causes(self, generation: Generation) -> list[str]:
        return [] if generation.record else self._because.get(generation.turn, [])

    def because(self, generation: Generation) -> list[str]:
        return [*(book.sentence for book in self.unknown_books(generation)), *self.own_causes(generation)]

    def in_brief(self, generation: Generation) -> list[str]:
        """The causes, with one sentence for all the books."""
        books = self.unknown_books(generation)
        return [_about_books(books, "this reply")] * bool(books) + self.own_causes(generation)

    @cached_property
    def about_the_books(self) -> str:
        """One sentence for the whole chat. Empty if the books of every reply are known."""
        touched = [each for each in self._replay.generations if self.unknown_books(each)]
        if not touched:
            return ""
        first, last = touched[0].turn.message, touched[-1].turn.message
        replies = f"#{first}" if first == last else f"#{first} to #{last}"
        books = dict.fromkeys(book for each in touched for book in self.unknown_books(each))
        return _about_books(list(books), "these replies" if len(touched) == len(self._replay.generations) else replies)

    def _differing(self, plan: Iterable[PlannedScan]) -> list[Turn]:
        """The generations that come out otherwise under a plan that the files allow just as well."""
        rival = Replay(replace(self._replay.story, scans=tuple(plan)), self._replay, self._progress)
        return [
            own.turn
            for own, other in zip(self._replay.generations, rival.generations, strict=True)
            if own.active is not other.active
            and (own.active.keys() != other.active.keys() or other.uncertain.keys() - own.uncertain.keys())
        ]

    def _edits(self) -> Iterator[_Doubt]:
        """Nothing saves when a message was edited, or what it said before."""
        edited = {message.number for message in self._replay.story.chat.messages if message.extras.is_edited}
        for generation in self._replay.generations if edited else ():
            numbers = [part.message for part in generation.parts_read if part.message in edited]
            if numbers and not _is_witnessed(generation):
                yield (
                    generation.turn,
                    f"#{numbers[0]} has been edited, and the files do not show whether it already was.",
                )

    def _variables(self) -> Iterator[_Doubt]:
        """Today's value is no evidence about an earlier reply. Calling every entry uncertain would tell nothing."""
        in_cards: dict[ScanContext, list[Part]] = {}
        for context in self._replay.contexts:
            parts = [*context.injected, *(text.part for text in context.expanded)]
            cards = {part for text in context.expanded for part in text.card_parts}
            if context.is_momentary or any(part.has_variable for part in (*parts, *cards)):
                in_cards[context] = list(cards)
        for generation in self._replay.generations if in_cards else ():
            read = (*generation.parts_read, *in_cards.get(generation.context, ()))
            part = next((part for part in read if part.has_variable), None)
            if part and not _had_known_variables(generation):
                where = quoted(part.entry.name) if part.entry else f"The {part.source}"
                yield (
                    generation.turn,
                    f"{where} shows a variable whose value then is not saved, and may have held any key.",
                )

    def _redone_replies(self) -> Iterator[_Doubt]:
        story = self._replay.story
        redone = set(story.redone)
        if redone and any(entry.triggers for entry in story.entries.values()):
            plan = (
                scan._replace(occasion=scan.occasion._replace(trigger="regenerate")) if scan.turn in redone else scan
                for scan in story.scans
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

            for turn in self._differing(chain.from_iterable(map(with_continue, story.scans))):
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
            differing = set(self._differing(skipping.scans))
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


def _about_books(books: Sequence[UnknownBook], replies: str) -> str:
    names = list(dict.fromkeys(quoted(book.name, 30) for book in books))
    who, was, its = listed(names, 2), *(("was", "its") if len(names) == 1 else ("were", "their"))
    if any(book.is_gone for book in books):
        fate = "deleted or damaged" if all(book.is_gone for book in books) else "changed or deleted"
        return f"{who} {was} {fate}, so {its} text at {replies} is not known."
    text = "present text" if all(book.is_as_today for book in books) else "likeliest version"
    return f"{who} {was} saved after {replies}, so {its} {text} stands in."


def _had_known_variables(generation: Generation) -> bool:
    """Whether the chat's backups show that its variables had only values which the replay allows for."""
    context, saves = generation.context, generation.scan.evidence.variables if generation.scan.evidence else ()
    held = ((f".{name}", to_text(value)) for save in saves for name, value in save.items())
    return bool(saves) and all(
        value in ("", context.setup.variables.get(name), *context.macros.assigned.get(name, ())) for name, value in held
    )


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
