"""A chat together with everything that decided its prompts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import ClassVar, NamedTuple

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Book, Entry, EntryId, Shelf
from lorebook_tui.models.evidence import SavedTimers, timers_in
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.text import spans


class Assumption(NamedTuple):
    text: str
    # What would settle it.
    remedy: str
    # The replies that it touches; None for all.
    replies: tuple[int, ...] | None = None

    def __str__(self) -> str:
        replies = "every reply" if self.replies is None else spans(self.replies)
        return f"{self.text} It touches {replies}. {self.remedy}"


class Branch(NamedTuple):
    """A branch or checkpoint starts with the timers that its parent had when it was copied."""

    parent_name: str
    # None when the parent's file is gone; then nothing tells where the copy ends.
    parent: Chat | None = None
    first_own_turn: Turn | None = None
    # The parent's generations after which the copy may have been made; None for "before any".
    copied_after: tuple[Turn | None, ...] = ()
    # The parent's scans up to the last of those.
    scans: tuple[PlannedScan, ...] = ()


def _no_copies(name: str) -> list[tuple[str, Book]]:
    return []


@dataclass(frozen=True)
class Story:
    # False for the shapes whose chat is only an empty stand-in.
    has_chat: ClassVar[bool] = True

    chat: Chat
    # Every scan, in the order they ran. Equal setups are one object.
    scans: tuple[PlannedScan, ...]
    # That of the next reply.
    setup: Setup
    # Every book that the chat links to, scanned or not, as it is today. A generation has those of its time.
    books: dict[str, Book]
    title: str
    branch: Branch | None = None
    settings_path: Path | None = None
    # Problems with the files, and guesses that the replay rests on.
    warnings: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    # Extensions that change the scan in ways that the replay does not follow.
    not_modelled: tuple[str, ...] = ()
    # Installed extensions that can change the history before the scan, and that we know nothing else of.
    unknown_interceptors: tuple[str, ...] = ()
    # How settings or entries differ from the files, spelled as for --set.
    alterations: tuple[str, ...] = ()
    # The name of every persona that the settings have, for leaving out of what is shared.
    personas: tuple[str, ...] = ()
    # For a book's name: the copies of it that are not scanned, each with where it is. They are read when asked for.
    other_copies: Callable[[str], list[tuple[str, Book]]] = _no_copies
    # The model that the settings name today.
    model: str = ""
    # `scans` tells what each reply did get, by the evidence of its time. These are the scans for what it would get now,
    # once evidence has been gathered; `is_now` is true of the story that is made from them.
    scans_now: tuple[PlannedScan, ...] | None = None
    is_now: bool = False

    @property
    def now(self) -> "Story":
        """The story with today's books and messages throughout."""
        return self if self.is_now else self._now

    @cached_property
    def _now(self) -> "Story":
        return replace(self, scans=self.scans_now or self.scans, scans_now=None, is_now=True)

    @property
    def scanned_otherwise_than_now(self) -> bool:
        """Whether the evidence gives some scan other inputs than it would have today."""
        return any(then.inputs != now.inputs for then, now in zip(self.scans, self.scans_now or (), strict=False))

    @cached_property
    def suppressed_books(self) -> dict[str, str]:
        return {name: cause for setup in self.setups for name, cause in setup.suppressed_books.items()}

    @property
    def timers_at_the_start(self) -> SavedTimers | None:
        return None

    @property
    def time_before_its_scans(self) -> str:
        """Words for when a timer began that none of its scans started."""
        return "before this branch was made"

    @property
    def own_book(self) -> str | None:
        """The name of the one book that it is about, if it is."""
        return None

    @property
    def altered(self) -> bool:
        return bool(self.alterations)

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.books)

    @cached_property
    def entries(self) -> dict[EntryId, Entry]:
        """Today's, and after them those that only an earlier version of a book has."""
        found = dict(self.shelf.entries)
        for shelf in dict.fromkeys(scan.shelf for scan in reversed(self.scans) if scan.shelf):
            found |= {key: entry for key, entry in shelf.entries.items() if key not in found}
        return found

    @cached_property
    def setups(self) -> list[Setup]:
        every = chain.from_iterable((scan.setup, scan.other or scan.setup, scan.today) for scan in self.scans)
        return list(dict.fromkeys((*every, self.setup)))

    @property
    def has_stand_ins(self) -> bool:
        return any(book.stand_in for book in self.books.values())

    def with_setups(self, change: Callable[[Setup], Setup]) -> "Story":
        once = cache(change)
        parents = self.branch.scans if self.branch else ()
        if not parents and all(once(setup).equals(setup) for setup in self.setups):
            return self

        def of_scan(scan: PlannedScan) -> PlannedScan:
            return scan._replace(setup=once(scan.setup), today=once(scan.today), other=scan.other and once(scan.other))

        return self.with_scans(of_scan, once(self.setup))

    def with_scans(self, change: Callable[[PlannedScan], PlannedScan], setup: Setup) -> "Story":
        branch = self.branch and self.branch._replace(scans=tuple(map(change, self.branch.scans)))
        scans_now = self.scans_now and tuple(map(change, self.scans_now))
        return replace(self, scans=tuple(map(change, self.scans)), scans_now=scans_now, setup=setup, branch=branch)

    @cached_property
    def entry_names(self) -> dict[EntryId, str]:
        return {identity: entry.name for identity, entry in self.entries.items()}


class BookStory(Story):
    """A book on its own. Its chat is empty, and its setup is that of a card that uses it."""

    has_chat = False

    @property
    def own_book(self) -> str:
        return self.title

    @property
    def greeting(self) -> str | None:
        """The first message of its card. It is None if there is no card."""
        return self.setup.speaker.texts.get("first message")


class FolderStory(Story):
    """Every book of a user folder. Its chat is empty."""

    has_chat = False


@dataclass(frozen=True)
class TypedStory(Story):
    """Messages that are typed here and not saved. Its scans are those of the replies that are still to come."""

    # They were typed at a book, and do not go on from a chat.
    is_on_a_book: bool = False

    @property
    def timers_at_the_start(self) -> SavedTimers | None:
        return timers_in(self.chat.metadata)

    @property
    def time_before_its_scans(self) -> str:
        return "an earlier reply"
