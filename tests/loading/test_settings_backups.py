"""A reply is replayed with the settings of its time, which SillyTavern's backups keep."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from builders import entry, reply, user, user_folder, write

from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.install import Install

NOON = datetime(2026, 3, 1, 12)


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def with_backups(root, minutes, copies, saved_at):
    """The key is three messages back. Today's depth is 4; `copies` gives the depth at each earlier minute."""
    started = at(minutes).astimezone().isoformat() if minutes is not None else None
    messages = [reply("A bell."), user("On."), user("On."), reply(gen_started=started)]
    chat = user_folder(root, [entry(0, "bell"), entry(1, constant=True)], messages, {"depth": 4})
    settings = json.loads((root / "settings.json").read_bytes())
    for minute, depth in copies.items():
        settings["world_info_settings"]["world_info_depth"] = depth
        write(root / "backups" / f"settings_me_{at(minute):%Y%m%d-%H%M%S}.json", settings | {"secret": "hunter2"})
    os.utime(root / "settings.json", (at(saved_at).timestamp(),) * 2)
    return chat


@pytest.mark.parametrize(
    ("minutes", "saved_at", "state"),
    [
        (-30, 300, "inactive"), (None, 300, "inactive"), (55, 300, "inactive"), (65, 300, "uncertain"),
        (90, 300, "inactive"), (115, 300, "uncertain"), (150, 300, "active"), (185, 300, "inactive"),
        (185, 182, "active"), (295, 300, "uncertain"), (305, 300, "active"),
    ],
)  # fmt: skip
def test_a_reply_used_the_settings_of_its_time(cli, tmp_path, minutes, saved_at, state):
    chat = with_backups(tmp_path, minutes, {0: 2, 60: 2, 120: 3, 180: 2}, saved_at)
    answer = cli("why", chat, "Harbor/0", "-m", 3, "--json").json
    assert answer["state"] == state
    assert state != "uncertain" or (answer["reason"], "Scan Depth" in answer["text"]) == ("settings", True)
    replay = cli("replay", chat, "--json")
    assert {"world": "Harbor", "uid": 1, "reason": "constant", "inserted": True} in replay.json["generations"][0][
        "active"
    ]
    assert ("oldest copy" in replay.out, "hunter2" in replay.out) == (minutes in (-30, None), False)
    assert cli("why", chat, "Harbor/0", "-m", 3, "--json", "--set", "settings=today").json["state"] == "active"


def test_a_damaged_copy_of_the_settings_is_skipped(cli, tmp_path):
    chat = with_backups(tmp_path, 90, {0: 2, 60: 3}, 300)
    write(tmp_path / "backups" / f"settings_me_{at(70):%Y%m%d-%H%M%S}.json", b"{oops")
    result = cli("replay", chat, "--json")
    assert ("131000.json" in result.err, len(result.json["generations"][0]["active"])) == (True, 2)


@pytest.mark.parametrize("hours", [-7, 0, 5.5])
def test_backups_are_named_in_the_servers_time_zone(tmp_path, hours):
    user_folder(tmp_path, [], [])
    made = datetime(2026, 1, 5, 12, 0, 3, tzinfo=UTC)
    copy = write(tmp_path / "backups" / f"settings_me_{made + timedelta(hours=hours):%Y%m%d-%H%M%S}.json", {})
    os.utime(copy, (made.timestamp(),) * 2)
    assert Install(tmp_path, Sources()).settings_history.copies == [(made.timestamp(), copy)]


@pytest.mark.parametrize(
    ("minutes", "is_sent", "is_doubted"), [(30, False, False), (115, None, True), (150, True, False)]
)
def test_a_change_of_the_prompt_near_a_reply_leaves_open_what_was_sent(cli, tmp_path, minutes, is_sent, is_doubted):
    chat = with_backups(tmp_path, minutes, {}, 300)
    settings = json.loads((tmp_path / "settings.json").read_bytes())
    for minute, story_string in {
        0: "{{description}}",
        60: "{{description}}",
        120: "{{wiBefore}}",
        180: "{{wiBefore}}",
    }.items():
        settings["power_user"]["context"] = {"story_string": story_string}
        write(tmp_path / "backups" / f"settings_me_{at(minute):%Y%m%d-%H%M%S}.json", settings)
    answer = cli("why", chat, "Harbor/1", "-m", 3, "--json").json
    assert ("doubt" in answer, None if is_doubted else answer["inserted"]) == (is_doubted, is_sent)
