"""Every extension that lorebook-tui knows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from lorebook_tui.loading.extensions.auto_recap import AutoRecap
from lorebook_tui.loading.extensions.long_chats import MessageLimit, NoAss, Qvink, Summaryception
from lorebook_tui.loading.extensions.memory_books import MemoryBooks
from lorebook_tui.loading.extensions.unmodelled import UNMODELLED
from lorebook_tui.loading.extensions.ztracker import ZTracker
from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.extension import Clues, Extension, Interference
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import ExtensionEffect, Setup
from lorebook_tui.models.story import Story

EXTENSIONS: tuple[Extension, ...] = (
    AutoRecap(), ZTracker(), MemoryBooks(), MessageLimit(), Summaryception(), NoAss(), Qvink(), *UNMODELLED
)  # fmt: skip
TRACE_FIELDS = frozenset(name for extension in EXTENSIONS for name in extension.trace_fields)


def is_for_an_extension(entry: Entry) -> bool:
    return any(extension.owns(entry) for extension in EXTENSIONS)


def remarks_on(entry: Entry, running: Sequence[str]) -> list[str]:
    """`running` are the names of the extensions that have touched the chat."""
    return [remark for each in EXTENSIONS if each.name in running and (remark := each.remark_on(entry))]


def what_it_can_do(name: str) -> str:
    extension = next(each for each in EXTENSIONS if each.name == name)
    return f"{name} can {extension.can}, which the replay does not follow."


def who_hid(message: Message) -> str:
    """The extension that has marked a hidden message as its own doing. It is empty if none has."""
    return next((extension.name for extension in EXTENSIONS if extension.has_hidden(message)), "")


class Interferences:
    """What the extensions that are not modelled can have done to a chat, under the settings of each time."""

    def __init__(self, chat: Chat, books: list[Book], today: StoredSettings) -> None:
        self._chat, self._books, self._today = chat, books, today
        self._found: dict[Hashable, dict[str, Interference]] = {}
        self._setups: dict[tuple[Setup, Hashable], Setup] = {}

    def under(self, settings: StoredSettings | None) -> dict[str, Interference]:
        """By the extension's name. Without settings of its own, a scan has today's."""
        settings = settings or self._today
        if settings.about_extensions not in self._found:
            clues = Clues(self._chat, settings, self._books)
            interferences = {extension.name: extension.interference(clues) for extension in EXTENSIONS}
            self._found[settings.about_extensions] = {
                name: interference for name, interference in interferences.items() if any(interference)
            }
        return self._found[settings.about_extensions]

    def touching(self, scan: PlannedScan) -> list[str]:
        """The extensions that can have changed all of a scan."""
        return [
            name
            for name, interference in self.under(scan.settings).items()
            if interference.touches and interference.touches(scan)
        ]

    def names_in(self, scans: Sequence[PlannedScan]) -> tuple[str, ...]:
        """The extensions that can have changed anything, in these scans or today."""
        every = (self.under(each) for each in dict.fromkeys((None, *(scan.settings for scan in scans))))
        by_entry = [
            name
            for interferences in every
            for name, interference in interferences.items()
            if interference.removes or interference.adds
        ]
        by_scan = (name for scan in scans for name in self.touching(scan)) if any(self._found.values()) else ()
        return tuple(dict.fromkeys((*by_entry, *by_scan)))

    def with_effects(self, story: Story) -> Story:
        """Tells each setup which entries an extension may have added or taken out."""

        def of_scan(scan: PlannedScan) -> PlannedScan:
            setup, today = self._with_effects(scan.setup, scan.settings), self._with_effects(scan.today, None)
            other = scan.other and self._with_effects(scan.other, scan.settings)
            return scan._replace(setup=setup, today=today, other=other)

        settings = dict.fromkeys((None, *(scan.settings for scan in story.scans)))
        if not any(_effects_of(self.under(each)) for each in settings):
            return story
        return story.with_scans(of_scan, self._with_effects(story.setup, None))

    def _with_effects(self, setup: Setup, settings: StoredSettings | None) -> Setup:
        key = setup, (settings or self._today).about_extensions
        if key not in self._setups:
            made = replace(setup, extension_effects=_effects_of(self.under(settings)))
            self._setups[key] = next(filter(made.equals, self._setups.values()), made)
        return self._setups[key]


def _effects_of(interferences: dict[str, Interference]) -> dict[EntryId, ExtensionEffect]:
    return {
        entry.id: ExtensionEffect(name, adds)
        for name, interference in interferences.items()
        for adds, entries in ((False, interference.removes), (True, interference.adds))
        for entry in entries
    }
