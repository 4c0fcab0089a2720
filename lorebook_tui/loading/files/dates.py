"""Every way that SillyTavern has spelled a date."""

import re
import time
from datetime import UTC, datetime
from typing import Any

from lorebook_tui.models.javascript import to_number

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_AT_FORM = r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s ?(?:(\d{1,3})ms)?"
_ENGLISH = r"(?i)([a-z]{3})[a-z]* (\d\d?), (\d{4}) (\d\d?):(\d\d)\s?([ap])m"


def parse_date(value: Any) -> float | None:
    """Seconds since the epoch, or None if the value is no date."""
    try:
        moment = _parse(value)
        return None if moment is None else moment.timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _parse(value: Any) -> datetime | None:
    milliseconds = None if isinstance(value, bool) else to_number(value)
    if milliseconds is not None:
        return datetime.fromtimestamp(milliseconds / 1000, UTC)
    if not isinstance(value, str):
        return None
    text = value.strip()
    if found := re.fullmatch(_AT_FORM, text):
        # Written in local time, but SillyTavern reads it back as UTC.
        year, month, day, hour, minute, second, millisecond = (int(part or 0) for part in found.groups())
        return datetime(year, month, day, hour, minute, second, millisecond * 1000, UTC)
    if found := re.fullmatch(_ENGLISH, text):
        hour = int(found[4]) % 12 + (12 if found[6].lower() == "p" else 0)
        return datetime(int(found[3]), _MONTHS.index(found[1].lower()) + 1, int(found[2]), hour, int(found[5]))
    return datetime.fromisoformat(text)


def day_of(moment: float) -> str:
    try:
        return time.strftime("%d %B %Y, %H:%M", time.localtime(moment)).lstrip("0")
    except (OverflowError, OSError, ValueError):
        return "an unknown day"
