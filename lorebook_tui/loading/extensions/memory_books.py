"""MemoryBooks writes entries during play, and notes in each the last message that it sums up."""

from collections.abc import Iterable

from typing_extensions import override

from lorebook_tui.loading.files.user_folder import is_chat_of
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, EntryId
from lorebook_tui.models.extension import Extension
from lorebook_tui.models.javascript import is_set, to_number, to_text


class MemoryBooks(Extension):
    name = "MemoryBooks"

    @override
    def written_during(self, chat: Chat, chat_book: str, books: Iterable[Book]) -> dict[EntryId, int]:
        found = {}
        for entry in (entry for book in books for entry in book.entries if "stmemorybooks" in entry.fields):
            own_chat, end = to_text(entry.fields.get("STMB_chatId")), to_number(entry.fields.get("STMB_end"))
            is_of_this_chat = is_chat_of(chat.path, own_chat) if own_chat else entry.book == chat_book
            if is_set(entry.fields["stmemorybooks"]) and end is not None and is_of_this_chat:
                found[entry.id] = int(end)
        return found
