"""Redraws the screenshots in the docs from the demo. Run with `python .ci/dev.py screenshots`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from lorebook_tui.cli.launch import demo_chat
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.loading.library import list_files
from lorebook_tui.ui.app import LorebookApp
from lorebook_tui.ui.launch_plan import DEMO_START, LaunchPlan

WRECK = ["backspace", *"wreck", "enter"]
# The terminal's size, and the keys that lead to each picture.
SHOTS = {
    "plan": ((120, 34), [*WRECK, "B", "T"]),
    "book": ((120, 34), [*WRECK, "B", "home"]),
    "inspector": ((120, 36), []),
    "reader": ((100, 34), ["o", "comma"]),
    "timeline": ((120, 34), [*WRECK, "t"]),
}


async def shoot(size: tuple[int, int], keys: list[str], preferences: Path) -> str:
    folder = demo_chat().parents[3]
    plan = LaunchPlan(Preferences(preferences), is_demo=True, chat=demo_chat(), folder=folder, chats=list_files(folder))
    plan.start = DEMO_START
    app = LorebookApp(plan)
    async with app.run_test(size=size) as pilot:
        await pilot.pause(2)
        for key in keys:
            await pilot.press(key)
            await pilot.pause(0.3)
        await pilot.pause(1)
        # Without the web fonts, the picture needs no network.
        return re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(title="lorebook-tui --demo"), flags=re.DOTALL)


def main() -> None:
    os.environ["LOREBOOK_TUI_HISTORY"] = "off"
    with tempfile.TemporaryDirectory() as scratch:
        for name, (size, keys) in SHOTS.items():
            picture = asyncio.run(shoot(size, keys, Path(scratch) / "preferences.json"))
            (Path(__file__).parent / f"{name}.svg").write_text(picture, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
