from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.text import count, listed
from lorebook_tui.replay.generation import Generation


class Finding(NamedTuple):
    code: str
    entry: EntryId | None
    turns: tuple[Turn, ...]
    text: str
    # A note does not fail `check`.
    is_problem: bool = True
    fix: Change | None = None

    @property
    def messages(self) -> list[int]:
        return list(dict.fromkeys(turn.message for turn in self.turns))


def totals(findings: Sequence[Finding]) -> str:
    problems = sum(finding.is_problem for finding in findings)
    return f"{count(problems, 'problem')}, {count(len(findings) - problems, 'note')}"


def replies(turns: Iterable[Turn]) -> str:
    return listed([f"#{message}" for message in dict.fromkeys(turn.message for turn in turns)], 5)


def grouped(
    generations: list[Generation], entries_in: Callable[[Generation], Iterable[EntryId]]
) -> dict[EntryId, list[Generation]]:
    """The generations in which something holds of an entry, for each entry of which it ever does."""
    found: dict[EntryId, list[Generation]] = {}
    for generation in generations:
        for entry_id in entries_in(generation):
            found.setdefault(entry_id, []).append(generation)
    return found


def turns_of(generations: Iterable[Generation]) -> tuple[Turn, ...]:
    return tuple(generation.turn for generation in generations)
