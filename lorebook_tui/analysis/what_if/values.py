"""The entry fields and settings that a what-if can change, and the values that each takes."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from lorebook_tui.models.entry import EXTRA_SOURCES
from lorebook_tui.replay.regex.pattern import looks_like_regex


class ValueType(NamedTuple):
    wanted: str
    # From the parsed JSON (or the text itself, if it is not JSON) and the text. Raises ValueError.
    convert: Callable[[Any, str], Any]


class Field(NamedTuple):
    type: ValueType
    meaning: str


def _whole(lowest: int, highest: int = 10**9) -> ValueType:
    def convert(value: Any, text: str) -> int:
        if type(value) not in (int, float) or not lowest <= value <= highest or value != int(value):
            raise ValueError
        return int(value)

    bounds = f" from {lowest} to {highest}" if highest < 10**9 else f", {lowest} or more" if lowest >= 0 else ""
    return ValueType(f"a whole number{bounds}", convert)


def _switch(value: Any, text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "false", "on", "off"):
        raise ValueError
    return word in ("true", "on")


def _words(value: Any, text: str) -> list[str]:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    if isinstance(value, list | dict):
        raise ValueError
    text = value if isinstance(value, str) else text
    return [text] if looks_like_regex(text) else [word.strip() for word in text.split(",") if word.strip()]


def _one_of(*choices: str) -> ValueType:
    return ValueType(" or ".join(choices), lambda value, text: choices[choices.index(value)])


def _or_null(inner: ValueType) -> ValueType:
    wanted = f"{inner.wanted}, or null for the global setting"
    return ValueType(wanted, lambda value, text: None if value is None else inner.convert(value, text))


COUNT, PERCENT = _whole(0), _whole(0, 100)
SWITCH = ValueType("true or false", _switch)
TEXT = ValueType("text", lambda value, text: value if isinstance(value, str) else text)
WORDS = ValueType("words separated by commas, or a JSON list of texts", _words)
_DURATION = ValueType(COUNT.wanted, lambda value, text: COUNT.convert(0 if value is None else value, text))
_LEVEL = ValueType(
    "true, false or a level number",
    lambda value, text: value if isinstance(value, bool) else COUNT.convert(value, text),
)

ENTRY_FIELDS = {
    "sticky": Field(_DURATION, "messages that it stays for once activated"),
    "cooldown": Field(_DURATION, "messages before it can activate again"),
    "delay": Field(_DURATION, "messages that the chat needs before it can activate"),
    "key": Field(WORDS, "primary keys"),
    "keysecondary": Field(WORDS, "secondary keys"),
    "selectiveLogic": Field(_whole(0, 3), "secondary keys: 0 any, 1 not all, 2 none, 3 all"),
    "scanDepth": Field(_or_null(_whole(0, 1000)), "messages searched for its keys"),
    "order": Field(_whole(-(10**9)), "higher is budgeted first"),
    "constant": Field(SWITCH, "active without a key"),
    "disable": Field(SWITCH, "switched off"),
    "probability": Field(PERCENT, "percent chance"),
    "caseSensitive": Field(_or_null(SWITCH), "keys match in this letter case only"),
    "matchWholeWords": Field(_or_null(SWITCH), "keys match as whole words only"),
    "excludeRecursion": Field(SWITCH, "other entries cannot trigger it"),
    "preventRecursion": Field(SWITCH, "it triggers no other entry"),
    "delayUntilRecursion": Field(_LEVEL, "activates only in a recursion pass"),
    "ignoreBudget": Field(SWITCH, "the budget cannot cut it"),
    "group": Field(TEXT, "inclusion groups"),
    "groupOverride": Field(SWITCH, "wins its group by order"),
    "groupWeight": Field(COUNT, "weight in its group's draw"),
    "useGroupScoring": Field(_or_null(SWITCH), "its group goes by keys found"),
    "triggers": Field(WORDS, "generation types, such as normal, swipe"),
    "selective": Field(SWITCH, "secondary keys count"),
    "useProbability": Field(SWITCH, "the probability counts"),
    "vectorized": Field(SWITCH, "can also be found by similarity"),
    "position": Field(_whole(0, 7), "where it is inserted; 4 is at depth"),
    "depth": Field(COUNT, "insertion depth; for the scan, see scanDepth"),
    "role": Field(_whole(0, 2), "at depth: 0 system, 1 user, 2 assistant"),
    "outletName": Field(TEXT, "outlet for position 7"),
    "content": Field(TEXT, "the text sent to the model"),
    "comment": Field(TEXT, "its name"),
    **{switch: Field(SWITCH, f"also scan the {source}") for switch, source in EXTRA_SOURCES.items()},
}
SETTINGS = {
    "depth": Field(_whole(0, 1000), "messages searched for keys"),
    "budget": Field(PERCENT, "percent of the context that lore may use"),
    "budget_cap": Field(COUNT, "most tokens that lore may use; 0 is no cap"),
    "recursive": Field(SWITCH, "entries can trigger entries"),
    "max_recursion_steps": Field(COUNT, "most passes; 0 is no limit"),
    "min_activations": Field(COUNT, "look further back until this many are active"),
    "min_activations_depth_max": Field(COUNT, "how far back that may go; 0 is no limit"),
    "include_names": Field(SWITCH, "speakers' names are scanned"),
    "case_sensitive": Field(SWITCH, "keys match in their letter case only"),
    "match_whole_words": Field(SWITCH, "keys match as whole words only"),
    "use_group_scoring": Field(SWITCH, "groups go by keys found"),
    "character_strategy": Field(_whole(0, 2), "0 mixed, 1 character first, 2 global first"),
    "context": Field(_whole(1), "context size in tokens"),
    "response_length": Field(COUNT, "tokens kept for the reply"),
    "scan_note": Field(SWITCH, "the Author's Note is scanned"),
    "hidden": Field(_one_of("count", "skip"), "whether hidden messages were scanned"),
    "trackers": Field(COUNT, "zTracker snapshots injected"),
    "user": Field(TEXT, "the name that {{user}} stands for"),
}
OTHER_NAMES = {"keys": "key", "secondary_keys": "keysecondary", "disabled": "disable", "scan_depth": "scanDepth"}


def parse_value(field: Field, text: str) -> Any:
    """`text` is JSON or plain text. Raises ValueError."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    return field.type.convert(value, text)


def spell_value(value: Any) -> str:
    """As `parse_value` reads it back, in plain text where that is enough."""
    plain = ",".join(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else value
    if isinstance(plain, str) and plain and plain.isprintable():
        field = Field(WORDS if isinstance(value, list) else TEXT, "")
        try:
            if parse_value(field, plain) == value:
                return plain
        except ValueError:
            pass
    return json.dumps(value, ensure_ascii=False)
