"""Another Python process, with pickles going in and out."""

import contextlib
import pickle
import subprocess
import sys
from pathlib import Path


def start_child(module: str, request: object) -> subprocess.Popen[bytes]:
    """The module's `serve` finds the request on its standard input."""
    # -P keeps the current folder off the path, where a user's file could shadow a module.
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", f"import sys; sys.path.insert(0, sys.argv[1]); import {module} as m; m.serve()",
         Path(__file__).parents[3]],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
    )  # fmt: skip
    assert child.stdin
    with contextlib.suppress(OSError), child.stdin:
        pickle.dump(request, child.stdin)
    return child


def send_to_parent(value: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(value))
    sys.stdout.buffer.flush()
