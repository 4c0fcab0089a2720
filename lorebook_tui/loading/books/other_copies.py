"""Copies of a book that a user can see, but that no scan reads."""

import contextlib
from itertools import islice
from pathlib import Path

from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.files.user_folder import children, file_in
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import quoted

_MOST_FILES = 5


class OtherCopies:
    """Gives the book inside the speaker's card, and the books in `worlds` that are named alike, as "Harbor (1)" is."""

    def __init__(self, folder: Path | None, card_stem: str, scanned: tuple[str, ...]) -> None:
        self._folder, self._card_stem, self._scanned = folder, card_stem, scanned
        self._read: dict[str, list[tuple[str, Book]]] = {}

    def __call__(self, name: str) -> list[tuple[str, Book]]:
        if self._folder and name not in self._read:
            unscanned = (path for path in children(self._folder / "worlds") if path.stem not in self._scanned)
            alike = (path for path in unscanned if path.stem.startswith(name) or name.startswith(path.stem))
            places = {f"the book {quoted(path.stem)}": path for path in islice(alike, _MOST_FILES)}
            card = file_in(self._folder / "characters", self._card_stem, ".png")
            copies = []
            for where, path in (*places.items(), (f"the book inside the card {quoted(self._card_stem)}", card)):
                with contextlib.suppress(InputError):
                    copies.append((where, read_any_book(path, [])))
            self._read[name] = copies
        return self._read.get(name, [])
