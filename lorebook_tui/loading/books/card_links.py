"""Which book each card linked when we saw it. A card keeps only today's link, and SillyTavern never backs it up."""

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.books.book_history import history_folder, key_of_place
from lorebook_tui.loading.files.json_text import objects, read_object
from lorebook_tui.loading.files.sources import modified_at
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import number_or, to_text

# A card is saved at every change of chat, so only its newest sightings are kept.
_MOST_SIGHTINGS = 50


class Sighting(NamedTuple):
    """A card's link, and the span of time in which its file is known to have held it."""

    book: str
    since: float
    seen_at: float


def _file_for(user_folder: Path) -> Path | None:
    root = history_folder()
    return root and root / "cards" / f"{key_of_place(user_folder)}.json"


def sightings_in(user_folder: Path) -> dict[str, list[Sighting]]:
    """By the card's file name, the oldest first. What cannot be read is only evidence lost."""
    path = _file_for(user_folder)
    try:
        stored = read_object(path) if path else {}
    except InputError:
        return {}
    return {
        stem: [
            Sighting(to_text(row.get("book")), number_or(row.get("since"), 0), number_or(row.get("seen_at"), 0))
            for row in objects(rows)
        ]
        for stem, rows in stored.items()
    }


def remember_card_links(user_folder: Path, links: Mapping[str, tuple[Path, str]]) -> None:
    """`links` gives each card's file and its book."""
    path, known, now = _file_for(user_folder), sightings_in(user_folder), time.time()
    if path is None or not links:
        return
    for stem, (card, book) in links.items():
        own, saved_at = known.setdefault(stem, []), modified_at(card)
        if saved_at is None:
            continue
        if own and (own[-1].book, own[-1].since) == (book, saved_at):
            own.pop()
        own.append(Sighting(book, saved_at, now))
    document = {stem: [each._asdict() for each in own[-_MOST_SIGHTINGS:]] for stem, own in known.items()}
    # A history that cannot be written is reported when a book is kept.
    with contextlib.suppress(OSError, ValueError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(document).encode("ascii"))
