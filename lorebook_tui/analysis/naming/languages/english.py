"""English: words are judged by their capitals, and by how common they are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lorebook_tui.analysis.naming.language import Form, KeyAdvice, Language
from lorebook_tui.analysis.naming.languages.english_book import EnglishBook
from lorebook_tui.analysis.naming.languages.english_false_hits import EnglishFalseHits
from lorebook_tui.analysis.naming.languages.english_forms import EnglishForms
from lorebook_tui.analysis.naming.languages.english_words import EVERYDAY, ORDINARY, SMALL_WORDS, plurals, zipf
from lorebook_tui.analysis.naming.words import TITLES, is_most, is_nearly_all, words_in
from lorebook_tui.models.entry import Entry

# The capitals in mid-sentence that make a name of a rare word, and of an ordinary one.
_LEAST_FOR_A_NAME, _LEAST_FOR_A_NOUN = 3, 20
# A word is a common noun if it is in lower case, or follows "a", for more than these shares of its capitals.
_IN_LOWER_CASE, _AFTER_A = 0.3, 0.2
_NO_NAMES = re.compile(
    r"(?i)god|heavens?|providence|christ|jesus|english|french|dutch|christmas|halloween|easter|north|south|east|west|"
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|"
    r"january|february|march|april|june|july|august|september|october|november|december"
)


class English(Language):
    not_looked_for = ""

    @cached_property
    def _book(self) -> EnglishBook:
        return EnglishBook(self.sources)

    def usual_forms(self, word: str) -> list[str]:
        *first, last = word.split(" ")
        singulars = [last[:end] for end in (-1, -2) if last in plurals(last[:end]) and zipf(last[:end])]
        return [" ".join((*first, form)) for form in (*self._book.plurals_of(last), *singulars)]

    def may_be_everyday(self, word: str) -> bool:
        words = self.sources.text.words
        # The dictionary has common first names too.
        is_only_a_name = words.capitals(word).is_name and not words.told[word.lower()]
        return zipf(word) >= EVERYDAY and not is_only_a_name

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterable[KeyAdvice]:
        return EnglishFalseHits(self._book, entry, keys).all()

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        return EnglishForms(self._book, entry, keys).all()

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        text = self.sources.text
        named = re.sub(r"\\\w", " ", " ".join((*text.keys, *text.speakers, *new_keys)))
        words, taken = text.words, {*TITLES, *SMALL_WORDS, *words_in(named.lower())}
        found: dict[str, int] = {}
        for word in words.capitalised():
            own, lower = words.capitals(word), word.lower()
            if lower in taken or lower.removesuffix("s") in taken or not self._may_be_a_name(word):
                continue
            first, times = own.usual_first_name
            # A name such as O'Brien is in the tables as two words.
            mentions = max(words.told[word] + words.typed[word], own.total)
            # "Street" ends many names. The commonest stands for them.
            ends_many = zipf(word) >= ORDINARY and is_nearly_all(own.before.total(), own.total)
            if ends_many or is_nearly_all(times, own.total):
                if first.lower() not in taken:
                    found[f"{first} {word}"] = times
            elif zipf(word) < ORDINARY or own.is_name or own.total >= _LEAST_FOR_A_NOUN:
                found[word] = mentions
        return {name: times for name, times in found.items() if not self._is_a_set_phrase(name)}

    def _may_be_a_name(self, word: str) -> bool:
        words, lower = self.sources.text.words, word.lower()
        own = words.capitals(word)
        is_a_people = lower.endswith(("ish", "ese", "an", "men")) and not is_most(own.bare, own.total)
        is_a_title_or_first_name = not is_most(own.total - own.after.total(), own.total)
        is_a_common_noun = words.told[lower] > _IN_LOWER_CASE * own.total or own.after_a > _AFTER_A * own.total
        is_ruled_out = _NO_NAMES.fullmatch(word) or is_a_people or is_a_title_or_first_name or is_a_common_noun
        return own.total >= _LEAST_FOR_A_NAME and not is_ruled_out

    def _is_a_set_phrase(self, name: str) -> bool:
        """Dictionary words that come only as "Hunter's Mark" or "Salt & Pepper" do not name a person or a place."""
        if not all(map(zipf, name.split())):
            return False
        mentions = [each for each in self.sources.text.of_word(name) if not each.is_lower_case]
        joined = sum(bool(re.match(r"(['’]s| &) [A-Z]", each.after) or each.before.endswith("& ")) for each in mentions)
        return not is_most(len(mentions) - joined, len(mentions))
