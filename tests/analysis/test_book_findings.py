import os

import pytest
from builders import entry, exchanges, user_folder, write, write_book, write_chat


def findings(cli, path, *flags):
    return {(each["code"], each["severity"]) for each in cli("check", path, "--json", *flags).json["findings"]}


def severities(cli, path, code, *flags):
    """A test of one finding looks at that finding alone."""
    return {severity for found, severity in findings(cli, path, *flags) if found == code}


def installed(root, entries, messages=(), **options):
    user_folder(root, entries, messages, **options)
    return root / "worlds" / "Harbor.json"


PLANTED = [
    ("no_keys", [entry(0)]),
    ("empty_content", [entry(0, "bell", content=" "), entry(1, "gull")]),
    ("cannot_fire", [entry(0, "bell", probability=0, useProbability=True)]),
    ("cannot_fire", [entry(0, "bell", scanDepth=0)]),
    ("cannot_fire", [entry(0, "bell", keysecondary=["Bell"], selective=True, selectiveLogic=2)]),
    ("cannot_fire", [entry(0, "bell", excludeRecursion=True, delayUntilRecursion=True), entry(1, "gull")]),
    ("cannot_fire", [entry(0, "bell", delayUntilRecursion=True), entry(1, "gull", preventRecursion=True)]),
    ("joined_keys", [entry(0, "龙，虎")]),
    ("unknown_macro", [entry(0, "bell", content="Hello {{usr}}.")]),
    ("not_inserted", [entry(0, "bell", position=7)]),
    ("all_disabled", [entry(0, "bell", disable=True)]),
    ("constants_in_group", [entry(uid, constant=True, group="g") for uid in range(2)]),
    ("unknown_filter", [entry(0, "bell", characterFilter={"names": ["Gone"], "tags": []})]),
    ("text_for_switch", [entry(0, "bell", preventRecursion="false")]),
    ("bad_regex", [entry(0, "/(oops/")]),
    ("bad_regex", [entry(0, "/bel{1", "2}s?/i", "gong")]),
    ("bad_regex", [entry(0, "gull", keysecondary=["/a{1", "2}b{3", "4}/"], selective=True)]),
    ("bad_regex", [entry(0, "(lamp|lantern)s?")]),
    ("bad_regex", [entry(0, r"\bgulls?\b")]),
    ("bad_regex", [entry(0, r"/\bCafé\b/i")]),
    ("bad_regex", [entry(0, r"/\b(?:маяк|tower)\b/")]),
    ("common_key", [entry(0, "the", "zither")]),
    ("operator_in_key", [entry(0, "ferry|barge")]),
    ("operator_in_key", [entry(0, "smuggl*")]),
    ("always_true", [entry(0, constant=True, content="{{if storm}}A gale.{{/if}}")]),
]


NOTES = [
    ("shared_key", [entry(0, "zither"), entry(1, "Zither", "harp")]),
    ("duplicate_entry", [entry(0, "bell", content="Same."), entry(1, "gull", content="Same.")]),
    ("common_key", [entry(0, "water", comment="Water")]),
    ("nameless_content", [entry(0, "Tilda", comment="Tilda", content="She is forty.")]),
    ("nameless_content", [entry(0, "Тильда", comment="", content="Возраст: сорок лет.")]),
    ("lookalike_key", [entry(0, "king’s")]),
    ("long_entry", [entry(0, "bell", content="word " * 900)]),
    ("unknown_macro", [entry(0, "bell", content="{{weatherOfSomeExtension}}")]),
    ("constants_in_group", [entry(uid, constant=True, group="g", groupWeight=uid + 1) for uid in range(2)]),
    ("flood", [entry(uid, f"k{uid}", content=f"k{uid + 1}") for uid in range(20)]),
]


@pytest.mark.parametrize(("code", "entries"), PLANTED)
def test_a_planted_mistake_is_a_problem(cli, tmp_path, code, entries):
    assert severities(cli, installed(tmp_path, entries), code) == {"problem"}


@pytest.mark.parametrize(("code", "entries"), NOTES)
def test_what_may_be_meant_is_a_note(cli, tmp_path, code, entries):
    assert severities(cli, installed(tmp_path, entries), code) == {"note"}


@pytest.mark.parametrize(("code", "entries"), PLANTED + NOTES)
def test_a_findings_fix_mends_it(cli, tmp_path, code, entries):
    book = installed(tmp_path, entries)
    found = cli("check", book, "--json").json["findings"]
    fixes = [fix for each in found if each["set"] and each["code"] == code for fix in (each["set"], *each["also_set"])]
    assert bool(severities(cli, book, code, *(f"--set={fix}" for fix in fixes))) == (not fixes)


@pytest.mark.parametrize(
    ("code", "sound"),
    [
        ("bad_regex", entry(0, "/me waves", "AC/DC", "who are you?", "Ann (the cook)", r"/\bnaïve\b/", "[OOC]")),
        ("nameless_content", entry(0, "Tilda", content="She is forty, and they call her Tilda.")),
        ("nameless_content", entry(0, "Тильда", content="Она сестра Тильды.")),
        ("nameless_content", entry(0, "sister", content="She is {{char}}'s twin.")),
        ("nameless_content", entry(0, "rain", content="Describe the weather.")),
    ],
)
def test_what_only_looks_like_a_mistake_is_none(cli, tmp_path, code, sound):
    assert severities(cli, installed(tmp_path, [sound]), code) == set()


def test_headings_drafts_and_automations_are_sound(cli, tmp_path):
    entries = [
        entry(0, content="", comment="Places"),
        entry(1, content="-----", comment="== People =="),
        entry(2, disable=True),
        entry(3, vectorized=True),
        entry(4, "bell", content="", automationId="ring"),
        entry(5, "gull", group="birds"),
        entry(6, "gull", group="birds", content="{{char}} and {{random::a::b}}"),
        entry(7, "zither", content="In prose."),
        entry(8, "zither", content="[as: a list]"),
    ]
    assert findings(cli, installed(tmp_path, entries)) == {("vectors_off", "note")}


def test_constants_over_the_budget(cli, tmp_path):
    book = installed(tmp_path, [entry(0, constant=True, content="x" * 70)], scan={"budget_cap": 20})
    assert ("constants_over_budget", "problem") in findings(cli, book)
    assert ("constants_over_budget", "problem") not in findings(cli, book, "--set", "budget_cap=30")


def test_chats_feed_the_notes_on_keys(cli, tmp_path):
    entries = [entry(0, "ore", matchWholeWords=False), entry(1, "never seen"), entry(2, "night")]
    book = installed(tmp_path, entries, exchanges(*["To the shore."] * 12))
    assert (severities(cli, book, "key_inside_word"), severities(cli, book, "never_fired")) == ({"note"}, set())
    write_chat(tmp_path / "chats" / "Mira" / "chat.jsonl", exchanges(*["To the shore."] * 50), world_info="Harbor")
    assert severities(cli, book, "never_fired") == {"note"}
    write_chat(tmp_path / "chats" / "Mira" / "chat.jsonl", exchanges(*["Good night."] * 12), world_info="Harbor")
    common = [each["uid"] for each in cli("check", book, "--json").json["findings"] if each["code"] == "common_key"]
    assert common == [2]


def test_links_are_checked_in_a_folder(cli, tmp_path):
    embedded = {"entries": [{"keys": ["bell"], "content": "An older text."}]}
    installed(tmp_path, [entry(0, "bell")], card={"extensions": {"world": "Harbor"}, "character_book": embedded})
    write_book(tmp_path / "worlds" / "Stray.json", [entry(0, "gull")])
    assert [severities(cli, tmp_path, code) for code in ("unlinked_book", "card_book_differs")] == [{"note"}, set()]
    # It is the card that was updated, and not the book that was edited.
    os.utime(tmp_path / "worlds" / "Harbor.json", (1, 1))
    assert severities(cli, tmp_path, "card_book_differs") == {"note"}


def test_findings_of_one_kind_fold_but_json_lists_each(cli, tmp_path):
    book = write_book(tmp_path / "Book.json", [entry(uid) for uid in range(30)])
    assert len(cli("check", book).out.splitlines()) == 4
    assert cli("check", book, "--all").out.count("problem no_keys") == 30
    assert len(cli("check", book, "--json").json["findings"]) == 30


def test_an_empty_book_is_sound(cli, tmp_path):
    assert "0 problems, 0 notes in 0 entries" in cli("check", write_book(tmp_path / "Book.json", [])).out


@pytest.mark.parametrize(
    "content", [b"plain words", {"name": "x"}, {"members": [], "chats": [], "chat_metadata": {}}, b"\x89PNG\0"]
)
def test_a_file_that_is_no_book_is_refused_by_name(cli, tmp_path, content):
    assert "other.json" in cli("check", write(tmp_path / "other.json", content)).refusal()


def test_what_another_book_or_letter_case_lets_fire_is_no_problem(cli, tmp_path):
    barred = {"keysecondary": ["rose"], "selective": True, "selectiveLogic": 2, "preventRecursion": True}
    book = installed(
        tmp_path, [entry(0, "bell", delayUntilRecursion=True), entry(1, "Rose", caseSensitive=True, **barred)]
    )
    write_book(tmp_path / "worlds" / "Feeder.json", [entry(0, "gull", content="A bell.")])
    assert severities(cli, book, "cannot_fire") == set()


def test_a_linked_book_that_cannot_be_read_is_a_problem(cli, tmp_path):
    write(installed(tmp_path, []), b"{")
    assert severities(cli, tmp_path, "missing_book") == {"problem"}


def test_a_card_that_cannot_be_read_is_named_and_leaves_links_open(cli, tmp_path):
    installed(tmp_path, [entry(0, "bell")], metadata={"world_info": ""})
    write(tmp_path / "characters" / "Mira.png", b"\x89PNG")
    result = cli("check", tmp_path, "--json")
    assert (result.json["findings"], "Mira.png" in result.err) == ([], True)


def test_a_chat_with_a_cards_name_does_not_stand_for_the_cards_own_book(cli, tmp_path):
    embedded = {"entries": [{"keys": ["gull"], "content": "Gulls."}]}
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell."), card={"character_book": embedded})
    chat = chat.rename(chat.with_name("Mira.jsonl"))
    assert ("card_book_not_imported", "problem") in findings(cli, chat)


def test_an_extensions_macro_is_no_mistake(cli, tmp_path):
    entries = [entry(0, "gull", content="{{get_chat_variable::a}}"), entry(1, "reef", content="{{made_up::a}}")]
    found = cli("check", installed(tmp_path, entries), "--json").json["findings"]
    assert [each["uid"] for each in found if each["code"] == "unknown_macro"] == [1]


def codes_of(cli, path):
    return [each["code"] for each in cli("check", path, "--json").json["findings"]]


def test_recursion_that_brings_less_than_the_keys_do_is_no_flood(cli, tmp_path):
    entries = [
        *(entry(uid, "zither", content=f"k{uid}x" * (uid < 7) or "No.") for uid in range(9)),
        *(entry(10 + uid, f"k{uid}x") for uid in range(7)),
    ]
    assert "flood" not in codes_of(cli, user_folder(tmp_path, entries, exchanges("A zither.")))


def test_never_fired_is_not_said_of_an_entry_that_cannot(cli, tmp_path):
    assert codes_of(cli, user_folder(tmp_path, [entry(0, "zither", scanDepth=0)], exchanges("On."))) == ["cannot_fire"]


@pytest.mark.parametrize(("key", "severity"), [("Salt & Pepper inn", "note"), ("ship & storm", "problem")])
def test_an_ampersand_between_names_is_only_a_note(cli, tmp_path, key, severity):
    findings = cli("check", write_book(tmp_path / "Book.json", [entry(0, key)]), "--json").json["findings"]
    assert [each["severity"] for each in findings if each["code"] == "operator_in_key"] == [severity]
