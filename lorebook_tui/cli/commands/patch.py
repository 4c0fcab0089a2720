"""The command `patch`."""

from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.analysis.views.versions import KeptBook, in_a_few_words
from lorebook_tui.analysis.what_if.delivery import NEEDS_MORE, deliver, deliver_version
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.analysis.what_if.patch import HOW_TO_SWAP, edits_of, patched_copy, unpatchable
from lorebook_tui.cli.options import AsScript, BookPath, Force, SharedFlags, at_most_one
from lorebook_tui.cli.output import complain
from lorebook_tui.cli.scripts import print_script, say_what_is_left
from lorebook_tui.cli.session import reporting, request_for, session
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.opening import install_for, open_book
from lorebook_tui.models.errors import InputError
from lorebook_tui.output.book_reports import print_steps
from lorebook_tui.output.readable import print_sections

_HOW_TO_IMPORT = "Import the copy in SillyTavern's World Info panel."


def run(
    flags: SharedFlags,
    book: BookPath,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write a patched copy.")] = None,
    script: AsScript = False,
    force: Force = False,
    restore: Annotated[
        str | None,
        typer.Option(metavar="last|N", help="Bring back a kept version, even of a deleted book. 1 is the last."),
    ] = None,
) -> None:
    at_most_one({"-o": output is not None, "--script": script})
    at_most_one({"--restore": restore is not None, "--set": bool(flags.changes)})
    if restore is not None:
        _restore(flags, book, restore, output, script, force)
        return
    with session(book, flags, open_book) as work:
        story = work.opened.story
        if obstacles := list(unpatchable(story, work.changes).values()):
            raise InputError(obstacles[0])
        edits = edits_of(story, work.changes)
        # With no changes, a copy is still of use: it is in SillyTavern's own format.
        if not edits and (work.changes or output is None):
            raise InputError(
                "--set changes nothing that SillyTavern has" if work.changes else "give the changes with --set"
            )
        if output is not None:
            write_users_file(
                output, patched_copy(story.books[story.title], edits), work.opened.install, force=force, is_book=True
            )
    if script:
        print_script(deliver(story, work.opened.install, edits))
    elif output is None:
        print_steps(edits, story.books)
    else:
        how = HOW_TO_SWAP if edits or work.opened.install.holds_book(book) else _HOW_TO_IMPORT
        say_what_is_left([how], edits, [edit for edit in edits if not edit.entry or edit.entry.book != story.title])


def _restore(flags: SharedFlags, book: Path, wanted: str, output: str | None, script: bool, force: bool) -> None:
    with reporting() as (progress, _):
        install = install_for(request_for(book, flags))
        kept = KeptBook.named(install, book.stem)
        chosen = kept.earlier(wanted, progress)
        version = kept.read(chosen.version)
        delivery = deliver_version(install, kept.today, version)
    if output is not None:
        write_users_file(output, patched_copy(version, ()), install, force=force, is_book=True)
        complain("note", HOW_TO_SWAP)
    elif script:
        if not delivery.text:
            raise InputError(f"{NEEDS_MORE} The flag for that is -o FILE.")
        print_script(delivery)
    else:
        changes = in_a_few_words(book_difference(kept.read(None), version))
        how = "Add --script for a command to paste, or -o FILE for a copy."
        print_sections(
            [(f"The version of {chosen.when}", f"Restoring it would change this: {changes or 'nothing'}. {how}")]
        )
    if delivery.about_links:
        complain("note", f"Once it is back: {delivery.about_links}")
