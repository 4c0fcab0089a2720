"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from lorebook_tui.models.errors import InputError

ChatPath = Annotated[Path, typer.Argument(metavar="CHAT", help="A chat file.", show_default=False, readable=False)]
BookPath = Annotated[Path, typer.Argument(metavar="BOOK", help="A lorebook.", show_default=False, readable=False)]
AnyPath = Annotated[Path, typer.Argument(metavar="CHAT|BOOK|FOLDER", show_default=False, readable=False)]
EntryName = Annotated[str, typer.Argument(metavar="ENTRY", help="Book/uid or a name.", show_default=False)]
MessageNumber = Annotated[
    int,
    typer.Option(
        "--message",
        "-m",
        metavar="N",
        help="Message number, from 0. A user message means its reply; -1 is the last reply.",
    ),
]
SwipeNumber = Annotated[
    int | None, typer.Option("--swipe", metavar="K", help="Swipe, from 0. By default, the chosen one.")
]
Force = Annotated[bool, typer.Option("--force", help="Write over a chat, card or book outside SillyTavern's folders.")]
Unfold = Annotated[bool, typer.Option("--all", help="List every one, and fold none.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Share = Annotated[bool, typer.Option("--share", help="Print a short report for Discord, with no words from the chat.")]
AsScript = Annotated[bool, typer.Option("--script", help="Print commands to paste into SillyTavern.")]
AsciiOnly = Annotated[bool, typer.Option("--ascii", help="Draw with ASCII characters only.")]


class SharedFlags(NamedTuple):
    data_dir: Annotated[
        Path | None,
        typer.Option("--data-dir", metavar="DIR", help="SillyTavern's user folder. By default, found from the path."),
    ] = None
    sillytavern: Annotated[
        Path | None,
        typer.Option("--sillytavern", metavar="DIR", help="SillyTavern's own folder, for its tokenizers."),
    ] = None
    lorebooks: Annotated[
        list[Path] | None,
        typer.Option("--lorebook", metavar="[NAME=]FILE", help="Replace that book, or add a global one. Repeatable."),
    ] = None
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="What-if, such as depth=4 or Harbor/1.sticky=6. Repeatable."),
    ] = None


SHARED_FLAG_NAMES = ("--data-dir", "--sillytavern", "--lorebook", "--set")


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the shared flags in place of the command's first parameter, which gets them as one value."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    shared = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)
        for name, annotation in SharedFlags.__annotations__.items()
    ]

    def run(**values: Any) -> None:
        command(SharedFlags(*map(values.pop, SharedFlags._fields)), **values)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    return run


def at_most_one(flags: dict[str, bool]) -> None:
    if len(given := [name for name, is_given in flags.items() if is_given]) > 1:
        raise InputError(f"give either {given[0]} or {given[1]}, not both")
