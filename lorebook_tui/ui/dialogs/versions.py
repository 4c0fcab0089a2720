import re
import time
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from lorebook_tui.analysis.across.comparison import Comparison, book_difference, way_back
from lorebook_tui.analysis.across.survey import run_survey, survey_of
from lorebook_tui.analysis.views.versions import Listed, book_of, list_versions
from lorebook_tui.analysis.what_if.patch import patched_copy
from lorebook_tui.loading.evidence.book_history import VARIABLE, Version
from lorebook_tui.loading.install.guard import write_users_file
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import Line, count, listed
from lorebook_tui.output.book_reports import difference_lines
from lorebook_tui.output.wording import moved_entries
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.prompts import SavePrompt
from lorebook_tui.ui.dialogs.reader import Dialog
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.widgets.choice_list import ChoiceList
from lorebook_tui.ui.widgets.text_pane import TextPane

_DETAIL_ROWS = 13
_ONLY_ONE = f"A copy of a book in a user folder is kept each time that it is opened, unless {VARIABLE} is off."


class VersionsDialog(Dialog[None]):
    """The open book's versions: what changed between two, what that did to its chats, and the way back."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "go_back", "Try it", "Go back to this version as a what-if, which p takes to SillyTavern", show=True),
        key("space", "mark", "Mark", "Compare the others with this one, not with today's", show=True),
        key("E", "save_book", "Export book", "Save a copy of this version", show=True),
        key("q,V", "close", "Close", "Close"),
    ]

    def __init__(self, live: LiveStory) -> None:
        assert live.opened
        super().__init__(f"Versions of {live.opened.story.title}")
        self._live, self._opened = live, live.opened
        self._versions: list[Listed] = []
        self._marked: Version | None = None
        self._list: ChoiceList[Listed] = ChoiceList()
        self._list.when_moved = self._compare
        self._detail = TextPane(id="finding")
        self._detail.styles.height = _DETAIL_ROWS
        self.fit_around(self._list, _DETAIL_ROWS)
        self._listing: Job[list[Listed]] = Job(self._take, self._show_status)
        self._comparing: Job[list[Line]] = Job(self._detail.show, self._show_status)

    @property
    def _selected(self) -> Version | None:
        return self._list.selected.version if self._list.selected else None

    def body(self) -> ComposeResult:
        yield from (self._listing, self._comparing, self._list, self._detail)

    def on_mount(self) -> None:
        self._listing.start(partial(list_versions, self._opened))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("go_back", "save_book") or self._selected is not None

    def _show_status(self) -> None:
        if status := self._listing.status or self._comparing.status:
            self._detail.show([status])

    def _take(self, versions: list[Listed]) -> None:
        is_first, self._versions = not self._versions, versions
        marks: dict[Version | None, str] = {self._marked: "✓ "} if self._marked else {}
        self._list.show(
            [
                (
                    [
                        (marks.get(each.version, "  "), "whatif"),
                        (f"{_when(each.version):<18}", "bold"),
                        (each.news, ""),
                    ],
                    each,
                )
                for each in versions
            ],
            keep_place=True,
        )
        self._list.put_cursor(self._list.cursor + is_first)
        self._compare()

    def _compare(self) -> None:
        self.refresh_bindings()
        if self._selected == self._marked:
            self._comparing.cancel()
            self._detail.show([[(_ONLY_ONE if len(self._versions) == 1 else "Pick another version.", "dim")]])
        else:
            old, new = sorted((self._selected, self._marked), key=lambda each: each.saved_at if each else float("inf"))
            self._comparing.start(partial(_comparison, self._opened, self._live.request, old, new))

    def action_mark(self) -> None:
        self._marked = None if self._marked == self._selected else self._selected
        self._take(self._versions)

    def action_go_back(self) -> None:
        try:
            changes, deleted = way_back(book_of(self._opened, None), book_of(self._opened, self._selected))
        except InputError as error:
            host_of(self).tell(error.brief, is_error=True)
            return
        if deleted:
            names = listed((entry.name for entry in deleted), 3)
            host_of(self).tell(f"No change can bring back {names}. For that, save this version with E.", is_error=True)
        if changes:
            self._live.add_changes(changes)
            self.dismiss(None)

    def action_save_book(self) -> None:
        def write(name: str, force: bool) -> None:
            copy = patched_copy(book_of(self._opened, self._selected), ())
            write_users_file(name, copy, self._opened.install, force=force, is_book=True)

        name = re.sub(r"[^\w -]", "_", f"{self._opened.story.title} {_when(self._selected)}") + ".json"
        self.app.push_screen(SavePrompt("Save this version", name, write))


def _when(version: Version | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(max(version.saved_at, 86400))) if version else "today's"


def _comparison(
    opened: Opened, request: Request, old: Version | None, new: Version | None, progress: Progress
) -> list[Line]:
    name = opened.story.title
    effect = run_survey(survey_of(opened, request, name), partial(Comparison, name, new, (), old), progress, []).effect
    return [
        [(f"From {_when(old)} to {_when(new)}, in {count(effect.chats, 'chat')}: {effect.headline()}.", "bold")],
        *difference_lines(book_difference(book_of(opened, old), book_of(opened, new))),
        [],
        *([(row, "")] for row in moved_entries(effect)),
    ]
