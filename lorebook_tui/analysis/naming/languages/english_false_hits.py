"""English keys that hit what was not meant."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.across.usage import HIT, INSIDE
from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import COMMON_KEY, KEY_INSIDE_WORD, KeyAdvice, adding_keys, replacing_key
from lorebook_tui.analysis.naming.languages.english_book import (
    EnglishBook,
    is_in_mid_sentence,
    is_name_like,
    is_rare,
    is_used_as_a_noun,
)
from lorebook_tui.analysis.naming.languages.english_words import (
    EVERYDAY,
    ORDINARY,
    SMALL_WORDS,
    everyday_words,
    plurals,
    zipf,
)
from lorebook_tui.analysis.naming.words import TITLES, stem, words_in
from lorebook_tui.analysis.what_if.changes import Change, make_change, without_keys
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.text.terms import Segment

# Zipf values. A word from the first on is likely to turn up in a chat, one from the second is in most talk, and one
# from the third is in nearly every message.
_FAMILIAR, _CONSTANTLY, _ALWAYS = ORDINARY + 0.6, 4.7, 6.0
# A key that is in a smaller share of the replies does little harm. Fewer replies say little about its share.
_SELDOM, _REPLIES_FOR_A_RATE = 0.1, 10


class EnglishFalseHits:
    def __init__(self, book: EnglishBook, entry: Entry, keys: list[str]) -> None:
        self._book, self._entry, self._keys = book, entry, keys
        self._sources, self._words, self._usage = book.sources, book.text.words, book.sources.usage
        self._item = book.sources.context.listed[entry]

    def all(self) -> Iterator[KeyAdvice]:
        if advice := self._inside_words():
            yield advice
        if self._entry.selective:
            return
        names = [] if self._item.case_sensitive else list(filter(self._is_name_and_word, self._keys))
        sure_names = [key for key in names if self._book.is_name(self._entry, key)]
        if names := sure_names or names:
            yield self._needing_capitals(names, are_names=bool(sure_names))
        speakers = {name.lower() for name in (*self._book.text.speakers, self._sources.context.setup.speaker.name)}
        others = {key.lower(): key for key in self._keys if key not in names and key.lower() not in speakers}
        for key in others.values():
            if advice := self._name_in_lower_case(key) or self._everyday_word(key):
                yield advice

    def _name_in_lower_case(self, key: str) -> KeyAdvice | None:
        """The key is "solitude", the entry's text is about Solitude, and the chats use the everyday word."""
        article, _, word = key.lower().rpartition(" ")
        if article not in ("", "the") or not word.isalpha() or not zipf(word) or word in SMALL_WORDS:
            return None
        entry, name = self._entry, word.capitalize()
        if not re.search(rf"\b{name}\b", entry.content[:80]) or word in words_in(entry.content):
            return None
        mentions = self._book.text.in_lower_case(key)
        if len(mentions) <= self._words.typed[word] or (self._item.case_sensitive and not key.islower()):
            return None
        kept = [other for other in entry.keys if trim(other).lower() != key.lower()]
        regex = rf"/\b[Tt]he {name}\b/" if article else rf"/\b{name}\b/"
        evidence = (
            f"Its text is about {quoted(name)}, but the key also fires on the everyday word. "
            "Take this if only the name should: the new key is a regex that needs the capital."
        )
        change = make_change(entry, "key", [*kept, regex])
        return KeyAdvice(entry, (change,), evidence, quotes=quotes_of(mentions), times=len(mentions))

    def _is_name_and_word(self, key: str) -> bool:
        """Whether the key is written as a name, as "Rose" is, and is an ordinary word too."""
        lower, times = key.lower(), self._words.told[key.lower()]
        if not is_name_like(key) or zipf(key) < ORDINARY or lower in TITLES | SMALL_WORDS or lower in self._keys:
            return False
        if self._sources.has_long_chats(self._entry) and times < 2:
            return False
        if times >= 2 and self._words.capitals(key).total >= 2:
            return True
        # Some authors give every key a capital. Then it tells nothing, unless the entry is about that very word.
        is_the_subject = any(key in words_in(name) for name in self._book.subject_of(self._entry))
        is_only_a_name = is_the_subject and not re.search(rf"\b{lower}s?\b", self._entry.content)
        may_be_a_name = self._book.is_name(self._entry, key) or is_only_a_name or not self._words.uses
        return may_be_a_name and (times > 0 or zipf(key) >= _FAMILIAR)

    def _needing_capitals(self, keys: list[str], *, are_names: bool) -> KeyAdvice:
        entry, mentions = self._entry, [each for key in keys for each in self._book.text.in_lower_case(key)]
        changes: tuple[Change, ...] = (make_change(entry, "caseSensitive", True),)
        if any(key[0].islower() for key in self._keys):
            # Case-Sensitive covers all of an entry's keys, and would lose the others at the start of a sentence.
            changes = tuple(replacing_key(entry, key, rf"/\b{key}\b/") for key in keys)
        seen = f"which the chats use {count(len(mentions), 'time')}" if mentions else "which is everyday English"
        evidence = f"{listed(map(quoted, keys))} also fires on {listed(quoted(key.lower()) for key in keys)}, {seen}."
        if not are_names:
            evidence += f" Take this only if {quoted(keys[0])} is a name."
        does_harm = len(mentions) >= 2 or (not self._words.uses and max(map(zipf, keys)) >= EVERYDAY)
        return KeyAdvice(
            entry, changes, evidence, is_sure=are_names and does_harm, quotes=quotes_of(mentions),
            times=len(mentions), finding=COMMON_KEY,
        )  # fmt: skip

    def _everyday_word(self, key: str) -> KeyAdvice | None:
        """A key that is an everyday word, and is not what its entry is about."""
        entry, lower = self._entry, key.lower()
        if not key.isalpha() or (self._item.case_sensitive and not key.islower()) or zipf(key) < ORDINARY + 0.5:
            return None
        others = [other for other in entry.keys if trim(other).lower() != lower]
        replies = self._usage.replies_with[entry.book]
        rate = self._usage.of(entry.id)[HIT, key] / replies if replies >= _REPLIES_FOR_A_RATE else None
        is_everywhere = lower in SMALL_WORDS and zipf(key) >= _ALWAYS
        is_common = is_everywhere or (zipf(key) >= _CONSTANTLY and (rate is None or rate >= _SELDOM))
        subject = {stem(word) for name in self._book.subject_of(entry) for word in words_in(name)}
        alone = self._uses_without(key, others)
        is_stray = bool(alone) and self._is_stray(key, subject, alone)
        if not (is_common or is_stray):
            return None
        finding = COMMON_KEY if is_common else ""
        share = f", and is in {rate:.0%} of the replies" if rate else ""
        evidence = f"The key {quoted(key)} is an everyday word{share}."
        can_go = is_everywhere or is_stray or (stem(key) not in subject and not self._words.uses)
        if not (others and can_go):
            evidence += " Use a longer key, or an Optional Filter."
            return KeyAdvice(entry, (), evidence, finding=finding, is_problem=is_everywhere)
        if not is_everywhere:
            evidence += (
                " Remove it if these are not about this entry." if alone else " Remove it, unless that is meant."
            )
        change = without_keys(entry, [other for other in entry.keys if other not in others])
        return KeyAdvice(
            entry, (change,), evidence, is_sure=is_everywhere, quotes=quotes_of(alone), times=len(alone),
            finding=finding, is_problem=is_everywhere,
        )  # fmt: skip

    def _uses_without(self, key: str, others: list[str]) -> list[Mention]:
        """A word's uses in messages that have none of the entry's other keys. Near those, it is probably meant."""
        text = self._book.text
        uses = [each for each in text.of_word(key) if each.is_lower_case or not is_in_mid_sentence(each)]
        terms = [term for other, term in self._sources.context.keys_of(self._entry) if other in others]
        return [
            each for each in uses[:200] if not any(term.test(Segment(text.messages[each.message][1])) for term in terms)
        ]

    def _is_stray(self, key: str, subject: set[str], alone: list[Mention]) -> bool:
        """Whether the chats seem to use the word in its everyday sense, and not for the entry."""
        is_no_noun = sum(map(is_used_as_a_noun, alone)) < 0.5 * len(alone)
        if stem(key) in subject and (len(subject) == 1 or not is_no_noun):
            return False
        # With long chats, a noun that is a key is mostly meant. One chat's few uses are worth a look.
        has_a_name = any(
            is_rare(word) for other in (*self._keys, *subject) for word in words_in(other) if len(word) > 3
        )
        return (has_a_name and not self._sources.has_long_chats(self._entry)) or (
            is_no_noun and zipf(key) >= EVERYDAY - 0.3
        )

    def _inside_words(self) -> KeyAdvice | None:
        entry = self._entry
        if self._item.whole_words:
            return None
        keys = [key for key in entry.keys if trim(key).isalpha() and key.isascii()]
        for key in keys:
            word, hits = trim(key).lower(), self._usage.of(entry.id)[HIT, key]
            wrong = [pair for pair in self._usage.detail(entry.id, INSIDE, key) if not _is_meant(word, pair[0].lower())]
            times = sum(times for _, times in wrong)
            if times >= max(2, 0.1 * hits):
                inside = listed((quoted(other) for other, _ in wrong), 3)
                evidence = f"{times:,} of the {count(hits, 'hit')} of {quoted(key)} were inside {inside}."
            elif not self._sources.has_long_chats(entry) and (holders := _everyday_holders(word)):
                evidence = (
                    f"{quoted(key)} also fires inside everyday words, such as {listed(map(quoted, holders[:3]))}."
                )
            else:
                continue
            # A key such as "necromanc" is a stem, and is there to match inside words.
            has_stem = any(not zipf(own) and not self._words.uses[trim(own).lower()] and own.islower() for own in keys)
            changes = (make_change(entry, "matchWholeWords", True), *adding_keys(entry, self._rightly_caught(keys)))
            quotes = quotes_of([each for other, _ in wrong[:3] for each in self._book.text.of_word(other)[:1]])
            return KeyAdvice(
                entry, changes, evidence, is_sure=not has_stem, quotes=quotes, times=times, finding=KEY_INSIDE_WORD
            )
        return None

    def _rightly_caught(self, keys: list[str]) -> list[str]:
        """The longer words that these keys are meant to match. With Whole Words on, they need keys of their own."""
        seen = (
            longer
            for key in keys
            for longer, _ in self._usage.detail(self._entry.id, INSIDE, key)
            if _is_meant(trim(key).lower(), longer.lower())
        )
        uses = self._words.uses
        usual = (form for key in keys for form in plurals(trim(key)) if (uses[form.lower()] if uses else zipf(form)))
        return list({form.lower(): form for form in (*seen, *usual)}.values())


def _is_meant(key: str, longer: str) -> bool:
    """Whether a longer word is a form of the key, or a compound of it with another word."""
    if longer.startswith(key):
        rest = longer.removeprefix(key).removeprefix("s")
    else:
        rest = longer.removesuffix("s").removesuffix(key)
    is_compound = len(key) > 3 and 3 < len(rest) < len(longer) - 2 and zipf(rest) >= ORDINARY
    return longer in plurals(key) or stem(longer) == stem(key) or is_compound


def _everyday_holders(key: str) -> list[str]:
    """The everyday words that hold a key, if between them they are commoner than it is."""
    if len(key) >= 6:
        return []
    holders = [word for word in everyday_words() if key in word and word != key and not _is_meant(key, word)]
    return holders if sum(10 ** zipf(word) for word in holders) > 10 ** zipf(key) else []
