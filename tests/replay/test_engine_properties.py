"""Random books and chats, replayed by the engine and played out by the oracle."""

import os
import random
from collections import Counter

import pytest
from builders import active_uids, entry, replay_of, reply, user, user_folder, write_book, write_chat
from oracle import Oracle

from benchmarks.switches import switch_off
from lorebook_tui.analysis.across.effect import effect_between
from lorebook_tui.analysis.across.usage import BY, HIT, PULLS_IN, Usage
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.explain.why_in import deciding_hit
from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.what_if.changes import apply_changes, make_change
from lorebook_tui.loading.opening import Request, open_story
from lorebook_tui.models.entry import ENTRY_FIELDS
from lorebook_tui.models.planned_scan import Occasion
from lorebook_tui.replay.answers.guess import Guesses
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generator import trace_of
from lorebook_tui.replay.truth import NO, YES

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
    """Every row of the field table is drawn, so a new field is tested by itself. These need values of their own."""
    special = {
        "sticky": (0.4, [1, 3, 4, 7, 30]), "cooldown": (0.25, [1, 3, 4, 9]), "scanDepth": (0.15, [0, 1, 5]),
        "group": (0.25, ["a", "a", "b", "a, b"]), "groupOverride": (0.3 if dice else 1, [True]),
        "probability": (0.25, [0, 50, 50]) if dice else (0.05, [0]), "useProbability": (0.9, [True]),
        "triggers": (0.1, [["normal"], ["swipe"], ["quiet", "swipe"]]), "disable": (0.03, [True]),
        "characterFilter": (0.1, [{
            "isExclude": rng.random() < 0.5, "names": rng.choice([[], ["Mira"], ["Tobin"]]),
            "tags": rng.choice([[], ["t1"], ["t2"]]),
        }]),
        "key": (1, [rng.sample(KEYS, rng.choice([0, 1, 1, 1, 2, 2]))]), "keysecondary": (0.2, [rng.sample(KEYS, 2)]),
        "selective": (0.9, [True]), "selectiveLogic": (1, range(4)), "content": (1, [words(rng, 3)]),
        "order": (1, range(1, 6)), "delayUntilRecursion": (0.12, [1, 2, 3]),
    }  # fmt: skip
    usual = {"switch": [True, True, False], "number": [1, 3, 8], "list": [["bell"]], "": ["bell"]}
    options = {name: special.get(name, (0.14, usual[row.type.family])) for name, row in ENTRY_FIELDS.items()}
    return entry(uid, probability=100) | {
        name: rng.choice(values) for name, (chance, values) in options.items() if rng.random() < chance
    }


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


def test_most_of_what_is_called_uncertain_does_go_either_way(tmp_path):
    doubts = steady = 0
    for seed in range(40):
        entries, scan, messages = random_case(seed, dice=True)
        replay = replay_of(user_folder(tmp_path / str(seed), entries, messages, scan))
        plays = zip(*(play(replay, entries, scan, messages, roll) for roll in range(24)), strict=True)
        for generation, outcomes in zip(replay.generations, plays, strict=True):
            doubts += len(generation.uncertain)
            steady += sum(len({entry.uid in real for real in outcomes}) == 1 for entry in generation.uncertain)
    assert doubts > 100
    assert steady < 0.3 * doubts


@pytest.mark.parametrize(
    "name", ["the timer memo", "idle gates left out", "dormant entries", "widening skips", "regex shortcuts"]
)
def test_a_speed_up_gives_the_same_answers_as_doing_without(tmp_path, monkeypatch, name):
    def answers(chat):
        return [([e.uid for e in g.active], {e.uid for e in g.uncertain}) for g in replay_of(chat).generations]

    # With dice, knowing more of a regex can settle what would otherwise be left uncertain.
    cases = (random_case(seed, dice=name != "regex shortcuts") for seed in SEEDS)
    chats = [
        user_folder(tmp_path / str(n), entries, messages, scan) for n, (entries, scan, messages) in enumerate(cases)
    ]
    quick = list(map(answers, chats))
    switch_off(name, monkeypatch.setattr)
    assert list(map(answers, chats)) == quick


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_what_if_counts_the_cache_breaks_that_a_cold_replay_has(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=seed % 2 == 0)
    story = open_story(Request(user_folder(tmp_path, entries, messages, scan))).story
    inspection = inspect(story)
    for edited, (name, value) in zip(
        story.entries.values(), [("sticky", 5), ("position", 4), ("order", 9)], strict=False
    ):
        changes = [make_change(edited, name, value)]
        inspection, cold = inspect(story, changes, inspection, compare=True), Replay(apply_changes(story, changes))
        assert inspection.effect.new_breaks == effect_between(cold, cold).old_breaks


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_usage_counts_what_why_says(tmp_path, seed):
    entries, scan, messages = random_case(seed, dice=seed % 2 == 0)
    opened = open_story(Request(user_folder(tmp_path, entries, messages, scan)))
    inspection, usage, told = inspect(opened.story), Usage(), Counter()
    usage.count(inspection.replay, opened.install)
    for generation in inspection.replay.counted_replies().own:
        for each in generation.active:
            why = explain(inspection, generation, each)
            told[each.id, (BY, why.reason)] += 1
            hit = deciding_hit(inspection, generation, each) if why.reason in ("key", "recursion") else None
            if hit and hit.part and hit.part.entry:
                told[hit.part.entry.id, (PULLS_IN, each.id)] += 1
            elif hit and hit.span and hit.term.is_local and why.reason == "key":
                assert usage.of(each.id)[HIT, hit.key]
    counted = {(own, figure): times for own, figures in usage.figures.items() for figure, times in figures.items()}
    assert {key: times for key, times in counted.items() if key[1][0] in (BY, PULLS_IN)} == told


def test_a_changed_trigger_is_not_reused(tmp_path):
    replay = replay_of(user_folder(tmp_path, [entry(0, constant=True, triggers=["normal"])], [user("On."), reply()]))
    story = replay.story.with_scans(lambda scan: scan._replace(occasion=Occasion("swipe")), replay.story.setup)
    assert (active_uids(replay), active_uids(Replay(story, replay))) == ([[0]], [[]])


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
    entries, scan, messages = random_case(seed, dice=seed % 8 == 0)
    replay = replay_of(user_folder(tmp_path, entries, messages, scan))
    for generation in replay.generations:
        decisions = trace_of(generation).decisions
        assert len(decisions) == len(entries)
        assert {entry for entry, made in decisions.items() if made.truth != NO} == {
            *generation.active,
            *generation.uncertain,
        }
        if not generation.uncertain and not generation.timers_before.has_doubt:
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
