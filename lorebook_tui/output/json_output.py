"""Writes JSON that is safe on any console."""

import json
import re
from typing import Any

import orjson

FORMAT = 1
_NOT_ASCII = re.compile("[^\x00-\x7e]+")
# JSON leaves these unescaped, but a terminal acts on them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def encode(value: Any, *, indent: bool, ascii_only: bool) -> bytes:
    try:
        data = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if indent else 0))
    except orjson.JSONEncodeError:
        # Lone surrogates and integers beyond 64 bits.
        return (json.dumps(value, indent=2 if indent else None) + "\n").replace("\x7f", "\\u007f").encode("ascii")
    if data.isascii() and b"\x7f" not in data:
        return data

    def escape(match: re.Match[str]) -> str:
        return json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f")

    return (_NOT_ASCII if ascii_only else _CONTROLS).sub(escape, data.decode()).encode()
