"""Lists the chats and books in a SillyTavern install, a user folder or any folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.books.book_history import CANNOT_KEEP, deleted_books, last_copy_of, remember
from lorebook_tui.loading.books.lorebooks import read_any_book, read_installed_book
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import open_file
from lorebook_tui.loading.files.sources import Sources, stamp
from lorebook_tui.loading.files.user_folder import (
    GROUP_CHATS,
    SOLO_CHATS,
    children,
    exists,
    read_groups,
    user_folders_in,
)
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Message
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError, NotABookError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.progress import Progress, no_progress

_PREVIEW_LENGTH, _PREVIEW_WITH_MARKUP = 300, 2000
_MOST_FOLDERS = 5000
_DOWNLOADS, _DOWNLOAD_LEVELS = (".json", ".png", ".charx", ".lorebook"), 2


class Details(NamedTuple):
    # Or a book's entries.
    messages: int = 0
    # Of the last message that has one.
    date: float | None = None
    last_line: str = ""
    parent: str = ""
    has_snapshots: bool = False
    problem: str = ""
    # It is a book that is gone or damaged, and the history has a copy.
    is_kept: bool = False
    # It looked like a download, and is a plain picture or some other program's file.
    is_no_book: bool = False
    # Something that the user should hear of once, such as that no copy of the book could be kept.
    warning: str = ""


class BookSummary(NamedTuple):
    """What tells which book to mend first."""

    # It is None for a book of a user folder that no chat has used.
    tokens: int | None
    is_exact: bool
    problems: int
    # What the tokens are of, in words that follow them. With chats, they are the mean over the replies.
    basis: str = "a reply"


@dataclass(eq=False)
class ChatFile:
    path: Path
    # The character or group.
    owner: str
    modified: float
    # Read behind the list.
    details: Details | None = None

    is_book: bool = False
    # It is a card or a book outside SillyTavern's folders.
    is_download: bool = False
    summary: BookSummary | None = None

    @property
    def date(self) -> float:
        return (self.details and self.details.date) or self.modified


def list_chats(folder: Path, levels: int = 3) -> list[ChatFile]:
    """Opens no chat, so it is quick. In a folder that is not SillyTavern's it looks `levels` deep."""
    users = [user for user in user_folders_in(folder) if exists(user / SOLO_CHATS) or exists(user / GROUP_CHATS)]
    if not users:
        is_sillytaverns = bool(user_folders_in(folder))
        return [file for file in _walk(folder, levels, loose=True) if not (file.is_download and is_sillytaverns)]
    chats = []
    for user in users:
        group_of = {chat: group.name for group in read_groups(user, []) for chat in group.chats}
        own = list(_walk(user / SOLO_CHATS, 2))
        for chat in _walk(user / GROUP_CHATS, 1):
            chat.owner = f"{group_of.get(chat.path.stem) or 'Unknown'} (group)"
            own.append(chat)
        if len(users) > 1:
            for chat in own:
                chat.owner = f"{user.name}: {chat.owner}"
        chats += own
    return chats


def list_books(folder: Path) -> list[ChatFile]:
    users = user_folders_in(folder)
    return [
        ChatFile(path, f"Lorebooks of {user.name}" if len(users) > 1 else "Lorebooks", modified, is_book=True)
        for user in users
        for path in (*children(user / "worlds"), *deleted_books(user / "worlds"))
        if path.suffix == ".json" and (modified := _last_known(path)) is not None
    ]


def _last_known(book: Path) -> float | None:
    if status := stamp(book):
        return status.modified_at
    copy = last_copy_of(book)
    return copy.seen_at if copy else None


def read_file_details(file: ChatFile, progress: Progress = no_progress) -> Details:
    if not file.is_download:
        return _installed_book_details(file.path) if file.is_book else read_details(file.path, progress)
    try:
        return _book_details(read_any_book(file.path, []))
    except InputError as error:
        return Details(problem=error.cause, is_no_book=isinstance(error, NotABookError))


def _book_details(book: Book) -> Details:
    return Details(len(book.entries), last_line=", ".join(entry.name for entry in book.entries[:30])[:_PREVIEW_LENGTH])


def _installed_book_details(path: Path) -> Details:
    keep = None if Install(path.parent.parent, Sources()).settings.is_sample else remember
    warnings: list[str] = []
    try:
        book = read_installed_book(path, path.stem, warnings, keep)
    except InputError as error:
        if last_copy_of(path):
            fate = f"Damaged: {error.cause}" if exists(path) else "Deleted"
            return Details(problem=f"{fate}. We kept a copy, and Enter offers it back.", is_kept=True)
        return Details(problem=error.cause)
    return _book_details(book)._replace(warning=next((each for each in warnings if CANNOT_KEEP in each), ""))


def _walk(top: Path, levels: int, loose: bool = False) -> Iterator[ChatFile]:
    folders = [(top, levels)]
    for folder, left in folders:
        try:
            with os.scandir(folder) as found:
                children = list(found)
        except OSError:
            continue
        owner = folder.name or folder.resolve().name
        for child in children:
            try:
                if child.is_dir():
                    is_wanted = not loose or not (child.name.startswith(".") or child.name == "node_modules")
                    if left > 1 and is_wanted and (not loose or len(folders) < _MOST_FOLDERS):
                        folders.append((folder / child.name, left - 1))
                elif child.name.lower().endswith(".jsonl") or (
                    folder == top
                    and child.name.lower().endswith(".json")
                    and child.is_file()
                    and is_chat_file(Path(child.path))
                ):
                    yield ChatFile(folder / child.name, owner, child.stat().st_mtime)
                elif loose and levels - left < _DOWNLOAD_LEVELS and child.name.lower().endswith(_DOWNLOADS):
                    modified, group = child.stat().st_mtime, f"Cards and books in {owner}"
                    yield ChatFile(folder / child.name, group, modified, is_book=True, is_download=True)
            except OSError:
                continue


def is_chat_file(path: Path) -> bool:
    """Whether a file is a chat and not a book. What cannot be read counts as a chat, whose reader will say why."""
    if path.suffix.lower() == ".jsonl":
        return True
    if path.absolute().parent.name == "worlds" and not exists(path):
        return False
    try:
        with open_file(path) as opened:
            start = opened.read(8192).replace(b"\0", b"")
    except (InputError, OSError):
        return True
    return _CHAT_SIGN.search(start) is not None


_CHAT_SIGN = re.compile(rb'"(mes|chat_metadata|user_name)"\s*:|"type"\s*:\s*"risu(All)?Chats?"')


def read_details(path: Path, progress: Progress = no_progress) -> Details:
    try:
        chat = read_chat(path, progress=progress)
    except InputError as error:
        return Details(problem=error.cause)
    dates = (parse_date(message.swipes[message.chosen].date) for message in reversed(chat.messages))
    return Details(
        messages=len(chat.messages),
        date=next(filter(None, dates), None),
        last_line=_as_shown(chat.messages[-1])[:_PREVIEW_WITH_MARKUP] if chat.messages else "",
        parent=to_text(chat.metadata.get("main_chat")),
        has_snapshots=chat.has_snapshots,
    )


def _as_shown(message: Message) -> str:
    return message.swipes[message.chosen].translation or message.text


def list_files(folder: Path, levels: int = 3) -> list[ChatFile]:
    return [*list_chats(folder, levels), *list_books(folder)]
