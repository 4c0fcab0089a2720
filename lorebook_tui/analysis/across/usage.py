"""What each entry and key did in real play."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.analysis.across.ledger import Ledger
from lorebook_tui.analysis.explain.evidence import enclosing_word
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.causes import Causes
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation

# One thing that is counted of an entry: REPLIES, UNCERTAIN_REPLIES, CACHE_BREAKS, (BY, reason), (HIT, key),
# (INSIDE, key, word) or (PULLS_IN, entry id).
Figure = tuple[Any, ...]
BY, HIT, INSIDE, PULLS_IN = "by", "hit", "inside", "pulls in"
REPLIES, UNCERTAIN_REPLIES, CACHE_BREAKS = ("replies",), ("uncertain",), ("cache breaks",)


class BookTotals(NamedTuple):
    name: str
    # Those of the chats that scan the book.
    replies: int
    tokens: int
    cache_breaks: int

    @property
    def tokens_a_reply(self) -> int:
        return round(self.tokens / max(self.replies, 1))


@dataclass
class Usage:
    # If given, the replies behind this figure of this entry are kept too.
    wanted: tuple[EntryId, Figure] | None = None
    chats: int = 0
    replies: int = 0
    # By book; and the tokens of history that they made the user pay for again.
    cache_breaks: Counter[str] = field(default_factory=Counter)
    history_resent: int = 0
    is_exact: bool = True
    figures: dict[EntryId, Counter[Figure]] = field(default_factory=dict)
    tokens: Counter[EntryId] = field(default_factory=Counter)
    # An entry's own tokens, and those of what came in only through it.
    caused: Counter[EntryId] = field(default_factory=Counter)
    names: dict[EntryId, str] = field(default_factory=dict)
    # By book: the replies of its chats.
    replies_with: Counter[str] = field(default_factory=Counter)
    # Each with a few words of what it scanned.
    behind: list[tuple[Path, Turn, str]] = field(default_factory=list)
    # For `check`: how entries would have come in where the budget cut them, had it not.
    unbudgeted: "Usage | None" = None

    def of(self, entry: EntryId) -> Counter[Figure]:
        return self.figures.get(entry) or Counter()

    def detail(self, entry: EntryId, kind: str, *start: Any) -> list[tuple[Any, int]]:
        """The figures of one kind, the greatest first, each by its last part."""
        prefix = (kind, *start)
        return sorted(
            ((figure[-1], times) for figure, times in self.of(entry).items() if figure[:-1] == prefix),
            key=lambda pair: (-pair[1], str(pair[0])),
        )

    def costliest_first(self, entries: Iterable[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: (-self.caused[entry.id], -self.of(entry.id)[REPLIES]))

    def by_book(self, entries: Iterable[Entry]) -> list[BookTotals]:
        """The totals of these entries' books, the costliest first."""
        tokens: Counter[str] = Counter()
        for entry in entries:
            tokens[entry.book] += self.tokens[entry.id]
        return [
            BookTotals(book, self.replies_with[book], own, self.cache_breaks[book])
            for book, own in tokens.most_common()
        ]

    def count_reasons(self, replay: Replay) -> None:
        """Counts only the replies, and how each entry came into them."""
        self.replies_with.update(dict.fromkeys(replay.story.books, len(replay.generations)))
        for (entry, reason), times in Counter(
            pair for each in replay.generations for pair in each.active.items()
        ).items():
            self.figures.setdefault(entry.id, Counter())[BY, reason] += times

    def merge(self, other: "Usage") -> None:
        if other.unbudgeted:
            self.unbudgeted = self.unbudgeted or Usage()
            self.unbudgeted.merge(other.unbudgeted)
        self.chats += other.chats
        self.replies += other.replies
        self.history_resent += other.history_resent
        self.is_exact &= other.is_exact
        for entry, figures in other.figures.items():
            self.figures.setdefault(entry, Counter()).update(figures)
        for name in ("tokens", "caused", "replies_with", "cache_breaks"):
            getattr(self, name).update(getattr(other, name))
        self.names |= other.names
        self.behind += other.behind

    def count(
        self, replay: Replay, install: Install, progress: Progress = no_progress, *, with_shared: bool = False
    ) -> None:
        """`with_shared` counts the replies that a branch shares with its parent too."""
        story, ledger = replay.story, Ledger(replay, with_shared=with_shared)
        self.tokens.update(ledger.tokens)
        self.caused.update(ledger.tokens)
        self.cache_breaks.update(ledger.breaks_by_book)
        self.history_resent += ledger.history_resent
        self.is_exact &= ledger.is_exact
        self.chats += 1
        self.replies += len(ledger.replies)
        self.replies_with.update(dict.fromkeys(story.books, len(ledger.replies)))
        causes = _CauseFigures()
        facts: Counter[tuple[Entry, Figure]] = Counter()
        for done, reply in enumerate(ledger.replies):
            progress("Counting", done, len(ledger.replies))
            own = [
                *causes.of(reply),
                *[(entry, (BY, reason)) for entry, reason in reply.active.items()],
                *[(entry, UNCERTAIN_REPLIES) for entry in reply.uncertain],
                *[(entry, CACHE_BREAKS) for entry in ledger.breaks.get(reply.turn, ())],
            ]
            facts.update(own)
            dropped = replay.outline(reply).dropped
            for entry, sources in causes.only_through.items():
                for source in sources if entry not in dropped else ():
                    self.caused[source.id] += reply.context.tokens((entry,))
            if self.wanted and _has_figure(own, *self.wanted):
                self.behind.append((story.chat.path, reply.turn, _evidence(reply, self.wanted[1])))
        for (entry, figure), times in facts.items():
            if entry.id not in self.figures:
                self.figures[entry.id], self.names[entry.id] = Counter(), entry.name
            self.figures[entry.id][figure] += times
            if figure[0] == BY:
                self.figures[entry.id][REPLIES] += times


def _has_figure(facts: list[tuple[Entry, Figure]], entry_id: EntryId, wanted: Figure) -> bool:
    own = (figure for entry, figure in facts if entry.id == entry_id)
    return any(figure == wanted or (wanted == REPLIES and figure[0] == BY) for figure in own)


def _evidence(generation: Generation, figure: Figure) -> str:
    """A few words of what a reply scanned: those around the key, if the figure is of one."""
    texts = [part.segment.text for part in Causes(generation).history]
    if figure[0] in (HIT, INSIDE):
        for text in texts:
            if found := re.search(re.escape(figure[-1]), text, re.IGNORECASE):
                start = max(found.start() - 20, 0)
                return ("..." if start else "") + text[start : found.end() + 100]
    return texts[0][:120] if texts else ""


class _CauseFigures:
    """The keys and the entries that brought entries in, for one reply after another."""

    def __init__(self) -> None:
        self._enclosing = cache(enclosing_word)
        # For the latest reply: each entry that came by recursion, with the entries on every chain to it.
        self.only_through: dict[Entry, set[Entry]] = {}

    def of(self, generation: Generation) -> list[tuple[Entry, Figure]]:
        causes = Causes(generation)
        found: list[tuple[Entry, Figure]] = []
        pullers: dict[Entry, list[Entry]] = {}
        held: dict[Entry, set[Entry]] = {}
        for entry, reason in generation.active.items():
            if reason == reasons.KEY:
                for key, term, parts in causes.keys_in_chat(entry):
                    found.append((entry, (HIT, key)))
                    if all(words := [self._enclosing(term, part.segment) for part in parts]):
                        found.append((entry, (INSIDE, key, words[0])))
            elif reason == reasons.RECURSION:
                pullers[entry] = [cause.source for cause in causes.pullers(entry) if cause.source]
                found += [(first, (PULLS_IN, entry.id)) for first in pullers[entry][:1]]
            elif reason == reasons.STICKY and entry in self.only_through:
                # An entry that Sticky holds is still owed to whatever brought it in.
                held[entry] = self.only_through[entry]
        self.only_through = _on_every_chain(pullers, held)
        return found


def _on_every_chain(pullers: dict[Entry, list[Entry]], known: dict[Entry, set[Entry]]) -> dict[Entry, set[Entry]]:
    """For each pulled entry, its dominators: the entries without which it would not have come."""
    found, is_settled = dict(known), False
    while not is_settled:
        is_settled = True
        for entry, sources in pullers.items():
            # A source that is itself pulled in, and is not reached yet, has no say until it is.
            chains = [{other, *found.get(other, ())} for other in sources if other in found or other not in pullers]
            through = set.intersection(*chains) - {entry} if chains else set()
            if entry not in found or through < found[entry]:
                found[entry], is_settled = through, False
    return found
