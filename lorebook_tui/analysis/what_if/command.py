"""Changes to books as one command for the companion. docs/files.md gives the format of its argument."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.difference import differing_extensions_fields
from lorebook_tui.analysis.what_if.identity import telling_fields
from lorebook_tui.analysis.what_if.patch import slots_of
from lorebook_tui.loading.files.json_text import as_object
from lorebook_tui.models.entry import ENTRY_FIELDS, FIELD_OF, Book, Entry
from lorebook_tui.models.evidence import checksum
from lorebook_tui.models.javascript import stringify, to_text

COMMAND, _FORMAT = "/lorebook-tui-apply", 1


class Revision(NamedTuple):
    name: str
    # The book as we read it. None if its file is gone or cannot be read.
    before: Book | None
    # By slot.
    entries: dict[str, Any]
    # To restore a whole version: the fields of its file besides the entries.
    rest: dict[str, Any] | None = None
    # What to tell the user once it is saved.
    afterwards: str = ""


def with_new_entries(slots: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    first = max((int(slot) for slot in slots if slot.isdecimal()), default=-1) + 1
    blank = {row.name: row.default for row in ENTRY_FIELDS.values() if row.name != "characterFilter"}
    new = ({"uid": uid, **blank, "key": [key], "comment": key, "addMemo": True} for uid, key in enumerate(keys, first))
    return slots | {str(fields["uid"]): fields for fields in new}


def _fingerprints(name: str, value: Any) -> list[str]:
    """The checksums of a value and of those that mean the same, since the editor fills in absent fields."""
    row = ENTRY_FIELDS[name]
    blanks = (None, row.default, 0, False, "")
    alike = [
        each
        for each in blanks
        if row.type.read(each) == row.type.read(value) or (value is None and each is row.default)
    ]
    return list(dict.fromkeys(checksum(stringify(each)) for each in (value, *alike)))


def _changes(revision: Revision) -> Iterator[dict[str, Any]]:
    before = slots_of(revision.before) if revision.before else {}
    for slot in dict.fromkeys((*before, *revision.entries)):
        old, new = before.get(slot), revision.entries.get(slot)
        if old is None:
            yield {"slot": slot, "add": new}
        elif stringify(old) != stringify(new):
            old, fields = as_object(old), as_object(new)
            changed = {
                name: value
                for name, value in fields.items()
                if name not in old or stringify(old[name]) != stringify(value)
            }
            dropped = [name for name in old if name not in fields]
            telling = (FIELD_OF[name].name for name in telling_fields(Entry(revision.name, slot, old)))
            checked = dict.fromkeys(name for name in (*telling, *changed, *dropped) if name in ENTRY_FIELDS)
            was = {
                name: _fingerprints(name, old.get(name))
                for name in checked
                if name != "characterFilter" or name in changed
            }
            change = {"delete": True} if new is None else {"set": changed, "unset": dropped}
            yield {"slot": slot, "title": to_text(old.get("comment"))[:80], "was": was, **change}


def command_of(revisions: Sequence[Revision]) -> str:
    books: list[dict[str, Any]] = [
        {
            "name": each.name,
            "isLost": each.before is None,
            "changes": list(_changes(each)),
            "rest": each.rest,
            "afterwards": each.afterwards,
        }
        for each in revisions
    ]
    labels = {row.name: row.label for row in ENTRY_FIELDS.values()}
    for change in (change for book in books for change in book["changes"] if "set" in change):
        touched = dict.fromkeys([*change["set"], *change["unset"]], True)
        labels |= {name: name for name in differing_extensions_fields({}, touched)}
    # SillyTavern's words for the values of switches and menus, by the value as JSON.
    words = {
        row.name: {stringify(value): label for value, label in row.type.labels}
        for row in ENTRY_FIELDS.values()
        if row.type.labels and any(row.name in change.get("was", ()) for book in books for change in book["changes"])
    }
    data = stringify({"format": _FORMAT, "books": books, "labels": labels, "words": words}).encode()
    # SillyTavern's parser slows down sharply with length, and reads the padding as a named argument.
    return f"{COMMAND} {base64.b64encode(zlib.compress(data, 9)).decode('ascii').rstrip('=')}"
