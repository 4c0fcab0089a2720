"""Findings about entries' keys."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.across.usage import HIT
from lorebook_tui.analysis.advice.key_advice import FALSE_HIT, plain_keys
from lorebook_tui.analysis.advice.language import ENGLISH, zipf
from lorebook_tui.analysis.explain.pitfalls import keys_joined_in, with_keys_split
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.findings.review import Review, in_book, of_entry
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import ENTRY_FIELDS
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.text.terms import RegexTerm

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\xa0\u2009\u202f\u3000", "''\"\"    ", "\u200b\u2060\ufeff")
# A word is common from this Zipf value on, unless it is in less than this share of the replies.
_CONSTANTLY, _SELDOM = 4.7, 0.1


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


def _advised(review: Review, first_change: str) -> Iterator[Finding]:
    for advice in review.key_advice:
        fix, *also = advice.changes
        if fix.name == first_change and (advice.is_sure or advice.kind == FALSE_HIT):
            yield of_entry(advice.entry, f": {advice.evidence}", is_problem=False, fix=fix)._replace(also=tuple(also))


@in_book("key_inside_word", 400, "Key hits inside longer words", "Set Whole Words to Yes.")
def _keys_inside_words(review: Review) -> Iterator[Finding]:
    return _advised(review, "matchWholeWords")


@in_book("missed_form", 405, "Named in the chats, but missed", "Add that form to Primary Keywords.")
def _missed_forms(review: Review) -> Iterator[Finding]:
    return _advised(review, "key")


@in_book("common_key", 410, "Everyday word as a key", "Make a name Case-Sensitive; else add an Optional Filter.")
def _common_keys(review: Review) -> Iterator[Finding]:
    yield from _advised(review, "caseSensitive")
    names = {setup_name.casefold() for setup_name in (review.setup.speaker.name, review.setup.persona.name)}
    advised = {advice.entry for advice in review.key_advice if advice.kind == FALSE_HIT}
    for item in review.keyed:
        entry, replies, common = item.entry, review.measured_replies(item.entry.book), []
        for key in plain_keys(entry) if entry not in advised else ():
            is_plain_word = key.isalpha() and not entry.selective and (key.islower() or not item.case_sensitive)
            is_everyday = is_plain_word and review.adviser.language == ENGLISH and zipf(key) >= _CONSTANTLY
            rate = review.usage.of(entry.id)[HIT, key] / replies if replies else None
            if is_everyday and key.casefold() not in names and (rate is None or rate >= _SELDOM):
                common.append(quoted(key) + (f" (in {rate:.0%} of replies)" if rate else ""))
        if common:
            text = (
                f" fires on {listed(common)}, which ordinary talk is full of. Use a longer key, or an Optional Filter."
            )
            yield of_entry(entry, text, is_problem=False)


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
        # Entries with just the same keys are a set on purpose, such as one text in two styles.
        is_a_set = len({frozenset(trim(key).lower() for key in item.entry.keys) for item in items}) == 1
        if not is_a_set and not set(items[0].groups).intersection(*(item.groups for item in items)):
            by_entries.setdefault(tuple(items), []).append(key)
    for (first, *others), keys in by_entries.items():
        text = (
            f" shares {listed(map(quoted, keys), 3)} with "
            f"{listed((quoted(item.entry.name) for item in others), 3)}, so "
            "they are sent together. If only one should be, give them an Inclusion Group."
        )
        yield of_entry(first.entry, text, is_problem=False)
