"""What is said about one entry in one generation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.analysis.explain.evidence import Hit
from lorebook_tui.analysis.explain.near_misses import NearMiss
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.assignments import as_flags
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.answers.basis import REPLAYED
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.prompt.drops import Drop
from lorebook_tui.replay.trace import Decision, Trace

ACTIVE, INACTIVE, UNCERTAIN = "active", "inactive", "uncertain"
BYSTANDER_QUIRK = "removing an entry that is already gone removes the last candidate instead, whichever it is."


_MOST_QUOTES = 6


@dataclass
class Explanation:
    entry: Entry
    state: str
    reason: str
    sentences: list[str] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    near_misses: list[NearMiss] = field(default_factory=list)
    # Set when one of SillyTavern's oddities decided.
    # None of its keys can ever match this chat, so that nothing but a new key is a cure.
    needs_other_keys: bool = False
    quirk: str | None = None
    # For an uncertain entry: the best guess, and the percent chance if one roll decides.
    likely: bool | None = None
    chance: float | None = None
    # Why an active entry did not reach the model; or where an entry stood, if it did.
    not_inserted: Drop | None = None
    place: str | None = None
    # A sentence, if whether it reached the model is a guess.
    doubt: str | None = None
    # Changes that would stop a false hit.
    remedies: list[Change] = field(default_factory=list)
    basis: str = REPLAYED
    because: list[str] = field(default_factory=list)
    # The same causes, with one sentence for all the books that have changed.
    because_in_brief: list[str] = field(default_factory=list)
    # The one of `sentences` that tells how much of a sticky period is left.
    countdown: str = ""

    def say(self, sentence: str) -> None:
        self.sentences.append(sentence[0].upper() + sentence[1:])

    @property
    def fixes(self) -> list[Change]:
        return [*self.remedies, *(miss.fix for miss in self.near_misses if miss.fix)]

    def paragraphs(self, spell: Callable[[Change], str] = lambda change: as_flags([change])) -> list[str]:
        main = self.sentences + [f"Try {spell(remedy)}" for remedy in self.remedies]
        quirk = [f"This is a SillyTavern quirk: {self.quirk}"] if self.quirk else []
        misses = [
            f"Near miss: {miss.text}" + (f" Try {spell(miss.fix)}" if miss.fix else "") for miss in self.near_misses
        ]
        causes = filter(None, (self.doubt, *self.because_in_brief))
        return [" ".join(main), *(f"Only an estimate: {cause}" for cause in causes), *quirk, *misses]

    def quotable_hits(self) -> list[Hit]:
        hits = [*self.hits, *(miss.hit for miss in self.near_misses if miss.hit)]
        quoted: list[Hit] = []
        for hit in (hit for hit in hits if hit.span):
            if len(quoted) < _MOST_QUOTES and not any(hit.repeats(other) for other in quoted):
                quoted.append(hit)
        return quoted

    @property
    def text(self) -> str:
        return " ".join(self.paragraphs())

    @property
    def is_inserted(self) -> bool | None:
        """Whether it reached the model. None if it is not active, and nothing else sent it."""
        if self.state == ACTIVE:
            return not self.not_inserted
        return True if self.state == INACTIVE and self.place else None


class Case(NamedTuple):
    """What the engine decided about one listed entry, and where to look for more."""

    inspection: Inspection
    generation: Generation
    trace: Trace
    item: PreparedEntry
    decision: Decision

    @property
    def entry(self) -> Entry:
        return self.item.entry
