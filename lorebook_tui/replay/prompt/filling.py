"""Fills the context as SillyTavern does: the prompts first, then the history from its newest message, then examples."""

import re
from bisect import bisect_right
from collections import Counter
from functools import cached_property
from itertools import accumulate, islice
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.entry import Entry, Position
from lorebook_tui.models.preset import SYSTEM, USER_ROLE, InChat
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.layout import Layout, Section
from lorebook_tui.replay.prompt.room import SURELY_SENT, Fit, Room, Unseen, Verdict
from lorebook_tui.replay.prompt.sizes import MessageTokens, free_tokens, uncounted_tokens
from lorebook_tui.replay.window import Window

_START = re.compile("(?i)<START>")
# What SillyTavern adds to the count of a whole request on chat completion, and to an example for its speaker's label.
_PRIMING, _EXAMPLE_LABEL = 3, 3
# The history is counted in steps of this many messages, until it is plainly too long.
_COUNTED_AT_ONCE = 64
# An extension that adds text may add it as this many messages, which SillyTavern then counts among the chat's.
_MOST_ADDED_MESSAGES = 2


class Example(NamedTuple):
    section: Section
    # None for one of the card's own.
    entry: Entry | None
    # It is 0 if the example is dropped as prose.
    tokens: int


class _Injection(NamedTuple):
    """All that is injected at one depth and role."""

    place: InChat
    tokens: int
    # SillyTavern counts it among the messages of the request.
    is_counted: bool


class _Row(NamedTuple):
    """The history's blocks in the order that SillyTavern tries them, up to some that surely do not fit."""

    totals: list[int]
    # Where each injection stands among the blocks. All the other blocks are messages.
    injections: dict[_Injection, int]

    def messages_among(self, blocks: int) -> int:
        return blocks - sum(place < blocks for place in self.injections.values())

    def total_with(self, counted: int) -> int | None:
        """The tokens of the first blocks, so many of which SillyTavern counts as messages. None if there are fewer."""
        blocks = counted
        for injection, place in self.injections.items():
            blocks += place < blocks and not injection.is_counted
        return None if blocks > len(self.totals) else self.totals[blocks - 1] if blocks > 0 else 0


class Shortfall(NamedTuple):
    """By how much a request held less of the history than our count has room for."""

    # The tokens of other text that would explain it.
    unseen: Unseen
    # The share of the context that the least such text would take.
    share: float


class _Filled(NamedTuple):
    injections: dict[InChat, Verdict]
    # How many messages are sent.
    messages: Fit
    is_cut: bool
    left_for_examples: Room


class Filling:
    """Counting is slow, so each answer is worked out only when it is asked for."""

    def __init__(
        self, generation: Generation, layout: Layout, lore: dict[Section, list[Entry]], unseen: Unseen, held: int | None
    ) -> None:
        """`held` is SillyTavern's own note of how many messages the request held, if the context decided that."""
        self._generation, self._layout, self._lore, self._unseen, self._held = generation, layout, lore, unseen, held
        self._context, self._preset = generation.context, layout.preset
        self._count = generation.context.counter.count
        # OpenAI's tokenizers add five tokens to each message, and the others about one.
        self._framing = max(self._context.counter.tokenizer.overhead - 1, 1) if self._preset.is_chat_completion else 0

    @property
    def _sections(self) -> list[Section]:
        return [*self._layout.sections, *(section for section in self._lore if isinstance(section.lore_place, InChat))]

    def _tokens(self, section: Section) -> int:
        entries = self._lore.get(section)
        own = self._count(section.text) if section.text else 0
        return own + self._context.tokens(entries) + len(entries) - 1 if entries else own

    @cached_property
    def examples(self) -> list[Example]:
        texts = [
            (section, entry, example.strip())
            for section in self._layout.sections
            if section.is_example
            for entry in (self._lore.get(section, ()) if section.lore_place is not None else (None,))
            for example in _START.split(self._context.sent_text(entry) if entry else section.text)
            if example.strip()
        ]
        dialogue = [self._layout.dialogue_in(text) for _, _, text in texts]
        is_dialogue_only = self._preset.is_chat_completion or (self._preset.formats_examples and any(dialogue))
        return [
            Example(section, entry, self._example_tokens(own if is_dialogue_only else text))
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
        """What the history can use, by what the files show."""
        preset, context = self._preset, self._context
        prompts: Counter[int] = Counter()
        for section in self._layout.sections:
            if not section.in_chat and not section.is_example:
                prompts[section.number] += self._tokens(section)
        taken = sum(tokens + (self._framing or 1) for tokens in prompts.values() if tokens)
        taken += sum(example.tokens for example in self.examples if example.section.is_pinned)
        taken += sum(
            self._count(text) + self._framing for text in self._layout.around_the_history(context.history.chat)
        )
        taken += preset.padding
        taken += _PRIMING if preset.is_chat_completion else self._count(f"\n{context.setup.speaker.name}:") + 1
        if any(section.lore_place in (Position.BEFORE_CARD, Position.AFTER_CARD) for section in self._lore):
            taken += self._count(preset.lore_format.replace("{0}", ""))
        spread = context.counter.spread("".join(part.segment.text[:2000] for part in self._generation.parts_read[:1]))
        return Room.of(free_tokens(context), taken, len(prompts) + sum(map(len, self._lore.values())), spread)

    def _frame(self, is_user: bool) -> int:
        return self._framing or self._count(self._preset.user_frame if is_user else self._preset.reply_frame)

    def _injections(self) -> list[_Injection]:
        """The newest comes first."""
        tokens: Counter[InChat] = Counter()
        for section in sorted(self._sections, key=attrgetter("rank"), reverse=True):
            if section.in_chat and (own := self._tokens(section)):
                tokens[section.in_chat] += own + 1
        is_chat = self._preset.is_chat_completion
        return [
            _Injection(place, own + self._frame(place.role == USER_ROLE) - 1, is_chat and place.role != SYSTEM)
            for place, own in tokens.items()
        ]

    def _row(self, window: Window, least_messages: int) -> _Row:
        if not self._layout.has_history:
            return _Row([], {})
        chat, counter = self._context.history.chat, self._context.counter
        sizes = window.measured(MessageTokens(counter, chat, self._preset.names, self._frame(True), self._frame(False)))
        blocks: list[int] = []
        total = 0
        # On text completion the room is later widened by a token for each block.
        while (total <= self._room.most + len(blocks) or len(blocks) <= least_messages) and (
            more := list(islice(sizes, _COUNTED_AT_ONCE))
        ):
            blocks += more
            total += sum(more)
        injections: dict[_Injection, int] = {}
        for injection in self._injections():
            # Text completion makes room for injections first.
            depth = injection.place.depth if self._preset.is_chat_completion else 0
            injections[injection] = min(depth + len(injections), len(blocks))
            blocks.insert(injections[injection], injection.tokens)
        return _Row(list(accumulate(blocks)), injections)

    def _of_the_history(self, held: int) -> int:
        """How many of a request's messages are of the history. A preset's prompts can count as messages too."""
        if not self._preset.is_chat_completion:
            return held
        others = (each for each in self._layout.sections if not each.in_chat and each.role != SYSTEM)
        return held - len({each.number for each in others if each.text or each in self._lore})

    def _room_for(self, row: _Row, window: Window) -> Room:
        room = self._room.less(self._unseen)
        if not self._preset.is_chat_completion:
            room = room.widened(min(bisect_right(row.totals, room.most) + 1, len(row.totals)))
        if self._preset.sends_tools or self._preset.sends_media:
            numbers = window.numbers(row.messages_among(room.fit(row.totals).most))
            oldest = min(numbers, default=self._generation.turn.message)
            room = room.less(Unseen(most=uncounted_tokens(self._generation, self._preset, oldest)))
        return room

    def shortfall(self, held: int) -> Shortfall | None:
        """Holds our count against a request of so many messages. It gives None if the two agree."""
        window, wanted = self._generation.window(), self._of_the_history(held)
        row = self._row(window, wanted)
        room, one_more = self._room_for(row, window), row.total_with(wanted + 1)
        if one_more is None or one_more > room.least:
            return None
        free = free_tokens(self._context)
        if free is None:
            return Shortfall(Unseen(), share=1)
        fewest = row.total_with(wanted - _MOST_ADDED_MESSAGES) or 0
        return Shortfall(Unseen(room.likely - one_more, room.likely - fewest), (room.likely - one_more) / max(free, 1))

    @cached_property
    def _filled(self) -> _Filled:
        """Only this summary is kept, since the row of a large context is long."""
        window, wanted = self._generation.window(), self._of_the_history(self._held) if self._held else 0
        row = self._row(window, wanted)
        room = self._room_for(row, window)
        if wanted > 0 and (one_more := row.total_with(wanted + 1)) is not None:
            room = room.held_to(row.total_with(wanted) or 0, one_more - 1)
        fit = room.fit(row.totals)
        left = room.left_by(row.totals)
        if not self._preset.is_chat_completion:
            # SillyTavern counts the history again as one text, which saves about a token a message.
            left = left._replace(likely=min(left.likely + fit.likely, left.most))
        messages = Fit(*map(row.messages_among, fit))
        verdicts = {injection.place: fit.verdict_on(place) for injection, place in row.injections.items()}
        # Every count of the lore is kept by now, and a long chat has thousands of these.
        self._lore = {}
        return _Filled(verdicts, messages, messages.likely < row.messages_among(len(row.totals)), left)

    @property
    def is_overfull(self) -> bool:
        """Whether the prompts alone may have been too much, so that SillyTavern gave up on some of them."""
        return self._room.least < 0

    def holds(self, place: InChat) -> Verdict:
        """The verdict on what is injected at a place."""
        return self._filled.injections.get(place, Verdict(is_sent=False, is_sure=True))

    def holds_example(self, section: Section, entry: Entry | None) -> Verdict:
        """The verdict on an entry's first example, or on the card's first."""
        loose = [each for each in self.examples if not each.section.is_pinned and each.tokens]
        at = next((at for at, each in enumerate(loose) if each.section is section and each.entry is entry), None)
        if at is None:
            return SURELY_SENT
        left = self._filled.left_for_examples.widened(at + 1)
        return left.fit(list(accumulate(each.tokens for each in loose))).verdict_on(at)

    @property
    def messages(self) -> Fit:
        """How many of the newest messages are sent."""
        return self._filled.messages

    @property
    def is_history_cut(self) -> bool:
        return self._filled.is_cut
