"""Looks for a term that can span parts, when it is not certain which recursion texts there are or in what order."""

from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.terms import Segment, Term
from lorebook_tui.replay.truth import MAYBE, NO, YES, Truth, between


def find_in_pieces(
    term: Term, start: Segment, pieces: list[tuple[str, bool]], index: KeyIndex, has_gaps: bool
) -> Truth:
    """`start` surely opens the scanned text. Each piece follows it somewhere, surely or possibly.

    With `has_gaps`, some pieces may instead stand inside the others, in place of a macro.
    """
    shape = term.shape
    at_start = start.holds(term)
    if at_start == YES and not shape.watches_end:
        return YES
    best = min(at_start, MAYBE)
    is_self_contained = not shape.watches_end and not (shape.crosses_lines and shape.watches_context)
    for text, is_sure in pieces:
        # Only the first text of a pass has the marker before it.
        truths = [index.segment(prefix + text).holds(term) for prefix in ("\n", "\n\x01")]
        best = max(best, between(is_sure and is_self_contained and min(truths) == YES, max(truths) != NO))
    if best != NO or not shape.crosses_lines:
        return best
    # It could still match across a seam.
    reaches_start = shape.sees_marker or shape.watches_context or has_gaps
    texts = [start.text] if reaches_start else []
    texts += [text for text, _ in pieces]
    return MAYBE if shape.allows("\n".join(texts)) else NO
