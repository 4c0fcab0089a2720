"""The one table of reasons why an entry is in, out or uncertain. The codes are those of the JSON output."""

from typing import NamedTuple


class Reason(NamedTuple):
    # In a few words: when it settles the matter, and when it leaves it open.
    label: str
    doubt: str
    # The whole explanation, where there is nothing to work out.
    sentence: str
    # No later pass of the same generation can change it.
    is_final: bool


REASONS: dict[str, Reason] = {}


def _row(code: str, label: str = "", sentence: str = "", *, doubt: str = "", final: bool = False) -> str:
    REASONS[code] = Reason(label or code, doubt, sentence, final)
    return code


CONSTANT = _row("constant", "constant", "It is constant, so it needs no key.")
FORCED = _row("forced", "@@activate", "Its content starts with @@activate, so it needs no key.")
STICKY = _row("sticky", "held by sticky")
KEY = _row("key")
RECURSION = _row("recursion")

# The stages at which an entry can drop out, in the order it meets them.
NOT_LISTED = _row("not_listed", "not scanned", final=True)
DISABLED = _row("disabled", "disabled", "It is disabled.", final=True)
TRIGGER = _row("trigger", "other generation type", final=True)
CHARACTER = _row("character", "character filter", final=True)
DELAY = _row("delay", "delayed", final=True)
COOLDOWN = _row("cooldown", final=True)
RECURSION_ONLY = _row("recursion_only", "waits for recursion")
RECURSION_EXCLUDED = _row(
    "recursion_excluded",
    "excluded from recursion",
    "It is both delayed until recursion and excluded from it, so no pass takes it.",
)
BLOCKED = _row("blocked", "@@dont_activate", "Its content starts with @@dont_activate.", final=True)
NO_KEYS = _row("no_keys", "no keys", "It has no keys and is not constant, so nothing can trigger it.", final=True)
NO_MATCH = _row("no_match", "no key found")
SECONDARY = _row("secondary", "secondary keys")
GROUP = _row("group", "lost its group", doubt="group draw")
PROBABILITY = _row("probability", "0% chance", doubt="dice")
BUDGET = _row("budget", "cut by budget", doubt="near the budget")

MACRO = _row("macro", doubt="unknown macro")
REGEX_TIMEOUT = _row("regex_timeout", doubt="regex timed out")
INJECTED = _row("injected", doubt="injected text")
SETTINGS = _row("settings", doubt="settings changed")
VECTOR = _row("vector", doubt="by similarity")
DEPENDS = _row("depends", doubt="depends on another")

HOW_IN = (CONSTANT, FORCED, KEY, STICKY, RECURSION)
STAGE = {code: number for number, code in enumerate(REASONS)}
FINAL = frozenset(code for code, reason in REASONS.items() if reason.is_final)
