"""The words of a book's chats, kept for advice to read and to quote."""

import pickle
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

from lorebook_tui.analysis.naming.words import Words
from lorebook_tui.loading.files.sources import stamp
from lorebook_tui.models.chat import Message
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import last_words

# A year of chats says little that its newest two million characters do not.
MOST_CHARACTERS = 2_000_000
_AROUND, _LEAD_IN, MOST_QUOTES = 70, 44, 3
_Item = TypeVar("_Item")
_SENTENCE_END = re.compile(r"[.!?…][\"”*]*\s|[。！？\n]")


class Quote(NamedTuple):
    """A piece of a sentence, with the words that matter set apart."""

    before: str
    marked: str
    after: str

    def __str__(self) -> str:
        return f"{self.before}«{self.marked}»{self.after}"


class Mention(NamedTuple):
    # Its message's place among all those that are kept.
    message: int
    # People type names in lower case, so only what the model wrote says anything about capitals.
    is_typed: bool
    found: re.Match[str]

    @property
    def is_lower_case(self) -> bool:
        return self.found[0].islower()

    @property
    def before(self) -> str:
        return self.found.string[max(self.found.start() - _AROUND, 0) : self.found.start()].rpartition("\0")[2]

    @property
    def after(self) -> str:
        return self.found.string[self.found.end() : self.found.end() + _AROUND].partition("\0")[0]

    def quote(self) -> Quote:
        start, rest = last_words(_SENTENCE_END.split(self.before)[-1], _LEAD_IN), self.after
        if end := _SENTENCE_END.search(rest):
            rest = rest[: end.end()]
        elif len(rest) == _AROUND:
            rest = rest.rsplit(" ", 1)[0] + "…"
        return Quote(start.replace("*", "").lstrip(), self.found[0], rest.replace("*", "").rstrip())


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """At most so many of the items, from their start, their middle and their end."""
    return items[:: max(len(items) // most, 1)][:most]


class _PackedChat:
    """A chat's messages, compressed, because a folder's check holds those of every book at once."""

    def __init__(self, messages: list[tuple[bool, str]]) -> None:
        self.characters = sum(len(words) for _, words in messages)
        self._packed = zlib.compress(pickle.dumps(messages), level=1)

    def messages(self) -> list[tuple[bool, str]]:
        """Whether the user typed each message, and its text."""
        return list(pickle.loads(zlib.decompress(self._packed)))


class ChatText:
    def __init__(self, most: int = MOST_CHARACTERS) -> None:
        self._most = most
        # By the chat's time and name.
        self._chats: dict[tuple[int, str], _PackedChat] = {}
        # The speakers' names, and the keys of all the chats' books.
        self.speakers: set[str] = set()
        self.personas: set[str] = set()
        self.keys: set[str] = set()

    @classmethod
    def of(cls, story: Story, messages: Sequence[Message], most: int = MOST_CHARACTERS) -> "ChatText":
        text = cls(most)
        kept = [(each.is_user, each.text.replace("\0", " ")) for each in messages if each.scanned]
        sizes = list(accumulate(len(words) for _, words in reversed(kept)))
        changed_at = (stamp(story.chat.path) or (0, 0, 0))[2]
        text._chats[changed_at, str(story.chat.path)] = _PackedChat(kept[-bisect_right(sizes, most) - 1 :])
        text.speakers = {each.name for each in messages} | {story.setup.persona.name}
        text.personas = {each.name for each in messages if each.is_user}
        text.keys = {key for entry in story.entries.values() if not entry.disabled for key in entry.keys}
        return text

    def merge(self, other: "ChatText") -> None:
        chats, size = self._chats | other._chats, 0
        self._chats = {}
        for key in sorted(chats, reverse=True):
            if size < self._most:
                self._chats[key] = chats[key]
                size += chats[key].characters
        self.speakers |= other.speakers
        self.personas |= other.personas
        self.keys |= other.keys

    @cached_property
    def messages(self) -> list[tuple[bool, str]]:
        return [message for key in sorted(self._chats) for message in self._chats[key].messages()]

    @cached_property
    def whole(self) -> str:
        return "\0".join(words for _, words in self.messages)

    @cached_property
    def _lower(self) -> str:
        # Of the same length, so that places carry over.
        return self.whole.replace("İ", "i").lower()

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(words) + 1 for _, words in self.messages), initial=0))

    @cached_property
    def words(self) -> Words:
        told = (text for is_typed, text in self.messages if not is_typed)
        return Words(told, typed=(text for is_typed, text in self.messages if is_typed))

    def mentions(self, pattern: str, start: str) -> Iterator[Mention]:
        """Every match of a pattern. Each begins with `start` in some letter case, which is far quicker to look for."""
        compiled, start = re.compile(pattern), start.lower()
        at = self._lower.find(start)
        while at >= 0 and start:
            if found := compiled.match(self.whole, at):
                message = bisect_right(self._starts, at) - 1
                yield Mention(message, self.messages[message][0], found)
            at = self._lower.find(start, at + 1)

    def of_word(self, word: str) -> list[Mention]:
        """The mentions of a word or a phrase as a whole, in any letter case."""
        return list(self.mentions(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", word))

    @cached_property
    def _user_types_no_capitals(self) -> bool:
        typed = [text.islower() for is_typed, text in self.messages if is_typed and text.swapcase() != text]
        return 2 * sum(typed) > len(typed)

    def is_typed_in_lower_case(self, name: str) -> bool:
        """Whether the user has typed a name in lower case, and mostly types without any capitals."""
        return self._user_types_no_capitals and any(each.is_typed and each.is_lower_case for each in self.of_word(name))

    def in_lower_case(self, word: str) -> list[Mention]:
        """Where the model wrote a word with no capital, and so did not mean a name."""
        return [each for each in self.of_word(word) if each.is_lower_case and not each.is_typed]
