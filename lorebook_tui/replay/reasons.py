"""The reasons why an entry is in, out or uncertain. The codes are those of the JSON output."""

from typing import NamedTuple


class Reason(NamedTuple):
    # In a few words: when it settles the matter, and when it leaves it open.
    label: str
    doubt: str = ""
    # The whole explanation, where there is nothing to work out.
    sentence: str = ""


# Each gate adds its own row: see `scan/gates.py`.
REASONS: dict[str, Reason] = {}
NOT_LISTED, DISABLED, TRIGGER, CHARACTER, DELAY = "not_listed", "disabled", "trigger", "character", "delay"
COOLDOWN, RECURSION_ONLY, RECURSION_EXCLUDED = "cooldown", "recursion_only", "recursion_excluded"
FORCED, BLOCKED, CONSTANT, STICKY, NO_KEYS = "forced", "blocked", "constant", "sticky", "no_keys"


def _row(code: str, label: str = "", *, doubt: str = "") -> str:
    REASONS[code] = Reason(label or code, doubt)
    return code


KEY = _row("key")
RECURSION = _row("recursion")
NO_MATCH = _row("no_match", "no key found")
SECONDARY = _row("secondary", "Optional Filter")
GROUP = _row("group", "lost its group", doubt="group draw")
PROBABILITY = _row("probability", "lost its roll", doubt="dice")
BUDGET = _row("budget", "cut by budget", doubt="near the budget")
MACRO = _row("macro", doubt="unknown macro")
REGEX_TIMEOUT = _row("regex_timeout", doubt="regex timed out")
INJECTED = _row("injected", doubt="injected text")
SETTINGS = _row("settings", doubt="settings changed")
VECTOR = _row("vector", "by similarity", doubt="by similarity")
EXTENSION = _row("extension", "by an extension", doubt="an extension")
OUTSIDE = _row("outside", "outside the rules")
DEPENDS = _row("depends", doubt="depends on another")

HOW_IN = (CONSTANT, FORCED, KEY, STICKY, RECURSION)
# Where an entry that has passed the gates can still drop out, in the order it meets them.
AFTER_THE_GATES = (NO_MATCH, SECONDARY, EXTENSION, GROUP, PROBABILITY, BUDGET)
