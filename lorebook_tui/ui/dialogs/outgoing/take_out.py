"""Takes what-if changes, or a kept version, to SillyTavern."""

import re
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.advice.plan import Plan
from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.analysis.what_if.delivery import Delivery, deliver, deliver_version
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, patched_copy, steps_of, unpatchable
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book
from lorebook_tui.models.text import Line
from lorebook_tui.output.book_reports import difference_lines
from lorebook_tui.output.personal_names import PersonalNames
from lorebook_tui.ui.base import key
from lorebook_tui.ui.clipboard import Copier
from lorebook_tui.ui.dialogs.dialog import PageDialog
from lorebook_tui.ui.dialogs.outgoing.copied import CopiedDialog
from lorebook_tui.ui.dialogs.prompts import SavePrompt
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages.reports import restore_page, take_out_page

_POLL_SECONDS = 0.5
TAKE_OUT_KEYS = [
    key("y", "take_out(True)", "Copy", "Copy the what-if changes, to paste into SillyTavern", show=True),
    key("p", "take_out(False)", "To SillyTavern", "See the ways to take the what-if changes to SillyTavern"),
]


class _DeliveryDialog(PageDialog[None]):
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
        self._copier = Copier(self._copying_ended)
        # The delivery whose text was last copied.
        self._copied = self.delivery

    def body(self) -> ComposeResult:
        yield from (self._copier, self.pane)

    def page(self, copied: Line) -> list[Line]:
        raise NotImplementedError

    def books(self) -> list[tuple[Book, list[Edit]]]:
        """What E saves: each book, with the edits to make in the copy."""
        raise NotImplementedError

    def when_taken(self, steps: Iterable[Edit | NewEntry]) -> None:
        """The user now has these in some form."""

    def steps_to_share(self) -> str:
        raise NotImplementedError

    def show(self, delivery: Delivery) -> None:
        self.delivery = delivery
        about_the_copy = self._copier.outcome if delivery.text == self._copied.text else []
        if self._copied.text not in ("", delivery.text):
            about_the_copy = [("The book has changed since you copied this. Press y to copy it again. ", "bold warn")]
        self.pane.show(self.page(about_the_copy))
        self.refresh_bindings()
        if self._copies_at_once and delivery.text:
            self._copies_at_once = False
            self.action_copy_script()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        text, edits = self.delivery.text, self.delivery.steps
        needs = {"copy_script": text, "save_script": text, "copy_steps": edits, "save_book": self.books()}
        return bool(needs.get(action, True))

    def _script_is_taken(self, delivery: Delivery) -> None:
        by_hand = {step.target for step in delivery.by_hand}
        self.when_taken(step for step in delivery.steps if step.target not in by_hand)

    def action_copy_script(self) -> None:
        self._copied = self.delivery
        self._copier.copy(self.delivery.text)
        self.show(self.delivery)

    def _copying_ended(self, is_copied: bool) -> None:
        if is_copied:
            self._script_is_taken(self._copied)
        self.show(self.delivery)

    def action_copy_steps(self) -> None:
        taken = partial(self.when_taken, self.delivery.steps)
        hint = "Each persona's name is replaced by {{user}}."
        self.app.push_screen(CopiedDialog("The steps", hint, self.steps_to_share(), "lorebook-steps.txt", taken))

    def action_save_script(self) -> None:
        def write(name: str, force: bool) -> None:
            write_users_file(name, (self.delivery.text + "\n").encode("utf-8"), self.install, force=force)
            self._script_is_taken(self.delivery)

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

    def __init__(self, live: LiveStory, plan: Plan | None = None, *, copies_at_once: bool = False) -> None:
        """With a `plan`, its ticked steps go along with the what-ifs."""
        assert live.opened
        super().__init__("Take the changes to SillyTavern", live.opened.install, copies_at_once)
        self._live, self._story, self._plan = live, live.opened.story, plan

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._update())
        self._update()

    def _update(self) -> None:
        self._story = self._live.opened.story if self._live.opened else self._story
        self.show(
            deliver(
                self._story, self.install, *self._live.pending.outgoing(self._story, with_the_plan=bool(self._plan))
            )
        )

    def page(self, copied: Line) -> list[Line]:
        left_out = unpatchable(self._story, self._live.changes).values()
        page: list[Line] = [[(f"Left out: {obstacle}.", "bold bad")] for obstacle in left_out]
        if self.delivery.steps:
            return page + take_out_page(self.delivery, self._story.books, copied)
        return page or [[("There is nothing to take: no change is left that SillyTavern's files lack.", "bold")]]

    def steps_to_share(self) -> str:
        names = PersonalNames.of_personas(self._story, self._plan.personas if self._plan else ())
        return "\n".join(map(names.hidden_in, steps_of(self.delivery.steps, self._story.books)))

    def books(self) -> list[tuple[Book, list[Edit]]]:
        by_book: dict[str, list[Edit]] = {}
        for edit in self.delivery.edits:
            if edit.entry and not self._story.books[edit.entry.book].stand_in:
                by_book.setdefault(edit.entry.book, []).append(edit)
        return [(self._story.books[name], edits) for name, edits in by_book.items()]

    def when_taken(self, steps: Iterable[Edit | NewEntry]) -> None:
        self._live.note_copy(steps, has_the_plan=bool(self._plan))


class RestoreDialog(_DeliveryDialog):
    """An earlier version of a book, on the same way."""

    def __init__(self, install: Install, version: Book, elsewhere: Book | None = None) -> None:
        """`elsewhere` is the book as it is, if its file is not in the user folder."""
        super().__init__(f"Restore {version.name}", install, copies_at_once=False)
        self._version, self._elsewhere = version, elsewhere
        self._path = install.book_path(version.name)
        self._stamp = stamp(self._path)
        self._today = self._read()
        self._has_differed = False
        self._about_links = ""

    def _read(self) -> Book | None:
        return self._elsewhere or KeptBook.named(self.install, self._version.name).today

    def on_mount(self) -> None:
        self._update()
        self.set_interval(_POLL_SECONDS, self._follow)

    def _follow(self) -> None:
        if (latest := stamp(self._path)) != self._stamp:
            self._stamp, self._today = latest, self._read()
            self._update()

    def _update(self) -> None:
        delivery = Delivery("", [], []) if self._is_there else deliver_version(self.install, self._today, self._version)
        self._has_differed |= not self._is_there
        self._about_links = delivery.about_links or self._about_links
        self.show(delivery)

    @property
    def _is_there(self) -> bool:
        return self._today is not None and not any(book_difference(self._today, self._version))

    def page(self, copied: Line) -> list[Line]:
        links: list[Line] = [[(self._about_links, "bold warn")]] if self._about_links else []
        if self._is_there and self._has_differed:
            return [[("Restored: SillyTavern's file is this version now.", "bold good")], *links]
        if self._is_there:
            return [[("There is nothing to restore: SillyTavern's file is the same as this version.", "bold")]]
        difference = book_difference(self._today or Book(self._version.name, ()), self._version)
        return restore_page(self.delivery, copied, difference_lines(difference))

    def steps_to_share(self) -> str:
        names = PersonalNames(persona.name for persona in self.install.settings.personas())
        return "\n".join(map(names.hidden_in, steps_of(self.delivery.steps, {})))

    def books(self) -> list[tuple[Book, list[Edit]]]:
        return [(self._version, [])]
