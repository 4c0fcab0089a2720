from collections.abc import Callable

# Called often during long work with (stage, done, total). It cancels the work by raising.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that have nowhere to show progress."""
