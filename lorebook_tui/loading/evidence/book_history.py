"""Our own copies of each version of a book that we have seen. SillyTavern never backs a book up.

A copy is `1/<book>/<when it was saved>-<checksum>.json.gz`, and its own time is when we last saw it. With no index
to share, two running programs cannot harm each other.
"""

import gzip
import hashlib
import io
import os
import re
import zlib
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, parse_document, read_file
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.loading.install.user_folder import children
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError

VARIABLE = "LOREBOOK_TUI_HISTORY"
MOST_BYTES = 200 * limits.MEGABYTE
_FORMAT = "1"
_NAME = re.compile(r"(\d{1,15})-([0-9a-f]{8})\.json\.gz")


class Version(NamedTuple):
    path: Path
    saved_at: float
    seen_at: float
    # The companion's files are in `user/files`, and not packed.
    is_companions: bool = False

    def read(self, name: str, *others: Book | None) -> Book:
        try:
            data = read_file(self.path)
            if not self.is_companions:
                with gzip.open(io.BytesIO(data)) as packed:
                    data = packed.read(limits.FILE_BYTES)
        except (OSError, EOFError, zlib.error):
            raise InputError("this copy of a book is damaged", self.path) from None
        return book_in(as_object(parse_document(data, self.path)), name, self.path, [], *others)


def history_folder() -> Path | None:
    if named := os.environ.get(VARIABLE):
        return None if named.lower() == "off" else Path(named)
    # Imported here: child processes have no other use for it.
    from typer import get_app_dir

    return Path(get_app_dir("lorebook-tui", roaming=False)) / "history"


def _folder_of(book: Path) -> Path | None:
    root = history_folder()
    return (
        root and root / _FORMAT / hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(book)))).hexdigest()[:20]
    )


def versions_of(book: Path) -> list[Version]:
    """The oldest first."""
    folder = _folder_of(book)
    found = ((path, _NAME.fullmatch(path.name), stamp(path)) for path in (children(folder) if folder else ()))
    versions = [Version(path, int(name[1]) / 1000, status[2] / 1e9) for path, name, status in found if name and status]
    return sorted(versions, key=attrgetter("saved_at"))


def remember(book: Path, data: bytes, saved_at: float, warnings: list[str]) -> None:
    folder, checksum = _folder_of(book), f"{zlib.crc32(data):08x}"
    if folder is None:
        return
    # SillyTavern also saves a book that has not changed.
    latest = [version.path for version in versions_of(book) if version.saved_at <= saved_at][-1:]
    try:
        if latest and checksum in latest[0].name:
            os.utime(latest[0])
        else:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / f"{max(int(saved_at * 1000), 0)}-{checksum}.json.gz", gzip.compress(data, 3))
            _trim(folder.parent)
    except (OSError, ValueError, InputError):
        warnings.append(
            f"{folder.parents[1]}: cannot keep earlier versions of books here; set {VARIABLE} to another "
            f"folder, or to off"
        )


def _trim(root: Path) -> None:
    """Those that were seen longest ago go first."""
    paths = (path for folder in children(root) for path in children(folder) if _NAME.fullmatch(path.name))
    total = 0
    for _, size, path in sorted(
        ((status[2], status[1], path) for path in paths if (status := stamp(path))), reverse=True
    ):
        if (total := total + size) > MOST_BYTES:
            path.unlink(missing_ok=True)
