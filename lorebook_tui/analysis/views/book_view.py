"""What the book screen shows: a book's entries with their sizes and findings, and who pulls in whom."""

from collections.abc import Iterator
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import REPLIES
from lorebook_tui.analysis.findings.check import ChatTally, check_book, lone_book
from lorebook_tui.analysis.findings.finding import NEVER_FIRED, Finding
from lorebook_tui.analysis.pull_graph import Pull
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.context import Contexts

_TREE_LEVELS, _TREE_ROWS = 4, 40


class TreeRow(NamedTuple):
    level: int
    pull: Pull


class Tree(NamedTuple):
    rows: list[TreeRow]
    # Both of the root's direct links.
    left_out: int
    impossible: int


class BookView:
    def __init__(
        self, story: Story, install: Install, played: ChatTally | None, earlier: "BookView | None", progress: Progress
    ) -> None:
        """`earlier` is of another version of the book, whose counts and index are taken over."""
        self.story = story
        self.usage = played.usage if played else None
        self.entries = story.books[story.title].entries
        subject = lone_book(story, install, played, earlier._contexts if earlier else None)
        self._contexts: Contexts = subject.contexts
        self._contexts.close()
        self.context = context = subject.context
        self.findings = check_book(subject, played, progress)
        self.costs = subject.cost.all()
        self.findings_of: dict[EntryId | None, list[Finding]] = {}
        for finding in self.findings:
            self.findings_of.setdefault(finding.entry, []).append(finding)
        self.sizes: dict[Entry, int] = {}
        for done, entry in enumerate(self.entries):
            progress("Counting tokens", done, len(self.entries))
            self.sizes[entry] = context.tokens([entry])
        enabled = [entry for entry in self.entries if not entry.disabled]
        self.book_tokens = sum(self.sizes[entry] for entry in enabled)
        self.highest_cost = max(map(self.cost, self.entries), default=0)
        self._graph = subject.graph

    def cost(self, entry: Entry) -> int:
        """The tokens that it caused in all the book's chats."""
        return self.usage.caused[entry.id] if self.usage else 0

    def replies(self, entry: Entry) -> int:
        return self.usage.of(entry.id)[REPLIES] if self.usage else 0

    def severity(self, entry: Entry) -> int:
        """2 with a problem, 1 with only notes."""
        found = (each for each in self.findings_of.get(entry.id, ()) if each.code != NEVER_FIRED)
        return max((1 + finding.is_problem for finding in found), default=0)

    def tree(self, root: Entry, *, downwards: bool, with_impossible: bool) -> Tree:
        """What an entry pulls in, or what pulls it in, each at its nearest."""
        links_of = self._graph.pulled_in_by if downwards else self._graph.pullers_of
        below: dict[Entry, list[Pull]] = {}
        seen, queue, left_out = {root}, [(root, 0)], 0
        for entry, level in queue:
            if len(seen) > _TREE_ROWS:
                break
            links = (pull for pull in links_of(entry) if not pull.hindrance or (with_impossible and entry is root))
            new = sorted((pull for pull in links if pull.entry not in seen), key=lambda pull: bool(pull.hindrance))
            below[entry] = new[: _TREE_ROWS + 1 - len(seen)]
            left_out += len(new) - len(below[entry]) if entry is root else 0
            seen.update(pull.entry for pull in below[entry])
            if level + 1 < _TREE_LEVELS:
                queue += [(pull.entry, level + 1) for pull in below[entry] if not pull.hindrance]

        def rows(entry: Entry, level: int) -> Iterator[TreeRow]:
            for pull in below.get(entry, ()):
                yield TreeRow(level, pull)
                yield from rows(pull.entry, level + 1)

        return Tree(list(rows(root, 0)), left_out, sum(bool(pull.hindrance) for pull in links_of(root)))
