"""Auto-Recap wraps each entry in a tag and suppresses other books. Its lists can stand in for a missing book."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from typing_extensions import override

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, Entry, EntryId, split_directives, to_uid
from lorebook_tui.models.extension import Extension
from lorebook_tui.models.javascript import is_set, key_order, to_text, trim
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import Setup, Wrapper
from lorebook_tui.models.snapshot import Recorded, recorded_id
from lorebook_tui.models.story import Assumption
from lorebook_tui.models.text import listed, quoted

_OPENING, _CLOSING = "<setting_lore", "</setting_lore>"
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"})
_LINE_END = re.compile(r"\r\n?")


def wrap(entry: Entry) -> str:
    content = trim(_LINE_END.sub("\n", entry.content))
    if not content or _is_wrapped(content):
        return entry.content
    attributes = {
        "name": trim(entry.comment) or "Unnamed Entry",
        "uid": entry.uid,
        "world": entry.book,
        **{name: entry.fields.get(name) for name in ("position", "order", "depth", "role")},
        "keys": "|".join(entry.keys) if entry.keys else None,
    }
    spelled = "".join(
        f' {name}="{to_text(value).translate(_XML_ESCAPES)}"' for name, value in attributes.items() if value is not None
    )
    return f"{_OPENING}{spelled}>\n{content}\n{_CLOSING}"


def unwrap(content: str) -> str:
    if not _is_wrapped(content):
        return content
    return content.partition(">")[2].removesuffix(_CLOSING).removeprefix("\n").removesuffix("\n")


def comparable(content: str) -> str:
    """Content as it reads whether or not it has been through the wrapper."""
    return trim(unwrap(trim(content.replace("\r\n", "\n").replace("\r", "\n"))))


def _is_wrapped(content: str) -> bool:
    return content.startswith(_OPENING) and content.endswith(_CLOSING)


WRAPPER = Wrapper("Auto-Recap", wrap)


def recorded_entry(recorded: Recorded) -> Entry:
    """A snapshot's copy of an entry, with the content as its author wrote it."""
    book, uid = recorded_id(recorded)
    content = unwrap(split_directives(to_text(recorded.get("content")))[1])
    return Entry(book, to_uid(recorded.get("uid"), uid), {**recorded, "content": content})


def _has_traces(chat: Chat) -> bool:
    return any(key.startswith("auto_recap") for key in chat.metadata) or chat.has_snapshots


class AutoRecap(Extension):
    name = "Auto-Recap"
    settings_keys = ("auto_recap_memory",)

    @override
    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        if not _has_traces(chat):
            return setup
        setup = replace(setup, wrapper=WRAPPER)
        suppresses = is_set(settings.extension("auto_recap_memory").get("suppress_other_lorebooks", True))
        if not suppresses or not set(chat.books_in_snapshots) <= {setup.chat_book}:
            return setup
        cause = "Auto-Recap suppresses every book but the chat's own"
        suppressed = {name: cause for name in setup.book_names if name != setup.chat_book}
        speaker, persona = replace(setup.speaker, books=()), setup.persona._replace(book="")
        return replace(setup, global_books=(), persona=persona, speaker=speaker, suppressed_books=suppressed)

    @override
    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterable[Assumption]:
        if _has_traces(chat):
            text = "Auto-Recap was running, so each entry's content is scanned and counted inside its tag."
            if suppressed:
                text += f" It suppressed {listed(map(quoted, suppressed))}."
            yield Assumption(text, "Its list on a reply shows whether it was running then.")

    @override
    def stand_in_books(self, chat: Chat, names: list[str], progress: Progress) -> dict[str, Book]:
        """Books made of each entry as it was last listed. Absence from a later list does not prove removal."""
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
