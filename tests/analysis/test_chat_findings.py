"""What `check` finds in one chat."""

import shutil

import pytest
from builders import DEMO, entry, exchanges, recording, reply, user, user_folder, write_book


def findings(cli, chat, code, *flags):
    return [found for found in cli("check", chat, "--json", *flags).json["findings"] if found["code"] == code]


def test_a_healthy_chat_exits_0(cli):
    assert cli("check", recording("empty-send")).status == 0


def test_notes_do_not_fail_the_command(cli, tmp_path):
    result = cli("check", user_folder(tmp_path, [entry(0, "whale")], exchanges("On.")), "--json")
    assert [found["code"] for found in result.json["findings"]] == ["never_fired"]
    assert result.status == 0


def test_recorded_not_sent_groups_repeats(cli):
    (found,) = findings(cli, recording("recap-sticky"), "recorded_not_sent")
    assert (found["world"], found["uid"], found["messages"]) == ("Harbor", 1, [6, 8, 22, 24])
    assert "is on Auto-Recap's list at #6, #8, #22 and #24 but left the prompt after #4 and #20" in found["text"]
    assert found["set"] == "Harbor/1.sticky=7"
    assert cli("check", recording("recap-sticky")).status == 1


@pytest.mark.parametrize(
    ("name", "code", "uid"),
    [
        ("recap-uid-collision", "uid_collision", 0),
        ("recap-uid-collision", "sent_not_recorded", 1),
        ("inexact-continue", "timers_differ", 0),
        ("inexact-entry-edited", "entry_edited", 0),
        ("quirk-sticky-cooldown-group", "sticky_dropped_by_group", None),
        ("quirk-budget-drops-constant", "budget_cut", None),
        ("regex-keys", "bad_regex", None),
        ("whole-words", "blank_key", None),
        ("names-in-scan", "key_is_name", None),
    ],
)
def test_code(cli, name, code, uid):
    found = findings(cli, recording(name), code)
    assert found
    assert uid is None or uid in [each["uid"] for each in found]


def test_shared_uids_are_harmless_without_snapshots(cli):
    assert findings(cli, recording("many-books"), "uid_collision") == []


def test_sticky_no_effect_and_its_fix(cli):
    found = findings(cli, recording("sticky-length"), "sticky_no_effect")
    assert ["sticky 1 adds" in found[0]["text"], "sticky 2 adds" in found[1]["text"], len(found)] == [True, True, 2]
    assert "each exchange is 2" in found[1]["text"]
    assert "Use 5 to hold it for two more replies" in found[1]["text"]
    life = cli(
        "replay", recording("sticky-length"), "--json", "--set", found[1]["set"], "--entry", f"Harbor/{found[1]['uid']}"
    )
    assert [generation["state"] for generation in life.json["generations"]].count("held") == 2


def test_edits_are_seen_between_snapshots(cli, tmp_path):
    def sent(content):
        return user("A bell.", extra={"activeLorebookEntries": [entry(0, "bell", world="Harbor", content=content)]})

    wrapped = '<setting_lore name="Entry 0">\nBrass.\n</setting_lore>'
    messages = [reply(), sent("Brass."), reply(), sent(wrapped), reply(), sent("Iron."), reply()]
    (found,) = findings(cli, user_folder(tmp_path, [entry(0, "bell", content="Iron.")], messages), "entry_edited")
    assert found["messages"] == [6]
    assert "content" in found["text"]


def test_an_edit_since_the_last_snapshot_is_seen(cli, tmp_path):
    assert findings(cli, DEMO, "entry_edited") == []
    folder = shutil.copytree(DEMO.parents[2], tmp_path / "user")
    write_book(folder / "worlds" / "Townsfolk.json", [entry(20, "Pip", comment="Pip", content="Older now.")])
    (found,) = findings(cli, folder / "chats" / "Mira" / DEMO.name, "entry_edited")
    assert (found["world"], found["uid"]) == ("Townsfolk", 20)


def test_a_snapshot_with_a_text_uid_and_expanded_macros_agrees_with_its_book(cli, tmp_path):
    def sent(content):
        return user(
            "A bell.",
            extra={"activeLorebookEntries": [entry("0", "bell", comment="Entry 0", world="Harbor", content=content)]},
        )

    messages = [reply(), sent("Wren hears it once."), reply(), sent("Wren hears it twice."), reply()]
    chat = user_folder(tmp_path, [entry(0, "bell", content="<GROUP> hears it {{random:once,twice}}.")], messages)
    assert cli("check", chat, "--json").json["findings"] == []


def test_a_what_if_is_not_held_against_the_snapshots_and_drops_no_finding_of_the_past(cli):
    chat = recording("recap-sticky")
    assert (
        findings(cli, chat, "recorded_not_sent", "--set", "depth=0") == findings(cli, chat, "recorded_not_sent") != []
    )


def test_a_name_that_is_out_of_scan_depth_is_not_blamed(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "cave", "Mira", scanDepth=1)], exchanges("A cave.", "A cave."))
    assert findings(cli, chat, "key_is_name") == []


def test_problems_come_before_notes(cli):
    severities = [found["severity"] for found in cli("check", DEMO, "--json").json["findings"]]
    assert severities == sorted(severities, reverse=True)
    assert set(severities) == {"problem", "note"}
