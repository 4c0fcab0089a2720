"""Finds where some words were said in a chat, in any letter case and any script."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import last_words

_BEFORE, _AFTER = 60, 240
# Those of Latin, Greek and Cyrillic letters. In other scripts a mark makes another word.
_ACCENTS = re.compile("[\u0300-\u036f]")


class Found(NamedTuple):
    """The first message that has the words, as a line with the match set apart."""

    turn: Turn
    speaker: str
    before: str
    words: str
    after: str
    # How many of the chat's messages have them.
    messages: int


def search_spelling(text: str) -> str:
    """The spelling under which texts are compared. It has no capitals, accents or curly quotes, which people skip."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    # Turkish pairs its dotless i with our capital I.
    plain = bare.replace("\u0131", "i").replace("’", "'").replace("“", '"').replace("”", '"')
    return unicodedata.normalize("NFC", plain)


def search_chat(path: Path, words: Sequence[str], progress: Progress) -> Found | None:
    """`words` are folded, and must all be in one message. A chat that cannot be read has none."""
    try:
        chat = read_chat(path, is_read_once=True, progress=progress)
    except InputError:
        return None
    phrase = " ".join(words)
    # Each with its rank: the words side by side go first, and a chosen swipe before the others.
    matches = [
        ((phrase not in text, index != message.chosen), Turn(message.number, index))
        for message in chat.messages
        for index, swipe in enumerate(message.swipes)
        if (text := search_spelling(swipe.text if index != message.chosen else message.text))
        and all(word in text for word in words)
    ]
    if not matches:
        return None
    (is_scattered, is_unchosen), turn = min(matches)
    message = chat.messages[turn.message]
    line = _line_with(chat.swipe(turn).text if is_unchosen else message.text, words[0] if is_scattered else phrase)
    return Found(turn, message.name, *line, len({each.message for _, each in matches}))


def _line_with(text: str, words: str) -> tuple[str, str, str]:
    text = unicodedata.normalize("NFC", text)
    # Folding can change a length, as it does from ß to ss.
    ends, at = list(accumulate(len(search_spelling(sign)) for sign in text)), search_spelling(text).find(words)
    start, end = bisect_right(ends, at), bisect_left(ends, at + len(words)) + 1
    before = last_words(text[:start].rpartition("\n")[2], _BEFORE)
    return before, text[start:end], text[end : end + _AFTER].partition("\n")[0]
