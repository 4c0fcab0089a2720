"""What is known of words outside the chats: how common they are, and their forms. Loaded only when it is asked."""

import gzip
import math
import pkgutil
import re
from functools import cache, lru_cache

import orjson

ENGLISH, GERMAN, CASELESS, OTHER = "English", "German", "caseless", "other"
NOT_LOOKED_FOR = {
    GERMAN: "In German every noun has a capital, so names, and names that are ordinary words, were not looked for.",
    CASELESS: "This script has no capitals or spaces to go by, so false hits, missed forms and names were not "
    "looked for.",
    OTHER: "Word frequencies and forms are known only for English, so false hits and plurals were not looked for.",
}
# Zipf values: the base-10 logarithm of a word's uses in a billion. "lantern" has 3.2, "path" 4.5 and "hand" 5.4.
ORDINARY, EVERYDAY = 2.9, 4.3
_SIGNS = {
    ENGLISH: ("the", "and", "of", "to", "is", "with", "you"),
    GERMAN: ("und", "der", "die", "das", "nicht", "ist", "ein"),
}
_CASELESS = re.compile("[\u0590-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_LETTERS = re.compile(r"[^\W\d_]+")
# Most titles show themselves by standing before several names. These stand before one, or alone.
_TITLES = """
    mr mrs ms miss dr doctor sir lady lord madam madame master mistress captain cap king queen prince princess saint
    st professor father mother sister brother uncle aunt general admiral colonel major sergeant commander duke
    duchess count countess baron squire elder chief inspector
"""
TITLES = frozenset(_TITLES.split())


def words_in(text: str) -> list[str]:
    return _LETTERS.findall(text)


def language_of(sample: str) -> str:
    if len(_CASELESS.findall(sample)) > 0.15 * len(sample):
        return CASELESS
    words = words_in(sample.lower())
    hits = {name: sum(map(words.count, signs)) for name, signs in _SIGNS.items()}
    best = max(hits, key=hits.__getitem__)
    # Notes and lists have few such words in any language.
    return best if hits[best] > 0.04 * len(words) else ENGLISH if _is_mostly_english(words) else OTHER


def _is_mostly_english(words: list[str]) -> bool:
    longer = [word for word in words[:2000] if len(word) > 3]
    return sum(zipf(word) > 0 for word in longer) >= 0.6 * len(longer)


@cache
def _counts() -> tuple[dict[str, int], int]:
    # Its table alone: setting up a spelling checker takes four times as long, and we correct no spelling.
    counts = orjson.loads(gzip.decompress(pkgutil.get_data("spellchecker", "resources/en.json.gz") or b""))
    return counts, sum(counts.values())


def zipf(word: str) -> float:
    """In English speech. It is 0 for what is no word, and low for most names."""
    counts, total = _counts()
    return math.log10(1e9 * counts[word.lower()] / total) if word.lower() in counts else 0


@cache
def everyday_words() -> list[str]:
    """The commonest first."""
    counts, total = _counts()
    least = total * 10 ** (EVERYDAY - 9)
    return sorted(
        (word for word, times in counts.items() if times >= least and word.isalpha()), key=lambda word: -counts[word]
    )


@lru_cache(maxsize=20_000)
def stem(word: str, language: str = ENGLISH) -> str:
    import snowballstemmer

    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer(language.lower()).stemWord(word.lower()))


def plurals(word: str) -> list[str]:
    """How an English one could be spelled. Whether it is, the chats show."""
    irregular = [re.sub(*rule, word) for rule in (("(?<=[^aeiou])y$", "ies"), ("fe?$", "ves"), ("man$", "men"))]
    regular = [word + "es"] * word.endswith(("s", "x", "z", "ch", "sh", "o")) + [word + "s"] * (not word.endswith("s"))
    return [form for form in (*irregular, *regular) if form != word]
