"""A message as styled paragraphs, which every screen and the command draw from."""

import re
from collections import deque
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from lorebook_tui.models.text import Line

_SPEECH = re.compile('"[^"\n]*"|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|『[^』\n]*』|＂[^＂\n]*＂')
# Wrapping is slow on a very long paragraph, so a longer text is cut into several.
_LONGEST = 4000


class Span(NamedTuple):
    start: int
    end: int


class Role(Enum):
    TEXT = auto()
    # The line that stands for a fold. What is in the fold follows it.
    SUMMARY = auto()
    RULE = auto()
    # Our own words, such as the name of a picture.
    REMARK = auto()


class Paragraph(NamedTuple):
    # The text need not be safe yet, and can hold line breaks.
    pieces: Line
    role: Role = Role.TEXT
    # What stands before its first line, such as a bullet, and before the others.
    lead: str = ""
    indent: str = ""
    has_gap_before: bool = True
    # The folds that it is in, the outermost first. A summary is in its own fold too.
    folds: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.pieces])


def restyled(pieces: Line, spans: Iterable[Span], style: str) -> Line:
    """The pieces with one more style on the spans of their joined text."""
    waiting, found, done = deque(sorted(spans)), [], 0
    if not waiting:
        return pieces
    for text, own in pieces:
        at = 0
        while waiting and waiting[0].start < done + len(text):
            start, end = max(waiting[0].start - done, at), min(waiting[0].end - done, len(text))
            if start < end:
                found += [(text[at:start], own), (text[start:end], f"{own} {style}".lstrip())]
                at = end
            if waiting[0].end > done + len(text):
                break
            waiting.popleft()
        found.append((text[at:], own))
        done += len(text)
    return [piece for piece in found if piece[0]]


def with_speech(pieces: Line) -> Line:
    """Speech in quotation marks has a colour of its own, though not in code."""
    text = "".join([" " * len(own) if "code" in style else own for own, style in pieces])
    return restyled(pieces, (Span(*found.span()) for found in _SPEECH.finditer(text)), "speech")


def as_stored(text: str, folds: tuple[int, ...] = ()) -> list[Paragraph]:
    found, start = [], 0
    while start < len(text):
        end = start + _LONGEST
        cut = next((at for sign in "\n " if end < len(text) and (at := text.rfind(sign, start + 1, end)) > 0), None)
        found.append(Paragraph([(text[start : cut or end], "")], has_gap_before=not start, folds=folds))
        start = cut + 1 if cut else end
    return found


def plain_text(paragraphs: Iterable[Paragraph]) -> str:
    """The words with every fold open, and without our own remarks."""
    texts = [
        "\n" * each.has_gap_before + each.lead + each.text.replace("\n", f"\n{each.indent}")
        for each in paragraphs
        if each.role in (Role.TEXT, Role.SUMMARY) and each.pieces
    ]
    return "\n".join(texts).strip("\n")
