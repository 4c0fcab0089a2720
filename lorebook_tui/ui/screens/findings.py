from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message

from lorebook_tui.analysis.findings.check import check
from lorebook_tui.analysis.findings.finding import Finding, replies, totals
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import as_flags
from lorebook_tui.models.entry import address
from lorebook_tui.models.errors import InputError
from lorebook_tui.ui.base import host_of, key, run_in_background, worker_progress
from lorebook_tui.ui.live_chat import LiveChat
from lorebook_tui.ui.look import Line, clip, fit
from lorebook_tui.ui.screens.reader import Dialog, set_title
from lorebook_tui.ui.widgets.row_list import RowList
from lorebook_tui.ui.widgets.text_pane import TextPane


class FindingList(RowList):
    def __init__(self, inspection: Inspection) -> None:
        super().__init__()
        self._entries = inspection.story.entries
        self.findings: list[Finding] = []

    def draw_row(self, index: int, width: int) -> Line:
        finding = self.findings[index]
        entry = finding.entry and self._entries.get(finding.entry)
        name = entry.name if entry else address(finding.entry) if finding.entry else ""
        level = ("! ", "bold bad") if finding.is_problem else ("· ", "dim")
        code = fit(finding.code.replace("_", " "), 24)
        return [
            level,
            (code, "" if finding.is_problem else "dim"),
            (fit(name, 22), "bold"),
            (clip(" " + replies(finding.turns), width - 48), "dim"),
        ]


class FindingsDialog(Dialog[Finding]):
    """Dismissed with the finding to go to."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "go", "Go there", "Go to the first reply that it is about", show=True, priority=True),
        key("a", "try_fix", "Try the fix", "Apply the suggested change as a what-if", show=True),
        key("q,c", "close", "Close", "Close"),
    ]

    @dataclass
    class Checked(Message):
        findings: list[Finding]
        problem: str = ""

    def __init__(self, live: LiveChat, inspection: Inspection) -> None:
        super().__init__("Findings")
        self._live = live
        self._inspection = inspection
        self._list = FindingList(inspection)
        self._list.when_moved = self._show_finding
        self._detail = TextPane(id="finding")
        self._progress = "Checking"

    @property
    def _selected(self) -> Finding | None:
        return self._list.findings[self._list.cursor] if self._list.findings else None

    def body(self) -> ComposeResult:
        yield self._list
        yield self._detail

    def on_mount(self) -> None:
        self._ticker = self.set_interval(0.2, lambda: self._detail.show([[(f"{self._progress}  Esc cancels", "key")]]))
        run_in_background(self, self._check)

    def _check(self) -> None:
        def report(text: str) -> None:
            self._progress = text

        try:
            assert self._live.opened
            self.post_message(
                self.Checked(check(self._inspection, self._live.opened.install, worker_progress(host_of(self), report)))
            )
        except InputError as error:
            self.post_message(self.Checked([], str(error)))

    def on_findings_dialog_checked(self, result: Checked) -> None:
        self._ticker.stop()
        self._list.findings = result.findings
        self._list.set_rows(len(result.findings), 0)
        set_title(self.box, f"Findings: {totals(result.findings)}")
        self._detail.show([[(result.problem, "bad") if result.problem else ("Nothing to report.", "good")]])
        self._show_finding()

    def _show_finding(self) -> None:
        if finding := self._selected:
            fix: list[Line] = [[(f"Press a to try {as_flags([finding.fix])}", "key")]] if finding.fix else []
            self._detail.show([[(finding.text, "")], *fix])
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "try_fix" or bool(self._selected and self._selected.fix)

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if self._selected:
            self.dismiss(self._selected)

    def action_try_fix(self) -> None:
        if self._selected and self._selected.fix:
            self._live.set_changes((*self._live.changes, self._selected.fix))
            self.action_go()
