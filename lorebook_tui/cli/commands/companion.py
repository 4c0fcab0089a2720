"""The command `companion`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.cli.options import SharedFlags
from lorebook_tui.loading.evidence.companion_files import install_companion, remove_companion
from lorebook_tui.loading.files.user_folder import user_folders_in
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import listed
from lorebook_tui.output.readable import print_sections


class Action(StrEnum):
    install = "install"
    remove = "remove"


def run(
    flags: SharedFlags,
    action: Annotated[Action, typer.Argument(metavar="install|remove", show_default=False)],
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="SillyTavern's folder, or a user folder.", readable=False)
    ],
) -> None:
    users = user_folders_in(folder)
    if not users:
        raise InputError("this is not a SillyTavern folder", folder)
    if len(users) > 1:
        raise InputError(f"name one user folder: {listed(map(str, users), last='or')}", folder)
    if action is Action.install:
        report = (
            f"Installed in {install_companion(users[0])}",
            "Reload SillyTavern's page, and each new reply is recorded.",
        )
    else:
        report = f"Removed {remove_companion(users[0], flags.sillytavern)}", "Its records stay readable."
    print_sections([report])
