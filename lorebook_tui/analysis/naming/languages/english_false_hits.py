"""English keys that hit what was not meant."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.across.usage import HIT, INSIDE
from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import FALSE_HIT, KeyAdvice, adding_keys, replacing_key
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

# A word from this Zipf value on is in most talk, and one from the second in nearly every message.
_CONSTANTLY, _ALWAYS = 4.7, 6.0
_SELDOM = 0.1


class EnglishFalseHits:
    def __init__(self, book: EnglishBook, entry: Entry, keys: list[str]) -> None:
        self._book, self._entry, self._keys = book, entry, keys
        self._sources, self._words, self._usage = book.sources, book.text.words, book.sources.usage
        self._item = book.sources.context.listed[entry]

    def all(self) -> Iterator[KeyAdvice]:
        yield from filter(None, [self._inside_words()])
        if self._entry.selective:
            return
        names = [] if self._item.case_sensitive else list(filter(self._is_name_and_word, self._keys))
        sure = [key for key in names if self._book.is_name(self._entry, key)]
        yield from (self._needing_capitals(keys, keys is sure) for keys in (sure or names,) if keys)
        speakers = {name.lower() for name in (*self._book.text.speakers, self._sources.context.setup.speaker.name)}
        others = {key.lower(): key for key in self._keys if key not in (sure or names) and key.lower() not in speakers}
        for key in others.values():
            yield from filter(None, [self._name_in_lower_case(key) or self._everyday_word(key)])

    def _name_in_lower_case(self, key: str) -> KeyAdvice | None:
        """The key is "solitude", the entry's text is about Solitude, and the chats use the everyday word."""
        article, _, word = key.lower().rpartition(" ")
        entry, name = self._entry, word.capitalize()
        is_a_name = re.search(rf"\b{re.escape(name)}\b", entry.content[:80]) and word not in words_in(entry.content)
        if article not in ("", "the") or not word.isalpha() or not zipf(word) or not is_a_name or word in SMALL_WORDS:
            return None
        mentions = self._lower_case_uses(key)
        if len(mentions) <= self._words.typed[word] or (self._item.case_sensitive and not key.islower()):
            return None
        kept = [other for other in entry.keys if trim(other).lower() != key.lower()]
        change = make_change(entry, "key", [*kept, rf"/\b{'[Tt]he ' * bool(article)}{name}\b/"])
        evidence = (
            f"Its text is about {quoted(name)}, but the key also fires on the everyday word. Take this if only "
            f"the name should: the new key is a regex that needs the capital."
        )
        return KeyAdvice(FALSE_HIT, entry, (change,), evidence, False, quotes_of(mentions), times=len(mentions))

    def _lower_case_uses(self, key: str) -> list[Mention]:
        return [each for each in self._book.text.of_word(key) if each.found[0].islower() and not each.is_typed]

    def _is_name_and_word(self, key: str) -> bool:
        lower, times = key.lower(), self._words.told[key.lower()]
        if (
            not is_name_like(key)
            or lower in TITLES
            or lower in SMALL_WORDS
            or lower in self._keys
            or zipf(key) < ORDINARY
        ):
            return False
        if self._sources.has_long_chats(self._entry) and times < 2:
            return False
        # Some authors give every key a capital. Then it tells nothing, unless the entry is about that very word.
        is_the_subject = any(key in words_in(name) for name in self._book.subject_of(self._entry))
        is_only_a_name = is_the_subject and not re.search(rf"\b{lower}s?\b", self._entry.content)
        is_used_as_both = times >= 2 and self._words.capitals(key).total >= 2
        is_name = self._book.is_name(self._entry, key)
        return is_used_as_both or (
            (is_name or is_only_a_name or not self._words.uses) and (times > 0 or zipf(key) >= ORDINARY + 0.6)
        )

    def _needing_capitals(self, keys: list[str], is_sure: bool) -> KeyAdvice:
        entry, mentions = self._entry, [each for key in keys for each in self._lower_case_uses(key)]
        changes: tuple[Change, ...] = (make_change(entry, "caseSensitive", True),)
        if any(key[0].islower() for key in self._keys):
            # Case-Sensitive covers all of an entry's keys, and would lose the others at the start of a sentence.
            changes = tuple(replacing_key(entry, key, rf"/\b{key}\b/") for key in keys)
        seen = f"which the chats use {count(len(mentions), 'time')}" if mentions else "which is everyday English"
        doubt = "" if is_sure else f" Take this only if {quoted(keys[0])} is a name."
        evidence = (
            f"{listed(map(quoted, keys))} also fires on {listed(quoted(key.lower()) for key in keys)}, {seen}.{doubt}"
        )
        is_sure = is_sure and (len(mentions) >= 2 or (not self._words.uses and max(map(zipf, keys)) >= EVERYDAY))
        return KeyAdvice(
            FALSE_HIT, entry, changes, evidence, is_sure, quotes_of(mentions), "common_key", times=len(mentions)
        )

    def _everyday_word(self, key: str) -> KeyAdvice | None:
        """A key that is an everyday word, and is not what its entry is about."""
        entry, lower, text = self._entry, key.lower(), self._book.text
        if not key.isalpha() or (self._item.case_sensitive and not key.islower()) or zipf(key) < ORDINARY + 0.5:
            return None
        others = [other for other in entry.keys if trim(other).lower() != lower]
        replies = self._usage.replies_with[entry.book]
        rate = self._usage.of(entry.id)[HIT, key] / replies if replies >= 10 else None
        is_everywhere = lower in SMALL_WORDS and zipf(key) >= _ALWAYS
        is_common = zipf(key) >= _CONSTANTLY and (rate is None or rate >= _SELDOM)
        subject = {stem(word) for name in self._book.subject_of(entry) for word in words_in(name)}
        uses = [each for each in text.of_word(key) if each.found[0].islower() or not is_in_mid_sentence(each)]
        # Where the entry's other keys are near, the word is probably meant.
        terms = [term for other, term in self._sources.context.keys_of(entry) if other in others]
        alone = [
            each for each in uses[:200] if not any(term.test(Segment(text.messages[each.message][1])) for term in terms)
        ]
        is_stray = bool(alone) and self._is_stray(key, subject, alone)
        if not (is_everywhere or is_common or is_stray):
            return None
        finding = "common_key" if is_everywhere or is_common else ""
        share = f", and is in {rate:.0%} of the replies" if rate else ""
        evidence = f"The key {quoted(key)} is an everyday word{share}."
        if others and (is_everywhere or is_stray or (stem(key) not in subject and not self._words.uses)):
            changes = (without_keys(entry, [other for other in entry.keys if other not in others]),)
            evidence += (
                ""
                if is_everywhere
                else " Remove it if these are not about this entry."
                if alone
                else " Remove it, unless that is meant."
            )
            return KeyAdvice(
                FALSE_HIT,
                entry,
                changes,
                evidence,
                is_everywhere,
                quotes_of(alone),
                finding,
                is_everywhere,
                times=len(alone),
            )
        return KeyAdvice(
            FALSE_HIT,
            entry,
            (),
            f"{evidence} Use a longer key, or an Optional Filter.",
            False,
            (),
            finding,
            is_everywhere,
        )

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
                (make_change(entry, "matchWholeWords", True), *adding_keys(entry, kept)),
                evidence,
                not has_stem,
                quotes_of([each for other, _ in wrong[:3] for each in self._book.text.of_word(other)[:1]]),
                "key_inside_word",
                times=times,
            )
        return None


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
