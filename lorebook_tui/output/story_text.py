"""A chat as one text, for the reader and for `read`."""

from collections.abc import Iterable
from typing import Any

from lorebook_tui.analysis.display.fired import display_of, fired_in, movements_at
from lorebook_tui.analysis.display.message_view import marked, paragraphs_in, unfolded
from lorebook_tui.analysis.display.paragraphs import Role, plain_text
from lorebook_tui.analysis.explain.timer_status import pin_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import Line, one_line
from lorebook_tui.output.json_output import FORMAT
from lorebook_tui.output.page import Page
from lorebook_tui.replay.answers.basis import ESTIMATED

_MOST_NAMED = 4


def heading_of(chat: Chat, turn: Turn) -> Line:
    message = chat.messages[turn.message]
    name_style = "bold dim" if message.hidden else "bold key" if message.is_user else "bold"
    swipes = f"  {turn.swipe + 1}/{len(message.swipes)}" if len(message.swipes) > 1 else ""
    return [(f"#{message.number} ", "dim"), (one_line(message.name, 40), name_style), (swipes, "key")]


def lore_of(inspection: Inspection, turn: Turn) -> Line:
    """The entries that came, were held and went at a reply. It is empty for any other message."""
    generation = inspection.replay.by_turn.get(turn)
    if generation is None:
        return []
    came, held, went = movements_at(inspection, generation)
    dropped = inspection.outline(generation).dropped

    def named(entry: Entry) -> str:
        return one_line(entry.name, 40) + " (not sent)" * (entry in dropped)

    groups = (
        ("+", "good", list(map(named, came))),
        ("📌", "pin", [f"{named(each)} {pin_of(generation, each).amount}/{each.sticky}" for each in held]),
        ("?", "warn", list(map(named, generation.uncertain))),
        ("-", "bad", [one_line(each.name, 40) for each in went]),
    )
    line = [(f"  {sign} {_few(names)}", style) for sign, style, names in groups if names]
    is_estimated = inspection.bases.mark_of(generation) == ESTIMATED
    return [*line, ("  (estimated)", "dim")] if line and is_estimated else line


def _few(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def print_story(inspection: Inspection, turns: Iterable[Turn], *, is_stored: bool) -> None:
    page, display = Page(), display_of(inspection)
    for place, turn in enumerate(turns):
        if place:
            page.line()
        page.wrapped([*heading_of(inspection.chat, turn), *lore_of(inspection, turn)], indent="  ")
        terms = [each.term for each in fired_in(inspection, turn)] if page.is_terminal else []
        for paragraph in unfolded(paragraphs_in(display, turn, is_stored=is_stored), lambda fold: True):
            if paragraph.has_gap_before:
                page.line()
            pieces = [("─" * 24, "dim")] if paragraph.role == Role.RULE else marked(paragraph, terms, "").pieces
            page.wrapped(pieces, paragraph.lead, paragraph.indent)
    page.flush()


def read_document(inspection: Inspection, turns: Iterable[Turn], *, is_stored: bool) -> dict[str, Any]:
    display, messages = display_of(inspection), []
    for turn in turns:
        message, swipe, shown = inspection.chat.messages[turn.message], inspection.chat.swipe(turn), display.of(turn)
        text, reasoning = plain_text(shown.text), plain_text(shown.reasoning)
        visible = "\n".join((message.name, text, reasoning))
        fired = {
            (each.entry.id, words): {
                "world": each.entry.book,
                "uid": each.entry.uid,
                "words": words,
                "shown": each.term.locate(visible) is not None,
            }
            for each in fired_in(inspection, turn)
            if (words := each.words)
        }
        messages.append(
            {
                "message": turn.message,
                "swipe": turn.swipe,
                "swipes": len(message.swipes),
                "name": message.name,
                "is_user": message.is_user,
                "hidden": message.hidden,
                "text": swipe.text if is_stored else text,
                "reasoning": swipe.reasoning if is_stored else reasoning,
                "fired": list(fired.values()),
                **({"trouble": shown.trouble} if shown.trouble else {}),
            }
        )
    return {"format": FORMAT, "messages": messages}
