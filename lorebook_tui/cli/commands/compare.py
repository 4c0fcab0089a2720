"""The command `compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.analysis.across.comparison import Comparison, changed_story
from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.analysis.what_if.descriptions import describe_all
from lorebook_tui.analysis.what_if.difference import book_difference, paired_by_meaning
from lorebook_tui.cli.options import AsJson, SharedFlags
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import request_for, session
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.opening import in_place_of, open_book
from lorebook_tui.models.errors import InputError
from lorebook_tui.output.book_documents import compare_document
from lorebook_tui.output.book_reports import print_comparison


def run(
    flags: SharedFlags,
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A lorebook.", show_default=False, readable=False)],
    new: Annotated[
        Path | None, typer.Argument(metavar="NEW", help="Another version, or another book.", readable=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    if new is None and not flags.changes:
        raise InputError("give a NEW version of the book, or changes with --set")
    if new:
        request = in_place_of(request_for(old, flags), new)
        flags = flags._replace(data_dir=request.data_dir, lorebooks=list(request.lorebooks))
    with session(old, flags._replace(changes=None), open_book) as work:
        story, name = work.opened.story, work.opened.story.title
        newer = changed_story(story, name, new, ())
        changes = parse_changes(flags.changes or (), newer)
        # With no changes, the new book's entries are named by their own uids.
        compared = read_any_book(new, []) if new and not changes else apply_changes(newer, changes).books[name]
        difference = book_difference(story.books[name], compared, paired_by_meaning)
        effect = work.survey(partial(Comparison, [changes], name, new)).effects[0]
    if as_json:
        print_json(compare_document(name, difference, effect))
        return
    others = [change for change in changes if change.entry is None or change.entry.book != name]
    print_comparison(difference, effect, describe_all(others, newer), new.name if new else "")
