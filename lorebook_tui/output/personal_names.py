"""Finds people's names in what is to be shared, in any script, with their parts, endings and plainer spellings."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product
from operator import itemgetter

from lorebook_tui.models.story import Story

# Parts of a name that tell nothing of a person.
_NO_NAMES = {"user", "the", "of", "and", "you", "my", "default", "persona", "unused"}
# Letters that people replace by plain ones, though Unicode does not take them for accented.
_PLAIN = str.maketrans("øłđðıħþς", "olddihtσ")
_SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "æ": "ae", "œ": "oe", "ø": "oe", "å": "aa"}
_WRITTEN_WITHOUT_SPACES = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
# What a name's last letters give way to in its other cases. In Latin script these are listed, since "Mira" is no part
# of "mirror".
_LAST_VOWELS = re.compile("(?<=..)(?:[аеиоуыэюяьі]{1,2}|[αεηιου]σ?)$|(?<=...)[aeiouy]$")
_LATIN_ENDINGS = "(?:[aeiouy]|ie|ou|em|om|owi|ovi|ova|lle|lla|ssa)?"
# A vowel that drops out before an ending, as in Павел and Павла, or Marek and Marka.
_FLEETING_VOWEL = re.compile("(?<=[^aeiouаеиоу])(?:[ео][влкцн]|e[klc])$")


# A part of a name with so many letters is hidden even inside a longer word, and a start of one where a text is cut.
_TELLING_LETTERS, _TELLING_START = 4, 3
_CUT = r"(?=\[?[^\W\d_]{0,2}(?:\.\.\.|…))"


def _folded(text: str) -> str:
    """The text in lower case and without accents, with one character for each of its own."""
    if text.isascii():
        return text.lower()
    bare = (sign if "\u3040" <= sign <= "\ud7af" else unicodedata.normalize("NFKD", sign.lower())[0] for sign in text)
    return "".join(bare).translate(_PLAIN)


def _letters(text: str) -> str:
    """A pattern for the text, in which each letter may stand in a class, as in the regex key Ал[её]на."""
    return "".join(rf"(?:{re.escape(sign)}|\[[^][]{{0,3}}{re.escape(sign)}[^][]{{0,3}}\])" for sign in text)


def _pattern_of(name: str) -> str:
    """`name` is folded. Where words take endings or have no spaces between them, it is found inside longer ones."""
    stem, ending = _LAST_VOWELS.sub("", name), ""
    if found := _FLEETING_VOWEL.search(name):
        stem, ending = name[: found.start()], f"(?:{_letters(found[0][0])}|ь)?{_letters(found[0][1])}"
        ending = f"(?:{ending}|(?=[(]))"
    if not name[-1].isascii():
        if _WRITTEN_WITHOUT_SPACES.match(name) or (stem == name and not ending):
            return _letters(name) + ("" if _WRITTEN_WITHOUT_SPACES.match(name) else r"[^\W\d_]{0,3}")
        return rf"(?:(?<![^\W\d_]){_letters(stem)}{ending}[^\W\d_]{{0,4}}(?![^\W\d_])|{_letters(name)})"
    # A regex key can have \b just before the name.
    start = r"(?:(?<![a-z])|(?<=\\b))" if name[0].isascii() else ""
    if len(name) <= 2:
        return rf"{start}{_letters(name)}(?![a-z])"
    return rf"{start}(?:{_letters(name)}(?![a-z]{{2}})|{_letters(stem)}{ending}{_LATIN_ENDINGS}(?![a-z]))"


def _pattern_anywhere(name: str) -> str:
    """A long name wherever it stands, and its start where a title or a key was cut short in the middle of it."""
    starts = [_letters(name[:end]) + _CUT for end in range(len(name) - 1, _TELLING_START - 1, -1)]
    return "|".join([*([_letters(name)] if len(name) >= _TELLING_LETTERS else []), *starts]) or "(?!)"


def _joints(text: str) -> list[int]:
    """Where a capital starts a new word within one, as in JohnSmith."""
    return [at for at in range(1, len(text)) if text[at].isupper() and text[at - 1].islower()]


def _spellings(name: str) -> Iterator[str]:
    """A name, each of its words, and the given name within a name that has no spaces."""
    name = unicodedata.normalize("NFC", name).strip()
    spaced = " ".join(name[start:end] for start, end in pairwise([0, *_joints(name), len(name)]))
    for part in (name, *re.findall(r"[^\W\d_]{2,}", f"{name} {spaced}")):
        yield _folded(part)
        yield _folded("".join(_SPELLED_OUT.get(sign, sign) for sign in part.lower()))
    for run in _WRITTEN_WITHOUT_SPACES.findall(name):
        yield from (piece for at in range(1, len(run)) for piece in (run[:at], run[at:]) if len(piece) > 1)


class PersonalNames:
    def __init__(self, names: Iterable[str]) -> None:
        spellings = {spelling for name in names for spelling in _spellings(name)} - {"", *_NO_NAMES}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._patterns = [
            re.compile("|".join(map(pattern, longest_first)) or "(?!)") for pattern in (_pattern_of, _pattern_anywhere)
        ]

    @classmethod
    def of_personas(cls, story: Story, others: Iterable[str] = ()) -> "PersonalNames":
        """The names of every persona that the settings or the chat know."""
        signed = {message.name for message in story.chat.messages if message.is_user}
        return cls({*story.personas, *others, *signed, *(setup.persona.name for setup in story.setups)})

    def are_in(self, text: str) -> bool:
        return self.hidden_in(text) != unicodedata.normalize("NFC", text)

    def hidden_in(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        folded, is_hidden = _folded(text), [False] * len(text)
        pieces = dict.fromkeys([(0, len(text)), *pairwise([0, *_joints(text), len(text)])])
        for (start, end), pattern in product(pieces, self._patterns):
            for found in pattern.finditer(folded[start:end]):
                is_hidden[start + found.start() : start + found.end()] = [True] * len(found[0])
        runs = groupby(zip(is_hidden, text, strict=True), itemgetter(0))
        return "".join("{{user}}" if hides else "".join(sign for _, sign in run) for hides, run in runs)
