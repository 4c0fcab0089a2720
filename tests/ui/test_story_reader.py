"""The reader: the whole chat as one text."""

import pytest
from builders import DEMO, entry, exchanges, recording, reply, user, user_folder, write_chat
from driving import SIZES, inspector

STORM = DEMO.with_name("storm.jsonl")


def styled(ui, attribute):
    return [each.text for line in ui.segments for each in line if each.style and getattr(each.style, attribute)]


@pytest.mark.parametrize("size", SIZES)
async def test_it_opens_at_the_message_with_its_lore_and_no_markup(size):
    async with inspector(STORM, size) as ui:
        await ui.go_to(6)
        assert ("Wren" in ui.row(" 5 "), "*" in ui.text) == (True, False)
        await ui.press("o")
        assert "+ The Drowned Lantern" in ui.row("#6 Mira")
        assert ("*" in ui.text, "<td>" in ui.text, styled(ui, "underline")[0]) == (False, False, "ale")
        await ui.press("m")
        assert ("Drowned" in ui.text, styled(ui, "underline")) == (False, [])
        await ui.press("X")
        assert "**always**" in ui.text


async def test_enter_goes_to_the_lore_and_escape_comes_back_to_the_same_line():
    async with inspector(STORM, (80, 24)) as ui:
        await ui.go_to(6)
        await ui.press("o", "full_stop", "full_stop", "down", "down")
        before = ui.text
        await ui.press("enter")
        assert "Message #8" in ui.text
        await ui.press("escape")
        assert ui.text == before
        await ui.press("escape")
        assert "Message #8" in ui.text


async def test_paging_shows_every_line_in_both_directions(tmp_path):
    said = [reply("\n".join(f"line{number}x{row}" for row in range(number % 9 + 1))) for number in range(30)]
    wanted = {word for each in said for word in each["mes"].split()}
    async with inspector(user_folder(tmp_path, [], said), (80, 24)) as ui:
        await ui.press("o")
        for key in ("pageup", "space"):
            seen = set(ui.text.split())
            for _ in range(11):
                await ui.press(key)
                seen |= set(ui.text.split())
            assert wanted <= seen


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("reading-extras", "zeppelin"),
        ("reading-html", "swim"),
        ("reading-markdown", "luck"),
        ("reading-html", "listening"),
    ],
    ids=["reasoning", "details", "swipe", "comment"],
)
async def test_finding_opens_what_the_word_is_in_and_marks_it(name, words):
    async with inspector(recording(name), (80, 24)) as ui:
        await ui.press("o", "home")
        assert words not in ui.text
        await ui.press("slash")
        await ui.enter(words)
        assert styled(ui, "reverse") == [words]


async def test_finding_goes_through_the_hits_of_one_long_message(tmp_path):
    text = "\n\n".join(f"Gull {number}." if number % 40 == 0 else "Waves." for number in range(1, 121))
    async with inspector(user_folder(tmp_path, [], [reply(text)]), (80, 24)) as ui:
        await ui.press("slash")
        await ui.enter("gull")
        assert "Gull 40." in ui.prose("#message")
        await ui.press("o", "n")
        assert "Gull 80." in ui.text
        await ui.press("n", "n")
        assert "Gull 40." in ui.text


async def test_folds_and_swipes_have_keys():
    async with inspector(recording("reading-extras")) as ui:
        await ui.press("o", "home")
        assert ("▸ Reasoning (13 words)" in ui.text, "Attached: letter.txt" in ui.text) == (True, True)
        await ui.press("o")
        assert "zeppelin" in ui.text
    async with inspector(recording("reading-markdown")) as ui:
        await ui.go_to(4)
        await ui.press("o", "right")
        assert ("2/2" in ui.row("#4 Mira"), "Line, lead and luck" in ui.text) == (True, True)


async def test_it_follows_a_chat_that_is_being_played_and_outlives_a_deletion(tmp_path):
    said = exchanges(*["On."] * 12)
    chat = user_folder(tmp_path, [entry(0, "bell", comment="Bell")], said)
    async with inspector(chat, (80, 24)) as ui:
        await ui.press("o")
        write_chat(chat, [*said, user("A bell."), reply("It tolls.")], world_info="Harbor")
        await ui.wait_for("It tolls.")
        assert "+ Bell" in ui.row("#26 Mira")
        write_chat(chat, said[:3], world_info="Harbor")
        await ui.wait_for("#2 of 2")


async def test_a_huge_message_and_an_empty_chat_do_not_stop_it(tmp_path):
    async with inspector(user_folder(tmp_path, [], [reply("*word* " * 750_000), reply("End.")])) as ui:
        await ui.press("o", "pageup", "home")
        assert "shown as stored" in ui.text
    async with inspector(user_folder(tmp_path, [], [])) as ui:
        await ui.press("o", "down", "end", "o", "enter", "slash", "X")
        assert "no messages" in ui.text
