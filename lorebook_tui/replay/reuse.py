"""Tells which generations of an earlier replay still hold after an edit, a what-if or a new message."""

from functools import cache

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prepared import PreparedEntries
from lorebook_tui.replay.text.terms import Term
from lorebook_tui.replay.timers.table import Timers


class Reuse:
    """A scan is a function of its plan, its history, its timers and the entries that it looks at."""

    def __init__(self, generations: dict[Turn, Generation], before: Chat, now: Chat) -> None:
        self._generations = generations
        self._same_messages = 0
        for old, new in zip(before.messages, now.messages, strict=False):
            if old is not new and old != new:
                break
            self._same_messages += 1
        self._edited_keys: dict[tuple[PreparedEntries, PreparedEntries], set[Term] | None] = {}
        self._are_equal_setups = cache(Setup.equals)

    def _are_equal(self, old: object, new: object) -> bool:
        if old is not new and isinstance(old, Setup) and isinstance(new, Setup):
            return self._are_equal_setups(old, new)
        return old is new or old == new

    def find(self, scan: PlannedScan, context: ScanContext, timers: Timers) -> Generation | None:
        old = self._generations.get(scan.turn)
        if (
            old is None
            or scan.turn.message > self._same_messages
            or (scan.evidence and old.context.prepared is not context.prepared)
        ):
            return None
        if old.scan is not scan and not all(map(self._are_equal, old.scan.inputs, scan.inputs)):
            return None
        pair = (old.context.prepared, context.prepared)
        if pair not in self._edited_keys:
            self._edited_keys[pair] = _edited_keys(old.context, context)
        keys = self._edited_keys[pair]
        is_carried = not (scan.evidence and scan.evidence.timers_before)
        if keys is None or (is_carried and old.timers_before is not timers and old.timers_before != timers):
            return None
        generation = old.under(scan, context)
        if (deepest := context.prepared.deepest) > max(old.context.prepared.deepest, context.settings.depth):
            deeper = context.window(scan).read_back_to(deepest)
            generation.parts_read = list(dict.fromkeys([*old.parts_read, *deeper]))
        if keys:
            if any(part.openings and any(map(part.may_hold, keys)) for part in generation.parts_read):
                return None
            segments = [part.segment for part in generation.parts_read]
            segments += [segment for part in generation.parts_read if part.possible for segment in part.possible]
            for segment in map(context.index.sweep, segments):
                if not keys.isdisjoint(segment.sure) or (segment.hinted and not keys.isdisjoint(segment.hinted)):
                    return None
        return generation


def _edited_keys(before: ScanContext, now: ScanContext) -> set[Term] | None:
    """The keys through which edited entries can enter a scan, or None if every scan may differ."""
    old, new = before.prepared, now.prepared
    if old is new:
        return set()
    edited = [item for item in old.items if item.entry not in new.by_entry]
    edited += [item for item in new.items if item.entry not in old.by_entry]
    same_order = [entry for entry in old.by_entry if entry in new.by_entry] == [
        entry for entry in new.by_entry if entry in old.by_entry
    ]
    always = {*before.always_scanned, *now.always_scanned}
    always.update(old.searched, new.searched, old.pulled, new.pulled, old.momentary, new.momentary)
    if old.macros.assigned != new.macros.assigned or (edited and new.momentary):
        return None
    if not same_order or old.levels != new.levels or not always.isdisjoint(edited):
        return None
    return {
        term for item in edited for term in (old if item.entry in old.by_entry else new).expanded[item.rank].primary
    }
