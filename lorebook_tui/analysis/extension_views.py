"""What analysis and the screens ask of the modules that an extension names in `own_list` and `insertion_report`."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast

from lorebook_tui.models.chat import Chat, Message, Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.extension import list_keeper, message_inserter
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.snapshot import Recorded
from lorebook_tui.models.story import Story
from lorebook_tui.replay.generation import Generation

if TYPE_CHECKING:
    from lorebook_tui.analysis.explain.explanation import Explanation
    from lorebook_tui.analysis.explain.timer_status import Pin
    from lorebook_tui.analysis.inspection import Inspection
    from lorebook_tui.analysis.views.cells import RuleSet


class OwnList(Protocol):
    """Explains the list of entries that an extension keeps by itself. Loading it registers its findings."""

    COUNTDOWN: "RuleSet"

    def rounds_of(self, inspection: "Inspection", progress: Progress) -> object: ...

    def countdown_pin(self, inspection: "Inspection", generation: Generation, entry: Entry) -> "Pin | None": ...

    def countdown_json(
        self, inspection: "Inspection", generation: Generation, names: dict[Entry, Any]
    ) -> dict[str, Any]: ...

    def hold_against_the_snapshot(
        self, inspection: "Inspection", generation: Generation, entry: Entry, out: "Explanation"
    ) -> None: ...

    def recorded_entry(self, recorded: Recorded) -> Entry: ...

    def edited_fields(self, old: Entry, new: Entry, today: Entry | None) -> dict[str, tuple[Any, Any]]: ...


class InsertionReport(Protocol):
    """Explains the messages that an extension inserts into prompts."""

    def injected_into(self, story: Story, turn: Turn) -> list[Insertion]: ...

    def received_sections(self, story: Story, turn: Turn) -> list[tuple[str, str]]: ...

    def setting_of(self, story: Story) -> str: ...

    def placement_of(self, injection: Insertion) -> str: ...

    def previous_tracked(self, chat: Chat, number: int, module: str | None = None) -> Message | None: ...

    def tracker_changes(self, old: Any, new: Any) -> Sequence[Any]: ...


def own_list() -> OwnList:
    return cast(OwnList, importlib.import_module(list_keeper().own_list))


def insertion_report() -> InsertionReport:
    return cast(InsertionReport, importlib.import_module(message_inserter().insertion_report))
