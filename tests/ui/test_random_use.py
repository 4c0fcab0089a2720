"""Random keys, clicks and resizes on every screen and dialog, while the files change underneath."""

import asyncio
import contextlib
import os
import random
from functools import partial

import pytest
from builders import DEMO, add_settings_backups, entry, exchanges, reply, user, user_folder, write_book, write_chat
from driving import inspector
from textual.errors import NoWidget
from textual.events import Key
from textual.pilot import OutOfBounds

from lorebook_tui.ui.base import keys_of

SIZES = [(120, 40), (80, 24), (64, 20), (40, 12), (20, 6), (3, 3), (200, 50)]
ANYWHERE = ["up", "down", "down", "tab", "enter", "escape", "left", "right", "end", "pagedown", "1", "a"]
# How to reach each screen and dialog from the first one.
FROM_A_CHAT = ["", *"wcbtxsieofzApBPvCY", "question_mark", "m d"]
FROM_A_BOOK = ["", *"wcxifApTVs", "T y", "tab enter", "tab down enter"]
STARTS = [("chat", keys) for keys in FROM_A_CHAT] + [("book", keys) for keys in FROM_A_BOOK] + [("folder", "")]
ROUNDS = int(os.environ.get("RANDOM_USE_ROUNDS", "1"))


def random_book(rng):
    options = [{}, {"sticky": 4}, {"cooldown": 3}, {"constant": True}, {"probability": 50, "useProbability": True}]
    return [
        entry(uid, rng.choice(["bell", "fog"]), content="In fog.", **rng.choice(options))
        for uid in range(rng.randint(0, 5))
    ]


def random_chat(rng):
    said = exchanges(*rng.choices(["A bell.", "On.", "Fog."], k=rng.randint(0, 5)))
    return [
        message | {"send_date": f"2026-01-0{1 + at // 2}T13:00:00Z", "extra": {"zTracker": {"value": {"at": at}}}}
        for at, message in enumerate(said)
    ]


@pytest.mark.parametrize(("start", "keys"), STARTS)
@pytest.mark.parametrize("turn", range(ROUNDS))
async def test_nothing_that_a_user_does_ends_the_program(tmp_path, monkeypatch, start, keys, turn):
    rng, root = random.Random(f"{start} {keys} {turn}"), tmp_path / "user"
    chat = user_folder(
        root, [entry(0, "bell", sticky=4), entry(1, "fog")], [*random_chat(rng), user("A bell."), reply()]
    )
    book = root / "worlds" / "Harbor.json"
    add_settings_backups(root, [1, 3, 5])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    async with inspector({"chat": chat, "book": book, "folder": root}[start], changes=("depth=3",)) as ui:
        # Quitting is the one way out that is meant.
        monkeypatch.setattr(ui.app, "action_quit", partial(asyncio.sleep, 0))
        await ui.press(*keys.split())
        for size in SIZES[2], rng.choice(SIZES[3:6]), SIZES[0]:
            await ui.pilot.resize_terminal(*size)
        for _ in range(12):
            action, (width, height) = rng.random(), ui.app.size
            if action < 0.7:
                bound = [active.binding.key for active in keys_of(ui.app.screen)]
                ui.app.simulate_key(rng.choice(rng.choice([ANYWHERE, bound or ANYWHERE])))
                await ui.pilot.pause(0)
            elif action < 0.8:
                # The pilot refuses to click a screen that is not laid out yet.
                with contextlib.suppress(NoWidget, OutOfBounds):
                    await ui.pilot.click(offset=(rng.randrange(width), rng.randrange(height)), times=rng.randint(1, 2))
            elif action < 0.88:
                await ui.pilot.resize_terminal(*rng.choice(SIZES))
            else:
                write_book(book, random_book(rng)) if action < 0.94 else write_chat(
                    chat, random_chat(rng), world_info="Harbor"
                )
                await ui.pilot.pause(0.22)
        await ui.pilot.resize_terminal(120, 40)
        await ui.settle()
        assert ui.app.is_running
        assert ui.text.strip()


async def test_a_key_that_arrives_after_the_last_screen_has_closed_is_dropped():
    async with inspector(DEMO) as ui:
        pass
    await ui.app.on_event(Key("down", None))
    assert not ui.app.key_queue.is_busy
