"""Finds every primary key in a text in one sweep, once for each text however many scans read it."""

import math
import threading
from collections.abc import Iterable
from itertools import accumulate

from ahocorasick_rs import BytesAhoCorasick, Implementation

from lorebook_tui.models.javascript import looks_like_regex, utf8
from lorebook_tui.replay.regex.pattern import BadRegexError, Pattern, split_key
from lorebook_tui.replay.text.terms import ALWAYS, PlainTerm, RegexTerm, Segment, Term
from lorebook_tui.replay.truth import MAYBE, YES

# The quickest kind of automaton takes some hundred bytes for each byte of its needles.
_MOST_BYTES_FOR_A_TABLE = 60_000


class _Batch:
    """Terms that were added together. A what-if adds a small batch, and leaves the work on the others standing."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._without_needles: dict[Term, None] = {}
        by_needle: dict[bytes, dict[Term, None]] = {}
        for term in terms:
            for needle in term.needles:
                by_needle.setdefault(utf8(needle), {})[term] = None
            if term.is_local and not term.needles:
                self._without_needles[term] = None
        self._sharing = list(by_needle.values())
        is_small = sum(map(len, by_needle)) <= _MOST_BYTES_FOR_A_TABLE
        kind = Implementation.DFA if is_small else Implementation.ContiguousNFA
        self._find = BytesAhoCorasick(list(by_needle), implementation=kind).find_matches_as_indexes

    def suspects(self, folded: list[bytes]) -> list[dict[Term, None]]:
        """For each text. One search of them all is quicker than one for each."""
        found = [self._without_needles.copy() for _ in folded]
        ends, place = list(accumulate(len(text) + 1 for text in folded)), 0
        # No needle holds this byte, which UTF-8 does not use.
        for needle, _, end in self._find(b"\xff".join(folded), True):
            while end > ends[place]:
                place += 1
            found[place] |= self._sharing[needle]
        return found


class KeyIndex:
    """Shared by the replays of one chat. It holds only facts about texts, so sharing changes no answer."""

    def __init__(self, regex_seconds: float | None = None) -> None:
        """`regex_seconds` shortens the time after which a regex is cut off."""
        self._regex_seconds = regex_seconds
        self.runaways: list[Pattern] = []
        self._patterns: dict[tuple[str, str], Pattern] = {}
        self._terms: dict[tuple[str, bool, bool], Term] = {}
        self._segments: dict[tuple[str, str], Segment] = {}
        self._batch_numbers: dict[Term, int] = {}
        self._batches: list[_Batch] = []
        self._lock = threading.RLock()

    def is_overgrown(self, texts_in_use: int) -> bool:
        """Edits leave old texts and keys behind; past this point a fresh index is the cheaper one."""
        return len(self._segments) > 3 * texts_in_use + 200 or len(self._batches) > 24

    def pattern(self, source: str, flags: str) -> Pattern:
        """Raises BadRegexError."""
        if (source, flags) not in self._patterns:
            self._patterns[source, flags] = Pattern(source, flags, self.runaways, self._regex_seconds)
        return self._patterns[source, flags]

    def term(self, key: str, case_sensitive: bool, whole_words: bool) -> Term:
        if not key:
            return ALWAYS
        term = self._terms.get((key, case_sensitive, whole_words))
        if term is None:
            term = self._regex_term(key) if key[0] == "/" else None
            term = self._terms[key, case_sensitive, whole_words] = term or PlainTerm(key, case_sensitive, whole_words)
        return term

    def _regex_term(self, key: str) -> Term | None:
        try:
            return RegexTerm(self.pattern(*split_key(key)))
        except BadRegexError:
            return None

    def regex_problem(self, key: str) -> str | None:
        """Why a key that looks like a regular expression is taken as plain text, if it is."""
        try:
            if looks_like_regex(key.strip()):
                self.pattern(*split_key(key.strip()))
        except BadRegexError as error:
            return str(error)
        return None

    def segment(self, body: str, head: str = "") -> Segment:
        segment = self._segments.get((body, head))
        if segment is None:
            segment = self._segments[body, head] = Segment(body, head)
        return segment

    def add(self, terms: Iterable[Term]) -> None:
        with self._lock:
            if new := [term for term in dict.fromkeys(terms) if term not in self._batch_numbers]:
                self._batch_numbers |= dict.fromkeys(new, len(self._batches))
                self._batches.append(_Batch(new))

    def batch_of(self, term: Term) -> float:
        """The number of the batch whose sweep settles whether a text holds the term. Infinite if none does."""
        return self._batch_numbers.get(term, math.inf) if term.is_local else math.inf

    def sweep(self, segment: Segment) -> Segment:
        """Bring the segment's `sure` and `hinted` up to date."""
        if segment.batches_done < len(self._batches):
            self.sweep_all([segment])
        return segment

    def sweep_all(self, segments: list[Segment]) -> None:
        with self._lock:
            folded = {each: each.fold() for each in segments if each.batches_done < len(self._batches)}
            for number, batch in enumerate(self._batches):
                due = [segment for segment in folded if segment.batches_done == number]
                for segment, terms in zip(
                    due, batch.suspects([folded[each] for each in due]) if due else (), strict=True
                ):
                    truths = [(term, term.test(segment) if term.is_local else MAYBE) for term in terms]
                    segment.sure += tuple([term for term, truth in truths if truth == YES])
                    segment.hinted += tuple([term for term, truth in truths if truth == MAYBE])
                    segment.batches_done += 1

    def keep_only(self, segments: Iterable[Segment]) -> None:
        self._segments = {(segment.body, segment.head): segment for segment in segments}
