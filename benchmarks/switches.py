"""Turns off one of the hand-written speed-ups in a probe, to show what it earns."""

import os

VARIABLE = "BENCHMARK_WITHOUT"


def apply_switch() -> None:
    without = os.environ.get(VARIABLE)
    if without == "borrowed frames":
        from lorebook_tui.ui.widgets.framed import Framed

        del Framed.render_lines
    elif without == "preloading":
        from lorebook_tui.cli import launch

        launch.LARGE_CHAT_BYTES = 2**60
    elif without == "skipping repeats":
        from lorebook_tui.extensions.auto_recap.repeated_entries import RepeatedEntrySkipper

        RepeatedEntrySkipper.shorten = lambda self, line: line  # type: ignore[method-assign]
