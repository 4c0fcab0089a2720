"""The settings that decide how SillyTavern lays out a prompt: a Chat Completion preset, or Advanced Formatting."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from lorebook_tui.models.javascript import to_number, to_text

SYSTEM, USER_ROLE, ASSISTANT = 0, 1, 2
ROLE_LABELS = ("System", "User", "Assistant")
# At one depth, lore and notes stand where a prompt of this Order would.
USUAL_ORDER = 100
OUTLET_MACRO = re.compile(r"\{\{\s*outlet::([^{}]{1,200})\}\}", re.IGNORECASE)


class Marker(Enum):
    """What SillyTavern fills a prompt with, other than a text of the preset or the card."""

    LORE_BEFORE, LORE_AFTER, EXAMPLES, HISTORY = range(4)
    # What is injected outside the chat, such as an Author's Note, stands at these two.
    ANCHOR_BEFORE, ANCHOR_AFTER = range(4, 6)
    # A story string's {{mesExamples}}, which the history cannot push out.
    EXAMPLES_IN_FULL = 6


class InChat(NamedTuple):
    """A place among the messages. The depth is how many messages come after it."""

    depth: int
    role: int = SYSTEM
    order: float = USUAL_ORDER


class Prompt(NamedTuple):
    """One row of the Prompt Manager, or one piece of a story string."""

    title: str
    text: str = ""
    marker: Marker | None = None
    # The field of the card or the persona that takes the place of `text`, unless that field is empty.
    field: str = ""
    is_on: bool = True
    # The kinds of generation that it is for. It is for all if there are none.
    triggers: tuple[str, ...] = ()
    in_chat: InChat | None = None
    role: int = SYSTEM
    # The card's fields that a story string's {{#if}} blocks around it ask for.
    needs: tuple[str, ...] = ()
    # The prompt order lacks it, so SillyTavern puts it at the very end.
    is_appended: bool = False


class Injection(NamedTuple):
    """A text that is added to every prompt, such as the Author's Note or that of /inject."""

    title: str
    text: str
    # None if it is put nowhere.
    place: InChat | Marker | None


class Examples(Enum):
    """SillyTavern's Example Messages Behavior."""

    PUSHED_OUT, PINNED, NEVER = range(3)


class Names(Enum):
    """Which messages start with their speaker's name in the prompt."""

    NONE, OF_A_GROUPS_MEMBERS, ALL = range(3)


class Reshaper(NamedTuple):
    """An extension that changes the history in the request, after the scan."""

    name: str
    # Otherwise it only merges messages, and nothing is lost.
    leaves_messages_out: bool


@dataclass(frozen=True)
class Preset:
    is_chat_completion: bool
    prompts: tuple[Prompt, ...]
    examples: Examples = Examples.PUSHED_OUT
    # What stands around ↑Char and ↓Char entries on chat completion. They take the place of {0}.
    lore_format: str = ""
    # Instruct mode keeps only the dialogue of the examples.
    formats_examples: bool = False
    # What opens the history, and what opens each example.
    history_heading: str = ""
    example_heading: str = ""
    # What opens the history and what follows it, in a group.
    group_heading: str = ""
    group_nudge: str = ""
    # On text completion: what stands around a user's message, and around any other.
    user_frame: str = "\n"
    reply_frame: str = "\n"
    names: Names = Names.NONE
    # These take room that no file shows.
    sends_media: bool = False
    sends_tools: bool = False
    reshaper: Reshaper | None = None
    # Tokens of the context that are left unused.
    padding: int = 0
    # False where the settings have no prompts, so that those of a fresh install stand in.
    is_known: bool = True
    # A sentence, if the settings are so odd that every answer about the prompt is a guess.
    doubt: str = ""


def role_of(stored: Any) -> int:
    """A role is stored by its name in some places, and by its number in others."""
    number = to_number(stored)
    return (
        int(number)
        if number in (USER_ROLE, ASSISTANT)
        else {"user": USER_ROLE, "assistant": ASSISTANT}.get(to_text(stored), SYSTEM)
    )
