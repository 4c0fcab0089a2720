from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.survey import Survey, run_survey
from lorebook_tui.analysis.across.usage import Figure, Usage
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.look import fit
from lorebook_tui.ui.widgets.choice_list import Choice, ChoiceList

_Reply = tuple[Path, Turn]


class RepliesDialog(Dialog[_Reply]):
    """The replies behind one figure of an entry. Dismissed with the one to open."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "go", "Open the chat there", "Open the chat at this reply", show=True, priority=True),
        key("q", "close", "Close", "Close"),
    ]

    def __init__(self, title: str, survey: Callable[[], Survey], entry: EntryId, figure: Figure) -> None:
        super().__init__(title)
        self._find = lambda progress: run_survey(survey(), partial(Usage, (entry, figure)), progress, [])
        self._list: ChoiceList[_Reply] = ChoiceList()
        self.fit_around(self._list)
        self._job: Job[Usage] = Job(self._take, self._show_status)

    def body(self) -> ComposeResult:
        yield self._job
        yield self._list

    def on_mount(self) -> None:
        self._job.start(self._find)

    def _show_status(self) -> None:
        if self._job.status:
            self._list.show([(self._job.status, None)])

    def _take(self, usage: Usage) -> None:
        rows: list[Choice[_Reply]] = [
            (
                [(fit(path.stem, 24), "bold"), (f" #{turn.message:<5} ", "key"), (scanned, "dim")],
                (path, turn),
            )
            for path, turn, scanned in sorted(usage.behind)
        ]
        self._list.show(rows or [([("No reply.", "dim")], None)])

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if self._list.selected:
            self.dismiss(self._list.selected)
