"""The one reading of which words name which entry. The plan, `check`, `suggest` and `why` all ask it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.naming.chat_text import ChatText, quotes_of
from lorebook_tui.analysis.naming.language import (
    MISSED_FORM,
    BookWords,
    Form,
    KeyAdvice,
    Language,
    Name,
    NamingInput,
    adding_keys,
    plain_keys,
)
from lorebook_tui.analysis.naming.languages.english import English
from lorebook_tui.analysis.naming.languages.english_words import zipf
from lorebook_tui.analysis.naming.languages.ideographic import Ideographic
from lorebook_tui.analysis.naming.languages.inflected import Inflected, has_stemmer
from lorebook_tui.analysis.naming.languages.korean import Korean
from lorebook_tui.analysis.naming.languages.russian import Russian
from lorebook_tui.analysis.naming.words import words_in
from lorebook_tui.analysis.what_if.changes import keys_joined_in
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.context import ScanContext

_SCRIPTS = {
    "Latin": re.compile("[A-Za-zÀ-ÖØ-öø-ɏ]"),
    "Cyrillic": re.compile("[Ѐ-ӿ]"),
    "Greek": re.compile("[Ͱ-Ͽ]"),
    "Han": re.compile("[぀-ヿ㐀-鿿]"),
    "Hangul": re.compile("[가-힯]"),
    "this script": re.compile("[\u0530-\u10ff]"),
}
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
_SAMPLE = 6000
_LEAST_MENTIONS, _MOST_NAMES, _MOST_FORMS = 4, 15, 6


def _script_of(text: str) -> str:
    return next((script for script, letters in reversed(_SCRIPTS.items()) if letters.search(text)), "")


def _latin_language(sample: str) -> str:
    words = Counter(word for word in words_in(sample.lower()) if _script_of(word) == "Latin")
    hits = {name: sum(words[sign] for sign in signs.split()) for name, signs in _SIGNS.items()}
    best = max(hits, key=hits.__getitem__)
    # One such word alone may be an English one, as "on" is.
    if hits[best] > 0.04 * words.total() and sum(sign in words for sign in _SIGNS[best].split()) >= 3:
        return best
    # Notes and lists have few such words in any language.
    longer = [word for word in words if len(word) > 3]
    is_english = len(longer) < 12 or sum(zipf(word) > 0 for word in longer) >= 0.5 * len(longer)
    return "English" if is_english else "this language"


def _language_for(script: str, sample: str, sources: NamingInput) -> Language:
    if script == "Han":
        has_kana = len(re.findall("[ぁ-ヺ]", sample)) > 0.05 * len(sample)
        return Ideographic("Japanese" if has_kana else "Chinese", sources)
    if script == "Hangul":
        return Korean("Korean", sources)
    if script == "Cyrillic" and len(re.findall("[іїєґўјљњ]", sample)) <= len(re.findall("[ыэ]", sample)):
        return Russian("Russian", sources)
    name = _latin_language(sample) if script == "Latin" else script
    if name == "English":
        return English(name, sources)
    return Inflected(name, sources) if has_stemmer(name) else Language(name, sources)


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
        sample = self._chat_sample
        return [script for script, letters in _SCRIPTS.items() if len(letters.findall(sample)) > 0.15 * len(sample)]

    @cached_property
    def _chat_sample(self) -> str:
        messages = self.sources.text.messages
        return "\n".join(text[:300] for _, text in messages[:: len(messages) // 20 + 1])

    def _language(self, script: str) -> Language:
        """Keys are judged by the language that the chats are in, or else by that of the entries in their script."""
        if script not in self._languages:
            own = (entry for entry in self.sources.entries if script in map(_script_of, entry.keys))
            sample = "\n".join(" ".join((*entry.keys, entry.content[:300])) for entry in islice(own, 40))
            if script in self._scripts_of_the_chats and len(self._chat_sample) > 150:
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

    def forms(self, entry: Entry) -> list[Form]:
        """The words by which the chats name the entry and that its keys miss, the sure ones first."""
        if not self.sources.text.messages:
            return []
        if entry not in self._forms:
            found: dict[str, Form] = {}
            for language, keys in self._by_language(entry):
                for form in language.forms(entry, keys):
                    known = found.get(form.key.lower())
                    if form.mentions and (known is None or form.is_sure > known.is_sure):
                        found[form.key.lower()] = form
            self._forms[entry] = sorted(
                found.values(), key=lambda form: (not form.is_sure, form.is_faint, -len(form.mentions))
            )
        return self._forms[entry]

    def advice(self, entry: Entry) -> list[KeyAdvice]:
        """The sure forms make one piece of advice, and each guess its own."""
        found = [each for language, keys in self._by_language(entry) for each in language.false_hits(entry, keys)]
        replacing = {key for each in found for change in each.changes if change.name == "key" for key in change.parsed}
        forms = [form for form in self.forms(entry) if form.key not in replacing and not form.is_faint]
        sure = [form for form in forms if form.is_sure][:_MOST_FORMS]
        guesses = [[form] for form in forms if not form.is_sure][:3]
        return found + [_adding(entry, group) for group in (sure, *guesses) if group]

    def names(self, new_keys: Sequence[str]) -> list[Name]:
        """People and places that keep coming up and that no key covers, the most mentioned first."""
        found = {
            name: times
            for script in self._scripts_of_the_chats
            for name, times in self._language(script).names(new_keys).items()
        }
        ranked = sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))
        return [Name(*pair) for pair in ranked if pair[1] >= _LEAST_MENTIONS][:_MOST_NAMES]

    def limits(self, entries: Sequence[Entry]) -> list[str]:
        """What was not looked for in these entries."""
        languages = (language for entry in entries for language, _ in self._by_language(entry))
        return list(filter(None, dict.fromkeys(language.not_looked_for for language in languages)))


def _adding(entry: Entry, forms: list[Form]) -> KeyAdvice:
    said = listed(
        f"{listed(map(quoted, form.said), 3)} ({form.relation}, {count(len(form.mentions), 'time')})" for form in forms
    )
    is_sure, mentions = forms[0].is_sure, [each for form in forms for each in form.mentions]
    evidence = f"The chats say {said} where no key matches."
    if not is_sure:
        evidence += " Take this only if that means this entry."
    return KeyAdvice(
        entry, adding_keys(entry, [form.key for form in forms]), evidence, kind=MISSED_FORM, is_sure=is_sure,
        quotes=quotes_of(mentions), times=len(mentions), finding=MISSED_FORM if is_sure else "",
    )  # fmt: skip
