"""The command `usage`."""

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.cli.options import AnyPath, AsJson, SharedFlags, Unfold
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import session
from lorebook_tui.loading.opening import open_anything
from lorebook_tui.output.book_documents import usage_document
from lorebook_tui.output.book_reports import print_usage
from lorebook_tui.replay.engine import token_warnings


def run(flags: SharedFlags, path: AnyPath, as_json: AsJson = False, unfold: Unfold = False) -> None:
    with session(path, flags, open_anything) as work:
        story = apply_changes(work.opened.story, work.changes)
        entries = [entry for entry in story.entries.values() if story.own_book in (None, entry.book)]
        if not story.has_chat:
            used = work.survey(Usage)
        else:
            used, inspection = Usage(), work.inspect(story=work.opened.story.now)
            used.count(inspection.replay, work.opened.install, work.progress, with_shared=True)
            work.warnings.extend(token_warnings(inspection.replay, are_shown=True))
    if as_json:
        print_json(usage_document(used, entries))
        return
    print_usage(used, entries, unfold)
