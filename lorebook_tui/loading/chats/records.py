"""Where a message's whole record can be read again, so that its bulk need not stay in memory."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lorebook_tui.loading.files.json_text import NotJsonError, open_file, parse
from lorebook_tui.models.errors import InputError

FILE_CHANGED = "the file changed after it was opened, so this snapshot cannot be read"


class RecordSource(Protocol):
    def read(self) -> Any:
        """The message's JSON, parsed."""


class KeptRecord(NamedTuple):
    record: dict[str, Any]

    def read(self) -> Any:
        return self.record


class KeptLine(NamedTuple):
    line: bytes

    def read(self) -> Any:
        return parse(self.line)


class LineOnDisk(NamedTuple):
    """The file is opened for each read, since SillyTavern saves by replacing it."""

    path: Path
    offset: int
    length: int

    def read(self) -> Any:
        try:
            with open_file(self.path) as file:
                file.seek(self.offset)
                return parse(file.read(self.length))
        except (NotJsonError, OSError):
            raise InputError(FILE_CHANGED, self.path) from None
