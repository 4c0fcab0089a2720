"""The command `scan`."""

from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.analysis.what_if.typed import with_typed_messages
from lorebook_tui.cli.options import AsJson, SharedFlags
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import session
from lorebook_tui.loading.opening import open_either
from lorebook_tui.models.errors import InputError
from lorebook_tui.output.documents import replay_document
from lorebook_tui.output.readable import print_replay

_BookOrChat = Annotated[Path, typer.Argument(metavar="BOOK|CHAT", show_default=False, readable=False)]


def run(
    flags: SharedFlags,
    path: _BookOrChat,
    texts: Annotated[
        list[str] | None,
        typer.Argument(metavar="TEXT...", help="Messages in turns, the user's first.", show_default=False),
    ] = None,
    as_json: AsJson = False,
) -> None:
    with session(path, flags, open_either) as work:
        if work.opened.story.own_book and not texts:
            raise InputError('give at least one message to try on the book, such as "I light the lantern."')
        if not work.opened.story.own_book and len(texts or ()) > 1:
            raise InputError("a chat takes one TEXT, the user's next message; put it in quotes")
        inspection = work.inspect(story=with_typed_messages(work.opened.story, texts or ()))
    if as_json:
        print_json(replay_document(inspection), indent=False)
        return
    print_replay(inspection, SILLYTAVERN)
