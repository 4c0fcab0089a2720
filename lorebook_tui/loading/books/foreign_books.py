"""Maps the lorebooks of cards and other programs to SillyTavern's native fields, as its importer does."""

from typing import Any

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


def uses_card_fields(entries: Any) -> bool:
    listed = objects(list(entries.values()) if isinstance(entries, dict) else entries)
    return any("keys" in entry for entry in listed) and not any("key" in entry for entry in listed)


def foreign_entries(document: dict[str, Any]) -> tuple[Any, str] | None:
    """The stored entries and the name of their shape, or None if the document is no foreign book."""
    if "lorebookVersion" in document:
        return document.get("entries"), "novelai"
    if document.get("kind") == "memory":
        return document.get("entries"), "agnai"
    if document.get("type") == "risu":
        return document.get("data"), "risu"
    if document.get("spec") == "lorebook_v3":
        return dig(document, "data", "entries"), "card"
    embedded = dig(document, "data", "character_book") or document.get("character_book")
    if embedded is not None:
        return dig(embedded, "entries"), "card"
    return (document["entries"], "card") if uses_card_fields(document.get("entries")) else None


def convert(entries: list[Fields], shape: str) -> dict[str, Fields]:
    """A native `entries` object. A repeated id overwrites the earlier entry."""
    converted = {}
    for index, entry in enumerate(entries):
        uid = to_uid(entry.get("id", entry.get("uid")), index) if shape == "card" else index
        present = {name: value for name, value in _CONVERTERS[shape](entry).items() if value is not None}
        converted[str(uid)] = {"uid": uid, **_DEFAULTS, **present}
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


def is_from_ai_dungeon(entry: Fields) -> bool:
    return isinstance(entry.get("keys"), str) and ("entry" in entry or "value" in entry)


def _from_ai_dungeon(entry: Fields) -> Fields:
    return {
        "key": [key.strip() for key in to_text(entry.get("keys")).split(",") if key.strip()],
        "comment": entry.get("title"),
        "content": entry.get("entry", entry.get("value")),
    }


_CONVERTERS = {
    "aidungeon": _from_ai_dungeon,
    "card": _from_card,
    "novelai": _from_novelai,
    "agnai": _from_agnai,
    "risu": _from_risu,
}
