"""Turns what the user typed or pointed at into a generation or an entry."""

from collections.abc import Iterable
from operator import attrgetter

from lorebook_tui.analysis.display.search import search_spelling
from lorebook_tui.models.chat import Chat, Kind, Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, listed, quoted

OF_A_NARRATOR = "it is a narrator's message; if /sysgen wrote it there was a scan, on a prompt that is not saved"


def turn_for(chat: Chat, number: int, swipe: int | None = None) -> Turn | None:
    """The generation or snapshot that a message stands for, if it has one."""
    message = chat.messages[number]
    if not message.is_user:
        turn = Turn(number, message.chosen if swipe is None else swipe)
        exists = 0 <= turn.swipe < len(message.swipes) and message.swipes[turn.swipe].generated
        return turn if exists or turn in chat.snapshots else None
    # Its reply was deleted or never came, so its snapshot has no generation to go to.
    if (own := Turn(number, message.chosen)) in chat.snapshots:
        return own if not swipe else None
    for later in range(number + 1, len(chat.messages)):
        if chat.messages[later].swipes[0].generated:
            return turn_for(chat, later, swipe or 0)
    return None


def last_reply(chat: Chat) -> int | None:
    return chat.turns[-1].message if chat.turns else None


def message_number(chat: Chat, number: int) -> int:
    """Checks a message number from the user. -1 is the last reply, -2 the one before, and so on."""
    if not chat.messages:
        raise InputError("this chat has no messages", chat.path)
    if number < 0:
        replies = list(dict.fromkeys(turn.message for turn in chat.turns))
        if -number > len(replies):
            raise InputError(f"there is no reply {number}: the chat has {count(len(replies), 'reply', 'replies')}")
        return replies[number]
    if number >= len(chat.messages):
        raise InputError(f"there is no message #{number}: the messages are #0 to #{len(chat.messages) - 1}")
    return number


def swipes_in_words(chat: Chat, number: int) -> str:
    swipes = len(chat.messages[number].swipes)
    return "only swipe 0" if swipes == 1 else f"swipes 0 to {swipes - 1}"


def require_turn(chat: Chat, number: int, swipe: int | None = None) -> Turn:
    number = message_number(chat, number)
    if turn := turn_for(chat, number, swipe):
        return turn
    if swipe is not None and (usual := turn_for(chat, number)):
        choices = swipes_in_words(chat, usual.message)
        raise InputError(f"message #{usual.message} has no generated swipe {swipe}: it has {choices}")
    others = {turn.message for turn in (*chat.turns, *chat.snapshots)} - {number}
    nearest = min(others, key=lambda other: (abs(other - number), other), default=None)
    advice = "nor has any other" if nearest is None else f"the nearest that has is #{nearest}"
    what = f" ({OF_A_NARRATOR})" if chat.messages[number].kind is Kind.NARRATOR else ""
    raise InputError(f"message #{number} has neither a generation nor a snapshot{what}; {advice}")


def nearest_word(word: str, choices: list[str]) -> str:
    # Imported here: only a mistake needs it.
    import difflib

    folded = {choice.casefold(): choice for choice in choices}
    return folded[difflib.get_close_matches(word.casefold()[:200], folded, 1, 0)[0]]


class NoSuchEntryError(InputError):
    pass


def require_entry(story: Story, wanted: str) -> Entry:
    return entry_among(story.entries.values(), wanted)


def entry_that_says(story: Story, wanted: str) -> Entry | None:
    """For when no entry has the name: the one with such a key, or else with such words in its text."""
    words = search_spelling(wanted).strip()
    for texts_of_entry in (attrgetter("keys"), lambda entry: [entry.content]):
        having = (
            each for each in story.entries.values() if any(words in search_spelling(t) for t in texts_of_entry(each))
        )
        if words and (found := list(having)):
            return _the_only(found, wanted)
    return None


def _the_only(found: list[Entry], wanted: str) -> Entry:
    if len(found) > 1:
        candidates = listed((f"{entry.address} {quoted(entry.name)}" for entry in found), 12, "or")
        raise InputError(f"{quoted(wanted)} fits {len(found)} entries; name one of {candidates}")
    return found[0]


def entry_among(every: Iterable[Entry], wanted: str) -> Entry:
    """`wanted` is `Book/uid` or a name: whole, in any letter case, or a part that only one name has."""
    entries = list(every)
    folded = wanted.casefold().strip()
    for fits in (
        lambda entry: wanted in (entry.address, f"{entry.book}.json/{entry.uid}"),
        lambda entry: entry.name == wanted,
        lambda entry: folded in (entry.address.casefold().strip(), entry.name.casefold().strip()),
        lambda entry: bool(folded) and "/" not in folded and folded in entry.name.casefold(),
    ):
        if found := list({entry.id: entry for entry in filter(fits, entries)}.values()):
            return _the_only(found, wanted)
    if not entries:
        raise NoSuchEntryError(f"there is no entry {quoted(wanted)}: there are no lorebook entries here")
    names = {entry.address if "/" in wanted else entry.name[:200]: entry for entry in entries}
    nearest = names[nearest_word(wanted, list(names))]
    raise NoSuchEntryError(
        f"there is no entry {quoted(wanted)}; the nearest is {nearest.address} {quoted(nearest.name)}"
    )
