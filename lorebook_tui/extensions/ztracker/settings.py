"""Reads zTracker's settings, and the trackers that it stores on messages."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lorebook_tui.extensions.ztracker.injection import TrackerModule, TrackerSettings
from lorebook_tui.loading.files.json_text import as_object, check_nesting, dig, objects
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.extension import Extension, StoredSettings
from lorebook_tui.models.insertion import Inserter
from lorebook_tui.models.javascript import is_set, number_or, to_text
from lorebook_tui.models.story import Assumption
from lorebook_tui.models.text import listed, quoted


class _ByModule(dict[str, Any]):
    """Trackers in the shape that version 2 introduced."""


class ZTracker(Extension):
    name = "zTracker"
    settings_keys = ("zTracker",)
    insertion_report = "lorebook_tui.extensions.ztracker.report"

    def states_in(self, extra: dict[str, Any]) -> dict[str, Any] | None:
        return trackers_in(extra)

    def inserter(self, chat: Chat, settings: StoredSettings) -> Inserter | None:
        return tracker_settings(settings, chat)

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
