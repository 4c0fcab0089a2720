"""The plan as a checklist on the book's screen."""

import pytest
from builders import DEMO, DEMO_BOOK, entry, exchanges, user_folder
from driving import SIZES, inspector


@pytest.mark.parametrize("size", SIZES)
async def test_three_keys_go_from_the_demo_to_a_script_for_the_whole_book(cli, size):
    script = cli("tune", DEMO_BOOK, "--script").out.strip()
    async with inspector(DEMO, size) as ui:
        await ui.press("B", "T", "y")
        assert ui.app.clipboard == script
        assert "uid=9 field=matchWholeWords true" in ui.app.clipboard


async def test_the_totals_follow_the_ticks():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T")
        assert "(-38%) · cache breaks 19 to 13" in ui.text
        await ui.press("down", "down", "space")
        assert "2 of 4 steps ticked" in ui.text
        assert "cache breaks 19 to 0" in ui.row("replies change")
        await ui.press("home", "space", "a")
        assert "2 changes → in 3 chats, cache breaks 19 to 0" in ui.lines[2]


async def test_a_small_screen_keeps_the_cost_and_the_cache_in_the_totals():
    async with inspector(DEMO_BOOK, (80, 24)) as ui:
        await ui.press("T", "down", "down", "space")
        assert "cache breaks 19 to 0" in ui.row("(-38%)")
        await ui.press("a")
        assert "cache breaks 19 to 0" in ui.lines[2]


async def test_a_long_plan_names_its_trade_offs_at_the_top(tmp_path):
    keys = ["zither", "lute", "viol", "fife", "tabor"]
    entries = [entry(uid, key, matchWholeWords=True) for uid, key in enumerate(keys)]
    user_folder(tmp_path, entries, exchanges(*["A zither.", "Zithers, lutes, viols, fifes and tabors."] * 5))
    async with inspector(tmp_path / "worlds" / "Harbor.json", (80, 24)) as ui:
        await ui.press("T")
        assert "cache breaks 9 to 0" in " ".join(ui.text.replace("┃", "").split()).partition("Further down")[2][:120]


@pytest.mark.parametrize("size", SIZES)
async def test_one_key_ticks_the_guesses_of_a_kind_and_space_takes_one_out(tmp_path, size):
    names = ["Tobias Quill", "Marla Dunnock", "Ivo Zorvath"]
    entries = [entry(uid, name, comment=name) for uid, name in enumerate(names)]
    user_folder(tmp_path, entries, exchanges("We find Quill.", "So says Dunnock.", "Ask Zorvath.", "On."))
    async with inspector(tmp_path / "worlds" / "Harbor.json", size) as ui:
        await ui.press("T")
        assert "[ ] + Dunnock Marla Dunnock So says «Dunnock»." in " ".join(ui.row("+ Dunnock").split())
        await ui.press("asterisk", "down", "down", "space")
        assert ("2 of 3 steps ticked" in ui.text, "Take this only if" in " ".join(ui.text.split())) == (True, True)
        await ui.press("y")
        assert [word in ui.app.clipboard for word in (',"Quill"', ',"Dunnock"', ',"Zorvath"')] == [True, False, True]
        assert ("What will change" in ui.text, "/setentryfield" in ui.text) == (True, False)
        await ui.press("escape", "asterisk")
        assert "3 of 3 steps ticked" in ui.text


async def test_the_totals_promise_no_saving_that_a_prompt_would_spoil(tmp_path):
    main = {"identifier": "main", "name": "Main Prompt", "content": "It is {{time}}."}
    order = [{"identifier": name, "enabled": True} for name in ("main", "worldInfoBefore", "chatHistory")]
    preset = {"prompts": [main], "prompt_order": [{"character_id": 100001, "order": order}], "openai_max_context": 8192}
    said, settings = exchanges(*["A zither.", "On."] * 5), {"main_api": "openai", "oai_settings": preset}
    user_folder(tmp_path, [entry(0, "zither")], said, settings=settings)
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "space")
        assert ("1 of 1 step ticked" in ui.text, "no saving yet" in ui.text, " to 0" in ui.text) == (True, True, False)


async def test_the_cursor_stays_on_its_guess_when_the_window_is_resized():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T", "end")
        await ui.pilot.resize_terminal(80, 24)
        await ui.settle()
        assert "▸" in ui.row("+ tables")


async def test_what_was_unticked_stays_so_after_trying_the_rest(tmp_path):
    entries = [entry(0, "harpoon"), entry(1, "zither")]
    user_folder(tmp_path, entries, exchanges("Two harpoons.", "Two zithers."))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "space", "a", "T")
        assert "0 of 1 step ticked" in ui.text


async def test_a_name_starts_an_entry_or_joins_one(tmp_path):
    said = ["We met Morgan and Dunnock there.", "Ask Morgan, or ask Dunnock."] * 3
    user_folder(tmp_path, [entry(0, "crew", comment="The crew")], exchanges(*said))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "space", "down", "enter")
        await ui.enter("crew")
        await ui.press("y")
        assert '/createentry file="Harbor" key="Dunnock"' in ui.app.clipboard
        assert 'uid=0 field=key ["crew","Morgan"]' in ui.app.clipboard


async def test_suggest_works_on_the_book_screen_and_the_cursor_stays_at_the_top_after_a_fix():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("s")
        assert "1 of 1 step ticked" in ui.text
        await ui.press("a")
        assert "2 changes → in 3 chats, 6 of 36 replies change" in ui.lines[2]
        assert ui.lines.index(ui.row("▸ ")) == ui.lines.index(ui.row(" cost ")) + 1


async def test_a_longer_word_can_be_ticked_in_the_plan(tmp_path, clipboard):
    told = ["宝玉来了，带着玉佩。", "宝玉笑了，那块玉很好。", "这玉佩好，那玉佩也好。"]
    user_folder(tmp_path, [entry(0, "玉"), entry(1, "宝玉")], exchanges(*told))
    async with inspector(tmp_path / "worlds" / "Harbor.json") as ui:
        await ui.press("T", "down", "down", "space")
        assert "/(?<!宝)玉(?!佩)/" in ui.text
