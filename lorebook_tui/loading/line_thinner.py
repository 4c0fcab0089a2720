"""Speeds up reading a chat with snapshots, most of which is the same inactive entries again and again."""

import orjson

from lorebook_tui.models.snapshot import INACTIVE_LIST

_LIST_START = f'"{INACTIVE_LIST}":['.encode()
# Valid JSON cannot hold this inside a string, where the quotes would be escaped.
_BETWEEN_ENTRIES = b'},{"comment":'
# Enough of an entry to reach past its name to its uid and book.
_PREFIX = 96
_MOST_REMEMBERED = 20_000


class LineThinner:
    """Drops inactive entries that are known to be valid JSON, so that what is left parses only if all of it would.

    The thinned line gives a message's summary. A snapshot that is shown is read again from the whole line.
    """

    def __init__(self) -> None:
        # Entries with the comma after them, by how they begin.
        self._valid: dict[bytes, bytes] = {}

    def thin(self, line: bytes) -> bytes:
        start = line.find(_LIST_START)
        if start < 0:
            return line
        if len(self._valid) > _MOST_REMEMBERED:
            self._valid.clear()
        known = self._valid.get
        start = position = start + len(_LIST_START)
        while True:
            entry = known(line[position : position + _PREFIX])
            if entry is None or not line.startswith(entry, position):
                entry = self._learn(line, position)
                if entry is None:
                    break
            position += len(entry)
        # A comma before the closing bracket would be an error, and must not be dropped with the entries.
        return line[:start] + line[position:] if line.startswith(b"{", position) else line

    def _learn(self, line: bytes, position: int) -> bytes | None:
        """The entry that starts here, unless it is the last in the list or damaged."""
        end = line.find(_BETWEEN_ENTRIES, position)
        if end < 0:
            return None
        try:
            orjson.loads(line[position : end + 1])
        except orjson.JSONDecodeError:
            return None
        entry = self._valid[line[position : position + _PREFIX]] = line[position : end + 2]
        return entry
