"""The books that can be added to an open chat or book, as --lorebook adds them."""

from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.explain.unlinked import likely_renamed
from lorebook_tui.analysis.what_if.identity import is_readable
from lorebook_tui.loading.library import list_chats
from lorebook_tui.loading.opening import Opened, Request, name_and_file


class BookOffer(NamedTuple):
    path: Path
    # The missing book whose place it would take. It is empty if it would be added beside the others.
    in_place_of: str = ""

    @property
    def given(self) -> Path:
        """As --lorebook takes it."""
        return Path(f"{self.in_place_of}={self.path}") if self.in_place_of else self.path


def books_to_offer(opened: Opened, request: Request) -> list[BookOffer]:
    """Those of the user folder and those beside the open file. Replacements for a missing link come first."""
    story, install = opened.story, opened.install
    given = [name_and_file(each) for each in request.lorebooks]
    paths = [install.book_path(name) for name in install.book_names]
    if not (install.folder and request.path.absolute().is_relative_to(install.folder.absolute())):
        paths += sorted(file.path for file in list_chats(request.path.absolute().parent, 1) if file.is_download)
    added = {path.absolute() for _, path in given}
    in_use = {book.path.absolute() for book in story.books.values() if book.path} - added
    paths = list({path.absolute(): None for path in (*(path for _, path in given), *paths)}.keys() - in_use)
    paths.sort(key=lambda path: path.name.casefold())
    linked = dict.fromkeys(name for setup in story.setups for name in setup.book_names) | dict.fromkeys(
        story.setup.book_names
    )
    replaced = {name for name, path in given if name != path.stem}
    offers = []
    for name in (name for name in linked if name in replaced or not is_readable(name, story)):
        likeliest = likely_renamed(name, install)
        offers += [BookOffer(path, name) for path in sorted(paths, key=lambda path: path.stem != likeliest)]
    return [*offers, *map(BookOffer, paths)]


def switching(request: Request, offer: BookOffer) -> Request:
    """The request with the book, or without it if it has it. A book takes the place of any other of its name."""
    name = name_and_file(offer.given)[0]
    others = tuple(each for each in request.lorebooks if name_and_file(each)[0] != name)
    return request._replace(lorebooks=others if is_taken(request, offer) else (*others, offer.given))


def is_taken(request: Request, offer: BookOffer) -> bool:
    wanted = offer.in_place_of or offer.path.stem, offer.path
    return any((name, path.absolute()) == wanted for name, path in map(name_and_file, request.lorebooks))
