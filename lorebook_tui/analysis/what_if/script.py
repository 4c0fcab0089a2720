"""Edits as a script of SillyTavern's own commands. It checks the book first, and says what it did."""

import re
from collections.abc import Sequence
from typing import Any

from lorebook_tui.analysis.what_if.identity import telling_fields
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, slot_of_entry, slots_of
from lorebook_tui.models.entry import ENTRY_FIELDS, FIELD_OF, Book, Entry
from lorebook_tui.models.field_types import Field
from lorebook_tui.models.javascript import stringify, unicode_escape
from lorebook_tui.models.text import count, one_line, printable
from lorebook_tui.replay.text.macro_syntax import has_macros

# No quoting keeps these: a backslash before a brace or a pipe, the older macros, {{trim}}, and what a terminal acts on.
_UNKEEPABLE = re.compile(
    r"\\[{}|]|<(user|bot|char|group|charifnotgroup)>|\{\{(trim|time_utc[+-]\d+)\}\}", re.IGNORECASE
)
_PLAIN_IN_A_KEY = re.compile(r"[\w .'!?-]")
_NAME_MACRO = re.compile(r"(\{\{(?:user|char)\}\})", re.IGNORECASE)
_MILLISECONDS_BETWEEN_BOOKS = 1500
_LONGEST_CHECKED_TEXT = 300
_APPLIED_BEFORE = "Nothing was changed. The last change of this script is already applied."


def script_of(
    books: dict[str, Book], edits: Sequence[Edit], new_entries: Sequence[NewEntry] = ()
) -> tuple[str, list[Edit | NewEntry]]:
    """Commands for the message box, and the steps that no command can make safely."""
    checks: list[str] = []
    by_book: dict[str, list[str]] = {}
    by_hand: list[Edit | NewEntry] = []
    # The last change is the last to be made, so it shows best whether the script has run before.
    if_applied = None
    slots = {name: slots_of(book) for name, book in books.items()}
    for edit in edits:
        entry, value = edit.entry, _value_for_command(edit)
        name, slot = (_book_for_script(entry.book), slot_of_entry(entry, slots[entry.book])) if entry else (None, "")
        check = _check(entry, slot, edit.field) if entry and name else None
        identity = _identity_checks(entry, slot) if entry and check else []
        if entry and value and name and check and identity:
            checks += [*identity, check]
            command = f"/setentryfield file={name} uid={slot} field={edit.field.name} {value}"
            by_book.setdefault(name, []).append(command)
            old, new = (_as_read_back(each, edit.field) for each in (edit.old, edit.new))
            if new and new.casefold() != old.casefold():
                if_applied = _comparison(entry.book, slot, edit.field, new, "eq", _APPLIED_BEFORE) or if_applied
        else:
            by_hand.append(edit)
    for new_entry in new_entries:
        book, key = new_entry
        name, spelled = _book_for_script(book), quoted_for_script(key)
        # /createentry would create a book that is not there, and only an entry can show that it is.
        proofs = (_identity_checks(entry, slot_of_entry(entry, slots[book])) for entry in books[book].entries)
        proof = next(filter(None, proofs), [])
        if name and spelled and proof:
            checks += proof
            by_book.setdefault(name, []).append(f"/createentry file={name} key={spelled}")
            free = next(str(uid) for uid in range(len(slots[book]) + 1) if str(uid) not in slots[book])
            slots[book][free] = {}
            if_applied = _comparison(book, free, ENTRY_FIELDS["comment"], key, "eq", _APPLIED_BEFORE) or if_applied
        else:
            by_hand.append(new_entry)
    if not by_book:
        return "", by_hand
    # Books share one save timer.
    commands = [line for own in by_book.values() for line in (f"/delay {_MILLISECONDS_BETWEEN_BOOKS}", *own)][1:]
    done = f'/echo severity=success "lorebook-tui made {count(sum(map(len, by_book.values())), "change")}."'
    lines = ["/parser-flag STRICT_ESCAPING on", if_applied, *dict.fromkeys(checks), *commands, done]
    return " ||\n".join(filter(None, lines)), by_hand


def _identity_checks(entry: Entry, slot: str) -> list[str]:
    """Commands that stop the script unless this is the same entry. There are none if no command can tell."""
    checks = {
        name: _check(entry, slot, FIELD_OF[name], is_of_identity=name == "content") for name in telling_fields(entry)
    }
    # A missing book or entry gives an empty text for any field, so one that is not empty must be checked.
    checks["keys"] = checks["keys"] or _check(entry, slot, FIELD_OF["order"])
    checks["comment"] = checks["comment"] or _check(entry, slot, FIELD_OF["content"], is_of_identity=True)
    return list(filter(None, checks.values())) if all(checks.values()) else []


def _as_read_back(value: Any, field: Field) -> str:
    """What /getentryfield gives: for a field that is null or missing it is the default, which may be "null"."""
    value = field.default if value is None else value
    return value if isinstance(value, str) else stringify(value)


def _check(entry: Entry, slot: str, field: Field, *, is_of_identity: bool = False) -> str | None:
    """A command that stops the script unless the field is as we read it. None if no command can tell.

    A long script is slow to parse, so to tell the entry from another, the middle of a long text will do.
    """
    title = re.sub(r"[^\w .'-]", "", one_line(entry.name, 40))
    told = f"Nothing was changed. {title} (UID {slot}) is gone, or its {field.label} is not what lorebook-tui read."
    text = _as_read_back(entry.fields.get(field.name), field)
    # Reading a text runs its macros, so a text with any but the two names is not read at all.
    pieces = _NAME_MACRO.split(text)[::2]
    if len(text) > _LONGEST_CHECKED_TEXT and is_of_identity and not any(map(has_macros, pieces)):
        longest = max(pieces, key=len)
        start = max(len(longest) - _LONGEST_CHECKED_TEXT, 0) // 2
        return _comparison(entry.book, slot, field, longest[start : start + _LONGEST_CHECKED_TEXT], "nin", told)
    return _comparison(entry.book, slot, field, text, "neq", told)


def _comparison(book: str, slot: str, field: Field, text: str, rule: str, told: str) -> str | None:
    """A command that stops the script with a message if a field and a text compare by the rule."""
    # SillyTavern expands the macros in what it reads. The two names can be expanded alike on our side.
    pieces = _NAME_MACRO.split(text)
    spelled = [piece if at % 2 else quoted_for_script(piece) for at, piece in enumerate(pieces)]
    name = _book_for_script(book)
    if None in spelled or not name or any(map(has_macros, pieces[::2])) or not re.fullmatch(r"[A-Za-z0-9_-]+", slot):
        return None
    right = "".join(str(piece) if at % 2 else str(piece)[1:-1] for at, piece in enumerate(spelled))
    severity = "info" if rule == "eq" else "error"
    return (
        f"/getentryfield file={name} field={field.name} {slot} | "
        f'/if left={{{{pipe}}}} rule={rule} right="{right}" {{: /echo severity={severity} "{told}" | /abort :}}'
    )


def _book_for_script(name: str) -> str | None:
    return None if "{" in name or "}" in name else quoted_for_script(name)


def _value_for_command(edit: Edit) -> str | None:
    """SillyTavern parses it by the type of the value that the field has now."""
    new = edit.new
    if edit.entry is None or new is None or edit.field.name == "characterFilter":
        return None
    present = edit.entry.fields.get(edit.field.name, edit.field.default)
    if isinstance(new, list):
        return list_for_script(new) if isinstance(present, list) else None
    if isinstance(new, str):
        return quoted_for_script(new) if present is None or isinstance(present, str) else None
    if isinstance(present, bool):
        return stringify(bool(new)) if new in (0, 1) else None
    if isinstance(present, int | float):
        return str(int(new))
    # It will be stored as text. Any text counts as on, and menus and depths are compared strictly.
    kind, is_strict = (
        edit.field.type,
        edit.field.name == "depth" or (new is not True and len(edit.field.type.labels) > 2),
    )
    is_safe = not isinstance(present, list | dict) and kind.read(stringify(new)) == kind.read(new)
    # A timer of "0" would count as set.
    return stringify(new) if is_safe and not is_strict and (new or edit.field.name == "scanDepth") else None


def quoted_for_script(text: str) -> str | None:
    """The text as an argument of a slash command. It is None if no command can keep it."""
    if _UNKEEPABLE.search(text) or printable(text.replace("\t", " ")) != text.replace("\t", " "):
        return None
    text = re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + "\\" * len(found[2]) + found[2], text)
    return '"' + re.sub("[{}]", lambda brace: "\\" + brace[0], text) + '"'


def list_for_script(keys: list[str]) -> str:
    def spelled(key: str) -> str:
        return "".join(sign if _PLAIN_IN_A_KEY.match(sign) else unicode_escape(sign) for sign in key)

    return "[" + ",".join(f'"{spelled(key)}"' for key in keys) + "]"
