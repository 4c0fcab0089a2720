"""Findings about entries' keys."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.across.usage import HIT, INSIDE
from lorebook_tui.analysis.explain.pitfalls import keys_joined_in, with_keys_split
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.findings.review import Review, in_book, of_entry
from lorebook_tui.analysis.what_if.changes import make_change, without_keys
from lorebook_tui.analysis.what_if.everyday_words import EVERYDAY_WORDS
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.text.terms import RegexTerm

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\xa0\u2009\u202f\u3000", "''\"\"    ", "\u200b\u2060\ufeff")
_ENDINGS = ("s", "es", "d", "ed", "ing")
# A key's share of the replies: from here on it is common whatever it is, and below here it is not.
_USUALLY, _SELDOM = 0.5, 0.1


def _plain_keys(entry: Entry) -> list[str]:
    return [key for key in dict.fromkeys(entry.keys) if trim(key) and not (key[0] == "/" and looks_like_regex(key))]


@in_book("bad_regex", 20, "Broken regular expression", "Mend the pattern in Primary Keywords or Optional Filter.")
def _bad_regexes(review: Review) -> Iterator[Finding]:
    for item in review.enabled:
        entry, text = item.entry, review.context.text_of(item.entry)
        bad = []
        for key, term in zip((*entry.keys, *entry.secondary_keys), (*text.primary, *text.secondary), strict=True):
            if "/" in key and (why := review.context.index.regex_problem(key)):
                bad.append(f"{quoted(key)} is taken as plain text ({why})")
            elif isinstance(term, RegexTerm) and term.pattern.timed_out:
                bad.append(f"{quoted(key)} runs too long and could freeze SillyTavern")
        if bad:
            yield of_entry(entry, f": the key {listed(bad)}. Mend the pattern.")


@in_book("blank_key", 30, "Blank key", "Remove it from Primary Keywords or Optional Filter.")
def _blank_keys(review: Review) -> Iterator[Finding]:
    for item in review.enabled:
        keys = (*item.entry.keys, *item.entry.secondary_keys)
        if any(key and not trim(key) for key in keys):
            yield of_entry(item.entry, " has a key of only spaces, which matches any text. Remove that key.")
        elif "" in keys and any(item.entry.keys):
            yield of_entry(
                item.entry, " has an empty key, which never matches. Remove it, or fill it in.", is_problem=False
            )


@in_book("no_keys", 40, "No keys", "Give each Primary Keywords, make it Constant, or switch it off.")
def _no_keys(review: Review) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        if not any(entry.keys) and not review.can_be_searched(entry):
            advice = "Give it Primary Keywords, make it Constant, or switch it off."
            yield of_entry(entry, f" has content but no key, so it is never sent. {advice}")


@in_book("vectors_off", 460, "Vectorized, with no keys", "Turn on Vector Storage for World Info, or add keys.")
def _vectors_off(review: Review) -> Iterator[Finding]:
    for entry in (
        item.entry for item in review.keyed if review.install.settings.exists and not review.setup.vector_search
    ):
        if entry.vectorized and not any(entry.keys):
            text = " has no key, and cannot be found by similarity while Vector Storage is off for World Info."
            yield of_entry(entry, text, is_problem=False)


@in_book("joined_keys", 55, "Several keys in one", "Separate Primary Keywords with plain commas.")
def _joined_keys(review: Review) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        for name, keys in (("key", entry.keys), ("keysecondary", entry.secondary_keys)):
            if joined := list(filter(keys_joined_in, keys)):
                text = f": {quoted(joined[0])} is stored as one key of its {ENTRY_FIELDS[name].label}. Split it."
                # A semicolon, or a comma and a space, may be part of a phrase.
                is_problem = any(re.search(r"[，、；]|,\S", key) for key in joined)
                yield of_entry(entry, text, is_problem=is_problem, fix=with_keys_split(entry, name, keys))


@in_book("key_inside_word", 400, "Key hits inside longer words", "Set Whole Words to Yes.")
def _keys_inside_words(review: Review) -> Iterator[Finding]:
    for item in review.keyed:
        entry = item.entry
        for key, hits in review.usage.detail(entry.id, HIT) if entry.id in review.usage.figures else ():
            # A plural is what the author meant.
            meant = {trim(key).casefold() + ending for ending in _ENDINGS}
            words = [pair for pair in review.usage.detail(entry.id, INSIDE, key) if pair[0].casefold() not in meant]
            if (inside := sum(times for _, times in words)) > hits / 2:
                text = (
                    f": {inside:,} of the {count(hits, 'hit')} of {quoted(key)} were inside "
                    f"{listed((quoted(word) for word, _ in words), 3)}."
                )
                if item.whole_words or " " in trim(key):
                    yield of_entry(entry, f"{text} Whole Words cannot stop that; use a longer key.", is_problem=False)
                else:
                    fix = make_change(entry, "matchWholeWords", True)
                    yield of_entry(entry, f"{text} Set Whole Words to Yes.", is_problem=False, fix=fix)


@in_book("common_key", 410, "Everyday word as a key", "Use longer Primary Keywords, or add an Optional Filter.")
def _common_keys(review: Review) -> Iterator[Finding]:
    names = {setup_name.casefold() for setup_name in (review.setup.speaker.name, review.setup.persona.name)}
    for item in review.keyed:
        entry, replies = item.entry, review.measured_replies(item.entry.book)
        common = {}
        for key in _plain_keys(entry):
            word = trim(key) if item.case_sensitive else trim(key).lower()
            is_short = len(word) <= 2 and word.isascii() and word.isalpha()
            is_everyday = (is_short or word in EVERYDAY_WORDS) and not entry.selective
            rate = review.usage.of(entry.id)[HIT, key] / replies if replies else None
            if word.casefold() not in names and (
                is_everyday if rate is None else rate >= (_SELDOM if is_everyday else _USUALLY)
            ):
                common[key] = quoted(key) + (f" (in {rate:.0%} of replies)" if rate else "")
        if common:
            text = (
                f" fires on {listed(common.values())}, which ordinary talk is full of. Use a longer key, or an "
                f"Optional Filter."
            )
            yield of_entry(
                entry,
                text,
                is_problem=False,
                fix=without_keys(entry, common) if set(entry.keys) - set(common) else None,
            )


@in_book("lookalike_key", 420, "Key with a lookalike character", "Add the plainly typed form to Primary Keywords.")
def _lookalike_keys(review: Review) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        plain = {
            key: key.translate(_LOOKALIKES) for key in entry.keys if not key.isascii() and not looks_like_regex(key)
        }
        if odd := [key for key, typed in plain.items() if trim(typed) != trim(key) and typed not in entry.keys]:
            text = (
                f": {listed(map(quoted, odd))} has curly quotes or odd spaces, which typed text will not match. "
                "Add the plain form to Primary Keywords."
            )
            yield of_entry(
                entry, text, is_problem=False, fix=make_change(entry, "key", [*entry.keys, *map(plain.get, odd)])
            )


@in_book(
    "shared_key", 500, "Key shared by several entries", "If only one should be sent, give them an Inclusion Group."
)
def _shared_keys(review: Review) -> Iterator[Finding]:
    sharing: dict[str, list[PreparedEntry]] = {}
    for item in review.keyed:
        # A filter already tells these apart.
        if not item.entry.selective and not (item.entry.character_filter and any(item.entry.character_filter[:2])):
            for key in {trim(key).lower(): None for key in item.entry.keys if trim(key)}:
                sharing.setdefault(key, []).append(item)
    by_entries: dict[tuple[PreparedEntry, ...], list[str]] = {}
    for key, items in sharing.items():
        if len(items) > 1 and not set(items[0].groups).intersection(*(item.groups for item in items)):
            by_entries.setdefault(tuple(items), []).append(key)
    for (first, *others), keys in by_entries.items():
        text = (
            f" shares {listed(map(quoted, keys), 3)} with "
            f"{listed((quoted(item.entry.name) for item in others), 3)}, so "
            "they are sent together. If only one should be, give them an Inclusion Group."
        )
        yield of_entry(first.entry, text, is_problem=False)
