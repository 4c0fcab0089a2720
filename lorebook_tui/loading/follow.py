"""Reopens a chat after a save, unless the files look caught in the middle of one."""

from lorebook_tui.loading.opening import Opened, Request, open_either
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress, no_progress


def reopen(request: Request, earlier: Opened, progress: Progress = no_progress) -> Opened:
    """Raises InputError when the earlier opening is the better one to keep."""
    opened = open_either(request, earlier, progress)
    if opened.sources.lost:
        raise opened.sources.lost[0]
    chat, before = opened.story.chat, earlier.story.chat
    if chat.torn_ending not in (None, before.torn_ending):
        raise InputError("the last line is incomplete", request.path)
    # Deleting messages in SillyTavern leaves neither an empty chat nor a new line break at the end.
    is_cut = not chat.messages or (chat.ends_with_newline and not before.ends_with_newline)
    if is_cut and len(chat.messages) < len(before.messages):
        raise InputError("the file is cut short", request.path)
    return opened
