"""The trackers that zTracker adds to the history before the lorebook scan."""

from bisect import bisect_left
from typing import Any, NamedTuple

from lorebook_tui.models.chat import Message
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.settings import TrackerModule, TrackerSettings

# Version 2 gives its messages no name, and takes these speakers' names away. JavaScript then spells it out.
_NO_NAME = "undefined"
_ROLE_NAMES = ("user", "assistant", "system")
_KEY_VALUE_PRESETS = ("minimal", "toon")


class Injection(NamedTuple):
    source: int
    module: str
    name: str
    role: str
    text: str
    # Appended to its message after a blank line, instead of becoming a message.
    merged: bool
    # False when a custom preset has rewritten the text in a way that we cannot follow.
    is_known: bool


class Injector:
    def __init__(self, history: list[Message], settings: TrackerSettings) -> None:
        self._history = history
        self._settings = settings
        self._carriers = [
            (module, [place for place, message in enumerate(history) if module.id in (message.trackers or ())])
            for module in settings.modules
            if module.last > 0
        ]
        self._made: dict[tuple[int, str], Injection] = {}

    def injections(self, length: int) -> dict[int, list[Injection]]:
        """For a history of this length: what follows each message, by its place in the history, oldest first."""
        eligible = length - 1 if self._settings.version == 1 else length
        found: dict[int, list[Injection]] = {}
        for module, places in self._carriers:
            end = bisect_left(places, eligible)
            for place in places[max(0, end - module.last) : end]:
                if (place, module.id) not in self._made:
                    self._made[place, module.id] = self._make(self._history[place], module)
                found.setdefault(place, []).append(self._made[place, module.id])
        return dict(sorted(found.items())) if len(found) > 1 else found

    def scanned_name(self, message: Message) -> str:
        loses_name = self._settings.version == 2 and self._carriers and message.name.lower() in _ROLE_NAMES
        return _NO_NAME if loses_name else message.name

    def _make(self, message: Message, module: TrackerModule) -> Injection:
        value = (message.trackers or {})[module.id]
        if module.preset in _KEY_VALUE_PRESETS:
            body = "\n".join(_key_value_lines(value, ""))
        else:
            body = f"```json\n{stringify(value, 2)}\n```"
        name = "You" if self._settings.version == 1 else _NO_NAME
        if module.as_character:
            name = module.header.strip().removesuffix(":") or "Tracker"
        elif module.header:
            body = f"{module.header}\n{body}"
        role = "user" if self._settings.merges and module.role == "system" else module.role
        merged = self._settings.merges and (role == "user") == message.is_user
        is_known = module.preset == "default" or module.preset in _KEY_VALUE_PRESETS
        return Injection(message.number, module.id, name, role, body, merged, is_known)


def _key_value_lines(value: Any, indent: str) -> list[str]:
    if not isinstance(value, dict | list):
        return [indent + (value if isinstance(value, str) else stringify(value))]
    labelled = [(f"{key}:", item) for key, item in value.items()] if isinstance(value, dict) else [
        ("-", item) for item in value
    ]  # fmt: skip
    lines = []
    for label, item in labelled:
        if isinstance(item, dict | list):
            lines += [indent + label, *_key_value_lines(item, indent + "  ")]
        else:
            lines += _key_value_lines(item, f"{indent}{label} ")
    return lines
