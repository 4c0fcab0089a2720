"""Finds Auto-Recap's snapshots in a message, and reads one again when it is shown."""

from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.chats.records import FILE_CHANGED, RecordSource
from lorebook_tui.loading.files.json_text import NotJsonError, as_object, check_nesting, dig, objects, parse
from lorebook_tui.models.chat import Message, Scene, StoredSnapshot, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import is_set, to_text
from lorebook_tui.models.snapshot import ACTIVE_LIST, INACTIVE_LIST, Recorded, Snapshot, recorded_id


class _Locator(NamedTuple):
    path: Path
    record: RecordSource
    # An index into `swipe_info`, "extra" for the message's own, or "scene".
    place: int | str
    expected: tuple[EntryId, ...] | None

    def read(self) -> Snapshot:
        record = as_object(self.record.read())
        snapshot = _scene_scan(record) if self.place == "scene" else _snapshot_in(_extra(record, self.place))
        if snapshot is None or _active_ids(snapshot) != self.expected:
            raise InputError(FILE_CHANGED, self.path)
        try:
            check_nesting(snapshot.entries)
        except InputError as error:
            raise InputError(error.cause, self.path) from None
        return snapshot


class SnapshotFinder:
    """Summarises the snapshots of one chat. Equal ids are shared, as thousands of snapshots repeat them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._ids: dict[tuple[Any, Any], EntryId] = {}

    def in_extra(
        self, record: dict[str, Any], place: int | str, number: int, source: RecordSource
    ) -> StoredSnapshot | None:
        return self._summarise(_snapshot_in(_extra(record, place)), place, number, source)

    def scene(self, record: dict[str, Any], number: int, source: RecordSource) -> Scene | None:
        memory = _recap_memory(record)
        if not memory or not is_set(memory.get("scene_break")) or memory.get("scene_break_visible") is False:
            return None
        recap = to_text(memory.get("scene_recap_memory")) or to_text(memory.get("scene_break_recap"))
        recap = _readable(recap)
        scan = self._summarise(_scene_scan(record), "scene", number, source)
        return Scene(to_text(memory.get("scene_break_name")), recap, scan)

    def _summarise(
        self, snapshot: Snapshot | None, place: int | str, number: int, source: RecordSource
    ) -> StoredSnapshot | None:
        if snapshot is None:
            return None
        active = None if snapshot.active is None else tuple(map(self._id_of, snapshot.active))
        return StoredSnapshot(number, active, _Locator(self._path, source, place, active))

    def _id_of(self, recorded: Recorded) -> EntryId:
        spelled = (recorded.get("world"), recorded.get("uid"))
        try:
            return self._ids.get(spelled) or self._ids.setdefault(spelled, recorded_id(recorded))
        except TypeError:
            # A list or an object in place of the book or the uid.
            return recorded_id(recorded)


def _readable(recap: str) -> str:
    """A recap is often JSON with the text under "recap"."""
    try:
        return to_text(dig(parse(recap.encode("utf-8", "replace")), "recap")) or recap
    except (NotJsonError, InputError):
        return recap


def holds_snapshot(extra: dict[str, Any]) -> bool:
    return ACTIVE_LIST in extra or INACTIVE_LIST in extra


def _active_ids(snapshot: Snapshot) -> tuple[EntryId, ...] | None:
    return None if snapshot.active is None else tuple(map(recorded_id, snapshot.active))


def _extra(record: dict[str, Any], place: int | str) -> dict[str, Any]:
    if isinstance(place, str):
        return as_object(record.get("extra"))
    infos = record.get("swipe_info")
    return as_object(dig(infos[place], "extra")) if isinstance(infos, list) and place < len(infos) else {}


def _snapshot_in(extra: dict[str, Any]) -> Snapshot | None:
    active, inactive = (
        objects(extra[name]) if isinstance(extra.get(name), list) else None for name in (ACTIVE_LIST, INACTIVE_LIST)
    )
    return None if active is None and inactive is None else Snapshot(active, inactive)


def _recap_memory(record: dict[str, Any]) -> dict[str, Any]:
    extra = as_object(record.get("extra"))
    return as_object(extra.get("auto_recap_memory") or extra.get("auto_summarize_memory"))


def _scene_scan(record: dict[str, Any]) -> Snapshot | None:
    memory = _recap_memory(record)
    versions = memory.get("scene_recap_metadata")
    if isinstance(versions, list):
        versions = {str(index): version for index, version in enumerate(versions)}
    version = dig(versions, to_text(memory.get("scene_recap_current_index")) or "0")
    active, whole_book = objects(dig(version, "entries")), objects(dig(version, "allEntries"))
    # Both lists stay empty until the extension's queued work has finished.
    if not active and not whole_book:
        return None
    active_ids = set(map(recorded_id, active))
    return Snapshot(active, [entry for entry in whole_book if recorded_id(entry) not in active_ids])


def snapshots_by_turn(messages: list[Message]) -> dict[Turn, StoredSnapshot]:
    """The extension picks its target before the user's text is added.

    So the snapshot of a first swipe usually lands on the user's message. One on the reply as well was left by a
    later Continue.
    """
    found: dict[Turn, StoredSnapshot] = {}
    waiting: Message | None = None
    for message in messages:
        for index, swipe in enumerate(message.swipes):
            if swipe.snapshot:
                found[Turn(message.number, index)] = swipe.snapshot
        if message.is_user:
            waiting = message
        elif waiting and message.swipes[0].generated:
            if waiting.swipes[waiting.chosen].snapshot:
                found[Turn(message.number, 0)] = found.pop(Turn(waiting.number, waiting.chosen))
            waiting = None
    return dict(sorted(found.items()))
