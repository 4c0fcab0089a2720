"""Which replies can depend on when messages were hidden, where the files do not show that.

A hide shortens the history, and so turns the clock back. It closes a Delay again, and it ends or prolongs timers.
"""

from bisect import bisect_left
from collections.abc import Iterator

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.planned_scan import Unknown
from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import MESSAGE

# A hide leaves at least so many messages.
_FEWEST_LEFT = 4
_SENTENCE = "Earlier messages are hidden, and the files do not show whether they already were."


def estimates_for_hides(replay: Replay) -> Iterator[tuple[Turn, str]]:
    # For each timed entry, the last message that its timers can have reached under other hides.
    reached: dict[Entry, float] = {}
    # A scan with no backup starts from the timers that the one before left, so a doubt is carried this far.
    carried_until = -1.0
    for generation in replay.generations:
        scan, number = generation.scan, generation.turn.message
        if scan.evidence and scan.evidence.timers_before:
            reached, carried_until = {}, -1
        is_at_the_start = number <= _FEWEST_LEFT and replay.story.chat.messages[number].hidden
        is_undated = bool(scan.standing_in_for(Unknown.HIDES)) and not is_at_the_start
        if is_undated or number <= carried_until:
            timers_may_differ = any(
                last >= number or (_has_both_timers(entry) and entry in generation.active)
                for entry, last in reached.items()
            )
            if timers_may_differ or (is_undated and _goes_by_the_length(generation)):
                yield generation.turn, _SENTENCE
        for entry in (*generation.active, *generation.uncertain):
            if entry.is_timed:
                # A timer that a hide dropped can have started again just before it would have ended.
                span = entry.sticky + entry.cooldown
                reached[entry] = number + (span if generation.active.get(entry) == reasons.STICKY else 2 * span) - 1
                carried_until = max(carried_until, reached[entry]) if is_undated else carried_until
        if is_undated:
            carried_until = max(carried_until, *reached.values(), -1)


def _has_both_timers(entry: Entry) -> bool:
    """The cooldown that follows Sticky outlives a hide, and lasts until the clock has caught up."""
    return entry.has_sticky and entry.has_cooldown


def _goes_by_the_length(generation: Generation) -> bool:
    """Whether the scan can differ with more or fewer messages hidden, its timers aside."""
    context, number = generation.context, generation.turn.message
    chat = context.history.chat
    longest = context.history.length_before(number)
    shortest = longest - bisect_left(chat.hidden_messages, number)
    is_hidden_itself = chat.messages[number].hidden
    if is_hidden_itself:
        # People hide what is behind them, so the messages just before it were hidden along with it.
        shortest = max(shortest, min(longest, max(context.settings.depth, _FEWEST_LEFT)))
    if any(entry.delay > shortest for entry in (*generation.active, *generation.uncertain, *generation.cut)):
        return True
    if any(gate.reason == reasons.DELAY and entry.delay <= longest for entry, gate in generation.shut_out()):
        return True
    if is_hidden_itself:
        return False
    read = [part.message for part in generation.parts_read if part.source == MESSAGE and part.message is not None]
    is_short = generation.clock < min(context.settings.depth, longest)
    return is_short or any(message.hidden for message in chat.messages[min(read, default=number) : number])
