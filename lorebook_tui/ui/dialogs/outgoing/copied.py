"""Shows text as it is copied, for a terminal in which copying fails."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.dom import DOMNode

from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.install.install import Install
from lorebook_tui.ui.base import key
from lorebook_tui.ui.clipboard import Copier
from lorebook_tui.ui.dialogs.dialog import PageDialog
from lorebook_tui.ui.dialogs.prompts import SavePrompt


class CopiedDialog(PageDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [key("e", "save", "Export", "Save this text as a file", show=True)]

    def __init__(
        self, title: str, hint: str, text: str, file_name: str, when_taken: Callable[[], None] = lambda: None
    ) -> None:
        """`when_taken` is called once the user has the text, in the clipboard or in a file."""
        super().__init__(title, [])
        self._hint, self._text, self._file_name, self._when_taken = hint, text, file_name, when_taken
        self._copier = Copier(self._show)

    def body(self) -> ComposeResult:
        yield from (self._copier, self.pane)

    def on_mount(self) -> None:
        self._copier.copy(self._text)
        self._show(is_copied=False)

    def _show(self, is_copied: bool) -> None:
        self.pane.show([[*self._copier.outcome, (self._hint, "key")], [], [(self._text.rstrip(), "")]])
        if is_copied:
            self._when_taken()

    def action_save(self) -> None:
        def write(name: str, force: bool) -> None:
            write_users_file(name, self._text.encode("utf-8"), Install(None, Sources()), force=force)
            self._when_taken()

        self.app.push_screen(SavePrompt("Save this text", self._file_name, write))


def show_case(node: DOMNode, case: str, *, is_what_if: bool) -> None:
    hint = "Paste it into a .toml file, and run: lorebook-tui test FILE"
    if is_what_if:
        hint = f"It expects the what-if, so it fails until the book is edited. {hint}"
    node.app.push_screen(CopiedDialog("As a test case", hint, case, "lorebook-test.toml"))


def show_share(node: DOMNode, text: str) -> None:
    node.app.push_screen(CopiedDialog("To share", "It holds nothing of the chat but matched keys.", text, "shared.txt"))
