"""A chat together with everything that decided its prompts."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Message, Turn
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.settings import AuthorsNote, RegexScript, ScanSettings, Tokenizer, TrackerSettings


@dataclass(frozen=True)
class Speaker:
    """A character who replies, with what their card brings to the scan."""

    name: str
    card_stem: str
    books: tuple[str, ...] = ()
    # Keyed by the names in EXTRA_SOURCES, and "example dialogue".
    texts: dict[str, str] = field(default_factory=dict)
    # None when the settings list no tags for this card; tag filters then do not apply.
    tags: tuple[str, ...] | None = None
    scripts: tuple[RegexScript, ...] = ()


@dataclass(frozen=True)
class Setup:
    """Everything that a replay reads, apart from messages and entries."""

    scan: ScanSettings
    tokenizer: Tokenizer
    user_name: str
    # Keyed by `speaker_key`.
    speakers: dict[str, Speaker]
    global_books: tuple[str, ...]
    chat_book: str | None
    persona_book: str | None
    note: AuthorsNote
    trackers: TrackerSettings
    # Auto-Recap was wrapping each entry's content in a tag.
    wraps_content: bool
    group_members: tuple[str, ...]
    # Chat variables as they stand now; what they held earlier is not saved.
    variables: dict[str, str]


class Branch(NamedTuple):
    """A branch or checkpoint starts with the timers that its parent had when it was copied."""

    parent_name: str
    # None when the parent's file is gone; then nothing tells where the copy ends.
    parent: Chat | None = None
    first_own_turn: Turn | None = None
    # The parent's generations after which the copy may have been made; None for "before any".
    copied_after: tuple[Turn | None, ...] = ()


@dataclass(frozen=True)
class Story:
    chat: Chat
    setup: Setup
    # Every book that the chat links to, scanned or not.
    books: dict[str, Book]
    title: str
    branch: Branch | None = None
    settings_path: Path | None = None
    suppressed_books: tuple[str, ...] = ()
    # The outlet names that some prompt has a macro for.
    outlets: frozenset[str] = frozenset()
    # Problems with the files, and guesses that the replay rests on.
    warnings: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    # How settings or entries differ from the files, spelled as for --set.
    alterations: tuple[str, ...] = ()

    @property
    def altered(self) -> bool:
        return bool(self.alterations)

    @cached_property
    def entries(self) -> dict[EntryId, Entry]:
        return {entry.id: entry for book in self.books.values() for entry in book.entries}

    @property
    def has_stand_ins(self) -> bool:
        return any(book.stand_in for book in self.books.values())


def speaker_key(chat: Chat, message: Message) -> str:
    """Who wrote a reply. Names collide and go stale, so a group's speakers go by card file."""
    return (message.avatar or message.name) if chat.is_group else ""
