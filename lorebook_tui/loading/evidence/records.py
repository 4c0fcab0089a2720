"""Reads the record in a reply: our companion's, or World Info Suite's. docs/files.md gives the format."""

import re
from functools import lru_cache
from typing import Any

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import objects
from lorebook_tui.models.entry import EntryId, entry_id, to_uid
from lorebook_tui.models.evidence import COMPANION, SUITE, Record, SavedTimer, SavedTimers
from lorebook_tui.models.javascript import number_or, to_text

FIELD, FORMAT = "lorebook_tui", 1
_SUITE_FIELD = "worldInfoViewer"
_PROTECTED, _OF_ANOTHER_VERSION = 1, 2
_INPUTS = re.compile("scan-[0-9a-f]{8}")
# Deleting and inserting messages can leave a history longer than the chat now is, but not by this much.
_LONGEST_SURPLUS = 5000
_NO_TIMERS = (None, None)


def record_in(extra: dict[str, Any], number: int, swipe: int, started: Any) -> Record | str | None:
    """A text says why it cannot be read."""
    if FIELD not in extra:
        return _suites(extra[_SUITE_FIELD]) if _SUITE_FIELD in extra else None
    stored = extra[FIELD]
    try:
        if stored["format"] != FORMAT:
            return "it is of a newer format; update lorebook-tui" if stored["format"] > FORMAT else "it is damaged"
        # A swipe that was made with the companion off has inherited the record of the one before.
        if stored["swipe"] != swipe and round((parse_date(started) or 0) * 1000) != stored["started"]:
            return None
        return _ours(stored, number)
    except (LookupError, TypeError, ValueError):
        return "it is damaged"


def _ours(stored: dict[str, Any], number: int) -> Record:
    books, length, hidden, (read, fingerprint) = stored["books"], stored["length"], stored["hidden"], stored["read"]
    is_sound = type(books) is list and set(map(type, (*books, stored["type"]))) == {str}
    is_sound = is_sound and set(map(type, (length, read, *hidden))) == {int} and len(hidden) % 2 == 0
    if not (
        is_sound
        and 0 <= min(length, read) <= length <= number + _LONGEST_SURPLUS
        and _INPUTS.fullmatch(stored["inputs"])
    ):
        raise ValueError

    def entries(flat: list[Any]) -> tuple[EntryId, ...]:
        return (
            tuple([_entry(books[at], at, uid) for at, uid in zip(flat[::2], flat[1::2], strict=True)])
            if flat != []
            else ()
        )

    def timers(flat: list[Any]) -> list[tuple[str, SavedTimer]]:
        rows = zip(*[iter(flat)] * 5, strict=True)
        return [_timer(books[at], uid, age, left, flags) for at, uid, age, left, flags in rows]

    by_key: dict[str, tuple[SavedTimer | None, SavedTimer | None]] = {
        key: (timer, None) for key, timer in timers(stored["sticky"])
    }
    for key, timer in timers(stored["cooldown"]):
        by_key[key] = by_key.get(key, _NO_TIMERS)[0], timer
    return Record(
        COMPANION, entries(stored["active"]), entries(stored["lost"]), entries(stored["cut"]),
        tuple(map(entries, stored.get("continued", ()))), stored["type"], length, SavedTimers(by_key, length),
        tuple(hidden), (read, fingerprint), stored["inputs"],
    )  # fmt: skip


# Thousands of records repeat the same few entries and timers.
@lru_cache(maxsize=8192)
def _entry(book: str, place: int, uid: Any) -> EntryId:
    if place < 0 or type(uid) not in (int, float, str):
        raise ValueError
    return entry_id(book, uid)


@lru_cache(maxsize=8192)
def _timer(book: str, uid: Any, age: float, left: float, flags: int) -> tuple[str, SavedTimer]:
    # A duration that was typed as text can leave any number here.
    start, end = -number_or(age, 0), number_or(left, 0)
    return f"{book}.{uid}", (start, end, bool(flags & _PROTECTED), not flags & _OF_ANOTHER_VERSION)


def _suites(groups: Any) -> Record | str:
    listed = [entry for group in objects(groups) for entry in objects(group.get("entries"))]
    if not isinstance(groups, list) or not all(to_text(entry.get("worldName")) and "uid" in entry for entry in listed):
        return "it is damaged"
    return Record(SUITE, tuple(entry_id(to_text(entry["worldName"]), to_uid(entry["uid"], "?")) for entry in listed))
