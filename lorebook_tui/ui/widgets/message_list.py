from bisect import bisect_left

from rich.cells import cell_len

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.cells import Cell
from lorebook_tui.analysis.views.rule_sets import SILLYTAVERN
from lorebook_tui.models.chat import Kind, Message, Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line
from lorebook_tui.replay.answers.basis import RECORDED
from lorebook_tui.ui.look import MARK, PIN, SCENE_ICON, cell_piece, fit, width_of
from lorebook_tui.ui.place import Place, source_for
from lorebook_tui.ui.widgets.row_list import RowList

# For the figures at the end of a reply's row; the longest that fits is shown.
_LEGENDS = (
    f"n/n swipe · n? uncertain · n active · {PIN} sticky",
    f"n/n swipe  n? unsure  n active  {PIN} sticky",
    f"n? unsure n active {PIN}sticky",
)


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

    def show(self, story: Story, inspection: Inspection | None, place: Place) -> None:
        self._story, self._inspection = story, inspection
        self._scenes = [message.number for message in story.chat.messages if message.scene]
        self._scene_rows = [number + before + 1 for before, number in enumerate(self._scenes)]
        self.set_rows(len(story.chat.messages) + len(self._scenes), self.row_of(place))

    def resized(self, is_width_new: bool) -> None:
        super().resized(is_width_new)
        self.border_subtitle = next((text for text in _LEGENDS if cell_len(text) <= self.row_width - 1), None)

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
        head.append((fit(message.name, 5 if width < 40 else 8) + " ", speaker_style))
        badges = self._badges(message, width)
        preview = fit(message.text.lstrip(), width - width_of(head) - width_of(badges))
        return [*head, (preview, "dim" if message.hidden else ""), *badges]

    def _badges(self, message: Message, width: int) -> Line:
        badges: Line = []
        if message.kind in (Kind.NARRATOR, Kind.COMMENT, Kind.NOTICE) and width >= 40:
            badges.append((f" {message.kind.value}", "dim"))
        if message.hidden:
            badges.append((" ⊘ hidden" if width >= 40 else " ⊘", "dim"))
        if len(message.swipes) > 1:
            badges.append((f" {message.chosen + 1}/{len(message.swipes)}", "key"))
        return badges + self._lore(Turn(message.number, message.chosen))

    def _lore(self, turn: Turn) -> Line:
        story, inspection = self._story, self._inspection
        assert story
        generation = inspection.replay.by_turn.get(turn) if inspection else None
        stored = story.chat.recorded.get(turn)
        badges: Line = []
        if stored and source_for(story, turn, self.source) == RECORDED:
            total = len(stored.active or ())
            entries = [story.entries[entry_id] for entry_id in stored.active or () if entry_id in story.entries]
        elif generation:
            total, entries = len(generation.active), list(generation.active)
        else:
            return []
        if inspection and generation:
            shift = inspection.effect and inspection.effect.by_turn.get(turn)
            if shift:
                signs = (("+", shift.gained), ("-", shift.lost), ("?", shift.unsettled))
                badges.append(("".join(f" {sign}{len(entries)}" for sign, entries in signs if entries), "whatif"))
            elif not story.altered and (
                inspection.recorded_not_sent(generation) or inspection.sent_not_recorded(generation)
            ):
                badges.append((" !", "bold bad"))
            if unplaced := sum(bool(generation.context.why_not_inserted(entry)) for entry in generation.active):
                badges.append((f" {unplaced}ø", "bold bad"))
            if generation.uncertain:
                badges.append((f" {len(generation.uncertain)}?", "warn"))
        pins = sum(entry.sticky > 0 for entry in entries)
        badges += [(f"{total:>3}", "good"), (fit(f" {PIN}{pins}" if pins else "", 5), "pin")]
        if self.watched and inspection and generation:
            badges.append(cell_piece(SILLYTAVERN.cells(inspection, generation).get(self.watched, Cell.IDLE)))
        return badges
