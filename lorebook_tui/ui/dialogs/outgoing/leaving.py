from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.analysis.what_if.assignments import as_flags
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.patch import NewEntry
from lorebook_tui.models.text import Line, count
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import PageDialog

_MOST_FLAGS = 20


class LeavingDialog(PageDialog[None]):
    """Asks before changes are lost."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "close", "Stay", "Go back", show=True),
        key("q", "app.quit", "Quit and lose them", "Quit and lose the changes", show=True),
    ]

    def __init__(self, unsaved: Sequence[Change | NewEntry]) -> None:
        changes = [each for each in unsaved if isinstance(each, Change)]
        page: list[Line] = [
            [(f"{count(len(unsaved), 'change')} never went to SillyTavern, and will be lost.", "bold warn")],
            [("To take the changes there, press Esc, then p in the book, its plan or one of its chats.", "")],
            [],
            [("Or start with these flags next time: ", "dim"), (as_flags(changes), "key")],
        ][: 4 if 0 < len(changes) <= _MOST_FLAGS else 2]
        super().__init__("Quit?", page)
