"""Maps the lorebooks of cards and other programs to SillyTavern's native fields, as its importer does."""

from typing import Any, NamedTuple

from lorebook_tui.loading.files.json_text import as_object, dig, objects
from lorebook_tui.models.entry import ENTRY_FIELDS, to_uid
from lorebook_tui.models.javascript import is_set, to_text

Fields = dict[str, Any]

_ALWAYS_WRITTEN = (
    "key", "keysecondary", "comment", "content", "constant", "selective", "selectiveLogic", "order", "position",
    "disable", "probability", "useProbability", "depth", "role",
)  # fmt: skip
_DEFAULTS: Fields = {name: ENTRY_FIELDS[name].default for name in _ALWAYS_WRITTEN}
# Native fields that a card keeps under `extensions`.
_EXTENSION_NAMES = {name: row.in_card for name, row in ENTRY_FIELDS.items() if row.in_card}
_EXTENSION_NAMES["displayIndex"] = "display_index"


IMPORTED_BY_SILLYTAVERN = ("novelai", "agnai", "risu")
_OF_JANITOR = ("keysRaw", "activationMode", "inclusionGroupRaw", "minMessages")


class ForeignEntries(NamedTuple):
    entries: Any
    shape: str


def _listed(entries: Any) -> list[Fields]:
    return objects(list(entries.values()) if isinstance(entries, dict) else entries)


def uses_card_fields(entries: Any) -> bool:
    listed = _listed(entries)
    return any("keys" in entry for entry in listed) and not any("key" in entry for entry in listed)


def is_like_an_entry(fields: Fields) -> bool:
    return "key" in fields or "keys" in fields or ("content" in fields and "enabled" in fields)


def has_an_unknown_shape(entries: Any) -> bool:
    """Whether no entry has any of the fields by which SillyTavern, or a format that we convert, activates one."""
    listed = _listed(entries)
    return bool(listed) and not any({"key", "keys", "constant", "vectorized", "comment"} & set(each) for each in listed)


def foreign_entries(document: dict[str, Any], *, is_a_bare_list: bool = False) -> ForeignEntries | None:
    """It gives None if the document is no foreign book that we know."""
    if "lorebookVersion" in document:
        return ForeignEntries(document.get("entries"), "novelai")
    if document.get("kind") == "memory":
        return ForeignEntries(document.get("entries"), "agnai")
    if document.get("type") == "risu":
        return ForeignEntries(document.get("data"), "risu")
    if document.get("spec") == "lorebook_v3":
        return ForeignEntries(dig(document, "data", "entries"), "card")
    embedded = dig(document, "data", "character_book") or document.get("character_book")
    if embedded is not None:
        return ForeignEntries(dig(embedded, "entries"), "card")
    entries = document.get("entries")
    listed = _listed(entries)
    if is_a_bare_list and any(map(_is_from_ai_dungeon, listed)):
        return ForeignEntries(entries, "aidungeon")
    if any("position" not in entry and not entry.keys().isdisjoint(_OF_JANITOR) for entry in listed):
        return ForeignEntries(entries, "janitor")
    if uses_card_fields(entries):
        return ForeignEntries(entries, "card")
    return ForeignEntries(entries, "native") if is_a_bare_list and any("key" in entry for entry in listed) else None


def convert(entries: list[Fields], shape: str) -> dict[str, Fields]:
    """A native `entries` object. A repeated id overwrites the earlier entry."""
    converted = {}
    for index, entry in enumerate(entries):
        uid = to_uid(entry.get("id", entry.get("uid")), index) if shape in ("card", "native") else index
        present = {name: value for name, value in _CONVERTERS[shape](entry).items() if value is not None}
        converted[str(uid)] = {"uid": uid, **_DEFAULTS, **present} | {"uid": uid}
    return converted


def _from_card(entry: Fields) -> Fields:
    extensions = as_object(entry.get("extensions"))
    return {
        "key": entry.get("keys"),
        "keysecondary": entry.get("secondary_keys"),
        "comment": entry.get("comment"),
        "content": entry.get("content"),
        "constant": entry.get("constant"),
        "selective": is_set(entry.get("selective")),
        "disable": not is_set(entry.get("enabled")),
        "order": entry.get("insertion_order"),
        "position": 0 if entry.get("position") == "before_char" else 1,
        **{name: extensions[key] for name, key in _EXTENSION_NAMES.items() if extensions.get(key) is not None},
    }


def _from_novelai(entry: Fields) -> Fields:
    return {
        "key": entry.get("keys"),
        "comment": entry.get("displayName"),
        "content": entry.get("text"),
        "order": dig(entry, "contextConfig", "budgetPriority") or 0,
        "disable": not is_set(entry.get("enabled")),
    }


def _from_agnai(entry: Fields) -> Fields:
    return {
        "key": entry.get("keywords"),
        "comment": entry.get("name"),
        "content": entry.get("entry"),
        "order": entry.get("weight"),
        "disable": not is_set(entry.get("enabled")),
    }


def _from_risu(entry: Fields) -> Fields:
    secondary = to_text(entry.get("secondkey"))
    return {
        "key": [key.strip() for key in to_text(entry.get("key")).split(",")],
        "keysecondary": [key.strip() for key in secondary.split(",")] if secondary else [],
        "comment": entry.get("comment"),
        "content": entry.get("content"),
        "constant": entry.get("alwaysActive"),
        "selective": entry.get("selective"),
        "order": entry.get("insertorder"),
        "probability": entry.get("activationPercent"),
    }


def _at_commas(text: Any) -> list[str]:
    return [key.strip() for key in to_text(text).split(",") if key.strip()]


def _from_janitor(entry: Fields) -> Fields:
    same = ("content", "constant", "selectiveLogic", "probability", "matchWholeWords", "groupWeight")
    return {name: entry.get(name) for name in same} | {
        "key": entry.get("key") or _at_commas(entry.get("keysRaw")),
        "keysecondary": entry.get("keysecondary") or _at_commas(entry.get("keysecondaryRaw")),
        "comment": entry.get("name") or entry.get("comment"),
        "disable": entry.get("enabled") is False,
        "order": entry.get("insertion_order"),
        "caseSensitive": entry.get("case_sensitive"),
        "delay": entry.get("minMessages") or None,
        "group": entry.get("inclusionGroupRaw"),
        "groupOverride": entry.get("prioritizeInclusion"),
    }


def _is_from_ai_dungeon(entry: Fields) -> bool:
    return isinstance(entry.get("keys"), str) and ("entry" in entry or "value" in entry)


def _from_ai_dungeon(entry: Fields) -> Fields:
    return {
        "key": _at_commas(entry.get("keys")),
        "comment": entry.get("title"),
        "content": entry.get("entry", entry.get("value")),
    }


_CONVERTERS = {
    "aidungeon": _from_ai_dungeon,
    "card": _from_card,
    "janitor": _from_janitor,
    # SillyTavern's own entries, in a list that it would refuse. They get the fields that they need to be sent.
    "native": lambda entry: entry,
    "novelai": _from_novelai,
    "agnai": _from_agnai,
    "risu": _from_risu,
}
