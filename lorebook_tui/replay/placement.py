"""Whether the prompt has a place for an entry that was activated."""

import re

from lorebook_tui.models.entry import FIELD_OF, Entry, Position
from lorebook_tui.models.story import Setup
from lorebook_tui.models.text import quoted

IN_THE_NOTE = (Position.NOTE_TOP, Position.NOTE_BOTTOM)
_AMONG_THE_EXAMPLES = (Position.BEFORE_EXAMPLES, Position.AFTER_EXAMPLES)
# Changing what stands here loses a provider's prompt cache.
BEFORE_THE_HISTORY = (Position.BEFORE_CARD, Position.AFTER_CARD, Position.BEFORE_EXAMPLES, Position.AFTER_EXAMPLES)


def _is_dialogue(setup: Setup, entry: Entry) -> bool:
    names = "|".join(map(re.escape, (setup.persona.name, setup.speaker.name, *setup.group_members)))
    return re.search(rf"(?m)^({names}|\{{\{{[^{{}}]*\}}\}}|<\w+>):", entry.content) is not None


def why_no_place(setup: Setup, entry: Entry) -> str | None:
    """In any generation."""
    if entry.position is None:
        return "it has no valid position"
    if entry.position in setup.missing_places:
        label = FIELD_OF["position"].type.label_of(entry.position)
        return f"its Position is {label}, but {setup.missing_places[entry.position]}"
    if entry.position in _AMONG_THE_EXAMPLES and setup.is_chat_completion and not _is_dialogue(setup, entry):
        return (
            "on a chat-completion API only dialogue reaches the examples, and no line of it starts with a "
            "speaker's name"
        )
    if entry.position in IN_THE_NOTE and setup.note.interval <= 0:
        return "it goes in the Author's Note, which is off: its Insertion Frequency is 0"
    return "its outlet has no name" if entry.position == Position.OUTLET and not entry.outlet else None


def why_no_place_now(setup: Setup, entry: Entry, is_note_due: bool) -> str | None:
    if cause := why_no_place(setup, entry):
        return cause
    if entry.position in IN_THE_NOTE and not is_note_due:
        return "it goes in the Author's Note, which is not due this turn"
    if entry.position == Position.OUTLET and entry.outlet not in setup.outlets:
        return f"no macro for the outlet {quoted(entry.outlet)} is in the settings, the card or the chat's notes"
    return None
