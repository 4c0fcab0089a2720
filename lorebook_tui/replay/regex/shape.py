"""Reads a valid JavaScript regular expression for facts that let us skip running it, or run it safely."""

import functools
import math
import re
from typing import NamedTuple

import regress

from lorebook_tui.models.javascript import utf8

_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|c[A-Za-z]|k<[\w$]+>|\d+|.)"
_REST = r"\[(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|<[^>]*>|[a-z-]*:)|."
_TOKEN = f"{_ESCAPE}|{_REST}"
_UNICODE_TOKEN = rf"\\[pPu]\{{[^}}]*\}}|{_TOKEN}"
_QUANTIFIER = re.compile(r"(?:([*+?])|\{(\d+)(,?)(\d*)\})\??")
_BACKREFERENCE = re.compile(r"\\(\d|k<)")
_WILDCARDS = (".", "[^]", r"[\s\S]", r"[\S\s]", r"[\w\W]", r"[\d\D]")


class Shape(NamedTuple):
    # A text with a match holds one of these, case-folded. Empty if no such text is known.
    needles: tuple[str, ...] = ()
    # It also holds one text from each of these; `needles` is the most telling of them.
    required: tuple[tuple[str, ...], ...] = ()

    crosses_lines: bool = True
    # It can match the marker that stands before each scanned part, and so run from one part into the next.
    sees_marker: bool = True
    # Anchors or lookarounds make a match depend on the text around it.
    watches_context: bool = True
    # More text at the end could undo a match.
    watches_end: bool = True
    # It matches in a joined text exactly when it matches in one of the parts.
    is_local: bool = False

    # No match is empty, takes in the marker or looks past it, so the texts between markers can be searched apart.
    stays_between_markers: bool = False
    # Its first match begins where a line does, as that of `(?=.*a)(?=.*b)` must.
    starts_a_line: bool = False

    def allows(self, text: str) -> bool:
        """False only if nothing in the text can match."""
        if not self.needles:
            return True
        folded = _folded(text)
        for needles in self.required or (self.needles,):  # noqa: SIM110 - twice as quick as `all`
            if not any(map(folded.__contains__, needles)):
                return False
        return True


@functools.lru_cache(maxsize=128)
def _folded(text: str) -> str:
    """Many patterns in a row look at the same few texts."""
    return fold(text)[0].decode("utf-8", "surrogatepass")


class _Piece(NamedTuple):
    needles: tuple[str, ...]
    # How many ways it can match from one position, its shortest match, and the most steps that one way takes.
    ways: float
    shortest: float
    longest: float
    required: tuple[tuple[str, ...], ...] = ()
    # If it matches from one place, it does from every earlier place in that line.
    reaches_back: bool = False


def shape_of(source: str, flags: str) -> Shape:
    reader = _Reader(source, flags, 0)
    try:
        piece = reader.alternatives()
    except (RecursionError, OverflowError):
        return Shape()
    watches_end = "$" in reader.anchors or (reader.looks_ahead and reader.crosses_lines)
    watches_context = bool(reader.anchors) or reader.looks_around or "y" in flags
    is_contained = not (reader.crosses_lines or reader.sees_marker or reader.anchors or "y" in flags)
    return Shape(
        needles=tuple(dict.fromkeys(needle.casefold() for needle in piece.needles)),
        required=tuple(tuple(needle.casefold() for needle in needles) for needles in piece.required if needles),
        sees_marker=reader.sees_marker,
        watches_context=watches_context,
        stays_between_markers=not (reader.sees_marker or watches_context) and piece.shortest > 0,
        crosses_lines=reader.crosses_lines or "y" in flags,
        watches_end=watches_end,
        is_local=is_contained and piece.shortest > 0,
        starts_a_line=piece.reaches_back and not _BACKREFERENCE.search(source),
    )


@functools.lru_cache(maxsize=4096)
def most_steps(source: str, flags: str, length: int) -> float:
    """A bound on the work of one search in a text of at most this length."""
    try:
        piece = _Reader(source, flags, length).alternatives(is_last=True)
    except (RecursionError, OverflowError):
        return math.inf
    starts_once = source.startswith("^") and "m" not in flags and "|" not in source and source[1:2] not in "*?{"
    return piece.ways * (piece.longest + 1) * (1 if starts_once else length + 1)


@functools.lru_cache(maxsize=4096)
def _can_match(atom: str, flags: str, character: str) -> bool:
    try:
        return regress.Regex(atom, flags).find(character) is not None
    except (regress.RegressError, UnicodeError):
        return True


class _Reader:
    def __init__(self, source: str, flags: str, length: int) -> None:
        """`length` is that of the longest text, which no repeat can go beyond."""
        self._length = length
        self._source = source
        self._flags = "".join(flag for flag in flags if flag in "isu")
        self._token = re.compile(_UNICODE_TOKEN if "u" in flags else _TOKEN, re.DOTALL)
        self._at = 0
        self.crosses_lines = self.sees_marker = self.looks_ahead = self.looks_around = False
        self.anchors: set[str] = set()

    def alternatives(self, is_last: bool = False) -> _Piece:
        """`is_last`: nothing follows that could fail and send the search back into these."""
        options = [self._sequence(is_last)]
        while self._source.startswith("|", self._at):
            self._at += 1
            options.append(self._sequence(is_last))
        if len(options) == 1:
            return options[0]
        all_known = all(option.needles for option in options)
        return _Piece(
            tuple(needle for option in options for needle in option.needles) if all_known else (),
            sum(option.ways for option in options),
            min(option.shortest for option in options),
            max(option.longest for option in options),
        )

    def _sequence(self, is_last: bool) -> _Piece:
        required: list[tuple[str, ...]] = []
        run = ""
        ways, shortest, longest = 1.0, 0.0, 0.0
        reaches_back, is_at_start = False, True
        while (found := self._token.match(self._source, self._at)) and found[0] not in ("|", ")"):
            self._at = found.end()
            literal = _literal(found[0])
            piece = _Piece((), 1, 1, 1) if literal else self._atom(found[0])
            least, most = self._repeats()
            if is_at_start:
                is_at_start = found[0] == "(?=" and piece.reaches_back
                reaches_back = is_at_start or (found[0] in _WILDCARDS and most == math.inf)
            if least:
                run += literal
                required.append(piece.needles)
            if not literal or (least, most) != (1, 1):
                required.append((run,) if run else ())
                run = ""
            shortest += piece.shortest * least
            most = min(most, least + self._length)
            if is_last and piece.ways == 1 and self._source[self._at : self._at + 1] in ("", "|"):
                # Once it gets this far with its least, the search is over.
                most = least
            ways *= (most - least + 1) * piece.ways ** max(most, 1)
            # Each repeat beyond the least is one of the ways, so it is counted already.
            longest += piece.longest * min(most, least + 1)
        required.append((run,) if run else ())
        best = max(required, key=lambda needles: min(map(len, needles), default=0))
        return _Piece(best, ways, shortest, longest, tuple(required), reaches_back)

    def _repeats(self) -> tuple[float, float]:
        found = _QUANTIFIER.match(self._source, self._at)
        if found is None:
            return 1, 1
        self._at = found.end()
        if found[1]:
            return {"*": (0, math.inf), "+": (1, math.inf), "?": (0, 1)}[found[1]]
        least = float(found[2])
        if found[4]:
            return least, float(found[4])
        return least, math.inf if found[3] else least

    def _atom(self, token: str) -> _Piece:
        if token in ("^", "$"):
            self.anchors.add(token)
        if token in ("^", "$", r"\b", r"\B"):
            return _Piece((), 1, 0, 1)
        if token.startswith("("):
            return self._group(token)
        if _BACKREFERENCE.match(token):
            self.crosses_lines = self.sees_marker = True
            return _Piece((), 1, 0, self._length)
        self.crosses_lines |= _can_match(token, self._flags, "\n")
        self.sees_marker |= _can_match(token, self._flags, "\x01")
        return _Piece((), 1, 1, 1)

    def _group(self, opening: str) -> _Piece:
        # Flags of its own, as in `(?s:...)`, change what the atoms inside can match.
        self.crosses_lines |= opening.endswith(":") and opening != "(?:"
        inner = self.alternatives()
        self._at += 1
        if opening.endswith(("=", "!")):
            self.looks_around = True
            self.looks_ahead |= "<" not in opening
            # The text must hold what is looked for, and the search never comes back to look another way.
            needles, steps = inner.needles if opening.endswith("=") else (), inner.ways * (inner.longest + 1)
            return _Piece(needles, 1, 0, steps, reaches_back=inner.reaches_back)
        return inner


def _literal(token: str) -> str:
    """The character that a token stands for, if it is one that can be part of a needle."""
    if token.startswith("\\"):
        character = "" if token[1:].isalnum() or len(token) != 2 else token[1]
    else:
        character = token if len(token) == 1 and token not in ".^$(" else ""
    return "" if character in "\n\x01" or "\ud800" <= character <= "\udfff" else character


_ASCII = bytes(range(128))


def fold(text: str) -> tuple[bytes, bool]:
    """The text case-folded, in UTF-8; and whether that is known to be its lower case too."""
    encoded = utf8(text)
    others = encoded.translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if others == others.casefold() == others.lower():
        return encoded.lower(), True
    return utf8(text.casefold()), False
