"""Decides whether a file may be written."""

import contextlib
import os
import re
from pathlib import Path

from lorebook_tui.loading.books.book_history import note_a_written_copy
from lorebook_tui.loading.books.cards import read_container
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.files.json_text import as_object, open_file
from lorebook_tui.loading.files.user_folder import exists, is_user_folder
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.library import is_chat_file
from lorebook_tui.models.errors import InputError

_USER_FOLDER_SIGNS = ("settings.json", "worlds", "characters", "chats", "OpenAI Settings", "secrets.json")
_OUR_EXPORT = re.compile(rb'\{\s*"format": \d+,\s*"message": \d+,\s*"swipe": \d+,\s*"source": "\w+",\s*"stored_on"')


class NeedsForceError(InputError):
    pass


def write_users_file(name: str, data: bytes, install: Install, *, force: bool, is_book: bool = False) -> Path:
    """`name` is as typed. A book is never written into SillyTavern's folders; anything else only as a new file."""
    path = Path(name)
    if "\0" in name:
        raise InputError("a file name cannot hold a null character")
    if not name or name.endswith(("/", os.sep, "/.", os.sep + ".")):
        raise InputError(f"{name}: this names a folder; give a file name")
    # What is judged must be what is written, however the name gets there.
    target = Path(os.path.realpath(path))
    is_replaced = _is_someone_elses(target)
    if is_book and _is_in_sillytavern(path, install):
        raise InputError("refusing to write into SillyTavern's folders; write the copy elsewhere", path)
    if is_replaced and _is_in_sillytavern(path, install):
        raise InputError("refusing to write over one of SillyTavern's files", path)
    if install.sources.includes(target) and not force:
        raise NeedsForceError("this is one of the files that were just read; --force writes over it", path)
    if is_replaced and not force and (kind := _kind_of(target)):
        raise NeedsForceError(f"this is {kind}; --force writes over it", path)
    write_atomically(path, data)
    if is_book:
        note_a_written_copy(data)
    return path


def is_sillytaverns(name: str) -> bool:
    """Whether writing here is refused, whatever the user agrees to."""
    return "\0" not in name and _is_someone_elses(Path(os.path.realpath(name))) and _is_in_sillytavern(Path(name), None)


def _is_someone_elses(path: Path) -> bool:
    return os.path.isfile(path) and not _OUR_EXPORT.match(_start_of(path))  # noqa: PTH113 - it never raises


def _is_in_sillytavern(path: Path, install: Install | None) -> bool:
    # Both as it is spelled and where its links lead.
    above = {*Path(os.path.abspath(path)).parents, *Path(os.path.realpath(path)).parents}  # noqa: PTH100
    homes = [install.program] if install else []
    if install and install.folder:
        homes += [install.folder] if is_user_folder(install.folder) else []
        homes += [install.folder / name for name in _USER_FOLDER_SIGNS]
    return any(home and Path(os.path.realpath(home)) in above for home in homes) or any(
        sum(exists(folder / name) for name in _USER_FOLDER_SIGNS) >= 2
        or exists(folder / "src" / "tokenizers" / "claude.json")
        or (exists(folder / "server.js") and any(exists(folder / name) for name in ("public", "data", "config.yaml")))
        for folder in above
    )


def _start_of(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read(200)


def _kind_of(path: Path) -> str | None:
    if is_chat_file(path):
        return "a chat"
    with contextlib.suppress(InputError):
        read_any_book(path, [])
        return "a lorebook or a card"
    with contextlib.suppress(InputError):
        if {"spec", "first_mes"} & as_object(read_container(path)).keys():
            return "a card"
    # A damaged one is worth all the more.
    return (
        "a lorebook or a card"
        if re.search(rb'^\x89PNG|"(entries|spec)"', _start_of(path).replace(b"\0", b""))
        else None
    )
