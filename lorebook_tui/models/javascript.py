"""The JavaScript behaviour that SillyTavern's files and rules rest on."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

WHITE_SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
SURROGATE = re.compile("[\ud800-\udfff]")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_LARGEST_EXACT = 2**53
# Written in place, a union is built again on every call.
_NUMBER, _CONTAINER = int | float, list | dict


def is_set(value: Any) -> bool:
    """Truthiness. Unlike in Python, an empty list or object is true."""
    return bool(value) or isinstance(value, _CONTAINER)


def trim(text: str) -> str:
    # `strip` is slow to set up for so many characters.
    return text.strip(WHITE_SPACE) if text[:1] in WHITE_SPACE or text[-1] in WHITE_SPACE else text


def to_number(value: Any) -> float | None:
    """A number, a boolean or a numeric string as a number; None for anything else."""
    if isinstance(value, str):
        text = trim(value)
        value = float(text) if _DECIMAL.fullmatch(text) else None
    if not isinstance(value, _NUMBER) or not abs(value) < 1e300:
        return None
    return int(value) if value == int(value) else float(value)


def number_or(value: Any, fallback: float) -> float:
    number = to_number(value)
    return fallback if number is None else number


def to_text(value: Any) -> str:
    """A loosely typed text field as text; empty if it holds nothing readable."""
    if isinstance(value, str):
        return value
    return stringify(value) if isinstance(value, _NUMBER) else ""


def key_order(keys: Iterable[str]) -> list[str]:
    """The order in which an object's keys are visited: array indexes ascending, then the rest as written."""
    indexes: list[str] = []
    others: list[str] = []
    for key in keys:
        is_index = key.isdigit() and _ARRAY_INDEX.fullmatch(key) and int(key) < 2**32 - 1
        (indexes if is_index else others).append(key)
    return sorted(indexes, key=int) + others


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def stringify(value: Any, indent: int = 0, _level: int = 0) -> str:
    """JSON exactly as JavaScript writes it."""
    if isinstance(value, str):
        return SURROGATE.sub(lambda unit: f"\\u{ord(unit[0]):04x}", json.dumps(value, ensure_ascii=False))
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float):
        return _spell_number(value)
    if isinstance(value, dict):
        colon = ": " if indent else ":"
        items = [stringify(key) + colon + stringify(value[key], indent, _level + 1) for key in key_order(value)]
        opening, closing = "{", "}"
    else:
        items = [stringify(item, indent, _level + 1) for item in value]
        opening, closing = "[", "]"
    if not indent or not items:
        return opening + ",".join(items) + closing
    outer = "\n" + " " * (indent * _level)
    inner = outer + " " * indent
    return opening + inner + ("," + inner).join(items) + outer + closing


def _spell_number(value: float) -> str:
    if abs(value) <= _LARGEST_EXACT and value == int(value):
        return str(int(value))
    if not abs(value) < 1.7976931348623157e308 or math.isnan(value):
        return "null"
    # Imported here: nearly every number is whole.
    from decimal import Decimal

    shortest = Decimal(repr(float(value))).normalize()
    return f"{shortest:f}" if 1e-6 <= abs(value) < 1e21 else f"{shortest:e}"


def regex_escape(text: str) -> str:
    """For use between the slashes of a regular expression."""
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text).replace("\n", "\\n")


def looks_like_regex(key: str) -> bool:
    return re.fullmatch(r"/.+/[a-z]*", key, re.DOTALL) is not None


def join_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def unicode_escape(character: str) -> str:
    return "".join(f"\\u{unit}" for unit in character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split())


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
