"""What one scan reads, as one value. Generations with equal contexts share one."""

import math
from bisect import bisect_left
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Entry, Position
from lorebook_tui.models.settings import Placement, ScanSettings, Tokenizer
from lorebook_tui.models.story import PlannedScan, Setup, Story
from lorebook_tui.replay.history import History, HistoryRules
from lorebook_tui.replay.injected import injected_part, injected_texts, moment_of
from lorebook_tui.replay.placement import why_no_place_now
from lorebook_tui.replay.scan.prepared import ExpandedEntry, PreparedEntries
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.text.scripts import Script, run_scripts
from lorebook_tui.replay.timers.table import TimerTable
from lorebook_tui.replay.tokens import TokenCounter


@dataclass(slots=True, eq=False, repr=False)
class ScanContext:
    setup: Setup
    prepared: PreparedEntries
    timer_table: TimerTable
    macros: Macros
    counter: TokenCounter
    scripts: tuple[Script, ...]
    history: History
    # Text that is scanned for every entry, such as the Author's Note.
    injected: tuple[Part, ...]
    # Each entry's keys and text with the macros expanded, by its rank.
    expanded: list[ExpandedEntry]
    is_note_due: bool
    # Equal for two contexts of equal setups that differ at most in their entries.
    circumstances: Hashable
    # Some text in it holds a macro such as {{lastMessage}}, so each generation has its own.
    is_momentary: bool = False
    # An entry's text is the same in every scan, and only its own group can remove a candidate.
    can_share_candidates: bool = field(init=False)
    # While candidates have fewer bytes than this between them, nothing needs counting.
    bytes_that_fit: float = field(init=False)
    _costs: dict[Entry, int] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        prepared = self.prepared
        self.can_share_candidates = prepared.has_simple_groups and not (prepared.has_twins or prepared.momentary)
        limit = self.prepared.token_budget
        self.bytes_that_fit = self.counter.most_bytes_within(limit) if limit else math.inf

    @property
    def settings(self) -> ScanSettings:
        return self.setup.scan

    def sent_text(self, entry: Entry) -> str:
        """The entry's content as it goes into the prompt, or our best guess of it."""
        item = self.prepared.by_entry.get(entry)
        if item is None:
            return entry.content
        expanded = self.expanded[item.rank]
        if expanded.sent is None:
            text = expanded.part.segment.text
            if expanded.part.possible:
                text = replace(self.macros, is_guessing=True).expand(item.content).text
            depth = entry.depth if entry.position == Position.AT_DEPTH else None
            expanded.sent = run_scripts([s for s in self.scripts if s.applies(Placement.LORE, depth)], text)[0]
        return expanded.sent

    def why_not_inserted(self, entry: Entry) -> str | None:
        item = self.prepared.by_entry.get(entry)
        may_have_text = self.sent_text(entry) or (item and self.expanded[item.rank].part.possible)
        return why_no_place_now(self.setup, entry, self.is_note_due) if may_have_text else "its content is empty"

    def cost(self, entries: Collection[Entry]) -> int:
        """The tokens that these add to the prompt. One that is not inserted adds none."""
        costs = self._costs
        try:
            return sum(map(costs.__getitem__, entries))
        except KeyError:
            for entry in entries:
                if entry not in costs:
                    costs[entry] = 0 if self.why_not_inserted(entry) else self.tokens([entry])
            return self.cost(entries)

    def tokens(self, entries: Iterable[Entry]) -> int:
        return sum([self.counter.count(self.sent_text(entry)) for entry in entries])


class _PreparedSetup(NamedTuple):
    setup: Setup
    macros: Macros
    scripts: tuple[Script, ...]
    books: list[tuple[Entry, ...]]
    prepared: PreparedEntries
    timer_table: TimerTable


class Contexts:
    """Makes the contexts of one replay. What an earlier one prepared is taken over; that changes no answer."""

    def __init__(self, story: Story, earlier: "Contexts | None", *, guessing_with: KeyIndex | None = None) -> None:
        """With `guessing_with`, all that the files leave open is taken at its best guess."""
        self._is_guessing = guessing_with is not None
        if earlier and earlier.index.is_overgrown(len(story.chat.messages) + len(story.entries)):
            earlier = None
        self.index: KeyIndex = guessing_with or (earlier.index if earlier else KeyIndex())
        self._books = story.books
        self._counters: dict[Tokenizer, TokenCounter] = earlier._counters if earlier else {}
        self._inherited: list[_PreparedSetup] = list(earlier._setups.values()) if earlier else []
        self._setups: dict[int, _PreparedSetup] = {}
        self._histories: dict[tuple[int, HistoryRules], History] = {}
        self._earlier_histories: dict[tuple[int, HistoryRules], History] = earlier._histories if earlier else {}
        self._made: dict[Hashable, ScanContext] = {}

    def close(self) -> None:
        """Let go of the earlier replay, so that reloads do not form a chain in memory."""
        self._inherited, self._earlier_histories = [], {}

    def forget_messages(self) -> None:
        """Before going on to another chat. The entries stay indexed."""
        for base in self._setups.values():
            base.prepared.hits.clear()
        self.index.keep_only(text.part.segment for base in self._setups.values() for text in base.prepared.expanded)

    def __iter__(self) -> Iterator[ScanContext]:
        return iter(list(self._made.values()))

    def of(self, chat: Chat, scan: PlannedScan, setup: Setup) -> ScanContext:
        """`setup` is one of those that the scan may have run under."""
        note = setup.note
        is_note_due = note.interval == 1 or note.is_due(bisect_left(chat.user_messages, scan.turn.message))
        circumstances = (is_note_due, scan.summaries, scan.prompt, scan.is_after_pause)
        key = (id(setup), id(chat), circumstances)
        context = self._made.get(key)
        if context is None:
            base = self._prepare(setup)
            prepared, history = base.prepared, self._history(chat, HistoryRules.of(setup, base.macros))
            context = self._made[key] = ScanContext(
                setup, prepared, base.timer_table, prepared.macros, self.counter(setup.tokenizer), base.scripts,
                history, (), prepared.expanded, is_note_due, circumstances,
            )  # fmt: skip
            context.injected = self._injected(scan, context)
            context.is_momentary = bool(prepared.momentary) or any(part.is_momentary for part in context.injected)
        return self._at_moment(context, scan, moment_of(chat, scan)) if context.is_momentary else context

    @property
    def counters(self) -> list[TokenCounter]:
        return list(self._counters.values())

    def counter(self, tokenizer: Tokenizer) -> TokenCounter:
        if tokenizer not in self._counters:
            self._counters[tokenizer] = TokenCounter(tokenizer, self._is_guessing)
        return self._counters[tokenizer]

    def _injected(self, scan: PlannedScan, context: ScanContext) -> tuple[Part, ...]:
        found = injected_texts(scan, context.setup, context.is_note_due)
        parts = (injected_part(injected, context.macros, self.index) for injected in found if injected.text)
        return tuple(part for part in parts if part.segment.text or part.possible or part.is_momentary)

    def _at_moment(self, context: ScanContext, scan: PlannedScan, moment: tuple[str, ...]) -> ScanContext:
        """Only the texts that ask about the moment are expanded again."""
        macros = replace(context.macros, moment=moment)
        circumstances = (context.circumstances, moment)
        context = replace(
            context, macros=macros, expanded=context.prepared.expanded_with(macros), circumstances=circumstances
        )
        context.injected = self._injected(scan, context)
        return context

    def _history(self, chat: Chat, rules: HistoryRules) -> History:
        key = (id(chat), rules)
        if key not in self._histories:
            self._histories[key] = self._earlier_histories.get(key) or History(chat, rules, self.index)
        return self._histories[key]

    def _prepare(self, setup: Setup) -> _PreparedSetup:
        if id(setup) not in self._setups:
            self._setups[id(setup)] = self._prepare_anew(setup)._replace(setup=setup)
        return self._setups[id(setup)]

    def _prepare_anew(self, setup: Setup) -> _PreparedSetup:
        books = [self._books[name].entries for name in setup.book_names if name in self._books]
        twin = next((other for other in (*self._setups.values(), *self._inherited) if other.setup == setup), None)
        if twin and twin.books == books:
            return twin
        macros = twin.macros if twin else Macros(setup, self._is_guessing)
        scripts = twin.scripts if twin else tuple(Script(each, macros, self.index) for each in setup.speaker.scripts)

        prepared = PreparedEntries(setup, self._books, macros, self.index, twin.prepared if twin else None)
        return _PreparedSetup(setup, macros, scripts, books, prepared, TimerTable(prepared))

    def at_the_end(self, story: Story, setup: Setup) -> ScanContext:
        """For questions that are about no generation in particular."""
        return self.of(story.chat, PlannedScan(Turn(len(story.chat.messages), 0), setup, "normal", setup), setup)
