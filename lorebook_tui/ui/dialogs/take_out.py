import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.analysis.what_if.patch import Edit, patched_copy, script_of, unpatchable
from lorebook_tui.loading.install.guard import write_users_file
from lorebook_tui.models.entry import Book
from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import copy_text, key
from lorebook_tui.ui.dialogs.prompts import SavePrompt
from lorebook_tui.ui.dialogs.reader import Reader
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages.reports import take_out_page

TAKE_OUT_KEY = key("p", "take_out", "To SillyTavern", "Take the what-if changes to SillyTavern", show=True)


class TakeOutDialog(Reader[None]):
    """The what-if changes as steps, as a script, or as a patched copy of the book."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("y", "copy_script", "Copy", "Copy the script, to paste into SillyTavern", show=True),
        key("Y", "copy_steps", "Share", "Copy the steps in words", show=True),
        key("e", "save_script", "Export", "Save the script as a text file", show=True),
        key("E", "save_book", "Export book", "Save a patched copy of the book", show=True),
    ]

    def __init__(self, live: LiveStory, new_entries: Sequence[str] = (), *, copies_at_once: bool = False) -> None:
        super().__init__("Take the changes to SillyTavern", [])
        assert live.opened
        self._live = live
        self._opened = live.opened
        self._edits: list[Edit] = []
        self._by_hand: list[Edit] = []
        self._script = ""
        self._new_entries = new_entries
        self._copies_at_once = copies_at_once
        self._is_copied = False

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._show())
        self._show()
        if self._copies_at_once and self._script:
            self.action_copy_script()

    def _show(self) -> None:
        self._opened, self._edits = self._live.opened or self._opened, self._live.edits
        script, self._by_hand = script_of(self._opened.story, self._edits, self._new_entries)
        self._script, self._is_copied = script, self._is_copied and script == self._script
        left_out = unpatchable(self._opened.story, self._live.changes).values()
        page: list[Line] = [[(f"Left out: {obstacle}.", "bold bad")] for obstacle in left_out]
        if self._edits or script or not page:
            page += take_out_page(self._edits, script, self._by_hand, is_copied=self._is_copied)
        self.pane.show(page)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs = {"copy_script": self._script, "save_script": self._script, "copy_steps": self._edits}
        return bool((needs | {"save_book": self._edited_books()}).get(action, True))

    def _edited_books(self) -> list[Book]:
        names = dict.fromkeys(edit.entry.book for edit in self._edits if edit.entry)
        return [book for book in map(self._opened.story.books.__getitem__, names) if not book.stand_in]

    def _mark_taken(self, edits: Iterable[Edit]) -> None:
        taken = {(edit.entry and edit.entry.id, edit.field.name) for edit in edits}
        self._live.what_ifs.taken_out.update(each for each in self._live.changes if (each.entry, each.name) in taken)

    def _mark_script_taken(self) -> None:
        self._mark_taken(edit for edit in self._edits if edit not in self._by_hand)

    def action_copy_script(self) -> None:
        self.app.copy_to_clipboard(self._script)
        self._is_copied = True
        self._mark_script_taken()
        self._show()

    def action_copy_steps(self) -> None:
        copy_text(self, "\n".join(edit.step() for edit in self._edits), "the steps")
        self._mark_taken(self._edits)

    def action_save_script(self) -> None:
        def write(name: str, force: bool) -> None:
            write_users_file(name, (self._script + "\n").encode("utf-8"), self._opened.install, force=force)
            self._mark_script_taken()

        self.app.push_screen(SavePrompt("Save the script", "lorebook-script.txt", write))

    def action_save_book(self) -> None:
        def write(book: Book, name: str, force: bool) -> None:
            write_users_file(name, patched_copy(book, self._edits), self._opened.install, force=force, is_book=True)
            self._mark_taken(edit for edit in self._edits if edit.entry and edit.entry.book == book.name)

        for book in self._edited_books():
            name = re.sub(r"[^\w -]", "_", book.name) + " patched.json"
            self.app.push_screen(SavePrompt(f"Save a patched copy of {book.name}", name, partial(write, book)))
