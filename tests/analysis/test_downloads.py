"""The verdict on a book or a card that has no chats: what it costs, and what its import does to it."""

import json
from pathlib import Path

import pytest
from builders import entry, exchanges, user_folder, write_book

CASES = Path(__file__).parents[1] / "cases"
ENTRIES = [
    entry(0, constant=True, content="There is a bell."),
    entry(1, "bell", content="It is brass."),
    entry(2, "gull", content="It is by the mill."),
    entry(3, "mill", content="It grinds. " * 20),
    entry(4, "inn", content="It is warm. " * 10),
]


def card(path, **book):
    entries = [
        {"keys": each["key"], "content": each["content"], "constant": each.get("constant"), "enabled": True}
        for each in ENTRIES
    ]
    data = {"name": "Inn", "first_mes": "I am {{char}}.", "character_book": {"entries": entries, **book}}
    path.write_text(json.dumps({"spec": "chara_card_v2", "data": data}), "utf-8")
    return path


def severities(cli, path, code):
    return [each["severity"] for each in cli("check", path, "--json").json["findings"] if each["code"] == code]


def test_the_three_costs_are_what_a_scan_sends(cli, tmp_path):
    path = card(tmp_path / "card.json")
    cost = cli("check", path, "--json").json["cost"]
    assert cost["costliest_key"].pop("key") == "gull"
    for name, said, entries in (("every_reply", "Hm.", 2), ("first_reply", "inn", 3), ("costliest_key", "gull", 4)):
        assert cost[name]["entries"] == entries
        assert f"{entries} active, ~{cost[name]['tokens']} tokens" in cli("scan", path, said).out
    assert "greeting is left out" in cli("scan", path, "Hm.").out


def test_a_book_with_no_card_has_no_first_reply(cli, tmp_path):
    book = write_book(tmp_path / "Book.json", ENTRIES)
    assert list(cli("check", book, "--json").json["cost"]) == ["every_reply", "costliest_key"]
    assert "greeting" not in cli("scan", book, "Hm.").out


def test_constants_that_pull_in_the_book_are_a_problem_with_a_ticked_cure(cli):
    book = CASES / "constant-hub" / "Harbor.json"
    (step,) = cli("tune", book, "--json").json["steps"]
    assert severities(cli, book, "flood") == ["problem"]
    assert (step["set"], step["recommended"]) == (["Harbor/0.preventRecursion=true"], True)
    assert cli("check", book, "--set", step["set"][0], "--json").json["cost"]["every_reply"]["entries"] == 1


@pytest.mark.parametrize(
    ("shape", "fate"),
    [
        (lambda entries: {"entries": entries}, "none of its keys will match"),
        (lambda entries: {"spec": "lorebook_v3", "data": {"entries": entries}}, "refuses"),
        (lambda entries: entries, "refuses"),
        (lambda entries: {"lorebookVersion": 5, "entries": [each | {"text": "Brass."} for each in entries]}, None),
    ],
)
def test_a_shape_that_the_import_does_not_convert_is_named(cli, tmp_path, shape, fate):
    path = tmp_path / "Book.json"
    path.write_text(json.dumps(shape([{"keys": ["zither"], "content": "Brass.", "enabled": True}])), "utf-8")
    found = [
        each["text"] for each in cli("check", path, "--json").json["findings"] if each["code"] == "unconverted_book"
    ]
    assert [fate in text for text in found] == ([True] if fate else [])


def test_a_books_own_settings_are_named_where_they_differ(cli, tmp_path):
    case = CASES / "book-scan-depth"
    assert severities(cli, case / "worlds" / "Harbor.json", "ignored_book_setting") == ["note"]
    assert "Scan Depth of 6" in cli("why", case / "chats/Mira/c.jsonl", "Lantern", "-m", 4, "--json").json["text"]
    assert (
        severities(cli, card(tmp_path / "a.json", scan_depth=2, recursive_scanning=True), "ignored_book_setting") == []
    )
    assert severities(cli, card(tmp_path / "b.json", recursive_scanning=False), "ignored_book_setting") == ["note"]


def test_an_ignored_filter_is_named(cli):
    case = CASES / "selective-off"
    assert "problem" in severities(cli, case / "worlds" / "Harbor.json", "filter_ignored")
    assert "is ignored" in cli("why", case / "chats/Mira/c.jsonl", "Crowned", "-m", 2, "--json").json["text"]


def test_an_extension_that_the_book_needs_is_named_until_it_is_installed(cli, tmp_path):
    contents = ["<% if (x) { %>Warm.<% } %>", "{{get_message_variable::mood}}", "@@if x\nWary.", "@@depth 4\nCold."]
    user_folder(tmp_path, [entry(uid, f"k{uid}x", content=text) for uid, text in enumerate(contents)], exchanges("Hm."))
    book = tmp_path / "worlds" / "Harbor.json"
    assert (severities(cli, book, "needs_extension"), severities(cli, book, "unknown_decorator")) == (
        ["problem"] * 2,
        ["note"] * 2,
    )
    for name in ("ST-Prompt-Template", "JS-Slash-Runner"):
        (tmp_path / "extensions" / name).mkdir(parents=True)
    assert (severities(cli, book, "needs_extension"), severities(cli, book, "unknown_decorator")) == ([], ["note"])


def test_usage_on_a_folder_leads_with_its_books(cli, tmp_path):
    user_folder(tmp_path, ENTRIES, exchanges("A gull.", "Hm."))
    write_book(tmp_path / "worlds" / "Stray.json", [entry(0, "gull")])
    found = cli("usage", tmp_path, "--json").json
    totals = [(each["world"], each["replies"], each["tokens"]) for each in found["books"]]
    assert totals == [("Harbor", 2, found["tokens"]), ("Stray", 0, 0)]
    lines = cli("usage", tmp_path).out.splitlines()
    assert "from 2 books" in lines[0]
    assert lines[2].endswith("Harbor")


def test_why_quotes_a_sentence_once(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "brass bell", "bell")], exchanges("Ring the brass bell."))
    assert cli("why", chat, "Harbor/0", "-m", 2).out.count("Ring the") == 1


def test_keys_that_need_a_filter_do_not_hide_the_costliest(cli, tmp_path):
    heavy = [
        entry(uid, f"key{uid}", selective=True, keysecondary=["fog"], content="Long. " * 99) for uid in range(1, 9)
    ]
    book = write_book(tmp_path / "Book.json", [*heavy, entry(9, "bell")])
    assert cli("check", book, "--json").json["cost"]["costliest_key"]["key"] == "bell"


def test_a_books_cost_leaves_out_the_other_books(cli, tmp_path):
    book, other = (write_book(tmp_path / f"{name}.json", [entry(0, constant=True)]) for name in ("Book", "Other"))
    assert cli("check", book, "--lorebook", other, "--json").json["cost"]["every_reply"]["entries"] == 1
