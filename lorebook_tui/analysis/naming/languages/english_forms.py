"""The English words by which the chats name an entry, though none of its keys matches them."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import BY
from lorebook_tui.analysis.naming.chat_text import Mention
from lorebook_tui.analysis.naming.language import Form, Guesswork, briefly
from lorebook_tui.analysis.naming.languages.english_book import (
    LONGEST_NAME,
    EnglishBook,
    is_in_mid_sentence,
    is_name_like,
    is_rare,
    is_used_as_a_noun,
)
from lorebook_tui.analysis.naming.languages.english_words import EVERYDAY, ORDINARY, SMALL_WORDS, plurals, zipf
from lorebook_tui.analysis.naming.words import (
    TITLES,
    common_start,
    is_most,
    nicknames_in,
    starting_with,
    stem,
    without_accents,
    words_in,
)
from lorebook_tui.analysis.what_if.key_changes import bounded_key
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import regex_escape
from lorebook_tui.replay import reasons

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]{2,})*")
_NAME_BEFORE, _NAME_AFTER = re.compile(r"([A-Z][\w'’-]+) $"), re.compile(r" (?:of (?:the )?)?([A-Z][\w-]+)")
# Each rule turns a British spelling into the American one, or back. The chats show whether the result is a word.
_ACROSS_THE_ATLANTIC = (
    (r"(?<=\w{3})our(?=(s|ed|y|er|ite|able)?\b)", "or"), (r"(?<=\w{3})or(?=(s|ed|y|er|ite|able)?\b)", "our"),
    (r"(?<=[tb])re(?=s?\b)", "er"), (r"(?<=[tb])er(?=s?\b)", "re"),
    (r"(?<=\w{3}[iy])s(?=(e[drs]?|ation|ing)s?\b)", "z"), (r"(?<=\w{3}[iy])z(?=(e[drs]?|ation|ing)s?\b)", "s"),
    (r"(?<=\w{2}en)c(?=es?\b)", "s"), (r"(?<=\w{2}en)s(?=es?\b)", "c"),
    (r"(?<=\w{3}e)ll(?=(er|ed|ing|ery)s?\b)", "l"), (r"(?<=\w{3}e)l(?=(er|ed|ing)s?\b)", "ll"),
    (r"(?<=[Gg]r)ey", "ay"), (r"(?<=[Gg]r)ay", "ey"), (r"(?<=og)ue\b", ""), (r"(?<=alog)\b", "ue"),
    (r"(?<=[Aa]rt)e(?=fact)", "i"), (r"(?<=[Aa]rt)i(?=fact)", "e"), (r"(?<=\b[Aa]x)e\b", ""), (r"(?<=\b[Aa]x)\b", "e"),
)  # fmt: skip
# Zipf values. Below the first, a word with a capital is a name. From the second on, it is one only by accident.
_UNCOMMON, _VERY_COMMON = 3.7, 4.8
# In letters: the shortest word that can name something, and the shortest key whose slips can be told from other words.
_SHORTEST_WORD, _SHORTEST_FOR_SLIPS = 3, 6
# Neither a slip nor a plural changes this many of a word's first letters.
_SURE_LETTERS = 2
# This many uses show a habit.
_HABIT = 3


def _is_one_slip_from(word: str, other: str) -> bool:
    """Whether the words differ by one letter that is missing, added, wrong, or swapped with the next."""
    same = len(common_start([word, other]))
    one, two = word[same:], other[same:]
    return word != other and (
        one[1:] in (two[1:], two) or one == two[1:] or (one[1::-1] == two[:2] and one[2:] == two[2:])
    )


def _is_also_a_verb(word: str) -> bool:
    """Whether a word's plural is another word too, as in "the wind guides you"."""
    root = word.lower().removesuffix("e")
    return any(zipf(form) >= ORDINARY for form in (f"{root}ing", f"{root}{root[-1:]}ing"))


class _NamePart(NamedTuple):
    """One word of an entry's title or of a longer key."""

    word: str
    name: str
    # In "The gunslinger" the word only describes, and in "home of the nords" it names something else.
    is_of_the_name: bool

    @property
    def relation(self) -> str:
        return "its own name" if self.word == self.name else f"from {briefly(self.name)}"


def _has_the_key(entry: Entry, key: str) -> bool:
    return key.lower() in map(str.lower, entry.keys)


class EnglishForms:
    def __init__(self, book: EnglishBook, entry: Entry, keys: list[str]) -> None:
        self._book, self._entry, self._keys = book, entry, [key for key in keys if len(key) < LONGEST_NAME]
        self._sources, self._text, self._words = book.sources, book.text, book.text.words
        self._subject = book.subject_of(entry)
        self._own = {word.lower() for name in (*self._keys, *self._subject) for word in words_in(name)}

    def all(self) -> Iterator[Form]:
        for key in self._keys:
            yield from self._spellings(key)
            yield from self._inflections(key)
            yield from self._without_its_article(key)
        yield from self._parts_of_names()
        yield from self._nicknames()
        for key in self._keys:
            yield from self._short_names(key)

    def _missed(self, words: str) -> list[Mention]:
        """Where the chats say these words and no key of the entry matches."""
        is_said = all(self._words.uses[word] for word in words_in(words.lower()))
        return self._sources.missed(self._entry, self._text.of_word(words)) if is_said else []

    def _is_free(self, word: str) -> bool:
        """Whether no other entry has the word in a key or its title."""
        return not any(self._sources.rivals(form, self._entry) for form in (word, word.removesuffix("s"), word + "s"))

    def _spellings(self, key: str) -> Iterator[Form]:
        """The key with no apostrophe or accent, with its words joined, in British or American, or mistyped."""
        of_key, plain = briefly(key), without_accents(key)
        bare = re.sub("['’]", "", plain)
        joined_otherwise = (bare.replace("-", " "), bare.replace(" ", "-"), re.sub("[ -]", "", bare))
        for form in dict.fromkeys((plain, bare, key.replace("'", "’"), *joined_otherwise)):
            if form != key and len(form) > _SHORTEST_WORD:
                # "drank" is no spelling of "d-rank".
                guesswork = Guesswork.NONE if self._is_free(form) else Guesswork.OF_A_NAME
                guesswork = Guesswork.FAINT if form != plain and not is_rare(form) else guesswork
                yield Form(form, f"another spelling of {of_key}", self._missed(form), guesswork)
        for form in dict.fromkeys(re.sub(*rule, key) for rule in _ACROSS_THE_ATLANTIC):
            if form != key:
                yield Form(form, f"the British or American spelling of {of_key}", self._missed(form))
        if not key.isalpha() or len(key) < _SHORTEST_FOR_SLIPS or not is_rare(key):
            return
        for word in starting_with(key[:_SURE_LETTERS].lower(), self._words.in_order):
            is_a_slip = _is_one_slip_from(word, key.lower()) and word.rstrip("s") != key.lower().rstrip("s")
            if is_a_slip and not zipf(word) and self._is_free(word) and not self._sources.book.texts_with[word]:
                yield Form(key[0] + word[1:], f"a misspelling of {of_key}", self._missed(word))

    def _without_its_article(self, key: str) -> Iterator[Form]:
        """People say "an Iron Fleet ship" and "this Abyss", where the key begins with "The"."""
        name = re.sub("^(?i:the) ", "", key)
        if name == key or len(name) < _SHORTEST_WORD:
            return
        relation, mentions = f'{briefly(key)} without "the"', self._missed(name)
        if " " in name or is_rare(name):
            yield Form(name, relation, mentions)
        else:
            named = [each for each in mentions if not each.is_lower_case and is_in_mid_sentence(each)]
            yield Form(self._needing_its_capital(name[0].upper() + name[1:]), relation, named)

    def _inflections(self, key: str) -> Iterator[Form]:
        """The key's plural or singular."""
        *first, last = key.split(" ")
        lower = last.lower()
        if not last.isalpha() or len(last) < _SHORTEST_WORD or lower in SMALL_WORDS:
            return
        for word in starting_with(lower[:_SURE_LETTERS], self._words.in_order):
            if word in plurals(lower) or (len(word) < len(lower) + 1 and lower in plurals(word)):
                yield from self._in_another_number(key, " ".join((*first, last[0] + word[1:])))

    def _in_another_number(self, key: str, form: str) -> Iterator[Form]:
        if not (mentions := self._missed(form)):
            return
        is_plural = form.lower() in plurals(key.lower())
        relation = f"the {'plural' if is_plural else 'singular'} of {briefly(key)}"
        rival = next((each for each in self._sources.rivals(form, self._entry) if _has_the_key(each, form)), None)
        relation += f", and a key of {briefly(rival.name)}" if rival else ""
        is_its_own = self._is_free(form) and not rival and form.lower().startswith(min(key, form, key=len).lower()[:-1])
        if " " in form or is_rare(form):
            yield Form(form, relation, mentions, Guesswork.NONE if is_its_own else Guesswork.OF_A_NAME)
        elif self._book.is_name(self._entry, key) or self._is_only_a_name(key.capitalize()):
            named = [each for each in mentions if not each.is_lower_case and is_in_mid_sentence(each)]
            yield Form(self._needing_its_capital(form[0].upper() + form[1:]), relation, named)
        else:
            is_the_subject = any(stem(form) == stem(word) for name in self._subject for word in words_in(name)[-1:])
            is_everyday = max(zipf(form), zipf(key)) >= EVERYDAY
            nouns = sum(map(is_used_as_a_noun, mentions))
            # The singular of "arms" is another word, and so is "blues" in an entry on something else than blue.
            is_the_same_word = is_plural and (is_the_subject or len(self._keys) == 1) and not _is_also_a_verb(key)
            if is_its_own and is_the_same_word and not is_everyday:
                yield Form(form, relation, mentions, Guesswork.NONE)
            else:
                is_telling = is_the_subject or nouns >= (_HABIT if is_everyday and self._keys[1:] else 1)
                yield Form(form, relation, mentions, Guesswork.OF_A_WORD if is_telling else Guesswork.FAINT)

    def _is_only_a_name(self, key: str) -> bool:
        """Whether the key is a part of the entry's name, as Guy is of Might Guy, and its text never has the word."""
        is_a_part = any(key in words_in(name) and name != key for name in self._subject)
        return is_a_part and not re.search(rf"\b{key.lower()}", self._entry.content)

    def _needing_its_capital(self, word: str) -> str:
        """A key that matches the word only as a name. It is a regex, unless a plain key would do no harm."""
        is_no_word = zipf(word) < _UNCOMMON and not self._words.told[word.lower()]
        is_plain_enough = is_no_word or self._sources.context.listed[self._entry].case_sensitive
        return word if is_plain_enough else bounded_key(regex_escape(word))

    def _by_itself(self, mentions: list[Mention]) -> list[Mention]:
        """The mentions that are not a part of another name."""

        def is_foreign(word: str) -> bool:
            lower = re.sub("['’]s$", "", word).lower()
            return lower not in self._own and lower not in TITLES and lower not in SMALL_WORDS

        def is_in_another_name(mention: Mention) -> bool:
            before, after = _NAME_BEFORE.search(mention.before), _NAME_AFTER.match(mention.after)
            # In "Ask Percy" the first word owes its capital to its place.
            is_first = before and not re.search(r"[\w,;] $", mention.before[: before.start()])
            is_a_word = before and is_first and (zipf(before[1]) >= _VERY_COMMON or self._words.told[before[1].lower()])
            return bool((before and not is_a_word and is_foreign(before[1])) or (after and is_foreign(after[1])))

        return list(filterfalse(is_in_another_name, mentions))

    def _parts_of_names(self) -> Iterator[Form]:
        """The entry's own name if that is no key, and single words of its names and keys."""
        seen = set(map(str.lower, self._keys))
        for name in (*self._subject, *self._keys):
            words = [
                word for word in _WORD.findall(name) if len(word) >= _SHORTEST_WORD and word.lower() not in SMALL_WORDS
            ]
            if name in self._subject and len(words) > 1 and name.lower() not in seen and self._is_free(words[-1]):
                phrase = re.sub("^(?i:the) ", "", name)
                yield Form(phrase, "its own name", self._missed(phrase))
            for word in words:
                # A possessive names the owner, who is something else.
                is_an_owner = re.search(rf"{re.escape(word)}['’]s? ", name)
                if word.lower() in seen or word.lower() in TITLES or is_an_owner:
                    continue
                seen.add(word.lower())
                is_of_the_name = (word[0].isupper() or name.islower()) and word.lower() in self._core_words
                part = _NamePart(word, name, is_of_the_name)
                forms = [word, *plurals(word)[-1:]]
                if word == words[-1] and word.endswith("s") and not is_rare(word[:-1]):
                    forms.append(word[:-1])
                for form in forms:
                    yield from self._word_of_a_name(form, part)

    @cached_property
    def _core_words(self) -> set[str]:
        """The words of the entry's subject, of its first key, of keys with capitals, and of the start of its text."""
        names = (*self._subject, *self._keys[:1], *(key for key in self._keys if not key.islower()))
        return set(words_in(" ".join((*names, self._entry.content[:LONGEST_NAME])).lower()))

    def _is_ours(self, word: str) -> bool:
        """Whether this entry alone is about the word, of all that have it in a name."""
        lower = word.lower()

        def is_about_it(entry: Entry) -> bool:
            names = (words_in(re.sub(r".*['’]s\b", "", name).lower()) for name in self._book.subject_of(entry))
            return any(lower in name for name in names) or lower in map(str.lower, entry.keys)

        return is_about_it(self._entry) and not any(map(is_about_it, self._sources.rivals(word, self._entry)))

    def _word_of_a_name(self, form: str, part: _NamePart) -> Iterator[Form]:
        """`form` is the part's word, or that in another number."""
        is_free = self._is_free(part.word) and self._is_free(form)
        if not self._words.uses[words_in(form)[0].lower()] or not (is_free or self._is_ours(part.word)):
            return
        mentions = self._missed(form)
        alone = self._by_itself(mentions)
        if not alone or not is_most(len(alone), len(mentions)):
            return
        yield from self._used_as_a_name(form, part, alone)
        if not is_rare(form) and is_free and form.lower() == words_in(part.name.partition(" of ")[0])[-1].lower():
            yield from self._the_thing(form.lower(), alone, part.relation)
        if is_free and part.is_of_the_name and zipf(form) < _VERY_COMMON:
            yield Form(form, part.relation, alone, Guesswork.FAINT)

    def _used_as_a_name(self, form: str, part: _NamePart, mentions: list[Mention]) -> Iterator[Form]:
        """A rare word, as "Godrick" is, or an ordinary one with a capital, as in "the Cathedral"."""
        spelled, in_lower_case = form[0].upper() + form[1:], self._words.told[form.lower()]
        named = [each for each in mentions if not each.is_lower_case]
        is_capitalised = any(map(is_in_mid_sentence, named))
        guesswork = (
            Guesswork.OF_A_NAME if part.is_of_the_name and (is_capitalised or not zipf(form)) else Guesswork.OF_A_WORD
        )
        if is_rare(form) and (not zipf(form) or not in_lower_case):
            yield Form(
                spelled if is_capitalised or not part.name.islower() else form, part.relation, mentions, guesswork
            )
        elif is_capitalised:
            yield Form(self._needing_its_capital(spelled), part.relation, named, guesswork)

    def _the_thing(self, noun: str, mentions: list[Mention], relation: str) -> Iterator[Form]:
        """A name's noun by itself, as "the lens" stands for the Echo Lens once that has been named."""
        after_the = [each for each in mentions if each.is_lower_case and re.search(r"(?i)\bthe $", each.before)]
        is_the_subject = any(noun in words_in(each.lower()) for each in self._subject or self._keys[:1])
        has_been_named = self._sources.usage.of(self._entry.id)[BY, reasons.KEY]
        if after_the and is_the_subject and has_been_named and not self._sources.has_long_chats(self._entry):
            yield Form(f"the {noun}", relation, after_the, Guesswork.OF_A_WORD)

    def _nicknames(self) -> Iterator[Form]:
        """The other names that the entry's text gives."""
        for nickname in nicknames_in(self._entry.content):
            lower, is_one_word = nickname.lower(), " " not in nickname
            if is_one_word and (lower in TITLES or not self._is_free(nickname)):
                continue
            mentions = [each for each in self._missed(nickname) if not each.is_lower_case or is_rare(nickname)]
            key = self._needing_its_capital(nickname) if is_one_word and self._words.told[lower] else nickname
            yield Form(key, "a name that its text gives", mentions)

    def _short_names(self, key: str) -> Iterator[Form]:
        """The starts of a name that are used for it, as "Perc" is for Percival."""
        if not is_name_like(re.sub("['’-]", "", key)):
            return
        starts = (key[:end] for end in range(_SHORTEST_WORD, len(key) - 1))
        for short in (start for start in starts if self._words.uses[start.lower()]):
            is_in_its_text = short in words_in(self._entry.content) or key[len(short)] in "'’"
            least = 1 if is_in_its_text or not zipf(short) else _HABIT
            is_used_as_a_name = self._words.capitals(short).bare >= least >= self._words.told[short.lower()]
            if is_used_as_a_name and self._is_free(short):
                yield Form(short, f"short for {briefly(key)}", self._by_itself(self._missed(short)))
