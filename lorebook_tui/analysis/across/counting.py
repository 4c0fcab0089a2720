"""Which generations count towards figures over whole chats."""

from bisect import bisect_left
from operator import attrgetter

from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation


def counted_replies(replay: Replay, with_shared: bool = False) -> tuple[Generation | None, list[Generation]]:
    """Each reply's chosen swipe, less those that a branch shares with its parent; and the last of those."""
    story = replay.story
    messages = story.chat.messages
    chosen = [g for g in replay.generations if g.turn.swipe == messages[g.turn.message].chosen]
    if with_shared or story.branch is None or story.branch.parent is None:
        return None, chosen
    first = story.branch.first_own_turn
    shared = bisect_left(chosen, first, key=attrgetter("turn")) if first else len(chosen)
    return chosen[shared - 1] if shared else None, chosen[shared:]
