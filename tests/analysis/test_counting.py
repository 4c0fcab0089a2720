"""What is counted across replies, and the small rules around it that a whole plan would not show to be wrong."""

import os

from builders import entry, exchanges, reply, story_of, user, user_folder, write_book, write_chat

from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.naming.chat_text import ChatText
from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.difference import book_difference
from lorebook_tui.models.entry import Book, Entry

DICE = {"probability": 50, "useProbability": True}


def book_in(root):
    return root / "worlds" / "Harbor.json"


def test_an_uncertain_entry_is_no_sure_cache_break(cli, tmp_path):
    # Entry 1 is sure where "bell" is said, and uncertain in the replies before and after that.
    entries = [entry(0, "fog", content="A bell.", **DICE), entry(1, "bell")]
    chat = user_folder(tmp_path, entries, exchanges("Fog.", "A bell.", "Fog."))
    assert cli("usage", chat, "--json").json["cache_breaks"] == 0


def test_an_entry_that_turns_uncertain_is_not_lost_but_its_reply_changes(cli, tmp_path):
    user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", "On."))
    effect = cli("compare", book_in(tmp_path), "--set", "Harbor/0.probability=50", "--json").json
    assert (effect["entries"], effect["changed_replies"]) == ([], 1)
    shift = inspect(
        story := story_of(tmp_path / "chats/Mira/chat.jsonl"),
        parse_changes(["Harbor/0.probability=50"], story),
        compare=True,
    ).effect
    assert shift.unsettled_replies == 1


def test_a_change_to_one_reply_counts_the_break_after_it_too(cli, tmp_path):
    user_folder(tmp_path, [entry(0, "bell")], exchanges("On.", "A gong.", "On."))
    assert cli("compare", book_in(tmp_path), "--set", "Harbor/0.key+=gong", "--json").json["cache_breaks"] == {
        "old": 0,
        "new": 2,
    }


def test_a_branch_counts_its_own_replies_and_the_break_at_its_start(cli, tmp_path):
    shared = exchanges("A bell.")
    for number, message in enumerate(shared):
        message["send_date"] = f"2026-01-01T00:00:0{number}.000Z"
    chat = user_folder(tmp_path, [entry(0, "bell")], shared)
    own = [user("On.", send_date="2026-01-02T00:00:00.000Z"), reply(send_date="2026-01-02T00:00:01.000Z")]
    write_chat(chat.with_name("branch.jsonl"), [*shared, *own], world_info="Harbor", main_chat="chat")
    effect = cli("compare", book_in(tmp_path), "--set", "Harbor/0.disable=true", "--json").json
    assert (effect["replies"], effect["cache_breaks"]) == (2, {"old": 1, "new": 0})


def test_cost_goes_to_its_cause_while_sticky_holds_and_both_forms_sort_by_it(cli, tmp_path):
    entries = [entry(0, "gull", content="x" * 335, sticky=3), entry(1, "bell", content="A gull.")]
    chat = user_folder(tmp_path, entries, exchanges("A bell.", "On."))
    first, second = cli("usage", chat, "--json").json["entries"]
    assert (first["uid"], first["caused_tokens"] - first["tokens"], second["tokens"]) == (1, 200, 200)


def codes_of(cli, path):
    return [each["code"] for each in cli("check", path, "--json").json["findings"]]


def test_recursion_that_brings_less_than_the_keys_do_is_no_flood(cli, tmp_path):
    entries = [
        *(entry(uid, "zither", content=f"k{uid}x" * (uid < 7) or "No.") for uid in range(9)),
        *(entry(10 + uid, f"k{uid}x") for uid in range(7)),
    ]
    assert "flood" not in codes_of(cli, user_folder(tmp_path, entries, exchanges("A zither.")))


def test_a_record_settles_a_cut_that_approximate_counts_leave_open(cli, tmp_path):
    record = {
        "format": 1, "type": "normal", "length": 1, "books": ["Harbor"], "active": [], "lost": [], "cut": [],
        "sticky": [],
        "cooldown": [], "hidden": [], "read": [0, ""], "swipe": 0, "started": 0, "inputs": "scan-00000000",
    }  # fmt: skip
    said = [user("A bell."), reply(extra={"lorebook_tui": record, "api": "claude", "model": "claude-sonnet-4-5"})]
    user_folder(
        tmp_path,
        [entry(0, "bell", content="word " * 100)],
        said,
        scan={"budget_cap": 112},
        settings={"main_api": "openai"},
    )
    assert "budget_cut" in codes_of(cli, book_in(tmp_path))


def test_never_fired_is_not_said_of_an_entry_that_cannot(cli, tmp_path):
    assert codes_of(cli, user_folder(tmp_path, [entry(0, "zither", scanDepth=0)], exchanges("On."))) == ["cannot_fire"]


def test_removing_the_key_that_misfired_goes_before_a_smaller_scan_depth(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "zither", "guide")], [reply("We guide you."), user("On."), reply()])
    found = cli("suggest", chat, "Harbor/0", "-m", 2, "--want", "out", "--json").json["suggestions"]
    assert [each["set"] for each in found] == [["Harbor/0.key=zither"], ["Harbor/0.scanDepth=1"]]


def test_no_step_is_for_an_entry_that_shares_its_uid(cli, tmp_path):
    user_folder(tmp_path, [entry(0, "harpoon"), entry(0, "zither")], exchanges("Two harpoons."))
    assert cli("tune", book_in(tmp_path), "--json").json["steps"] == []


def test_a_change_of_keys_spares_those_that_came_since():
    change = make_change(Entry("Harbor", 0, entry(0, "a", "b")), "key", ["a", "c"])
    assert change.applied_to(["a", "b", "z"]) == ["a", "z", "c"]


def test_no_script_restores_half_of_a_version(cli, tmp_path, history):
    user_folder(tmp_path, [entry(0, "bell")], [])
    cli("check", book_in(tmp_path))
    write_book(book_in(tmp_path), [entry(0, "bell", "gong", caseSensitive=True)])
    assert (
        "cannot bring this version back whole"
        in cli("patch", book_in(tmp_path), "--restore", "last", "--script").refusal()
    )


def test_a_rewritten_entry_that_keeps_a_key_is_the_same_entry():
    old, new = (
        Book("B", (Entry("B", 0, each),)) for each in (entry(0, "a"), entry(0, "a", "b", comment="X", content="Y"))
    )
    assert book_difference(old, new).removed == []


def test_advice_reads_the_newest_chats_when_there_are_too_many(tmp_path):
    total = ChatText(5)
    for word in ["oldest", "newest", "middle"]:
        chat = user_folder(tmp_path / word, [], [user(word)])
        os.utime(chat, ({"oldest": 1, "newest": 3, "middle": 2}[word],) * 2)
        total.merge(ChatText.of(story := story_of(chat), story.chat.messages))
    assert total.whole == "newest"
