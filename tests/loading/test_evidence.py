"""Each reply with the evidence of its time: records, our history of books, and chat backups."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from builders import as_saved, entry, exchanges, reply, story_of, truth_of, user, user_folder, write, write_book

from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.loading.evidence.book_history import remember, versions_of
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.models.evidence import checksum

# Played in SillyTavern with hides, edits, continues, dice, book edits, tool calls, pictures and Stop.
BACKED_UP = ["life-457", "life-465"]
RECORDED_LIVES = [
    "life-503", "life-504", "life-presence", "life-silent-tool", "life-spoken-tool", "life-stopped", "life-picture",
    "life-deep-hidden",
]  # fmt: skip
DAY = 86_400


def ids(entries):
    return [[entry["world"], entry["uid"]] for entry in entries]


def against_the_truth(cli, name, chat):
    real = [each for each in truth_of(name)["generations"] if each["type"] != "continue" and not each.get("discarded")]
    return list(zip(cli("replay", chat, "--json").json["generations"], real, strict=True))


def is_right(ours, real):
    return all(each in real["active"] for each in ids(ours["active"])) and all(
        each in ids(ours["active"] + ours["uncertain"]) for each in real["active"]
    )


@pytest.mark.parametrize("name", RECORDED_LIVES)
def test_a_record_is_the_answer_and_the_rules_agree(cli, tmp_path, name):
    chat = as_saved(name, tmp_path / "user")
    for ours, real in against_the_truth(cli, name, chat):
        assert (ids(ours["active"]), ours["uncertain"], ours["basis"]) == (real["active"], [], "recorded")
        assert "outside" not in [each["reason"] for each in ours["active"]]
    assert "record_differs" not in [finding["code"] for finding in cli("check", chat, "--json").json["findings"]]
    inspection = inspect(story_of(chat))
    assert all(explain(inspection, g, each).sentences for g in inspection.generations for each in g.entries.values())


def test_a_record_shows_what_presence_hid_from_a_speaker_who_was_away(cli, tmp_path):
    chat = as_saved("life-presence", tmp_path / "user")
    assert '"reef" is in #5, which was hidden then' in cli("why", chat, "Reef", "-m", 11).out
    assert cli("check", chat, "--json").json["findings"] == []


@pytest.mark.parametrize("gone", ["user", "worlds"])
def test_a_record_gives_the_lists_without_its_files_or_without_the_books(cli, tmp_path, gone):
    chat = as_saved("life-503", tmp_path / "user")
    shutil.rmtree(tmp_path / "user" / gone)
    assert all(ids(ours["active"]) == real["active"] for ours, real in against_the_truth(cli, "life-503", chat))
    assert "record_differs" not in [finding["code"] for finding in cli("check", chat, "--json").json["findings"]]


@pytest.mark.parametrize("name", BACKED_UP)
def test_with_backups_nothing_is_wrong_but_an_estimate(cli, tmp_path, name):
    pairs = against_the_truth(cli, name, as_saved(name, tmp_path / "user"))
    assert all(is_right(ours, real) for ours, real in pairs if ours["basis"] == "replayed")
    causes = {ours["because"][0][:18] for ours, _ in pairs if ours["basis"] != "replayed"}
    assert causes == ({'"Card" was changed'} if name == "life-465" else set())


def test_work_over_many_chats_reads_no_backup(cli, tmp_path, monkeypatch):
    as_saved("life-457", tmp_path / "user")
    monkeypatch.setattr("lorebook_tui.loading.evidence.chat_backups.saves_of", None)
    assert cli("usage", tmp_path / "user", "--json").json["chats"] == 1


def recorded_reply(**changes):
    record = {
        "format": 1, "type": "normal", "length": 2, "books": ["Harbor"], "active": [0, 1], "lost": [], "cut": [],
        "sticky": [], "cooldown": [], "hidden": [], "read": [1, checksum("A bell.")], "swipe": 0, "started": 0,
    }  # fmt: skip
    return reply(extra={"lorebook_tui": record | changes})


def with_record(root, **changes):
    """The record says that entry 1 was sent, where the rules say entry 0."""
    entries = [entry(0, "bell"), entry(1, "fog")]

    def store(kind, value):
        name = f"{kind}-{checksum(json.dumps(value))}"
        write(root / "user" / "files" / f"lorebook-tui-{name}.json", value)
        return name

    book = {"role": "chatLore", "name": "Harbor", "file": store(f"book-{checksum('Harbor')}", {"entries": entries})}
    inputs = store("scan", {"settings": {}, "books": [book]})
    return user_folder(
        root,
        entries,
        [reply(), user("A bell."), recorded_reply(**{"inputs": inputs} | changes), user("A bell."), reply()],
    )


def test_where_the_rules_differ_the_record_stands(cli, tmp_path):
    chat = with_record(tmp_path)
    found = [(each["basis"], ids(each["active"])) for each in cli("replay", chat, "--json").json["generations"]]
    assert found == [("recorded", [["Harbor", 1]]), ("replayed", [["Harbor", 0]])]
    for uid, state in ((0, "inactive"), (1, "active")):
        why = cli("why", chat, f"Harbor/{uid}", "-m", 2, "--json").json
        assert (why["state"], why["reason"], "outside the rules" in why["text"]) == (state, "outside", True)
    assert [
        each["uid"] for each in cli("check", chat, "--json").json["findings"] if each["code"] == "record_differs"
    ] == [0, 1]
    for flags, source, uid in (
        ([], "recorded", 1),
        (["--source", "replayed"], "replayed", 0),
        (["--set", "books=today"], "replayed", 0),
    ):
        export = cli("export", chat, "-m", 2, *flags).json
        assert [export["source"], *(export[f"{name}LorebookEntries"][0]["uid"] for name in ("active", "inactive"))] == [
            source,
            uid,
            1 - uid,
        ]


def test_a_later_edit_explains_a_difference(cli, tmp_path):
    chat = with_record(tmp_path, read=[1, checksum("Fog.")])
    assert "edited or deleted since" in cli("why", chat, "Harbor/1", "-m", 2, "--json").json["text"]
    assert "record_differs" not in cli("check", chat, "--json").out


@pytest.mark.parametrize(
    "damage",
    [
        {"format": 2}, {"format": "1"}, {"active": [0]}, {"active": [7, 1]}, {"active": [-1, 1]}, {"active": [0, []]},
        {"active": None}, {"books": [3]}, {"length": 10**12}, {"length": "2"}, {"sticky": [0, 1, 2]}, {"hidden": [1]},
        {"read": 3}, {"inputs": "../../settings"}, {"continued": [5]}, {"cooldown": [0, 1, {}, 1, 0]},
        {"sticky": [-1, 1, 1, 1, 0]}, {"sticky": [0, None, 1, 1, 0]}, {"cooldown": [0, 1, 1, 1, "0"]},
    ],
    ids=str,
)  # fmt: skip
def test_a_damaged_record_gives_a_warning_and_a_replay(cli, tmp_path, damage):
    result = cli("replay", with_record(tmp_path, **damage), "--json")
    first = result.json["generations"][0]
    assert (first["basis"], ids(first["active"]), "in place of its record" in result.err) == (
        "replayed",
        [["Harbor", 0]],
        True,
    )


@pytest.mark.parametrize(
    ("timers", "reason"),
    [
        ({"sticky": [0, 1, 1, 3, 0]}, "sticky"),
        ({"sticky": [0, 1, 1, 3, 0], "cooldown": [0, 1, 1, 3, 0]}, "sticky"),
        ({"sticky": [0, 1, 1, 3, 2]}, "outside"),
        ({"sticky": [0, 0, 1, 3, 0, 0, 9, 1, 3, 0]}, "outside"),
    ],
    ids=["sticky", "with its cooldown", "of another version", "of other entries"],
)
def test_a_reply_starts_from_the_timers_in_its_record(cli, tmp_path, timers, reason):
    first = cli("replay", with_record(tmp_path, **timers), "--json").json["generations"][0]
    assert [each["reason"] for each in first["active"]] == [reason]


def test_the_places_in_a_record_are_in_its_own_list_of_books(cli, tmp_path):
    orders = ["Harbor", "Gone"], ["Gone", "Harbor"]
    said = [each for books in orders for each in (user("On."), recorded_reply(books=books, inputs="scan-00000000"))]
    generations = cli("replay", user_folder(tmp_path, [entry(1, "fog")], said), "--json").json["generations"]
    assert [ids(each["active"]) for each in generations] == [[["Harbor", 1]], [["Gone", 1]]]


@pytest.mark.parametrize(
    ("hidden", "shown"),
    [([1, 1], "abcd"), ([2, 3, 5, 5], "be"), ([4, 99], "cde"), ([1, 5], ""), ([3, 2], "abcde"), ([-4, 0], "abcde")],
    ids=str,
)
def test_hidden_runs_are_counted_back_from_the_reply(tmp_path, hidden, shown):
    chat = user_folder(tmp_path, [], [*map(user, "abcde"), recorded_reply(hidden=hidden, inputs="scan-00000000")])
    assert "".join(message.text for message in story_of(chat).plan[-1].evidence.messages) == shown


@pytest.mark.parametrize(("then", "reason"), [("Some fog.", "key"), ("A deleted message.", "outside")])
def test_the_fingerprint_shows_that_a_hidden_picture_was_scanned(cli, tmp_path, then, reason):
    picture = reply("Some fog.", is_system=True, extra={"media": [{"source": "generated"}]})
    recorded = recorded_reply(inputs="scan-00000000", read=[2, checksum(f"On.\x01{then}")])
    chat = user_folder(tmp_path, [entry(1, "fog")], [picture, user("On."), recorded])
    assert cli("why", chat, "Harbor/1", "-m", 2, "--json").json["reason"] == reason


def test_a_recorded_book_shares_its_unchanged_entries_with_todays(tmp_path):
    chat = with_record(tmp_path)
    write_book(tmp_path / "worlds" / "Harbor.json", [entry(0, "bell"), entry(1, "mist")])
    story = story_of(chat)
    then, now = (shelf.books["Harbor"].entries for shelf in (story.plan[0].shelf, story.shelf))
    assert (then[0] is now[0], then[1].keys, now[1].keys) == (True, ("fog",), ("mist",))


def test_a_record_that_a_swipe_inherited_is_not_its_own(cli, tmp_path):
    assert (
        cli("replay", with_record(tmp_path, swipe=3, started=5), "--json").json["generations"][0]["basis"] == "replayed"
    )


def on_day(day):
    return datetime.fromtimestamp(1_700_000_000 + day * DAY, UTC).isoformat().replace("+00:00", "Z")


def test_each_reply_gets_the_book_of_its_time(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    messages = [each for day in (0, 2, 4, 6) for each in (user("A gong."), reply(gen_started=on_day(day)))]
    chat, book = (
        user_folder(tmp_path / "user", [entry(0, "bell")], messages),
        tmp_path / "user" / "worlds" / "Harbor.json",
    )

    def replayed(*flags):
        return [
            (each["basis"], len(each["active"])) for each in cli("replay", chat, "--json", *flags).json["generations"]
        ]

    os.utime(book, (parse_date(on_day(1)),) * 2)
    replayed()
    (seen,) = versions_of(book)
    os.utime(seen.path, (parse_date(on_day(3)),) * 2)
    os.utime(write_book(book, [entry(0, "bell", "gong")]), (parse_date(on_day(5)),) * 2)
    assert replayed() == [("estimated", 0), ("replayed", 0), ("estimated", 0), ("replayed", 1)]
    assert replayed("--set", "books=today") == [("replayed", 1)] * 4
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", "off")
    assert replayed() == [("estimated", 1)] * 3 + [("replayed", 1)]


def test_the_history_drops_its_oldest_and_is_never_more_than_a_warning(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    monkeypatch.setattr("lorebook_tui.loading.evidence.book_history.MOST_BYTES", 60)
    for day, data in enumerate([b"one", b"one", b"two", b"three"], 1):
        remember(tmp_path / "Book.json", data, day * DAY, [])
        os.utime(versions_of(tmp_path / "Book.json")[-1].path, (day * DAY,) * 2)
    assert [version.saved_at / DAY for version in versions_of(tmp_path / "Book.json")] == [3, 4]
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(write(tmp_path / "a file", b"")))
    result = cli("replay", user_folder(tmp_path / "user", [], exchanges("On.")), "--json")
    assert (result.status, "cannot keep earlier versions" in result.err) == (0, True)


def test_a_continue_casts_doubt_only_on_the_replies_that_its_timers_reach(cli, tmp_path):
    said = [("On.", "A bell.", 0.5), *[("On.", "Mm.", -0.5)] * 4]
    messages = [
        each
        for day, (text, answer, late) in enumerate(said)
        for each in (user(text, send_date=on_day(day)), reply(answer, gen_started=on_day(day + late)))
    ]
    chat = user_folder(tmp_path, [entry(0, "bell", sticky=3)], messages)
    os.utime(tmp_path / "worlds" / "Harbor.json", (1, 1))
    generations = cli("replay", chat, "--json").json["generations"]
    assert [each["basis"] for each in generations] == ["replayed", "replayed", "estimated", "replayed", "replayed"]
    assert generations[2]["because"][0].startswith("#1 may have been continued")


def test_the_companion_is_installed_updated_and_removed_and_nothing_else_is_touched(cli, tmp_path):
    user_folder(tmp_path, [], [])
    before, own = set(tmp_path.rglob("*.*")), tmp_path / "extensions" / "lorebook-tui"
    assert [cli("companion", "install", tmp_path).status for _ in "12"] == [0, 0]
    assert set(tmp_path.rglob("*.*")) - before == {own / "index.js", own / "manifest.json"}
    assert (cli("companion", "remove", tmp_path).status, own.exists()) == (0, False)
    write(own / "manifest.json", {"author": "another"})
    for action in ("install", "remove"):
        assert "not our companion" in cli("companion", action, tmp_path).refusal()


@pytest.mark.skipif(not shutil.which("node"), reason="the companion's own tests need Node")
def test_the_companion_against_a_fake_of_the_events():
    done = subprocess.run(
        ["node", "--test", Path(__file__).parents[1] / "companion" / "index.test.mjs"],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stdout
