"""Lorebooks and their entries."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from lorebook_tui.models.javascript import is_set, number_or, to_number, to_text

Uid = int | float | str
EntryId = tuple[str, Uid]

UNNAMED = "(unnamed)"
ACTIVATE, DONT_ACTIVATE = "@@activate", "@@dont_activate"
# The switches that make an entry scan more than the chat, in the order their texts are scanned.
EXTRA_SOURCES = {
    "matchPersonaDescription": "persona description",
    "matchCharacterDescription": "card description",
    "matchCharacterPersonality": "card personality",
    "matchCharacterDepthPrompt": "character's note",
    "matchScenario": "scenario",
    "matchCreatorNotes": "creator notes",
}


class Logic(IntEnum):
    """How secondary keys count."""

    ANY = 0
    NOT_ALL = 1
    NONE = 2
    ALL = 3


class CharacterFilter(NamedTuple):
    names: tuple[str, ...]
    tags: tuple[str, ...]
    excludes: bool


class Entry:
    """A typed view of one entry. `fields` stays as stored, since SillyTavern's timers hash it.

    Entries compare by identity: an edited entry is another object, just as it gets another hash.
    """

    def __init__(self, book: str, uid: Uid, fields: dict[str, Any]) -> None:
        get = fields.get
        self.book = book
        self.uid = uid
        self.id = entry_id(book, uid)
        self.timer_key = f"{book}.{uid}"
        self.fields = fields
        self.comment = to_text(get("comment"))
        self.decorators, self.content = split_directives(to_text(get("content")))
        self.keys = texts(get("key"))
        self.secondary_keys = texts(get("keysecondary"))
        self.selective = is_set(get("selective")) and bool(self.secondary_keys)
        self.logic = number_or(get("selectiveLogic"), Logic.ANY)
        self.disabled = is_set(get("disable"))
        self.constant = is_set(get("constant"))
        self.vectorized = is_set(get("vectorized"))
        self.order = to_number(get("order"))
        self.sticky = number_or(get("sticky"), 0)
        self.cooldown = number_or(get("cooldown"), 0)
        # The text "0" is set too, and starts a timer of no length.
        self.has_sticky = bool(get("sticky")) and to_number(get("sticky")) is not None
        self.has_cooldown = bool(get("cooldown")) and to_number(get("cooldown")) is not None
        self.delay = number_or(get("delay"), 0)
        self.scan_depth = to_number(get("scanDepth"))
        self.case_sensitive = _own_choice(get("caseSensitive"))
        self.whole_words = _own_choice(get("matchWholeWords"))
        self.group_scoring = _own_choice(get("useGroupScoring"))
        self.extra_sources = tuple(name for switch, name in EXTRA_SOURCES.items() if is_set(get(switch)))
        self.triggers = texts(get("triggers"))
        self.character_filter = _character_filter(get("characterFilter"))
        self.recursion_level = number_or(get("delayUntilRecursion"), 0)
        self.exclude_recursion = is_set(get("excludeRecursion"))
        self.prevent_recursion = is_set(get("preventRecursion"))
        self.group = to_text(get("group"))
        self.group_override = is_set(get("groupOverride"))
        self.group_weight = number_or(get("groupWeight"), 100)
        self.chance = number_or(get("probability"), 0) if is_set(get("useProbability")) else 100
        self.ignore_budget = is_set(get("ignoreBudget"))

    @property
    def name(self) -> str:
        return display_name(self.comment, self.keys, self.uid)

    @property
    def address(self) -> str:
        return address(self.id)

    @property
    def strategy(self) -> str:
        return "constant" if self.constant else "vectorized" if self.vectorized else "normal"

    def is_delayed(self, clock: int) -> bool:
        return clock < self.delay

    def __repr__(self) -> str:
        return f"<Entry {self.address}>"


@dataclass(frozen=True)
class Book:
    name: str
    entries: tuple[Entry, ...]
    # Rebuilt from snapshots, so without secondary keys, cooldown, delay or the disabled flag.
    stand_in: bool = False


def entry_id(book: str, uid: Uid) -> EntryId:
    """To SillyTavern the uids 1 and "1" are the same."""
    if isinstance(uid, str) and uid.isascii() and uid.isdecimal() and len(uid) < 19 and str(int(uid)) == uid:
        return book, int(uid)
    return book, uid


def address(identity: EntryId) -> str:
    """`Book/uid`, as the command line takes it."""
    return f"{identity[0]}/{identity[1]}"


def display_name(comment: str, keys: tuple[str, ...], uid: Uid) -> str:
    if comment.strip() and comment != UNNAMED:
        return comment
    return f"{UNNAMED} {keys[0] if keys else uid}"


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(to_text, value)) if isinstance(value, list) else ()


def to_uid(value: Any, fallback: Uid) -> Uid:
    if isinstance(value, str):
        return value
    number = to_number(value)
    return fallback if number is None else number


def split_directives(content: str) -> tuple[tuple[str, ...], str]:
    """The known `@@` lines that lead the content, and the content without any such lines."""
    if not content.startswith("@@"):
        return (), content
    lines = content.split("\n")
    known: list[str] = []
    after_unknown = False
    for number, line in enumerate(lines):
        if not line.startswith("@@"):
            return tuple(known), "\n".join(lines[number:])
        is_fallback = line.startswith("@@@")
        if is_fallback and not after_unknown:
            continue
        directive = line[1:] if is_fallback else line
        after_unknown = not directive.startswith((ACTIVATE, DONT_ACTIVATE))
        if not after_unknown:
            known.append(directive)
    return tuple(known), content


def _own_choice(value: Any) -> bool | None:
    return None if value is None else is_set(value)


def _character_filter(value: Any) -> CharacterFilter | None:
    if not isinstance(value, dict):
        return None
    return CharacterFilter(texts(value.get("names")), texts(value.get("tags")), is_set(value.get("isExclude")))
