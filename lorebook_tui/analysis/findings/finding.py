"""What a finding is, and the register of their kinds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import count, listed, one_line, quoted


class Finding(NamedTuple):
    """Make one with `of_entry` or `of_book`, unless its text does not begin with a name."""

    entry: EntryId | None
    turns: tuple[Turn, ...]
    # The text after `name`.
    says: str
    # A note does not fail `check`.
    is_problem: bool = True
    # Those that mend it, all together.
    changes: tuple[Change, ...] = ()
    # The entry's name, if the text begins with it.
    name: str = ""
    # For one that is about a whole book.
    book: str | None = None
    # A sentence that ends the text, if it holds only while nothing else is the cause.
    cure: str = ""
    # Filled in from the finder's registration.
    code: str = ""
    # If it was found by replaying many chats: those that have it. `turns` are of the first.
    chats: tuple[Path, ...] = ()

    @property
    def world(self) -> str | None:
        """The book that it is about, as a whole or through one of its entries."""
        return self.entry.book if self.entry else self.book

    @property
    def text(self) -> str:
        return f"{self.name}{self.says} {self.cure}".strip()

    @property
    def text_without_name(self) -> str:
        """The finding's text, for a reader who knows which entry is meant."""
        says = self.text.removeprefix(self.name)
        if not self.name:
            return says
        clause = says.removeprefix(": ")
        return "It" + clause if clause == says else clause[0].upper() + clause[1:]

    @property
    def messages(self) -> list[int]:
        return list(dict.fromkeys(turn.message for turn in self.turns))


def of_entry(
    entry: Entry, says: str, *changes: Change, turns: tuple[Turn, ...] = (), is_problem: bool = True
) -> Finding:
    """`says` goes on from the entry's name, as " has no key." or ": its key is blank." does."""
    return Finding(entry.id, turns, says, is_problem, changes, one_line(entry.name, 80))


def name_beside(entry: Entry, other: Entry) -> str:
    """Another entry's name, with its book if that is not the first one's."""
    return quoted(other.name) + (f" in {quoted(other.book)}" if other.book != entry.book else "")


def of_book(book: str, text: str, *, is_problem: bool = True) -> Finding:
    return Finding(None, (), text, is_problem, book=book)


class FindingKind(NamedTuple):
    code: str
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
# Only the count of these is shown to a reader.
NEVER_FIRED = "never_fired"
BUDGET_CUT, NOT_INSERTED, CANNOT_FIRE, FLOOD = "budget_cut", "not_inserted", "cannot_fire", "flood"
STICKY_DROPPED = "sticky_dropped_by_group"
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
            KINDS[code] = FindingKind(code, rank, title, advice, **policy)
        return lambda finder: self._finders.append((code, finder))

    def run(
        self, subject: Subject, progress: Progress = no_progress, is_wanted: Callable[[FindingKind], bool] = bool
    ) -> Iterator[Finding]:
        for done, (code, finder) in enumerate(self._finders):
            if is_wanted(KINDS[code]):
                for finding in finder(subject):
                    progress("Checking", done, len(self._finders))
                    yield finding._replace(code=code)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The findings with the weightiest first. That an entry never fired adds nothing to the reason why it cannot."""
    findings = _with_cuts_as_effects(list(findings))
    explained = {found.entry for found in findings if KINDS[found.code].explains_silence}
    findings = [found for found in findings if found.code != NEVER_FIRED or found.entry not in explained]
    return sorted(findings, key=lambda found: (not found.is_problem, KINDS[found.code].rank, -len(found.turns)))


def _with_cuts_as_effects(findings: list[Finding]) -> list[Finding]:
    """A flood that fills the budget is the one problem. More budget would only let more of it in."""
    flooded = {each.book for each in findings if each.code == FLOOD and each.is_problem}

    def is_its_effect(found: Finding) -> bool:
        return found.code == BUDGET_CUT and found.world in flooded

    cuts = Counter(each.world for each in filter(is_its_effect, findings))

    def reworded(found: Finding) -> Finding:
        if is_its_effect(found):
            return found._replace(is_problem=False, cure="Cure the flood first, since that fills the budget.")
        if found.code == FLOOD and (cut := cuts[found.book]):
            return found._replace(says=f"{found.says} So the budget cuts {count(cut, 'entry', 'entries')}.")
        return found

    return list(map(reworded, findings)) if cuts else findings


def folded(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Ranked findings in groups of one kind and severity."""
    return [list(own) for _, own in groupby(findings, attrgetter("code", "is_problem"))]


def totals(findings: Sequence[Finding]) -> str:
    findings = [finding for finding in findings if finding.code != NOT_CHECKED]
    problems = sum(finding.is_problem for finding in findings)
    return f"{count(problems, 'problem')}, {count(len(findings) - problems, 'note')}"


def replies(turns: Iterable[Turn]) -> str:
    return listed([f"#{message}" for message in dict.fromkeys(turn.message for turn in turns)], 5)
