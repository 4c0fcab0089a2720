"""What the times of a chat's messages show of generations that have left no reply."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.models.chat import GREETING, REPLY, USER, Chat, Message, Turn
from lorebook_tui.models.planned_scan import PlannedScan, StandIn, Unknown

# Writing a message, deleting it with its reply, and writing another takes at least this many of the user's turns.
_TURNS_TO_START_OVER = 2


def was_redone(messages: list[Message], turn: Turn) -> bool:
    """An ordinary request starts before the user's message is saved. One that regenerates or continues starts later."""
    swipe, sent = messages[turn.message].swipes[turn.swipe], messages[turn.message - 1]
    # Older versions give a message's time only to the minute.
    is_precise = isinstance(sent.swipes[0].date, str) and sent.swipes[0].date.endswith("Z")
    if turn.swipe or not (turn.message and sent.is_user and swipe.has_start and is_precise):
        return False
    # In a group, the speaker is chosen after the message is saved.
    return not messages[turn.message].avatar and (parse_date(swipe.date) or 0) > (
        parse_date(sent.swipes[0].date) or math.inf
    )


def lost_scans_in(chat: Chat, scans: Sequence[PlannedScan]) -> Iterator[tuple[Turn, StandIn]]:
    """Finds two or more messages with no reply between them, each time with the generation that follows.

    SillyTavern drops the timers of a deleted reply only if the chat is no longer at the next scan, and here it is
    longer. Where a record or a backup covers the scan that follows, nothing is left open.
    """
    messages, usual_pause = chat.messages, cache(lambda: _usual_pause(chat))
    after_last_scan = 0
    for scan in scans:
        start, end = after_last_scan, scan.turn.message
        after_last_scan = end + 1 if scan.is_reply else end
        if end - start < 2 or not scan.is_reply or scan.evidence:
            continue
        between = [each for each in messages[start:end] if each.scanned and each.kind not in (GREETING, REPLY)]
        if len(between) < 2:
            continue
        if unanswered := tuple(each.number for each in between[:-1] if each.is_user):
            yield scan.turn, StandIn(Unknown.LOST_REQUEST, messages=unanswered)
        pauses = {each.number: _pause_before(messages, each.number) for each in between[:-1]}
        if late := tuple(number for number, pause in pauses.items() if pause > _TURNS_TO_START_OVER * usual_pause()):
            yield scan.turn, StandIn(Unknown.DELETED_EXCHANGE, messages=late)


def _pause_before(messages: list[Message], number: int) -> float:
    """The seconds since the last swipe of the message before. It is 0 if the file does not tell."""
    if not number:
        return 0
    earlier, own = parse_date(messages[number - 1].swipes[-1].date), parse_date(messages[number].swipes[0].date)
    return own - earlier if earlier and own else 0


def _usual_pause(chat: Chat) -> float:
    """The median time that the user takes to answer a reply. It is endless if the file does not tell."""
    answers = (own.number for before, own in pairwise(chat.messages) if before.kind is REPLY and own.kind is USER)
    pauses = sorted(pause for number in answers if (pause := _pause_before(chat.messages, number)) > 0)
    return pauses[(len(pauses) - 1) // 2] if pauses else math.inf
