"""Changes that are not in SillyTavern's files yet. Each belongs to its entry as that was, and not to its uid."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, filterfalse
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, current_value, edited_entry
from lorebook_tui.analysis.what_if.difference import is_another_entry
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, Target, edits_of, slot_of_entry, slots_of, unpatchable
from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, listed, quoted


class Owners:
    """The entries that changes were made for. SillyTavern gives a deleted entry's uid to the next new one."""

    def __init__(self) -> None:
        self._entries: dict[EntryId, Entry] = {}

    def claim(self, entry_ids: Iterable[EntryId | None], story: Story) -> None:
        for entry_id in entry_ids:
            if entry_id and (entry := story.shelf.entries.get(entry_id)):
                self._entries[entry_id] = entry

    def holds(self, entry_id: EntryId, story: Story) -> bool:
        """Whether the entry with this uid in the story is the one that was meant, if perhaps edited."""
        owner, now = self._entries.get(entry_id), story.shelf.entries.get(entry_id)
        return owner is not None and now is not None and (owner is now or not is_another_entry(owner, now))

    def follow(self, story: Story, changes: Sequence[Change] = ()) -> dict[EntryId, str]:
        """Takes in newly read files, and gives the names of the entries that are gone.

        `changes` may have arrived meanwhile, and can have made an entry unlike itself.
        """
        gone = {}
        for entry_id, owner in list(self._entries.items()):
            book = story.books.get(entry_id[0])
            if book is None or book.stand_in:
                continue
            now = story.shelf.entries.get(entry_id)
            if now and (
                self.holds(entry_id, story)
                or not is_another_entry(
                    edited_entry(owner, tuple(each for each in changes if each.entry == entry_id)), now
                )
            ):
                self._entries[entry_id] = now
            else:
                gone[entry_id] = self._entries.pop(entry_id).name
        return gone


def about_gone_entries(names: Iterable[str], what: str) -> str:
    told = list(dict.fromkeys(quoted(name, 40) for name in names))
    return (
        f"{listed(told, 3)} {'is' if len(told) == 1 else 'are'} gone from the book, so {what} dropped." if told else ""
    )


class Arrival(NamedTuple):
    """What has reached SillyTavern's files of the changes that were pending together."""

    # Each with the value that it replaced, for the way back.
    arrived: tuple[Edit | NewEntry, ...]
    waiting: int

    @property
    def sentence(self) -> str:
        if self.waiting:
            return f"{len(self.arrived):,} of {len(self.arrived) + self.waiting:,} changes arrived."
        return f"{count(len(self.arrived), 'change is', 'changes are')} in SillyTavern now."


class PendingChanges:
    """The changes that wait in one user folder. They outlive the chat or the book in which they were made."""

    def __init__(self) -> None:
        # The what-ifs. Each step is undone as one.
        self._steps: list[tuple[Change, ...]] = []
        # What went to SillyTavern without being tried here.
        self._expected: tuple[Change, ...] = ()
        self._new_entries: list[NewEntry] = []
        # What the user has in some other form: copied, saved, or given as a flag.
        self._taken_out: set[Change | NewEntry] = set()
        self._owners = Owners()
        # What the pending changes came to, when their files were last read.
        self._awaited: dict[Target, Edit] = {}
        self._arrived: dict[Target | NewEntry, Edit | NewEntry] = {}
        # The rest of the changes that were pending when the first of them arrived.
        self._stragglers: set[Target | NewEntry] = set()
        self._is_arriving = False

    @property
    def tried(self) -> tuple[Change, ...]:
        return tuple(chain.from_iterable(self._steps))

    @property
    def not_taken_out(self) -> list[Change | NewEntry]:
        """What quitting would lose."""
        latest = {(each.entry, each.name): each for each in (*self.tried, *self._expected)}
        lost = [change for target, change in latest.items() if target in self._awaited]
        steps: list[Change | NewEntry] = [*lost, *self._new_entries]
        return [each for each in steps if each not in self._taken_out]

    def has(self, step: Change | NewEntry) -> bool:
        return step in self._taken_out or step in (*self.tried, *self._expected, *self._new_entries)

    def for_story(self, story: Story) -> tuple[Change, ...]:
        """The what-ifs that apply to a story."""
        return self._reaching(self.tried, story)

    def outgoing(self, story: Story, *, with_expected: bool = True) -> tuple[list[Edit], list[NewEntry]]:
        """What is still to go to SillyTavern for a story: the what-ifs, and perhaps what a plan has sent too."""
        edits = edits_of(story, self._reaching((*self.tried, *(self._expected if with_expected else ())), story))
        new_entries = (each for each in self._new_entries if with_expected or each in self._stragglers)
        return edits, [each for each in new_entries if each.book in story.books and not each.is_in(story)]

    def _reaching(self, changes: Sequence[Change], story: Story) -> tuple[Change, ...]:
        return tuple(each for each in changes if each.entry is None or self._owners.holds(each.entry, story))

    def add(self, changes: Iterable[Change], story: Story, *, is_taken_out: bool = False) -> None:
        """`story` is as the files have it, and is the one in which the changes were made."""
        step, self._is_arriving = tuple(changes), False
        self._steps.append(step)
        self._expected = tuple(each for each in self._expected if each not in step)
        self._taken_out = self._taken_out | set(step) if is_taken_out else self._taken_out - set(step)
        self._await(step, story)

    def expect(self, changes: Iterable[Change], new_entries: Iterable[NewEntry], story: Story) -> None:
        """Waits for these changes to arrive, in place of all that was expected of the story's books."""
        self._is_arriving = False
        others = [each for each in self._expected if each.entry and each.entry[0] not in story.books]
        self._expected = (*others, *(own := tuple(changes)))
        self._new_entries = [each for each in self._new_entries if each.book not in story.books]
        self._new_entries += [each for each in new_entries if not each.is_in(story)]
        self._await(own, story)

    def _await(self, changes: Sequence[Change], story: Story) -> None:
        self._owners.claim((change.entry for change in changes), story)
        self._work_out_edits(story)

    def _work_out_edits(self, story: Story) -> None:
        elsewhere = {
            target: edit for target, edit in self._awaited.items() if target[0] and target[0][0] not in story.books
        }
        pending = {(each.entry, each.name) for each in (*self.tried, *self._expected)}
        own = {edit.target: edit for edit in self.outgoing(story)[0] if not edit.is_implied}
        self._awaited = {target: edit for target, edit in elsewhere.items() if target in pending} | own
        self._stragglers &= {*self._awaited, *self._new_entries}

    def take_out(self, steps: Iterable[Edit | NewEntry]) -> None:
        """The user now has these in some form."""
        taken = {step.target for step in steps}
        self._taken_out |= {each for each in (*self.tried, *self._expected) if (each.entry, each.name) in taken}
        self._taken_out |= {each for each in self._new_entries if each in taken}

    def take_out_flags(self, changes: Iterable[Change]) -> None:
        self._taken_out.update(changes)

    def undo(self, story: Story) -> None:
        reaching = [at for at, step in enumerate(self._steps) if self._reaching(step, story)]
        if reaching:
            del self._steps[reaching[-1]]
            self._work_out_edits(story)

    def discard(self, unwanted: Iterable[Change], story: Story) -> None:
        self._remove(set(unwanted).__contains__)
        self._work_out_edits(story)

    def _remove(self, is_unwanted: Callable[[Change], bool]) -> None:
        self._steps = [kept for step in self._steps if (kept := tuple(filterfalse(is_unwanted, step)))]
        self._expected = tuple(filterfalse(is_unwanted, self._expected))

    def see(self, story: Story) -> str:
        """Takes in files that have just been read. Gives a sentence if some change had to be dropped."""
        changes = (*self.tried, *self._expected)
        gone = self._owners.follow(story, changes)
        dropped = [gone[each.entry] for each in changes if each.entry in gone]
        self._remove(lambda change: change.entry in gone)
        self._arrived = {
            key: step for key, step in self._arrived.items() if key[0] not in gone and _is_still_so(step, story)
        }
        before, ambiguous = self._awaited, unpatchable(story, changes)
        self._work_out_edits(story)
        arrived: dict[Target | NewEntry, Edit | NewEntry] = {
            target: edit._replace(
                new=current_value(story, edit.entry and story.shelf.entries[edit.entry.id], target[1])
            )
            for target, edit in before.items()
            if target not in self._awaited and target[0] not in gone and target[0] not in ambiguous
        }
        arrived |= {each: each for each in self._new_entries if each.is_in(story)}
        if arrived:
            self._note(arrived, story)
        return about_gone_entries(
            dropped, "what was pending for it is" if len(set(dropped)) == 1 else "their changes are"
        )

    def _note(self, arrived: dict[Target | NewEntry, Edit | NewEntry], story: Story) -> None:
        # A long script is saved in several goes.
        self._arrived = (self._arrived if self._is_arriving else {}) | arrived
        self._remove(lambda change: (change.entry, change.name) in arrived)
        self._new_entries = [each for each in self._new_entries if each not in arrived]
        # What has not come along is a what-if from now on, so that it is neither out of sight nor lost unasked.
        if left := tuple(
            each for each in self._reaching(self._expected, story) if (each.entry, each.name) in self._awaited
        ):
            self._steps.append(left)
        self._expected = tuple(each for each in self._expected if each.entry and each.entry[0] not in story.books)
        edits, new_entries = self.outgoing(story)
        self._stragglers = {*(edit.target for edit in edits if not edit.is_implied), *new_entries}
        self._is_arriving = bool(self._stragglers)
        self._taken_out -= {*self.for_story(story), *new_entries}

    def arrival_in(self, story: Story) -> Arrival | None:
        """What has arrived in the story's files and is still there, or None."""
        own = tuple(step for step in self._arrived.values() if _book_of(step) in (None, *story.books))
        return Arrival(own, len(self._stragglers)) if own else None

    def books_as_before(self, story: Story) -> list[Book]:
        """The story's books without what has arrived. All other edits since stay as they are."""
        arrival = self.arrival_in(story)
        steps = arrival.arrived if arrival else ()
        return [_without(steps, story.books[name]) for name in dict.fromkeys(map(_book_of, steps)) if name]


def _book_of(step: Edit | NewEntry) -> str | None:
    if isinstance(step, NewEntry):
        return step.book
    return step.entry.book if step.entry else None


def _is_still_so(step: Edit | NewEntry, story: Story) -> bool:
    if _book_of(step) not in (None, *story.books):
        return True
    if isinstance(step, NewEntry):
        return step.is_in(story)
    entry = step.entry and story.shelf.entries.get(step.entry.id)
    now = current_value(story, entry, step.field.name) if entry or not step.entry else None
    return bool(entry or not step.entry) and step.field.type.read(now) == step.field.type.read(step.new)


def _without(steps: Sequence[Edit | NewEntry], book: Book) -> Book:
    slots, entries = slots_of(book), {entry.id: entry for entry in book.entries}
    undone = dict(slots)
    for step in steps:
        if isinstance(step, NewEntry):
            # One that has been written in since is the user's own work.
            blank = (
                each
                for each in book.entries
                if step.book == book.name and each.keys == (step.key,) and not each.content
            )
            for entry in blank:
                undone.pop(slot_of_entry(entry, slots), None)
        elif step.entry and (entry_now := entries.get(step.entry.id)):
            slot = slot_of_entry(entry_now, slots)
            undone[slot] = {**undone[slot], step.field.name: step.field.default if step.old is None else step.old}
    return book_in({**book.document, "entries": undone}, book.name, book.path or Path(), [])
