"""The settings as they were, from the copies that SillyTavern keeps in `backups/`."""

import contextlib
import math
import re
from bisect import bisect_right
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.files.json_text import read_object
from lorebook_tui.loading.files.sources import Stamp, stamp
from lorebook_tui.loading.install.settings_file import SettingsFile, settings_of
from lorebook_tui.loading.install.user_folder import children
from lorebook_tui.models.errors import InputError

_NAME = re.compile(r"settings_.+_(\d{8}-\d{6})\.json")
# SillyTavern makes at most one copy in this time, so a change can be this far from the copy that shows it.
_SECONDS_BETWEEN_COPIES = 600


class SettingsThen(NamedTuple):
    likely: SettingsFile
    # Those that may have applied instead.
    other: SettingsFile | None = None
    is_before_every_copy: bool = False


@lru_cache(maxsize=1024)
def _read_copy(path: Path, version: Stamp) -> SettingsFile:
    return settings_of(read_object(path))


class SettingsHistory:
    def __init__(self, folder: Path, today: SettingsFile) -> None:
        self._today = today
        status = stamp(folder / "settings.json")
        self._saved_at = status[2] / 1e9 if status else math.inf
        self._read: dict[Path, SettingsFile] = {}
        self._damaged: list[str] = []
        self.copies: list[tuple[float, Path]] = []
        for path in children(folder / "backups"):
            if found := _NAME.fullmatch(path.name):
                with contextlib.suppress(ValueError, OverflowError, OSError):
                    # In local time.
                    self.copies.append((datetime.fromisoformat(found[1].replace("-", "T")).timestamp(), path))
        self.copies.sort()

    @property
    def warnings(self) -> list[str]:
        """One for all the damaged copies that have been met."""
        others = f" and {len(self._damaged) - 1:,} more" * (len(self._damaged) > 1)
        return [f"{problem}; going on without this copy of the settings{others}" for problem in self._damaged[:1]]

    def _can_read(self, copy: tuple[float, Path]) -> bool:
        """One that cannot is dropped."""
        path = copy[1]
        try:
            self._read[path] = self._read.get(path) or _read_copy(path, stamp(path))
        except InputError as error:
            self._damaged.append(str(error))
            self.copies.remove(copy)
        return path in self._read

    def at(self, moment: float | None) -> SettingsThen:
        while True:
            after = 0 if moment is None else bisect_right(self.copies, moment, key=itemgetter(0))
            around = self.copies[max(after - 1, 0) : after + 1]
            if all(map(self._can_read, around)):
                break
        first, *later = [*(self._read[path] for _, path in around), self._today]
        if moment is None or after == 0:
            return SettingsThen(first, None, bool(around))
        since = moment - around[0][0]
        if len(around) == 1:
            return SettingsThen(
                self._today, first if since < _SECONDS_BETWEEN_COPIES and moment < self._saved_at else None
            )
        is_near = min(since, around[1][0] - moment) <= _SECONDS_BETWEEN_COPIES
        return SettingsThen(first, later[0] if is_near else None)

    def ever_made_global(self, book: str) -> bool:
        readable = filter(self._can_read, list(self.copies))
        return any(book in self._read[path].global_books() for _, path in readable)
