"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ChatPath = Annotated[Path, typer.Argument(metavar="CHAT", help="A chat file.", show_default=False, readable=False)]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir", metavar="DIR", help="SillyTavern's user folder. By default, found from the chat's path."
    ),
]
Lorebooks = Annotated[
    list[Path] | None,
    typer.Option(
        "--lorebook", metavar="FILE", help="Replace the book of the same name, or add a global one. Repeatable."
    ),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="What-if, such as depth=4 or Harbor/1.sticky=6. Repeatable."),
]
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
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsciiOnly = Annotated[bool, typer.Option("--ascii", help="Draw with ASCII characters only.")]
