"""Changes as the user types them after --set: reading them, and writing them for a shell."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from lorebook_tui.analysis.selection import nearest_word, require_entry
from lorebook_tui.analysis.what_if.changes import SETTINGS, Change, apply_changes, make_change
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import Field, texts
from lorebook_tui.models.javascript import join_surrogates, trim, unicode_escape
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, quoted

OTHER_NAMES = {"keys": "key", "secondary_keys": "keysecondary", "disabled": "disable", "scan_depth": "scanDepth"}
# After this prefix, `\uXXXX` stands for a character. A book that SillyTavern can open has no colon in its name.
_CODED = "u:"
_UNSAFE_ANYWHERE = re.compile("[\x00-\x1f]")
_UNSAFE_ON_WINDOWS = re.compile('[$`"%!^&|<>\\\\\u201c-\u201e]')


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
    text = _decoded(text, story)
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


def _for_every_entry(text: str, story: Story) -> list[Change] | None:
    """The changes of `Book/*.FIELD=VALUE`. None if the text is not of that form."""
    name, star, rest = _decoded(text, story).partition("/*.")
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
            changes.append(parse_change(f"{entry.address}.{rest}", story, entry))
        except InputError as error:
            # Some entries may lack a key that is to be removed.
            refusals.append(error)
    if refusals and not changes:
        raise refusals[0]
    return changes


def _decoded(text: str, story: Story) -> str:
    if not text.startswith(_CODED) or any(text.startswith(f"{name}/") for name in story.books):
        return text
    return join_surrogates(re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text[len(_CODED) :]))


def _target(target: str, story: Story, selected: Entry | None) -> tuple[Entry | None, str]:
    owner, dot, name = target.rpartition(".")
    name = name.strip()
    # "depth" is the setting's own name, while the label "Scan Depth" is first of all the selected entry's.
    is_own = _known(name, SETTINGS) is None or (name not in SETTINGS and _known(name, ENTRY_FIELDS) is not None)
    entry = selected if is_own else None
    if dot:
        entry = selected if selected and selected.address == owner else require_entry(story, owner)
    fields = ENTRY_FIELDS if entry else SETTINGS
    if known := _known(name, fields):
        return entry, known
    if entry is None and _known(name, ENTRY_FIELDS):
        raise InputError(f"{name} is an entry's field; name the entry too, as in Book/uid.{name}=VALUE")
    what = "entry field" if entry else "setting"
    raise InputError(f"there is no {what} {quoted(name)}; the nearest is {nearest_word(name, list(fields))}")


def _known(name: str, fields: dict[str, Field]) -> str | None:
    labelled = (row.name for row in fields.values() if row.label.casefold() == name.casefold())
    names = (name, OTHER_NAMES.get(name), name.removeprefix("world_info_"), *labelled)
    return next((known for known in names if known in fields), None)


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


def signed_keys(assignment: str) -> list[str]:
    """Spells `key=+a, -b` as one assignment for each key. A key with no sign takes that of the one before."""
    target, _, value = assignment.partition("=")
    name = _known(target.rpartition(".")[2].strip(), ENTRY_FIELDS)
    if name is None or ENTRY_FIELDS[name].type.family != "list" or not value.lstrip().startswith(("+", "-")):
        return [assignment]
    return [f"{target}{keys[0]}={keys[1:]}" for keys in re.split(r",\s*(?=[+-])", value.lstrip())]


def as_flags(changes: Sequence[Change], story: Story | None = None) -> str:
    """Ready to paste into this system's shell."""
    return " ".join(f"--set {quote_for_shell(text, os.name == 'nt')}" for text in assignments_of(changes, story))


def assignments_of(changes: Sequence[Change], story: Story | None = None) -> list[str]:
    """The changes as --set takes them. With the story, one change to every entry of a book is written once."""
    alike = Counter(
        (change.entry.book, change.name, change.value)
        for change in set(changes)
        if change.entry and change.base is None
    )
    whole = {
        key
        for key, times in alike.items()
        if story and key[0] in story.books and times == len(story.books[key[0]].entries) > 3
    }
    spelled = (
        [f"{change.entry.book}/*.{change.name}={change.value}"]
        if change.entry and (change.entry.book, change.name, change.value) in whole
        else change.stackable
        for change in changes
    )
    return list(dict.fromkeys(chain.from_iterable(spelled))) if whole else list(chain.from_iterable(spelled))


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
