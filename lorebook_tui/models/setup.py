"""Everything that a scan reads, apart from messages and entries."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.insertion import Inserter
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.preset import InChat, Injection, Marker, Preset
from lorebook_tui.models.settings import AuthorsNote, DisplayRules, ReasoningRules, RegexScript, ScanSettings, Tokenizer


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
    # Every message is shown by today's settings, so these are today's in every setup.
    display: DisplayRules = DisplayRules()  # noqa: RUF009 - a tuple cannot change
    # Message Limit spares a scan that leaves no reply, unless it is told otherwise.
    limits_quiet_scans: bool = False
    # Linked books that an extension keeps out of the scan, each with a sentence that says so.
    suppressed_books: dict[str, str] = field(default_factory=dict)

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
