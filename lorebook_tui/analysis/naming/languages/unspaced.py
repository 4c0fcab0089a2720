"""Scripts that have no spaces between words, such as Thai. A short key hits inside longer words there."""

import re
from collections import Counter
from collections.abc import Iterator

from lorebook_tui.analysis.naming.chat_text import Mention
from lorebook_tui.analysis.naming.language import KEY_INSIDE_WORD, Guesswork, KeyAdvice, Language, misfires
from lorebook_tui.analysis.naming.words import common_start, is_most
from lorebook_tui.analysis.what_if.key_changes import Exclusion, LongerWord
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, quoted

# A longer word is listed from this many hits on, and the list is offered if it has this share of a key's hits.
_FEWEST_HITS, _LEAST_SHARE, _MOST_LONGER_WORDS = 3, 0.2, 8
# The letters that a longer word may have on each side of the key.
_MOST_EXTRA_LETTERS = 3


class Unspaced(Language):
    # In letters. A longer key is seldom inside another word.
    longest_short_key = 4

    @property
    def not_looked_for(self) -> str:
        return f"In {self.name}, only short keys that hit inside longer words were looked for."

    def said(self, word: str) -> list[Mention]:
        return list(self.sources.text.mentions(re.escape(word), word))

    def other_names_with(self, entry: Entry, key: str) -> Counter[str]:
        """The names that hold a short key and are not the entry's own, each with its mentions."""
        return Counter()

    def words_around(self, entry: Entry, key: str, hits: list[Mention]) -> Counter[str]:
        """With no list of words, a longer word is what all the hits with the same neighbours have in common."""
        alike: dict[str, list[Mention]] = {}
        for hit in hits:
            alike.setdefault(hit.before[-1:] + key + hit.after[:1], []).append(hit)
        words: Counter[str] = Counter()
        for own in alike.values():
            before = common_start([each.before[: -_MOST_EXTRA_LETTERS - 1 : -1] for each in own])[::-1]
            word = (
                re.split(r"[\0-~]", before)[-1]
                + key
                + re.split(r"[\0-~]", common_start([each.after[:_MOST_EXTRA_LETTERS] for each in own]))[0]
            )
            words[word] += len(own) if word != key else 0
        return words

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        short = (key for key in keys if len(key) <= self.longest_short_key and not re.search(r"[\0-~]", key))
        return filter(None, (self._inside_words(entry, key) for key in short))

    def _inside_words(self, entry: Entry, key: str) -> KeyAdvice | None:
        hits, names = self.said(key), self.other_names_with(entry, key)
        free = [
            each
            for each in hits
            if not any(name in each.before[-len(name) :] + key + each.after[: len(name)] for name in names)
        ]
        longer = [
            pair
            for pair in self.words_around(entry, key, free).most_common(_MOST_LONGER_WORDS)
            if pair[1] >= _FEWEST_HITS
        ]
        is_in_other_names = misfires(names.total(), len(hits))
        if not (is_in_other_names or sum(times for _, times in longer) >= _LEAST_SHARE * len(hits) > 0):
            return None
        words = (
            *(LongerWord(name, times, is_excluded=True) for name, times in names.most_common()),
            *(LongerWord(word, times, is_excluded=not is_in_other_names) for word, times in longer),
        )
        exclusion = Exclusion(entry, key, words)
        inside = listed(f"{quoted(each.word)} ({each.times:,})" for each in words)
        what, guesswork = "Exclude those that mean something else.", Guesswork.OF_A_WORD
        if is_in_other_names:
            what, guesswork = "Those that name other entries are excluded.", Guesswork.NONE
        evidence = f"Of the {count(len(hits), 'hit')} of {quoted(key)}, many are inside {inside}. {what}"
        mentions = [each for word in words if word.is_excluded for each in self.said(word.word)]
        return KeyAdvice(
            entry, exclusion.changes, evidence, guesswork=guesswork, keys=[key], mentions=mentions,
            finding=KEY_INSIDE_WORD,
            is_problem=is_in_other_names and is_most(len(mentions), len(hits)), exclusion=exclusion,
        )  # fmt: skip
