"""The parts of SillyTavern's settings that decide a scan. Nothing else is kept, so no secret can be shown."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple


@dataclass(frozen=True)
class ScanSettings:
    """The defaults are those that SillyTavern falls back on when a key is absent."""

    depth: int = 2
    budget: float = 25
    budget_cap: int = 0
    include_names: bool = True
    recursive: bool = False
    case_sensitive: bool = False
    match_whole_words: bool = False
    use_group_scoring: bool = False
    min_activations: int = 0
    min_activations_depth_max: int = 0
    max_recursion_steps: int = 0
    character_strategy: int = 1
    # None when the settings do not say; then only `budget_cap` limits the lore.
    context: int | None = None
    response_length: int = 0
    scan_note: bool = False
    # "count" takes hidden messages to have been hidden later; "skip" leaves them out of every scan.
    hidden: str = "count"

    @property
    def token_budget(self) -> int | None:
        if self.context is None:
            return self.budget_cap or None
        share = max(1, int(self.budget * (self.context - self.response_length) / 100 + 0.5))
        return min(share, self.budget_cap) if self.budget_cap > 0 else share


FRESH_INSTALL = ScanSettings(recursive=True, match_whole_words=True)


class Tokenizer(NamedTuple):
    # "bytes" or "characters" for SillyTavern's estimate, the name of an OpenAI table, or "unknown".
    method: str = "unknown"
    # Tokens that a chat-completion API adds to every count.
    overhead: int = 0


class RegexScript(NamedTuple):
    name: str
    find: str
    replace: str
    trim: tuple[str, ...]
    on_user: bool
    on_others: bool
    min_depth: float | None
    max_depth: float | None
    # 1 expands macros in `find`; 2 also escapes what they expand to.
    substitute: int


@dataclass(frozen=True)
class TrackerModule:
    id: str = "default"
    last: int = 1
    header: str = "Tracker:"
    role: str = "user"
    as_character: bool = False
    preset: str = "default"


@dataclass(frozen=True)
class TrackerSettings:
    version: int = 1
    modules: tuple[TrackerModule, ...] = ()
    # On a text-completion API, version 2 appends a tracker to its message when their roles match.
    merges: bool = False

    def with_last(self, last: int) -> "TrackerSettings":
        return replace(self, modules=tuple(replace(module, last=last) for module in self.modules))


class CardNote(NamedTuple):
    """A per-character Author's Note. `position`: 0 replaces the chat's note, 1 goes before it, 2 after."""

    text: str
    position: int


@dataclass(frozen=True)
class AuthorsNote:
    text: str = ""
    interval: int = 1
    by_card: dict[str, CardNote] = field(default_factory=dict)

    def is_due(self, user_messages: int) -> bool:
        return self.interval == 1 or (self.interval > 0 and user_messages > 0 and user_messages % self.interval == 0)

    def text_for(self, card_stem: str) -> str:
        own = self.by_card.get(card_stem)
        if own is None:
            return self.text
        return {1: f"{own.text}\n{self.text}", 2: f"{self.text}\n{own.text}"}.get(own.position, own.text)
