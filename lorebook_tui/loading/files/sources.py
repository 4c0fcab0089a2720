"""Keeps track of the files that one opening of a chat reads."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lorebook_tui.models.errors import InputError

T = TypeVar("T")
# SillyTavern saves by replacing a file, so its identity counts as well as its size and time. None: no such file.


class FileStamp(NamedTuple):
    """What changes when a file is saved, or replaced by another."""

    identity: int
    size: int
    modified_ns: int

    @property
    def modified_at(self) -> float:
        """In seconds since the epoch."""
        return self.modified_ns / 1e9


# None for a file that is not there.
Stamp = FileStamp | None


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return FileStamp(status.st_ino, status.st_size, status.st_mtime_ns)


def size_of(path: Path) -> int:
    return status.size if (status := stamp(path)) else 0


def modified_at(path: Path) -> float | None:
    """In seconds since the epoch. It is None if there is no such file."""
    return status.modified_at if (status := stamp(path)) else None


class Sources:
    """Every file that was read or looked for. What an earlier opening read is kept if its file is unchanged."""

    def __init__(self, earlier: "Sources | None" = None) -> None:
        self.stamps: dict[Path, Stamp] = {}
        self.warnings: list[str] = []
        # Files that the earlier opening could read and this one cannot.
        self.lost: list[InputError] = []
        self._values: dict[tuple[Path, str], tuple[Stamp, Any, list[str]]] = {}
        self._earlier = earlier._values if earlier else {}

    def watch(self, path: Path) -> Stamp:
        if path not in self.stamps:
            self.stamps[path] = stamp(path)
        return self.stamps[path]

    def read(self, path: Path, purpose: str, reader: Callable[[list[str]], T]) -> T:
        """`reader` gets a list for its warnings."""
        current = self.watch(path)
        key = (path, purpose)
        kept = self._values.get(key) or self._earlier.get(key)
        if kept is None or kept[0] != current:
            warnings: list[str] = []
            try:
                kept = (current, reader(warnings), warnings)
            except InputError as error:
                if key in self._earlier:
                    self.lost.append(error)
                raise
        if key not in self._values:
            self._values[key] = kept
            self.warnings += kept[2]
        value: T = kept[1]
        return value

    def forget(self, *purposes: str) -> None:
        """Let go of what was read for these purposes, and of the warnings so far."""
        self._values = {key: value for key, value in self._values.items() if key[1] not in purposes}
        self.warnings.clear()

    def close(self) -> None:
        """Let go of the earlier opening, so that reloads do not form a chain in memory."""
        self._earlier = {}

    def copy(self) -> "Sources":
        """For another thread to go on reading with."""
        twin = Sources()
        twin.stamps, twin._values = dict(self.stamps), dict(self._values)
        return twin

    def current_stamps(self) -> dict[Path, Stamp]:
        return {path: stamp(path) for path in self.stamps}

    def includes(self, path: Path) -> bool:
        for source in self.stamps:
            try:
                if path.samefile(source):
                    return True
            except (OSError, ValueError):
                if "\0" not in f"{path}{source}" and os.path.realpath(path) == os.path.realpath(source):
                    return True
        return False
