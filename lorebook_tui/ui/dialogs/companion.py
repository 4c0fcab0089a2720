from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.loading.evidence.companion_files import (
    folder_in,
    install_companion,
    installed_companion,
    remove_companion,
)
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import PageDialog

_WHAT_IT_IS = (
    "The companion is a small SillyTavern extension that records what each new reply is sent. Dice, edits and other "
    "extensions then leave no doubt. It also takes changes to a book in one command, and changes nothing else."
)


class CompanionDialog(PageDialog[None]):
    """Says what would be written where, before it is."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("C", "switch", "Companion", "Install the companion, or remove it", show=True)
    ]

    def __init__(self, user_folder: Path) -> None:
        self._user_folder = user_folder
        companion = installed_companion(user_folder)
        self._is_installed = companion is not None and not companion.is_outdated
        offer = "It is installed. Press C again to remove" if companion else "Press C again to install it in"
        if companion and companion.is_outdated:
            offer = "Yours is older than ours. Press C again to update"
        page: list[Line] = [[(_WHAT_IT_IS, "")], [], [(f"{offer} ", "bold key"), (str(folder_in(user_folder)), "")]]
        super().__init__("Record what is sent", page)

    def action_switch(self) -> None:
        try:
            (remove_companion if self._is_installed else install_companion)(self._user_folder)
        except InputError as error:
            self.pane.show([[(str(error), "bad")]])
            return
        done = "Removed; its records stay readable." if self._is_installed else "Installed."
        host_of(self).tell(f"{done} Reload SillyTavern's page.")
        self.dismiss(None)
