"""The command `tune`."""

from lorebook_tui.analysis.advice.plan import make_plan
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.analysis.what_if.delivery import deliver
from lorebook_tui.analysis.what_if.patch import edits_of
from lorebook_tui.cli.options import AsJson, AsScript, BookPath, Share, SharedFlags, at_most_one
from lorebook_tui.cli.output import print_json, print_utf8
from lorebook_tui.cli.scripts import print_script
from lorebook_tui.cli.session import session
from lorebook_tui.loading.opening import open_book
from lorebook_tui.output.book_documents import tune_document
from lorebook_tui.output.book_reports import print_plan
from lorebook_tui.output.share import share_plan


def run(
    flags: SharedFlags, book: BookPath, script: AsScript = False, share: Share = False, as_json: AsJson = False
) -> None:
    at_most_one({"--script": script, "--share": share, "--json": as_json})
    with session(book, flags, open_book) as work:
        story = apply_changes(work.opened.story, work.changes)
        plan = make_plan(work.chats(), story, work.opened.install, work.progress, work.warnings)
    if script:
        edits = edits_of(work.opened.story, [*work.changes, *plan.changes])
        print_script(deliver(work.opened.story, work.opened.install, edits))
    elif share:
        print_utf8(share_plan(story, plan))
    elif as_json:
        print_json(tune_document(plan))
    else:
        print_plan(plan)
