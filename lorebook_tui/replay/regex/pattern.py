"""JavaScript regular expressions."""

import functools
import re
import time

import regress

from lorebook_tui.models.javascript import SURROGATE, join_surrogates
from lorebook_tui.models.progress import CHECKPOINT
from lorebook_tui.replay.regex import worker
from lorebook_tui.replay.regex.shape import Shape, most_steps, shape_of
from lorebook_tui.replay.regex.worker import Spans

LONGEST_PATTERN = 10_000
TIMEOUT_SECONDS = 1.0
# Once two have run away, later ones get less, so that a book full of them cannot stall the replay.
_LATER_TIMEOUT_SECONDS = 0.2
# A pattern that is merely slow is cut off too, once it has used this much more than its calls allow.
_SPARE_SECONDS, _SECONDS_PER_CALL = 3.0, 0.004
# The bound on steps is rarely near the truth, so a pattern also goes to the child once it has proved slow.
_STEPS_WITHOUT_SANDBOX, _SECONDS_WITHOUT_SANDBOX = 1e9, 0.1
_LENGTH_STEP = 1024
_MOST_REMEMBERED = 100_000

SLASHED = re.compile(r"/(.+)/([gimsuy]*)", re.DOTALL)
_BARE_SLASH = re.compile(r"(?<!\\)/")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_ESCAPE = re.compile(r"\\(?:u([dD][89a-fA-F][0-9a-fA-F]{2})|.)", re.DOTALL)
# regress takes no surrogates, so each is moved up into the private-use area just above.
_SURROGATE_SHIFT = 0x800


class RegexTimeoutError(Exception):
    pass


class BadRegexError(Exception):
    pass


def split_key(key: str) -> tuple[str, str]:
    """A key's pattern and flags. Raises BadRegexError if SillyTavern would take it as plain text."""
    found = SLASHED.fullmatch(key)
    if found is None:
        raise BadRegexError("its flags are not all from gimsuy")
    if _BARE_SLASH.search(found[1]):
        raise BadRegexError(r"it has a slash inside that is not written as \/")
    return found[1], found[2]


def _is_plain(text: str) -> bool:
    """Whether it has neither surrogates nor characters that take two."""
    try:
        return text.isascii() or len(text.encode("utf-16")) - 2 == 2 * len(text)
    except UnicodeEncodeError:
        return False


@functools.lru_cache(maxsize=8)
def _between_markers(text: str) -> list[str]:
    return text.split("\x01")


def _split_astral(text: str) -> str:
    def pair(match: re.Match[str]) -> str:
        code = ord(match[0]) - 0x10000
        return chr(0xD800 + (code >> 10)) + chr(0xDC00 + (code & 0x3FF))

    return _ASTRAL.sub(pair, text)


def _shift_surrogates(text: str) -> str:
    return SURROGATE.sub(lambda unit: chr(ord(unit[0]) + _SURROGATE_SHIFT), text)


class Pattern:
    def __init__(self, source: str, flags: str, runaways: list["Pattern"], seconds: float | None = None) -> None:
        """`runaways` collects the patterns of one chat that were cut off."""
        if len(set(flags)) != len(flags):
            raise BadRegexError("a flag is repeated")
        self.source = source
        self.flags = flags
        self._runaways, self._seconds = runaways, seconds
        self._native_flags = "".join(flag for flag in flags if flag in "imsu")
        self._spare_seconds = _SPARE_SECONDS
        self._spare_seconds_here = _SECONDS_WITHOUT_SANDBOX
        self._answers: dict[tuple[int, int, bool, tuple[int | str, ...]], list[Spans]] = {}
        self.timed_out = len(source) > LONGEST_PATTERN
        if "u" not in flags:
            source = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], source)
        self._native = _shift_surrogates(self.units(source))
        self.shape = Shape()
        if not self.timed_out:
            try:
                worker.compiled(self._native, self._native_flags)
            except regress.RegressError as error:
                raise BadRegexError(str(error).lower()) from None
            self.shape = shape_of(self.source, flags)

    def is_in(self, text: str) -> bool:
        """Raises RegexTimeoutError."""
        pieces = _between_markers(text) if self.shape.stays_between_markers else (text,)
        return any(self.find(self.units(piece), piece) for piece in pieces if self.shape.allows(piece))

    def units(self, text: str) -> str:
        """The text as the pattern sees it: without `u`, an emoji is two units."""
        return text if "u" in self.flags or _is_plain(text) else _split_astral(text)

    def search(self, text: str) -> tuple[int, int] | None:
        """The first match, in offsets of `text`. Raises RegexTimeoutError."""
        units = self.units(text)
        for spans in self.find(units, text):
            start, end = spans[0] or (0, 0)
            if len(units) == len(text):
                return start, end
            return len(join_surrogates(units[:start])), len(join_surrogates(units[:end]))
        return None

    def find(self, units: str, text: str, every: bool = False, groups: tuple[int | str, ...] = ()) -> list[Spans]:
        """Matches with the groups asked for, in offsets of `units`. Raises RegexTimeoutError."""
        if not self.shape.allows(text):
            return []
        native = units if _is_plain(units) else _shift_surrogates(units)
        matches = self._run(native, every, groups)
        if matches and not native.isascii():
            matches = _in_characters(matches, native.encode())
        if "y" not in self.flags:
            return matches
        # regress ignores `y`: each match must start where the one before ended.
        adjoining, position = [], 0
        for spans in matches:
            start, end = spans[0] or (0, 0)
            if start != position:
                break
            adjoining.append(spans)
            position = max(end, start + 1)
        return adjoining

    def _run(self, text: str, every: bool, groups: tuple[int | str, ...]) -> list[Spans]:
        # Failing from every place in a line takes the square of its length.
        guard = "(?<!.)" if self.shape.starts_a_line and not every else ""
        request = (guard + self._native, self._native_flags, text, every, groups)
        length = (len(text) // _LENGTH_STEP + 1) * _LENGTH_STEP
        is_trusted = self._spare_seconds_here > 0 and len(self.source) <= LONGEST_PATTERN
        if is_trusted and most_steps(self.source, self.flags, length) <= _STEPS_WITHOUT_SANDBOX:
            started = time.perf_counter()
            matches = worker.find(*request)
            self._spare_seconds_here -= max(time.perf_counter() - started - _SECONDS_PER_CALL, 0)
            return matches
        # Remembered, so that a generation explained after a cut-off reads as it did when replayed.
        question = (hash(text), len(text), every, groups)
        if question not in self._answers:
            if len(self._answers) > _MOST_REMEMBERED:
                self._answers = {}
            self._answers[question] = self._run_in_sandbox(request)
        return self._answers[question]

    def _run_in_sandbox(self, request: tuple[object, ...]) -> list[Spans]:
        # Imported here: most books never need a child process.
        from lorebook_tui.replay.regex.sandbox import SANDBOX

        CHECKPOINT.get()()
        if not self.timed_out:
            started = time.monotonic()
            seconds = (self._seconds or TIMEOUT_SECONDS) if len(self._runaways) < 2 else _LATER_TIMEOUT_SECONDS
            answer = SANDBOX.find(seconds, request)
            self._spare_seconds += _SECONDS_PER_CALL - (time.monotonic() - started)
            if answer is not None and self._spare_seconds > 0:
                return answer
            self.timed_out = True
            self._runaways.append(self)
        raise RegexTimeoutError


def _in_characters(matches: list[Spans], encoded: bytes) -> list[Spans]:
    characters: dict[int, int] = {}
    done = seen = 0
    for offset in sorted({edge for spans in matches for span in spans if span for edge in span}):
        seen += len(encoded[done:offset].decode())
        characters[offset], done = seen, offset
    return [[span and (characters[span[0]], characters[span[1]]) for span in spans] for spans in matches]
