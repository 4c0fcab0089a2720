"""The reasons why an entry is in, out or uncertain. The codes are those of the JSON output."""

from typing import NamedTuple


class Reason(NamedTuple):
    # In a few words: when it settles the matter, and when it leaves it open.
    label: str
    uncertainty: str = ""
    # The whole explanation, where there is nothing to work out.
    sentence: str = ""


# Each gate adds its own row: see `scan/gates.py`.
REASONS: dict[str, Reason] = {}
NOT_LISTED, DISABLED, TRIGGER, CHARACTER, DELAY = "not_listed", "disabled", "trigger", "character", "delay"
COOLDOWN, RECURSION_ONLY, RECURSION_EXCLUDED = "cooldown", "recursion_only", "recursion_excluded"
FORCED, BLOCKED, CONSTANT, STICKY, NO_KEYS = "forced", "blocked", "constant", "sticky", "no_keys"


def _row(code: str, label: str = "", *, uncertainty: str = "") -> str:
    REASONS[code] = Reason(label or code, uncertainty)
    return code


KEY = _row("key")
RECURSION = _row("recursion")
NO_MATCH = _row("no_match", "no key found")
SECONDARY = _row("secondary", "Optional Filter")
GROUP = _row("group", "dropped by its group", uncertainty="group draw")
PROBABILITY = _row("probability", "lost its roll", uncertainty="dice")
BUDGET = _row("budget", "cut by budget", uncertainty="near the budget")
MACRO = _row("macro", uncertainty="unknown macro")
REGEX_TIMEOUT = _row("regex_timeout", uncertainty="regex timed out")
INJECTED = _row("injected", uncertainty="injected text")
SETTINGS = _row("settings", uncertainty="settings changed")
VECTOR = _row("vector", "by similarity", uncertainty="by similarity")
EXTENSION = _row("extension", "by an extension", uncertainty="an extension")
OUTSIDE = _row("outside", "outside the rules")
DEPENDS = _row("depends", uncertainty="depends on another")

HOW_IN = (CONSTANT, FORCED, KEY, STICKY, RECURSION)
# Where an entry that has passed the gates can still drop out, in the order it meets them.
AFTER_THE_GATES = (NO_MATCH, SECONDARY, EXTENSION, GROUP, PROBABILITY, BUDGET)
