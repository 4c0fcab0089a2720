"""What the chat's screen and the book's have in common: the open file, and the keys that act on what-if changes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, final

from textual.screen import Screen
from textual.signal import Signal

from lorebook_tui.analysis.across.survey import survey_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.analysis.what_if.patch import without_steps
from lorebook_tui.analysis.what_if.pending import Arrival
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import Line, count
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.all_chats import AllChatsDialog
from lorebook_tui.ui.dialogs.companion import CompanionDialog
from lorebook_tui.ui.dialogs.dialog import Dialog, FollowingDialog
from lorebook_tui.ui.dialogs.more_books import MoreBooksDialog
from lorebook_tui.ui.dialogs.outgoing.take_out import TAKE_OUT_KEYS, RestoreDialog, TakeOutDialog
from lorebook_tui.ui.dialogs.outgoing.versions import VersionsDialog
from lorebook_tui.ui.dialogs.rehearsal import RehearsalDialog
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.widgets.key_bar import KeyBar

BACK_KEY = key("backspace", "leave", "Back", "Back to the screen before", show=True, key_display="esc")
CHANGE_KEYS = [
    key("u", "undo", "Undo", "Undo the last what-if change, or one that has just been applied", show=True),
    key("A", "all_chats", "All chats", "Run the what-if changes on all chats", show=True),
    *TAKE_OUT_KEYS,
]
TYPING_KEY = key("x", "rehearse", "Rehearse", "Rehearse: type messages, and see what each would fire", show=True)
MORE_BOOKS_KEY = key("plus", "more_books", "More books", "Add another book, or use one for a missing link", show=True)
COMPANION_KEY = key("C", "companion", "Companion", "Record what each new reply is sent: install the companion")
RELOAD_KEY = key("f5", "reload", "Reload", "Reload the files as they are")
_NOTICE_DELAY_SECONDS = 0.15
# Every other action, and any that is added, waits until the file has been read.
_NEED_NO_STORY = ("back", "leave", "reload")


class WorkScreen(Screen[InputError | None]):
    """Dismissed with the error if its file cannot be opened."""

    # For the help: each sign, and what it means.
    SYMBOLS: ClassVar[Sequence[tuple[str, str]]] = ()
    # The actions that the help opens on.
    EVERYDAY: ClassVar[Sequence[str]] = ()

    def __init__(self, live: LiveStory, can_go_back: bool) -> None:
        super().__init__()
        self.live = live
        self.can_go_back = can_go_back
        # Given once the screen shows a new version of the files, for the dialogs above it.
        self.redrawn: Signal[None] = Signal(self, "redrawn")
        self._warned: list[str] = []
        self._arrival: Arrival | None = None
        self._has_applied = False

    def on_mount(self) -> None:
        self._arrival = self.live.arrival
        self.live.updated.subscribe(self, lambda _: self._show_what_was_applied())
        self.live.updated.subscribe(self, lambda _: self.refresh_bindings())

    def _show_what_was_applied(self) -> None:
        """The dialogs that took the changes there are done with, and would hide the news."""
        before, arrival = self._arrival, self.live.arrival
        self._arrival, self._has_applied = arrival, self._has_applied or arrival is not None
        above = self.app.screen_stack[self.app.screen_stack.index(self) + 1 :] if self in self.app.screen_stack else []
        is_new = arrival and any(step not in (before.arrived if before else ()) for step in arrival.arrived)
        if is_new and all(isinstance(screen, Dialog) for screen in above):
            for _ in above:
                self.app.pop_screen()

    def on_screen_resume(self) -> None:
        self.live.catch_up()
        self.query_one(KeyBar).redraw()

    def on_live_story_failed(self, failure: LiveStory.Failed) -> None:
        while self.app.screen is not self:
            self.app.pop_screen()
        self.dismiss(failure.error)

    @final
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (self.live.story is not None or action in _NEED_NO_STORY) and self.is_offered(action)

    def is_offered(self, action: str) -> bool:
        if action in ("undo", "all_chats", "take_out"):
            arrival = self.live.arrival
            is_left = arrival and (action == "undo" or (action == "take_out" and arrival.waiting))
            return bool(self.live.changes or is_left or (action == "undo" and self._has_applied))
        return action != "leave" or self.can_go_back

    def tell(self, text: str) -> None:
        host_of(self).tell(text)

    def warn_of_new(self, warnings: list[str]) -> None:
        new, self._warned = [warning for warning in warnings if warning not in self._warned], warnings
        if new:
            more = f" ({count(len(new) - 1, 'more warning')}: press i)" if len(new) > 1 else ""
            folder = self.live.opened.user_folder if self.live.opened else None
            text = clip(new[0].replace(str(folder), "…") if folder else new[0], 240) + more
            # After the screen has been drawn, which a notice would hold up.
            self.set_timer(_NOTICE_DELAY_SECONDS, partial(host_of(self).tell, text, is_error=True))

    def replayed(self) -> Inspection | None:
        if self.live.inspection is None:
            self.tell("The replay is not ready yet.")
        return self.live.inspection

    def read(self, draw: Callable[[], tuple[str, list[Line]]]) -> None:
        self.app.push_screen(FollowingDialog(self.redrawn, draw))

    def action_leave(self) -> None:
        self.dismiss(None)

    def action_reload(self) -> None:
        self.live.reload()

    def action_companion(self) -> None:
        folder = self.live.opened and self.live.opened.user_folder
        if folder and not host_of(self).plan.is_demo:
            self.app.push_screen(CompanionDialog(folder), lambda _: self.live.reload())
        else:
            self.tell("Open a chat in your own SillyTavern folder, or run: lorebook-tui companion install FOLDER")

    def action_undo(self) -> None:
        opened = self.live.opened
        if self.live.changes or not opened:
            self.live.undo()
            return
        arrival = self.live.arrival
        names = dict.fromkeys(each.book for each in arrival.arrived if each.book) if arrival else {}
        books = [without_steps(opened.story.books[name], arrival.steps) for name in names if arrival]
        for book in books:
            today = opened.story.books[book.name]
            is_installed = today.path and opened.install.holds_book(today.path)
            self.app.push_screen(RestoreDialog(opened.install, book, None if is_installed else today))
        if not books and self.live.arrival:
            self.tell("Only settings were changed. Set them back in SillyTavern's World Info panel.")
        elif not books:
            self.tell("What was applied has been changed again since. V lists the book's versions.")

    def show_versions(self, name: str) -> None:
        opened = self.live.opened
        assert opened
        today, install = opened.story.books.get(name), opened.install
        if today is None or today.stand_in or (self.live.notice and install.folder):
            self.app.push_screen(VersionsDialog(KeptBook.named(install, name), install))
        else:
            chats = partial(survey_of, opened, self.live.request, name)
            self.app.push_screen(VersionsDialog(KeptBook(name, today.path, install.folder, today), install, chats))

    def action_all_chats(self) -> None:
        self.app.push_screen(AllChatsDialog(self.live))

    def action_take_out(self, copies_at_once: bool) -> None:
        self.app.push_screen(TakeOutDialog(self.live, copies_at_once=copies_at_once))

    def action_rehearse(self) -> None:
        if self.replayed():
            self.app.push_screen(RehearsalDialog(self.live))

    def action_more_books(self) -> None:
        self.app.push_screen(MoreBooksDialog(self.live))
