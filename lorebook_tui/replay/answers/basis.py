"""How far each generation's answer can be trusted: recorded, replayed, or only estimated, and why."""

from collections.abc import Sequence
from functools import cached_property

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.planned_scan import MARKING, SAID_ONCE, StandIn, Unknown
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay.answers.estimates import causes_of_estimates
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.saved import TimerCheck

RECORDED, REPLAYED, ESTIMATED = "recorded", "replayed", "estimated"


class Bases:
    """The basis of each generation of one replay."""

    def __init__(self, replay: Replay, timer_check: TimerCheck, progress: Progress = no_progress) -> None:
        self._replay = replay
        self._because: dict[Turn, list[str]] = {}
        if not replay.story.is_now:
            for scan in replay.story.scans:
                if marking := scan.standing_in_for(*MARKING):
                    self._because[scan.turn] = [each.sentence for each in marking]
            for turn, sentence in causes_of_estimates(replay, timer_check, progress):
                self._because.setdefault(turn, []).append(sentence)

    def of(self, generation: Generation) -> str:
        return ESTIMATED if self.said_once(generation) else self.mark_of(generation)

    def mark_of(self, generation: Generation) -> str:
        """The basis by the reply's own causes alone. That a book is newer than the chat is said once, elsewhere."""
        if generation.record:
            return RECORDED
        return ESTIMATED if generation.turn in self._because else REPLAYED

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each mark, where its generations are in the replay."""
        found: dict[str, list[int]] = {RECORDED: [], REPLAYED: [], ESTIMATED: []}
        for place, generation in enumerate(self._replay.generations):
            found[self.mark_of(generation)].append(place)
        return found

    def said_once(self, generation: Generation) -> list[StandIn]:
        """The books and the links that are newer than the reply."""
        return [] if generation.record else generation.scan.standing_in_for(*SAID_ONCE)

    def own_causes(self, generation: Generation) -> list[str]:
        return [] if generation.record else self._because.get(generation.turn, [])

    def because(self, generation: Generation) -> list[str]:
        return [*(each.sentence for each in self.said_once(generation)), *self.own_causes(generation)]

    def in_brief(self, generation: Generation) -> list[str]:
        """The causes, with one sentence for all the books and links."""
        newer, causes = self.said_once(generation), self.own_causes(generation)
        return [_about_newer_files(newer, "this reply"), *causes] if newer else causes

    @cached_property
    def about_the_books(self) -> str:
        """One sentence for the whole chat. Empty if the books and the links of every reply are known."""
        touched = [each for each in self._replay.generations if self.said_once(each)]
        if not touched:
            return ""
        first, last = touched[0].turn.message, touched[-1].turn.message
        replies = f"#{first}" if first == last else f"#{first} to #{last}"
        newer = list(dict.fromkeys(stand_in for each in touched for stand_in in self.said_once(each)))
        return _about_newer_files(newer, "these replies" if len(touched) == len(self._replay.generations) else replies)


def _about_newer_files(newer: Sequence[StandIn], replies: str) -> str:
    books = [each for each in newer if each.unknown != Unknown.CARD_LINK]
    if books:
        return _about_books(books, replies)
    cards = list(dict.fromkeys(quoted(each.name, 30) for each in newer))
    who = f"The card {cards[0]} was" if len(cards) == 1 else f"The cards {listed(cards, 2)} were"
    return f"{who} saved after {replies}, so another book, or none, may have been linked then."


def _about_books(books: Sequence[StandIn], replies: str) -> str:
    kinds = {book.unknown for book in books}
    names = list(dict.fromkeys(quoted(book.name, 30) for book in books))
    who = listed(names, 2)
    was, its = ("was", "its") if len(names) == 1 else ("were", "their")
    if Unknown.LOST_BOOK in kinds:
        fate = "deleted or damaged" if len(kinds) == 1 else "changed or deleted"
        return f"{who} {was} {fate}, so {its} text at {replies} is not known."
    text = "today's text" if kinds == {Unknown.BOOK} else "the likeliest earlier version"
    return f"{who} {was} saved after {replies}, so {text} is used."
