from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from lorebook_tui.analysis.across.comparison import effect_on_all_chats
from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.survey import request_for_chats, run_survey, survey_of
from lorebook_tui.analysis.findings.check import ChatTally
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.views.book_view import BookView
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, count
from lorebook_tui.output.wording import UsageFigure, usage_line
from lorebook_tui.replay.engine import counter_warnings
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import set_title
from lorebook_tui.ui.dialogs.findings import FindingsDialog
from lorebook_tui.ui.dialogs.plan import PlanDialog
from lorebook_tui.ui.dialogs.prompts import Prompt
from lorebook_tui.ui.dialogs.replies import RepliesDialog
from lorebook_tui.ui.dialogs.what_if import WhatIfDialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.pages.book_page import Target, book_header, cost_line, entry_details
from lorebook_tui.ui.pages.headers import applied_line, trouble_line, what_if_line
from lorebook_tui.ui.pages.help_page import STRATEGIES
from lorebook_tui.ui.pages.reports import info_page
from lorebook_tui.ui.screens.work_screen import (
    BACK_KEY,
    CHANGE_KEYS,
    MORE_BOOKS_KEY,
    RELOAD_KEY,
    TYPING_KEY,
    WorkScreen,
)
from lorebook_tui.ui.widgets.book_table import BookTable
from lorebook_tui.ui.widgets.choice_list import ChoiceList
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.row_list import RowList

_SORTS: dict[str, Callable[[BookView, Entry], Any]] = {
    "costliest first": lambda view, entry: (-view.cost(entry), -view.sizes[entry]),
    "findings first": lambda view, entry: -view.severity(entry),
    "longest first": lambda view, entry: -view.sizes[entry],
    "most active first": lambda view, entry: -view.replies(entry),
    "by Order": lambda view, entry: -(entry.order or 0),
    "by name": lambda view, entry: entry.name.casefold(),
    "as in the file": lambda view, entry: 0,
}


class _Counted(NamedTuple):
    """What the book did in its chats, with the what-if changes; and what those do."""

    played: ChatTally
    effect: Effect | None
    warnings: list[str]
    changes: tuple[Change, ...]


def _play(
    opened: Opened, request: Request, changes: tuple[Change, ...], unchanged: ChatTally | None, progress: Progress
) -> _Counted:
    warnings: list[str] = []
    played = run_survey(
        survey_of(opened, request, opened.story.title, changes),
        partial(ChatTally, opened.story.title),
        progress,
        warnings,
    )
    if changes and unchanged:
        played.keep_the_past(unchanged, {change.entry for change in changes})
    effect = effect_on_all_chats(opened, request, changes, progress)[0] if changes else None
    return _Counted(played, effect, warnings, changes)


class BookScreen(WorkScreen):
    AUTO_FOCUS = "#book"
    HELP = (
        "Each row is an entry: its length in tokens, the replies that it was active in over all the book's chats, and "
        "what it cost there: its own tokens, and those of what only it pulled in. T makes a plan for the whole book. "
        "Tab goes to an entry's details, where Enter on a figure lists those replies. "
        "A cache break is a reply whose lore before the chat history differs from the last reply's."
    )
    SYMBOLS: ClassVar[Sequence[tuple[str, str]]] = (
        STRATEGIES,
        ("FIX  note", "It has a problem; it has a note"),
        ("✓", "Marked, for changing several entries at once"),
        ("~", "An approximate count of tokens"),
    )
    EVERYDAY: ClassVar[Sequence[str]] = ("tune", "findings", "rehearse", "more_books", "what_if", "versions", "filter")
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK_KEY,
        *CHANGE_KEYS,
        key("T", "tune", "Tune", "Tune: one plan that mends the whole book", show=True),
        key("a", "try_fix", "Try it", "Apply the fix for this entry's finding as a what-if", show=True),
        TYPING_KEY,
        MORE_BOOKS_KEY,
        key("tab,shift+tab", "pane", "Pane", "Between the entries and the details", show=True),
        key("w", "what_if", "What if", "What if: change this entry, the marked ones or a setting", show=True),
        key("V", "versions", "Versions", "Earlier versions of this book, and the way back", show=True),
        key("f", "filter", "Filter", "Filter the entries", show=True),
        key("slash", "filter", "Search", "Search the entries"),
        key("s", "suggest", "Suggest", "Suggest changes to this entry"),
        key("c", "findings", "Findings", "Findings: what looks wrong in this book"),
        key("S", "sort", "Sort", "Sort by cost, findings, length, activity, Order or name"),
        key("space", "mark", "Mark", "Mark this entry, to change several at once"),
        key("asterisk", "mark_all", "All", "Mark all the entries shown, or none"),
        key("i", "info", "Info", "Settings and warnings"),
        RELOAD_KEY,
        key("escape", "back", "Back", "Cancel, clear the filter or the marks, or go back"),
    ]

    def __init__(self, live: LiveStory, entry: EntryId | None, *, can_go_back: bool) -> None:
        super().__init__(live, can_go_back)
        self._wanted = entry
        self._sort = next(iter(_SORTS))
        # Each entry's place once the chats have been counted. It keeps it through changes, until the next sort.
        self._places: dict[EntryId, int] = {}
        self._unfolded: set[str] = set()
        self._filter = ""
        # The entries and filters that following the tree has left behind.
        self._trail: list[tuple[EntryId, str]] = []
        self._counted: _Counted | None = None
        self._unchanged: ChatTally | None = None
        self._was_cancelled = self._is_out_of_order = False
        self._header = Lines(self._draw_header, 3, "header")
        self._table = BookTable("book")
        self._table.when_moved = self._entry_picked
        self._columns = Lines(self._table.head, 1)
        self._frame = Vertical(classes="pane", id="book-frame")
        self._details: ChoiceList[Target] = ChoiceList("details")
        self._details.add_class("pane")
        self._details.when_moved = self.refresh_bindings
        self._checking: Job[BookView] = Job(self._take_view, self._header.redraw)
        self._surveying: Job[_Counted] = Job(self._take_played, self._header.redraw)

    def compose(self) -> ComposeResult:
        yield from (self.live, self._checking, self._surveying, self._header)
        with Horizontal(id="book-panes"):
            with self._frame:
                yield self._columns
                yield self._table
            yield self._details
        yield KeyBar()

    def on_mount(self) -> None:
        self.live.updated.subscribe(self, lambda _: self._take_update())
        self.live.status_changed.subscribe(self, lambda _: self._header.redraw())
        self._take_update()

    @property
    def _warnings(self) -> list[str]:
        counters = [self._table.view.context.counter] if self._table.view else []
        found = [*self.live.warnings, *counter_warnings(counters), *(self._counted.warnings if self._counted else ())]
        return list(dict.fromkeys(found))

    def _take_update(self) -> None:
        live, opened, changes = self.live, self.live.opened, self.live.changes
        if opened is None or live.inspection is None:
            return

        self._check()
        self._was_cancelled = False
        self._surveying.start(partial(_play, opened, live.request, changes, self._unchanged))

    def _check(self) -> None:
        if self.live.story and self.live.opened:
            played = self._counted.played if self._counted else None
            self._checking.start(partial(BookView, self.live.story, self.live.opened.install, played, self._table.view))

    def _take_played(self, counted: _Counted) -> None:
        self._counted, self._unchanged = counted, self._unchanged if counted.changes else counted.played
        self._check()

    def _take_view(self, view: BookView) -> None:
        self._arrange(view)
        self.warn_of_new(self._warnings)
        self.redrawn.publish(None)

    def _arrange(self, view: BookView | None) -> None:
        if view is None:
            return
        words = self._filter.casefold().split()
        ranked = sorted(view.entries, key=partial(_SORTS[self._sort], view))
        if view.usage and not self._places:
            self._places = {entry.id: place for place, entry in enumerate(ranked)}
        kept = sorted(ranked, key=lambda entry: self._places.get(entry.id, len(ranked)))
        entries = (
            sorted((e for e in kept if e.has_words(words)), key=lambda e: e.distance_from(words)) if words else kept
        )
        self._table.show(view, entries, self._wanted, self.live.changes)
        sort = "longest first" if self._sort == "costliest first" and not view.highest_cost else self._sort
        self._is_out_of_order = kept != ranked
        set_title(self._frame, f"Entries, {sort}{' before the changes' * self._is_out_of_order} (S)")
        self._frame.border_subtitle = f"{len(entries):,} match · esc clears" if words else None
        self._columns.redraw()
        self._show_entry()

    def _show_entry(self, keep_place: bool = False) -> None:
        view, entry = self._table.view, self._table.selected
        set_title(self._details, entry.name if entry else "")
        if view and entry:
            self._details.show(entry_details(view, entry, self._unfolded), keep_place=keep_place)
        elif view:
            self._details.show(
                [([("No entry matches." if view.entries else "This book has no entries.", "dim")], None)]
            )
        self.refresh_bindings()

    def _entry_picked(self) -> None:
        self._wanted = self._table.selected.id if self._table.selected else None
        self._unfolded = set()
        self._show_entry()

    def select(self, entry: EntryId | None) -> None:
        self._wanted, self._filter = entry or self._wanted, ""
        self._arrange(self._table.view)
        self._table.focus()

    def _draw_header(self, width: int) -> list[Line]:
        if view := self._table.view:
            return [book_header(view, width), cost_line(view, width), self._status_line(width)]
        return [[(clip(self.live.request.path.name, width), "bold")], self._status_line(width), []]

    def _status_line(self, width: int) -> Line:
        live, view, counted = self.live, self._table.view, self._counted
        status = trouble_line(live, width) or self._surveying.status or ([] if view else self._checking.status)
        if status or self._checking.error:
            return status or self._checking.status
        if self._was_cancelled:
            return [("Cancelled. F5 starts again.", "bold warn")]
        if arrived := applied_line(live, width):
            return arrived
        if counted and counted.effect and live.changes:
            effect = counted.effect.of_book(live.opened.story.title if live.opened else "")
            return what_if_line(live, effect, width, f"in {count(effect.chats, 'chat')}, ")
        return [(clip(usage_line(counted.played.usage, view.entries, width) if counted and view else "", width), "dim")]

    @property
    def _fix(self) -> tuple[Change, ...]:
        view, entry = self._table.view, self._table.selected
        if isinstance(self._details.selected, Finding):
            return self._details.selected.changes
        findings = view.findings_of.get(entry.id, ()) if view and entry else ()
        return next((finding.changes for finding in findings if finding.changes), ())

    def is_offered(self, action: str) -> bool:
        return bool(self._fix) if action == "try_fix" else super().is_offered(action)

    def action_try_fix(self) -> None:
        if fix := self._fix:
            self._entry_picked()
            self.live.add_changes(fix)

    @on(RowList.Chosen, "#book")
    def action_pane(self) -> None:
        (self._details if self._table.has_focus else self._table).focus()

    @on(RowList.Chosen, "#details")
    def _follow_link(self) -> None:
        live, entry, target = self.live, self._table.selected, self._details.selected
        if isinstance(target, Entry) and entry:
            self._trail.append((entry.id, self._filter))
            self.select(target.id)
        elif isinstance(target, str):
            self._unfolded.add(target)
            self._show_entry(keep_place=True)
        elif isinstance(target, Finding):
            self.action_try_fix()
        elif isinstance(target, UsageFigure) and entry and live.opened:

            def arrive(reply: tuple[Path, Turn] | None) -> None:
                if reply:
                    host_of(self).open_file(request._replace(path=reply[0]), reply[1], entry.id)

            self._wanted = entry.id
            request = request_for_chats(live.opened, live.request, entry.book)
            survey = partial(survey_of, live.opened, live.request, entry.book, live.changes)
            self.app.push_screen(
                RepliesDialog(f"{entry.name}: {target.words}", survey, entry.id, target.figure), arrive
            )

    def action_back(self) -> None:
        is_working = self._surveying.progress or self._checking.progress
        if is_working and (self._surveying.progress if self._table.view else not self.can_go_back):
            self._was_cancelled = True
            self._surveying.cancel()
            self._checking.cancel()
        elif self._details.has_focus:
            self._table.focus()
        elif self._trail:
            self._wanted, self._filter = self._trail.pop()
            self._arrange(self._table.view)
        elif self._filter or self._table.marked:
            self._table.marked = set()
            self.select(None)
        elif self.can_go_back:
            self.action_leave()

    def action_findings(self) -> None:
        def find() -> Callable[[Progress], list[Finding]]:
            findings = self._table.view.findings if self._table.view else []
            return lambda _: findings

        if self._table.view:
            dialog = FindingsDialog(self.live, self.redrawn, find, is_partial=lambda: self._counted is None)
            self.app.push_screen(dialog, lambda finding: self.select(finding.entry) if finding else None)

    def action_tune(self, only: Entry | None = None) -> None:
        counted, is_busy = self._counted, self._surveying.progress or self.live.is_working
        is_current = counted and not is_busy and not self._was_cancelled and counted.changes == self.live.changes
        self.app.push_screen(PlanDialog(self.live, counted.played if counted and is_current else None, only))

    def action_suggest(self) -> None:
        if self._table.selected:
            self._entry_picked()
            self.action_tune(self._table.selected)

    def action_versions(self) -> None:
        if self.live.opened:
            self.show_versions(self.live.opened.story.title)

    def action_what_if(self) -> None:
        if view := self._table.view:
            self._entry_picked()
            marked = [entry.id for entry in view.entries if entry.id in self._table.marked]
            self.app.push_screen(WhatIfDialog(self.live, marked or ([self._wanted] if self._wanted else [])))

    def action_sort(self) -> None:
        names = list(_SORTS)
        self._sort = names[(names.index(self._sort) + (not self._is_out_of_order)) % len(names)]
        self._wanted, self._places = None, {}
        self._arrange(self._table.view)

    def action_filter(self) -> None:
        def apply(text: str) -> None:
            self._filter, self._wanted = text.strip(), None if text.strip() else self._wanted
            self._arrange(self._table.view)

        hint = "By name, key or content. Empty shows all."
        self.app.push_screen(Prompt("Filter entries", hint, apply, self._filter, apply))

    def action_mark(self) -> None:
        if entry := self._table.selected:
            self._table.marked ^= {entry.id}
            self._table.redraw()
            self._table.action_move(1)

    def action_mark_all(self) -> None:
        shown = {entry.id for entry in self._table.entries}
        self._table.marked = set() if shown <= self._table.marked else self._table.marked | shown
        self._table.redraw()

    def action_info(self) -> None:
        self.read(lambda: ("What this rests on", info_page(self.live, self._warnings)))
