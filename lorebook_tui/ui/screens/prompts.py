"""Dialogs that ask for one line."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.views.snapshot_view import SCENE, SnapshotView
from lorebook_tui.loading.install.user_folder import exists
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.output.export import export_document, write_export
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.screens.reader import Dialog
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


class ExportPrompt(Prompt):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+n", "toggle_text", "With or without text", "Leave out content, names and keys", show=True)
    ]

    def __init__(self, story: Story, view: SnapshotView, opened: Opened) -> None:
        kind = SCENE if view.source == SCENE else "snapshot"
        name = f"{kind}-{view.turn.message}{f'-swipe-{view.turn.swipe}' if view.turn.swipe else ''}.json"
        self._story, self._view, self._opened = story, view, opened
        self._with_text = True
        self._warned_about: Path | None = None
        super().__init__(
            f"Export the {view.source} snapshot of #{view.turn.message}", self._describe(), self._write, name
        )

    def _describe(self) -> str:
        return f"Enter writes it {'with' if self._with_text else 'WITHOUT'} content, names and keys, in {Path.cwd()}"

    def action_toggle_text(self) -> None:
        self._with_text = not self._with_text
        self._hint = self._describe()
        self.say(self._hint, "dim")

    def _write(self, text: str) -> None:
        # Windows puts quotes around a copied path.
        name = text.strip().strip('"')
        if not name:
            raise InputError("Give a file name.")
        path = Path(os.path.expanduser(name))  # noqa: PTH111 - unlike Path.expanduser, it never raises
        if exists(path) and path.is_file() and path != self._warned_about and not self._opened.sources.includes(path):
            self._warned_about = path
            raise InputError("That file exists. Enter again replaces it.")
        write_export(export_document(self._story, self._view, with_text=self._with_text), str(path), self._opened)
        host_of(self).tell(f"Exported to {path.absolute()}")
