"""The `lorebook-tui` command: picks the subcommand, and turns every refusal into one line and exit status 2."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import typer
from typer.core import TyperGroup

from lorebook_tui.cli import book_commands, commands, launch
from lorebook_tui.cli.options import SHARED_FLAG_NAMES, with_shared_flags
from lorebook_tui.cli.output import complain
from lorebook_tui.models.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130
_HELP = ["-h", "--help"]
_QUESTIONS: dict[str, list[Callable[..., None]]] = {
    "Why was this entry in or out?": [commands.why, book_commands.suggest, commands.replay, commands.trackers],
    "How do I mend my book?": [book_commands.tune, book_commands.check, book_commands.usage, book_commands.patch],
    "What would a change do?": [book_commands.scan, book_commands.compare, book_commands.test],
    "How do I record what is sent?": [commands.companion, commands.export],
}
_COMMANDS = {command.__name__: command for own in _QUESTIONS.values() for command in own}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for question, own in _QUESTIONS.items():
            names = [command.__name__ for command in own]
            with formatter.section(question.removesuffix("?")):
                formatter.write_dl([(f"{name:<9}", self.commands[name].get_short_help_str(200)) for name in names])


def _needed_commands(arguments: list[str]) -> list[str]:
    """Describing a command to Typer takes a while, so those that cannot run or be listed are left out."""
    if arguments and arguments[0] in _COMMANDS:
        return arguments[:1]
    is_the_inspector = {"--path", "--demo", "--version"} & set(arguments) and not set(_HELP) & set(arguments)
    return [] if is_the_inspector else list(_COMMANDS)


def _build(names: list[str]) -> TyperGroup:
    app = typer.Typer(
        cls=_Grouped,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        subcommand_metavar="[PATH | COMMAND ...]",
        context_settings={"help_option_names": _HELP, "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(with_shared_flags(launch.inspector))
    for name in names:
        app.command(name)(with_shared_flags(_COMMANDS[name]))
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
    gc.freeze()
    sys.exit(status)
