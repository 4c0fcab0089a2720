"""Findings about entries' keys."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book, of_entry
from lorebook_tui.analysis.findings.finding import NOT_CHECKED, Finding
from lorebook_tui.analysis.naming.language import plain_keys, replacing_key
from lorebook_tui.analysis.what_if.changes import Change, keys_joined_in, make_change, with_keys_split
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, Logic
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import is_sentence, listed, quoted
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.text.terms import RegexTerm

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\xa0\u2009\u202f\u3000", "''\"\"    ", "\u200b\u2060\ufeff")
_BOTH = re.compile(r"\s+(?:AND|&&?|\+)\s+")
_EITHER = re.compile(r"\s*\|\|?\s*|\s+OR\s+")


@in_book(
    "bad_regex",
    20,
    "Broken regular expression",
    "Mend the pattern in Primary Keywords or Optional Filter.",
    differs_by_chat=True,
)
def _bad_regexes(review: BookCheckInput) -> Iterator[Finding]:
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


@in_book("blank_key", 30, "Blank key", "Remove it from Primary Keywords or Optional Filter.", leads_to_replies=True)
def _blank_keys(review: BookCheckInput) -> Iterator[Finding]:
    for item in review.enabled:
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
def _no_keys(review: BookCheckInput) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        if not any(entry.keys) and not review.can_be_searched(entry):
            advice = "Give it Primary Keywords, make it Constant, or switch it off."
            yield of_entry(entry, f" has content but no key, so it is never sent. {advice}")


@in_book(
    "vectors_off",
    460,
    "Vectorized, with no keys",
    "Turn on Vector Storage for World Info, or add keys.",
    explains_silence=True,
)
def _vectors_off(review: BookCheckInput) -> Iterator[Finding]:
    for entry in (
        item.entry for item in review.keyed if review.install.settings.exists and not review.setup.vector_search
    ):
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
def _joined_keys(review: BookCheckInput) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        for name, keys in (("key", entry.keys), ("keysecondary", entry.secondary_keys)):
            if joined := [key for key in keys if keys_joined_in(key, entry)]:
                text = f": {quoted(joined[0])} is stored as one key of its {ENTRY_FIELDS[name].label}. Split it."
                # A semicolon, or a comma and a space, may be part of a phrase.
                is_problem = any(re.search(r"[，、；]|,\S", key) for key in joined)
                yield of_entry(entry, text, is_problem=is_problem, fix=with_keys_split(entry, name, keys))


@in_book(
    "operator_in_key",
    56,
    "Operator in a key",
    "Use an Optional Filter, a regex or two keys.",
    explains_silence=True,
    is_fix_clear=False,
)
def _operators(review: BookCheckInput) -> Iterator[Finding]:
    for entry in (item.entry for item in review.keyed):
        # "Dungeons & Dragons" is a name, as the entry's own words show.
        own = f"{entry.comment} {entry.content}".lower()
        for key in (key for key in plain_keys(entry) if key.lower() not in own and not is_sentence(key)):
            if cure := _cure_for_an_operator(entry, key):
                text, (fix, *also) = cure
                text = f": the key {quoted(key)} is looked for just as it is written. {text}"
                yield of_entry(entry, text, is_problem=not key.istitle(), fix=fix)._replace(also=tuple(also))


def _cure_for_an_operator(entry: Entry, key: str) -> tuple[str, list[Change]] | None:
    if len(both := _BOTH.split(key)) > 1 and all(both):
        if len(entry.keys) > 1 or entry.selective:
            regex = "/^" + "".join(rf"(?=.*\b{_escaped(word)}\b)" for word in both) + "/is"
            return "To need all the words, use a regex.", [replacing_key(entry, key, regex)]
        filters = [make_change(entry, "keysecondary", both[1:]), make_change(entry, "selectiveLogic", int(Logic.ALL))]
        return "To need all the words, put the others in the Optional Filter.", [
            replacing_key(entry, key, both[0]),
            *filters,
        ]
    if len(either := _EITHER.split(key)) > 1 and all(either) and "(" not in key:
        return "For either word, make each a key.", [replacing_key(entry, key, *either)]
    if re.fullmatch(r"\*?\w[\w ]+\*?(\w+)?", key) and key.count("*") == 1:
        regex = (
            r"/\b" + r"\w*".join(key.split("*")) + "/i"
            if key.isascii()
            else f"/{'.{0,9}'.join(filter(None, key.split('*')))}/i"
        )
        return "For any letters in that place, use a regex.", [replacing_key(entry, key, regex)]
    return None


def _escaped(text: str) -> str:
    return re.sub(r"[\\/^$.*+?()\[\]{}|]", lambda sign: "\\" + sign[0], text)


def _advised(review: BookCheckInput, code: str) -> Iterator[Finding]:
    for advice in (each for each in review.key_advice if each.finding == code):
        fix, *also = advice.changes or [None]
        found = of_entry(advice.entry, f": {advice.evidence}", is_problem=advice.is_problem, fix=fix)
        yield found._replace(also=tuple(filter(None, also)))


@in_book(
    "key_inside_word",
    400,
    "Key hits inside longer words",
    "Set Whole Words to Yes, or use a regex.",
    leads_to_replies=True,
)
def _keys_inside_words(review: BookCheckInput) -> Iterator[Finding]:
    return _advised(review, "key_inside_word")


@in_book("missed_form", 405, "Named in the chats, but missed", "Add that form to Primary Keywords.")
def _missed_forms(review: BookCheckInput) -> Iterator[Finding]:
    return _advised(review, "missed_form")


@in_book(
    "common_key",
    410,
    "Everyday word as a key",
    "Make a name Case-Sensitive; else add an Optional Filter.",
    leads_to_replies=True,
)
def _common_keys(review: BookCheckInput) -> Iterator[Finding]:
    return _advised(review, "common_key")


@in_book(NOT_CHECKED, 950, "Not looked for in this language", "Try the keys on a few messages with scan, or x.")
def _not_checked(review: BookCheckInput) -> Iterator[Finding]:
    for book in review.books:
        if limits := review.reading.limits([item.entry for item in review.keyed if item.entry.book == book.name]):
            yield Finding(None, (), " ".join(limits), is_problem=False, book=book.name)


@in_book(
    "lookalike_key",
    420,
    "Key with a lookalike character",
    "Add the plainly typed form to Primary Keywords.",
    is_fix_clear=True,
)
def _lookalike_keys(review: BookCheckInput) -> Iterator[Finding]:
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
def _shared_keys(review: BookCheckInput) -> Iterator[Finding]:
    sharing: dict[str, list[PreparedEntry]] = {}
    for item in review.keyed:
        outlook = review.context.outlook(item.entry)
        # A filter already tells these apart.
        if not item.entry.selective and not (outlook.goes_by_speaker or outlook.goes_by_the_moment):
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
