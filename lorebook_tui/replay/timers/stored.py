"""Timers that SillyTavern saved: in a chat's header, in a backup or in a record."""

import struct
from functools import lru_cache

from lorebook_tui.models.entry import Entry
from lorebook_tui.models.evidence import SavedTimer, SavedTimers
from lorebook_tui.models.javascript import stringify, utf16
from lorebook_tui.models.setup import Wrapper
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.timers.running import IDLE_SLOT, STICKY_TIMER, Slot, Timer
from lorebook_tui.replay.timers.table import KnownSlot, Timers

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


def entry_hash(entry: Entry, wrapper: Wrapper | None) -> int:
    as_scanned = {"decorators": entry.decorators, "content": wrapper.wrap(entry) if wrapper else entry.content}
    return cyrb53(stringify({"uid": entry.uid, "world": entry.book, **entry.fields, **as_scanned}))


def is_of(timer: SavedTimer, entry: Entry, context: ScanContext) -> bool:
    """Whether the timer was made for this version of the entry."""
    if isinstance(timer.hash, bool):
        return timer.hash
    book = context.shelf.books.get(entry.book)
    return bool(book and book.stand_in) or timer.hash == entry_hash(entry, context.setup.wrapper)


def restored(saved: SavedTimers | None, context: ScanContext) -> Timers:
    if saved is None:
        return Timers()
    known, entries = context.saved_slots, context.shelf.by_timer_key
    slots: dict[str, KnownSlot] = {}
    for timer in saved.timers:
        if (key := timer.key) in entries:
            step = slots.get(key, IDLE_SLOT), timer
            slots[key] = known.get(step) or known.setdefault(step, _with_timer(*step, context))
    return Timers(slots, saved.origin)


def _with_timer(slot: Slot, saved: SavedTimer, context: ScanContext) -> KnownSlot:
    entry = context.shelf.by_timer_key[saved.key]
    # The timer of another version has no effect, yet blocks a new one until its end.
    owner = entry if is_of(saved, entry, context) else Entry(entry.book, entry.uid, {})
    timer, (sticky, cooldown) = Timer(owner, saved.start, saved.end, saved.protected), slot.states[0]
    return KnownSlot(Slot(((timer, cooldown) if saved.table == STICKY_TIMER else (sticky, timer),)))
