"""What the chat's screen and the book's have in common: the open file, and the keys that act on what-if changes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.screen import Screen
from textual.signal import Signal

from lorebook_tui.analysis.across.survey import survey_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import Line, count
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.all_chats import AllChatsDialog
from lorebook_tui.ui.dialogs.companion import CompanionDialog
from lorebook_tui.ui.dialogs.next_message import NextMessageDialog
from lorebook_tui.ui.dialogs.outgoing.take_out import TAKE_OUT_KEYS, RestoreDialog, TakeOutDialog
from lorebook_tui.ui.dialogs.outgoing.versions import VersionsDialog
from lorebook_tui.ui.dialogs.reader import Dialog, FollowingReader
from lorebook_tui.ui.live_story import Applied, LiveStory
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.widgets.key_bar import KeyBar

BACK_KEY = key("backspace", "leave", "Back", "Back to the screen before", show=True, key_display="esc")
CHANGE_KEYS = [
    key("u", "undo", "Undo", "Undo the last what-if change, or one that has just been applied", show=True),
    key("A", "all_chats", "All chats", "Run the what-if changes on all chats", show=True),
    *TAKE_OUT_KEYS,
]
TYPING_KEY = key("x", "try_message", "Try a message", "Type a message, and see what it would fire")
COMPANION_KEY = key("C", "companion", "Companion", "Record what each new reply is sent: install the companion")
RELOAD_KEY = key("f5", "reload", "Reload", "Reload the files as they are")
_NOTICE_DELAY_SECONDS = 0.15


class WorkScreen(Screen[InputError | None]):
    """Dismissed with the error if its file cannot be opened."""

    # For the help: each sign, and what it means.
    SYMBOLS: ClassVar[Sequence[tuple[str, str]]] = ()

    def __init__(self, live: LiveStory, can_go_back: bool) -> None:
        super().__init__()
        self.live = live
        self.can_go_back = can_go_back
        # Given once the screen shows a new version of the files, for the dialogs above it.
        self.redrawn: Signal[None] = Signal(self, "redrawn")
        self._warned: list[str] = []
        self._applied: Applied | None = None

    def on_mount(self) -> None:
        self.live.updated.subscribe(self, lambda _: self._show_what_was_applied())

    def _show_what_was_applied(self) -> None:
        """The dialogs that took the changes there are done with, and would hide the news."""
        is_new, self._applied = self.live.applied not in (None, self._applied), self.live.applied
        above = self.app.screen_stack[self.app.screen_stack.index(self) + 1 :] if self in self.app.screen_stack else []
        if is_new and not self.live.changes and all(isinstance(screen, Dialog) for screen in above):
            for _ in above:
                self.app.pop_screen()

    def on_screen_resume(self) -> None:
        self.live.catch_up()
        self.query_one(KeyBar).redraw()

    def on_live_story_failed(self, failure: LiveStory.Failed) -> None:
        while self.app.screen is not self:
            self.app.pop_screen()
        self.dismiss(failure.error)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("undo", "all_chats", "take_out"):
            return bool(self.live.changes or (action == "undo" and self.live.applied))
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
        self.app.push_screen(FollowingReader(self.redrawn, draw))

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
        opened, applied = self.live.opened, self.live.applied
        if self.live.changes or not (opened and applied):
            self.live.undo()
            return
        for book in applied.books:
            self.app.push_screen(RestoreDialog(opened.install, opened.story.books.get(book.name), book))
        if not applied.books:
            self.tell("Only settings were changed. Set them back in SillyTavern's World Info panel.")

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

    def action_try_message(self) -> None:
        if self.replayed():
            self.app.push_screen(NextMessageDialog(self.live))
