"""Chats whose start is hidden, summarised or cut, and books that were linked late."""

import json
import os
import shutil

import pytest
from builders import (
    RECORDINGS,
    add_settings_backups,
    as_saved,
    entry,
    exchanges,
    ids,
    png,
    reply,
    truth_of,
    user,
    user_folder,
    write,
)

NAMES = sorted(path.name for path in RECORDINGS.glob("memory/*"))
LIMIT = {"extension_settings": {"messageLimit": {"enabled": True, "limit": 4}}}


def replayed(cli, chat, *flags):
    return cli("replay", chat, "--json", *flags).json["generations"]


def why(cli, chat, name, message):
    return cli("why", chat, name, "-m", message, "--json").json


def dated(messages):
    """Gives each message a day of January 2026, from the first on."""
    return [each | {"send_date": f"2026-01-{day:02}T18:00:00Z"} for day, each in enumerate(messages, 1)]


@pytest.mark.parametrize("has_backups", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_wrong_and_unmarked(cli, tmp_path, name, has_backups):
    chat = as_saved(name, tmp_path / "user")
    if not has_backups and name != "linked-to-chat-7":
        shutil.rmtree(tmp_path / "user" / "backups", ignore_errors=True)
    for ours, real in zip(replayed(cli, chat, "--prompt"), truth_of(name)["generations"], strict=True):
        if ours["basis"] != "estimated":
            assert ids(ours["active"]) == real["active"]
            assert ours.get("oldest_message", real["oldest"]) == real["oldest"]
            sure = [each for each in ours["active"] if each["world"] == "Harbor" and "doubt" not in each]
            assert [each["inserted"] for each in sure] == [each in real["sent"] for each in ids(sure)]


@pytest.mark.parametrize("name", ["limit-7", "limit-delay-7", "noass-7", "qvink-7", "linked-to-chat-7"])
def test_these_are_right_and_not_merely_marked(cli, tmp_path, name):
    generations = replayed(cli, as_saved(name, tmp_path / "user"))
    assert {each["basis"] for each in generations} == {"replayed"}
    assert all(each["inserted"] and "doubt" not in each for own in generations for each in own["active"])


def test_summaryceptions_own_notes_date_its_hides(cli, tmp_path):
    generations = replayed(cli, as_saved("summaryception-7", tmp_path / "user"))
    assert [ids(each["active"]) for each in generations] == [
        g["active"] for g in truth_of("summaryception-7")["generations"]
    ]
    assert sum(each["basis"] == "estimated" for each in generations) <= 6


@pytest.mark.parametrize("layers", [7, [[{"turnRange": [4, "x"], "timestamp": 1}]], [[{"turnRange": [0, 4]}]]])
def test_odd_notes_of_summaryception_give_a_warning_and_a_doubt(cli, tmp_path, layers):
    chat = as_saved("summaryception-7", tmp_path / "user")
    header, rest = chat.read_bytes().split(b"\n", 1)
    stored = json.loads(header)
    stored["chat_metadata"]["summaryception"]["layers"] = layers
    chat.write_bytes(json.dumps(stored).encode() + b"\n" + rest)
    result = cli("replay", chat, "--json")
    assert "Summaryception's notes" in result.err
    assert result.json["generations"][-1]["basis"] == "estimated"


@pytest.mark.parametrize("name", ["limit-7", "limit-8"])
def test_a_delay_beyond_message_limit_never_ends(cli, tmp_path, name):
    chat = as_saved(name, tmp_path / "user")
    assert "It can never first activate, since Message Limit keeps" in why(cli, chat, "Harbor/9", -1)["text"]
    findings = cli("check", chat, "--json").json["findings"]
    assert sorted(each["uid"] for each in findings if each["code"] == "cannot_fire") == [9, 17]


def test_a_delay_that_summaryception_keeps_out_of_reach_cannot_fire(cli, tmp_path):
    chat = as_saved("summaryception-7", tmp_path / "user")
    book = tmp_path / "user" / "worlds" / "Harbor.json"
    stored, saved_at = json.loads(book.read_bytes()), book.stat().st_mtime
    stored["entries"]["9"]["delay"] = 40
    os.utime(write(book, stored), (saved_at, saved_at))
    (found,) = (each for each in cli("check", chat, "--json").json["findings"] if each["code"] == "cannot_fire")
    assert (found["uid"], "Summaryception hides" in found["text"]) == (9, True)


def test_under_message_limit_a_timer_is_lost_or_never_ends(cli, tmp_path):
    entries = [entry(0, "bell", sticky=6), entry(1, "gull", sticky=6)]
    chat = user_folder(tmp_path, entries, exchanges("A gull.", "On.", "A bell.", "On."), {"depth": 1}, LIMIT)
    assert "never runs out, since Message Limit" in why(cli, chat, "Harbor/1", 8)["text"]
    assert "is lost at #8, where Message Limit kept the count of messages at 4" in why(cli, chat, "Harbor/0", 6)["text"]
    lost = why(cli, chat, "Harbor/0", 8)
    assert lost["text"].startswith("Its sticky 6 was ended early: at #8, Message Limit")
    assert lost["near_misses"] == []


def test_why_says_that_a_hide_ended_a_timer(cli, tmp_path):
    said = exchanges("On.", "On.", "A bell.", "On.")
    said[:4] = [each | {"is_system": True, "extra": {"sc_ghosted": True}} for each in said[:4]]
    notes = {"layers": [[{"turnRange": [0, 3], "timestamp": "2026-01-08T00:00:00Z"}]]}
    chat = user_folder(
        tmp_path, [entry(0, "bell", sticky=6)], dated(said), {"depth": 1}, metadata={"summaryception": notes}
    )
    assert "Summaryception turned the count of messages back from 6 to 4" in why(cli, chat, "Harbor/0", 8)["text"]


def test_message_limit_follows_the_settings_of_each_replys_time(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, constant=True, delay=6)], dated(exchanges(*["On."] * 6)), settings=LIMIT)
    add_settings_backups(tmp_path, [1], extension_settings={})
    add_settings_backups(tmp_path, [10, 20])
    assert [len(each["active"]) for each in replayed(cli, chat)] == [0, 0, 1, 1, 0, 0]


def test_an_unmodelled_extension_gets_the_settings_of_each_replys_time(cli, tmp_path):
    on = {"extension_settings": {"tunnelvision": {"enabledLorebooks": {"Harbor": True}}}}
    chat = user_folder(tmp_path, [entry(0, "bell")], dated(exchanges("A bell.", "A bell.")), settings=on)
    add_settings_backups(tmp_path, [1], extension_settings={})
    add_settings_backups(tmp_path, [4, 20])
    assert [(len(each["active"]), len(each["uncertain"])) for each in replayed(cli, chat)] == [(1, 0), (0, 1)]


def test_a_request_longer_than_the_limit_shows_that_it_was_off(cli, tmp_path):
    entries, said = [entry(0, constant=True, delay=10)], exchanges(*["On."] * 8)
    chat = user_folder(tmp_path, entries, said, settings=LIMIT, metadata={"lastInContextMessageId": 0})
    assert len(replayed(cli, chat)[-1]["active"]) == 1


@pytest.mark.parametrize(
    "manifest", [{"display_name": "Snip", "generate_interceptor": "snip"}, b"{", {"generate_interceptor": 5}]
)
@pytest.mark.parametrize(("note", "basis"), [(0, "replayed"), (12, "estimated")])
def test_an_unknown_interceptor_is_named_and_marks_replies_only_with_a_short_request(
    cli, tmp_path, manifest, note, basis
):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges(*["On."] * 8), metadata={"lastInContextMessageId": note})
    write(tmp_path / "extensions" / "Snip" / "manifest.json", manifest)
    result = cli("replay", chat, "--json")
    assert sum("Snip" in each for each in result.json["assumptions"]) == 1
    assert {(each["basis"], "Snip" in str(each["because"])) for each in result.json["generations"]} == {
        (basis, note > 0)
    }
    assert ("manifest.json" in result.err) == (manifest != {"display_name": "Snip", "generate_interceptor": "snip"})


def test_an_interceptor_that_is_switched_off_is_not_named(cli, tmp_path):
    settings = {"extension_settings": {"disabledExtensions": ["third-party/Snip"]}}
    chat = user_folder(tmp_path, [], exchanges("On."), settings=settings)
    write(tmp_path / "extensions" / "Snip" / "manifest.json", {"generate_interceptor": "snip"})
    assert "Snip" not in cli("replay", chat).out


def test_hides_mark_nothing_in_a_book_without_timers(cli, tmp_path):
    said = exchanges(*["A bell."] * 8)
    said[:6] = [each | {"is_system": True} for each in said[:6]]
    chat = user_folder(tmp_path, [entry(0, "bell")], said, metadata={"lastInContextMessageId": 6})
    assert [each["message"] for each in replayed(cli, chat) if each["basis"] == "estimated"] == [6]


def test_linking_a_book_to_a_card_today_does_not_rewrite_the_past(cli, tmp_path, history):
    chat = user_folder(tmp_path, [entry(0, constant=True)], dated(exchanges("On.")), metadata={"world_info": ""})
    card = tmp_path / "characters" / "Mira.png"
    for path in (card, tmp_path / "worlds" / "Harbor.json"):
        os.utime(path, (1e9, 1e9))
    assert "nothing links it" in why(cli, chat, "Entry 0", 2)["text"]
    write(card, png(chara={"data": {"name": "Mira", "extensions": {"world": "Harbor"}}}))
    answer = why(cli, chat, "Entry 0", 2)
    assert (answer["state"], answer["basis"]) == ("inactive", "replayed")
    assert 'not linked to the card "Mira" at that time' in answer["text"]
    assert len(replayed(cli, chat, "--set", "books=today")[0]["active"]) == 1


@pytest.mark.parametrize(("other_chat", "basis"), [("x", "estimated"), ("Mira - 2026-03-01@14h00m01s", "replayed")])
def test_a_card_saved_after_a_reply_is_a_sign_unless_a_new_chat_saved_it(cli, tmp_path, other_chat, basis):
    card = {"extensions": {"world": "Harbor"}}
    chat = user_folder(
        tmp_path, [entry(0)], dated([reply(), user("On."), reply()]), card=card, metadata={"world_info": ""}
    )
    write(chat.with_name(f"{other_chat}.jsonl"), b"")
    os.utime(tmp_path / "worlds" / "Harbor.json", (1e9, 1e9))
    noon = 1772366400
    os.utime(tmp_path / "characters" / "Mira.png", (noon, noon))
    assert replayed(cli, chat)[0]["basis"] == basis


def test_a_chats_book_that_was_empty_does_not_belong_to_another_speaker(cli, tmp_path):
    text = why(cli, as_saved("memory-books-8", tmp_path / "user"), "Memories/0", 2)["text"]
    assert "had no entries, or was not linked to this chat at that time" in text
