"""Measures every speed target, each beside its baseline from the same run, and prints a Markdown table."""

import compileall
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import switches, workloads

RUNS = 7
BARE_PARSE = "import sys, orjson\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def python(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=False, timeout=600)
    if done.returncode:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return done


def probe(name: str, *arguments: object) -> Any:
    return json.loads(python("-m", f"benchmarks.{name}_probe", *arguments).stdout)


def whole_process(*arguments: object) -> Callable[[], float]:
    def run() -> float:
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )
        return time.perf_counter() - started

    return run


def first_paint(*arguments: object) -> Callable[[], float]:
    def run() -> float:
        started = time.time()
        return float(probe("screen", *arguments)) - started

    return run


def in_turns(*works: Callable[[], float], runs: int = RUNS) -> list[float]:
    """Medians. Taking turns spreads a noisy moment over the figure and its baseline alike."""
    rounds = [[work() for work in works] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def row(work: str, figure: str, baseline: str, result: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {figure} | {baseline} | {result} | {target} | {'yes' if is_met else 'NO'} |", flush=True)


def ratio(work: str, seconds: float, baseline_name: str, baseline: float, most: float) -> None:
    share = seconds / baseline
    row(work, f"{seconds:.3g} s", f"{baseline_name}, {baseline:.3g} s", f"{share:.2f}x", f"{most}x", share <= most)


def memory(work: str, most: int, *command: object) -> None:
    peak = float(python("-m", "benchmarks.memory_probe", *command).stderr.splitlines()[-1])
    row(f"{work}, peak memory", f"{peak:.0f} MB", "", "", f"{most} MB", peak <= most)


def commands(long: Path, heavy: Path, longer: Path) -> None:
    replay, export = ("replay", long, "--json"), ("export", heavy, "-m", -1, "--source", "replayed")
    generations = json.loads(python("-m", "lorebook_tui", *replay).stdout)["generations"]
    answer = workloads.checksum([entry["uid"] for entry in generation["active"]] for generation in generations)
    if answer != (workloads.ACTIVATIONS, workloads.CHECKSUM):
        raise SystemExit(f"the replay of long differs from SillyTavern's: {answer}")
    on_long = whole_process("-m", "lorebook_tui", *replay)
    ours, bare = in_turns(on_long, whole_process("-c", BARE_PARSE, long))
    ratio("`replay long --json`", ours, "bare parse", bare, 15)
    memory("`replay long --json`", 150, *replay)
    ours, once = in_turns(whole_process("-m", "lorebook_tui", "replay", longer, "--json"), on_long, runs=3)
    ratio("The same at scale 10", ours, "scale 1", once, 12)
    ours, bare = in_turns(whole_process("-m", "lorebook_tui", *export), whole_process("-c", BARE_PARSE, heavy))
    ratio("`export heavy -m -1 --source replayed`", ours, "bare parse", bare, 1.6)
    memory("`export heavy`", 100, *export)


def screens(long: Path, heavy: Path) -> None:
    bare, on_heavy, on_long = in_turns(first_paint("bare"), first_paint("snapshot", heavy), first_paint("list", long))
    ratio("Opening `heavy`, to the last snapshot", on_heavy, "bare Textual app", bare, 3)
    ratio("Opening `long`, to the message list", on_long, "bare Textual app", bare, 3)
    for name, chat in (("long", long), ("heavy", heavy)):
        for where, times in probe("screen", "keys", chat).items():
            slow = sorted(times)[int(0.95 * (len(times) - 1) + 0.5)] * 1000
            row(f"Key to repaint, `{name}`, {where}", f"{slow:.0f} ms", "", f"95% of {len(times)}", "50 ms", slow <= 50)


def incremental(long: Path) -> None:
    times = probe("incremental", long)
    labels = {
        "typical": "What-if: sticky, median of 20 entries", "busiest": "What-if: sticky of the busiest entry",
        "new key": "What-if: a new key", "constant": "What-if: disabling a constant",
    }  # fmt: skip
    for name, label in labels.items():
        ratio(label, times[name], "cold replay", times["cold"], 0.5)
    ratio("Following one new exchange", times["follow"], "cold replay", times["cold"], 0.2)


def speed_ups(long: Path, heavy: Path) -> None:
    def key_press() -> float:
        return float(statistics.median(probe("screen", "keys", long)["list"]))

    def without(name: str, work: Callable[[], float]) -> float:
        os.environ[switches.VARIABLE] = name
        try:
            return work()
        finally:
            del os.environ[switches.VARIABLE]

    export = whole_process("-m", "benchmarks.memory_probe", "export", heavy, "-m", -1)
    for name, what, work, runs in (
        ("borrowed frames", "Median key press", key_press, 3),
        ("preloading", "Opening `heavy`", first_paint("snapshot", heavy), RUNS),
        ("skipping repeats", "`export heavy`", export, RUNS),
    ):
        on, off = in_turns(work, partial(without, name, work), runs=runs)
        ratio(f"{what}, with {name}", on, "without", off, 0.85)


def main() -> None:
    # An installed package has its bytecode; a clone may not.
    compileall.compile_dir(Path(__file__).parent.parent / "lorebook_tui", quiet=1)
    parts = sys.argv[1:] or ["commands", "screens", "incremental", "speed-ups"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["LOREBOOK_TUI_CONFIG"] = scratch
        long, heavy = (workloads.write_workload(shape, folder / shape) for shape in ("long", "heavy"))
        print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
        print("| Work | Measured | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
        if "commands" in parts:
            commands(long, heavy, workloads.write_workload("long", folder / "longer", scale=10))
        if "screens" in parts:
            screens(long, heavy)
        if "speed-ups" in parts:
            speed_ups(long, heavy)
        if "incremental" in parts:
            incremental(long)


if __name__ == "__main__":
    main()
