import time

from lorebook_tui.analysis.display.folder_search import FolderSearch, Found
from lorebook_tui.analysis.display.shown import preview_of
from lorebook_tui.loading.library import BookSummary, ChatFile
from lorebook_tui.models.text import Line, about, count, last_words, printable
from lorebook_tui.ui.look import clip, fit, width_of
from lorebook_tui.ui.widgets.row_list import RowList

# From this width on, a book's row has room for its number of entries too.
_WIDE = 100


def date_text(moment: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
    except (OverflowError, OSError, ValueError):
        return "no date"


def found_line(found: Found, lead_in: int = 60) -> Line:
    before = last_words(found.before, lead_in)
    return [
        (f"{found.label} ", "key"),
        (printable(before), ""),
        (printable(found.words), "mark"),
        (printable(found.after), ""),
    ]


def last_line_of(file: ChatFile) -> str:
    text = file.details.last_line if file.details else ""
    return text if file.is_book else preview_of(text)


def summary_pieces(summary: BookSummary) -> Line:
    tokens = summary.tokens
    return [
        (
            "not played" if tokens is None else f"{about(tokens, summary.is_exact)} tokens {summary.basis}",
            "dim" if tokens is None else "",
        ),
        (count(summary.problems, "problem"), "bold bad" if summary.problems else "good"),
    ]


class ChatList(RowList, can_focus=False):
    """Chats under their character or group, newest first, and then the books."""

    def __init__(self, search: FolderSearch) -> None:
        super().__init__()
        self._search = search
        self._rows: list[str | ChatFile] = []
        # The books are then above the chats.
        self.has_costliest_first = False

    @property
    def selected(self) -> ChatFile | None:
        row = self._rows[self.cursor] if self._rows else None
        return row if isinstance(row, ChatFile) else None

    def show(self, chats: list[ChatFile], keep: ChatFile | None) -> None:
        by_owner: dict[str, list[ChatFile]] = {}
        chats = sorted(
            chats, key=lambda chat: (not chat.is_book, chat.date, chat.modified, chat.path.name), reverse=True
        )
        if self.has_costliest_first:
            chats.sort(key=lambda file: (not file.is_book, -((file.summary and file.summary.tokens) or 0)))
        for chat in chats:
            by_owner.setdefault(chat.owner, []).append(chat)
        self._rows = []
        for owner, own in by_owner.items():
            self._rows.append(f"{owner}  ({len(own):,})")
            self._rows += own
        kept = (i for i, row in enumerate(self._rows) if keep and isinstance(row, ChatFile) and row.path == keep.path)
        self.set_rows(len(self._rows), next(kept, 0))

    def in_view(self) -> list[ChatFile]:
        return [row for row in self._rows[self.top : self.top + self.rows_in_view] if isinstance(row, ChatFile)]

    def is_selectable(self, index: int) -> bool:
        return isinstance(self._rows[index], ChatFile)

    def draw_row(self, index: int, width: int) -> Line:
        chat = self._rows[index]
        if isinstance(chat, str):
            return [(clip(chat, width), "bold key")]
        details = chat.details
        unit = ("entry", "entries") if chat.is_book else ("msg", "msg")
        length = "…" if details is None else "" if details.problem else count(details.messages, *unit)
        # A book's summary needs more of a narrow screen than a chat's length does.
        name_width = max(20, width * 3 // 10 if width >= _WIDE or not chat.is_book else 0)
        line: Line = [
            (f" {date_text(chat.date):<16} ", "dim"),
            (fit(chat.path.stem.removeprefix(f"{chat.path.parent.name} - "), name_width), "bold"),
            (f"{length:>13} ", ""),
            ("list " if details and details.has_snapshots else "     ", "pin"),
        ]
        if found := self._search.found.get(chat):
            # The line matters more than the chat's length.
            return [*line[:2], (" ", ""), *found_line(found, (width - width_of(line[:2])) // 4)]
        if chat.summary:
            (tokens, style), (problems, alarm) = summary_pieces(chat.summary)
            line = [*line[: 3 if width >= _WIDE else 2], (f"{tokens:>25}  ", style), (f"{problems:<13}", alarm)]
        if details and details.parent:
            line.append((clip(f"↳ {details.parent}", (width - width_of(line)) * 2 // 3) + " ", "key"))
        last = (details.problem, "bad") if details and details.problem else (last_line_of(chat), "dim")
        return [*line, (clip(last[0], width - width_of(line)), last[1])]
