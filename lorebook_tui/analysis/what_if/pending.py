"""Follows each change from the moment that it is tried here until it is in SillyTavern's files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, ChangedField, current_value, edited_entry
from lorebook_tui.analysis.what_if.identity import about_gone_entries, is_readable, same_entry_in
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, edits_of, unpatchable
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count


class ChangeState(Enum):
    # It has been made here, and quitting would lose it.
    TRIED = auto()
    # The user has it in some other form: copied, saved, or given as a flag.
    COPIED = auto()
    # A file that was read without fault has all of its fields.
    ARRIVED = auto()
    # It was undone or replaced, or its entry is gone. Such a record is let go.
    DROPPED = auto()


@dataclass(eq=False)
class PendingChange:
    change: Change | NewEntry
    # The entry that it is for, as that was last read. It is None for a setting or a new entry.
    entry: Entry | None
    state: ChangeState
    # Changes that were made together have one number, and are undone together.
    step: int
    # A what-if is replayed on the screens. A plan's step that goes straight to SillyTavern is not.
    is_what_if: bool
    # Every field that must change, side switches too, with its value before. A later change to the field takes them.
    edits: dict[str, Edit] = field(default_factory=dict)
    # It belongs to the latest arrival, among those that came or those that are still missing.
    is_in_the_arrival: bool = False

    @property
    def is_waiting(self) -> bool:
        return self.state in (ChangeState.TRIED, ChangeState.COPIED)

    @property
    def changes_something(self) -> bool:
        return bool(self.edits) or isinstance(self.change, NewEntry)

    @property
    def book(self) -> str | None:
        """It is None for a setting."""
        if isinstance(self.change, NewEntry):
            return self.change.book
        return self.entry.book if self.entry else None

    def applies_to(self, story: Story) -> bool:
        if self.entry:
            return same_entry_in(story, self.entry) is not None
        return self.book is None or self.book in story.books

    def can_be_judged_by(self, story: Story) -> bool:
        """Whether its file was read without fault. What stands in for a damaged one shows nothing."""
        return story.settings_path is not None if self.book is None else is_readable(self.book, story)


class Arrival(NamedTuple):
    """What has reached SillyTavern's files of the changes that were on their way together."""

    arrived: tuple[PendingChange, ...]
    waiting: int

    @property
    def sentence(self) -> str:
        if self.waiting:
            return f"{len(self.arrived):,} of {len(self.arrived) + self.waiting:,} changes arrived."
        return f"{count(len(self.arrived), 'change is', 'changes are')} in SillyTavern now."

    @property
    def steps(self) -> list[Edit | NewEntry]:
        """Each edit has the value that it replaced, for the way back."""
        new_entries = [each.change for each in self.arrived if isinstance(each.change, NewEntry)]
        return [*(edit for each in self.arrived for edit in each.edits.values()), *new_entries]


class PendingChanges:
    """The changes of one user folder, in the order in which they were made. They outlive the chat or the book.

    Every `story` here is as the files have it, without what-ifs.
    """

    def __init__(self) -> None:
        self._records: list[PendingChange] = []

    def _waiting(self, story: Story | None = None) -> list[PendingChange]:
        return [each for each in self._records if each.is_waiting and (story is None or each.applies_to(story))]

    @property
    def tried(self) -> tuple[Change, ...]:
        """The what-ifs of all the folder's books."""
        return _changes_of(each for each in self._waiting() if each.is_what_if)

    def for_story(self, story: Story) -> tuple[Change, ...]:
        """The what-ifs that apply to a story."""
        return _changes_of(each for each in self._waiting(story) if each.is_what_if)

    @property
    def not_taken_out(self) -> list[Change | NewEntry]:
        """What quitting would lose."""
        return [each.change for each in self._records if each.state == ChangeState.TRIED and each.changes_something]

    def has(self, change: Change | NewEntry) -> bool:
        return any(each.change == change for each in self._records)

    def outgoing(self, story: Story, *, with_the_plan: bool = False) -> tuple[list[Edit], list[NewEntry]]:
        """What is still to go to SillyTavern: the what-ifs, and on request the steps that a plan has put forward."""
        own = [each for each in self._waiting(story) if each.is_what_if or with_the_plan]
        return edits_of(story, _changes_of(own)), [each.change for each in own if isinstance(each.change, NewEntry)]

    def try_out(self, changes: Iterable[Change], story: Story, state: ChangeState = ChangeState.TRIED) -> None:
        changes = dict.fromkeys(changes)
        self._drop(each for each in self._waiting() if not each.is_what_if and each.change in changes)
        self._add(changes, story, state, is_what_if=True)

    def put_forward(self, steps: Iterable[Change | NewEntry], story: Story) -> None:
        """Takes a plan's ticked steps, in place of those that were put forward before."""
        self._drop(each for each in self._waiting(story) if not each.is_what_if)
        lacking = (each for each in steps if not (isinstance(each, NewEntry) and each.is_in(story)))
        self._add(lacking, story, ChangeState.TRIED, is_what_if=False)

    def _add(self, changes: Iterable[Change | NewEntry], story: Story, state: ChangeState, *, is_what_if: bool) -> None:
        step = max((each.step for each in self._records), default=0) + 1
        for change in changes:
            entry_id = change.entry if isinstance(change, Change) else None
            entry = story.shelf.entries.get(entry_id) if entry_id else None
            if entry or not entry_id:
                self._records.append(PendingChange(change, entry, state, step, is_what_if))
        self._work_out_edits(story)

    def note_copy(self, steps: Iterable[Edit | NewEntry | Change], story: Story, *, has_the_plan: bool = False) -> None:
        """The user now has these. A new copy replaces the last, so a plan that was never pasted is given up."""
        if not has_the_plan:
            self._drop(each for each in self._waiting(story) if not each.is_what_if)
            self._work_out_edits(story)
        copied = {step.target for step in steps}
        for record in self._waiting(story):
            if record.change.target in copied or any(edit.target in copied for edit in record.edits.values()):
                record.state = ChangeState.COPIED

    def undo(self, story: Story) -> None:
        last = max((each.step for each in self._waiting(story) if each.is_what_if), default=None)
        self._drop(each for each in self._waiting() if each.step == last)
        self._work_out_edits(story)

    def discard(self, unwanted: Iterable[Change], story: Story) -> None:
        unwanted = set(unwanted)
        self._drop(each for each in self._waiting() if each.change in unwanted)
        self._work_out_edits(story)

    def _drop(self, records: Iterable[PendingChange]) -> None:
        for record in list(records):
            record.state = ChangeState.DROPPED
        self._records = [each for each in self._records if each.state != ChangeState.DROPPED]

    def _still_to_change(self, story: Story) -> dict[PendingChange, dict[str, Edit]]:
        """For each waiting change that the story can judge, the fields that its file lacks."""
        records = [each for each in self._waiting(story) if each.can_be_judged_by(story)]
        edits = {edit.target: edit for edit in edits_of(story, _changes_of(records))}
        found: dict[PendingChange, dict[str, Edit]] = {each: {} for each in records}
        for record in {each.change.target: each for each in records}.values():
            if isinstance(change := record.change, Change):
                own = (edits.get(ChangedField(change.entry, name)) for name in (change.name, change.field.needs))
                found[record] = {edit.field.name: edit for edit in own if edit}
        return found

    def _work_out_edits(self, story: Story) -> None:
        for record, edits in self._still_to_change(story).items():
            record.edits = edits

    def see(self, story: Story) -> str:
        """Takes in files that have just been read. Gives a sentence if some change had to be dropped."""
        gone = self._follow_entries(story)
        self._drop(each for each in self._records if each.state == ChangeState.ARRIVED and _was_taken_back(each, story))
        ambiguous, arrived = unpatchable(story, _changes_of(self._waiting(story))), []
        for record, lacking in self._still_to_change(story).items():
            is_there = record.change.is_in(story) if isinstance(record.change, NewEntry) else not lacking
            if is_there and record.changes_something and not (record.entry and record.entry.id in ambiguous):
                arrived.append(record)
            record.edits |= lacking
        if arrived:
            self._note_arrival(arrived, story)
        return about_gone_entries(gone, "what was pending for it is", "their changes are")

    def _follow_entries(self, story: Story) -> list[str]:
        """Drops the changes of entries that are gone, and gives the names of those that were still waiting."""
        by_entry: dict[Entry, list[PendingChange]] = {}
        for record in self._records:
            if record.entry and record.can_be_judged_by(story):
                by_entry.setdefault(record.entry, []).append(record)
        gone = []
        for entry, records in by_entry.items():
            # The changes may have arrived meanwhile, and can have made the entry unlike itself.
            now = same_entry_in(story, entry) or same_entry_in(story, edited_entry(entry, _changes_of(records)))
            for record in records:
                record.entry = now or entry
            gone += records if now is None else []
        names = [each.entry.name for each in gone if each.entry and each.is_waiting]
        self._drop(gone)
        return names

    def _note_arrival(self, arrived: list[PendingChange], story: Story) -> None:
        # A long script is saved in several goes, and those are one arrival.
        if not any(each.is_in_the_arrival for each in arrived):
            self._drop(each for each in self._records if each.state == ChangeState.ARRIVED)
            for record in self._records:
                record.is_in_the_arrival = False
        is_of_the_plan = any(not each.is_what_if for each in arrived)
        for record in arrived:
            record.state, record.is_in_the_arrival = ChangeState.ARRIVED, True
            record.edits = {name: _as_it_arrived(edit, story) for name, edit in record.edits.items()}
        targets = {each.change.target for each in arrived}
        self._drop(each for each in self._waiting(story) if each.change.target in targets)
        # What has not come along is a what-if from now on, so that it is neither out of sight nor lost unasked.
        for record in self._waiting(story):
            if record.is_what_if or is_of_the_plan:
                record.state, record.is_what_if = ChangeState.TRIED, True
                record.is_in_the_arrival = record.changes_something

    def arrival_in(self, story: Story) -> Arrival | None:
        """What has arrived in the story's files and is still there, or None."""
        own = [each for each in self._records if each.is_in_the_arrival and each.book in (None, *story.books)]
        arrived = tuple(each for each in own if each.state == ChangeState.ARRIVED)
        return Arrival(arrived, len(own) - len(arrived)) if arrived else None


def _changes_of(records: Iterable[PendingChange]) -> tuple[Change, ...]:
    return tuple(each.change for each in records if isinstance(each.change, Change))


def _value_in(story: Story, edit: Edit) -> Any:
    return current_value(story, edit.entry and story.shelf.entries[edit.entry.id], edit.field.name)


def _as_it_arrived(edit: Edit, story: Story) -> Edit:
    """A list of keys can have gained others meanwhile."""
    return edit._replace(new=_value_in(story, edit))


def _was_taken_back(record: PendingChange, story: Story) -> bool:
    if not record.can_be_judged_by(story):
        return False
    if isinstance(record.change, NewEntry):
        return not record.change.is_in(story)
    return any(edit._replace(old=_value_in(story, edit)).matters for edit in record.edits.values())
