"""A key, ready to be looked for."""

import re
import string
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import AnyStr

from lorebook_tui.models.javascript import WHITE_SPACE, utf8
from lorebook_tui.replay import reasons
from lorebook_tui.replay.regex.pattern import Pattern, RegexTimeoutError
from lorebook_tui.replay.regex.shape import Shape, fold
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth

# SillyTavern's word boundaries know only ASCII.
WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_IN_A_WORD = WORD_CHARACTERS | set(map(utf8, WORD_CHARACTERS))
_SPACES = frozenset(WHITE_SPACE)
_SEPARATORS = re.compile("[\n\x01]")


class Segment:
    """One piece of scanned text, such as a message or an entry's content, with what was found in it."""

    __slots__ = ("_found", "batches_done", "body", "head", "hinted", "lowered", "sure")

    def __init__(self, body: str, head: str = "") -> None:
        # With the speaker's name kept apart, a message's text need not be held a second time.
        self.head = head
        self.body = body
        # In UTF-8. It is empty until it is needed.
        self.lowered = b""
        self._found: dict[Term, Truth] = {}
        # Filled in by the key index: primary keys that are here, and ones that need a closer look.
        self.sure: tuple[Term, ...] = ()
        self.hinted: tuple[Term, ...] = ()
        self.batches_done = 0

    @property
    def text(self) -> str:
        return self.head + self.body

    def lower(self) -> bytes:
        self.lowered = utf8(self.text.lower())
        return self.lowered

    def fold(self) -> bytes:
        folded, is_lowered = fold(self.text)
        if is_lowered:
            self.lowered = folded
        return folded

    def holds(self, term: "Term") -> Truth:
        truth = self._found.get(term)
        if truth is None:
            truth = self._found[term] = term.test(self)
        return truth


class Term(ABC):
    # Why `test` can answer MAYBE.
    uncertainty = reasons.DEPENDS

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.needles = shape.needles
        # It can be looked for in each segment alone. Other terms need the whole scanned text.
        self.is_local = shape.is_local

    @abstractmethod
    def test(self, segment: Segment) -> Truth: ...

    def locate(self, text: str) -> tuple[int, int] | None:
        return None


class FixedTerm(Term):
    """A key whose answer does not depend on the text: empty, blank, or with a macro of unknown value."""

    uncertainty = reasons.MACRO

    def __init__(self, truth: Truth) -> None:
        super().__init__(Shape())
        self.truth = truth

    def test(self, segment: Segment) -> Truth:
        return self.truth


NEVER, UNKNOWN, ALWAYS = FixedTerm(NO), FixedTerm(MAYBE), FixedTerm(YES)


class PlainTerm(Term):
    def __init__(self, key: str, case_sensitive: bool, whole_words: bool) -> None:
        self.key = key
        self.case_sensitive = case_sensitive
        self.whole_words = whole_words and _SPACES.isdisjoint(key)
        self._wanted = key if case_sensitive else key.lower()
        self._encoded = utf8(self._wanted)
        needle = max(_SEPARATORS.split(key), key=len)
        super().__init__(Shape((needle.casefold(),) if needle else (), watches_end=False, is_local=needle == key))

    def test(self, segment: Segment) -> Truth:
        if self.case_sensitive:
            return YES if self._find(self._wanted, segment.text) >= 0 else NO
        return YES if self._find(self._encoded, segment.lowered or segment.lower()) >= 0 else NO

    def locate(self, text: str) -> tuple[int, int] | None:
        searched = text if self.case_sensitive else text.lower()
        start = self._find(self._wanted, searched)
        if start < 0:
            return None
        end = start + len(self._wanted)
        if len(searched) == len(text):
            return start, end
        # A dotted capital I becomes two characters in lower case.
        origins = [index for index, character in enumerate(text) for _ in character.lower()]
        return origins[start], origins[end - 1] + 1

    def _find(self, wanted: AnyStr, text: AnyStr) -> int:
        start = text.find(wanted)
        while self.whole_words and start >= 0:
            end = start + len(wanted)
            if text[start - 1 : start] not in _IN_A_WORD and text[end : end + 1] not in _IN_A_WORD:
                break
            start = text.find(wanted, start + 1)
        return start

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """Whole words or not. The text is in lower case already, unless case counts."""
        start = text.find(self._wanted)
        while start >= 0:
            yield start, start + len(self._wanted)
            start = text.find(self._wanted, start + 1)


class RegexTerm(Term):
    uncertainty = reasons.REGEX_TIMEOUT

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        super().__init__(pattern.shape)

    def test(self, segment: Segment) -> Truth:
        try:
            return YES if self.pattern.is_in(segment.text) else NO
        except RegexTimeoutError:
            return MAYBE

    def locate(self, text: str) -> tuple[int, int] | None:
        try:
            return self.pattern.search(text)
        except RegexTimeoutError:
            return None
