"""What a book will cost before any chat: in every reply, in the first, and when its costliest key is said."""

from functools import cached_property
from typing import NamedTuple

from lorebook_tui.analysis.pull_graph import PullGraph
from lorebook_tui.analysis.what_if.typed import with_typed_messages
from lorebook_tui.models.entry import Entry, Logic
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import BookStory, Story
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import Contexts
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.text.parts import MESSAGE, Part
from lorebook_tui.replay.text.terms import PlainTerm, Segment

# The keys are ranked by the text that they can reach, and this many of them are then tried in the engine.
_KEYS_TRIED = 4
_NEEDS_A_FILTER = (Logic.ANY, Logic.ALL)


class Cost(NamedTuple):
    """What one scan sends of the book, recursion included."""

    entries: list[Entry]
    tokens: int
    # Those of the entries that came by recursion.
    pulled: list[Entry]
    # The user's message.
    said: str


class Costs(NamedTuple):
    every_reply: Cost
    first_reply: Cost | None
    costliest_key: Cost | None
    is_exact: bool
    # Those that are counted together.
    books: list[str]


class BookCost:
    def __init__(self, story: Story, contexts: Contexts, graph: PullGraph) -> None:
        """`story` is the book's own. Any books that the user has added to it count too."""
        self._story, self._contexts, self._graph = story, contexts, graph
        self._context = contexts.at_the_end(story, story.setup)
        self.is_exact = self._context.counter.is_exact

    def _after(self, said: str, greeting: str = "") -> Cost:
        typed = with_typed_messages(self._story, [said], greeting).with_setups(lambda _: self._story.setup)
        replay = Replay(typed, prepared=self._contexts)
        generation = replay.generations[-1]
        sent = list(replay.outline(generation).sent)
        pulled = [entry for entry in sent if generation.active.get(entry) == reasons.RECURSION]
        return Cost(sent, self._context.tokens(sent), pulled, said)

    def all(self) -> Costs:
        return Costs(self.every_reply, self.first_reply, self.costliest_key, self.is_exact, list(self._story.books))

    @cached_property
    def every_reply(self) -> Cost:
        return self._after("")

    @cached_property
    def first_reply(self) -> Cost | None:
        """The cost of the reply after the card's greeting. It is None if the book has no card."""
        greeting = self._story.greeting if isinstance(self._story, BookStory) else None
        return None if greeting is None else self._after("", greeting)

    @cached_property
    def costliest_key(self) -> Cost | None:
        """The cost of the key that brings in most. It is None if the book has no plain key."""
        context, by_term = self._context, self._context.entries_by_key()
        own = (entry for entry in context.listed if not entry.disabled)
        fired: dict[str, list[Entry]] = {}
        for key, term in (pair for entry in own for pair in context.keys_of(entry)):
            if isinstance(term, PlainTerm) and trim(key) and key not in fired:
                # A key of several words may hold others.
                terms = context.keys_in(Part(Segment(term.key), MESSAGE)) if " " in key else [term]
                entries = (item.entry for each in terms for item in by_term.get(each, ()))
                fired[key] = [entry for entry in entries if not (entry.selective and entry.logic in _NEEDS_A_FILTER)]
        keys = self._graph.heaviest(fired, self.every_reply.entries, _KEYS_TRIED)
        return max(map(self._after, map(trim, keys)), key=lambda cost: cost.tokens, default=None)
