"""What a finding is, and the register of their kinds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import count, listed


class Finding(NamedTuple):
    entry: EntryId | None
    turns: tuple[Turn, ...]
    text: str
    # A note does not fail `check`.
    is_problem: bool = True
    fix: Change | None = None
    # Filled in from the finder's registration.
    code: str = ""
    # For one that is about a whole book.
    book: str | None = None
    # If it was found by replaying many chats: those that have it. `turns` are of the first.
    chats: tuple[Path, ...] = ()
    # Changes that go with `fix`.
    also: tuple[Change, ...] = ()

    @property
    def changes(self) -> tuple[Change, ...]:
        return (self.fix, *self.also) if self.fix else ()

    @property
    def messages(self) -> list[int]:
        return list(dict.fromkeys(turn.message for turn in self.turns))


class FindingKind(NamedTuple):
    # Lower comes first: what puts the replay in doubt, then what changed prompts, then what only misleads.
    rank: int
    title: str
    # What to change, for when findings of this kind are folded into a line.
    advice: str
    # It is about what happened. All others are about what the books would do now.
    is_of_the_past: bool = False
    # It is about what an entry does when it is active, so it leads to those replies.
    leads_to_replies: bool = False
    # It is found in a book, but depends on each chat's settings or text.
    differs_by_chat: bool = False
    # It says why an entry never fires, so that this need not be said as well.
    explains_silence: bool = False
    # If its fix is a step of the plan: whether a problem of this kind leaves no doubt about the fix.
    is_fix_clear: bool | None = None


KINDS: dict[str, FindingKind] = {}
# It says what was not looked for. That is shown with the notes, but is not counted as one.
NOT_CHECKED = "not_checked"
Subject = TypeVar("Subject")


class Finders(Generic[Subject]):
    """The functions that look for findings in one sort of subject."""

    def __init__(self) -> None:
        self._finders: list[tuple[str, Callable[[Subject], Iterable[Finding]]]] = []

    def __call__(
        self, code: str, rank: int = 0, title: str = "", advice: str = "", **policy: bool
    ) -> Callable[[Callable[[Subject], Iterable[Finding]]], None]:
        """Registers the decorated function. A second finder of the same code gives the code alone."""
        if title:
            KINDS[code] = FindingKind(rank, title, advice, **policy)
        return lambda finder: self._finders.append((code, finder))

    def run(
        self, subject: Subject, progress: Progress = no_progress, is_wanted: Callable[[FindingKind], bool] = bool
    ) -> Iterator[Finding]:
        for done, (code, finder) in enumerate(self._finders):
            for finding in finder(subject) if is_wanted(KINDS[code]) else ():
                progress("Checking", done, len(self._finders))
                yield finding._replace(code=code)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The weightiest first. That an entry never fired adds nothing to the reason why it cannot."""
    findings = list(findings)
    explained = {found.entry for found in findings if KINDS[found.code].explains_silence}
    findings = [found for found in findings if found.code != "never_fired" or found.entry not in explained]
    return sorted(findings, key=lambda found: (not found.is_problem, KINDS[found.code].rank, -len(found.turns)))


def folded(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Those of one kind and severity together. They are ranked already."""
    return [list(own) for _, own in groupby(findings, attrgetter("code", "is_problem"))]


def totals(findings: Sequence[Finding]) -> str:
    findings = [finding for finding in findings if finding.code != NOT_CHECKED]
    problems = sum(finding.is_problem for finding in findings)
    return f"{count(problems, 'problem')}, {count(len(findings) - problems, 'note')}"


def replies(turns: Iterable[Turn]) -> str:
    return listed([f"#{message}" for message in dict.fromkeys(turn.message for turn in turns)], 5)
