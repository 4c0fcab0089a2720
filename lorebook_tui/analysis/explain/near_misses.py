"""Keys that nearly matched, each with the change that would mend it."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from lorebook_tui.analysis.explain.evidence import Hit, locate
from lorebook_tui.analysis.explain.unscanned import LOOK_BEYOND, Unscanned, unscanned_texts
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.analysis.what_if.key_changes import keys_joined_in, with_keys_split
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.parts import ENTRY, Part
from lorebook_tui.replay.text.terms import WORD_CHARACTERS, PlainTerm, RegexTerm, Term
from lorebook_tui.replay.trace import Trace
from lorebook_tui.replay.truth import YES

# Characters that look alike, by what to call them.
_LOOKALIKES = {
    "apostrophe": "'\u2019\u2018\u02bc`",
    "kind of quotes": '"\u201c\u201d',
    "kind of space": " \xa0\u2009\u202f\u3000",
}


class NearMiss(NamedTuple):
    text: str
    hit: Hit | None = None
    fix: Change | None = None


def near_misses(trace: Trace, item: PreparedEntry, keys: list[tuple[str, Term]]) -> list[NearMiss]:
    """At most one near miss for each of these keys, which the scan did not find."""
    unscanned = cache(partial(unscanned_texts, trace, item))
    return [miss for key, term in keys[:50] if (miss := next(_misses(trace, item, key, term, unscanned), None))]


def _misses(
    trace: Trace, item: PreparedEntry, key: str, term: Term, unscanned: Callable[[], list[Unscanned]]
) -> Iterator[NearMiss]:
    entry, index = item.entry, trace.context.index
    depth = max(trace.passes[-1].depth_of(item), 0)
    scanned = trace.scanned_parts(item, trace.passes[-1])
    if problem := index.regex_problem(key):
        yield NearMiss(f"{quoted(key)} is not a valid regular expression ({problem}), so it is taken as plain text.")
    for part in keys_joined_in(key, entry):
        if key in entry.keys and (
            hit := locate(key, index.term(part, item.case_sensitive, item.whole_words), scanned, YES)
        ):
            text = f"{hit.place} has {quoted(hit.words)}, but {quoted(key)} is stored as one key."
            yield NearMiss(text, hit, with_keys_split(entry, "key", entry.keys))
    yield from _spelling(index, entry, key, term, scanned)
    older = trace.messages(depth + LOOK_BEYOND)[depth : min(depth + LOOK_BEYOND, MAX_DEPTH)]
    if (hit := locate(key, term, older, YES)) and hit.part:
        beyond = older.index(hit.part) + 1
        text = (
            f"{quoted(key)} was last seen in {hit.place}, {count(beyond, 'message')} beyond the scan depth of {depth}."
        )
        yield NearMiss(text, hit, make_change(entry, "scanDepth", depth + beyond))
    yield from _in_other_entries(trace, item, key, term)
    if not trim(key):
        return
    for other in unscanned():
        if term.test(other.part.segment) == YES and (hit := locate(key, term, [other.part], YES)):
            yield NearMiss(f"{quoted(key)} {other.sentence}.", hit, other.fix)


def _list_with(entry: Entry, key: str) -> tuple[str, tuple[str, ...]]:
    """The name of the field that holds a key, and all its keys."""
    return ("key", entry.keys) if key in entry.keys else ("keysecondary", entry.secondary_keys)


def _lookalikes(
    index: KeyIndex, entry: Entry, key: str, term: PlainTerm, scanned: tuple[Part, ...]
) -> Iterator[NearMiss]:
    """The text has the key with another kind of apostrophe, quotes or space."""
    kinds = {kind: signs for kind, signs in _LOOKALIKES.items() if any(sign in term.key for sign in signs)}
    if not kinds:
        return
    either = {sign: f"[{signs}]" for signs in kinds.values() for sign in signs}
    loose = re.compile("".join(either.get(sign) or re.escape(sign) for sign in term.key), re.IGNORECASE)
    for found in filter(None, (loose.search(part.segment.text) for part in scanned)):
        pairs = list(zip(term.key, found[0], strict=True))
        respelled = "".join(new if old in either else old for old, new in pairs)
        differing = [kind for kind, signs in kinds.items() if any(old in signs and old != new for old, new in pairs)]
        hit = locate(key, index.term(respelled, term.case_sensitive, term.whole_words), scanned, YES)
        if differing and hit:
            name, keys = _list_with(entry, key)
            text = f"{hit.place} has {quoted(hit.words)}, with another {differing[0]} than {quoted(key)}."
            yield NearMiss(text, hit, make_change(entry, name, [*keys, respelled]))


def _spelling(index: KeyIndex, entry: Entry, key: str, term: Term, scanned: tuple[Part, ...]) -> Iterator[NearMiss]:
    if isinstance(term, RegexTerm) and "i" not in term.pattern.flags and not term.pattern.timed_out:
        relaxed = f"/{term.pattern.source}/{term.pattern.flags}i"
        if hit := locate(key, index.term(relaxed, False, False), scanned, YES):
            name, keys = _list_with(entry, key)
            fix = make_change(entry, name, [key.strip() + "i" if other == key else other for other in keys])
            yield NearMiss(f"{hit.place} has {quoted(hit.words)}, which {quoted(key)} misses only by case.", hit, fix)
    if not isinstance(term, PlainTerm):
        return
    yield from _lookalikes(index, entry, key, term, scanned)
    if term.case_sensitive and (hit := locate(key, index.term(term.key, False, term.whole_words), scanned, YES)):
        text = f"{hit.place} has {quoted(hit.words)}, which differs from {quoted(key)} only in case."
        yield NearMiss(text, hit, make_change(entry, "caseSensitive", False))
    if term.whole_words and (hit := locate(key, index.term(term.key, term.case_sensitive, False), scanned, YES)):
        text = f"{quoted(key)} is inside the longer word {quoted(_whole_word(hit))} in {hit.place}."
        yield NearMiss(text, hit, make_change(entry, "matchWholeWords", False))


def _whole_word(hit: Hit) -> str:
    assert hit.part and hit.span
    text, (start, end) = hit.part.segment.text, hit.span
    while start and text[start - 1] in WORD_CHARACTERS:
        start -= 1
    while end < len(text) and text[end] in WORD_CHARACTERS:
        end += 1
    return text[start:end]


def _in_other_entries(trace: Trace, item: PreparedEntry, key: str, term: Term) -> Iterator[NearMiss]:
    settings = trace.context.settings
    active = [trace.context.text_of(entry).part for entry, made in trace.decisions.items() if made.truth == YES]
    hit = locate(key, term, active, YES)
    if not hit or not hit.part or hit.part.source != ENTRY or not hit.part.entry:
        return
    found = f"{quoted(key)} is in {hit.place}"
    if not settings.recursive:
        yield NearMiss(f"{found}, but recursive scanning is off.", hit, make_change(None, "recursive", True))
    elif item.entry.exclude_recursion:
        fix = make_change(item.entry, "excludeRecursion", False)
        yield NearMiss(f"{found}, but this entry is excluded from recursion.", hit, fix)
    elif hit.part.entry.prevent_recursion:
        fix = make_change(hit.part.entry, "preventRecursion", False)
        yield NearMiss(f"{found}, but that entry prevents further recursion.", hit, fix)
    elif trace.was_capped:
        steps = settings.max_recursion_steps
        fix = make_change(None, "max_recursion_steps", steps + 1)
        yield NearMiss(f"{found}, but the scan stopped at its limit of {count(steps, 'pass', 'passes')}.", hit, fix)
    elif any(line.overflows == YES for line in trace.budget):
        yield NearMiss(f"{found}, but recursion stopped when the budget overflowed.", hit)
