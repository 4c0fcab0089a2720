from collections.abc import Callable
from contextvars import ContextVar

# Called often during long work with (stage, done, total). It cancels the work by raising.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that have nowhere to show progress."""


# For work that is far from any Progress and can be slow all the same. It too cancels by raising.
CHECKPOINT: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)
