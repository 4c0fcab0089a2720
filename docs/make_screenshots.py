"""Redraws the screenshots in the README from the demo. Run with `python .ci/dev.py screenshots`."""

import asyncio
import re
import tempfile
from pathlib import Path

from lorebook_tui.cli.launch import demo_chat
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.ui.app import LorebookApp
from lorebook_tui.ui.launch_plan import LaunchPlan

# The terminal's size, and the keys that lead to each picture.
SHOTS = {
    "inspector": ((120, 30), ["colon", "2", "2", "enter", "tab", "down"]),
    "timeline": ((120, 26), ["colon", "2", "2", "enter", "tab", "down", "t"]),
}


async def shoot(size: tuple[int, int], keys: list[str], preferences: Path) -> str:
    app = LorebookApp(LaunchPlan(Preferences(preferences), is_demo=True, chat=demo_chat()))
    async with app.run_test(size=size) as pilot:
        await pilot.pause(2)
        await pilot.press(*keys)
        await pilot.pause(1)
        # Without the web fonts, the picture needs no network.
        return re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(title="lorebook-tui --demo"), flags=re.DOTALL)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, (size, keys) in SHOTS.items():
            picture = asyncio.run(shoot(size, keys, Path(scratch) / "preferences.json"))
            (Path(__file__).parent / f"{name}.svg").write_text(picture, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
