"""The hooks through which an extension of SillyTavern can change a scan. `loading/extensions` has the extensions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Assumption

_VARIABLE_SCOPES = ("message", "chat", "character", "preset", "global")
# Their values are not in the files, but they are no mistake.
TAVERN_HELPER_MACROS = tuple(f"{verb}_{scope}_variable" for verb in ("get", "format") for scope in _VARIABLE_SCOPES)


class Clues(NamedTuple):
    """The files in which an extension may have left traces."""

    chat: Chat
    settings: StoredSettings
    books: list[Book]

    @property
    def traces(self) -> dict[str, int]:
        return self.chat.first_traces

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for book in self.books for entry in book.entries)


class Interference(NamedTuple):
    """What an extension that is not modelled can have done to a chat. If it did nothing, all of these are empty."""

    removes: Sequence[Entry] = ()
    adds: Sequence[Entry] = ()
    # Whether it can have changed all of a scan.
    touches: Callable[[PlannedScan], object] | None = None


class DatedHide(NamedTuple):
    """An extension's own note of messages that it hid."""

    first: int
    last: int
    # When it began to hide them, in seconds since the epoch.
    moment: float


class Extension:
    name = ""
    # Its keys in `extension_settings`. What others keep there is let go as the file is read.
    settings_keys: tuple[str, ...] = ()
    # The fields of a message, or of its `extra`, that show it to have been running.
    trace_fields: tuple[str, ...] = ()
    # The names that its folder gets when it is installed, if a book can need it.
    folders: tuple[str, ...] = ()
    # The `generate_interceptor` of its manifest, if it has one that we allow for.
    interceptor = ""
    # For one that is not modelled: what it can do, in words that follow "NAME can".
    can = ""

    def interference(self, clues: Clues) -> Interference:
        return Interference()

    def owns(self, entry: Entry) -> bool:
        """Whether an entry is written for the extension, so that the advice for ordinary entries does not fit it."""
        return False

    def is_needed_by(self, entry: Entry) -> bool:
        """Whether an entry holds code that only this extension runs."""
        return False

    def remark_on(self, entry: Entry) -> str:
        """A sentence for the explanation of an entry that was sent, if the extension changes what that means."""
        return ""

    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        """The setup as the extension runs it. `settings` are those of the setup's own time."""
        return setup

    def dated_hides(self, chat: Chat, warnings: list[str]) -> list[DatedHide]:
        """The hides that it has noted in the chat, the oldest first."""
        return []

    def has_hidden(self, message: Message) -> bool:
        return False

    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterable[Assumption]:
        return ()

    def written_during(self, chat: Chat, chat_book: str, books: Iterable[Book]) -> dict[EntryId, int]:
        """The entries that it wrote during the chat, each with the last message at which it did not exist."""
        return {}

    def stand_in_books(self, chat: Chat, names: list[str], progress: Progress) -> dict[str, Book]:
        """Missing books, rebuilt from what it has stored."""
        return {}
