"""Makes users' text safe to show, and small helpers for our own sentences."""

import re
from collections.abc import Iterable
from itertools import chain

# Control characters, direction overrides and lone surrogates: each would act on a terminal or break its encoder.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STAND_INS = {"\t": "    ", "\u2028": "\n", "\u2029": "\n"}
# Text, and the names of its styles: bold, dim, mark, good, warn, bad, key, pin or whatif. The commands and the screens
# each draw these in their own way.
Piece = tuple[str, str]
Line = list[Piece]


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    if character == "\r" and match.string.startswith("\n", match.end()):
        return ""
    code = ord(character)
    return _STAND_INS.get(character) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def printable(text: str) -> str:
    """The text with everything but line breaks inert: an escape character becomes the four letters `\\x1b`."""
    return _UNSAFE.sub(_spell, text)


def one_line(text: str, limit: int = 2000) -> str:
    shown = printable(text[:limit]).replace("\n", " ")
    return shown + "..." if len(text) > limit else shown


def quoted(text: str, limit: int = 60) -> str:
    return f'"{one_line(text, limit)}"'


def count(number: float, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def about(number: float, is_exact: bool) -> str:
    return f"{'' if is_exact else '~'}{number:,.0f}"


def listed(items: Iterable[str], limit: int = 6, last: str = "and") -> str:
    """`a, b and c`, cut short after `limit` items."""
    words = list(items)
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def spans(messages: Iterable[int]) -> str:
    """Reply numbers, with long runs as ranges: `#2 to #40 and #52`."""
    runs: list[list[int]] = []
    for number in sorted(set(messages)):
        if runs and number - runs[-1][-1] <= 2:
            runs[-1].append(number)
        else:
            runs.append([number])
    words = ([f"#{run[0]} to #{run[-1]}"] if len(run) > 2 else [f"#{number}" for number in run] for run in runs)
    return listed(chain.from_iterable(words), 5) or "no reply"


_SENTENCE = re.compile(r"[.!?。！？]\s*$|(\S+\s+){7}")


def is_sentence(key: str) -> bool:
    """Scripts inject whole sentences to call up an entry."""
    return _SENTENCE.search(key[:300]) is not None


def last_words(text: str, most: int) -> str:
    """The end of a text that leads up to something, cut at a space if it has more than so many characters."""
    return text if len(text) <= most else "…" + text[-most:].split(" ", 1)[-1]
