"""What a what-if comes to in SillyTavern: edits, as steps in its labels or in a copy of the book."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.changes import SETTINGS, Change, ChangedField, apply_changes, current_value
from lorebook_tui.analysis.what_if.descriptions import MOST_TOLD_APART, key_edits
from lorebook_tui.loading.books.foreign_books import has_an_unknown_shape
from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.files.json_text import as_object
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry, EntryId, address, to_uid
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import TEXT, Field, texts
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, one_line, printable, quoted

EDITS_END_TIMERS = (
    "An edit ends the effect of an entry's running Sticky or Cooldown, and no new one starts until that would "
    "have ended."
)
HOW_TO_SWAP = (
    "To use the copy, close SillyTavern's tab, give the copy the name of the book's file, and put it in that file's "
    "place in worlds. An open tab would write its own version back. Importing it under the same name instead drops the "
    "book from Active World(s), the open card and the persona."
)


class Edit(NamedTuple):
    # As the book has it. None for a setting.
    entry: Entry | None
    field: Field
    old: Any
    new: Any
    # A switch that another edit needs.
    is_implied: bool = False

    @property
    def matters(self) -> bool:
        """A Depth that is absent, null or text reads as a number, but SillyTavern does not treat it as one."""
        is_odd_depth = self.field is ENTRY_FIELDS["depth"] and type(self.old) is not int
        return is_odd_depth or self.field.type.read(self.old) != self.field.type.read(self.new)

    @property
    def target(self) -> ChangedField:
        return ChangedField(self.entry.id if self.entry else None, self.field.name)

    def step(self) -> str:
        if self.entry is None:
            old, new = (self.field.type.label_of(value) or "empty" for value in (self.old, self.new))
            return f"Set {self.field.label} to {new} (now {old})."
        where = f"In {quoted(self.entry.book)}, entry {quoted(self.entry.name)} (UID {one_line(str(self.entry.uid))})"
        return f"{where}: {self.action(with_old_value=True)}"

    def action(self, *, with_old_value: bool = False) -> str:
        """What to do in the entry's editor, as the end of a sentence."""
        kind, label = self.field.type, self.field.label
        old, new = (
            kind.label_of(self.field.default if value is None else value) or "empty" for value in (self.old, self.new)
        )
        if self.field.name == "disable":
            return f"turn the switch at the row's start {'off' if self.new else 'on'}."
        if self.field.name in ("constant", "vectorized"):
            return f"in the strategy menu, choose {label if self.new else 'Normal'}."
        if self.is_implied:
            return f"{label} must be on too; opening the entry in the editor turns it on."
        if kind.family == "list" and self.new:
            return f"in {label}, {key_edits(texts(self.old), self.new, 10**6) or 'reorder them'}."
        if kind.family == "list" or kind is TEXT:
            return f"set {label} to: {printable(new)}" if self.new else f"clear {label}."
        return f"set {label} to {one_line(new)}" + (
            f" (now {one_line(old)})." if with_old_value and old != new else "."
        )


class NewEntry(NamedTuple):
    """An empty entry to start for a name that has no key."""

    book: str
    key: str

    @property
    def target(self) -> "NewEntry":
        """What the step is of, as for an edit. An entry that does not exist yet is known only by its book and key."""
        return self

    def step(self) -> str:
        return f"In {quoted(self.book)}: add a new entry with the Primary Keyword {quoted(self.key)}."

    def is_in(self, story: Story) -> bool:
        return self.book in story.books and any(self.key in entry.keys for entry in story.books[self.book].entries)


def steps_of(steps: Sequence[Edit | NewEntry], books: dict[str, Book]) -> list[str]:
    """The steps as a person would make them: the rare ones first, and then one for each that many entries share."""
    alike: dict[tuple[str, str], list[Entry]] = {}
    for step in steps:
        if isinstance(step, Edit) and step.entry:
            alike.setdefault((step.entry.book, step.action()), []).append(step.entry)
    shared = {key: entries for key, entries in alike.items() if len(entries) > MOST_TOLD_APART}
    told = [
        step.step()
        for step in steps
        if not (isinstance(step, Edit) and step.entry and (step.entry.book, step.action()) in shared)
    ]
    for (book, action), entries in sorted(shared.items(), key=lambda pair: len(pair[1])):
        own = {entry.id for entry in entries}
        others = [entry for entry in books[book].entries if entry.id not in own] if book in books else entries
        names = listed((quoted(entry.name, 40) for entry in min(entries, others, key=len)), len(entries))
        which = (
            f"They are {names}."
            if len(entries) <= len(others)
            else f"That is every entry{' but ' * bool(names)}{names}."
        )
        told.append(f"In {quoted(book)}, {len(entries):,} entries: {action} {which}")
    return told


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
    edits, targets = [], dict.fromkeys((change.entry, change.name) for change in changes)
    for entry_id, name in targets:
        if entry_id is None and name in SCAN_SETTINGS and name != "hidden":
            old, new = (current_value(version, None, name) for version in (story, changed))
            edits.append(Edit(None, SETTINGS[name], old, new))
        elif entry_id and entry_id in story.entries and entry_id not in ambiguous:
            entry, after, row = story.entries[entry_id], changed.entries[entry_id].fields, ENTRY_FIELDS[name]
            edits.append(Edit(entry, row, entry.fields.get(name), after[name]))
            if row.needs and (entry_id, row.needs) not in targets:
                edits.append(Edit(entry, ENTRY_FIELDS[row.needs], entry.fields.get(row.needs), after[row.needs], True))
    return [edit for edit in edits if edit.matters]


def notes_on(edits: Sequence[Edit]) -> list[str]:
    has_timers = any(edit.entry and (edit.entry.sticky or edit.entry.cooldown) for edit in edits)
    return [EDITS_END_TIMERS] if has_timers else []


def slots_of(book: Book) -> dict[str, Any]:
    """The entries by their keys in the file. SillyTavern's commands go by those, which are not always the uids."""
    stored = book.document.get("entries", {})
    return dict(stored) if isinstance(stored, dict) else {str(at): fields for at, fields in enumerate(stored)}


def slot_of_entry(entry: Entry, slots: dict[str, Any]) -> str:
    if slots.get(str(entry.uid)) == entry.fields:
        return str(entry.uid)
    return next((slot for slot, fields in slots.items() if fields == entry.fields), "")


def patched_slots(book: Book, edits: Sequence[Edit]) -> dict[str, Any]:
    slots = slots_of(book)
    patched = dict(slots)
    for edit in edits:
        if edit.entry and edit.entry.book == book.name:
            slot = slot_of_entry(edit.entry, slots)
            patched[slot] = {**patched[slot], edit.field.name: edit.new}
    return patched


def without_steps(book: Book, steps: Sequence[Edit | NewEntry]) -> Book:
    """A book as it was before these steps arrived in it. All other edits since stay as they are."""
    slots, entries = slots_of(book), {entry.id: entry for entry in book.entries}
    undone = dict(slots)
    for step in steps:
        if isinstance(step, NewEntry):
            # One that has been written in since is the user's own work.
            for entry in book.entries if step.book == book.name else ():
                if entry.keys == (step.key,) and not entry.content:
                    undone.pop(slot_of_entry(entry, slots), None)
        elif step.entry and (entry_now := entries.get(step.entry.id)):
            slot = slot_of_entry(entry_now, slots)
            undone[slot] = {**undone[slot], step.field.name: step.field.default if step.old is None else step.old}
    return book_in({**book.document, "entries": undone}, book.name, book.path or Path(), [])


def by_uid(slots: dict[str, Any]) -> dict[str, Any]:
    """SillyTavern edits and deletes an entry by its uid. If two share one, the slots stay, so that neither is lost."""
    keyed = {str(to_uid(as_object(fields).get("uid"), slot)): fields for slot, fields in slots.items()}
    return keyed if len(keyed) == len(slots) else slots


def patched_copy(book: Book, edits: Sequence[Edit]) -> bytes:
    """The changed book's file, as SillyTavern would write it."""
    if has_an_unknown_shape(book.document.get("entries")):
        raise InputError("we do not know this shape of book, and in a copy no entry would be sent", book.path)
    return stringify({**book.document, "entries": by_uid(patched_slots(book, edits))}, 4).encode("utf-8")
