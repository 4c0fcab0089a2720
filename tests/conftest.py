import json
import os
from typing import NamedTuple

import pytest

from lorebook_tui.cli.main import run


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line that a refusal must be, after any warnings."""
        *warnings, last = self.err.splitlines() or [""]
        assert (self.status, self.out, last[:7]) == (2, "", "error: "), self
        assert all(line.startswith("warning: ") for line in warnings), self
        return last


@pytest.fixture(autouse=True)
def own_preferences(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_CONFIG", str(tmp_path_factory.mktemp("preferences")))
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", "off")
    for name in ("NO_COLOR", "FORCE_COLOR", "DISPLAY", "WAYLAND_DISPLAY", "LOREBOOK_TUI_SILLYTAVERN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def clipboard(monkeypatch):
    """What was copied to the system's clipboard, which tests leave alone."""
    copied = []
    monkeypatch.setattr("pyperclip.copy", copied.append)
    return copied


@pytest.fixture
def history(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("history")
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(folder))
    return folder


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        result = Result(run([str(argument) for argument in arguments]), *capsys.readouterr())
        if "--json" in arguments and result.status < 2:
            # Wherever the JSON is tested, the readable form must work too.
            readable = call(*(argument for argument in arguments if argument != "--json"))
            assert (readable.status, bool(readable.out)) == (result.status, True), readable
        return result

    return call


# For fixtures that outlive a test, and so run before the one above.
os.environ["LOREBOOK_TUI_HISTORY"] = "off"
