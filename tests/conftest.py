import json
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
        """The one line that a refusal must be."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture(autouse=True)
def own_preferences(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LOREBOOK_TUI_CONFIG", str(tmp_path_factory.mktemp("preferences")))
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call
