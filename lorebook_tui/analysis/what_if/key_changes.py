"""Changes to an entry's keys, and the regex keys that we write."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import looks_like_regex, regex_escape, trim
from lorebook_tui.models.text import is_sentence

_JOINERS = re.compile(r"[，、；,]|(?<=\w); (?=\w)")
# A regex in a list stays whole, though it may hold commas.
_REGEX_OR_JOINER = re.compile(rf"(?<![^\s，、；,])(/(?:\\.|[^/\\])+/[a-z]*)\s*(?=[，、；,;]|\Z)|{_JOINERS.pattern}")
# A part that is longer than this is a clause, and no key.
_MOST_WORDS, _MOST_IDEOGRAPHS = 3, 12
# JavaScript's \b and \w know only ASCII, so /\bCafé\b/ never matches.
ANY_LETTER = r"\p{L}"


def as_a_word(pattern: str, *, is_open_ended: bool = False) -> str:
    """A pattern that matches only at the start of a word in any alphabet, and up to its end unless it is left open."""
    return f"(?<!{ANY_LETTER}){pattern}" + ("" if is_open_ended else f"(?!{ANY_LETTER})")


def regex_key(pattern: str, *, ignores_case: bool = False) -> str:
    return f"/{pattern}/{'i' if ignores_case else ''}u"


def bounded_key(pattern: str, *, ignores_case: bool = False, is_open_ended: bool = False) -> str:
    return regex_key(as_a_word(pattern, is_open_ended=is_open_ended), ignores_case=ignores_case)


def without_bounds(key: str) -> str | None:
    """The pattern of a bounded key, which a person can read. It gives None for any other key."""
    start, end = map(re.escape, as_a_word("\0").split("\0"))
    found = re.fullmatch(f"/{start}(.+?)(?:{end})?/i?u", key)
    return found[1] if found else None


def with_key(entry: Entry, key: str) -> Change:
    return make_change(entry, "key", [*entry.keys, key])


def adding_keys(entry: Entry, keys: Iterable[str]) -> tuple[Change, ...]:
    new = [key for key in dict.fromkeys(keys) if key not in entry.keys]
    return (make_change(entry, "key", [*entry.keys, *new]),) if new else ()


def without_keys(entry: Entry, keys: Collection[str]) -> Change:
    return make_change(entry, "key", [key for key in entry.keys if key not in keys])


def replacing_keys(entry: Entry, old: Collection[str], *new: str) -> Change:
    return make_change(entry, "key", [*(key for key in entry.keys if trim(key) not in old), *new])


def keys_joined_in(key: str, entry: Entry) -> list[str]:
    """The keys in a list that was stored as one key. Any other key gives none."""
    if not _JOINERS.search(key) or is_sentence(key) or "{{" in key:
        return []
    parts = list(filter(None, (trim(part or "") for part in _REGEX_OR_JOINER.split(key))))
    words = [part for part in parts if not looks_like_regex(part)]
    are_short = all(
        len(each.split()) <= _MOST_WORDS and (each.isascii() or len(each) <= _MOST_IDEOGRAPHS) for each in words
    )
    # "Alton, Hampshire" is one name.
    is_a_phrase = len(parts) == 2 and ", " in key and (key.istitle() or key.lower() in entry.content.lower())
    is_list = len(parts) > 1 and are_short and not is_a_phrase and not looks_like_regex(key)
    return parts if is_list and not any(map(str.isdecimal, parts)) else []


def with_keys_split(entry: Entry, name: str, keys: Iterable[str]) -> Change:
    return make_change(entry, name, [part for key in keys for part in keys_joined_in(key, entry) or [key]])


class LongerWord(NamedTuple):
    """A word that a short key hits inside of."""

    word: str
    times: int
    is_excluded: bool


class Exclusion(NamedTuple):
    """The longer words that a key hit, for the author to tick. It serves scripts that have no spaces."""

    entry: Entry
    key: str
    words: tuple[LongerWord, ...]

    @property
    def changes(self) -> tuple[Change, ...]:
        before, after = [], []
        for word in (each.word for each in self.words if each.is_excluded):
            left, key, right = map(regex_escape, word.partition(self.key))
            if not right:
                before.append(f"(?<!{left})")
            else:
                after.append(f"(?!(?<={left}{key}){right})" if left else f"(?!{right})")
        regex = regex_key("".join((*before, regex_escape(self.key), *after)))
        return (replacing_keys(self.entry, [self.key], regex),) if before or after else ()

    def switching(self, word: str) -> "Exclusion":
        words = (each._replace(is_excluded=each.is_excluded != (each.word == word)) for each in self.words)
        return self._replace(words=tuple(words))
