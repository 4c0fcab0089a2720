"""What the model received, against the requests of the real SillyTavern and on odd settings."""

import json

import pytest
from builders import (
    CASES,
    DEMO_FOLDER,
    RECORDINGS,
    as_saved,
    entry,
    exchanges,
    ids,
    recording,
    reply,
    story_of,
    truth_of,
    user,
    user_folder,
    write,
)

from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.views.prompt import budget_account, budget_rows

PROMPTS = sorted(path.parent.name for path in RECORDINGS.glob("prompts/*/truth.json"))
MAIN = {"identifier": "main", "content": "Reply."}


def chat_completion(order="main worldInfoBefore dialogueExamples chatHistory", prompts=(MAIN,), context=8192):
    rows = [{"identifier": name, "enabled": True} for name in order.split()]
    stored = {"prompts": list(prompts), "prompt_order": [{"character_id": 100001, "order": rows}]}
    return {"main_api": "openai", "oai_settings": stored | {"openai_max_context": context, "openai_max_tokens": 100}}


def generations(cli, chat):
    return cli("replay", chat, "--prompt", "--json").json["generations"]


def arrivals(generation):
    return {each["uid"]: (each["inserted"], "doubt" in each) for each in generation["active"]}


@pytest.mark.parametrize("name", PROMPTS)
def test_no_answer_that_is_given_as_sure_is_wrong(cli, tmp_path, name):
    found = generations(cli, as_saved(name, tmp_path / "user"))
    answers = [each for generation in found for each in generation["active"]]
    assert sum("doubt" in each for each in answers) <= len(answers) / 5
    for ours, real in zip(found, truth_of(name)["generations"], strict=True):
        for answer in ours["active"]:
            assert "doubt" in answer or answer["inserted"] == (ids([answer])[0] in real["sent"])
        order = ids(ours["prompt"])
        assert [each for each in order if each in real["sent"]] == [each for each in real["sent"] if each in order]
        assert ours.get("oldest_message", real["oldest"]) == real["oldest"]


@pytest.mark.parametrize("name", [name for name in PROMPTS if name.startswith("recorded-")])
def test_with_a_record_every_answer_is_right_and_sure(cli, tmp_path, name):
    found = generations(cli, as_saved(name, tmp_path / "user"))
    for ours, real in zip(found, truth_of(name)["generations"], strict=True):
        assert (ids(ours["prompt"]), ours["oldest_message"]) == (real["sent"], real["oldest"])
        assert not any("doubt" in each for each in (*ours["active"], *ours["prompt"]))


def test_why_tells_of_an_entry_that_an_extension_swapped_for_another(cli, tmp_path):
    chat = as_saved("recorded-meddled", tmp_path / "user")
    taken, added = (cli("why", chat, f"Harbor/{uid}", "-m", 4, "--json").json for uid in (9, 1))
    assert (taken["state"], taken["inserted"], taken["place"]) == ("active", False, None)
    assert (added["state"], added["inserted"]) == ("inactive", True)
    exported = cli("export", chat, "-m", 4).json
    assert [each["uid"] for each in exported["inactiveLorebookEntries"]] == [1]


def test_why_gives_the_place(cli):
    assert (
        cli("why", recording("chat-usual"), "Harbor/11", "-m", 4, "--json").json["place"] == "@D 2, as User, before #2"
    )


def test_a_note_that_is_off_today_is_no_fact_about_a_reply_that_no_backup_covers(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, constant=True, position=2)], exchanges("On."), metadata={"note_interval": 0})
    assert arrivals(generations(cli, chat)[0]) == {0: (False, True)}


def test_an_entry_that_a_script_empties_is_not_called_empty(cli):
    text = cli("why", recording("chat-format"), "Harbor/9", "-m", 2, "--json").json["text"]
    assert "a regex script empties" in text
    assert "content is empty" not in text


@pytest.mark.parametrize(
    ("depths", "sent"),
    [([1, "1"], [1]), ([None, None], [1]), ([4, None], [1, 0]), ([4, ...], [1, 0]), ([..., 4], [1]), ([-1, 1.5], [])],
)
def test_depths_that_are_stored_in_other_forms_share_a_slot(cli, tmp_path, depths, sent):
    entries = [
        entry(uid, constant=True, position=4, order=9 - uid, **({} if depth is ... else {"depth": depth}))
        for uid, depth in enumerate(depths)
    ]
    (generation,) = generations(cli, user_folder(tmp_path, entries, exchanges("On.")))
    assert [each["uid"] for each in generation["prompt"]] == sent


def test_an_outlet_in_an_entry_gives_the_text_of_the_generation_before(cli, tmp_path):
    entries = [entry(0, constant=True, content="{{outlet::a}}!"), entry(1, "bell", position=7, outletName="a")]
    chat = user_folder(tmp_path, entries, exchanges("A bell.", "On."), {"depth": 1})
    first, second = generations(cli, chat)
    assert arrivals(first)[1] == (False, True)
    assert {each["uid"]: "doubt" in each for each in second["prompt"]} == {0: False, 1: True}


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("{{outlet::a}}", (True, False)),
        ("{{// {{outlet::a}} }}", (False, False)),
        ("{{if .x}}{{outlet::a}}{{/if}}", (True, True)),
    ],
)
def test_an_outlet_counts_only_where_its_macro_is_expanded(cli, tmp_path, content, answer):
    settings = chat_completion(prompts=[MAIN | {"content": content}])
    entries = [entry(0, constant=True, position=7, outletName="a")]
    assert (
        arrivals(generations(cli, user_folder(tmp_path, entries, exchanges("On."), settings=settings))[0])[0] == answer
    )


def test_an_order_that_names_no_prompt_gives_a_doubt(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, constant=True)], exchanges("On."), settings=chat_completion("nothing"))
    assert arrivals(generations(cli, chat)[0]) == {0: (True, True)}


@pytest.mark.parametrize("odd", [None, 7, "text", [], [None, 3, {"identifier": []}], {"a": 1}, -1e99, True])
@pytest.mark.parametrize("api", ["openai", "textgenerationwebui"])
def test_odd_prompt_settings_give_an_answer(cli, tmp_path, api, odd):
    fields = ("content", "role", "injection_position", "injection_depth", "injection_order", "injection_trigger")
    prompts = [{"identifier": "main", **dict.fromkeys(fields, odd)}, odd]
    settings = chat_completion(prompts=prompts) | {"main_api": api}
    settings["oai_settings"] |= {"wi_format": odd, "new_chat_prompt": odd}
    context = dict.fromkeys(("story_string", "story_string_position", "story_string_depth"), odd)
    settings["power_user"] = {"context": context, "instruct": odd, "sysprompt": odd, "token_padding": odd}
    metadata = dict.fromkeys(("note_position", "note_depth", "note_role", "lastInContextMessageId"), odd)
    entries = [entry(uid, constant=True, position=uid, depth=odd, role=odd) for uid in range(8)]
    chat = user_folder(tmp_path, entries, exchanges("On."), settings=settings, metadata=metadata)
    assert len(arrivals(generations(cli, chat)[0])) == 8


def long_chat(folder, entries, context=1000, **options):
    messages = exchanges(*(f"{'bell' if number % 2 else 'gull'} {'word ' * 200}" for number in range(14)))
    return user_folder(folder, entries, messages, {"depth": 1}, chat_completion(context=context), **options)


def test_an_entry_that_is_usually_cut_is_a_finding_whose_fix_mends_it(cli, tmp_path):
    chat = long_chat(tmp_path, [entry(0, constant=True, position=4, depth=20)])
    (found,) = cli("check", chat, "--json").json["findings"]
    assert (found["code"], found["severity"], found["set"]) == ("not_inserted", "problem", "Harbor/0.depth=1")
    assert cli("check", chat, "--set", found["set"], "--json").json["findings"] == []
    assert cli("usage", chat, "--json").json["tokens"] == 4 * (
        14 - len(found["messages"])
    )  # "Note 0." has four tokens.


def test_a_note_a_little_short_of_our_count_shows_added_text_in_the_other_replies_too(cli, tmp_path):
    entries = [entry(0, constant=True, position=4, depth=15)]
    as_counted = generations(cli, long_chat(tmp_path / "a", entries, 2000))
    noted = generations(cli, long_chat(tmp_path / "b", entries, 2000, metadata={"lastInContextMessageId": 16}))
    assert [arrivals(each) for each in as_counted[-2:]] == [{0: (True, False)}] * 2
    assert [arrivals(each) for each in noted[-2:]] == [{0: (False, True)}] * 2


def test_a_short_note_with_ample_room_is_no_full_context(cli, tmp_path):
    entries = [entry(0, constant=True, position=4, depth=6)]
    chat = long_chat(tmp_path, entries, 32_000, metadata={"lastInContextMessageId": 25})
    last = generations(cli, chat)[-1]
    assert arrivals(last) == {0: (True, False)}
    assert "oldest_message" not in last
    assert "the context was not full" in cli("replay", chat, "--prompt").out


def test_pinned_examples_take_room_from_the_history(cli, tmp_path):
    def oldest(folder, is_pinned):
        settings = chat_completion(context=1500) | {"power_user": {"pin_examples": is_pinned}}
        card = {"mes_example": "<START>\n{{char}}: " + "word " * 600}
        said = exchanges(*["word " * 200] * 14)
        return generations(cli, user_folder(tmp_path / folder, [], said, (), settings, card))[-1]["oldest_message"]

    assert (oldest("loose", False), oldest("pinned", True)) == (16, 22)


@pytest.mark.parametrize(
    ("fields", "is_sent"), [({"system_prompt": False}, True), ({"system_prompt": True}, False), ({}, False)]
)
def test_a_custom_prompt_is_sent_only_if_its_system_prompt_is_false(cli, tmp_path, fields, is_sent):
    custom = {"identifier": "own", "content": "{{outlet::sea}}", **fields}
    settings = chat_completion("main own chatHistory", (MAIN, custom))
    chat = user_folder(
        tmp_path, [entry(0, constant=True, position=7, outletName="sea")], exchanges("On."), (), settings
    )
    assert arrivals(generations(cli, chat)[0]) == {0: (is_sent, False)}


@pytest.mark.parametrize("switch", ["media_inlining", "function_calling"])
def test_pictures_and_tools_give_a_doubt_where_they_could_fill_the_context(cli, tmp_path, switch):
    said = [*exchanges("On.", "On."), user("Look.", extra={"media": [{"url": "a.png"}]}), reply()]
    entries, settings = [entry(0, constant=True, position=4, depth=4)], chat_completion(context=1500)
    assert arrivals(generations(cli, user_folder(tmp_path, entries, said, (), settings))[-1]) == {0: (True, False)}
    settings["oai_settings"][switch] = True
    assert arrivals(generations(cli, user_folder(tmp_path, entries, said, (), settings))[-1]) == {0: (True, True)}


def test_names_in_the_messages_take_room(cli, tmp_path):
    def oldest(names_behavior):
        settings = chat_completion(context=600)
        settings["oai_settings"]["names_behavior"] = names_behavior
        chat = user_folder(tmp_path, [], exchanges(*["On."] * 60), (), settings)
        return len(inspect(story_of(chat)).replay.outline(inspect(story_of(chat)).generations[-1]).messages())

    assert oldest(2) < 0.8 * oldest(0)


def test_a_run_of_prompts_is_one_line(cli, tmp_path):
    own = [
        {"identifier": f"p{n}", "name": f"Rule {n}", "content": "Be brief.", "system_prompt": False} for n in range(40)
    ]
    settings = chat_completion(" ".join([*(each["identifier"] for each in own), "worldInfoBefore chatHistory"]), own)
    out = cli(
        "replay", user_folder(tmp_path, [entry(0, constant=True)], exchanges("On."), (), settings), "--prompt"
    ).out
    assert [line.split()[:3] for line in out.splitlines() if "Rule" in line] == [["40", "prompts", "120"]]


@pytest.mark.parametrize(("model", "has_doubt"), [("gpt-4o", False), ("gpt-4.1", True)])
def test_a_reply_of_another_model_may_have_had_another_preset(cli, tmp_path, model, has_doubt):
    settings = chat_completion()
    settings["oai_settings"] |= {"openai_model": "gpt-4o"}
    settings["oai_settings"]["prompt_order"][0]["order"][1]["enabled"] = False
    said = [reply(), user("On."), reply(extra={"api": "openai", "model": model})]
    entries = [entry(0, constant=True), entry(1, constant=True, position=4, depth=0)]
    chat = user_folder(tmp_path, entries, said, (), settings)
    assert arrivals(generations(cli, chat)[0]) == {0: (False, has_doubt), 1: (True, False)}


def cache_steps(cli, chat):
    plan = cli("tune", chat.parents[2] / "worlds" / "Harbor.json", "--json").json
    return [step["set"] for step in plan["steps"] if step["kind"] == "cache"], " ".join(plan["limits"])


def cache_step_under(cli, folder, entries, connection=(), **settings):
    long_chat(folder, entries, 99_000)
    stored = json.loads((folder / "settings.json").read_bytes())
    stored["oai_settings"] |= dict(connection)
    write(folder / "settings.json", stored | settings)
    book = folder / "worlds" / "Harbor.json"
    (step,) = (each for each in cli("tune", book, "--json").json["steps"] if each["kind"] == "cache")
    return step, cli("tune", book).out


@pytest.mark.parametrize(("source", "also"), [("claude", ["Harbor/1.depth=1"]), ("deepseek", [])])
def test_only_claudes_cache_is_lost_to_deep_lore(cli, tmp_path, source, also):
    entries = [entry(0, "bell"), entry(1, constant=True, position=4, depth=4)]
    step, _ = cache_step_under(cli, tmp_path, entries, {"chat_completion_source": source})
    assert step["set"] == ["Harbor/0.position=4", "Harbor/0.depth=1", *also]
    assert ("cachingAtDepth" in step["text"]) == bool(also)


def test_the_cache_step_promises_nothing_that_a_prompt_or_a_script_would_spoil(cli, tmp_path):
    entries, clock = [entry(0, "bell")], {"prompts": [MAIN | {"name": "Main Prompt", "content": "It is {{time}}."}]}
    assert "cache breaks 13 to 0" in cache_step_under(cli, tmp_path, entries)[1]
    step, printed = cache_step_under(cli, tmp_path, entries, clock)
    assert ('{{time}} in "Main Prompt"' in step["text"], "to 0" in printed) == (True, False)
    script = {"scriptName": "Old", "findRegex": "/word/g", "placement": [1], "promptOnly": True, "minDepth": 4}
    step, printed = cache_step_under(cli, tmp_path, entries, extension_settings={"regex": [script]})
    assert ('regex script "Old"' in step["text"], "to 0" in printed) == (True, False)


def test_the_cache_step_makes_the_role_user_for_claude_on_openrouter(cli, tmp_path):
    chat = long_chat(tmp_path, [entry(0, "bell", depth=0)], 99_000)
    settings = json.loads((tmp_path / "settings.json").read_bytes())
    settings["oai_settings"] |= {"chat_completion_source": "openrouter", "openrouter_model": "anthropic/claude-opus-4"}
    write(tmp_path / "settings.json", settings)
    assert cache_steps(cli, chat)[0] == [["Harbor/0.position=4", "Harbor/0.role=1"]]


def test_no_cache_step_is_offered_once_the_context_is_full(cli, tmp_path):
    steps, limits = cache_steps(cli, long_chat(tmp_path, [entry(0, "bell")]))
    assert steps == []
    assert "the context was full" in limits


def test_lore_after_the_history_breaks_no_cache(cli, tmp_path):
    settings = chat_completion("main chatHistory worldInfoBefore")
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("On.", "A bell."), {"depth": 1}, settings)
    assert cli("usage", chat, "--json").json["cache_breaks"] == 0


def test_a_constant_that_prints_a_variable_breaks_the_cache(cli):
    usage = cli("usage", CASES / "cache-changing-constant" / "chats" / "Mira" / "c.jsonl", "--json").json
    assert usage["cache_breaks"] == usage["replies"] - 1


def test_an_entry_that_a_characters_thoughts_name_is_not_surely_inactive(cli):
    why = cli("why", CASES / "stepped-thinking" / "chats" / "Mira" / "c.jsonl", "Cellar", "-m", 2, "--json").json
    assert why["basis"] == "estimated"
    assert "Stepped Thinking" in why["text"]


def test_guided_generations_is_named_once(cli):
    result = cli("replay", CASES / "guided-ephemeral" / "chats" / "Mira" / "c.jsonl", "--json")
    assert result.out.count("Guided Generations") == 1


def test_the_budgets_total_is_accounted_for():
    inspection = inspect(story_of(DEMO_FOLDER / "chats" / "Mira" / "storm.jsonl"))
    generation = inspection.generation((8, 0))
    account = budget_account(inspection, generation, budget_rows(inspection, generation))
    assert account.startswith("The total ends at 333, where 321 were sent: +12 for the line break")


def test_a_template_of_which_nothing_was_found_is_probably_not_sent(cli, tmp_path):
    first = generations(cli, as_saved("prompt-template", tmp_path / "user"))[0]
    assert arrivals(first) == {0: (True, False), 2: (False, True)}


def test_an_entry_that_the_companion_could_not_look_for_is_left_to_the_outline(cli, tmp_path):
    chat = as_saved("recorded-meddled", tmp_path / "user")
    chat.write_bytes(chat.read_bytes().replace(b'"unknown":[]', b'"unknown":[0,9]'))
    answer = cli("why", chat, "Harbor/9", "-m", 4, "--json").json
    assert (answer["inserted"], "could not tell its text" in answer["doubt"]) == (True, True)


def test_an_entry_just_before_the_oldest_message_that_fits_is_sent(cli, tmp_path):
    entries = [entry(depth, constant=True, position=4, depth=depth) for depth in (2, 3)]
    chat = user_folder(tmp_path, entries, exchanges("word " * 9000, "On.", "On."), settings=chat_completion())
    assert [arrivals(each) for each in generations(cli, chat)[1:]] == [
        {2: (True, False), 3: (False, False)},
        {2: (True, False), 3: (True, False)},
    ]
