"""Causes that both `why` and `check` name. Each is worded here alone, so the two cannot disagree."""

import re
from collections.abc import Iterable

from lorebook_tui.analysis.views.prompt import position_label
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.extensions.unmodelled import is_sentence
from lorebook_tui.models.entry import Entry, Position
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation

_JOINERS = re.compile(r"[，、；,]|(?<=\w); (?=\w)")


def keys_joined_in(key: str) -> list[str]:
    """Empty unless it looks like a list that was stored as one key."""
    if not _JOINERS.search(key) or looks_like_regex(key) or is_sentence(key) or "{{" in key:
        return []
    parts = list(filter(None, map(trim, _JOINERS.split(key))))
    is_list = len(parts) > 1 and all(len(part.split()) <= 3 and (part.isascii() or len(part) <= 12) for part in parts)
    return parts if is_list and not any(part.isdecimal() for part in parts) else []


def with_keys_split(entry: Entry, name: str, keys: Iterable[str]) -> Change:
    return make_change(entry, name, [part for key in keys for part in keys_joined_in(key) or [key]])


def outlet_trouble(context: ScanContext, entry: Entry) -> str | None:
    if holder := context.late_outlet(entry):
        return (
            f"Its outlet's macro is in {holder}. Entries and card fields are expanded before outlets are "
            "filled, so its text arrives one generation late. Put the macro in a prompt instead."
        )
    is_wanted = entry.outlet and (entry.outlet in context.setup.outlets or context.holder_of_outlet(entry.outlet))
    if is_wanted and entry.position != Position.OUTLET:
        return (
            f"It has the Outlet Name {quoted(entry.outlet)}, but its Position is {position_label(entry)}, so that "
            "outlet stays empty. Set its Position to Outlet."
        )
    return None


def cure_for_a_cut(generation: Generation, entry: Entry) -> str:
    """Order counts only among the entries of books of one kind."""
    setup = generation.context.setup
    firsts = {setup.chat_book: "chat's", setup.persona.book: "persona's"}
    ahead = {other.book for other in generation.active}
    if entry.book not in firsts and ahead and ahead <= firsts.keys():
        book = min(ahead)
        return (
            f"The {firsts[book]} own book, {quoted(book)}, goes first whatever the Order: shorten that, or raise "
            f"Context %."
        )
    return "Raise Context % or its Order, or cut what wastes the room."
