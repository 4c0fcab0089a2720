"""The ways in which an active entry fails to reach the model, each with its cure."""

from typing import NamedTuple

from lorebook_tui.models.text import one_line, quoted


class Drop(NamedTuple):
    # A few words, for a list.
    label: str
    # Words that go on from "It was active, but did not reach the model: ".
    cause: str
    # A sentence. It is empty where the drop is probably what the author wants.
    cure: str = ""
    # It holds at every reply, so the book and the settings show it with no chat.
    is_lasting: bool = False
    # Whether another Position would cure it.
    is_of_its_place: bool = True


def lasting(label: str, cause: str, cure: str) -> Drop:
    return Drop(label, cause, f"{cure}, or change its Position.", is_lasting=True)


def switched_off(prompt: str) -> Drop:
    cause = f"{prompt} is off in the prompt order of the Chat Completion preset"
    return lasting(f"{prompt} is off", cause, "Turn that prompt on")


def not_in_the_story_string(macro: str) -> Drop:
    cause = f"the Story String of the Context Template has no {{{{{macro}}}}}"
    return lasting(f"no {{{{{macro}}}}}", cause, "Add that to the Story String")


def outlet_unused(outlet: str) -> Drop:
    cause = f"no prompt that is sent has the macro for the outlet {quoted(outlet)}"
    return Drop("outlet unused", cause, f"Put {{{{outlet::{one_line(outlet, 60)}}}}} in a prompt that is on.")


EMPTY = Drop("empty", "its content is empty", is_of_its_place=False)
NO_TEXT = Drop("no text", "its macros set variables or give nothing, so it has no text to send", is_of_its_place=False)
EMPTIED = Drop(
    "emptied by a script", "a regex script empties its text",
    "If that is not meant, untick World Info under the script's Affects.", is_of_its_place=False,
)  # fmt: skip
TAKEN_OUT = Drop(
    "not in the request", "the record shows that its text was not in the request",
    "Look for an extension that rewrites the prompt.", is_of_its_place=False,
)  # fmt: skip
TEMPLATE_GAVE_NOTHING = Drop(
    "template gave nothing", "it is a template, and none of its text was found in the request", is_of_its_place=False
)
NO_POSITION = Drop("no Position", "it has no valid position", "Choose a Position.", is_lasting=True)
NO_DEPTH = Drop(
    "no Depth", "its Position is @D, but it has no valid Depth or role", "Set its Depth and its role.", is_lasting=True
)
SLOT_TAKEN = Drop(
    "overwritten", "another @D entry has its Depth and role stored in another form, and overwrites it",
    "Type the Depth of both again.",
)  # fmt: skip
NO_OUTLET_NAME = lasting("no Outlet Name", "its outlet has no name", "Fill in its Outlet Name")
OUTLET_LATE = Drop("outlet is late", "its outlet still held the text of the generation before")
NO_LORE_IN_FORMAT = lasting(
    "format lacks {0}", "the World Info Format Template lacks {0}", "Put {0} back, under Utility Prompts"
)
NOTE_OFF = lasting(
    "Author's Note is off", "it goes in the Author's Note, which is off: its Insertion Frequency is 0",
    "Set the note's Insertion Frequency to 1",
)  # fmt: skip
NOTE_NOT_DUE = Drop("note not due", "it goes in the Author's Note, which is not due this turn")
NO_MAIN_PROMPT = lasting(
    "no Main Prompt", "the Author's Note goes beside the Main Prompt, which the prompt order lacks",
    "Put the note in the chat",
)  # fmt: skip
OTHER_TRIGGER = Drop("other generation type", "its prompt is limited to other types of generation")
NO_EXAMPLES = lasting(
    "examples are off", "Example Messages Behavior is Never include examples", "Change that in User Settings"
)
PROSE = lasting(
    "not dialogue", "only dialogue reaches the examples, and no line of it starts with a speaker's name",
    "Start a line with {{char}}:",
)  # fmt: skip
PUSHED_OUT = Drop(
    "pushed out by the chat", "the chat filled the context, and pushed the examples out",
    "Change its Position, or choose Always include examples in User Settings.",
)  # fmt: skip
TRIMMED = Drop(
    "cut with the history", "the context was full, and it stood in the part of the history that was cut",
    "Lower its Depth, or raise Context Size.",
)  # fmt: skip
NOTE_TRIMMED = TRIMMED._replace(cure="Lower the depth of the Author's Note, or change the entry's Position.")

# No other preset would have let these through.
WHATEVER_THE_PRESET = (EMPTY, NO_TEXT, NO_POSITION, NO_DEPTH, SLOT_TAKEN, NO_OUTLET_NAME, NOTE_OFF, NOTE_NOT_DUE)
