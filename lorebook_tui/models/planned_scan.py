"""One scan of a chat as the files tell it: what is known of its inputs, and what stands in for the rest."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from lorebook_tui.models.chat import Message, Turn
from lorebook_tui.models.entry import Shelf
from lorebook_tui.models.evidence import Record, SavedTimers, checksum
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.setup import Setup


class InjectedText(NamedTuple):
    text: str
    source: str
    # If it may not have been there: whether it probably was.
    is_sure: bool = True
    is_likely: bool = True


AUTHORS_NOTE, CARD_NOTE, PERSONA = "Author's Note", "character's note", "persona description"
SUMMARY, INJECT, QUIET_PROMPT = "summary", "text of /inject", "summary prompt"


class Occasion(NamedTuple):
    """What sets a scan apart from others of its setup, besides its history."""

    trigger: str = "normal"
    model: str = ""
    # The latest summary. With two it may have been either, and the first is the best guess.
    summaries: tuple[str, ...] = ()
    # The instruction of a quiet generation.
    prompt: str = ""
    # The page may just have been loaded.
    is_after_pause: bool = False
    # If it was recorded: all the text that was scanned besides the history.
    injected: tuple[InjectedText, ...] | None = None


class Evidence(NamedTuple):
    """What a record or the chat's backups show of a scan. What they do not show is None."""

    record: Record | None = None
    # The length of its history; and its newest messages, oldest first, if they are not as the file has them now.
    length: int | None = None
    messages: tuple[Message, ...] | None = None
    timers_before: SavedTimers | None = None
    timers_after: SavedTimers | None = None
    # The messages that stand where the record's fingerprint was taken, newest first.
    fingerprinted: Sequence[Message] | None = None
    # The chat's variables, in the backups on both sides of the scan.
    variables: tuple[dict[str, Any], ...] = ()

    @property
    def is_edited(self) -> bool:
        """Worked out when asked: it matters only where the record and the rules differ, or a backup has the text."""
        if self.record is None or self.fingerprinted is None:
            return False
        return checksum("\x01".join([message.text for message in self.fingerprinted])) != self.record.read[1]


class Unknown(Enum):
    """An input of a scan that is not known for its time."""

    # Most replies of most chats have one of these, so they are said once for the whole chat.
    BOOK = "a book's text, for which its present text stands in"
    BOOK_VERSION = "a book's text, for which the likeliest of its kept versions stands in"
    LOST_BOOK = "the text of a book that is gone"
    CARD_LINK = "which book the card linked"
    # Each of these marks its reply as estimated.
    MESSAGES = "the messages, which changed at about that time"
    RECORDED_INPUTS = "the books and settings that its record names"
    EXTENSION = "what an extension did"
    # These mark a reply only where they can change its answer.
    HIDES = "which messages were hidden already"
    TRIGGER = "whether it was regenerated or continued"
    LOST_REQUEST = "whether a message with no reply was scanned"
    DELETED_EXCHANGE = "whether an exchange was deleted in a long pause"
    # These leave the scan as it is, and give a doubt about what reached the model.
    NOTE = "the Author's Note, which was not seen to change"
    CHANGED_NOTE = "the Author's Note, which changed at some time"
    PRESET = "the preset, since the reply came from another model"


SAID_ONCE = (Unknown.BOOK, Unknown.BOOK_VERSION, Unknown.LOST_BOOK, Unknown.CARD_LINK)
MARKING = (Unknown.MESSAGES, Unknown.RECORDED_INPUTS, Unknown.EXTENSION)


class StandIn(NamedTuple):
    """Says that a guess, usually today's value, stands in for one input of a scan."""

    unknown: Unknown
    # The cause, for the kinds that are told as they are.
    sentence: str = ""
    # The book or the card that it is about.
    name: str = ""
    # The messages that it is about.
    messages: tuple[int, ...] = ()


class PlannedScan(NamedTuple):
    # A scan that leaves no reply has the swipe -1, and the number of the first message that it does not read.
    turn: Turn
    setup: Setup
    occasion: Occasion
    # Under today's settings; and under those that may have applied instead, if a change was made about then.
    today: Setup
    other: Setup | None = None
    # The books of its time, if they are not today's.
    shelf: Shelf | None = None
    evidence: Evidence | None = None
    # Its swipe came of the same request as the one before, and so of the same scan.
    is_repeat: bool = False
    # Of the messages that are hidden today, those below this number were hidden already.
    hidden_before: int = 0
    # The fields from here on do not change what the scan activates.
    stand_ins: tuple[StandIn, ...] = ()
    # By SillyTavern's own note in the chat or a backup: how many messages its request held.
    messages_in_request: int | None = None
    # The settings.json of its time, for the extensions' hooks.
    settings: StoredSettings | None = None

    @property
    def is_reply(self) -> bool:
        return self.turn.swipe >= 0

    @property
    def inputs(self) -> tuple[object, ...]:
        """The fields that decide what it activates."""
        return self[:_INPUT_FIELDS]

    @property
    def is_witnessed(self) -> bool:
        """Whether a backup or the companion's record shows the chat as this scan found it."""
        evidence = self.evidence
        return evidence is not None and (
            evidence.record is None or evidence.length is not None or evidence.timers_after is not None
        )

    def standing_in_for(self, *kinds: Unknown) -> list[StandIn]:
        return [each for each in self.stand_ins if each.unknown in kinds]

    @property
    def gaps(self) -> list[str]:
        """Sentences on what the files show to have changed since, with what only a record's fingerprint shows."""
        sentences = [each.sentence for each in self.standing_in_for(*SAID_ONCE, *MARKING)]
        if self.evidence and self.evidence.is_edited:
            sentences.append("A message that it scanned has been edited or deleted since.")
        return sentences


_INPUT_FIELDS = PlannedScan._fields.index("stand_ins")
