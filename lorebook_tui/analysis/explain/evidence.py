"""Where an entry's keys were found in a traced scan."""

from collections.abc import Iterable
from typing import NamedTuple

from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import one_line, quoted
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.text.parts import ENTRY, MESSAGE, Part
from lorebook_tui.replay.text.terms import PlainTerm, Segment, Term
from lorebook_tui.replay.trace import PassNote, Trace
from lorebook_tui.replay.truth import MAYBE, NO, Truth

_CONTEXT = 36


class Hit(NamedTuple):
    key: str
    term: Term
    truth: Truth
    # None if the match is in no single part: a blank key, or a pattern that spans messages.
    part: Part | None
    span: tuple[int, int] | None

    @property
    def words(self) -> str:
        return self.part.segment.text[self.span[0] : self.span[1]] if self.part and self.span else ""

    @property
    def place(self) -> str:
        if self.part is None:
            return "the scanned text"
        for label, addition in self.part.additions:
            start = self.part.segment.text.find(trim(addition))
            if self.span and 0 <= start <= self.span[0] < start + len(trim(addition)):
                return f"{label} #{self.part.message}"
        return place_of(self.part)

    @property
    def inside(self) -> str | None:
        """The longer word that a plain key was found in, if the text does not have it on its own too."""
        return enclosing_word(self.term, self.part.segment) if self.part and self.span else None

    def excerpt(self) -> tuple[str, str, str]:
        """The matched words, with some text before and after them."""
        if not self.part or not self.span:
            return "", "", ""
        text, (start, end) = self.part.segment.text, self.span
        before = ("..." if start > _CONTEXT else "") + one_line(text[max(0, start - _CONTEXT) : start])
        return before, one_line(self.words, 120), one_line(text[end:], _CONTEXT)

    def repeats(self, other: "Hit") -> bool:
        """Whether the other hit's excerpt already shows these words."""
        is_near = self.span and other.span and abs(self.span[0] - other.span[0]) <= _CONTEXT // 2
        return bool(is_near and self.place == other.place) or self.excerpt() == other.excerpt()

    def sentence(self) -> str:
        if not self.key.strip():
            return "its blank key matches any text"
        if self.truth == MAYBE and not self.words:
            return f"the key {quoted(self.key)} may have matched in {self.place}"
        matched = f" matched {quoted(self.words)}" if self.words and self.words != self.key else " was found"
        return f"the key {quoted(self.key)}{matched} in {self.place}"


def enclosing_word(term: Term, segment: Segment) -> str | None:
    if not isinstance(term, PlainTerm):
        return None
    text, word = segment.text if term.case_sensitive else segment.text.lower(), None
    for start, end in term.occurrences(text):
        first, last = start, end
        while first and _is_spaced_letter(text[first - 1]) and _is_spaced_letter(text[start]):
            first -= 1
        while last < len(text) and _is_spaced_letter(text[last]) and _is_spaced_letter(text[end - 1]):
            last += 1
        if (first, last) == (start, end):
            return None
        word = word or text[first:last]
    return word


def _is_spaced_letter(character: str) -> bool:
    """Chinese and Japanese put no spaces between words."""
    return character.isalnum() and character < "\u2e80"


def place_of(part: Part) -> str:
    if part.source == ENTRY and part.entry:
        return f"the text of {quoted(part.entry.name)}"
    if part.source == MESSAGE:
        return f"#{part.message}"
    return f"the {part.source}" if part.message is None else f"the {part.source} of #{part.message}"


def locate(key: str, term: Term, parts: Iterable[Part], truth: Truth) -> Hit | None:
    for part in parts:
        if term.is_local and part.segment.holds(term) == NO:
            if part.may_hold(term):
                return Hit(key, term, truth, part, None)
        elif span := term.locate(part.segment.text):
            return Hit(key, term, truth, part, span)
        elif not term.is_local and (span := term.locate("\x01" + part.segment.text)):
            return Hit(key, term, truth, part, (max(span[0] - 1, 0), span[1] - 1))
    return None


def find_hits(trace: Trace, item: PreparedEntry, during: PassNote, *, secondary: bool = False) -> list[Hit]:
    """The keys that this pass found, sure ones first and those in the chat before those in other entries."""
    parts = list(trace.scanned_parts(item, during))
    if during.recursion and during.depth_of(item) > 0:
        parts += sorted(
            during.recursion.parts, key=lambda part: not (during.recursion and during.recursion.parts[part])
        )
    hits = []
    for key, term in trace.context.keys_of(item.entry, secondary=secondary):
        truth = trace.find(term, item, during)
        if truth != NO:
            hits.append(locate(key, term, parts, truth) or Hit(key, term, truth, None, None))
    return sorted(hits, key=lambda hit: (-hit.truth, parts.index(hit.part) if hit.part else len(parts)))
