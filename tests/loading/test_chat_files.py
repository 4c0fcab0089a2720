"""Chats in every shape, as people save them, and damaged."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from builders import DEMO, active_uids, entry, exchanges, lines, replay_of, reply, story_of, user, user_folder, write

from benchmarks import workloads
from benchmarks.switches import switch_off
from lorebook_tui.loading.chats import chat_file
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.models.errors import InputError

SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 BE without a mark": lambda text: text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n") + "\n\n").encode(),
}


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(DEMO.parents[2], tmp_path / "Мои чаты (old)") / "chats" / "Mira" / DEMO.name


def answers(cli, chat):
    results = [cli("replay", chat, "--json"), cli("export", chat, "-m", 8)]
    return [(result.json, result.err) for result in results]


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(cli, demo, form):
    for path in (demo, *demo.parents[2].rglob("*.json")):
        path.write_bytes(SAVED_AS[form](path.read_text(encoding="utf-8")))
    assert answers(cli, demo) == answers(cli, DEMO)


@pytest.mark.parametrize("indent", [None, 2])
def test_one_json_document(cli, demo, indent):
    header, *messages = map(json.loads, DEMO.read_bytes().split(b"\n"))
    demo.write_text(json.dumps({**header, "mes": messages}, indent=indent), encoding="utf-8")
    assert answers(cli, demo) == answers(cli, DEMO)


def test_a_bare_array_with_the_snapshot_on_the_reply(cli, tmp_path):
    recorded = [entry("7", "bell", world="Harbor.json")]
    chat = write(tmp_path / "chat.json", [reply(), user("A bell."), reply(extra={"activeLorebookEntries": recorded})])
    exported = cli("export", chat, "-m", 1).json
    assert (exported["stored_on"], exported["activeLorebookEntries"]) == (2, recorded)
    assert cli("replay", chat, "--json").json["generations"][0]["active"] == [
        {"world": "Harbor", "uid": "7", "reason": "key", "inserted": True}
    ]


def test_odd_characters_in_text(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "/bell/", content="cut \ud83d")], exchanges("A\u2028bell \ud83d"))
    chat.write_bytes(chat.read_bytes().replace(b"\\u2028", "\u2028".encode()))
    result = cli("export", chat, "-m", 2)
    assert (result.json["activeLorebookEntries"][0]["content"], result.err) == ("cut \ud83d", "")


def test_stray_bytes_are_read_as_sillytavern_reads_them_with_a_warning(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "café"), entry(1, "caf\ufffd")], exchanges("The café."))
    chat.write_bytes(chat.read_bytes().replace(b"\\u00e9", b"\xe9"))
    replay = replay_of(chat)
    assert active_uids(replay) == [[1]]
    assert "line 3: not valid UTF-8" in replay.story.warnings[0]


@pytest.mark.parametrize("damage", [b'{"name":"Wren","mes":"torn', b'{"mes":NaN}', b"\xff\xfe\x00", b"[1]"])
def test_an_unreadable_line_is_skipped_with_its_number(cli, demo, damage):
    rows = DEMO.read_bytes().split(b"\n")
    demo.write_bytes(b"\n".join([*rows[:5], damage, *rows[5:]]))
    result = cli("replay", demo, "--json")
    assert result.json == cli("replay", DEMO, "--json").json
    assert f"{demo.name}, line 6: skipped" in result.err


@pytest.mark.parametrize("damage", [b"\0" * 20, b"{\n", b'[{"mes":"x"}]'])
def test_a_damaged_first_line_does_not_lose_the_rest(tmp_path, damage):
    chat = read_chat(write(tmp_path / "chat.jsonl", damage + b"\n" + lines(*exchanges("On."))))
    assert len(chat.messages) == 3
    assert "line 1: skipped" in chat.warnings[0]


def test_damage_deep_inside_a_repeated_snapshot_is_noticed(tmp_path):
    chat = workloads.write_workload("heavy", tmp_path, scale=0.005)
    rows = chat.read_bytes().split(b"\n")
    middle = rows[6].index(b'"uid":', len(rows[6]) // 2)
    rows[6] = rows[6][:middle] + b"x" + rows[6][middle:]
    chat.write_bytes(b"\n".join(rows))
    damaged = read_chat(chat)
    assert len(damaged.messages) == 10
    assert "line 7: skipped" in damaged.warnings[0]


def test_skipping_repeated_entries_gives_the_same_snapshot_as_doing_without(tmp_path, monkeypatch):
    chat = workloads.write_workload("heavy", tmp_path, scale=0.005)
    monkeypatch.setattr(chat_file, "_SMALL_CHAT_BYTES", 0)

    def snapshots():
        chat_read = read_chat(chat)
        return {turn: (each.active, each.source.read()) for turn, each in chat_read.snapshots.items()}

    quick = snapshots()
    switch_off("skipping repeats", monkeypatch.setattr)
    assert quick
    assert snapshots() == quick


def test_a_large_chats_snapshots_are_read_from_disk_when_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(chat_file, "_SMALL_CHAT_BYTES", 0)
    chat = workloads.write_workload("heavy", tmp_path, scale=0.005)
    stored = read_chat(chat).snapshots[6, 0].source
    assert stored.read().inactive == json.loads(chat.read_bytes().split(b"\n")[6])["extra"]["inactiveLorebookEntries"]
    chat.write_bytes(b" " * 40 + chat.read_bytes())
    with pytest.raises(InputError, match="changed"):
        stored.read()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary"),
        (b"Dear diary,\ntoday...", "not a SillyTavern chat"),
        (json.dumps({"entries": {"0": entry(0)}}).encode(), "lorebook"),
        (json.dumps({"entries": {"0": entry(0)}}, indent=4).encode(), "lorebook"),
        (b'{\n "mes": [\n  {"mes": oops}\n ]\n}', "line 3: not valid JSON"),
        (b'{"mes":' + b"[" * 100_000, "nested deeper"),
    ],
    ids=range(8),
)
def test_what_is_not_a_chat_is_refused(cli, tmp_path, content, words):
    refusal = cli("replay", write(tmp_path / "thing.jsonl", content)).refusal()
    assert "thing.jsonl" in refusal
    assert words in refusal


@pytest.mark.parametrize(("limit", "value"), [("LINE_BYTES", 2000), ("MESSAGES", 5), ("SWIPES_PER_MESSAGE", 1)])
def test_limits_name_the_line(cli, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    refusal = cli("replay", DEMO).refusal()
    assert "limit" in refusal
    assert "story.jsonl, line " in refusal


def test_a_header_alone_is_a_chat_without_messages(cli, tmp_path):
    assert cli("replay", user_folder(tmp_path, [], []), "--json").json["generations"] == []


def test_old_headers_and_loose_messages(tmp_path):
    header = {"user_name": "You", "character_names": ["Mira"], "create_date": 1684669029632}
    wrapped = reply({"message": "Two."}, swipes=[{"message": "One."}, {"message": "Stale."}], swipe_id=7, swipe_info=[])
    chat = read_chat(write(tmp_path / "room.jsonl", lines(header, reply("Hi."), user("Go."), wrapped)))
    assert [swipe.text for swipe in chat.messages[2].swipes] == ["One.", "Two."]
    assert (chat.turns, chat.warnings) == ([(2, 0), (2, 1)], ())


def test_a_swipe_of_an_inserted_line_is_a_generation(tmp_path):
    infos = [{"extra": {"api": "manual"}}, {"extra": {"api": "openai"}}]
    swiped = reply("B.", swipes=["A.", "B."], swipe_id=1, swipe_info=infos, extra={"api": "openai"})
    assert story_of(user_folder(tmp_path, [], [reply(), swiped])).chat.turns == [(1, 1)]


def test_a_scene_break_has_its_own_snapshot(cli, tmp_path):
    inside, outside = (entry(uid, world="Harbor") for uid in (0, 1))
    versions = {"0": {"entries": []}, "1": {"entries": [inside], "allEntries": [inside, outside]}}
    memory = {"scene_break": True, "scene_recap_current_index": 1, "scene_recap_metadata": versions}
    chat = user_folder(tmp_path, [], [reply(), user("On."), reply(extra={"auto_summarize_memory": memory})])
    scan = cli("export", chat, "-m", 2, "--source", "scene").json
    assert (scan["activeLorebookEntries"], scan["inactiveLorebookEntries"], scan["scene_scan"]) == (
        [inside],
        [outside],
        True,
    )
    assert cli("export", chat, "-m", 2).json["source"] == "replayed"


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (1684669022872, datetime(2023, 5, 21, 11, 37, 2, 872000, UTC)),
        ("1684669022872", datetime(2023, 5, 21, 11, 37, 2, 872000, UTC)),
        ("2023-4-21 @20h 03m 13s 67ms", datetime(2023, 4, 21, 20, 3, 13, 67000, UTC)),
        ("2024-7-12@01h31m37s", datetime(2024, 7, 12, 1, 31, 37, 0, UTC)),
        ("2026-07-12@14h02m11s121ms", datetime(2026, 7, 12, 14, 2, 11, 121000, UTC)),
        ("March 30, 2024 9:56pm", datetime(2024, 3, 30, 21, 56)),
        ("March 30, 2024 12:05am", datetime(2024, 3, 30, 0, 5)),
        ("2026-07-12T05:59:53.290Z", datetime(2026, 7, 12, 5, 59, 53, 290000, UTC)),
        ("Smarch 40, 2024 9:56pm", None),
        (1e30, None),
        ({}, None),
    ],
)
def test_dates(spelled, expected):
    assert parse_date(spelled) == (expected and pytest.approx(expected.timestamp(), abs=0.001))


def test_a_chat_read_once_is_the_same_but_lends_nothing_to_a_reload():
    once, followed = read_chat(DEMO, is_read_once=True), read_chat(DEMO)
    assert [message.text for message in once.messages] == [message.text for message in followed.messages]
    assert read_chat(DEMO, previous=followed).messages[0] is followed.messages[0]
    assert read_chat(DEMO, previous=once).messages[0] is not once.messages[0]
