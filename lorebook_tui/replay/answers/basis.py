"""How far each generation's answer can be trusted: recorded, replayed, or only estimated, and why."""

from collections.abc import Sequence
from functools import cached_property

from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import UnknownBook
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay.answers.doubts import doubts_about
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.saved import TimerCheck

RECORDED, REPLAYED, ESTIMATED = "recorded", "replayed", "estimated"


class Bases:
    """The basis of each generation of one replay."""

    def __init__(self, replay: Replay, timer_check: TimerCheck, progress: Progress = no_progress) -> None:
        self._replay = replay
        self._because = {turn: list(gaps) for turn, gaps in replay.story.gaps.items()}
        if not replay.story.is_now:
            for turn, sentence in doubts_about(replay, timer_check, progress):
                self._because.setdefault(turn, []).append(sentence)

    def of(self, generation: Generation) -> str:
        return ESTIMATED if self.unknown_books(generation) else self.mark_of(generation)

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

    def unknown_books(self, generation: Generation) -> tuple[UnknownBook, ...]:
        return () if generation.record else self._replay.story.unknown_books.get(generation.turn, ())

    def own_causes(self, generation: Generation) -> list[str]:
        return [] if generation.record else self._because.get(generation.turn, [])

    def because(self, generation: Generation) -> list[str]:
        return [*(book.sentence for book in self.unknown_books(generation)), *self.own_causes(generation)]

    def in_brief(self, generation: Generation) -> list[str]:
        """The causes, with one sentence for all the books."""
        books = self.unknown_books(generation)
        causes = self.own_causes(generation)
        return [_about_books(books, "this reply"), *causes] if books else causes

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


def _about_books(books: Sequence[UnknownBook], replies: str) -> str:
    names = list(dict.fromkeys(quoted(book.name, 30) for book in books))
    who = listed(names, 2)
    was, its = ("was", "its") if len(names) == 1 else ("were", "their")
    if any(book.is_gone for book in books):
        fate = "deleted or damaged" if all(book.is_gone for book in books) else "changed or deleted"
        return f"{who} {was} {fate}, so {its} text at {replies} is not known."
    text = "present text" if all(book.is_as_today for book in books) else "likeliest version"
    return f"{who} {was} saved after {replies}, so {its} {text} stands in."
