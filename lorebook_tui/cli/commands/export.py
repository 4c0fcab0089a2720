"""The command `export`."""

from enum import StrEnum
from typing import Annotated

import typer

from lorebook_tui.cli.options import ChatPath, Force, MessageNumber, SharedFlags, SwipeNumber
from lorebook_tui.cli.output import complain, print_json
from lorebook_tui.cli.session import session
from lorebook_tui.output.export import choose_view, export_document, write_export


class Source(StrEnum):
    recorded = "recorded"
    replayed = "replayed"
    scene = "scene"


def run(
    flags: SharedFlags,
    chat: ChatPath,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    source: Annotated[
        Source | None, typer.Option(help="By default the recorded snapshot if there is one, else the replayed one.")
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to standard output.")
    ] = None,
    force: Force = False,
    no_text: Annotated[bool, typer.Option("--no-text", help="Leave out content, names and keys.")] = False,
) -> None:
    with session(chat, flags) as work:
        view = choose_view(work.opened.story, message, swipe, source, work.inspect)
        document = export_document(work.opened.story, view, with_text=not no_text)
        to_file = output if output != "-" else None
        if to_file is not None:
            write_export(document, to_file, work.opened, force=force)
    if flags.changes and source is None and view.source != Source.replayed:
        complain("warning", "--set does not change a recorded snapshot; add --source replayed to see its effect")
    if not to_file:
        print_json(document)
