"""The command `suggest`."""

from enum import StrEnum
from typing import Annotated

import typer

from lorebook_tui.analysis.advice.suggest import Advice
from lorebook_tui.analysis.advice.suggest import suggest as find
from lorebook_tui.analysis.explain.unlinked import explain_elsewhere
from lorebook_tui.analysis.selection import NoSuchEntryError, require_entry, require_turn
from lorebook_tui.cli.options import AsJson, ChatPath, EntryName, MessageNumber, SharedFlags, SwipeNumber
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import session
from lorebook_tui.output.book_documents import suggest_document
from lorebook_tui.output.book_reports import print_advice


class Want(StrEnum):
    inside = "in"
    outside = "out"


def run(
    flags: SharedFlags,
    chat: ChatPath,
    entry: EntryName,
    message: MessageNumber,
    want: Annotated[Want, typer.Option("--want", help="Whether the entry should have been in or out.")],
    swipe: SwipeNumber = None,
    as_json: AsJson = False,
) -> None:
    with session(chat, flags) as work:
        story = work.opened.story
        turn = require_turn(story.chat, message, swipe)
        try:
            wanted = require_entry(story, entry).id
        except NoSuchEntryError:
            if (explanation := explain_elsewhere(work.opened, entry)) is None:
                raise
            advice = Advice([], explanation.text)
        else:
            advice = find(work.inspect(story=story.now), turn, wanted, want is Want.inside, work.progress)
    if as_json:
        print_json(suggest_document(advice))
        return
    print_advice(advice)
