"""Findings about entries' keys."""

import re
from collections.abc import Iterator
from itertools import combinations

from lorebook_tui.analysis.across.usage import BY
from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book
from lorebook_tui.analysis.findings.finding import NOT_CHECKED, Finding, name_beside, of_book, of_entry
from lorebook_tui.analysis.findings.regex_keys import lacks_its_slashes
from lorebook_tui.analysis.naming.language import COMMON_KEY, KEY_INSIDE_WORD, MISSED_FORM, plain_keys
from lorebook_tui.analysis.naming.reading import script_in_words
from lorebook_tui.analysis.naming.words import is_most
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.analysis.what_if.key_changes import (
    ANY_LETTER,
    as_a_word,
    bounded_key,
    keys_joined_in,
    regex_key,
    replacing_keys,
    with_keys_split,
)
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, Logic
from lorebook_tui.models.javascript import looks_like_regex, regex_escape, trim
from lorebook_tui.models.text import about, is_sentence, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.prepared import PreparedEntry

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\xa0\u2009\u202f\u3000", "''\"\"    ", "\u200b\u2060\ufeff")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\ud7af]")
_SHARE_OF_AN_OVERLAP = 0.1
_BOTH = re.compile(r"\s+(?:AND|&&?|\+)\s+")
_EITHER = re.compile(r"\s*\|\|?\s*|\s+OR\s+")


@in_book("other_script", 38, "Keys in another script than the chat", "Add keys in the chat's own language.")
def _keys_in_another_script(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
        keyed = [entry for entry in subject.keyed if entry.book == book.name and any(entry.keys)]
        # A model may keep a name in its own letters.
        silent = (entry for entry in keyed if not subject.usage.of(entry.id)[BY, reasons.KEY])
        lacking = {entry: script for entry in silent if (script := subject.reading.script_that_it_lacks(entry))}
        if lacking and is_most(len(lacking), len(keyed)):
            first, script = next(iter(lacking.items()))
            text = (
                f"The chats are written in {script_in_words(script)}, but {len(lacking):,} of the {len(keyed):,} "
                f"entries with keys in {quoted(book.name)} have none in that script, so those never match: "
                f"{one_line(first.name, 40)} has {listed(map(quoted, first.keys), 3)}. Add to each a key as the chats "
                "would write it."
            )
            yield of_book(book.name, text)


@in_book("blank_key", 30, "Blank key", "Remove it from Primary Keywords or Optional Filter.", leads_to_replies=True)
def _blank_keys(subject: BookCheckInput) -> Iterator[Finding]:
    for item in subject.enabled:
        keys = (*item.entry.keys, *item.entry.secondary_keys)
        if any(key and not trim(key) for key in keys):
            yield of_entry(item.entry, " has a key of only spaces, which matches any text. Remove that key.")
        elif "" in keys and any(item.entry.keys):
            yield of_entry(
                item.entry, " has an empty key, which never matches. Remove it, or fill it in.", is_problem=False
            )


@in_book(
    "no_keys", 40, "No keys", "Give each Primary Keywords, make it Constant, or switch it off.", explains_silence=True
)
def _no_keys(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        if not any(entry.keys) and not subject.can_be_searched(entry):
            advice = "Give it Primary Keywords, make it Constant, or switch it off."
            yield of_entry(entry, f" has content but no key, so it is never sent. {advice}")


@in_book(
    "vectors_off",
    460,
    "Vectorized, with no keys",
    "Turn on Vector Storage for World Info, or add keys.",
    explains_silence=True,
)
def _vectors_off(subject: BookCheckInput) -> Iterator[Finding]:
    if subject.setup.vector_search or not subject.install.settings.exists:
        return
    for entry in subject.keyed:
        if entry.vectorized and not any(entry.keys):
            text = " has no key, and cannot be found by similarity while Vector Storage is off for World Info."
            yield of_entry(entry, text, is_problem=False)


@in_book(
    "joined_keys",
    55,
    "Several keys in one",
    "Separate Primary Keywords with plain commas.",
    explains_silence=True,
    is_fix_clear=True,
)
def _joined_keys(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        for name, keys in (("key", entry.keys), ("keysecondary", entry.secondary_keys)):
            if joined := [key for key in keys if keys_joined_in(key, entry)]:
                text = f": {quoted(joined[0])} is stored as one key of its {ENTRY_FIELDS[name].label}. Split it."
                # A semicolon, or a comma and a space, may be part of a phrase.
                is_problem = any(re.search(r"[，、；]|,\S", key) for key in joined)
                yield of_entry(entry, text, with_keys_split(entry, name, keys), is_problem=is_problem)


@in_book(
    "operator_in_key",
    56,
    "Operator in a key",
    "Use an Optional Filter, a regex or two keys.",
    explains_silence=True,
    is_fix_clear=False,
)
def _operators(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        # "Dungeons & Dragons" is a name, as the entry's own words show.
        own = f"{entry.comment} {entry.content}".lower()
        for key in (key for key in plain_keys(entry) if key.lower() not in own and not is_sentence(key)):
            if not lacks_its_slashes(key) and (cure := _cure_for_an_operator(entry, key)):
                advice, changes = cure
                text = f": the key {quoted(key)} is looked for just as it is written. {advice}"
                yield of_entry(entry, text, *changes, is_problem=not _is_a_name(key))


def _is_a_name(key: str) -> bool:
    """Whether the words on both sides of its sign have capitals, as in "Portsmouth & Southsea station"."""
    return key.istitle() or (" & " in key and all(part[:1].isupper() for part in key.split(" & ")))


def _cure_for_an_operator(entry: Entry, key: str) -> tuple[str, list[Change]] | None:
    """A sentence and the changes, for a key such as "ship AND storm", "ship|boat" or "necro*"."""
    if len(both := _BOTH.split(key)) > 1 and all(both):
        if len(entry.keys) > 1 or entry.selective:
            each_word = (f"(?=[^]*{_as_far_as_it_is_spaced(word)})" for word in both)
            regex = regex_key("^" + "".join(each_word), ignores_case=True)
            return "To need all the words, use a regex.", [replacing_keys(entry, [key], regex)]
        changes = [
            replacing_keys(entry, [key], both[0]),
            make_change(entry, "keysecondary", both[1:]),
            make_change(entry, "selectiveLogic", int(Logic.ALL)),
        ]
        return "To need all the words, put the others in the Optional Filter.", changes
    if len(either := _EITHER.split(key)) > 1 and all(either) and "(" not in key:
        return "For either word, make each a key.", [replacing_keys(entry, [key], *either)]
    if re.fullmatch(r"\*?\w[\w ]+\*?(\w+)?", key) and key.count("*") == 1:
        sides = key.split("*")
        if _UNSPACED.search(key):
            regex = regex_key(".{0,9}".join(filter(None, sides)), ignores_case=True)
        else:
            regex = bounded_key(f"{ANY_LETTER}*".join(sides), ignores_case=True, is_open_ended=True)
        return "For any letters in that place, use a regex.", [replacing_keys(entry, [key], regex)]
    return None


def _as_far_as_it_is_spaced(word: str) -> str:
    return regex_escape(word) if _UNSPACED.search(word) else as_a_word(regex_escape(word))


def _advised(subject: BookCheckInput, code: str) -> Iterator[Finding]:
    for advice in subject.key_advice:
        if advice.finding == code:
            yield of_entry(advice.entry, f": {advice.evidence}", *advice.changes, is_problem=advice.is_problem)


@in_book(
    KEY_INSIDE_WORD,
    400,
    "Key hits inside longer words",
    "Set Whole Words to Yes, or use a regex.",
    leads_to_replies=True,
)
def _keys_inside_words(subject: BookCheckInput) -> Iterator[Finding]:
    return _advised(subject, KEY_INSIDE_WORD)


@in_book(MISSED_FORM, 405, "Named in the chats, but missed", "Add that form to Primary Keywords.")
def _missed_forms(subject: BookCheckInput) -> Iterator[Finding]:
    return _advised(subject, MISSED_FORM)


@in_book(
    COMMON_KEY,
    410,
    "Everyday word as a key",
    "Make a name Case-Sensitive; else add an Optional Filter.",
    leads_to_replies=True,
)
def _common_keys(subject: BookCheckInput) -> Iterator[Finding]:
    return _advised(subject, COMMON_KEY)


@in_book(NOT_CHECKED, 950, "Not looked for in this language", "Try the keys on a few messages with scan, or x.")
def _not_checked(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
        if limits := subject.not_looked_for(book):
            yield of_book(book.name, " ".join(limits), is_problem=False)


@in_book(
    "lookalike_key",
    420,
    "Key with a lookalike character",
    "Add the plainly typed form to Primary Keywords.",
    is_fix_clear=True,
)
def _lookalike_keys(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        plain = {
            key: key.translate(_LOOKALIKES) for key in entry.keys if not key.isascii() and not looks_like_regex(key)
        }
        if odd := [key for key, typed in plain.items() if trim(typed) != trim(key) and typed not in entry.keys]:
            text = (
                f": {listed(map(quoted, odd))} has curly quotes or odd spaces, which typed text will not match. "
                "Add the plain form to Primary Keywords."
            )
            fix = make_change(entry, "key", [*entry.keys, *map(plain.get, odd)])
            yield of_entry(entry, text, fix, is_problem=False)


@in_book("books_overlap", 390, "Books on the same things", "Use one of them, or switch off what they both have.")
def _overlapping_books(subject: BookCheckInput) -> Iterator[Finding]:
    if len(subject.books) < 2:
        return
    keys_of = {entry: {trim(key).lower() for key in entry.keys} - {""} for entry in subject.keyed}
    by_book = {book: [entry for entry in book.entries if entry in keys_of] for book in subject.books}
    for one, other in combinations(subject.books, 2):
        theirs = {key for entry in by_book[other] for key in keys_of[entry]}
        shared = [entry for entry in by_book[one] if keys_of[entry] & theirs]
        if len(shared) >= max(2, _SHARE_OF_AN_OVERLAP * min(len(by_book[one]), len(by_book[other]))):
            context, names = subject.context, listed((one_line(each.name, 30) for each in shared), 4)
            text = (
                f"{len(shared):,} of the {len(by_book[one]):,} entries with keys in {quoted(one.name)} "
                f"({about(context.tokens(shared), context.counter.is_exact)} tokens) share a key with one in "
                f"{quoted(other.name)}, so the model gets both: {names}."
            )
            always = [
                [each.name for each in book.entries if each.constant and not each.disabled] for book in (one, other)
            ]
            if all(always):
                ours, theirs_too = (listed((one_line(name, 30) for name in own), 3) for own in always)
                text += (
                    f" Both have constants too, which may overlap: {ours} in the first, and {theirs_too} in the second."
                )
            yield of_book(one.name, text, is_problem=False)


@in_book(
    "shared_key", 500, "Key shared by several entries", "If only one should be sent, give them an Inclusion Group."
)
def _shared_keys(subject: BookCheckInput) -> Iterator[Finding]:
    sharing: dict[str, list[PreparedEntry]] = {}
    for entry in subject.keyed:
        outlook = subject.context.outlook(entry)
        # A filter already tells these apart.
        if not entry.selective and not (outlook.goes_by_speaker or outlook.goes_by_the_moment):
            for key in {trim(key).lower(): None for key in entry.keys if trim(key)}:
                sharing.setdefault(key, []).append(subject.context.listed[entry])
    by_entries: dict[tuple[PreparedEntry, ...], list[str]] = {}
    for key, items in sharing.items():
        # Entries with just the same keys are a set on purpose, such as one text in two styles.
        is_a_set = len({frozenset(trim(key).lower() for key in item.entry.keys) for item in items}) == 1
        if len({item.entry.book for item in items}) > 1:
            # Two books for one world. If their texts are the same too, that is what is said.
            is_a_set = len({trim(item.entry.content) for item in items}) == 1
        if not is_a_set and not set(items[0].groups).intersection(*(item.groups for item in items)):
            by_entries.setdefault(tuple(items), []).append(key)
    for (first, *others), keys in by_entries.items():
        named = listed((name_beside(first.entry, item.entry) for item in others), 3)
        cure = "give them an Inclusion Group"
        if any(item.entry.book != first.entry.book for item in others):
            cure = "switch the other off"
        text = f" shares {listed(map(quoted, keys), 3)} with {named}, so they are sent together."
        yield of_entry(first.entry, text, is_problem=False)._replace(cure=f"If only one should be sent, {cure}.")
