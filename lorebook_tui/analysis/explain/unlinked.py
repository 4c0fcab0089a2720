"""Why a book of the user folder is not in use."""

import contextlib
import difflib
from collections.abc import Iterable

from lorebook_tui.analysis.explain.explanation import INACTIVE, Explanation
from lorebook_tui.analysis.selection import NoSuchEntryError, entry_among
from lorebook_tui.loading.files.user_folder import file_in, is_same_name
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay import reasons


def likely_renamed(missing: str, install: Install) -> str | None:
    """The book that a dead link probably means."""
    unlinked = [name for name in install.book_names if not any(link.is_live for link in install.links.to(name))]
    for names, cutoff in ((unlinked, 0.5), (install.book_names, 0.8)):
        longer = [name for name in names if missing.casefold() in name.casefold()] if names is unlinked else []
        if close := longer or difflib.get_close_matches(missing, names, 1, cutoff):
            return close[0]
    return None


def missing_books(install: Install, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if not any(is_same_name(name, own) for own in install.book_names)]


def why_unused(book: str, install: Install, dead_links: Iterable[str]) -> str:
    links = install.links.to(book)
    for missing in dead_links:
        if likely_renamed(missing, install) == book:
            owners = listed((link.owner for link in install.links.every_link if link.book == missing), 2)
            return (
                f"{owners or 'this chat'} links {quoted(missing)}, which is missing. If it was renamed, link it again"
            )
    if live := [link.owner for link in links if link.is_live]:
        return f"it is linked to {listed(live, 3)}, but not to this chat"
    if links:
        return f"only {listed((link.owner for link in links), 3)} links it, and that card is gone"
    return "nothing links it: not a card, a chat or a persona, nor Active World(s) for all chats"


def explain_elsewhere(opened: Opened, wanted: str) -> Explanation | None:
    """For an entry in a book of the folder that the chat does not use."""
    install, story = opened.install, opened.story
    books = []
    for name in install.book_names:
        if name not in story.books:
            with contextlib.suppress(InputError):
                books.append(install.book(name))
    inside_cards = {}
    for stem in dict.fromkeys(setup.speaker.card_stem for setup in story.setups):
        with contextlib.suppress(InputError):
            if install.folder and (card := install.card(stem)) and card.embedded:
                inside_cards[stem] = install.given_book(file_in(install.folder / "characters", stem, ".png"), stem)
    for shelf in (books, list(inside_cards.values())):
        with contextlib.suppress(NoSuchEntryError):
            entry = entry_among((entry for book in shelf for entry in book.entries), wanted)
            break
    else:
        return None
    if shelf is not books:
        out = Explanation(entry, INACTIVE, reasons.NOT_LISTED)
        out.say(
            f"It is only in the book inside the card {quoted(entry.book)}, which SillyTavern never scans. "
            f"Choose Import Card Lore."
        )
        return out
    dead = missing_books(install, (name for setup in story.setups for name in setup.book_names))
    out = Explanation(entry, INACTIVE, reasons.NOT_LISTED)
    out.say(f"Its book {quoted(entry.book)} was not scanned: {why_unused(entry.book, install, dead)}.")
    return out
