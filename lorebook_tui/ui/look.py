"""Named styles from the theme, and lines built from them.

Users' text only ever goes into segments and `Text` pieces, by way of `printable`, so nothing in it is markup.
"""

import math
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual.app import App
from textual.color import Color, ColorParseError

from lorebook_tui.analysis.views.cells import CELL_GLYPHS, Cell
from lorebook_tui.models.text import Line, Piece, one_line, printable
from lorebook_tui.replay.answers.basis import ESTIMATED, RECORDED

STRATEGY_ICONS = {"constant": "🔵", "vectorized": "🔗", "normal": "🟢"}
UNKNOWN_ICON, PIN, SCENE_ICON, MARK = "⚪", "📌", "📖", "»"
BASIS_MARKS = {RECORDED: ("●", "good"), ESTIMATED: ("≈", "bold warn")}
_THEME_COLOURS = {
    "good": "text-success", "warn": "text-warning", "bad": "text-error", "key": "text-primary",
}  # fmt: skip


class Look:
    """A style's name may join several, as in "bold good"."""

    def __init__(self, app: App[Any]) -> None:
        variables = app.get_css_variables()
        is_dark = app.current_theme.dark
        self._styles = {name: Style(color=_colour(variables, variable)) for name, variable in _THEME_COLOURS.items()}
        accent = Style(reverse=True) if app.no_color else Style(bgcolor="#264f78" if is_dark else "#b4d5f5")
        self._styles |= {
            "": Style(),
            "bold": Style(bold=True),
            "dim": Style(dim=True),
            "mark": Style(bold=True, reverse=True),
            "italic": Style(italic=True),
            "strike": Style(strike=True),
            "underline": Style(underline=True),
            "speech": Style(color="#e8b66b" if is_dark else "#8a4b00"),
            "code": Style(color="#9ec7e8" if is_dark else "#1f5582"),
            "fired": Style(color="#8fd9a0" if is_dark else "#136c2e", bold=True, underline=True),
            "pin": Style(color="#ff9f43" if is_dark else "#a84b00"),
            "whatif": Style(color="#e59bff" if is_dark else "#8a1fb0", bold=True),
            "bar": Style(color="#6e7681" if is_dark else "#8c959f"),
            "cursor": accent,
            "resting": Style(bold=True) if app.no_color else Style(bgcolor="#30363d" if is_dark else "#cfcfcf"),
        }

    def style(self, name: str) -> Style:
        if name not in self._styles:
            self._styles[name] = Style.combine([self._styles[part] for part in name.split()])
        return self._styles[name]

    def text(self, pieces: Line) -> Text:
        return Text.assemble(*((printable(text), self.style(style)) for text, style in pieces), end="")


def _colour(variables: dict[str, str], name: str) -> Any:
    try:
        return Color.parse(variables[name]).rich_color
    except (KeyError, ColorParseError):
        return None


def clip(text: str, width: int) -> str:
    """One safe line, at most this wide."""
    text = one_line(text, max(width, 0) * 2 + 8)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def fit(text: str, width: int) -> str:
    """One safe line, exactly this wide."""
    return set_cell_size(clip(text, width), max(width, 0))


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def first_that_fit(parts: list[Line], width: int, gap: Piece = (" · ", "dim")) -> Line:
    """Joins the parts, leaving out each that there is no room for."""
    line: Line = []
    for part in filter(None, parts):
        longer = [*line, gap, *part] if line else part
        if not line or width_of(longer) <= width:
            line = longer
    return line


def bar(value: float, most: float, width: int) -> str:
    return ("━" * math.ceil(width * value / most) if most else "").ljust(width)


_CELL_STYLES = {
    Cell.SHUT_OUT: "dim",
    Cell.IDLE: "dim", Cell.DELAYED: "dim", Cell.COOLING: "key", Cell.CONSTANT: "key", Cell.HELD: "pin",
    Cell.UNCERTAIN: "bold warn", Cell.RENEWED: "pin", Cell.TRIGGERED: "good", Cell.GROUP: "bad", Cell.BUDGET: "bad",
    Cell.NOT_SENT: "bold bad", Cell.LOST: "whatif", Cell.GAINED: "whatif", Cell.PULLED_IN: "good",
    Cell.NOT_INSERTED: "bold bad",
}  # fmt: skip


def cell_piece(cell: Cell) -> Piece:
    return CELL_GLYPHS[cell][0], _CELL_STYLES[cell]
