"""zTracker stores trackers on messages, and adds the newest to the history before the lorebook scan."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from typing_extensions import override

from lorebook_tui.loading.files.json_text import as_object, check_nesting, dig, objects
from lorebook_tui.models.chat import Chat, Message
from lorebook_tui.models.extension import Extension
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.javascript import is_set, number_or, stringify, to_text
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Assumption
from lorebook_tui.models.text import listed, quoted

# Version 2 gives its messages no name, and takes these speakers' names away. JavaScript then spells it out.
_NO_NAME = "undefined"
_ROLE_NAMES = ("user", "assistant", "system")
_KEY_VALUE_PRESETS = ("minimal", "toon")


class TrackerModule(NamedTuple):
    id: str = "default"
    last: int = 1
    header: str = "Tracker:"
    role: str = "user"
    as_character: bool = False
    preset: str = "default"


class TrackerSettings(NamedTuple):
    version: int = 1
    modules: tuple[TrackerModule, ...] = ()
    # On a text-completion API, version 2 appends a tracker to its message when their roles match.
    merges: bool = False

    @property
    def most(self) -> int:
        return max((module.last for module in self.modules), default=0)

    def with_most(self, most: int) -> "TrackerSettings":
        return self._replace(modules=tuple(module._replace(last=most) for module in self.modules))

    def into(self, history: list[Message]) -> "Injector":
        return Injector(history, self)


class Injector:
    def __init__(self, history: list[Message], settings: TrackerSettings) -> None:
        self._history = history
        self._settings = settings
        self._carriers = [
            (module, [place for place, message in enumerate(history) if module.id in (message.states or ())])
            for module in settings.modules
            if module.last > 0
        ]
        self._made: dict[tuple[int, str], Insertion] = {}

    def within(self, length: int) -> dict[int, list[Insertion]]:
        eligible = length - 1 if self._settings.version == 1 else length
        found: dict[int, list[Insertion]] = {}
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

    def _make(self, message: Message, module: TrackerModule) -> Insertion:
        value = (message.states or {})[module.id]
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
        return Insertion(message.number, "tracker", module.id, name, role, body, merged, is_known)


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


class _ByModule(dict[str, Any]):
    """Trackers in the shape that version 2 introduced."""


class ZTracker(Extension):
    name = "zTracker"
    settings_keys = ("zTracker",)
    interceptor = "ztrackerGenerateInterceptor"

    @override
    def adjust(self, setup: Setup, chat: Chat, settings: StoredSettings) -> Setup:
        inserter = tracker_settings(settings, chat)
        return replace(setup, inserter=inserter) if inserter else setup

    @override
    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterable[Assumption]:
        return tracker_assumptions(settings, chat)


def trackers_in(extra: dict[str, Any]) -> dict[str, Any] | None:
    stored = extra.get("zTracker")
    if stored is None:
        return None
    check_nesting(stored)
    modules = dig(stored, "byId")
    shape, modules = (_ByModule, modules) if isinstance(modules, dict) else (dict, {"default": stored})
    return shape({name: module["value"] for name, module in modules.items() if is_set(dig(module, "value"))}) or None


def tracker_settings(settings: StoredSettings, chat: Chat) -> TrackerSettings | None:
    """Settings outlive an uninstalled extension, so they apply only to a chat with its traces."""
    if not chat.has_states:
        return None
    stored = settings.extension("zTracker")
    merges = settings.api == "textgenerationwebui"
    if isinstance(stored.get("modules"), list):
        enabled = [row for row in objects(stored["modules"]) if is_set(row.get("enabled", True))]
        enabled.sort(key=lambda row: number_or(row.get("order"), 0))
        found = TrackerSettings(2, tuple(map(_tracker_module, enabled)), merges)
    elif not stored and any(isinstance(message.states, _ByModule) for message in chat.messages):
        found = TrackerSettings(2, (TrackerModule(),), merges)
    else:
        found = TrackerSettings(1, (TrackerModule(last=int(number_or(stored.get("includeLastXZTrackerMessages"), 1))),))
    return found.with_most(0) if any("ztracker" in name.lower() for name in settings.disabled_extensions) else found


def tracker_assumptions(settings: StoredSettings, chat: Chat) -> Iterator[Assumption]:
    found = tracker_settings(settings, chat)
    if found is None:
        return
    first = next(message.number for message in chat.messages if message.states)
    later = tuple(turn.message for turn in chat.turns if turn.message > first)
    if not settings.extension("zTracker"):
        text = "The settings say nothing of zTracker, so its default of one injected tracker is used."
        yield Assumption(text, "If you know the number, give it with --set trackers=N.", later)
    if presets := [module.preset for module in found.modules if module.preset != "default"]:
        text = f"The text of zTracker's {listed(map(quoted, presets))} preset is approximated."
        yield Assumption(text, "SillyTavern's Prompt Itemization shows the real text.", later)


def _tracker_module(stored: dict[str, Any]) -> TrackerModule:
    injection = as_object(stored.get("injection"))
    fallback = TrackerModule()
    return TrackerModule(
        id=to_text(stored.get("id")) or fallback.id,
        last=int(number_or(injection.get("includeLastXMessages"), fallback.last)),
        header=to_text(injection.get("snapshotHeader", fallback.header)),
        role=to_text(injection.get("embedRole")) or fallback.role,
        as_character=is_set(injection.get("embedAsCharacter")),
        preset=to_text(injection.get("transformPreset")) or fallback.preset,
    )
