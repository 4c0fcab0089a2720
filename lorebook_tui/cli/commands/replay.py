"""The command `replay`."""

from typing import Annotated

import typer

from lorebook_tui.analysis.selection import require_entry
from lorebook_tui.analysis.views.steps import rules_called
from lorebook_tui.cli.options import AsciiOnly, AsJson, ChatPath, SharedFlags, at_most_one
from lorebook_tui.cli.output import can_show_unicode, print_json
from lorebook_tui.cli.session import session
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.output import readable
from lorebook_tui.output.documents import replay_document

_RULES, _OLDER_NAME = ("sillytavern", "auto-recap"), "tracker"
_Rules = Annotated[
    str,
    typer.Option(
        "--rules",
        metavar="|".join(_RULES),
        help="SillyTavern's rules, or Auto-Recap's own countdown.",
        autocompletion=lambda: _RULES,
    ),
]


def run(
    flags: SharedFlags,
    chat: ChatPath,
    rules: _Rules = "sillytavern",
    entry: Annotated[
        str | None, typer.Option("--entry", metavar="ENTRY", help="Only this entry's life: Book/uid or a name.")
    ] = None,
    prompt: Annotated[bool, typer.Option("--prompt", help="Show what the model received, in its order.")] = False,
    as_json: AsJson = False,
    ascii_only: AsciiOnly = False,
) -> None:
    if rules not in (*_RULES, _OLDER_NAME):
        raise InputError(f"--rules takes {listed(_RULES, last='or')}, not {quoted(rules)}")
    at_most_one({"--prompt": prompt, f"--rules {rules}": rules != "sillytavern"})
    with session(chat, flags) as work:
        wanted = None if entry is None else require_entry(work.opened.story, entry).id
        inspection = work.inspect(compare=not as_json)
        only = wanted and inspection.story.entries[wanted]
    if as_json:
        print_json(replay_document(inspection, rules, only, with_prompt=prompt), indent=False)
        return
    rule_set = rules_called(rules)

    if only:
        readable.print_life(inspection, rule_set, only, ascii_only or not can_show_unicode())
    elif prompt:
        readable.print_prompts(inspection)
    else:
        readable.print_replay(inspection, rule_set)
