"""An open chat follows its file as SillyTavern saves it."""

import gc
import json

import pytest
from builders import entry, exchanges, reply, user, user_folder, write, write_book, write_chat
from driving import inspector

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.loading.opening import Request, open_story, reopen
from lorebook_tui.models.errors import InputError


def save(chat, messages):
    """As SillyTavern does it: by replacing the file."""
    write_chat(chat.with_suffix(".tmp"), messages, world_info="Harbor").replace(chat)


async def test_following_moves_on_from_the_last_reply_and_otherwise_keeps_the_place(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("On."))
    async with inspector(chat) as ui:
        save(chat, exchanges("On.", "A bell."))
        await ui.wait_for("Message #4")
        assert "Active Entries (1)" in ui.text
        await ui.press("up", "up")
        save(chat, exchanges("On.", "A bell.", "Further."))
        await ui.wait_for("Further.")
        assert "Message #2" in ui.text
        write_book(tmp_path / "worlds" / "Harbor.json", [entry(0, "On", comment="Renamed")])
        await ui.wait_for("Renamed")
        assert "Active Entries (1)" in ui.text
        settings = json.loads((tmp_path / "settings.json").read_bytes())
        write(tmp_path / "settings.json", settings | {"world_info_settings": {"world_info_depth": 0}})
        await ui.wait_for("Active Entries (0)")


async def test_a_damaged_file_keeps_the_last_good_view_with_a_notice(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("On.", "A bell."))
    async with inspector(chat) as ui:
        chat.unlink()
        await ui.wait_for("Last good view")
        assert all(words in ui.text for words in ("Message #4", "Active Entries (1)", "no such file"))
        save(chat, exchanges("On."))
        await ui.wait_for("Message #2")
        assert "Last good view" not in ui.text


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("chats/Mira/chat.jsonl", lambda data: data[:-9]),
        ("chats/Mira/chat.jsonl", lambda data: data[: data.rindex(b"\n") + 1]),
        ("chats/Mira/chat.jsonl", lambda data: data[: data.index(b"\n")]),
        ("chats/Mira/chat.jsonl", lambda data: b""),
        ("worlds/Harbor.json", lambda data: data[:-9]),
        ("settings.json", lambda data: b""),
    ],
)
def test_half_written_files_are_not_taken(tmp_path, name, damage):
    request = Request(user_folder(tmp_path, [entry(0, "bell")], exchanges("On.", "A bell.")))
    opened = open_story(request)
    write(tmp_path / name, damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=name.rpartition("/")[2]):
        reopen(request, opened)


async def test_following_lets_go_of_earlier_replays(tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell")], exchanges("On."))
    async with inspector(chat) as ui:
        gc.disable()
        try:
            for number in range(6):
                save(chat, exchanges("On.", f"Save {number}."))
                await ui.wait_for(f"Save {number}.")
            assert sum(isinstance(kept, Inspection) and kept.chat.path == chat for kept in gc.get_objects()) <= 2
        finally:
            gc.enable()


@pytest.mark.parametrize(("key", "stale"), [("c", "#4"), ("b", "prompt - #4"), ("o", "Goodbye")])
async def test_an_open_dialog_follows_the_file(tmp_path, key, stale):
    entries = [entry(0, "bell", content="x" * 90)]
    chat = user_folder(tmp_path, entries, [*exchanges("On."), user("A bell."), reply("Goodbye")], {"budget_cap": 9})
    async with inspector(chat, (80, 24)) as ui:
        await ui.press(key)
        assert stale in ui.text
        write_chat(chat, exchanges("On."), world_info="Harbor")
        await ui.wait_for(stale, is_there=False)


async def test_a_long_file_name_leaves_room_for_the_reason(tmp_path):
    chat = user_folder(tmp_path, [], exchanges("On."))
    chat = chat.rename(chat.with_stem("Mira - " + "long " * 16))
    async with inspector(chat, (80, 24)) as ui:
        chat.unlink()
        await ui.wait_for("no such file")
        assert "F5" in ui.lines[1]
