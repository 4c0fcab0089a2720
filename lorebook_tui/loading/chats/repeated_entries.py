"""Speeds up reading a chat with snapshots, most of which is the same inactive entries again and again."""

import orjson

from lorebook_tui.models.snapshot import INACTIVE_LIST

_LIST_START = f'"{INACTIVE_LIST}":['.encode()
# Valid JSON cannot hold this inside a string, where the quotes would be escaped.
_BETWEEN_ENTRIES = b'},{"comment":'
# Enough of an entry to reach past its name to its uid and book.
_PREFIX = 96
_MOST_REMEMBERED = 20_000


class _Known:
    """An entry that is valid JSON, with the comma after it."""

    __slots__ = ("follower", "length", "text")

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.length = len(text)
        # What came after it last time, and so most likely does again.
        self.follower: _Known | None = None


class RepeatedEntrySkipper:
    """Drops inactive entries that are known to be valid JSON, so that what is left parses only if all of it would.

    The thinned line gives a message's summary. A snapshot that is shown is read again from the whole line.
    """

    def __init__(self) -> None:
        self._by_prefix: dict[bytes, _Known] = {}

    def shorten(self, line: bytes) -> bytes:
        start = line.find(_LIST_START)
        if start < 0:
            return line
        if len(self._by_prefix) > _MOST_REMEMBERED:
            self._by_prefix.clear()
        start = position = start + len(_LIST_START)
        last, starts_with = _Known(b""), line.startswith
        while True:
            entry = last.follower
            if entry is None or not starts_with(entry.text, position):
                entry = last.follower = self._entry_at(line, position)
                if entry is None:
                    break
            position += entry.length
            last = entry
        # A comma before the closing bracket would be an error, and must not be dropped with the entries.
        return line[:start] + line[position:] if starts_with(b"{", position) else line

    def _entry_at(self, line: bytes, position: int) -> _Known | None:
        """The entry that starts at this place in the line. It is None if it is the last in the list, or damaged."""
        prefix = line[position : position + _PREFIX]
        entry = self._by_prefix.get(prefix)
        if entry and line.startswith(entry.text, position):
            return entry
        end = line.find(_BETWEEN_ENTRIES, position)
        if end < 0:
            return None
        try:
            orjson.loads(line[position : end + 1])
        except orjson.JSONDecodeError:
            return None
        if entry:
            # An outdated version must not keep a chain of others alive.
            entry.follower = None
        entry = self._by_prefix[prefix] = _Known(line[position : end + 2])
        return entry
