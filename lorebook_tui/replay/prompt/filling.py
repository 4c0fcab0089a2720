"""Fills the context as SillyTavern does: the prompts first, then the history from its newest message, then examples."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from lorebook_tui.models.entry import Entry, Position
from lorebook_tui.models.preset import SYSTEM, USER_ROLE, InChat
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.history import Window
from lorebook_tui.replay.prompt.layout import Layout, Section
from lorebook_tui.replay.prompt.room import Block, Fit, Room, running_totals
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.tokens import byte_length

_START = re.compile("(?i)<START>")
# What SillyTavern adds to the count of a whole request on chat completion, and to an example for its speaker's label.
_PRIMING, _EXAMPLE_LABEL = 3, 3
# No message or prompt has more than this around its text, in tokens.
_MOST_FRAMING = 12


class Filling:
    """Counting is slow, so each answer is worked out only when it is asked for."""

    def __init__(
        self, generation: Generation, layout: Layout, lore: dict[Section, list[Entry]], in_context: int | None
    ) -> None:
        """`in_context` is SillyTavern's own note of how many messages the request held."""
        self._generation, self._layout, self._lore, self._in_context = generation, layout, lore, in_context
        self._context, self._preset = generation.context, layout.preset
        self._count = generation.context.counter.count
        # OpenAI's tokenizers add five tokens to each message, and the others about one.
        self._framing = max(self._context.counter.tokenizer.overhead - 1, 1) if self._preset.is_chat_completion else 0
        self._sections = [*layout.sections, *(section for section in lore if isinstance(section.slot, InChat))]

    def _tokens(self, section: Section) -> int:
        entries = self._lore.get(section, ())
        return self._count(section.text) + self._context.tokens(entries) + max(len(entries) - 1, 0)

    @cached_property
    def examples(self) -> list[tuple[Section, Entry | None, int]]:
        """Each example's section, its entry if it is lore, and its tokens. One that is dropped as prose has none."""
        texts = [
            (section, entry, example.strip())
            for section in self._layout.sections
            if section.is_example
            for entry in (self._lore.get(section, ()) if section.slot is not None else (None,))
            for example in _START.split(self._context.sent_text(entry) if entry else section.text)
            if example.strip()
        ]
        dialogue = [self._layout.dialogue_in(text) for _, _, text in texts]
        is_dialogue_only = self._preset.is_chat_completion or (self._preset.formats_examples and any(dialogue))
        return [
            (section, entry, self._example_tokens(own if is_dialogue_only else text))
            for (section, entry, text), own in zip(texts, dialogue, strict=True)
        ]

    def _example_tokens(self, text: str) -> int:
        if not text:
            return 0
        heading = self._count(self._preset.example_heading) + self._framing
        if not self._preset.is_chat_completion:
            return heading + self._count(text) + 2
        turns = self._layout.turns_in(text)
        return heading + sum(self._count(turn) + self._framing + _EXAMPLE_LABEL for turn in turns)

    @cached_property
    def _room(self) -> Room:
        """What the history can use."""
        preset, context = self._preset, self._context
        prompts: Counter[int] = Counter()
        for section in self._sections:
            if not section.in_chat and not section.is_example:
                prompts[section.number] += self._tokens(section)
        taken = sum(tokens + (self._framing or 1) for tokens in prompts.values() if tokens)
        taken += sum(tokens for section, _, tokens in self.examples if section.is_pinned)
        taken += self._count(preset.history_heading) + self._framing + preset.padding
        taken += _PRIMING if preset.is_chat_completion else self._count(f"\n{context.setup.speaker.name}:") + 1
        if any(section.slot in (Position.BEFORE_CARD, Position.AFTER_CARD) for section in self._lore):
            taken += self._count(preset.lore_format.replace("{0}", ""))
        sample = next(history_of(self._generation), None)
        spread = context.counter.spread(sample.segment.text[:2000] if sample else "")
        return Room.of(free_tokens(context), taken, len(prompts) + sum(map(len, self._lore.values())), spread)

    def _injected(self) -> list[Block]:
        """The blocks at a depth, the newest first."""
        blocks: dict[InChat, Block] = {}
        for section in sorted(self._sections, key=attrgetter("rank"), reverse=True):
            if (place := section.in_chat) and (tokens := self._tokens(section)):
                is_counted = self._preset.is_chat_completion and place.role != SYSTEM
                first = Block(self._frame(place.role == USER_ROLE) - 1, None, place, is_counted)
                blocks.setdefault(place, first).tokens += tokens + 1
        return list(blocks.values())

    def _frame(self, is_user: bool) -> int:
        return self._framing or self._count(self._preset.frames[not is_user])

    def _history_blocks(self) -> Iterator[Block]:
        """The history's blocks in the order that SillyTavern tries them. Text completion puts injections first."""
        waiting, messages = deque(self._injected()), self._context.history.chat.messages
        if not self._preset.is_chat_completion:
            yield from waiting
            waiting.clear()
        frames = self._frame(False), self._frame(True)
        for depth, part in enumerate(history_of(self._generation)):
            while waiting and waiting[0].in_chat and waiting[0].in_chat.depth <= depth:
                yield waiting.popleft()
            number = part.message or 0
            text = part.segment.text if self._preset.names_speakers else part.segment.body
            is_user = number < len(messages) and messages[number].is_user
            yield Block(self._count(text) + frames[is_user], number, is_counted=True)
        yield from waiting

    @cached_property
    def _history(self) -> tuple[list[Block], list[int], Room]:
        """The blocks up to the first that surely does not fit, their running totals, and the room for them."""
        room, blocks, total, counted = self._room, list[Block](), 0, 0
        wanted = self._in_context
        if wanted is not None and self._preset.is_chat_completion:
            others = (each for each in self._sections if not each.in_chat and each.role != SYSTEM)
            wanted -= len({each.number for each in others if each.text or each in self._lore})
        for block in self._history_blocks() if self._layout.has_history else ():
            blocks.append(block)
            total, counted = total + block.tokens, counted + block.is_counted
            if total > room.most + len(blocks) and counted > (wanted or 0):
                break
        totals = running_totals(blocks)
        room = room if self._preset.is_chat_completion else room.widened(len(blocks))
        at = [total for block, total in zip(blocks, totals, strict=True) if block.is_counted]
        if wanted is not None and 0 < wanted < len(at):
            room = room.held_to(at[wanted - 1], at[wanted] - 1)
        return blocks, totals, room

    @cached_property
    def _fit(self) -> Fit:
        _, totals, room = self._history
        return room.fit(totals)

    @property
    def is_overfull(self) -> bool:
        """Whether the prompts alone may have been too much, so that SillyTavern gave up on some of them."""
        return self._room.least < 0

    def holds(self, place: InChat) -> tuple[bool, bool]:
        """Whether what is injected at a place is sent, and whether that is sure."""
        blocks = self._history[0]
        return _verdict(next((at for at, block in enumerate(blocks) if block.in_chat == place), len(blocks)), self._fit)

    def holds_example(self, section: Section, entry: Entry | None) -> tuple[bool, bool]:
        """Whether an entry's first example is sent, or the card's first, and whether that is sure."""
        loose = [each for each in self.examples if not each[0].is_pinned and each[2]]
        at = next((at for at, each in enumerate(loose) if each[:2] == (section, entry)), None)
        if at is None:
            return True, True
        _, totals, room = self._history
        left = room.left_by(totals).widened(at + 1)
        if not self._preset.is_chat_completion:
            # SillyTavern counts the history again as one text, which saves about a token a message.
            left = left._replace(likely=min(left.likely + self._fit.likely, left.most))
        return _verdict(at, left.fit(list(accumulate(each[2] for each in loose))))

    @cached_property
    def messages(self) -> list[int]:
        """The numbers of the messages that are sent, by our best count, the newest first."""
        return [block.message for block in self._history[0][: self._fit.likely] if block.message is not None]

    @property
    def is_oldest_sure(self) -> bool:
        return all(block.message is None for block in self._history[0][self._fit.least : self._fit.most])

    @property
    def is_history_cut(self) -> bool:
        return any(block.message is not None for block in self._history[0][self._fit.likely :])


def _verdict(at: int, fit: Fit) -> tuple[bool, bool]:
    return at < fit.likely, at < fit.least or at >= fit.most


def history_of(generation: Generation) -> Iterator[Part]:
    """The history as it goes into the prompt, the newest first."""
    context = generation.context
    window = Window(context.history, context.scripts, generation.turn.message, generation.scan.evidence)
    # A generator, so that the window lives for as long as its parts are read.
    yield from window.older


def free_tokens(context: ScanContext) -> int | None:
    settings = context.settings
    return None if settings.context is None else settings.context - settings.response_length


def surely_fits(generation: Generation, layout: Layout, lore_bytes: int, depth: float) -> bool:
    """Whether the prompts, the lore and so many messages fit. No token is shorter than a byte, so none is counted."""
    room = Room.of(free_tokens(generation.context), layout.preset.padding, 0, (1, 1)).least
    room = generation.context.counter.weight_of(int(room)) - lore_bytes - layout.most_bytes
    framing = _MOST_FRAMING + len(max(layout.preset.frames, key=len))
    for place, part in enumerate(history_of(generation) if depth else ()):
        if place >= depth or room < 0:
            break
        room -= byte_length(part.segment.body) + len(part.segment.head) + framing
    return room >= 0
