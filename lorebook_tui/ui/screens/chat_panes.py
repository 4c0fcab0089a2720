"""The inspector's panes and what they show. The keys that act on them are in `inspector`."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.selection import last_reply
from lorebook_tui.analysis.views.auto_recap import COUNTDOWN
from lorebook_tui.analysis.views.snapshot_view import SnapshotView
from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.models.chat import Chat, Kind, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line
from lorebook_tui.ui.dialogs.dialog import set_title
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import MARK
from lorebook_tui.ui.pages.entry_page import NO_BOOKS, NO_LINKED_BOOKS, entry_page, explanation_of
from lorebook_tui.ui.pages.headers import chat_header, panel_header, token_totals
from lorebook_tui.ui.pages.message_page import message_page, message_title, step_page
from lorebook_tui.ui.place import Place, view_at
from lorebook_tui.ui.screens.work_screen import WorkScreen
from lorebook_tui.ui.widgets.entry_list import EntryList
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.message_list import MessageList
from lorebook_tui.ui.widgets.text_pane import TextPane

_NO_DATA = "No lorebook data for this message."
_WHY_NO_DATA = {
    Kind.GREETING: "A greeting is not generated.",
    Kind.USER: "No reply follows it yet.",
    Kind.NARRATOR: "A narrator's line. A scan for /sysgen is not saved.",
    Kind.COMMENT: "A comment is not scanned or generated.",
    Kind.NOTICE: "A notice is not generated.",
    Kind.PICTURE: "A picture is not a reply.",
    Kind.TOOL_CALL: "A tool call is not a reply.",
    Kind.REPLY: "A command inserted it.",
}


class ChatPanes(WorkScreen):
    """Owns the user's place."""

    AUTO_FOCUS = "#messages"

    def __init__(self, live: LiveStory, turn: Turn | None, entry: EntryId | None, can_go_back: bool) -> None:
        super().__init__(live, can_go_back)
        self._start_at = turn
        self.place = Place()
        self.explanation: Explanation | None = None
        self.view: SnapshotView | None = None
        self.search = ""
        self.messages = MessageList("messages")
        self.entries = EntryList("entries")
        self.entries.wanted = entry
        self.messages.when_moved, self.entries.when_moved = self._message_picked, self._entry_picked
        self.message_pane = TextPane("message")
        self.entry_pane = TextPane("entry")
        self.step_pane = TextPane("step")
        self.panel = Vertical(id="panel")
        self._header = Lines(lambda width: chat_header(self.live, width), 2, "header")
        self._totals = Lines(self._draw_totals, 1, "totals")
        self._columns = Lines(self.messages.head, 1)
        self._list_frame = Vertical(id="list")
        self._shown: Story | None = None
        for pane in (self._list_frame, self.message_pane, self.step_pane, self.panel, self.entry_pane):
            pane.add_class("pane")
        self._list_frame.border_title = "Messages"

    def compose(self) -> ComposeResult:
        yield self.live
        yield self._header
        with Horizontal():
            with Vertical(id="left"):
                with self._list_frame:
                    yield self._columns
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

    def on_descendant_focus(self) -> None:
        # On a short screen, the explanation gets more room once the user turns to it.
        self.entry_pane.set_class(self.focused in (self.entries, self.entry_pane), "wanted")

    def _take_update(self) -> None:
        story, before = self.live.story, self._shown
        if story is None:
            return
        self._shown = story
        if before is None and self._start_at:
            self.place = Place(*self._start_at)
            (self.entries if self.entries.wanted else self.messages).focus()
        elif before is None or (before.chat is not story.chat and self._is_at_end(before.chat)):
            latest = Place(last_reply(story.chat) or max(len(story.chat.messages) - 1, 0))
            # A new reply is shown by what it got, and not by an inactive entry that was picked before.
            if before and latest != self.place:
                generation = self.live.inspection and self.live.inspection.generations[-1:]
                if not any(entry.id == self.entries.wanted for each in generation or () for entry in each.active):
                    self.entries.wanted = None
            self.place = latest
        if before is not None and before.altered != story.altered:
            self.messages.source = None
        self.warn_of_new(self.live.warnings)
        self.place = self.place.within(story.chat)
        self.messages.show(story, self.live.chat_display, self.live.inspection, self.place)
        self._list_frame.border_subtitle = self.messages.legend
        self._columns.redraw()
        self._header.redraw()
        self.show_place(keep_scroll=True)
        self.redrawn.publish(None)

    def _draw_totals(self, width: int) -> list[Line]:
        foot = "filtered · esc clears" if self.entries.filter else token_totals(self.view, self.live, width - 2)
        if self.panel.border_subtitle != (foot or None):
            self.panel.border_subtitle = foot or None
        return [panel_header(self.view, self.place, self.live, width)]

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
            page = entry_page(self.view, row, explanation, can_record=self.live.can_record)
            self.entry_pane.show(page, keep_place=keep_scroll)
        else:
            advice = NO_LINKED_BOOKS if story and story.settings_path else NO_BOOKS
            self.entry_pane.show([[(advice, "warn")]] if story and not story.books else [])
        self.explanation = explanation
        set_title(self.entry_pane, row.name if row else "")
        if story and story.chat.messages:
            set_title(self.message_pane, message_title(story.chat, self.place))
            page = message_page(self.live.chat_display, self.place, self.search, explanation)
            marks = self.live.inspection.marks if self.live.inspection else {}
            for swipe in range(len(story.chat.messages[self.place.message].swipes)):
                page[:0] = [[(f"{MARK} {news}", "warn")] for news in marks.get(Turn(self.place.message, swipe), ())]
            self.message_pane.show(page, keep_place=keep_scroll)
            if self.search and not self.message_pane.top:
                self.message_pane.reveal_mark()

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
