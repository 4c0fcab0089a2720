"""The settings as they were, from the copies that SillyTavern keeps in `backups/`."""

import contextlib
import math
import re
from bisect import bisect_right
from collections.abc import Callable
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.loading.install.user_folder import children

_NAME = re.compile(r"settings_.+_(\d{8}-\d{6})\.json")
# SillyTavern makes at most one copy in this time, so a change can be this far from the copy that shows it.
_SECONDS_BETWEEN_COPIES = 600


class SettingsThen(NamedTuple):
    likely: SettingsFile
    # Those that may have applied instead.
    other: SettingsFile | None = None
    is_before_every_copy: bool = False


class SettingsHistory:
    def __init__(self, folder: Path, today: SettingsFile, read: Callable[[Path], SettingsFile | None]) -> None:
        self._today = today
        self._read = read
        status = stamp(folder / "settings.json")
        self._saved_at = status[2] / 1e9 if status else math.inf
        self.copies: list[tuple[float, Path]] = []
        for path in children(folder / "backups"):
            if found := _NAME.fullmatch(path.name):
                with contextlib.suppress(ValueError, OverflowError, OSError):
                    # In local time.
                    self.copies.append((datetime.fromisoformat(found[1].replace("-", "T")).timestamp(), path))
        self.copies.sort()

    def at(self, moment: float | None) -> SettingsThen:
        after = 0 if moment is None else bisect_right(self.copies, moment, key=itemgetter(0))
        around = self.copies[max(after - 1, 0) : after + 1]
        files = [self._read(path) for _, path in around]
        if None in files:
            self.copies.remove(around[files.index(None)])
            return self.at(moment)
        first, *later = [*filter(None, files), self._today]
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
        return any((settings := self._read(path)) and book in settings.global_books() for _, path in self.copies)
