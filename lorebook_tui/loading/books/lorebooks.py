"""Reads a lorebook file into a book."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from lorebook_tui.loading.books.cards import card_data, read_container, texts_of_card
from lorebook_tui.loading.books.foreign_books import (
    IMPORTED_BY_SILLYTAVERN,
    convert,
    foreign_entries,
    has_an_unknown_shape,
    is_like_an_entry,
    uses_card_fields,
)
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, dig, objects, parse_document, read_file
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Download, Entry, Twins, to_uid
from lorebook_tui.models.errors import CardWithoutBookError, InputError, NotABookError, located
from lorebook_tui.models.javascript import key_order, to_number, to_text
from lorebook_tui.models.text import listed, quoted

_Keeper = Callable[[Path, bytes, list[str]], None]


def read_installed_book(path: Path, name: str, warnings: list[str], keep: _Keeper | None = None) -> Book:
    """A book in `worlds/`. SillyTavern converts nothing there, so neither do we."""
    data = read_file(path)
    document = as_object(parse_document(data, path, warnings, may_quote=True))
    if uses_card_fields(document.get("entries")):
        cause = 'its entries have "keys" where SillyTavern reads "key", so none can match; --lorebook converts it'
        warnings.append(located(cause, path))
    book = replace(_checked_book(document, name, path, warnings), download=Download(_own_settings(document)))
    if keep:
        keep(path, data, warnings)
    return book


def read_any_book(path: Path, warnings: list[str], name: str | None = None) -> Book:
    """A book that the user named, in any shape that we know."""
    document = read_container(path, warnings)
    download = _download_of(document)
    if isinstance(document, list) and any(map(is_like_an_entry, objects(document))):
        document = {"entries": document}
    document = as_object(document)
    if foreign := foreign_entries(document, is_a_bare_list=download.is_refused):
        stored = [fields for _, fields in _stored_entries(foreign.entries, path, warnings)]
        document = {"entries": convert(stored, foreign.shape)}
    elif document.get("entries") is None and ("spec" in document or "first_mes" in document):
        raise CardWithoutBookError(f"this card holds no lorebook. {_where_else_its_book_may_be(document)}", path)
    return replace(_checked_book(document, name or path.stem, path, warnings), download=download)


def _where_else_its_book_may_be(card: dict[str, Any]) -> str:
    if linked := to_text(dig(card_data(card), "extensions", "world")):
        return (
            f"It links one called {quoted(linked, 60)}, which is a file of its own: look for it where you got the card"
        )
    return "It may have one as a separate download on the card's page, or its lore may be in its description"


def _download_of(document: Any) -> Download:
    top, card = as_object(document), card_data(document)
    if isinstance(own := card.get("character_book"), dict):
        return Download(
            _own_settings(own), card_name=to_text(card.get("name")), card_texts=tuple(texts_of_card(card).items())
        )
    foreign = foreign_entries(top)
    if foreign and foreign.shape in IMPORTED_BY_SILLYTAVERN:
        return Download()
    return Download(_own_settings(card), bool(foreign) and "entries" in top, is_refused="entries" not in top)


def _own_settings(book: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """A book that was imported from a card keeps them under `originalData`."""
    stored = as_object(book.get("originalData")) | book
    return tuple(
        (name, stored[name])
        for name in ("scan_depth", "token_budget", "recursive_scanning")
        if stored.get(name) is not None
    )


def _stored_entries(entries: Any, path: Path, warnings: list[str]) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(entries, dict | list):
        raise NotABookError('not a lorebook: it has no "entries"', path)
    if len(entries) > limits.ENTRIES_PER_BOOK:
        raise InputError(f"the book has more than the limit of {limits.ENTRIES_PER_BOOK:,} entries", path)
    if isinstance(entries, list):
        pairs = [(str(index), fields) for index, fields in enumerate(entries)]
    else:
        pairs = [(key, entries[key]) for key in key_order(entries)]
    if unusable := [key for key, fields in pairs if not isinstance(fields, dict)]:
        warnings.append(located(f"skipped entry {listed(unusable)}: not a JSON object", path))
    return [(key, fields) for key, fields in pairs if isinstance(fields, dict)]


def book_in(document: dict[str, Any], name: str, path: Path, warnings: list[str], *others: Book | None) -> Book:
    """The book in a document. It shares the entries that it has in common with `others`, its other versions."""
    twins, entries = Twins(*others), []
    for key, fields in _stored_entries(document.get("entries"), path, warnings):
        uid = to_uid(fields.get("uid"), to_uid(to_number(key), key))
        entries.append(twins.take(uid, fields) or Entry(name, uid, fields))
    status = stamp(path)
    return Book(name, tuple(entries), path, document, status and status.modified_at)


def _checked_book(document: dict[str, Any], name: str, path: Path, warnings: list[str]) -> Book:
    book = book_in(document, name, path, warnings)
    entries = book.entries
    if repeated := [str(uid) for uid, times in Counter(entry.uid for entry in entries).items() if times > 1]:
        cause = f"uid {listed(repeated)} is used more than once; SillyTavern activates only one entry for each uid"
        warnings.append(located(cause, path))
    oddities: dict[str, list[str]] = {}
    for entry in () if has_an_unknown_shape(document.get("entries")) else entries:
        for oddity in _oddities(entry.fields):
            oddities.setdefault(oddity, []).append(str(entry.uid))
    warnings.extend(located(f"uid {listed(uids)}: {oddity}", path) for oddity, uids in oddities.items())
    return book


def _oddities(fields: dict[str, Any]) -> Iterator[str]:
    """Values that SillyTavern reads differently from how they look."""
    for name, value in fields.items():
        if not value or name not in ENTRY_FIELDS:
            continue
        family = ENTRY_FIELDS[name].type.family
        if family == "list" and not isinstance(value, list):
            yield f'"{name}" is not a list, so it never matches'
        elif name == "position" and isinstance(value, str):
            yield '"position" is text and not a number, so the entry is never inserted'
        elif family == "number" and type(value) is not int and to_number(value) is None:
            yield f'"{name}" is not a number and was ignored'
        elif family == "switch" and isinstance(value, str) and value.lower() != "true" and name != "disable":
            yield f'"{name}" is text, which SillyTavern takes as true whatever it says'
