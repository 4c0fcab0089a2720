from bisect import bisect_left
from typing import NamedTuple

from rich.cells import cell_len

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import Cell
from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.models.chat import Kind, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line
from lorebook_tui.replay.answers.basis import RECORDED
from lorebook_tui.ui.look import BASIS_MARKS, MARK, PIN, SCENE_ICON, cell_piece, fit, width_of
from lorebook_tui.ui.place import Place, source_for
from lorebook_tui.ui.widgets.row_list import RowList

# A list narrower than this leaves out the speaker and the columns that matter least.
_WIDE = 44


class _Column(NamedTuple):
    title: str
    width: int
    style: str
    is_for_wide: bool = False


_SWIPE, _SHIFT = _Column("swipe", 6, "key", True), _Column("what if", 8, "whatif")
_DIFFERS, _ACTIVE, _STICKY = _Column("!", 2, "bold bad"), _Column("in", 4, "good"), _Column(PIN, 3, "pin", True)
_UNCERTAIN, _UNPLACED = _Column("?", 3, "warn"), _Column("ø", 3, "bold bad")


class MessageList(RowList):
    """A row for each message, and one more under each that ends a scene."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._story: Story | None = None
        self._inspection: Inspection | None = None
        self._scenes: list[int] = []
        self._scene_rows: list[int] = []
        # RECORDED or REPLAYED, once the user has chosen. The entry panel goes by it too.
        self.source: str | None = None
        self.watched: EntryId | None = None
        self.marked: Place | None = None
        self._columns: list[_Column] = []

    def show(self, story: Story, inspection: Inspection | None, place: Place) -> None:
        self._story, self._inspection = story, inspection
        self._scenes = [message.number for message in story.chat.messages if message.scene]
        self._scene_rows = [number + before + 1 for before, number in enumerate(self._scenes)]
        generations = inspection.generations if inspection else ()
        contexts = {generation.context for generation in generations}
        needed = {
            _SWIPE: any(len(message.swipes) > 1 for message in story.chat.messages),
            _SHIFT: inspection and inspection.effect,
            _DIFFERS: story.chat.snapshots,
            _UNPLACED: any(context.why_not_inserted(entry) for context in contexts for entry in context.listed),
            _UNCERTAIN: any(generation.uncertain for generation in generations),
            _STICKY: any(entry.sticky for entry in story.entries.values()),
            _ACTIVE: True,
        }
        self._columns = [column for column, is_needed in needed.items() if is_needed]
        self.set_rows(len(story.chat.messages) + len(self._scenes), self.row_of(place))

    @property
    def legend(self) -> str | None:
        places = self._inspection.bases.places if self._inspection else {}
        return "  ".join(f"{sign} {basis}" for basis, (sign, _) in BASIS_MARKS.items() if places.get(basis)) or None

    def head(self, width: int) -> list[Line]:
        columns = self._cells({column: column.title for column in self._columns}, width - 2)
        return [[(fit("  #", width - width_of(columns) - 3), "dim"), *((text, "dim") for text, _ in columns)]]

    def _cells(self, texts: dict[_Column, object], width: int) -> Line:
        shown = (column for column in self._columns if width >= _WIDE or not column.is_for_wide)
        cells = ((column, str(texts.get(column) or "")) for column in shown)
        return [(" " * (column.width - cell_len(text)) + text, column.style) for column, text in cells]

    def row_of(self, place: Place) -> int:
        return place.message + bisect_left(self._scenes, place.message) + place.on_scene

    def place_at(self, row: int) -> Place:
        above = bisect_left(self._scene_rows, row)
        on_scene = above < len(self._scene_rows) and self._scene_rows[above] == row
        return Place(row - above - on_scene, None, on_scene)

    def draw_row(self, index: int, width: int) -> Line:
        assert self._story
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
        head += [(fit(message.name, 8) + " ", speaker_style)] * (width >= _WIDE)
        head += [("⊘ ", "dim")] * message.hidden
        kind = f"({message.kind.value}) " * (message.kind in (Kind.NARRATOR, Kind.COMMENT, Kind.NOTICE))
        turn = Turn(message.number, message.chosen)
        swipe = f"{message.chosen + 1}/{len(message.swipes)}" * (len(message.swipes) > 1)
        figures = self._lore(turn)
        # A row with no figures gives their room to its text.
        cells = [*self._cells({_SWIPE: swipe, **figures}, width), *self._signs(turn)] if figures or swipe else []
        preview = fit(kind + message.text[:300].lstrip().lstrip("*"), width - width_of(head) - width_of(cells))
        return [*head, (preview, "" if speaker_style == "bold" else speaker_style), *cells]

    def _signs(self, turn: Turn) -> Line:
        """The reply's basis, and what the watched entry did in it."""
        inspection, blank = self._inspection, (" ", "")
        generation = inspection.replay.by_turn.get(turn) if inspection else None
        if inspection is None or generation is None:
            return [blank, blank]
        watched = self.watched and cell_piece(SILLYTAVERN.cells(inspection, generation).get(self.watched, Cell.IDLE))
        return [BASIS_MARKS.get(inspection.bases.mark_of(generation), blank), watched or blank]

    def _lore(self, turn: Turn) -> dict[_Column, object]:
        story, inspection = self._story, self._inspection
        assert story
        generation = inspection.replay.by_turn.get(turn) if inspection else None
        stored = story.chat.snapshots.get(turn)
        if stored and source_for(story, turn, self.source) == RECORDED:
            total = len(stored.active or ())
            entries = [story.entries[entry_id] for entry_id in stored.active or () if entry_id in story.entries]
        elif generation:
            total, entries = len(generation.active), list(generation.active)
        else:
            return {}
        figures: dict[_Column, object] = {_ACTIVE: str(total), _STICKY: sum(entry.sticky > 0 for entry in entries)}
        if inspection and generation:
            if shift := inspection.effect and inspection.effect.by_turn.get(turn):
                signs = (("+", shift.gained), ("-", shift.lost), ("?", shift.unsettled))
                figures[_SHIFT] = " ".join(f"{sign}{len(moved)}" for sign, moved in signs if moved)
            differs = inspection.recorded_not_sent(generation) or inspection.sent_not_recorded(generation)
            figures[_DIFFERS] = "!" * bool(differs)
            figures[_UNPLACED] = sum(bool(generation.context.why_not_inserted(entry)) for entry in generation.active)
            figures[_UNCERTAIN] = len(generation.uncertain)
        return figures
