"""The messages that a generation scans."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from lorebook_tui.extensions.ztracker.injection import Injection, Injector
from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.story import Setup
from lorebook_tui.replay import reasons
from lorebook_tui.replay.regex.pattern import RegexTimeoutError
from lorebook_tui.replay.scan.prepared import PreparedEntries
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.parts import AUTHORS_NOTE, MESSAGE, TRACKER, Part
from lorebook_tui.replay.text.scripts import RunawayScriptError, Script


class History:
    """One chat's messages, from which each generation's window is cut."""

    def __init__(self, chat: Chat, setup: Setup, index: KeyIndex) -> None:
        skips_hidden = setup.scan.hidden == "skip"
        self.messages = [m for m in chat.messages if m.scanned and not (skips_hidden and m.hidden)]
        self.injector = Injector(self.messages, setup.trackers)
        self.setup = setup
        self._index = index
        self._numbers = [message.number for message in self.messages]
        self._user_numbers = [message.number for message in chat.messages if message.is_user]
        self._parts: dict[object, Part] = {}

    def borrow_parts(self, earlier: "History") -> None:
        """From a history of the same chat, setup and index. Parts that went through scripts belong to one prepared."""
        self._parts = {key: part for key, part in list(earlier._parts.items()) if type(key) is int}

    def length_before(self, number: int) -> int:
        return bisect_left(self._numbers, number)

    def is_note_due(self, number: int) -> bool:
        return self.setup.note.is_due(bisect_left(self._user_numbers, number))

    def note_parts(self, prepared: PreparedEntries, is_due: bool) -> list[Part]:
        if not self.setup.scan.scan_note:
            return []
        if prepared not in self._parts:
            self._parts[prepared] = prepared.part(self.setup.note.text_for(prepared.speaker.card_stem), AUTHORS_NOTE)
        notes = [self._parts[prepared] if is_due else None, prepared.card_parts.get("character's note")]
        return [part for part in notes if part and part.segment.text]

    def message_part(self, message: Message, scripts: tuple[Script, ...], appended: tuple[Injection, ...]) -> Part:
        key = (message.number, scripts, appended) if scripts or appended else message.number
        part = self._parts.get(key)
        if part is None:
            part = self._parts[key] = self._build(message, scripts, appended)
        return part

    def tracker_part(self, injection: Injection) -> Part:
        segment = self._index.segment(self._named(injection.name, injection.text))
        if injection.is_known:
            return Part(segment, TRACKER, injection.source)
        return Part(self._index.segment(""), TRACKER, injection.source, possible=(segment,))

    def _build(self, message: Message, scripts: tuple[Script, ...], appended: tuple[Injection, ...]) -> Part:
        text, doubt = message.text, reasons.MACRO
        possible: list[str] = []
        for script in scripts:
            try:
                text, unknown = script.run(text)
                possible += unknown
            except (RegexTimeoutError, RunawayScriptError):
                possible += (text, *(other.settings.replace for other in scripts))
                text, doubt = "", reasons.REGEX_TIMEOUT
        for injection in appended:
            if injection.is_known:
                text += "\n\n" + injection.text
            else:
                possible.append(injection.text)
        segment = self._index.segment(self._named(self.injector.scanned_name(message), text))
        return Part(segment, MESSAGE, message.number, None, tuple(map(self._index.segment, possible)), doubt)

    def _named(self, name: str, text: str) -> str:
        return trim(f"{name}: {text}" if self.setup.scan.include_names else text)


class Window:
    """The history of one generation, newest first. Parts are prepared only as deep as they are asked for."""

    def __init__(self, history: History, prepared: PreparedEntries, number: int) -> None:
        length = history.length_before(number)
        injected = history.injector.injections(length)
        self.injections = tuple([injection for group in injected.values() for injection in group])
        # The clock that timers run on counts injected messages too.
        self.clock = length + sum(not injection.merged for injection in self.injections)
        self.is_note_due = history.is_note_due(number)
        self.notes = history.note_parts(prepared, self.is_note_due)
        self.parts: list[Part] = []
        self._older = _newest_first(history, prepared.scripts, length, injected)

    def reach(self, depth: int) -> list[Part]:
        """Make `parts` this deep, if the history is; returns it, which may be deeper."""
        if depth > len(self.parts):
            self.parts += islice(self._older, depth - len(self.parts))
        return self.parts


def _newest_first(
    history: History, scripts: list[Script], length: int, injected: dict[int, list[Injection]]
) -> Iterator[Part]:
    for depth in range(length):
        place = length - 1 - depth
        message = history.messages[place]
        appended: tuple[Injection, ...] = ()
        if place in injected:
            yield from (history.tracker_part(tracker) for tracker in reversed(injected[place]) if not tracker.merged)
            appended = tuple(tracker for tracker in injected[place] if tracker.merged)
        applying = tuple(script for script in scripts if script.applies(message.is_user, depth)) if scripts else ()
        yield history.message_part(message, applying, appended)
