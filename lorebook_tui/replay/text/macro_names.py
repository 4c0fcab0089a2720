"""The macros that SillyTavern knows, in lower case, by what the files can tell of their values."""

import re

from lorebook_tui.models.extension import TAVERN_HELPER_MACROS
from lorebook_tui.models.planned_scan import AUTHORS_NOTE

CARD_MACROS = {
    "description": "card description", "chardescription": "card description",
    "personality": "card personality", "charpersonality": "card personality",
    "scenario": "scenario", "charscenario": "scenario", "persona": "persona description",
    "chardepthprompt": "character's note", "creatornotes": "creator notes", "charcreatornotes": "creator notes",
    "mesexamples": "example dialogue", "mesexamplesraw": "example dialogue",
    "charfirstmessage": "first message", "greeting": "first message",
    "charprompt": "main prompt", "charinstruction": "post-history instructions", "authorsnote": AUTHORS_NOTE,
    "charversion": "card version", "version": "card version", "char_version": "card version",
}  # fmt: skip
MOMENT_MACROS = ("lastmessage", "lastusermessage", "lastcharmessage", "lastmessageid", "model", "lastgenerationtype")
SILENT_MACROS = ("//", "comment", "noop", "banned", "else", "input")
# What the files cannot tell, with the words that each is known to be able to give.
UNSAVED_MACROS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "date": "January February March April May June July August September October November December",
    "time": "AM PM",
    # These can be long, which counts against the budget.
    **dict.fromkeys(("systemprompt", "defaultsystemprompt", "summary", "charauthorsnote"), "… " * 1000),
    **dict.fromkeys(("ismobile", "hasextension"), "true false"),
    **dict.fromkeys(
        (
            "roll", "isotime", "isodate", "datetimeformat", "idleduration", "idle_duration", "timediff", "outlet",
            "firstincludedmessageid", "firstdisplayedmessageid", "lastswipeid", "currentswipeid", "allchatrange",
            "maxprompt", "maxprompttokens",
            "maxcontext", "maxcontexttokens", "maxresponse", "maxresponsetokens", "defaultauthorsnote",
            "reasoningprefix", "reasoningsuffix", "reasoningseparator",
            "charprefix", "charnegativeprefix", "defaultexpression", "lastexpression", "availableexpressions",
            "chatstart", "chatseparator", "exampleseparator",
        ),
        "",
    ),
}  # fmt: skip
NUMBER_MACROS = frozenset(name for name in UNSAVED_MACROS if re.match("roll|max|.*id$", name))
# `setvar`, `getglobalvar` and their kin: what is done, whether it is global, and whether to a part of the value.
VARIABLE_MACRO = re.compile(r"(get|set|add|inc|dec|has|delete|flush|)(global)?var(key|index|exists|)")
_OTHERS = (
    "user", "char", "group", "charifnotgroup", "groupnotmuted", "notchar", "newline", "space", "trim", "if",
    "reverse", "random", "pick", "getvar", "setvar", "addvar", "getglobalvar", "setglobalvar",
)  # fmt: skip
MACRO_NAMES = frozenset({*CARD_MACROS, *MOMENT_MACROS, *SILENT_MACROS, *UNSAVED_MACROS, *_OTHERS})


def is_macro_name(name: str) -> bool:
    is_variable = name[:1] in (".", "$") or (VARIABLE_MACRO.fullmatch(name) and name != "var")
    return bool(
        name in MACRO_NAMES or is_variable or name.startswith(("instruct", "time_utc")) or name in TAVERN_HELPER_MACROS
    )
