"""The list of entries that the scans of one setup go through, prepared once."""

import functools
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from lorebook_tui.models.entry import ACTIVATE, DONT_ACTIVATE, EXTRA_SOURCES, Book, Entry, Position
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macro_syntax import has_macros
from lorebook_tui.replay.text.macros import Expansion, Macros
from lorebook_tui.replay.text.parts import ENTRY, Part, part_of
from lorebook_tui.replay.text.terms import NEVER, UNKNOWN, FixedTerm, Term
from lorebook_tui.replay.tokens import byte_length

_MOST_HITS_KEPT = 10 * MAX_DEPTH
_NO_HITS: "KeyHits" = ((), (), ())
# Python sorts numbers under 2**30 much faster.
_NOT_STICKY = 1 << 29
# What a macro of unknown value may add beyond the words that we know it could hold.
_MACRO_ALLOWANCE = " 00:00 00/00/0000 ..."


class TimedEntry:
    """An entry in one state of its timers. An entry whose timers are uncertain is scanned once for each state."""

    __slots__ = ("claim", "cooling", "entry", "gates", "item", "place", "sticky")

    def __init__(self, item: "PreparedEntry", sticky: bool, cooling: bool) -> None:
        self.item = item
        self.entry = item.entry
        self.sticky = sticky
        self.cooling = cooling
        # Those that can apply to it. `first_gate` finds them.
        self.gates: list[Any] | None = None
        # Candidates are ordered sticky first, then as listed.
        self.place = (0 if sticky else _NOT_STICKY) + item.rank * 2 + cooling
        # What its tokens are booked under if it is uncertain. Of one group's members only one can get in by key.
        self.claim = self.entry.group if not sticky and item.groups == (self.entry.group,) else item.rank


# The entries with a primary key in a text, those that may have one, and both together with no timer running.
KeyHits = tuple[Sequence["PreparedEntry"], Sequence["PreparedEntry"], Sequence[TimedEntry]]


class ExpandedEntry:
    """An entry's keys and texts with their macros expanded."""

    __slots__ = (
        "card_parts", "is_momentary", "is_secondary_local", "longest_text", "most_bytes", "part", "primary", "problem",
        "secondary", "sent", "unexpanded", "weights",
    )  # fmt: skip

    def __init__(self, item: "PreparedEntry", macros: Macros, index: KeyIndex, card_parts: dict[str, Part]) -> None:
        # The limit that its macros are over, if any.
        self.problem = ""

        def expand(text: str) -> Expansion:
            expansion = macros.expand(text)
            self.problem = self.problem or expansion.problem
            self.is_momentary |= expansion.is_momentary
            return expansion

        def term(key: str) -> Term:
            if has_macros(key):
                key, unknown, *_ = expand(key)
                if unknown:
                    return UNKNOWN
            return index.term(trim(key), item.case_sensitive, item.whole_words) if key else NEVER

        entry = item.entry
        self.is_momentary = False
        self.primary = tuple(map(term, entry.keys))
        self.secondary = tuple(map(term, entry.secondary_keys))
        self.is_secondary_local = all(term.is_local for term in self.secondary)
        self.card_parts = tuple([card_parts[name] for name in entry.extra_sources if name in card_parts])
        expansion = expand(item.content)
        self.part = self.unexpanded = part_of(index, expansion, ENTRY, entry)
        self.is_momentary |= any(part.is_momentary for part in self.card_parts)
        if self.part.segment.text != item.content:
            self.unexpanded = Part(index.segment(item.content), ENTRY, None, entry)
        self.longest_text = self.part.segment.text
        if self.part.possible:
            self.longest_text += "".join(expansion.unknown)
            self.longest_text += _MACRO_ALLOWANCE * item.content.count("{{")
        self.most_bytes = byte_length(self.longest_text) + 4
        # Worked out when they are first needed.
        self.weights: tuple[float, float] | None = None
        self.sent: str | None = None


class PreparedEntry:
    """An entry as the scans of one setup see it."""

    def __init__(self, entry: Entry, rank: int, setup: Setup) -> None:
        scan = setup.scan
        self.entry = entry
        self.rank = rank
        self.case_sensitive = scan.case_sensitive if entry.case_sensitive is None else entry.case_sensitive
        self.whole_words = scan.match_whole_words if entry.whole_words is None else entry.whole_words
        self.uses_scoring = scan.use_group_scoring if entry.group_scoring is None else entry.group_scoring
        self.own_depth = None if entry.scan_depth is None else min(int(entry.scan_depth), MAX_DEPTH)
        # The last message at which it had not been written yet.
        self.missing_until = setup.written_after.get(entry.id, -1)
        self.speaker = setup.speaker
        self.extension_effect = setup.extension_effects.get(entry.id)
        self.is_forced = ACTIVATE in entry.decorators
        self.is_blocked = DONT_ACTIVATE in entry.decorators
        self.groups = _group_names(entry.group) if entry.group else ()
        self.content = setup.content_of(entry)
        # Other entries with the same book and uid.
        self.twins: tuple[PreparedEntry, ...] = ()
        # The key index cannot vouch that none of its keys is found.
        self.is_unindexed = False
        # With no timer running.
        self.free = TimedEntry(self, False, False)
        self._states = {(False, False): self.free}

    def in_state(self, sticky: bool, cooling: bool) -> TimedEntry:
        return self._states.get((sticky, cooling)) or self._states.setdefault(
            (sticky, cooling), TimedEntry(self, sticky, cooling)
        )


class PreparedEntries:
    def __init__(
        self, setup: Setup, books: dict[str, Book], macros: Macros, index: KeyIndex, earlier: "PreparedEntries | None"
    ) -> None:
        """`earlier` is for the same setup, and another version of the books."""
        self.index = index
        entries = _in_scan_order(setup, books)
        self.items: list[PreparedEntry] = [PreparedEntry(entry, rank, setup) for rank, entry in enumerate(entries)]
        others = (*setup.texts.values(), setup.note.text)
        self.macros: Macros = macros.knowing_assignments_in((*(e.content for e in entries if not e.disabled), *others))
        earlier = earlier if earlier and earlier.macros.assigned == self.macros.assigned else None
        self.card_parts: dict[str, Part] = earlier.card_parts if earlier else self._card_parts(self.macros)
        known = {item.entry: earlier.expanded[item.rank] for item in earlier.items} if earlier else {}
        self.expanded: list[ExpandedEntry] = [
            known.get(item.entry) or ExpandedEntry(item, self.macros, index, self.card_parts) for item in self.items
        ]
        self.momentary = [item for item in self.items if self.expanded[item.rank].is_momentary]
        for item in self.momentary:
            text = self.expanded[item.rank]
            item.is_unindexed = any(part.is_momentary for part in text.card_parts) or any(
                map(has_macros, item.entry.keys)
            )
        searched = [item for item in self.items if setup.vector_search == "all" or item.entry.vectorized]
        # Those that similarity can add.
        self.searched = [item for item in searched if item.content] if setup.vector_search else []
        self.pulled = [item for item in self.items if item.extension_effect and item.extension_effect.adds]
        self.by_entry = {item.entry: item for item in self.items}
        self.levels = sorted({item.entry.recursion_level for item in self.items} - {0})
        self.has_outlets = any(entry.position == Position.OUTLET for entry in entries)
        self.has_groups = any(item.groups for item in self.items)
        self.has_simple_groups = all(item.groups in ((), (item.entry.group,)) for item in self.items)
        self.deepest = max((item.own_depth or 0 for item in self.items), default=0)
        self.hits: dict[Part, KeyHits] = {}
        # `ScanContext.outlook` fills this in.
        self.outlooks: dict[Entry, Any] = {}
        self.by_term: dict[Term, list[PreparedEntry]] = {}
        self.by_timer_key: dict[str, list[PreparedEntry]] = {}
        for item, expanded in zip(self.items, self.expanded, strict=True):
            self.by_timer_key.setdefault(item.entry.timer_key, []).append(item)
            for term in expanded.primary:
                self.by_term.setdefault(term, []).append(item)
                item.is_unindexed |= not (term.needles or term.is_local or term is NEVER)
        index.add(self.by_term)
        # Keys that no sweep finds.
        self.unswept = [term for term in self.by_term if not (term.needles or term.is_local or type(term) is FixedTerm)]
        for part in self.card_parts.values():
            for item in chain(*self.hits_in(part)[:2]):
                item.is_unindexed |= part in self.expanded[item.rank].card_parts
        self.has_twins = len(self.by_timer_key) < len(self.items)
        for twins in self.by_timer_key.values():
            if len(twins) > 1:
                shared = tuple(twins)
                for item in twins:
                    item.twins = shared

    def hits_in(self, part: Part) -> KeyHits:
        hits = self.hits.get(part)
        if hits is None:
            if len(self.hits) > _MOST_HITS_KEPT + 2 * len(self.items):
                self.hits.clear()
            hits = self.hits[part] = self._find_hits(part)
        return hits

    def _find_hits(self, part: Part) -> KeyHits:
        segment, by_term = self.index.sweep(part.segment), self.by_term.get
        sure: list[PreparedEntry] = []
        for term in segment.sure:
            sure += by_term(term, ())
        if not (segment.hinted or part.possible):
            return (tuple(sure), (), tuple([item.free for item in sure])) if sure else _NO_HITS
        terms = [term for other in map(self.index.sweep, part.possible) for term in (*other.sure, *other.hinted)]
        terms += filter(part.may_hold, self.by_term) if part.openings else ()
        hinted = [item for term in (*segment.hinted, *terms) for item in by_term(term, ())]
        return sure, hinted, [item.free for item in sure + hinted]

    def expanded_with(self, macros: Macros) -> list[ExpandedEntry]:
        """The entries with their texts expanded by macros that know the moment."""
        expanded, card_parts = list(self.expanded), self._card_parts(macros)
        for item in self.momentary:
            expanded[item.rank] = ExpandedEntry(item, macros, self.index, card_parts)
        return expanded

    def _card_parts(self, macros: Macros) -> dict[str, Part]:
        fields = macros.setup.texts
        return {
            name: part_of(self.index, macros.expand(fields[name]), name)
            for name in EXTRA_SOURCES.values()
            if fields.get(name)
        }


def _group_names(group: str) -> tuple[str, ...]:
    first, *others = group.split(",")
    return tuple(filter(None, [first, *(name.lstrip() for name in others)]))


def _in_scan_order(setup: Setup, books: dict[str, Book]) -> list[Entry]:
    taken: set[str | None] = set()

    def entries_of(names: Iterable[str | None]) -> list[Entry]:
        """A book that is linked twice counts where it is asked for first."""
        new = [name for name in dict.fromkeys(names) if name not in taken]
        taken.update(new)
        return [entry for name in new if name in books for entry in books[name].entries]

    shared = entries_of(setup.global_books)
    chat, persona = entries_of([setup.chat_book]), entries_of([setup.persona.book])
    own = entries_of(setup.speaker.books)
    rest = {0: [shared + own], 2: [shared, own]}.get(setup.scan.character_strategy, [own, shared])
    return [entry for entries in (chat, persona, *rest) for entry in highest_order_first(entries)]


def highest_order_first(entries: list[Entry]) -> list[Entry]:
    if all(entry.order is not None for entry in entries):
        return sorted(entries, key=lambda entry: -(entry.order or 0))

    # An entry without an order ties with every other.
    def compare(first: Entry, second: Entry) -> int:
        if first.order is None or second.order is None:
            return 0
        return (first.order < second.order) - (first.order > second.order)

    return sorted(entries, key=functools.cmp_to_key(compare))
