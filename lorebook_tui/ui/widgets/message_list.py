from bisect import bisect_left

from rich.cells import cell_len

from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import Cell
from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.models.chat import Kind, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line
from lorebook_tui.replay.answers.basis import RECORDED
from lorebook_tui.ui.look import BASIS_MARKS, MARK, SCENE_ICON, cell_piece, fit, width_of
from lorebook_tui.ui.place import Place, source_for
from lorebook_tui.ui.widgets.row_list import RowList

# A list narrower than this has less room for the speaker's name.
_WIDE, _LONGEST_NAME, _LONGEST_NAME_IF_NARROW = 44, 8, 5


class MessageList(RowList):
    """A row for each message, and one more under each that ends a scene."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._story: Story | None = None
        self._display: Display | None = None
        self._inspection: Inspection | None = None
        self._scenes: list[int] = []
        self._scene_rows: list[int] = []
        # RECORDED or REPLAYED, once the user has chosen. The entry panel goes by it too.
        self.source: str | None = None
        self.watched: EntryId | None = None
        self.marked: Place | None = None
        self._name_width = 0

    def show(self, story: Story, display: Display, inspection: Inspection | None, place: Place) -> None:
        self._story, self._display, self._inspection = story, display, inspection
        self._scenes = [message.number for message in story.chat.messages if message.scene]
        self._scene_rows = [number + before + 1 for before, number in enumerate(self._scenes)]
        self._name_width = min(
            max(map(cell_len, {message.name for message in story.chat.messages}), default=0), _LONGEST_NAME
        )
        self.set_rows(len(story.chat.messages) + len(self._scenes), self.row_of(place))

    @property
    def legend(self) -> str | None:
        places = self._inspection.bases.places if self._inspection else {}
        signs = [f"{sign} {basis}" for basis, (sign, _) in BASIS_MARKS.items() if places.get(basis)]
        generations = self._inspection.generations if self._inspection else ()
        if any(generation.uncertain for generation in generations):
            signs.append("? uncertain")
        if self._story and self._story.chat.snapshots:
            signs.append("! list differs")
        return "  ".join(signs) or None

    def head(self, width: int) -> list[Line]:
        title = "what-if, active entries" if self._inspection and self._inspection.effect else "active entries"
        return [[(fit("  #", width - len(title) - 3) + title, "dim")]]

    def row_of(self, place: Place) -> int:
        return place.message + bisect_left(self._scenes, place.message) + place.on_scene

    def place_at(self, row: int) -> Place:
        above = bisect_left(self._scene_rows, row)
        on_scene = above < len(self._scene_rows) and self._scene_rows[above] == row
        return Place(row - above - on_scene, None, on_scene)

    def draw_row(self, index: int, width: int) -> Line:
        assert self._story and self._display
        place = self.place_at(index)
        message = self._story.chat.messages[place.message]
        digits = len(str(len(self._story.chat.messages) - 1))
        if place.on_scene and message.scene:
            scan = message.scene.scan
            tail = f" {len(scan.active or ())} in scan" if scan else ""
            name = fit(f"{SCENE_ICON} {message.scene.name or 'Scene break'}", width - digits - 1 - len(tail))
            return [(" " * (digits + 1) + name, "bold key"), (tail, "dim")]
        is_marked = self.marked is not None and self.marked.message == message.number
        marks = self._inspection.marks if self._inspection else {}
        is_news = bool(marks) and any(Turn(message.number, swipe) in marks for swipe in range(len(message.swipes)))
        sign = ("⚑", "whatif") if is_marked else (MARK if is_news else " ", "bold warn")
        head: Line = [(f"{message.number:>{digits}}", "dim"), sign]
        speaker_style = "dim" if message.hidden else "key" if message.is_user else "bold"
        name_width = self._name_width if width >= _WIDE else min(self._name_width, _LONGEST_NAME_IF_NARROW)
        head.append((fit(message.name, name_width) + " ", speaker_style))
        if message.hidden:
            head.append(("⊘ ", "dim"))
        kind = f"({message.kind.value}) " if message.kind in (Kind.NARRATOR, Kind.COMMENT, Kind.NOTICE) else ""
        turn = Turn(message.number, message.chosen)
        if len(message.swipes) > 1:
            head.append((f"{message.chosen + 1}/{len(message.swipes)} ", "key"))
        # A row with no figures gives their room to its text.
        cells = [*figures, *self._signs(turn)] if (figures := self._lore(turn)) else []
        preview = fit(kind + self._display.of(turn).preview, width - width_of(head) - width_of(cells) - 1) + " "
        return [*head, (preview, "" if speaker_style == "bold" else speaker_style), *cells]

    def _signs(self, turn: Turn) -> Line:
        """The reply's basis, and what the watched entry did in it."""
        inspection, blank = self._inspection, (" ", "")
        generation = inspection.replay.by_turn.get(turn) if inspection else None
        if inspection is None or generation is None:
            return [blank, blank]
        watched = self.watched and cell_piece(SILLYTAVERN.cells(inspection, generation).get(self.watched, Cell.IDLE))
        return [BASIS_MARKS.get(inspection.bases.mark_of(generation), blank), watched or blank]

    def _lore(self, turn: Turn) -> Line:
        story, inspection = self._story, self._inspection
        assert story
        generation = inspection.replay.by_turn.get(turn) if inspection else None
        stored = story.chat.snapshots.get(turn)
        if stored and source_for(story, turn, self.source) == RECORDED:
            total = len(stored.active or ())
        elif generation:
            total = len(generation.active)
        else:
            return []
        figures: Line = []
        if inspection and generation:
            if shift := inspection.effect and inspection.effect.by_turn.get(turn):
                signs = (("+", shift.gained), ("-", shift.lost), ("?", shift.unsettled))
                figures += [(f" {sign}{len(moved)}", "whatif") for sign, moved in signs if moved]
            if inspection.recorded_not_sent(generation) or inspection.sent_not_recorded(generation):
                figures.append((" !", "bold warn"))
            if unplaced := len(inspection.outline(generation).dropped.keys() & generation.active.keys()):
                figures.append((f" {unplaced}ø", "bold bad"))
            if generation.uncertain:
                figures.append((f" {len(generation.uncertain)}?", "warn"))
        return [*figures, (f"{total:>3}", "good")]
