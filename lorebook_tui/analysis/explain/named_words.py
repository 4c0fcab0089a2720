"""Words in the scanned messages that name an entry, though none of its keys matches them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from lorebook_tui.analysis.explain.evidence import locate
from lorebook_tui.analysis.explain.explanation import Case
from lorebook_tui.analysis.explain.near_misses import NearMiss
from lorebook_tui.analysis.naming.words import common_start, is_most, nicknames_in, words_in
from lorebook_tui.analysis.what_if.key_changes import with_key
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.truth import YES

if TYPE_CHECKING:
    from lorebook_tui.analysis.naming.reading import Reading

# The reading takes in the messages of so large a block around a reply, and of the blocks on both sides.
_BLOCK, _MOST_WORDS = 30, 2


def with_named_words(case: Case, others: list[NearMiss]) -> list[NearMiss]:
    """The near misses, led by words that name the entry.

    Where another near miss is about the same word, a key for it is the smaller change.
    """
    others, first = list(others), []
    for named in _named_words(case):
        if same := next((other for other in others if _overlap(named, other)), None):
            others.remove(same)
            named = same if same.fix and same.fix.name != "matchWholeWords" else same._replace(fix=named.fix)
        first.append(named)
    return [*first, *others]


def _overlap(one: NearMiss, other: NearMiss) -> bool:
    if not (one.hit and other.hit and one.hit.span and other.hit.span and one.hit.part is other.hit.part):
        return False
    return one.hit.span[0] < other.hit.span[1] and other.hit.span[0] < one.hit.span[1]


def _named_words(case: Case) -> list[NearMiss]:
    """The words that name the entry, the likeliest first, each with the key that would match it."""
    trace, entry = case.trace, case.entry
    scanned = trace.messages(max(trace.passes[0].depth_of(case.item), 0))
    misses: dict[str, NearMiss] = {}
    for key, relation in chain(_keys_of_other_copies(case), _forms(case, scanned)):
        term = trace.context.index.term(key, case.item.case_sensitive, case.item.whole_words)
        if key not in entry.keys and (hit := locate(key, term, scanned, YES)):
            text = f"{hit.place} has {quoted(hit.words)} ({relation}), which no key matches."
            misses.setdefault(hit.words.lower(), NearMiss(text, hit, with_key(entry, key)))
    return list(misses.values())[:_MOST_WORDS]


def _keys_of_other_copies(case: Case) -> Iterator[tuple[str, str]]:
    entry = case.entry
    for where, book in case.inspection.story.other_copies(entry.book):
        for other in book.entries:
            if (entry.comment and other.comment == entry.comment) or (entry.content and other.content == entry.content):
                yield from ((key, f"a key of this entry only in {where}") for key in other.keys if trim(key))


def _are_alike(name: str, word: str) -> bool:
    """Whether one word begins the other, or they differ only in an ending or a slip."""
    same = len(common_start([name, word]))
    has_a_slip = len(name) > 5 and same >= 2 and abs(len(name) - len(word)) <= 1 and name[-2:] == word[-2:]
    return same >= max(3, min(len(name), len(word)) - 2) or has_a_slip


def _forms(case: Case, scanned: Sequence[Part]) -> Iterator[tuple[str, str]]:
    entry = case.entry
    names = " ".join((*entry.keys, entry.comment, entry.content[:4000]))
    text = " ".join(part.segment.text for part in scanned).lower()
    # Reading the chat and loading a language take a moment, and are of no use unless some word is at all alike.
    own = set(re.findall(r"[^\W\d_]{3,}", " ".join((*entry.keys, entry.comment)).lower())) - {"the"}
    own |= {word.lower() for word in (*nicknames_in(entry.content), *re.findall(r"[A-Z]\w{2,}", entry.content[:30]))}
    said = set(re.findall(r"[^\W\d_]{3,}", text))
    is_any_alike = any(_are_alike(name.split()[0], word) for name in own for word in said if word[0] == name[0])
    if is_any_alike or not names.isascii() or _is_in_another_script(text):
        yield from ((form.key, form.relation) for form in _reading_around(case).forms(entry))


def _is_in_another_script(text: str) -> bool:
    words = words_in(text)
    return is_most(sum(not word.isascii() for word in words), len(words) or 1)


def about_its_script(case: Case) -> str:
    """A sentence if the chat is written in a script that none of the entry's keys is in."""
    texts = (" ".join(case.entry.keys), " ".join(part.segment.text for part in case.trace.messages(2)))
    if not any(map(_is_in_another_script, texts)):
        return ""
    from lorebook_tui.analysis.naming.reading import script_in_words

    script = _reading_around(case).script_that_it_lacks(case.entry)
    cure = "Add a key as the chat would write it."
    return script and f"The chat is written in {script_in_words(script)}, and none of its keys is. {cure}"


def _reading_around(case: Case) -> "Reading":
    context, story = case.trace.context, case.inspection.story
    # Imported here: most explanations need none of it.
    from lorebook_tui.analysis.naming.chat_text import ChatText
    from lorebook_tui.analysis.naming.language import BookWords
    from lorebook_tui.analysis.naming.reading import Reading

    block = case.generation.turn.message // _BLOCK
    nearby = story.chat.messages[max(block - 1, 0) * _BLOCK : (block + 2) * _BLOCK]
    book = case.inspection.kept((BookWords, context.setup, context.shelf), lambda: BookWords(context))
    return case.inspection.kept(
        (Reading, context.setup, context.shelf, block), lambda: Reading(context, ChatText.of(story, nearby), book=book)
    )
