"""What a message of the history takes of the context: in tokens, or at the most in bytes."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, islice

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.preset import Names, Preset
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.layout import Layout
from lorebook_tui.replay.prompt.room import Room
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.tokens import Spread, TokenCounter, byte_length

# No message or prompt has more than this around its text, in tokens.
_MOST_FRAMING = 12
# A picture takes 85 tokens at low quality and up to this many at high. The tools' definitions are in no file.
_MOST_FOR_A_PICTURE, _MOST_FOR_TOOLS = 1500, 3000


@dataclass(frozen=True)
class MessageTokens:
    """A measure of messages as a preset sends them."""

    counter: TokenCounter
    chat: Chat
    names: Names
    around_a_users: int
    around_a_reply: int

    def __call__(self, part: Part) -> int:
        number, messages = part.message or 0, self.chat.messages
        is_user = number < len(messages) and messages[number].is_user
        is_of_a_member = self.names == Names.OF_A_GROUPS_MEMBERS and self.chat.is_group and not is_user
        text = part.segment.body
        if self.names == Names.ALL or is_of_a_member:
            # The scanned text has the name only with Include Names.
            is_named = part.segment.head or number >= len(messages) or text.startswith(f"{messages[number].name}:")
            text = part.segment.text if is_named else f"{messages[number].name}: {text}"
        return self.counter.count(text) + (self.around_a_users if is_user else self.around_a_reply)


@dataclass(frozen=True)
class _MostBytes:
    framing: int

    def __call__(self, part: Part) -> int:
        return byte_length(part.segment.body) + len(part.segment.head) + self.framing


def free_tokens(context: ScanContext) -> int | None:
    settings = context.settings
    return None if settings.context is None else settings.context - settings.response_length


def uncounted_tokens(generation: Generation, preset: Preset, oldest: int) -> int:
    """The most that the tools' definitions take, with the pictures of the messages from `oldest` on."""
    media = generation.context.history.chat.messages_with_media if preset.sends_media else ()
    pictures = bisect_left(media, generation.turn.message) - bisect_left(media, oldest)
    return pictures * _MOST_FOR_A_PICTURE + preset.sends_tools * _MOST_FOR_TOOLS


def surely_fits(generation: Generation, layout: Layout, other_bytes: float, messages: float) -> bool:
    """Whether the prompts, so many messages and `other_bytes` fit. No token is shorter than a byte."""
    context, preset = generation.context, layout.preset
    room = Room.of(free_tokens(context), preset.padding, 0, Spread()).least
    window = generation.window() if messages else None
    most = None if messages == math.inf else int(messages)
    if preset.sends_tools or (preset.sends_media and context.history.chat.messages_with_media):
        numbers = window.numbers(most) if window else []
        room -= uncounted_tokens(generation, preset, min(numbers, default=generation.turn.message))
    room = context.counter.weight_of(int(room)) - other_bytes - layout.most_bytes
    if window is None or room < 0:
        return room >= 0
    framing = _MOST_FRAMING + max(len(preset.user_frame), len(preset.reply_frame))
    sizes = islice(window.measured(_MostBytes(framing)), most)
    return not any(map(float(room).__lt__, accumulate(sizes)))
