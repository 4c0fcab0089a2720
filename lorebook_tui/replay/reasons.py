"""Why an entry was in or out. The values are those of the JSON output."""

from typing import Final

CONSTANT: Final = "constant"
FORCED: Final = "forced"
STICKY: Final = "sticky"
KEY: Final = "key"
RECURSION: Final = "recursion"

NOT_LISTED: Final = "not_listed"
DISABLED: Final = "disabled"
TRIGGER: Final = "trigger"
CHARACTER: Final = "character"
DELAY: Final = "delay"
COOLDOWN: Final = "cooldown"
RECURSION_ONLY: Final = "recursion_only"
RECURSION_EXCLUDED: Final = "recursion_excluded"
BLOCKED: Final = "blocked"
NO_KEYS: Final = "no_keys"
NO_MATCH: Final = "no_match"
SECONDARY: Final = "secondary"
GROUP: Final = "group"
PROBABILITY: Final = "probability"
BUDGET: Final = "budget"

MACRO: Final = "macro"
REGEX_TIMEOUT: Final = "regex_timeout"
DEPENDS: Final = "depends"

# The stages at which an entry can drop out, in the order it meets them.
STAGES: Final = (
    NOT_LISTED, DISABLED, TRIGGER, CHARACTER, DELAY, COOLDOWN, RECURSION_ONLY, RECURSION_EXCLUDED,
    BLOCKED, NO_KEYS, NO_MATCH, SECONDARY, GROUP, PROBABILITY, BUDGET,
)  # fmt: skip
# No later pass of the same generation can change these.
FINAL: Final = frozenset({DISABLED, TRIGGER, CHARACTER, DELAY, COOLDOWN, BLOCKED, NO_KEYS})
