import pytest
from builders import DEMO, entry, exchanges, recording, reply, user, user_folder

DICE = {"useProbability": True, "probability": 50}
SECOND = {"selective": True, "keysecondary": ["night"]}
LONG = "word " * 40

# The entries, of which uid 0 is asked about at #4; scan settings; the state and reason; words of the answer.
CASES = [
    ([entry(0, constant=True)], {}, "active constant", "constant"),
    ([entry(0, content="@@activate\nText.")], {}, "active forced", "@@activate"),
    ([entry(0, "bell", sticky=3)], {}, "active sticky", "#2, with 1 of 3 messages left; that runs out at about #6"),
    ([entry(0, "/lant.rns?/")], {}, "active key", 'matched "lanterns" in #3'),
    ([entry(0, "Orlo"), entry(1, "Reef", content="Orlo sank.")], {}, "active recursion", 'matched "reef" in #3'),
    ([entry(0, "reef", disable=True)], {}, "inactive disabled", "disabled"),
    ([entry(0, "reef", triggers=["swipe"])], {}, "inactive trigger", '"swipe"'),
    ([entry(0, "reef", characterFilter={"names": ["Tobin"]})], {}, "inactive character", '"Tobin"'),
    ([entry(0, "reef", delay=9)], {}, "inactive delay", "9 messages, and this reply saw 4"),
    ([entry(0, "bell", cooldown=5)], {}, "inactive cooldown", "3 of 5 messages left"),
    ([entry(0, "reef", delayUntilRecursion=True)], {}, "inactive recursion_only", "no recursion pass"),
    (
        [entry(0, "reef", delayUntilRecursion=True, excludeRecursion=True), entry(1, constant=True)],
        {}, "inactive recursion_excluded", "excluded",
    ),
    ([entry(0, "reef", content="@@dont_activate\nText.")], {}, "inactive blocked", "@@dont_activate"),
    ([entry(0)], {}, "inactive no_keys", "no keys"),
    ([entry(0, "whale", vectorized=True)], {}, "inactive no_match", "similarity"),
    ([entry(0, "reef", **SECOND)], {}, "inactive secondary", '"night", which is missing'),
    (
        [entry(0, "reef", group="g"), entry(1, "reef", group="g", groupOverride=True)],
        {}, "inactive group", '"Entry 1" is prioritized and won',
    ),
    ([entry(0, "reef", useProbability=True, probability=0)], {}, "inactive probability", "0%"),
    ([entry(0, "reef", content=LONG)], {"budget_cap": 20}, "inactive budget", "60 tokens, which must stay below"),
    ([entry(0, "reef", **DICE)], {}, "uncertain probability", "50% chance"),
    ([entry(0, "reef", group="g"), entry(1, "reef", group="g")], {}, "uncertain group", '"Entry 1"'),
    (
        [entry(0, "reef", order=1), entry(1, "reef", content=LONG, **DICE)],
        {"budget_cap": 62}, "uncertain budget", "probably 63 of 62 tokens",
    ),
    ([entry(0, "{{getvar::place}}")], {}, "uncertain macro", "{{getvar::place}}"),
    ([entry(0, "/(a+)+$/")], {}, "uncertain regex_timeout", "cut off"),
    ([entry(0, "Orlo"), entry(1, "reef", content="Orlo.", **DICE)], {}, "uncertain depends", '"Entry 1"'),
]  # fmt: skip


def ask(cli, tmp_path, entries, scan=(), *flags):
    chat = user_folder(tmp_path, entries, exchanges("A bell.", f"Two lanterns on the reef. {'a' * 40}!"), scan)
    return cli("why", chat, "Harbor/0", "-m", 4, "--json", *flags).json


@pytest.mark.parametrize(("entries", "scan", "verdict", "words"), CASES, ids=[case[2] for case in CASES])
def test_reason(cli, tmp_path, entries, scan, verdict, words):
    answer = ask(cli, tmp_path, entries, scan)
    assert (answer["format"], answer["world"], answer["uid"]) == (1, "Harbor", 0)
    assert f"{answer['state']} {answer['reason']}" == verdict
    assert words in answer["text"]


@pytest.mark.parametrize(
    ("name", "wanted", "message", "words"),
    [("group-chat", "Smiths/0", 3, "another speaker"), ("recap-reopened", "People/40", 2, "suppresses")],
)
def test_not_listed(cli, name, wanted, message, words):
    answer = cli("why", recording(name), wanted, "-m", message, "--json").json
    assert (answer["state"], answer["reason"]) == ("inactive", "not_listed")
    assert words in answer["text"]


@pytest.mark.parametrize(
    ("entries", "scan", "words"),
    [
        ([entry(0, "bell")], {}, "in #1, 1 message beyond the scan depth of 2"),
        ([entry(0, "Reef", caseSensitive=True)], {}, "only in case"),
        ([entry(0, "/Reef/")], {}, "only by case"),
        ([entry(0, "lantern")], {}, 'inside the longer word "lanterns"'),
        ([entry(0, "Orlo"), entry(1, "reef", content="Orlo.")], {"recursive": False}, "recursive scanning is off"),
        ([entry(0, "Orlo", excludeRecursion=True), entry(1, "reef", content="Orlo.")], {}, "excluded from recursion"),
        ([entry(0, "Orlo"), entry(1, "reef", content="Orlo.", preventRecursion=True)], {}, "prevents"),
        ([entry(0, "Orlo"), entry(1, "reef", content="Orlo.")], {"max_recursion_steps": 1}, "limit of 1 pass"),
    ],
)
def test_a_near_miss_comes_with_a_change_that_mends_it(cli, tmp_path, entries, scan, words):
    (miss,) = ask(cli, tmp_path, entries, scan)["near_misses"]
    assert words in miss["text"]
    assert ask(cli, tmp_path, entries, scan, "--set", miss["set"])["state"] == "active"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("quirk-budget-drops-constant", "first overflow ends the list"),
        ("quirk-group-first-pass", "settled in the first pass"),
        ("quirk-sticky-cooldown-group", "even while sticky"),
        ("quirk-two-shared-groups", "removes the last candidate"),
        ("whole-words", "only the letters A to Z"),
    ],
)
def test_quirks_are_named(cli, name, words):
    replay = cli("replay", recording(name), "--json").json
    texts = [
        cli("why", recording(name), f"Harbor/{uid}", "-m", generation["message"], "--json").json["quirk"] or ""
        for generation in replay["generations"]
        for uid in range(replay["books"][0]["entries"])
    ]
    assert any(words in text for text in texts)


def test_the_recursion_chain_leads_back_to_the_chat(cli):
    answer = cli("why", DEMO, "Harbormaster Crewe", "-m", 22, "--json").json
    assert [(match["key"], match["message"]) for match in answer["matches"]] == [("harbormaster", None), ("cave", 21)]


def test_a_secondary_key_found_only_in_an_entry_makes_it_recursion(cli, tmp_path):
    answer = ask(cli, tmp_path, [entry(0, "reef", **SECOND), entry(1, constant=True, content="At night.")])
    assert answer["reason"] == "recursion"


def test_a_mention_while_sticky_is_said_not_to_renew(cli, tmp_path):
    assert "never renews" in ask(cli, tmp_path, [entry(0, "bell", "reef", sticky=5)])["text"]


def test_matches_outside_the_chat_say_where(cli, tmp_path):
    entries = [entry(0, "pilot", matchCharacterDescription=True), entry(1, "storm"), entry(2, "pier")]
    tracked = reply(extra={"zTracker": {"value": {"place": "pier"}}})
    chat = user_folder(
        tmp_path, entries, [tracked, user("On."), reply()], card={"description": "A pilot."},
        settings={"extension_settings": {"note": {"allowWIScan": True}}}, metadata={"note_prompt": "A storm."},
    )  # fmt: skip
    places = [cli("why", chat, f"Harbor/{uid}", "-m", 2, "--json").json["matches"][0]["where"] for uid in range(3)]
    assert places == ["the card description", "the Author's Note", "the tracker of #0"]


@pytest.mark.parametrize("logic", [0, 1])
def test_an_entry_is_pulled_in_though_its_key_is_also_far_back_in_the_chat(cli, tmp_path, logic):
    filtered = {"selective": True, "keysecondary": ["gull", "net"], "selectiveLogic": logic}
    entries = [entry(0, constant=True, content="A rope."), entry(1, "rope", **filtered)]
    messages = exchanges("A rope and a gull.", "A gull.", "A gull.")
    chat = user_folder(tmp_path, entries, messages, {"min_activations": 5, "recursive": True})
    (puller,) = [each for each in cli("usage", chat, "--json").json["entries"] if each["uid"] == 0]
    assert [(each["uid"], each["replies"]) for each in puller["pulls_in"]] == [(1, 2)]
