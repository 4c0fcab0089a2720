"""Our own copies of each version of a book that we have seen. SillyTavern never backs a book up.

Each book has a folder. A file in it is named after the time from which a version is known to have held, and its own
time is when we last saw that version. docs/files.md gives the layout.
"""

import contextlib
import gzip
import hashlib
import io
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, objects, parse_document, read_file, read_object
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.files.user_folder import children, exists
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import stringify, to_text

VARIABLE = "LOREBOOK_TUI_HISTORY"
MOST_BYTES = 200 * limits.MEGABYTE
# On Windows a file's second time is that of its creation, which does not show when it was moved into place.
SHOWS_ARRIVAL = os.name != "nt"
_OFF = ("off", "0", "no", "n", "false", "none", "never", "disable", "disabled")
_FORMAT, _NOTE, _WRITTEN = "1", "book.json", "written"
# A copy is `.json.gz`. An empty `.seen` says that the content of a copy was back, or that the book was gone.
_NAME = re.compile(r"(\d{1,15})-([0-9a-f]{8}|gone)\.(json\.gz|seen)")
_GONE = "gone"
# Places in what `_state_of` gives.
_SAVED, _ARRIVED, _SIZE = 0, 1, 3


class Version(NamedTuple):
    """A book's content, and the span of time in which it is known to have held."""

    path: Path
    since: float
    seen_at: float
    checksum: str = ""
    # The companion's files are in `user/files`, and not packed.
    is_companions: bool = False

    @property
    def is_absence(self) -> bool:
        return self.checksum == _GONE

    def data(self) -> bytes:
        try:
            if self.is_companions:
                return read_file(self.path)
            with gzip.open(io.BytesIO(read_file(self.path))) as packed:
                return packed.read(limits.FILE_BYTES)
        except (OSError, EOFError, zlib.error):
            raise InputError("this copy of a book is damaged", self.path) from None

    def read(self, name: str, *others: Book | None) -> Book:
        document = as_object(parse_document(self.data(), self.path))
        if self.is_companions:
            # The companion keeps entries as a scan lists them.
            entries = [{k: v for k, v in each.items() if k != "world"} for each in objects(document.get("entries"))]
            document = {"entries": {stringify(each.get("uid")).strip('"'): each for each in entries}}
        return book_in(document, name, self.path, [], *others)


def history_folder() -> Path | None:
    if named := os.environ.get(VARIABLE):
        return None if named.strip().lower() in _OFF else Path(named)
    # Imported here: child processes have no other use for it.
    from typer import get_app_dir

    return Path(get_app_dir("lorebook-tui", roaming=False)) / "history"


def _folder_of(book: Path) -> Path | None:
    root, place = history_folder(), os.fsencode(os.path.normcase(os.path.realpath(book)))
    return root and root / _FORMAT / hashlib.sha256(place).hexdigest()[:20]


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _versions_in(folder: Path | None) -> list[Version]:
    found = ((path, _NAME.fullmatch(path.name), stamp(path)) for path in (children(folder) if folder else ()))
    spans = [Version(path, int(name[1]) / 1000, at[2] / 1e9, name[2]) for path, name, at in found if name and at]
    copies = {each.checksum: each.path for each in spans if each.path.suffix == ".gz"}
    kept = (each for each in spans if each.is_absence or each.checksum in copies)
    return sorted((each._replace(path=copies.get(each.checksum, each.path)) for each in kept), key=attrgetter("since"))


def versions_of(book: Path) -> list[Version]:
    """The oldest first, with the spans in which the book was gone."""
    return _versions_in(_folder_of(book))


def last_copy_of(book: Path) -> Version | None:
    return max((each for each in versions_of(book) if not each.is_absence), key=attrgetter("seen_at"), default=None)


def _note_in(folder: Path) -> dict[str, Any]:
    """Where the book is, and the state of its file when we last saw it."""
    try:
        return read_object(folder / _NOTE)
    except InputError:
        return {}


def _write_note(folder: Path, note: dict[str, Any]) -> None:
    write_atomically(folder / _NOTE, stringify(note).encode())


def _state_of(book: Path) -> list[str]:
    """It changes whenever the file is saved or replaced, even by one of the same time. Empty if there is no file."""
    try:
        status = book.stat()
    except OSError:
        return []
    return [str(number) for number in (status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size)]


def _span_of_the_file(folder: Path, book: Path) -> Path | None:
    """The file for the span that is running, if the book's file is still the one that we last saw."""
    note = _note_in(folder)
    name = to_text(note.get("span"))
    return folder / name if note.get("state") == _state_of(book) and _NAME.fullmatch(name) else None


def known_since(book: Path) -> float | None:
    """From when the present file, or its absence, is known to have held. None if we have not noted it."""
    folder = _folder_of(book)
    span = folder and _span_of_the_file(folder, book)
    return int(span.name.partition("-")[0]) / 1000 if span else None


def see_again(book: Path) -> None:
    """Extends the running span, without reading the book."""
    folder, now = _folder_of(book), time.time()
    if span := folder and _span_of_the_file(folder, book):
        with contextlib.suppress(OSError):
            os.utime(span, (now, now))


def remember(book: Path, data: bytes | None, warnings: list[str]) -> None:
    """`data` is None for a book that is gone or cannot be read."""
    folder = _folder_of(book)
    if folder is None:
        return
    try:
        has_moved = not exists(folder) and data is not None and _adopt(folder, book, data)
        if data is not None or exists(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _remember_in(folder, book, data, has_moved)
    except (OSError, ValueError, InputError):
        cure = f"set {VARIABLE} to another folder, or to off"
        warnings.append(f"{folder.parents[1]}: cannot keep earlier versions of books here; {cure}")


def _remember_in(folder: Path, book: Path, data: bytes | None, has_moved: bool) -> None:
    state, checksum = _state_of(book), _GONE if data is None else _checksum(data)
    if data is not None and (not state or state[_SIZE] != str(len(data))):
        return  # It is being saved again just now.
    versions, note = _versions_in(folder), _note_in(folder)
    last = max(versions, key=attrgetter("seen_at"), default=None)
    since = _start_of_span(folder, checksum, state, last, note, has_moved=has_moved or "moved" in note)
    copy = next((each for each in versions if each.checksum == checksum and not each.is_absence), None)
    span = _write_span(folder, f"{max(round(since * 1000), 0)}-{checksum}", data, copy)
    if note != (new := {"path": os.path.realpath(book), "state": state, "span": span.name}):
        _write_note(folder, new)
    see_again(book)


def _start_of_span(
    folder: Path, checksum: str, state: list[str], last: Version | None, note: dict[str, Any], *, has_moved: bool
) -> float:
    """From when the content that the file has now is known to have held. `last` is the version that was seen last."""
    now = time.time()
    saved_at = int(state[_SAVED]) / 1e9 if state else now
    if last is None:
        return saved_at
    # A moved file has another state, and a history with no note gives only the file's time.
    noted = texts(note.get("state"))
    was_saved_at = int(noted[_SAVED]) / 1e9 if noted else last.since
    has_same_time = (has_moved or not note) and abs(saved_at - was_saved_at) < 0.002
    if last.checksum == checksum and (has_same_time or note.get("state") == state):
        return last.since
    if checksum == _GONE:
        return now
    shows_arrival = SHOWS_ARRIVAL and not has_moved
    arrived = max(saved_at, int(state[_ARRIVED]) / 1e9) if shows_arrival else saved_at
    is_ours = not shows_arrival and exists(folder.parent / _WRITTEN / checksum)
    # What we saw outranks the file's time, which a copy or a slow clock can set back.
    return now if arrived < last.seen_at or is_ours else arrived


def _write_span(folder: Path, start: str, data: bytes | None, copy: Version | None) -> Path:
    """Gives the span's file. `copy` has this content already, and is written again only if it is damaged."""
    span = folder / f"{start}.json.gz"
    if data is not None and copy is None:
        write_atomically(span, gzip.compress(data, 3))
        _trim(folder.parent)
    elif not exists(span):
        span = folder / f"{start}.seen"
        span.touch()
    if copy and data is not None and not _holds(copy, data):
        seen = copy.path.stat().st_mtime
        write_atomically(copy.path, gzip.compress(data, 3))
        os.utime(copy.path, (seen, seen))
    return span


def _holds(copy: Version, data: bytes) -> bool:
    try:
        return copy.data() == data
    except InputError:
        return False


def note_a_written_copy(data: bytes) -> None:
    """Should this turn up in `worlds`, its file's time is when we wrote it, and not when it got there."""
    if root := history_folder():
        with contextlib.suppress(OSError):
            (root / _FORMAT / _WRITTEN).mkdir(parents=True, exist_ok=True)
            (root / _FORMAT / _WRITTEN / _checksum(data)).touch()


def _missing_books(root: Path) -> Iterator[tuple[Path, Path | None]]:
    """The folders whose book is no longer where it was, and those that do not say where that is."""
    for folder in children(root):
        note = _note_in(folder)
        place = to_text(note.get("path"))
        if not note.get("renamed") and not (place and exists(Path(place))):
            yield folder, Path(place) if place else None


def _adopt(folder: Path, book: Path, data: bytes) -> bool:
    """Takes over the history that a book had under another name, or in a folder that has been moved."""
    missing, checksum = list(_missing_books(folder.parent)), _checksum(data)
    here = Path(os.path.realpath(book))
    for other, place in sorted(missing, key=lambda each: not each[1] or each[1].name != here.name):
        copies = [each for each in _versions_in(other) if not each.is_absence]
        last = max(copies, key=attrgetter("seen_at"), default=None)
        has_moved = place is not None and place.name == here.name and not exists(place.parent)
        is_renamed = place is None or place.parent == here.parent
        if last is None or not (has_moved or is_renamed):
            continue
        if last.checksum != checksum and not (place and _is_much_like(last, data)):
            continue
        if place and has_moved:
            # Its neighbours have moved with it, the deleted ones too.
            for neighbour, old in list(_missing_books(folder.parent)):
                new = old and old.parent == place.parent and _folder_of(here.with_name(old.name))
                if old and new and not exists(new):
                    neighbour.rename(new)
                    _write_note(new, _note_in(new) | {"path": str(here.with_name(old.name)), "moved": True})
        else:
            # Old chats still link the old name.
            shutil.copytree(other, folder, ignore=shutil.ignore_patterns(f"*-{_GONE}.seen"), dirs_exist_ok=True)
            if place:
                _write_note(other, _note_in(other) | {"renamed": here.stem})
        return True
    return False


def _is_much_like(copy: Version, data: bytes) -> bool:
    try:
        old = {entry.content for entry in copy.read("").entries}
        new = {each.content for each in book_in(as_object(parse_document(data, copy.path)), "", copy.path, []).entries}
    except InputError:
        return False
    return 2 * len((old & new) - {""}) > max(len(old), len(new))


def deleted_books(worlds: Path) -> list[Path]:
    """Those of which a copy is kept."""
    root, here = history_folder(), Path(os.path.realpath(worlds))
    places = (place for _, place in (_missing_books(root / _FORMAT) if root else ()) if place and place.parent == here)
    return [worlds / place.name for place in places if last_copy_of(place)]


def _trim(root: Path) -> None:
    """Those that were seen longest ago go first, but each book's last copy only after all the others."""
    copies = []
    for folder in children(root):
        kept = (each for each in _versions_in(folder) if not each.is_absence)
        seen = {each.path: each.seen_at for each in sorted(kept, key=attrgetter("seen_at"))}
        newest = max(seen.values(), default=0)
        copies += [(when == newest, when, path) for path, when in seen.items()]
    total = 0
    for _, _, path in sorted(copies, reverse=True):
        if (total := total + (stamp(path) or (0, 0, 0))[1]) > MOST_BYTES:
            for each in path.parent.glob(f"*-{path.name.partition('-')[2][:8]}.*"):
                each.unlink(missing_ok=True)
