"""The command `trackers`."""

from typing import Annotated

import typer

from lorebook_tui.analysis.selection import require_turn
from lorebook_tui.analysis.views import ztracker
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.cli.options import AsJson, ChatPath, MessageNumber, SharedFlags, SwipeNumber
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import session
from lorebook_tui.output import readable
from lorebook_tui.output.documents import trackers_document


def run(
    flags: SharedFlags,
    chat: ChatPath,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    last: Annotated[
        int | None, typer.Option("--last", metavar="X", min=0, help="Inject this many, whatever the settings say.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    override = [] if last is None else [f"trackers={last}"]
    with session(chat, flags._replace(changes=[*(flags.changes or ()), *override])) as work:
        story = apply_changes(work.opened.story, work.changes)
        turn = require_turn(story.chat, message, swipe)
        injections = ztracker.injected_into(story, turn)
    if as_json:
        print_json(trackers_document(turn, injections))
        return
    readable.print_sections(ztracker.received_sections(story, turn))
