"""Gathers the findings about a chat, a book or a whole user folder, and ranks them."""

from bisect import bisect_left
from collections.abc import Callable, Container, Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.analysis.across.prompt_cache import other_cache_breakers
from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.explain.pitfalls import room_for
from lorebook_tui.analysis.findings import (
    auto_recap,
    behaviour,
    entries,
    hidden_text,
    importing,
    keys,
    links,
    regex_keys,
    saved_timers,
)
from lorebook_tui.analysis.findings.book_input import BookCheckInput, LoneBookInput, in_book, in_lone_book
from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import (
    BUDGET_CUT,
    CANNOT_FIRE,
    KINDS,
    NEVER_FIRED,
    Finding,
    FindingKind,
    ranked,
)
from lorebook_tui.analysis.findings.floods import usage_without_a_budget, without_a_budget
from lorebook_tui.analysis.findings.links import LinkedNames, in_links
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.naming.chat_text import MOST_CHARACTERS, ChatText
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import book_story
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.context import Contexts
from lorebook_tui.replay.engine import Replay

# Importing a module registers its finders.
FINDER_MODULES = (auto_recap, behaviour, entries, hidden_text, regex_keys, importing, keys, links, saved_timers)
# A folder's books are many, and each keeps its own chats' text.
_CHARACTERS_FOR_ONE_OF_MANY = 300_000


def check(inspection: Inspection, install: Install, progress: Progress = no_progress) -> list[Finding]:
    """The findings about one chat, its books and their links."""
    now = inspection.as_of_now(progress) if inspection.story.scanned_otherwise_than_now else inspection
    story, chat_now, usage = now.story, ChatCheckInput(now, progress), Usage()
    usage.count(now.replay, install, progress, with_shared=True)
    usage.unbudgeted = usage_without_a_budget(now.replay)
    found = _of_its_books(chat_now, install, usage, ChatText.of(story, story.chat.messages), bool)
    # Under a what-if, the baseline tells what happened.
    past = Inspection(inspection.baseline) if inspection.changes and inspection.baseline else inspection
    chat_then = chat_now if past is now else ChatCheckInput(past, progress)
    edited = {change.entry for change in inspection.changes if change.entry}
    found += (
        each for each in in_chat.run(chat_then, progress, attrgetter("is_of_the_past")) if each.entry not in edited
    )
    in_play = list(in_chat.run(chat_now, progress, lambda kind: not kind.is_of_the_past))
    # Where the chat shows what the book foretold, the chat's finding has the replies.
    shown = {_topic(each) for each in in_play if each.entry}
    found = [*(each for each in found if _topic(each) not in shown), *in_play]
    if past is not now and not inspection.changes:
        # A cut that took place is worth knowing of, even if today's settings would not make it. And only the past
        # shows how far hides let the clock get.
        known = {_topic(each) for each in found}
        of_the_past = in_chat.run(chat_then, progress, lambda kind: kind.code in (BUDGET_CUT, CANNOT_FIRE))
        found += (each for each in of_the_past if _topic(each) not in known)
    absent = [name for setup in _todays_setups(story) for name in setup.book_names if name not in story.books]
    cards = [setup.speaker.card_stem for setup in _todays_setups(story)]
    return ranked([*found, *in_links.run(LinkedNames(install, absent, cards))])


def _todays_setups(story: Story) -> list[Setup]:
    """Books are judged under today's settings, once for each speaker."""
    return list({scan.today.speaker.card_stem: scan.today for scan in story.scans}.values()) or [story.setup]


def _of_its_books(
    chat: ChatCheckInput,
    install: Install,
    usage: Usage | None,
    text: ChatText | None,
    is_wanted: Callable[[FindingKind], bool],
) -> list[Finding]:
    found: dict[Hashable, Finding] = {}
    for setup in _todays_setups(chat.story):
        contexts = Contexts(chat.story, chat.inspection.replay.contexts)
        for finding in in_book.run(
            BookCheckInput(chat.story, contexts, setup, install, usage, text), chat.progress, is_wanted
        ):
            if finding.entry and KINDS[finding.code].leads_to_replies:
                finding = finding._replace(turns=turns_of(chat.active.get(finding.entry, ())))
            found.setdefault((finding.code, finding.entry, finding.text), finding)
    return list(found.values())


class UsedModel(NamedTuple):
    source: str
    model: str


class ChatTally:
    """A tally of what books did in their chats: the usage, and each chat's findings folded into one of a kind."""

    def __init__(self, book: str | None = None) -> None:
        """The chats' text is kept for `book`, or without one for every book."""
        self._book = book
        self._most_characters = MOST_CHARACTERS if book else _CHARACTERS_FOR_ONE_OF_MANY
        self.texts: dict[str, ChatText] = {}
        # The budget that would cut nothing. It is 0 if none is cut, or if there is no `book`.
        self.room_needed = 0
        # If there is a `book`: the replies whose history was cut, and the models that the chats used last.
        self.replies_in_a_full_context = 0
        self.models: set[UsedModel] = set()
        # If there is a `book`: what else than lore broke the cache in the chats' last replies.
        self.cache_breakers: dict[str, None] = {}
        self.usage = Usage()
        self._findings: dict[Hashable, Finding] = {}

    def count(self, replay: Replay, install: Install, progress: Progress) -> None:
        self.usage.count(replay, install, progress)
        self.usage.merge(Usage(unbudgeted=usage_without_a_budget(replay)))
        story, shared = replay.story, replay.counted_replies().last_shared
        own = story.chat.messages[shared.turn.message + 1 if shared else 0 :]
        text = ChatText.of(story, own, self._most_characters)
        self.texts = dict.fromkeys([self._book] if self._book else story.books, text)
        chat = ChatCheckInput(Inspection(replay), progress)
        found = _of_its_books(chat, install, None, None, attrgetter("differs_by_chat"))
        # Whether an entry never fired is a question about all the chats together.
        found += in_chat.run(chat, progress, lambda kind: kind.code != NEVER_FIRED)
        for finding in found:
            self._add(finding._replace(chats=(story.chat.path,)))
        if self._book and (replies := replay.counted_replies().own):
            # Once a chat has outgrown the context, it stays so.
            first_cut = bisect_left(replies, True, key=lambda reply: replay.outline(reply).is_history_cut)
            self.replies_in_a_full_context += len(replies) - first_cut
            last = story.chat.swipe(replies[-1].turn)
            self.models.add(UsedModel(last.api, last.model))
            self.cache_breakers |= dict.fromkeys(other_cache_breakers(replies[-1].context))
        if self._book and any(each.code == BUDGET_CUT for each in found):
            self.room_needed = _room_needed(replay, progress)

    def _add(self, finding: Finding) -> None:
        key = _topic(finding)
        if known := self._findings.get(key):
            first, second = sorted(
                (known, finding), key=lambda each: (not each.is_problem, -len(each.turns), each.chats[0])
            )
            finding = first._replace(chats=tuple(dict.fromkeys((*first.chats, *second.chats))))
        self._findings[key] = finding

    def merge(self, other: "ChatTally") -> None:
        self.usage.merge(other.usage)
        self.room_needed = max(self.room_needed, other.room_needed)
        self.replies_in_a_full_context += other.replies_in_a_full_context
        self.models |= other.models
        self.cache_breakers |= other.cache_breakers
        for name, text in other.texts.items():
            self.texts.setdefault(name, ChatText(self._most_characters)).merge(text)
        for finding in other._findings.values():
            self._add(finding)

    def keep_the_past(self, unchanged: "ChatTally", edited: Container[EntryId | None]) -> None:
        """A what-if cannot be held against what was saved, but that does not mend the entries that it leaves alone."""
        for finding in unchanged._findings.values():
            if KINDS[finding.code].is_of_the_past and not (finding.entry and finding.entry in edited):
                self._add(finding)

    def added_to(self, found: list[Finding], books: Container[str]) -> list[Finding]:
        """`found`, which needed no chat, with the chats' findings about these books. None is said twice."""
        said = {_topic(each) for each in found if each.is_problem}
        played = {}
        for each in self._findings.values():
            if (each.world is None or each.world in books) and _topic(each) not in said:
                others = f", and in {count(len(each.chats) - 1, 'more chat')}" if len(each.chats) > 1 else ""
                says = f"{each.says} That is in the chat {quoted(each.chats[0].stem)}{others}."
                played[_topic(each)] = each._replace(says=says)
        return ranked([*(each for each in found if _topic(each) not in played), *played.values()])


def _topic(finding: Finding) -> Hashable:
    """Findings with the same topic say the same thing, perhaps of different chats."""
    return finding.code, finding.entry or finding.book or finding.text


def _room_needed(replay: Replay, progress: Progress) -> int:
    """A cut also ends recursion, so only a replay with no budget shows all that wanted in."""
    generations = Replay(without_a_budget(replay.story), replay, progress).generations
    return max(room_for(each.context, [*each.active, *each.uncertain]) for each in generations)


def lone_book(
    story: Story, install: Install, played: ChatTally | None, earlier: Contexts | None = None
) -> LoneBookInput:
    """`story` is the book's own, and `played` is the tally of its chats."""
    usage, text = (played.usage, played.texts.get(story.title)) if played else (None, None)
    return LoneBookInput(story, Contexts(story, earlier), story.setup, install, usage, text)


def _of_a_lone_book(book: LoneBookInput, progress: Progress) -> list[Finding]:
    return [*in_book.run(book, progress), *in_lone_book.run(book, progress)]


def check_book(book: LoneBookInput, played: ChatTally | None, progress: Progress) -> list[Finding]:
    found = _of_a_lone_book(book, progress)
    return played.added_to(found, book.story.books) if played else ranked(found)


def check_folder(
    every_book: Story, install: Install, changes: Sequence[Change], played: ChatTally | None, progress: Progress
) -> list[Finding]:
    found = list(in_links.run(LinkedNames(install, install.links.used_books, install.card_stems)))
    for done, book in enumerate(every_book.books.values()):
        progress("Checking books", done, len(every_book.books))
        story = apply_changes(book_story(install, book, {}), changes)
        found += _of_a_lone_book(lone_book(story, install, played), no_progress)
        if played:
            played.texts.pop(book.name, None)
    return played.added_to(found, every_book.books) if played else ranked(found)
