"""The one policy for Python's garbage collector. Commands, screens and child processes all follow it."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """A replay makes millions of objects and few cycles. At the usual rate, collection takes a third of its time.

    With these thresholds a young collection is still short enough for a screen not to stall.
    """
    gc.set_threshold(50_000, 2, 50)
    # Nothing is worth collecting when the process ends.
    atexit.register(gc.freeze)
