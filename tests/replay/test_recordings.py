"""The replay against chats that were played in the real SillyTavern."""

import os

import pytest
from builders import RECORDINGS, ids, recording, replay_of, story_of, truth_of

from benchmarks import workloads
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.models.evidence import TABLES
from lorebook_tui.models.snapshot import recorded_id
from lorebook_tui.replay.timers.stored import entry_hash

EVERY_NAME = sorted(path.parent.name for path in RECORDINGS.glob("*/*/truth.json"))
NEED_TOKENIZERS = [name for name in EVERY_NAME if name.startswith("tokens-")]
NAMES = [
    name for name in EVERY_NAME if name not in NEED_TOKENIZERS and truth_of(name).get("expect", "lived") != "lived"
]
INSTALL = os.environ.get("LOREBOOK_TUI_SILLYTAVERN")


def kept_generations(truth):
    return [real for real in truth["generations"] if real["type"] != "continue" and not real.get("discarded")]


def test_all_recordings_are_here():
    assert len(EVERY_NAME) == 153


@pytest.mark.parametrize("name", NEED_TOKENIZERS)
def test_without_the_tokenizers_nothing_that_is_called_certain_is_wrong(cli, name):
    for ours, real in zip(
        cli("replay", recording(name), "--json").json["generations"], kept_generations(truth_of(name)), strict=True
    ):
        active, uncertain = ids(ours["active"]), ids(ours["uncertain"])
        assert all(entry in real["active"] for entry in active)
        assert all(entry in active + uncertain for entry in real["active"])


@pytest.mark.skipif(not INSTALL, reason="set LOREBOOK_TUI_SILLYTAVERN to an install of SillyTavern")
@pytest.mark.parametrize("name", NEED_TOKENIZERS)
def test_with_an_installs_tokenizers_the_budget_is_exact(cli, name):
    replay = cli("replay", recording(name), "--json", "--sillytavern", INSTALL).json
    real = [(real["active"], []) for real in kept_generations(truth_of(name))]
    assert [(ids(ours["active"]), ours["uncertain"]) for ours in replay["generations"]] == real


@pytest.mark.parametrize("name", NAMES)
def test_replay_agrees_with_sillytavern(cli, name):
    truth = truth_of(name)
    result = cli("replay", recording(name), "--json")
    replay = result.json
    assert result.err == ""
    verdicts = {"exact": ["match"], "flagged": ["differ"], "bounded": ["match", "unknown"]}
    assert replay["saved_timers"] in verdicts[truth["expect"]]
    for ours, real in zip(replay["generations"], kept_generations(truth), strict=True):
        assert (ours["message"], ours["swipe"]) == (real["message"], real["swipe"])
        assert ours["trackers"] == real.get("trackers", [])
        active, uncertain = ids(ours["active"]), ids(ours["uncertain"])
        if truth["expect"] == "exact":
            assert (active, uncertain) == (real["active"], [])
        elif truth["expect"] == "bounded":
            assert all(entry in real["active"] for entry in active)
            assert all(entry in active + uncertain for entry in real["active"])
            assert not any(entry in uncertain for entry in truth["certain"])


@pytest.mark.parametrize("name", [name for name in NAMES if truth_of(name)["expect"] == "exact"])
def test_timers_agree_after_every_generation(name):
    replay = replay_of(recording(name))
    for ours, real in zip(replay.generations, kept_generations(truth_of(name)), strict=True):
        for which, table in enumerate(TABLES):
            timers = {key: timer for key in ours.timers.from_now if (timer := ours.timers.slot(key).states[0][which])}
            assert real["timers"][table] == {
                key: {
                    "hash": entry_hash(timer.owner, replay.story.setup.wrapper),
                    "start": timer.start,
                    "end": timer.end,
                    "protected": timer.protected,
                }
                for key, timer in timers.items()
            }


@pytest.mark.parametrize("name", NAMES)
def test_every_entry_has_an_explanation_that_fits_the_replay(name):
    inspection = inspect(story_of(recording(name)))
    for generation in inspection.generations:
        for entry in inspection.story.entries.values():
            explanation = explain(inspection, generation, entry)
            assert (explanation.state == "active") == (entry in generation.active)
            assert explanation.sentences
            assert "None" not in explanation.text


@pytest.mark.parametrize("name", ["recap-sticky", "recap-no-constant", "recap-uid-collision", "recap-story"])
def test_tracker_rules_reproduce_what_the_extension_stored(cli, name):
    recorded = story_of(recording(name)).chat.snapshots
    for ours in cli("replay", recording(name), "--rules", "tracker", "--json").json["generations"]:
        stored = recorded.get((ours["message"], ours["swipe"]))
        assert ours["stored"] == (stored is not None)
        if stored:
            snapshot = stored.source.read()
            assert ids(ours["active"]) == ids(snapshot.active)
            assert {tuple(pair) for pair in ids(ours["inactive"])} == set(map(recorded_id, snapshot.inactive))


def test_rounds_left_count_down_and_renew(cli):
    generations = cli("replay", recording("recap-sticky"), "--rules", "tracker", "--json").json["generations"]
    left = [{entry["uid"]: entry["rounds_left"] for entry in generation["active"]} for generation in generations]
    assert [rounds.get(1) for rounds in left[:7]] == [3, 3, 2, 1, None, None, 3]
    assert all(rounds[0] is None for rounds in left)


def test_an_empty_send_counts_down_but_stores_nothing(cli):
    generations = cli("replay", recording("recap-swipes"), "--rules", "tracker", "--json").json["generations"]
    assert [generation["message"] for generation in generations if not generation["stored"]] == [9]


def test_the_long_workload_gives_sillytaverns_checksum(tmp_path):
    replay = replay_of(workloads.write_workload("long", tmp_path, scale=0.12))
    answer = workloads.checksum([entry.uid for entry in generation.active] for generation in replay.generations)
    assert answer == (workloads.ACTIVATIONS, workloads.CHECKSUM)
