"""A piece of scanned text, with where it came from."""

from dataclasses import dataclass

from lorebook_tui.models.entry import Entry
from lorebook_tui.replay import reasons
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Expansion, could_span
from lorebook_tui.replay.text.terms import Segment, Term
from lorebook_tui.replay.truth import YES

MESSAGE, ENTRY = "message", "entry"


@dataclass(slots=True, eq=False, repr=False)
class Part:
    segment: Segment
    # One of the names above, or what we call the text: a card's field, say.
    source: str
    message: int | None = None
    entry: Entry | None = None
    # Text that may have been here as well, and the reason that we cannot tell.
    possible: tuple[Segment, ...] = ()
    uncertainty: str = reasons.MACRO
    # Texts in a message that are not its own words, each after what to call it.
    additions: tuple[tuple[str, str], ...] = ()
    is_momentary: bool = False
    # The texts on both sides of each macro that may have given any words.
    openings: tuple[tuple[str, str], ...] = ()

    # It showed a variable, whose value at the time is not saved.
    has_variable: bool = False

    def may_hold(self, term: Term) -> bool:
        """Through what is not known of it."""
        return any(segment.holds(term) for segment in self.possible) or any(
            could_span(needle, *sides) for sides in self.openings for needle in term.needles
        )


def part_of(index: KeyIndex, expansion: Expansion, source: str, entry: Entry | None = None) -> Part:
    possible = tuple(map(index.segment, (*expansion.unknown, *expansion.in_context)))
    return Part(
        index.segment(expansion.text), source, None, entry, possible, is_momentary=expansion.is_momentary,
        openings=expansion.openings, has_variable=expansion.has_variable,
    )  # fmt: skip


def joined(texts: list[str]) -> str:
    """The scanned text as SillyTavern builds it."""
    return "\x01" + "\n\x01".join(texts)


def is_in(term: Term, part: Part) -> bool:
    """Surely, and in this part by itself."""
    return (part.segment.holds(term) if term.is_local else term.test(Segment(joined([part.segment.text])))) == YES


def holders_of(term: Term, parts: list[Part], index: KeyIndex) -> list[Part]:
    """The parts that the key `is_in`. A part that has been swept for it already knows."""
    batch = index.batch_of(term)
    return [
        part
        for part in parts
        if (term in part.segment.sure if part.segment.batches_done > batch else is_in(term, part))
    ]
