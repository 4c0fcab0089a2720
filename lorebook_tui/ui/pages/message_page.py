"""A message in full, with the words that a search or a key found in it marked."""

from lorebook_tui.analysis.display.message_view import folds_with, marked, paragraphs_in, unfolded
from lorebook_tui.analysis.display.paragraphs import Role
from lorebook_tui.analysis.display.search import Where, search_spelling, where_in
from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.views.cells import CAME, STAYED, UNSURE, WAITING, WENT, Event
from lorebook_tui.models.chat import Chat, Kind, Turn
from lorebook_tui.models.text import Line
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.ui.look import SCENE_ICON
from lorebook_tui.ui.place import Place

# The pane is small, and the reader has the rest.
_MOST_PARAGRAPHS = 200
_SIGNS = {
    CAME: ("+ ", "bold good"), WENT: ("- ", "bold bad"), STAYED: ("= ", "pin"), WAITING: ("~ ", "key"),
    UNSURE: ("? ", "bold warn"),
}  # fmt: skip


def message_title(chat: Chat, place: Place) -> str:
    message = chat.messages[place.message]
    if place.on_scene and message.scene:
        return f"{SCENE_ICON} {message.scene.name or 'Scene break'}"
    swipe = message.chosen if place.swipe is None else place.swipe
    parts = [f"#{message.number} {message.name[:24]}"]
    if len(message.swipes) > 1:
        parts.append(f"← swipe {swipe + 1}/{len(message.swipes)} →{' chosen' if swipe == message.chosen else ''}")
    if message.kind not in (Kind.USER, Kind.REPLY):
        parts.append(message.kind.value)
    return " · ".join([*parts, "hidden"] if message.hidden else parts)


def message_page(display: Display, place: Place, search: str, explanation: Explanation | None) -> list[Line]:
    message = display.chat.messages[place.message]
    if place.on_scene and message.scene:
        return [[(f"This scene ends with #{message.number}.", "dim")], [(message.scene.summary, "")]]
    turn, wanted = Turn(message.number, message.chosen if place.swipe is None else place.swipe), search_spelling(search)
    where = where_in(display, turn, wanted) if wanted else None
    paragraphs = paragraphs_in(display, turn, is_stored=where == Where.STORED)
    is_open = (folds_with(paragraphs, wanted) if where is not None else set()).__contains__
    hits = explanation.quotable_hits() if explanation else ()
    terms = [hit.term for hit in hits if hit.part and hit.part.source == MESSAGE and hit.part.message == message.number]
    page: list[Line] = [[("As stored, since SillyTavern does not show these words:", "warn")]] * (where == Where.STORED)
    for paragraph in unfolded(paragraphs, is_open)[:_MOST_PARAGRAPHS]:
        pieces = [("─" * 12, "dim")] if paragraph.role == Role.RULE else marked(paragraph, terms, wanted).pieces
        page += [[]] * paragraph.has_gap_before + [[(paragraph.lead, "dim"), *pieces]]
    return page


def step_page(events: list[Event]) -> list[Line]:
    lines: list[Line] = [
        [_SIGNS[event.kind], (event.entry.name[:60], "bold"), (f" {event.text}", "")]
        for event in events
        if not event.is_routine
    ]
    return lines or [[("Nothing changed.", "dim")]]
