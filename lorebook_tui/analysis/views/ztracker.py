"""Which trackers a generation received, and what changed from one tracker to the next."""

from typing import Any, NamedTuple

from lorebook_tui.loading.extensions.ztracker import TrackerSettings
from lorebook_tui.models.chat import Chat, Message, Turn
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, listed
from lorebook_tui.replay.history import History, HistoryRules
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros


class TrackerChange(NamedTuple):
    path: str
    # As JSON; None if the field was not there.
    old: str | None
    new: str | None


def injected_into(story: Story, turn: Turn) -> list[Insertion]:
    """Insertion does not depend on the scan, so this needs no replay."""
    setup = next((scan.setup for scan in story.scans if scan.turn == turn), story.setup)
    history = History(story.chat, HistoryRules.of(setup, Macros(setup)), KeyIndex())
    return [item for group in history.inserted(history.length_before(turn.message)).values() for item in group]


def setting_of(story: Story) -> str:
    settings = story.setup.inserter
    if not isinstance(settings, TrackerSettings):
        return "This chat has no zTracker snapshots."
    amounts = [
        f"up to {count(module.last, 'tracker')}" + (f" of {module.id}" if len(settings.modules) > 1 else "")
        for module in settings.modules
        if module.last > 0
    ]
    if not amounts:
        return f"zTracker {settings.version} injects none."
    newest = "skipping" if settings.version == 1 else "including"
    return f"zTracker {settings.version} injects {listed(amounts)}, {newest} the newest message."


def placement_of(injection: Insertion) -> str:
    if injection.merged:
        return f"Appended to #{injection.source}"
    return f"Right after #{injection.source}, as a message with the role {injection.role}"


def previous_tracked(chat: Chat, number: int, module: str | None = None) -> Message | None:
    for message in reversed(chat.messages[:number]):
        if message.states and (module is None or module in message.states):
            return message
    return None


def _flatten(value: Any, path: str) -> dict[str, str]:
    if isinstance(value, dict) and value:
        children = [(f"{path}.{key}" if path else key, item) for key, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        children = [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    else:
        return {path: stringify(value)}
    return {leaf: text for name, item in children for leaf, text in _flatten(item, name).items()}


def tracker_changes(old: Any, new: Any) -> list[TrackerChange]:
    before, after = _flatten(old, ""), _flatten(new, "")
    return [
        TrackerChange(path, before.get(path), after.get(path))
        for path in after | before
        if before.get(path) != after.get(path)
    ]


def received_sections(story: Story, turn: Turn) -> list[tuple[str, str]]:
    injections = injected_into(story, turn)
    head = (f"{story.chat.label(turn)} received {count(len(injections), 'tracker')}.", setting_of(story))
    return [head, *((placement_of(injection), injection.text) for injection in injections)]
