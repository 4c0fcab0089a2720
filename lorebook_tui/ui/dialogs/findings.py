from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.signal import Signal

from lorebook_tui.analysis.findings.finding import KINDS, NEVER_FIRED, Finding, folded, replies, totals
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.descriptions import describe_all
from lorebook_tui.models.entry import address
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, one_line
from lorebook_tui.ui.base import key
from lorebook_tui.ui.dialogs.dialog import Dialog, set_title
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import fit
from lorebook_tui.ui.widgets.choice_list import Choice, ChoiceList
from lorebook_tui.ui.widgets.text_pane import TextPane

_DETAIL_ROWS = 7
_Kind = tuple[str, bool]
_Work = Callable[[Progress], list[Finding]]


class FindingsDialog(Dialog[Finding]):
    """Dismissed with the finding to go to. It checks again whenever the signal is given."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "go", "Open", "Open or fold this kind, or go to the finding", show=True, priority=True),
        key("a", "try_fix", "Try it", "Apply the suggested change as a what-if", show=True),
        key("q,c", "close", "Close", "Close"),
    ]

    def __init__(
        self,
        live: LiveStory,
        changed: Signal[None],
        finder: Callable[[], _Work],
        is_partial: Callable[[], bool] = lambda: False,
    ) -> None:
        """`finder` gives the work for the files as they are just then. `is_partial` means that chats are unread."""
        super().__init__("Findings")
        self._live = live
        self._changed = changed
        self._finder = finder
        self._is_partial = is_partial
        self._findings: list[Finding] = []
        self._unfolded: set[_Kind] = set()
        # A row stands for one finding, or for all of a kind.
        self._list: ChoiceList[list[Finding]] = ChoiceList()
        self._list.when_moved = self._show_selected
        self._detail = TextPane(id="finding")
        self.fit_around(self._list, _DETAIL_ROWS)
        self._detail.styles.height = _DETAIL_ROWS
        self._job: Job[list[Finding]] = Job(self._take, self._show_selected)

    @property
    def _fixes(self) -> tuple[Change, ...]:
        """Of one finding. Which of many are worth taking is for the plan to say."""
        own = self._list.selected or []
        return own[0].changes if len(own) == 1 else ()

    def body(self) -> ComposeResult:
        yield self._job
        yield self._list
        yield self._detail

    def on_mount(self) -> None:
        self._changed.subscribe(self, lambda _: self._job.start(self._finder()))
        self._job.start(self._finder())

    def _take(self, findings: list[Finding]) -> None:
        self._findings = findings
        set_title(self.box, f"Findings{' so far' if self._is_partial() else ''}: {totals(findings)}")
        rows: list[Choice[list[Finding]]] = []
        for own in folded(findings):
            first = own[0]
            level = ("! ", "bold bad") if first.is_problem else ("· ", "dim")
            title = (fit(KINDS[first.code].title, 34), "" if first.is_problem else "dim")
            is_open = (first.code, first.is_problem) in self._unfolded
            if len(own) == 1:
                rows.append(([level, title, *self._subject(first)], own))
                continue
            names = one_line(", ".join(self._subject(each)[0][0].rstrip() for each in own[:8]))
            folded_names = ("" if is_open or first.code == NEVER_FIRED else f": {names}", "")
            rows.append(([level, title, (f"{'▼' if is_open else '▶'} {len(own):,}", "bold key"), folded_names], own))
            rows += [([(" " * 36, ""), *self._subject(each)], [each]) for each in own if is_open]
        self._list.show(rows, keep_place=True)

    def _subject(self, finding: Finding) -> Line:
        names = self._live.story.entry_names if self._live.story else {}
        name = names.get(finding.entry) or address(finding.entry) if finding.entry else finding.book or ""
        return [(fit(name, 22), "bold"), (" " + replies(finding.turns[:200]), "dim")]

    def _show_selected(self) -> None:
        own, story = self._list.selected, self._live.story
        nothing = (
            ("The book's chats are not counted yet.", "dim") if self._is_partial() else ("Nothing to report.", "good")
        )
        page = [self._job.status or [nothing]]
        if own and story and not self._job.error:
            page = [[(own[0].text, "")]]
            if len(own) > 1:
                verb = "folds" if (own[0].code, own[0].is_problem) in self._unfolded else "lists"
                page = [[(f"{KINDS[own[0].code].advice} Enter {verb} all {len(own):,}.", "key")]]
            if fixes := self._fixes:
                page.append([(f"Press a to try {'; '.join(describe_all(fixes, story))}", "key")])
        self._detail.show(page)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "try_fix" or bool(self._fixes)

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        own = self._list.selected
        if own and len(own) > 1:
            self._unfolded ^= {(own[0].code, own[0].is_problem)}
            self._take(self._findings)
            if (own[0].code, own[0].is_problem) in self._unfolded:
                self._list.action_move(1)
            self._show_selected()
        elif own:
            self.dismiss(own[0])

    def action_try_fix(self) -> None:
        if own := self._list.selected:
            self._live.add_changes(self._fixes)
            self.dismiss(own[0])
