"""A what-if on its way to SillyTavern: as steps in its labels, as a script to paste, or as a copy of the book."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.changes import SETTINGS, Change, apply_changes, current_value, key_edits
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry, EntryId, address
from lorebook_tui.models.field_types import LEVEL, TEXT, Field, texts
from lorebook_tui.models.javascript import stringify, unicode_escape
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import one_line, printable, quoted

EDITS_END_TIMERS = (
    "An edit ends the effect of an entry's running Sticky or Cooldown, and no new one starts until that would "
    "have ended."
)
_LONG_SCRIPT = 10
# With no book open there, SillyTavern takes the first of its list to be.
_OPEN_ANOTHER_BOOK = (
    "First open another book in the World Info editor, or each command may redraw this one, which can take minutes. "
)
HOW_TO_SWAP = (
    "To use the copy, close SillyTavern's tab, give the copy the name of the book's file, and put it in that file's "
    "place in worlds. An open tab would write its own version back. Importing it under the same name instead drops the "
    "book from Active World(s), the open card and the persona."
)
# No quoting keeps these: a backslash before a brace or a pipe, the older macros, {{trim}}, and what a terminal acts on.
_UNKEEPABLE = re.compile(
    r"\\[{}|]|<(user|bot|char|group|charifnotgroup)>|\{\{(trim|time_utc[+-]\d+)\}\}", re.IGNORECASE
)
_PLAIN_IN_A_KEY = re.compile(r"[\w .'!?-]")
_MILLISECONDS_BETWEEN_BOOKS = 1500


class Edit(NamedTuple):
    # As the book has it. None for a setting.
    entry: Entry | None
    field: Field
    old: Any
    new: Any
    # A switch that another edit needs.
    is_implied: bool = False

    def step(self) -> str:
        kind = self.field.type
        old, new = (kind.label_of(value) or "empty" for value in (self.old, self.new))
        if self.entry is None:
            return f"Set {self.field.label} to {new} (now {old})."
        where = f"In {quoted(self.entry.book)}, entry {quoted(self.entry.name)} (UID {one_line(str(self.entry.uid))})"
        if self.field.name == "disable":
            return f"{where}: turn the switch at the row's start {'off' if self.new else 'on'}."
        if self.field.name in ("constant", "vectorized"):
            return f"{where}: in the strategy menu, choose {self.field.label if self.new else 'Normal'}."
        if self.is_implied:
            return f"{where}: {self.field.label} must be on too; opening the entry in the editor turns it on."
        if kind.family == "list" and self.new:
            return f"{where}: in {self.field.label}, {key_edits(texts(self.old), self.new, 10**6) or 'reorder them'}."
        if kind.family == "list" or kind is TEXT:
            return f"{where}: " + (
                f"set {self.field.label} to: {printable(new)}" if self.new else f"clear {self.field.label}."
            )
        return f"{where}: set {self.field.label} to {one_line(new)} (now {one_line(old)})."


def unpatchable(story: Story, changes: Sequence[Change]) -> dict[EntryId, str]:
    """Changed entries that are gone or cannot be told from another, each with a sentence that says so."""
    sharing = Counter(entry.id for book in story.books.values() for entry in book.entries)
    return {
        change.entry: f"{sharing[change.entry]} entries are {address(change.entry)}; give each its own uid first"
        if sharing[change.entry]
        else f"{address(change.entry)} is no longer in its book"
        for change in changes
        if change.entry and sharing[change.entry] != 1
    }


def edits_of(story: Story, changes: Sequence[Change]) -> list[Edit]:
    """The net effect of changes on a story that is as the files have it."""
    changed, ambiguous = apply_changes(story, changes), unpatchable(story, changes)
    edits = []
    for entry_id, name in dict.fromkeys((change.entry, change.name) for change in changes):
        if entry_id is None and name in SCAN_SETTINGS and name != "hidden":
            old, new = (current_value(version, None, name) for version in (story, changed))
            edits.append(Edit(None, SETTINGS[name], old, new))
        elif entry_id and entry_id in story.entries and entry_id not in ambiguous:
            entry, after, row = story.entries[entry_id], changed.entries[entry_id].fields, ENTRY_FIELDS[name]
            edits.append(Edit(entry, row, entry.fields.get(name), after[name]))
            if row.needs and not any((other.entry, other.name) == (entry_id, row.needs) for other in changes):
                edits.append(Edit(entry, ENTRY_FIELDS[row.needs], entry.fields.get(row.needs), after[row.needs], True))
    return [edit for edit in edits if edit.field.type.read(edit.old) != edit.field.type.read(edit.new)]


def notes_on(edits: Sequence[Edit]) -> list[str]:
    return [EDITS_END_TIMERS] * any(edit.entry and (edit.entry.sticky or edit.entry.cooldown) for edit in edits)


def patched_copy(book: Book, edits: Sequence[Edit]) -> bytes:
    """As SillyTavern writes a book."""
    stored = book.document["entries"]
    patched = dict(_keyed(stored))
    for edit in edits:
        if edit.entry and edit.entry.book == book.name:
            slot = _slot_of(edit.entry, book)
            patched[slot] = {**patched[slot], edit.field.name: edit.new}
    entries = patched if isinstance(stored, dict) else list(patched.values())
    return stringify({**book.document, "entries": entries}, 4).encode("utf-8")


def _slot_of(entry: Entry, book: Book) -> str:
    """The entry's key in the file, which is not always its uid."""
    slots = [key for key, fields in _keyed(book.document.get("entries", {})) if fields == entry.fields]
    return str(entry.uid) if str(entry.uid) in slots else next(iter(slots), "")


def script_of(story: Story, edits: Sequence[Edit], new_entries: Sequence[str] = ()) -> tuple[str, list[Edit]]:
    """Commands for SillyTavern's message box, and the edits that no command can make safely.

    `new_entries` are keys, each of which starts an empty entry in the story's own book.
    """
    by_book: dict[str, list[str]] = {}
    by_hand = []
    for edit in edits:
        entry, value = edit.entry, _value_for_command(edit)
        slot = _slot_of(entry, story.books[entry.book]) if entry else ""
        name = _book_for_script(entry.book) if entry else None
        if entry and value and name and re.fullmatch(r"[A-Za-z0-9_-]+", slot):
            by_book.setdefault(name, []).append(
                f"/setentryfield file={name} uid={slot} field={edit.field.name} {value}"
            )
        else:
            by_hand.append(edit)
    for key in filter(None, map(quoted_for_script, new_entries)):
        if name := _book_for_script(story.title):
            by_book.setdefault(name, []).append(f"/createentry file={name} key={key}")
    # Books share one save timer.
    commands = [line for own in by_book.values() for line in (f"/delay {_MILLISECONDS_BETWEEN_BOOKS}", *own)][1:]
    return " ||\n".join(["/parser-flag STRICT_ESCAPING on", *commands]) if commands else "", by_hand


def how_to_paste(script: str) -> str:
    is_long = script.count("||\n") > _LONG_SCRIPT
    return _OPEN_ANOTHER_BOOK * is_long + "Paste the script into SillyTavern's message box, and send it."


def _book_for_script(name: str) -> str | None:
    return None if "{" in name or "}" in name else quoted_for_script(name)


def _keyed(stored: Any) -> list[tuple[str, Any]]:
    return list(stored.items()) if isinstance(stored, dict) else [(str(at), fields) for at, fields in enumerate(stored)]


def _value_for_command(edit: Edit) -> str | None:
    """SillyTavern parses it by the type of the value that the field has now."""
    new = edit.new
    if edit.entry is None or new is None or isinstance(new, dict):
        return None
    present = edit.entry.fields.get(edit.field.name, edit.field.default)
    if isinstance(new, list):
        return list_for_script(new) if isinstance(present, list) else None
    if isinstance(new, str):
        return quoted_for_script(new) if present is None or isinstance(present, str) else None
    if isinstance(present, bool):
        return None if new not in (0, 1) else "true" if new else "false"
    if isinstance(present, int | float):
        return str(int(new))
    # It will be stored as text. Any text counts as on, and the numbers of menus are compared strictly.
    is_safe = not isinstance(present, list | dict) and new and (new is True or len(edit.field.type.labels) < 3)
    return ("true" if new is True else str(new)) if is_safe and edit.field.type is not LEVEL else None


def quoted_for_script(text: str) -> str | None:
    """None if no command can keep it."""
    if _UNKEEPABLE.search(text) or printable(text.replace("\t", " ")) != text.replace("\t", " "):
        return None
    text = re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + "\\" * len(found[2]) + found[2], text)
    return '"' + re.sub("[{}]", lambda brace: "\\" + brace[0], text) + '"'


def list_for_script(keys: list[str]) -> str:
    def spelled(key: str) -> str:
        return "".join(sign if _PLAIN_IN_A_KEY.match(sign) else unicode_escape(sign) for sign in key)

    return "[" + ",".join(f'"{spelled(key)}"' for key in keys) + "]"
