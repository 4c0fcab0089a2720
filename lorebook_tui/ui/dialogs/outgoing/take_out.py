"""Takes what-if changes, or a kept version, to SillyTavern."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.delivery import Delivery, deliver, deliver_version
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import Edit, edits_of, patched_copy, unpatchable
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book
from lorebook_tui.models.text import Line
from lorebook_tui.output.book_reports import difference_lines
from lorebook_tui.ui.base import copy_text, key
from lorebook_tui.ui.dialogs.outgoing.copied import CopiedDialog
from lorebook_tui.ui.dialogs.prompts import SavePrompt
from lorebook_tui.ui.dialogs.reader import Reader
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages.reports import restore_page, take_out_page

_POLL_SECONDS = 0.5
TAKE_OUT_KEYS = [
    key("y", "take_out(True)", "Copy", "Copy the what-if changes, to paste into SillyTavern", show=True),
    key("p", "take_out(False)", "To SillyTavern", "See the ways to take the what-if changes to SillyTavern"),
]


class _DeliveryDialog(Reader[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("y", "copy_script", "Copy", "Copy the script, to paste into SillyTavern", show=True),
        key("Y", "copy_steps", "Share", "Copy the steps in words", show=True),
        key("e", "save_script", "Export", "Save the script as a text file", show=True),
        key("E", "save_book", "Export book", "Save the book as it would then be", show=True),
    ]

    def __init__(self, title: str, install: Install, copies_at_once: bool) -> None:
        super().__init__(title, [])
        self.install = install
        self.delivery = Delivery("", [], [])
        self._copies_at_once = copies_at_once
        self._copied: Line = []

    def page(self, copied: Line) -> list[Line]:
        raise NotImplementedError

    def books(self) -> list[tuple[Book, list[Edit]]]:
        """What E saves: each book, with the edits to make in the copy."""
        raise NotImplementedError

    def when_taken(self, edits: Iterable[Edit]) -> None:
        """The user now has these in some form."""

    def show(self, delivery: Delivery) -> None:
        self._copied = self._copied if delivery.text == self.delivery.text else []
        self.delivery = delivery
        self.pane.show(self.page(self._copied))
        self.refresh_bindings()
        if self._copies_at_once and delivery.text:
            self._copies_at_once = False
            self.action_copy_script()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        text, edits, _ = self.delivery
        needs = {"copy_script": text, "save_script": text, "copy_steps": edits, "save_book": self.books()}
        return bool(needs.get(action, True))

    def _script_is_taken(self) -> None:
        self.when_taken(edit for edit in self.delivery.edits if edit not in self.delivery.by_hand)

    def action_copy_script(self) -> None:
        self._copied = copy_text(self, self.delivery.text)
        self._script_is_taken()
        self.show(self.delivery)

    def action_copy_steps(self) -> None:
        steps = "\n".join(edit.step() for edit in self.delivery.edits)
        self.app.push_screen(CopiedDialog("The steps", "", steps, "lorebook-steps.txt"))
        self.when_taken(self.delivery.edits)

    def action_save_script(self) -> None:
        def write(name: str, force: bool) -> None:
            write_users_file(name, (self.delivery.text + "\n").encode("utf-8"), self.install, force=force)
            self._script_is_taken()

        self.app.push_screen(SavePrompt("Save the script", "lorebook-script.txt", write))

    def action_save_book(self) -> None:
        def write(book: Book, edits: list[Edit], name: str, force: bool) -> None:
            write_users_file(name, patched_copy(book, edits), self.install, force=force, is_book=True)
            self.when_taken(edits)

        for book, edits in self.books():
            name = re.sub(r"[^\w -]", "_", book.name) + (" patched.json" if edits else ".json")
            self.app.push_screen(SavePrompt(f"Save a copy of {book.name}", name, partial(write, book, edits)))


class TakeOutDialog(_DeliveryDialog):
    """The what-if changes as a script, as steps, or as a patched copy of the book."""

    def __init__(
        self,
        live: LiveStory,
        new_keys: Sequence[str] = (),
        more: Sequence[Change] = (),
        *,
        copies_at_once: bool = False,
    ) -> None:
        """`more` are changes that go with the what-if, though they are not tried."""
        assert live.opened
        super().__init__("Take the changes to SillyTavern", live.opened.install, copies_at_once)
        self._live, self._story, self._new_keys = live, live.opened.story, new_keys
        self._changes = (*live.changes, *more)
        live.expect(more)

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._update())
        self._update()

    def _update(self) -> None:
        self._story = self._live.opened.story if self._live.opened else self._story
        keys = {key for entry in self._story.entries.values() for key in entry.keys}
        new_keys = [key for key in self._new_keys if key not in keys]
        self.show(deliver(self._story, self.install, edits_of(self._story, self._changes), new_keys))

    def page(self, copied: Line) -> list[Line]:
        left_out = unpatchable(self._story, self._changes).values()
        page: list[Line] = [[(f"Left out: {obstacle}.", "bold bad")] for obstacle in left_out]
        if self.delivery.edits or self.delivery.text:
            return page + take_out_page(self.delivery, copied)
        return page or [[("Applied: SillyTavern's files are as these changes make them.", "bold good")]]

    def books(self) -> list[tuple[Book, list[Edit]]]:
        by_book: dict[str, list[Edit]] = {}
        for edit in self.delivery.edits:
            if edit.entry and not self._story.books[edit.entry.book].stand_in:
                by_book.setdefault(edit.entry.book, []).append(edit)
        return [(self._story.books[name], edits) for name, edits in by_book.items()]

    def when_taken(self, edits: Iterable[Edit]) -> None:
        taken = {(edit.entry and edit.entry.id, edit.field.name) for edit in edits}
        self._live.what_ifs.taken_out.update(each for each in self._changes if (each.entry, each.name) in taken)


class RestoreDialog(_DeliveryDialog):
    """An earlier version of a book, on the same way."""

    def __init__(self, install: Install, today: Book | None, version: Book) -> None:
        super().__init__(f"Restore {version.name}", install, copies_at_once=False)
        self._today, self._version = today, version
        self._path = install.book_path(version.name)
        self._stamp = stamp(self._path)

    def on_mount(self) -> None:
        self.show(deliver_version(self.install, self._today, self._version))
        self.set_interval(_POLL_SECONDS, self._follow)

    def _follow(self) -> None:
        if (latest := stamp(self._path)) != self._stamp:
            self._stamp, self._today = (
                latest,
                KeptBook.named(self.install, self._version.name).today,
            )
            self.show(
                Delivery("", [], []) if self._is_restored else deliver_version(self.install, self._today, self._version)
            )

    @property
    def _is_restored(self) -> bool:
        return self._today is not None and not any(book_difference(self._today, self._version))

    def page(self, copied: Line) -> list[Line]:
        if self._is_restored:
            return [[("Restored: SillyTavern's file is this version now.", "bold good")]]
        difference = book_difference(self._today or Book(self._version.name, ()), self._version)
        return restore_page(self.delivery, copied, difference_lines(difference))

    def books(self) -> list[tuple[Book, list[Edit]]]:
        return [(self._version, [])]
