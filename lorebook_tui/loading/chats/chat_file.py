"""Reads a chat file: JSON Lines as SillyTavern saves it, or one JSON document."""

import codecs
import io
import json
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from lorebook_tui.loading.chats.auto_recap_snapshots import snapshots_by_turn
from lorebook_tui.loading.chats.messages import MessageBuilder
from lorebook_tui.loading.chats.records import KeptLine, KeptRecord, LineOnDisk, RecordSource
from lorebook_tui.loading.chats.repeated_entries import RepeatedEntrySkipper
from lorebook_tui.loading.files import json_text, limits
from lorebook_tui.loading.files.json_text import NotJsonError, as_object
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.errors import InputError, describe_os_error, located
from lorebook_tui.models.progress import Progress, no_progress

_HEADER_KEYS = {"chat_metadata", "user_name", "character_name", "character_names", "create_date"}
_OTHER_FILES = {
    "entries": "a lorebook", "lorebookVersion": "a lorebook", "spec": "a character card or lorebook",
    "first_mes": "a character card", "world_info_settings": "a settings file", "members": "a group definition",
}  # fmt: skip
# In a chat up to this size, lines with snapshots stay in memory and outlive a deleted or half-written file.
_SMALL_CHAT_BYTES = 16 * limits.MEGABYTE
_LISTED_WARNINGS = 20
_LONG_LINE_BYTES = 16_384
_READ_AS_TEXT = (str, dict, int, float)


def read_chat(
    path: Path, *, is_group: bool | None = None, previous: Chat | None = None, is_read_once: bool = False,
    progress: Progress = no_progress,
) -> Chat:  # fmt: skip
    """`previous` is an earlier reading of the same file, whose unchanged messages are kept."""
    _keep_freed_memory()
    reader = _ChatReader(path, is_group, previous, is_read_once, progress)
    try:
        with json_text.open_file(path, buffer=2 * limits.MEGABYTE) as file:
            reader.read(file)
    except OSError as error:
        raise InputError(describe_os_error(error), path) from error
    return reader.finish()


def _keep_freed_memory() -> None:
    """glibc gives each long line's memory back to the system and faults it in again, which doubles the time to read.

    It stops once it has freed a larger block. The block is never touched, so elsewhere this costs nothing.
    """
    bytes(4 * limits.MEGABYTE)


def _fingerprint(line: bytes) -> int:
    """Unlike `hash`, it is the same in every process."""
    content = line.rstrip()
    return len(content) << 32 | zlib.crc32(content)


def _peek(file: BinaryIO) -> bytes:
    """What comes next, less line breaks."""
    position = file.tell()
    ahead = file.read(4096)
    file.seek(position)
    return ahead.lstrip(b"\r\n") if ahead.strip() else b""


class _ChatReader:
    def __init__(
        self, path: Path, is_group: bool | None, previous: Chat | None, is_read_once: bool, progress: Progress
    ) -> None:
        self._path = path
        self._previous = previous
        self._is_read_once = is_read_once
        self._progress = progress
        self._list = MessageBuilder(path, True if previous and previous.is_group else is_group)
        self._header: dict[str, Any] | None = None
        self._fingerprints: list[int | None] = []
        self._problems: list[tuple[int, str]] = []
        self._skipper = RepeatedEntrySkipper()
        self._torn_ending: int | None = None
        self._ends_with_newline = False

    def read(self, file: BinaryIO) -> None:
        start = file.read(4096)
        size = file.seek(0, 2)
        on_disk = size > _SMALL_CHAT_BYTES
        is_wide = "8" not in json.detect_encoding(start) and b'"mes"' not in start
        if is_wide or (b"}\r{" in start and b"\n" not in start):
            data = json_text.to_utf8(json_text.read_file(self._path, limits.CONVERTED_CHAT_BYTES))
            data = data.replace(b"}\r{", b"}\n{")
            file, start, size, on_disk = io.BytesIO(data), data[:4096], len(data), False
        if b"\0" in start and not any(sign in start for sign in (b'"mes"', b'"user_name"')):
            raise InputError("this is a binary file, not a chat", self._path)
        file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        self._read_lines(file, size, on_disk)

    def _read_lines(self, file: BinaryIO, size: int, on_disk: bool) -> None:
        offset = file.tell()
        number = 0
        is_first = True
        while line := file.readline(limits.LINE_BYTES + 1):
            number += 1
            if number % 32 == 0:
                self._progress("Reading the chat", offset, size)
                if number > limits.LINES:
                    raise InputError(f"the file has more than the limit of {limits.LINES:,} lines", self._path)
            if len(line) > limits.LINE_BYTES:
                raise InputError(limits.too_large("the line", limits.LINE_BYTES), self._path, number)
            offset += len(line)
            if line.isspace():
                continue
            try:
                if is_first:
                    is_first = False
                    if self._read_as_document(line, file, size):
                        return
                source = LineOnDisk(self._path, offset - len(line), len(line)) if on_disk else KeptLine(line)
                self._read_line(line, number, source)
            except InputError as error:
                raise InputError(error.cause, self._path, error.line or number) from None

    def _read_line(self, line: bytes, number: int, source: RecordSource) -> None:
        self._torn_ending = None
        self._ends_with_newline = line.endswith(b"\n")
        is_long = len(line) > _LONG_LINE_BYTES
        fingerprint = None if is_long or self._is_read_once else _fingerprint(line)
        if self._previous and self._keep_unchanged(fingerprint):
            return
        stray_bytes: list[str] = []
        try:
            record = json_text.parse(self._skipper.shorten(line) if is_long else line, stray_bytes)
        except NotJsonError as error:
            self._torn_ending = _fingerprint(line)
            self._note(number, f"skipped, as SillyTavern skips it: not valid JSON ({error})")
            return
        for problem in stray_bytes:
            self._note(number, problem)
        if self._add(record, number, source):
            message = self._list.messages[-1]
            # A snapshot on disk is found by its offset, which moves when an earlier line changes.
            moves = isinstance(source, LineOnDisk) and (message.scene or any(s.snapshot for s in message.swipes))
            self._fingerprints.append(None if moves or stray_bytes or "mes" not in record else fingerprint)

    def _keep_unchanged(self, fingerprint: int | None) -> bool:
        previous, index = self._previous, len(self._fingerprints)
        if previous is None or fingerprint is None or index >= len(previous.fingerprints):
            return False
        if previous.fingerprints[index] != fingerprint:
            return False
        self._list.keep(previous.messages[index])

        self._fingerprints.append(fingerprint)
        return True

    def _add(self, record: Any, number: int, source: RecordSource) -> bool:
        """Whether the record was a message."""
        if not isinstance(record, dict):
            self._note(number, "skipped: not a JSON object")
            return False
        if "mes" not in record:
            if self._header is None and not self._list.messages:
                self._take_header(record)
                return False
            self._note(number, 'this record has no "mes"; it keeps its message number but is not scanned')
        elif not isinstance(record["mes"], _READ_AS_TEXT):
            self._note(number, '"mes" is not text; it was read as empty')
        self._list.add(record, source)
        return True

    def _take_header(self, record: dict[str, Any]) -> None:
        if str(record.get("type")).startswith("risu") and "data" in record:
            raise InputError(
                "this is an export from RisuAI; import it into SillyTavern, and open the chat that it saves"
            )
        # An older group definition holds its chat's metadata.
        if not _HEADER_KEYS & record.keys() or {"members", "chats"} <= record.keys():
            for key, what in _OTHER_FILES.items():
                if key in record:
                    raise InputError(f"this is {what}, not a chat; give a lorebook with --lorebook")
        json_text.check_nesting(record.get("chat_metadata"))
        self._header = record

    def _read_as_document(self, first_line: bytes, file: BinaryIO, size: int) -> bool:
        try:
            document = json_text.parse(first_line)
            if isinstance(document, dict) and not isinstance(document.get("mes"), list):
                return False
            if _peek(file):
                return False
        except NotJsonError:
            document = self._parse_indented(first_line, file, size)
        if isinstance(document, dict):
            records = document.get("mes")
            self._take_header({key: value for key, value in document.items() if key != "mes"})
            if not isinstance(records, list):
                raise InputError('this JSON document is not a chat: it has no list of messages under "mes"')
        elif isinstance(document, list):
            records = document
        else:
            return False
        for record in records:
            self._add(record, 0, KeptRecord(record))
        return True

    def _parse_indented(self, first_line: bytes, file: BinaryIO, size: int) -> Any:
        """A document spread over many lines, or None if this is JSON Lines with a damaged first line."""
        opens_document = first_line.strip() in (b"{", b"[", b"[{")
        if size > limits.FILE_BYTES:
            if opens_document:
                raise InputError(limits.too_large("a chat that is one JSON document", limits.FILE_BYTES))
            return None
        resume = file.tell()
        file.seek(0)
        stray_bytes: list[str] = []
        try:
            document = json_text.parse(json_text.to_utf8(file.read()), stray_bytes)
        except NotJsonError as error:
            file.seek(resume)
            lines_follow = _peek(file).startswith(b'{"') and not first_line.lstrip().startswith(b"[")
            if not lines_follow and (opens_document or first_line.lstrip().startswith(b"[{")):
                raise InputError(f"not valid JSON ({error})", line=error.line) from None
            return None
        self._problems += [(0, problem) for problem in stray_bytes]
        return document

    def _note(self, number: int, problem: str) -> None:
        self._problems.append((number, problem))
        if len(self._problems) > limits.UNREADABLE_LINES:
            raise InputError(f"not a chat: more than {limits.UNREADABLE_LINES:,} lines are unreadable")

    def finish(self) -> Chat:
        header = self._header or {}
        messages = self._list.messages
        if not _HEADER_KEYS & header.keys() and not any(message.text for message in messages):
            if self._problems:
                number, problem = self._problems[0]
                cause = problem.rpartition(": ")[2] if problem.startswith("skipped") else "it holds no messages"
                raise InputError(f"not a SillyTavern chat: {cause}", self._path, number or None)
            if not messages:
                cause = "the file is empty" if self._header is None else "not a SillyTavern chat: it holds no messages"
                raise InputError(cause, self._path)
        warnings = [located(problem, self._path, n or None) for n, problem in self._problems[:_LISTED_WARNINGS]]
        if rest := self._problems[_LISTED_WARNINGS:]:
            warnings.append(located(f"{len(rest):,} more problems, the last on line {rest[-1][0]}", self._path))
        return Chat(
            path=self._path,
            messages=messages,
            metadata=as_object(header.get("chat_metadata")),
            warnings=tuple(warnings),
            is_group=self._list.is_group,
            snapshots=snapshots_by_turn(messages),
            torn_ending=self._torn_ending,
            ends_with_newline=self._ends_with_newline,
            fingerprints=self._fingerprints,
        )
