"""A message in full, with the words that a search or a key found in it marked."""

import re

from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.views.cells import CAME, STAYED, UNSURE, WAITING, WENT, Event
from lorebook_tui.models.chat import Chat, Kind
from lorebook_tui.models.text import Line
from lorebook_tui.replay.text.parts import MESSAGE
from lorebook_tui.ui.look import SCENE_ICON
from lorebook_tui.ui.place import Place

_MOST_MARKS = 200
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


def message_page(chat: Chat, place: Place, search: str, explanation: Explanation | None) -> list[Line]:
    message = chat.messages[place.message]
    if place.on_scene and message.scene:
        return [[(f"This scene ends with #{message.number}.", "dim")], [(message.scene.summary, "")]]
    text = message.text if place.swipe is None else message.swipes[place.swipe].text
    found = re.finditer(re.escape(search), text, re.IGNORECASE) if search else ()
    spans = [match.span() for match, _ in zip(found, range(_MOST_MARKS), strict=False)]
    for hit in explanation.quotable_hits() if explanation else ():
        if hit.part and hit.part.source == MESSAGE and hit.part.message == message.number:
            spans += filter(None, [hit.term.locate(text)])
    line: Line = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            line += [(text[done:start], ""), (text[start:end], "mark")]
            done = end
    return [[*line, (text[done:], "")]] if text else [[("(empty)", "dim")]]


def step_page(events: list[Event]) -> list[Line]:
    lines: list[Line] = [
        [_SIGNS[event.kind], (event.entry.name[:60], "bold"), (f" {event.text}", "")]
        for event in events
        if not event.is_routine
    ]
    return lines or [[("Nothing changed.", "dim")]]
