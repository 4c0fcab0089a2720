"""What is said about one entry in one generation."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lorebook_tui.analysis.explain.evidence import Hit
from lorebook_tui.analysis.explain.near_misses import NearMiss
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import as_flags
from lorebook_tui.models.entry import Entry
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.trace import Decision, Trace

ACTIVE, INACTIVE, UNCERTAIN = "active", "inactive", "uncertain"
BYSTANDER_QUIRK = "removing an entry that is already gone removes the last candidate instead, whichever it is."


@dataclass
class Explanation:
    entry: Entry
    state: str
    reason: str
    sentences: list[str] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    near_misses: list[NearMiss] = field(default_factory=list)
    # Set when one of SillyTavern's oddities decided.
    quirk: str | None = None
    # For an uncertain entry: the best guess, and the percent chance if one roll decides.
    likely: bool | None = None
    chance: float | None = None

    def say(self, sentence: str) -> None:
        self.sentences.append(sentence[0].upper() + sentence[1:])

    def paragraphs(self) -> list[str]:
        quirk = [f"This is a SillyTavern quirk: {self.quirk}"] if self.quirk else []
        misses = [
            f"Near miss: {miss.text}" + (f" Try {as_flags([miss.fix])}" if miss.fix else "")
            for miss in self.near_misses
        ]
        return [" ".join(self.sentences), *quirk, *misses]

    def quotable_hits(self) -> list[Hit]:
        hits = [*self.hits, *(miss.hit for miss in self.near_misses if miss.hit)]
        return list({(hit.part, hit.span): hit for hit in hits if hit.span}.values())[:6]

    @property
    def text(self) -> str:
        return " ".join(self.paragraphs())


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
