"""What SillyTavern's notes of its requests show of extensions, even of those that no table names.

A note gives the number of messages in one request, and nothing of which they were.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.filling import Shortfall
from lorebook_tui.replay.prompt.outline import Outline, RequestSign
from lorebook_tui.replay.prompt.room import Unseen

# Text that an extension adds takes no more than this share of the context. A larger shortfall has another cause.
_MOST_ADDED_SHARE = 0.5
# What an extension adds varies from reply to reply.
_MARGIN = 1.25


class RequestSigns:
    def __init__(self, generations: Sequence[Generation]) -> None:
        self._noted = [each for each in generations if _has_a_telling_note(each)]
        self._shortfalls = {each.turn: _shortfall_of(each) for each in self._noted}
        added = [each.unseen for each in self._shortfalls.values() if each and each.share <= _MOST_ADDED_SHARE]
        is_explained = any(each.context.setup.preset.reshaper for each in self._noted)
        self._unseen = Unseen()
        if added and not is_explained:
            likely = sorted(each.likely for each in added)[len(added) // 2]
            self._unseen = Unseen(likely, _MARGIN * max(each.most for each in added))
        self._usual = RequestSign(self._unseen)

    def at(self, generation: Generation) -> RequestSign:
        """A reply with no note of its own goes by the next one that has, or else by the last."""
        if not self._noted:
            return self._usual
        place = bisect_left(self._noted, generation.turn, key=attrgetter("turn"))
        nearest = self._noted[min(place, len(self._noted) - 1)]
        shortfall, held = self._shortfalls[nearest.turn], nearest.scan.messages_in_request
        is_own = nearest.turn == generation.turn
        if shortfall and (shortfall.share > _MOST_ADDED_SHARE or nearest.context.setup.preset.reshaper):
            return RequestSign(self._unseen, held if is_own else None, is_reshaped=True)
        # A note of 0 says only that the request had at least as many messages as the chat.
        is_exact = is_own and held != generation.turn.message and not self._unseen.most
        return RequestSign(self._unseen, held) if is_exact else self._usual

    @cached_property
    def shows_reshaping(self) -> bool:
        return any(self.at(each).is_reshaped for each in self._noted)


def _has_a_telling_note(generation: Generation) -> bool:
    reshaper = generation.context.setup.preset.reshaper
    merges = reshaper is not None and not reshaper.leaves_messages_out
    return generation.scan.messages_in_request is not None and not merges


def _shortfall_of(generation: Generation) -> Shortfall | None:
    held = generation.scan.messages_in_request
    if held is None or held >= generation.clock:
        return None
    return Outline(generation, None, RequestSign()).filling.shortfall(held)
