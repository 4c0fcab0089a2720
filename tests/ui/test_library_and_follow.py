import gc
import json
import os
import shutil

import pytest
from builders import entry, exchanges, recording, reply, user, user_folder, write, write_book, write_chat
from driving import inspector

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.cli import launch
from lorebook_tui.loading.opening import Request, open_story, reopen
from lorebook_tui.models.errors import InputError


def save(chat, messages):
    """As SillyTavern does it: by replacing the file."""
    write_chat(chat.with_suffix(".tmp"), messages, world_info="Harbor").replace(chat)


@pytest.fixture
def library(tmp_path):
    def chat(owner, name, day, text, **metadata):
        messages = [user(text), reply(f"The end of {name}.", send_date=f"2026-03-{day:02}T12:00:00Z")]
        write_chat(tmp_path / "chats" / owner / f"{name}.jsonl", messages, world_info="Harbor", **metadata)

    user_folder(tmp_path, [entry(0, "bell", sticky=20)], []).unlink()
    chat("Mira", "newest", 20, "A bell.")
    chat("Mira", "fork", 10, "On.", main_chat="lost")
    chat("Tobin", "smithy", 15, "On.")
    os.utime(write(tmp_path / "chats" / "Tobin" / "broken.jsonl", b""), (9, 9))
    return tmp_path


async def test_the_browser_lists_filters_opens_and_comes_back(library):
    async with inspector(library) as ui:
        order = [ui.text.index(words) for words in ("Mira  (2)", "newest", "fork", "Tobin  (2)", "smithy", "broken")]
        assert order == sorted(order)
        assert all(words in ui.row(" newest ") for words in ("▸", "2026-03-", " 2 ", "The end of newest."))
        assert "↳ lost" in ui.row(" fork ")
        await ui.press("enter")
        assert "Active Entries (1)" in ui.text
        await ui.press("escape", *"fork")
        assert "smithy" not in ui.text
        await ui.press("enter")
        assert "Active Entries (0)" in ui.text
        await ui.press("escape", "escape", "end", "up", "enter")
        await ui.wait_for("the file is empty (broken.jsonl)")
        assert "Chats" in ui.text


async def test_without_a_path_the_last_folder_is_used(cli, library, tmp_path_factory, monkeypatch):
    async with inspector(library):
        pass
    plans = []
    monkeypatch.setattr(launch, "has_terminal", lambda: True)
    monkeypatch.setattr(launch, "show", plans.append)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(elsewhere)
    cli()
    shutil.copy(recording("delay"), elsewhere)
    cli()
    assert [(plan.folder.resolve(), len(plan.chats)) for plan in plans] == [
        (library.resolve(), 5),
        (elsewhere.resolve(), 1),
    ]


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
