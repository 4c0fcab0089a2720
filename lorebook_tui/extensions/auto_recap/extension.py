"""How Auto-Recap changes which books a chat scans, and rebuilding missing books from its lists."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lorebook_tui.extensions.auto_recap.repeated_entries import RepeatedEntrySkipper
from lorebook_tui.extensions.auto_recap.stored_snapshots import SnapshotFinder, holds_snapshot, snapshots_by_turn
from lorebook_tui.extensions.auto_recap.wrapper import WRAPPER, recorded_entry
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, EntryId
from lorebook_tui.models.extension import Extension, SnapshotReader, StoredSettings
from lorebook_tui.models.javascript import is_set, key_order
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.snapshot import Recorded, recorded_id
from lorebook_tui.models.story import Assumption, Setup
from lorebook_tui.models.text import listed, quoted


class _Reader(SnapshotFinder):
    holds_one = staticmethod(holds_snapshot)
    by_turn = staticmethod(snapshots_by_turn)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._skipper = RepeatedEntrySkipper()

    def shorten(self, line: bytes) -> bytes:
        return self._skipper.shorten(line)


def _has_traces(chat: Chat) -> bool:
    return any(key.startswith("auto_recap") for key in chat.metadata) or chat.has_snapshots


class AutoRecap(Extension):
    name = "Auto-Recap"
    settings_keys = ("auto_recap_memory",)
    own_list = "lorebook_tui.extensions.auto_recap.views"
    rule_names = ("auto-recap", "tracker")

    def snapshot_reader(self, chat: Path) -> SnapshotReader:
        return _Reader(chat)

    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> tuple[Setup, dict[str, str]]:
        if not _has_traces(chat):
            return setup, {}
        setup = replace(setup, wrapper=WRAPPER)
        suppresses = is_set(settings.extension("auto_recap_memory").get("suppress_other_lorebooks", True))
        if not suppresses or not set(chat.books_in_snapshots) <= {setup.chat_book}:
            return setup, {}
        cause = "Auto-Recap suppresses every book but the chat's own"
        suppressed = {name: cause for name in setup.book_names if name != setup.chat_book}
        speaker, persona = replace(setup.speaker, books=()), setup.persona._replace(book="")
        return replace(setup, global_books=(), persona=persona, speaker=speaker), suppressed

    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterable[Assumption]:
        if _has_traces(chat):
            text = "Auto-Recap was running, so each entry's content is scanned and counted inside its tag."
            if suppressed:
                text += f" It suppressed {listed(map(quoted, suppressed))}."
            yield Assumption(text, "Its list on a reply shows whether it was running then.")

    def stand_in_books(self, chat: Chat, names: list[str], progress: Progress) -> dict[str, Book]:
        """Each entry as it was last listed. Absence from a later list does not prove removal."""
        scans = [message.scene.scan for message in chat.messages if message.scene and message.scene.scan]
        snapshots = [*scans, *chat.snapshots.values()]
        latest: dict[EntryId, Recorded] = {}
        for done, stored in enumerate(snapshots):
            progress("Rebuilding books from snapshots", done, len(snapshots))
            if not stored.active or any(book in names for book, _ in stored.active):
                latest |= {recorded_id(copy): copy for copy in stored.source.read().entries}
        books = {}
        for name in names:
            if entries := {str(uid): recorded_entry(copy) for (book, uid), copy in latest.items() if book == name}:
                books[name] = Book(name, tuple(entries[key] for key in key_order(entries)), stand_in=True)
        return books
