import json
import shutil

import pytest
from builders import CASES, entry, exchanges, reply, story_of, user, user_folder, write, write_book

from lorebook_tui.analysis.pull_graph import PullGraph
from lorebook_tui.replay.context import Contexts


def chat_of(case):
    return CASES / case / "chats" / "Mira" / "c.jsonl"


@pytest.mark.parametrize(
    ("case", "name", "message", "state", "reason", "words"),
    [
        ("inject-scan", "Cellar", 2, "uncertain", "injected", "/inject"),
        ("model-speaks-first", "Always", 0, "active", "constant", ""),
        ("only-at-depth-works", "Lantern", 2, "active", "key", "World Info (before) is off in the prompt order"),
        ("note-position-off", "Lantern", 2, "active", "key", "Author's Note, which is off"),
        ("renamed-card-book", "Lantern", 2, "inactive", "not_listed", 'links "Harbor", which is missing'),
        ("extra-book-detached", "Lantern", 2, "inactive", "not_listed", "that card is gone"),
        ("foreign-tag-id", "Lantern", 2, "inactive", "character", "a tag that this install lacks"),
        ("substring-false-hit", "Ore", 2, "active", "key", '"shore"; Whole Words would stop it'),
        ("key-only-in-note", "Festival", 2, "inactive", "no_match", "Author's Note, which is not scanned"),
        ("outlet-in-entry", "Steps", 2, "active", "key", "one generation late"),
        ("outlet-moved-to-depth", "Steps", 2, "active", "key", "its Position is @D, so that outlet stays empty"),
        ("chat-book-eats-budget", "Rules", 2, "inactive", "budget", "goes first whatever the Order"),
        ("ascii-comma-key", "Lantern", 2, "inactive", "no_match", "is stored as one key"),
        ("setvar-only-entry", "Lamplighter", 2, "active", "key", "set variables"),
        ("ejs-pulled-entry", "Wary", 2, "uncertain", "extension", "Prompt Template"),
        ("ejs-pulled-entry", "Warm", 2, "uncertain", "extension", "Prompt Template"),
        ("ejs-pulled-entry", "Preface", 2, "uncertain", "extension", "Prompt Template"),
        ("ejs-pulled-entry", "Switch", 2, "active", "constant", "It is a template"),
        ("mvu-update-entry", "Harbor/1", 2, "uncertain", "extension", "MVU"),
        ("mvu-update-entry", "Tide", 2, "uncertain", "depends", "itself uncertain"),
        ("tunnelvision-book", "Lantern", 2, "uncertain", "extension", "TunnelVision"),
        ("locked-books", "Dune", 2, "active", "constant", "estimate: WorldInfoLocks"),
        ("qvink-scan", "Lantern", 4, "inactive", "no_match", "estimate: Qvink"),
        ("lorebook-ordering", "Lantern", 2, "active", "key", "estimate: Lorebook Ordering"),
        ("suite-record", "Gull", 2, "inactive", "probability", "lost its 50% roll"),
        ("outscored-in-group", "Bell", 4, "inactive", "group", "with a score of 2 to 1"),
        ("managed-disabled", "Odo", 2, "uncertain", "extension", "Multihog"),
        ("english-keys-russian-chat", "Lighthouse", 4, "inactive", "no_match", "written in Cyrillic"),
        ("regex-strip", "Cellar", 2, "inactive", "no_match", 'in #0, but the regex script "Hide status" removes it'),
    ],
)
def test_why_names_the_cause(cli, case, name, message, state, reason, words):
    why = cli("why", chat_of(case), name, "-m", message, "--json").json
    assert (why["state"], why["reason"]) == (state, reason)
    assert words in why["text"]


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ("only-at-depth-works", "not_inserted"),
        ("note-position-off", "not_inserted"),
        ("renamed-card-book", "missing_book"),
        ("foreign-tag-id", "unknown_filter"),
        ("all-disabled", "all_disabled"),
        ("outlet-moved-to-depth", "outlet"),
        ("ascii-comma-key", "joined_keys"),
        ("chat-book-eats-budget", "budget_cut"),
        ("constants-in-group", "constants_in_group"),
        ("english-keys-russian-chat", "other_script"),
        ("regex-split-at-comma", "bad_regex"),
        ("lore-crowds-out-chat", "fills_context"),
    ],
)
@pytest.mark.parametrize("whole_folder", [False, True])
def test_check_finds_the_problem(cli, case, code, whole_folder):
    result = cli("check", CASES / case if whole_folder else chat_of(case), "--json")
    assert result.status == 1
    assert code in {finding["code"] for finding in result.json["findings"] if finding["severity"] == "problem"}


def test_keys_in_another_script_are_cured_by_a_key_and_never_by_constant(cli):
    def suggested(name):
        chat = chat_of("english-keys-russian-chat")
        return cli("suggest", chat, name, "-m", 4, "--want", "in", "--json").json["suggestions"]

    assert ("Тильд(а|" in suggested("Tilda")[0]["set"][0], suggested("Lighthouse")) == (True, [])


@pytest.mark.parametrize("path", [chat_of("managed-disabled"), CASES / "managed-disabled"])
def test_a_book_that_an_extension_keeps_off_is_not_to_be_turned_on(cli, path):
    assert "all_disabled" not in {each["code"] for each in cli("check", path, "--json").json["findings"]}


def test_a_book_that_the_extension_leaves_to_the_scan_is_to_be_turned_on(cli, tmp_path):
    folder = shutil.copytree(CASES / "managed-disabled", tmp_path / "user")
    settings = json.loads((folder / "settings.json").read_bytes())
    settings["extension_settings"]["rpg_tracker"]["routerNativeKeywordActivation"] = True
    write(folder / "settings.json", settings)
    assert "all_disabled" in {each["code"] for each in cli("check", folder, "--json").json["findings"]}


def test_an_outscored_entry_has_another_chance_only_if_something_else_brings_a_later_pass(cli, tmp_path):
    rolls = {"group": "g", "useGroupScoring": True, "probability": 50, "useProbability": True}
    entries = [entry(0, "wreck", "reef", **rolls), entry(1, "bell", **rolls), entry(2, constant=True)]
    why = cli(
        "why", user_folder(tmp_path, entries, exchanges("A wreck, a reef, a bell.")), "Harbor/1", "-m", 2, "--json"
    ).json
    assert (why["state"], why.get("chance")) == ("uncertain", None)
    assert ("goes by score before any roll" in why["text"], "of the time" in why["text"]) == (True, False)


def test_why_names_a_script_that_cut_a_part_of_the_entrys_text(cli, tmp_path):
    script = {"scriptName": "No tags", "findRegex": "/<.*>/g", "placement": [5], "promptOnly": True}
    entries, settings = (
        [entry(0, constant=True, content="A bell. <Ring it.>")],
        {"extension_settings": {"regex": [script]}},
    )
    why = cli("why", user_folder(tmp_path, entries, exchanges("On."), settings=settings), "Harbor/0", "-m", 2, "--json")
    assert 'The regex script "No tags" cut 10 characters of its text, from "<Ring it.>" on.' in why.json["text"]


def test_untitled_entries_go_by_their_first_key_and_are_told_apart(tmp_path):
    entries = [entry(uid, *keys, comment="") for uid, keys in enumerate((["bell"], ["gull"], ["gull", "tern"], []))]
    names = [each.name for each in story_of(user_folder(tmp_path, entries, [])).entries.values()]
    assert names == ["bell", "gull (UID 1)", "gull (UID 2)", "UID 3"]


def test_an_entry_without_a_place_is_marked_in_every_document(cli):
    chat = chat_of("only-at-depth-works")
    active = cli("replay", chat, "--json").json["generations"][0]["active"]
    assert [item.get("inserted", True) for item in active] == [False, True]
    assert cli("export", chat, "-m", 2).json["reasons"][0]["inserted"] is False
    assert cli("why", chat, "Lantern", "-m", 2, "--json").json["inserted"] is False


def test_warnings_are_printed_before_a_refusal(cli):
    result = cli("why", chat_of("renamed-card-book"), "Nothing", "-m", 2)
    assert "there is no entry" in result.refusal()
    assert 'without the lorebook "Harbor"' in result.err


@pytest.mark.parametrize(
    ("messages", "options", "words"),
    [
        (exchanges("On."), {"card": {"description": "A bell."}}, "card description"),
        (exchanges("On."), {"card": {"mes_example": "A bell."}}, "example dialogue"),
        (exchanges("On."), {"settings": {"power_user": {"persona_description": "A bell."}}}, "persona description"),
        ([reply(extra={"reasoning": "A bell."}), user("On."), reply()], {}, "reasoning of #0"),
        ([reply(), reply("A bell.", is_system=True, extra={"type": "comment"}), user("On."), reply()], {}, "is in #1"),
        (exchanges("A bell.", "On.", "On."), {}, "last seen in #1"),
        ([reply(), user("Une cloche.", extra={"display_text": "A bell."}), reply()], {}, "as it is shown"),
        ([reply(), user("On."), reply("A bell.")], {}, "counts for the next reply"),
        (exchanges("The king’s bel"), {}, "another apostrophe"),
        (exchanges("The old\xa0mill"), {}, "another kind of space"),
        (exchanges("On."), {"card": {"system_prompt": "A bell."}}, "main prompt"),
        (exchanges("On."), {"metadata": {"script_injects": {"a": {"value": "A bell.", "scan": False}}}}, "scan=true"),
    ],
)
def test_a_key_that_is_there_but_not_scanned_is_a_near_miss(cli, tmp_path, messages, options, words):
    chat = user_folder(tmp_path, [entry(0, "bell", "king's", "old mill")], messages, **options)
    (miss,) = cli("why", chat, "Harbor/0", "-m", -1, "--json").json["near_misses"]
    assert words in miss["text"]


def test_usage_and_why_name_the_same_puller(cli):
    chat = chat_of("pulled-by-filter-key")
    pulls = {
        each["uid"]: [other["uid"] for other in each["pulls_in"]]
        for each in cli("usage", chat, "--json").json["entries"]
    }
    assert pulls == {0: [], 1: [2], 2: []}
    assert '"Entry 1" came in' in cli("why", chat, "Entry 2", "-m", 2, "--json").json["text"]


def test_a_regex_key_is_pulled_in_on_the_book_screen_too():
    story = story_of(chat_of("regex-pulled-in"))
    pulls = PullGraph(Contexts(story, None).at_the_end(story, story.setup)).pulled_in_by(story.entries["Harbor", 0])
    assert sorted(pull.entry.uid for pull in pulls) == [1, 2]


def test_usage_counts_a_key_that_looks_for_the_speaker(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, r"/\x01Wren:/")], exchanges("On."))
    assert cli("usage", chat, "--json").json["entries"][0]["keys"][0]["replies"] == 1


@pytest.mark.parametrize(
    ("case", "words"),
    [("vectorized-but-off", "Vector Storage is off"), ("chat-book-eats-budget", "whatever the Order")],
)
def test_check_names_the_cause_that_why_does(cli, case, words):
    assert any(words in finding["text"] for finding in cli("check", chat_of(case), "--json").json["findings"])


@pytest.mark.parametrize("case", ["ejs-pulled-entry", "mvu-update-entry"])
def test_templates_are_no_mistakes(cli, case):
    codes = {finding["code"] for finding in cli("check", CASES / case, "--json").json["findings"]}
    assert codes <= {"not_modelled"}


def test_a_sentence_may_be_a_key(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "At dusk, the tide turns.", "天黑了，潮水转向了。")], [])
    assert cli("check", chat, "--json").json["findings"] == []


def test_an_absent_speaker_makes_the_reply_an_estimate(cli):
    (generation,) = cli("replay", CASES / "presence" / "group chats" / "c.jsonl", "--json").json["generations"]
    assert any("Presence" in cause for cause in generation["because"])


def test_a_narrators_message_may_have_had_a_scan(cli):
    assert "/sysgen" in cli("why", chat_of("sysgen-narration"), "Lantern", "-m", 3).refusal()


def test_an_entry_that_only_the_card_holds_is_explained(cli, tmp_path):
    card = {"character_book": {"entries": [{"keys": ["fog"], "comment": "Fog", "content": "Thick.", "enabled": True}]}}
    why = cli("why", user_folder(tmp_path, [], exchanges("Fog."), card=card), "Fog", "-m", 2, "--json").json
    assert (why["reason"], "Import Card Lore" in why["text"]) == ("not_listed", True)


def test_a_chat_from_risu_is_named_as_one(cli, tmp_path):
    chat = write(tmp_path / "chat.json", {"type": "risuChat", "ver": 1, "data": {"message": []}})
    assert "RisuAI" in cli("check", chat).refusal()


def test_a_key_far_beyond_the_scan_depth_is_no_near_miss(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", *["On."] * 16))
    assert cli("why", chat, "Harbor/0", "-m", -1, "--json").json["near_misses"] == []


@pytest.mark.parametrize("place", ["card", "worlds"])
def test_a_key_that_only_another_copy_has_is_a_near_miss(cli, tmp_path, place):
    embedded = {"character_book": {"entries": [{"keys": ["bell", "gong"], "content": "Note 0.", "enabled": True}]}}
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A gong."), card=embedded if place == "card" else {})
    if place == "worlds":
        write_book(tmp_path / "worlds" / "Harbor (1).json", [entry(0, "bell", "gong")])
    (miss,) = cli("why", chat, "Harbor/0", "-m", -1, "--json").json["near_misses"]
    assert ("only in the book" in miss["text"], miss["set"]) == (True, "Harbor/0.key=bell,gong")


def problems_in(cli, path):
    return [each for each in cli("check", path, "--json").json["findings"] if each["severity"] == "problem"]


@pytest.mark.parametrize(
    ("case", "codes"),
    [
        ("card-book-not-imported", ["card_book_not_imported"]),
        ("spec-book-in-worlds", ["unconverted_book"]),
        ("group-and-probability", ["group_and_probability"]),
        ("operator-in-key", ["operator_in_key"] * 4),
        ("if-bare-variable", ["always_true"]),
    ],
)
@pytest.mark.parametrize("part", ["", "chats/Mira/c.jsonl"])
def test_a_reported_mistake_is_the_only_problem(cli, case, codes, part):
    assert [each["code"] for each in problems_in(cli, CASES / case / part)] == codes


def test_why_says_that_a_groups_winner_still_rolls(cli):
    chat = CASES / "group-and-probability" / "chats/Mira/c.jsonl"
    assert "75% of the time none is sent" in cli("why", chat, "Desert", "-m", 2, "--json").json["text"]


def test_budget_advice_names_the_limit_that_binds_and_raises_it_far_enough(cli):
    folder = CASES / "budget-cap-not-percent"
    text = cli("why", folder / "chats/Mira/c.jsonl", "Keeper", "-m", 2, "--json").json["text"]
    assert ("Budget Cap" in text, "Context %" in text) == (True, False)
    (step,) = (
        each for each in cli("tune", folder / "worlds/Harbor.json", "--json").json["steps"] if each["kind"] == "budget"
    )
    assert (step["set"], step["gained"]) == (["budget_cap=477"], 1)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("chat-book-eats-budget", "constant, is cut by the budget of 400 tokens at #2. Raise"),
        ("vectorized-but-off", "may be found"),
    ],
)
def test_check_gives_no_advice_that_why_contradicts(cli, case, words):
    assert words not in cli("check", CASES / case / "chats/Mira/c.jsonl", "--all").out
