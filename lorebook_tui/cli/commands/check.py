"""The command `check`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.analysis.book_cost import Costs
from lorebook_tui.analysis.findings.check import ChatTally, check_book, check_folder, lone_book
from lorebook_tui.analysis.findings.check import check as check_chat
from lorebook_tui.analysis.findings.downloads import verdicts_in
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.what_if.changes import apply_changes
from lorebook_tui.cli.options import AnyPath, AsJson, SharedFlags, Unfold
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import Session, reporting, request_for, session
from lorebook_tui.loading.files.user_folder import user_folders_in
from lorebook_tui.loading.opening import open_anything
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count
from lorebook_tui.output.book_reports import print_findings, print_verdicts
from lorebook_tui.output.documents import check_document, verdicts_document


def run(
    flags: SharedFlags,
    path: AnyPath,
    as_json: AsJson = False,
    unfold: Unfold = False,
    no_chats: Annotated[bool, typer.Option("--no-chats", help="Do not replay a book's chats.")] = False,
) -> None:
    if os.path.isdir(path) and not user_folders_in(path):  # noqa: PTH112 - Path.is_dir raises for a very long name
        _check_downloads(path, flags, as_json=as_json)
        return
    with session(path, flags, open_anything) as work:
        story = apply_changes(work.opened.story, work.changes)
        if story.has_chat:
            inspection = work.inspect(compare=True)
            findings = check_chat(inspection, work.opened.install, work.progress)
            subject, costs = count(len(inspection.generations), "generation"), None
        else:
            findings, subject, costs = _check_books(work, story, with_chats=not no_chats)
    if as_json:
        print_json(check_document(findings, costs))
    else:
        print_findings(findings, subject, story.entry_names, unfold, costs)
    if any(finding.is_problem for finding in findings):
        raise typer.Exit(1)


def _check_downloads(folder: Path, flags: SharedFlags, *, as_json: bool) -> None:
    if flags.changes:
        raise InputError("--set needs one book, and this is a folder of them", folder)
    with reporting() as (progress, _):
        verdicts = list(verdicts_in(request_for(folder, flags), progress))
    if not verdicts:
        raise InputError("this is not a SillyTavern user folder, and it holds no card or book", folder)
    if as_json:
        print_json(verdicts_document(verdicts, folder))
    else:
        print_verdicts(verdicts, folder)
    if any(verdict.has_a_problem for verdict in verdicts):
        raise typer.Exit(1)


def _check_books(work: Session, story: Story, *, with_chats: bool) -> tuple[list[Finding], str, Costs | None]:
    """The findings about a book or a folder, and words for what was checked. `story` has the --set changes."""
    install, new_tally = work.opened.install, partial(ChatTally, story.own_book)
    played = work.survey(new_tally) if install.folder and with_chats else None
    if played and work.changes:
        unchanged = work._replace(changes=()).survey(new_tally)
        played.keep_the_past(unchanged, {change.entry for change in work.changes})
    chats = f" and {count(played.usage.chats, 'chat')}" if played and played.usage.chats else ""
    if story.own_book:
        book = lone_book(story, install, played)
        findings = check_book(book, played, work.progress)
        return findings, count(len(story.entries), "entry", "entries") + chats, book.cost.all()
    findings = check_folder(work.opened.story, install, work.changes, played, work.progress)
    return findings, count(len(story.books), "book") + chats, None
