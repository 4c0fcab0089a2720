import re
import shlex
from pathlib import Path

import pytest

from lorebook_tui.analysis.findings.finding import KINDS
from lorebook_tui.analysis.what_if.changes import SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
COMMANDS = [line for text in PAGES.values() for line in re.findall(r"(?m)^lorebook-tui (\w+ sample_chats.*)", text)]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_in_the_docs_run(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*(ROOT / word if word.startswith("sample_chats") else word for word in shlex.split(command)))
    assert result.status == 0 or (command.startswith("check") and "problem" in result.out)
    assert all(line.startswith("note: ") for line in result.err.splitlines())
    assert result.out or list(tmp_path.iterdir())


def test_links_lead_somewhere():
    links = [path.parent / link for path, text in PAGES.items() for link in re.findall(r"\]\((?!https:)([^)#]+)", text)]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_every_setting_and_finding_is_documented():
    assert [name for name in (*SETTINGS, *KINDS) if f"`{name}`" not in PAGES[ROOT / "docs" / "commands.md"]] == []
