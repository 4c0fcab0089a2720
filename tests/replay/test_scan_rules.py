"""Rules that no recording covers."""

import random

import pytest
from builders import active_uids, doubts, entry, exchanges, replay_of, reply, story_of, user, user_folder

from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.views.prompt import budget_rows
from lorebook_tui.analysis.what_if.assignments import parse_change
from lorebook_tui.models.entry import split_directives
from lorebook_tui.models.javascript import stringify
from lorebook_tui.replay.regex.pattern import Pattern
from lorebook_tui.replay.regex.sandbox import SANDBOX
from lorebook_tui.replay.regex.shape import most_steps, shape_of
from lorebook_tui.replay.regex.worker import compiled, find

DICE = {"useProbability": True, "probability": 50}


@pytest.mark.parametrize(
    ("key", "text", "is_found"),
    [
        ("/a.b/", "a😀b", False), ("/a..b/", "a😀b", True), ("/a.b/u", "a😀b", True), ("/\\uD83D/", "😀", True),
        ("/bell/y", "bell", False), ("/.Wren/y", "bell", True), ("/bell/ii", "bell", False),
        ("/bell/x", "/bell/x", True),
        ("/σ/i", "Σ ς", True), ("/x\\n\\x01Mira/", "x", True), ("/^Wren/", "x", False), ("/^\\x01Mira/m", "x", True),
        ("x\n\x01mira", "x", True), ("{{USER}}: x", "x", True), ("<BOT>", "x", True), ("{{noop}}", "x", False),
    ],
)  # fmt: skip
def test_keys(tmp_path, key, text, is_found):
    assert active_uids(replay_of(user_folder(tmp_path, [entry(0, key)], exchanges(text)))) == [[0] * is_found]


def test_shortcuts_around_a_regex_never_change_its_answer():
    rng = random.Random(5)
    atoms = [
        "a",
        "b",
        "ab",
        "A",
        ".",
        "\\b",
        "\\w",
        "\\W",
        "\\s",
        "[^a]",
        "[ab]",
        "^",
        "$",
        "\\n",
        "(a|bb)",
        "(?!b)",
        "(?<=a)",
        "(|b)",
    ]
    for _ in range(1500):
        pieces = [rng.choice(atoms) for _ in range(rng.randint(1, 4))]
        source = "".join(
            piece + (rng.choice(["", "", "?", "{2}", "{0,2}"]) if piece[-1] in "abA.]w" and piece != "\\b" else "")
            for piece in pieces
        )
        flags = rng.choice(["", "i", "m", "s"])
        pattern, regex = Pattern(source, flags, []), compiled(source, flags)
        texts = ["".join(rng.choices("abA ", k=rng.randint(0, 4))) for _ in range(2)]
        whole = "\x01" + "\n\x01".join(texts)
        assert (pattern.search(whole) is None) == (regex.find(whole) is None), source
        if pattern.shape.is_local:
            assert any(map(regex.find, texts)) == (regex.find(whole) is not None), source


def test_a_runaway_regex_is_cut_off_once(tmp_path, monkeypatch):
    answers = []
    real = SANDBOX.find
    monkeypatch.setattr(SANDBOX, "find", lambda *request: answers.append(real(*request)) or answers[-1])
    entries = [entry(0, "/(a+)+$/"), entry(1, "/tur+n \\d+/")]
    replay = replay_of(user_folder(tmp_path, entries, exchanges(*(f"turn {n} {'a' * 40}!" for n in range(6)))))
    assert answers.count(None) == 1
    assert [doubts(generation) for generation in replay.generations] == [{0: "regex_timeout"}] * 6
    assert active_uids(replay) == [[1]] * 6


def test_dice_on_a_long_chat_keep_a_bounded_state(tmp_path):
    entries = [entry(uid, "bell", sticky=400, cooldown=30, **DICE) for uid in range(3)] + [entry(9, "bell", sticky=3)]
    replay = replay_of(user_folder(tmp_path, entries, exchanges(*["A bell."] * 300)))
    assert (
        max(len(slot.states) for generation in replay.generations for slot in generation.timers.from_now.values()) <= 6
    )
    assert active_uids(replay) == [[9]] * 300


def test_an_entry_with_uncertain_timers_is_certain_when_its_key_is_there(tmp_path):
    entries = [
        entry(0, "bell", content="Orlo.", **DICE),
        entry(1, "Orlo", content="Petrel.", sticky=9),
        entry(2, "Petrel"),
    ]
    replay = replay_of(user_folder(tmp_path, entries, exchanges("A bell.", "On.", "Orlo!")))
    assert [doubts(generation).get(1) for generation in replay.generations] == ["depends", "depends", None]
    assert active_uids(replay)[2] == [1, 2]


@pytest.mark.parametrize(("cap", "active", "uncertain"), [(400, [0, 1], []), (110, [0], [1]), (20, [], [])])
def test_an_unknown_tokenizer_is_uncertain_only_near_the_budget(tmp_path, cap, active, uncertain):
    entries = [entry(uid, constant=True, content="the old sea " * 15) for uid in (0, 1)]
    chat = user_folder(tmp_path, entries, exchanges("On."), {"budget_cap": cap}, {"power_user": {"tokenizer": 99}})
    replay = replay_of(chat)
    assert (active_uids(replay), doubts(replay.generations[0])) == ([active], dict.fromkeys(uncertain, "budget"))


def test_only_the_words_of_a_random_macro_are_uncertain(tmp_path):
    entries = [entry(0, constant=True, content="Orlo in {{random::fog::rain}} at {{time}}.")]
    entries += [entry(1, "Orlo"), entry(2, "fog"), entry(3, "whale")]
    replay = replay_of(user_folder(tmp_path, entries, exchanges("On.")))
    assert (active_uids(replay), doubts(replay.generations[0])) == ([[0, 1]], {2: "macro"})


def test_a_macro_inside_a_word_makes_the_whole_word_uncertain(tmp_path):
    entries = [entry(0, constant=True, content="A cave{{random::rn::man}} on {{weekday}}. {{mesExamples}}")]
    entries += [entry(uid, key) for uid, key in enumerate(["cavern", "Friday", "dragon", "cave", "weekday"], 1)]
    replay = replay_of(user_folder(tmp_path, entries, exchanges("On."), card={"mes_example": "A dragon!"}))
    assert (active_uids(replay), list(doubts(replay.generations[0]))) == ([[0, 3]], [1, 2])


def test_an_unrelated_roll_leaves_a_regex_that_spans_lines_certain(tmp_path):
    entries = [entry(0, constant=True, content="Rain.", **DICE), entry(1, constant=True, content="A red tower.")]
    entries += [entry(2, "/old\\s+mill/"), entry(3, "/red\\s+tower/")]
    replay = replay_of(user_folder(tmp_path, entries, exchanges("The old man at the mill.")))
    assert (active_uids(replay), list(doubts(replay.generations[0]))) == ([[1, 3]], [0])


def test_a_draw_is_sure_to_have_a_winner(tmp_path):
    entries = [entry(uid, "bell", group="g", content="Orlo.") for uid in (0, 1)]
    entries += [entry(2, "Orlo", group="g"), entry(3, "Hello"), entry(4, "bell", delayUntilRecursion=True)]
    replay = replay_of(user_folder(tmp_path, entries, exchanges("A bell."), {"depth": 1, "min_activations": 2}))
    assert (active_uids(replay), doubts(replay.generations[0])) == ([[4]], {0: "group", 1: "group"})


def test_the_text_zero_is_a_sticky_that_is_set(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell", sticky="0", cooldown=3)], exchanges(*["A bell."] * 4))
    assert active_uids(replay_of(chat)) == [[0], [], [], [0]]


def test_entries_with_one_uid_are_activated_once(tmp_path):
    entries = [entry(0, "bell", content="Orlo."), entry(0, "Orlo", content="Petrel."), entry(1, "Petrel")]
    assert active_uids(replay_of(user_folder(tmp_path, entries, exchanges("A bell.")))) == [[0]]


@pytest.mark.parametrize(("excludes", "expected"), [(False, [0]), (True, [1])])
def test_tag_filters(tmp_path, excludes, expected):
    entries = [
        entry(uid, constant=True, characterFilter={"tags": [tag], "isExclude": excludes})
        for uid, tag in enumerate("78")
    ]
    chat = user_folder(tmp_path, entries, exchanges("On."), settings={"tag_map": {"Mira.png": ["7"]}})
    assert active_uids(replay_of(chat)) == [expected]


def test_hidden_messages_can_be_skipped(tmp_path):
    story = story_of(user_folder(tmp_path, [entry(0, "bell")], [reply(), user("A bell.", is_system=True), reply()]))
    assert active_uids(inspect(story).replay) == [[0]]
    assert active_uids(inspect(story, [parse_change("hidden=skip", story)]).replay) == [[]]


@pytest.mark.parametrize(("position", "expected"), [(0, [1]), (1, [0, 1])])
def test_a_cards_own_note(tmp_path, position, expected):
    note = {"allowWIScan": True, "chara": [{"name": "Mira", "prompt": "Fog.", "useChara": True, "position": position}]}
    chat = user_folder(
        tmp_path, [entry(0, "storm"), entry(1, "fog")], exchanges("On."),
        settings={"extension_settings": {"note": note}}, metadata={"note_prompt": "Storm."},
    )  # fmt: skip
    assert active_uids(replay_of(chat)) == [expected]


@pytest.mark.parametrize(
    ("script", "key"),
    [
        ({"findRegex": "/(?<it>b.ll)/", "replaceString": "<$<it>|{{match}}|$9>", "trimStrings": ["l"]}, "<be|be|>"),
        ({"findRegex": "{{user}}", "replaceString": "{{char}} sings", "substituteRegex": 1}, "for Mira sings"),
        ({"findRegex": "/./g", "replaceString": "$0"}, "😀 bell"),
    ],
)
@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_cards_regex_scripts(tmp_path, script, key, is_allowed):
    card = {"extensions": {"regex_scripts": [{"promptOnly": True, "placement": [1], **script}]}}
    settings = {"extension_settings": {"character_allowed_regex": ["Mira.png"] * is_allowed}}
    text = "A 😀 bell for Wren."
    chat = user_folder(tmp_path, [entry(0, key)], exchanges(text), settings=settings, card=card)
    assert active_uids(replay_of(chat)) == [[0] * (is_allowed or key in text)]


@pytest.mark.parametrize(
    ("api", "injection", "clock", "key"),
    [
        ("openai", {}, 3, "undefined: Tracker:"),
        ("openai", {"snapshotHeader": "Scene:", "embedAsCharacter": True}, 3, "Scene: ```json"),
        ("openai", {"transformPreset": "minimal"}, 3, "place: pier"),
        ("textgenerationwebui", {"embedRole": "assistant"}, 2, "Hello.\n\nTracker:"),
    ],
)
def test_ztracker_2_options(tmp_path, api, injection, clock, key):
    tracked = reply("Hello.", extra={"zTracker": {"byId": {"scene": {"value": {"place": "pier"}}}}})
    modules = [{"id": "scene", "enabled": True, "injection": injection}]
    settings = {"main_api": api, "extension_settings": {"zTracker": {"modules": modules}}}
    replay = replay_of(user_folder(tmp_path, [entry(0, key)], [tracked, user("On."), reply()], settings=settings))
    assert (replay.generations[0].clock, active_uids(replay)) == (clock, [[0]])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("@@activate\nText", (("@@activate",), "Text")),
        ("@@activate", (("@@activate",), "@@activate")),
        ("@@@activate\nText", ((), "Text")),
        ("@@odd\n@@@dont_activate\nText\n@@activate", (("@@dont_activate",), "Text\n@@activate")),
    ],
)
def test_directives(content, expected):
    assert split_directives(content) == expected


def test_json_is_written_as_javascript_writes_it():
    value = {"b": [1.0, 1e21, 1.5e-7, 0.00001, 2**60], "2": "é\ud83d\n", "1": {}}
    assert stringify(value) == '{"1":{},"2":"é\\ud83d\\n","b":[1,1e+21,1.5e-7,0.00001,1152921504606847000]}'


def test_the_budget_and_prompt_views(tmp_path):
    fields = [
        {"position": 4, "depth": 0}, {"position": 1}, {"position": 0}, {"position": 0}, {"position": 2},
        {"position": 7, "outletName": "side"}, {"content": "x" * 99}, {}, {"content": "", "ignoreBudget": True},
    ]  # fmt: skip
    entries = [entry(uid, constant=True, order=100 - uid, **own) for uid, own in enumerate(fields)]
    chat = user_folder(tmp_path, entries, exchanges("On."), {"budget_cap": 30}, metadata={"note_interval": 5})
    inspection = inspect(story_of(chat))
    (generation,) = inspection.generations
    assert [(row.total and row.total[0], row.outcome) for row in budget_rows(inspection, generation)[5:8]] == [
        (15, "in"), (45, "OVERFLOW"), (None, "behind the overflow"),
    ]  # fmt: skip
    outline = inspection.outline(generation)
    assert [each.uid for each in outline.in_order(outline.sent)] == [3, 2, 1, 0]
    assert {each.uid: drop.label for each, drop in outline.dropped.items()} == {
        4: "note not due", 5: "outlet unused", 8: "empty",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("source", "is_bounded"),
    [
        (r"\bold\s+mill\w*", True),
        (r"<think>[\s\S]*?</think>", True),
        (r"(a+)+$", False),
        (r"(a|aa)*b", False),
        (r".*.*.*.*x", False),
    ],
)
def test_only_a_regex_with_few_ways_to_fail_runs_in_this_process(source, is_bounded):
    assert (most_steps(source, "", 2000) < 1e9) == is_bounded


def test_what_a_lookahead_wants_must_be_in_the_text():
    shape = shape_of(r"(?=.*\bmill\b)(?=.*door)(?!.*barn)", "is")
    assert [shape.allows(text) for text in ("Door of the mill", "the mill", "a barn door")] == [True, False, False]


def test_trying_only_at_line_starts_finds_the_same_match():
    rng = random.Random(11)
    starts = [".*", ".*?", ".+", ".{2,}", r"[\s\S]*", ".?", "a*", "(.*)", "(?:a|.*)", ""]
    ends = ["a", r"\bb", "(a|b)", r"(\w)\1", "b$", "a|b", "(?<=a)b", ""]
    wrappers = ["(?={})", "(?={})", "(?={})?", "(?!{})", "(?<={})", "{}"]
    guarded = 0
    for _ in range(3000):
        pieces = [rng.choice(wrappers).format(rng.choice(starts) + rng.choice(ends)) for _ in range(rng.randint(1, 2))]
        source, flags = "".join(pieces), rng.choice(["", "s", "m", "ms"])
        pattern, text = Pattern(source, flags, []), "".join(rng.choices("aab \n", k=rng.randint(0, 8)))
        guarded += pattern.shape.starts_a_line
        for every in (False, True):
            assert pattern.find(text, text, every) == find(source, flags, text, every, ()), (source, flags, text)
    assert guarded > 200


@pytest.mark.parametrize("flags", ["i", "is"])
def test_lookaheads_that_fail_on_a_long_message_leave_no_doubt(tmp_path, flags):
    entries = [entry(0, rf"/(?=.*\bale\b)(?=.*\bdoor\b)/{flags}")]
    chat = user_folder(tmp_path, entries, exchanges("A gale at the door. " * 5000, "Ale at the door."))
    replay = replay_of(chat)
    assert (active_uids(replay), [doubts(each) for each in replay.generations]) == ([[], [0]], [{}, {}])


@pytest.mark.parametrize(
    ("name", "text", "scanned"),
    [
        ("Wren", "Ale.", "Wren: Ale."), ("Wren", " Ale.\n", "Wren:  Ale."), ("Wren", "", "Wren:"),
        ("Wren", "\xa0", "Wren:"), (" Wren ", "Ale.", "Wren : Ale."), ("", "Ale.", ": Ale."),
    ],
)  # fmt: skip
def test_a_message_is_trimmed_together_with_its_name(tmp_path, name, text, scanned):
    entries = [entry(0, scanned, caseSensitive=True), entry(1, scanned.upper())]
    messages = [reply("Hello."), user(text, name=name), reply()]
    replay = replay_of(user_folder(tmp_path, entries, messages, scan={"include_names": True}))
    assert replay.generations[0].parts_read[0].segment.text == scanned
    assert active_uids(replay) == [[0, 1]]
