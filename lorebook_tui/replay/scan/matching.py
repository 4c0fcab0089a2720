"""Whether an entry's keys are found in the text that a pass scans."""

from itertools import chain

from lorebook_tui.models.entry import Logic
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.prepared import PreparedEntry, TimedEntry
from lorebook_tui.replay.text.parts import Part, joined
from lorebook_tui.replay.text.pieces import find_in_pieces
from lorebook_tui.replay.text.terms import FixedTerm, Segment, Term
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth
from lorebook_tui.replay.window import Window

# A truth, and why it is MAYBE if it is.
KeyResult = tuple[Truth, str | None]
_FOUND: KeyResult = (YES, None)
_MISSING: KeyResult = (NO, None)
_BY_KEY, _BY_RECURSION = (YES, reasons.KEY, None), (YES, reasons.RECURSION, None)
_ASKS_FOR_ANY, _ASKS_FOR_ALL = {Logic.ANY, Logic.NONE}, {Logic.ALL, Logic.NOT_ALL}
_READ_AHEAD = 16
_WANTS_THEM = {Logic.ANY, Logic.ALL}


class RecursionTexts:
    """The recursion texts of one generation so far."""

    __slots__ = ("batches", "exists", "hinted", "is_exact", "parts", "possible", "sure")

    def __init__(self) -> None:
        # Whether each entry's text is surely among them.
        self.parts: dict[Part, bool] = {}
        # The texts by pass. Their order is known only while `is_exact`.
        self.batches: tuple[list[Part], ...] = ()
        self.is_exact = True
        self.exists: Truth = NO
        # Entries with a primary key in a sure text, or in a possible one; and entries that need a closer look.
        self.sure: set[PreparedEntry] = set()
        self.possible: set[PreparedEntry] = set()
        self.hinted: set[PreparedEntry] = set()

    def copy(self) -> "RecursionTexts":
        twin = RecursionTexts()
        twin.parts, twin.batches, twin.is_exact, twin.exists = (
            self.parts.copy(),
            self.batches,
            self.is_exact,
            self.exists,
        )
        twin.sure, twin.possible, twin.hinted = self.sure.copy(), self.possible.copy(), self.hinted.copy()
        return twin

    def either(self, other: "RecursionTexts") -> "RecursionTexts":
        merged = RecursionTexts()
        merged.parts = self.parts | other.parts
        merged.parts.update((part, False) for part, _ in self.parts.items() ^ other.parts.items())
        merged.batches = self.batches
        merged.is_exact = self.is_exact and other.is_exact and self.batches == other.batches
        merged.exists = self.exists if self.exists == other.exists else MAYBE
        merged.sure = self.sure & other.sure
        merged.possible = self.possible | other.possible | (self.sure ^ other.sure)
        merged.hinted = self.hinted | other.hinted
        return merged


class Matcher:
    """Answers for one generation. `depth` is the global depth of the pass; `recursion` is None if it is not read."""

    def __init__(self, context: ScanContext, window: Window) -> None:
        self.context = context
        self.prepared = context.prepared
        self._expanded = context.expanded
        self.window = window
        self._depth_read = 0
        self._fed: list[Part] = []
        # How far back each entry's nearest primary key is.
        self._nearest: dict[PreparedEntry, int] = {}
        self._hinted: set[PreparedEntry] = set()
        self._fixed_parts: dict[tuple[int, tuple[Part, ...]], tuple[Part, ...]] = {}
        self._secondary_in_chat: dict[tuple[PreparedEntry, int], KeyResult] = {}
        self._whole_texts: dict[tuple[Part, ...], Segment] = {}

    def read(self, first: int, last: int) -> list[TimedEntry]:
        """Take in the history between two depths, and give the entries that it may concern."""
        last = min(last, MAX_DEPTH)
        self._depth_read = max(self._depth_read, last)
        parts = list(enumerate(self.window.read_back_to(last)[first:last], first))
        if first == 0:
            parts += [(0, note) for note in self.context.injected]
        concerned: list[TimedEntry] = []
        nearest, known = self._nearest, self.prepared.hits.get
        for depth, part in parts:
            sure, hinted, both = known(part) or self.prepared.hits_in(part)
            for item in sure:
                if item not in nearest or nearest[item] > depth:
                    nearest[item] = depth
            concerned += both
            if hinted:
                self._hinted.update(hinted)
        return concerned

    def skip_old_news(self, depth: int, furthest: int, closed: set[TimedEntry]) -> int:
        """From `depth` on, the first depth whose message concerns an entry that is not closed; at most `furthest`."""
        last, known = min(furthest, MAX_DEPTH, self.window.clock), self.prepared.hits.get
        while depth < last:
            end = min(depth + _READ_AHEAD, last)
            for part in self.window.read_back_to(end)[depth:end]:
                if not closed.issuperset((known(part) or self.prepared.hits_in(part))[2]):
                    return depth
                depth += 1
            depth = end
        return max(depth, furthest)

    @property
    def parts_read(self) -> list[Part]:
        """Every text that was looked at, so that a later replay can tell whether an edit matters here."""
        return [*self.window.parts[: self._depth_read], *self.context.injected, *self._fed]

    def feed(self, recursion: RecursionTexts, parts: list[Part], is_sure: bool) -> list[TimedEntry]:
        """Take in entries' texts, and give the entries that they may concern."""
        known, fed = self.prepared.hits, recursion.parts
        found: list[PreparedEntry] = []
        concerned: list[TimedEntry] = []
        for part in parts:
            if not is_sure and part in fed:
                continue
            fed[part] = is_sure
            sure, hinted, both = known.get(part) or self.prepared.hits_in(part)
            if both:
                concerned += both
                found += sure
                if hinted:
                    recursion.hinted.update(hinted)
        (recursion.sure if is_sure else recursion.possible).update(found)
        self._fed += parts
        return concerned

    def with_sure_key(self, depth: int, recursion: RecursionTexts | None, among: set[TimedEntry]) -> list[TimedEntry]:
        nearest, fed = self._nearest.get, recursion.sure if recursion else ()
        return [timed for timed in among if timed.item in fed or nearest(timed.item, depth) < depth]

    def is_barred(self, item: PreparedEntry, depth: int) -> bool:
        """Whether the chat alone has secondary keys that rule the entry out."""
        holds, _ = self._secondary(item, depth if item.own_depth is None else item.own_depth, None)
        return holds == NO and self._stays_found(item, holds)

    def may_match_later(self, item: PreparedEntry, recursion: RecursionTexts) -> bool:
        """Whether a later pass could find a key in text that has already been taken in."""
        return (
            item.is_unindexed
            or item in self._hinted
            or item in recursion.sure
            or item in recursion.possible
            or item in recursion.hinted
        )

    def could_change(self, item: PreparedEntry, depth: int) -> bool:
        """Whether the one message that widening to this depth has taken in could change what the entry matches."""
        if item.own_depth is not None or depth > len(self.window.parts) or not 0 < depth <= MAX_DEPTH:
            return False
        part = self.window.parts[depth - 1]
        has_key = self._nearest.get(item, depth) < depth - 1
        keys = self._expanded[item.rank]
        terms = keys.secondary if has_key else keys.primary + keys.secondary
        return bool(part.possible) or any(not term.is_local or part.segment.holds(term) for term in terms)

    def match(self, item: PreparedEntry, depth: int, recursion: RecursionTexts | None) -> tuple[Truth, str, str | None]:
        """Whether the keys make the entry a candidate; the reason if so or else the stage it fails at; the doubt."""
        if item.own_depth is not None:
            depth = item.own_depth
        truth: Truth = NO
        uncertainty = None
        in_chat = self._nearest.get(item, depth) < depth
        if in_chat and not item.entry.selective:
            return _BY_KEY
        if in_chat or (recursion is not None and depth > 0 and item in recursion.sure):
            if not (item.entry.selective or item.is_unindexed or item in self._hinted):
                return _BY_RECURSION
            truth = YES
        elif recursion is not None and depth > 0 and item in recursion.possible:
            truth, uncertainty = MAYBE, reasons.DEPENDS
        if not in_chat and (
            item.is_unindexed or item in self._hinted or (recursion is not None and item in recursion.hinted)
        ):
            in_chat = self._any(self._expanded[item.rank].primary, item, depth, None)[0] == YES
            truth, uncertainty = self._any(self._expanded[item.rank].primary, item, depth, recursion)
        if truth == NO:
            return NO, reasons.NO_MATCH, None
        if item.entry.selective:
            holds, secondary_uncertainty = self._secondary(item, depth, recursion)
            if holds == NO:
                return NO, reasons.SECONDARY, None
            truth, uncertainty = min(truth, holds), uncertainty or secondary_uncertainty
            if in_chat and recursion is not None and recursion.parts:
                in_chat = self._secondary(item, depth, None)[0] == YES
        return (
            truth,
            reasons.KEY if in_chat or recursion is None or not recursion.parts else reasons.RECURSION,
            uncertainty,
        )

    def score(self, item: PreparedEntry, depth: int, recursion: RecursionTexts | None) -> tuple[int, int]:
        """The least and most that the entry can score in its group. Keys count as written, without macros."""
        if item.own_depth is not None:
            depth = item.own_depth

        def tally(keys: tuple[str, ...]) -> tuple[int, int]:
            terms = [self.prepared.index.term(key, item.case_sensitive, item.whole_words) for key in keys]
            truths = [self.find(term, item, depth, recursion)[0] for term in terms]
            return truths.count(YES), len(truths) - truths.count(NO)

        entry = item.entry
        least, most = tally(entry.keys)
        if entry.keys and entry.logic in (Logic.ANY, Logic.ALL):
            needed = len(entry.secondary_keys) if entry.logic == Logic.ALL else 0
            fewest, greatest = tally(entry.secondary_keys)
            least += fewest if fewest >= needed else 0
            most += greatest if greatest >= needed else 0
        return least, most

    def _any(
        self, terms: tuple[Term, ...], item: PreparedEntry, depth: int, recursion: RecursionTexts | None
    ) -> KeyResult:
        best = _MISSING
        for term in terms:
            result = self.find(term, item, depth, recursion)
            if result[0] == YES:
                return result
            if result[0] > best[0]:
                best = result
        return best

    def _secondary(self, item: PreparedEntry, depth: int, recursion: RecursionTexts | None) -> KeyResult:
        in_chat = self._secondary_in_chat.get((item, depth))
        if in_chat is None:
            in_chat = self._secondary_in_chat[item, depth] = self._apply_logic(item, depth, None)
        if recursion is None or not recursion.parts or self._stays_found(item, in_chat[0]):
            return in_chat
        return self._apply_logic(item, depth, recursion)

    def _stays_found(self, item: PreparedEntry, holds: Truth) -> bool:
        """Whether that answer is due to secondary keys being found, which more text cannot undo."""
        return (
            holds == (YES if item.entry.logic in _WANTS_THEM else NO) and self._expanded[item.rank].is_secondary_local
        )

    def _apply_logic(self, item: PreparedEntry, depth: int, recursion: RecursionTexts | None) -> KeyResult:
        logic = item.entry.logic
        if logic in _ASKS_FOR_ANY:
            truth, uncertainty = self._any(self._expanded[item.rank].secondary, item, depth, recursion)
        elif logic in _ASKS_FOR_ALL:
            truth, uncertainty = _FOUND
            for term in self._expanded[item.rank].secondary:
                result = self.find(term, item, depth, recursion)
                if result[0] < truth:
                    truth, uncertainty = result
        else:
            return _MISSING
        return (truth if logic in _WANTS_THEM else YES - truth), uncertainty

    def fixed_parts(self, item: PreparedEntry, depth: int) -> tuple[Part, ...]:
        """What the entry scans at this depth of its own, before the recursion texts."""
        if depth <= 0:
            return ()
        card_parts = self._expanded[item.rank].card_parts
        parts = self._fixed_parts.get((depth, card_parts))
        if parts is None:
            history = self.window.read_back_to(min(depth, MAX_DEPTH))[: min(depth, MAX_DEPTH)]
            parts = self._fixed_parts[depth, card_parts] = (*history, *card_parts, *self.context.injected)
        return parts

    def find(self, term: Term, item: PreparedEntry, depth: int, recursion: RecursionTexts | None) -> KeyResult:
        """Whether one key is found. Here `depth` is the entry's own."""
        if depth <= 0 or type(term) is FixedTerm:
            return _result(term.test(Segment("")), term.uncertainty)
        parts = self.fixed_parts(item, depth)
        if not term.is_local:
            return self._find_in_whole_text(term, parts, recursion or RecursionTexts())
        best = _MISSING
        for part in chain(parts, recursion.parts) if recursion else parts:
            truth = part.segment.holds(term)
            if truth == YES and (not recursion or recursion.parts.get(part, True)):
                return _FOUND
            if truth != NO:
                best = (MAYBE, term.uncertainty if truth == MAYBE else reasons.DEPENDS)
            elif part.possible and part.may_hold(term):
                best = (MAYBE, part.uncertainty)
        return best

    def _find_in_whole_text(self, term: Term, parts: tuple[Part, ...], recursion: RecursionTexts) -> KeyResult:
        unsure = [part for part in (*parts, *recursion.parts) if part.possible]
        if recursion.is_exact and not unsure:
            return _result(self._whole_text(parts, recursion.batches).holds(term), term.uncertainty)
        start = self._whole_text(parts, ())
        pieces = [(part.segment.text, is_sure) for part, is_sure in recursion.parts.items()]
        pieces += [(segment.text, False) for part in unsure for segment in part.possible]
        truth = find_in_pieces(term, start, pieces, self.prepared.index, has_gaps=bool(unsure))
        if truth == NO and any(part.openings and part.may_hold(term) for part in unsure):
            truth = MAYBE
        if start.holds(term) == MAYBE:
            return _result(truth, term.uncertainty)
        return _result(truth, unsure[0].uncertainty if recursion.is_exact else reasons.DEPENDS)

    def _whole_text(self, parts: tuple[Part, ...], batches: tuple[list[Part], ...]) -> Segment:
        key = (*parts, *(part for batch in batches for part in (batch[0], *batch)))
        if key not in self._whole_texts:
            texts = [part.segment.text for part in parts]
            texts += ["\n".join(part.segment.text for part in batch) for batch in batches]
            self._whole_texts[key] = Segment(joined(texts))
        return self._whole_texts[key]


def _result(truth: Truth, uncertainty: str) -> KeyResult:
    return truth, uncertainty if truth == MAYBE else None
