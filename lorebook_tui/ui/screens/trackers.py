from typing import ClassVar

from textual.binding import BindingType

from lorebook_tui.analysis.what_if.changes import current_value
from lorebook_tui.ui.base import key
from lorebook_tui.ui.live_chat import LiveChat
from lorebook_tui.ui.pages.reports import trackers_page
from lorebook_tui.ui.place import Place
from lorebook_tui.ui.screens.reader import Reader, set_title


class TrackersDialog(Reader[Place]):
    """Dismissed with the message that it ended on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("plus,equals_sign", "adjust(1)", "Inject more", "Inject one more tracker", show=True),
        key("minus", "adjust(-1)", "Fewer", "Inject one fewer", show=True),
        key("x", "reset", "As in settings", "Inject as many as the settings say", show=True),
        key("left,h", "move(-1)", "Message", "The message before", show=True, key_display="←→", priority=True),
        key("right,l", "move(1)", "Next", "The next message", priority=True),
        key("z", "close", "Close", "Close"),
    ]

    def __init__(self, live: LiveChat, place: Place) -> None:
        super().__init__("Trackers", [])
        self._live = live
        self._place = place

    @property
    def _is_what_if(self) -> bool:
        return any(change.name == "trackers" for change in self._live.changes)

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._show())
        self._show()

    def _show(self) -> None:
        story = self._live.story
        if story and story.chat.messages:
            self._place = self._place.within(story.chat)
            set_title(self.box, f"Trackers - Message #{self._place.message}")
            self.pane.show(trackers_page(story, self._place, self._live.tracker_count, self._is_what_if))

    def action_adjust(self, step: int) -> None:
        story, count = self._live.story, None if self._is_what_if else self._live.tracker_count
        if story and story.chat.has_trackers:
            self._live.set_tracker_count(
                max(0, (current_value(story, None, "trackers") if count is None else count) + step)
            )

    def action_reset(self) -> None:
        self._live.set_tracker_count(None)

    def action_move(self, step: int) -> None:
        self._place = Place(max(0, self._place.message + step))
        self._show()

    def action_close(self) -> None:
        self.dismiss(self._place)
