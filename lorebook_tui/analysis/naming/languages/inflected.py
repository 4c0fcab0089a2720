"""Languages whose words change their endings, and for which there is a stemmer.

All the forms of a name become one regex key. It has bounds of its own, since Whole Words knows only ASCII letters.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import COMMON_KEY, KEY_INSIDE_WORD, Form, KeyAdvice, Language, replacing_key
from lorebook_tui.analysis.naming.words import common_start, stem, without_accents, words_in
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import looks_like_regex
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.text.terms import Segment

_LONGEST_ENDING = 3
_LETTERS = {"Russian": "а-яё", "Greek": "α-ωά-ώ", "German": "a-zäöüß"}
# A hit at the start of a longer word, such as an adjective made of a town's name, is meant for a key of this length.
_TELLING_LENGTH = 5


def has_stemmer(language: str) -> bool:
    import snowballstemmer

    return language.lower() in snowballstemmer.algorithms()


class Inflected(Language):
    # Words that have a capital and are not names.
    no_names: frozenset[str] = frozenset()
    nickname = re.compile(r"(?i:genannt|alias|llamad[oa]|apodad[oa]|surnommée?|dett[oa]|chamad[oa])\W{1,3}(\w+)")

    @property
    def _capitals_show_names(self) -> bool:
        return self.name != "German"

    @property
    def not_looked_for(self) -> str:
        text = f"There are no word frequencies for {self.name}, so keys that are everyday words were not looked for."
        if not self._capitals_show_names:
            text += " Every noun has a capital there, so names with no key were not looked for either."
        return text

    def fold(self, word: str) -> str:
        """The spelling under which words are compared."""
        return word.lower()

    def as_pattern(self, letters: str) -> str:
        return letters

    def usual_forms(self, word: str, *, is_a_name: bool) -> list[str]:
        """The forms that grammar gives a noun, whether the chats have them or not."""
        return []

    @cached_property
    def _spellings(self) -> dict[str, Counter[str]]:
        """By folded word, how the model wrote it."""
        found: dict[str, Counter[str]] = {}
        for word in self.sources.text.words.typed:
            found.setdefault(self.fold(word), Counter())
        for word, times in self.sources.text.words.told.items():
            found.setdefault(self.fold(word), Counter())[word] += times
        return found

    @cached_property
    def _in_order(self) -> list[str]:
        return sorted(self._spellings)

    def _starting_with(self, start: str) -> list[str]:
        return self._in_order[bisect_left(self._in_order, start) : bisect_left(self._in_order, start + "\uffff")]

    def _forms_of(self, word: str) -> list[str]:
        folded = self.fold(word)
        if usual := self.usual_forms(folded, is_a_name=word[0].isupper()):
            return list(dict.fromkeys([folded, *usual]))
        root, plain = stem(folded, self.name), without_accents(folded)
        is_name = word[0].isupper() and self._capitals_show_names

        def is_a_form(other: str) -> bool:
            bare = without_accents(other)
            if other == folded or bare[:3] != plain[:3] or abs(len(other) - len(folded)) > _LONGEST_ENDING:
                return False
            # A shared stem alone would make "caso" a form of "casa", so only a name may change its last letters.
            is_alike = self._is_capitalised([other]) if is_name else bare.startswith(plain) or plain.startswith(bare)
            return is_alike and (stem(other, self.name) == root or other == folded + "s")

        return [folded, *filter(is_a_form, self._starting_with(folded[:1]) if len(folded) > 2 else ())]

    def _lower_and_upper(self, forms: Iterable[str]) -> tuple[int, int]:
        """How often the model wrote these forms in lower case, and how often with a capital."""
        spellings = [pair for form in forms for pair in self._spellings.get(form, {}).items()]
        lower = sum(times for word, times in spellings if word.islower())
        return lower, sum(times for _, times in spellings) - lower

    def _is_capitalised(self, forms: Iterable[str]) -> bool:
        lower, upper = self._lower_and_upper(forms)
        return lower <= 0.1 * (lower + upper)

    def _key_for(self, name: str) -> tuple[str, list[Mention]]:
        """The regex key for all the forms of a name, and where the chats have one."""
        words = name.split()
        forms = [self._forms_of(word) for word in words]
        # A name that is also a word, as Вера is, needs its capital.
        is_one_name = len(words) == 1 and name[0].isupper() and self._capitals_show_names
        needs_capital = is_one_name and self._is_also_a_word(forms[0])
        pattern = " ".join(map(self._pattern_of, words, forms))
        letters = _LETTERS.get(self.name, "a-zà-öø-ž")
        letters += letters.upper() if needs_capital else ""
        source, flags = f"(?<![{letters}]){pattern}(?![{letters}])", "" if needs_capital else "i"
        start = re.split(r"\W", pattern)[0] or name[0]
        return f"/{source}/{flags}", list(self.sources.text.mentions(f"(?{flags}:{source})", start))

    def _pattern_of(self, word: str, forms: list[str]) -> str:
        """What the forms have in common, and then their endings, as in `Маш(а|и|е)`."""
        root = common_start(forms)
        pattern = self.as_pattern(word[: len(root)])
        if endings := "|".join(self.as_pattern(form[len(root) :]) for form in forms if form != root):
            pattern += f"({endings})?" if root in forms else f"({endings})"
        return pattern

    def _is_also_a_word(self, forms: list[str]) -> bool:
        lower, upper = self._lower_and_upper(forms)
        is_a_name = any(self.sources.text.words.capitals(form.capitalize()).total for form in forms)
        return is_a_name and lower > 0.1 * (lower + upper) and upper >= 0.25 * lower

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in keys:
            is_judged = key.isalpha() and len(key) > 1 and not entry.selective
            if is_judged and (advice := self._name_and_word(entry, key) or self._inside_words(entry, key)):
                yield advice

    def _name_and_word(self, entry: Entry, key: str) -> KeyAdvice | None:
        """The key is a name, and also fires on the same word in lower case."""
        if not key[0].isupper() or self.sources.context.listed[entry].case_sensitive:
            return None
        regex = self._key_for(key)[0]
        if regex.endswith("/i"):
            return None
        uses = (each for form in dict.fromkeys(self._forms_of(key)) for each in self.sources.text.in_lower_case(form))
        hits = [each for each in uses if self.sources.is_matched(entry, each.found[0])]
        if not hits:
            return None
        evidence = f"The name {quoted(key)} also fires on {quoted(hits[0].found[0])} and the like."
        return KeyAdvice(
            entry, (replacing_key(entry, key, regex),), evidence, is_sure=len(hits) > 1, quotes=quotes_of(hits),
            times=len(hits), finding=COMMON_KEY,
        )  # fmt: skip

    def _inside_words(self, entry: Entry, key: str) -> KeyAdvice | None:
        if self.name == "German":
            # A German compound is nearly always about its parts.
            return None
        folded, forms = self.fold(key), set(self._forms_of(key))
        holders = [word for word in self._in_order if folded in word and word not in forms]
        if len(key) >= _TELLING_LENGTH:
            holders = [word for word in holders if not word.startswith(folded)]
        wrong = [word for word in holders if self.sources.is_matched(entry, word)]
        wrong.sort(key=lambda word: -self._spellings[word].total())
        times, right = sum(self._lower_and_upper(wrong)), sum(self._lower_and_upper(forms))
        if times < max(2, 0.1 * right):
            return None
        inside = listed(map(quoted, wrong), 3)
        evidence = f"{quoted(key)} fires inside {inside}: {times:,} of its {count(times + right, 'hit')}."
        quotes = quotes_of([each for word in wrong[:3] for each in self.sources.text.of_word(word)[:1]])
        return KeyAdvice(
            entry, (replacing_key(entry, key, self._key_for(key)[0]),), evidence, is_sure=True, quotes=quotes,
            times=times, finding=KEY_INSIDE_WORD, is_problem=times > max(right, 5),
        )  # fmt: skip

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        names = [key for key in keys if len(key) > 2 and all(word.isalpha() for word in key.split())]
        yield from (self._inflected(entry, key) for key in names)
        own_words = {form for key in names for word in key.split() for form in self._forms_of(word)}
        full_names = [key for key in names if " " in key and key.istitle()]
        parts = {word: f"from {quoted(key, 30)}" for key in full_names for word in key.split()}
        nicknames = {found[1]: "a name that its text gives" for found in self.nickname.finditer(entry.content[:4000])}
        for word, relation in (parts | nicknames).items():
            if word not in keys and self._is_a_free_name(word, entry):
                yield from self._by_one_name(entry, word, relation, own_words, is_a_nickname=word in nicknames)

    def _inflected(self, entry: Entry, key: str) -> Form:
        regex, mentions = self._key_for(key)
        missed = self.sources.missed(entry, mentions)
        is_anothers_key = any(
            self.fold(each.found[0]) in map(self.fold, other.keys)
            for each in missed[:20]
            for other in self.sources.rivals(each.found[0], entry)
        )
        is_sure = not is_anothers_key and (key[0].isupper() or " " in key or len(missed) > 1)
        return Form(regex, f"forms of {quoted(key, 30)}", missed, is_sure)

    def _is_a_free_name(self, word: str, entry: Entry) -> bool:
        """Whether the chats use the word as a name, and no other entry has it in a key or its title."""
        if not word[0].isupper() or len(word) <= 2:
            return False
        forms = self._forms_of(word)
        return self._is_capitalised(forms) and not any(self.sources.rivals(form, entry) for form in (word, *forms))

    def _by_one_name(
        self, entry: Entry, word: str, relation: str, own_words: set[str], *, is_a_nickname: bool
    ) -> Iterator[Form]:
        """A first name, a surname or a nickname by itself, unless it often stands beside someone else's names."""
        regex, mentions = self._key_for(word)
        beside = [[self.fold(name) for name in _names_beside(each)] for each in mentions]
        strangers = sum(not own_words.issuperset(names) for names in beside)
        if strangers <= 0.2 * len(mentions):
            alone = [each for each, names in zip(mentions, beside, strict=True) if is_a_nickname or not names]
            missed = self.sources.missed(entry, alone)
            is_borne_out = is_a_nickname or (len(missed) > 1 and self._capitals_show_names)
            yield Form(regex, relation, missed, is_borne_out and strangers <= 0.1 * len(mentions))

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        if not self._capitals_show_names:
            return {}
        text = self.sources.text
        keys = [*text.keys, *new_keys]
        terms = [self.sources.context.index.term(key, False, False) for key in keys if looks_like_regex(key)]
        known = (word for name in (*keys, *text.speakers) if not looks_like_regex(name) for word in words_in(name))
        taken = {form for word in known for form in self._forms_of(word)} | self.no_names
        longer = tuple(form for form in taken if len(form) >= _TELLING_LENGTH)
        found = {}
        # The shortest form stands for the others, and is most often the one that names are given in.
        for word in sorted(text.words.capitalised(), key=lambda word: (len(word), -text.words.told[word], word)):
            own, folded = text.words.capitals(word), self.fold(word)
            if own.total < 2 or len(word) < 3 or folded in taken or folded.startswith(longer):
                continue
            forms = self._forms_of(word)
            taken.update(forms)
            is_a_first_name = own.after.total() > 0.5 * own.total
            if is_a_first_name or not self._is_capitalised(forms) or any(term.test(Segment(word)) for term in terms):
                continue
            name, (first, times) = self._commonest_spelling(forms) or word, own.usual_first_name
            if name == word and times >= 0.8 * own.total:
                name = f"{first} {name}"
            found[name] = self._lower_and_upper(forms)[1]
        return found

    def _commonest_spelling(self, forms: list[str]) -> str:
        spellings = max((self._spellings.get(form, Counter()) for form in forms), key=Counter.total)
        return max(spellings, key=spellings.__getitem__, default="")


def _names_beside(mention: Mention) -> list[str]:
    """The capitalised words just before and after a mention. The first word of a sentence does not count."""
    neighbours = re.findall(r"(?<=[\w,] )(\w+) $", mention.before) + re.findall(r"^ (\w+)", mention.after)
    return [word for word in neighbours if word[0].isupper()]
