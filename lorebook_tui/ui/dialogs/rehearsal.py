"""A small chat to type into, with the entries that each of its replies would get."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.expectations import as_case
from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.snapshot_view import replayed_view
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.analysis.what_if.typed import rehearse
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.story import BookStory
from lorebook_tui.models.text import Line, count, listed, one_line
from lorebook_tui.output.story_text import lore_of
from lorebook_tui.output.wording import sent_tokens
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.dialogs.outgoing.copied import show_case
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip, first_that_fit
from lorebook_tui.ui.pages.entry_page import explanation_of, why_lines
from lorebook_tui.ui.pages.headers import trouble_line
from lorebook_tui.ui.widgets.entry_list import EntryList
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.text_pane import TextPane

# The turns take at most this share of the screen's height.
_SHARE_OF_THE_TURNS = 0.3


class RehearsalDialog(Dialog[None]):
    HELP = (
        "Type your message and the model's reply in turns. The model's may be left empty. Each reply lists the entries "
        "that came (+), were held (📌) and went (-). The turns stay when you leave, and any change plays them again."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "keep", "Next turn", "Keep this turn and type the next", show=True, priority=True),
        key("f2", "try_fix", "Try it", "Try the change that the explanation names", show=True),
        key("ctrl+y", "copy_case", "Test case", "Copy every turn as a test case", show=True, priority=True),
        key("pageup", "step(-1)", "Page back", "To the reply before", show=True, key_display="pgup", priority=True),
        key("pagedown", "step(1)", "Page on", "To the next reply", priority=True),
        key("up", "move(-1)", "Entry", "The entry above", show=True, key_display="↑↓"),
        key("down", "move(1)", "Down", "The entry below"),
        key("ctrl+z", "take_back", "Undo", "Go back to the turn before", show=True, priority=True),
        key("ctrl+r", "start_again", "Undo all", "Delete all the turns", show=True, priority=True),
    ]

    def __init__(self, live: LiveStory) -> None:
        assert live.inspection and live.opened
        self._is_book = isinstance(live.opened.story, BookStory)
        super().__init__("A rehearsal" if self._is_book else "A rehearsal, from the end of this chat")
        self._live, self._latest = live, live.inspection
        self._rehearsal = host_of(live).rehearsals[live.request.path.absolute()]
        # The place among the replies of the one that is explained. None follows the last.
        self._picked: int | None = None
        self._job: Job[Inspection] = Job(self._take, self._show_error, answers_a_key=True)
        self._turns = Lines(self._draw_turns, 1)
        self._input = Input(self._rehearsal.draft, compact=True, select_on_focus=False)
        self._totals = Lines(self._draw_totals, 1)
        self.entries = EntryList("tried")
        self.entries.can_focus = False
        self.entries.when_moved = self._entry_picked
        self._why = TextPane(id="finding")
        self._why.can_focus = False
        self._explanation: Explanation | None = None
        self._offered: tuple[bool, ...] = ()

    def body(self) -> ComposeResult:
        yield from (self._job, self._turns, self._input, self._totals, self.entries, self._why)

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._replay())
        self._live.status_changed.subscribe(self, lambda _: self._totals.redraw())
        self._show_draft()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("take_back", "start_again"):
            return bool(self._rehearsal.turns)
        if action == "try_fix":
            return bool(self._explanation and self._explanation.fixes)
        if action == "step":
            return self.entries.view is not None and len(self._latest.generations) > 1
        return action != "copy_case" or self._is_book

    def on_input_changed(self) -> None:
        if self._input.value != self._rehearsal.draft:
            self._rehearsal.draft, self._picked = self._input.value, None
            self._replay()

    def _show_draft(self) -> None:
        draft, self._picked = self._rehearsal.draft, None
        self._input.value, self._input.cursor_position = draft, len(draft)
        self._input.placeholder = (
            "You: type what you would say. Nothing is sent or saved."
            if self._rehearsal.is_the_users_turn
            else "The model: type its reply, or press Enter to leave it empty."
        )
        self._replay()

    def _replay(self) -> None:
        if story := self._live.story:
            texts = self._rehearsal.texts(needs_a_message=self._is_book)
            self._job.start(partial(rehearse, story, texts, self._latest))

    def _show_error(self) -> None:
        if self._job.error:
            self.entries.show(None, [str(self._job.error)])

    def _take(self, inspection: Inspection) -> None:
        self._latest = inspection
        self._show_reply()

    @property
    def _place(self) -> int:
        last = len(self._latest.generations) - 1
        return last if self._picked is None else min(self._picked, last)

    def _show_reply(self) -> None:
        self.entries.show(replayed_view(self._latest, self._latest.generations[self._place].turn), [])
        if self._turns.size.height != (height := 2 * self._exchanges_in_sight):
            self._turns.styles.height = height
        self._turns.redraw()
        self._totals.redraw()
        self._show_why()

    @property
    def _exchanges_in_sight(self) -> int:
        return min(len(self._latest.generations), max(int(_SHARE_OF_THE_TURNS * self.app.size.height / 2), 1))

    def _draw_turns(self, width: int) -> list[Line]:
        if self.entries.view is None:
            return []
        generations, in_sight = self._latest.generations, self._exchanges_in_sight
        first = max(min(self._place - in_sight // 2, len(generations) - in_sight), 0)
        return [
            line
            for place, generation in enumerate(generations[first : first + in_sight], first)
            for line in exchange_lines(self._latest, generation.turn, width, is_picked=place == self._place)
        ]

    def _draw_totals(self, width: int) -> list[Line]:
        view = self.entries.view
        if view is None or view.inspection is None or view.generation is None:
            return []
        parts: list[Line] = [
            [(f"#{view.turn.message}: {sent_tokens(view.inspection, view.generation)}", "bold")],
            [(count(len(self._live.changes), "what-if change"), "whatif")] if self._live.changes else [],
            [(f"reply {self._place + 1} of {len(self._latest.generations)}", "dim")],
        ]
        return [trouble_line(self._live, width) or first_that_fit(parts, width)]

    def _entry_picked(self) -> None:
        row = self.entries.selected
        self.entries.wanted = row.id if row else None
        self._show_why()

    def _show_why(self) -> None:
        view, row = self.entries.view, self.entries.selected
        self._explanation = why = explanation_of(view, row) if view and row else None
        self._why.show(why_lines(why, self._latest, view.generation) if why and view and view.generation else [])
        # The footer is slow to draw, and seldom changes.
        if (
            offered := tuple(self.check_action(each, ()) for each in ("take_back", "try_fix", "step"))
        ) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def action_move(self, rows: int) -> None:
        self.entries.action_move(rows)

    def action_step(self, direction: int) -> None:
        self._picked = max(self._place + direction, 0)
        self._show_reply()

    def action_keep(self) -> None:
        self._rehearsal.draft = self._input.value
        self._rehearsal.keep()
        self._show_draft()

    def action_take_back(self) -> None:
        self._rehearsal.take_back()
        self._show_draft()

    def action_start_again(self) -> None:
        self._rehearsal.turns.clear()
        self._show_draft()

    def action_try_fix(self) -> None:
        if self._explanation:
            self.entries.wanted = self._explanation.entry.id
            fixes = fixes_of_one_kind(self._latest, self._explanation)
            tried = (describe(change, self._latest.story) for change in fixes)
            host_of(self).tell(f"Trying {listed(tried, 3)}.")
            self._live.add_changes(fixes)

    def action_copy_case(self) -> None:
        if self.entries.view:
            row = self.entries.selected
            case = as_case(self._latest, self._latest.generations[-1], row.entry if row else None)
            show_case(self, case, is_what_if=bool(self._live.changes))


def fixes_of_one_kind(inspection: Inspection, why: Explanation) -> list[Change]:
    """The fix that an explanation names. If a quirk is the cause, it goes for every entry that met the same one."""
    cut = (
        (each, entry) for each in inspection.generations for entry, reason in each.cut.items() if reason == why.reason
    )
    others = (explain(inspection, generation, entry) for generation, entry in cut) if why.quirk else ()
    return list(dict.fromkeys(each.fixes[0] for each in (why, *others) if each.quirk == why.quirk and each.fixes))


def exchange_lines(inspection: Inspection, turn: Turn, width: int, *, is_picked: bool) -> list[Line]:
    """A typed message, and its reply with the entries that came, were held and went."""
    messages, edge = inspection.chat.messages, ("▌" if is_picked else " ", "key")
    said = messages[turn.message - 1] if turn.message else None
    asked: Line = [(f"#{said.number} ", "dim"), (clip(said.text, width - 8), "bold key")] if said else []
    lore = lore_of(inspection, turn) or [("  no change", "dim")]
    answer: Line = [
        edge,
        (f"#{turn.message}", "dim"),
        *lore,
        (f"  {one_line(messages[turn.message].text, width)}", "dim"),
    ]
    return [[edge, *asked], answer]
