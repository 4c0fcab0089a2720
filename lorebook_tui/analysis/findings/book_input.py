"""Books under one setup, as the finders look at them. It needs no chat."""

import re
from functools import cached_property

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.findings.finding import Finders, Finding
from lorebook_tui.analysis.naming.chat_text import ChatText
from lorebook_tui.analysis.naming.language import KeyAdvice
from lorebook_tui.analysis.naming.reading import Reading
from lorebook_tui.analysis.pull_graph import PullGraph
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.loading.books.foreign_books import uses_card_fields
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.extension import is_for_an_extension
from lorebook_tui.models.story import BookStory, Story
from lorebook_tui.models.text import one_line
from lorebook_tui.replay.context import ScanContext

# Fewer replies say little about a key's rate.
_ENOUGH_REPLIES = 10
_DECORATED = re.compile(r"^\W*[-=#*_~\u2500-\u25ff]{2}|^_")


class BookCheckInput:
    def __init__(
        self, story: Story, context: ScanContext, install: Install, usage: Usage | None, text: ChatText | None
    ) -> None:
        """`usage` and `text` are those of the chats, if there are any."""
        self.reading = Reading(context, text, usage)
        self.context = context
        self.setup = context.setup
        self.install = install
        self.usage = usage or Usage()
        self.story = story
        # A stand-in book lacks too many fields to be judged.
        named = (story.books.get(name) for name in dict.fromkeys(self.setup.book_names))
        books = [book for book in named if book and not book.stand_in]
        # A card's book that was put in `worlds` as it is has no keys that SillyTavern reads, which is all there is
        # to say.
        self.unconverted = [book for book in books if uses_card_fields(book.document.get("entries"))]
        self.books = [book for book in books if book not in self.unconverted]

        items = (context.listed[entry] for book in self.books for entry in book.entries)
        self.enabled = [item for item in items if not item.entry.disabled]
        # Those that are meant to be sent, or to do something.
        self.items = [
            item
            for item in self.enabled
            if not (item.is_blocked or is_heading(item.entry) or is_for_an_extension(item.entry))
        ]
        self.keyed = [item for item in self.items if not context.outlook(item.entry).needs_no_key]

    @cached_property
    def key_advice(self) -> list[KeyAdvice]:
        return [advice for item in self.keyed for advice in self.reading.advice(item.entry)]

    @cached_property
    def graph(self) -> PullGraph:
        return PullGraph(self.context)

    def is_installed(self, book: Book) -> bool:
        return book.path is not None and self.install.holds_book(book.path)

    def is_unlinked(self, book: str) -> bool:
        return isinstance(self.story, BookStory) and not any(link.is_live for link in self.install.links.to(book))

    def can_be_searched(self, entry: Entry) -> bool:
        return entry.vectorized or self.setup.vector_search == "all"

    def measured_replies(self, book: str) -> int:
        """0 if there are too few to go by."""
        replies = self.usage.replies_with[book]
        return replies if replies >= _ENOUGH_REPLIES else 0


def is_heading(entry: Entry) -> bool:
    """Authors divide a book with entries that only have a title, or a rule for content."""
    has_keys, words = any(entry.keys), re.sub(r"\W|_", "", entry.content[:200]).casefold()
    if entry.constant and words:
        return False
    is_decorated = _DECORATED.search(entry.comment) is not None
    if has_keys:
        return is_decorated and not words
    return not words or is_decorated or words == re.sub(r"\W|_", "", entry.comment).casefold()


def of_entry(entry: Entry, text: str, *, is_problem: bool = True, fix: Change | None = None) -> Finding:
    """`text` goes on from the entry's name."""
    return Finding(entry.id, (), one_line(entry.name, 80) + text, is_problem, fix)


in_book: Finders[BookCheckInput] = Finders()
