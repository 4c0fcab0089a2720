"""The timers that a chat's header keeps."""

import struct
from functools import lru_cache
from itertools import chain
from typing import Any

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import is_set, stringify, to_number, utf16
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.replay.timers.running import Slot, Timer
from lorebook_tui.replay.timers.table import Timers

TABLES = ("sticky", "cooldown")


_WORD = 0xFFFFFFFF


@lru_cache(maxsize=512)
def cyrb53(text: str) -> int:
    first, second = 0xDEADBEEF, 0x41C6CE57
    for (unit,) in struct.iter_unpack("<H", utf16(text)):
        first = (first ^ unit) * 2654435761 & _WORD
        second = (second ^ unit) * 1597334677 & _WORD

    def mix(one: int, other: int) -> int:
        return ((one ^ one >> 16) * 2246822507 ^ (other ^ other >> 13) * 3266489909) & _WORD

    first = mix(first, second)
    return (mix(second, first) & 0x1FFFFF) << 32 | first


def entry_hash(entry: Entry, setup: Setup) -> int:
    as_scanned = {"decorators": entry.decorators, "content": setup.content_of(entry)}
    return cyrb53(stringify({"uid": entry.uid, "world": entry.book, **entry.fields, **as_scanned}))


def stored_tables(chat: Chat) -> list[dict[str, Any]] | None:
    stored = chat.metadata.get("timedWorldInfo")
    if not isinstance(stored, dict):
        return None
    return [table if isinstance(table := stored.get(name), dict) else {} for name in TABLES]


def stored_timers(story: Story) -> Timers:
    """As the next reply will find them."""
    tables = stored_tables(story.chat) or []
    entries = {entry.timer_key: entry for entry in story.entries.values()} if any(tables) else {}

    def timer(key: str, record: Any) -> Timer | None:
        start, end = (to_number(record.get(name)) if isinstance(record, dict) else None for name in ("start", "end"))
        if start is None or end is None:
            return None
        entry = entries[key]
        is_own = story.books[entry.book].stand_in or to_number(record.get("hash")) == entry_hash(entry, story.setup)
        # The timer of an earlier version has no effect, yet blocks a new one until its end.
        owner = entry if is_own else Entry(entry.book, entry.uid, {})
        return Timer(owner, start, end, is_set(record.get("protected")))

    states = {
        key: (timer(key, tables[0].get(key)), timer(key, tables[1].get(key)))
        for key in chain(*tables)
        if key in entries
    }
    return Timers.of({key: Slot((state,)) for key, state in states.items() if any(state)})
