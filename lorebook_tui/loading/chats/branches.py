"""Finds where a branch or checkpoint leaves its parent, and when it was copied."""

import re

from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.files.user_folder import file_in
from lorebook_tui.models.chat import Chat, Swipe, Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Branch

_CHECKPOINT = re.compile(r"(Checkpoint|Bookmark) #\d+(?!.*Branch #)")


def find_branch(chat: Chat, sources: Sources, progress: Progress) -> Branch | None:
    name = to_text(chat.metadata.get("main_chat"))
    if not name or name == chat.path.stem:
        return None
    path = file_in(chat.path.parent, name, ".jsonl")
    try:
        parent = sources.read(path, "parent", lambda _: read_chat(path, is_group=chat.is_group, progress=progress))
    except InputError:
        return Branch(name)
    last_copied = _last_copied(chat, parent)
    first_own = next((turn for turn in chat.turns if _is_own(chat, parent, turn, last_copied)), None)
    if first_own is None:
        return Branch(name, parent)
    return Branch(name, parent, first_own, _copied_after(chat, parent, first_own))


def _same(ours: Swipe, theirs: Swipe) -> bool:
    """Either may have been edited since, but a date stays."""
    if ours.date and theirs.date and ours.date != theirs.date:
        return False
    return ours.text == theirs.text or (ours.generated and bool(ours.date) and ours.date == theirs.date)


def _last_copied(chat: Chat, parent: Chat) -> int:
    for message in parent.messages:
        if chat.path.stem in message.branches:
            return message.number
    shared = 0
    for ours, theirs in zip(chat.messages, parent.messages, strict=False):
        if not _same(ours.swipes[0], theirs.swipes[0]):
            break
        shared += 1
    return shared - 1


def _is_own(chat: Chat, parent: Chat, turn: Turn, last_copied: int) -> bool:
    if turn.message != last_copied:
        return turn.message > last_copied
    return not any(_same(chat.swipe(turn), theirs) for theirs in parent.messages[last_copied].swipes)


def _copied_after(chat: Chat, parent: Chat, first_own: Turn) -> tuple[Turn | None, ...]:
    copied = [turn for turn in chat.turns if turn < first_own]
    earliest = max((turn for turn in parent.turns if copied and turn <= copied[-1]), default=None)
    later = [turn for turn in parent.turns if earliest is None or turn > earliest]
    resumed = parse_date(chat.swipe(first_own).date)
    dates = [parse_date(parent.swipe(turn).date) for turn in later]
    if resumed is None or None in dates:
        return (earliest, *later)
    possible = (earliest, *(turn for turn, date in zip(later, dates, strict=True) if date and date < resumed))
    # A branch opens as it is made. A checkpoint can lie unused while its parent goes on.
    return possible if _CHECKPOINT.search(chat.path.stem) else possible[-1:]
