import pytest
from builders import (
    CASES,
    DEMO,
    DEMO_FOLDER,
    add_settings_backups,
    entry,
    exchanges,
    reply,
    user,
    user_folder,
    write,
    write_book,
    write_chat,
)

from lorebook_tui.analysis.across.survey import survey_of
from lorebook_tui.loading.opening import Request, open_book

_PIECE = b"\x0a\x0e\x0a\x05<unk>\x15\0\0\0\0\x18\x02"


def problems(result):
    return {finding["code"] for finding in result.json["findings"] if finding["severity"] == "problem"}


@pytest.mark.parametrize(
    ("case", "book", "codes"),
    [("runaway-regex", "B", {"bad_regex"}), ("cut-by-budget", "Harbor", {"budget_cut", "sticky_no_effect"})],
)
def test_a_chat_its_book_and_its_folder_get_one_verdict(cli, monkeypatch, case, book, codes):
    monkeypatch.setattr("lorebook_tui.replay.regex.pattern.TIMEOUT_SECONDS", 0.1)
    for path in ("chats/Mira/c.jsonl", f"worlds/{book}.json", "."):
        assert problems(cli("check", CASES / case / path, "--json")) == codes


def test_a_finding_of_several_chats_is_said_once(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell", sticky=1)], exchanges("A bell."))
    write_chat(chat.with_stem("longer"), exchanges("A bell.", "A bell."), world_info="Harbor")
    (finding,) = cli("check", tmp_path, "--json").json["findings"]
    assert (finding["chats"], finding["messages"]) == (["longer", "chat"], [2, 4])


@pytest.mark.parametrize(("link", "codes"), [("Harbor", {"constants_over_budget"}), ("", set())])
def test_no_budget_applies_to_a_book_that_nothing_links(cli, tmp_path, link, codes):
    user_folder(
        tmp_path, [entry(0, constant=True, content="x" * 99)], [], {"budget_cap": 9}, metadata={"world_info": link}
    )
    assert problems(cli("check", tmp_path, "--json")) == codes


def test_usage_takes_a_chat_or_a_folder(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", "On."))
    write_book(tmp_path / "worlds" / "Other.json", [entry(5, constant=True)])
    write_chat(chat.with_stem("other"), exchanges("On."), world_info="Other")
    found = [
        {each["uid"]: each["replies"] for each in cli("usage", path, "--json").json["entries"]}
        for path in (chat, tmp_path)
    ]
    assert found == [{0: 1}, {0: 1, 5: 1}]


@pytest.mark.parametrize("place", ["elsewhere/Old.json", "user/backups/Harbor.json", "user/worlds/Harbor old.json"])
def test_compare_finds_the_chats_through_either_version(cli, tmp_path, place):
    user_folder(tmp_path / "user", [entry(0, "bell")], exchanges("A bell.", "On."))
    old, new = write_book(tmp_path / place, [entry(0, "gong")]), tmp_path / "user" / "worlds" / "Harbor.json"
    for pair, gained, lost in (((old, new), 1, 0), ((new, old), 0, 1)):
        assert cli("compare", *pair, "--json").json["entries"] == [
            {"world": "Harbor", "uid": 0, "gained": gained, "lost": lost}
        ]


def test_an_entry_edited_while_its_timer_runs_can_be_scanned(cli):
    chat = DEMO_FOLDER.parent / "plain" / "chats" / "Mira" / "timers.jsonl"
    for uid in range(4):
        assert cli("scan", chat, "--set", f"Harbor/{uid}.sticky=5", "--json").json["generations"]


def test_an_entry_over_a_macro_limit_spoils_nothing_else(cli):
    chat = CASES / "macro-limit" / "chats" / "Mira" / "c.jsonl"
    for flags, uncertain in (([], []), (["--set", "B/0.disable=false"], [0])):
        last = cli("replay", chat, "--json", *flags).json["generations"][-1]
        assert [[each["uid"] for each in last[name]] for name in ("active", "uncertain")] == [[1], uncertain]
        codes = [finding["code"] for finding in cli("check", chat, "--json", *flags).json["findings"]]
        assert ("macro_limit" in codes) == bool(uncertain)


def test_a_script_may_name_a_group_with_a_lone_surrogate(cli):
    replay = cli("replay", CASES / "surrogate-script" / "chats" / "Mira" / "c.jsonl", "--json").json
    assert replay["generations"][-1]["active"] == []


@pytest.mark.parametrize(
    ("model", "name", "data"),
    [
        ("claude", "claude.json", b""),
        ("llama", "llama.model", b""),
        ("llama", "llama.model", _PIECE),
        ("llama", "llama.model", b"\x0a"),
    ],
)
def test_a_damaged_tokenizer_is_not_trusted(cli, tmp_path, model, name, data):
    chat = user_folder(
        tmp_path / "user", [entry(0, constant=True)], [user("On."), reply(extra={"api": "custom", "model": model})]
    )
    write(tmp_path / "src" / "tokenizers" / name, data)
    result = cli("usage", chat, "--json")
    assert (result.json["tokens_exact"], "this tokenizer is damaged" in result.err) == (False, True)


def test_damaged_settings_backups_give_one_warning(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell."))
    for number in range(1200):
        write(tmp_path / "backups" / f"settings_default-user_20260101-12{number // 60:02}{number % 60:02}.json", b"{")
    result = cli("replay", chat, "--json")
    assert (len(result.err.splitlines()), "1,199 more" in result.err) == (1, True)
    assert result.json["generations"][0]["active"]


def test_a_read_only_file_is_not_replaced(cli, tmp_path):
    target = write(tmp_path / "kept.txt", b"mine")
    target.chmod(0o444)
    assert "read-only" in cli("export", DEMO, "-m", 2, "-o", target).refusal()
    assert target.read_bytes() == b"mine"


def test_work_on_an_open_book_leaves_what_the_screen_polls_alone(tmp_path):
    user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell."))
    add_settings_backups(tmp_path, [1, 2], world_info_settings={"world_info": {"globalSelect": ["Other"]}})
    other = write_book(tmp_path / "worlds" / "Other.json", [])
    opened = open_book(Request(other))
    before = dict(opened.sources.stamps)
    assert survey_of(opened, Request(other), "Other").chats
    assert opened.install.book("Harbor").entries
    assert opened.sources.stamps == before
