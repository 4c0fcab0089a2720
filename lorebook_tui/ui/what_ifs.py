"""The what-if changes in force for one user folder. They outlive the chat in which they were made."""

from collections.abc import Container, Iterable

from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.story import Story


class WhatIfs:
    def __init__(self) -> None:
        # Each is undone as one.
        self._steps: list[tuple[Change, ...]] = []
        # Those that the user has in some other form: copied, saved, given as a flag, or in the files by now.
        self.taken_out: set[Change] = set()

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(change for step in self._steps for change in step)

    @property
    def not_taken_out(self) -> list[Change]:
        latest = {(change.entry, change.name): change for change in self.changes}
        return [change for change in latest.values() if change not in self.taken_out]

    def for_story(self, story: Story) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if _reaches(change, story))

    def add(self, changes: Iterable[Change]) -> None:
        self._steps.append(tuple(changes))

    def undo(self, story: Story) -> None:
        reaching = [at for at, step in enumerate(self._steps) if any(_reaches(change, story) for change in step)]
        if reaching:
            del self._steps[reaching[-1]]

    def discard(self, unwanted: Container[Change]) -> None:
        self._steps = [tuple(change for change in step if change not in unwanted) for step in self._steps]


def _reaches(change: Change, story: Story) -> bool:
    return change.entry is None or change.entry[0] in story.books
