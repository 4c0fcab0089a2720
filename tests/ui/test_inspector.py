import json
import re

import pytest
from builders import CASES, DEMO, DEMO_BOOK, WRECK, entry, exchanges, recording, reply, user, user_folder, write
from driving import SIZES, inspector
from textual.events import Key

from lorebook_tui.cli.launch import demo_chat
from lorebook_tui.loading.opening import Request
from lorebook_tui.loading.preloading import Preloader
from lorebook_tui.ui.dialogs.dialog import EntryDialog
from lorebook_tui.ui.launch_plan import DEMO_START
from lorebook_tui.ui.live_story import LiveStory

HOSTILE = "[bold]x[/red]\x1b[2J\x07"


@pytest.mark.parametrize("size", SIZES)
async def test_it_opens_on_the_last_reply_with_every_part_of_the_viewer(size):
    async with inspector(DEMO, size) as ui:
        for words in (
            "Lorebook Snapshot - Message #32", "Auto-Recap's list on #31", "Tokens: active 117", "total 211",
            "✓ Active Entries (2)", "🔵 1", "🟢 1", "○ Inactive Entries (7)", "📌 2/4 gen", "not sent",
            "Saltmarsh UID 0, ↑Char, Depth 4, Order 10", "(no keys)", "? Help",
        ):  # fmt: skip
            assert words in ui.text
        await ui.press("tab")
        assert ("Saltmarsh is a fishing town" in ui.text, "<setting_lore" in ui.text) == (True, False)


async def test_r_switches_source_and_rows_are_marked():
    async with inspector(DEMO) as ui:
        await ui.go_to(22)
        assert "📌 5/6 gen" in ui.row("The Teeth")
        assert "+🟢" in ui.row("3. Smugglers' cave")
        await ui.press("r")
        assert re.search(r"Sent, as the files show: \d+ of 7,950 tokens", ui.text)
        assert "📌 4/4 msg" in ui.row("1. Smugglers' cave")
        assert all(mark in ui.row("The Teeth") for mark in ("-🟢", "listed, not sent"))


async def test_an_entry_in_neither_list_is_still_shown():
    async with inspector(recording("recap-uid-collision")) as ui:
        await ui.go_to(4)
        assert "sent, not listed" in ui.text


async def test_swipes_the_no_data_state_and_vi_keys():
    async with inspector(DEMO) as ui:
        await ui.go_to(8)
        assert "The widow, maybe" in ui.prose("#message")
        await ui.press("h")
        assert "swipe 1/2" in ui.text
        assert "One person" in ui.prose("#message")
        await ui.press("g")
        assert "No lorebook data for this message." in ui.text
        await ui.press("j", "j", "k")
        assert "Message #1 " in ui.text
        assert "for #2" in ui.text


async def test_the_key_that_matched_is_highlighted_in_its_message():
    async with inspector(DEMO) as ui:
        await ui.go_to(21)
        await ui.press("tab", "down", "down")
        marked = [segment.text for line in ui.segments for segment in line if segment.style and segment.style.underline]
        assert {"cave", "dark"} <= set(marked)


async def test_search_filter_and_a_wrong_number():
    async with inspector(DEMO) as ui:
        await ui.press("slash")
        await ui.enter("CAVE")
        assert "Message #19" in ui.text
        await ui.press("n")
        assert "Message #21" in ui.text
        await ui.press("f")
        await ui.enter("reef")
        assert "Active Entries (1 of 4)" in ui.text
        await ui.press("escape")
        assert "Active Entries (4)" in ui.text
        await ui.go_to(99)
        assert "there is no message #99" in ui.text


async def test_keys_that_arrive_together_act_in_turn():
    async with inspector(DEMO) as ui:
        for key in ["slash", *"lantern", "enter", "enter", "f", "enter", "enter", "escape", "r"]:
            ui.app.post_message(Key(key, key if len(key) == 1 else None))
        await ui.settle()
        assert all(words in ui.text for words in ("Message #3 ", "tokens · for #4"))


async def test_the_mouse_picks_rows_and_presses_footer_keys():
    async with inspector(DEMO) as ui:
        await ui.pilot.click(offset=(20, ui.lines.index(ui.row("Crates are st"))))
        await ui.settle()
        assert "Message #22" in ui.text
        await ui.pilot.click(offset=(ui.lines[-1].index("Timeline"), 39))
        await ui.wait_for("Tokens, peak")


async def test_a_long_message_is_readable_to_its_end(tmp_path):
    chat = user_folder(tmp_path, [], [user("On."), reply("word " * 5000 + "FINIS")])
    async with inspector(chat, (80, 24)) as ui:
        await ui.press("o", "end")
        assert "FINIS" in ui.text


async def test_export_asks_before_replacing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target = write(tmp_path / "snapshot-32.json", b"mine")
    async with inspector(DEMO) as ui:
        await ui.press("e", "enter")
        assert (target.read_bytes(), "That file exists" in ui.text) == (b"mine", True)
        await ui.press("enter")
    assert json.loads(target.read_bytes()) == cli("export", DEMO, "-m", 32).json


async def test_scene_breaks_and_hidden_messages(tmp_path):
    scan = {"0": {"entries": [entry(0, world="Harbor", strategy="odd")]}}
    memory = {"scene_break": True, "scene_break_name": "The pier", "scene_recap_metadata": scan}
    messages = [reply(), user("Secret.", is_system=True), reply(extra={"auto_recap_memory": memory})]
    async with inspector(user_folder(tmp_path, [entry(0)], messages)) as ui:
        assert "⊘" in ui.row("Secret.")
        await ui.press("down")
        assert all(words in ui.text for words in ("📖 The pier", "scan of the scene", "⚪ 1 unknown"))


async def test_help_the_palette_and_the_theme():
    async with inspector(DEMO) as ui:
        await ui.press("question_mark", "tab")
        assert "Timeline of every entry" in ui.text
        await ui.press("escape", "ctrl+p", *"light theme")
        await ui.wait_for("Switch between the dark")
        await ui.press("enter")
        assert not ui.app.current_theme.dark
    async with inspector(DEMO) as ui:
        assert not ui.app.current_theme.dark


async def test_ascii_and_no_color(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with inspector(DEMO, (80, 24), ascii_only=True) as ui:
        for keys in ([], ["t"], ["w"], ["escape", "escape", "c"], ["escape", "b"], ["escape", "question_mark", "end"]):
            await ui.press(*keys)
            assert ui.text.isascii(), ui.text
            styles = [segment.style for line in ui.segments for segment in line if segment.style]
            assert all(
                colour is None or colour.is_default for style in styles for colour in (style.color, style.bgcolor)
            )


async def test_users_text_stays_text_on_every_screen(tmp_path):
    tracked = reply(HOSTILE, name=HOSTILE, extra={"zTracker": {"value": {HOSTILE: HOSTILE}}})
    entries = [entry(0, HOSTILE, comment=HOSTILE, content=HOSTILE, sticky=1)]
    chat = user_folder(tmp_path, entries, [tracked, user(HOSTILE), tracked], card={"extensions": {"world": HOSTILE}})
    async with inspector(chat) as ui:
        for key in "WtwcbziosxB":
            await ui.press(key)
            assert "[bold]x[/red]" in ui.text
            assert "\x1b" not in ui.text
            assert "\x07" not in ui.text
            await ui.press("escape")


@pytest.mark.parametrize("messages", [[], [reply("Hello.")], exchanges("On.")], ids=len)
async def test_no_key_fails_on_a_chat_with_next_to_nothing_in_it(tmp_path, messages):
    keys = "down left enter r comma full_stop P P space W right_square_bracket m d n u v v"
    async with inspector(user_folder(tmp_path, [], messages), (80, 24)) as ui:
        await ui.pilot.press(*keys.split(), "escape")
        for key in "cbzioewsxyaBYC":
            await ui.press(key, "down", "escape")
        await ui.press("t", "right", "minus", "0", "right_square_bracket", "r", "enter", "escape")
        assert len(ui.app.screen_stack) == 2
        assert [message["mes"] in ui.text for message in messages] == [True] * len(messages)
        assert ("Active Entries (0)" in ui.text) == (len(messages) == 3)


async def test_the_header_tells_what_the_replay_rests_on():
    async with inspector(recording("inexact-continue")) as ui:
        assert all(words in ui.lines[0] for words in ("Harbor", "saved timers differ"))
        await ui.press("i")
        assert "something happened that the file does not record" in ui.prose("TextPane")
    async with inspector(DEMO) as ui:
        assert "match" not in ui.lines[0]


async def test_the_budget_view(tmp_path):
    async with inspector(
        user_folder(tmp_path, [entry(uid, constant=True) for uid in range(3)], exchanges("On."), {"budget_cap": 4})
    ) as ui:
        await ui.press("b")
        assert all(words in ui.text for words in ("OVERFLOW", "behind the overflow", "order that the model read"))


async def test_the_tracker_override_replays_and_is_remembered():
    chat = recording("ztracker-last-1")
    async with inspector(chat) as ui:
        await ui.go_to(9)
        await ui.press("z")
        assert 'location: "pier" → "lighthouse"' in ui.text
        assert "Tracker of #2:" not in ui.text
        await ui.press("plus")
        assert "Tracker of #2:" in ui.text
    async with inspector(chat) as ui:
        assert "trackers set to 2" in ui.text
        assert len(ui.app.screen.live.inspection.generations[-1].insertions) == 2
        await ui.press("z", "u", "escape")
        assert "trackers set to" not in ui.text


async def test_a_replay_can_be_cancelled_and_started_again(monkeypatch):
    def endless(inspection, earlier, progress):
        while True:
            progress("Replaying", 1, 2)

    with monkeypatch.context() as patch:
        async with inspector(DEMO) as ui:
            patch.setattr("lorebook_tui.ui.live_story._prepare_for_drawing", endless)
            await ui.pilot.press("f5")
            await ui.wait_for("Replaying 50%")
            await ui.press("escape")
            assert "Cancelled" in ui.text
            patch.undo()
            await ui.press("f5")
            assert "Cancelled" not in ui.text
            assert not ui.app.screen.query_one(LiveStory).is_working


async def test_a_chat_opened_in_a_child_process_looks_the_same(monkeypatch):
    async with inspector(DEMO) as ui:
        expected = ui.text
    monkeypatch.delattr("lorebook_tui.ui.live_story.open_either")
    async with inspector(DEMO, opened=Preloader(Request(DEMO))) as ui:
        assert ui.text == expected


async def test_a_chat_that_cannot_be_opened_ends_the_app_with_the_error(tmp_path):
    chat = write(tmp_path / "empty.jsonl", b"")
    async with inspector(chat, opened=Preloader(Request(chat))) as ui:
        pass
    assert "the file is empty" in str(ui.app.return_value)


async def test_the_mouse_picks_a_row_opens_it_and_presses_a_key():
    async with inspector(DEMO_BOOK) as ui:

        def place_of(words):
            return ui.row(words).index(words) + 1, ui.lines.index(ui.row(words))

        await ui.pilot.click(offset=place_of("🟢 The Teeth"), times=2)
        await ui.settle()
        assert ("▸" in ui.row("🟢 The Teeth"), ui.app.focused.id) == (True, "details")
        await ui.pilot.click(offset=place_of("? Help"))
        await ui.wait_for("Tab shows every key")


async def test_the_companion_is_offered_where_there_is_doubt_and_installed_when_asked_twice(tmp_path):
    chat = user_folder(tmp_path, [entry(0, constant=True, probability=50, useProbability=True)], exchanges("On."))
    manifest = tmp_path / "extensions" / "lorebook-tui" / "manifest.json"
    async with inspector(chat) as ui:
        assert "press C" in ui.prose("#entry")
        await ui.press("C")
        assert not manifest.exists()
        await ui.press("C")
        assert json.loads(manifest.read_bytes())["js"] == "index.js"
        assert "press C" not in ui.prose("#entry")


async def test_a_filter_selects_the_exact_name_first(tmp_path):
    entries = [
        entry(0, constant=True, comment="The Family", content="The Bloodhound Family is a part of it."),
        entry(1, "hound", comment="Bloodhound Family"),
    ]
    for path in (user_folder(tmp_path, entries, exchanges("On.")), tmp_path / "worlds" / "Harbor.json"):
        async with inspector(path) as ui:
            await ui.press("f")
            await ui.enter("bloodhound family")
            assert re.search(r"▸[^│┃]*Bloodhound Family", ui.text)


async def test_eleven_active_entries_show_on_a_small_screen():
    async with inspector(WRECK, (80, 24)) as ui:
        await ui.go_to(24)
        assert "Active Entries (11)" in ui.text
        assert len(re.findall(r"▌.[🔵🟢] ?\d+\.", ui.text)) == 11


async def test_the_demo_opens_on_a_reply_that_teaches():
    async with inspector(demo_chat(), start=DEMO_START) as ui:
        assert all(words in ui.text for words in ("constant", '"ale" inside', "from The Drowned", "near miss"))
        assert "held by sticky since #6" in ui.prose("#entry")
        await ui.press("enter", "Y", "escape")
        assert "held by sticky since #6" in ui.text
        assert isinstance(ui.app.screen, EntryDialog)


async def test_a_chat_with_no_extension_speaks_of_none(tmp_path):
    async with inspector(user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", "On.")), (80, 24)) as ui:
        assert not re.search("record|timers|replayed|Tracker", ui.text, re.IGNORECASE)
        assert "0 of 1,998 tokens" in ui.text
        await ui.press("tab")
        assert "Try Scan Depth 3: press a." in ui.prose("#entry")
        await ui.press("enter", "a")
        await ui.wait_for("Active Entries (1)")
        await ui.press("A", "u")
        assert "Active Entries (0)" in ui.text


async def test_findings_of_one_kind_fold_into_a_line_that_opens(tmp_path):
    async with inspector(user_folder(tmp_path, [entry(uid, f"key{uid}") for uid in range(9)], exchanges("On."))) as ui:
        await ui.press("c")
        assert ui.row("Never fired").split("Never fired")[1].strip("┃│ ") == "▶ 9"
        await ui.press("enter", "end", "enter")
        assert "▸" in ui.row("9. Entry 8")


async def test_not_inserted_is_marked_in_every_view():
    async with inspector(CASES / "note-position-off" / "chats" / "Mira" / "c.jsonl") as ui:
        assert "ø? Author's Note is off" in ui.row("1. Lantern")
        assert "1ø" in ui.row("2 Mira")
        for key in "bt":
            await ui.press(key)
            assert "not sent" in ui.text
            await ui.press("escape")


async def test_best_guesses_similarity_and_changes_of_model_are_shown(tmp_path):
    entries = [
        entry(0, constant=True, probability=70, useProbability=True),
        *(entry(n, vectorized=True) for n in (1, 2)),
    ]
    messages = [message for model in "ab" for message in (user("On."), reply(extra={"api": "generic", "model": model}))]
    settings = {"extension_settings": {"vectors": {"enabled_world_info": True}}}
    async with inspector(user_folder(tmp_path, entries, messages, settings=settings)) as ui:
        assert all(words in ui.text for words in ("Probably sent: 3 of", "70% chance", "3»Mira", "» model now b"))
        assert "2 by similarity" in ui.text
        await ui.press("tab", "down", "enter")
        assert "probably out" in ui.row("3. Entry 2")
        await ui.press("t")
        assert "»" in ui.row("Setup changed")
