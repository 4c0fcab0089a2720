"""Languages whose words change their endings, and for which there is a stemmer.

All the forms of a name become one regex key. It has bounds of its own, since Whole Words knows only ASCII letters.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lorebook_tui.analysis.naming.chat_text import MOST_QUOTES, Mention, spread
from lorebook_tui.analysis.naming.language import (
    BORNE_OUT,
    COMMON_KEY,
    KEY_INSIDE_WORD,
    Form,
    Guesswork,
    KeyAdvice,
    Language,
    briefly,
    has_a_key,
    misfires,
)
from lorebook_tui.analysis.naming.words import (
    OPENING_OF_A_TEXT,
    common_start,
    is_hardly_any,
    is_most,
    is_nearly_all,
    starting_with,
    stem,
    without_accents,
    words_in,
)
from lorebook_tui.analysis.what_if.key_changes import bounded_key, replacing_keys
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import looks_like_regex
from lorebook_tui.models.text import count, listed, quoted

# In letters. A hit at the start of a longer word, such as an adjective made of a town's name, is meant for a key of
# the last length.
_LONGEST_ENDING, _SHORTEST_ROOT, _TELLING_LENGTH = 3, 3, 5
# A name that is also a word has at least this share of capitals. Fewer false hits than this are only a note.
_SHARE_OF_CAPITALS, _MANY_FALSE_HITS = 0.25, 5
_MENTIONS_READ = 20
# With these, the stemmer tells which forms a word may have that the chats have not used.
_ENDINGS = "s es e en er n ne et a i o u y ie em om ami ów ul ului le lor lar ler ok ek ot t"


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

    def declined(self, word: str, *, is_a_name: bool) -> list[str]:
        """The forms that grammar gives a noun, in a language whose tables we have."""
        return []

    def usual_forms(self, word: str) -> list[str]:
        folded = self.fold(word)
        by_its_stem = (
            folded + end for end in _ENDINGS.split() if stem(folded + end, self.name) == stem(folded, self.name)
        )
        forms = self.declined(folded, is_a_name=word[0].isupper()) or by_its_stem
        return [word[0] + form[1:] for form in forms]

    @cached_property
    def _spellings(self) -> dict[str, Counter[str]]:
        """How the model wrote each word, by its folded spelling."""
        found: dict[str, Counter[str]] = {}
        for word in self.sources.text.words.typed:
            found.setdefault(self.fold(word), Counter())
        for word, times in self.sources.text.words.told.items():
            found.setdefault(self.fold(word), Counter())[word] += times
        return found

    @cached_property
    def _in_order(self) -> list[str]:
        return sorted(self._spellings)

    def _forms_of(self, word: str) -> list[str]:
        folded = self.fold(word)
        if usual := self.declined(folded, is_a_name=word[0].isupper()):
            return list(dict.fromkeys([folded, *usual]))
        root, plain = stem(folded, self.name), without_accents(folded)
        is_name = word[0].isupper() and self._capitals_show_names

        def is_a_form(other: str) -> bool:
            bare = without_accents(other)
            if (
                other == folded
                or bare[:_SHORTEST_ROOT] != plain[:_SHORTEST_ROOT]
                or abs(len(other) - len(folded)) > _LONGEST_ENDING
            ):
                return False
            # A shared stem alone would make "caso" a form of "casa", so only a name may change its last letters.
            is_alike = self._is_capitalised([other]) if is_name else bare.startswith(plain) or plain.startswith(bare)
            return is_alike and (stem(other, self.name) == root or other == folded + "s")

        others = starting_with(folded[:1], self._in_order) if len(folded) >= _SHORTEST_ROOT else []
        return [folded, *filter(is_a_form, others)]

    def _lower_and_upper(self, forms: Iterable[str]) -> tuple[int, int]:
        """How often the model wrote these forms in lower case, and how often with a capital."""
        spellings = [pair for form in forms for pair in self._spellings.get(form, {}).items()]
        lower = sum(times for word, times in spellings if word.islower())
        return lower, sum(times for _, times in spellings) - lower

    def _is_capitalised(self, forms: Iterable[str]) -> bool:
        lower, upper = self._lower_and_upper(forms)
        return is_hardly_any(lower, lower + upper)

    def _key_for(self, entry: Entry, name: str) -> tuple[str, list[Mention]]:
        """The regex key for all the forms of a name, and where the chats have one."""
        words = name.split()
        forms = [self._forms_of(word) for word in words]
        # A name that is also a word, as Вера is, needs its capital.
        is_one_name = len(words) == 1 and name[0].isupper() and self._capitals_show_names
        is_a_word = is_one_name and self._is_also_a_word(forms[0])
        ignores_case = not (is_a_word or self.sources.context.listed[entry].case_sensitive)
        pattern = " ".join(map(self._pattern_of, words, forms))
        start = re.split(r"\W", pattern)[0] or name[0]
        mentions = self.sources.text.mentions(rf"(?{'i' if ignores_case else ''}:(?<!\w){pattern}(?!\w))", start)
        return bounded_key(pattern, ignores_case=ignores_case), list(mentions)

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
        return is_a_name and not self._is_capitalised(forms) and upper >= _SHARE_OF_CAPITALS * lower

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in keys:
            is_judged = key.isalpha() and len(key) > 1 and not entry.selective
            if is_judged and (advice := self._name_and_word(entry, key) or self._inside_words(entry, key)):
                yield advice

    def _name_and_word(self, entry: Entry, key: str) -> KeyAdvice | None:
        """The key is a name, and also fires on the same word in lower case."""
        if not (key[0].isupper() and self._capitals_show_names and self._is_also_a_word(self._forms_of(key))):
            return None
        uses = (each for form in dict.fromkeys(self._forms_of(key)) for each in self.sources.text.in_lower_case(form))
        hits = [each for each in uses if self.sources.is_matched(entry, each.found[0])]
        if not hits:
            return None
        evidence = f"The name {quoted(key)} also fires on {quoted(hits[0].found[0])} and the like."
        changes = (replacing_keys(entry, [key], self._key_for(entry, key)[0]),)
        return KeyAdvice(
            entry, changes, evidence, guesswork=Guesswork.OF_A_NAME, keys=[key], mentions=hits, finding=COMMON_KEY
        )

    def _inside_words(self, entry: Entry, key: str) -> KeyAdvice | None:
        if self.name == "German":
            # A German compound is nearly always about its parts.
            return None
        folded, forms = self.fold(key), set(self._forms_of(key))
        holders = [word for word in self._in_order if folded in word and word not in forms]
        if len(key) >= _TELLING_LENGTH or self._is_cut_short(entry, folded, forms):
            holders = [word for word in holders if not word.startswith(folded)]
        wrong = [word for word in holders if self.sources.is_matched(entry, word)]
        wrong.sort(key=lambda word: -self._spellings[word].total())
        times, right = sum(self._lower_and_upper(wrong)), sum(self._lower_and_upper(forms))
        if not misfires(times, right):
            return None
        # A key keeps its open end unless that is at fault, since no table knows every word that is made from it.
        ignores_case = not self.sources.context.listed[entry].case_sensitive
        regex = bounded_key(self.as_pattern(key), ignores_case=ignores_case, is_open_ended=True)
        if any(word.startswith(folded) for word in wrong):
            regex = self._key_for(entry, key)[0]
        inside = listed(map(quoted, wrong), MOST_QUOTES)
        evidence = f"{quoted(key)} fires inside {inside}: {times:,} of its {count(times + right, 'hit')}."
        mentions = [each for word in wrong[:MOST_QUOTES] for each in self.sources.text.of_word(word)]
        return KeyAdvice(
            entry, (replacing_keys(entry, [key], regex),), evidence, guesswork=Guesswork.NONE, keys=[key],
            mentions=mentions,
            finding=KEY_INSIDE_WORD, is_problem=times > max(right, _MANY_FALSE_HITS),
        )  # fmt: skip

    def _is_cut_short(self, entry: Entry, key: str, forms: set[str]) -> bool:
        """Whether the entry's own words go on from the key, as магия does from "маги", and never end with it."""
        own = {word for word in words_in(self.fold(f"{entry.comment} {entry.content}")) if word.startswith(key)}
        return bool(own) and (
            own.isdisjoint(forms) or not forms.issuperset(own & {*words_in(self.fold(entry.comment))})
        )

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        names = [key for key in keys if len(key) >= _SHORTEST_ROOT and all(word.isalpha() for word in key.split())]
        yield from (self._inflected(entry, key) for key in names)
        own_words = {form for key in names for word in key.split() for form in self._forms_of(word)}
        full_names = [key for key in names if " " in key and key.istitle()]
        parts = {word: f"from {briefly(key)}" for key in full_names for word in key.split()}
        nicknames = {
            found[1]: "a name that its text gives"
            for found in self.nickname.finditer(entry.content[:OPENING_OF_A_TEXT])
        }
        for word, relation in (parts | nicknames).items():
            if word not in keys and self._is_a_free_name(word, entry):
                yield from self._by_one_name(entry, word, relation, own_words, is_a_nickname=word in nicknames)

    def _inflected(self, entry: Entry, key: str) -> Form:
        regex, mentions = self._key_for(entry, key)
        missed = self.sources.missed(entry, mentions)
        is_anothers_key = any(
            self.fold(each.found[0]) in map(self.fold, other.keys)
            for each in spread(missed, _MENTIONS_READ)
            for other in self.sources.rivals(each.found[0], entry)
        )
        is_another_word = is_anothers_key or self._may_be_another_word(entry, key, missed)
        return Form(
            regex, f"forms of {briefly(key)}", missed, Guesswork.OF_A_WORD if is_another_word else Guesswork.NONE
        )

    def _may_be_another_word(self, entry: Entry, key: str, mentions: list[Mention]) -> bool:
        """Whether the entry has the key only as a name, as Вера, while the model writes it as a plain word."""
        if not (self._capitals_show_names and key.isalpha() and key[0].isupper()):
            return False
        in_its_text = {self.fold(word) for word in words_in(entry.content) if word.islower()}
        is_plain = any(each.is_lower_case and not each.is_typed for each in mentions)
        return is_plain and in_its_text.isdisjoint(self._forms_of(key))

    def _is_a_free_name(self, word: str, entry: Entry) -> bool:
        """Whether the chats use the word as a name, and no other entry has it in a key or its title."""
        if not word[0].isupper() or len(word) < _SHORTEST_ROOT:
            return False
        forms = self._forms_of(word)
        return self._is_capitalised(forms) and not any(self.sources.rivals(form, entry) for form in (word, *forms))

    def _by_one_name(
        self, entry: Entry, word: str, relation: str, own_words: set[str], *, is_a_nickname: bool
    ) -> Iterator[Form]:
        """A first name, a surname or a nickname by itself, unless it often stands beside someone else's names."""
        regex, mentions = self._key_for(entry, word)
        beside = [[self.fold(name) for name in _names_beside(each)] for each in mentions]
        strangers = sum(not own_words.issuperset(names) for names in beside)
        if is_nearly_all(len(mentions) - strangers, len(mentions)):
            alone = [each for each, names in zip(mentions, beside, strict=True) if is_a_nickname or not names]
            yield Form(regex, relation, self.sources.missed(entry, alone))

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
            if own.total < BORNE_OUT or len(word) < _SHORTEST_ROOT or folded in taken or folded.startswith(longer):
                continue
            forms = self._forms_of(word)
            taken.update(forms)
            is_a_first_name = not is_most(own.total - own.after.total(), own.total)
            if is_a_first_name or not self._is_capitalised(forms) or has_a_key(word, terms):
                continue
            first, times = own.usual_first_name
            found[f"{first} {word}" if is_nearly_all(times, own.total) else word] = self._lower_and_upper(forms)[1]
        return found


def _names_beside(mention: Mention) -> list[str]:
    """The capitalised words just before and after a mention. The first word of a sentence does not count."""
    neighbours = re.findall(r"(?<=[\w,] )(\w+) $", mention.before) + re.findall(r"^ (\w+)", mention.after)
    return [word for word in neighbours if word[0].isupper()]
