"""MemoryBooks writes entries during play, and notes in each the last message that it sums up."""

from collections.abc import Iterable

from lorebook_tui.loading.install.user_folder import is_chat_of
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, EntryId
from lorebook_tui.models.javascript import is_set, to_number, to_text


def written_during(chat: Chat, chat_book: str, books: Iterable[Book]) -> dict[EntryId, int]:
    found = {}
    for book in books:
        for entry in book.entries:
            if "stmemorybooks" in entry.fields and is_set(entry.fields["stmemorybooks"]):
                own_chat, end = to_text(entry.fields.get("STMB_chatId")), to_number(entry.fields.get("STMB_end"))
                if end is not None and (is_chat_of(chat.path, own_chat) if own_chat else book.name == chat_book):
                    found[entry.id] = int(end)
    return found
