"""The words in a message that fired entries, and the entries that came, were held and went at a reply."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.analysis.display.paragraphs import Span
from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.causes import Causes
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import MESSAGE, Part
from lorebook_tui.replay.text.terms import Term

_MOST_PLACES = 20


class Fired(NamedTuple):
    entry: Entry
    term: Term
    # The text that the scan read.
    part: Part

    @property
    def words(self) -> str:
        text = self.part.segment.text
        span = self.term.locate(text)
        return text[span[0] : span[1]] if span else ""


class Movements(NamedTuple):
    came: list[Entry]
    held: list[Entry]
    went: list[Entry]


def places_of(term: Term, text: str) -> Iterator[Span]:
    start = 0
    for _ in range(_MOST_PLACES):
        span = term.locate(text[start:])
        if span is None or span[0] == span[1]:
            return
        yield Span(start + span[0], start + span[1])
        start += span[1]


class FiredWords:
    """Each reply is asked only when a message that it read is shown."""

    def __init__(self, inspection: Inspection) -> None:
        self._generations = inspection.generations
        self._by_generation: dict[Turn, dict[int, list[Fired]]] = {}

    def in_message(self, number: int) -> list[Fired]:
        found: dict[tuple[EntryId, Term], Fired] = {}
        start = bisect_right(self._generations, number, key=attrgetter("turn.message"))
        for place in range(start, len(self._generations)):
            by_message = self._in_generation(self._generations[place])
            if min(by_message, default=number) > number:
                break
            found |= {(each.entry.id, each.term): each for each in by_message.get(number, ())}
        return list(found.values())

    def _in_generation(self, generation: Generation) -> dict[int, list[Fired]]:
        """It has a list for each message that the scan read."""
        if generation.turn not in self._by_generation:
            causes = Causes(generation)
            found: dict[int, list[Fired]] = {part.message or 0: [] for part in causes.history}
            for entry, reason in generation.active.items():
                for cause in causes.keys_in_chat(entry) if reason == reasons.KEY else ():
                    for part in cause.parts:
                        if part.source == MESSAGE and part.message is not None:
                            found[part.message].append(Fired(entry, cause.term, part))
            self._by_generation[generation.turn] = found
        return self._by_generation[generation.turn]


def fired_in(inspection: Inspection, turn: Turn) -> list[Fired]:
    """Later replies read only the chosen swipe."""
    if turn.swipe != inspection.chat.messages[turn.message].chosen:
        return []
    return inspection.kept(FiredWords, partial(FiredWords, inspection)).in_message(turn.message)


def display_of(inspection: Inspection) -> Display:
    return inspection.kept(Display, partial(Display, inspection.chat, inspection.story.setup))


def movements_at(inspection: Inspection, generation: Generation) -> Movements:
    """They are against the reply before, and not against another swipe of this one."""
    place = bisect_left(inspection.generations, generation.turn.message, key=attrgetter("turn.message"))
    earlier = inspection.generations[place - 1] if place else None
    if earlier:
        chosen = Turn(earlier.turn.message, inspection.chat.messages[earlier.turn.message].chosen)
        earlier = inspection.replay.by_turn.get(chosen, earlier)
    before = {entry.id: entry for entry in earlier.active} if earlier else {}
    now = {entry.id for entry in (*generation.active, *generation.uncertain)}
    held = [entry for entry, reason in generation.active.items() if reason == reasons.STICKY]
    came = [entry for entry in generation.active if entry.id not in before and entry not in held]
    return Movements(came, held, [entry for key, entry in before.items() if key not in now])
