"""What the inspector remembers between runs."""

import json
from pathlib import Path
from typing import Any

from lorebook_tui.loading.files.json_text import as_object, read_object
from lorebook_tui.loading.files.user_folder import exists
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.models.errors import InputError, describe_os_error
from lorebook_tui.models.javascript import to_text

FORMAT = 1


class Preferences:
    """Each change rereads the file and keeps the keys that it does not know, so other windows lose nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored: dict[str, Any] = {}
        # Set when the file is there but unreadable. It is then left as it is.
        self.problem: str | None = None
        self._read()

    @property
    def theme(self) -> str:
        return to_text(self._stored.get("theme"))

    @property
    def last_folder(self) -> Path | None:
        stored = to_text(self._stored.get("last_folder"))
        return Path(stored) if stored else None

    def count_for(self, table: str, chat: Path) -> int | None:
        """`table` names a number that is remembered for each chat."""
        stored = as_object(self._stored.get(table)).get(str(chat.resolve()))
        return stored if type(stored) is int and stored >= 0 else None

    def set_theme(self, theme: str) -> None:
        self._save("theme", theme)

    def set_last_folder(self, folder: Path) -> None:
        self._save("last_folder", str(folder.resolve()))

    def set_count_for(self, table: str, chat: Path, count: int | None) -> None:
        self._read()
        counts = {**as_object(self._stored.get(table)), str(chat.resolve()): count}
        self._save(table, {name: value for name, value in counts.items() if value is not None})

    def _read(self) -> None:
        try:
            self._stored = read_object(self._path) if exists(self._path) else self._stored
            self.problem = None
        except InputError as error:
            self.problem = f"{error}; preferences are not saved until it is mended or deleted"

    def _save(self, key: str, value: Any) -> None:
        """Raises InputError if the file cannot be written; the value still holds for this run."""
        self._read()
        if self._stored.get(key) == value:
            return
        self._stored = {"format": FORMAT, **self._stored, key: value}
        if self.problem:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot save preferences: {describe_os_error(error)}", self._path) from error
        write_atomically(self._path, json.dumps(self._stored, indent=2).encode("ascii"))
