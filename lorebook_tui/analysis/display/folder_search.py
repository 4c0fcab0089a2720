"""The browser's search through all the chats and books of a folder, and how far it has got."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.display.paragraphs import Span
from lorebook_tui.analysis.display.search import (
    WHERE_WORDS,
    all_words_of,
    is_added_by,
    search_spelling,
    spans_of,
    texts_of,
)
from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.files.user_folder import user_folder_of
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.library import ChatFile
from lorebook_tui.loading.setups import SetupMaker
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Book, EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import last_words, one_line

_BEFORE, _AFTER = 60, 240
# Of a chat's messages that have the words, so many are rendered to find one that shows them.
_MOST_RENDERED = 10


class Found(NamedTuple):
    """The best place in a file that has the words, as a line with the match set apart."""

    # Such as "#22 (in the reasoning)", or an entry's name.
    label: str
    before: str
    words: str
    after: str
    # How many of the chat's messages, or of the book's entries, have them.
    times: int
    turn: Turn | None = None
    entry: EntryId | None = None


class Query(NamedTuple):
    """The typed words, for one file."""

    words: tuple[str, ...]
    # Those that do not name the file or its owner. So "mira marzipan" looks for marzipan in Mira's chats.
    needed: tuple[str, ...]

    @classmethod
    def of(cls, words: tuple[str, ...], file: ChatFile) -> "Query":
        names = _names_of(file)
        # A word names the file only from the start of a word there: "rose" is not Ambrose.
        return cls(words, tuple(word for word in words if not re.search(rf"(?<![a-zа-я]){re.escape(word)}", names)))

    def rank_in(self, text: str) -> int:
        """All the words side by side come first, then the needed ones side by side, and then the rest."""
        return next((at for at, words in enumerate(self) if " ".join(words) in text), len(self))

    def line_in(self, text: str) -> tuple[str, str, str]:
        """The best match in a text, with what stands before and after it on its line."""
        text = unicodedata.normalize("NFC", text)
        spans = (span for words in (*self, self.needed[:1]) for span in spans_of(" ".join(words), text))
        start, end = next(spans, Span(0, 0))
        before = last_words(text[:start].rpartition("\n")[2], _BEFORE)
        return before, text[start:end], text[end : end + _AFTER].partition("\n")[0]


def _names_of(file: ChatFile) -> str:
    return search_spelling(f"{file.owner} {file.path.stem}")


class _Candidate(NamedTuple):
    rank: int
    is_unchosen: bool
    turn: Turn


class Searcher:
    """Searches one file at a time. It belongs to one thread."""

    def __init__(self) -> None:
        self._installs: dict[Path | None, Install] = {}

    def search(self, file: ChatFile, words: tuple[str, ...], progress: Progress) -> Found | None:
        """A file that cannot be read has nothing."""
        query = Query.of(words, file)
        try:
            if file.is_book:
                return _in_book(read_any_book(file.path, []), query)
            return self._in_chat(read_chat(file.path, is_read_once=True, progress=progress), query)
        except InputError:
            return None

    def _install_of(self, chat: Chat) -> Install:
        place = chat.path.parent.parent
        if place not in self._installs:
            self._installs[place] = Install(user_folder_of(chat.path), Sources())
        return self._installs[place]

    def _in_chat(self, chat: Chat, query: Query) -> Found | None:
        install, stem = self._install_of(chat), chat.path.parent.name
        card = install.card(stem) if install.settings.allows_scripts_of(f"{stem}.png") else None
        scripts = install.settings.display_rules(f"{stem}.png", card and card.scripts).scripts
        install.sources.forget("card")
        stored = [word for word in query.needed if not is_added_by(scripts, word)]
        candidates = sorted(
            _Candidate(query.rank_in(text), index != message.chosen, Turn(message.number, index))
            for message in chat.messages
            for index, swipe in enumerate(message.swipes)
            if (text := all_words_of(swipe)) and all(word in text for word in stored)
        )
        if not candidates:
            return None
        display = Display(chat, SetupMaker(chat, None, install).setup(install.settings, "", None, None))
        install.sources.forget("card")
        is_settled = len(stored) == len(query.needed)
        hits = [
            (query.rank_in(spelled), where, each.is_unchosen, each.turn, text)
            for each in (candidates[:_MOST_RENDERED] if is_settled else candidates)
            for where, text in texts_of(display, each.turn).items()
            if (spelled := search_spelling(text)) and all(word in spelled for word in query.needed)
        ]
        if not hits:
            return None
        _, where, _, turn, text = min(hits)
        turns = [each.turn for each in candidates] if is_settled else [turn for *_, turn, _ in hits]
        label = f"#{turn.message} ({WHERE_WORDS[where]})" if WHERE_WORDS[where] else f"#{turn.message}"
        return Found(label, *query.line_in(text), len({each.message for each in turns}), turn=turn)


def _in_book(book: Book, query: Query) -> Found | None:
    texts = {entry: "\n".join((entry.content, entry.comment, ", ".join(entry.keys))) for entry in book.entries}
    spelled = {entry: search_spelling(text) for entry, text in texts.items()}
    having = [entry for entry, text in spelled.items() if all(word in text for word in query.needed)]
    if not having:
        return None
    best = min(having, key=lambda entry: query.rank_in(spelled[entry]))
    return Found(f"{one_line(best.name, 30)}:", *query.line_in(texts[best]), len(having), entry=best.id)


class FolderSearch:
    """What has been typed, and the answer for each file that has been searched for it."""

    def __init__(self) -> None:
        self.text = ""
        self.words: tuple[str, ...] = ()
        self.found: dict[ChatFile, Found | None] = {}
        # The files that are still to be searched, the newest first.
        self.waiting: dict[ChatFile, None] = {}
        self._named: set[ChatFile] = set()

    def set_text(self, text: str, files: Iterable[ChatFile]) -> None:
        # A file that lacks some words also lacks any that go on from them.
        goes_on = text.startswith(self.text)
        self.found = {file: None for file, found in self.found.items() if goes_on and not found}
        self.text, self.words = text, tuple(search_spelling(text).split())
        self.follow(files)

    def follow(self, files: Iterable[ChatFile]) -> None:
        """Takes the folder's present files. One that has been saved again is a new `ChatFile`."""
        files = sorted(files, key=lambda file: (file.is_book, -file.date)) if self.words else []
        self.found = {file: self.found[file] for file in files if file in self.found}
        self._named = {file for file in files if all(word in _names_of(file) for word in self.words)}
        self.waiting = {file: None for file in files if file not in self.found and Query.of(self.words, file).needed}

    def take(self, answers: Mapping[ChatFile, Found | None]) -> None:
        for file in answers.keys() & self.waiting.keys():
            self.found[file] = answers[file]
            del self.waiting[file]

    def matches(self, file: ChatFile) -> bool:
        return not self.words or file in self._named or bool(self.found.get(file))
