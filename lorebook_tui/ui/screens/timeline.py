from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import Screen

from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.views.auto_recap import COUNTDOWN
from lorebook_tui.analysis.views.cells import CELL_NAMES, Cell
from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.analysis.views.timeline import Lane, Timeline, build_timeline, next_change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.text import Line, about, count
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import set_title
from lorebook_tui.ui.dialogs.prompts import Prompt
from lorebook_tui.ui.dialogs.suggestions import suggest_for
from lorebook_tui.ui.dialogs.what_if import WhatIfDialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import MARK, cell_piece, clip, first_that_fit, width_of
from lorebook_tui.ui.pages.entry_page import NO_BOOKS, why_lines
from lorebook_tui.ui.pages.headers import status_line
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.text_pane import TextPane
from lorebook_tui.ui.widgets.timeline_grid import TimelineGrid

_SORTS: dict[str, Callable[[Lane], tuple[object, ...]]] = {
    "first use": lambda lane: (lane.first is None, lane.first),
    "most active": lambda lane: (-lane.times_active,),
    "name": lambda lane: (lane.entry.name.casefold(),),
    "order": lambda lane: (-(lane.entry.order or 0),),
    "book": lambda lane: (),
}
_COUNTDOWN_CELLS = (Cell.TRIGGERED, Cell.RENEWED, Cell.HELD, Cell.CONSTANT, Cell.UNCERTAIN)


class TimelineScreen(Screen[tuple[Turn, EntryId] | None]):
    """Dismissed with the cell to go to."""

    HELP = (
        "Each row is an entry and each column a generation. The pane below says why the cell under the cursor is so. "
        "The bars are each reply's lore tokens. They rise to the chat's peak, and turn red within 10% of the budget. "
        f"{MARK} marks where the model, the persona or the settings changed, or a book was last saved."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "go", "Go there", "Go to this message and entry", show=True, priority=True),
        key("escape,t", "close", "Back", "Back to the messages", show=True),
        key("w", "what_if", "What if", "Try a change to this entry or to a setting", show=True),
        key("s", "suggest", "Suggest", "I wanted this entry in, or out: suggest changes", show=True),
        key("minus", "zoom(False)", "Less", "Zoom out", show=True, key_display="-"),
        key("plus,equals_sign", "zoom(True)", "More", "Zoom in", show=True),
        key(
            "r",
            "rules",
            "Auto-Recap",
            f"Switch between {SILLYTAVERN.title} and {COUNTDOWN.title}",
            show=True,
        ),
        key("f", "filter", "Filter", "Filter the entries", show=True),
        key("slash", "filter", "Search", "Search the entries"),
        key("S", "sort", "Sort", "Sort by first use, activity, name, order or book"),
        key("asterisk", "show_all", "All", "Show or hide entries that never did anything"),
        key("0", "fit", "Fit", "Fit the whole chat on the screen"),
        key("v", "switch_time", "Then/now", "Switch between what replies did get and what they would get now"),
        key("left_square_bracket", "change(-1)", "Last change", "To this entry's previous change"),
        key("right_square_bracket", "change(1)", "Next change", "To this entry's next change"),
        key("u", "undo", "Undo", "Undo the last what-if change"),
    ]

    def __init__(self, live: LiveStory, turn: Turn | None, entry_id: EntryId | None) -> None:
        super().__init__()
        self._live = live
        self._start_at = turn
        self._entry_id = entry_id
        self._rules = SILLYTAVERN
        self._sort = next(iter(_SORTS))
        self._filter = ""
        self._shows_all = False
        self._job: Job[Timeline] = Job(self._take, lambda: self._header.redraw())
        self._grid = TimelineGrid()
        self._grid.when_moved = self._show_cell
        self._header = Lines(self._draw_header, 1, "header")
        self._ruler = Lines(self._grid.head, None)
        self._legend = Lines(self._draw_legend, None, "legend")
        self._reason = TextPane(id="reason")
        self._reason.add_class("pane")

    def compose(self) -> ComposeResult:
        yield from (self._job, self._header)
        with Vertical(classes="pane", id="grid") as box:
            box.border_title = "Timeline"
            yield self._ruler
            yield self._grid
        yield self._legend
        yield self._reason
        yield KeyBar()

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._build())
        self._live.status_changed.subscribe(self, lambda _: self._header.redraw())
        self._build()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "rules" or bool(self._live.story and self._live.story.chat.has_snapshots)

    def _build(self) -> None:
        if self._live.inspection:
            self._job.start(partial(build_timeline, self._live.inspection, self._rules))

    def _take(self, timeline: Timeline) -> None:
        grid = self._grid
        last = len(timeline.tokens) - 1
        if grid.timeline is None:
            grid.position = timeline.inspection.positions.get(self._start_at or Turn(-1, 0), last)
        elif grid.position == len(grid.timeline.tokens) - 1:
            grid.position = last
        self._arrange(timeline)
        self._legend.redraw()

    def _arrange(self, timeline: Timeline | None) -> None:
        if timeline is None:
            return
        words = self._filter.casefold().split()

        def is_shown(lane: Lane) -> bool:
            text = " ".join([lane.entry.name, lane.entry.address, *lane.entry.keys]).casefold()
            return all(word in text for word in words) and (self._shows_all or bool(words) or lane.first is not None)

        lanes = sorted(filter(is_shown, timeline.lanes), key=_SORTS[self._sort])
        row = next((row for row, lane in enumerate(lanes) if lane.entry.id == self._entry_id), 0)
        self._grid.show(timeline, lanes, row)
        self._header.redraw()

    def _draw_header(self, width: int) -> list[Line]:
        grid = self._grid
        if status := status_line(self._live, width):
            return [status]
        if grid.timeline is None or (self._job.progress and grid.timeline.rules != self._rules):
            return [[(f"{self._job.progress or 'Drawing the timeline'}  ", "bold key"), ("Esc goes back", "dim")]]
        parts: list[Line] = [
            [(self._rules.title, "bold")],
            [(f"{len(grid.lanes):,} of {count(len(grid.timeline.lanes), 'entry', 'entries')}", "")],
            [(f"{change.name} set to {change.value}", "whatif") for change in self._live.remembered]
            if grid.timeline.inspection.story.altered
            else [],
            [(clip(f"filter: {self._filter}", 24), "warn")] if self._filter else [],
            [(f"{grid.span} per column", "key")] if grid.span > 1 else [],
            [(f"budget {budget:,}", "")] if (budget := grid.timeline.inspection.story.setup.scan.token_budget) else [],
            [(f"by {self._sort}", "dim")],
            [(count(len(grid.timeline.tokens), "generation"), "dim")],
        ]
        return [first_that_fit(parts, width)]

    def _draw_legend(self, width: int) -> list[Line]:
        shown = set().union(*(lane.cells for lane in self._grid.timeline.lanes)) if self._grid.timeline else set()
        cells = (
            _COUNTDOWN_CELLS if self._rules != SILLYTAVERN else [cell for cell in CELL_NAMES if cell and cell in shown]
        )
        items = [[cell_piece(cell), (f" {CELL_NAMES[cell].removeprefix('what-if ')}  ", "dim")] for cell in cells]
        lines: list[Line] = [[]]
        for item in items:
            if width_of(lines[-1] + item) - 2 > width:
                lines.append([])
            lines[-1] += item
        return lines

    def _show_cell(self) -> None:
        grid = self._grid
        timeline, lane = grid.timeline, grid.lane
        self._ruler.redraw()
        self._header.redraw()
        if timeline is None or lane is None or not timeline.tokens:
            set_title(self._reason, "")
            hint = "No entry to show. Press * for those that never did anything, or f to filter."
            self._reason.show([[(hint if timeline is None or timeline.lanes else NO_BOOKS, "dim")]])
            return
        self._entry_id = lane.entry.id
        inspection, position = timeline.inspection, grid.focus_position()
        generation, cell = inspection.generations[position], Cell(lane.cells[position])
        set_title(
            self._reason, f"{clip(lane.entry.name, 30)} at {inspection.chat.label(generation.turn)}: {CELL_NAMES[cell]}"
        )
        context = generation.context
        own, together = (
            about(n, context.counter.is_exact) for n in (context.tokens([lane.entry]), timeline.tokens[position])
        )
        self._reason.border_subtitle = f"this entry has {own} tokens · all lore in this reply {together}"
        page = why_lines(explain(inspection, generation, lane.entry), inspection, generation)
        page += [[(f"{MARK} {news}", "warn")] for news in inspection.marks.get(generation.turn, ())]
        if timeline.rules != SILLYTAVERN:
            counter = COUNTDOWN.detail(inspection, generation, lane.entry, cell)
            listed = f"lists it, with {counter}" if counter else "lists it"
            if cell is Cell.IDLE:
                listed = "does not list it"
            page.insert(0, [(f"{COUNTDOWN.owner} {listed}.", "pin")])
        self._reason.show(page)

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        grid = self._grid
        if grid.timeline and grid.lane and grid.timeline.tokens:
            self.dismiss((grid.timeline.inspection.generations[grid.focus_position()].turn, grid.lane.entry.id))

    def action_close(self) -> None:
        if self._live.progress and self._live.inspection:
            self._live.cancel()
        else:
            self.dismiss(None)

    def action_zoom(self, closer: bool) -> None:
        self._grid.zoom(closer)

    def action_fit(self) -> None:
        self._grid.fit_all()

    def action_change(self, direction: int) -> None:
        grid = self._grid
        edge = grid.bucket[-1 if direction > 0 else 0] if grid.bucket else 0
        if grid.lane and (position := next_change(grid.lane.cells, edge, direction)) is not None:
            grid.go_to(position)

    def action_rules(self) -> None:
        self._rules = COUNTDOWN if self._rules == SILLYTAVERN else SILLYTAVERN
        self._build()

    def action_sort(self) -> None:
        names = list(_SORTS)
        self._sort = names[(names.index(self._sort) + 1) % len(names)]
        self._arrange(self._grid.timeline)

    def action_show_all(self) -> None:
        self._shows_all = not self._shows_all
        self._arrange(self._grid.timeline)

    def action_filter(self) -> None:
        def apply(text: str) -> None:
            self._filter = text.strip()
            self._arrange(self._grid.timeline)

        self.app.push_screen(
            Prompt("Filter entries", "By name, book or key. Empty shows all.", apply, self._filter, apply)
        )

    def action_what_if(self) -> None:
        self.app.push_screen(WhatIfDialog(self._live, [self._entry_id] if self._entry_id else []))

    def action_suggest(self) -> None:
        grid = self._grid
        if grid.timeline and grid.lane and grid.timeline.tokens:
            inspection = grid.timeline.inspection
            generation = inspection.generations[grid.focus_position()]
            suggest_for(self, self._live, generation.turn, explain(inspection, generation, grid.lane.entry))

    def action_switch_time(self) -> None:
        self._live.switch_time()

    def action_undo(self) -> None:
        self._live.undo()
