"""People and places that keep coming up, and that no key covers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lorebook_tui.analysis.advice.language import CASELESS, GERMAN, ORDINARY, TITLES, words_in, zipf
from lorebook_tui.analysis.advice.words import Words

_LEAST_MENTIONS, _LEAST_FOR_A_NOUN, _MOST_NAMES = 4, 20, 15
_NO_NAMES = re.compile(
    r"(?i)god|heavens?|providence|christ|jesus|english|french|dutch|christmas|north|south|east|west|"
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|"
    r"january|february|march|april|june|july|august|september|october|november|december"
)


class Name(NamedTuple):
    name: str
    mentions: int


def names_without_a_key(words: Words, language: str, about_to_be_keys: Iterable[str]) -> list[Name]:
    """The most mentioned first."""
    if language in (GERMAN, CASELESS):
        return []
    taken = {*words.taken, *TITLES, *words_in(" ".join(about_to_be_keys).lower())}
    found: dict[str, int] = {}
    for word in words.capitalised():
        own, lower = words.capitals(word), word.lower()
        is_a_people = lower.endswith(("ish", "ese", "an", "men")) and own.bare < 0.5 * own.total
        is_taken = lower in taken or lower.removesuffix("s") in taken
        if own.total < _LEAST_MENTIONS - 1 or is_taken or _NO_NAMES.fullmatch(word) or is_a_people:
            continue
        # A word that mostly leads to a name is a title or a first name; one that is often in lower case is no name.
        if own.after.total() > 0.5 * own.total or words.told[lower] > 0.3 * own.total or own.after_a > 0.2 * own.total:
            continue
        (first, times), *_ = own.before.most_common(1) or [("", 0)]
        is_one_name, is_a_word = times >= 0.8 * own.total, zipf(word) >= ORDINARY
        if is_a_word and not is_one_name and own.alone.total() < 0.2 * own.total and own.before.total() > times:
            # "Street" ends many names. The commonest stands for them.
            found |= {f"{first} {word}": times} if first.lower() not in taken else {}
        elif is_a_word and not is_one_name and not own.is_name and own.total < _LEAST_FOR_A_NOUN:
            continue
        elif not (is_one_name and first.lower() in taken):
            # A name such as O'Brien is in the tables as two words.
            found[f"{first} {word}" if is_one_name else word] = max(words.told[word] + words.typed[word], own.total)
    ranked = sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))
    return [Name(*pair) for pair in ranked if pair[1] >= _LEAST_MENTIONS][:_MOST_NAMES]
