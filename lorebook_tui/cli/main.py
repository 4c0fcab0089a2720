"""The `lorebook-tui` command: picks the subcommand, and turns every refusal into one line and exit status 2."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lorebook_tui import __version__
from lorebook_tui.cli.options import SHARED_FLAG_NAMES, AsciiOnly, SharedFlags, with_shared_flags
from lorebook_tui.cli.output import complain
from lorebook_tui.models.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130
_HELP = ["-h", "--help"]
# Each is a module in `commands`, with what it is for.
_QUESTIONS = {
    "What was said?": {"read": "Print a chat as SillyTavern shows it, with the lore that each reply got."},
    "Why was this entry in or out?": {
        "why": "Say why an entry was in or out of a reply's prompt.",
        "suggest": "Find the smallest changes that bring an entry into a reply, or keep it out.",
        "replay": "Show every generation: what came, stayed and went.",
        "trackers": "Show which tracker snapshots a generation received, where, and their text.",
    },
    "How do I mend my book?": {
        "tune": "Make one plan that mends a whole book: false hits, missed names, cost and cache.",
        "check": "List what looks wrong in a chat, a book or a user folder. Exits with 1 on a problem.",
        "usage": "Show what each entry and key did in real play: in one chat, all of a book's, or all of a folder's.",
        "patch": "Turn --set changes, or a kept version, into steps by hand, a script to paste, or a changed copy.",
    },
    "What would a change do?": {
        "scan": "Try messages on a book, or see what a chat's next reply would get.",
        "compare": "Compare two versions of a book, or one with --set, and show the effect on all its chats.",
        "test": "Run saved expectations. Exits with 1 if one fails.",
    },
    "How do I record what is sent?": {
        "companion": "Add our extension, which records what each reply is sent, to SillyTavern; or take it out.",
        "export": "Write one snapshot as JSON.",
    },
}
_COMMANDS = {name: summary for own in _QUESTIONS.values() for name, summary in own.items()}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for question, own in _QUESTIONS.items():
            with formatter.section(question.removesuffix("?")):
                formatter.write_dl([(f"{name:<9}", summary.partition(" Exits")[0]) for name, summary in own.items()])


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lorebook-tui {__version__}")
        raise typer.Exit


def inspector(
    flags: SharedFlags,
    context: typer.Context,
    path: Annotated[Path | None, typer.Option("--path", hidden=True, readable=False)] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open a bundled sample chat.")] = False,
    ascii_only: AsciiOnly = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """See which lorebook entries SillyTavern sent with each reply, and why.

    PATH is a chat or a lorebook to open, or a folder to browse: a SillyTavern install, a user folder or any folder
    of chats, cards and books. Without it, the current folder is tried, then the last one used.
    """
    if not context.invoked_subcommand:
        # Like each command, it is loaded only when it is asked for.
        from lorebook_tui.cli.launch import launch

        launch(flags, path, is_demo=demo, ascii_only=ascii_only)


def _needed_commands(arguments: list[str]) -> list[str]:
    """A shell that completes a line needs every command. Otherwise only the one that runs is loaded."""
    if "_LOREBOOK_TUI_COMPLETE" in os.environ:
        return list(_COMMANDS)
    return [name for name in arguments[:1] if name in _COMMANDS]


def _build(names: list[str]) -> TyperGroup:
    app = typer.Typer(
        cls=_Grouped,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        subcommand_metavar="[PATH | COMMAND ...]",
        context_settings={"help_option_names": _HELP, "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(with_shared_flags(inspector))
    for name in names:
        module = importlib.import_module(f"lorebook_tui.cli.commands.{name}")
        app.command(name, help=_COMMANDS[name])(with_shared_flags(module.run))
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    # Installing completion would edit the user's shell profile; --show-completion prints it instead.
    group.params = [param for param in group.params if param.name != "install_completion"]
    return group


def _arrange(arguments: list[str]) -> list[str]:
    """The first word that is no option is either a command, which goes first, or the PATH to open."""
    for index, word in enumerate(arguments):
        if word.startswith("-") or (index and arguments[index - 1] in SHARED_FLAG_NAMES):
            continue
        others = arguments[:index] + arguments[index + 1 :]
        if word in _COMMANDS:
            return [word, *others]
        if any(not other.startswith("-") for other in others[index : index + 1]) and not os.path.lexists(word):
            raise InputError(f"there is no command or file {word!r}; the commands are {', '.join(sorted(_COMMANDS))}")
        return [*(other for other in others if other != "--"), "--path", word]
    return arguments


def run(arguments: Sequence[str]) -> int:
    try:
        arranged = _arrange(list(arguments))
        status = _build(_needed_commands(arranged)).main(arranged, "lorebook-tui", standalone_mode=False)
    except InputError as error:
        complain("error", str(error))
        return BAD_INPUT
    except typer.TyperException as error:
        complain("error", f"{error.format_message().rstrip('.')}. See lorebook-tui --help.")
        return BAD_INPUT
    except (typer.Abort, KeyboardInterrupt):
        return INTERRUPTED
    return status if isinstance(status, int) else 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        # What is still buffered must not fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            complain("error", str(error))
        status = 0 if isinstance(error, BrokenPipeError) else BAD_INPUT
    sys.exit(status)
