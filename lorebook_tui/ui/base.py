"""What every screen and widget needs from the app, without importing it."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, cast

from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode
from textual.screen import Screen

from lorebook_tui.analysis.advice.checklist import Checklist
from lorebook_tui.analysis.what_if.pending import PendingChanges
from lorebook_tui.analysis.what_if.typed import Rehearsal
from lorebook_tui.loading.opening import Request
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.ui.launch_plan import LaunchPlan
from lorebook_tui.ui.look import Look


class Host(Protocol):
    plan: LaunchPlan
    look: Look
    # Until then the screen is answering the user, and background work keeps out of its way.
    busy_until: float

    # By user folder.
    pending: defaultdict[Path | None, PendingChanges]
    # By user folder and book, and by entry for the suggestions for one.
    checklists: dict[tuple[Path | None, str, EntryId | None], Checklist]

    # By the chat or book that they were typed at.
    rehearsals: defaultdict[Path, Rehearsal]

    def open_file(
        self, request: Request, turn: Turn | None = None, entry: EntryId | None = None, search: str = ""
    ) -> None:
        """Shows a chat or a book over the present screen. `search` are words to mark in the chat."""

    def tell(self, text: str, *, is_error: bool = False) -> None: ...

    def remember(self, save: Callable[[], None]) -> None: ...


def host_of(node: DOMNode) -> Host:
    return cast(Host, node.app)


def key(keys: str, action: str, label: str, meaning: str, *, show: bool = False, **options: Any) -> Binding:
    """The footer, the help and the command palette are all made from these."""
    return Binding(keys, action, label, show=show, tooltip=meaning, id=action, **options)


def keys_of(screen: Screen[Any]) -> list[ActiveBinding]:
    """Our keys that work just now: the screen's own as it declares them, then the focused widget's, then the app's."""
    declared = [binding.id for binding in screen.BINDINGS if isinstance(binding, Binding)]

    def rank(active: ActiveBinding) -> tuple[int, int]:
        if active.node is screen:
            return 0, declared.index(active.binding.id) if active.binding.id in declared else -1
        return 2 if active.node is screen.app else 1, 0

    ours = (active for active in screen.active_bindings.values() if active.binding.id and active.binding.tooltip)
    return sorted(ours, key=rank)
