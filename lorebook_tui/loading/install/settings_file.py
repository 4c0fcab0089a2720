"""Picks what a scan needs out of `settings.json`, in any version's layout."""

import json
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

from lorebook_tui.loading.files.json_text import as_object, dig, objects
from lorebook_tui.models.field_types import PERCENT, SWITCH, texts
from lorebook_tui.models.javascript import is_set, number_or, to_number, to_text
from lorebook_tui.models.settings import (
    FRESH_INSTALL,
    SCAN_SETTINGS,
    AuthorsNote,
    CardNote,
    RegexScript,
    ScanSettings,
    Tokenizer,
)
from lorebook_tui.models.story import Persona

_NOVELAI_CONTEXT = 8192
_CHAT_COMPLETION_OVERHEAD = 6
_NEWER_OPENAI = re.compile(r"gpt-4o|gpt-4\.\d|gpt-[5-9]|(^|/)o[1-9]\b")
_OWN_TOKENIZER = re.compile(
    r"claude|llama|mistral|mixtral|gemma|gemini|qwen|qwq|deepseek|command|jamba|nemo|\byi\b|glm|kimi|grok|pixtral"
)
_SOURCES_WITH_OPENAI_COUNTS = ("openai", "azure_openai", "custom", "openrouter", "")
_OUTLET_MACRO = re.compile(r"\{\{outlet::([^{}]{1,200})\}\}", re.IGNORECASE)


def outlets_in(value: Any) -> frozenset[str]:
    return frozenset(name.strip() for name in _OUTLET_MACRO.findall(json.dumps(value, ensure_ascii=False)))


class SettingsFile:
    """`stored` is None when there is no file; the answers are then those of a fresh install."""

    def __init__(self, stored: dict[str, Any] | None) -> None:
        self.exists = stored is not None
        self._top = stored or {}
        # Before 1.10 the lorebook settings were at the top level.
        self._lore = as_object(self._top.get("world_info_settings")) or self._top
        self._extensions = as_object(self._top.get("extension_settings"))
        self._power_user = as_object(self._top.get("power_user"))
        self.api = to_text(self._top.get("main_api"))
        self.disabled_extensions = texts(self._extensions.get("disabledExtensions"))

    @cached_property
    def outlets(self) -> frozenset[str]:
        return outlets_in(self._top)

    def extension(self, name: str) -> dict[str, Any]:
        return as_object(self._extensions.get(name))

    def scan(self) -> ScanSettings:
        if not self.exists:
            return FRESH_INSTALL
        values: dict[str, Any] = {}
        for name, row in SCAN_SETTINGS.items():
            stored = self._lore.get(f"world_info_{name}", row.default)
            if row.type is SWITCH:
                values[name] = is_set(stored)
            elif (number := to_number(stored)) is not None and row.type.family == "number":
                values[name] = int(number) if row.type is not PERCENT else row.default if number > 100 else number
        if self.api == "openai":
            context = to_number(dig(self._top, "oai_settings", "openai_max_context"))
            response = dig(self._top, "oai_settings", "openai_max_tokens")
        else:
            context, response = to_number(self._top.get("max_context")), self._top.get("amount_gen")
        if context is not None and self.api == "novel":
            context = min(context, _NOVELAI_CONTEXT)
        return replace(
            ScanSettings(**values),
            context=None if context is None else int(context),
            response_length=int(number_or(response, 0)),
            scan_note=is_set(dig(self._extensions, "note", "allowWIScan")),
        )

    def may_lower_context(self) -> bool:
        return self.api in ("koboldhorde", "novel")

    def tokenizer(self) -> Tokenizer:
        if self.api == "openai":
            source = to_text(dig(self._top, "oai_settings", "chat_completion_source"))
            model = to_text(dig(self._top, "oai_settings", f"{source or 'openai'}_model")).lower()
            is_openai = source in _SOURCES_WITH_OPENAI_COUNTS and not _OWN_TOKENIZER.search(model)
            if source == "openrouter" and not model.startswith("openai/"):
                is_openai = False
            table = "o200k_base" if _NEWER_OPENAI.search(model) else "cl100k_base"
            return Tokenizer(table if is_openai else "unknown", _CHAT_COMPLETION_OVERHEAD)
        if to_number(self._power_user.get("tokenizer")) != 0:
            return Tokenizer()
        version = re.match(r"1\.(\d{1,4})", to_text(self._top.get("currentVersion")))
        return Tokenizer("characters" if version and int(version[1]) <= 13 else "bytes")

    def global_books(self) -> tuple[str, ...]:
        stored = self._lore.get("world_info")
        if isinstance(stored, dict):
            stored = stored.get("globalSelect")
        return tuple(filter(None, (stored,) if isinstance(stored, str) else texts(stored)))

    def extra_books(self, card_stem: str) -> tuple[str, ...]:
        rows = objects(dig(self._lore, "world_info", "charLore"))
        return next((texts(row.get("extraBooks")) for row in rows if row.get("name") == card_stem), ())

    def tags(self, card_file: str) -> tuple[str, ...] | None:
        tags = dig(self._top, "tag_map", card_file)
        return texts(tags) if isinstance(tags, list) else None

    def persona(self, locked: str, connected_to: str) -> Persona:
        """`connected_to` is the card's file name or the group's id."""
        described = as_object(self._power_user.get("persona_descriptions"))
        connected = (
            file
            for file, details in described.items()
            if any(to_text(link.get("id")) == connected_to for link in objects(dig(details, "connections")))
        )
        current = to_text(self._top.get("user_avatar"))
        file = locked or next(connected, "") or to_text(self._power_user.get("default_persona")) or current
        name = dig(self._power_user, "personas", file)
        description, book = dig(described, file, "description"), dig(described, file, "lorebook")
        if file == current:
            name = name or self._top.get("username")
            description = self._power_user.get("persona_description") or description
            book = self._power_user.get("persona_description_lorebook") or book
        return Persona(to_text(name), to_text(description), to_text(book))

    def authors_note(self, metadata: dict[str, Any]) -> AuthorsNote:
        defaults = as_object(self._extensions.get("note"))
        return AuthorsNote(
            text=to_text(metadata.get("note_prompt", defaults.get("default"))),
            interval=int(number_or(metadata.get("note_interval", defaults.get("defaultInterval")), 1)),
            depth=number_or(metadata.get("note_depth"), 4)
            if number_or(metadata.get("note_position"), 1) == 1
            else None,
            by_card={
                to_text(row.get("name")): CardNote(to_text(row.get("prompt")), int(number_or(row.get("position"), 0)))
                for row in objects(defaults.get("chara"))
                if is_set(row.get("useChara"))
            },
        )

    def regex_scripts(self, card_file: str, card_scripts: Any) -> tuple[RegexScript, ...]:
        """The scripts that change the scanned text, in running order."""
        if "regex" in self.disabled_extensions:
            return ()
        scripts = objects(self._extensions.get("regex")) + self._preset_scripts()
        if card_file in texts(self._extensions.get("character_allowed_regex")):
            scripts += objects(card_scripts)
        return tuple(
            _regex_script(script)
            for script in scripts
            if is_set(script.get("promptOnly")) and not is_set(script.get("disabled")) and script.get("findRegex")
        )

    def _preset_scripts(self) -> list[dict[str, Any]]:
        section, name_key = {
            "openai": ("oai_settings", "preset_settings_openai"),
            "textgenerationwebui": ("textgenerationwebui_settings", "preset"),
            "novel": ("nai_settings", "preset_settings_novel"),
        }.get(self.api, ("kai_settings", "preset_settings"))
        allowed = texts(dig(self._extensions, "preset_allowed_regex", self.api))
        name = dig(self._top, section, name_key)
        in_use = name in allowed if name else bool(allowed)
        return objects(dig(self._top, section, "extensions", "regex_scripts")) if in_use else []


def _regex_script(stored: dict[str, Any]) -> RegexScript:
    placement = texts(stored.get("placement"))
    max_depth = to_number(stored.get("maxDepth"))
    return RegexScript(
        name=to_text(stored.get("scriptName")),
        find=to_text(stored.get("findRegex")),
        replace=to_text(stored.get("replaceString")),
        trim=texts(stored.get("trimStrings")),
        on_user="1" in placement,
        on_others="2" in placement,
        min_depth=to_number(stored.get("minDepth")),
        max_depth=None if max_depth is None or max_depth < 0 else max_depth,
        substitute=int(number_or(stored.get("substituteRegex"), 0)),
    )
