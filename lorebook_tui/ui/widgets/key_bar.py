from textual import events
from textual.binding import Binding

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import keys_of
from lorebook_tui.ui.look import width_of
from lorebook_tui.ui.widgets.lines import Lines

# However narrow the terminal, these stay, at the end.
_ALWAYS = ("Help", "Quit")


class KeyBar(Lines):
    """The footer: as many of the screen's keys as fit, in the order they are declared. Each can be clicked."""

    def __init__(self, height: int = 1) -> None:
        super().__init__(self._draw_keys, height)
        # For each line, where each key's label ends.
        self._ends: list[list[tuple[int, str]]] = [[] for _ in range(height)]

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def _draw_keys(self, width: int) -> list[Line]:
        if not self.screen.is_active:
            # A dialog's footer covers only one line of this one.
            return []
        shown: dict[str, Binding] = {}
        for _, binding, is_enabled, _ in keys_of(self.screen):
            if binding.show and is_enabled:
                shown.setdefault(binding.description, binding)
        pieces = {
            label: [(f" {self.app.get_key_display(binding)}", "bold key"), (f" {label} ", "")]
            for label, binding in shown.items()
        }
        last = [label for label in _ALWAYS if label in shown]
        rooms = [width] * (len(self._ends) - 1) + [width - sum(width_of(pieces[label]) for label in last)]
        lines: list[Line] = [[] for _ in rooms]
        self._ends = [[] for _ in rooms]
        for label in [label for label in shown if label not in last] + last:
            fitting = (at for at, room in enumerate(rooms) if width_of(lines[at] + pieces[label]) <= room)
            if (at := -1 if label in last else next(fitting, None)) is not None:
                lines[at] += pieces[label]
                self._ends[at].append((width_of(lines[at]), shown[label].key))
        return lines

    def on_click(self, event: events.Click) -> None:
        if pressed := next((key for end, key in self._ends[event.y] if event.x < end), None):
            self.app.simulate_key(pressed)
