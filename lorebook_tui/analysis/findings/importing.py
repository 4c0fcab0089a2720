"""Findings about what a downloaded book will do once SillyTavern has imported it."""

import re
from collections.abc import Iterator
from itertools import product

from lorebook_tui.analysis.explain.ignored import about_an_ignored_filter, about_ignored_settings
from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book
from lorebook_tui.analysis.findings.finding import Finding, of_book, of_entry
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.loading.extensions.registry import EXTENSIONS
from lorebook_tui.models.entry import ACTIVATE, DONT_ACTIVATE
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.text import listed, quoted

_DECORATOR = re.compile(r"@@@?\w+")


@in_book(
    "unconverted_book", 16, "SillyTavern does not convert it", "Write a native copy with patch -o, and import that."
)
def _unconverted_books(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.unconverted:
        text = (
            f"{quoted(book.name)} is in a card's format, and SillyTavern does not convert a file that is put in "
            "worlds, so none of its keys can match. Import the card and choose Import Card Lore instead."
        )
        yield of_book(book.name, text)
    for book in subject.of_unknown_shape:
        text = (
            f"{quoted(book.name)} has a shape that SillyTavern does not convert, so none of it would be sent. We do "
            "not know that shape either. Export it as World Info from the program that made it."
        )
        yield of_book(book.name, text)
    for book in subject.books:
        if book.download.is_imported_dead or book.download.is_refused:
            fate = "refuses this shape of file"
            if book.download.is_imported_dead:
                fate = "takes this shape of file as it is, so none of its entries will be sent"
            cure = (
                "Write a native copy with the command patch -o FILE, and import that. All else here is about that copy."
            )
            yield of_book(book.name, f"{quoted(book.name)} will not work as it is: SillyTavern's import {fate}. {cure}")


@in_book(
    "ignored_book_setting", 430, "Book's own setting is ignored", "Set it in the World Info settings, or in each entry."
)
def _ignored_settings(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
        if sentence := about_ignored_settings(book, subject.context.settings):
            yield of_book(book.name, sentence, is_problem=False)


@in_book(
    "filter_ignored",
    57,
    "Optional Filter is ignored",
    "Open the entry in the editor, which turns it on.",
    is_fix_clear=False,
)
def _ignored_filters(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        if sentence := about_an_ignored_filter(entry):
            yield of_entry(entry, f": {sentence}", make_change(entry, "selective", True))


@in_book("needs_extension", 18, "Needs an extension", "Install it, or switch those entries off.")
def _missing_extensions(subject: BookCheckInput) -> Iterator[Finding]:
    for book, extension in product(subject.books, EXTENSIONS):
        needing = [entry for entry in book.entries if not entry.disabled and extension.is_needed_by(entry)]
        if needing and not subject.install.has_extension(extension.folders, extension.settings_keys):
            is_known = subject.install.settings.exists
            lack = ", which this install lacks" if is_known else ""
            text = (
                f"{quoted(book.name)} needs the extension {extension.name}{lack}. "
                f"Without it, the code in {listed((quoted(entry.name, 30) for entry in needing), 3)} is not run, and "
                "reaches the model as text."
            )
            yield of_book(book.name, text, is_problem=is_known)


@in_book("unknown_decorator", 425, "Decorator that is dropped", "Use the entry's own fields in its place.")
def _unknown_decorators(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in (item.entry for item in subject.enabled):
        content = to_text(entry.fields.get("content"))
        if not content.startswith("@@") or content == entry.content:
            continue
        lines = content.removesuffix(entry.content).splitlines()
        unknown = [
            found[0]
            for line in lines
            if (found := _DECORATOR.match(line)) and not line.lstrip("@").startswith((ACTIVATE[2:], DONT_ACTIVATE[2:]))
        ]
        needed = (each for each in EXTENSIONS if each.is_needed_by(entry))
        if unknown and not any(subject.install.has_extension(each.folders, each.settings_keys) for each in needed):
            text = f" begins with {listed(map(quoted, unknown), 3)}, which SillyTavern does not know."
            yield of_entry(entry, f"{text} It drops that line, and sends the rest with no condition.", is_problem=False)
