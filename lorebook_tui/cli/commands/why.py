"""The command `why`."""

from lorebook_tui.analysis.explain.unlinked import explain_elsewhere
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.selection import NoSuchEntryError, entry_that_says, require_entry, require_turn
from lorebook_tui.cli.options import (
    AsJson,
    ChatPath,
    EntryName,
    MessageNumber,
    Share,
    SharedFlags,
    SwipeNumber,
    at_most_one,
)
from lorebook_tui.cli.output import print_json, print_utf8
from lorebook_tui.cli.session import session
from lorebook_tui.models.entry import Entry
from lorebook_tui.output import readable
from lorebook_tui.output.documents import why_document
from lorebook_tui.output.share import share_why


def run(
    flags: SharedFlags,
    chat: ChatPath,
    entry: EntryName,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    as_json: AsJson = False,
    share: Share = False,
) -> None:
    at_most_one({"--share": share, "--json": as_json})
    with session(chat, flags) as work:
        turn = require_turn(work.opened.story.chat, message, swipe)
        story, explanation = work.opened.story, None
        try:
            wanted: Entry | None = require_entry(story, entry)
        except NoSuchEntryError:
            explanation = explain_elsewhere(work.opened, entry)
            wanted = None if explanation else entry_that_says(story, entry)
            if not (explanation or wanted):
                raise
        if wanted:
            inspection = work.inspect()
            explanation = explain(inspection, inspection.generation(turn), inspection.story.entries[wanted.id])
    assert explanation
    if share:
        print_utf8(share_why(work.opened.story, turn, explanation))
        return
    if as_json:
        print_json(why_document(turn, explanation))
        return
    readable.print_why(work.opened.story.chat, turn, explanation)
