"""What the scan reads besides the messages, where no recording can show it."""

from datetime import datetime, timedelta

import pytest
from builders import active_uids, doubts, entry, exchanges, recording, replay_of, reply, user, user_folder, write

from lorebook_tui.analysis.marks import marks_of

NOON = datetime(2026, 3, 1, 12)


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def test_marks_show_a_change_of_persona(tmp_path):
    def sent(name, minutes):
        said = user("On.", name=name, force_avatar=f"/thumbnail?type=persona&file={name}%20x.png")
        return said, reply(gen_started=at(minutes).astimezone().isoformat())

    chat = user_folder(
        tmp_path, [entry(0, "{{user}}", scanDepth=1)], [reply(), *sent("Wren", 0), *sent("Juno", 9), *sent("Juno", 30)]
    )
    replay = replay_of(chat)
    assert active_uids(replay) == [[0]] * 3
    assert marks_of(replay.story) == {(4, 0): ["persona now Juno"]}


@pytest.mark.parametrize(
    ("name", "message", "where"),
    [
        ("attachment", 2, "the file attached to #1"), ("caption", 2, "the caption of #1"),
        ("reasoning", 4, "the reasoning of #2"), ("summary", 6, "the summary"),
        ("persona-at-depth", 4, "the persona description"),
    ],
)  # fmt: skip
def test_why_names_the_source(cli, name, message, where):
    assert cli("why", recording(name), "Harbor/0", "-m", message, "--json").json["matches"][0]["where"] == where


@pytest.mark.parametrize(
    "url", ["/user/files/../../secret.txt", "/user/files/..", "/secret.txt", "/user/files/gone.txt"]
)
def test_an_attachment_is_read_only_from_its_folder(cli, tmp_path, url):
    write(tmp_path / "secret.txt", b"A bell.")
    write(tmp_path / "user" / "files" / "other.txt", b"A bell.")
    chat = user_folder(tmp_path, [entry(0, "bell")], [reply(), user("On.", extra={"files": [{"url": url}]}), reply()])
    replay = cli("replay", chat, "--json").json
    assert replay["generations"][0]["active"] == []
    assert any("attached to #1 is missing" in text and "touches #2." in text for text in replay["assumptions"])


def test_a_script_for_lore_changes_the_text_as_sent():
    generation = replay_of(recording("regex-sources")).generations[0]
    (changed,) = [entry for entry in generation.active if entry.uid == 4]
    assert "anchor" not in generation.context.sent_text(changed)


@pytest.mark.parametrize(
    ("options", "expected"), [({}, [0]), ({"enabled_for_all": True}, [0, 3, 4]), ({"enabled_world_info": False}, [])]
)
def test_vector_search_leaves_the_rest_certain(tmp_path, options, expected):
    entries = [
        entry(0, vectorized=True, content="A reef."), entry(1, "bell", vectorized=True),
        entry(2, vectorized=True, disable=True), entry(3, "reef"), entry(4), entry(5, vectorized=True, content=""),
    ]  # fmt: skip
    settings = {"extension_settings": {"vectors": {"enabled_world_info": True, **options}}}
    (generation,) = replay_of(user_folder(tmp_path, entries, exchanges("A bell."), settings=settings)).generations
    assert ([entry.uid for entry in generation.active], doubts(generation)) == ([1], dict.fromkeys(expected, "vector"))


def test_a_memory_is_not_listed_until_it_was_written(cli, tmp_path):
    memory = {"constant": True, "stmemorybooks": True, "STMB_end": 4}
    chat = user_folder(
        tmp_path, [entry(0, **memory), entry(1, **memory, STMB_chatId="other")], exchanges("a", "b", "c")
    )
    assert active_uids(replay_of(chat)) == [[1], [1], [0, 1]]
    assert cli("why", chat, "Harbor/0", "-m", 4, "--json").json["reason"] == "not_listed"


def test_extensions_that_are_not_modelled_are_named(cli, tmp_path):
    messages = [reply(tracker={"a": 1}), user("On.", extra={"WTracker": {"value": 1}}), reply()]
    chat = user_folder(tmp_path, [], messages, settings={"extension_settings": {"vectors": {"enabled_chats": True}}})
    write(tmp_path / "worlds" / "Harbor.json", {"entries": {}, "stlo": {"priority": 1}})
    assert cli("replay", chat, "--json").json["not_modelled"] == [
        "WTracker",
        "Tracker",
        "Vector Storage for chats",
        "Lorebook Ordering",
    ]
    assert [found["code"] for found in cli("check", chat, "--json").json["findings"]].count("not_modelled") == 4


def test_uncertain_entries_have_a_best_guess_and_a_plain_roll_its_chance(cli, tmp_path):
    entries = [
        entry(0, "bell", useProbability=True, probability=80, content="A reef."),
        entry(1, "bell", useProbability=True, probability=10, content="A gull."),
        entry(2, "reef"), entry(3, "gull"), entry(4, "bell", group="g"), entry(5, "bell", group="g", groupWeight=900),
    ]  # fmt: skip
    (generation,) = cli("replay", user_folder(tmp_path, entries, exchanges("A bell.")), "--json").json["generations"]
    assert {item["uid"]: (item["likely"], item["chance"]) for item in generation["uncertain"]} == {
        0: (True, 80), 1: (False, 10), 2: (True, None), 3: (False, None), 4: (False, None), 5: (True, None),
    }  # fmt: skip
