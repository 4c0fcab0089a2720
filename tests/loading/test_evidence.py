"""Each reply with the evidence of its time: records, our history of books, and chat backups."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from builders import (
    add_settings_backups,
    as_saved,
    entry,
    exchanges,
    ids,
    reply,
    story_of,
    truth_of,
    user,
    user_folder,
    write,
    write_book,
    write_chat,
)

from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.marks import marks_of
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.files.user_folder import is_chat_of
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.evidence import checksum

# Played in SillyTavern with hides, edits, continues, dice, book edits, tool calls, pictures and Stop.
BACKED_UP = ["life-457", "life-465"]
RECORDED_LIVES = [
    "life-503", "life-504", "life-presence", "life-silent-tool", "life-spoken-tool", "life-stopped", "life-picture",
    "life-deep-hidden", "life-data-maid", "life-cfg",
]  # fmt: skip
DAY = 86_400
COMPANION = Path(__file__).parents[2] / "lorebook_tui" / "companion"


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


@pytest.mark.parametrize("name", [*BACKED_UP, "life-deleted-reply"])
def test_without_backups_nothing_is_wrong_but_an_estimate(cli, tmp_path, name):
    chat = as_saved(name, tmp_path / "user")
    shutil.rmtree(tmp_path / "user" / "backups", ignore_errors=True)
    pairs = against_the_truth(cli, name, chat)
    assert {ours["basis"] for ours, real in pairs if not is_right(ours, real)} == {"estimated"}
    assert pairs[0][0]["basis"] == "replayed" or name == "life-465"


def test_a_message_with_no_reply_casts_doubt_only_on_the_replies_that_its_timers_reach(cli, tmp_path):
    generations = cli("replay", as_saved("life-deleted-reply", tmp_path / "user"), "--json").json["generations"]
    assert [each["basis"] for each in generations] == ["replayed", "estimated", "estimated", "replayed", "replayed"]
    assert generations[1]["because"][0].startswith("#3 has no reply.")


def test_after_data_maid_the_files_that_records_name_are_there_again(cli, tmp_path):
    result = cli("replay", as_saved("life-data-maid", tmp_path / "user"), "--json")
    assert result.err == ""


def test_a_record_has_the_budget_that_cfg_left(cli, tmp_path):
    assert "below the budget of 169" in cli("why", as_saved("life-cfg", tmp_path / "user"), "Second", "-m", 2).out


def test_a_record_outlives_a_deleted_swipe_and_a_continue(cli, tmp_path):
    chat = as_saved("life-deleted-swipe-stream", tmp_path / "user")
    assert [each["basis"] for each in cli("replay", chat, "--json").json["generations"]] == ["recorded"] * 4
    assert "It was sent when this reply was continued." in cli("why", chat, "Bell", "-m", 2).out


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
    assert "".join(message.text for message in story_of(chat).scans[-1].evidence.messages) == shown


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
    then, now = (shelf.books["Harbor"].entries for shelf in (story.scans[0].shelf, story.shelf))
    assert (then[0] is now[0], then[1].keys, now[1].keys) == (True, ("fog",), ("mist",))


def test_a_record_that_a_swipe_inherited_is_not_its_own(cli, tmp_path):
    assert (
        cli("replay", with_record(tmp_path, swipe=3, started=5), "--json").json["generations"][0]["basis"] == "replayed"
    )


def on_day(day):
    return datetime.fromtimestamp(1_700_000_000 + day * DAY, UTC).isoformat().replace("+00:00", "Z")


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


@pytest.mark.parametrize(
    ("pause", "sticky", "doubted"), [(5, 4, [6, 8]), (5, 2, [6]), (5, 0, []), (1.5, 4, []), (0, 4, [])]
)
def test_an_exchange_may_have_been_deleted_in_a_long_pause_before_a_narrators_message(
    cli, tmp_path, pause, sticky, doubted
):
    """The user takes a day to answer a reply."""
    narration = reply("Night falls.", extra={"type": "narrator"})
    messages = [*exchanges("On.")[1:], *exchanges("On.")[1:], narration, *exchanges("On.", "On.", "On.")[1:]]
    days = [0, 0, 1, 1, *(1 + pause + day for day in (0, 0, 0, 1, 1, 2, 2))]
    dated = [message | {"send_date": on_day(day)} for message, day in zip(messages, days, strict=True)]
    chat = user_folder(tmp_path, [entry(0, "bell", sticky=sticky)], dated)
    os.utime(tmp_path / "worlds" / "Harbor.json", (1, 1))
    estimated = [each for each in cli("replay", chat, "--json").json["generations"] if each["basis"] == "estimated"]
    assert [each["message"] for each in estimated] == doubted
    assert all(each["because"][0].startswith("There was a long pause before #4.") for each in estimated)


def test_the_companion_is_installed_updated_and_removed_and_nothing_else_is_touched(cli, tmp_path):
    user_folder(tmp_path, [], [])
    before, own = set(tmp_path.rglob("*.*")), tmp_path / "extensions" / "lorebook-tui"
    assert [cli("companion", "install", tmp_path).status for _ in "12"] == [0, 0]
    assert set(tmp_path.rglob("*.*")) - before == {own / path.name for path in COMPANION.iterdir()}
    assert (cli("companion", "remove", tmp_path).status, own.exists()) == (0, False)
    write(own / "manifest.json", {"author": "another"})
    for action in ("install", "remove"):
        assert "not our companion" in cli("companion", action, tmp_path).refusal()


@pytest.mark.skipif(not shutil.which("node"), reason="the companion's own tests need Node")
@pytest.mark.parametrize("tests", ["index.test.mjs", "apply.test.mjs"])
def test_the_companion_against_a_fake_of_sillytavern(tests):
    done = subprocess.run(
        ["node", "--experimental-vm-modules", Path(__file__).parents[1] / "companion" / tests],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("place", [2, 5, 20, -6])
def test_one_short_backup_among_full_ones_changes_no_answer(cli, tmp_path, place):
    chat = as_saved("life-457", tmp_path / "user")
    before = cli("replay", chat, "--json").json["generations"]
    copies = sorted((tmp_path / "user" / "backups").glob("chat_*"))
    seconds_later = ((each, each.with_stem(f"{each.stem[:-6]}{int(each.stem[-6:]) + 1:06}")) for each in copies[place:])
    source, short = next((each, later) for each, later in seconds_later if not later.exists())
    write(short, b"\n".join(source.read_bytes().split(b"\n")[:2]))
    os.utime(short, (source.stat().st_mtime + 1,) * 2)
    assert cli("replay", chat, "--json").json["generations"] == before


@pytest.mark.parametrize(
    ("name", "key"),
    [("Mira 🌙", "mira____d927c43b"), ("İpek", "_pek_0a1b2c3d"), ("Mira Jr.", "mira_jr"), ("A.I.", "a_i_")],
)
def test_backups_are_found_whatever_the_cards_name(name, key):
    assert is_chat_of(Path(f"chat_{key}_20260101-120000.jsonl"), name)
    assert not is_chat_of(Path(f"chat_x{key}_20260101-120000.jsonl"), name)


def test_a_settings_backup_with_its_sources_time_does_not_move_the_others(tmp_path):
    user_folder(tmp_path, [], [])
    copies, noon = add_settings_backups(tmp_path, [1, 2, 3, 4]), parse_date("2026-01-01T12:00:00Z")
    os.utime(copies[1], (noon + DAY - 9 * 3600,) * 2)
    os.utime(write(tmp_path / "backups" / "chat_mira_20260109-120000.jsonl", b""), (noon + 8 * DAY,) * 2)
    assert [when - noon for when, _ in Install(tmp_path, Sources()).settings_history.copies] == [
        0,
        DAY,
        2 * DAY,
        3 * DAY,
    ]


@pytest.mark.parametrize(
    "macro",
    ["{{getvar::place}}", "{{.place || sea}}", "{{random::x::{{getvar::place}}}}", "{{if .a}}{{.place}}{{/if}}"],
)
@pytest.mark.parametrize("today", ["tower", "7"])
def test_a_variable_may_have_held_any_key(cli, tmp_path, macro, today):
    entries = [entry(0, constant=True, content=f"Now at the {macro}"), entry(1, "reef")]
    chat = user_folder(tmp_path, entries, exchanges("On."), metadata={"variables": {"place": today}})
    why = cli("why", chat, "Harbor/1", "-m", 2, "--json").json
    assert (why["basis"], "may have held any key" in why["text"]) == ("estimated", True)


def test_an_outlet_in_a_cards_field_comes_late(cli, tmp_path):
    entries = [entry(0, constant=True, position=7, outletName="steps")]
    chat = user_folder(tmp_path, entries, exchanges("On."), card={"description": "She is {{outlet::steps}}"})
    assert "one generation late" in cli("why", chat, "Harbor/0", "-m", 2, "--json").json["text"]


def test_a_record_does_not_speak_for_what_a_template_pulls_in(cli, tmp_path):
    entries = [entry(1, "fog", content='<%- await getwi(null, "Entry 2") %>'), entry(2, disable=True)]
    said = [user("Fog.", is_ejs_processed=[True]), recorded_reply(length=1, inputs="scan-00000000")]
    text = cli("why", user_folder(tmp_path, entries, said), "Harbor/2", "-m", 1, "--json").json["text"]
    assert ("may still have been sent" in text, "was not sent" in text) == (True, False)


def test_the_first_record_is_no_change_of_settings_and_has_the_scans_own_budget(tmp_path):
    inputs = {"settings": {"budget": 25}, "context": 7000, "budget": 900, "books": []}
    name = f"scan-{checksum(json.dumps(inputs))}"
    write(tmp_path / "user" / "files" / f"lorebook-tui-{name}.json", inputs)
    story = story_of(
        user_folder(tmp_path, [], [*exchanges("On."), user("On."), recorded_reply(inputs=name, active=[])])
    )
    assert (marks_of(story), story.scans[-1].setup.scan.token_budget) == ({}, 900)


def test_the_companion_goes_where_config_yaml_has_moved_the_data(cli, tmp_path):
    for data in ("data", "else where"):
        user_folder(tmp_path / data / "default-user", [], [])
    write(tmp_path / "config.yaml", b'# dataRoot: ./data\ndataRoot: "./else where" # moved\n')
    cli("companion", "install", tmp_path)
    assert [path.parts[-5] for path in tmp_path.rglob("manifest.json")] == ["else where"]


def test_an_empty_folder_blocks_nothing_and_an_old_companion_is_named(cli, tmp_path):
    chat, own = user_folder(tmp_path, [], exchanges("On.")), tmp_path / "extensions" / "lorebook-tui"
    for action in ("remove", "install"):
        own.mkdir(parents=True)
        assert cli("companion", action, tmp_path).status == 0
    assert "older" not in cli("replay", chat).err
    write(own / "manifest.json", {"author": "lorebook-tui", "version": "1.0.0"})
    assert "older than ours" in cli("replay", chat).err


@pytest.mark.parametrize(
    ("persona", "key"),
    [
        ("Anna K.", "Anna K."),
        ("✨Luna✨", "✨Luna✨"),
        ("小明", "小明的剑"),
        ("Wren Ashby", "Wren's"),
        ("Анна", "Анна"),
    ],
)
def test_no_persona_is_shared(cli, tmp_path, persona, key):
    settings = {"power_user": {"tokenizer": 0, "personas": {"old.png": persona}}, "username": "Kit"}
    chat = user_folder(tmp_path, [entry(0, key, "bell")], [user("A bell.", name="Kit"), reply()], settings=settings)
    shared = cli("why", chat, "Harbor/0", "-m", 1, "--share").out
    assert "{{user}}" in shared
    assert not any(part in shared for part in ("Anna", "Luna", "小明", "Wren", "Анна"))


def test_an_edited_message_casts_doubt_on_the_replies_that_read_it(cli, tmp_path):
    said = [reply(), user("On.", extra={"bias": None}), reply(), user("On.", extra={"bias": " Loud."}), reply()]
    generations = cli("replay", user_folder(tmp_path, [entry(0, "bell")], said), "--json").json["generations"]
    assert [each["basis"] for each in generations] == ["estimated", "replayed"]


@pytest.mark.parametrize(("then", "basis"), [("tower", "replayed"), ("reef", "estimated")])
def test_backups_show_what_a_variable_held(cli, tmp_path, then, basis):
    said = [reply(send_date=on_day(0)), user("On.", send_date=on_day(1)), reply(send_date=on_day(2))]
    chat = user_folder(
        tmp_path, [entry(0, constant=True, content="At {{.place}}")], said, metadata={"variables": {"place": "tower"}}
    )
    os.utime(tmp_path / "worlds" / "Harbor.json", (1, 1))
    write_chat(
        tmp_path / "backups" / "chat_mira_20230101-120000.jsonl",
        said[:2],
        world_info="Harbor",
        variables={"place": then},
    )
    assert cli("replay", chat, "--json").json["generations"][0]["basis"] == basis


def test_an_edited_message_of_the_users_casts_doubt_on_the_timer_that_it_started(cli, tmp_path):
    messages = exchanges("A bell.", "On.", "On.", "On.")
    messages[1]["extra"] = {"bias": ""}
    chat = user_folder(tmp_path, [entry(0, "bell", sticky=5)], messages)
    generations = cli("replay", chat, "--json").json["generations"]
    assert [each["basis"] for each in generations] == ["estimated", "estimated", "estimated", "replayed"]
    assert generations[2]["because"] == ['The timer of "Entry 0" rests on #1, which has been edited.']


def test_a_first_swipe_may_have_been_continued_after_the_others_were_made(cli, tmp_path):
    starts = [{"gen_started": on_day(0.5)}, {"gen_started": on_day(0.2)}]
    swiped = reply("A bell.", swipes=["A bell.", "Mm."], swipe_id=0, swipe_info=starts, **starts[0])
    messages = [user("On.", send_date=on_day(0)), swiped, *exchanges("On.", "On.", "On.")[1:]]
    chat = user_folder(tmp_path, [entry(0, "bell", sticky=3)], messages)
    os.utime(tmp_path / "worlds" / "Harbor.json", (1, 1))
    generations = cli("replay", chat, "--json").json["generations"]
    assert [each["message"] for each in generations if each["basis"] == "estimated"] == [5]


@pytest.mark.parametrize("length", [12, 100])
def test_a_backup_shows_an_early_edit_that_kept_the_files_length(cli, tmp_path, length):
    def save(path, first_text, count):
        said = exchanges(first_text, *["On."] * length)[:count]
        dated = [each | {"send_date": on_day(number)} for number, each in enumerate(said)]
        write_chat(path, dated, world_info="Harbor", integrity="a")

    chat = user_folder(tmp_path, [entry(0, "bell", scanDepth=1000)], [])
    save(tmp_path / "backups" / "chat_mira_20260101-120000.jsonl", "A bell.", -2)
    save(tmp_path / "backups" / "chat_mira_20260101-120100.jsonl", "A bell.", None)
    save(chat, "A ball.", None)
    assert ids(cli("replay", chat, "--json").json["generations"][-1]["active"]) == [["Harbor", 0]]
