from textual import events
from textual.binding import Binding

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import keys_of
from lorebook_tui.ui.look import width_of
from lorebook_tui.ui.widgets.lines import Lines

# However narrow the terminal, these stay, at the end.
_ALWAYS = ("Help", "Quit")


class KeyBar(Lines):
    """The footer: as many of the screen's shown keys as fit, in the order they are declared. Each can be clicked."""

    def __init__(self) -> None:
        super().__init__(self._draw_keys, 1)
        # Where each key's label ends.
        self._ends: list[tuple[int, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def _draw_keys(self, width: int) -> list[Line]:
        shown: dict[str, Binding] = {}
        for _, binding, is_enabled, _ in keys_of(self.screen):
            if binding.show and is_enabled:
                shown.setdefault(binding.description, binding)
        pieces = {
            label: [(f" {self.app.get_key_display(binding)}", "bold key"), (f" {label} ", "")]
            for label, binding in shown.items()
        }
        last = [label for label in _ALWAYS if label in shown]
        room = width - sum(width_of(pieces[label]) for label in last)
        line: Line = []
        self._ends = []
        for label in [label for label in shown if label not in last] + last:
            if label in last or width_of(line + pieces[label]) <= room:
                line += pieces[label]
                self._ends.append((width_of(line), shown[label].key))
        return [line]

    def on_click(self, event: events.Click) -> None:
        if pressed := next((key for end, key in self._ends if event.x < end), None):
            self.app.simulate_key(pressed)
