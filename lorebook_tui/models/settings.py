"""The parts of SillyTavern's settings that decide a scan. Nothing else is kept, so no secret can be shown."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from lorebook_tui.models.field_types import COUNT, PERCENT, SWITCH, Field, FieldType, fields_of, menu, one_of, whole
from lorebook_tui.models.preset import InChat, Marker

# No scan reads more messages than this.
MAX_DEPTH = 1000


def _row(kind: FieldType, default: Any, label: str, meaning: str) -> Any:
    return field(default=default, metadata={"row": Field("", kind, default, label, meaning)})


_STRATEGY = menu("Sorted Evenly", "Character Lore First", "Global Lore First")


@dataclass(frozen=True)
class ScanSettings:
    """The one table of scan settings. The defaults are those that SillyTavern falls back on when a key is absent."""

    depth: int = _row(whole(0, MAX_DEPTH), 2, "Scan Depth", "messages searched for keys")
    budget: float = _row(PERCENT, 25, "Context %", "share of the context that lore may use")
    budget_cap: int = _row(COUNT, 0, "Budget Cap", "most tokens that lore may use; 0 is no cap")
    recursive: bool = _row(SWITCH, False, "Recursive Scan", "entries can trigger entries")
    max_recursion_steps: int = _row(COUNT, 0, "Max Recursion Steps", "most passes; 0 is no limit")
    min_activations: int = _row(COUNT, 0, "Min Activations", "look further back until this many are active")
    min_activations_depth_max: int = _row(COUNT, 0, "Max Depth", "how far back that may go; 0 is no limit")
    include_names: bool = _row(SWITCH, True, "Include Names", "speakers' names are scanned")
    case_sensitive: bool = _row(SWITCH, False, "Case-sensitive", "keys match in their letter case only")
    match_whole_words: bool = _row(SWITCH, False, "Match Whole Words", "keys do not match inside longer words")
    use_group_scoring: bool = _row(SWITCH, False, "Use Group Scoring", "groups go by keys found")
    character_strategy: int = _row(_STRATEGY, 1, "Insertion Strategy", "whose books are budgeted first")
    # None when the settings do not say; then only `budget_cap` limits the lore.
    context: int | None = _row(whole(1), None, "Context Size", "in tokens")
    response_length: int = _row(COUNT, 0, "Max Response Length", "tokens kept for the reply")
    scan_note: bool = _row(SWITCH, False, "Scan the Author's Note", "its box Include in World Info Scanning")
    message_limit: int = _row(COUNT, 0, "Message Limit", "messages that this extension leaves; 0 is off")
    # "count" takes hidden messages to have been hidden later; "skip" leaves them out of every scan.
    hidden: str = _row(one_of("count", "skip"), "count", "Hidden messages", "count or skip: whether they were scanned")

    @property
    def token_budget(self) -> int | None:
        if self.context is None:
            return self.budget_cap or None
        share = max(1, int(self.budget * (self.context - self.response_length) / 100 + 0.5))
        return min(share, self.budget_cap) if self.budget_cap > 0 else share


SCAN_SETTINGS = {name: row._replace(name=name) for name, row in fields_of(ScanSettings).items()}
FRESH_INSTALL = ScanSettings(recursive=True, match_whole_words=True)


class TokenizerFile(Protocol):
    def load(self) -> Callable[[str], int]:
        """A function that counts a text's tokens. Raises InputError."""


class Tokenizer(NamedTuple):
    # "bytes" or "characters" for SillyTavern's estimate, the name of an OpenAI table or of one of the install's
    # tokenizers, or "unknown".
    method: str = "unknown"
    # Tokens that a chat-completion API adds to every count.
    overhead: int = 0
    file: TokenizerFile | None = None
    # The tokenizer that SillyTavern could not fetch, if this one counts in its place.
    in_place_of: str = ""


class Placement(IntEnum):
    """What a regex script applies to."""

    USER, OTHERS, COMMAND, LORE, REASONING = 1, 2, 3, 5, 6


class ReasoningRules(NamedTuple):
    """How the newest reasoning blocks are put before their messages."""

    most: int
    prefix: str
    suffix: str


class RegexScript(NamedTuple):
    name: str
    find: str
    replace: str
    trim: tuple[str, ...]
    placements: frozenset[float | None]
    min_depth: float | None
    max_depth: float | None
    # 1 expands macros in `find`; 2 also escapes what they expand to.
    substitute: int


class DisplayRules(NamedTuple):
    """The settings that decide how SillyTavern's page shows a message."""

    # Those with Alter Chat Display.
    scripts: tuple[RegexScript, ...] = ()
    encodes_tags: bool = False
    mends_markdown: bool = False
    shows_names: bool = False
    reasoning_tags: tuple[str, ...] = ("<think>", "</think>")


class CardNote(NamedTuple):
    """A per-character Author's Note. `position`: 0 replaces the chat's note, 1 goes before it, 2 after."""

    text: str
    position: int


@dataclass(frozen=True)
class AuthorsNote:
    text: str = ""
    interval: int = 1
    place: InChat | Marker | None = InChat(4)
    # Its Insertion Frequency is the one that new chats start with.
    is_default_interval: bool = True
    by_card: dict[str, CardNote] = field(default_factory=dict)

    def is_due(self, user_messages: int) -> bool:
        return self.interval == 1 or (self.interval > 0 and user_messages > 0 and user_messages % self.interval == 0)

    def text_for(self, card_stem: str) -> str:
        own = self.by_card.get(card_stem)
        if own is None:
            return self.text
        return {1: f"{own.text}\n{self.text}", 2: f"{self.text}\n{own.text}"}.get(own.position, own.text)


class StoredSettings(Hashable, Protocol):
    """What is asked of a settings.json once its setups have been made, above all by the extensions' hooks."""

    def extension(self, name: str) -> dict[str, Any]: ...

    def running(self, name: str) -> dict[str, Any]: ...

    def names_another_model(self, api: str, model: str) -> bool: ...

    @property
    def api(self) -> str: ...

    @property
    def disabled_extensions(self) -> Sequence[str]: ...

    @property
    def about_extensions(self) -> Hashable:
        """A value that is equal for two copies of the settings if they tell the extensions the same."""
