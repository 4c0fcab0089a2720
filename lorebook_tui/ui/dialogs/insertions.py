from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.analysis.views import ztracker
from lorebook_tui.analysis.what_if.changes import Change, current_value, make_change
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import PageDialog, set_title
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages.reports import section
from lorebook_tui.ui.place import Place

_PREFERENCE = "tracker_counts"
INSERTIONS_KEY = key("z", "insertions", "Trackers", "zTracker snapshots, and how many are injected", show=True)


def remembered_changes(preferences: Preferences, chat: Path) -> tuple[Change, ...]:
    count = preferences.count_for(_PREFERENCE, chat)
    return () if count is None else (make_change(None, "trackers", count),)


class InsertionsDialog(PageDialog[Place]):
    """Dismissed with the message that it ended on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("plus,equals_sign", "adjust(1)", "More", "Inject one more tracker", show=True),
        key("minus", "adjust(-1)", "Less", "Inject one fewer", show=True),
        key("u", "reset", "Undo", "Inject as many as the settings say", show=True),
        key("left,h", "move(-1)", "Message", "The message before", show=True, key_display="←→", priority=True),
        key("right,l", "move(1)", "Next", "The next message", priority=True),
        key("z", "close", "Close", "Close"),
    ]

    def __init__(self, live: LiveStory, place: Place) -> None:
        super().__init__("Trackers", [])
        self._live = live
        self._place = place

    @property
    def _is_what_if(self) -> bool:
        return any(change.name == "trackers" for change in self._live.changes)

    @property
    def _override(self) -> int | None:
        return next((change.parsed for change in self._live.remembered), None)

    def _set_override(self, count: int | None) -> None:
        host, live = host_of(self), self._live
        host.remember(partial(host.plan.preferences.set_count_for, _PREFERENCE, live.request.path, count))
        live.remembered = remembered_changes(host.plan.preferences, live.request.path)
        live.discard_changes([change for change in live.changes if change.name == "trackers"])

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._show())
        self._show()

    def _show(self) -> None:
        story = self._live.story
        if story and story.chat.messages:
            self._place = self._place.within(story.chat)
            set_title(self.box, f"Trackers - Message #{self._place.message}")
            self.pane.show(trackers_page(story, self._place, self._override, self._is_what_if))

    def action_adjust(self, step: int) -> None:
        story, count = self._live.story, None if self._is_what_if else self._override
        if story and story.chat.has_states:
            self._set_override(max(0, (current_value(story, None, "trackers") if count is None else count) + step))

    def action_reset(self) -> None:
        self._set_override(None)

    def action_move(self, step: int) -> None:
        self._place = Place(max(0, self._place.message + step))
        self._show()

    def action_close(self) -> None:
        self.dismiss(self._place)


def trackers_page(story: Story, place: Place, override: int | None, is_what_if: bool) -> list[Line]:
    chat = story.chat
    origin = "from the settings" if override is None else "your override, remembered for this chat; u goes back"
    if is_what_if:
        origin = "a what-if; + or - takes over from it"
    page: list[Line] = [
        [
            (ztracker.setting_of(story), "bold"),
            (f" ({origin})" if chat.has_states else "", "whatif" if override is not None or is_what_if else "dim"),
        ],
        [],
    ]
    turn = place.turn(chat)
    injections = ztracker.injected_into(story, turn) if turn else []
    if turn:
        received: list[Line] = [
            [(f"Tracker of #{item.source}", "good"), (f": {ztracker.placement_of(item)}", "dim")] for item in injections
        ]
        page += section(f"Received by {chat.label(turn)}", received)
    message = chat.messages[place.message]
    if not message.states:
        latest = ztracker.previous_tracked(chat, message.number)
        hint = f"None. The latest before it is on #{latest.number}." if latest else "None."
        page += section(f"Tracker of #{message.number}", [], hint)
    for module, value in (message.states or {}).items():
        suffix = "" if module == "default" else f" ({module})"
        if (earlier := ztracker.previous_tracked(chat, message.number, module)) and earlier.states:
            changes: list[Line] = [
                [
                    (f"{change.path}: ", ""),
                    (change.old or "(absent)", "bad"),
                    (" → ", "dim"),
                    (change.new or "(absent)", "good"),
                ]
                for change in ztracker.tracker_changes(earlier.states[module], value)
            ]
            page += section(f"Changed since #{earlier.number}{suffix}", changes, "Nothing.")
        page += section(f"Tracker of #{message.number}{suffix}", [[(stringify(value, 2), "")]])
    for item in injections:
        page += section(f"Text injected for #{item.source}", [[(item.text, "dim")]])
    return page
