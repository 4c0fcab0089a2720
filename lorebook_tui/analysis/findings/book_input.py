"""Books under one setup, as the finders look at them. It needs no chat."""

import re
from collections.abc import Mapping
from functools import cached_property

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.book_cost import BookCost
from lorebook_tui.analysis.findings.finding import Finders
from lorebook_tui.analysis.naming.chat_text import ChatText
from lorebook_tui.analysis.naming.language import KeyAdvice
from lorebook_tui.analysis.naming.reading import Reading
from lorebook_tui.analysis.pull_graph import PullGraph
from lorebook_tui.loading.books.cards import Card
from lorebook_tui.loading.books.foreign_books import has_an_unknown_shape, uses_card_fields
from lorebook_tui.loading.extensions.registry import is_for_an_extension
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.replay.context import Contexts

_DECORATED = re.compile(r"^\W*[-=#*_~\u2500-\u25ff]{2}|^_")


class BookCheckInput:
    """The books that one chat scans together."""

    def __init__(
        self,
        story: Story,
        contexts: Contexts,
        setup: Setup,
        install: Install,
        usage: Usage | None,
        text: ChatText | None,
    ) -> None:
        """`usage` and `text` are those of the chats, if there are any."""
        self.contexts = contexts
        self.context = context = contexts.at_the_end(story, setup)
        self.reading = Reading(context, text, usage)
        self.setup = context.setup
        self.install = install
        self.usage = usage or Usage()
        self.story = story
        # A stand-in book lacks too many fields to be judged.
        named = (story.books.get(name) for name in dict.fromkeys(self.setup.book_names))
        books = [book for book in named if book and not book.stand_in]
        # These have no keys that SillyTavern reads. No more is said of them.
        self.unconverted = [book for book in books if uses_card_fields(book.document.get("entries"))]
        self.of_unknown_shape = [book for book in books if has_an_unknown_shape(book.document.get("entries"))]
        self.books = [book for book in books if book not in (*self.unconverted, *self.of_unknown_shape)]

        items = (context.listed[entry] for book in self.books for entry in book.entries)
        self.enabled = [item for item in items if not item.entry.disabled]
        # Those that are meant to be sent, or to do something.
        self.items = [
            item
            for item in self.enabled
            if not (item.is_blocked or is_heading(item.entry) or is_for_an_extension(item.entry))
        ]
        self.entries = [item.entry for item in self.items]
        # Of those, the ones that only a key can bring in.
        self.keyed = [entry for entry in self.entries if not context.outlook(entry).needs_no_key]

    @cached_property
    def key_advice(self) -> list[KeyAdvice]:
        return list(self.reading.advice(self.keyed))

    def not_looked_for(self, book: Book) -> list[str]:
        return self.reading.limits([entry for entry in self.keyed if entry.book == book.name])

    @cached_property
    def graph(self) -> PullGraph:
        return PullGraph(self.context)

    @cached_property
    def cost(self) -> BookCost:
        """The book's three costs. They are of use only for a book on its own."""
        return BookCost(self.story, self.contexts, self.graph)

    def is_installed(self, book: Book) -> bool:
        return book.path is not None and self.install.holds_book(book.path)

    def can_be_searched(self, entry: Entry) -> bool:
        return entry.vectorized or self.setup.vector_search == "all"

    def is_unlinked(self, book: str) -> bool:
        return False

    @property
    def may_have_other_books(self) -> bool:
        """Whether books that are not here may be scanned beside these."""
        return False

    @property
    def cards(self) -> Mapping[str, Card | None]:
        """The cards that may use these books, by their files' names."""
        stem = self.setup.speaker.card_stem
        return {stem: self.install.card(stem)}


class LoneBookInput(BookCheckInput):
    """A book that is checked on its own, so that any card or chat of the folder may use it."""

    def is_unlinked(self, book: str) -> bool:
        return not self.install.links.is_used(book)

    @property
    def may_have_other_books(self) -> bool:
        return any(name not in self.setup.book_names for name in self.install.book_names)

    @property
    def cards(self) -> Mapping[str, Card | None]:
        return self.install.links.cards


def is_heading(entry: Entry) -> bool:
    """Authors divide a book with entries that only have a title, or a rule for content."""
    has_keys, words = any(entry.keys), re.sub(r"\W|_", "", entry.content[:200]).casefold()
    if entry.constant and words:
        return False
    is_decorated = _DECORATED.search(entry.comment) is not None
    if has_keys:
        return is_decorated and not words
    return not words or is_decorated or words == re.sub(r"\W|_", "", entry.comment).casefold()


in_book: Finders[BookCheckInput] = Finders()
in_lone_book: Finders[LoneBookInput] = Finders()
