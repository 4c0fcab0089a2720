"""The settings as they were, from the copies that SillyTavern keeps in `backups/`."""

import contextlib
import math
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.files.json_text import read_object
from lorebook_tui.loading.files.sources import Stamp, modified_at, stamp
from lorebook_tui.loading.install.settings_file import SettingsFile, settings_of
from lorebook_tui.models.errors import InputError

_TIME_IN_NAME = re.compile(r".+_(\d{8})-(\d{6})")
# Time zones differ from UTC by whole quarters of an hour, and a copy is written within moments of being named.
_ZONE_STEP, _WIDEST_ZONE, _WRITING_SECONDS = 900, 14 * 3600, 20
_ZONE_SAMPLES = 40
# SillyTavern makes at most one copy in this time, so a change can be this far from the copy that shows it.
_SECONDS_BETWEEN_COPIES = 600


class SettingsThen(NamedTuple):
    likely: SettingsFile
    # Those that may have applied instead.
    other: SettingsFile | None = None
    is_before_every_copy: bool = False


def backups_in(user_folder: Path, start: str) -> list[Path]:
    folder = user_folder / "backups"
    try:
        names = os.listdir(folder)  # noqa: PTH208 - there can be thousands, and few are wanted
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name.startswith(start)]


def _named_time(path: Path) -> datetime | None:
    found = _TIME_IN_NAME.fullmatch(path.stem)
    try:
        return datetime.fromisoformat(f"{found[1]}T{found[2]}Z") if found else None
    except ValueError:
        return None


def written_at(backup: Path) -> float | None:
    """The file's own time, if its name bears that out in some time zone."""
    named, own = _named_time(backup), modified_at(backup)
    return own if named and own and is_same_in_some_zone(named.timestamp(), own, _WRITING_SECONDS) else None


def is_same_in_some_zone(local: float, moment: float, seconds: float) -> bool:
    """Whether a local time that was read as UTC can be this moment, give or take so many seconds."""
    ahead = local - moment
    return abs(ahead) <= _WIDEST_ZONE + seconds and abs(math.remainder(ahead, _ZONE_STEP)) <= seconds


def _zones_of(backups: Iterable[Path]) -> list[tuple[datetime, int]]:
    dated = ((_named_time(path), written_at(path)) for path in backups)
    return sorted((time, round((time.timestamp() - at) / _ZONE_STEP) * _ZONE_STEP) for time, at in dated if time and at)


def _with_times(copies: list[Path], folder: Path) -> list[tuple[float, Path]]:
    """Names are in the server's time zone, which the chats' backups show.

    A copy of the settings can keep the time of its source. So these count only if there are no others, and most agree.
    """
    named = {path: time for path in copies if (time := _named_time(path))}
    chats = backups_in(folder, "chat_") if named else []
    zones = _zones_of(chats[:: len(chats) // _ZONE_SAMPLES + 1])
    if not zones:
        own = _zones_of(named)
        copies_in = Counter(zone for _, zone in own)
        zones = [(time, zone) for time, zone in own if 2 * copies_in[zone] > len(named)]
    found = []
    for path, time in named.items():
        at = bisect_right(zones, time, key=itemgetter(0))
        nearest = min(zones[max(at - 1, 0) : at + 1], key=lambda zone: abs(zone[0] - time), default=None)
        with contextlib.suppress(ValueError, OverflowError, OSError):
            found.append((time.timestamp() - nearest[1] if nearest else time.replace(tzinfo=None).timestamp(), path))
    return sorted(found)


@lru_cache(maxsize=1024)
def _read_copy(path: Path, version: Stamp) -> SettingsFile:
    return settings_of(read_object(path))


class SettingsHistory:
    def __init__(self, folder: Path, today: SettingsFile) -> None:
        self._today = today
        self._saved_at = modified_at(folder / "settings.json") or math.inf
        self._read: dict[Path, SettingsFile] = {}
        self._damaged: list[str] = []
        self.copies = _with_times([path for path in backups_in(folder, "settings_") if path.suffix == ".json"], folder)

    @property
    def warnings(self) -> list[str]:
        """One for all the damaged copies that have been met."""
        others = f" and {len(self._damaged) - 1:,} more" if len(self._damaged) > 1 else ""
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
        if len(around) == 2:
            (before, _), (after_it, _) = around
            is_near = min(moment - before, after_it - moment) <= _SECONDS_BETWEEN_COPIES
            return SettingsThen(first, later[0] if is_near else None)
        if moment >= self._saved_at:
            return SettingsThen(self._today)
        # A change that is too new to have been copied was made shortly before the file was saved.
        return SettingsThen(first, self._today if moment >= self._saved_at - _SECONDS_BETWEEN_COPIES else None)

    def ever_made_global(self, book: str) -> bool:
        readable = filter(self._can_read, list(self.copies))
        return any(book in self._read[path].global_books() for _, path in readable)
