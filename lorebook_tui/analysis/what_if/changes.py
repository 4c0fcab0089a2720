"""What-if: changes to entries and settings, made in memory only."""

import functools
import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from lorebook_tui.analysis.selection import nearest_word, require_entry
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, address
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.extension import message_inserter
from lorebook_tui.models.field_types import COUNT, TEXT, Field, one_of, spell_value, texts
from lorebook_tui.models.javascript import join_surrogates, looks_like_regex, trim, unicode_escape
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import is_sentence, listed, one_line, quoted

INSERTED = Field("trackers", COUNT, 1, "Trackers", f"{message_inserter().name} snapshots injected")
# What --set takes besides the scan settings.
SETTINGS = SCAN_SETTINGS | {
    INSERTED.name: INSERTED,
    "settings": Field("settings", one_of("then", "today"), "then", "Settings of", "then (from backups) or today"),
    "books": Field("books", one_of("today"), "", "Books of", "today: what each reply would get now"),
    "user": Field("user", TEXT, "", "Persona name", "the name that {{user}} stands for"),
}
OTHER_NAMES = {"keys": "key", "secondary_keys": "keysecondary", "disabled": "disable", "scan_depth": "scanDepth"}


# After this prefix, `\uXXXX` stands for a character. No book's name can hold a colon.
_CODED = "u:"
_UNSAFE_ANYWHERE = re.compile("[\x00-\x1f]")
_UNSAFE_ON_WINDOWS = re.compile('[$`"%!^&|<>\\\\\u201c-\u201e]')


class Change(NamedTuple):
    # None for a setting.
    entry: EntryId | None
    name: str
    # Spelled as on the command line.
    value: str
    # For keys that are added or removed: the list before. Keys that the book has gained or lost since stay so.
    base: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return f"{address(self.entry)}.{self.name}={self.value}" if self.entry else f"{self.name}={self.value}"

    @property
    def field(self) -> Field:
        return (ENTRY_FIELDS if self.entry else SETTINGS)[self.name]

    @property
    def parsed(self) -> Any:
        return self.field.type.parse(self.value)

    @property
    def added_keys(self) -> list[str]:
        """Empty unless adding Primary Keywords is all that it does."""
        is_addition = self.name == "key" and self.base is not None and tuple(self.parsed[: len(self.base)]) == self.base
        return self.parsed[len(self.base or ()) :] if is_addition else []

    @property
    def stackable(self) -> list[str]:
        """As --set takes it, so that it spares the keys that other changes add or remove."""
        if self.entry is None or self.base is None:
            return [str(self)]
        new = self.parsed
        edits = {"+": [key for key in new if key not in self.base], "-": [key for key in self.base if key not in new]}
        return [
            f"{address(self.entry)}.{self.name}{sign}={spell_value(keys)}" for sign, keys in edits.items() if keys
        ] or [str(self)]

    def applied_to(self, present: Any) -> Any:
        new = self.parsed
        if self.base is None or self.base == (now := texts(present)):
            return new
        kept = [key for key in now if key in new or key not in self.base]
        return [*kept, *(key for key in new if key not in self.base and key not in kept)]


def make_change(entry: Entry | None, name: str, value: Any) -> Change:
    base = texts(entry.fields.get(name)) if entry and isinstance(value, list) else None
    return Change(entry.id if entry else None, name, spell_value(value), base)


def as_flags(changes: Sequence[Change], story: Story | None = None) -> str:
    """Ready to paste into this system's shell."""
    return " ".join(f"--set {quote_for_shell(text, os.name == 'nt')}" for text in assignments_of(changes, story))


def quote_for_shell(text: str, is_windows: bool) -> str:
    """PowerShell and cmd have no quoting in common, so what either would act on is written as a code."""
    unsafe = _UNSAFE_ON_WINDOWS if is_windows else _UNSAFE_ANYWHERE
    if unsafe.search(text) or not text.isprintable() or text.startswith(_CODED):
        text = _CODED + "".join(
            unicode_escape(sign) if sign == "\\" or unsafe.match(sign) or not sign.isprintable() else sign
            for sign in text
        )
    if not is_windows:
        return shlex.quote(text)
    return text if re.fullmatch(r"[A-Za-z][A-Za-z0-9_./=]*", text) else f'"{text}"'


def parse_changes(assignments: Iterable[str], story: Story, selected: Entry | None = None) -> tuple[Change, ...]:
    changes: list[Change] = []
    for text in assignments:
        if (of_all := _for_every_entry(text, story)) is not None:
            changes += of_all
            continue
        change = parse_change(text, story, selected)
        # A key is added to, or taken from, what the changes before it have left.
        if change.field.type.family == "list" and (before := [each for each in changes if each.entry == change.entry]):
            changed = apply_changes(story, before)
            change = parse_change(text, changed, selected and changed.entries[selected.id])
        changes.append(change)
    return tuple(changes)


def parse_change(text: str, story: Story, selected: Entry | None = None) -> Change:
    """`NAME=VALUE` for a setting, or `ENTRY.FIELD=VALUE`; a list also takes `+=` and `-=`.

    With `selected`, any other bare name is its field.
    """
    text = _decoded(text)
    # A book's or an entry's name may hold an equals sign too.
    refusals = []
    for at in [at for at, sign in enumerate(text) if sign == "="][:20]:
        operator = text[at - 1] if text[:at].endswith(("+", "-")) else ""
        try:
            entry, name = _target(text[: at - len(operator)], story, selected)
        except InputError as error:
            refusals.append((_known(text[:at].rpartition(".")[2].strip(), ENTRY_FIELDS) is None, at, error))
            continue
        kind, value = (ENTRY_FIELDS if entry else SETTINGS)[name].type, text[at + 1 :]
        try:
            parsed = kind.parse(value)
            if operator:
                return make_change(entry, name, _edited_list(entry, name, operator, parsed))
            return make_change(entry, name, parsed)._replace(base=None)
        except ValueError:
            raise InputError(f"{name} takes {kind.wanted}, not {quoted(value)}") from None
    if refusals:
        raise min(refusals)[2]
    raise InputError(f"{quoted(text)} is not NAME=VALUE, such as depth=4 or Harbor/1.sticky=6")


def signed_keys(assignment: str) -> list[str]:
    """Spells `key=+a, -b` as one assignment for each key. A key with no sign takes that of the one before."""
    target, _, value = assignment.partition("=")
    name = _known(target.rpartition(".")[2].strip(), ENTRY_FIELDS)
    if name is None or ENTRY_FIELDS[name].type.family != "list" or not value.lstrip().startswith(("+", "-")):
        return [assignment]
    return [f"{target}{keys[0]}={keys[1:]}" for keys in re.split(r",\s*(?=[+-])", value.lstrip())]


def _edited_list(entry: Entry | None, name: str, operator: str, keys: Any) -> list[str]:
    if entry is None or ENTRY_FIELDS[name].type.family != "list":
        raise InputError(f"{name} is not a list, so it takes = and not {operator}=")
    present = texts(entry.fields.get(name))
    if operator == "+":
        return [*present, *(key for key in dict.fromkeys(keys) if key not in present)]
    # Letter case counts only where it tells two keys apart.
    fold = trim if set(keys) <= set(map(trim, present)) else lambda key: trim(key).casefold()
    if absent := [quoted(key) for key in keys if fold(key) not in map(fold, present)]:
        raise InputError(f"{quoted(entry.name)} has no {listed(absent, last='or')} in its {ENTRY_FIELDS[name].label}")
    return [key for key in present if fold(key) not in map(fold, keys)]


def _target(target: str, story: Story, selected: Entry | None) -> tuple[Entry | None, str]:
    owner, dot, name = target.rpartition(".")
    name = name.strip()
    # "depth" is the setting's own name, while the label "Scan Depth" is first of all the selected entry's.
    is_own = _known(name, SETTINGS) is None or (name not in SETTINGS and _known(name, ENTRY_FIELDS) is not None)
    entry = require_entry(story, owner) if dot else selected if is_own else None
    fields = ENTRY_FIELDS if entry else SETTINGS
    if known := _known(name, fields):
        return entry, known
    if entry is None and _known(name, ENTRY_FIELDS):
        raise InputError(f"{name} is an entry's field; name the entry too, as in Book/uid.{name}=VALUE")
    what = "entry field" if entry else "setting"
    raise InputError(f"there is no {what} {quoted(name)}; the nearest is {nearest_word(name, list(fields))}")


def key_edits(old: Sequence[str], new: Sequence[str], most: int) -> str:
    """As in `add "lamp", remove "ore"`, with at most so many keys of each."""
    edits = (("add", [key for key in new if key not in old]), ("remove", [key for key in old if key not in new]))
    return ", ".join(f"{verb} {listed((quoted(key, 10 * most) for key in keys), most)}" for verb, keys in edits if keys)


def describe(change: Change, story: Story, about: Entry | None = None) -> str:
    """In SillyTavern's labels: `Scan Depth 3`. The entry is named unless the talk is `about` it already."""
    entry, value = story.entries.get(change.entry) if change.entry else None, change.parsed
    words = f"{change.field.label} {one_line(change.field.type.label_of(value), 80) or 'empty'}"
    if change.name == "disable":
        words = f"switched {'off' if value else 'on'}"
    if change.entry and entry is None:
        return f"{one_line(address(change.entry))}, which is gone: {words}"
    if entry and change.field.type.family == "list":
        present = entry.fields.get(change.name)
        edits = key_edits(texts(present), change.applied_to(present), 6)
        words = (edits if change.name == "key" else f"{change.field.label}: {edits}") if edits else words
        words = (
            re.sub(r"^(add|remove) ", r"\1 keys " if '" and ' in words.partition(", remove ")[0] else r"\1 key ", words)
            if change.name == "key"
            else words
        )
    return f"{one_line(entry.name, 40)}: {words}" if entry and (about is None or about.id != entry.id) else words


def describe_all(changes: Iterable[Change], story: Story) -> list[str]:
    """Several changes to one field are told as one, and so is one change to many entries."""
    changes = list(changes)
    net = {(change.entry, change.name): change for change in changes}
    alike: dict[tuple[bool, str], list[Change]] = {}
    for (entry_id, name), change in net.items():
        entry = story.entries.get(entry_id) if entry_id else None
        if change.base is not None and entry:
            own = tuple(each for each in changes if each.entry == entry_id)
            change = Change(entry_id, name, spell_value(_edited(entry, own).fields[name]))
        alike.setdefault((entry is None, describe(change, story, entry)), []).append(change)
    told = []
    for (_, words), same in alike.items():
        told += [f"{len(same):,} entries: {words}"] if len(same) > 3 else [describe(each, story) for each in same]
    return told


def _known(name: str, fields: dict[str, Field]) -> str | None:
    labelled = (row.name for row in fields.values() if row.label.casefold() == name.casefold())
    names = (name, OTHER_NAMES.get(name), name.removeprefix("world_info_"), *labelled)
    return next((known for known in names if known in fields), None)


def current_value(story: Story, entry: Entry | None, name: str) -> Any:
    if entry:
        return entry.fields.get(name)
    if name == "books":
        return "today"
    if name == "settings":
        return "today" if "settings=today" in story.alterations else "then"
    if name == "trackers":
        return story.setup.inserter.most if story.setup.inserter else 0
    return story.setup.persona.name if name == "user" else getattr(story.setup.scan, name)


def with_key(entry: Entry, key: str) -> Change:
    return make_change(entry, "key", [*entry.keys, key])


def without_keys(entry: Entry, keys: Collection[str]) -> Change:
    return make_change(entry, "key", [key for key in entry.keys if key not in keys])


def apply_changes(story: Story, changes: Sequence[Change], *, is_what_if: bool = True) -> Story:
    """A what-if is tried on today's books and messages. Any other change says how things really were."""
    if not changes:
        return story
    story = story.now if is_what_if else story
    by_entry: dict[EntryId, tuple[Change, ...]] = {}
    for change in changes:
        if change.entry:
            by_entry[change.entry] = (*by_entry.get(change.entry, ()), change)
        elif change.name == "settings":
            if change.parsed == "today":
                story = story.with_scans(lambda scan: scan._replace(setup=scan.today, other=None), story.setup)
        elif change.name != "books":
            story = story.with_setups(partial(_with_setting, name=change.name, value=change.parsed))
    books = dict(story.books)
    for name in {book for book, _ in by_entry} & books.keys():
        entries = (
            _edited(entry, by_entry[entry.id]) if entry.id in by_entry else entry for entry in books[name].entries
        )
        books[name] = replace(books[name], entries=tuple(entries))
    return replace(story, books=books, alterations=(*story.alterations, *map(str, changes)))


def _with_setting(setup: Setup, name: str, value: Any) -> Setup:
    if name == "trackers":
        return replace(setup, inserter=setup.inserter and setup.inserter.with_most(value))
    if name == "user":
        return replace(setup, persona=setup.persona._replace(name=value))
    return replace(setup, scan=replace(setup.scan, **{name: value}))


# Cached so that an entry keeps its identity while changes to others stack up, and its generations are reused.
@functools.lru_cache(maxsize=4096)
def _edited(entry: Entry, changes: tuple[Change, ...]) -> Entry:
    fields = dict(entry.fields)
    for change in changes:
        fields[change.name] = change.applied_to(fields.get(change.name))
        if change.field.needs:
            fields[change.field.needs] = True
    return Entry(entry.book, entry.uid, fields)


_JOINERS = re.compile(r"[，、；,]|(?<=\w); (?=\w)")


def keys_joined_in(key: str, entry: Entry) -> list[str]:
    """Empty unless it looks like a list that was stored as one key."""
    if not _JOINERS.search(key) or looks_like_regex(key) or is_sentence(key) or "{{" in key:
        return []
    parts = list(filter(None, map(trim, _JOINERS.split(key))))
    is_list = len(parts) > 1 and all(len(part.split()) <= 3 and (part.isascii() or len(part) <= 12) for part in parts)
    # "Alton, Hampshire" is one name.
    is_a_phrase = len(parts) == 2 and ", " in key and (key.istitle() or key.lower() in entry.content.lower())
    return parts if is_list and not is_a_phrase and not any(part.isdecimal() for part in parts) else []


def with_keys_split(entry: Entry, name: str, keys: Iterable[str]) -> Change:
    return make_change(entry, name, [part for key in keys for part in keys_joined_in(key, entry) or [key]])


def assignments_of(changes: Sequence[Change], story: Story | None = None) -> list[str]:
    """As --set takes them. With the story, one change to every entry of a book is written once."""
    alike = Counter(
        (change.entry[0], change.name, change.value) for change in set(changes) if change.entry and change.base is None
    )
    whole = {
        key
        for key, times in alike.items()
        if story and key[0] in story.books and times == len(story.books[key[0]].entries) > 3
    }
    spelled = (
        [f"{change.entry[0]}/*.{change.name}={change.value}"]
        if change.entry and (change.entry[0], change.name, change.value) in whole
        else change.stackable
        for change in changes
    )
    return list(dict.fromkeys(chain.from_iterable(spelled))) if whole else list(chain.from_iterable(spelled))


def _for_every_entry(text: str, story: Story) -> list[Change] | None:
    """The changes of `Book/*.FIELD=VALUE`. None if the text is not of that form."""
    name, star, rest = _decoded(text).partition("/*.")
    if not star or ("=" in name and name not in story.books):
        return None
    book = next((own for own in story.books.values() if name in (own.name, own.name.casefold())), None)
    if book is None:
        raise InputError(
            f"there is no book {quoted(name)} here; there is {listed(map(quoted, story.books), 5) or 'none'}"
        )
    changes, refusals = [], []
    for entry in book.entries:
        try:
            changes.append(parse_change(f"{entry.address}.{rest}", story))
        except InputError as error:
            # Some entries may lack a key that is to be removed.
            refusals.append(error)
    if refusals and not changes:
        raise refusals[0]
    return changes


def _decoded(text: str) -> str:
    if not text.startswith(_CODED):
        return text
    return join_surrogates(re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text[len(_CODED) :]))
