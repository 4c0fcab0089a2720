"""The messages that a generation scans."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.insertion import Inserter, Insertion
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import Setup
from lorebook_tui.replay import reasons
from lorebook_tui.replay.regex.pattern import RegexTimeoutError
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.parts import MESSAGE, Part
from lorebook_tui.replay.text.scripts import RunawayScriptError, Script


class HistoryRules(NamedTuple):
    """The settings that decide which messages there are, and how each is written out."""

    skips_hidden: bool
    include_names: bool
    inserter: Inserter | None

    @classmethod
    def of(cls, setup: Setup) -> "HistoryRules":
        return cls(setup.scan.hidden == "skip", setup.scan.include_names, setup.inserter)


class History:
    """One chat's messages, from which each generation's window is cut."""

    def __init__(self, chat: Chat, rules: HistoryRules, index: KeyIndex) -> None:
        self.chat = chat
        self.messages = [m for m in chat.messages if m.scanned and not (rules.skips_hidden and m.hidden)]
        self._rules = rules
        self._insertions = rules.inserter.into(self.messages) if rules.inserter else None
        self._index = index
        self._numbers = [message.number for message in self.messages]
        self._parts: dict[object, Part] = {}

    def length_before(self, number: int) -> int:
        return bisect_left(self._numbers, number)

    def inserted(self, length: int) -> dict[int, list[Insertion]]:
        return self._insertions.within(length) if self._insertions else {}

    def message_part(self, message: Message, scripts: tuple[Script, ...], appended: tuple[Insertion, ...]) -> Part:
        key = (message.number, scripts, appended) if scripts or appended else message.number
        part = self._parts.get(key)
        if part is None:
            part = self._parts[key] = self._build(message, scripts, appended)
        return part

    def inserted_part(self, insertion: Insertion) -> Part:
        segment = self._index.segment(self._named(insertion.name, insertion.text))
        if insertion.is_known:
            return Part(segment, insertion.kind, insertion.source)
        return Part(self._index.segment(""), insertion.kind, insertion.source, possible=(segment,))

    def _build(self, message: Message, scripts: tuple[Script, ...], appended: tuple[Insertion, ...]) -> Part:
        text, doubt = message.text, reasons.MACRO
        possible: list[str] = []
        for script in scripts:
            try:
                text, unknown = script.run(text)
                possible += unknown
            except (RegexTimeoutError, RunawayScriptError):
                possible += (text, *(other.settings.replace for other in scripts))
                text, doubt = "", reasons.REGEX_TIMEOUT
        for insertion in appended:
            if insertion.is_known:
                text += "\n\n" + insertion.text
            else:
                possible.append(insertion.text)
        name = self._insertions.scanned_name(message) if self._insertions else message.name
        segment = self._index.segment(self._named(name, text))
        return Part(segment, MESSAGE, message.number, None, tuple(map(self._index.segment, possible)), doubt)

    def _named(self, name: str, text: str) -> str:
        return trim(f"{name}: {text}" if self._rules.include_names else text)


class Window:
    """The history of one generation, newest first. Parts are prepared only as deep as they are asked for."""

    def __init__(self, history: History, scripts: tuple[Script, ...], number: int) -> None:
        length = history.length_before(number)
        inserted = history.inserted(length)
        self.insertions = tuple([insertion for group in inserted.values() for insertion in group])
        # The clock that timers run on counts inserted messages too.
        self.clock = length + sum([not insertion.merged for insertion in self.insertions])
        self.parts: list[Part] = []
        self._older = _newest_first(history, scripts, length, inserted)

    def reach(self, depth: int) -> list[Part]:
        """Make `parts` this deep, if the history is; returns it, which may be deeper."""
        if depth > len(self.parts):
            self.parts += islice(self._older, depth - len(self.parts))
        return self.parts


def _newest_first(
    history: History, scripts: tuple[Script, ...], length: int, inserted: dict[int, list[Insertion]]
) -> Iterator[Part]:
    for depth in range(length):
        place = length - 1 - depth
        message = history.messages[place]
        appended: tuple[Insertion, ...] = ()
        if place in inserted:
            yield from (history.inserted_part(added) for added in reversed(inserted[place]) if not added.merged)
            appended = tuple(added for added in inserted[place] if added.merged)
        applying = tuple(script for script in scripts if script.applies(message.is_user, depth)) if scripts else ()
        yield history.message_part(message, applying, appended)
