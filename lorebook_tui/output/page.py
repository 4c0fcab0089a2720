"""Text for a terminal or a pipe. Users' text is only ever put into segments, so nothing in it is markup."""

import sys
import textwrap
from functools import cache

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from lorebook_tui.models.text import Line, Piece, one_line, printable

_COLOURS = {
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "key": "cyan",
    "pin": "yellow",
    "whatif": "magenta",
    "mark": "bold reverse",
    "speech": "yellow",
    "code": "cyan",
    "fired": "bold underline",
}


@cache
def _style(names: str) -> Style:
    return Style.parse(" ".join(_COLOURS.get(name, name) for name in names.split()) or "none")


class Page:
    def __init__(self) -> None:
        self._console = Console(file=sys.stdout, highlight=False, markup=False, emoji=False)
        self._segments: list[Segment] = []
        self.width, self.is_terminal = min(self._console.width, 110), self._console.is_terminal

    def line(self, *pieces: Piece | str) -> None:
        for piece in pieces:
            text, style = (piece, "") if isinstance(piece, str) else piece
            self._segments.append(Segment(printable(text), _style(style)))
        self._segments.append(Segment.line())
        if len(self._segments) > 2000:
            self.flush()

    def paragraph(self, text: str, indent: str = "", style: str = "") -> None:
        text = one_line(text, len(text))
        wrapped = [indent + text]
        if self.is_terminal:
            wrapped = textwrap.wrap(
                text, self.width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
            )
        for line in wrapped:
            self.line((line, style))

    def wrapped(self, pieces: Line, lead: str = "", indent: str = "") -> None:
        """Styled text, in lines of a terminal's width. `lead` starts the first, and `indent` the others."""
        if not self.is_terminal:
            self.line(lead + "".join([text for text, _ in pieces]).replace("\n", f"\n{indent}"))
            return
        whole = Text.assemble(*((printable(text), _style(style)) for text, style in pieces), end="")
        for row in whole.wrap(self._console, max(self.width - max(len(lead), len(indent)), 10), overflow="fold"):
            self._segments += [Segment(lead), *row.render(self._console), Segment.line()]
            lead = indent

    def flush(self) -> None:
        self._console.print(Segments(self._segments), end="", crop=False)
        self._segments = []
