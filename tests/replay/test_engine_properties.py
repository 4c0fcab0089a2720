"""Random books and chats, replayed by the engine and played out by the oracle."""

import os
import random

import pytest
from builders import active_uids, entry, replay_of, reply, user, user_folder, write_book, write_chat
from oracle import Oracle

from lorebook_tui.loading.opening import Request, open_story
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generator import trace_of
from lorebook_tui.replay.guess import Guesses
from lorebook_tui.replay.truth import YES

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "120")))
WORDS = ["bell", "reef", "gull", "fog", "tide", "net", "map", "ship", "crab", "rope", "salt", "oar"]
KEYS = [
    *WORDS,
    *WORDS,
    "Bell",
    "/bells?/",
    "/fog.tide/",
    "/gull$/",
    "/(?<!reef )net/",
    "/map\\n.ship/",
    "/.rope/",
    "/salt\\s+oar/",
    "/crab\\W+net/",
    "/(?=.*fog)(?=.*net)/",
    "/(?=[\\s\\S]*reef)map/",
    "/(?<=salt )(?!oar)\\w+/",
    "/(?<!\\s)tide\\s/",
]


def words(rng, most):
    return " ".join(rng.choices([*WORDS, "and", "so", "the", "Bell", "boar", "Maps"], k=rng.randint(0, most)))


def random_entry(rng, uid, dice):
    options = {
        "constant": (0.1, [True]), "sticky": (0.4, [1, 3, 4, 7, 30]), "cooldown": (0.25, [1, 3, 4, 9]),
        "delay": (0.1, [3, 8]), "scanDepth": (0.15, [0, 1, 5]), "delayUntilRecursion": (0.12, [1, 2, 3]),
        "excludeRecursion": (0.1, [True]), "preventRecursion": (0.15, [True]), "ignoreBudget": (0.1, [True]),
        "group": (0.25, ["a", "a", "b", "a, b"]), "groupOverride": (0.3 if dice else 1, [True]),
        "probability": (0.25, [0, 50, 50]) if dice else (0.05, [0]),
        "triggers": (0.1, [["normal"], ["swipe"], ["quiet", "swipe"]]),
        "caseSensitive": (0.15, [True, False]), "matchWholeWords": (0.15, [True, False]),
        "characterFilter": (0.1, [{
            "isExclude": rng.random() < 0.5, "names": rng.choice([[], ["Mira"], ["Tobin"]]),
            "tags": rng.choice([[], ["t1"], ["t2"]]),
        }]),
        "keysecondary": (0.2, [rng.sample(KEYS, 2)]),
    }  # fmt: skip
    fields = {name: rng.choice(values) for name, (chance, values) in options.items() if rng.random() < chance}
    return entry(
        uid, *rng.sample(KEYS, rng.choice([0, 1, 1, 1, 2, 2])), content=words(rng, 3), order=rng.randint(1, 5),
        selective=True, selectiveLogic=rng.randrange(4), useProbability="probability" in fields, **fields,
    )  # fmt: skip


def random_case(seed, dice):
    rng = random.Random(seed)
    entries = [random_entry(rng, uid, dice) for uid in range(rng.randint(3, 14))]
    scan = {
        "depth": rng.choice([0, 1, 2, 2, 3]), "recursive": rng.random() < 0.8, "include_names": False,
        "budget_cap": rng.choice([8, 14, 22, 999, 999]), "min_activations": rng.choice([0, 0, 0, 2, 5, 12]),
        "min_activations_depth_max": rng.choice([0, 4]), "max_recursion_steps": rng.choice([0, 0, 0, 2, 4]),
        "use_group_scoring": rng.random() < 0.3, "case_sensitive": rng.random() < 0.3,
        "match_whole_words": rng.random() < 0.7,
    }  # fmt: skip
    messages = [reply("so")]
    for _ in range(rng.randint(4, 16)):
        if rng.random() < 0.85:
            messages.append(user(words(rng, 3)))
        text = words(rng, 2)
        messages.append(reply(text, swipes=[text] * rng.choice([1, 1, 1, 3])))
    return entries, scan, messages


def play(replay, entries, scan, messages, seed):
    oracle = Oracle(entries, scan, random.Random(seed))
    return [
        oracle.generate([m["mes"] for m in messages[:number]], "swipe" if swipe else "normal")
        for number, swipe in replay.by_turn
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_without_dice_the_replay_is_exact(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=False)
    replay = replay_of(user_folder(tmp_path, entries, messages, scan))
    assert active_uids(replay) == play(replay, entries, scan, messages, seed)
    assert not any(generation.uncertain for generation in replay.generations)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_called_certain_holds_for_every_roll(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=True)
    replay = replay_of(user_folder(tmp_path, entries, messages, scan))
    for roll in range(8):
        for generation, real in zip(replay.generations, play(replay, entries, scan, messages, roll), strict=True):
            sure = {entry.uid for entry in generation.active}
            assert sure <= set(real) <= sure | {entry.uid for entry in generation.uncertain}, generation.turn


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_best_guess_is_one_of_the_outcomes_that_the_replay_allows(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=True)
    replay = replay_of(user_folder(tmp_path, entries, messages, scan))
    guesses = Guesses(replay)
    for generation in replay.generations:
        guessed = guesses.generation(generation)
        assert not guessed.uncertain
        assert set(generation.active) <= set(guessed.active) <= {*generation.active, *generation.uncertain}


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_traced_scan_decides_as_the_replay_did(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=False)
    replay = replay_of(user_folder(tmp_path, entries, messages, scan))
    for generation in replay.generations:
        decisions = trace_of(generation).decisions
        assert len(decisions) == len(entries)
        assert {entry: made.reason for entry, made in decisions.items() if made.truth == YES} == generation.active


@pytest.mark.parametrize("seed", SEEDS)
def test_reusing_an_earlier_replay_changes_no_answer(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=seed % 2 == 0)
    chat = user_folder(tmp_path, entries, messages, scan)
    opened = open_story(Request(chat))
    replay = Replay(opened.story)
    rng = random.Random(seed)
    for step in range(4):
        uid = rng.randrange(len(entries))
        if rng.random() < 0.6:
            entries[uid] = random_entry(rng, uid, dice=False)
            changed = write_book(tmp_path / "worlds" / "Harbor.json", entries)
        else:
            messages[rng.choice([-2, 1])] = user(words(rng, 3))
            messages += [user(words(rng, 3)), reply()]
            changed = write_chat(chat, messages, world_info="Harbor")
        os.utime(changed, (step, step))
        opened = open_story(Request(chat), opened)
        replay, cold = Replay(opened.story, replay), replay_of(chat)
        assert active_uids(replay) == active_uids(cold)
        assert [{e.uid for e in g.uncertain} for g in replay.generations] == [
            {e.uid for e in g.uncertain} for g in cold.generations
        ]
