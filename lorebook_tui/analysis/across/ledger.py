"""The one count of what a replay's replies were sent. Usage, effects, comparisons and the plan all read it."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from itertools import chain

from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK, history_sizes, to_blame
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.prompt.outline import Outline


class Ledger:
    """The tokens and the cache breaks of one replay, counted on each reply's chosen swipe."""

    def __init__(self, replay: Replay, *, with_shared: bool, base: "Ledger | None" = None) -> None:
        """`with_shared` counts the replies that a branch shares with its parent too.

        `base` is the ledger of the same chat before some changes. What the replay took over from it is not counted
        again.
        """
        self.replay, self.with_shared = replay, with_shared
        previous, self.replies = replay.counted_replies(with_shared)
        # The replies, by their places, that did not come out as in `base`.
        self.differing = [
            place
            for place, reply in enumerate(self.replies)
            # An outlet can hold the text of the generation before, which may have come out otherwise.
            if not base or reply.active is not base.replies[place].active or reply.context.has_outlets
        ]
        self.tokens: Counter[EntryId] = Counter(base.tokens if base else ())
        self.is_exact: bool = base.is_exact if base else True
        # For each reply that breaks the prompt cache, the entries to blame.
        self.breaks: dict[Turn, list[Entry]] = dict(base.breaks) if base else {}
        if base:
            self._add_tokens([base.replay.outline(base.replies[place]) for place in self.differing], -1)
        self._add_tokens([replay.outline(self.replies[place]) for place in self.differing], 1)
        lore_of = cache(Outline.before_the_history)
        # A break is between two replies, so the one after a differing reply is looked at again too.
        for place in {0, *self.differing, *(place + 1 for place in self.differing)} - {len(self.replies)}:
            before, reply = self.replies[place - 1] if place else previous, self.replies[place]
            self.breaks.pop(reply.turn, None)
            if before:
                old, new = replay.outline(before), replay.outline(reply)
                if blamed := to_blame(old, lore_of(old), new, lore_of(new)):
                    self.breaks[reply.turn] = blamed

    def _add_tokens(self, outlines: list[Outline], sign: int) -> None:
        sent: dict[ScanContext, list[Collection[Entry]]] = {}
        for outline in outlines:
            if entries := outline.sent:
                sent.setdefault(outline.generation.context, []).append(entries)
        for context, lists in sent.items():
            self.is_exact &= context.counter.is_exact
            for entry, times in Counter(chain.from_iterable(lists)).items():
                self.tokens[entry.id] += sign * times * context.tokens((entry,))

    def of_changed(self, replay: Replay) -> "Ledger":
        return Ledger(replay, with_shared=self.with_shared, base=self)

    @property
    def history_resent(self) -> int:
        """Roughly, the tokens of history that the cache breaks made the user pay for again."""
        sizes = history_sizes(self.replay.story.chat)
        return sum(
            min(sizes[turn.message], self.replay.by_turn[turn].context.settings.context or sizes[turn.message])
            for turn in self.breaks
        )

    @property
    def tokens_by_book(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for (book, _), tokens in self.tokens.items():
            totals[book] += tokens
        return totals

    @property
    def breaks_by_book(self) -> Counter[str]:
        """The cache breaks that each book causes. Those of all books together are under EVERY_BOOK."""
        return Counter(
            book for blamed in self.breaks.values() for book in {EVERY_BOOK, *(each.book for each in blamed)}
        )
