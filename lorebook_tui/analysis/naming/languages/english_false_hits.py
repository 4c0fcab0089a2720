"""English keys that hit what was not meant."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lorebook_tui.analysis.across.usage import HIT, INSIDE
from lorebook_tui.analysis.naming.chat_text import Mention
from lorebook_tui.analysis.naming.language import (
    BORNE_OUT,
    COMMON_KEY,
    KEY_INSIDE_WORD,
    Guesswork,
    KeyAdvice,
    has_a_key,
    misfires,
    plain_keys,
)
from lorebook_tui.analysis.naming.languages.english_book import (
    LONGEST_NAME,
    EnglishBook,
    is_in_mid_sentence,
    is_name_like,
    is_rare,
    opening_name,
)
from lorebook_tui.analysis.naming.languages.english_words import (
    ORDINARY,
    SMALL_WORDS,
    everyday_words,
    plurals,
    zipf,
)
from lorebook_tui.analysis.naming.words import OPENING_OF_A_TEXT, TITLES, stem, words_in
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.key_changes import adding_keys, bounded_key, replacing_keys
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import count, listed, quoted

# Zipf values. A word from the first on is likely to turn up in a chat, one from the second is in most talk, and one
# from the third is in nearly every message.
_FAMILIAR, _CONSTANTLY, _ALWAYS = 3.5, 4.7, 6.0
# From this Zipf value on, as for "scar", a word is used of much else than its entry.
_OF_MANY_SENSES = 3.8
# A key that is in a smaller share of the replies does little harm. Fewer replies say little about its share.
_SELDOM, _REPLIES_FOR_A_RATE = 0.1, 10
# In letters: each half of a compound has at least the first, and a key of the second hides in no everyday word.
_SHORTEST_HALF, _TOO_LONG_TO_HIDE = 4, 6
_MOST_USES_READ, _MOST_EXAMPLES = 200, 3


class EnglishFalseHits:
    def __init__(self, book: EnglishBook, entry: Entry, keys: list[str]) -> None:
        self._book, self._entry, self._keys = book, entry, keys
        self._sources, self._words, self._usage = book.sources, book.text.words, book.sources.usage
        self._item = book.sources.context.listed[entry]

    def all(self) -> Iterator[KeyAdvice]:
        if inside := self._inside_words():
            yield inside
        if self._entry.selective:
            return
        names = [] if self._item.case_sensitive else list(filter(self._is_name_and_word, self._keys))
        sure_names = [key for key in names if self._book.is_name(self._entry, key)]
        if names := sure_names or names:
            yield self._needing_capitals(names, are_names=bool(sure_names))
        speakers = (*self._book.text.speakers, self._sources.context.setup.speaker.name)
        judged = {name.lower() for name in (*names, *speakers)}
        words = [key for key in self._keys if key.lower() not in judged and self._is_an_ordinary_word(key)]
        everyday = self._everyday_words(list({key.lower(): key for key in words}.values()))
        # Hits inside longer words have a cure already, and would be counted as the key's removal's.
        yield from (each for each in everyday if each.finding or not inside)

    def _is_name_and_word(self, key: str) -> bool:
        """Whether the key is written as a name, as "Rose" is, and is an ordinary word too."""
        lower, times = key.lower(), self._words.told[key.lower()]
        if not is_name_like(key) or zipf(key) < ORDINARY or lower in TITLES | SMALL_WORDS or lower in self._keys:
            return False
        if self._sources.has_long_chats(self._entry) and times < BORNE_OUT:
            return False
        # Some authors give every key a capital. Then it tells nothing, unless the entry is about that very word.
        is_the_subject = any(key in words_in(name) for name in self._book.subject_of(self._entry))
        is_only_a_name = is_the_subject and not re.search(rf"\b{lower}s?\b", self._entry.content)
        may_be_a_name = self._book.is_name(self._entry, key) or is_only_a_name or not self._words.uses
        return may_be_a_name and (times > 0 or zipf(key) >= _FAMILIAR)

    def _needing_capitals(self, keys: list[str], *, are_names: bool) -> KeyAdvice:
        entry, mentions = self._entry, [each for key in keys for each in self._book.text.in_lower_case(key)]
        change = make_change(entry, "caseSensitive", True)
        if any(key not in keys and key.swapcase() != key for key in plain_keys(entry)):
            # Case-Sensitive covers all of an entry's keys.
            change = replacing_keys(entry, keys, *map(self._with_its_capital, keys))
        seen = f"which the replies use {count(len(mentions), 'time')}" if mentions else "which is everyday English"
        evidence = f"{listed(map(quoted, keys))} also fires on {listed(quoted(key.lower()) for key in keys)}, {seen}."
        if not are_names:
            evidence += f" Take this only if {quoted(keys[0])} is a name."
        guesswork = Guesswork.OF_A_NAME if are_names else Guesswork.OF_A_WORD
        return KeyAdvice(
            entry, (change,), evidence, guesswork=guesswork, keys=keys, mentions=mentions, finding=COMMON_KEY
        )

    def _with_its_capital(self, key: str) -> str:
        article, _, word = key.rpartition(" ")
        return bounded_key(("[Tt]he " if article else "") + word.capitalize(), is_open_ended=not self._item.whole_words)

    def _is_an_ordinary_word(self, key: str) -> bool:
        article, _, word = key.lower().rpartition(" ")
        fires_in_lower_case = key.islower() or not self._item.case_sensitive
        if not (article in ("", "the") and word.isalpha() and fires_in_lower_case):
            return False
        return zipf(word) >= ORDINARY or (zipf(word) > 0 and self._is_written_as_a_name(key))

    def _everyday_words(self, keys: list[str]) -> Iterator[KeyAdvice]:
        """One step takes all of an entry's everyday keys, since each hides the others' false hits."""
        uses, shares = {}, []
        # An entry called "Swords" is meant to fire on "sword". One called "Limitless" may not be meant by "blue".
        names = (self._entry.comment or " ".join(self._keys[:1]), opening_name(self._entry))
        subject = {stem(word) for name in names for word in words_in(name)} if keys else set()
        weak = {key.lower() for key in keys if stem(key.rpartition(" ")[2]) not in subject}
        has_better_keys = not weak.issuperset(map(str.lower, self._keys))
        for key in keys:
            alone, replies = self._uses_alone(key, {key.lower(), *weak}), self._usage.replies_with[self._entry.book]
            rate = self._usage.of(self._entry.id)[HIT, key] / replies if replies >= _REPLIES_FOR_A_RATE else None
            share = (
                f"The key {quoted(key)} is an everyday word{f', and is in {rate:.0%} of the replies' if rate else ''}."
            )
            if key.lower() in SMALL_WORDS and zipf(key) >= _ALWAYS:
                advice = self._narrowing({key: alone}, share)
                guesswork = Guesswork.OF_A_NAME if self._new_keys([key]) else Guesswork.NONE
                yield replace(advice, guesswork=guesswork, finding=COMMON_KEY, is_problem=True)
            elif zipf(key) >= _CONSTANTLY and (rate is None or rate >= _SELDOM):
                uses[key] = alone
                shares.append(share)
            elif alone and (
                self._is_written_as_a_name(key) or (has_better_keys and key.lower() in weak and self._may_stray(key))
            ):
                uses[key] = alone
        if uses:
            fired = listed(quoted(key) for key, alone in uses.items() if alone)
            evidence = " ".join(shares[:_MOST_EXAMPLES]) or f"Everyday words alone fired this entry: {fired}."
            yield replace(self._narrowing(uses, evidence), finding=COMMON_KEY if shares else "")

    def _may_stray(self, key: str) -> bool:
        """A word that the entry's text begins by using, as "tavern" for an inn, says what the entry is."""
        has_a_name = any(
            is_rare(word) for other in self._keys for word in words_in(other) if len(word) >= _SHORTEST_HALF
        )
        is_what_it_is = key.lower() in words_in(self._entry.content[:LONGEST_NAME])
        return not is_what_it_is and (has_a_name or zipf(key.rpartition(" ")[2]) >= _OF_MANY_SENSES)

    def _narrowing(self, uses: dict[str, list[Mention]], evidence: str) -> KeyAdvice:
        spellings = [key for key in self._keys if key.lower() in map(str.lower, uses)]
        new = self._new_keys(list(uses))
        if new:
            evidence += " Take this if only the name should fire it: the new key is a regex that needs the capital."
        elif not SMALL_WORDS.issuperset(map(str.lower, uses)):
            evidence += " Take this unless the word means this entry."
        mentions = [each for key in uses for each in uses[key] if each.is_lower_case or not self._new_keys([key])]
        change = replacing_keys(self._entry, spellings, *new)
        guesswork = Guesswork.OF_AN_INSTANCE if any(map(self._is_an_instance, uses)) else Guesswork.OF_A_WORD
        return KeyAdvice(self._entry, (change,), evidence, guesswork=guesswork, keys=spellings, mentions=mentions)

    def _is_an_instance(self, key: str) -> bool:
        """Whether the entry is on a topic, such as drinks, and its text speaks of the key as one of those things."""
        is_of_a_topic = all(map(zipf, words_in(self._entry.comment)))
        return is_of_a_topic and stem(key) in map(stem, words_in(self._entry.content[:OPENING_OF_A_TEXT]))

    def _new_keys(self, keys: list[str]) -> list[str]:
        """A word that may be a name keeps its capital form, and so does an entry's last key."""
        are_all = all(trim(key).lower() in map(str.lower, keys) for key in self._entry.keys)
        return [self._with_its_capital(key) for key in keys if are_all or self._is_written_as_a_name(key)]

    def _is_written_as_a_name(self, key: str) -> bool:
        word, own = key.lower().rpartition(" ")[2], words_in(self._entry.content)
        is_named = word.capitalize() in own or word.upper() in own or self._words.capitals(word.capitalize()).total > 0
        return is_named and word not in own and word not in SMALL_WORDS

    def _uses_alone(self, key: str, weak: set[str]) -> list[Mention]:
        """A word's uses in messages that have none of the entry's better keys. Near those, it is probably meant."""
        text = self._book.text
        if not self._words.uses[key.lower().rpartition(" ")[2]]:
            return []
        uses = text.in_lower_case(key) if self._is_written_as_a_name(key) else text.of_word(key)
        uses = [each for each in uses if each.is_lower_case or not is_in_mid_sentence(each)][:_MOST_USES_READ]
        terms = [term for other, term in self._sources.context.keys_of(self._entry) if trim(other).lower() not in weak]
        return [each for each in uses if not has_a_key(text.messages[each.message][1], terms)]

    def _inside_words(self) -> KeyAdvice | None:
        entry = self._entry
        keys = [key for key in entry.keys if trim(key).isalpha() and key.isascii() and not self._item.whole_words]
        for key in keys:
            word, hits = trim(key).lower(), self._usage.of(entry.id)[HIT, key]
            wrong = [
                (other, times)
                for other, times in self._usage.detail(entry.id, INSIDE, key)
                if not _is_meant(word, other.lower())
            ]
            if self._is_cut_short(word):
                wrong = [(other, times) for other, times in wrong if not other.lower().startswith(word)]
            times = sum(times for _, times in wrong)
            if misfires(times, hits):
                inside = listed((quoted(other) for other, _ in wrong), _MOST_EXAMPLES)
                evidence = f"{quoted(key)} was inside {inside} in {times:,} of the {hits:,} replies that it fired."
            elif not self._sources.has_long_chats(entry) and (holders := _everyday_holders(word)[:_MOST_EXAMPLES]):
                evidence = f"{quoted(key)} also fires inside everyday words, such as {listed(map(quoted, holders))}."
            else:
                continue
            # A key such as "necromanc" is cut short, and is there to match inside words.
            has_stem = any(not zipf(own) and not self._words.uses[trim(own).lower()] and own.islower() for own in keys)
            meant = self._rightly_caught(keys)
            changes = (make_change(entry, "matchWholeWords", True), *adding_keys(entry, meant))
            # That "kingdom" is meant by "king" and "thinking" is not is a guess.
            has_compounds = not {form for own in keys for form in plurals(trim(own).lower())} >= set(
                map(str.lower, meant)
            )
            guesswork = Guesswork.OF_A_NAME if has_stem or has_compounds else Guesswork.NONE
            mentions = [each for other, _ in wrong[:_MOST_EXAMPLES] for each in self._book.text.of_word(other)]
            return KeyAdvice(entry, changes, evidence, guesswork=guesswork, mentions=mentions, finding=KEY_INSIDE_WORD)
        return None

    def _is_cut_short(self, key: str) -> bool:
        """Whether a key is no word itself, and only begins one of the entry's title, as "necro" does."""
        title = words_in(self._entry.comment.lower())
        return is_rare(key) and key not in title and any(word.startswith(key) for word in title)

    def _rightly_caught(self, keys: list[str]) -> list[str]:
        """The longer words that these keys are meant to match. With Whole Words on, they need keys of their own."""
        words = (self._words.told + self._words.typed).most_common()
        inside = (
            (key, word) for key in (trim(key).lower() for key in keys) for word, _ in words if key in word.lower()
        )
        meant = (word for key, word in inside if word.lower() != key and _is_meant(key, word.lower()))
        seen = [word for word in meant if self._sources.is_matched(self._entry, word)]
        usual = (form for key in map(trim, keys) for form in self._book.plurals_of(key) if key in form)
        return list({form.lower(): form for form in (*seen, *usual)}.values())


def _is_meant(key: str, longer: str) -> bool:
    """Whether a longer word is a form of the key, or a compound of it. "Thinking" has no king once it is stemmed."""
    rest = (
        longer.removeprefix(key).removeprefix("s")
        if longer.startswith(key)
        else longer.removesuffix("s").removesuffix(key)
    )
    is_compound = min(len(key), len(rest)) >= _SHORTEST_HALF and key not in rest and zipf(rest) >= ORDINARY
    return longer in plurals(key) or stem(longer) == stem(key) or (is_compound and stem(key) in stem(longer))


def _everyday_holders(key: str) -> list[str]:
    """The everyday words that hold a key, if between them they are commoner than it is."""
    words = everyday_words() if len(key) < _TOO_LONG_TO_HIDE else ()
    holders = [word for word in words if key in word and word != key and not _is_meant(key, word)]
    return holders if sum(10 ** zipf(word) for word in holders) > 10 ** zipf(key) else []
