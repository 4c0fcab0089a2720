"""What an English book says of its own words: what each entry is about, and which words are names."""

import re
from collections import Counter
from functools import cached_property

from lorebook_tui.analysis.naming.chat_text import Mention
from lorebook_tui.analysis.naming.language import NamingInput
from lorebook_tui.analysis.naming.languages.english_words import ORDINARY, SMALL_WORDS, plurals, usual_plurals, zipf
from lorebook_tui.analysis.naming.words import Words
from lorebook_tui.models.entry import Entry

_NAME = r"[A-ZÀ-Þ][\w'’-]+"
# As in "Percy is the last heir", "[Percy: heir" or "The Echo Lens, a relic".
_OPENING = re.compile(
    rf"[\W_]*(?:[Nn]ame\W+)?(?:(?:The|An?) )?({_NAME}(?: (?:of |the |of the )?{_NAME}){{0,4}})"
    r"(?:\W*[,:(=—]| (?:is|are|was|were)\b| - )"
)
# In characters.
_FIRST_LINE, LONGEST_NAME = 200, 60
# An opening that more entries share is a label. A word is often a name from this share of capitals on.
_MOST_ALIKE, _OFTEN = 2, 0.25
_AFTER_A_DETERMINER = re.compile(
    r"(?i)\b(the|an?|this|that|these|those|my|your|his|her|its|our|their|some|any|no|of|two) $"
)


def is_name_like(word: str) -> bool:
    return word.isalpha() and word[0].isupper() and word[1:].islower()


def is_rare(word: str) -> bool:
    """Whether people hardly use the word, in the singular or the plural."""
    return max(zipf(word), zipf(word.removesuffix("s"))) < ORDINARY


def is_in_mid_sentence(mention: Mention) -> bool:
    return re.search(r"[\w,;] $", mention.before) is not None


def is_used_as_a_noun(mention: Mention) -> bool:
    return _AFTER_A_DETERMINER.search(mention.before) is not None


def opening_name(entry: Entry) -> str:
    """The name with which an entry's text begins to define something. Empty if it does not."""
    found = _OPENING.match(entry.content[:_FIRST_LINE])
    return found[1] if found and found[1].lower() not in SMALL_WORDS else ""


class EnglishBook:
    def __init__(self, sources: NamingInput) -> None:
        self.sources, self.text = sources, sources.text

    @cached_property
    def openings(self) -> Counter[str]:
        """A label such as "Appearance" opens many texts, and names none."""
        return Counter(opening_name(entry).lower() for entry in self.sources.entries)

    def subject_of(self, entry: Entry) -> list[str]:
        """The names of what an entry is about: its title, and the name that opens its text."""
        title = re.sub(r"[(\[].*?[)\]]", "", entry.comment).strip()
        opening = opening_name(entry)
        names = [title] if self.openings[opening.lower()] > _MOST_ALIKE else [title, opening]
        return [name for name in names if 0 < len(name) < LONGEST_NAME]

    def plurals_of(self, word: str) -> list[str]:
        said = (
            form for form in plurals(word) if self.text.words.uses[form.lower()] and word.lower() not in SMALL_WORDS
        )
        return list(dict.fromkeys((*usual_plurals(word), *said)))

    def is_name(self, entry: Entry, key: str) -> bool:
        """Whether a key is a name, and not a common noun that its author typed with a capital."""
        words = self.text.words
        if not is_name_like(key) or key.lower() in SMALL_WORDS:
            return False
        if words.capitals(key).is_name:
            return True
        # A ship's or an inn's name takes an article, so its entry and the chats must agree on the capital.
        own = Words([entry.content])
        is_often_capitalised = words.capitals(key).total >= max(_OFTEN * words.told[key.lower()], 1)
        return is_often_capitalised and own.capitals(key).total > 0 and not own.told[key.lower()]
