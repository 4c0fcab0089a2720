"""Reads JSON as JavaScript does, in the encodings that editors save it in."""

import codecs
import json
import math
import re
import stat
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from lorebook_tui.loading.files import limits
from lorebook_tui.models.errors import InputError, describe_os_error
from lorebook_tui.models.text import one_line

_TOO_DEEP = f"the JSON is nested deeper than the limit of {limits.NESTING} levels"
_BARE_CONSTANT = rb'["\],\[]\s*:?\s*-?(NaN|Infinity)\s*[,}\]]'
_QUOTED_LETTERS = 60
NOT_UTF8 = "not valid UTF-8, so some letters were read as U+FFFD, as SillyTavern reads them; save it as UTF-8"


class NotJsonError(Exception):
    def __init__(self, cause: str, line: int | None = None, column: int = 1) -> None:
        super().__init__(cause)
        self.line, self.column = line, column


def open_file(path: Path, buffer: int = -1) -> BinaryIO:
    try:
        mode = path.stat().st_mode
        # Opening a pipe or a device could block for ever.
        if not stat.S_ISREG(mode):
            raise InputError("this is a folder, not a file" if stat.S_ISDIR(mode) else "not a regular file", path)
        return path.open("rb", buffering=buffer)
    except (OSError, ValueError) as error:
        raise InputError(describe_os_error(error), path) from error


def read_file(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    with open_file(path) as file:
        try:
            size = file.seek(0, 2)
            if size > limit:
                raise InputError(limits.too_large("the file", limit), path)
            file.seek(0)
            return file.read(size)
        except OSError as error:
            raise InputError(describe_os_error(error), path) from error


def to_utf8(data: bytes) -> bytes:
    """UTF-8 is passed on undecoded, since orjson reads bytes."""
    encoding = json.detect_encoding(data)
    return data.removeprefix(codecs.BOM_UTF8) if "8" in encoding else data.decode(encoding, "replace").encode("utf-8")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _finite(spelled: str) -> float | None:
    """JavaScript writes a number that has overflowed as null."""
    number = float(spelled)
    return number if math.isfinite(number) else None


def parse(data: bytes, on_stray_bytes: list[str] | None = None) -> Any:
    """Raises NotJsonError for what JavaScript cannot parse either, and InputError past a limit."""
    if len(data) > limits.VALUES and sum(map(data.count, b",[{")) > limits.VALUES:
        raise InputError(f"the JSON holds more than the limit of {limits.VALUES:,} values")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    # orjson refuses lone surrogates, which JavaScript writes when a reply is cut in the middle of an emoji.
    text = data.decode("utf-8", "replace")
    try:
        value = json.loads(text, parse_constant=_refuse_constant, parse_float=_finite)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise NotJsonError(cause, error.lineno, error.colno) from None
    except ValueError as error:
        bare = re.search(_BARE_CONSTANT, data)
        raise NotJsonError(str(error)[:80], data.count(b"\n", 0, bare.start(1)) + 1 if bare else None) from None
    if on_stray_bytes is not None and text.count("\ufffd") > data.count("\ufffd".encode()):
        on_stray_bytes.append(NOT_UTF8)
    return value


def check_nesting(value: Any) -> None:
    """Values that we keep are walked recursively later, so their depth is bounded here."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.NESTING):
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return
    raise InputError(_TOO_DEEP)


def _offending_line(data: bytes, error: NotJsonError) -> str:
    line = data.split(b"\n", error.line)[error.line - 1].decode("utf-8", "replace") if error.line else ""
    if line.lstrip().startswith("```"):
        return f": {one_line(line.strip(), _QUOTED_LETTERS)} is a code fence; delete the one at each end of the file"
    start = max(error.column - _QUOTED_LETTERS // 2, 0) if len(line.strip()) > _QUOTED_LETTERS else 0
    return f": {'...' * bool(start)}{one_line(line[start:].strip(), _QUOTED_LETTERS)}" if line.strip() else ""


def parse_document(data: bytes, path: Path, warnings: list[str] | None = None, *, may_quote: bool = False) -> Any:
    """A whole file's JSON. Every failure is an InputError that names the file.

    With `may_quote`, that has the offending line. Settings are never quoted, since they can hold secrets.
    """
    data = to_utf8(data)
    if not data.strip():
        raise InputError("the file is empty", path)
    stray: list[str] = []
    try:
        value = parse(data, stray)
        check_nesting(value)
    except NotJsonError as error:
        if b"\0" in data[:4096]:
            raise InputError("this is a binary file, not JSON", path) from None
        is_secret = not may_quote or path.name.lower().startswith(("settings", "secrets"))
        line = "" if is_secret else _offending_line(data, error)
        raise InputError(f"not valid JSON ({error}){line}", path, error.line) from None
    except InputError as error:
        raise InputError(error.cause, path) from None
    if warnings is not None:
        warnings.extend(f"{path}: {problem}" for problem in stray)
    return value


def read_object(path: Path, warnings: list[str] | None = None) -> dict[str, Any]:
    value = parse_document(read_file(path), path, warnings)
    if not isinstance(value, dict):
        raise InputError("expected a JSON object", path)
    return value


def dig(value: Any, *keys: str) -> Any:
    """The value at a path of keys, or None if anything on the way is not an object."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
