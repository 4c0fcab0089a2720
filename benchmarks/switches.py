"""Turns off one of the hand-written speed-ups: in a probe to show what it earns, and in tests to compare answers."""

import os
import pkgutil
from collections.abc import Callable

from lorebook_tui.replay.regex.shape import Shape

VARIABLE = "BENCHMARK_WITHOUT"
_PACKAGE = "lorebook_tui."
# The boundary of each, and what stands there without it.
BOUNDARIES: dict[str, tuple[str, object]] = {
    "the timer memo": ("replay.timers.table.MOST_REMEMBERED", 0),
    "idle gates left out": ("replay.scan.gates.can_apply", lambda *_: True),
    "dormant entries": ("replay.scan.one_pass.PassRunner.can_lie_dormant", lambda *_: False),
    "widening skips": ("replay.scan.passes.Scan.can_skip_idle_passes", lambda *_: False),
    "regex shortcuts": ("replay.regex.pattern.shape_of", lambda *_: Shape()),
    "preloading": ("cli.launch.LARGE_CHAT_BYTES", 2**60),
    "skipping repeats": ("loading.chats.repeated_entries.RepeatedEntrySkipper.shorten", lambda _, line: line),
}


def switch_off(name: str, assign: Callable[[object, str, object], None] = setattr) -> None:
    place, value = BOUNDARIES[name]
    owner, _, attribute = place.rpartition(".")
    assign(pkgutil.resolve_name(_PACKAGE + owner), attribute, value)


def apply_switch() -> None:
    if without := os.environ.get(VARIABLE):
        switch_off(without)
