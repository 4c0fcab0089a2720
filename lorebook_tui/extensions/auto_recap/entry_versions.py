"""How entries differ between two snapshots, or between a snapshot and today's book."""

import re
from typing import Any, NamedTuple

from lorebook_tui.analysis.explain.explanation import ACTIVE
from lorebook_tui.analysis.views.snapshot_view import Row, SnapshotView
from lorebook_tui.extensions.auto_recap.wrapper import comparable
from lorebook_tui.models.entry import UNNAMED, Entry, texts
from lorebook_tui.models.javascript import is_set, number_or, to_text
from lorebook_tui.models.snapshot import Recorded, recorded_content

_MACRO = re.compile(r"\{\{[^{}]*(?:\{\{[^{}]*\}\}[^{}]*)*\}\}|<(?:USER|BOT|CHAR)>", re.IGNORECASE)


class Comparison(NamedTuple):
    added: list[Row]
    removed: list[Row]
    kept: list[Row]
    # With each changed field's old and new value.
    edited: list[tuple[Row, dict[str, tuple[Any, Any]]]]


def version_of(fields: Recorded) -> dict[str, Any]:
    """The fields in a form that is the same for an unedited entry, whichever list or file it was read from."""
    name = to_text(fields.get("comment")).strip()
    return {
        "name": "" if name == UNNAMED else name,
        "keys": list(texts(fields.get("key"))),
        "content": comparable(recorded_content(fields)),
        **{number: number_or(fields.get(number), 0) for number in ("sticky", "order", "position", "depth", "role")},
        **{switch: is_set(fields.get(switch)) for switch in ("constant", "vectorized")},
    }


def _could_expand_to(template: str, text: str) -> bool:
    first, *others = _MACRO.split(template)
    if not others or not text.startswith(first.rstrip()):
        return template == text
    position = len(first.rstrip())
    for piece in (piece.strip() for piece in others[:-1]):
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(others[-1].lstrip())


def edited_fields(old: Recorded, new: Recorded, today: Entry | None) -> dict[str, tuple[Any, Any]]:
    before, after = version_of(old), version_of(new)
    # An active entry is recorded with its macros expanded, perhaps differently each time.
    contents = (before["content"], after["content"])
    templates = (*contents, comparable(today.content)) if today else contents
    if any(all(_could_expand_to(template, content) for content in contents) for template in templates):
        del before["content"]
    return {name: (value, after[name]) for name, value in before.items() if value != after[name]}


def compare_views(old: SnapshotView, new: SnapshotView) -> Comparison:
    was, now = ({row.id: row for row in view.sections.get(ACTIVE, ())} for view in (old, new))
    earlier, later = ({row.id: row for rows in view.sections.values() for row in rows} for view in (old, new))
    pairs = (
        (row, edited_fields(earlier[row.id].fields, row.fields, row.entry))
        for row in later.values()
        if row.id in earlier
    )
    return Comparison(
        added=[row for row in now.values() if row.id not in was],
        removed=[row for row in was.values() if row.id not in now],
        kept=[row for row in now.values() if row.id in was],
        edited=[(row, fields) for row, fields in pairs if fields],
    )
