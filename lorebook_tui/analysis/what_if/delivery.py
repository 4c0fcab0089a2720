"""The one way in which a change, or a kept version, is taken to SillyTavern: text to paste, and what that leaves."""

from collections.abc import Sequence
from typing import NamedTuple

from lorebook_tui.analysis.what_if.command import COMMAND, Revision, command_of, with_new_entries
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import Edit, by_uid, patched_slots, slots_of
from lorebook_tui.analysis.what_if.script import script_of
from lorebook_tui.loading.evidence.companion_files import installed_companion
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import ENTRY_FIELDS, Book
from lorebook_tui.models.story import Story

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
    by_hand: list[Edit]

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


def deliver(story: Story, install: Install, edits: list[Edit], new_keys: Sequence[str] = ()) -> Delivery:
    """`new_keys` each start an empty entry in the story's own book."""
    if not _has_companion(install):
        script, by_hand = script_of(story.books, edits, [(story.title, key) for key in new_keys])
        return Delivery(script, edits, by_hand)
    by_hand = [edit for edit in edits if edit.entry is None or story.books[edit.entry.book].stand_in]
    names = [edit.entry.book for edit in edits if edit.entry and edit not in by_hand]
    if new_keys:
        names.append(story.title)
    revisions = [
        Revision(
            book.name, book, with_new_entries(patched_slots(book, edits), new_keys if book.name == story.title else ())
        )
        for book in map(story.books.__getitem__, dict.fromkeys(names))
    ]
    return Delivery(command_of(revisions) if revisions else "", edits, by_hand)


def deliver_version(install: Install, today: Book | None, version: Book) -> Delivery:
    """A script would leave the book half restored, so there is none unless it can do all."""
    difference = book_difference(version, today or Book(version.name, ()))
    edits = [Edit(entry, ENTRY_FIELDS[name], now, then) for entry, name, then, now in difference.fields]
    if _has_companion(install):
        rest = {name: value for name, value in version.document.items() if name != "entries"}
        revision = Revision(version.name, today, by_uid(slots_of(version)), rest or None)
        return Delivery(command_of([revision]), edits, [])
    script, by_hand = script_of({today.name: today}, edits) if today else ("", [])
    return Delivery("" if by_hand or difference.added or difference.removed else script, edits, [])
