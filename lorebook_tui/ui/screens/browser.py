import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.timer import Timer

from lorebook_tui.analysis.display.folder_search import FolderSearch, Found, Searcher
from lorebook_tui.analysis.views.book_summaries import of_a_download, of_a_user_folder
from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.loading.files.user_folder import SOLO_CHATS
from lorebook_tui.loading.library import BookSummary, ChatFile, Details, list_files, read_file_details
from lorebook_tui.loading.opening import Request, install_for
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, count
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.outgoing.versions import VersionsDialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.look import clip, first_that_fit, width_of
from lorebook_tui.ui.widgets.chat_list import ChatList, date_text, found_line, last_line_of, summary_pieces
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.text_pane import TextPane

_BATCH_SECONDS = 0.15
# The chats are searched once typing has paused for this long.
_TYPING_SECONDS = 0.2
_FOLLOWING_SECONDS = 2
_NOTHING_HERE = "This folder has no chats, cards or books."
_Answer = TypeVar("_Answer")


def _one_batch(
    ask: Callable[[ChatFile, Progress], _Answer], files: Iterable[ChatFile], progress: Progress
) -> dict[ChatFile, _Answer]:
    """Asks of as many files as a moment allows, so that the list fills as the work goes on."""
    answers, due = {}, time.monotonic() + _BATCH_SECONDS
    for file in files:
        progress("Reading", 0, 1)
        answers[file] = ask(file, progress)
        if time.monotonic() > due:
            break
    return answers


def _summaries(request: Request, is_download: bool, progress: Progress) -> dict[Path, BookSummary]:
    try:
        return (of_a_download if is_download else of_a_user_folder)(request, progress)
    except InputError:
        # The row says what is wrong with the file.
        return {}


def _counted_with(file: ChatFile) -> Path:
    """A download is counted by itself, and all the books of a user folder together with its chats."""
    if file.is_download:
        return file.path
    return (
        file.path.parents[2 if file.path.parent.parent.name == SOLO_CHATS else 1]
        if file.path.parents[1:]
        else file.path
    )


class BrowserScreen(Screen[None]):
    HELP = (
        "Type to find a chat by its character, its file's name or anything that was said in it, or a book by what an "
        "entry says. Enter opens it there. A book's row has its tokens a reply and its problems, once they are counted."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Open the chat or book", show=True),
        key("escape", "clear", "Clear filter", "Clear the filter", show=True),
        key("ctrl+q", "app.quit", "Quit", "Quit", show=True, priority=True),
        key("f6", "sort", "Sort books", "Sort the books by their cost, or by their date", show=True),
        key("f5", "reload", "Reload", "Read the folder again now"),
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

        self._search, self._warning = FolderSearch(), ""
        self._has_moved = False
        self._has_left = False
        self._shown = len(chats)
        self._listing: Job[list[ChatFile]] = Job(self._take_files, lambda: None)
        self._reading: Job[dict[ChatFile, Details]] = Job(self._take_details, lambda: None)
        self._searching: Job[dict[ChatFile, Found | None]] = Job(self._take_found, lambda: None)
        self._counting: Job[dict[Path, BookSummary]] = Job(self._take_summaries, lambda: self._header.redraw())
        # The downloads and the folders whose books have been counted.
        self._counted: set[Path] = set()
        self._being_counted = folder
        self._typing: Timer | None = None
        self._list = ChatList(self._search)
        self._list.when_moved = self._chat_picked
        self._header = Lines(self._draw_header, 2, "header")
        self._detail = TextPane(id="chat-detail")
        self._detail.can_focus = False
        self._detail.add_class("pane")

    def compose(self) -> ComposeResult:
        yield from (self._listing, self._reading, self._searching, self._counting, self._header)
        with Vertical(classes="pane") as box:
            box.border_title = "Chats and lorebooks"
            yield self._list
        yield self._detail
        yield KeyBar()

    def on_mount(self) -> None:
        self._arrange()
        self.set_interval(_FOLLOWING_SECONDS, lambda: None if self._listing.progress else self.action_reload())

    def on_screen_resume(self) -> None:
        self._read_more()
        self._search_more()
        if self._has_left:
            self.action_reload()

    def action_reload(self) -> None:
        folder = self._folder
        if self.is_current:
            self._listing.start(lambda _: list_files(folder))

    def on_screen_suspend(self) -> None:
        for job in (self._listing, self._reading, self._searching, self._counting):
            job.cancel()

    def _take_files(self, files: list[ChatFile]) -> None:
        known = {(chat.path, chat.modified): chat for chat in self._chats}
        files = [known.get((chat.path, chat.modified), chat) for chat in files]
        if files == self._chats:
            return
        self._counted.difference_update(map(_counted_with, set(files).symmetric_difference(self._chats)))
        self._chats = files
        self._search.follow(files)
        self._arrange()
        self._read_more()
        self._search_more()

    def _read_more(self) -> None:
        # What the user is looking at goes first.
        wanted = (*self._list.in_view(), *sorted(self._chats, key=lambda chat: -chat.modified))
        if unread := [chat for chat in dict.fromkeys(wanted) if chat.details is None]:
            self._reading.start(partial(_one_batch, read_file_details, unread))
            self._list.redraw()
            self._show_selected()
        else:
            self._arrange()
            self._count_more()

    def _count_more(self) -> None:
        books = (
            file
            for file in (*self._list.in_view(), *self._chats)
            if file.is_book and not (file.details and file.details.problem)
        )
        if uncounted := next((file for file in books if _counted_with(file) not in self._counted), None):
            self._being_counted, is_download = _counted_with(uncounted), uncounted.is_download
            request = host_of(self).plan.request(self._being_counted)
            self._counting.start(
                partial(_summaries, request if is_download else request._replace(data_dir=None), is_download)
            )

    def _take_summaries(self, summaries: dict[Path, BookSummary]) -> None:
        self._counted.add(self._being_counted)
        by_place = {path.absolute(): summary for path, summary in summaries.items()}
        for file in (file for file in self._chats if file.is_book):
            file.summary = by_place.get(file.path.absolute(), file.summary)
        if self._list.has_costliest_first:
            self._arrange()
        self._list.redraw()
        self._show_selected()
        self._count_more()

    def _search_more(self) -> None:
        searcher, words = Searcher(), self._search.words

        def search(file: ChatFile, progress: Progress) -> Found | None:
            return searcher.search(file, words, progress)

        if self.is_current and self._search.waiting:
            self._searching.start(partial(_one_batch, search, list(self._search.waiting)))

    def _take_found(self, found: dict[ChatFile, Found | None]) -> None:
        self._search.take(found)
        self._search_more()
        if any(found.values()):
            self._arrange()
        else:
            self._show_selected()

    def _take_details(self, found: dict[ChatFile, Details]) -> None:
        for chat, details in found.items():
            chat.details = details
            if details.warning and details.warning != self._warning:
                self._warning = details.warning
                host_of(self).tell(details.warning, is_error=True)
        if any(file.details and file.details.is_no_book for file in self._list.in_view()):
            self._arrange()
        self._read_more()

    @property
    def _listed(self) -> list[ChatFile]:
        return [file for file in self._chats if not (file.details and file.details.is_no_book)]

    def _arrange(self) -> None:
        chats = list(filter(self._search.matches, self._listed))
        self._shown = len(chats)
        self._list.show(chats, self._list.selected if self._has_moved else None)
        self._show_selected()

    def _show_selected(self) -> None:
        self._header.redraw()
        chat = self._list.selected
        if chat is None:
            nothing = "Nothing matches." if self._search.text else _NOTHING_HERE
            self._detail.show([[("Searching…" if self._search.waiting else nothing, "dim")]])
            return
        page: list[Line] = [[(chat.path.name, "bold")]]
        if details := chat.details:
            units = ("entry", "entries") if chat.is_book else ("message",)
            size = count(details.messages, *units)
            facts = [date_text(chat.date), size]
            if found := self._search.found.get(chat):
                facts.append(f"found in {count(found.times, *units)}")
            if chat.summary:
                facts += (words for words, _ in summary_pieces(chat.summary))
            if details.has_snapshots:
                facts.append("has Auto-Recap's lists")
            if details.parent:
                facts.append(f"branch of {details.parent}")
            page += (
                [[(details.problem, "bad")]]
                if details.problem
                else [[(" · ".join(facts), "dim")], found_line(found) if found else [(last_line_of(chat), "")]]
            )
        self._detail.show(page)

    def _draw_header(self, width: int) -> list[Line]:
        unread = sum(chat.details is None for chat in self._chats)
        total = count(sum(not file.is_book for file in self._chats), "chat")
        # A download is a book only once it has been read as one.
        downloads = (file for file in self._chats if file.is_download and file.details and not file.details.problem)
        if books := sum(file.is_book and not file.is_download for file in self._chats) + len(list(downloads)):
            total += f" and {count(books, 'book')}"
        kept = sum(len(pending.tried) for pending in host_of(self).pending.values())
        parts: list[Line] = [
            [(f"{self._shown:,} of {count(len(self._listed), 'file')}" if self._search.text else total, "bold")],
            [(f"{count(kept, 'what-if change')} kept", "whatif")] if kept else [],
            [("costliest book first", "key")] if self._list.has_costliest_first else [],
            [(f"reading {unread:,} more", "key")] if unread else [],
            [(f"searching {left:,} more", "key")] if (left := len(self._search.waiting)) else [],
            [("counting the books' tokens", "dim")] if self._counting.progress else [],
        ]
        top = first_that_fit(parts, width)
        typed: Line = [("Type to find a name, or anything that was said", "dim")]
        if self._search.text:
            typed = [("Filter: ", "dim"), (clip(self._search.text, width - 10), "bold"), (" ", "mark")]
        return [[*top, (clip(f" · {self._folder.absolute()}", width - width_of(top)), "dim")], typed]

    def on_key(self, event: events.Key) -> None:
        typed = event.character if event.is_printable and event.character else ""
        if event.key == "backspace":
            self._set_filter(self._search.text[:-1])
        elif typed and (self._search.text or typed != "?"):
            # A slash begins a search in many programs, and is in no file's name.
            self._set_filter((self._search.text + typed).removeprefix("/"))
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        self._set_filter(self._search.text + event.text.strip())

    def _set_filter(self, text: str) -> None:
        self._search.set_text(text, self._chats)
        self._searching.cancel()
        if self._typing:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_SECONDS, self._search_more)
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
            if chat.is_book and (chat.details or read_file_details(chat)).is_kept:
                install = install_for(request)
                self.app.push_screen(VersionsDialog(KeptBook.named(install, chat.path.stem), install))
            else:
                found = self._search.found.get(chat) or Found("", "", "", "", 0)
                host_of(self).open_file(request, found.turn, found.entry, found.words)

    def action_sort(self) -> None:
        self._list.has_costliest_first, self._has_moved = not self._list.has_costliest_first, False
        self._arrange()

    def action_clear(self) -> None:
        self._set_filter("")

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def action_page(self, direction: int) -> None:
        self._list.action_page(direction)

    def action_edge(self, direction: int) -> None:
        self._list.action_edge(direction)
