"""What is said of an entry's future rests on what the gates declare, and never on a sample."""

import random
from dataclasses import replace

import pytest
from builders import entry, exchanges, story_of, user_folder

from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.scan import gates
from lorebook_tui.replay.scan.gates import GATES, Gate, Reads, Situation
from lorebook_tui.replay.truth import NO


def next_multiple(entry, clock):
    return clock + -clock % entry.group_weight


DECLARED = {
    "reads": Reads.LENGTH,
    "concerns": lambda timed: timed.entry.group_weight != 100,
    "next_opens": next_multiple,
}


@pytest.fixture(params=[{}, DECLARED], ids=["undeclared", "declared"])
def only_every(request, monkeypatch):
    """A trial rule: an entry can activate only when the chat's length is a multiple of its Group Weight."""

    def applies(timed, now):
        return timed.entry.group_weight != 100 and now.clock % timed.entry.group_weight

    monkeypatch.setitem(reasons.REASONS, "only_every", reasons.Reason("not its turn", sentence="It is not its turn."))
    monkeypatch.setitem(gates.STAGE, "only_every", gates.STAGE[reasons.DELAY])
    GATES.insert(5, Gate("only_every", applies, NO, True, {"groupWeight": 100}, **request.param))
    yield request.param
    del GATES[5]


@pytest.mark.parametrize(("every", "delay", "first"), [(6, 8, 12), (4, 6, 8), (4, 0, 4)])
def test_a_new_rule_is_right_in_every_answer(cli, tmp_path, only_every, every, delay, first):
    chat = user_folder(tmp_path, [entry(0, "zither", delay=delay, groupWeight=every)], exchanges(*["A zither."] * 8))
    generations = cli("replay", chat, "--json").json["generations"]
    assert next(each["message"] for each in generations if each["active"]) == first
    assert (f"at #{first}." if delay else "not its turn") in cli("why", chat, "Harbor/0", "-m", 2, "--json").json[
        "text"
    ]
    assert "cannot_fire" not in cli("check", chat, "--json").out
    assert "mistake" not in cli("tune", tmp_path / "worlds" / "Harbor.json", "--json").out
    assert "shut out" in cli("replay", chat, "--entry", "Harbor/0").out


def test_an_opening_beyond_the_chat_is_promised_only_if_it_is_declared(cli, tmp_path, only_every):
    chat = user_folder(tmp_path, [entry(0, "zither", delay=8, groupWeight=6)], exchanges("A zither."))
    assert ("about #12" if only_every else "unknown when") in cli("why", chat, "Harbor/0", "-m", 2, "--json").json[
        "text"
    ]


FIELDS = {
    "delay": [0, 0, 3, 9], "groupWeight": [100, 100, 2, 6], "triggers": [[], [], ["swipe"], ["normal"]],
    "delayUntilRecursion": [False, False, True, 2], "excludeRecursion": [False, True], "constant": [False, False, True],
    "probability": [100, 100, 100, 0], "scanDepth": [None, None, 0], "sticky": [0, 3], "cooldown": [0, 2],
    "disable": [False] * 5 + [True], "content": ["k0x k1x", "k2x k3x", "@@activate\nk1x", "@@dont_activate\nk1x"],
}  # fmt: skip


def random_replay(seed, folder):
    dice = random.Random(seed)
    entries = [
        entry(uid, f"k{uid % 4}x", **{name: dice.choice(own) for name, own in FIELDS.items()}) for uid in range(40)
    ]
    said = exchanges(*(f"k{dice.randrange(4)}x" for _ in range(12)))
    return Replay(story_of(user_folder(folder, entries, said, scan={"recursive": dice.random() < 0.7})))


@pytest.mark.parametrize("seed", range(8))
def test_no_entry_that_is_called_impossible_fires(tmp_path, only_every, seed):
    replay = random_replay(seed, tmp_path)
    context = replay.generations[-1].context
    can_recur = context.can_recur(with_other_books=False)
    outlooks = {each: context.outlook(each) for each in context.listed}
    impossible = {
        each for each, own in outlooks.items() if own.always_shut or own.obstacle(can_recur=can_recur, needs_keys=True)
    }
    fired = {each for generation in replay.generations for each in generation.active}
    assert impossible
    assert fired
    assert fired & impossible == set()


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.reason)
def test_a_gate_reads_only_what_it_declares(tmp_path, gate):
    changes = {
        Reads.TRIGGER: {"trigger": "swipe"},
        Reads.PASS: {"is_recursion_pass": True, "level": 5},
        Reads.LENGTH: {"message": 50, "clock": 50},
    }
    now = Situation(1, "normal", 1, True)
    others = [replace(now, **values) for reads, values in changes.items() if reads not in gate.reads]
    assert Reads.UNDECLARED not in gate.reads
    for item in random_replay(0, tmp_path).generations[-1].context.listed.values():
        answer = bool(gate.applies(item.free, now))
        assert [bool(gate.applies(item.free, other)) for other in others] == [answer] * len(others)
        assert gate.concerns(item.free) or not answer
