"""Languages whose words change their endings, and for which there is a stemmer.

All the forms of a name become one regex key. It has bounds of its own, since Whole Words knows only ASCII letters.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import FALSE_HIT, Form, KeyAdvice, Language, replacing_key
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
    def not_looked_for(self) -> str:
        names = " Every noun has a capital there, so names with no key were not looked for either." * (
            self.name == "German"
        )
        return (
            f"There are no word frequencies for {self.name}, so keys that are everyday words were not "
            f"looked for.{names}"
        )

    def fold(self, word: str) -> str:
        """The spelling under which words are compared."""
        return word.lower()

    def as_pattern(self, letters: str) -> str:
        return letters

    def usual_forms(self, word: str, *, is_a_name: bool) -> list[str]:
        """Those that grammar gives a noun, whether the chats have them or not."""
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
        is_name = word[0].isupper() and self.name != "German"

        def is_a_form(other: str) -> bool:
            bare = without_accents(other)
            if other == folded or bare[:3] != plain[:3] or abs(len(other) - len(folded)) > _LONGEST_ENDING:
                return False
            # A shared stem alone would make "caso" a form of "casa", so only a name may change its last letters.
            is_alike = self._is_capitalised([other]) if is_name else bare.startswith(plain) or plain.startswith(bare)
            return is_alike and (stem(other, self.name) == root or other == folded + "s")

        return [folded, *filter(is_a_form, self._starting_with(folded[:1]) if len(folded) > 2 else ())]

    def _lower_and_upper(self, forms: Iterable[str]) -> tuple[int, int]:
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
        needs_capital = (
            len(words) == 1 and name[0].isupper() and self.name != "German" and self._is_also_a_word(forms[0])
        )
        pieces, roots = [], []
        for word, own in zip(words, forms, strict=True):
            root = common_start(own)
            endings = [self.as_pattern(form[len(root) :]) for form in own if form != root]
            roots.append(word[: len(root)])
            pieces.append(self.as_pattern(roots[-1]) + f"({'|'.join(endings)}){'?' * (root in own)}" * bool(endings))
        letters = _LETTERS.get(self.name, "a-zà-öø-ž")
        letters += letters.upper() if needs_capital else ""
        source = f"(?<![{letters}]){' '.join(pieces)}(?![{letters}])"
        start = re.split("[^\\w]", self.as_pattern(roots[0]))[0] or name[0]
        return f"/{source}/{'i' * (not needs_capital)}", list(
            self.sources.text.mentions("(?i)" * (not needs_capital) + source, start)
        )

    def _is_also_a_word(self, forms: list[str]) -> bool:
        lower, upper = self._lower_and_upper(forms)
        is_a_name = any(self.sources.text.words.capitals(form.capitalize()).total for form in forms)
        return is_a_name and lower > 0.1 * (lower + upper) and upper >= 0.25 * lower

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in (key for key in keys if key.isalpha() and len(key) > 1 and not entry.selective):
            folded, forms = self.fold(key), set(self._forms_of(key))
            holders = [word for word in self._in_order if folded in word and word not in forms]
            is_compound = len(key) >= _TELLING_LENGTH or self.name == "German"
            wrong = [
                word
                for word in holders
                if not (is_compound and (word.startswith(folded) or self.name == "German"))
                and self.sources.is_matched(entry, word)
            ]
            wrong.sort(key=lambda word: -self._spellings[word].total())
            times, right = sum(self._lower_and_upper(wrong)), sum(self._lower_and_upper(forms))
            regex = self._key_for(key)[0] if wrong or key[0].isupper() else ""
            if regex.endswith("/") and not self.sources.context.listed[entry].case_sensitive:
                lower = [
                    each
                    for form in forms
                    for each in self.sources.text.of_word(form)
                    if each.found[0].islower() and not each.is_typed
                ]
                if lower := [each for each in lower if self.sources.is_matched(entry, each.found[0])]:
                    evidence = f"The name {quoted(key)} also fires on {quoted(lower[0].found[0])} and the like."
                    yield KeyAdvice(
                        FALSE_HIT,
                        entry,
                        (replacing_key(entry, key, regex),),
                        evidence,
                        len(lower) > 1,
                        quotes_of(lower),
                        "common_key",
                        times=len(lower),
                    )
                    continue
            if times >= max(2, 0.1 * right):
                evidence = (
                    f"{quoted(key)} fires inside {listed(map(quoted, wrong), 3)}: {times:,} of its "
                    f"{count(times + right, 'hit')}."
                )
                quotes = quotes_of([each for word in wrong[:3] for each in self.sources.text.of_word(word)[:1]])
                change = replacing_key(entry, key, regex)
                yield KeyAdvice(
                    FALSE_HIT,
                    entry,
                    (change,),
                    evidence,
                    True,
                    quotes,
                    "key_inside_word",
                    times > max(right, 5),
                    times=times,
                )

    def _is_free(self, word: str, entry: Entry) -> bool:
        return not any(self.sources.rivals(form, entry) for form in {word, *self._forms_of(word)})

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        names = [key for key in keys if len(key) > 2 and all(word.isalpha() for word in key.split())]
        for key in names:
            regex, mentions = self._key_for(key)
            missed = self.sources.missed(entry, mentions)
            is_unlike = any(
                self.fold(each.found[0]) in map(self.fold, other.keys)
                for each in missed[:20]
                for other in self.sources.rivals(each.found[0], entry)
            )
            yield Form(
                regex,
                f"forms of {quoted(key, 30)}",
                missed,
                not is_unlike and (key[0].isupper() or " " in key or len(missed) > 1),
            )
        own = {form for key in names for word in key.split() for form in self._forms_of(word)}
        parts = {
            word: f"from {quoted(key, 30)}" for key in names if " " in key and key.istitle() for word in key.split()
        }
        nicknames = {found[1]: "a name that its text gives" for found in self.nickname.finditer(entry.content[:4000])}
        for word, relation in (parts | nicknames).items():
            if (
                word[0].isupper()
                and len(word) > 2
                and word not in keys
                and self._is_free(word, entry)
                and self._is_capitalised(self._forms_of(word))
            ):
                regex, mentions = self._key_for(word)
                neighbours = [
                    re.findall(r"(?<=[\w,] )(\w+) $", each.before) + re.findall(r"^ (\w+)", each.after)
                    for each in mentions
                ]
                others = [[self.fold(other) for other in near if other[0].isupper()] for near in neighbours]
                alone = [each for each, near in zip(mentions, others, strict=True) if not near or word in nicknames]
                strangers = sum(not own.issuperset(near) for near in others)
                if strangers <= 0.2 * len(mentions):
                    missed = self.sources.missed(entry, alone)
                    is_sure = strangers <= 0.1 * len(mentions) and (
                        word in nicknames or (len(missed) > 1 and self.name != "German")
                    )
                    yield Form(regex, relation, missed, is_sure)

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        text = self.sources.text
        if self.name == "German":
            return {}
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
            if (
                self._is_capitalised(forms)
                and own.after.total() <= 0.5 * own.total
                and not any(term.test(Segment(word)) for term in terms)
            ):
                (first, times), *_ = own.before.most_common(1) or [("", 0)]
                commonest = max(
                    (self._spellings.get(form, Counter()) for form in forms), key=Counter.total
                ).most_common(1)
                name = commonest[0][0] if commonest else word
                found[f"{first} {name}" if times >= 0.8 * own.total and name == word else name] = self._lower_and_upper(
                    forms
                )[1]
        return found
