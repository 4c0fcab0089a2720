"""A chat together with everything that decided its prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from lorebook_tui.models.chat import Chat, Message, Turn
from lorebook_tui.models.entry import Book, Entry, EntryId, Shelf
from lorebook_tui.models.evidence import Record, SavedTimers, checksum, timers_in
from lorebook_tui.models.insertion import Inserter
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.preset import InChat, Injection, Marker, Preset
from lorebook_tui.models.settings import AuthorsNote, ReasoningRules, RegexScript, ScanSettings, Tokenizer
from lorebook_tui.models.text import spans


class Wrapper(NamedTuple):
    """An extension's rewriting of each entry's content, before it is hashed, counted and scanned."""

    owner: str
    wrap: Callable[[Entry], str]


class Persona(NamedTuple):
    name: str
    description: str = ""
    book: str = ""
    # Its description goes into the chat, where it is scanned for every entry.
    is_at_depth: bool = False


@dataclass(frozen=True)
class Speaker:
    """A character who replies, with what their card brings to the scan."""

    name: str
    card_stem: str
    books: tuple[str, ...] = ()
    # Keyed by the names in EXTRA_SOURCES, and by those of the card's other fields.
    texts: dict[str, str] = field(default_factory=dict)
    # None when the settings list no tags for this card; tag filters then do not apply.
    tags: tuple[str, ...] | None = None
    scripts: tuple[RegexScript, ...] = ()
    # Character's notes that are scanned with the Author's Note: the speaker's, or those of a group that joins cards.
    notes: tuple[str, ...] = ()
    # The names of a group's members who are not muted.
    company: tuple[str, ...] = ()
    note_place: InChat = InChat(4)  # noqa: RUF009 - a tuple cannot change


class ExtensionEffect(NamedTuple):
    """What an extension that is not modelled may have done to an entry."""

    extension: str
    # It may have sent it though the rules do not. Otherwise it may have taken it out.
    adds: bool


@dataclass(frozen=True, eq=False)
class Setup:
    """Everything that one scan reads, apart from messages and entries.

    Setups are large and few, and equal ones are one object. So they are told apart by identity.
    """

    scan: ScanSettings
    tokenizer: Tokenizer
    persona: Persona
    speaker: Speaker
    global_books: tuple[str, ...]
    chat_book: str
    note: AuthorsNote
    group_members: tuple[str, ...]
    # As they stand now; what they held earlier is not saved. A name starts with a dot, or a dollar if it is global.
    variables: dict[str, str]
    preset: Preset
    # The outlets whose macro stands in some extension's settings, from where it may reach a prompt.
    extensions_outlets: frozenset[str]
    has_macro_blocks: bool
    scans_tool_calls: bool
    reasoning: ReasoningRules | None
    # What stands around the latest summary, if that is scanned.
    summary_template: str | None
    # The scanned texts of `/inject`.
    injects: tuple[str, ...]
    # Which entries similarity can add: "", "vectorized" or "all".
    vector_search: str
    # Entries that an extension wrote during the chat, with the last message that they are missing at.
    written_after: dict[EntryId, int] = field(default_factory=dict)
    extension_effects: dict[EntryId, ExtensionEffect] = field(default_factory=dict)
    # All texts of `/inject` as they go into the prompt, and where the summary goes.
    injections: tuple[Injection, ...] = ()
    summary_place: InChat | Marker | None = None
    # These two are only for explanations. Tags go by id.
    unscanned_injects: tuple[str, ...] = ()
    tag_names: dict[str, str] = field(default_factory=dict)
    # True for the next reply alone.
    variables_are_current: bool = False
    inserter: Inserter | None = None
    wrapper: Wrapper | None = None

    @property
    def book_names(self) -> list[str]:
        return list(filter(None, [self.chat_book, self.persona.book, *self.speaker.books, *self.global_books]))

    def equals(self, other: "Setup") -> bool:
        return self is other or vars(self) == vars(other)

    def scans_as(self, other: "Setup") -> bool:
        """Whether the two differ in nothing but how the prompt is laid out."""
        return self is other or vars(self) == vars(other) | {"preset": self.preset}

    def content_of(self, entry: Entry) -> str:
        return self.wrapper.wrap(entry) if self.wrapper else entry.content

    @property
    def texts(self) -> dict[str, str]:
        """The card's fields and the persona's description."""
        return {"persona description": trim(self.persona.description), **self.speaker.texts}


class InjectedText(NamedTuple):
    text: str
    source: str
    # If it may not have been there: whether it probably was.
    is_sure: bool = True
    is_likely: bool = True


AUTHORS_NOTE, CARD_NOTE, PERSONA = "Author's Note", "character's note", "persona description"
SUMMARY, INJECT, QUIET_PROMPT = "summary", "text of /inject", "summary prompt"


class Occasion(NamedTuple):
    """What sets a scan apart from others of its setup, besides its history."""

    trigger: str = "normal"
    model: str = ""
    # The latest summary. With two it may have been either, and the first is the best guess.
    summaries: tuple[str, ...] = ()
    # The instruction of a quiet generation.
    prompt: str = ""
    # The page may just have been loaded.
    is_after_pause: bool = False
    # If it was recorded: all the text that was scanned besides the history.
    injected: tuple[InjectedText, ...] | None = None


class Evidence(NamedTuple):
    """What a record or the chat's backups show of a scan. What they do not show is None."""

    record: Record | None = None
    # The length of its history; and its newest messages, oldest first, if they are not as the file has them now.
    length: int | None = None
    messages: tuple[Message, ...] | None = None
    timers_before: SavedTimers | None = None
    timers_after: SavedTimers | None = None
    # The messages that stand where the record's fingerprint was taken, newest first.
    fingerprinted: Sequence[Message] | None = None
    # The chat's variables, in the backups on both sides of the scan.
    variables: tuple[dict[str, Any], ...] = ()

    @property
    def is_edited(self) -> bool:
        """Worked out when asked: it matters only where the record and the rules differ, or a backup has the text."""
        if self.record is None or self.fingerprinted is None:
            return False
        return checksum("\x01".join([message.text for message in self.fingerprinted])) != self.record.read[1]


class PlannedScan(NamedTuple):
    # A scan that leaves no reply has the swipe -1, and the number of the first message that it does not read.
    turn: Turn
    setup: Setup
    occasion: Occasion
    # Under today's settings; and under those that may have applied instead, if a change was made about then.
    today: Setup
    other: Setup | None = None
    # The books of its time, if they are not today's.
    shelf: Shelf | None = None
    evidence: Evidence | None = None
    # Its swipe came of the same request as the one before, and so of the same scan.
    is_repeat: bool = False

    @property
    def is_reply(self) -> bool:
        return self.turn.swipe >= 0


class UnknownBook(NamedTuple):
    """A book whose version at the time of a reply is not known."""

    name: str
    sentence: str
    is_gone: bool
    # Its present text stands in. Otherwise the likeliest of its kept versions does.
    is_as_today: bool


class Interlude(NamedTuple):
    """Two or more messages with no reply between them.

    SillyTavern drops the timers of a deleted reply only if the chat is no longer at the next scan. Here it is longer.
    """

    # The generation that follows.
    turn: Turn
    # The user's messages among them, but for the last.
    unanswered: tuple[int, ...]
    # The message that came after time enough for another exchange, if one did.
    long_pause_before: int | None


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
    # Linked books that an extension keeps out of the scan, each with a sentence that says so.
    suppressed_books: dict[str, str] = field(default_factory=dict)
    # Problems with the files, and guesses that the replay rests on.
    warnings: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    # Extensions that change the scan in ways that the replay does not follow.
    not_modelled: tuple[str, ...] = ()
    # How settings or entries differ from the files, spelled as for --set.
    alterations: tuple[str, ...] = ()
    # The name of every persona that the settings have, for leaving out of what is shared.
    personas: tuple[str, ...] = ()
    # For a book's name: the copies of it that are not scanned, each with where it is. They are read when asked for.
    other_copies: Callable[[str], list[tuple[str, Book]]] = _no_copies
    # The model that the settings name today.
    model: str = ""
    # `scans` tells what each reply did get, by the evidence of its time. These are the scans for what it would get now,
    # if they are others; `is_now` is true of the story that is made from it.
    scans_now: tuple[PlannedScan, ...] | None = None
    is_now: bool = False
    # For a generation: each thing that it rests on and that the files show to have changed, or to be missing.
    gaps: dict[Turn, tuple[str, ...]] = field(default_factory=dict)
    # These are kept apart from the gaps, since most replies of most chats have them.
    unknown_books: dict[Turn, tuple[UnknownBook, ...]] = field(default_factory=dict)
    # Replies whose time shows that they were regenerated or continued, if nothing tells which.
    redone: tuple[Turn, ...] = ()
    # The runs of messages without a reply that no record or backup covers.
    interludes: tuple[Interlude, ...] = ()
    # By SillyTavern's own note in the chat or a backup: how many messages a reply's request held.
    messages_in_context: dict[Turn, int] = field(default_factory=dict)
    # The replies whose Author's Note no backup shows, each with whether the note was seen to change in this chat.
    unknown_notes: dict[Turn, bool] = field(default_factory=dict)

    @property
    def now(self) -> "Story":
        """The story with today's books and messages throughout."""
        return self if self.is_now else self._now

    @cached_property
    def _now(self) -> "Story":
        return replace(
            self, scans=self.scans_now or self.scans, scans_now=None, is_now=True, gaps={}, unknown_books={},
            redone=(), interludes=(), messages_in_context={}, unknown_notes={},
        )  # fmt: skip

    def gaps_of(self, scan: PlannedScan) -> tuple[str, ...]:
        """What is not known of a scan, with the gap that only a record's fingerprint shows."""
        gaps = (*(book.sentence for book in self.unknown_books.get(scan.turn, ())), *self.gaps.get(scan.turn, ()))
        if scan.evidence and scan.evidence.is_edited:
            return (*gaps, "A message that it scanned has been edited or deleted since.")
        return gaps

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
            turn, setup, occasion, today, other, *rest = scan
            return PlannedScan._make((turn, once(setup), occasion, once(today), other and once(other), *rest))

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
