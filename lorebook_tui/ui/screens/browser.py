import time
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import Screen

from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.loading.library import ChatFile, Details, list_files, read_book_details, read_details
from lorebook_tui.loading.opening import install_for
from lorebook_tui.models.extension import list_keeper
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, count
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.outgoing.versions import VersionsDialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.look import clip, first_that_fit, width_of
from lorebook_tui.ui.widgets.chat_list import ChatList, date_text
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.text_pane import TextPane

_BATCH_SECONDS = 0.15


def _some_details(files: list[ChatFile], progress: Progress) -> dict[ChatFile, Details]:
    found, due = {}, time.monotonic() + _BATCH_SECONDS
    for file in files:
        progress("Reading", 0, 1)
        found[file] = read_book_details(file.path) if file.is_book else read_details(file.path, progress)
        if time.monotonic() > due:
            break
    return found


class BrowserScreen(Screen[None]):
    HELP = "Type to filter by character, file name or last line."
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Open the chat or book", show=True),
        key("escape", "clear", "Clear filter", "Clear the filter", show=True),
        key("ctrl+q", "app.quit", "Quit", "Quit", show=True, priority=True),
        key("up", "move(-1)", "Up", "Up one row"),
        key("down", "move(1)", "Down", "Down one row"),
        key("pageup", "page(-1)", "Page up", "Up one page"),
        key("pagedown", "page(1)", "Page down", "Down one page"),
        key("home", "edge(-1)", "First", "To the first row"),
        key("end", "edge(1)", "Last", "To the last row"),
    ]

    def __init__(self, folder: Path, chats: list[ChatFile]) -> None:
        super().__init__()
        self._folder = folder
        self._chats = chats

        self._filter = self._warning = ""
        self._has_moved = False
        self._has_left = False
        self._shown = len(chats)
        self._listing: Job[list[ChatFile]] = Job(self._take_files, lambda: None)
        self._reading: Job[dict[ChatFile, Details]] = Job(self._take_details, lambda: None)
        self._list = ChatList()
        self._list.when_moved = self._chat_picked
        self._header = Lines(self._draw_header, 2, "header")
        self._detail = TextPane(id="chat-detail")
        self._detail.can_focus = False
        self._detail.add_class("pane")

    def compose(self) -> ComposeResult:
        yield from (self._listing, self._reading, self._header)
        with Vertical(classes="pane") as box:
            box.border_title = "Chats and lorebooks"
            yield self._list
        yield self._detail
        yield KeyBar()

    def on_mount(self) -> None:
        self._arrange()

    def on_screen_resume(self) -> None:
        folder = self._folder
        if self._has_left:
            self._listing.start(lambda _: list_files(folder))
        else:
            self._read_more()

    def on_screen_suspend(self) -> None:
        self._listing.cancel()
        self._reading.cancel()

    def _take_files(self, files: list[ChatFile]) -> None:
        known = {(chat.path, chat.modified): chat for chat in self._chats}
        self._chats = [known.get((chat.path, chat.modified), chat) for chat in files]
        self._arrange()
        self._read_more()

    def _read_more(self) -> None:
        # What the user is looking at goes first.
        wanted = (*self._list.in_view(), *sorted(self._chats, key=lambda chat: -chat.modified))
        if unread := [chat for chat in dict.fromkeys(wanted) if chat.details is None]:
            self._reading.start(partial(_some_details, unread))
            self._list.redraw()
            self._show_selected()
        else:
            self._arrange()

    def _take_details(self, found: dict[ChatFile, Details]) -> None:
        for chat, details in found.items():
            chat.details = details
            if details.warning and details.warning != self._warning:
                self._warning = details.warning
                host_of(self).tell(details.warning, is_error=True)
        self._read_more()

    def _arrange(self) -> None:
        words = self._filter.casefold().split()

        def matches(chat: ChatFile) -> bool:
            text = f"{chat.owner} {chat.path.stem} {chat.details.last_line if chat.details else ''}".casefold()
            return all(word in text for word in words)

        chats = list(filter(matches, self._chats)) if words else self._chats
        self._shown = len(chats)
        self._list.show(chats, self._list.selected if self._has_moved else None)
        self._show_selected()

    def _show_selected(self) -> None:
        self._header.redraw()
        chat = self._list.selected
        if chat is None:
            self._detail.show([[("Nothing matches.", "dim")]])
            return
        page: list[Line] = [[(chat.path.name, "bold")]]
        if details := chat.details:
            size = count(details.messages, *(("entry", "entries") if chat.is_book else ("message",)))
            facts = [date_text(chat.date), size]
            if details.has_snapshots:
                facts.append(f"has {list_keeper().name}'s lists")
            if details.parent:
                facts.append(f"branch of {details.parent}")
            page += (
                [[(details.problem, "bad")]]
                if details.problem
                else [[(" · ".join(facts), "dim")], [(details.last_line, "")]]
            )
        self._detail.show(page)

    def _draw_header(self, width: int) -> list[Line]:
        unread = sum(chat.details is None for chat in self._chats)
        books = sum(chat.is_book for chat in self._chats)
        total = count(len(self._chats) - books, "chat")
        if books:
            total += f" and {count(books, 'book')}"
        kept = sum(len(pending.tried) for pending in host_of(self).pending.values())
        parts: list[Line] = [
            [(f"{self._shown:,} of {count(len(self._chats), 'file')}" if self._filter else total, "bold")],
            [(f"{count(kept, 'what-if change')} kept", "whatif")] if kept else [],
            [(f"reading {unread:,} more", "key")] if unread else [],
        ]
        top = first_that_fit(parts, width)
        typed: Line = [("Type to filter", "dim")]
        if self._filter:
            typed = [("Filter: ", "dim"), (clip(self._filter, width - 10), "bold"), (" ", "mark")]
        return [[*top, (clip(f" · {self._folder.absolute()}", width - width_of(top)), "dim")], typed]

    def on_key(self, event: events.Key) -> None:
        typed = event.character if event.is_printable and event.character else ""
        if event.key == "backspace":
            self._set_filter(self._filter[:-1])
        elif typed and (self._filter or typed != "?"):
            # A slash begins a search in many programs, and is in no file's name.
            self._set_filter((self._filter + typed).removeprefix("/"))
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        self._set_filter(self._filter + event.text.strip())

    def _set_filter(self, text: str) -> None:
        self._filter = text
        self._has_moved = False
        self._arrange()

    def _chat_picked(self) -> None:
        self._has_moved = True
        self._show_selected()

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if chat := self._list.selected:
            self._has_moved = self._has_left = True
            request = host_of(self).plan.request(chat.path)
            if chat.is_book and (chat.details or read_book_details(chat.path)).is_kept:
                install = install_for(request)
                self.app.push_screen(VersionsDialog(KeptBook.named(install, chat.path.stem), install))
            else:
                host_of(self).open_file(request)

    def action_clear(self) -> None:
        self._set_filter("")

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def action_page(self, direction: int) -> None:
        self._list.action_page(direction)

    def action_edge(self, direction: int) -> None:
        self._list.action_edge(direction)
