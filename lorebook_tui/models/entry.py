"""Lorebooks and their entries."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.models.field_types import (
    DURATION,
    LEVEL,
    PERCENT,
    SWITCH,
    TEXT,
    WORDS,
    Field,
    FieldType,
    choice_of,
    fields_of,
    menu,
    or_global,
    texts,
    whole,
)
from lorebook_tui.models.javascript import is_set, to_number

Uid = int | float | str


class EntryId(NamedTuple):
    book: str
    uid: Uid


UNNAMED = "(unnamed)"
ACTIVATE, DONT_ACTIVATE = "@@activate", "@@dont_activate"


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


def _character_filter(value: Any) -> CharacterFilter | None:
    if not isinstance(value, dict):
        return None
    return CharacterFilter(texts(value.get("names")), texts(value.get("tags")), is_set(value.get("isExclude")))


def _filter_as_typed(value: Any, text: str) -> Any:
    if value is not None and not isinstance(value, dict):
        raise ValueError
    return value


class Position(IntEnum):
    BEFORE_CARD, AFTER_CARD, NOTE_TOP, NOTE_BOTTOM, AT_DEPTH, BEFORE_EXAMPLES, AFTER_EXAMPLES, OUTLET = range(8)


_POSITION = menu("↑Char", "↓Char", "↑AN", "↓AN", "@D", "↑EM", "↓EM", "Outlet")._replace(
    read=lambda value: int(value) if type(value) in (int, float) and value in range(len(Position)) else None
)
_FILTER = FieldType('null, or JSON such as {"names": ["Mira"]}', _character_filter, _filter_as_typed)
_LOGIC, _ROLE = menu("AND ANY", "NOT ALL", "NOT ANY", "AND ALL"), menu("system", "user", "assistant")
_TRIGGERS = choice_of("normal", "continue", "impersonate", "swipe", "regenerate", "quiet")
_OWN_SWITCH, _OWN_DEPTH = or_global(SWITCH), or_global(whole(0, 1000, absent=None))
# SillyTavern compares this one with true, so unlike other switches it is off when it holds a word.
_OFF_SWITCH = SWITCH._replace(read=lambda value: to_number(value) == 1)
_ORDER, _WEIGHT, _DEPTH = whole(-(10**9), absent=None), whole(0, absent=100), whole(0, absent=4)
# How a card's entry spells a field that it keeps under `extensions`.
_SAME, _SNAKE = "same", "snake case"


def _row(name: str, kind: FieldType, default: Any, label: str, meaning: str, card: str = "", needs: str = "") -> Any:
    in_card = {_SAME: name, _SNAKE: re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)}.get(card, "")
    return field(metadata={"row": Field(name, kind, default, label, meaning, needs, in_card)})


def _source(name: str, label: str, source: str) -> Any:
    EXTRA_SOURCES[name] = source
    return _row(name, SWITCH, False, f"Match {label}", f"also scan the {source}", _SNAKE)


# The switches that make an entry scan more than the chat, in the order their texts are scanned.
EXTRA_SOURCES: dict[str, str] = {}


@dataclass(slots=True, init=False, eq=False, repr=False)
class Entry:
    """A typed view of one entry, and the one table of entry fields: for reading, --set, the screens and wording.

    Entries compare by identity: an edited entry is another object, just as it gets another hash.
    """

    book: str
    uid: Uid
    id: EntryId
    timer_key: str
    # Its title, or else its first key. Its book adds the uid where that does not tell it from another.
    name: str
    # As stored, since SillyTavern's timers hash it.
    fields: dict[str, Any]
    decorators: tuple[str, ...]
    has_sticky: bool
    has_cooldown: bool
    is_timed: bool
    chance: float
    extra_sources: tuple[str, ...]

    # fmt: off
    sticky: float = _row("sticky", DURATION, None, "Sticky", "messages that it stays for once activated", _SAME)
    cooldown: float = _row("cooldown", DURATION, None, "Cooldown", "messages before it can activate again", _SAME)
    delay: float = _row("delay", DURATION, None, "Delay", "messages that the chat needs first", _SAME)
    keys: tuple[str, ...] = _row("key", WORDS, [], "Primary Keywords", "any one of them activates it")
    secondary_keys: tuple[str, ...] = _row(
        "keysecondary", WORDS, [], "Optional Filter", "secondary keys", needs="selective")
    logic: float = _row("selectiveLogic", _LOGIC, 0, "Logic", "AND ANY, NOT ALL, NOT ANY or AND ALL", _SAME)
    scan_depth: float | None = _row("scanDepth", _OWN_DEPTH, None, "Scan Depth", "messages searched for keys", _SNAKE)
    order: float | None = _row("order", _ORDER, 100, "Order", "higher is budgeted first")
    constant: bool = _row("constant", SWITCH, False, "Constant", "active without a key")
    disabled: bool = _row("disable", _OFF_SWITCH, False, "Disabled", "switched off")
    probability: float = _row("probability", PERCENT, 100, "Trigger %", "percent chance", _SAME, "useProbability")
    case_sensitive: bool | None = _row(
        "caseSensitive", _OWN_SWITCH, None, "Case-Sensitive", "keys match in this letter case only", _SNAKE)
    whole_words: bool | None = _row(
        "matchWholeWords", _OWN_SWITCH, None, "Whole Words", "keys do not match inside longer words", _SNAKE)
    exclude_recursion: bool = _row(
        "excludeRecursion", SWITCH, False, "Non-recursable", "other entries cannot trigger it", _SNAKE)
    prevent_recursion: bool = _row(
        "preventRecursion", SWITCH, False, "Prevent further recursion", "it triggers no other entry", _SNAKE)
    recursion_level: float = _row(
        "delayUntilRecursion", LEVEL, 0, "Delay until recursion", "activates only in a recursion pass", _SNAKE)
    ignore_budget: bool = _row("ignoreBudget", SWITCH, False, "Ignore budget", "the budget cannot cut it", _SNAKE)
    group: str = _row("group", TEXT, "", "Inclusion Group", "one entry of a group is sent", _SAME)
    group_override: bool = _row("groupOverride", SWITCH, False, "Prioritize", "wins its group by Order", _SNAKE)
    group_weight: float = _row("groupWeight", _WEIGHT, 100, "Group Weight", "weight in its group's draw", _SNAKE)
    group_scoring: bool | None = _row(
        "useGroupScoring", _OWN_SWITCH, None, "Group Scoring", "its group goes by keys found", _SNAKE)
    triggers: tuple[str, ...] = _row(
        "triggers", _TRIGGERS, [], "Filter to Generation Triggers", "such as normal, swipe", _SAME)
    character_filter: CharacterFilter | None = _row(
        "characterFilter", _FILTER, None, "Filter to Characters or Tags", "null lifts the filter")
    selective: bool = _row("selective", SWITCH, True, "Selective", "the Optional Filter counts")
    uses_probability: bool = _row("useProbability", SWITCH, True, "Use Probability", "Trigger % counts", _SAME)
    vectorized: bool = _row("vectorized", SWITCH, False, "Vectorized", "can also be found by similarity", _SAME)
    # None if it has no valid one; it is then activated but not inserted.
    position: int | None = _row("position", _POSITION, 0, "Position", "where it is inserted", _SAME)
    depth: float = _row("depth", _DEPTH, 4, "Depth", "where @D inserts it; not Scan Depth", _SAME)
    role: float = _row("role", _ROLE, 0, "Role", "at @D: system, user or assistant", _SAME)
    outlet: str = _row("outletName", TEXT, "", "Outlet Name", "for the position Outlet", _SNAKE)
    automation_id: str = _row("automationId", TEXT, "", "Automation ID", "runs a Quick Reply", _SNAKE)
    # Without its directives.
    content: str = _row("content", TEXT, "", "Content", "the text sent to the model")
    comment: str = _row("comment", TEXT, "", "Title/Memo", "its name")
    scans_persona: bool = _source("matchPersonaDescription", "Persona Description", "persona description")
    scans_description: bool = _source("matchCharacterDescription", "Character Description", "card description")
    scans_personality: bool = _source("matchCharacterPersonality", "Character Personality", "card personality")
    scans_card_note: bool = _source("matchCharacterDepthPrompt", "Character's Note", "character's note")
    scans_scenario: bool = _source("matchScenario", "Scenario", "scenario")
    scans_creator_notes: bool = _source("matchCreatorNotes", "Creator's Notes", "creator notes")
    # fmt: on

    def __init__(self, book: str, uid: Uid, fields: dict[str, Any]) -> None:
        get = fields.get
        for attribute, name, read, absent in _READERS:
            value = get(name)
            setattr(self, attribute, absent if value is None else read(value))
        self.book = book
        self.uid = uid
        self.id = entry_id(book, uid)
        self.timer_key = f"{book}.{uid}"
        self.fields = fields
        self.decorators, self.content = split_directives(self.content)
        self.selective = self.selective and bool(self.secondary_keys)
        # The text "0" is set too, and starts a timer of no length.
        self.has_sticky = bool(get("sticky")) and to_number(get("sticky")) is not None
        self.has_cooldown = bool(get("cooldown")) and to_number(get("cooldown")) is not None
        self.is_timed = self.has_sticky or self.has_cooldown
        self.name = self.comment if self.has_a_title else next(filter(str.strip, self.keys), f"UID {uid}")
        self.chance = self.probability if self.uses_probability else 100
        self.extra_sources = tuple([source for switch, source in EXTRA_SOURCES.items() if is_set(get(switch))])

    @property
    def has_a_title(self) -> bool:
        return self.comment.strip() not in ("", UNNAMED)

    @property
    def address(self) -> str:
        return address(self.id)

    @property
    def strategy(self) -> str:
        if self.constant:
            return "constant"
        return "vectorized" if self.vectorized else "normal"

    def __repr__(self) -> str:
        return f"<Entry {self.address}>"

    def has_words(self, words: list[str]) -> bool:
        """Whether the entry has all the words of a filter, which are case-folded."""
        text = " ".join([self.name, self.address, *self.keys, self.content]).casefold()
        return all(word in text for word in words)

    def distance_from(self, words: list[str]) -> int:
        """Among a filter's matches: its very name comes first, then a part of its name, then the rest."""
        name = self.name.casefold()
        if name.split() == words:
            return 0
        return 1 if all(word in name for word in words) else 2


# By attribute, and by the name in the file.
FIELD_OF = fields_of(Entry)
ENTRY_FIELDS = {row.name: row for row in FIELD_OF.values()}
_READERS = [(attribute, row.name, row.type.read, row.type.read(None)) for attribute, row in FIELD_OF.items()]


class Download(NamedTuple):
    """What a book's file has beside its entries, and what SillyTavern's import makes of it."""

    # The scan settings that the book asks for, by the card format's names. SillyTavern ignores them.
    own_settings: tuple[tuple[str, Any], ...] = ()
    # We convert this shape, but SillyTavern imports it as it is, or refuses it.
    is_imported_dead: bool = False
    is_refused: bool = False
    # The name and the texts of the card that it is in.
    card_name: str = ""
    card_texts: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Book:
    name: str
    entries: tuple[Entry, ...]
    path: Path | None = None
    # The whole file in SillyTavern's own format. It holds each entry's `fields`, unless a what-if has edited it.
    document: dict[str, Any] = field(default_factory=dict)
    # When its file was last written, in seconds since the epoch.
    saved_at: float | None = None
    # Rebuilt from snapshots, so without secondary keys, cooldown, delay or the disabled flag.
    stand_in: bool = False
    download: Download = Download()

    def __post_init__(self) -> None:
        untitled = [entry for entry in self.entries if not entry.has_a_title and entry.keys]
        first_keys = Counter(entry.keys[0] for entry in untitled)
        for entry in untitled:
            if first_keys[entry.keys[0]] > 1:
                entry.name = f"{entry.keys[0]} (UID {entry.uid})"


class Shelf:
    """Books as they stood at one time."""

    def __init__(self, books: dict[str, Book]) -> None:
        self.books = books

    @cached_property
    def entries(self) -> dict[EntryId, Entry]:
        return {entry.id: entry for book in self.books.values() for entry in book.entries}

    @cached_property
    def by_timer_key(self) -> dict[str, Entry]:
        return {entry.timer_key: entry for entry in self.entries.values()}


def entry_id(book: str, uid: Uid) -> EntryId:
    """To SillyTavern the uids 1 and "1" are the same."""
    if isinstance(uid, str) and uid.isascii() and uid.isdecimal() and len(uid) < 19 and str(int(uid)) == uid:
        return EntryId(book, int(uid))
    return EntryId(book, uid)


def address(identity: EntryId) -> str:
    """`Book/uid`, as the command line takes it."""
    return f"{identity.book}/{identity.uid}"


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


class Twins:
    """The replay knows an unchanged entry by its identity, so those of other versions of its book are kept."""

    def __init__(self, *others: Book | None) -> None:
        self._known = [{entry.uid: entry for entry in other.entries} for other in others if other]

    def take(self, uid: Uid, fields: dict[str, Any]) -> Entry | None:
        for known in self._known:
            twin = known.pop(uid, None)
            if twin and _as_hashed(twin.fields) == _as_hashed(fields):
                return twin
        return None


def _as_hashed(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [pair for pair in fields.items() if pair[0] not in ("uid", "world")]


def with_old_entries(book: Book, other: Book | None) -> Book:
    if other is None or other is book:
        return book
    twins = Twins(other)
    return replace(book, entries=tuple([twins.take(entry.uid, entry.fields) or entry for entry in book.entries]))


def position_label(entry: Entry) -> str:
    return "no position" if entry.position is None else FIELD_OF["position"].type.label_of(entry.position)
