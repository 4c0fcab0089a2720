"""Counts tokens as SillyTavern does, or bounds the count where its tokenizer is not ours to run."""

import math

from lorebook_tui.models.javascript import SURROGATE, utf16
from lorebook_tui.models.settings import Tokenizer

_BYTES_PER_TOKEN = 3.35
_MARGIN = 0.3
_STAND_IN_TABLE = "cl100k_base"
# Joining two texts changes their total only if the second starts with white space or a slash, and then by little.
_SEAM_TOKENS = 3
_MOST_REMEMBERED = 50_000


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


class TokenCounter:
    """A *weight* is a measure of a text that adds up when texts are joined: bytes for the estimate, else tokens."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._method = tokenizer.method
        self._overhead = tokenizer.overhead
        self._is_estimate = self._method in ("bytes", "characters")
        self.is_exact = self._method != "unknown"
        self._table = self._method if self.is_exact else _STAND_IN_TABLE
        self._counted: dict[str, int] = {}

    @property
    def description(self) -> str:
        if self._is_estimate:
            return f"SillyTavern's own estimate ({self._method} / {_BYTES_PER_TOKEN})"
        return f"OpenAI's {self._table}" if self.is_exact else "approximate, as this model's tokenizer is not bundled"

    def count(self, text: str) -> int:
        """The tokens of a text by itself, without what the API adds to each count."""
        return math.ceil(self._weight(text) / _BYTES_PER_TOKEN) if self._is_estimate else self._weight(text)

    def count_for_budget(self, text: str) -> int:
        return self.count(text) + self._overhead if text else 0

    def weigh(self, line: str) -> tuple[float, float]:
        """The least and the most that this text, which ends in a newline, can add to a longer one."""
        weight = self._weight(line)
        if not self.is_exact:
            estimate = byte_length(line) / _BYTES_PER_TOKEN
            return min(weight, estimate) * (1 - _MARGIN), max(weight, estimate) * (1 + _MARGIN)
        if not self._is_estimate and (line[0].isspace() or line[0] == "/"):
            return max(weight - _SEAM_TOKENS, 0), weight + _SEAM_TOKENS
        return weight, weight

    def least(self, weight: float) -> int:
        return self.most(weight) if self.is_exact else math.floor(weight)

    def most(self, weight: float) -> int:
        if self._is_estimate:
            return math.ceil(weight / _BYTES_PER_TOKEN)
        return math.ceil(weight) + self._overhead if weight else 0

    def ceiling(self, size: int) -> float:
        """No two texts with this many bytes between them count more. It needs no tokenizer to be loaded."""
        if self._is_estimate:
            return size / _BYTES_PER_TOKEN + 2
        return size * (1 if self.is_exact else 1 + _MARGIN) + 2 * (self._overhead + 1)

    def _weight(self, text: str) -> int:
        if self._is_estimate:
            return byte_length(text) if self._method == "bytes" else len(utf16(text)) // 2
        tokens = self._counted.get(text)
        if tokens is None:
            # Imported here: its tables take a while to load, and a roomy budget never needs them.
            import toktok

            if len(self._counted) > _MOST_REMEMBERED:
                self._counted = {}
            tokens = self._counted[text] = toktok.batch_count([SURROGATE.sub("\ufffd", text)], self._table, 1)[0]
        return tokens
