"""Decides which lorebooks a chat uses, and loads them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, product

from lorebook_tui.loading.extensions.registry import EXTENSIONS
from lorebook_tui.loading.files.user_folder import is_same_name
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Assumption, Story
from lorebook_tui.models.text import listed, quoted

# The share of a new book's contents that another must have too, for it to look like a version of that one.
_MOSTLY = 0.5


def without_books(setup: Setup) -> Setup:
    persona, speaker = setup.persona._replace(book=""), replace(setup.speaker, books=())
    return replace(setup, global_books=(), chat_book="", persona=persona, speaker=speaker)


def with_book_called(story: Story, name: str, read: Callable[[], Book]) -> Story:
    """A link may spell a book's name otherwise than its file does, and still lead to it."""
    others = {other for other in story.books if other != name and is_same_name(other, name)}
    if not others:
        return story

    def own(linked: str) -> str:
        return name if linked in others else linked

    def relinked(setup: Setup) -> Setup:
        return replace(
            setup,
            global_books=tuple(map(own, setup.global_books)),
            chat_book=own(setup.chat_book),
            persona=setup.persona._replace(book=own(setup.persona.book)),
            speaker=replace(setup.speaker, books=tuple(map(own, setup.speaker.books))),
        )

    books = {other: book for other, book in story.books.items() if other not in others}
    return replace(story.with_setups(relinked), books=books if name in books else books | {name: read()})


def warn_of_doubling(new: Book, old: Book, warnings: list[str]) -> None:
    if _looks_like(new, old):
        warnings.append(
            f"{quoted(new.name)} was added beside {quoted(old.name)}, which has mostly the same entries, so both are "
            f"scanned; to put it in that book's place, use --lorebook NAME=FILE with the name {quoted(old.name)}"
        )


def _looks_like(one: Book, other: Book) -> bool:
    contents, names = {entry.content for entry in other.entries}, {(entry.uid, entry.name) for entry in other.entries}
    same = sum(
        bool(entry.content and entry.content in contents) or (entry.uid, entry.name) in names for entry in one.entries
    )
    return same > _MOSTLY * len(one.entries)


class BookLinker:
    def __init__(self, chat: Chat, install: Install, given: dict[str, Book], progress: Progress) -> None:
        """`given` are the books that the user named. Each replaces the book of its name, or else is global."""
        self._chat = chat
        self._install = install
        self._given = given
        self._progress = progress
        self._linked: list[str] = []
        self._guessed: list[str] = []
        self._suppressed: list[str] = []

    def survey(self, setups: list[Setup], links_are_complete: bool) -> None:
        """Takes in every setup of the chat, before any is linked."""
        kinds = [[setup.chat_book, setup.persona.book] for setup in setups]
        kinds += [list(setup.speaker.books) for setup in setups] + [list(setup.global_books) for setup in setups]
        self._suppressed = list(dict.fromkeys(name for setup in setups for name in setup.suppressed_books))
        self._linked = list(dict.fromkeys(filter(None, chain(*kinds, self._suppressed))))
        unlinked = [name for name in self._chat.books_in_snapshots if name not in self._linked]
        if not links_are_complete:
            self._guessed = unlinked
            self._linked += unlinked
        elif absent := [name for name in unlinked if name not in self._given]:
            self._install.sources.warnings.append(
                f"snapshots name {listed(map(quoted, absent))}, which nothing links to this chat today; "
                "add it with --lorebook to replay it"
            )

    @property
    def _added(self) -> list[str]:
        return [name for name in self._given if name not in self._linked]

    def link(self, setup: Setup) -> Setup:
        return replace(setup, global_books=(*setup.global_books, *self._guessed, *self._added))

    def assumptions(self) -> Iterator[Assumption]:
        if self._guessed:
            text = f"Snapshots name {listed(map(quoted, self._guessed))}; scanned as a global book."
            yield Assumption(text, "The chat's user folder, given with --data-dir, would show how it is linked.")
        for extension in EXTENSIONS:
            yield from extension.assumptions(self._chat, self._install.settings, self._suppressed)

    def books(self) -> dict[str, Book]:
        books, failures = dict(self._given), {}
        for name in self._linked:
            try:
                books[name] = books.get(name) or self._install.book(name)
            except InputError as error:
                failures[name] = error
        stand_ins: dict[str, Book] = {}
        if failures:
            for extension in EXTENSIONS:
                stand_ins |= extension.stand_in_books(self._chat, list(failures), self._progress)
        for name, failure in failures.items():
            if name in stand_ins:
                outcome = "its snapshots stand in for it, without secondary keys, cooldown, delay or the disabled flag"
            else:
                outcome = f"going on without the lorebook {quoted(name)}"
            if offer := self._install.offer_of(name):
                outcome += f". {offer}"
            self._install.sources.warnings.append(f"{failure}; {outcome}")
        books |= stand_ins
        for new, old in product(self._added, self._linked):
            if old in books:
                warn_of_doubling(books[new], books[old], self._install.sources.warnings)
        return {name: books[name] for name in (*self._linked, *self._added) if name in books}
