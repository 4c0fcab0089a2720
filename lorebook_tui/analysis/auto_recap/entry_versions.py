"""How an entry differs between two snapshots, or between a snapshot and today's book."""

from typing import Any

from lorebook_tui.loading.extensions.auto_recap import comparable
from lorebook_tui.models.entry import UNNAMED, Entry
from lorebook_tui.replay.text.macro_syntax import outside_macros

_COMPARED = ("sticky", "order", "position", "depth", "role", "constant", "vectorized")


def _version(entry: Entry) -> dict[str, Any]:
    """The fields in a form that is the same for an unedited entry, whichever list or file it was read from."""
    name = entry.comment.strip()
    return {
        "name": "" if name == UNNAMED else name,
        "keys": list(entry.keys),
        "content": comparable(entry.content),
        **{attribute: getattr(entry, attribute) or 0 for attribute in _COMPARED},
    }


def _could_expand_to(template: str, text: str) -> bool:
    first, *others = outside_macros(template)
    if not others or not text.startswith(first.rstrip()):
        return template == text
    position = len(first.rstrip())
    for piece in (piece.strip() for piece in others[:-1]):
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(others[-1].lstrip())


def edited_fields(old: Entry, new: Entry, today: Entry | None) -> dict[str, tuple[Any, Any]]:
    before, after = _version(old), _version(new)
    # An active entry is recorded with its macros expanded, perhaps differently each time.
    contents = (before["content"], after["content"])
    templates = (*contents, comparable(today.content)) if today else contents
    if any(all(_could_expand_to(template, content) for content in contents) for template in templates):
        del before["content"]
    return {name: (value, after[name]) for name, value in before.items() if value != after[name]}
