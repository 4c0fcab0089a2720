"""The commands on one chat. Each imports what it needs when it runs, to keep start-up short."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from lorebook_tui.cli.options import (
    AsciiOnly,
    AsJson,
    ChatPath,
    EntryName,
    Force,
    MessageNumber,
    Share,
    SharedFlags,
    SwipeNumber,
    at_most_one,
)
from lorebook_tui.cli.output import can_show_unicode, complain, print_json, print_utf8
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import listed, quoted


class Source(StrEnum):
    recorded = "recorded"
    replayed = "replayed"
    scene = "scene"


def _rule_names() -> tuple[str, ...]:
    """The first two are offered. Any others are older names."""
    from lorebook_tui.models.extension import list_keeper

    return "sillytavern", *list_keeper().rule_names


def _rules_option() -> Any:
    from lorebook_tui.models.extension import list_keeper

    offered, meaning = _rule_names()[:2], f"SillyTavern's rules, or {list_keeper().name}'s own countdown."
    return typer.Option("--rules", metavar="|".join(offered), help=meaning, autocompletion=lambda: offered)


def export(
    flags: SharedFlags,
    chat: ChatPath,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    source: Annotated[
        Source | None, typer.Option(help="By default the recorded snapshot if there is one, else the replayed one.")
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to standard output.")
    ] = None,
    force: Force = False,
    no_text: Annotated[bool, typer.Option("--no-text", help="Leave out content, names and keys.")] = False,
) -> None:
    """Write one snapshot as JSON."""
    from lorebook_tui.cli.session import session
    from lorebook_tui.output.export import choose_view, export_document, write_export

    with session(chat, flags) as work:
        view = choose_view(work.opened.story, message, swipe, source, work.inspect)
        document = export_document(work.opened.story, view, with_text=not no_text)
        to_file = output if output != "-" else None
        if to_file is not None:
            write_export(document, to_file, work.opened, force=force)
    if flags.changes and source is None and view.source != Source.replayed:
        complain("warning", "--set does not change a recorded snapshot; add --source replayed to see its effect")
    if not to_file:
        print_json(document)


def replay(
    flags: SharedFlags,
    chat: ChatPath,
    # In quotes, so that the extensions are loaded only if this command is wanted.
    rules: "Annotated[str, _rules_option()]" = "sillytavern",
    entry: Annotated[
        str | None, typer.Option("--entry", metavar="ENTRY", help="Only this entry's life: Book/uid or a name.")
    ] = None,
    prompt: Annotated[bool, typer.Option("--prompt", help="Show what the model received, in its order.")] = False,
    as_json: AsJson = False,
    ascii_only: AsciiOnly = False,
) -> None:
    """Show every generation: what came, stayed and went."""
    from lorebook_tui.analysis.selection import require_entry
    from lorebook_tui.cli.session import session
    from lorebook_tui.output.documents import replay_document

    if rules not in _rule_names():
        raise InputError(f"--rules takes {listed(_rule_names()[:2], last='or')}, not {quoted(rules)}")
    at_most_one({"--prompt": prompt, f"--rules {rules}": rules != "sillytavern"})
    with session(chat, flags) as work:
        wanted = None if entry is None else require_entry(work.opened.story, entry).id
        inspection = work.inspect(compare=not as_json)
        only = wanted and inspection.story.entries[wanted]
    if as_json:
        print_json(replay_document(inspection, rules, only, with_prompt=prompt), indent=False)
        return
    from lorebook_tui.analysis.views.steps import rules_called
    from lorebook_tui.output import readable

    rule_set = rules_called(rules)

    if only:
        readable.print_life(inspection, rule_set, only, ascii_only or not can_show_unicode())
    elif prompt:
        readable.print_prompts(inspection)
    else:
        readable.print_replay(inspection, rule_set)


def why(
    flags: SharedFlags,
    chat: ChatPath,
    entry: EntryName,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    as_json: AsJson = False,
    share: Share = False,
) -> None:
    """Say why an entry was in or out of a reply's prompt."""
    from lorebook_tui.analysis.explain.why import explain
    from lorebook_tui.analysis.selection import NoSuchEntryError, require_entry, require_turn
    from lorebook_tui.cli.session import session
    from lorebook_tui.output.documents import why_document

    at_most_one({"--share": share, "--json": as_json})
    with session(chat, flags) as work:
        turn = require_turn(work.opened.story.chat, message, swipe)
        try:
            wanted = require_entry(work.opened.story, entry).id
        except NoSuchEntryError:
            from lorebook_tui.analysis.explain.unlinked import explain_elsewhere

            if (explanation := explain_elsewhere(work.opened, entry)) is None:
                raise
        else:
            inspection = work.inspect()
            explanation = explain(inspection, inspection.generation(turn), inspection.story.entries[wanted])
    if share:
        from lorebook_tui.output.share import share_why

        print_utf8(share_why(work.opened.story, turn, explanation))
        return
    if as_json:
        print_json(why_document(turn, explanation))
        return
    from lorebook_tui.output import readable

    readable.print_why(work.opened.story.chat, turn, explanation)


def trackers(
    flags: SharedFlags,
    chat: ChatPath,
    message: MessageNumber,
    swipe: SwipeNumber = None,
    last: Annotated[
        int | None, typer.Option("--last", metavar="X", min=0, help="Inject this many, whatever the settings say.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which tracker snapshots a generation received, where, and their text."""
    from lorebook_tui.analysis.extension_views import insertion_report
    from lorebook_tui.analysis.selection import require_turn
    from lorebook_tui.analysis.what_if.changes import apply_changes
    from lorebook_tui.cli.session import session
    from lorebook_tui.output.documents import trackers_document

    override = [] if last is None else [f"trackers={last}"]
    with session(chat, flags._replace(changes=[*(flags.changes or ()), *override])) as work:
        story = apply_changes(work.opened.story, work.changes)
        turn = require_turn(story.chat, message, swipe)
        injections = insertion_report().injected_into(story, turn)
    if as_json:
        print_json(trackers_document(turn, injections))
        return
    from lorebook_tui.output import readable

    readable.print_sections(insertion_report().received_sections(story, turn))


class Action(StrEnum):
    install = "install"
    remove = "remove"


def companion(
    flags: SharedFlags,
    action: Annotated[Action, typer.Argument(metavar="install|remove", show_default=False)],
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="SillyTavern's folder, or a user folder.", readable=False)
    ],
) -> None:
    """Add our extension, which records what each reply is sent, to SillyTavern; or take it out."""
    from lorebook_tui.loading.evidence.companion_files import install_companion, remove_companion
    from lorebook_tui.loading.files.user_folder import user_folders_in
    from lorebook_tui.output.readable import print_sections

    users = user_folders_in(folder)
    if not users:
        raise InputError("this is not a SillyTavern folder", folder)
    if len(users) > 1:
        raise InputError(f"name one user folder: {listed(map(str, users), last='or')}", folder)
    if action is Action.install:
        report = (
            f"Installed in {install_companion(users[0])}",
            "Reload SillyTavern's page, and each new reply is recorded.",
        )
    else:
        report = f"Removed {remove_companion(users[0], flags.sillytavern)}", "Its records stay readable."
    print_sections([report])
