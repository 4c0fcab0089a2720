"""What one scan reads, as one value. Generations with equal contexts share one."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.settings import ScanSettings, Tokenizer
from lorebook_tui.models.story import PlannedScan, Setup, Story
from lorebook_tui.replay.history import History, HistoryRules
from lorebook_tui.replay.scan.prepared import ExpandedEntry, PreparedEntries
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.parts import AUTHORS_NOTE, Part
from lorebook_tui.replay.text.scripts import Script
from lorebook_tui.replay.tokens import TokenCounter


@dataclass(eq=False, slots=True)
class ScanContext:
    setup: Setup
    prepared: PreparedEntries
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

    @property
    def settings(self) -> ScanSettings:
        return self.setup.scan

    def sent_text(self, entry: Entry) -> str:
        """The entry's content as it goes into the prompt."""
        item = self.prepared.by_entry.get(entry)
        if item is None:
            return entry.content
        expanded = self.expanded[item.rank]
        return item.content if expanded.part.possible else expanded.part.segment.text

    def tokens(self, entries: Iterable[Entry]) -> int:
        return sum([self.counter.count(self.sent_text(entry)) for entry in entries])


class _PreparedSetup(NamedTuple):
    setup: Setup
    macros: Macros
    scripts: tuple[Script, ...]
    counter: TokenCounter
    books: list[Book | None]
    prepared: PreparedEntries


class Contexts:
    """Makes the contexts of one replay. What an earlier one prepared is taken over; that changes no answer."""

    def __init__(self, story: Story, earlier: "Contexts | None") -> None:
        if earlier and earlier.index.is_overgrown(len(story.chat.messages) + len(story.entries)):
            earlier = None
        self.index: KeyIndex = earlier.index if earlier else KeyIndex()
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

    def __iter__(self) -> Iterator[ScanContext]:
        return iter(list(self._made.values()))

    def of(self, chat: Chat, scan: PlannedScan) -> ScanContext:
        setup = scan.setup
        is_note_due = setup.note.is_due(bisect_left(chat.user_messages, scan.turn.message))
        key = (id(setup), id(chat), is_note_due)
        context = self._made.get(key)
        if context is None:
            base = self._prepare(setup)
            prepared = base.prepared
            injected = []
            if setup.scan.scan_note:
                note = setup.note.text_for(setup.speaker.card_stem) if is_note_due else ""
                injected = [prepared.part(note, AUTHORS_NOTE), prepared.card_parts.get("character's note")]
            context = self._made[key] = ScanContext(
                setup, prepared, base.counter, base.scripts, self._history(chat, HistoryRules.of(setup)),
                tuple(part for part in injected if part and part.segment.text), prepared.expanded, is_note_due,
                is_note_due,
            )  # fmt: skip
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
        books = [self._books.get(name) for name in setup.book_names]
        twin = next((other for other in (*self._setups.values(), *self._inherited) if other.setup == setup), None)
        if twin and twin.books == books:
            return twin
        macros = twin.macros if twin else Macros(setup)
        scripts = twin.scripts if twin else tuple(Script(each, macros, self.index) for each in setup.speaker.scripts)
        counter = self._counters.setdefault(setup.tokenizer, TokenCounter(setup.tokenizer))
        prepared = PreparedEntries(setup, self._books, macros, self.index)
        return _PreparedSetup(setup, macros, scripts, counter, books, prepared)
