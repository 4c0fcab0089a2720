"""What the files of its time tell of one scan."""

import zlib
from typing import Any, NamedTuple

from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.javascript import SURROGATE, is_set, to_number

TABLES = ("sticky", "cooldown")
COMPANION, SUITE = "the companion", "World Info Suite"


class SavedTimer(NamedTuple):
    """A timer as SillyTavern saved it."""

    # Its place in TABLES, and its book and uid.
    table: int
    key: str
    start: float
    end: float
    protected: bool
    # Of its entry. Where only this much is known: True if it is of the entry as it then stood, and False if not.
    hash: float


class SavedTimers(NamedTuple):
    timers: tuple[SavedTimer, ...]
    # The clock that their times count from.
    origin: int = 0


class RecordedRequest(NamedTuple):
    """What the companion found in the request as it left."""

    # In the order of the request. An extension may have sent some that were not active.
    sent: tuple[EntryId, ...]
    # Active entries that have no words of their own to look for.
    unknown: tuple[EntryId, ...]
    # How far back from the reply the oldest message was. It is 0 if no message was sent.
    messages_back: int
    # Older messages may have been there too, in a form that could not be looked for.
    may_go_further_back: bool = False


class Record(NamedTuple):
    """What an extension noted as a scan ran. World Info Suite notes only `active`, and in no order."""

    source: str
    active: tuple[EntryId, ...]
    # Candidates that lost their roll; and those that had luck, but were cut by the budget.
    lost: tuple[EntryId, ...] = ()
    cut: tuple[EntryId, ...] = ()
    # What each Continue of the reply was sent.
    continued: tuple[tuple[EntryId, ...], ...] = ()
    trigger: str = ""
    length: int | None = None
    timers: SavedTimers | None = None
    # The first and the last of each run of hidden messages, counted back from the reply.
    hidden: tuple[int, ...] = ()
    # How many of the newest messages the fingerprint is of, and the fingerprint.
    read: tuple[int, str] = (0, "")
    # Names the file that holds the settings, the injected texts and the names of the books' files.
    inputs: str = ""
    # None in an older record, and where the companion could not tell which request was this scan's.
    request: RecordedRequest | None = None


def timers_in(metadata: dict[str, Any]) -> SavedTimers | None:
    """The timers in a chat's header. It gives None if the header has no place for any."""
    stored = metadata.get("timedWorldInfo")
    if not isinstance(stored, dict):
        return None

    timers = []
    for table, rows in enumerate(map(stored.get, TABLES)):
        for key, fields in rows.items() if isinstance(rows, dict) else ():
            if isinstance(fields, dict):
                start, end, own = (to_number(fields.get(name)) for name in ("start", "end", "hash"))
                if start is not None and end is not None:
                    timers.append(SavedTimer(table, key, start, end, is_set(fields.get("protected")), own or False))
    return SavedTimers(tuple(timers))


def checksum(text: str) -> str:
    """A text's CRC-32, as the companion works it out."""
    try:
        return f"{zlib.crc32(text.encode()):08x}"
    except UnicodeEncodeError:
        return checksum(SURROGATE.sub("\ufffd", text))
