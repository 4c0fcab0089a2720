"""What is counted across replies: cache breaks, changed replies, and the cost that an entry causes."""

from builders import entry, exchanges, reply, story_of, user, user_folder, write_chat

from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.what_if.assignments import parse_changes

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
