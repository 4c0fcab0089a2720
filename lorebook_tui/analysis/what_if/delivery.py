"""The one way in which a change, or a kept version, is taken to SillyTavern: text to paste, and what that leaves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.command import COMMAND, Revision, command_of, with_new_entries
from lorebook_tui.analysis.what_if.difference import book_difference, differing_extensions_fields, differing_fields
from lorebook_tui.analysis.what_if.identity import is_same_entry
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, by_uid, patched_slots, slots_of
from lorebook_tui.analysis.what_if.script import script_of
from lorebook_tui.loading.evidence.companion_files import installed_companion
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import ENTRY_FIELDS, Book, Entry
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed

_LONG_SCRIPT, _LONG_COMMAND = 30, 60_000
# With no book open there, SillyTavern takes the first of its list to be.
_OPEN_ANOTHER_BOOK = (
    "First open another book in the World Info editor, or each command may redraw this one, which can take minutes. "
)
NEEDS_MORE = (
    "SillyTavern's own commands cannot bring this version back whole. Install the companion, which can, or save the "
    "version as a file."
)


class Delivery(NamedTuple):
    # For SillyTavern's message box. Empty if no command can help.
    text: str
    edits: list[Edit]
    by_hand: list[Edit | NewEntry]
    new_entries: Sequence[NewEntry] = ()
    # For a book that comes back: what linked it before, and does so no longer.
    lost_links: Sequence[str] = ()

    @property
    def steps(self) -> list[Edit | NewEntry]:
        return [*self.edits, *self.new_entries]

    @property
    def about_links(self) -> str:
        """A sentence, if any link was lost."""
        return f"Link the book again in {listed(self.lost_links, 12)}." if self.lost_links else ""

    @property
    def is_for_companion(self) -> bool:
        return self.text.startswith(COMMAND)

    @property
    def how(self) -> str:
        paste = "Paste it into SillyTavern's message box, and send it. "
        if self.is_for_companion:
            wait = " It is long, so the page may stand still for a while." if len(self.text) > _LONG_COMMAND else ""
            return f"{paste}The companion shows what will change, and asks once.{wait}"
        advice = _OPEN_ANOTHER_BOOK if self.text.count("/setentryfield") > _LONG_SCRIPT / 3 else ""
        return f"{advice}{paste}It changes nothing if the book is not as we read it."


def _has_companion(install: Install) -> bool:
    companion = install.folder and installed_companion(install.folder, install.program)
    return bool(companion and not companion.is_outdated)


def deliver(story: Story, install: Install, edits: list[Edit], new_entries: Sequence[NewEntry] = ()) -> Delivery:
    if not _has_companion(install):
        script, by_hand = script_of(story.books, edits, new_entries)
        return Delivery(script, edits, by_hand, new_entries)
    by_hand = [edit for edit in edits if edit.entry is None or story.books[edit.entry.book].stand_in]
    names = [*(edit.entry.book for edit in edits if edit.entry), *(each.book for each in new_entries)]
    revisions = [
        Revision(
            book.name,
            book,
            with_new_entries(patched_slots(book, edits), [key for own, key in new_entries if own == book.name]),
        )
        for book in map(story.books.__getitem__, dict.fromkeys(names))
        if not book.stand_in
    ]
    return Delivery(command_of(revisions) if revisions else "", edits, by_hand, new_entries)


def deliver_version(install: Install, today: Book | None, version: Book) -> Delivery:
    """A script would leave the book half restored, so there is none unless it can do all."""
    difference = book_difference(version, today or Book(version.name, ()))
    edits = [Edit(entry, ENTRY_FIELDS[name], now, then) for entry, name, then, now in difference.fields]
    delivery = Delivery("", edits, [], (), () if today else install.lost_links_to(version.name))
    if _has_companion(install):
        rest = {name: value for name, value in version.document.items() if name != "entries"}
        has_rest = today is None or any(each.entry is None for each in difference.of_extensions)
        entries = _without_filled_defaults(version, today)
        return delivery._replace(
            text=command_of([Revision(version.name, today, entries, rest if has_rest else None, delivery.about_links)])
        )
    if today is None or difference.added or difference.removed or difference.of_extensions:
        return delivery
    script, by_hand = script_of({today.name: today}, edits)
    return delivery._replace(text="" if by_hand else script)


def _without_filled_defaults(version: Book, today: Book | None) -> dict[str, Any]:
    """The version's entries by slot. What SillyTavern's editor has filled in since is left as it is."""
    entries, present = by_uid(slots_of(version)), slots_of(today) if today else {}
    for slot, fields in entries.items():
        if isinstance(fields, dict) and isinstance(now := present.get(slot), dict) and fields != now:
            then_entry, now_entry = Entry(version.name, slot, fields), Entry(version.name, slot, now)
            if is_same_entry(then_entry, now_entry):
                changed = [*differing_fields(then_entry, now_entry), *differing_extensions_fields(fields, now)]
                own = {name: value for name, value in fields.items() if name in changed or name not in ENTRY_FIELDS}
                entries[slot] = {name: value for name, value in now.items() if name not in changed} | own
    return entries
