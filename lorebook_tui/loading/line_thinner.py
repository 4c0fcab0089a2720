"""Halves the time to read a chat with snapshots, most of which is the same inactive entries again and again."""

import orjson

from lorebook_tui.models.snapshot import INACTIVE_LIST

_LIST_START = f'"{INACTIVE_LIST}":['.encode()
# Valid JSON cannot hold this inside a string, where the quotes would be escaped.
_BETWEEN_ENTRIES = b'},{"comment":'
_MOST_REMEMBERED = 20_000


class LineThinner:
    """Drops inactive entries that are known to be valid JSON, so that what is left parses only if all of it would.

    The thinned line gives a message's summary. A snapshot that is shown is read again from the whole line.
    """

    def __init__(self) -> None:
        self._valid: set[bytes] = set()

    def thin(self, line: bytes) -> bytes:
        start = line.find(_LIST_START)
        if start < 0:
            return line
        if len(self._valid) > _MOST_REMEMBERED:
            self._valid.clear()
        first, *pieces = line[start:].split(_BETWEEN_ENTRIES)
        if not self._is_entry(first[len(_LIST_START) :] + b"}"):
            return line
        # The first piece that is not one whole entry holds the end of the list.
        valid = self._valid
        dropped = 0
        for piece in pieces[:-1]:
            if piece not in valid:
                if not self._is_entry(b'{"comment":' + piece + b"}"):
                    break
                valid.add(piece)
            dropped += 1
        return line[:start] + _BETWEEN_ENTRIES.join([first, *pieces[dropped:]])

    @staticmethod
    def _is_entry(text: bytes) -> bool:
        try:
            orjson.loads(text)
        except orjson.JSONDecodeError:
            return False
        return True
