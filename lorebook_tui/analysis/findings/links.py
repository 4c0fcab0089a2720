"""Findings about how books are linked in the user folder."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import DOUBTS, REPLIES
from lorebook_tui.analysis.explain.unlinked import likely_renamed, missing_books, why_unused
from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book, of_entry
from lorebook_tui.analysis.findings.finding import Finders, Finding
from lorebook_tui.analysis.what_if.patch import by_uid, slots_of
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.files.user_folder import file_in
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import BookStory
from lorebook_tui.models.text import count, listed, quoted


@in_book("all_disabled", 70, "Every entry is off", "Turn on the switch at the start of each row.")
def _all_disabled(review: BookCheckInput) -> Iterator[Finding]:
    for book in review.books:
        if book.entries and all(entry.disabled for entry in book.entries):
            text = (
                f"Every entry of {quoted(book.name)} is off, so it sends nothing. Turn on the switch at each "
                f"row's start."
            )
            is_draft = review.is_installed(book) and not any(
                link.is_live for link in review.install.links.to(book.name)
            )
            yield Finding(None, (), text, not is_draft, book=book.name)


@in_book("not_keyed_by_uid", 17, "Entries are not filed by uid", "Write a native copy with patch -o, and swap it in.")
def _not_keyed_by_uid(review: BookCheckInput) -> Iterator[Finding]:
    for book in filter(review.is_installed, review.books):
        slots = slots_of(book)
        if book.entries and (isinstance(book.document["entries"], list) or list(by_uid(slots)) != list(slots)):
            text = (
                f"{quoted(book.name)} does not file its entries by uid, so SillyTavern can edit or delete the wrong "
                "one. Write a native copy with the command patch -o FILE, and put that in its place."
            )
            yield Finding(None, (), text, book=book.name)


@in_book("unknown_filter", 85, "Filter names what is not there", "Choose again in Filter to Characters or Tags.")
def _unknown_filters(review: BookCheckInput) -> Iterator[Finding]:
    install = review.install
    for entry in (item.entry for item in review.items if install.settings.exists):
        if rule := entry.character_filter:
            unknown = [f"the card {quoted(name)}" for name in rule.names if name not in install.card_stems]
            unknown += [f"the tag {quoted(tag)}" for tag in rule.tags if tag not in install.settings.tag_names]
            if unknown:
                yield of_entry(
                    entry,
                    f" is filtered to {listed(unknown)}, which this install lacks. Choose again in Filter to "
                    f"Characters or Tags.",
                )


@in_book("unlinked_book", 510, "Book that nothing links", "Link it to a card, a chat or a persona, or make it global.")
def _unlinked_books(review: BookCheckInput) -> Iterator[Finding]:
    install = review.install
    for book in review.books if isinstance(review.story, BookStory) and not install.links.problems else ():
        if review.is_installed(book) and not any(link.is_live for link in install.links.to(book.name)):
            dead = missing_books(install, (link.book for link in install.links.every_link if link.is_live))
            text = f"{quoted(book.name)} is never scanned: {why_unused(book.name, install, dead)}."
            yield Finding(None, (), text, is_problem=False, book=book.name)


@in_book("card_book_differs", 520, "Card's own book differs", "SillyTavern scans the linked file, not the card's copy.")
def _card_books(review: BookCheckInput) -> Iterator[Finding]:
    stem = review.setup.speaker.card_stem
    cards = review.install.links.cards if isinstance(review.story, BookStory) else {stem: review.install.card(stem)}
    for book, (name, card) in product(review.books, cards.items()):
        if card and card.embedded and card.book == book.name and review.is_installed(book):
            linked = {(entry.keys, trim(entry.content)) for entry in book.entries}
            parts = {part for pair in linked for part in pair}
            is_another_book = 2 * sum(parts.isdisjoint(pair) for pair in card.embedded) > len(card.embedded)
            # A book that is newer than its card has simply been edited.
            card_file = stamp(file_in((review.install.folder or Path()) / "characters", name, ".png"))
            is_card_newer = card_file is not None and card_file[2] / 1e9 > (book.saved_at or 0)
            differing = max(len(card.embedded - linked), len(linked - card.embedded))
            if differing and (is_card_newer or is_another_book):
                text = (
                    f"The book inside the card {quoted(name)} differs from {quoted(book.name)} in "
                    f"{count(differing, 'entry', 'entries')}. "
                    "SillyTavern scans only the linked file; to use the card's, choose Import Card Lore."
                )
                yield Finding(None, (), text, is_problem=False, book=book.name)


class LinkedNames(NamedTuple):
    install: Install
    names: list[str]
    # The cards to look at, by their files' names.
    cards: list[str]


in_links: Finders[LinkedNames] = Finders()


@in_book("unconverted_book", 16, "A card's book in worlds", "Import the file in the World Info panel.")
def _unconverted_books(review: BookCheckInput) -> Iterator[Finding]:
    for book in review.unconverted:
        text = (
            f"{quoted(book.name)} is in a card's format, and SillyTavern does not convert a file that is put "
            f"in worlds, so "
            "none of its keys can match. Import the card and choose Import Card Lore instead."
        )
        yield Finding(None, (), text, book=book.name)


@in_links("card_book_not_imported", 14, "Card's book was never imported", "Open the card, and choose Import Card Lore.")
def _books_never_imported(linked: LinkedNames) -> Iterator[Finding]:
    install = linked.install
    for stem in dict.fromkeys(linked.cards):
        card = install.card(stem)
        has_a_book = (
            any(
                link.is_live and quoted(stem) in link.owner and not missing_books(install, [link.book])
                for link in install.links.every_link
            )
            if card and card.embedded
            else True
        )
        if card and not has_a_book:
            text = (
                f"The card {quoted(stem)} holds a lorebook of {count(len(card.embedded), 'entry', 'entries')} "
                f"that was never "
                "imported, so none of it is sent. Open the card in SillyTavern, and choose Import Card Lore."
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
            yield Finding(None, (), text, book=name)
    for name in missing_books(install, linked.names) if install.folder else ():
        owners = listed((link.owner for link in install.links.every_link if link.book == name and link.is_live), 3)
        renamed = likely_renamed(name, install)
        advice = (
            f"It may have been renamed to {quoted(renamed)}; link that instead."
            if renamed
            else f"{install.offer_of(name) or 'Import it, or unlink it'}."
        )
        yield Finding(
            None, (), f"{quoted(name)} is not in worlds, yet {owners or 'this chat'} links it. {advice}", book=name
        )


@in_book("never_fired", 900, "Never fired", "If one should have, open that reply and pick the entry to see why.")
def _never_fired(review: BookCheckInput) -> Iterator[Finding]:
    usage = review.usage
    for entry in (item.entry for item in review.items if isinstance(review.story, BookStory)):
        replies = usage.replies_with[entry.book]
        if replies and not usage.of(entry.id)[REPLIES] and not usage.of(entry.id)[DOUBTS] and any(entry.keys):
            text = f" never fired in the book's chats ({count(replies, 'reply', 'replies')})."
            yield of_entry(
                entry, f"{text} If it should have, open that reply and pick it to see why.", is_problem=False
            )
