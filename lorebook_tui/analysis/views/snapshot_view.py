"""What the entry panel shows: a recorded snapshot, a replayed one, or a scene's scan."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from lorebook_tui.analysis.auto_recap.entry_versions import edited_fields
from lorebook_tui.analysis.explain.auto_recap import countdown_pin
from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN
from lorebook_tui.analysis.explain.timer_status import Pin, pin_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.loading.extensions.auto_recap import recorded_entry
from lorebook_tui.models.chat import Chat, StoredSnapshot, Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.snapshot import Recorded, as_recorded, recorded_id
from lorebook_tui.models.story import Story
from lorebook_tui.replay.answers.basis import RECORDED, REPLAYED
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.tokens import TokenCounter

SCENE = "scene"
NOT_SCANNED, NOT_ON_THE_LIST, OUTSIDE_THE_SCAN = "not scanned", "not on the list", "outside the scan"


@dataclass
class Row:
    id: EntryId
    section: str
    # The entry in today's books, and its copy in the snapshot; at least one is there.
    entry: Entry | None
    recorded: Recorded | None = None

    @property
    def fields(self) -> Recorded:
        if self.recorded is None:
            assert self.entry
            return as_recorded(self.entry)
        return self.recorded

    @cached_property
    def shown(self) -> Entry:
        """The entry as the snapshot has it, or else as the book does."""
        if self.recorded is not None:
            return recorded_entry(self.recorded)
        assert self.entry
        return self.entry

    @property
    def name(self) -> str:
        return self.shown.name

    @property
    def strategy(self) -> str:
        return self.shown.strategy if self.recorded is None else to_text(self.recorded.get("strategy"))

    def matches(self, words: list[str]) -> bool:
        return self.shown.has_words(words)


@dataclass
class SnapshotView:
    turn: Turn
    source: str
    # A section is absent when its list was not recorded.
    sections: dict[str, list[Row]]
    stored_on: int | None = None
    # Both None until the replay is ready, and for a snapshot without a generation.
    inspection: Inspection | None = None
    generation: Generation | None = None
    # The active entries of the snapshot before, under the same source.
    before: frozenset[EntryId] | None = None
    not_sent: frozenset[EntryId] = field(default_factory=frozenset)
    not_recorded: frozenset[EntryId] = field(default_factory=frozenset)

    def rows_in(self, section: str) -> list[Row]:
        """The rows of one of a snapshot's lists. An entry that was sent outside the scan is still inactive."""
        return [
            *self.sections.get(section, ()),
            *(self.sections.get(OUTSIDE_THE_SCAN, ()) if section == INACTIVE else ()),
        ]

    @property
    def title(self) -> str:
        """On screen, "recorded" is kept for a record of the scan itself."""
        return "Auto-Recap's list" if self.source == RECORDED else self.source

    def is_new(self, row: Row) -> bool:
        return row.section == ACTIVE and self.before is not None and row.id not in self.before

    def has_left(self, row: Row) -> bool:
        return row.section in (INACTIVE, NOT_SCANNED) and self.before is not None and row.id in self.before

    def pin(self, row: Row) -> Pin | None:
        total = row.shown.sticky
        if total <= 0:
            return None
        if row.entry and self.inspection and self.generation:
            if self.source == REPLAYED:
                return pin_of(self.generation, row.entry)
            if row.section == ACTIVE and row.entry.sticky == total:
                return countdown_pin(self.inspection, self.generation, row.entry) or Pin(total)
        return Pin(total)

    def tokens(self, section: str, inspection: Inspection) -> int:
        rows = self.rows_in(section)
        if self.source == REPLAYED and self.generation:
            return self.generation.context.tokens([row.entry for row in rows if row.entry])
        counter = self.counter(inspection)
        return sum(counter.count(to_text(row.fields.get("content"))) for row in rows)

    def counter(self, inspection: Inspection) -> TokenCounter:
        return self.generation.context.counter if self.generation else inspection.replay.counter


def default_source(chat: Chat, turn: Turn) -> str:
    return RECORDED if turn in chat.snapshots else REPLAYED


def _stored_sections(story: Story, stored: StoredSnapshot) -> dict[str, list[Row]]:
    snapshot = stored.source.read()
    return {
        section: [Row(entry_id := recorded_id(item), section, story.entries.get(entry_id), item) for item in items]
        for section, items in ((ACTIVE, snapshot.active), (INACTIVE, snapshot.inactive))
        if items is not None
    }


def scene_view(story: Story, scan: StoredSnapshot) -> SnapshotView:
    return SnapshotView(Turn(scan.message, 0), SCENE, _stored_sections(story, scan), scan.message)


def recorded_view(story: Story, turn: Turn, inspection: Inspection | None) -> SnapshotView:
    recorded = story.chat.snapshots
    view = SnapshotView(turn, RECORDED, _stored_sections(story, recorded[turn]), recorded[turn].message)
    turns = list(recorded)
    position = bisect_left(turns, turn)
    earlier = recorded[turns[position - 1]].active if position else ()
    view.before = None if earlier is None else frozenset(earlier)
    if inspection and turn in inspection.replay.by_turn:
        _cross_check(view, inspection)
        # A uid collision can leave an entry that was sent in neither list.
        listed = {row.id for rows in view.sections.values() for row in rows}
        if unlisted := [entry_id for entry_id in view.not_recorded if entry_id not in listed]:
            section = "sent, in neither list"
            view.sections[section] = [Row(entry_id, section, story.entries[entry_id]) for entry_id in unlisted]
    listed = {row.id for rows in view.sections.values() for row in rows}
    others = (entry for entry in story.entries.values() if entry.id not in listed)
    view.sections[NOT_ON_THE_LIST] = [Row(entry.id, NOT_ON_THE_LIST, entry) for entry in others]
    return view


def replayed_view(inspection: Inspection, turn: Turn) -> SnapshotView:
    generation = inspection.generation(turn)
    listed = generation.context.listed
    added = inspection.outline(generation).added
    taken = {entry.id for entry in (*generation.active, *generation.uncertain, *added)}
    others = [entry for entry in generation.entries.values() if entry.id not in taken]
    members = {
        ACTIVE: list(generation.active),
        UNCERTAIN: list(generation.uncertain),
        OUTSIDE_THE_SCAN: added,
        INACTIVE: [entry for entry in others if entry in listed],
        NOT_SCANNED: [entry for entry in others if entry not in listed],
    }
    sections = {section: [Row(entry.id, section, entry) for entry in entries] for section, entries in members.items()}
    view = SnapshotView(turn, REPLAYED, sections)
    previous = inspection.previous(turn)
    view.before = frozenset(entry.id for entry in previous.active) if previous else frozenset()
    _cross_check(view, inspection)
    return view


def _cross_check(view: SnapshotView, inspection: Inspection) -> None:
    view.inspection = inspection
    view.generation = inspection.generation(view.turn)
    view.not_sent = frozenset(inspection.recorded_not_sent(view.generation))
    view.not_recorded = frozenset(inspection.sent_not_recorded(view.generation))


class SnapshotComparison(NamedTuple):
    added: list[Row]
    removed: list[Row]
    kept: list[Row]
    # With each changed field's old and new value.
    edited: list[tuple[Row, dict[str, tuple[Any, Any]]]]


def compare_views(old: SnapshotView, new: SnapshotView) -> SnapshotComparison:
    was, now = ({row.id: row for row in view.sections.get(ACTIVE, ())} for view in (old, new))
    earlier, later = (
        {row.id: row for rows in view.sections.values() for row in rows if row.section != NOT_ON_THE_LIST}
        for view in (old, new)
    )
    in_both = (row for row in later.values() if row.id in earlier)
    pairs = ((row, edited_fields(earlier[row.id].shown, row.shown, row.entry)) for row in in_both)
    return SnapshotComparison(
        added=[row for row in now.values() if row.id not in was],
        removed=[row for row in was.values() if row.id not in now],
        kept=[row for row in now.values() if row.id in was],
        edited=[(row, fields) for row, fields in pairs if fields],
    )
