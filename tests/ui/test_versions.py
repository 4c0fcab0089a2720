"""A book's earlier versions are listed, compared and restored."""

import os
import shutil

from builders import DEMO_FOLDER, entry, exchanges, user_folder, write_book
from driving import inspector


async def test_an_earlier_version_is_compared_and_taken_back(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(tmp_path / "history"))
    user_folder(tmp_path / "user", [entry(0, "bell")], exchanges("A bell.", "A gull."))
    book = tmp_path / "user" / "worlds" / "Harbor.json"
    os.utime(book, (1.7e9, 1.7e9))
    cli("check", book)
    write_book(book, [entry(0, "bell", "gull"), entry(1, constant=True)])
    async with inspector(book) as ui:
        await ui.press("V")
        assert all(words in ui.prose("#finding") for words in ("2 of 2 replies change", '"gull"', "Entry 1"))
        await ui.press("R")
        assert "Install the companion" in ui.text
        cli("companion", "install", tmp_path / "user")
        await ui.press("escape", "R", "y")
        assert ui.app.clipboard.startswith("/lorebook-tui-apply ")
        write_book(book, [entry(0, "bell")])
        await ui.wait_for("Restored")
        await ui.press("escape")
        assert "Versions of" not in ui.text


async def test_a_deleted_book_is_offered_back_in_the_browser_and_on_its_chat(cli, tmp_path, history):
    chat = user_folder(tmp_path, [entry(0, "bell", comment="The Bell")], exchanges("A bell."))
    cli("replay", chat)
    (tmp_path / "worlds" / "Harbor.json").unlink()
    for path, keys in ((tmp_path, ("end", "enter")), (chat, "V")):
        async with inspector(path) as ui:
            await ui.press(*keys, "R")
            assert ("Restore Harbor" in ui.text, "The Bell" in ui.text) == (True, True)


async def test_the_companions_versions_are_listed_too(tmp_path):
    async with inspector(shutil.copytree(DEMO_FOLDER, tmp_path / "user") / "worlds" / "The Wreck.json") as ui:
        await ui.press("V", "end")
        assert 'in Primary Keywords, add "Quill"' in ui.prose("#finding")
