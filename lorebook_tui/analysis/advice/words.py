"""How some texts use words: in which letter case, and with which neighbours."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from lorebook_tui.analysis.advice.language import TITLES, words_in
from lorebook_tui.models.entry import Book
from lorebook_tui.replay.engine import Replay

_CAPITAL = "A-ZÀ-ÖØ-ÞА-Я"
_NAME = rf"(?:O['’])?[{_CAPITAL}](?![{_CAPITAL}])[^\W\d_]+"
_RUN = re.compile(rf"(?<![\w'’-])(?:(?:Mrs?|Ms|Dr|St)\. |{_NAME} )*{_NAME}(?![\w-])")
# What stands before a run of capitalised words.
_START, _A, _THE, _BARE = "start", "a", "the", "bare"
_ARTICLES = {"a": _A, "an": _A, "the": _THE}
_SAMPLE = 4000


@dataclass
class Capitals:
    """One word's uses with a capital that no sentence start explains."""

    total: int = 0
    # As a person's or a town's name is used: with no article, and with no name after it.
    bare: int = 0
    # With no other name beside it, though perhaps a title: as it was said.
    alone: Counter[str] = field(default_factory=Counter)
    after_a: int = 0
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)

    @property
    def is_name(self) -> bool:
        return self.bare >= 2 and self.after_a <= 0.1 * self.total


@dataclass
class Words:
    # People type names in lower case, so only what the model wrote says anything about case.
    told: Counter[str] = field(default_factory=Counter)
    typed: Counter[str] = field(default_factory=Counter)
    runs: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Capitalised words that are in a speaker's name, or in a key of a chat's books.
    taken: set[str] = field(default_factory=set)
    sample: str = ""

    @classmethod
    def of_texts(cls, told: Iterable[str], typed: Iterable[str] = ()) -> "Words":
        texts = "\n".join(told), "\n".join(typed)
        words = cls(Counter(words_in(texts[0])), Counter(words_in(texts[1])), sample="".join(texts)[:_SAMPLE])
        for text in texts:
            words.runs.update((_what_precedes(text, found.start()), found[0]) for found in _RUN.finditer(text))
        return words

    @classmethod
    def of_chat(cls, replay: Replay) -> "Words":
        story, shared = replay.story, replay.counted_replies()[0]
        messages = [each for each in story.chat.messages[shared.turn.message + 1 if shared else 0 :] if each.scanned]
        words = cls.of_texts(
            *([each.text for each in messages if each.is_user == is_user] for is_user in (False, True))
        )
        keys = (key for entry in story.entries.values() if not entry.disabled for key in entry.keys)
        named = " ".join({*keys, *(each.name for each in messages), story.setup.persona.name})
        words.taken = set(words_in(re.sub(r"\\\w", " ", named).lower()))
        return words

    def about(self, book: Book) -> "Words":
        """Only what can bear on the book's keys and titles, to keep many books' small."""
        texts = (text for entry in book.entries for text in (*entry.keys, entry.comment, *nicknames_in(entry.content)))
        starts = {word[:3] for word in words_in(" ".join(texts).lower())}
        told, typed = (
            Counter({word: n for word, n in own.items() if word[:3].lower() in starts})
            for own in (self.told, self.typed)
        )
        runs = Counter(
            {run: n for run, n in self.runs.items() if any(word[:3] in starts for word in run[1].lower().split())}
        )
        return Words(told, typed, runs, set(), self.sample)

    def merge(self, other: "Words") -> None:
        self.told.update(other.told)
        self.typed.update(other.typed)
        self.runs.update(other.runs)
        self.taken |= other.taken
        self.sample = max(self.sample, other.sample, key=lambda text: (len(text), text))

    @cached_property
    def uses(self) -> Counter[str]:
        """In any letter case, by the word in lower case."""
        found: Counter[str] = Counter()
        for word, times in chain(self.told.items(), self.typed.items()):
            found[word.lower()] += times
        return found

    @cached_property
    def _capitals(self) -> dict[str, Capitals]:
        found: defaultdict[str, Capitals] = defaultdict(Capitals)
        for (precedes, run), times in self.runs.items():
            names = run.replace(".", "").split()
            # A first word owes its capital to its place, unless the same words also stand together elsewhere.
            only_starts = precedes == _START and not self.runs[_BARE, run] + self.runs[_THE, run]
            is_a_word = names[0].lower() in _ARTICLES or self.told[names[0].lower()] > self.told[names[0]]
            if only_starts and len(names) > 1 and is_a_word:
                precedes, names = _ARTICLES.get(names[0].lower(), _BARE), names[1:]
            for place, name in enumerate(names):
                if precedes == _START and len(names) == 1:
                    continue
                own, is_last = found[name], place == len(names) - 1
                others = [other for other in names[max(place - 1, 0) : place] if other.lower() not in TITLES]
                own.total += times
                own.bare += times * (is_last and precedes in (_BARE, _START))
                own.alone[run if place else name] += times * (is_last and not others)
                own.after_a += times * (precedes == _A)
                own.before.update(dict.fromkeys(others, times))
                own.after.update(dict.fromkeys(names[place + 1 : place + 2], times))
        return dict(found)

    def capitals(self, word: str) -> Capitals:
        return self._capitals.get(word) or Capitals()

    def capitalised(self) -> list[str]:
        return list(self._capitals)


def _what_precedes(text: str, start: int) -> str:
    before = text[max(start - 5, 0) : start]
    if before[-1:] != " " or not (before[-2:-1].isalnum() or before[-2:-1] in (",", ";")):
        return _START
    return _ARTICLES.get(before[:-1].rpartition(" ")[2].lower(), _BARE)


_NICKNAME = re.compile(
    r"(?i:call(?:s|ed)? (?:him|her|them|it|me)|(?:is|also|often|sometimes|usually|simply) called|known(?: to "
    r"[\w ]{3,20}?| \w+)? as|"
    rf"nicknamed?(?: is)?|alias(?:es)?|\ba\.?k\.?a\b|goes by|answers to)\W{{1,4}}(?:[Tt]he )?({_NAME}(?: {_NAME})?)"
    rf"|({_NAME})\W{{1,3}}(?:to (?:his|her|their) \w+s\b|for short)"
)


def nicknames_in(content: str) -> list[str]:
    """The other names that an entry's text gives to what it is about."""
    return [found[1] or found[2] for found in _NICKNAME.finditer(content[:4000])]
