"""What one scan reads, as one value. Generations with equal contexts share one."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import FIELD_OF, Book, Entry, Position, Shelf
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.planned_scan import Occasion, PlannedScan
from lorebook_tui.models.settings import Placement, ScanSettings, Tokenizer
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.history import History, HistoryRules
from lorebook_tui.replay.injected import injected_part, injected_texts, moment_of
from lorebook_tui.replay.prepared import ExpandedEntry, PreparedEntries, PreparedEntry
from lorebook_tui.replay.prompt import drops
from lorebook_tui.replay.prompt.destination import Destination, destination_of
from lorebook_tui.replay.prompt.drops import Drop
from lorebook_tui.replay.prompt.layout import Layout, outlets_named_in
from lorebook_tui.replay.reasons import REASONS
from lorebook_tui.replay.scan.dice import Dice, LikeliestDice
from lorebook_tui.replay.scan.gates import needs_no_key
from lorebook_tui.replay.scan.outlook import Outlook
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macro_syntax import has_macros
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.parts import Part, is_in
from lorebook_tui.replay.text.scripts import Script, run_scripts
from lorebook_tui.replay.text.terms import Term
from lorebook_tui.replay.timers.table import KnownSlot, TimerTable
from lorebook_tui.replay.tokens import TokenCounter
from lorebook_tui.replay.window import Window


@dataclass(slots=True, eq=False, repr=False)
class ScanContext:
    """Outside the engine, use its methods and not `prepared` or `expanded`."""

    setup: Setup
    shelf: Shelf
    prepared: PreparedEntries
    # The entries that are looked at though no key is known to be in the text.
    always_scanned: list[PreparedEntry]
    timer_table: TimerTable
    dice: Dice
    macros: Macros
    counter: TokenCounter
    scripts: tuple[Script, ...]
    history: History
    # Text that is scanned for every entry, such as the Author's Note.
    injected: tuple[Part, ...]
    # Each entry's keys and text with the macros expanded, by its rank.
    expanded: list[ExpandedEntry]
    is_note_due: bool
    # Lays the prompt out, the first time that it is called.
    layout: Callable[[], Layout]
    # Some text in it holds a macro such as {{lastMessage}}, so each generation has its own.
    is_momentary: bool = False
    token_budget: int | None = field(init=False)
    # While candidates have fewer bytes than this between them, nothing needs counting.
    bytes_that_fit: float = field(init=False)
    # Saved timers that have been met, so that equal ones are one object.
    saved_slots: dict[object, KnownSlot] = field(init=False, default_factory=dict)
    _tokens: dict[Entry, int] = field(init=False, default_factory=dict)
    _destinations: dict[Entry, Destination] = field(init=False, default_factory=dict)
    _going_by_the_moment: list[Entry] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        limit = self.token_budget = self.setup.scan.token_budget
        self.bytes_that_fit = self.counter.most_bytes_within(limit) if limit else math.inf

    @property
    def settings(self) -> ScanSettings:
        return self.setup.scan

    @property
    def listed(self) -> dict[Entry, PreparedEntry]:
        """The entries that the scan goes through, in its order."""
        return self.prepared.by_entry

    @property
    def index(self) -> KeyIndex:
        return self.prepared.index

    @property
    def searched(self) -> list[Entry]:
        """The entries that a search by similarity can add."""
        return [item.entry for item in self.prepared.searched]

    @property
    def levels(self) -> list[float]:
        return self.prepared.levels

    def window(self, scan: PlannedScan) -> Window:
        return Window(self.history, self.scripts, scan, self.setup)

    def text_of(self, entry: Entry) -> ExpandedEntry:
        return self.expanded[self.listed[entry].rank]

    def keys_of(self, entry: Entry, *, secondary: bool = False) -> list[tuple[str, Term]]:
        """Each key as written and as it is looked for."""
        text = self.text_of(entry)
        keys, terms = (entry.secondary_keys, text.secondary) if secondary else (entry.keys, text.primary)
        return list(zip(keys, terms, strict=True))

    def terms_if_listed(self, entry: Entry) -> list[Term]:
        """How an entry's plain and regex keys would be looked for. It serves entries that a change would make."""
        item = PreparedEntry(entry, 0, self.setup)
        keys = filter(None, (trim(key) for key in entry.keys if "{{" not in key))
        return [self.index.term(key, item.case_sensitive, item.whole_words) for key in keys]

    def keys_in(self, part: Part) -> list[Term]:
        """The primary keys that a text holds by itself."""
        segment = self.index.sweep(part.segment)
        return [*segment.sure, *(term for term in (*segment.hinted, *self.prepared.unswept) if is_in(term, part))]

    def entries_by_key(self) -> dict[Term, list[PreparedEntry]]:
        return self.prepared.by_term

    def outlook(self, entry: Entry) -> Outlook:
        """What the rules say of an entry before any text is read."""
        known: dict[Entry, Outlook] = self.prepared.outlooks
        if entry not in known:
            known[entry] = Outlook(self.listed[entry], self.settings)
        return known[entry]

    @property
    def going_by_the_moment(self) -> list[Entry]:
        if self._going_by_the_moment is None:
            self._going_by_the_moment = [entry for entry in self.listed if self.outlook(entry).goes_by_the_moment]
        return self._going_by_the_moment

    def can_recur(self, *, with_other_books: bool = False) -> bool:
        """Whether a recursion pass can ever come. `with_other_books`: more may be scanned beside those listed."""
        feeders = (entry for entry in self.listed if not entry.recursion_level and not self.why_it_feeds_nothing(entry))
        can_feed = self.settings.recursive and (with_other_books or any(feeders))
        # A second level opens a recursion pass by itself.
        return self.settings.max_recursion_steps != 1 and (len(self.levels) > 1 or can_feed)

    def why_it_feeds_nothing(self, entry: Entry) -> str:
        """The reason why recursion does not read the entry's text once it is active. It is empty if it does."""
        if not self.settings.recursive or self.settings.max_recursion_steps == 1:
            return "Max Recursion Steps is 1" if self.settings.recursive else "Recursive Scan is off"
        if gate := self.outlook(entry).always_shut:
            return REASONS[gate.reason].label
        return FIELD_OF["prevent_recursion"].label if entry.prevent_recursion else ""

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
            expanded.sent = run_scripts(self.scripts_for(entry), text)[0]
        return expanded.sent

    def scripts_for(self, entry: Entry) -> list[Script]:
        depth = entry.depth if entry.position == Position.AT_DEPTH else None
        return [script for script in self.scripts if script.applies(Placement.LORE, depth)]

    def destination(self, entry: Entry) -> Destination:
        """Where in the prompt an entry goes when it is active. Only an outline tells whether it arrives."""
        found = self._destinations.get(entry)
        if found is None:
            text = self.sent_text(entry)
            found = destination_of(entry, self.layout(), text, None if text else self._why_no_text(entry))
            self._destinations[entry] = found
        return found

    def destinations(self, entries: Collection[Entry]) -> list[Destination]:
        try:
            return list(map(self._destinations.__getitem__, entries))
        except KeyError:
            return list(map(self.destination, entries))

    @property
    def has_outlets(self) -> bool:
        return self.prepared.has_outlets

    def _why_no_text(self, entry: Entry) -> Drop | None:
        part = self.text_of(entry).part if entry in self.listed else None
        if part and part.possible:
            return None
        if part and part.segment.text:
            return drops.EMPTIED
        return drops.NO_TEXT if has_macros(entry.content) else drops.EMPTY

    def late_holder_of(self, outlet: str) -> str | None:
        """The card's field or the entry that has an outlet's macro. Both are expanded before outlets are filled."""
        fields = (f"the {name}" for name, text in self.setup.texts.items() if outlet in outlets_named_in(text))
        entries = (each for each in self.listed if not each.disabled and outlet in outlets_named_in(each.content))
        return next(chain(fields, (f"the entry {quoted(each.name)}" for each in entries)), None)

    def tokens(self, entries: Collection[Entry]) -> int:
        """The tokens of these entries' texts, each counted by itself."""
        known = self._tokens
        try:
            return sum(map(known.__getitem__, entries))
        except KeyError:
            known |= {entry: self.counter.count(self.sent_text(entry)) for entry in entries if entry not in known}
            return self.tokens(entries)


class _PreparedSetup(NamedTuple):
    setup: Setup
    macros: Macros
    scripts: tuple[Script, ...]
    books: list[tuple[Entry, ...]]
    prepared: PreparedEntries
    always_scanned: list[PreparedEntry]
    timer_table: TimerTable


class Contexts:
    """Makes the contexts of one replay. What an earlier one prepared is taken over; that changes no answer."""

    def __init__(self, story: Story, earlier: "Contexts | None", *, guessing_with: KeyIndex | None = None) -> None:
        """With `guessing_with`, all that the files leave open is taken at its best guess."""
        self._is_guessing = guessing_with is not None
        if earlier and earlier.index.is_overgrown(len(story.chat.messages) + len(story.entries)):
            earlier = None
        self.index: KeyIndex = guessing_with or (earlier.index if earlier else KeyIndex())
        self._todays = story.shelf
        self._dice = LikeliestDice() if self._is_guessing else Dice()
        self._counters: dict[Tokenizer, TokenCounter] = earlier._counters if earlier else {}
        self._inherited: list[_PreparedSetup] = list(earlier._setups.values()) if earlier else []
        self._setups: dict[tuple[Setup, Shelf], _PreparedSetup] = {}
        self._histories: dict[tuple[Chat, HistoryRules], History] = {}
        self._earlier_histories: dict[tuple[Chat, HistoryRules], History] = earlier._histories if earlier else {}
        self._made: dict[Hashable, ScanContext] = {}
        self._layouts: dict[Hashable, Callable[[], Layout]] = {}

    def close(self) -> None:
        """Let go of the earlier replay, so that reloads do not form a chain in memory."""
        self._inherited, self._earlier_histories = [], {}

    def forget_messages(self) -> None:
        """Frees a chat's messages before going on to another chat. The entries stay indexed."""
        for base in self._setups.values():
            base.prepared.hits.clear()
        self.index.keep_only(text.part.segment for base in self._setups.values() for text in base.prepared.expanded)

    def __iter__(self) -> Iterator[ScanContext]:
        return iter(list(self._made.values()))

    def of(self, chat: Chat, scan: PlannedScan, setup: Setup) -> ScanContext:
        """`setup` is one of those that the scan may have run under."""
        note = setup.note
        is_note_due = note.interval == 1 or note.is_due(bisect_left(chat.user_messages, scan.turn.message))
        shelf = scan.shelf or self._todays
        key = (setup, chat, shelf, scan.occasion, is_note_due)
        context = self._made.get(key)
        if context is None:
            base = self._prepare(setup, shelf)
            prepared, history = base.prepared, self._history(chat, HistoryRules.of(setup, base.macros))
            context = self._made[key] = ScanContext(
                setup, shelf, prepared, base.always_scanned, base.timer_table, self._dice, prepared.macros,
                self.counter(setup.tokenizer), base.scripts, history, (), prepared.expanded, is_note_due,
                self._layout(setup, prepared.macros, scan.occasion, is_note_due),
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

    def _layout(self, setup: Setup, macros: Macros, occasion: Occasion, is_note_due: bool) -> Callable[[], Layout]:
        key = setup, occasion.trigger, next(iter(occasion.summaries), ""), is_note_due
        if key not in self._layouts:
            self._layouts[key] = cache(partial(Layout, setup, macros, *key[1:]))
        return self._layouts[key]

    def _injected(self, scan: PlannedScan, context: ScanContext) -> tuple[Part, ...]:
        found = injected_texts(scan.occasion, context.setup, context.is_note_due)
        parts = (injected_part(injected, context.macros, self.index) for injected in found if injected.text)
        return tuple(part for part in parts if part.segment.text or part.possible or part.is_momentary)

    def _at_moment(self, context: ScanContext, scan: PlannedScan, moment: tuple[str, ...]) -> ScanContext:
        """Only the texts that ask about the moment are expanded again."""
        macros = replace(context.macros, moment=moment)
        context = replace(context, macros=macros, expanded=context.prepared.expanded_with(macros))
        context.injected = self._injected(scan, context)
        return context

    def _history(self, chat: Chat, rules: HistoryRules) -> History:
        key = (chat, rules)
        if key not in self._histories:
            self._histories[key] = self._earlier_histories.get(key) or History(chat, rules, self.index)
        return self._histories[key]

    def _prepare(self, setup: Setup, shelf: Shelf) -> _PreparedSetup:
        key = setup, shelf
        if key not in self._setups:
            self._setups[key] = self._prepare_anew(setup, shelf.books)._replace(setup=setup)
        return self._setups[key]

    def _prepare_anew(self, setup: Setup, books: dict[str, Book]) -> _PreparedSetup:
        entries = [books[name].entries for name in setup.book_names if name in books]
        alike = [other for other in (*self._setups.values(), *self._inherited) if other.setup.scans_as(setup)]
        if same := next((other for other in alike if other.books == entries), None):
            return same
        base = next(iter(alike), None)
        macros = base.macros if base else Macros(setup, self._is_guessing)
        scripts = base.scripts if base else tuple(Script(each, macros, self.index) for each in setup.speaker.scripts)
        prepared = PreparedEntries(setup, books, macros, self.index, base.prepared if base else None)
        always = [item for item in prepared.items if item.is_unindexed or needs_no_key(item)]
        return _PreparedSetup(setup, macros, scripts, entries, prepared, always, TimerTable(prepared))

    def at_the_end(self, story: Story, setup: Setup) -> ScanContext:
        """The context after the last message, for questions that are about no generation in particular."""
        return self.of(story.chat, PlannedScan(Turn(len(story.chat.messages), 0), setup, Occasion(), setup), setup)
