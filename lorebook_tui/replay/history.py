"""The messages that a generation scans."""

import math
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.chat import TOOL_CALL, Chat, Message
from lorebook_tui.models.insertion import Inserter, Insertion
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import Placement, ReasoningRules
from lorebook_tui.models.setup import Setup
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


# Gives a number for a message of the history, such as its tokens. Equal measures share their results.
Measure = Callable[[Part], int]


class _Sizes(dict[int, int]):
    """A full context holds hundreds of messages, and nearly the same ones at each reply. Each is measured once."""

    def __init__(self, history: "History", measure: Measure, scripts: tuple[Script, ...]) -> None:
        self._history, self._measure, self._scripts = weakref.ref(history), measure, scripts

    def __missing__(self, place: int) -> int:
        history = self._history()
        assert history
        size = self[place] = self._measure(history.settled_part(place, self._scripts))
        return size


def _scripts_on(message: Message, scripts: tuple[Script, ...], depth: float) -> tuple[Script, ...]:
    placement = Placement.USER if message.is_user else Placement.OTHERS
    return tuple([script for script in scripts if script.applies(placement, depth)])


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
        self._sizes: dict[Hashable, _Sizes] = {}

    def as_then(self, messages: Sequence[Message]) -> "History":
        return History(self.chat, self._rules, self.index, messages)

    def length_before(self, number: int) -> int:
        return bisect_left(self.messages, number, key=_NUMBER)

    @cached_property
    def _hidden_places(self) -> list[int]:
        return [place for place, message in enumerate(self.messages) if message.hidden]

    def places_before(self, number: int, hidden_before: int) -> Sequence[int]:
        """The places of the messages that a scan was given, the newest first."""
        length = self.length_before(number)
        skipped = hidden_before and bisect_left(self._hidden_places, min(self.length_before(hidden_before), length))
        if not skipped or self._hidden_places[skipped - 1] == skipped - 1:
            return range(length - 1, skipped - 1, -1)
        end = self._hidden_places[skipped - 1] + 1
        return [*range(length - 1, end - 1, -1), *reversed(self._shown_places[: end - skipped])]

    @cached_property
    def _shown_places(self) -> list[int]:
        return [place for place, message in enumerate(self.messages) if not message.hidden]

    def inserted(self, length: int) -> dict[int, list[Insertion]]:
        return self._insertions.within(length) if self._insertions else {}

    def newest_first(
        self, scripts: tuple[Script, ...], places: Sequence[int], inserted: dict[int, list[Insertion]]
    ) -> Iterator[Part]:
        if scripts or inserted or self._rules.reasoning:
            return self._rewritten(scripts, places, inserted)
        return map(self._plain_parts.__getitem__, places)

    def settled_depth(
        self, scripts: tuple[Script, ...], places: Sequence[int], inserted: dict[int, list[Insertion]]
    ) -> int:
        """The depth from which on a message's text no longer depends on its depth, and nothing is inserted."""
        bounds = (bound for each in scripts for bound in (each.settings.min_depth, each.settings.max_depth))
        depths = [int(bound) + 1 for bound in bounds if bound is not None]
        if inserted:
            depths.append(places[0] - min(inserted) + 1)
        if self._rules.reasoning and self._rules.reasoning.most > 0 and places:
            end = bisect_right(self._places_with_reasoning, places[0])
            newest = self._places_with_reasoning[max(end - self._rules.reasoning.most, 0) : end]
            depths += [places[0] - place + 1 for place in newest[:1]]
        return min(max(depths, default=0), len(places))

    @cached_property
    def _places_with_reasoning(self) -> list[int]:
        return [place for place, message in enumerate(self.messages) if self._sends_reasoning(message)]

    def _sends_reasoning(self, message: Message) -> bool:
        return bool(message.extras.reasoning) and (not self.chat.is_group or message.name == self._rules.speaker)

    def sizes(self, measure: Measure, scripts: tuple[Script, ...]) -> dict[int, int]:
        """The measure of each message by its place, once it lies deeper than `settled_depth`."""
        if (measure, scripts) not in self._sizes:
            self._sizes[measure, scripts] = _Sizes(self, measure, scripts)
        return self._sizes[measure, scripts]

    def settled_part(self, place: int, scripts: tuple[Script, ...]) -> Part:
        message = self.messages[place]
        on_text = _scripts_on(message, scripts, math.inf)
        return self._rewritten_part(place, on_text, None, ()) if on_text else self._plain_parts[place]

    def _rewritten(
        self, scripts: tuple[Script, ...], places: Sequence[int], inserted: dict[int, list[Insertion]]
    ) -> Iterator[Part]:
        reasoning_left = self._rules.reasoning.most if self._rules.reasoning else 0
        for depth, place in enumerate(places):
            message = self.messages[place]
            appended: tuple[Insertion, ...] = ()
            if place in inserted:
                yield from (self.inserted_part(added) for added in reversed(inserted[place]) if not added.merged)
                appended = tuple(added for added in inserted[place] if added.merged)
            on_text = _scripts_on(message, scripts, depth) if scripts else ()
            on_reasoning: tuple[Script, ...] | None = None
            if reasoning_left > 0 and self._sends_reasoning(message):
                on_reasoning = tuple([script for script in scripts if script.applies(Placement.REASONING, depth)])
                reasoning_left -= 1
            if not on_text and not appended and on_reasoning is None:
                yield self._plain_parts[place]
            else:
                yield self._rewritten_part(place, on_text, on_reasoning, appended)

    def _rewritten_part(
        self, place: int, on_text: tuple[Script, ...], on_reasoning: tuple[Script, ...] | None,
        appended: tuple[Insertion, ...],
    ) -> Part:  # fmt: skip
        key = (place, on_text, on_reasoning, appended)
        if key not in self._parts:
            self._parts[key] = self.build(self.messages[place], on_text, on_reasoning, appended)
        return self._parts[key]

    def inserted_part(self, insertion: Insertion) -> Part:
        segment = self._named(insertion.name, insertion.text)
        if insertion.is_known:
            return Part(segment, insertion.kind, insertion.source)
        return Part(self.index.segment(""), insertion.kind, insertion.source, possible=(segment,))

    def build(
        self, message: Message, on_text: tuple[Script, ...], on_reasoning: tuple[Script, ...] | None,
        appended: tuple[Insertion, ...],
    ) -> Part:  # fmt: skip
        text, possible, uncertainty = run_scripts(on_text, message.text)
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
        return Part(segment, MESSAGE, message.number, None, others, uncertainty, tuple(additions))

    def _named(self, name: str, text: str) -> Segment:
        if not self._rules.include_names:
            return self.index.segment(trim(text))
        if text and trim(text) == text and trim(name) == name:
            return self.index.segment(text, f"{name}: ")
        return self.index.segment(trim(f"{name}: {text}"))
