"""The one reading of which words name which entry. The plan, `check`, `suggest` and `why` all ask it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.naming.chat_text import ChatText, spread
from lorebook_tui.analysis.naming.language import (
    MISSED_FORM,
    BookWords,
    Form,
    Guesswork,
    KeyAdvice,
    Language,
    Name,
    NamingInput,
    plain_keys,
)
from lorebook_tui.analysis.naming.languages.english import English
from lorebook_tui.analysis.naming.languages.english_words import zipf
from lorebook_tui.analysis.naming.languages.ideographic import Chinese, Japanese
from lorebook_tui.analysis.naming.languages.inflected import Inflected, has_stemmer
from lorebook_tui.analysis.naming.languages.korean import Korean
from lorebook_tui.analysis.naming.languages.russian import Russian
from lorebook_tui.analysis.naming.languages.unspaced import Unspaced
from lorebook_tui.analysis.naming.proof import KeyTrial
from lorebook_tui.analysis.naming.words import is_most, words_in
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.key_changes import adding_keys, keys_joined_in
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.context import ScanContext

# Unicode's names for scripts that we treat as one.
_ONE_SCRIPT = dict.fromkeys(("Cjk", "Hiragana", "Katakana", "Katakana-Hiragana", "Ideographic", "Halfwidth"), "Han")
_WITHOUT_SPACES = ("Thai", "Lao", "Khmer", "Myanmar")
# Short words that are common in one language, and rare in the others.
_SIGNS = {
    "English": "the and of to is with you that",
    "German": "und der die das nicht ist ein mit",
    "Spanish": "el los las y del con una por",
    "French": "le les et est des une dans pas",
    "Italian": "il di che non gli della è per",
    "Portuguese": "não uma os do da em com é",
    "Dutch": "het een van niet zijn dat ik op",
    "Swedish": "och att är inte som på jag för",
    "Danish": "og ikke er til af jeg på som",
    "Finnish": "ja on ei hän että oli se mutta",
    "Hungarian": "az és hogy nem egy volt meg is",
    "Romanian": "și în nu cu este care pe să",
    "Turkish": "bir ve bu için ile ama çok gibi",
    "Indonesian": "yang dan itu dengan tidak ini untuk dari",
    "Polish": "się nie jest że na w z jak",
}
# The language is told from this many characters.
_SAMPLE, _SHORTEST_SAMPLE = 6000, 150
# It is made of the start of this many messages or entries.
_SAMPLED_TEXTS, _START_OF_EACH = 20, 300
# The shares of a sample that show a script to be the chats', a language by its signs, and Japanese by its kana.
_SHARE_OF_A_SCRIPT, _SHARE_OF_SIGNS, _SHARE_OF_KANA = 0.15, 0.04, 0.05
# One sign alone may be an English word, as "on" is. Fewer long words than this say nothing of their language.
_FEWEST_SIGNS, _FEWEST_WORDS, _LONG_WORD = 3, 12, 4
_LEAST_MENTIONS, _MOST_NAMES, _MOST_FORMS, _MOST_GUESSES, _MOST_SPELLINGS = 4, 15, 6, 3, 3


@cache
def _script_of_letter(letter: str) -> str:
    name = unicodedata.name(letter, "").partition(" ")[0].title() if letter.isalpha() else ""
    return "" if name in ("Modifier", "Fullwidth", "Mathematical") else _ONE_SCRIPT.get(name, name)


def _script_of(text: str) -> str:
    """A text's script. Latin letters are mixed into every other, so they count only by themselves."""
    scripts = dict.fromkeys(filter(None, map(_script_of_letter, text)))
    return next((script for script in scripts if script != "Latin"), next(iter(scripts), ""))


def script_in_words(script: str) -> str:
    return {"Han": "Chinese or Japanese characters", "Hangul": "Hangul"}.get(script, f"{script} letters")


def _latin_language(sample: str) -> str:
    words = Counter(word for word in words_in(sample.lower()) if _script_of(word) == "Latin")
    hits = {name: sum(words[sign] for sign in signs.split()) for name, signs in _SIGNS.items()}
    best = max(hits, key=hits.__getitem__)
    signs = sum(sign in words for sign in _SIGNS[best].split())
    if hits[best] > _SHARE_OF_SIGNS * words.total() and signs >= _FEWEST_SIGNS:
        return best
    # Notes and lists have few such words in any language.
    longer = [word for word in words if len(word) >= _LONG_WORD]
    is_english = len(longer) < _FEWEST_WORDS or is_most(sum(zipf(word) > 0 for word in longer), len(longer))
    return "English" if is_english else "this language of the Latin script"


def _language_for(script: str, sample: str, sources: NamingInput) -> Language:
    if script == "Han":
        has_kana = len(re.findall("[ぁ-ヺ]", sample)) > _SHARE_OF_KANA * len(sample)
        return Japanese("Japanese", sources) if has_kana else Chinese("Chinese", sources)
    if script in _WITHOUT_SPACES:
        return Unspaced(script, sources)
    if script == "Hangul":
        return Korean("Korean", sources)
    if script == "Cyrillic" and len(re.findall("[іїєґўјљњ]", sample)) <= len(re.findall("[ыэ]", sample)):
        return Russian("Russian", sources)
    name = _latin_language(sample) if script == "Latin" else script
    if name == "English":
        return English(name, sources)
    return Inflected(name, sources) if script in ("Latin", "Greek") and has_stemmer(name) else Language(name, sources)


class Reading:
    """Hands each key to the language that it is in, and gathers the answers."""

    def __init__(
        self,
        context: ScanContext,
        text: ChatText | None = None,
        usage: Usage | None = None,
        book: BookWords | None = None,
    ) -> None:
        self.sources = NamingInput(context, text or ChatText(), usage or Usage(), book or BookWords(context))
        self._languages: dict[str, Language] = {}
        self._forms: dict[Entry, list[Form]] = {}

    @cached_property
    def _scripts_of_the_chats(self) -> list[str]:
        letters = Counter(map(_script_of_letter, self._chat_sample))
        return [name for name, times in letters.most_common() if name and times > _SHARE_OF_A_SCRIPT * letters.total()]

    @cached_property
    def _chat_sample(self) -> str:
        return "\n".join(text[:_START_OF_EACH] for _, text in spread(self.sources.text.messages, _SAMPLED_TEXTS))

    def _language(self, script: str) -> Language:
        """Keys are judged by the language that the chats are in, or else by that of the entries in their script."""
        if script not in self._languages:
            own = (entry for entry in self.sources.entries if script in map(_script_of, entry.keys))
            sample = "\n".join(
                " ".join((*entry.keys, entry.content[:_START_OF_EACH])) for entry in islice(own, 2 * _SAMPLED_TEXTS)
            )
            if script in self._scripts_of_the_chats and len(self._chat_sample) > _SHORTEST_SAMPLE:
                sample = self._chat_sample
            self._languages[script] = _language_for(script, sample[:_SAMPLE], self.sources)
        return self._languages[script]

    def _by_language(self, entry: Entry) -> list[tuple[Language, list[str]]]:
        if self.sources.context.outlook(entry).needs_no_key or any(keys_joined_in(key, entry) for key in entry.keys):
            return []
        by_script: dict[str, list[str]] = {_script_of(entry.comment): []} if not entry.keys else {}
        for key in plain_keys(entry):
            by_script.setdefault(_script_of(key), []).append(key)
        return [(self._language(script), keys) for script, keys in by_script.items() if script]

    def trial(self, entry: Entry, changes: Sequence[Change]) -> KeyTrial:
        return KeyTrial(self.sources, entry, changes, lambda word: self._language(_script_of(word)))

    def forms(self, entry: Entry) -> list[Form]:
        """The words by which the chats name the entry and that its keys miss, the likeliest first."""
        if not self.sources.text.messages:
            return []
        if entry not in self._forms:
            found: dict[str, Form] = {}
            proved = self._proved_forms(entry, self._proposed_forms(entry))
            for form in sorted(proved, key=lambda form: (form.guesswork, -len(form.mentions))):
                found.setdefault(form.key.lower(), form)
            self._forms[entry] = list(found.values())
        return self._forms[entry]

    def _proposed_forms(self, entry: Entry) -> Iterator[Form]:
        for language, keys in self._by_language(entry):
            yield from language.forms(entry, keys)
        if script := self.script_that_it_lacks(entry):
            for key in plain_keys(entry):
                yield from self._language(script).borrowed_forms(entry, key)

    def script_that_it_lacks(self, entry: Entry) -> str:
        """The chats' script, if none of the entry's keys is in it. Otherwise it is empty."""
        if len(self._chat_sample) <= _SHORTEST_SAMPLE or any("{{" in key for key in entry.keys):
            return ""
        own = {_script_of(key) for key in entry.keys} - {""}
        return next(iter(self._scripts_of_the_chats), "") if own and own.isdisjoint(self._scripts_of_the_chats) else ""

    def _proved_forms(self, entry: Entry, forms: Iterable[Form]) -> Iterator[Form]:
        for form in (form for form in forms if form.mentions):
            trial = self.trial(entry, adding_keys(entry, [form.key]))
            if trial.quotes(form.mentions, are_misses=True) is not None:
                may_harm = form.guesswork == Guesswork.NONE and not trial.is_harmless(said=form.said)
                yield form._replace(guesswork=Guesswork.OF_A_WORD) if may_harm else form

    def advice(self, entries: Sequence[Entry]) -> Iterator[KeyAdvice]:
        """What to change in the entries' keys. Forms of whole keys make one piece of advice, and each guess its own."""
        for entry in entries:
            found = [each for language, keys in self._by_language(entry) for each in language.false_hits(entry, keys)]
            new_keys = {
                key for each in found for change in each.changes if change.name == "key" for key in change.parsed
            }
            forms = [
                form for form in self.forms(entry) if form.key not in new_keys and form.guesswork < Guesswork.FAINT
            ]
            of_its_keys = [form for form in forms if form.guesswork == Guesswork.NONE][:_MOST_FORMS]
            guesses = [[form] for form in forms if form.guesswork > Guesswork.NONE][:_MOST_GUESSES]
            found += (_adding(entry, group) for group in (of_its_keys, *guesses) if group)
            yield from filter(None, map(self._proved, found))

    def _proved(self, advice: KeyAdvice) -> KeyAdvice | None:
        trial = self.trial(advice.entry, advice.changes)
        quotes = trial.quotes(advice.mentions, are_misses=advice.kind == MISSED_FORM)
        may_harm = advice.guesswork == Guesswork.NONE and not trial.is_harmless(advice.keys)
        evidence, guesswork = advice.evidence, Guesswork.OF_A_WORD if may_harm else advice.guesswork
        if lost := trial.lost_as_typed(advice.keys):
            evidence += f" But you type {listed(map(quoted, lost))} in lower case too, which would no longer fire it."
        return None if quotes is None else replace(advice, evidence=evidence, quotes=quotes, guesswork=guesswork)

    def names(self, new_keys: Sequence[str]) -> list[Name]:
        """People and places that keep coming up and that no key covers, the most mentioned first."""
        found = {
            name: times
            for script in self._scripts_of_the_chats
            for name, times in self._language(script).names(new_keys).items()
        }
        names = (Name(name, mentions) for name, mentions in found.items() if mentions >= _LEAST_MENTIONS)
        return sorted(names, key=lambda each: (-each.mentions, each.name))[:_MOST_NAMES]

    def limits(self, entries: Sequence[Entry]) -> list[str]:
        """What was not looked for in these entries. Keys in a script that the chats do not use are no loss."""
        used = [self._language(script) for script in self._scripts_of_the_chats]
        languages = (language for entry in entries for language, _ in self._by_language(entry))
        limits = (language.not_looked_for for language in languages if language in used or not used)
        return list(filter(None, dict.fromkeys(limits)))


def _adding(entry: Entry, forms: list[Form]) -> KeyAdvice:
    def described(form: Form) -> str:
        spellings = listed(map(quoted, form.said), _MOST_SPELLINGS)
        return f"{spellings} ({form.relation}, {count(len(form.mentions), 'time')})"

    guesswork, mentions = forms[0].guesswork, [each for form in forms for each in form.mentions]
    evidence = f"The chats say {listed(map(described, forms))} where no key matches."
    if guesswork > Guesswork.NONE:
        evidence += " Take this only if that means this entry."
    return KeyAdvice(
        entry, adding_keys(entry, [form.key for form in forms]), evidence, kind=MISSED_FORM, guesswork=guesswork,
        mentions=mentions, finding=MISSED_FORM if guesswork <= Guesswork.OF_A_NAME else "",
    )  # fmt: skip
