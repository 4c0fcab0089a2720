"""What the files of its time tell of one scan."""

from typing import Any, NamedTuple

from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.javascript import is_set, to_number

# A timer as SillyTavern saved it: its start, its end, whether it is protected, and the hash of its entry. Where only
# this much is known, the hash is True if it is of the entry as it then stood, and False if not.
SavedTimer = tuple[float, float, bool, float]
COMPANION, SUITE = "the companion", "World Info Suite"


class SavedTimers(NamedTuple):
    # By book and uid: the sticky timer and the cooldown timer.
    by_key: dict[str, tuple[SavedTimer | None, SavedTimer | None]]
    # The clock that their times count from.
    origin: int = 0


class Record(NamedTuple):
    """What an extension noted as a scan ran. World Info Suite notes only `active`, and in no order."""

    source: str
    active: tuple[EntryId, ...]
    # Candidates that lost their roll; and those that had luck, but were cut by the budget.
    lost: tuple[EntryId, ...] = ()
    cut: tuple[EntryId, ...] = ()
    # What each Continue of the reply was sent.
    continued: tuple[tuple[EntryId, ...], ...] = ()
    trigger: str = ""
    length: int | None = None
    timers: SavedTimers | None = None
    # The first and the last of each run of hidden messages, counted back from the reply.
    hidden: tuple[int, ...] = ()
    # How many of the newest messages the fingerprint is of, and the fingerprint.
    read: tuple[int, str] = (0, "")
    # Names the file that holds the settings, the injected texts and the names of the books' files.
    inputs: str = ""


def timers_in(metadata: dict[str, Any]) -> SavedTimers | None:
    """Those in a chat's header. None if it has no place for any."""
    stored = metadata.get("timedWorldInfo")
    if not isinstance(stored, dict):
        return None

    def timer(fields: Any) -> SavedTimer | None:
        start, end, own = (
            to_number(fields.get(name)) if isinstance(fields, dict) else None for name in ("start", "end", "hash")
        )
        return None if start is None or end is None else (start, end, is_set(fields.get("protected")), own or False)

    sticky, cooldown = (table if isinstance(table := stored.get(name), dict) else {} for name in ("sticky", "cooldown"))
    pairs = {key: (timer(sticky.get(key)), timer(cooldown.get(key))) for key in (*sticky, *cooldown)}
    return SavedTimers({key: pair for key, pair in pairs.items() if any(pair)})
