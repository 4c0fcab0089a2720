"""Edits as a script of SillyTavern's own commands. It checks the book first, and says what it did."""

import re
from collections.abc import Iterator, Sequence

from lorebook_tui.analysis.what_if.patch import Edit, slot_of_entry, slots_of
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry
from lorebook_tui.models.field_types import LEVEL, Field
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


def script_of(
    books: dict[str, Book], edits: Sequence[Edit], new_keys: Sequence[tuple[str, str]] = ()
) -> tuple[str, list[Edit]]:
    """Commands for the message box, and the edits that no command can make safely.

    Each of `new_keys` is a book's name, and a key that starts an empty entry there.
    """
    checks: list[str] = []
    by_book: dict[str, list[str]] = {}
    by_hand = []
    slots = {name: slots_of(book) for name, book in books.items()}
    for edit in edits:
        entry, value = edit.entry, _value_for_command(edit)
        name, slot = (_book_for_script(entry.book), slot_of_entry(entry, slots[entry.book])) if entry else (None, "")
        check = _check(entry, slot, edit.field) if entry and name else None
        if entry and value and name and check:
            checks += [*_identity_checks(entry, slot), check]
            command = f"/setentryfield file={name} uid={slot} field={edit.field.name} {value}"
            by_book.setdefault(name, []).append(command)
        else:
            by_hand.append(edit)
    for book, key in new_keys:
        name, spelled = _book_for_script(book), quoted_for_script(key)
        # /createentry would create a book that is not there.
        proof = [
            check
            for entry in books[book].entries[:1]
            for check in _identity_checks(entry, slot_of_entry(entry, slots[book]))
        ]
        if name and spelled and proof:
            checks += proof
            by_book.setdefault(name, []).append(f"/createentry file={name} key={spelled}")
    if not by_book:
        return "", by_hand
    # Books share one save timer.
    commands = [line for own in by_book.values() for line in (f"/delay {_MILLISECONDS_BETWEEN_BOOKS}", *own)][1:]
    done = f'/echo severity=success "lorebook-tui made {count(sum(map(len, by_book.values())), "change")}."'
    return " ||\n".join(["/parser-flag STRICT_ESCAPING on", *dict.fromkeys(checks), *commands, done]), by_hand


def _identity_checks(entry: Entry, slot: str) -> Iterator[str]:
    """A missing book or entry gives an empty text for any field, so one of these must not be empty."""
    keys = _check(entry, slot, ENTRY_FIELDS["key"]) or _check(entry, slot, ENTRY_FIELDS["order"])
    # Reading a text runs its macros, so a long one is read only if nothing else tells the entry from a new one.
    is_telling = len(entry.content) <= _LONGEST_CHECKED_TEXT or not (entry.comment or entry.keys)
    text = _check(entry, slot, ENTRY_FIELDS["content"]) if is_telling else None
    return filter(None, (keys, _check(entry, slot, ENTRY_FIELDS["comment"]), text))


def _check(entry: Entry, slot: str, field: Field) -> str | None:
    """Stops the script unless the field is as we read it. None if no command can tell."""
    value = entry.fields.get(field.name)
    if value is None:
        value = "" if field.default is None else field.default
    text = value if isinstance(value, str) else stringify(value)
    # SillyTavern expands the macros in what it reads. The two names can be expanded alike on our side.
    pieces = _NAME_MACRO.split(text)
    spelled = [piece if at % 2 else quoted_for_script(piece) for at, piece in enumerate(pieces)]
    name = _book_for_script(entry.book)
    if (
        None in spelled
        or not name
        or any(has_macros(piece) for piece in pieces[::2])
        or not re.fullmatch(r"[A-Za-z0-9_-]+", slot)
    ):
        return None
    right = "".join(str(piece) if at % 2 else str(piece)[1:-1] for at, piece in enumerate(spelled))
    title = re.sub(r"[^\w .'-]", "", one_line(entry.name, 40))
    told = f"Nothing was changed. {title} (UID {slot}) is gone, or its {field.label} is not what lorebook-tui read."
    return (
        f"/getentryfield file={name} field={field.name} {slot} | "
        f'/if left={{{{pipe}}}} rule=neq right="{right}" {{: /echo severity=error "{told}" | /abort :}}'
    )


def _book_for_script(name: str) -> str | None:
    return None if "{" in name or "}" in name else quoted_for_script(name)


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
        return stringify(bool(new)) if new in (0, 1) else None
    if isinstance(present, int | float):
        return str(int(new))
    # It will be stored as text. Any text counts as on, and the numbers of menus are compared strictly.
    is_safe = not isinstance(present, list | dict) and new and (new is True or len(edit.field.type.labels) < 3)
    return stringify(new) if is_safe and edit.field.type is not LEVEL else None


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
