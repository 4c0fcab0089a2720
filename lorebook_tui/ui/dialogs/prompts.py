"""Dialogs that ask for one line."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.selection import message_number
from lorebook_tui.analysis.views.snapshot_view import SCENE, SnapshotView
from lorebook_tui.loading.guard import is_sillytaverns
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted
from lorebook_tui.output.export import export_document, write_export
from lorebook_tui.replay.answers.basis import REPLAYED
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.widgets.text_pane import TextPane


class Prompt(Dialog[None]):
    """`accept` raises InputError to refuse the text, which is then shown and can be mended."""

    def __init__(
        self,
        title: str,
        hint: str,
        accept: Callable[[str], None],
        value: str = "",
        on_typing: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__(title)
        self.add_class("prompt")
        self._accept = accept
        self._on_typing = on_typing
        self._hint = hint
        self._input = Input(value, compact=True)
        self._note = TextPane()
        self._note.can_focus = False
        self._note.page = [[(hint, "dim")]]

    def body(self) -> ComposeResult:
        yield self._input
        yield self._note

    def say(self, text: str, style: str) -> None:
        self._note.show([[(text, style)]])

    def on_input_changed(self, event: Input.Changed) -> None:
        self.say(self._hint, "dim")
        if self._on_typing:
            self._on_typing(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._accept(event.value)
        except InputError as error:
            self.say(str(error), "bad")
        else:
            self.dismiss(None)


class SavePrompt(Prompt):
    """`write` gets the name, and whether the user has agreed to write over that file."""

    def __init__(self, title: str, name: str, write: Callable[[str, bool], object]) -> None:
        self._write = write
        self._suffix = Path(name).suffix
        self._warned_about: str | None = None
        super().__init__(title, f"Enter writes it, in {Path.cwd()}", self._save, name)

    def _save(self, text: str) -> None:
        # Windows puts quotes around a copied path.
        name = os.path.expanduser(text.strip().strip('"'))  # noqa: PTH111 - unlike Path.expanduser, it never raises
        if not name:
            raise InputError("Give a file name.")
        if not name.endswith(("/", os.sep, ".")) and not Path(name).suffix and not os.path.lexists(name):
            name += self._suffix
        is_agreed, self._warned_about = name == self._warned_about, name
        is_there = "\0" not in name and os.path.isfile(os.path.realpath(name))  # noqa: PTH113 - it never raises
        if is_there and not is_agreed and not is_sillytaverns(name):
            raise InputError("That file exists. Enter again replaces it.")
        self._write(name, is_agreed)
        host_of(self).tell(f"Saved as {Path(name).absolute()}")


class ExportPrompt(SavePrompt):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+n", "toggle_text", "With or without text", "Leave out content, names and keys", show=True)
    ]

    def __init__(self, story: Story, view: SnapshotView, opened: Opened) -> None:
        def write(name: str, force: bool) -> None:
            write_export(export_document(story, view, with_text=self._with_text), name, opened, force=force)

        kind = SCENE if view.source == SCENE else "snapshot"
        name = f"{kind}-{view.turn.message}{f'-swipe-{view.turn.swipe}' if view.turn.swipe else ''}.json"
        self._with_text = True
        title = f"Export the {view.source} snapshot of #{view.turn.message}"
        if view.source == REPLAYED and view.inspection and view.inspection.baseline:
            title += ", WITH THE WHAT-IF" if view.inspection.changes else ", AS IT WOULD BE NOW"
        super().__init__(title, name, write)

    def on_mount(self) -> None:
        self._describe()

    def _describe(self) -> None:
        text = "with" if self._with_text else "WITHOUT"
        self._hint = f"Enter writes it {text} content, names and keys, in {Path.cwd()}"
        self.say(self._hint, "dim")

    def action_toggle_text(self) -> None:
        self._with_text = not self._with_text
        self._describe()


def message_prompt(chat: Chat, go_to: Callable[[int], None]) -> Prompt:
    def accept(text: str) -> None:
        digits = text.strip().removeprefix("#")
        if not digits.removeprefix("-").isdecimal() or len(digits) > 12:
            raise InputError(f"{quoted(text)} is not a message number")
        go_to(message_number(chat, int(digits)))

    return Prompt("Go to message", "Numbers start at 0; -1 is the last reply.", accept)
