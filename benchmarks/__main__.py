"""Measures every speed target, each beside its baseline from the same run, and prints a Markdown table."""

import compileall
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import hard_workloads, played_workloads, switches, workloads
from benchmarks.hard_workloads import write_hard_book, write_hard_workload
from benchmarks.timing import command, first_paint, in_turns, latency, memory, probe, python, ratio, row, whole_process
from benchmarks.workloads import Author

ROOT = Path(__file__).parent.parent
# As multiples of `plain`.
HARD_TARGETS = {"lookahead": 4, "dice": 8, "minact": 4, "regex": 2.5, "scripts": 2.5, "tight": 4}
BARE_PARSE = "import sys, orjson\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def hard_books(folder: Path) -> None:
    replays = {
        shape: command("replay", write_hard_workload(shape, folder / shape), "--json")
        for shape in hard_workloads.SHAPES
    }
    times = dict(zip(replays, in_turns(*replays.values(), runs=11), strict=True))
    for shape, most in HARD_TARGETS.items():
        has_tokenizer = ", real tokenizer" * (shape == "tight" and "LOREBOOK_TUI_SILLYTAVERN" in os.environ)
        ratio(f"`replay {shape}`{has_tokenizer}", times[shape], "`plain`", times["plain"], most)
    longer = command("replay", write_hard_workload("minact", folder / "minact 10", 5001), "--json")
    ours, once = in_turns(longer, replays["minact"])
    ratio("`replay minact` at scale 10", ours, "scale 1", once, 12)


def books(folder: Path, long: Path) -> None:
    small, large = (
        write_hard_book("plain", folder / f"{size}.json", Author(2 * size), size) for size in (2000, 20_000)
    )
    version, once, tenfold = in_turns(command("--version"), command("check", small), command("check", large))
    ratio("`check BOOK`, 2,000 entries", once, "`--version`", version, 8)
    ratio("The same on 20,000", tenfold, "2,000", once, 10)
    write_hard_workload("plain", folder / "many", chats=200)
    usage = ("usage", folder / "many" / "worlds" / "Atlas.json", "--json")
    replay = command("replay", write_hard_workload("plain", folder / "plain 10", 5001), "--json")
    ours, one_chat = in_turns(command(*usage), replay, runs=3)
    ratio("`usage` on 200 chats of 500 messages, per 2,500 replies", ours / 20, "`plain` at scale 10", one_chat, 1)
    memory("`usage`, with its child processes", 200, *usage)
    last = json.loads(python("-m", "lorebook_tui", "replay", long, "--json").stdout)["generations"][-1]["active"]
    by_key = next(entry["uid"] for entry in last if entry["reason"] == "key")
    absent = next(uid for uid in range(500) if all(entry["uid"] != uid for entry in last))
    for want, uid in (("in", absent), ("out", by_key)):
        suggest = command("suggest", long, f"Atlas/{uid}", "-m", -1, "--want", want)
        ours, once = in_turns(suggest, command("replay", long, "--json"))
        ratio(f"`suggest long --want {want}`", ours, "`replay`", once, 3)


def commands(long: Path, heavy: Path, longer: Path) -> None:
    replay, export = ("replay", long, "--json"), ("export", heavy, "-m", -1, "--source", "replayed")
    generations = json.loads(python("-m", "lorebook_tui", *replay).stdout)["generations"]
    answer = workloads.checksum([entry["uid"] for entry in generation["active"]] for generation in generations)
    if answer != (workloads.ACTIVATIONS, workloads.CHECKSUM):
        raise SystemExit(f"the replay of long differs from SillyTavern's: {answer}")
    on_long = whole_process("-m", "lorebook_tui", *replay)
    ours, bare = in_turns(on_long, whole_process("-c", BARE_PARSE, long))
    ratio("`replay long --json`", ours, "bare parse", bare, 20)
    memory("`replay long --json`", 150, *replay)
    for flags in (["--json"], []):
        ours, replaying = in_turns(command("read", long, *flags), on_long, runs=5)
        ratio(f"`read long {' '.join(flags)}`", ours, "`replay long --json`", replaying, 3)
    ours, once = in_turns(whole_process("-m", "lorebook_tui", "replay", longer, "--json"), on_long, runs=3)
    ratio("The same at scale 10", ours, "scale 1", once, 12)
    ours, bare = in_turns(whole_process("-m", "lorebook_tui", *export), whole_process("-c", BARE_PARSE, heavy))
    ratio("`export heavy -m -1 --source replayed`", ours, "bare parse", bare, 1.6)
    memory("`export heavy`", 100, *export)


def full_context(folder: Path) -> None:
    small, large = (workloads.write_full_context(folder / f"full {size}", size) for size in (16_000, 200_000))
    for flags in (["--json"], ["--prompt", "--json"]):
        ours, usual = in_turns(command("replay", large, *flags), command("replay", small, *flags), runs=5)
        ratio(f"`replay full {' '.join(flags)}` at 200,000 tokens", ours, "at 16,000", usual, 1.5)
    memory("`replay full --prompt --json`", 200, "replay", large, "--prompt", "--json")
    memory("`replay full --prompt`", 200, "replay", large, "--prompt")


def install(folder: Path, long: Path) -> None:
    once, tenfold = (played_workloads.write_install(folder / f"install {scale}", scale) for scale in (1, 10))
    usage = command("usage", once / "Book0.json", "--json")
    ours, replay = in_turns(usage, command("replay", long, "--json"), runs=5)
    ratio("`usage` of `install`'s global book", ours, "`replay long`", replay, 5)
    ratio("The same at scale 10", command("usage", tenfold / "Book0.json", "--json")(), "scale 1", ours, 12)
    memory("`usage` of one card's book at scale 10", 120, "usage", tenfold / "Book3.json", "--json")
    memory("`check FOLDER` at scale 10", 500, "check", tenfold.parent, "--json")
    parsing = ("-m", "benchmarks.search_probe", once.parent)
    ours, bare = in_turns(whole_process(*parsing, "marzipan"), whole_process(*parsing))
    ratio("Searching all of `install`'s chats", ours, "a bare parse", bare, 10)
    larger = whole_process("-m", "benchmarks.search_probe", tenfold.parent, "marzipan")
    ratio("The same at scale 10", larger(), "scale 1", ours, 12)
    peak = probe("search", tenfold.parent, "marzipan")
    row("The same at scale 10, peak memory", f"{peak:.0f} MB", "", "", "150 MB", peak <= 150)
    story = played_workloads.write_story(folder / "story")
    for name, book in (("`story`", story), ("`install`'s global book", once / "Book0.json")):
        ours, counting = in_turns(command("tune", book, "--json"), command("usage", book, "--json"), runs=3)
        ratio(f"`tune` of {name}", ours, "`usage`", counting, 6)
        memory("The same", 300, "tune", book, "--json")


def evidence(long: Path) -> None:
    recorded = played_workloads.with_records(long)
    generations = json.loads(python("-m", "lorebook_tui", "replay", recorded, "--json").stdout)["generations"]
    if any(each["basis"] != "recorded" or each.get("because") for each in generations):
        raise SystemExit("the records of long were not taken as they are")
    ours, without = in_turns(command("replay", recorded, "--json"), command("replay", long, "--json"), runs=11)
    ratio("`replay long` with the companion's records", ours, "without", without, 1.3)
    ours, without = in_turns(first_paint("list", played_workloads.with_backups(long)), first_paint("list", long))
    ratio("Opening `long` with 50 chat backups", ours, "without", without, 1.5)


def companion(folder: Path) -> None:
    if not (node := shutil.which("node")):
        return
    # Node takes the companion's files for modules only beside such a note.
    shutil.copytree(ROOT / "lorebook_tui" / "companion", folder / "companion")
    workloads.write_json(folder / "companion" / "package.json", {"type": "module"})
    probing = [node, str(ROOT / "benchmarks" / "companion_probe.mjs"), str(folder / "companion")]
    times = json.loads(subprocess.run(probing, capture_output=True, check=True).stdout)
    for work, taken in (
        ("The companion's look at a request of 100 KB", times["english"]["looking"]),
        ("A Chinese request of 190,000 characters is held back", times["chinese"]["heldBack"]),
    ):
        row(work, f"{taken:.1f} ms", "", "", "30 ms", taken <= 30)


def screens(long: Path, heavy: Path) -> None:
    bare, on_heavy, on_long = in_turns(first_paint("bare"), first_paint("snapshot", heavy), first_paint("list", long))
    ratio("Opening `heavy`, to the last snapshot", on_heavy, "bare Textual app", bare, 3)
    ratio("Opening `long`, to the message list", on_long, "bare Textual app", bare, 3)
    cards = played_workloads.write_downloads(long.parents[3] / "downloads")
    bare_again, on_cards = in_turns(first_paint("bare"), first_paint("folder", cards))
    ratio("Opening a folder of 2,000 cards", on_cards, "bare Textual app", bare_again, 3)
    for name, chat, opening in (("long", long, on_long), ("heavy", heavy, on_heavy)):
        keys = probe("screen", "keys", chat)
        reader = statistics.median(keys.pop("opening the reader"))
        ratio(f"Opening the reader in `{name}`", reader, "opening the chat", opening, 0.2)
        in_list = statistics.median(keys["list"])
        ratio(f"A key in the reader, `{name}`", statistics.median(keys["reader"]), "in the list", in_list, 1)
        rehearsal = statistics.median(keys["rehearsal"])
        ratio(f"A key in a rehearsal of 20 turns, `{name}`'s book", rehearsal, "in the list", in_list, 2)
        for where, times in keys.items():
            latency(f"Key to repaint, `{name}`, {where}", times)


def incremental(long: Path) -> None:
    times = probe("incremental", long)
    labels = {
        "typical": "What-if: sticky, median of 20 entries", "busiest": "What-if: sticky of the busiest entry",
        "new key": "What-if: a new key", "constant": "What-if: disabling a constant",
    }  # fmt: skip
    for name, label in labels.items():
        ratio(label, times[name], "cold replay", times["cold"], 0.5)
    ratio("Following one new exchange", times["follow"], "cold replay", times["cold"], 0.2)


def speed_ups(folder: Path, long: Path, heavy: Path) -> None:
    def switchable(*arguments: object) -> Callable[[], float]:
        return whole_process("-m", "benchmarks.memory_probe", *arguments)

    def replay(shape: str) -> Callable[[], float]:
        return switchable("replay", write_hard_workload(shape, folder / shape), "--json")

    def without(name: str, work: Callable[[], float]) -> float:
        os.environ[switches.VARIABLE] = name
        try:
            return work()
        finally:
            del os.environ[switches.VARIABLE]

    for name, what, work in (
        ("the timer memo", "`replay long`", switchable("replay", long, "--json")),
        ("idle gates left out", "`replay dice`", replay("dice")),
        ("dormant entries", "`replay dice`", replay("dice")),
        ("widening skips", "`replay minact`", replay("minact")),
        ("regex shortcuts", "`replay regex`", replay("regex")),
        ("preloading", "Opening `heavy`", first_paint("snapshot", heavy)),
        ("skipping repeats", "`export heavy`", switchable("export", heavy, "-m", -1)),
    ):
        on, off = in_turns(work, partial(without, name, work), runs=3 if name == "regex shortcuts" else 11)
        ratio(f"{what}, with {name}", on, "without", off, 0.9)


def main() -> None:
    # An installed package has its bytecode; a clone may not.
    compileall.compile_dir(ROOT / "lorebook_tui", quiet=1)
    parts = sys.argv[1:] or [
        "commands",
        "context",
        "hard",
        "books",
        "install",
        "evidence",
        "screens",
        "incremental",
        "speed-ups",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ |= {"LOREBOOK_TUI_CONFIG": scratch, "LOREBOOK_TUI_HISTORY": str(folder / "history")}
        long, heavy = (workloads.write_workload(shape, folder / shape) for shape in ("long", "heavy"))
        print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
        print("| Work | Measured | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
        if "commands" in parts:
            commands(long, heavy, workloads.write_workload("long", folder / "longer", scale=10))
        if "context" in parts:
            full_context(folder)
        if "hard" in parts:
            hard_books(folder)
        if "books" in parts:
            books(folder, long)
        if "install" in parts:
            install(folder, long)
        if "evidence" in parts:
            evidence(long)
            companion(folder)
        if "screens" in parts:
            screens(long, heavy)
        if "speed-ups" in parts:
            speed_ups(folder, long, heavy)
        if "incremental" in parts:
            incremental(long)


if __name__ == "__main__":
    main()
