"""Finds words in a message as a reader remembers them: in what is shown, in the reasoning, or in the stored text."""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from lorebook_tui.analysis.display.paragraphs import Span, plain_text
from lorebook_tui.analysis.display.shown import Display
from lorebook_tui.models.chat import Swipe, Turn
from lorebook_tui.models.settings import RegexScript

# Those of Latin, Greek and Cyrillic letters. In other scripts a mark makes another word.
_ACCENTS = re.compile("[\u0300-\u036f]")
# People type the plain sign. Turkish pairs its dotless i with our capital I.
_PLAIN_SIGNS = {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "…": "...", "\xa0": " ", "\u0131": "i"}
_NO_WORDS = re.compile(r"<(style|script)\b.*?</\1>|</?[a-zA-Z][^<>]*>", re.IGNORECASE | re.DOTALL)
_MOST_MARKS = 200


class Where(IntEnum):
    """A hit in an earlier one of these is the better one."""

    SHOWN, REASONING, STORED = range(3)


WHERE_WORDS = {Where.SHOWN: "", Where.REASONING: "in the reasoning", Where.STORED: "only in the stored text"}


def search_spelling(text: str) -> str:
    """The spelling under which texts are compared. It has no capitals, accents or curly quotes, which people skip."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    for sign, plain in _PLAIN_SIGNS.items():
        bare = bare.replace(sign, plain)
    return unicodedata.normalize("NFC", bare)


def spans_of(wanted: str, text: str) -> list[Span]:
    """Where a text has the words, which are in `search_spelling`."""
    spelled = search_spelling(text)
    starts = [found.start() for found in islice(re.finditer(re.escape(wanted), spelled), _MOST_MARKS)] if wanted else []
    if not starts or text.isascii():
        return [Span(start, start + len(wanted)) for start in starts]
    # Folding can change a length, as it does from ß to ss.
    ends = list(accumulate(map(_spelled_length, text)))
    return [Span(bisect_right(ends, at), min(bisect_left(ends, at + len(wanted)) + 1, len(text))) for at in starts]


@lru_cache(maxsize=8192)
def _spelled_length(sign: str) -> int:
    return len(search_spelling(sign))


def stored_words(text: str) -> str:
    """A stored text without its tags, styles and signs of emphasis. Comments and hidden elements stay."""
    if "<" in text:
        text = _NO_WORDS.sub(" ", text)
    return (html.unescape(text) if "&" in text else text).replace("*", "")


def all_words_of(swipe: Swipe) -> str:
    """All that a search can find in a swipe without its display scripts. It is quick, since nothing is rendered."""
    text = (
        f"{swipe.text}\n{swipe.translation}\n{swipe.reasoning}" if swipe.translation or swipe.reasoning else swipe.text
    )
    return search_spelling(stored_words(text))


def texts_of(display: Display, turn: Turn) -> dict[Where, str]:
    shown, swipe = display.of(turn), display.chat.swipe(turn)
    return {
        Where.SHOWN: plain_text(shown.text),
        Where.REASONING: plain_text(shown.reasoning),
        Where.STORED: stored_words(f"{swipe.text}\n{swipe.translation}\n{swipe.reasoning}"),
    }


def is_added_by(scripts: Iterable[RegexScript], word: str) -> bool:
    """Whether a display script can put a word on the page that the stored text lacks."""
    return any(word in search_spelling(stored_words(script.replace)) for script in scripts)


class TextHit(NamedTuple):
    turn: Turn
    where: Where


def where_in(display: Display, turn: Turn, wanted: str) -> Where | None:
    words = all_words_of(display.chat.swipe(turn))
    scripts = [script.settings for script in display.scripts_on(display.chat.messages[turn.message])]
    if not all(word in words or is_added_by(scripts, word) for word in wanted.split()):
        return None
    return next((where for where, text in texts_of(display, turn).items() if wanted in search_spelling(text)), None)


def search_from(display: Display, start: int, text: str, direction: int, *, include_start: bool) -> TextHit | None:
    """The next message with the text in any swipe or in its speaker's name, going round at the ends."""
    wanted, messages = search_spelling(text), display.chat.messages
    for distance in range(0 if include_start else 1, len(messages) + 1 if messages and wanted else 0):
        message = messages[(start + direction * distance) % len(messages)]
        for swipe in dict.fromkeys((message.chosen, *range(len(message.swipes)))):
            if (where := where_in(display, Turn(message.number, swipe), wanted)) is not None:
                return TextHit(Turn(message.number, swipe), where)
        if wanted in search_spelling(message.name):
            return TextHit(Turn(message.number, message.chosen), Where.SHOWN)
    return None
