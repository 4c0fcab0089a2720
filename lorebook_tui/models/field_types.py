"""The kinds of value that entry fields and settings hold: how each is read from a file, and from what a user types."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from lorebook_tui.models.javascript import is_set, stringify, to_number, to_text
from lorebook_tui.models.text import listed


class FieldType(NamedTuple):
    # Completes "NAME takes ...".
    wanted: str
    # From the value as stored, however loosely typed. Never raises.
    read: Callable[[Any], Any]
    # From the parsed JSON (or the text itself, if it is not JSON) and the text. Raises ValueError.
    convert: Callable[[Any, str], Any]
    # SillyTavern's words for particular values.
    labels: tuple[tuple[Any, str], ...] = ()
    # How a stored value can mislead: "switch", "number" or "list".
    family: str = ""

    def parse(self, text: str) -> Any:
        """`text` is JSON, plain text or one of the labels. Raises ValueError."""
        for value, label in self.labels:
            if text.strip().casefold() == label.casefold():
                return value
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = text
        return self.convert(value, text)

    def label_of(self, value: Any) -> str:
        """The value as SillyTavern's editor shows it."""
        for known, label in self.labels:
            if value == known and type(value) is type(known):
                return label
        if isinstance(value, list):
            return ", ".join(map(to_text, value))
        return to_text(value) if not isinstance(value, dict) else stringify(value)


class Field(NamedTuple):
    # As the file and --set spell it.
    name: str
    type: FieldType
    # What SillyTavern's editor starts with.
    default: Any
    label: str
    meaning: str
    # The switch without which it does nothing.
    needs: str = ""
    # Its name among the `extensions` of a card's entry.
    in_card: str = ""


def fields_of(table: Any) -> dict[str, Field]:
    """The rows of a dataclass that is written as a table, by attribute."""
    return {row.name: row.metadata["row"] for row in dataclasses.fields(table) if row.metadata}


def whole(lowest: int, highest: int = 10**9, *, absent: float | None = 0) -> FieldType:
    def read(value: Any) -> float | None:
        number = value if type(value) is int and abs(value) < 10**9 else to_number(value)
        return absent if number is None else number

    def convert(value: Any, text: str) -> int:
        if type(value) not in (int, float) or not lowest <= value <= highest or value != int(value):
            raise ValueError
        return int(value)

    bounds = f", {lowest} or more" if lowest >= 0 else ""
    if highest < 10**9:
        bounds = f" from {lowest} to {highest}"
    return FieldType(f"a whole number{bounds}", read, convert, family="number")


def menu(*labels: str) -> FieldType:
    numbers = whole(0, len(labels) - 1)
    return numbers._replace(wanted=f"{numbers.wanted}, or {listed(labels, 9, 'or')}", labels=tuple(enumerate(labels)))


def one_of(*choices: str) -> FieldType:
    return FieldType(" or ".join(choices), to_text, lambda value, text: choices[choices.index(value)])


def or_global(inner: FieldType) -> FieldType:
    return inner._replace(
        wanted=f"{inner.wanted}, or null for the global setting",
        read=lambda value: None if value is None else inner.read(value),
        convert=lambda value, text: None if value is None else inner.convert(value, text),
        labels=((None, "Use global"), *(((True, "Yes"), (False, "No")) if inner.family == "switch" else ())),
    )


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(to_text, value)) if isinstance(value, list) else ()


def _switch(value: Any, text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "false", "on", "off"):
        raise ValueError
    return word in ("true", "on")


def _text(value: Any, text: str) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else text


# A comma within a regular expression does not end it.
_WORD = re.compile(r"\s*/(?:\\.|[^/\\])+/[a-z]*\s*(?=,|\Z)|[^,]+", re.DOTALL)


def _words(value: Any, text: str) -> list[str]:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    if isinstance(value, list | dict):
        raise ValueError
    text = _text(value, text)
    return [word.strip() for word in _WORD.findall(text) if word.strip()]


def choice_of(*choices: str) -> FieldType:
    """A list of some of these."""

    def convert(value: Any, text: str) -> list[str]:
        return [choices[choices.index(word)] for word in _words(value, text)]

    return WORDS._replace(wanted=f"some of {listed(choices)}", convert=convert)


COUNT, PERCENT = whole(0), whole(0, 100)
SWITCH = FieldType("true or false", is_set, _switch, ((True, "on"), (False, "off")), "switch")
TEXT = FieldType("text", to_text, _text)
WORDS = FieldType("words separated by commas, or a JSON list of texts", texts, _words, family="list")
DURATION = COUNT._replace(convert=lambda value, text: COUNT.convert(0 if value is None else value, text))
LEVEL = FieldType(
    "true, false or a level number",
    COUNT.read,
    lambda value, text: value if isinstance(value, bool) else COUNT.convert(value, text),
    SWITCH.labels,
)


def spell_value(value: Any) -> str:
    """As `FieldType.parse` reads it back, in plain text where that is enough."""
    plain = ",".join(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else value
    if isinstance(plain, str) and plain and plain.isprintable():
        with contextlib.suppress(ValueError):
            if (WORDS if isinstance(value, list) else TEXT).parse(plain) == value:
                return plain
    return json.dumps(value, ensure_ascii=False)
