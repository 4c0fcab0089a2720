"""The inspector's panes and what they show. The keys that act on them are in `inspector`."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen

from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.selection import last_reply
from lorebook_tui.analysis.views.rule_sets import COUNTDOWN, SILLYTAVERN
from lorebook_tui.analysis.views.snapshot_view import SnapshotView
from lorebook_tui.models.chat import Chat, Kind, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count
from lorebook_tui.ui.base import host_of
from lorebook_tui.ui.live_chat import LiveChat
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.pages.entry_page import NO_BOOKS, entry_page, explanation_of
from lorebook_tui.ui.pages.headers import chat_header, panel_header
from lorebook_tui.ui.pages.message_page import message_page, message_title, step_page
from lorebook_tui.ui.place import Place, view_at
from lorebook_tui.ui.screens.reader import set_title
from lorebook_tui.ui.widgets.entry_list import EntryList
from lorebook_tui.ui.widgets.framed import Box
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.message_list import MessageList
from lorebook_tui.ui.widgets.text_pane import TextPane

_NOTICE_DELAY_SECONDS = 0.15
_NO_DATA = "No lorebook data for this message."
_WHY_NO_DATA = {
    Kind.GREETING: "A greeting is not generated.",
    Kind.USER: "No reply follows it yet.",
    Kind.NARRATOR: "A narrator line is scanned, not generated.",
    Kind.COMMENT: "A comment is not scanned or generated.",
    Kind.NOTICE: "A notice is not generated.",
    Kind.REPLY: "A command inserted it.",
}


class ChatPanes(Screen[InputError | None]):
    """Owns the user's place. Dismissed with the error if the chat cannot be opened."""

    AUTO_FOCUS = "#messages"

    def __init__(self, live: LiveChat) -> None:
        super().__init__()
        self.live = live
        self.place = Place()
        self.view: SnapshotView | None = None
        self.search = ""
        self.messages = MessageList("messages")
        self.entries = EntryList("entries")
        self.messages.when_moved, self.entries.when_moved = self._message_picked, self._entry_picked
        self.message_pane = TextPane("message")
        self.entry_pane = TextPane("entry")
        self.step_pane = TextPane("step")
        self.panel = Box("panel")
        self._header = Lines(lambda width: chat_header(self.live, width), 2, "header")
        self._totals = Lines(lambda width: panel_header(self.view, self.place, self.live, width), 2, "totals")
        self._shown: Story | None = None
        for pane in (self.messages, self.message_pane, self.step_pane, self.panel, self.entry_pane):
            pane.add_class("pane")
        self.messages.border_title = "Messages"

    def compose(self) -> ComposeResult:
        yield self.live
        yield self._header
        with Horizontal():
            with Vertical(id="left"):
                yield self.messages
                yield self.message_pane
                yield self.step_pane
            with Vertical(id="right"):
                with self.panel:
                    yield self._totals
                    yield self.entries
                yield self.entry_pane
        yield KeyBar()

    def on_mount(self) -> None:
        self.live.updated.subscribe(self, lambda _: self._take_update())
        self.live.status_changed.subscribe(self, lambda _: self._header.redraw())
        self._take_update()

    def on_live_chat_failed(self, failure: LiveChat.Failed) -> None:
        while self.app.screen is not self:
            self.app.pop_screen()
        self.dismiss(failure.error)

    def _take_update(self) -> None:
        story, before = self.live.story, self._shown
        if story is None:
            return
        self._shown = story
        if before is None or (before.chat is not story.chat and self._is_at_end(before.chat)):
            self.place = Place(last_reply(story.chat) or max(len(story.chat.messages) - 1, 0))
        if before is not None and before.altered != story.altered:
            self.messages.source = None
        if new := [warning for warning in story.warnings if before is None or warning not in before.warnings]:
            more = f" ({count(len(new) - 1, 'more warning')}: press i)" if len(new) > 1 else ""
            folder = self.live.opened.user_folder if self.live.opened else None
            text = clip(new[0].replace(str(folder), "…") if folder else new[0], 240) + more
            # After the chat has been drawn, which a notice would hold up.
            self.set_timer(_NOTICE_DELAY_SECONDS, partial(host_of(self).tell, text, is_error=True))
        self.place = self.place.within(story.chat)
        self.messages.show(story, self.live.inspection, self.place)
        self._header.redraw()
        self.show_place(keep_scroll=True)
        self.refresh_bindings()

    def _is_at_end(self, chat: Chat) -> bool:
        return self.place.message >= (last_reply(chat) or len(chat.messages) - 1)

    def go_to(self, place: Place, entry: EntryId | None = None) -> None:
        story = self.live.story
        if story is None:
            return
        self.place = place.within(story.chat)
        self.entries.wanted = entry or self.entries.wanted
        self.messages.jump_to(self.messages.row_of(self.place))
        self.show_place()

    def go_to_turn(self, turn: Turn, entry: EntryId | None = None) -> None:
        self.go_to(Place(turn.message, turn.swipe), entry)

    def show_place(self, keep_scroll: bool = False) -> None:
        story = self.live.story
        if story is None:
            return
        self.view, empty_text = self._find_view(story)
        set_title(self.panel, f"Lorebook Snapshot - Message #{self.place.message}" if story.chat.messages else "")
        self.entries.show(self.view, empty_text)
        self._totals.redraw()
        self.show_entry(keep_scroll)
        if self.has_class("stepping"):
            self._show_step()

    def _find_view(self, story: Story) -> tuple[SnapshotView | None, list[str]]:
        if not story.chat.messages:
            return None, ["This chat has no messages."]
        try:
            view = view_at(self.place, story, self.live.inspection, self.messages.source)
        except InputError:
            # The file has been replaced or removed under us; what was on screen is still right.
            is_same = self.view is not None and self.view.turn == self.place.turn(story.chat)
            return self.view if is_same else None, [
                "The file has changed, so this",
                "snapshot cannot be read just now.",
            ]
        if self.place.on_scene:
            return view, ["No lorebook data for this scene.", "Its scan has not been saved."]
        if self.place.turn(story.chat):
            return view, ["The replay has not got here yet."]
        return view, [_NO_DATA, _WHY_NO_DATA[story.chat.messages[self.place.message].kind]]

    def show_entry(self, keep_scroll: bool = False) -> None:
        story, row = self.live.story, self.entries.selected
        explanation: Explanation | None = None
        if self.view and row:
            explanation = explanation_of(self.view, row)
            self.entry_pane.show(entry_page(self.view, row, explanation), keep_place=keep_scroll)
        else:
            self.entry_pane.show([[(NO_BOOKS, "warn")]] if story and not story.books else [])
        set_title(self.entry_pane, row.name if row else "")
        if story and story.chat.messages:
            set_title(self.message_pane, message_title(story.chat, self.place))
            page = message_page(story.chat, self.place, self.search, explanation)
            self.message_pane.show(page, keep_place=keep_scroll)

    def _show_step(self) -> None:
        view = self.view
        if view is None or view.inspection is None or view.generation is None:
            set_title(self.step_pane, "Step")
            self.step_pane.show([[("No generation here.", "dim")]])
            return
        # The pane follows the panel: a recorded snapshot moves by its recorder's countdown.
        rules = SILLYTAVERN if view.stored_on is None else COUNTDOWN

        set_title(self.step_pane, f"{view.inspection.chat.label(view.turn)} · {rules.title}")
        self.step_pane.show(step_page(rules.events_of(view.inspection, view.generation)))

    def _message_picked(self) -> None:
        self.place = self.messages.place_at(self.messages.cursor)
        self.show_place()

    def _entry_picked(self) -> None:
        row = self.entries.selected
        self.entries.wanted = row.id if row else None
        self.show_entry()
