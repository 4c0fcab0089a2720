import json
import os
import random
from dataclasses import replace

import pytest
from builders import RECORDINGS, doubts, entry, exchanges, recording, replay_of, story_of, user_folder

from lorebook_tui.replay.text.macros import Expansion, Macros

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "120")))
WORDS = ["bell", "reef", "gull", "fog", "tide"]


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    card = {"description": "{{char}} is a pilot.", "first_mes": "Ahoy."}
    return story_of(
        user_folder(tmp_path_factory.mktemp("user"), [], [], card=card, metadata={"variables": {"a": "fog"}})
    ).setup


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ USER }} <bot> {{notChar}} {{charFirstMessage}}", "Wren Mira Wren Ahoy."),
        ("{{charDescription}}", "Mira is a pilot."),
        ("a{{// no {{user}} }}b{{//}}c{{///}}d{{noop}}{{space}}e\n{{trim}}\nf", "abd ef"),
        ("{{if description}} a {{if !personality}}b{{else}}c{{/if}}{{else}}d{{/if}}", "a b"),
        ("{{if OFF}}a{{/if}}{{if::0::b}}{{if::{{user}}::c}}", "c"),
        ("{{setvar::x::{{char}}}}{{getvar::x}}{{.y = 1}}{{.y}}", "Mira1"),
        ("{{usr}} {{odd {{user}}}} {{ }} {{if a}} }} {{", "{{usr}} {{odd Wren}} {{ }} {{if a}} }} {{"),
        ("{{{user}}}", "{Wren}"),
    ],
)
def test_what_the_files_settle(setup, text, expected):
    assert Macros(setup).expand(text) == Expansion(expected)


def test_a_variable_is_known_for_the_next_reply_alone(setup):
    assert "fog" in Macros(setup).expand("{{.a}}").unknown
    assert Macros(replace(setup, variables_are_current=True)).expand("{{.a}}") == Expansion("fog")
    assert Macros(setup, is_guessing=True).expand("{{if .a}}yes{{else}}no{{/if}}").text == "yes"


def test_blocks_need_the_newer_engine(setup):
    text = "{{if 0}}a{{else}}b{{/if}} {{.a}}"
    assert Macros(replace(setup, has_macro_blocks=False)).expand(text).text == text


def test_a_value_that_another_entry_sets_makes_what_it_reaches_uncertain(tmp_path):
    entries = [
        entry(0, "x", content="{{setvar::at::reef}}"),
        entry(1, constant=True, content="{{getvar::at}}"),
        entry(2, "reef"),
        entry(3, "gull"),
    ]
    assert doubts(replay_of(user_folder(tmp_path, entries, exchanges("On."))).generations[0]) == {2: "macro"}


def random_text(rng, depth):
    """A text, and a function that gives what it becomes for given dice."""
    kind = rng.choice(["word", "pair", "if", "random", "comment"]) if depth else "word"
    if kind == "word":
        word = rng.choice(WORDS)
        return word, lambda dice: word
    (one, first), (other, second) = random_text(rng, depth - 1), random_text(rng, depth - 1)
    return {
        "pair": (f"{one} {other}", lambda dice: f"{first(dice)} {second(dice)}"),
        "if": (f"{{{{if .a}}}}{one}{{{{else}}}}{other}{{{{/if}}}}", lambda dice: dice.choice([first, second])(dice)),
        "random": (f"{{{{random::{one}::{other}}}}}", lambda dice: dice.choice([first, second])(dice)),
        "comment": (f"{{{{//}}}}{one}{{{{///}}}}{other}", second),
    }[kind]


def test_every_outcome_lies_between_what_is_sure_and_what_is_possible(setup):
    gaps = 0
    for seed in SEEDS:
        text, outcome = random_text(random.Random(seed), 4)
        sure, unknown, *_ = Macros(setup).expand(text)
        gaps += bool(unknown)
        for roll in range(6):
            real = set(outcome(random.Random(roll)).split())
            assert set(sure.split()) <= real <= set(" ".join((sure, *unknown)).split()), text
    assert gaps > len(SEEDS) // 4


def test_any_jumble_expands_and_a_guess_leaves_no_gap(setup):
    pieces = [
        "{{",
        "}}",
        "{",
        "::",
        "if ",
        "/if",
        "else",
        "//",
        "///",
        ".a",
        "!",
        "=",
        "setvar",
        "random",
        " ",
        "x",
        "trim",
        "reverse",
    ]
    pieces += ["\ufdd0", "{{if .a}}", "{{/if}}", "{{if }}", "{{.a"]
    for seed in range(len(SEEDS) * 20):
        text = "".join(random.Random(seed).choices(pieces, k=12))
        assert isinstance(Macros(setup).expand(text).text, str)
        assert Macros(setup, is_guessing=True).expand(text).unknown == ()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{{reverse::" * 500 + "x" + "}}" * 500, "deeper than the limit of 32"),
        ("{{if 1}}" * 500 + "x" + "{{/if}}" * 500, "deeper than the limit of 32"),
        ("{{setvar::a::xx}}" + "{{setvar::a::{{getvar::a}}{{getvar::a}}}}" * 40, "more than the limit of 2,000,000"),
    ],
    ids=range(3),
)
def test_past_a_limit_the_entry_is_named(cli, tmp_path, content, words):
    chat = user_folder(tmp_path, [entry(0, content=content, constant=True)], exchanges("On."))
    (finding,) = (each for each in cli("check", chat, "--json").json["findings"] if each["code"] == "macro_limit")
    assert (finding["uid"], words in finding["text"]) == (0, True)


def test_the_shortcut_for_names_gives_what_the_rules_give(setup):
    rng, macros = random.Random(1), Macros(setup)
    pieces = ["{{user}}", "{{char}}", "{{Char}}", "{", "}", "\\", "<", "BOT>", "a ", "\n"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=4))
        assert macros.expand(text) == macros.evaluate(text), text


def test_odd_spellings_expand_as_they_did_in_sillytavern_or_are_uncertain():
    really = json.loads((RECORDINGS / "gaps" / "macro-syntax" / "expanded.json").read_bytes())
    context = replay_of(recording("macro-syntax")).generations[0].context
    parts = {str(each.uid): context.text_of(each).part for each in context.listed}
    assert {uid: part.segment.text for uid, part in parts.items() if not part.possible}.items() <= really.items()
    assert sum(bool(part.possible) for part in parts.values()) <= 7


def test_a_key_across_a_macro_is_uncertain_and_no_other(tmp_path):
    keys = ["Weather: rain", "Weather: snow", "Dice=2", "Place: reef", "reef", "/Stage [2-9]/", "bell"]
    content = "Weather: {{random::rain::sun}}. Dice={{roll:1d2}}. Place: {{getvar::place}}. Stage {{incvar::n}}."
    entries = [entry(9, constant=True, content=content), *(entry(uid, key) for uid, key in enumerate(keys))]
    (generation,) = replay_of(user_folder(tmp_path, entries, exchanges("On."))).generations
    assert sorted(keys[uid] for uid in doubts(generation)) == [
        "/Stage [2-9]/",
        "Dice=2",
        "Place: reef",
        "Weather: rain",
    ]
