"""`--ascii`: swaps every glyph that we or Textual draw with for ASCII of the same width, as the screen is written."""

import unicodedata

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from lorebook_tui.analysis.views.cells import CELL_GLYPHS

_GLYPHS = {
    "🔵": "C:", "🔗": "V:", "🟢": "N:", "⚪": "?:", "📌": "S:", "📖": "##", "🔎": "> ", "⭘": " ",
    "✓": "*", "·": "-", "○": "o", "▸": ">", "…": "~", "↑": "^", "↓": "v", "←": "<", "→": ">",
    "»": ">", "↳": ">", "▾": "v", "•": "-", "▶": ">", "▼": "v", "━": "=", "●": "*", "≈": "~",
    "⊘": "H", "⚑": "M", "│": "|", "┃": "|", "─": "-", "▁": "_", "▂": ".", "▃": ":", "▄": "-", "▅": "=", "▆": "+",
    "▇": "*", "█": "#", "▔": "-", "▀": "-", "▊": "|", "▎": "|", "▌": "|", "▐": "#",
    **dict(CELL_GLYPHS.values()),
}  # fmt: skip


class _Table(dict[int, str]):
    def __init__(self, encoding: str) -> None:
        super().__init__({ord(glyph): plain for glyph, plain in _GLYPHS.items()})
        self._encoding = encoding

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.name(character, "").startswith("BOX DRAWINGS") or 0x2580 <= code <= 0x259F:
            self[code] = "+"
        else:
            # Users' own letters stay, as far as the console can show them.
            self[code] = character if character.encode(self._encoding, "ignore") else "?" * cell_len(character)
        return self[code]


class AsciiFilter(LineFilter):
    def __init__(self, encoding: str) -> None:
        super().__init__()
        self._table = _Table(encoding)

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment
            if segment.text.isascii()
            else Segment(segment.text.replace("➡️", "->").translate(self._table), segment.style)
            for segment in segments
        ]
