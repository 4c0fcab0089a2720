"""Findings about how books are linked in the user folder."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import REPLIES, UNCERTAIN_REPLIES
from lorebook_tui.analysis.explain.unlinked import likely_renamed, missing_books, why_unused
from lorebook_tui.analysis.findings.book_input import BookCheckInput, LoneBookInput, in_book, in_lone_book
from lorebook_tui.analysis.findings.finding import NEVER_FIRED, Finders, Finding, of_book, of_entry
from lorebook_tui.analysis.naming.language import ENOUGH_REPLIES
from lorebook_tui.analysis.what_if.patch import by_uid, slots_of
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, listed, quoted


@in_book("all_disabled", 70, "Every entry is off", "Turn on the switch at the start of each row.")
def _all_disabled(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
        is_sent_by_an_extension = any(each.id in subject.setup.extension_effects for each in book.entries)
        if book.entries and all(entry.disabled for entry in book.entries) and not is_sent_by_an_extension:
            text = f"Every entry of {quoted(book.name)} is off, so it sends nothing."
            is_draft = subject.is_installed(book) and not subject.install.links.is_used(book.name)
            yield of_book(book.name, f"{text} Turn on the switch at each row's start.", is_problem=not is_draft)


@in_book("not_keyed_by_uid", 17, "Entries are not filed by uid", "Write a native copy with patch -o, and swap it in.")
def _not_keyed_by_uid(subject: BookCheckInput) -> Iterator[Finding]:
    for book in filter(subject.is_installed, subject.books):
        slots = slots_of(book)
        if book.entries and (isinstance(book.document["entries"], list) or list(by_uid(slots)) != list(slots)):
            text = (
                f"{quoted(book.name)} does not file its entries by uid, so SillyTavern can edit or delete the wrong "
                "one. Write a native copy with the command patch -o FILE, and put that in its place."
            )
            yield of_book(book.name, text)


@in_book("unknown_filter", 85, "Filter names what is not there", "Choose again in Filter to Characters or Tags.")
def _unknown_filters(subject: BookCheckInput) -> Iterator[Finding]:
    install = subject.install
    if not install.settings.exists:
        return
    for entry in subject.entries:
        if rule := entry.character_filter:
            unknown = [f"the card {quoted(name)}" for name in rule.names if name not in install.card_stems]
            unknown += [f"the tag {quoted(tag)}" for tag in rule.tags if tag not in install.settings.tag_names]
            if unknown:
                text = f" is filtered to {listed(unknown)}, which this install lacks."
                yield of_entry(entry, f"{text} Choose again in Filter to Characters or Tags.")


@in_lone_book(
    "unlinked_book", 510, "Book that nothing links", "Link it to a card, a chat or a persona, or make it global."
)
def _unlinked_books(subject: LoneBookInput) -> Iterator[Finding]:
    install = subject.install
    # A card that cannot be read may link it.
    if install.links.problems:
        return
    for book in subject.books:
        if subject.is_installed(book) and subject.is_unlinked(book.name):
            cause = why_unused(book.name, install, missing_books(install, install.links.used_books))
            yield of_book(book.name, f"{quoted(book.name)} is never scanned: {cause}.", is_problem=False)


@in_book("card_book_differs", 520, "Card's own book differs", "SillyTavern scans the linked file, not the card's copy.")
def _card_books(subject: BookCheckInput) -> Iterator[Finding]:
    for book, (name, card) in product(subject.books, subject.cards.items()):
        if card and card.embedded and card.book == book.name and subject.is_installed(book):
            linked = {(entry.keys, trim(entry.content)) for entry in book.entries}
            parts = {part for pair in linked for part in pair}
            is_another_book = 2 * sum(parts.isdisjoint(pair) for pair in card.embedded) > len(card.embedded)
            # A book that is newer than its card has simply been edited.
            card_file = stamp(subject.install.card_path(name))
            is_card_newer = card_file is not None and card_file.modified_at > (book.saved_at or 0)
            differing = max(len(card.embedded - linked), len(linked - card.embedded))
            if differing and (is_card_newer or is_another_book):
                text = (
                    f"The book inside the card {quoted(name)} differs from {quoted(book.name)} in "
                    f"{count(differing, 'entry', 'entries')}. "
                    "SillyTavern scans only the linked file; to use the card's, choose Import Card Lore."
                )
                yield of_book(book.name, text, is_problem=False)


class LinkedNames(NamedTuple):
    install: Install
    names: list[str]
    # The cards to look at, by their files' names.
    cards: list[str]


in_links: Finders[LinkedNames] = Finders()


@in_links("card_book_not_imported", 14, "Card's book was never imported", "Open the card, and choose Import Card Lore.")
def _books_never_imported(linked: LinkedNames) -> Iterator[Finding]:
    install = linked.install
    for stem in dict.fromkeys(linked.cards):
        card = install.card(stem)
        if card is None or not card.embedded:
            continue
        own = {link.book for link in install.links.every_link if link.is_live and link.card == stem}
        present = own.difference(missing_books(install, own))
        if not present:
            text = (
                f"The card {quoted(stem)} holds a lorebook of {count(len(card.embedded), 'entry', 'entries')} that was "
                "never imported, so none of it is sent. Open the card in SillyTavern, and choose Import Card Lore."
            )
            yield Finding(None, (), text)


@in_links("missing_book", 15, "Linked book is missing", "Link the right book again.")
def _missing_books(linked: LinkedNames) -> Iterator[Finding]:
    install = linked.install
    for name in dict.fromkeys(linked.names):
        try:
            if name in install.book_names:
                install.book(name)
        except InputError as error:
            advice = install.offer_of(name) or "Restore it from a copy, or unlink it"
            text = f"{quoted(name)} is linked but cannot be read: {error.brief}. {advice}."
            yield of_book(name, text)
    if install.folder is None:
        return
    for name in missing_books(install, linked.names):
        owners = listed((link.owner for link in install.links.every_link if link.book == name and link.is_live), 3)
        if renamed := likely_renamed(name, install):
            advice = f"It may have been renamed to {quoted(renamed)}; link that instead"
        else:
            advice = install.offer_of(name) or "Import it, or unlink it"
        yield of_book(name, f"{quoted(name)} is not in worlds, yet {owners or 'this chat'} links it. {advice}.")


@in_lone_book(NEVER_FIRED, 900, "Never fired", "If one should have, open that reply and pick the entry to see why.")
def _never_fired(subject: LoneBookInput) -> Iterator[Finding]:
    for entry in subject.entries:
        replies, figures = subject.usage.replies_with[entry.book], subject.usage.of(entry.id)
        if replies >= ENOUGH_REPLIES and not figures[REPLIES] and not figures[UNCERTAIN_REPLIES] and any(entry.keys):
            text = f" never fired in the book's chats ({count(replies, 'reply', 'replies')})."
            yield of_entry(
                entry, f"{text} If it should have, open that reply and pick it to see why.", is_problem=False
            )
