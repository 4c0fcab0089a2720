"""Runs a task from a clone, first setting up `.venv` if it needs it. Python 3.11 or newer is all it takes.

usage: python .ci/dev.py demo|test|lint|bench|screenshots [ARGUMENT...]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / ".ci" / "constraints.txt"
# The modules that each task runs, with their arguments.
TASKS = {
    "demo": [["lorebook_tui", "--demo"]],
    # Tests of screens mostly wait, so more processes than cores still help.
    "test": [["pytest", "--numprocesses", "4"]],
    "lint": [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"]],
    "bench": [["benchmarks"]],
    "screenshots": [["docs.make_screenshots"]],
}


def set_up(with_tools: bool) -> None:
    digest = hashlib.sha256(
        (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + os.fsencode(ROOT)
    ).hexdigest()[:16]
    plain, full = VENV / f"installed-{digest}", VENV / f"installed-{digest}-dev"
    if PYTHON.exists() and (full.exists() or (plain.exists() and not with_tools)):
        return
    print("Setting up .venv; this happens once.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    target = ".[dev]" if with_tools else "."
    if subprocess.call(
        [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", CONSTRAINTS, "--editable", target], cwd=ROOT
    ):
        sys.exit("The installation failed; pip's message is above.")
    (full if with_tools else plain).touch()


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("lorebook-tui needs Python 3.11 or newer.")
    task, *extra = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    set_up(with_tools=task in ("test", "lint"))
    for command in TASKS[task]:
        if status := subprocess.call([PYTHON, "-m", *command, *extra], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
