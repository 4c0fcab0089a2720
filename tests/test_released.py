"""The files in `released` were written by the first release, from the recording recap-story."""

import json
from pathlib import Path

import pytest
from builders import exchanges, recording, user_folder, write

from lorebook_tui.loading.files.preferences import Preferences

RELEASED = Path(__file__).parent / "released"
# Sentences may be reworded.
PROSE = {"text", "assumptions"}


def holds(new, old):
    if isinstance(old, dict):
        return all(name in new and (name in PROSE or holds(new[name], value)) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("export-recorded", ["export", "-m", 22]),
        ("export-replayed", ["export", "-m", 22, "--source", "replayed"]),
        ("replay", ["replay", "--json"]),
        ("why", ["why", "The Teeth", "-m", 18, "--json"]),
        ("check", ["check", "--json"]),
    ],
)
def test_every_released_field_keeps_its_value(cli, name, command):
    released = json.loads((RELEASED / f"{name}.json").read_bytes())
    assert holds(cli(command[0], recording("recap-story"), *command[1:]).json, released)


def test_released_preferences_open_whole_and_survive_a_change(tmp_path):
    stored = json.loads((RELEASED / "preferences.json").read_bytes())
    preferences = Preferences(write(tmp_path / "preferences.json", stored))
    assert (preferences.theme, preferences.last_folder) == ("nord", Path("/tavern"))
    preferences.set_theme("dracula")
    assert json.loads((tmp_path / "preferences.json").read_bytes()) == stored | {"theme": "dracula"}


def test_a_released_export_is_known_as_ours_inside_a_user_folder(cli, tmp_path):
    chat = user_folder(tmp_path, [], exchanges("On."))
    target = write(tmp_path / "mine.json", (RELEASED / "export-recorded.json").read_bytes())
    assert cli("export", chat, "-m", 2, "-o", target).status == 0
    assert json.loads(target.read_bytes())["message"] == 2
