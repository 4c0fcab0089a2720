"""A snapshot: the active and inactive entries of one generation, as a chat records them and as we export them."""

from typing import Any, NamedTuple

from lorebook_tui.models.entry import UNNAMED, Entry, EntryId, entry_id, to_uid
from lorebook_tui.models.javascript import to_text

ACTIVE_LIST, INACTIVE_LIST = "activeLorebookEntries", "inactiveLorebookEntries"
SNAPSHOT_FIELDS = (
    "comment", "uid", "world", "key", "position", "depth", "order", "role",
    "constant", "vectorized", "sticky", "strategy", "content",
)  # fmt: skip

# One entry of a snapshot, exactly as saved.
Recorded = dict[str, Any]


class Snapshot(NamedTuple):
    """A list that is None was not recorded, which is not the same as empty."""

    active: list[Recorded] | None
    inactive: list[Recorded] | None

    @property
    def entries(self) -> list[Recorded]:
        return [*(self.active or ()), *(self.inactive or ())]


def recorded_id(recorded: Recorded) -> EntryId:
    return entry_id(to_text(recorded.get("world")).removesuffix(".json"), to_uid(recorded.get("uid"), "?"))


def as_recorded(entry: Entry) -> Recorded:
    """A book's entry in the thirteen fields of a snapshot."""
    own = {
        "comment": entry.comment or UNNAMED,
        "uid": entry.uid,
        "world": entry.book,
        "key": list(entry.keys),
        "constant": entry.constant,
        "vectorized": entry.vectorized,
        "sticky": entry.sticky,
        "strategy": entry.strategy,
        "content": entry.content,
    }
    return {name: own[name] if name in own else entry.fields.get(name) for name in SNAPSHOT_FIELDS}
