"""Finds SillyTavern's user folder, and files in it by the names that chats and settings give."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.files.json_text import as_object, dig, read_file, read_object
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import number_or, to_text
from lorebook_tui.models.text import one_line

SOLO_CHATS, GROUP_CHATS = "chats", "group chats"
_LANDMARKS = ("settings.json", "worlds", "characters")
# SillyTavern drops these from a name before it looks for the file, which also keeps a name inside its folder.
_NOT_IN_FILE_NAMES = re.compile(r'[/\\?<>:*|"\x00-\x1f\x80-\x9f\ud800-\udfff]')
_BACKUP = re.compile(r"chat_(.+)_\d{8}-\d{6}")


class Group(NamedTuple):
    path: Path
    id: str
    name: str
    members: tuple[str, ...]
    chats: tuple[str, ...]
    muted: tuple[str, ...]
    # 0 swaps cards; 1 joins those of members who are not muted, and 2 all.
    joining: int
    stored: dict[str, Any]

    def metadata_of(self, chat_id: str) -> dict[str, Any]:
        """Up to 1.14 a group chat has no header, and its metadata is kept here."""
        if to_text(self.stored.get("chat_id")) == chat_id:
            return as_object(self.stored.get("chat_metadata"))
        return as_object(dig(self.stored, "past_metadata", chat_id))


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _has_landmark(folder: Path, besides: str) -> bool:
    return any(exists(folder / name) for name in _LANDMARKS if name != besides)


def is_user_folder(folder: Path) -> bool:
    return _has_landmark(folder, "")


def data_folder_of(program: Path) -> Path:
    """`dataRoot` in SillyTavern's config.yaml can move it."""
    config = program / "config.yaml"
    if not exists(config):
        return program / "data"
    # Imported here: few commands are given the program's own folder.
    from yaml12 import parse_yaml

    try:
        stored = parse_yaml(read_file(config).decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise InputError(f"cannot tell where the data is: {one_line(str(error), 200)}", config) from None
    return program / (to_text(as_object(stored).get("dataRoot")) or "data")


def user_folders_in(folder: Path) -> list[Path]:
    """The user folders of an install or its `data` folder, or the folder itself if it is one."""
    if is_user_folder(folder):
        return [folder]
    users = [user for user in children(data_folder_of(folder)) or children(folder) if not user.name.startswith("_")]
    found = [user for user in users if exists(user / SOLO_CHATS) and is_user_folder(user)]
    # Before 1.12 the same folders sat in `public`.
    if not found and is_user_folder(folder / "public"):
        return [folder / "public"]
    return sorted(found, key=lambda user: user.name != "default-user")


def user_folder_of(chat: Path) -> Path | None:
    for parents in (chat.absolute().parents, chat.resolve().parents):
        for level, name in (
            (1, SOLO_CHATS),
            (0, GROUP_CHATS),
            (0, "backups"),
            (0, SOLO_CHATS),
            (0, "worlds"),
            (0, "characters"),
        ):
            if len(parents) > level + 1 and parents[level].name == name and _has_landmark(parents[level + 1], name):
                return parents[level + 1]
    return None


def file_in(folder: Path, name: str, suffix: str) -> Path:
    """Where a named file is, or would be. Spelling may differ as it does when files move between systems."""
    wanted = _NOT_IN_FILE_NAMES.sub("", name) + suffix
    path = folder / wanted
    if exists(path):
        return path
    return next((child for child in children(folder) if _loosely(child.name) == _loosely(wanted)), path)


@lru_cache(maxsize=4096)
def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def read_groups(user_folder: Path, warnings: list[str]) -> list[Group]:
    groups = []
    for path in children(user_folder / "groups"):
        if path.suffix != ".json":
            continue
        try:
            stored = read_object(path)
        except InputError as error:
            warnings.append(str(error))
            continue
        groups.append(
            Group(
                path=path,
                id=to_text(stored.get("id")),
                name=to_text(stored.get("name")),
                members=texts(stored.get("members")),
                chats=(*texts(stored.get("chats")), to_text(stored.get("chat_id"))),
                muted=texts(stored.get("disabled_members")),
                joining=int(number_or(stored.get("generation_mode"), 0)),
                stored=stored,
            )
        )
    return groups


def is_chat_of(chat: Path, name: str) -> bool:
    """Whether a file is the chat with this stem, or a backup that was named after it."""
    backup = _BACKUP.fullmatch(chat.stem)
    if backup is None:
        return chat.stem == name
    # Each UTF-16 unit that is no ASCII letter or digit becomes an underscore. Newer versions add a hash.
    for spelling in (name, _NOT_IN_FILE_NAMES.sub("", name).rstrip(". ")):
        key = re.sub("[^A-Za-z0-9]", lambda sign: "_" * (1 + (ord(sign[0]) > 0xFFFF)), spelling).lower()
        if backup[1] == key or (not name.isascii() and re.fullmatch(f"{key}_?[0-9a-f]{{8}}", backup[1])):
            return True
    return False


def is_same_name(linked: str, stem: str) -> bool:
    """Whether a link by this name leads to the file with this stem."""
    return _loosely(_NOT_IN_FILE_NAMES.sub("", linked)) == _loosely(stem)
