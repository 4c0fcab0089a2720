"""A replayed chat, as the finders look at it."""

from collections.abc import Callable, Iterable

from lorebook_tui.analysis.findings.finding import Finders
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.replay.generation import Generation


class ChatCheckInput:
    def __init__(self, inspection: Inspection, progress: Progress) -> None:
        self.inspection = inspection
        self.progress = progress
        self.story = inspection.story
        self.generations = inspection.generations
        self.active = self.grouped(lambda generation: [entry.id for entry in generation.active])
        # The enabled entries that some scan lists. A stand-in book does not tell which are disabled.
        self.listed = {
            item.entry: (item, context)
            for context in inspection.replay.contexts
            for item in context.listed.values()
            if not item.entry.disabled and not context.shelf.books[item.entry.book].stand_in
        }

    def grouped(self, entries_in: Callable[[Generation], Iterable[EntryId]]) -> dict[EntryId, list[Generation]]:
        """The generations in which something holds of an entry, for each entry of which it ever does."""
        found: dict[EntryId, list[Generation]] = {}
        for generation in self.generations:
            for entry_id in entries_in(generation):
                found.setdefault(entry_id, []).append(generation)
        return found


def turns_of(generations: Iterable[Generation]) -> tuple[Turn, ...]:
    return tuple(generation.turn for generation in generations)


in_chat: Finders[ChatCheckInput] = Finders()
