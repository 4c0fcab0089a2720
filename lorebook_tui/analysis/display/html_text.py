"""HTML to paragraphs, as a browser with no style sheet shows it. No link, colour or script is ever acted on."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import dropwhile, zip_longest

from rich.cells import cell_len
from rich.emoji import Emoji

from lorebook_tui.analysis.display.paragraphs import Paragraph, Role, with_speech
from lorebook_tui.models.javascript import number_or
from lorebook_tui.models.text import Line, one_line

_DEEPEST = 200
_WIDEST_TABLE = 72
_VOID = frozenset(
    ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
)
_NOT_SHOWN = frozenset((
    "audio", "canvas", "head", "iframe", "meter", "noscript", "progress", "rp", "script", "style", "template",
    "textarea", "title", "video",
))  # fmt: skip
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SET_APART = frozenset(("p", "blockquote", "details", "pre", "table", "ul", "ol", "dl", "hr", *_HEADINGS))
_BLOCKS = _SET_APART | {
    "address", "article", "aside", "caption", "center", "dd", "div", "dt", "fieldset", "figcaption", "figure", "footer",
    "form", "header", "legend", "li", "main", "nav", "option", "section", "summary", "text", "tr",
}  # fmt: skip
_STYLES = {
    **dict.fromkeys(("b", "strong", "th", "dt", "summary", *_HEADINGS), "bold"),
    **dict.fromkeys(("i", "em", "cite"), "italic"), **dict.fromkeys(("s", "del", "strike"), "strike"),
    **dict.fromkeys(("code", "pre", "kbd"), "code"), "u": "underline", "small": "dim",
}  # fmt: skip
# Opening the one closes the others, if such an element is the innermost.
_CLOSES = {"li": ("li",), "td": ("td", "th"), "th": ("td", "th"), "tr": ("td", "th", "tr"), "dd": ("dd", "dt")}
_DECLARATION = re.compile(r"([\w-]+)\s*:\s*([\w-]+)")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_EMOJI_NAME = re.compile(r":[a-z][a-z_]{1,40}:")


class TooDeepError(Exception):
    pass


@dataclass(slots=True)
class _Element:
    """An open element, with what it has inherited."""

    tag: str = ""
    style: str = ""
    indent: str = ""
    folds: tuple[int, ...] = ()
    is_hidden: bool = False
    is_block: bool = False
    keeps_spaces: bool = False
    is_in_capitals: bool = False
    # Its children stand apart from each other, as in a flex box.
    spaces_children: bool = False
    # For a numbered list: the number of its next item.
    number: int | None = None


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[Paragraph] = []
        self._open = [_Element()]
        self._pieces: Line = []
        self._lead: str | None = None
        self._wants_gap = False
        self._folds = 0
        # The rows of the table that is being read, each a list of its cells. Tables within it give only their text.
        self._rows: list[list[Line]] = []
        self._table: _Element | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self._open[-1].tag in _CLOSES.get(tag, ()):
            self._close_innermost()
        if tag in _BLOCKS:
            self.handle_endtag("p")
        attributes = {name: value or "" for name, value in attrs}
        element = self._child(tag, attributes)
        if not element.is_hidden:
            self._start(element, attributes)
        if tag not in _VOID:
            self._open.append(element)
            if len(self._open) > _DEEPEST:
                raise TooDeepError

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        self.handle_endtag(tag)

    def _child(self, tag: str, attributes: dict[str, str]) -> _Element:
        parent = self._open[-1]
        css = dict(_DECLARATION.findall(attributes["style"].lower())) if "style" in attributes else {}
        is_hidden = "hidden" in attributes or css.get("display") == "none" or css.get("visibility") == "hidden"
        return _Element(
            tag,
            style=f"{parent.style} {_STYLES[tag]}".lstrip() if tag in _STYLES else parent.style,
            indent=parent.indent,
            folds=parent.folds,
            is_hidden=parent.is_hidden or is_hidden or tag in _NOT_SHOWN,
            is_block=tag in _BLOCKS or css.get("display") in ("block", "flex", "grid"),
            keeps_spaces=parent.keeps_spaces or tag == "pre" or css.get("white-space", "").startswith("pre"),
            is_in_capitals=parent.is_in_capitals or css.get("text-transform") == "uppercase",
            spaces_children=css.get("display") in ("flex", "inline-flex", "grid"),
        )

    def _start(self, element: _Element, attributes: dict[str, str]) -> None:
        tag, parent = element.tag, self._open[-1]
        if self._table:
            self._start_in_a_table(element)
            return
        if parent.spaces_children and tag not in _SET_APART:
            element.is_block = False
            self._separate()
        if element.is_block:
            self._end_paragraph(gap=tag in _SET_APART and parent.tag != "li")
        if tag == "br":
            self._pieces.append(("\n", ""))
        elif tag == "hr":
            self._add([], Role.RULE)
        elif tag == "img":
            self._end_paragraph(gap=False)
            name = one_line(attributes.get("alt", ""), 80)
            self._add([(f"Picture: {name}" if name else "A picture", "dim")], Role.REMARK)
        elif tag == "blockquote":
            element.indent += "│ "
        elif tag == "ol":
            element.number = int(number_or(attributes.get("start"), 1))
        elif tag == "li":
            self._start_item(element, re.sub(r"[^\d.)]", "", attributes.get("data-marker", ""))[:12])
        elif tag == "details":
            self._folds += 1
            element.folds += (self._folds,)
        elif tag == "table":
            self._table, self._rows = element, []

    def _start_item(self, item: _Element, written: str) -> None:
        parent, marker = self._open[-1], "•"
        if parent.number is not None:
            marker = f"{parent.number}{written[-1:] or '.'}"
            parent.number += 1
        self._lead = f"{item.indent}{marker} "
        item.indent += " " * (len(marker) + 1)

    def _start_in_a_table(self, element: _Element) -> None:
        is_own = sum(each.tag == "table" for each in self._open) == 1
        if is_own and (element.tag == "tr" or not self._rows):
            self._rows.append([])
        if is_own and element.tag in ("td", "th", "caption"):
            self._pieces = []
            self._rows[-1].append(self._pieces)
        elif element.is_block or element.tag in ("br", "td", "th") or self._open[-1].spaces_children:
            self._separate()

    def _separate(self) -> None:
        if self._pieces and not self._pieces[-1][0].endswith((" ", "\n")):
            self._pieces.append((" " if self._table else "  ", ""))

    def handle_endtag(self, tag: str) -> None:
        if any(each.tag == tag for each in self._open):
            while self._close_innermost().tag != tag:
                pass

    def _close_innermost(self) -> _Element:
        element = self._open[-1]
        if element is self._table:
            self._table, self._pieces = None, []
            self._end_table()
        elif not element.is_hidden and (self._table or self._open[-2].spaces_children) and element.tag in _BLOCKS:
            self._separate()
        if element.is_block and not element.is_hidden and not self._table:
            self._end_paragraph(gap=element.tag in _SET_APART and self._open[-2].tag != "li")
        return self._open.pop()

    def handle_data(self, data: str) -> None:
        element = self._open[-1]
        if element.is_hidden:
            return
        if not element.keeps_spaces:
            data = _SPACES.sub(" ", data)
            if not self._pieces or self._pieces[-1][0].endswith((" ", "\n")):
                data = data.lstrip(" ")
        if ":" in data and "code" not in element.style:
            data = _EMOJI_NAME.sub(lambda name: Emoji.replace(name[0]), data)
        if data:
            self._pieces.append((data.upper() if element.is_in_capitals else data, element.style))

    def _end_paragraph(self, *, gap: bool) -> None:
        pieces, self._pieces = _trimmed(self._pieces), []
        if pieces:
            is_summary = any(each.tag == "summary" for each in self._open) and self._open[-1].folds
            self._add(with_speech(pieces), Role.SUMMARY if is_summary else Role.TEXT)
        self._wants_gap |= gap

    def _add(self, pieces: Line, role: Role) -> None:
        element, before = self._open[-1], self.paragraphs[-1].folds if self.paragraphs else ()
        for depth, fold in enumerate(element.folds, 1):
            # Every fold needs a line to open it by, and has only one.
            if fold not in before and not (role == Role.SUMMARY and depth == len(element.folds)):
                self.paragraphs.append(Paragraph([], Role.SUMMARY, folds=element.folds[:depth]))
        if role == Role.SUMMARY and element.folds[-1] in before:
            role = Role.TEXT
        lead = element.indent if self._lead is None else self._lead
        self.paragraphs.append(Paragraph(pieces, role, lead, element.indent, self._wants_gap, element.folds))
        self._lead, self._wants_gap = None, role == Role.RULE

    def _end_table(self) -> None:
        rows = [[with_speech(_trimmed(cell)) for cell in row] for row in self._rows if row]
        sizes = [[sum(cell_len(text) for text, _ in cell) for cell in row] for row in rows]
        widths = [max(column) for column in zip_longest(*sizes, fillvalue=0)]
        is_narrow = sum(widths) + 2 * len(widths) <= _WIDEST_TABLE
        for row, own in zip(rows, sizes, strict=True):
            pieces = list(row[0])
            for before, cell in enumerate(row[1:]):
                pieces += [(" " * (widths[before] - own[before] + 2), "") if is_narrow else (" │ ", "dim"), *cell]
            self._add(pieces, Role.TEXT)

    def finish(self) -> list[Paragraph]:
        self.close()
        while len(self._open) > 1:
            self._close_innermost()
        self._end_paragraph(gap=False)
        return self.paragraphs


def _trimmed(pieces: Line) -> Line:
    pieces = list(dropwhile(lambda piece: not piece[0].strip("\n"), pieces))
    while pieces and not pieces[-1][0].strip():
        pieces.pop()
    if pieces:
        pieces[0] = (pieces[0][0].lstrip("\n"), pieces[0][1])
        pieces[-1] = (pieces[-1][0].rstrip(), pieces[-1][1])
    return pieces


def paragraphs_of(html: str) -> list[Paragraph]:
    """Raises TooDeepError."""
    reader = _Reader()
    # Python's parser refuses what a browser takes for a comment.
    reader.feed(re.sub(r"<!\[+", "<!", html))
    return reader.finish()
