"""The inspector's keys."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual import on
from textual.binding import BindingType

from lorebook_tui.analysis.display.search import TextHit, search_from, search_spelling, where_in
from lorebook_tui.analysis.expectations import as_case
from lorebook_tui.analysis.findings.check import check
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, quoted
from lorebook_tui.output.share import share_why
from lorebook_tui.replay.answers.basis import RECORDED, REPLAYED
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import EntryDialog
from lorebook_tui.ui.dialogs.findings import FindingsDialog
from lorebook_tui.ui.dialogs.insertions import INSERTIONS_KEY, InsertionsDialog
from lorebook_tui.ui.dialogs.outgoing.copied import show_case, show_share
from lorebook_tui.ui.dialogs.prompts import ExportPrompt, Prompt, message_prompt
from lorebook_tui.ui.dialogs.suggestions import suggest_for
from lorebook_tui.ui.dialogs.what_if import WhatIfDialog
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.pages import reports
from lorebook_tui.ui.pages.help_page import CHAT_SYMBOLS
from lorebook_tui.ui.place import Place, view_at
from lorebook_tui.ui.screens.chat_panes import ChatPanes
from lorebook_tui.ui.screens.playback import Playback
from lorebook_tui.ui.screens.story_reader import Leaving, ReaderScreen
from lorebook_tui.ui.screens.timeline import TimelineScreen
from lorebook_tui.ui.screens.work_screen import (
    BACK_KEY,
    CHANGE_KEYS,
    COMPANION_KEY,
    MORE_BOOKS_KEY,
    RELOAD_KEY,
    TYPING_KEY,
)
from lorebook_tui.ui.widgets.row_list import RowList
from lorebook_tui.ui.widgets.story_text import Bookmark, Spot


class InspectorScreen(ChatPanes):
    HELP = (
        "o opens the chat to read. Pick a message to see its entries, then Tab to one to see why it was in or out. "
        "If it should have been otherwise, s suggests changes. B opens the entry's book, where T mends all of it."
    )
    SYMBOLS: ClassVar[Sequence[tuple[str, str]]] = CHAT_SYMBOLS
    EVERYDAY: ClassVar[Sequence[str]] = (
        "read",
        "search",
        "pane(1)",
        "step(1)",
        "suggest",
        "findings",
        "book",
        "export",
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK_KEY,
        *CHANGE_KEYS,
        key("o", "read", "Read", "Read the whole chat, from this message", show=True),
        key("tab", "pane(1)", "Pane", "Next pane: messages, entries, entry text, message text", show=True),
        key("full_stop", "step(1)", "Step", "Step on one reply, and see what changed", show=True),
        key("comma", "step(-1)", "Step back", "Step back one reply"),
        INSERTIONS_KEY,
        key("s", "suggest", "Suggest", "I wanted this entry in, or out: suggest changes", show=True),
        key("e", "export", "Export", "Export this snapshot as JSON", show=True),
        key("B", "book", "Book", "Open this entry's book, with what it cost in all chats", show=True),
        key("c", "findings", "Findings", "Findings: what looks wrong in this chat", show=True),
        key("t", "timeline", "Timeline", "Timeline of every entry over the whole chat", show=True),
        key("w", "what_if", "What if", "What if: change the selected entry or a setting", show=True),
        key("a", "try_fix", "Try it", "Try the change that the explanation names"),
        key("v", "switch_time", "Then/now", "Switch between what replies did get and what they would get now"),
        COMPANION_KEY,
        key("f", "filter", "Filter", "Filter the entries"),
        key("slash", "search", "Search", "Search the messages"),
        key("b", "prompt", "Prompt", "What the model received, what was dropped, and the budget"),
        TYPING_KEY,
        MORE_BOOKS_KEY,
        key("Y", "share", "Share", "Copy this answer without the chat's words, to ask for help"),
        key("ctrl+y", "copy_case", "Test case", "Copy this reply as a test case"),
        key("V", "versions", "Versions", "Earlier versions of a missing book, or of this entry's, and the way back"),
        key("P", "play", "Play", "Play or pause the generations"),
        key("r", "switch_source", "Auto-Recap", "Switch between Auto-Recap's list and the replay"),
        key("i", "info", "Info", "Books, settings, warnings and assumptions"),
        key("shift+tab", "pane(-1)", "Last pane", "Previous pane"),
        key("left,h", "swipe(-1)", "Swipe back", "Previous swipe", priority=True),
        key("right,l", "swipe(1)", "Swipe on", "Next swipe", priority=True),
        key("n", "search_again(1)", "Next match", "Next search match"),
        key("N", "search_again(-1)", "Last match", "Previous search match"),
        key("colon,number_sign", "jump", "Go to", "Go to a message number"),
        key("W", "watch", "Watch", "Watch the selected entry in the message list"),
        key("left_square_bracket", "change(-1)", "Last change", "To the watched entry's previous change"),
        key("right_square_bracket", "change(1)", "Next change", "To the watched entry's next change"),
        key("m,space", "mark", "Mark", "Mark this message"),
        key("d", "compare", "Compare", "Compare this message with the marked one"),
        RELOAD_KEY,
        key("escape", "back", "Back", "Cancel, stop playback, clear the filter, or go back"),
    ]

    def __init__(self, live: LiveStory, turn: Turn | None, entry: EntryId | None, *, can_go_back: bool) -> None:
        super().__init__(live, turn, entry, can_go_back)
        self._playback = Playback(self)
        self._bookmark = Bookmark()
        self._came_from_the_reader = False

    def is_offered(self, action: str) -> bool:
        chat = self.live.story.chat if self.live.story else None
        # The keys for an extension are offered only in a chat that has its data.
        if action in ("switch_source", "insertions"):
            return chat is not None and (chat.has_states if action == "insertions" else bool(chat.snapshots))
        return super().is_offered(action)

    @property
    def _entry_id(self) -> EntryId | None:
        row = self.entries.selected
        return row.id if row and row.entry else None

    def action_back(self) -> None:
        if self.has_class("stepping"):
            self._playback.close()
        elif self.entries.filter:
            self._set_filter("")
        elif self._came_from_the_reader:
            self._open_the_reader()
        elif self.live.progress and (self.live.inspection or not self.can_go_back):
            self.live.cancel()
        elif self.can_go_back:
            self.action_leave()
        else:
            self.search = ""
            self.messages.focus()
            self.show_entry()

    def action_pane(self, direction: int) -> None:
        panes = (self.messages, self.entries, self.entry_pane, self.message_pane, self.step_pane)
        shown = [pane for pane in panes if pane.display]
        current = next((index for index, pane in enumerate(shown) if pane.has_focus), -direction)
        shown[(current + direction) % len(shown)].focus()

    def action_swipe(self, direction: int) -> None:
        story = self.live.story
        if story and story.chat.messages and not self.place.on_scene:
            message = story.chat.messages[self.place.message]
            swipe = (message.chosen if self.place.swipe is None else self.place.swipe) + direction
            if 0 <= swipe < len(message.swipes):
                self.go_to(Place(message.number, swipe))

    def action_switch_source(self) -> None:
        story, view = self.live.story, self.view
        if story and view and view.turn in story.chat.snapshots and view.generation:
            self.messages.source = REPLAYED if view.source == RECORDED else RECORDED
            self.messages.redraw()
            self.show_place()
        elif self.replayed():
            self.tell("Auto-Recap has no list for this message.")

    def action_search(self) -> None:
        def accept(text: str) -> None:
            self.search = text
            self._find(1, include_here=True)

        self.app.push_screen(
            Prompt("Search messages", "Then n and N go to the next and previous.", accept, self.search)
        )

    def _find(self, direction: int, include_here: bool = False) -> None:
        if self.search:
            display, start = self.live.chat_display, self.place.message
            hit = search_from(display, start, self.search, direction, include_start=include_here)
            if hit is None:
                raise InputError(f"No message has {quoted(self.search)}.")
            self.go_to(Place(*hit.turn))

    def action_search_again(self, direction: int) -> None:
        try:
            self._find(direction)
        except InputError as error:
            self.tell(str(error))

    def action_jump(self) -> None:
        self.app.push_screen(message_prompt(self.live.chat_display.chat, lambda number: self.go_to(Place(number))))

    def _set_filter(self, text: str) -> None:
        self.entries.set_filter(text.strip())
        self.show_place()

    def action_filter(self) -> None:
        hint = "By name, book, key or content. Empty shows all."
        self.app.push_screen(Prompt("Filter entries", hint, self._set_filter, self.entries.filter, self._set_filter))

    @on(RowList.Chosen, "#messages")
    def _enter_entries(self) -> None:
        self.entries.focus()

    @on(RowList.Chosen, "#entries")
    def _read_entry(self) -> None:
        def draw() -> tuple[str, list[Line]]:
            return self.entries.selected.name if self.entries.selected else "", self.entry_pane.page

        if self.entries.selected:
            self.app.push_screen(EntryDialog(self.redrawn, draw))

    def action_read(self) -> None:
        bookmark, number = self._bookmark, self.place.message
        bookmark.top, bookmark.current, bookmark.search = Spot(number), number, search_spelling(self.search)
        bookmark.swipes = {} if self.place.swipe is None else {number: self.place.swipe}
        reader, display = self._open_the_reader(), self.live.chat_display
        turn = reader.text.turn_of(number) if display.chat.messages and bookmark.search else None
        if turn and (where := where_in(display, turn, bookmark.search)) is not None:
            reader.call_after_refresh(reader.show_hit, TextHit(turn, where))

    def _open_the_reader(self) -> ReaderScreen:
        def arrive(leaving: Leaving | None) -> None:
            self._came_from_the_reader = leaving is not None and leaving.comes_back
            if leaving:
                self.go_to(Place(*leaving.turn))
                (self.entries if leaving.comes_back and self.entries.selected else self.messages).focus()

        self._playback.pause()
        reader = ReaderScreen(self.live, self._bookmark)
        self.app.push_screen(reader, arrive)
        return reader

    def action_export(self) -> None:
        if self.live.story and self.live.opened and self.view:
            self.app.push_screen(ExportPrompt(self.live.story, self.view, self.live.opened))
        else:
            self.tell("There is no snapshot here to export.")

    def action_info(self) -> None:
        self.read(lambda: ("What this replay rests on", reports.info_page(self.live, self.live.warnings)))

    def action_prompt(self) -> None:
        def draw() -> tuple[str, list[Line]]:
            view = self.view
            if view is None or view.inspection is None or view.generation is None:
                return "The prompt", [[("This message has no generation.", "dim")]]
            title = f"The prompt - {view.inspection.chat.label(view.turn)}"
            return title, reports.prompt_page(view.inspection, view.generation, min(self.size.width, 110) - 10)

        if self.replayed():
            self.read(draw)

    def action_insertions(self) -> None:
        if self.live.story and self.live.story.chat.messages:
            self.app.push_screen(InsertionsDialog(self.live, self.place), lambda place: self.go_to(place or self.place))

    def action_timeline(self) -> None:
        def arrive(cell: tuple[Turn, EntryId] | None) -> None:
            if cell:
                self._show_entry_at(*cell)

        self.app.push_screen(TimelineScreen(self.live, self.view.turn if self.view else None, self._entry_id), arrive)

    def action_findings(self) -> None:
        def arrive(finding: Finding | None) -> None:
            if finding:
                self._show_entry_at(finding.turns[0] if finding.turns else None, finding.entry)

        def find() -> Callable[[Progress], list[Finding]]:
            assert self.live.inspection and self.live.opened
            return partial(check, self.live.inspection, self.live.opened.install)

        if self.replayed():
            self.app.push_screen(FindingsDialog(self.live, self.redrawn, find), arrive)

    def _show_entry_at(self, turn: Turn | None, entry: EntryId | None) -> None:
        self._set_filter("")
        self.go_to(Place(*turn) if turn else self.place, entry)
        if entry and self._entry_id != entry:
            # A snapshot lists only some books; the replay lists every entry.
            self.messages.source = REPLAYED
            self.messages.redraw()
            self.show_place()

    def action_what_if(self) -> None:
        if self.live.story:
            self.entries.wanted = self._entry_id or self.entries.wanted
            self.app.push_screen(WhatIfDialog(self.live, [self._entry_id] if self._entry_id else []))

    def action_try_fix(self) -> None:
        if self.explanation and self.explanation.fixes:
            self.entries.wanted = self._entry_id
            self.live.add_changes(self.explanation.fixes[:1])
        else:
            self.tell("This explanation names no change to try. Press s for suggestions.")

    def action_suggest(self) -> None:
        if self.view and self.explanation:
            self.entries.wanted = self.explanation.entry.id
            suggest_for(self, self.live, self.view.turn, self.explanation)
        elif self.replayed():
            self.tell("Pick a reply and one of its entries first.")

    def action_book(self) -> None:
        story, opened, entry_id = self.live.story, self.live.opened, self._entry_id
        if story and opened:
            book = story.books.get(entry_id[0] if entry_id else next(iter(story.books), ""))
            if book is None or book.path is None:
                self.tell("There is no book file to open here.")
                return
            request = self.live.request._replace(path=book.path, data_dir=opened.user_folder)
            # Until the user picks an entry, the book opens at its costliest.
            host_of(self).open_file(request, entry=self.entries.wanted and entry_id)

    def action_versions(self) -> None:
        if story := self.live.story:
            missing = (name for name in story.setup.book_names if name not in story.books)
            if name := next(missing, self._entry_id[0] if self._entry_id else next(iter(story.books), "")):
                self.show_versions(name)

    def action_copy_case(self) -> None:
        view, row = self.view, self.entries.selected
        if view and view.inspection and view.generation:
            case = as_case(view.inspection, view.generation, row.entry if row else None)
            show_case(self, case, is_what_if=bool(view.inspection.changes))
        else:
            self.tell("This message has no generation.")

    def action_share(self) -> None:
        if self.live.story and self.view and self.explanation:
            show_share(self, share_why(self.live.story, self.view.turn, self.explanation))
        else:
            self.tell("Pick a reply and one of its entries first.")

    def action_switch_time(self) -> None:
        if self.live.changes:
            self.tell("A what-if always shows what replies would get now. Undo it with u to see what they did get.")
        else:
            self.live.switch_time()

    def action_play(self) -> None:
        self._playback.toggle()

    def action_step(self, direction: int) -> None:
        self._playback.step(direction)

    def action_watch(self) -> None:
        self._playback.toggle_watch()

    def action_change(self, direction: int) -> None:
        self._playback.jump_to_change(direction)

    def action_mark(self) -> None:
        self.messages.marked = None if self.messages.marked == self.place else self.place
        self.messages.redraw()
        if self.messages.marked:
            self.tell(f"Marked #{self.place.message}. Go to another message and press d to compare.")

    def action_compare(self) -> None:
        if self.messages.marked is None:
            self.tell("Mark a message with m first.")
        else:
            self.read(self._comparison)

    def _comparison(self) -> tuple[str, list[Line]]:
        story, marked = self.live.story, self.messages.marked
        assert story and marked
        try:
            old = view_at(marked.within(story.chat), story, self.live.inspection, self.messages.source)
        except InputError as error:
            return "Compare", [[(str(error), "warn")]]
        if old is None or self.view is None:
            return "Compare", [[("Both messages need a snapshot or a generation.", "warn")]]
        ends = (f"{story.chat.label(view.turn)} ({view.title})" for view in (old, self.view))
        return "From " + " to ".join(ends), reports.compare_page(old, self.view)
