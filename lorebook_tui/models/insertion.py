"""Messages that an extension adds to the history just before the scan. They are never saved."""

from typing import NamedTuple, Protocol

from lorebook_tui.models.chat import Message


class Insertion(NamedTuple):
    # The message that it follows.
    source: int
    # What to call it, and which of the extension's modules made it.
    kind: str
    module: str
    name: str
    role: str
    text: str
    # Appended to its message after a blank line, instead of becoming a message.
    merged: bool
    # False when the extension has rewritten the text in a way that we cannot follow.
    is_known: bool


class Insertions(Protocol):
    def within(self, length: int) -> dict[int, list[Insertion]]:
        """For a history of this length: what follows each message, by its place in the history, oldest first."""

    def scanned_name(self, message: Message) -> str: ...


class Inserter(Protocol):
    """An extension's settings. They compare and hash by value."""

    @property
    def most(self) -> int:
        """How many it inserts."""

    def with_most(self, most: int) -> "Inserter": ...

    def into(self, history: list[Message]) -> Insertions: ...
