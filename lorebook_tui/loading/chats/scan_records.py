"""Reads the record in a reply: our companion's, or World Info Suite's. docs/files.md gives the format."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import starmap
from typing import Any, TypeVar

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import objects
from lorebook_tui.models.entry import EntryId, entry_id, to_uid
from lorebook_tui.models.evidence import COMPANION, SUITE, Record, RecordedRequest, SavedTimer, SavedTimers
from lorebook_tui.models.javascript import number_or, to_text

FIELD, FORMAT = "lorebook_tui", 1
_SUITE_FIELD = "worldInfoViewer"
_PROTECTED, _OF_ANOTHER_VERSION = 1, 2
_INPUTS = re.compile("scan-[0-9a-f]{8}")
# Deleting and inserting messages can leave a history longer than the chat now is, but not by this much.
_LONGEST_SURPLUS = 5000
_Row = TypeVar("_Row")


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

    entry, sticky, cooldown = _readers(*books)

    def entries(flat: list[Any]) -> tuple[EntryId, ...]:
        return tuple(_read(entry, flat, 2)) if flat != [] else ()

    request = None
    if "sent" in stored:
        if type(stored["reach"]) is not int or stored["reach"] < 0:
            raise ValueError
        request = RecordedRequest(
            entries(stored["sent"]), entries(stored["unknown"]), stored["reach"], stored.get("further") is True
        )
    timers = SavedTimers((*_read(sticky, stored["sticky"], 5), *_read(cooldown, stored["cooldown"], 5)), length)
    return Record(
        COMPANION, entries(stored["active"]), entries(stored["lost"]), entries(stored["cut"]),
        tuple(map(entries, stored.get("continued", ()))), stored["type"], length, timers, tuple(hidden),
        (read, fingerprint), stored["inputs"], request,
    )  # fmt: skip


def _read(reader: Callable[..., _Row], flat: list[Any], width: int) -> Iterator[_Row]:
    return starmap(reader, zip(*[iter(flat)] * width, strict=True))


@lru_cache(maxsize=64)
def _readers(*books: str) -> tuple[Callable[..., EntryId], Callable[..., SavedTimer], Callable[..., SavedTimer]]:
    """Cached readers of an entry's row and of each table's timers, since thousands of records repeat a few rows."""

    def entry(place: int, uid: Any) -> EntryId:
        if place < 0 or type(uid) not in (int, float, str):
            raise ValueError
        return entry_id(books[place], uid)

    def timer(table: int, place: int, uid: Any, age: float, left: float, flags: int) -> SavedTimer:
        # A duration that was typed as text can leave any number here.
        key, start, end = f"{entry(place, uid)[0]}.{uid}", -number_or(age, 0), number_or(left, 0)
        return SavedTimer(table, key, start, end, bool(flags & _PROTECTED), not flags & _OF_ANOTHER_VERSION)

    cached = lru_cache(maxsize=8192)
    return cached(entry), cached(partial(timer, 0)), cached(partial(timer, 1))


def _suites(groups: Any) -> Record | str:
    listed = [entry for group in objects(groups) for entry in objects(group.get("entries"))]
    if not isinstance(groups, list) or not all(to_text(entry.get("worldName")) and "uid" in entry for entry in listed):
        return "it is damaged"
    return Record(SUITE, tuple(entry_id(to_text(entry["worldName"]), to_uid(entry["uid"], "?")) for entry in listed))
