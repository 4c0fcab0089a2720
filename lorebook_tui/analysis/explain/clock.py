"""How the timers' clock has moved, and how it will. The clock is the number of messages that a scan is given."""

import math
import sys
from bisect import bisect_left
from collections import Counter
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.loading.extensions.registry import who_hid
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import Timer

# The clock is taken to stand still once so many replies in a row have seen as many messages.
_STANDING_REPLIES = 3
# An extension has shown how far it lets the clock go once it has turned it back so often.
_REGULAR_HIDES = 3


class Ceiling(NamedTuple):
    """The most that the clock will ever show."""

    clock: int
    # A clause that says who keeps it there.
    cause: str
    # Otherwise it is turned back again and again.
    stands_still: bool


class Ending(NamedTuple):
    """What becomes of a running timer."""

    # Such as "runs out at #36".
    words: str
    is_early: bool = False


class Clock:
    def __init__(self, inspection: Inspection) -> None:
        self._inspection, self._generations = inspection, inspection.generations

    @cached_property
    def usual_step(self) -> int:
        """By how much the clock most often moves from one reply to the next."""
        steps = Counter(later.clock - earlier.clock for earlier, later in pairwise(self._generations[-200:]))
        return next((step for step, _ in steps.most_common() if step > 0), 2)

    @cached_property
    def _setbacks(self) -> list[int]:
        """The positions of the replies at which the clock went back."""
        pairs = enumerate(pairwise(self._generations), 1)
        return [position for position, (earlier, later) in pairs if later.clock < earlier.clock]

    @cached_property
    def _hider(self) -> str:
        """The extension that has hidden the newest hidden message. It is empty if the user has."""
        chat = self._inspection.chat
        return who_hid(chat.messages[chat.hidden_messages[-1]]) if chat.hidden_messages else ""

    @cached_property
    def ceiling(self) -> Ceiling | None:
        if limit := self._inspection.story.setup.scan.message_limit:
            return Ceiling(limit, f"Message Limit keeps the count of messages at {limit}", stands_still=True)
        newest = {each.turn.message: each for each in self._generations[-50:]}
        last = list(newest.values())[-_STANDING_REPLIES:]
        if len(last) == _STANDING_REPLIES and len({each.clock for each in last}) == 1:
            clock = last[-1].clock
            return Ceiling(
                clock, f"{self._who_cut(last[-1])} keeps the count of messages at {clock}", stands_still=True
            )
        if self._hider and len(self._setbacks) >= _REGULAR_HIDES:
            clock = max(each.clock for each in self._generations[self._setbacks[-_REGULAR_HIDES] - 1 :])
            cause = f"{self._hider} hides older messages whenever their count is at about {clock}"
            return Ceiling(clock, cause, stands_still=False)
        return None

    @cached_property
    def at_the_next_reply(self) -> int:
        """What is hidden today is hidden from every reply to come."""
        last, chat = self._generations[-1], self._inspection.chat
        clock = last.clock + self.usual_step
        if chat.hidden_messages and not self._inspection.story.is_now:
            shown = sum(each.scanned and not each.hidden for each in chat.messages[: last.turn.message])
            clock = min(clock, shown + len(last.insertions) + self.usual_step)
        return min(clock, self.ceiling.clock) if self.ceiling and self.ceiling.stands_still else clock

    def _who_cut(self, generation: Generation) -> str:
        """Who kept messages from a scan."""
        chat, story = self._inspection.chat, self._inspection.story
        if generation.window().is_limited:
            return "Message Limit"
        if hidden := bisect_left(chat.hidden_messages, generation.turn.message):
            return who_hid(chat.messages[chat.hidden_messages[hidden - 1]]) or "hiding older messages"
        if generation.record and story.unknown_interceptors:
            return f"an extension, probably {listed(map(quoted, story.unknown_interceptors), 3, last='or')},"
        return "an extension" if generation.record else "hiding or deleting messages"

    def _setback_between(self, earlier: Generation, later: Generation) -> str:
        who = self._who_cut(later)
        if later.clock == earlier.clock:
            return f"{who} kept the count of messages at {later.clock}"
        return f"{who} turned the count of messages back from {earlier.clock} to {later.clock}"

    def loss_of(self, timer: Timer, last_held: Generation, following: Generation) -> str:
        """A clause on why a timer was dropped between two replies, if the clock went back or stood still."""
        is_lost = not timer.protected and following.clock <= timer.start
        return (
            self._setback_between(last_held, following) if is_lost and following.turn > _last_swipe(last_held) else ""
        )

    def end_of(self, timer: Timer, generation: Generation) -> Ending:
        previous = generation
        for later in islice(self._generations, self._inspection.positions[generation.turn] + 1, None):
            if later.clock >= timer.end:
                return Ending(f"runs out at #{later.turn.message}")
            if loss := self.loss_of(timer, previous, later):
                return Ending(f"is lost at #{later.turn.message}, where {loss}", is_early=True)
            previous = later
        ceiling = self.ceiling
        if not timer.protected and self.at_the_next_reply <= timer.start:
            cause = ceiling.cause if ceiling else "older messages have been hidden since"
            return Ending(f"will be lost at the next reply, since {cause}", is_early=True)
        if ceiling and timer.end > ceiling.clock:
            if ceiling.stands_still or timer.protected:
                return Ending(f"never runs out, since {ceiling.cause}")
            return Ending(f"will be lost before it runs out, since {ceiling.cause}", is_early=True)
        return Ending(f"runs out at {self.future_reply_at(timer.end)}")

    def why_never(self, clock: float) -> str:
        """A clause on why no reply to come will see so many messages. It is empty if one will."""
        return self.ceiling.cause if self.ceiling and clock > self.ceiling.clock else ""

    def future_reply_at(self, clock: float) -> str:
        """Names the first reply to come that sees so many messages."""
        step = self.usual_step
        steps = max(math.ceil((clock - self.at_the_next_reply) / step), 0) + 1
        is_hiding = self._hider or self._setbacks
        unless = ", unless more messages are hidden first" if is_hiding and steps > 1 else ""
        return f"about #{self._generations[-1].turn.message + steps * step} (not yet written){unless}"

    def why_it_is_behind(self, generation: Generation) -> str:
        """A clause on why a reply saw fewer messages than the chat had. It is empty if it saw them all."""
        missing = generation.context.history.length_before(generation.turn.message) - generation.clock
        return f"{self._who_cut(generation)} kept {missing:,} more from it" if missing > 0 else ""


def _last_swipe(generation: Generation) -> Turn:
    """A swipe starts afresh whatever the clock does, so only a later message can show that a timer was lost."""
    return Turn(generation.turn.message, sys.maxsize)


def clock_of(inspection: Inspection) -> Clock:
    return inspection.kept(Clock, partial(Clock, inspection))
