import json
import os
import re

import pytest
from builders import entry, exchanges, recording, reply, truth_of, user, user_folder, write, write_book, write_chat


@pytest.fixture
def book(tmp_path):
    """Harbor is in two chats, and in a branch with one reply of its own. A third chat does not use it."""
    entries = [
        entry(0, "ore", "mine", matchWholeWords=False, comment="Ore", content="Dug by the guild. " * 3),
        entry(1, "guild", comment="Guild", position=4),
        entry(2, "lantern", sticky=3, comment="Lantern"),
    ]
    first = exchanges("To the shore.", "On.", "A lantern.", "On.")
    chats = user_folder(tmp_path, entries, first).parent
    write_chat(chats / "second.jsonl", exchanges("Some ore.", "On."), world_info="Harbor")
    write_chat(chats / "fork.jsonl", [*first[:5], user("A mine."), reply("Oh.")], world_info="Harbor", main_chat="chat")
    write_chat(chats / "other.jsonl", exchanges("Ore."))
    return tmp_path / "worlds" / "Harbor.json"


def active(document):
    return [[item["uid"] for item in generation["active"]] for generation in document["generations"]]


def test_scan_takes_the_texts_in_turns(cli, book):
    assert active(cli("scan", book, "A lantern.", "Oh.", "On.", "Oh.", "On.", "--json").json) == [[2], [2], []]


def test_scan_of_a_chat_starts_from_its_saved_timers(cli):
    chat = recording("sticky-no-renewal")
    last = truth_of("sticky-no-renewal")["generations"][-1]
    assert last["timers"]["sticky"] == {}
    assert active(cli("scan", chat, "A bell.", "--json").json) == [[1]]
    held = cli("scan", recording("inexact-continue"), "--json").json["generations"][0]["active"]
    assert [(item["uid"], item["reason"]) for item in held] == [(0, "sticky")]


def test_usage_counts_each_reply_once(cli, book):
    usage = cli("usage", book, "--json").json
    assert (usage["chats"], usage["replies"], usage["cache_breaks"]) == (3, 7, 4)
    ore, *others = usage["entries"]
    assert (ore["uid"], ore["replies"], ore["tokens"], ore["cache_breaks"]) == (0, 3, 51, 3)
    assert ore["keys"] == [
        {"key": "ore", "replies": 2, "inside": {"shore": 1}},
        {"key": "mine", "replies": 1, "inside": {}},
    ]
    assert ore["pulls_in"] == [{"world": "Harbor", "uid": 1, "replies": 3}]
    by = {each["uid"]: {how: times for how, times in each["by"].items() if times} for each in others}
    assert by == {1: {"recursion": 3}, 2: {"key": 1, "sticky": 1}}
    assert usage["tokens"] == sum(each["tokens"] for each in usage["entries"])


def test_child_processes_count_the_same(cli, book, monkeypatch):
    commands = [("usage", book, "--json"), ("compare", book, "--set", "Ore.disable=true", "--json")]
    alone = [cli(*command).json for command in commands]
    monkeypatch.setattr("lorebook_tui.analysis.across.survey._BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert [cli(*command).json for command in commands] == alone


def test_a_chat_that_cannot_be_read_is_named_and_skipped(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("On."), card={"extensions": {"world": "Harbor"}})
    write(chat.with_name("broken.jsonl"), b"\0\1")
    result = cli("usage", tmp_path / "worlds" / "Harbor.json", "--json")
    assert (result.json["chats"], '"broken" was skipped' in result.err) == (1, True)


def test_compare_lists_fields_and_the_effect(cli, book, tmp_path_factory):
    ore, _, lantern = json.loads(book.read_bytes())["entries"].values()
    new = write_book(
        tmp_path_factory.mktemp("new") / "v2.json", [ore | {"matchWholeWords": True}, lantern, entry(9, "x")]
    )
    result = cli("compare", book, new, "--json").json
    assert (result["added"], result["removed"]) == ([9], [1])
    assert result["fields"] == [{"uid": 0, "field": "matchWholeWords", "old": False, "new": True}]
    assert (result["chats"], result["replies"], result["changed_replies"]) == (3, 7, 3)
    assert [(each["uid"], each["gained"], each["lost"]) for each in result["entries"]] == [(1, 0, 3), (0, 0, 1)]
    assert result["tokens"]["old"] == cli("usage", book, "--json").json["tokens"]
    assert result["tokens"]["new"] == cli("usage", book, "--json", "--lorebook", f"Harbor={new}").json["tokens"]


def test_a_second_version_added_beside_its_book_gets_a_warning(cli, book, tmp_path_factory):
    copy = write(tmp_path_factory.mktemp("new") / "Harbor-v2.json", book.read_bytes())
    chat = book.parents[1] / "chats" / "Mira" / "second.jsonl"
    assert "NAME=FILE" in cli("replay", chat, "--json", "--lorebook", copy).err
    replaced = cli("replay", chat, "--json", "--lorebook", f"Harbor={copy}")
    assert (active(replaced.json)[0], replaced.err) == ([0, 1], "")
    assert "NAME=FILE" in cli("usage", book, "--lorebook", copy).err
    assert "NAME=FILE" in cli("usage", copy, "--data-dir", book.parents[1]).err


def test_a_link_in_another_letter_case_counts(cli, book):
    write_chat(book.parents[1] / "chats" / "Mira" / "lower.jsonl", exchanges("A lantern."), world_info="harbor")
    usage = cli("usage", book, "--json").json
    assert (usage["chats"], next(each["replies"] for each in usage["entries"] if each["uid"] == 2)) == (4, 3)


def test_suggest_says_that_an_entrys_book_is_not_linked(cli, book):
    advice = cli(
        "suggest", book.parents[1] / "chats" / "Mira" / "other.jsonl", "Ore", "-m", 2, "--want", "in", "--json"
    )
    assert "but not to this chat" in advice.json["text"]


def test_a_what_if_counts_tokens_on_the_chosen_swipes_only(cli, tmp_path):
    swiped = reply("B.", swipes=["A.", "B."], swipe_id=1)
    user_folder(tmp_path, [entry(0, constant=True, content="x" * 33)], [user("On."), swiped])
    result = cli("compare", tmp_path / "worlds" / "Harbor.json", "--set", "Harbor/0.disable=true", "--json").json
    assert (result["changed_replies"], result["tokens"]) == (1, {"old": 10, "new": 0})


@pytest.mark.parametrize(
    ("entries", "texts", "scan", "want", "first"),
    [
        ([entry(0, "ore", matchWholeWords=False)], ["Ore.", "The shore."], {}, "out", "matchWholeWords=true"),
        ([entry(0, "bell")], ["A bell.", "On."], {}, "in", "scanDepth=3"),
        ([entry(0, "bell", cooldown=6)], ["A bell.", "A bell."], {}, "in", "cooldown=2"),
        ([entry(0, "bell", sticky=9)], ["A bell.", "On.", "On."], {}, "out", "sticky=4"),
        ([entry(0, "lamp", comment="Lantern")], ["I light the lantern."], {}, "in", "key=lamp,Lantern"),
        ([entry(0, "bell"), entry(1, "gull", content="A bell.")], ["A gull."], {}, "out", "excludeRecursion=true"),
        ([entry(0, "bell", order=1), entry(1, "bell")], ["A bell."], {"budget_cap": 4}, "in", "order=101"),
        ([entry(0, "bell")], ["A bell.", "On.", "On."], {"min_activations": 1}, "out", "scanDepth=2"),
        ([entry(0, "bell"), entry(1, "bell", order=9)], ["A bell."], {"budget_cap": 4}, "out", "order=8"),
        ([entry(0, "bell")], ["A bell.", "A bell."], {}, "out", "cooldown=3"),
        (
            [entry(0, "bell", keysecondary=["dark", "fog"], selective=True, selectiveLogic=2)],
            ["A dark bell."],
            {},
            "in",
            "keysecondary=fog",
        ),
        ([entry(0, constant=True)], ["On.", "On."], {}, "out", "disable=true"),
    ],
)
def test_every_suggestion_works_and_the_most_sensible_is_first(cli, tmp_path, entries, texts, scan, want, first):
    chat = user_folder(tmp_path, entries, exchanges(*texts), scan)
    found = cli("suggest", chat, "Harbor/0", "-m", -1, "--want", want, "--json").json["suggestions"]
    assert found[0]["set"] == [f"Harbor/0.{first}"]
    for each in found:
        why = cli("why", chat, "Harbor/0", "-m", -1, "--json", *(f"--set={change}" for change in each["set"])).json
        assert why["state"] == ("active" if want == "in" else "inactive")
        assert len(found) == 1 or not re.search("constant|disable", str(each["set"]))


def test_when_nothing_works_suggest_says_what_stands_in_the_way(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell", content="@@dont_activate\nBrass.")], exchanges("A bell."))
    advice = cli("suggest", chat, "Harbor/0", "-m", 2, "--want", "in", "--json").json
    assert (advice["suggestions"], "@@dont_activate" in advice["text"]) == ([], True)


CASES_FILE = """book = "worlds/Harbor.json"
[[case]]
name = "stays lit"
messages = ["A lantern.", "Oh.", "On."]
active = ["Lantern"]
inactive = ["Harbor/0"]
[[case]]
chat = "chats/Mira/chat.jsonl"
message = 2
inactive = ["Ore"]
"""


def test_a_failed_expectation_prints_why_and_a_fix_passes_it(cli, book):
    file = write(book.parents[1] / "cases.toml", CASES_FILE.encode())
    result = cli("test", file)
    assert result.status == 1
    assert all(words in result.out for words in ("ok   stays lit", 'inside the longer word "shore"', "1 of 2 cases"))
    assert cli("test", file, "--set", "Ore.matchWholeWords=true").status == 0
    assert cli("test", file, "--set", "Ore.matchWholeWords=true", "--set", "Lantern.probability=90").status == 1


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"Lantern"', '"Lamp post"', "Lamp post"),
        ("inactive", "inactve", "inactve"),
        ("message = 2", "message =", "line 9"),
    ],
)
def test_a_mistake_in_the_file_is_named(cli, book, old, new, named):
    assert named in cli("test", write(book.parents[1] / "cases.toml", CASES_FILE.replace(old, new).encode())).refusal()


def test_keys_are_added_and_removed_one_at_a_time(cli, book):
    flags = ["--set", "Ore.key+=pit", "--set", "Ore.key-=ore", "--set", "Ore.Primary Keywords+=old shaft"]
    assert cli("compare", book, "--json", *flags).json["fields"][0]["new"] == ["mine", "pit", "old shaft"]
    assert 'no "gold"' in cli("compare", book, "--set", "Ore.key-=gold").refusal()


def test_suggest_finds_a_change_of_several_steps(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell", disable=True, delay=9)], exchanges("A bell."))
    first, *_ = cli("suggest", chat, "Harbor/0", "-m", 2, "--want", "in", "--json").json["suggestions"]
    assert first["set"] == ["Harbor/0.disable=false", "Harbor/0.delay=2"]


def test_expectations_are_reported_as_json(cli, book):
    passed, failed = cli("test", write(book.parents[1] / "cases.toml", CASES_FILE.encode()), "--json").json["cases"]
    assert (passed["name"], passed["passed"], failed["passed"]) == ("stays lit", True, False)
    assert [(each["uid"], each["expected"], each["state"]) for each in failed["failures"]] == [
        (0, "inactive", "active")
    ]
