"""Reads the files that messages have attached."""

import os
import re
from dataclasses import replace
from pathlib import Path

from lorebook_tui.loading.files.json_text import read_file
from lorebook_tui.loading.files.user_folder import file_in
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.errors import InputError


def with_attached_files(chat: Chat, install: Install) -> Chat:
    if not any(message.extras.files for message in chat.messages):
        return chat

    return replace(chat, messages=[with_its_files(message, install) for message in chat.messages])


def with_its_files(message: Message, install: Install) -> Message:
    files = tuple(file._replace(text=file.text or _read(file.url, install)) for file in message.extras.files)
    return replace(message, extras=message.extras._replace(files=files)) if files else message


def _read(url: str, install: Install) -> str | None:
    """Only from `user/files`, whatever the address says."""
    found = re.fullmatch(r"/?user/files/([^/\\]+)", url)
    if install.folder is None or found is None:
        return None
    folder = install.folder / "user" / "files"
    path = file_in(folder, found[1], "")
    try:
        if os.path.realpath(folder) != str(Path(os.path.realpath(path)).parent):
            return None
        return install.sources.read(path, "attachment", lambda _: read_file(path).decode("utf-8-sig", "replace"))
    except (InputError, ValueError):
        return None
