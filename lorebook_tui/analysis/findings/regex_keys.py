"""Keys that were meant as regular expressions, and do not work as such."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book
from lorebook_tui.analysis.findings.finding import Finding, of_entry
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.key_changes import bounded_key
from lorebook_tui.models.javascript import looks_like_regex, trim
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.terms import RegexTerm, Term

_REGEX_SIGNS = re.compile(r"\\[bdswp]|\(\?[:=!<]|\([^()]+\|[^()]+\)|[)\]]s?[?*+]|\w\.[*+]|^\^\w|\[[a-z]-[a-z]\]")
_END_OF_A_REGEX = re.compile(r"/[gimsuy]*$")
_NOT_ASCII = r"[^\W\0-\x7f]"
_BOUND_BESIDE_ANOTHER_LETTER = re.compile(
    rf"\\b(?:\(\?:|[(\[])*{_NOT_ASCII}|{_NOT_ASCII}[)\]?*+]*\\b|\\b\([^()]*(?:\|{_NOT_ASCII})|{_NOT_ASCII}\|[^()]*\)\\b"
)


class _Fault(NamedTuple):
    # It goes on from "the key".
    words: str
    # The keys at fault, and the one that would do their job, if we can write it.
    keys: Sequence[str] = ()
    mended: str = ""


@in_book(
    "bad_regex",
    20,
    "Broken regular expression",
    "Mend the pattern in Primary Keywords or Optional Filter.",
    differs_by_chat=True,
    explains_silence=True,
    is_fix_clear=False,
)
def _bad_regexes(subject: BookCheckInput) -> Iterator[Finding]:
    context = subject.context
    for entry in (item.entry for item in subject.enabled):
        faults, changes = [], []
        for name, is_secondary in (("key", False), ("keysecondary", True)):
            terms = dict(context.keys_of(entry, secondary=is_secondary))
            own = list(_faults_in(terms, context.index))
            if mendable := [fault for fault in own if fault.mended and not context.index.regex_problem(fault.mended)]:
                gone = {key for fault in mendable for key in fault.keys}
                kept = (key for key in terms if key not in gone)
                changes.append(make_change(entry, name, [*kept, *(fault.mended for fault in mendable)]))
            faults += own
        if faults:
            yield of_entry(entry, f": the key {listed(fault.words for fault in faults)}. Mend the pattern.", *changes)


def lacks_its_slashes(key: str) -> bool:
    return bool(_REGEX_SIGNS.search(key)) and not key.lstrip().startswith("/") and "{{" not in key


def _faults_in(terms: dict[str, Term], index: KeyIndex) -> Iterator[_Fault]:
    keys = list(terms)
    while keys:
        parts = _split_regex_at_the_start_of(keys) or keys[:1]
        key, keys = parts[0], keys[len(parts) :]
        term = terms[key]
        if parts[1:]:
            words = f"{quoted(key)} and {listed(map(quoted, parts[1:]), 3)} are one regex that was split at a comma"
            yield _Fault(words, parts, ",".join(map(trim, parts)))
        elif "/" in key and (why := index.regex_problem(key)):
            yield _Fault(f"{quoted(key)} is taken as plain text ({why})")
        elif not isinstance(term, RegexTerm):
            if lacks_its_slashes(key):
                yield _Fault(f"{quoted(key)} is taken as plain text, since it has no slashes", parts, f"/{trim(key)}/i")
        elif term.pattern.timed_out:
            yield _Fault(f"{quoted(key)} runs too long and could freeze SillyTavern")
        elif _BOUND_BESIDE_ANOTHER_LETTER.search(key):
            words = f"{quoted(key)} has \\b beside a letter outside ASCII, where JavaScript sees no edge of a word"
            yield _Fault(words, parts, _with_bounds_for_any_alphabet(key))


def _split_regex_at_the_start_of(keys: list[str]) -> list[str]:
    if not trim(keys[0]).startswith("/") or looks_like_regex(trim(keys[0])):
        return []
    for place, key in enumerate(map(trim, keys[1:]), 2):
        if key.startswith("/"):
            break
        if _END_OF_A_REGEX.search(key):
            return keys[:place]
    return []


def _with_bounds_for_any_alphabet(key: str) -> str:
    """It is empty unless the key's only bounds are at its ends."""
    found = re.fullmatch(r"/\\b((?:(?!\\b).)+?)(\\b)?/(\w*)", trim(key))
    return bounded_key(found[1], ignores_case="i" in found[3], is_open_ended=not found[2]) if found else ""
