from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.dom import DOMNode

from lorebook_tui.analysis.advice.suggest import Advice, Suggestion, suggest
from lorebook_tui.analysis.explain.explanation import ACTIVE, Explanation
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import Dialog, set_title
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.widgets.choice_list import INDENT, Choice, ChoiceList


class SuggestionsDialog(Dialog[None]):
    """The smallest changes that bring an entry into one reply, or keep it out."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter,a", "apply", "Try it", "Apply this change as a what-if", show=True, priority=True),
        key("left,right", "turn_round", "In or out", "Look for the opposite: to keep it out, or bring it in"),
    ]

    def __init__(self, live: LiveStory, turn: Turn, entry: EntryId, want_in: bool) -> None:
        super().__init__("")
        self._live = live
        self._turn = turn
        self._entry = entry
        self._want_in = want_in
        self._list: ChoiceList[Suggestion] = ChoiceList()
        self.fit_around(self._list)
        self._job: Job[Advice] = Job(self._take, self._show_status)

    def body(self) -> ComposeResult:
        yield self._job
        yield self._list

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self._start())
        self._start()

    def action_turn_round(self) -> None:
        self._want_in = not self._want_in
        self._start()

    def _start(self) -> None:
        want_in, inspection = self._want_in, self._live.inspection
        if inspection is None or self._turn not in inspection.positions or self._entry not in inspection.story.entries:
            self._job.cancel()
            self._list.show([([("That reply or entry is no longer in the files.", "warn")], None)])
            return
        name, where = clip(inspection.story.entry_names[self._entry], 30), inspection.chat.label(self._turn)
        set_title(self.box, f"I wanted {name} {'in' if want_in else 'out of'} {where}")
        self._job.start(partial(suggest, inspection, self._turn, self._entry, want_in))
        self._show_status()

    def _show_status(self) -> None:
        if self._job.status:
            self._list.show([(self._job.status, None)])

    def _take(self, advice: Advice) -> None:
        rows: list[Choice[Suggestion]] = []
        for number, each in enumerate(advice.suggestions, 1):
            rows.append(([(f"{number}. {each.title}", "bold")], each))
            rows += [([(INDENT + detail, "")], each) for detail in each.effect.details({each.entry})]
            rows += [([(INDENT + figure, "dim")], each) for figure in each.effect.figures() if "tokens" in figure]
            rows.append(([], None))
        self._list.show(rows[:-1] or [([(advice.obstacle, "warn")], None)])

    def on_row_list_chosen(self) -> None:
        self.action_apply()

    def action_apply(self) -> None:
        if suggestion := self._list.selected:
            self._live.add_changes(suggestion.changes)
            self.dismiss(None)


def suggest_for(node: DOMNode, live: LiveStory, turn: Turn, why: Explanation) -> None:
    want_in = why.state != ACTIVE or bool(why.not_inserted)
    node.app.push_screen(SuggestionsDialog(live, turn, why.entry.id, want_in))
