"""Keys that hit what was not meant, and forms of them that are missed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import HIT, INSIDE, Usage
from lorebook_tui.analysis.advice.language import (
    CASELESS,
    ENGLISH,
    EVERYDAY,
    GERMAN,
    ORDINARY,
    TITLES,
    everyday_words,
    language_of,
    plurals,
    stem,
    words_in,
    zipf,
)
from lorebook_tui.analysis.advice.words import Words, nicknames_in
from lorebook_tui.analysis.explain.pitfalls import keys_joined_in
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.text.terms import Segment
from lorebook_tui.replay.truth import NO

FALSE_HIT, MISSED_FORM = "false_hit", "missed_form"
# From this many replies on, a word that the chats never use is no danger.
ENOUGH_REPLIES = 50
_OF_A_PLACE = ("n", "an", "ian", "ns", "ans", "ians", "ish", "ese")
# A stem alone would take "conviction" for a form of "convict".
_SAME_SENSE = ("ed", "ing", "er", "ers", "en")
_GERMAN_ENDINGS = ("e", "n", "en", "s", "es", "ern")


class KeyAdvice(NamedTuple):
    kind: str
    entry: Entry
    changes: tuple[Change, ...]
    # A sentence, with the counts.
    evidence: str
    # The author could hardly have meant otherwise.
    is_sure: bool


class Form(NamedTuple):
    """A word that the chats use for what an entry is about."""

    word: str
    # As in "the plural of "oar"".
    relation: str
    uses: int
    is_sure: bool


def plain_keys(entry: Entry) -> list[str]:
    keys = (trim(key) for key in entry.keys if not looks_like_regex(key) and "{{" not in key)
    return list(dict.fromkeys(filter(None, keys)))


def _is_name_like(word: str) -> bool:
    return word.isalpha() and word[0].isupper() and word[1:].islower()


class KeyAdviser:
    def __init__(self, context: ScanContext, words: Words | None, usage: Usage | None) -> None:
        self._context = context
        self._words = words or Words()
        self._usage = usage or Usage()
        self._entries = [entry for entry in context.listed if not entry.disabled]

    @cached_property
    def language(self) -> str:
        return language_of(self._words.sample or "\n".join(entry.content[:300] for entry in self._entries[:40]))

    @cached_property
    def _book_words(self) -> Words:
        return Words.of_texts(entry.content for entry in self._entries)

    @cached_property
    def _owners(self) -> dict[str, set[Entry]]:
        """For each word of a key or a title, the entries that could claim it."""
        owners: dict[str, set[Entry]] = {}
        for entry in self._entries:
            for word in words_in(" ".join((*plain_keys(entry), entry.comment)).lower()):
                owners.setdefault(word, set()).add(entry)
        return owners

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for word in self._words.uses:
            found.setdefault(word[:3], []).append(word)
        return found

    def of(self, entry: Entry) -> list[KeyAdvice]:
        if entry.constant or self.language == CASELESS or any(map(keys_joined_in, entry.keys)):
            return []
        found = [self._in_lower_case(entry), self._inside_words(entry)] if self.language == ENGLISH else []
        forms = self.forms(entry) if self._words.uses else []
        found += [
            self._adding(entry, [form for form in forms if form.is_sure == is_sure][:6]) for is_sure in (True, False)
        ]
        return list(filter(None, found))

    def _in_lower_case(self, entry: Entry) -> KeyAdvice | None:
        if self._context.listed[entry].case_sensitive or entry.selective:
            return None
        has_chats = self._usage.replies_with[entry.book] >= ENOUGH_REPLIES
        for key in sorted(filter(_is_name_like, plain_keys(entry)), key=lambda key: -self._words.told[key.lower()]):
            lower, times = key.lower(), self._words.told[key.lower()]
            if (has_chats and times < 2) or lower in TITLES or lower in plain_keys(entry) or zipf(key) < ORDINARY:
                continue
            is_everyday, is_name = zipf(key) >= EVERYDAY, self._is_name(entry, key)
            is_used_as_both = times >= 2 and self._words.capitals(key).total >= 2
            if not (is_everyday or (times >= 2 and is_name) or is_used_as_both):
                continue
            # Its other keys must still match at the start of a sentence.
            capitalised = [other[0].upper() + other[1:] for other in plain_keys(entry) if other[0].islower()]
            changes = (make_change(entry, "caseSensitive", True), *_adding_keys(entry, capitalised))
            seen = f"which the chats use {count(times, 'time')}" if times else "which everyday talk is full of"
            doubt = "" if is_name else f" Take this only if {quoted(key)} is a name."
            return KeyAdvice(
                FALSE_HIT,
                entry,
                changes,
                f"{quoted(key)} also fires on the word {quoted(lower)}, {seen}.{doubt}",
                is_name,
            )
        return None

    def _is_name(self, entry: Entry, key: str) -> bool:
        """As against a common noun that its author typed with a capital."""
        if not _is_name_like(key):
            return False
        if self._words.capitals(key).is_name:
            return True
        if key.lower() in words_in(entry.content):
            return False
        # A ship's or an inn's name takes an article, so its entry and the chats must agree on the capital.
        in_the_chats = self._words.capitals(key).total
        if (
            4 * in_the_chats >= max(self._words.told[key.lower()], 1)
            and Words.of_texts([entry.content]).capitals(key).total
        ):
            return True
        ends_a_name = any(
            other.endswith(f" {key}") and other.istitle() and other.split()[0] != "The" for other in plain_keys(entry)
        )
        return ends_a_name or self._book_words.capitals(key).is_name

    def _inside_words(self, entry: Entry) -> KeyAdvice | None:
        if self._context.listed[entry].whole_words:
            return None
        keys = [key for key in entry.keys if trim(key).isalpha() and key.isascii()]
        for key in keys:
            word, hits = trim(key).lower(), self._usage.of(entry.id)[HIT, key]
            wrong = [pair for pair in self._usage.detail(entry.id, INSIDE, key) if not _is_meant(word, pair[0].lower())]
            times = sum(times for _, times in wrong)
            if times >= max(2, 0.1 * hits):
                inside = listed((quoted(other) for other, _ in wrong), 3)
                evidence = f"{times:,} of the {count(hits, 'hit')} of {quoted(key)} were inside {inside}."
            elif self._usage.replies_with[entry.book] < ENOUGH_REPLIES and (holders := _everyday_holders(word)):
                evidence = (
                    f"{quoted(key)} also fires inside everyday words, such as {listed(map(quoted, holders[:3]))}."
                )
            else:
                continue
            # What it caught rightly inside longer words needs keys of its own.
            seen = (
                other
                for own in keys
                for other, _ in self._usage.detail(entry.id, INSIDE, own)
                if _is_meant(trim(own).lower(), other.lower())
            )
            usual = (
                form
                for own in keys
                for form in plurals(trim(own))
                if self._words.uses[form.lower()] or (not self._words.uses and zipf(form))
            )
            kept = list({form.lower(): form for form in (*seen, *usual)}.values())
            has_stem = any(not zipf(own) and not self._words.uses[trim(own).lower()] and own.islower() for own in keys)
            return KeyAdvice(
                FALSE_HIT,
                entry,
                (make_change(entry, "matchWholeWords", True), *_adding_keys(entry, kept)),
                evidence,
                not has_stem,
            )
        return None

    def _adding(self, entry: Entry, forms: list[Form]) -> KeyAdvice | None:
        if not forms:
            return None
        said = listed(f"{quoted(form.word)} ({form.relation}, {count(form.uses, 'time')})" for form in forms)
        doubt = "" if forms[0].is_sure else " Take this only if they mean this entry."
        changes = _adding_keys(entry, [form.word for form in forms])
        return KeyAdvice(
            MISSED_FORM, entry, changes, f"The chats say {said}, which no key matches.{doubt}", forms[0].is_sure
        )

    def forms(self, entry: Entry, least: int = 2) -> list[Form]:
        """The sure ones first. A name must be used by itself `least` times."""
        found: dict[str, Form] = {}
        for form in (*self._inflections(entry), *self._names(entry, least)):
            word = form.word.lower()
            is_new = word not in found and not self._is_claimed(word, entry)
            if form.uses and is_new and not self._is_matched(entry, form.word):
                found[word] = form
        return sorted(found.values(), key=lambda form: (not form.is_sure, -form.uses))

    def _is_claimed(self, word: str, entry: Entry) -> bool:
        return bool(self._owners.get(word.lower(), set()) - {entry})

    def _is_matched(self, entry: Entry, word: str) -> bool:
        return any(term.test(Segment(word)) != NO for _, term in self._context.keys_of(entry))

    def _inflections(self, entry: Entry) -> Iterator[Form]:
        uses, language = self._words.uses, self.language
        for key in plain_keys(entry):
            lower, of_key = key.lower(), quoted(key, 30)
            if language == ENGLISH and len(parts := words_in(key)) == 2 and key.isascii():
                yield Form(
                    parts[0] + parts[1].lower(),
                    f"{of_key} as one word",
                    uses["".join(parts).lower()] * (uses["".join(parts).lower()] >= 2),
                    zipf("".join(parts)) < EVERYDAY,
                )
            if not key.isalpha() or len(key) < 3:
                continue
            longer = [
                word for word in self._by_start.get(lower[:3], ()) if word.startswith(lower[:-1]) and word != lower
            ]
            if language == GERMAN and len(key) >= 5:
                forms = (word for word in longer if word[len(key) :] in _GERMAN_ENDINGS and word.startswith(lower))
                yield from (
                    Form(key + word[len(key) :], f"a form of {of_key}", uses[word], False)
                    for word in forms
                    if stem(word, GERMAN) == stem(key, GERMAN)
                )
            if language != ENGLISH or (not longer and not any(uses[form] for form in plurals(lower))):
                continue
            is_name = self._is_name(entry, key)
            for form in plurals(key):
                times = self._words.capitals(form).total if is_name and zipf(form) else uses[form.lower()]
                yield Form(form, "its plural", times, True)
            for word in longer:
                spelled = key[0] + word[1:]
                if (
                    _is_name_like(key)
                    and word.removeprefix(lower) in _OF_A_PLACE
                    and zipf(word) < ORDINARY
                    and len(key) > 4
                ):
                    yield Form(spelled, f"from {of_key}", self._words.capitals(spelled).total, True)
                elif not is_name and lower in plurals(word) and zipf(word) < EVERYDAY:
                    yield Form(spelled, "its singular", uses[word], True)
                elif not is_name and uses[word] >= 3 and zipf(word) < EVERYDAY and word.endswith(_SAME_SENSE):
                    yield Form(spelled, f"from {of_key}", uses[word] * (stem(word) == stem(lower)), False)

    def _names(self, entry: Entry, least: int) -> Iterator[Form]:
        if self.language == GERMAN:
            return
        spelled = [name for name in (*plain_keys(entry), entry.comment) if len(name) < 60]
        names = [words_in(name) for name in spelled]
        own = {word for name in names for word in name}
        middle = {word for name in names for word in name[1:-1] if name[0].lower() not in {*TITLES, "the"}}
        for whole, name in zip(spelled, names, strict=True):
            # A lower-case key says nothing of which of its words are names, so the chats decide.
            parts = [word.capitalize() for word in name if word.lower() not in TITLES and len(word) > 2]
            for word in dict.fromkeys(parts[:1] + parts[-1:]):
                for form in (word, *plurals(word)[-1:]) if not self._is_claimed(word, entry) else ():
                    if found := self._as_a_name(entry, form, f"from {quoted(whole, 30)}", own, least):
                        yield found._replace(
                            is_sure=found.is_sure and word not in middle and (word in name or zipf(word) < ORDINARY)
                        )
        for nickname in nicknames_in(entry.content):
            if " " not in nickname and (
                found := self._as_a_name(entry, nickname, "a name that its text gives", own, 1)
            ):
                yield found
            elif " " in nickname:
                times = sum(times for (_, run), times in self._words.runs.items() if nickname in run)
                yield Form(nickname, "a name that its text gives", times, True)
        for key in filter(_is_name_like, plain_keys(entry)):
            for short in (key[:end] for end in range(3, len(key) - 1)):
                if found := self._as_a_name(entry, short, f"short for {quoted(key, 30)}", own, least + 1):
                    yield found._replace(is_sure=found.is_sure and short in words_in(entry.content))

    def _as_a_name(self, entry: Entry, word: str, relation: str, own: set[str], least: int) -> Form | None:
        """None unless the chats use it as a name by itself."""
        capitals, in_lower_case = self._words.capitals(word), self._words.told[word.lower()]
        # "Sir Henry" is the name by itself, but that may be the key.
        missed = sum(times for said, times in capitals.alone.items() if not self._is_matched(entry, said))
        if missed < least or word.lower() in TITLES or in_lower_case > capitals.total:
            return None
        known = {name.lower() for name in own}
        strangers = sum(
            times for other, times in (capitals.before + capitals.after).items() if other.lower() not in known
        )
        # Now and then "the City" stands for the Emerald City, but as a key it would catch every city.
        is_a_noun = zipf(word) >= EVERYDAY and not capitals.is_name and missed < 0.5 * capitals.total
        is_sure = strangers <= 0.25 * capitals.total and in_lower_case <= 0.25 * self._words.uses[word.lower()]
        return Form(word, relation, missed, is_sure and not is_a_noun)


def _adding_keys(entry: Entry, keys: Sequence[str]) -> tuple[Change, ...]:
    new = [key for key in dict.fromkeys(keys) if key not in entry.keys]
    return (make_change(entry, "key", [*entry.keys, *new]),) if new else ()


def _is_meant(key: str, longer: str) -> bool:
    """A form of the key, or a compound of it with another word."""
    rest = (
        longer.removeprefix(key).removeprefix("s")
        if longer.startswith(key)
        else longer.removesuffix("s").removesuffix(key)
    )
    is_compound = len(key) > 3 and 3 < len(rest) < len(longer) - 2 and zipf(rest) >= ORDINARY
    return longer in plurals(key) or stem(longer) == stem(key) or is_compound


def _everyday_holders(key: str) -> list[str]:
    """The everyday words that hold a key, if between them they are commoner than it is."""
    holders = (
        [word for word in everyday_words() if key in word and word != key and not _is_meant(key, word)]
        if len(key) < 6
        else []
    )
    return holders if sum(10 ** zipf(word) for word in holders) > 10 ** zipf(key) else []
