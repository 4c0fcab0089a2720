"""How some texts use words: in which letter case, and with which neighbours."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, takewhile

_CAPITAL = "A-ZÀ-ÖØ-ÞА-ЯЁΑ-ΩĄĆČĎĘĚĞİŁŃŇŘŚŞŠŤŹŻŽ"
_LETTERS = re.compile(r"[^\W\d_]+")
_HARDLY_ANY, _NEARLY_ALL = 0.1, 0.75
# Most titles show themselves by standing before several names. These stand before one, or alone.
_TITLES = """
    mr mrs ms miss dr doctor sir lady lord madam madame master mistress captain cap king queen prince princess saint
    st professor father mother sister brother uncle aunt general admiral colonel major sergeant commander duke
    duchess count countess baron squire elder chief inspector emperor empress
"""
TITLES = frozenset(_TITLES.split())
_NAME = rf"(?:O['’])?[{_CAPITAL}](?![{_CAPITAL}])[^\W\d_]+"
_RUN = re.compile(rf"(?<![\w'’-])(?:(?:Mrs?|Ms|Dr|St)\. |{_NAME} )*{_NAME}(?![\w-])")
# An entry's other names are looked for in this many characters of its text.
OPENING_OF_A_TEXT = 4000
# What stands before a run of capitalised words.
_START, _A, _THE, _BARE = "start", "a", "the", "bare"
_ARTICLES = {"a": _A, "an": _A, "the": _THE}


def is_most(part: float, whole: float) -> bool:
    return 2 * part >= whole


def is_nearly_all(part: float, whole: float) -> bool:
    return part >= _NEARLY_ALL * whole


def is_hardly_any(part: float, whole: float) -> bool:
    return part <= _HARDLY_ANY * whole


def words_in(text: str) -> list[str]:
    return _LETTERS.findall(text)


@lru_cache(maxsize=20_000)
def without_accents(text: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFD", text) if not unicodedata.combining(sign))


def starting_with(start: str, in_order: list[str]) -> list[str]:
    return in_order[bisect_left(in_order, start) : bisect_left(in_order, start + "\uffff")]


def common_start(words: Sequence[str]) -> str:
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(*words, strict=False))
    return "".join(letters[0] for letters in same)


@lru_cache(maxsize=20_000)
def stem(word: str, language: str = "English") -> str:
    import snowballstemmer

    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer(language.lower()).stemWord(word.lower()))


@dataclass
class Capitals:
    """One word's uses with a capital that no sentence start explains."""

    total: int = 0
    # As a person's or a town's name is used: with no article, and with no name after it.
    bare: int = 0
    after_a: int = 0
    # The other names that stand next to it.
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)

    @property
    def is_name(self) -> bool:
        return self.bare > 1 and is_hardly_any(self.after_a, self.total)

    @property
    def usual_first_name(self) -> tuple[str, int]:
        """The name that most often stands before it, and how often. Empty if none ever does."""
        return next(iter(self.before.most_common(1)), ("", 0))


class Words:
    def __init__(self, told: Iterable[str], typed: Iterable[str] = ()) -> None:
        self._texts = "\n".join(told), "\n".join(typed)
        # People type names in lower case, so only what the model wrote says anything about case.
        self.told, self.typed = (Counter(words_in(text)) for text in self._texts)

    @cached_property
    def in_order(self) -> list[str]:
        return sorted(self.uses)

    @cached_property
    def uses(self) -> Counter[str]:
        """How often each word is used in any letter case, by the word in lower case."""
        found: Counter[str] = Counter()
        for word, times in chain(self.told.items(), self.typed.items()):
            found[word.lower()] += times
        return found

    @cached_property
    def _capitals(self) -> dict[str, Capitals]:
        found: defaultdict[str, Capitals] = defaultdict(Capitals)
        runs = Counter(
            (_what_precedes(text, run.start()), run[0]) for text in self._texts for run in _RUN.finditer(text)
        )
        for (precedes, run), times in runs.items():
            names = run.replace(".", "").split()
            # A first word owes its capital to its place, unless the same words also stand together elsewhere.
            only_starts = precedes == _START and not runs[_BARE, run] + runs[_THE, run]
            is_a_word = names[0].lower() in _ARTICLES or self.told[names[0].lower()] > self.told[names[0]]
            if only_starts and len(names) > 1 and is_a_word:
                precedes, names = _ARTICLES.get(names[0].lower(), _BARE), names[1:]
            for place, name in enumerate(names):
                if precedes == _START and len(names) == 1:
                    continue
                own, is_last = found[name], place == len(names) - 1
                others = [other for other in names[max(place - 1, 0) : place] if other.lower() not in TITLES]
                own.total += times
                if is_last and precedes in (_BARE, _START):
                    own.bare += times
                if precedes == _A:
                    own.after_a += times
                own.before.update(dict.fromkeys(others, times))
                own.after.update(dict.fromkeys(names[place + 1 : place + 2], times))
        return dict(found)

    def capitals(self, word: str) -> Capitals:
        return self._capitals.get(word) or Capitals()

    def capitalised(self) -> list[str]:
        return list(self._capitals)


def _what_precedes(text: str, start: int) -> str:
    before = text[max(start - len(" the "), 0) : start]
    if before[-1:] != " " or not (before[-2:-1].isalnum() or before[-2:-1] in (",", ";")):
        return _START
    return _ARTICLES.get(before[:-1].rpartition(" ")[2].lower(), _BARE)


_NICKNAME = re.compile(
    r"(?i:call(?:s|ed)? (?:him|her|them|it|me)|(?:is|also|often|sometimes|usually|simply) called|"
    r"known(?: to [\w ]{3,20}?| \w+)? as|"
    rf"nicknamed?(?: is)?|alias(?:es)?|\ba\.?k\.?a\b|goes by|answers to)\W{{1,4}}(?:[Tt]he )?({_NAME}(?: {_NAME})?)"
    rf"|({_NAME})\W{{1,3}}(?:to (?:his|her|their) \w+s\b|for short)"
)


def nicknames_in(content: str) -> list[str]:
    """The other names that an entry's text gives to what it is about."""
    return [found[1] or found[2] for found in _NICKNAME.finditer(content[:OPENING_OF_A_TEXT])]
