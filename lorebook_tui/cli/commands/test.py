"""The command `test`."""

from pathlib import Path
from typing import Annotated

import typer

from lorebook_tui.analysis.expectations import run_expectations
from lorebook_tui.cli.options import AsJson, SharedFlags
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import reporting, request_for
from lorebook_tui.output.book_documents import expectations_document
from lorebook_tui.output.book_reports import print_outcomes


def run(
    flags: SharedFlags,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A TOML file of cases.", show_default=False, readable=False)
    ],
    as_json: AsJson = False,
) -> None:
    with reporting() as (progress, warnings):
        outcomes = run_expectations(request_for(file, flags), flags.changes or (), progress, warnings)
    if as_json:
        print_json(expectations_document(outcomes))
    else:
        print_outcomes(outcomes)
    if any(outcome.failures for outcome in outcomes):
        raise typer.Exit(1)
