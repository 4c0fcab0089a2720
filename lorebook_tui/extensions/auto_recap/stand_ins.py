"""Rebuilds missing lorebooks from the copies in a chat's snapshots."""

from lorebook_tui.extensions.auto_recap.wrapper import recorded_entry
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, EntryId
from lorebook_tui.models.javascript import key_order
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.snapshot import Recorded, recorded_id


def books_named_by_snapshots(chat: Chat) -> list[str]:
    return list({book: None for stored in chat.recorded.values() for book, _ in stored.active or () if book})


def stand_in_books(chat: Chat, names: list[str], progress: Progress) -> dict[str, Book]:
    """Each entry as it was last recorded. Absence from a later snapshot does not prove removal."""
    scans = [message.scene.scan for message in chat.messages if message.scene and message.scene.scan]
    snapshots = [*scans, *chat.recorded.values()]
    latest: dict[EntryId, Recorded] = {}
    for done, stored in enumerate(snapshots):
        progress("Rebuilding books from snapshots", done, len(snapshots))
        if stored.active and not any(book in names for book, _ in stored.active):
            continue
        for recorded in stored.source.read().entries:
            latest[recorded_id(recorded)] = recorded
    books = {}
    for name in names:
        entries = {str(uid): recorded_entry(recorded) for (book, uid), recorded in latest.items() if book == name}
        if entries:
            books[name] = Book(name, tuple(entries[key] for key in key_order(entries)), stand_in=True)
    return books
