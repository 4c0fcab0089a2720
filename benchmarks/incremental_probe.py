"""Times a cold replay, what-ifs and a followed exchange on `long` in one process, and prints them as JSON."""

import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.what_if.changes import Change, apply_changes, make_change
from lorebook_tui.garbage_collection import collect_garbage_rarely
from lorebook_tui.loading.opening import Opened, Request, open_story, reopen
from lorebook_tui.models.story import Story

T = TypeVar("T")
_SAMPLE = 20


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def answers(inspection: Inspection) -> list[list[object]]:
    return [[entry.id for entry in generation.active] for generation in inspection.generations]


def cold(request: Request) -> tuple[Opened, Inspection]:
    opened = open_story(request)
    return opened, inspect(opened.story)


def what_if(story: Story, base: Inspection, change: Change, verify: bool = False) -> float:
    def work() -> Inspection:
        changed = inspect(story, [change], base, compare=True)
        assert changed.effect
        return changed

    seconds, changed = timed(work)
    if verify and answers(changed) != answers(inspect(apply_changes(story, [change]))):
        raise SystemExit(f"the what-if {change} differs from a cold replay")
    return seconds


def follow(request: Request, opened: Opened, base: Inspection) -> float:
    lines = request.path.read_bytes().split(b"\n")
    times = []
    for step in range(5):
        lines += lines[2 * step + 2 : 2 * step + 4]
        request.path.write_bytes(b"\n".join(lines))
        started = time.perf_counter()
        opened = reopen(request, opened)
        base = inspect(opened.story, (), base)
        times.append(time.perf_counter() - started)
    if answers(base) != answers(cold(request)[1]):
        raise SystemExit("the followed replay differs from a cold one")
    return statistics.median(times)


def measure(chat: Path) -> dict[str, float]:
    request = Request(chat)
    colds = [timed(lambda: cold(request))[0] for _ in range(3)]
    opened, as_played = cold(request)
    # The first what-if also works out what the replies would get today. Later ones start from that.
    story = opened.story.now
    base = inspect(story, (), as_played)
    uses = Counter(entry for generation in base.generations for entry in generation.active)
    busiest = next(entry for entry, _ in uses.most_common() if not entry.constant)
    constant = next(entry for entry in uses if entry.constant)
    sample = random.Random(1).sample(list(story.entries.values()), _SAMPLE)
    sampled = [what_if(story, base, make_change(entry, "sticky", 12)) for entry in sample]

    def thrice(change: Change) -> float:
        return statistics.median(what_if(story, base, change, verify=not run) for run in range(3))

    return {
        "cold": statistics.median(colds),
        "typical": statistics.median(sampled),
        "busiest": thrice(make_change(busiest, "sticky", 12)),
        "new key": what_if(story, base, make_change(sample[0], "key", ["Kalomi"]), verify=True),
        "constant": thrice(make_change(constant, "disable", True)),
        "follow": follow(request, opened, as_played),
    }


if __name__ == "__main__":
    collect_garbage_rarely()
    original = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(original.parents[2], Path(scratch) / "long")
        print(json.dumps(measure(copy / original.relative_to(original.parents[2]))))
