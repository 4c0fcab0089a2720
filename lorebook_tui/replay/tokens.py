"""Counts tokens as SillyTavern does, or bounds the count where its tokenizer is not at hand."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import SURROGATE, utf8, utf16
from lorebook_tui.models.settings import Tokenizer

_BYTES_PER_TOKEN = 3.35
_STAND_IN_TABLE = "cl100k_base"
# The least, median and greatest ratio to the stand-in's count for text in Latin script: see docs/benchmarks.md.
_SPREAD = {
    "claude": (1.01, 1.09, 1.18), "gemma": (0.91, 1.00, 1.18), "jamba": (1.00, 1.09, 1.25),
    "llama": (1.07, 1.25, 1.37), "llama3": (1.00, 1.00, 1.00), "mistral": (1.06, 1.19, 1.36),
    "nerdstash": (1.02, 1.13, 1.28), "nerdstash_v2": (1.00, 1.13, 1.28), "yi": (1.04, 1.14, 1.29),
}  # fmt: skip
# Of all nine together: in Latin script, and in any.
_ANY_TOKENIZER, _ANY_SCRIPT = (0.91, 1.05, 1.37), (0.40, 0.96, 1.37)
# Other texts will lie a little outside what was measured, and short ones by whole tokens.
_SPARE_SHARE, _SPARE_TOKENS = 0.05, 2
# Joining two texts can change their total by little. With OpenAI's tables, only before white space or a slash.
_SEAM_TOKENS = 3
_MOST_REMEMBERED = 50_000


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(utf8(text))


def _count_with_table(table: str, text: str) -> int:
    # Imported here: its tables take a while to load, and a roomy budget never needs them.
    import toktok

    tokens: int = toktok.batch_count([text], table, 1)[0]
    return tokens


class Spread(NamedTuple):
    """The least and the most that a true count can be, as multiples of ours."""

    least: float = 1
    most: float = 1


class TokenCounter:
    """A *weight* is a measure of a text that adds up when texts are joined: bytes for the estimate, else tokens."""

    def __init__(self, tokenizer: Tokenizer, is_guessing: bool = False) -> None:
        """With `is_guessing`, an approximate count is taken at its best guess and not as a range."""
        self.tokenizer = tokenizer
        self._is_guessing = is_guessing
        self._overhead = tokenizer.overhead
        self._is_estimate = tokenizer.method in ("bytes", "characters")
        self._counted: dict[str, int] = {}
        # Why the tokenizer's file cannot be used, once that has been tried.
        self.problem: str | None = None

    @cached_property
    def _exact_count(self) -> Callable[[str], int] | None:
        if self.tokenizer.method.endswith("k_base"):
            return partial(_count_with_table, self.tokenizer.method)
        try:
            return self.tokenizer.file.load() if self.tokenizer.file else None
        except InputError as error:
            self.problem = str(error)
            return None

    @property
    def is_exact(self) -> bool:
        """Asking loads the tokenizer."""
        return self._is_estimate or self._exact_count is not None

    @property
    def description(self) -> str:
        method = self.tokenizer.method
        if self._is_estimate:
            return f"SillyTavern's own estimate ({method} / {_BYTES_PER_TOKEN})"
        if self.is_exact:
            return f"exact, by the {method} tokenizer"
        if method == "unknown":
            return "approximate, as the files do not say which tokenizer counted"
        return f"approximate, as the {method} tokenizer was not found"

    def count(self, text: str) -> int:
        """The tokens of a text by itself, without what the API adds to each count. If not exact, the best guess."""
        if self._is_estimate:
            return math.ceil(self._weight(text) / _BYTES_PER_TOKEN)
        weight = self._weight(text)
        return weight if self._exact_count else round(weight * self._ratios(text)[1])

    def spread(self, sample: str) -> Spread:
        """For a text such as this one."""
        if self.is_exact:
            return Spread()
        least, likely, most = self._ratios(sample)
        return Spread((least - _SPARE_SHARE) / likely, (most + _SPARE_SHARE) / likely)

    def count_for_budget(self, text: str) -> int:
        return self.count(text) + self._overhead if text else 0

    def weigh(self, line: str) -> tuple[float, float]:
        """The least and the most that this text, which ends in a newline, can add to a longer one."""
        weight = self._weight(line)
        if self._is_estimate:
            return weight, weight
        if not self._exact_count:
            least, likely, most = self._ratios(line)
            if self._is_guessing:
                return round(weight * likely), round(weight * likely)
            return max(weight * (least - _SPARE_SHARE) - _SPARE_TOKENS, 0), weight * (
                most + _SPARE_SHARE
            ) + _SPARE_TOKENS
        if self.tokenizer.file or line[0].isspace() or line[0] == "/":
            return max(weight - _SEAM_TOKENS, 0), weight + _SEAM_TOKENS
        return weight, weight

    def least(self, weight: float) -> int:
        return self.most(weight) if self._is_estimate or self._is_guessing or self._exact_count else math.floor(weight)

    def most(self, weight: float) -> int:
        if self._is_estimate:
            return math.ceil(weight / _BYTES_PER_TOKEN)
        return math.ceil(weight) + self._overhead if weight else 0

    def weight_of(self, tokens: int) -> float:
        return tokens * _BYTES_PER_TOKEN if self._is_estimate else tokens

    def most_bytes_within(self, tokens: int) -> float:
        """No two texts with fewer bytes between them reach this many tokens. It needs no tokenizer to be loaded."""
        return (tokens - 2) * _BYTES_PER_TOKEN if self._is_estimate else tokens - 2 * (self._overhead + 1)

    def _ratios(self, text: str) -> tuple[float, ...]:
        latin = _SPREAD.get(self.tokenizer.method, _ANY_TOKENIZER)
        if text.isascii():
            return latin
        # A byte beyond ASCII costs about twice the tokens of one within.
        plain = len(text.encode("ascii", "ignore"))
        foreign = 2 * (byte_length(text) - plain)
        share = foreign / (foreign + plain)
        return tuple(own * (1 - share) + other * share for own, other in zip(latin, _ANY_SCRIPT, strict=True))

    def _weight(self, text: str) -> int:
        if self._is_estimate:
            return byte_length(text) if self.tokenizer.method == "bytes" else len(utf16(text)) // 2
        tokens = self._counted.get(text)
        if tokens is None:
            if len(self._counted) > _MOST_REMEMBERED:
                self._counted = {}
            count_tokens = self._exact_count or partial(_count_with_table, _STAND_IN_TABLE)
            try:
                tokens = self._counted[text] = count_tokens(SURROGATE.sub("\ufffd", text))
            except InputError as error:
                self.problem, self._exact_count, self._counted = str(error), None, {}
                return self._weight(text)
        return tokens
