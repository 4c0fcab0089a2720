"""The command `read`."""

from typing import Annotated

import typer

from lorebook_tui.analysis.selection import message_number, swipes_in_words
from lorebook_tui.cli.options import AsJson, ChatPath, SharedFlags, SwipeNumber
from lorebook_tui.cli.output import print_json
from lorebook_tui.cli.session import session
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.output.story_text import print_story, read_document


def run(
    flags: SharedFlags,
    chat: ChatPath,
    message: Annotated[
        int | None,
        typer.Option("--message", "-m", metavar="N", help="Only this message, from 0. -1 is the last reply."),
    ] = None,
    swipe: SwipeNumber = None,
    stored: Annotated[bool, typer.Option("--stored", help="The text as it is stored, which the scan reads.")] = False,
    as_json: AsJson = False,
) -> None:
    if swipe is not None and message is None:
        raise InputError("--swipe needs a message; give that with -m")
    with session(chat, flags) as work:
        turns = _turns_of(work.opened.story.chat, message, swipe)
        inspection = work.inspect()
    if as_json:
        print_json(read_document(inspection, turns, is_stored=stored), indent=False)
    else:
        print_story(inspection, turns, is_stored=stored)


def _turns_of(chat: Chat, number: int | None, swipe: int | None) -> list[Turn]:
    if number is None:
        return [Turn(message.number, message.chosen) for message in chat.messages]
    message = chat.messages[message_number(chat, number)]
    if swipe is not None and not 0 <= swipe < len(message.swipes):
        choices = swipes_in_words(chat, message.number)
        raise InputError(f"message #{message.number} has no swipe {swipe}: it has {choices}")
    return [Turn(message.number, message.chosen if swipe is None else swipe)]
