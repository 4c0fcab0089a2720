import re
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.comparison import Comparison
from lorebook_tui.analysis.across.survey import Survey, run_survey
from lorebook_tui.analysis.views.versions import KeptBook, Listed
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import patched_copy
from lorebook_tui.loading.books.book_history import VARIABLE, Version
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, count, listed
from lorebook_tui.output.book_reports import difference_lines
from lorebook_tui.output.wording import moved_entries
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.dialogs.outgoing.take_out import RestoreDialog
from lorebook_tui.ui.dialogs.prompts import SavePrompt
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.widgets.choice_list import ChoiceList
from lorebook_tui.ui.widgets.text_pane import TextPane

_DETAIL_ROWS, _POLL_SECONDS = 13, 0.5
_ONLY_ONE = f"A copy of a book in a user folder is kept each time that it is opened, unless {VARIABLE} is off."


class VersionsDialog(Dialog[None]):
    """A book's versions: what changed between two, what that did to its chats, and the way back."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("R", "restore", "Restore", "Bring this version back in SillyTavern", show=True),
        key("space", "mark", "Mark", "Compare the others with this one, not with today's", show=True),
        key("E", "save_book", "Export book", "Save a copy of this version", show=True),
        key("q,V", "close", "Close", "Close"),
    ]

    def __init__(self, book: KeptBook, install: Install, chats: Callable[[], Survey] | None = None) -> None:
        super().__init__(f"Versions of {book.name}" + ("" if book.today else ", which is gone or damaged"))
        self._book, self._install, self._chats = book, install, chats
        self._stamp = book.path and stamp(book.path)
        self._versions: list[Listed] = []
        self._marked: Version | None = None
        self._list: ChoiceList[Listed] = ChoiceList()
        self._list.when_moved = self._compare
        self._detail = TextPane(id="finding")
        self._detail.styles.height = _DETAIL_ROWS
        self.fit_around(self._list, _DETAIL_ROWS)
        self._listing: Job[list[Listed]] = Job(self._take, self._show_status)
        self._comparing: Job[list[Line]] = Job(self._detail.show, self._show_status)

    @property
    def _selected(self) -> Version | None:
        return self._list.selected.version if self._list.selected else None

    def body(self) -> ComposeResult:
        yield from (self._listing, self._comparing, self._list, self._detail)

    def on_mount(self) -> None:
        self._listing.start(self._book.versions)
        self.set_interval(_POLL_SECONDS, self._follow)

    @property
    def _is_installed(self) -> bool:
        return self._book.path == self._install.book_path(self._book.name)

    def _follow(self) -> None:
        """The list is of the file as it is now."""
        if self._book.path and self._is_installed and (latest := stamp(self._book.path)) != self._stamp:
            self._stamp, self._book = latest, KeptBook.named(self._install, self._book.name)
            self._chats = self._chats if self._book.today else None
            self._listing.start(self._book.versions)

    def _after_restoring(self, version: Book, _: None) -> None:
        self._follow()
        if self._book.today and not any(book_difference(self._book.today, version)):
            self.dismiss(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("restore", "save_book") or self._selected is not None

    def _show_status(self) -> None:
        if status := self._listing.status or self._comparing.status:
            self._detail.show([status])

    def _take(self, versions: list[Listed]) -> None:
        is_first, self._versions, picked = not self._versions, versions, self._selected
        marks: dict[Version | None, str] = {self._marked: "✓ "} if self._marked else {}
        self._list.show(
            [
                (
                    [
                        (marks.get(each.version, "  "), "whatif"),
                        (f"{each.when:<21}", "bold"),
                        (each.news, ""),
                    ],
                    each,
                )
                for each in versions
            ],
            keep_place=True,
        )
        # A save from outside adds a row at the top, and the cursor stays on its version.
        same = (at for at, each in enumerate(versions) if picked and each.version and each.version[:2] == picked[:2])
        self._list.put_cursor(next(same, int(is_first and self._book.today is not None)))
        self._compare()

    def _compare(self) -> None:
        self.refresh_bindings()
        if self._selected == self._marked:
            self._comparing.cancel()
            self._detail.show([[(_ONLY_ONE if len(self._versions) <= 1 else "Pick another version.", "dim")]])
        else:
            old, new = sorted((self._selected, self._marked), key=lambda each: each.since if each else float("inf"))
            self._comparing.start(partial(_comparison, self._book, self._chats, old, new))

    def action_mark(self) -> None:
        self._marked = None if self._marked == self._selected else self._selected
        self._take(self._versions)

    def on_row_list_chosen(self) -> None:
        if self._selected:
            self.action_restore()

    def action_restore(self) -> None:
        try:
            version = self._book.read(self._selected)
            dialog = RestoreDialog(self._install, version, None if self._is_installed else self._book.today)
            self.app.push_screen(dialog, partial(self._after_restoring, version))
        except InputError as error:
            host_of(self).tell(error.brief, is_error=True)

    def action_save_book(self) -> None:
        def write(name: str, force: bool) -> None:
            copy = patched_copy(self._book.read(self._selected), ())
            write_users_file(name, copy, self._install, force=force, is_book=True)

        name = re.sub(r"[^\w -]", "_", f"{self._book.name} {Listed(self._selected, '').when}") + ".json"
        self.app.push_screen(SavePrompt("Save this version", name, write))


def _comparison(
    book: KeptBook, chats: Callable[[], Survey] | None, old: Version | None, new: Version | None, progress: Progress
) -> list[Line]:
    if book.today is None and new is None:
        names = [entry.name for entry in book.read(old).entries]
        return [[(f"It has {count(len(names), 'entry', 'entries')}: {listed(names, 30)}.", "")]]
    heading = f"From {Listed(old, '').when} to {Listed(new, '').when}"
    changes = difference_lines(book_difference(book.read(old), book.read(new)))
    if chats is None:
        return [[(heading, "bold")], *changes]
    effect = run_survey(chats(), partial(Comparison, [()], book.name, new, old), progress, []).effects[0]
    heading += f", in {count(effect.chats, 'chat')}: {effect.headline()}."
    return [[(heading, "bold")], *changes, [], *([(row, "")] for row in moved_entries(effect))]
