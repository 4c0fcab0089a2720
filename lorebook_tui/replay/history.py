"""The messages that a generation scans."""

import weakref
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.chat import TOOL_CALL, Chat, Message
from lorebook_tui.models.insertion import Inserter, Insertion
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import Placement, ReasoningRules
from lorebook_tui.models.story import Evidence, Setup
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.parts import MESSAGE, Part
from lorebook_tui.replay.text.scripts import Script, run_scripts
from lorebook_tui.replay.text.terms import Segment


class HistoryRules(NamedTuple):
    """The settings that decide which messages there are, and how each is written out."""

    skips_hidden: bool
    include_names: bool
    scans_tool_calls: bool
    inserter: Inserter | None
    # With its macros expanded. In a group, only the reasoning of the one who speaks counts.
    reasoning: ReasoningRules | None
    speaker: str

    @classmethod
    def of(cls, setup: Setup, macros: Macros) -> "HistoryRules":
        scan, reasoning = setup.scan, setup.reasoning
        if reasoning:
            prefix, suffix = (macros.expand(text).text for text in reasoning[1:])
            reasoning = ReasoningRules(reasoning.most, prefix, suffix)
        speaker = setup.speaker.name if reasoning else ""
        return cls(
            scan.hidden == "skip", scan.include_names, setup.scans_tool_calls, setup.inserter, reasoning, speaker
        )


_SWEPT_TOGETHER = 512
_NUMBER = attrgetter("number")


class _PlainParts(dict[int, Part]):
    """Messages as they are scanned when nothing rewrites them, by their place in the history."""

    def __init__(self, history: "History") -> None:
        self._history = weakref.ref(history)

    def __missing__(self, place: int) -> Part:
        history = self._history()
        assert history
        # Sweeping many in a row keeps the automaton in the processor's cache.
        end = min(place + _SWEPT_TOGETHER, len(history.messages))
        parts = {
            own: history.build(history.messages[own], (), None, ())
            for own in takewhile(lambda at: at not in self, range(place, end))
        }
        history.index.sweep_all([part.segment for part in parts.values()])
        self.update(parts)
        return parts[place]


class History:
    """One chat's messages, from which each generation's window is cut."""

    def __init__(self, chat: Chat, rules: HistoryRules, index: KeyIndex, then: Sequence[Message] | None = None) -> None:
        """`then` are the messages as one scan found them."""
        self.chat = chat
        skips_hidden, unscanned = rules.skips_hidden, None if rules.scans_tool_calls else TOOL_CALL
        every = chat.messages if then is None else then
        self.messages = [m for m in every if m.scanned and m.kind is not unscanned and not (skips_hidden and m.hidden)]
        self._rules = rules
        self._insertions = rules.inserter.into(self.messages) if rules.inserter else None
        self.index = index
        self._parts: dict[object, Part] = {}
        self._plain_parts = _PlainParts(self)

    def as_then(self, messages: Sequence[Message]) -> "History":
        return History(self.chat, self._rules, self.index, messages)

    def length_before(self, number: int) -> int:
        return bisect_left(self.messages, number, key=_NUMBER)

    def inserted(self, length: int) -> dict[int, list[Insertion]]:
        return self._insertions.within(length) if self._insertions else {}

    def newest_first(
        self, scripts: tuple[Script, ...], length: int, inserted: dict[int, list[Insertion]]
    ) -> Iterator[Part]:
        if scripts or inserted or self._rules.reasoning:
            return self._rewritten(scripts, length, inserted)
        return map(self._plain_parts.__getitem__, range(length - 1, -1, -1))

    def _rewritten(
        self, scripts: tuple[Script, ...], length: int, inserted: dict[int, list[Insertion]]
    ) -> Iterator[Part]:
        reasoning_left = self._rules.reasoning.most if self._rules.reasoning else 0
        for depth in range(length):
            place = length - 1 - depth
            message = self.messages[place]
            appended: tuple[Insertion, ...] = ()
            if place in inserted:
                yield from (self.inserted_part(added) for added in reversed(inserted[place]) if not added.merged)
                appended = tuple(added for added in inserted[place] if added.merged)
            on_text: tuple[Script, ...] = ()
            on_reasoning: tuple[Script, ...] | None = None
            if scripts:
                placement = Placement.USER if message.is_user else Placement.OTHERS
                on_text = tuple([script for script in scripts if script.applies(placement, depth)])
            if (
                reasoning_left > 0
                and message.extras.reasoning
                and (not self.chat.is_group or message.name == self._rules.speaker)
            ):
                on_reasoning = tuple([script for script in scripts if script.applies(Placement.REASONING, depth)])
                reasoning_left -= 1
            if not on_text and not appended and on_reasoning is None:
                yield self._plain_parts[place]
                continue
            key = (place, on_text, on_reasoning, appended)
            if key not in self._parts:
                self._parts[key] = self.build(message, on_text, on_reasoning, appended)
            yield self._parts[key]

    def inserted_part(self, insertion: Insertion) -> Part:
        segment = self._named(insertion.name, insertion.text)
        if insertion.is_known:
            return Part(segment, insertion.kind, insertion.source)
        return Part(self.index.segment(""), insertion.kind, insertion.source, possible=(segment,))

    def build(
        self, message: Message, on_text: tuple[Script, ...], on_reasoning: tuple[Script, ...] | None,
        appended: tuple[Insertion, ...],
    ) -> Part:  # fmt: skip
        text, possible, doubt = run_scripts(on_text, message.text)
        extras, additions = message.extras, []
        if extras.files:
            additions += [("the file attached to", file.text) for file in extras.files if file.text]
            text = "\n\n".join(file for _, file in additions) + "\n\n" + text
        if extras.captions:
            additions += [("the caption of", caption) for caption in extras.captions]
            text = "\n\n".join((text, *extras.captions))
        if on_reasoning is not None and (rules := self._rules.reasoning):
            reasoning, unknown, _ = run_scripts(on_reasoning, extras.reasoning)
            possible += unknown
            additions.append(("the reasoning of", reasoning))
            text = rules.prefix + reasoning + rules.suffix + text if reasoning else text
        if message.kind is TOOL_CALL:
            additions.append(("the tool call", text))
        for insertion in appended:
            if insertion.is_known:
                text += "\n\n" + insertion.text
            else:
                possible.append(insertion.text)
        name = self._insertions.scanned_name(message) if self._insertions else message.name
        segment, others = self._named(name, text), tuple(map(self.index.segment, possible))
        return Part(segment, MESSAGE, message.number, None, others, doubt, tuple(additions))

    def _named(self, name: str, text: str) -> Segment:
        if not self._rules.include_names:
            return self.index.segment(trim(text))
        if text and trim(text) == text and trim(name) == name:
            return self.index.segment(text, f"{name}: ")
        return self.index.segment(trim(f"{name}: {text}"))


class Window:
    """The history of one generation, newest first. Parts are prepared only as deep as they are asked for."""

    def __init__(self, history: History, scripts: tuple[Script, ...], number: int, evidence: Evidence | None) -> None:
        length = history.length_before(number)
        if evidence and evidence.messages is not None:
            history = history.as_then(evidence.messages)
            length = len(history.messages)
        # Its parts refer to it only weakly.
        self._history = history
        inserted = history.inserted(length)
        self.insertions: tuple[Insertion, ...] = ()
        self.clock = length
        if inserted:
            self.insertions = tuple(chain(*inserted.values()))
            # The clock that timers run on counts inserted messages too.
            self.clock += sum([not insertion.merged for insertion in self.insertions])
        self.parts: list[Part] = []
        self.older = history.newest_first(scripts, length, inserted)
        if evidence and evidence.length is not None:
            self.clock = evidence.length

    def reach(self, depth: int) -> list[Part]:
        """Make `parts` this deep, if the history is; returns it, which may be deeper."""
        if depth > len(self.parts):
            self.parts += islice(self.older, depth - len(self.parts))
        return self.parts
