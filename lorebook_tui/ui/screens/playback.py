"""Steps and plays through generations, and jumps between one entry's changes."""

from bisect import bisect_left, bisect_right

from textual.timer import Timer

from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.analysis.views.timeline import entry_cells, next_change
from lorebook_tui.models.chat import Turn
from lorebook_tui.ui.base import host_of
from lorebook_tui.ui.dialogs.dialog import set_title
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.screens.chat_panes import ChatPanes

_STEP_SECONDS = 0.9


class Playback:
    def __init__(self, panes: ChatPanes) -> None:
        self._panes = panes
        self._timer: Timer | None = None

    def toggle(self) -> None:
        panes = self._panes
        if self._timer or panes.live.inspection is None:
            self.pause()
            return
        turns = panes.live.inspection.chat.turns
        if not turns:
            host_of(panes).tell("This chat has no generations to play.")
            return
        panes.add_class("stepping")
        if self._neighbour(1) is None:
            panes.go_to_turn(turns[0])
        else:
            panes.show_place()
        self._timer = panes.set_interval(_STEP_SECONDS, self._tick)
        panes.step_pane.border_subtitle = "▶ playing · space pauses"

    def pause(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
        self._panes.step_pane.border_subtitle = ", . step · esc closes"

    def close(self) -> None:
        self.pause()
        self._panes.remove_class("stepping")

    def step(self, direction: int) -> None:
        self.pause()
        self._panes.add_class("stepping")
        if turn := self._neighbour(direction):
            self._panes.go_to_turn(turn)
        else:
            self._panes.show_place()

    def _tick(self) -> None:
        turn = self._neighbour(1) if self._panes.app.screen is self._panes else None
        if turn:
            self._panes.go_to_turn(turn)
        if turn is None or self._neighbour(1) is None:
            self.pause()

    def _neighbour(self, direction: int) -> Turn | None:
        story, place = self._panes.live.story, self._panes.place
        if story is None:
            return None
        turns = story.chat.turns
        here = place.turn(story.chat) or Turn(place.message, 10**6 if place.on_scene else -1)
        position = bisect_right(turns, here) if direction > 0 else bisect_left(turns, here) - 1
        return turns[position] if 0 <= position < len(turns) else None

    def toggle_watch(self) -> None:
        panes, row = self._panes, self._panes.entries.selected
        watched = row.id if row and row.id != panes.messages.watched else None
        panes.messages.watched = watched
        panes.entries.wanted = watched or panes.entries.wanted
        set_title(panes.messages, f"{clip(row.name, 16)} · [ ] jump" if row and watched else "Messages")
        panes.messages.redraw()

    def jump_to_change(self, direction: int) -> None:
        panes, row = self._panes, self._panes.entries.selected
        inspection = panes.live.inspection
        entry_id = panes.messages.watched or (row.id if row else None)
        entry = inspection.story.entries.get(entry_id) if inspection and entry_id else None
        start = self._neighbour(direction)
        if inspection is None or entry is None:
            host_of(panes).tell("Select an entry first.")
            return
        cells = entry_cells(inspection, SILLYTAVERN, entry)
        position = next_change(cells, inspection.positions[start] - direction, direction) if start else None
        if position is None:
            host_of(panes).tell(f"{entry.name} does not change {'after' if direction > 0 else 'before'} this.")
        else:
            panes.go_to_turn(inspection.generations[position].turn, entry.id)
