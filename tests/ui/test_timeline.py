"""The timeline, and stepping through a chat's replies."""

import pytest
from builders import DEMO, entry, exchanges, recording, user_folder
from driving import inspector

from lorebook_tui.analysis.views.cells import CELL_GLYPHS


def cells(ui, name):
    return "".join(ui.row(name).split(name)[1].strip("┃│▐ ").split())


async def test_the_timeline():
    async with inspector(DEMO) as ui:
        await ui.press("t")
        assert "Timeline" in ui.lines[1]
        assert cells(ui, "The Teeth") == "∙" * 8 + "●" + "━" * 8 + "!!!!!∙"
        assert cells(ui, "Fog warning").startswith("∙∙∙●●~~∙")
        assert cells(ui, "Harbormaster Crewe").startswith("zzzzzz∙")
        assert "Old ending" not in ui.text
        await ui.press("asterisk")
        assert "Old ending" in ui.text
        await ui.press("r")
        assert "●◆◆━" in cells(ui, "The Teeth")
        await ui.press("r", "f")
        await ui.enter("teeth")
        await ui.press("left_square_bracket")
        assert "The Teeth at #22: listed, not sent" in ui.text
        assert "It left the prompt after #20" in ui.prose("#reason")
        await ui.press("enter")
        assert "Message #22" in ui.text
        assert "▸" in ui.row("2. The Teeth")


@pytest.mark.parametrize(("name", "glyph"), [("budget-estimate", "$"), ("groups", "g"), ("inexact-chance", "?")])
async def test_cuts_and_doubts_have_their_own_glyphs(name, glyph):
    async with inspector(recording(name)) as ui:
        await ui.press("t")
        assert f" {glyph} " in ui.prose("TimelineGrid") + " "


def test_no_two_states_share_a_glyph():
    assert all(len(set(glyphs)) == len(CELL_GLYPHS) for glyphs in zip(*CELL_GLYPHS.values(), strict=True))


async def test_the_timeline_sorts_and_zooms_out_until_everything_fits(tmp_path):
    entries = [entry(0, "bell", comment="Zither"), entry(1, "gull", comment="Albatross")]
    async with inspector(
        user_folder(tmp_path, entries, exchanges("A bell.", *["On."] * 2000, "A gull.")), (80, 24)
    ) as ui:
        await ui.press("t", *["minus"] * 6)
        assert cells(ui, "Zither").startswith("●")
        assert cells(ui, "Albatross").endswith("●")
        assert ui.text.index("Zither") < ui.text.index("Albatross")
        await ui.press("S", "S")
        assert ui.text.index("Zither") > ui.text.index("Albatross")


async def test_stepping_says_what_happened(tmp_path):
    chat = user_folder(
        tmp_path, [entry(0, "bell", sticky=5, cooldown=2)], exchanges("A bell.", "A bell.", "On.", "On.")
    )
    async with inspector(chat) as ui:
        await ui.press("home")
        said = []
        for _ in range(4):
            await ui.press("full_stop")
            said.append(ui.prose("#step"))
        assert said == [
            '+ Entry 0 started ("bell" in #1), 5 of 5 messages left',
            "= Entry 0 mentioned again without renewal; held, 3 of 5 messages left",
            "= Entry 0 held, 1 of 5 messages left",
            "- Entry 0 sticky expired; cooling, 2 of 2 messages left",
        ]


async def test_playing_goes_through_swipes_under_the_countdown(monkeypatch):
    async with inspector(DEMO) as ui:
        await ui.go_to(4)
        await ui.press("full_stop")
        assert "Lantern renewed, 4 of 4 generations left" in ui.prose("#step")
        await ui.press("full_stop", "full_stop")
        assert "#8 swipe 2/2 · Auto-Recap's countdown" in ui.text
        monkeypatch.setattr("lorebook_tui.ui.screens.playback._STEP_SECONDS", 0.01)
        await ui.press("P")
        await ui.wait_for("Message #32")
        await ui.wait_for("playing", is_there=False)


async def test_watching_an_entry_and_comparing_two_messages():
    async with inspector(DEMO) as ui:
        await ui.go_to(16)
        await ui.press("m", "tab", "down", "W", "right_square_bracket", "right_square_bracket")
        assert "Message #22" in ui.text
        await ui.press("right_square_bracket", "d")
        assert all(
            words in ui.text
            for words in ("From #16 (Auto-Recap's list) to #32", "+ The Drowned Lantern", "- The Teeth")
        )
