"""Runs and times processes, and prints the rows of the table."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

RUNS = 7


def python(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=False, timeout=600)
    # `check` ends with 1 if it finds a problem.
    if done.returncode and not (done.returncode == 1 and done.stdout):
        raise SystemExit(done.stderr.decode(errors="replace"))
    return done


def probe(name: str, *arguments: object) -> Any:
    return json.loads(python("-m", f"benchmarks.{name}_probe", *arguments).stdout)


def whole_process(*arguments: object, folder: Path | None = None) -> Callable[[], float]:
    def run() -> float:
        started = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True, cwd=folder)
        return time.perf_counter() - started

    return run


def command(*arguments: object) -> Callable[[], float]:
    return whole_process("-m", "lorebook_tui", *arguments)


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


def peaks_of_children(parent: int) -> dict[int, float]:
    """Megabytes by process. Only Linux tells them; elsewhere there are none."""
    peaks = {}
    for path in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError, KeyError):
            status = dict(line.split(":", 1) for line in path.read_text("utf-8", "replace").splitlines())
            if int(status["PPid"]) == parent:
                peaks[int(path.parent.name)] = int(status["VmHWM"].split()[0]) * 1024 / 1e6
    return peaks


def memory(work: str, most: int, *arguments: object) -> None:
    """The process's own peak, and those of the children that ran together and took the most."""
    peaks: dict[int, float] = {}
    together: set[frozenset[int]] = {frozenset()}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(python, "-m", "benchmarks.memory_probe", *arguments)
        while not running.done():
            for probe_id in peaks_of_children(os.getpid()):
                peaks |= (living := peaks_of_children(probe_id))
                together.add(frozenset(living))
            time.sleep(0.02)
    own = float(running.result().stderr.splitlines()[-1])
    peak = own + max(sum(peaks[child] for child in children) for children in together)
    row(f"{work}, peak memory", f"{peak:.0f} MB", "", "", f"{most} MB", peak <= most)


def latency(work: str, times: list[float]) -> None:
    slow = sorted(times)[int(0.95 * (len(times) - 1) + 0.5)] * 1000
    row(work, f"{slow:.0f} ms", "", f"95% of {len(times)}", "50 ms", slow <= 50)
