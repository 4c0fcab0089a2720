"""Extensions that keep a long chat within the context, by hiding, cutting or merging its messages."""

from dataclasses import replace
from typing import Any

from typing_extensions import override

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import dig, objects
from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.errors import located
from lorebook_tui.models.extension import Clues, DatedHide, Extension, Interference
from lorebook_tui.models.javascript import is_set, number_or
from lorebook_tui.models.preset import Reshaper
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import Setup


def _is_switched_off(extension: Extension, settings: StoredSettings) -> bool:
    return any(f"third-party/{folder}" in settings.disabled_extensions for folder in extension.folders)


def _reshaped(setup: Setup, reshaper: Reshaper) -> Setup:
    return replace(setup, preset=replace(setup.preset, reshaper=reshaper))


class MessageLimit(Extension):
    """It gives the scan only the newest messages, so the clock stops at their number."""

    name = "Message Limit"
    can = "cut the history before the scan, by a limit that is no usable number"
    settings_keys = ("messageLimit",)
    folders = ("Extension-MessageLimit",)
    interceptor = "MessageLimit_interceptGeneration"

    @override
    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        limit = self._limit_in(settings)
        if limit is None or limit < 1:
            return setup
        limits_quiet_scans = is_set(settings.extension("messageLimit").get("quietPrompts"))
        scan = replace(setup.scan, message_limit=int(limit))
        return replace(setup, scan=scan, limits_quiet_scans=limits_quiet_scans)

    def _limit_in(self, settings: StoredSettings) -> float | None:
        """It is None if the extension is off, and 0 if its limit is no number."""
        stored = settings.extension("messageLimit")
        is_on = is_set(stored.get("enabled")) and not _is_switched_off(self, settings)
        return number_or(stored.get("limit", 10), 0) if is_on else None

    @override
    def interference(self, clues: Clues) -> Interference:
        limit = self._limit_in(clues.settings)
        return Interference(touches=bool if limit is not None and limit < 1 else None)


class Summaryception(Extension):
    """It hides all but the newest turns as the chat goes on, and notes each stretch that it has summarised."""

    name = "Summaryception"
    trace_fields = ("sc_ghosted",)

    @override
    def has_hidden(self, message: Message) -> bool:
        return "sc_ghosted" in message.extras.traces

    @override
    def dated_hides(self, chat: Chat, warnings: list[str]) -> list[DatedHide]:
        layers = dig(chat.metadata, "summaryception", "layers")
        if "sc_ghosted" not in chat.first_traces or layers is None:
            return []
        # Summaries that were merged into one have lost their ranges.
        rows = [row for layer in layers for row in objects(layer)] if isinstance(layers, list) else [{"turnRange": 0}]
        hides = [_dated_hide(row) for row in rows if "turnRange" in row]
        if None in hides:
            cause = "Summaryception's notes have a range or a time that cannot be read, so some hides are not dated"
            warnings.append(located(cause, chat.path))
        # Writing a summary again gives it a new time, which is then later than that of the next one.
        dated: list[DatedHide] = []
        for hide in sorted(filter(None, hides), reverse=True):
            if not dated or (hide.moment <= dated[-1].moment and hide.last < dated[-1].first):
                dated.append(hide)
        return dated[::-1]


def _dated_hide(row: dict[str, Any]) -> DatedHide | None:
    ends, moment = row["turnRange"], parse_date(row.get("timestamp"))
    if moment and isinstance(ends, list) and list(map(type, ends)) == [int, int] and 0 <= ends[0] <= ends[1]:
        return DatedHide(ends[0], ends[1], moment)
    return None


class NoAss(Extension):
    name = "NoAss"
    settings_keys = ("NoAss",)
    folders = ("noass",)

    @override
    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        is_on = is_set(settings.extension("NoAss").get("noass_is_enabled")) and not _is_switched_off(self, settings)
        is_merging = is_on and setup.preset.is_chat_completion
        return _reshaped(setup, Reshaper(self.name, leaves_messages_out=False)) if is_merging else setup


class Qvink(Extension):
    """It leaves old messages out of the request. The scan is as ever, unless its summaries are scanned."""

    name = "Qvink"
    can = "add its summaries to the scanned text"
    settings_keys = trace_fields = ("qvink_memory",)
    folders = ("SillyTavern-MessageSummarize",)
    interceptor = "memory_intercept_messages"

    @override
    def interference(self, clues: Clues) -> Interference:
        stored, first = clues.settings.extension("qvink_memory"), clues.traces.get("qvink_memory")
        if first is None or not (stored.get("short_term_scan") or stored.get("long_term_scan")):
            return Interference()
        return Interference(touches=lambda scan: scan.turn.message > first)

    @override
    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        is_on = "qvink_memory" in chat.first_traces and not _is_switched_off(self, settings)
        if not is_on or setup.preset.reshaper:
            return setup
        return _reshaped(setup, Reshaper(self.name, leaves_messages_out=True))
