"""Gathers the findings about a chat, a book or a whole user folder, and ranks them."""

import gc
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.advice.words import Words
from lorebook_tui.analysis.findings import behaviour, entries, keys, links, saved_timers
from lorebook_tui.analysis.findings.finding import Finding, ranked
from lorebook_tui.analysis.findings.links import LinkedNames, in_links
from lorebook_tui.analysis.findings.play import Play, in_chat, turns_of
from lorebook_tui.analysis.findings.review import Review, in_book
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.extensions.auto_recap import findings as snapshot_findings
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import book_story
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.context import Contexts, ScanContext
from lorebook_tui.replay.engine import Replay

# Importing a module registers its finders.
FINDER_MODULES = (behaviour, entries, keys, links, saved_timers, snapshot_findings)
# These are about what an entry does when it is active, so they lead to those replies.
_SEEN_WHEN_ACTIVE = ("blank_key", "not_inserted", "uid_collision", "key_inside_word", "common_key")
# What a book is found to have depends, for these, on the chat's settings or its text.
_DIFFER_BY_CHAT = ("bad_regex", "not_inserted", "constants_over_budget")
# These are about what happened. All others are about what the books would do now.
_OF_THE_PAST = (
    "not_modelled",
    "record_differs",
    "timers_differ",
    "entry_edited",
    "recorded_not_sent",
    "sent_not_recorded",
)


def check(inspection: Inspection, install: Install, progress: Progress = no_progress) -> list[Finding]:
    now = inspection.as_of_now(progress) if inspection.story.plan_now else inspection
    story, play, usage = now.story, Play(now, progress), Usage()
    usage.count(now.replay, install, progress, with_shared=True)
    found = _of_its_books(play, install, usage, {"": Words.of_chat(now.replay)}, bool)
    # That an entry never fired adds nothing to the reason why it cannot.
    ruled_out = {finding.entry for finding in found if finding.code in ("no_keys", "cannot_fire")}
    found += in_chat.run(play if now is inspection else Play(inspection, progress), progress, _OF_THE_PAST.__contains__)
    of_now = in_chat.run(play, progress, lambda code: code not in _OF_THE_PAST)
    played = (each for each in of_now if each.code != "never_fired" or each.entry not in ruled_out)
    absent = [name for setup in _todays_setups(story) for name in setup.book_names if name not in story.books]
    return ranked([*found, *played, *in_links.run(LinkedNames(install, absent))])


def _todays_setups(story: Story) -> list[Setup]:
    """Books are judged under today's settings, once for each speaker."""
    return list({scan.today.speaker.card_stem: scan.today for scan in story.plan}.values()) or [story.setup]


def _of_its_books(
    play: Play, install: Install, usage: Usage | None, words: dict[str, Words], is_wanted: Callable[[str], bool]
) -> list[Finding]:
    found: dict[Hashable, Finding] = {}
    for setup in _todays_setups(play.story):
        review = Review(
            play.story, context_for(play.story, setup, play.inspection.replay.contexts), install, usage, words
        )
        for finding in in_book.run(review, play.progress, is_wanted):
            if finding.entry and finding.code in _SEEN_WHEN_ACTIVE:
                finding = finding._replace(turns=turns_of(play.active.get(finding.entry, ())))
            found.setdefault((finding.code, finding.entry, finding.text), finding)
    return list(found.values())


class Played:
    """A tally of what books did in their chats: the usage, and each chat's findings folded into one of a kind."""

    def __init__(self, book: str | None = None) -> None:
        """All of the chats' words are kept for `book`. Without one, those that bear on each are."""
        self._book = book
        self.words: defaultdict[str, Words] = defaultdict(Words)
        self.usage = Usage()
        self._findings: dict[Hashable, Finding] = {}

    def count(self, replay: Replay, install: Install, progress: Progress) -> None:
        self.usage.count(replay, install, progress)
        words = Words.of_chat(replay)
        for name, book in replay.story.books.items():
            if self._book in (name, None):
                self.words[name].merge(words if self._book else words.about(book))
        play = Play(Inspection(replay), progress)
        found = _of_its_books(play, install, None, {}, _DIFFER_BY_CHAT.__contains__)
        # Whether an entry never fired is a question about all the chats together.
        for finding in (*found, *in_chat.run(play, progress, "never_fired".__ne__)):
            self._add(finding._replace(chats=(replay.story.chat.path,)))

    def _add(self, finding: Finding) -> None:
        key = finding.code, finding.entry or finding.book or finding.text
        if known := self._findings.get(key):
            first, second = sorted(
                (known, finding), key=lambda each: (not each.is_problem, -len(each.turns), each.chats[0])
            )
            finding = first._replace(chats=tuple(dict.fromkeys((*first.chats, *second.chats))))
        self._findings[key] = finding

    def merge(self, other: "Played") -> None:
        self.usage.merge(other.usage)
        for name, words in other.words.items():
            self.words[name].merge(words)
        for finding in other._findings.values():
            self._add(finding)

    def keep_the_past(self, unchanged: "Played", edited: Container[EntryId | None]) -> None:
        """A what-if cannot be held against what was saved, but that does not mend the entries that it leaves alone."""
        for finding in unchanged._findings.values():
            if finding.code in _OF_THE_PAST and not (finding.entry and finding.entry in edited):
                self._add(finding)

    def added_to(self, found: list[Finding], books: Container[str]) -> list[Finding]:
        """`found` needed no chat, and is not said again."""
        said = {(each.code, each.entry or each.book) for each in found if each.is_problem}
        played = {}
        for each in self._findings.values():
            book, key = each.entry[0] if each.entry else each.book, (each.code, each.entry or each.book)
            if (book is None or book in books) and key not in said:
                others = f", and in {count(len(each.chats) - 1, 'more chat')}" * (len(each.chats) > 1)
                text = f"{each.text} That is in the chat {quoted(each.chats[0].stem)}{others}."
                played[key if book else (each.code, text)] = each._replace(text=text)
        return ranked(
            [*(each for each in found if (each.code, each.entry or each.book) not in played), *played.values()]
        )


def context_for(story: Story, setup: Setup, earlier: Contexts | None = None) -> ScanContext:
    return Contexts(story, earlier).at_the_end(story, setup)


def review_of(story: Story, context: ScanContext, install: Install, played: Played | None) -> Review:
    return Review(story, context, install, played.usage if played else None, dict(played.words) if played else {})


def check_book(review: Review, played: Played | None, progress: Progress) -> list[Finding]:
    found = _in_the_book(review, progress)
    return played.added_to(found, review.story.books) if played else ranked(found)


def _in_the_book(review: Review, progress: Progress) -> list[Finding]:
    found = list(in_book.run(review, progress))
    ruled_out = {finding.entry for finding in found if finding.code == "cannot_fire"}
    return [each for each in found if each.code != "never_fired" or each.entry not in ruled_out]


def check_folder(
    every_book: Story, install: Install, changes: Sequence[Change], played: Played | None, progress: Progress
) -> list[Finding]:
    found = list(in_links.run(LinkedNames(install, [link.book for link in install.links.every_link if link.is_live])))
    for done, book in enumerate(every_book.books.values()):
        progress("Checking books", done, len(every_book.books))
        story = apply_changes(book_story(install, book, {}), changes)
        found += _in_the_book(review_of(story, context_for(story, story.setup), install, played), no_progress)
        if played:
            # The tables worked out from a book's words are several times their size, and cycles hold on to them.
            played.words.pop(book.name, None)
            gc.collect(0)
    return played.added_to(found, every_book.books) if played else ranked(found)
