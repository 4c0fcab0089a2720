"""Any mutated input gives a result or one of our own errors."""

import json
import os
import random
import shutil

import pytest
from builders import png, recording, write
from test_book_files import CARD, SHAPES

from lorebook_tui.loading.books.cards import read_container

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "120")))
BATCHES = [SEEDS[start : start + 20] for start in SEEDS[::20]]
ORIGINALS = ["recap-swipes", "group-chat", "ztracker-2-defaults", "regex-scripts", "mix-003", "many-books"]
ODD_VALUES = [
    None, True, False, 0, -1, 2.5, 1e308, -1e18, 10**30, "", " ", "3", "\ud83d", "\0", "/(/", "{{x}}", "../x",
    [], [None], [[]], [{}], {}, {"0": None}, {"message": 1},
]  # fmt: skip


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        at, length = rng.randrange(len(data) + 1), rng.randint(1, 30)
        data = rng.choice([data[:at], data[:at] + data[at + length :], data[:at] + rng.randbytes(length) + data[at:]])
    return data


def mutate_values(value, rng, rate):
    if rng.random() < rate:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mutate_values(item, rng, rate) for key, item in value.items() if rng.random() > rate / 2}
    return [mutate_values(item, rng, rate) for item in value] if isinstance(value, list) else value


def mutate(path, rng):
    data, rate = path.read_bytes(), rng.choice([0.01, 0.05, 0.15])
    if rng.random() < 0.3 or path.suffix == ".charx":
        write(path, mutate_bytes(data, rng))
    elif path.suffix == ".png":
        write(path, png(chara=mutate_values(read_container(path), rng, rate)))
    else:
        records = data.split(b"\n") if path.suffix == ".jsonl" else [data]
        write(path, "\n".join(json.dumps(mutate_values(json.loads(line), rng, rate)) for line in records).encode())


def succeeds(cli, *arguments):
    """Anything but a result or a refusal fails the test."""
    result = cli(*arguments)
    assert result.refusal() if result.status == 2 else result.status in (0, 1) and result.out
    return result.status != 2


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
@pytest.mark.parametrize("what", ["user folder", "lorebook"])
def test_mutated_files_give_a_result_or_a_refusal_and_often_a_result(cli, tmp_path, what, seeds):
    run = on_a_mutated_user_folder if what == "user folder" else on_a_mutated_lorebook
    outcomes = [run(cli, tmp_path / str(seed), seed) for seed in seeds]
    assert all(sum(of_one_command) >= len(seeds) // 5 for of_one_command in zip(*outcomes, strict=True))


def on_a_mutated_user_folder(cli, tmp_path, seed):
    rng = random.Random(seed)
    original = recording(ORIGINALS[seed % len(ORIGINALS)])
    root = next(parent for parent in original.parents if (parent / "truth.json").exists())
    folder = shutil.copytree(root, tmp_path / "user", ignore=shutil.ignore_patterns("truth.json"))
    for path in rng.sample(sorted(path for path in folder.rglob("*") if path.is_file()), 3):
        mutate(path, rng)
    chat = folder / original.relative_to(root)
    return [
        succeeds(cli, "replay", chat, "--rules", rng.choice(["sillytavern", "auto-recap"])),
        succeeds(cli, "check", chat),
        succeeds(cli, "export", chat, "-m", -1, *rng.choice([[], ["--no-text"], ["--source", "replayed"]])),
        succeeds(cli, "why", chat, f"Harbor/{rng.randrange(4)}", "-m", -1),
        succeeds(cli, "trackers", chat, "-m", -1),
    ]


def on_a_mutated_lorebook(cli, tmp_path, seed):
    name = list(SHAPES)[seed % len(SHAPES)]
    book = write(tmp_path / name, png(chara=CARD) if name.endswith("png") else SHAPES[name])
    mutate(book, random.Random(seed))
    return [succeeds(cli, "export", recording("delay"), "-m", -1, "--lorebook", book)]
