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
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, objects, parse_document, read_file, read_object
from lorebook_tui.loading.files.sources import size_of, stamp
from lorebook_tui.loading.files.user_folder import children, exists
from lorebook_tui.loading.files.writing import remove_stale_temporaries, write_atomically
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import stringify, to_text

VARIABLE = "LOREBOOK_TUI_HISTORY"
CANNOT_KEEP = "cannot keep earlier versions of books here"
MOST_BYTES = 200 * limits.MEGABYTE
# On Windows a file's second time is that of its creation, which does not show when it was moved into place.
SHOWS_ARRIVAL = os.name != "nt"
_OFF = ("off", "0", "no", "n", "false", "none", "never", "disable", "disabled")
_FORMAT, _NOTE, _ORDER, _LINKS, _WRITTEN = "1", "book.json", "order.txt", "links.json", "written"
# A copy is `.json.gz`. An empty `.seen` says that the content of a copy was back, or that the book was gone.
_NAME = re.compile(r"(\d{1,15})-([0-9a-f]{8}|gone)\.(json\.gz|seen)")
_GONE = "gone"
# Places in what `_state_of` gives.
_SAVED, _ARRIVED, _INODE, _SIZE = range(4)


class Version(NamedTuple):
    """A book's content, and the span of time in which it is known to have held."""

    path: Path
    since: float
    seen_at: float
    checksum: str = ""
    # The companion's files are in `user/files`, and not packed.
    is_companions: bool = False
    # The start of its files' names, which tells it from other spans of the same content.
    span: str = ""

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


def key_of_place(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:20]


def _folder_of(book: Path) -> Path | None:
    root = history_folder()
    return root and root / _FORMAT / key_of_place(book)


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _versions_in(folder: Path | None) -> list[Version]:
    """A folder's versions in the order that we saw them. Those from before that was noted come first, by time."""
    if folder is None:
        return []
    found = ((path, _NAME.fullmatch(path.name), stamp(path)) for path in children(folder))
    spans = [
        Version(path, int(name[1]) / 1000, at[2] / 1e9, name[2], span=f"{name[1]}-{name[2]}")
        for path, name, at in found
        if name and at
    ]
    copies = {each.checksum: each.path for each in spans if each.path.suffix == ".gz"}
    kept = (
        each._replace(path=copies.get(each.checksum, each.path))
        for each in spans
        if each.is_absence or each.checksum in copies
    )
    places = {span: place for place, span in enumerate(_order_in(folder))} if spans else {}
    return sorted(kept, key=lambda each: (places.get(each.span, -1), min(each.since, each.seen_at), each.span))


def _order_in(folder: Path) -> list[str]:
    try:
        return read_file(folder / _ORDER).decode("ascii", "replace").split()
    except InputError:
        return []


def _copies_in(folder: Path | None) -> list[Version]:
    return [each for each in _versions_in(folder) if not each.is_absence]


def versions_of(book: Path) -> list[Version]:
    """A book's versions in the order that we saw them, with the spans in which it was gone."""
    return _versions_in(_folder_of(book))


def last_copy_of(book: Path) -> Version | None:
    return next(reversed(_copies_in(_folder_of(book))), None)


def _note_in(folder: Path) -> dict[str, Any]:
    """Where the book is, and the state of its file when we last saw it."""
    try:
        return read_object(folder / _NOTE)
    except InputError:
        return {}


def _write_note(folder: Path, note: dict[str, Any]) -> None:
    write_atomically(folder / _NOTE, stringify(note).encode())


def _state_of(book: Path) -> list[str]:
    """A file's state, which changes whenever it is saved or replaced, even by one of the same time."""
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
    """The time from which the present file, or its absence, is known to have held. It is None if not noted."""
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
        has_moved = data is not None and not _span_of_the_file(folder, book) and _adopt(folder, book, data)
        if data is not None or exists(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _remember_in(folder, book, data, has_moved)
    except (OSError, ValueError, InputError):
        cure = f"set {VARIABLE} to another folder, or to off"
        warnings.append(f"{folder.parents[1]}: {CANNOT_KEEP}; {cure}")


def _remember_in(folder: Path, book: Path, data: bytes | None, has_moved: bool) -> None:
    state, checksum = _state_of(book), _GONE if data is None else _checksum(data)
    if data is not None and (not state or state[_SIZE] != str(len(data))):
        return  # It is being saved again just now.
    versions, note = _versions_in(folder), _note_in(folder)
    last = versions[-1] if versions else None
    since = _start_of_span(folder, checksum, state, last, note, has_moved=has_moved or "moved" in note)
    copy = next((each for each in versions if each.checksum == checksum and not each.is_absence), None)
    span = _write_span(folder, f"{max(round(since * 1000), 0)}-{checksum}", data, copy)
    if last is None or last.span != span.name.partition(".")[0]:
        # Appending is safe while another copy of the program does the same.
        with (folder / _ORDER).open("a", encoding="ascii") as order:
            order.write(span.name.partition(".")[0] + "\n")
    remove_stale_temporaries(folder)
    if note != (new := {"path": os.path.realpath(book), "state": state, "span": span.name}):
        _write_note(folder, new)
    see_again(book)


def _start_of_span(
    folder: Path, checksum: str, state: list[str], last: Version | None, note: dict[str, Any], *, has_moved: bool
) -> float:
    """The time from which the file's present content is known to have held. `last` is the version seen last."""
    now = time.time()
    saved_at = int(state[_SAVED]) / 1e9 if state else now
    if last is None:
        return min(saved_at, now)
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
    return arrived if last.seen_at <= arrived <= now and not is_ours else now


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


def note_links(book: Path, owners: Iterable[str], *, are_all: bool) -> None:
    """SillyTavern drops some links when a book is deleted, so we note what linked it while it was there."""
    folder, known = _folder_of(book), noted_links(book)
    new = sorted({*owners} if are_all else {*owners, *known})
    if folder and exists(folder) and new != known:
        with contextlib.suppress(InputError):
            write_atomically(folder / _LINKS, stringify({"owners": new}).encode())


def noted_links(book: Path) -> list[str]:
    folder = _folder_of(book)
    try:
        return list(texts(read_object(folder / _LINKS).get("owners"))) if folder else []
    except InputError:
        return []


class _Missing(NamedTuple):
    """The history of a book that is no longer where it was."""

    folder: Path
    # None if its note does not say where that was.
    place: Path | None
    note: dict[str, Any]

    def may_have_moved_to(self, book: Path) -> bool:
        return self.place is not None and self.place.name == book.name and not exists(self.place.parent)


def _missing_books(root: Path) -> Iterator[_Missing]:
    for folder in children(root):
        note = _note_in(folder)
        place = to_text(note.get("path"))
        if not note.get("renamed") and not (place and exists(Path(place))):
            yield _Missing(folder, Path(place) if place else None, note)


def _adopt(folder: Path, book: Path, data: bytes) -> bool:
    """Copies the history that a book had under another name, or in a folder that has been moved.

    It is a guess, so the old place keeps its own. Gives whether the file may be the very one that was last seen there.
    """
    here, checksum, is_new = Path(os.path.realpath(book)), _checksum(data), not exists(folder)
    was_renamed = "renamed" in _note_in(folder)
    if not (is_new or was_renamed or any(each.is_absence for each in _versions_in(folder)[-1:])):
        return False
    for other in sorted(_missing_books(folder.parent), key=lambda each: not each.may_have_moved_to(here)):
        is_renamed = other.place.parent == here.parent if other.place else is_new
        if other.folder == folder or not (is_renamed or (is_new and other.may_have_moved_to(here))):
            continue
        copies = _copies_in(other.folder)
        if copies and (copies[-1].checksum == checksum or (other.place and _is_much_like(copies[-1], data))):
            _copy_history(other.folder, folder, copies, are_earlier=False)
            _write_note(folder, other.note)
            if other.place and is_renamed:
                # Old chats still link the old name, but it is not offered back as a deleted book.
                _write_note(other.folder, other.note | {"renamed": here.stem})
            return True
    return False


def _copy_history(source: Path, folder: Path, versions: list[Version], *, are_earlier: bool) -> None:
    own, spans = [each.span for each in _versions_in(folder)], [each.span for each in versions]
    folder.mkdir(parents=True, exist_ok=True)
    for path in children(source):
        if (path.name.partition(".")[0] in spans or path.name == _LINKS) and not exists(folder / path.name):
            shutil.copy2(path, folder / path.name)
    write_atomically(folder / _ORDER, "\n".join([*(spans + own if are_earlier else own + spans), ""]).encode())


def gather_history(worlds: Path) -> None:
    """Brings in what was kept for a user folder that this one was moved or copied from, once that folder is gone."""
    root, here = history_folder(), Path(os.path.realpath(worlds))
    vanished: dict[Path, list[_Missing]] = {}
    for each in _missing_books(root / _FORMAT) if root else ():
        if each.place and not exists(each.place.parent):
            vanished.setdefault(each.place.parent, []).append(each)
    for books in vanished.values():
        with contextlib.suppress(OSError, InputError):
            _gather_from(books, here)


def _gather_from(books: list[_Missing], here: Path) -> None:
    """Two users can have one book in common, so one book that is alike says nothing of the folder's others."""
    pairs = [(each, here / each.place.name) for each in books if each.place and _copies_in(each.folder)]
    alike = [(old, book) for old, book in pairs if _gather_earlier_versions(old, book)]
    in_use = [old for old, _ in pairs if not _versions_in(old.folder)[-1].is_absence]
    is_moved = any(_is_the_same_file(texts(old.note.get("state")), _state_of(book)) for old, book in alike)
    if is_moved or len(alike) > max(1, (len(in_use) - 1) / 2):
        for old, book in pairs:
            if (folder := _folder_of(book)) and not exists(book) and not exists(folder):
                _copy_history(old.folder, folder, _versions_in(old.folder), are_earlier=True)
                _write_note(folder, old.note | {"path": str(book), "moved": True})


def _is_the_same_file(noted: Sequence[str], state: list[str]) -> bool:
    return len(noted) == len(state) > 0 and all(noted[at] == state[at] for at in (_SAVED, _INODE, _SIZE))


def _gather_earlier_versions(old: _Missing, book: Path) -> bool:
    """Whether the book here began as a version of the old one. If it did, it gets the versions up to that one."""
    folder = _folder_of(book)
    if folder is None or not exists(book):
        return False
    own = _copies_in(folder)
    theirs, first = _copies_in(old.folder), own[0].checksum if own else _checksum(read_file(book))
    shared = [place for place, each in enumerate(theirs) if each.checksum == first]
    if own and shared and not {each.checksum for each in theirs[: shared[-1]]} <= {each.checksum for each in own}:
        _copy_history(old.folder, folder, theirs[: shared[-1]], are_earlier=True)
    return bool(shared)


def _is_much_like(copy: Version, data: bytes) -> bool:
    try:
        old = {entry.content for entry in copy.read("").entries}
        new = {each.content for each in book_in(as_object(parse_document(data, copy.path)), "", copy.path, []).entries}
    except InputError:
        return False
    return 2 * len((old & new) - {""}) > max(len(old), len(new))


def deleted_books(worlds: Path) -> list[Path]:
    """The deleted books of which a copy is kept."""
    root, here = history_folder(), Path(os.path.realpath(worlds))
    gather_history(worlds)
    places = (
        place for _, place, _ in (_missing_books(root / _FORMAT) if root else ()) if place and place.parent == here
    )
    return [worlds / place.name for place in places if last_copy_of(place)]


def _trim(root: Path) -> None:
    """Drops the copies that were seen longest ago, but each book's last copy only after all the others."""
    copies = []
    for folder in children(root):
        remove_stale_temporaries(folder)
        kept = _copies_in(folder)
        copies += [
            (path == kept[-1].path, when, path) for path, when in {each.path: each.seen_at for each in kept}.items()
        ]
    total = 0
    for _, _, path in sorted(copies, reverse=True):
        if (total := total + size_of(path)) > MOST_BYTES:
            for each in path.parent.glob(f"*-{path.name.partition('-')[2][:8]}.*"):
                each.unlink(missing_ok=True)
