"""The commands for working on a book. Each imports what it needs when it runs, to keep start-up short."""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lorebook_tui.cli.options import (
    AsJson,
    AsScript,
    BookPath,
    ChatPath,
    EntryName,
    Force,
    MessageNumber,
    Share,
    SharedFlags,
    SwipeNumber,
    Unfold,
    at_most_one,
)
from lorebook_tui.cli.output import complain, print_json, print_utf8
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import count

if TYPE_CHECKING:
    from lorebook_tui.analysis.book_cost import Costs
    from lorebook_tui.analysis.findings.finding import Finding
    from lorebook_tui.analysis.what_if.delivery import Delivery
    from lorebook_tui.analysis.what_if.patch import Edit, NewEntry
    from lorebook_tui.cli.session import Session
    from lorebook_tui.models.story import Story
_AnyPath = Annotated[Path, typer.Argument(metavar="CHAT|BOOK|FOLDER", show_default=False, readable=False)]
_BookOrChat = Annotated[Path, typer.Argument(metavar="BOOK|CHAT", show_default=False, readable=False)]


class Want(StrEnum):
    inside = "in"
    outside = "out"


def check(
    flags: SharedFlags,
    path: _AnyPath,
    as_json: AsJson = False,
    unfold: Unfold = False,
    no_chats: Annotated[bool, typer.Option("--no-chats", help="Do not replay a book's chats.")] = False,
) -> None:
    """List what looks wrong in a chat, a book or a user folder. Exits with 1 if there is a problem."""
    from lorebook_tui.analysis.findings.check import check as check_chat
    from lorebook_tui.analysis.what_if.changes import apply_changes
    from lorebook_tui.cli.session import session
    from lorebook_tui.loading.opening import open_anything

    with session(path, flags, open_anything) as work:
        story = apply_changes(work.opened.story, work.changes)
        if story.has_chat:
            inspection = work.inspect(compare=True)
            findings = check_chat(inspection, work.opened.install, work.progress)
            subject, costs = count(len(inspection.generations), "generation"), None
        else:
            findings, subject, costs = _check_books(work, story, with_chats=not no_chats)
    if as_json:
        from lorebook_tui.output.documents import check_document

        print_json(check_document(findings, costs))
    else:
        from lorebook_tui.output.book_reports import print_findings

        print_findings(findings, subject, story.entry_names, unfold, costs)
    if any(finding.is_problem for finding in findings):
        raise typer.Exit(1)


def _check_books(work: "Session", story: "Story", *, with_chats: bool) -> tuple[list["Finding"], str, "Costs | None"]:
    """The findings about a book or a folder, and words for what was checked. `story` has the --set changes."""
    from lorebook_tui.analysis.findings.check import ChatTally, check_book, check_folder, lone_book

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


def scan(
    flags: SharedFlags,
    path: _BookOrChat,
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT...", show_default=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Try messages on a book, in turns and the user's first; or see what a chat's next reply would get."""
    from lorebook_tui.analysis.views.steps import SILLYTAVERN
    from lorebook_tui.analysis.what_if.typed import with_typed_messages
    from lorebook_tui.cli.session import session
    from lorebook_tui.loading.opening import open_either
    from lorebook_tui.output.documents import replay_document

    with session(path, flags, open_either) as work:
        if work.opened.story.own_book and not texts:
            raise InputError('give at least one message to try on the book, such as "I light the lantern."')
        if not work.opened.story.own_book and len(texts or ()) > 1:
            raise InputError("a chat takes one TEXT, the user's next message; put it in quotes")
        inspection = work.inspect(story=with_typed_messages(work.opened.story, texts or ()))
    if as_json:
        print_json(replay_document(inspection), indent=False)
        return
    from lorebook_tui.output.readable import print_replay

    print_replay(inspection, SILLYTAVERN)


def usage(flags: SharedFlags, path: _AnyPath, as_json: AsJson = False, unfold: Unfold = False) -> None:
    """Show what each entry and key did in real play: in one chat, all of a book's, or all of a folder's."""
    from lorebook_tui.analysis.across.usage import Usage
    from lorebook_tui.analysis.what_if.changes import apply_changes
    from lorebook_tui.cli.session import session
    from lorebook_tui.loading.opening import open_anything
    from lorebook_tui.output.book_documents import usage_document
    from lorebook_tui.replay.engine import token_warnings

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
    from lorebook_tui.output.book_reports import print_usage

    print_usage(used, entries, unfold)


def compare(
    flags: SharedFlags,
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A lorebook.", show_default=False, readable=False)],
    new: Annotated[Path | None, typer.Argument(metavar="NEW", help="Another version of it.", readable=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Compare two versions of a book, or one with --set, and show the effect on all its chats."""
    from lorebook_tui.analysis.across.comparison import Comparison, changed_story
    from lorebook_tui.analysis.what_if.assignments import parse_changes
    from lorebook_tui.analysis.what_if.changes import apply_changes
    from lorebook_tui.analysis.what_if.descriptions import describe_all
    from lorebook_tui.analysis.what_if.difference import book_difference
    from lorebook_tui.cli.session import request_for, session
    from lorebook_tui.loading.opening import in_place_of, open_book
    from lorebook_tui.output.book_documents import compare_document

    if new is None and not flags.changes:
        raise InputError("give a NEW version of the book, or changes with --set")
    if new:
        request = in_place_of(request_for(old, flags), new)
        flags = flags._replace(data_dir=request.data_dir, lorebooks=list(request.lorebooks))
    with session(old, flags._replace(changes=None), open_book) as work:
        story, name = work.opened.story, work.opened.story.title
        newer = changed_story(story, name, new, ())
        changes = parse_changes(flags.changes or (), newer)
        difference = book_difference(story.books[name], apply_changes(newer, changes).books[name])
        effect = work.survey(partial(Comparison, [changes], name, new)).effects[0]
    if as_json:
        print_json(compare_document(name, difference, effect))
        return
    from lorebook_tui.output.book_reports import print_comparison

    others = [change for change in changes if change.entry is None or change.entry[0] != name]
    print_comparison(difference, effect, describe_all(others, newer))


def suggest(
    flags: SharedFlags,
    chat: ChatPath,
    entry: EntryName,
    message: MessageNumber,
    want: Annotated[Want, typer.Option("--want", help="Whether the entry should have been in or out.")],
    swipe: SwipeNumber = None,
    as_json: AsJson = False,
) -> None:
    """Find the smallest changes that bring an entry into a reply, or keep it out."""
    from lorebook_tui.analysis.advice.suggest import Advice
    from lorebook_tui.analysis.advice.suggest import suggest as find
    from lorebook_tui.analysis.selection import NoSuchEntryError, require_entry, require_turn
    from lorebook_tui.cli.session import session
    from lorebook_tui.output.book_documents import suggest_document

    with session(chat, flags) as work:
        story = work.opened.story
        turn = require_turn(story.chat, message, swipe)
        try:
            wanted = require_entry(story, entry).id
        except NoSuchEntryError:
            from lorebook_tui.analysis.explain.unlinked import explain_elsewhere

            if (explanation := explain_elsewhere(work.opened, entry)) is None:
                raise
            advice = Advice([], explanation.text)
        else:
            advice = find(work.inspect(story=story.now), turn, wanted, want is Want.inside, work.progress)
    if as_json:
        print_json(suggest_document(advice))
        return
    from lorebook_tui.output.book_reports import print_advice

    print_advice(advice)


def patch(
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
    """Turn --set changes, or a kept version, into steps in SillyTavern's labels, a script to paste, or a copy."""
    from lorebook_tui.analysis.what_if.delivery import deliver
    from lorebook_tui.analysis.what_if.patch import HOW_TO_SWAP, edits_of, patched_copy, unpatchable
    from lorebook_tui.cli.session import session
    from lorebook_tui.loading.guard import write_users_file
    from lorebook_tui.loading.opening import open_book
    from lorebook_tui.output.book_reports import print_steps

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
        _print_script(deliver(story, work.opened.install, edits))
    elif output is None:
        print_steps(edits, story.books)
    else:
        _say_what_is_left(
            [HOW_TO_SWAP], edits, [edit for edit in edits if not edit.entry or edit.entry.book != story.title]
        )


def _restore(flags: SharedFlags, book: Path, wanted: str, output: str | None, script: bool, force: bool) -> None:
    from lorebook_tui.analysis.views.versions import KeptBook, in_a_few_words
    from lorebook_tui.analysis.what_if.delivery import NEEDS_MORE, deliver_version
    from lorebook_tui.analysis.what_if.difference import book_difference
    from lorebook_tui.analysis.what_if.patch import HOW_TO_SWAP, patched_copy
    from lorebook_tui.cli.session import reporting, request_for
    from lorebook_tui.loading.guard import write_users_file
    from lorebook_tui.loading.opening import install_for
    from lorebook_tui.output.readable import print_sections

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
        _print_script(delivery)
    else:
        changes = in_a_few_words(book_difference(kept.read(None), version))
        how = "Add --script for a command to paste, or -o FILE for a copy."
        print_sections(
            [(f"The version of {chosen.when}", f"Restoring it would change this: {changes or 'nothing'}. {how}")]
        )
    if delivery.about_links:
        complain("note", f"Once it is back: {delivery.about_links}")


def _print_script(delivery: "Delivery") -> None:
    # Not through a console's code page, which would spell some letters out.
    print_utf8(delivery.text + "\n" if delivery.text else "")
    _say_what_is_left([delivery.how if delivery.text else "No command is needed."], delivery.edits, delivery.by_hand)


def _say_what_is_left(notes: list[str], edits: list["Edit"], by_hand: "Sequence[Edit | NewEntry]") -> None:
    from lorebook_tui.analysis.what_if.patch import notes_on, steps_of

    for note in (*notes, *notes_on(edits)):
        complain("note", note)
    for step in steps_of(by_hand, {}):
        complain("warning", f"do this by hand: {step}", limit=10**7)


def tune(
    flags: SharedFlags, book: BookPath, script: AsScript = False, share: Share = False, as_json: AsJson = False
) -> None:
    """Make one plan that mends a whole book: false hits, missed names, cost and cache."""
    from lorebook_tui.analysis.advice.plan import make_plan
    from lorebook_tui.analysis.what_if.changes import apply_changes
    from lorebook_tui.analysis.what_if.delivery import deliver
    from lorebook_tui.analysis.what_if.patch import edits_of
    from lorebook_tui.cli.session import session
    from lorebook_tui.loading.opening import open_book
    from lorebook_tui.output.book_documents import tune_document
    from lorebook_tui.output.book_reports import print_plan
    from lorebook_tui.output.share import share_plan

    at_most_one({"--script": script, "--share": share, "--json": as_json})
    with session(book, flags, open_book) as work:
        story = apply_changes(work.opened.story, work.changes)
        plan = make_plan(work.chats(), story, work.opened.install, work.progress, work.warnings)
    if script:
        edits = edits_of(work.opened.story, [*work.changes, *plan.changes])
        _print_script(deliver(work.opened.story, work.opened.install, edits))
    elif share:
        print_utf8(share_plan(story, plan))
    elif as_json:
        print_json(tune_document(plan))
    else:
        print_plan(plan)


def test(
    flags: SharedFlags,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A TOML file of cases.", show_default=False, readable=False)
    ],
    as_json: AsJson = False,
) -> None:
    """Run saved expectations. Exits with 1 if one fails."""
    from lorebook_tui.analysis.expectations import run_expectations
    from lorebook_tui.cli.session import reporting, request_for
    from lorebook_tui.output.book_documents import expectations_document
    from lorebook_tui.output.book_reports import print_outcomes

    with reporting() as (progress, warnings):
        outcomes = run_expectations(request_for(file, flags), flags.changes or (), progress, warnings)
    if as_json:
        print_json(expectations_document(outcomes))
    else:
        print_outcomes(outcomes)
    if any(outcome.failures for outcome in outcomes):
        raise typer.Exit(1)
