"""Why a book of the user folder is not in use."""

import contextlib
import difflib
from collections.abc import Callable, Iterable
from functools import partial

from lorebook_tui.analysis.explain.explanation import INACTIVE, Explanation
from lorebook_tui.analysis.selection import NoSuchEntryError, entry_among
from lorebook_tui.loading.files.user_folder import is_same_name
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay import reasons


def likely_renamed(missing: str, install: Install) -> str | None:
    """The book that a dead link probably means."""
    unlinked = [name for name in install.book_names if not install.links.is_used(name)]
    close = (
        [name for name in unlinked if missing.casefold() in name.casefold()]
        or difflib.get_close_matches(missing, unlinked, 1, 0.5)
        or difflib.get_close_matches(missing, install.book_names, 1, 0.8)
    )
    return close[0] if close else None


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
    """For an entry in a book of the folder that the chat does not use, or only inside a speaker's card."""
    install, story = opened.install, opened.story
    unused = [partial(install.book, name) for name in install.book_names if name not in story.books]
    stems = dict.fromkeys(setup.speaker.card_stem for setup in story.setups)
    inside_cards = [
        partial(install.given_book, install.card_path(stem), stem)
        for stem in stems
        if (card := install.card(stem)) and card.embedded
    ]
    if entry := _entry_in(unused, wanted):
        dead = missing_books(install, (name for setup in story.setups for name in setup.book_names))
        sentence = f"Its book {quoted(entry.book)} was not scanned: {why_unused(entry.book, install, dead)}."
    elif entry := _entry_in(inside_cards, wanted):
        where = f"the book inside the card {quoted(entry.book)}"
        sentence = f"It is only in {where}, which SillyTavern never scans. Choose Import Card Lore."
    else:
        return None
    return Explanation(entry, INACTIVE, reasons.NOT_LISTED, [sentence])


def _entry_in(readers: Iterable[Callable[[], Book]], wanted: str) -> Entry | None:
    """Books that cannot be read are passed over."""
    entries: list[Entry] = []
    for read in readers:
        with contextlib.suppress(InputError):
            entries += read().entries
    try:
        return entry_among(entries, wanted)
    except NoSuchEntryError:
        return None
