"""The verdict on a book or a card that has no chats: what it costs, and what its import does to it."""

import json
from pathlib import Path

import pytest
from builders import entry, exchanges, severity_of_each, user_folder, write, write_book

from lorebook_tui.loading.files.json_text import parse_document
from lorebook_tui.models.errors import InputError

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
    assert severity_of_each(cli, book, "flood") == ["problem"]
    assert (step["set"], step["recommended"]) == (["Harbor/0.preventRecursion=true"], True)
    assert cli("check", book, "--set", step["set"][0], "--json").json["cost"]["every_reply"]["entries"] == 1


@pytest.mark.parametrize(
    ("shape", "fate"),
    [
        (lambda entries: {"entries": entries}, "none of its entries will be sent"),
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
    assert severity_of_each(cli, case / "worlds" / "Harbor.json", "ignored_book_setting") == ["note"]
    assert "Scan Depth of 6" in cli("why", case / "chats/Mira/c.jsonl", "Lantern", "-m", 4, "--json").json["text"]
    assert (
        severity_of_each(cli, card(tmp_path / "a.json", scan_depth=2, recursive_scanning=True), "ignored_book_setting")
        == []
    )
    assert severity_of_each(cli, card(tmp_path / "b.json", recursive_scanning=False), "ignored_book_setting") == [
        "note"
    ]


def test_an_ignored_filter_is_named(cli):
    case = CASES / "selective-off"
    assert "problem" in severity_of_each(cli, case / "worlds" / "Harbor.json", "filter_ignored")
    assert "is ignored" in cli("why", case / "chats/Mira/c.jsonl", "Crowned", "-m", 2, "--json").json["text"]


def test_an_extension_that_the_book_needs_is_named_until_it_is_installed(cli, tmp_path):
    contents = ["<% if (x) { %>Warm.<% } %>", "{{get_message_variable::mood}}", "@@if x\nWary.", "@@depth 4\nCold."]
    user_folder(tmp_path, [entry(uid, f"k{uid}x", content=text) for uid, text in enumerate(contents)], exchanges("Hm."))
    book = tmp_path / "worlds" / "Harbor.json"
    assert (severity_of_each(cli, book, "needs_extension"), severity_of_each(cli, book, "unknown_decorator")) == (
        ["problem"] * 2,
        ["note"] * 2,
    )
    for name in ("ST-Prompt-Template", "JS-Slash-Runner"):
        (tmp_path / "extensions" / name).mkdir(parents=True)
    assert (severity_of_each(cli, book, "needs_extension"), severity_of_each(cli, book, "unknown_decorator")) == (
        [],
        ["note"],
    )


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


def test_a_quests_fault_is_found_in_its_fields_alone(cli, tmp_path):
    assert severity_of_each(cli, CASES / "quest-stages" / "Quest.json", "sticky_dropped_by_group") == ["problem"] * 3
    sound = [
        entry(0, "a", sticky=6, cooldown=9),
        entry(1, "b", sticky=6, group="g"),
        entry(2, "c", sticky=6, cooldown=2, group="g"),
    ]
    assert severity_of_each(cli, write_book(tmp_path / "Sound.json", sound), "sticky_dropped_by_group") == []


@pytest.mark.parametrize("wrap", [list, lambda entries: {"entries": entries}])
def test_a_book_from_janitor_is_converted_into_a_copy_that_works(cli, tmp_path, wrap):
    book = write(tmp_path / "Harbor.json", wrap(json.loads((CASES / "janitor-export" / "Harbor.json").read_bytes())))
    assert severity_of_each(cli, book, "unconverted_book") == ["problem"]
    cli("patch", book, "-o", tmp_path / "copy.json")
    tilda, odo, brann = json.loads((tmp_path / "copy.json").read_bytes())["entries"].values()
    wanted = {"uid": 2, "comment": "Brann", "order": 300, "delay": 10, "group": "inn", "selective": True, "position": 0}
    assert (brann | wanted, tilda["disable"], odo["disable"]) == (brann, False, True)
    assert (brann["caseSensitive"], brann["matchWholeWords"], brann["probability"]) == (False, True, 30)
    assert cli("check", tmp_path / "copy.json").status == 0
    (sent,) = cli("scan", tmp_path / "copy.json", "Tilda and Odo", "--json").json["generations"][0]["active"]
    assert (sent["uid"], sent.get("inserted", True)) == (0, True)


def test_the_copy_of_a_bare_list_gets_the_fields_that_it_needs(cli, tmp_path):
    cli("patch", write(tmp_path / "List.json", [{"key": ["bell"], "content": "Brass."}]), "-o", tmp_path / "copy.json")
    assert cli("check", tmp_path / "copy.json").status == 0


def test_an_unknown_shape_is_named_and_gets_no_copy(cli, tmp_path):
    book = CASES / "unknown-shape" / "Harbor.json"
    assert (severity_of_each(cli, book, "unconverted_book"), severity_of_each(cli, book, "no_keys")) == (
        ["problem"],
        [],
    )
    assert "do not know this shape" in cli("patch", book, "-o", tmp_path / "copy.json").refusal()
    assert not (tmp_path / "copy.json").exists()


def test_the_offending_line_of_a_book_is_quoted_and_never_one_of_the_settings(cli, tmp_path):
    assert ": ```json is a code fence" in cli("check", write(tmp_path / "Bot.json", b"```json\n{}\n```")).refusal()
    chat = user_folder(tmp_path, [], exchanges("On."))
    settings = write(tmp_path / "settings.json", b'{"proxy_password": "hunter2" oops}')
    assert "hunter2" not in cli("check", chat).err + cli("check", settings).err


def test_a_card_without_a_book_says_where_one_may_be(cli, tmp_path):
    linking = write(tmp_path / "a.json", {"spec": "chara_card_v2", "data": {"extensions": {"world": "Harbor"}}})
    assert 'It links one called "Harbor"' in cli("check", linking).refusal()
    assert "separate download" in cli("check", write(tmp_path / "b.json", {"first_mes": "Hello."})).refusal()


def two_books_for_one_world(folder):
    bell, gull = {"comment": "Bell", "content": "The bell is brass."}, {"comment": "Gull", "content": "Gulls steal."}
    first = [
        entry(0, constant=True),
        entry(1, "bell", **bell),
        entry(2, "gull", **gull),
        entry(3, "mill", comment="Mill"),
    ]
    second = [
        entry(0, "gull", **gull),
        entry(1, constant=True, comment="Rules", content="Obey them all."),
        entry(2, "Bell", comment="Big", content="It tolls."),
    ]
    return write_book(folder / "First.json", first), write_book(folder / "Second.json", second)


def test_two_books_are_counted_together_and_what_they_share_is_reported(cli, tmp_path):
    first, second = two_books_for_one_world(tmp_path)
    found = cli("check", first, "--lorebook", second, "--json").json
    assert (found["cost"]["every_reply"]["entries"], found["cost"]["costliest_key"]["entries"]) == (2, 4)
    texts = {each["code"]: each["text"] for each in found["findings"]}
    assert ('"Big" in "Second"' in texts["shared_key"], '"Gull" in' in texts["duplicate_entry"]) == (True, True)
    assert texts["books_overlap"].startswith("2 of the 3 entries")


def test_compare_pairs_the_entries_of_two_books_whatever_their_uids(cli, tmp_path):
    found = cli("compare", *two_books_for_one_world(tmp_path), "--json").json
    assert (found["removed"], found["added"], {each["uid"] for each in found["fields"]}) == ([0, 3], [1], {2})


def test_the_same_entries_under_other_uids_change_no_reply(cli, tmp_path):
    entries = [entry(0, "bell"), entry(1, "gull")]
    user_folder(tmp_path / "user", entries, exchanges("A bell.", "On."))
    other = write_book(tmp_path / "Other.json", [entries[1] | {"uid": 0}, entries[0] | {"uid": 1}])
    found = cli("compare", tmp_path / "user" / "worlds" / "Harbor.json", other, "--json").json
    assert (found["replies"], found["changed_replies"], found["added"], found["fields"]) == (2, 0, [], [])


def test_a_folder_of_downloads_gets_a_verdict_for_each_book(cli, tmp_path):
    two_books_for_one_world(tmp_path)
    write(tmp_path / "package.json", {"name": "x"})
    card_alone = write(tmp_path / "Card.json", {"first_mes": "Hello."})
    assert cli("check", tmp_path).status == 0
    card_alone.unlink()
    write(tmp_path / "Torn.json", b'{"entries": {')
    result = cli("check", tmp_path, "--json")
    verdicts = [(each["file"], each.get("entries"), "error" in each) for each in result.json["files"]]
    assert (result.status, verdicts) == (
        1,
        [("First.json", 4, False), ("Second.json", 3, False), ("Torn.json", None, True)],
    )


@pytest.mark.parametrize(
    ("earlier", "words"),
    [
        ('active = ["Entry 0"]', '"after"'),
        ('after = 9\nactive = ["Entry 0"]', '"after"'),
        ("after = 1\nactiv = []", "active"),
    ],
)
def test_a_faulty_earlier_table_is_refused(cli, tmp_path, earlier, words):
    write_book(tmp_path / "Book.json", [entry(0, "bell")])
    text = f'book = "Book.json"\n[[case]]\nmessages = ["a", "b", "c"]\n[[case.earlier]]\n{earlier}\n'
    assert words in cli("test", write(tmp_path / "cases.toml", text.encode())).refusal()


@pytest.mark.parametrize(("after", "state"), [(1, "inactive"), (2, "inactive"), (3, "active")])
def test_an_earlier_table_judges_the_last_reply_that_had_begun(cli, tmp_path, after, state):
    write_book(tmp_path / "Book.json", [entry(0, "bell")])
    case = f'messages = ["a", "b", "bell", "d", "e"]\n[[case.earlier]]\nafter = {after}\n{state} = ["Entry 0"]\n'
    assert cli("test", write(tmp_path / "cases.toml", f'book = "Book.json"\n[[case]]\n{case}'.encode())).status == 0


def test_only_a_reader_of_books_gets_the_offending_line(tmp_path):
    torn = b'{"password": "hunter2" oops}'
    for may_quote in (True, False):
        with pytest.raises(InputError) as refusal:
            parse_document(torn, tmp_path / "Preset.json", may_quote=may_quote)
        assert ("hunter2" in str(refusal.value)) == may_quote
