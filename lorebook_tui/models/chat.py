"""A chat: its messages, and where the snapshots that it carries can be read."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.snapshot import Snapshot


class Kind(Enum):
    USER = "user"
    REPLY = "reply"
    GREETING = "greeting"
    NARRATOR = "narrator"
    COMMENT = "comment"
    NOTICE = "notice"
    PICTURE = "picture"
    TOOL_CALL = "tool call"


# For loops over every message: Python 3.11 is slow to look up a member.
USER, REPLY, GREETING, TOOL_CALL = Kind.USER, Kind.REPLY, Kind.GREETING, Kind.TOOL_CALL


class Turn(NamedTuple):
    """Names a generation: a message number and a swipe, both from 0."""

    message: int
    swipe: int


class SnapshotSource(Protocol):
    def read(self) -> Snapshot:
        """Parse the whole snapshot. Raises InputError if its file has changed."""


class StoredSnapshot(NamedTuple):
    """What is kept in memory of a snapshot."""

    message: int
    active: tuple[EntryId, ...] | None
    source: SnapshotSource


class Scene(NamedTuple):
    name: str
    summary: str
    # A later scan of the whole scene, not what any prompt held.
    scan: StoredSnapshot | None


@dataclass(slots=True)
class Swipe:
    text: str
    generated: bool
    date: Any
    snapshot: StoredSnapshot | None
    # As the reply names them; empty if it does not.
    api: str = ""
    model: str = ""
    # `date` is when its request was made, or would be but for a Continue.
    has_start: bool = False
    # A text says why its record cannot be read.
    record: Record | str | None = None
    # What the user sees in place of the text. It is usually a translation.
    translation: str = ""
    reasoning: str = ""


class Attachment(NamedTuple):
    url: str
    # None if the file is missing, or has not been read yet.
    text: str | None
    name: str = ""


class Extras(NamedTuple):
    """What few messages have."""

    files: tuple[Attachment, ...] = ()
    captions: tuple[str, ...] = ()
    reasoning: str = ""
    summary: str = ""
    # How many pictures, videos and sounds it has.
    media: int = 0
    # SillyTavern's editor has saved it, at some time.
    is_edited: bool = False
    # The fields in which extensions that are not modelled have left their data.
    traces: tuple[str, ...] = ()
    # The cards of those who could hear it, if an extension has noted that.
    present: tuple[str, ...] | None = None


NO_EXTRAS = Extras()


@dataclass(slots=True)
class Message:
    number: int
    name: str
    text: str
    kind: Kind
    hidden: bool
    # Comments and interface notices are not part of the history that is scanned.
    scanned: bool
    # In a group, the speaker's card file.
    avatar: str
    swipes: tuple[Swipe, ...]
    chosen: int
    # What an extension has noted about the scene, by its module.
    states: dict[str, Any] | None = None
    scene: Scene | None = None
    branches: tuple[str, ...] = ()
    # The file name of the persona that sent a user's message, if it says.
    persona: str = ""
    extras: Extras = NO_EXTRAS

    @property
    def is_user(self) -> bool:
        return self.kind is USER


@dataclass(frozen=True, eq=False)
class Chat:
    path: Path
    messages: list[Message]
    metadata: dict[str, Any]
    warnings: tuple[str, ...] = ()
    is_group: bool = False
    # Each snapshot under the generation it belongs to, or under its own message if there is none.
    snapshots: dict[Turn, StoredSnapshot] = field(default_factory=dict)
    # If the file stops in the middle of a record, as it does while being written: a hash of that line.
    torn_ending: int | None = None
    ends_with_newline: bool = False
    # The last message only holds the place of a reply that is still to come.
    awaits_reply: bool = False
    # One per message, so that a reload can keep the messages whose lines did not change.
    fingerprints: list[int | None] = field(default_factory=list)

    @cached_property
    def books_in_snapshots(self) -> list[str]:
        return list({book: None for stored in self.snapshots.values() for book, _ in stored.active or () if book})

    @cached_property
    def turns(self) -> list[Turn]:
        """Every generation, in the order they ran."""
        return [
            Turn(message.number, index)
            for message in self.messages
            if message.kind is REPLY
            for index, swipe in enumerate(message.swipes)
            if swipe.generated
        ]

    @cached_property
    def has_snapshots(self) -> bool:
        return bool(self.snapshots) or any(message.scene and message.scene.scan for message in self.messages)

    @cached_property
    def has_states(self) -> bool:
        return any(message.states for message in self.messages)

    @cached_property
    def first_traces(self) -> dict[str, int]:
        """For each field in which an extension has left its data, the first message that has it."""
        return {name: message.number for message in reversed(self.messages) for name in message.extras.traces}

    @cached_property
    def hidden_messages(self) -> list[int]:
        """Those that a scan read until they were hidden."""
        return [message.number for message in self.messages if message.hidden and message.scanned]

    @cached_property
    def messages_with_media(self) -> list[int]:
        return [message.number for message in self.messages for _ in range(message.extras.media)]

    def label(self, turn: Turn) -> str:
        """`#8`, or `#8 swipe 2/3` where there is more than one."""
        swipes = len(self.messages[turn.message].swipes)
        return f"#{turn.message}" if swipes == 1 else f"#{turn.message} swipe {turn.swipe + 1}/{swipes}"

    @cached_property
    def user_messages(self) -> list[int]:
        return [message.number for message in self.messages if message.kind is USER]

    def swipe(self, turn: Turn) -> Swipe:
        return self.messages[turn.message].swipes[turn.swipe]


def speaker_key(chat: Chat, message: Message) -> str:
    """Who wrote a reply. Names collide and go stale, so a group's speakers go by card file."""
    return (message.avatar or message.name) if chat.is_group else ""
