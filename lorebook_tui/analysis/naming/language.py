"""What a language is given, and what it answers. Each file in `languages/` implements `Language`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.naming.chat_text import ChatText, Mention, Quote
from lorebook_tui.analysis.naming.words import words_in
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.key_changes import Exclusion
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.text.terms import Segment, Term
from lorebook_tui.replay.truth import NO

# The kinds of advice, and the findings that a false hit can make.
FALSE_HIT, MISSED_FORM = "false_hit", "missed_form"
COMMON_KEY, KEY_INSIDE_WORD = "common_key", "key_inside_word"
# From this many replies on, a word that the chats never use is no danger.
ENOUGH_REPLIES = 50
# A key misfires if this share of its hits are false, and at least this many. One accident shows nothing.
_SHARE_OF_FALSE_HITS, BORNE_OUT = 0.1, 2
_LONGEST_QUOTED_NAME = 40


class Guesswork(IntEnum):
    """The kinds of change to a key, the likeliest first. Only the first kind is ever ticked."""

    # Another form of a whole key, or bounds for one. It cannot change what the entry is about.
    NONE = auto()
    # A name or a part of one, a nickname, a capital for a name, or another spelling.
    OF_A_NAME = auto()
    # An ordinary word, which may mean something else.
    OF_A_WORD = auto()
    # The removal of a key that is one of the things that its entry is about, as "sake" is a drink.
    OF_AN_INSTANCE = auto()
    # It answers a user who asks about one reply, but is too weak a guess for a plan.
    FAINT = auto()


class Form(NamedTuple):
    """A way in which the chats name what an entry is about, though no key of the entry matches it."""

    # The key that would match it.
    key: str
    # As in "the plural of "oar"".
    relation: str
    mentions: list[Mention]
    guesswork: Guesswork = Guesswork.OF_A_NAME

    @property
    def said(self) -> list[str]:
        """The spellings that the chats have, the commonest first."""
        return [words for words, _ in Counter(each.found[0] for each in self.mentions).most_common()]


@dataclass(frozen=True)
class KeyAdvice:
    """A change to one entry's keys or their matching, with what speaks for it."""

    entry: Entry
    changes: tuple[Change, ...]
    # A sentence, with the counts.
    evidence: str
    _: KW_ONLY
    kind: str = FALSE_HIT
    guesswork: Guesswork = Guesswork.OF_A_WORD
    # The keys that it is about. The entry's other keys must go on firing just as they did.
    keys: Sequence[str] = ()
    # Where the chats bear it out. The proof picks the quotes from these.
    mentions: Sequence[Mention] = ()
    quotes: tuple[Quote, ...] = ()
    # The code of the finding that `check` makes of it, and whether the chats show that to be a problem.
    finding: str = ""
    is_problem: bool = False
    exclusion: Exclusion | None = None


class Name(NamedTuple):
    name: str
    mentions: int


def briefly(name: str) -> str:
    return quoted(name, _LONGEST_QUOTED_NAME)


def misfires(false_hits: int, hits: int) -> bool:
    return false_hits >= max(BORNE_OUT, _SHARE_OF_FALSE_HITS * hits)


def plain_keys(entry: Entry) -> list[str]:
    keys = (trim(key) for key in entry.keys if not looks_like_regex(key) and "{{" not in key)
    return list(dict.fromkeys(filter(None, keys)))


def has_a_key(text: str, terms: Iterable[Term]) -> bool:
    segment = Segment(text)
    return any(term.test(segment) != NO for term in terms)


class BookWords:
    """The words of the entries that are scanned together. Readings of several parts of a chat can share them."""

    def __init__(self, context: ScanContext) -> None:
        self.entries = [entry for entry in context.listed if not entry.disabled]

    @cached_property
    def owners(self) -> dict[str, list[Entry]]:
        """For each word, the entries that have it in a key or their title."""
        owners: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for word in set(words_in(" ".join((*plain_keys(entry), entry.comment)).lower())):
                owners.setdefault(word, []).append(entry)
        return owners

    @cached_property
    def texts_with(self) -> Counter[str]:
        """For each word, how many entries have it in their text."""
        return Counter(word for entry in self.entries for word in set(words_in(entry.content.lower())))


class NamingInput:
    """The entries that are scanned together, and their chats."""

    def __init__(self, context: ScanContext, text: ChatText, usage: Usage, book: BookWords) -> None:
        self.context, self.text, self.usage, self.book = context, text, usage, book
        self.entries = book.entries

    def rivals(self, word: str, entry: Entry) -> list[Entry]:
        """The other entries that have a word in a key or their title.

        One with the same keys is about the same thing.
        """
        return [
            other for other in self.book.owners.get(word.lower(), ()) if other is not entry and other.keys != entry.keys
        ]

    def is_matched(self, entry: Entry, text: str) -> bool:
        return has_a_key(text, (term for _, term in self.context.keys_of(entry)))

    def missed(self, entry: Entry, mentions: Iterable[Mention]) -> list[Mention]:
        """The mentions that none of the entry's keys matches, with the words around them."""
        return [each for each in mentions if not self.is_matched(entry, each.before + each.found[0] + each.after)]

    def has_long_chats(self, entry: Entry) -> bool:
        return self.usage.replies_with[entry.book] >= ENOUGH_REPLIES


class Language:
    """Judges the keys that are written in one script. This base class is for a language that we cannot judge."""

    def __init__(self, name: str, sources: NamingInput) -> None:
        self.name, self.sources = name, sources

    @property
    def not_looked_for(self) -> str:
        return f"Keys in {self.name} were not judged: false hits, missed forms and names were not looked for."

    def usual_forms(self, word: str) -> Iterable[str]:
        """The plurals and case endings of a word, whether or not the chats have used them."""
        return ()

    def may_be_everyday(self, word: str) -> bool:
        """Whether a word, as a plain key, could fire on ordinary talk."""
        return True

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterable[KeyAdvice]:
        return ()

    def forms(self, entry: Entry, keys: list[str]) -> Iterable[Form]:
        """The words that name the entry and that its keys miss, the likeliest first."""
        return ()

    def borrowed_forms(self, entry: Entry, key: str) -> Iterable[Form]:
        """How the chats write a name, in this language's script, that is a key in Latin letters."""
        return ()

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        """People and places that no key covers, with their mentions. `new_keys` are about to be added."""
        return {}
