"""What is known of English words outside the chats: how common they are, and their forms. It is loaded when asked."""

import gzip
import math
import pkgutil
import re
from functools import cache
from itertools import filterfalse

import orjson

# Zipf values: the base-10 logarithm of a word's uses in a billion. "lantern" has 3.2, "path" 4.5 and "hand" 5.4.
ORDINARY, EVERYDAY = 2.9, 4.3
# Words that name nothing, however they are spelled.
_SMALL_WORDS = """
    a an the and or but of to in on at by for from with as is are was were be been am it its i me my we us our you your
    he him his she her they them their this that these those there here what who which when where why how not no yes do
    does did so if then than too very yourself myself himself herself itself themselves ourselves someone anyone
    everyone
"""
SMALL_WORDS = frozenset(_SMALL_WORDS.split())
# The frequencies come from film subtitles, which swear a good deal.
_COARSE = re.compile(
    "f.ck|sh.t$|sh.tt|b.tch|wh.re$|b.stard|damn|p.ss(?:$|ed|y)|sex|^(?:ass(?:hole)?|d.ck|c.ck|crap|rape|butt|slut)[sd]?$"
)


@cache
def _counts() -> tuple[dict[str, int], int]:
    # Its table alone: setting up a spelling checker takes four times as long, and we correct no spelling.
    counts = orjson.loads(gzip.decompress(pkgutil.get_data("spellchecker", "resources/en.json.gz") or b""))
    return counts, sum(counts.values())


def zipf(word: str) -> float:
    """How common a word is in English speech. It is 0 for what is no word, and low for most names."""
    counts, total = _counts()
    return math.log10(1e9 * counts[word.lower()] / total) if word.lower() in counts else 0


@cache
def everyday_words() -> list[str]:
    """The words from EVERYDAY on that are fit to print, the commonest first."""
    counts, total = _counts()
    least = total * 10 ** (EVERYDAY - 9)
    words = (word for word, times in counts.items() if times >= least and word.isalpha())
    return sorted(filterfalse(_COARSE.search, words), key=lambda word: -counts[word])


def plurals(word: str) -> list[str]:
    """How a word's plural could be spelled. The chats show whether it is."""
    irregular = [re.sub(*rule, word) for rule in (("(?<=[^aeiou])y$", "ies"), ("fe?$", "ves"), ("man$", "men"))]
    regular = [word + "es"] if word.endswith(("s", "x", "z", "ch", "sh", "o")) else []
    if not word.endswith("s"):
        regular.append(word + "s")
    return [form for form in (*irregular, *regular) if form != word]


def usual_plurals(word: str) -> list[str]:
    """The plurals that the dictionary knows. A made-up word gets the regular one, unless it is written as a name."""
    known = [form for form in plurals(word) if zipf(form)]
    return (
        []
        if word.lower() in SMALL_WORDS
        else known or (plurals(word)[-1:] if word.islower() and not zipf(word) else [])
    )
