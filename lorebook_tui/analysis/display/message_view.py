"""One message in full: its paragraphs, with our remarks on it, its folds, and the marks on its words."""

from collections.abc import Callable, Iterable

from lorebook_tui.analysis.display.fired import places_of
from lorebook_tui.analysis.display.paragraphs import Paragraph, Role, as_stored, restyled
from lorebook_tui.analysis.display.search import search_spelling, spans_of
from lorebook_tui.analysis.display.shown import REASONING_FOLD, Display, ShownMessage
from lorebook_tui.models.chat import Kind, Turn
from lorebook_tui.models.text import count, one_line
from lorebook_tui.replay.text.terms import Term

_REMARKS = {
    Kind.NARRATOR: "A narrator's line.",
    Kind.COMMENT: "A comment, which the model is never sent.",
    Kind.NOTICE: "A notice of SillyTavern's.",
    Kind.TOOL_CALL: "A tool call.",
}


def _remark(text: str, style: str = "dim") -> Paragraph:
    return Paragraph([(text, style)], Role.REMARK, has_gap_before=False)


def paragraphs_in(display: Display, turn: Turn, *, is_stored: bool = False) -> list[Paragraph]:
    """With every fold's contents. The reasoning is a fold too."""
    message, swipe = display.chat.messages[turn.message], display.chat.swipe(turn)
    shown = ShownMessage(as_stored(swipe.text), as_stored(swipe.reasoning)) if is_stored else display.of(turn)
    found = [_remark(_REMARKS[message.kind])] if message.kind in _REMARKS else []
    if message.hidden and message.kind not in _REMARKS:
        found.append(_remark("Hidden from the model."))
    if shown.trouble:
        found.append(_remark(shown.trouble, "warn"))
    if shown.reasoning:
        title = f"Reasoning ({count(len(swipe.reasoning.split()), 'word')})"
        found.append(Paragraph([(title, "dim")], Role.SUMMARY, has_gap_before=False, folds=(REASONING_FOLD,)))
        found += (
            each._replace(
                pieces=[(text, f"{style} dim".lstrip()) for text, style in each.pieces],
                folds=(REASONING_FOLD, *(-fold for fold in each.folds)),
            )
            for each in _joined_on(shown.reasoning)
        )
    found += shown.text if shown.reasoning else _joined_on(shown.text)
    found += [_remark(f"Attached: {one_line(file.name or 'a file', 80)}") for file in message.extras.files]
    found += [_remark(count(message.extras.media, "picture"))] if message.extras.media else []
    return found or [_remark("(empty)")]


def _joined_on(paragraphs: list[Paragraph]) -> list[Paragraph]:
    return [each._replace(has_gap_before=False) for each in paragraphs[:1]] + paragraphs[1:]


def unfolded(paragraphs: Iterable[Paragraph], is_open: Callable[[int], bool]) -> list[Paragraph]:
    """Without what is in a closed fold. A summary gets a sign, and what is in its fold is set in."""
    found = []
    for each in paragraphs:
        around = each.folds[:-1] if each.role == Role.SUMMARY else each.folds
        if not each.folds:
            found.append(each)
        elif all(map(is_open, around)):
            margin, sign = "  " * len(around), ""
            if each.role == Role.SUMMARY:
                sign = "▾ " if is_open(each.folds[-1]) else "▸ "
            pieces = each.pieces or ([("Details", "dim")] if sign else [])
            found.append(each._replace(pieces=pieces, lead=margin + each.lead + sign, indent=margin + each.indent))
    return found


def marked(paragraph: Paragraph, terms: Iterable[Term], wanted: str) -> Paragraph:
    """`terms` are keys that fired, and `wanted` is a search in `search_spelling`."""
    if paragraph.role in (Role.RULE, Role.REMARK):
        return paragraph
    text = paragraph.text
    pieces = restyled(paragraph.pieces, [span for term in terms for span in places_of(term, text)], "fired")
    return paragraph._replace(pieces=restyled(pieces, spans_of(wanted, text), "mark") if wanted else pieces)


def folds_with(paragraphs: Iterable[Paragraph], wanted: str) -> set[int]:
    """The folds that must be open for a search's hits to be seen."""
    return {fold for each in paragraphs if each.folds and wanted in search_spelling(each.text) for fold in each.folds}
