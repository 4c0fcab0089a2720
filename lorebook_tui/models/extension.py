"""The one interface to SillyTavern's extensions, modelled or not. `extensions/registry.py` lists them.

An extension overrides what it needs. Nothing else imports the folder `extensions`, so it may use any layer.
"""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lorebook_tui.models.chat import Chat, Message, Scene, StoredSnapshot, Turn
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.insertion import Inserter
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Assumption, ExtensionEffect, PlannedScan, Setup, Story


class StoredSettings(Protocol):
    """What an extension may ask of settings.json."""

    def extension(self, name: str) -> dict[str, Any]: ...

    def running(self, name: str) -> dict[str, Any]: ...

    @property
    def api(self) -> str: ...

    @property
    def disabled_extensions(self) -> Sequence[str]: ...


class Clues(NamedTuple):
    """The files in which an extension may have left traces."""

    chat: Chat
    settings: StoredSettings
    books: list[Book]
    # For each of the extensions' `trace_fields`, the first message that has it.
    traces: dict[str, int]

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for book in self.books for entry in book.entries)


class Reach(NamedTuple):
    """What an extension that is not modelled can have done to a chat. If it did nothing, all of these are empty."""

    removes: Sequence[Entry] = ()
    adds: Sequence[Entry] = ()
    # Whether it can have changed all of a scan.
    touches: Callable[[PlannedScan], object] | None = None


class SnapshotReader(Protocol):
    """Finds the lists of entries that an extension stores in the messages of one chat."""

    def shorten(self, line: bytes) -> bytes: ...

    def holds_one(self, extra: dict[str, Any]) -> bool: ...

    def in_extra(self, record: dict[str, Any], place: Any, number: int, source: Any) -> StoredSnapshot | None: ...

    def scene(self, record: dict[str, Any], number: int, source: Any) -> Scene | None: ...

    def by_turn(self, messages: list[Message]) -> dict[Turn, StoredSnapshot]: ...


class Extension:
    name = ""
    # Its keys in `extension_settings`. What others keep there is let go as the file is read.
    settings_keys: tuple[str, ...] = ()
    # The fields of a message, or of its `extra`, that show it to have been running.
    trace_fields: tuple[str, ...] = ()
    # The macros that it adds. Their values are not in the files, but they are no mistake.
    macros: tuple[str, ...] = ()
    # The names that its folder gets when it is installed, if a book can need it.
    folders: tuple[str, ...] = ()
    # For one that is not modelled: what it can do, in words that follow "NAME can".
    can = ""
    # The modules that explain its lists of entries and the messages that it inserts. They are loaded when needed.
    own_list = ""
    insertion_report = ""
    # What --rules calls the countdown of its own list. Any after the first are older names that still work.
    rule_names: tuple[str, ...] = ()

    def reach(self, clues: Clues) -> Reach:
        return Reach()

    def owns(self, entry: Entry) -> bool:
        """Whether an entry is written for the extension, so that the advice for ordinary entries does not fit it."""
        return False

    def is_needed_by(self, entry: Entry) -> bool:
        """Whether an entry holds code that only this extension runs."""
        return False

    def remark_on(self, entry: Entry) -> str:
        """A sentence for the explanation of an entry that was sent, if the extension changes what that means."""
        return ""

    def snapshot_reader(self, chat: Path) -> SnapshotReader | None:
        return None

    def states_in(self, extra: dict[str, Any]) -> dict[str, Any] | None:
        """What it has stored on a message, to insert into later prompts."""
        return None

    def inserter(self, chat: Chat, settings: StoredSettings) -> Inserter | None:
        return None

    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> tuple[Setup, dict[str, str]]:
        """The setup as the extension runs it, and each book that it keeps out of the scan, with the cause."""
        return setup, {}

    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterable[Assumption]:
        return ()

    def written_during(self, chat: Chat, chat_book: str, books: Iterable[Book]) -> dict[EntryId, int]:
        """The entries that it wrote during the chat, each with the last message at which it did not exist."""
        return {}

    def stand_in_books(self, chat: Chat, names: list[str], progress: Progress) -> dict[str, Book]:
        """Missing books, rebuilt from what it has stored."""
        return {}


@cache
def all_extensions() -> Sequence[Extension]:
    extensions: Sequence[Extension] = importlib.import_module("lorebook_tui.extensions.registry").EXTENSIONS
    return extensions


@cache
def trace_fields() -> frozenset[str]:
    return frozenset(name for extension in all_extensions() for name in extension.trace_fields)


@cache
def extensions_macros() -> frozenset[str]:
    return frozenset(name for extension in all_extensions() for name in extension.macros)


def list_keeper() -> Extension:
    """The extension that stores its own list of entries in a chat."""
    return next(extension for extension in all_extensions() if extension.own_list)


def message_inserter() -> Extension:
    return next(extension for extension in all_extensions() if extension.insertion_report)


def snapshot_reader(chat: Path) -> SnapshotReader:
    reader = list_keeper().snapshot_reader(chat)
    assert reader
    return reader


def is_for_an_extension(entry: Entry) -> bool:
    return any(extension.owns(entry) for extension in all_extensions())


def remarks_on(entry: Entry, running: Sequence[str]) -> list[str]:
    """`running` are the names of the extensions that have touched the chat."""
    return [remark for each in all_extensions() if each.name in running and (remark := each.remark_on(entry))]


def what_it_can_do(name: str) -> str:
    extension = next(each for each in all_extensions() if each.name == name)
    return f"{name} can {extension.can}, which the replay does not follow."


def reaches_in(story: Story, settings: StoredSettings, books: list[Book]) -> dict[str, Reach]:
    """By name, the extensions that are not modelled and can have done something to this chat."""
    traces = {name: message.number for message in reversed(story.chat.messages) for name in message.extras.traces}
    clues = Clues(story.chat, settings, books, traces)
    found = {extension.name: extension.reach(clues) for extension in all_extensions()}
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
