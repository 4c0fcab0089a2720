"""Every extension that lorebook-tui knows."""

from collections.abc import Sequence

from lorebook_tui.loading.extensions.auto_recap import AutoRecap
from lorebook_tui.loading.extensions.memory_books import MemoryBooks
from lorebook_tui.loading.extensions.unmodelled import UNMODELLED
from lorebook_tui.loading.extensions.ztracker import ZTracker
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.extension import Clues, Extension, Reach, StoredSettings
from lorebook_tui.models.story import ExtensionEffect, Story

EXTENSIONS: tuple[Extension, ...] = (AutoRecap(), ZTracker(), MemoryBooks(), *UNMODELLED)
TRACE_FIELDS = frozenset(name for extension in EXTENSIONS for name in extension.trace_fields)


def is_for_an_extension(entry: Entry) -> bool:
    return any(extension.owns(entry) for extension in EXTENSIONS)


def remarks_on(entry: Entry, running: Sequence[str]) -> list[str]:
    """`running` are the names of the extensions that have touched the chat."""
    return [remark for each in EXTENSIONS if each.name in running and (remark := each.remark_on(entry))]


def what_it_can_do(name: str) -> str:
    extension = next(each for each in EXTENSIONS if each.name == name)
    return f"{name} can {extension.can}, which the replay does not follow."


def reaches_in(story: Story, settings: StoredSettings, books: list[Book]) -> dict[str, Reach]:
    """What each extension that is not modelled can have done to this chat, by the extension's name."""
    traces = {name: message.number for message in reversed(story.chat.messages) for name in message.extras.traces}
    clues = Clues(story.chat, settings, books, traces)
    found = {extension.name: extension.reach(clues) for extension in EXTENSIONS}
    return {
        name: reach
        for name, reach in found.items()
        if reach.removes or reach.adds or (reach.touches and any(map(reach.touches, story.scans)))
    }


def effects_of(reaches: dict[str, Reach]) -> dict[EntryId, ExtensionEffect]:
    return {
        entry.id: ExtensionEffect(name, adds)
        for name, reach in reaches.items()
        for adds, entries in ((False, reach.removes), (True, reach.adds))
        for entry in entries
    }
