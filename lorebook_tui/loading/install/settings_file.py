"""Picks what a scan needs out of `settings.json`, in any version's layout."""

import json
import re
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from lorebook_tui.loading.extensions.registry import EXTENSIONS
from lorebook_tui.loading.files.json_text import as_object, dig, objects
from lorebook_tui.loading.install.presets import chat_preset, place_of, text_preset
from lorebook_tui.loading.install.tokenizers import CHAT_SOURCES, chat_tokenizer, text_tokenizer
from lorebook_tui.models.field_types import PERCENT, SWITCH, texts
from lorebook_tui.models.javascript import is_set, number_or, to_number, to_text
from lorebook_tui.models.preset import OUTLET_MACRO, InChat, Marker, Preset
from lorebook_tui.models.settings import (
    FRESH_INSTALL,
    SCAN_SETTINGS,
    AuthorsNote,
    CardNote,
    DisplayRules,
    ReasoningRules,
    RegexScript,
    ScanSettings,
    Tokenizer,
)
from lorebook_tui.models.setup import Persona

_NOVELAI_CONTEXT = 8192


def outlets_in(value: Any) -> frozenset[str]:
    return frozenset(name.strip() for name in OUTLET_MACRO.findall(json.dumps(value, ensure_ascii=False)))


_OWN_APIS = ("kobold", "koboldhorde", "novel")
_PERSONA_AT_DEPTH = 4
# The Tokenizer that SillyTavern calls OpenAI.
_AS_FOR_CHAT_COMPLETION = 2


# Of the parts that can be large, only these keys are kept, and any that name a model.
_KEPT = {
    "oai_settings": (
        "openai_max_context", "openai_max_tokens", "chat_completion_source", "function_calling", "prompt_order",
        "preset_settings_openai", "extensions", "prompts", "wi_format", "new_chat_prompt", "new_example_chat_prompt",
        "new_group_chat_prompt", "group_nudge_prompt", "names_behavior", "media_inlining", "image_inlining",
    ),
    "textgenerationwebui_settings": ("type", "preset", "extensions"),
    "nai_settings": ("model_novel", "preset_settings_novel", "extensions"),
    "kai_settings": ("preset_settings", "extensions"),
    "power_user": (
        "tokenizer", "experimental_macro_engine", "reasoning", "context", "personas", "default_persona",
        "persona_descriptions", "persona_description", "persona_description_lorebook", "persona_description_position",
        "instruct", "sysprompt", "pin_examples", "strip_examples", "token_padding", "prefer_character_prompt",
        "prefer_character_jailbreak", "encode_tags", "auto_fix_generated_markdown", "allow_name2_display",
    ),
    "extension_settings": (
        "disabledExtensions", "note", "memory", "vectors", "variables", "regex", "character_allowed_regex",
        "preset_allowed_regex", *(key for extension in EXTENSIONS for key in extension.settings_keys),
    ),
    **dict.fromkeys(("world_info_settings", "world_info", "tags", "tag_map")),
}  # fmt: skip


class Connection(NamedTuple):
    # As `main_api` names it; then the provider or server, and the model.
    api: str
    source: str
    model: str


class SettingsFile:
    """`stored` is None when there is no file; the answers are then those of a fresh install."""

    def __init__(self, stored: dict[str, Any] | None, outlets: frozenset[str] = frozenset()) -> None:
        self.exists = stored is not None
        self.outlets = outlets
        # Our samples' books count as being of their time, though installing gives the files a later one.
        self.is_sample = bool(stored and stored.get("lorebook_tui_sample"))
        self._top = stored or {}
        # Before 1.10 the lorebook settings were at the top level.
        self._lore = as_object(self._top.get("world_info_settings")) or self._top
        self._extensions = as_object(self._top.get("extension_settings"))
        self._power_user = as_object(self._top.get("power_user"))
        self.api = to_text(self._top.get("main_api"))
        self.disabled_extensions = texts(self._extensions.get("disabledExtensions"))

    @cached_property
    def about_extensions(self) -> Hashable:
        return json.dumps({key: value for key, value in self._extensions.items() if key != "variables"})

    def has_section_of(self, extension: str) -> bool:
        return dig(self._top, "extension_settings", extension) is not None

    def extension(self, name: str) -> dict[str, Any]:
        return as_object(self._extensions.get(name))

    def scan(self, api: str) -> ScanSettings:
        if not self.exists:
            return FRESH_INSTALL
        if api == "openai":
            context = to_number(dig(self._top, "oai_settings", "openai_max_context"))
            response = dig(self._top, "oai_settings", "openai_max_tokens")
        else:
            context, response = to_number(self._top.get("max_context")), self._top.get("amount_gen")
        if context is not None and api == "novel":
            context = min(context, _NOVELAI_CONTEXT)
        return replace(
            scan_settings_in(self._lore, "world_info_", ScanSettings()),
            context=None if context is None else int(context),
            response_length=int(number_or(response, 0)),
            scan_note=is_set(dig(self._extensions, "note", "allowWIScan")),
        )

    def connection(self, api: str = "", model: str = "") -> Connection:
        """The connection of a reply that names its API and model, or else that of the settings."""
        if api:
            # OpenRouter serves both kinds.
            is_chat = api in CHAT_SOURCES and (api != "openrouter" or self.api != "textgenerationwebui")
            if is_chat:
                return Connection("openai", api, model)
            return Connection(api if api in _OWN_APIS else "textgenerationwebui", api, model)
        if self.api == "openai":
            return self._chat_connection()
        if self.api == "textgenerationwebui":
            source = to_text(dig(self._top, "textgenerationwebui_settings", "type")) or self.api
            return Connection(
                self.api, source, to_text(dig(self._top, "textgenerationwebui_settings", f"{source}_model"))
            )
        model = to_text(dig(self._top, "nai_settings", "model_novel")) if self.api == "novel" else ""
        return Connection(self.api, self.api, model)

    def names_another_model(self, api: str, model: str) -> bool:
        """Whether a reply that names this API and model was made with another connection than the settings have."""
        own, replys = self.connection(), self.connection(api, model)
        if not self.api or own.api != replys.api:
            return bool(self.api)
        # On text completion the server chooses the model, and the settings need not name it.
        return own.api == "openai" and (own.source != api or bool(model and own.model and own.model != model))

    def _chat_connection(self) -> Connection:
        source = to_text(dig(self._top, "oai_settings", "chat_completion_source")) or "openai"
        key = {"makersuite": "google"}.get(source, source)
        return Connection("openai", source, to_text(dig(self._top, "oai_settings", f"{key}_model")))

    def tokenizer(self, connection: Connection) -> Tokenizer:
        if connection.api == "openai":
            return chat_tokenizer(connection.source, connection.model)
        number = to_number(self._power_user.get("tokenizer"))
        if number == _AS_FOR_CHAT_COMPLETION:
            return chat_tokenizer(*self._chat_connection()[1:])._replace(overhead=0)
        if number == 0:
            return Tokenizer("characters" if self._is_older_than(14) else "bytes")
        return Tokenizer() if number is None else text_tokenizer(number, connection.source, connection.model)

    def _is_older_than(self, minor: int) -> bool:
        version = re.match(r"1\.(\d{1,4})", to_text(self._top.get("currentVersion")))
        return bool(version and int(version[1]) < minor)

    @property
    def has_macro_blocks(self) -> bool:
        return is_set(self._power_user.get("experimental_macro_engine", not self._is_older_than(15)))

    def scans_tool_calls(self, api: str) -> bool:
        return not self.exists or (api == "openai" and is_set(dig(self._top, "oai_settings", "function_calling")))

    def reasoning(self) -> ReasoningRules | None:
        stored = as_object(self._power_user.get("reasoning"))
        if not is_set(stored.get("add_to_prompts")):
            return None
        prefix, suffix, separator = (to_text(stored.get(name)) for name in ("prefix", "suffix", "separator"))
        return ReasoningRules(int(number_or(stored.get("max_additions"), 1)), prefix, suffix + separator)

    def running(self, extension: str) -> dict[str, Any]:
        """An extension's settings, unless it is disabled."""
        return {} if extension in self.disabled_extensions else self.extension(extension)

    def summary_template(self) -> str | None:
        memory = self.running("memory")
        return (
            to_text(memory.get("template", "[Summary: {{summary}}]")) or "{{summary}}"
            if is_set(memory.get("scan"))
            else None
        )

    def summary_prompt(self) -> str | None:
        """The instruction for a summary, if writing one runs a scan."""
        memory = self.extension("memory")
        if memory.get("source") != "main" or number_or(memory.get("prompt_builder"), 0) != 0:
            return None
        words = to_text(memory.get("promptWords"))
        return re.sub(r"(?i)\{\{words\}\}", lambda _: words, to_text(memory.get("prompt")))

    def vector_search(self) -> str:
        vectors = self.running("vectors")
        if not is_set(vectors.get("enabled_world_info")) or number_or(vectors.get("max_entries"), 5) <= 0:
            return ""
        return "all" if is_set(vectors.get("enabled_for_all")) else "vectorized"

    def preset(self, api: str) -> Preset:
        """Where the settings lack the fields for this kind of API, those for the present one are the best guess."""
        wanted, present = (self._chat_preset if each == "openai" else self._text_preset for each in (api, self.api))
        return present if present.is_known and not wanted.is_known else wanted

    @cached_property
    def _chat_preset(self) -> Preset:
        return chat_preset(as_object(self._top.get("oai_settings")), self._power_user)

    @cached_property
    def _text_preset(self) -> Preset:
        return text_preset(self._power_user)

    def summary_place(self) -> InChat | Marker | None:
        memory = self.running("memory")
        return place_of(memory.get("position", 0), memory.get("depth"), memory.get("role")) if memory else None

    def global_books(self) -> tuple[str, ...]:
        stored = self._lore.get("world_info")
        if isinstance(stored, dict):
            stored = stored.get("globalSelect")
        return tuple(filter(None, (stored,) if isinstance(stored, str) else texts(stored)))

    def extra_books(self, card_stem: str) -> tuple[str, ...]:
        return self.extra_books_by_card.get(card_stem, ())

    @cached_property
    def extra_books_by_card(self) -> dict[str, tuple[str, ...]]:
        rows = objects(dig(self._lore, "world_info", "charLore"))
        return {to_text(row.get("name")): texts(row.get("extraBooks")) for row in reversed(rows)}

    def personas(self) -> list[Persona]:
        files = (
            file for table in ("persona_descriptions", "personas") for file in as_object(self._power_user.get(table))
        )
        return list(map(self.persona_in, dict.fromkeys((*files, to_text(self._top.get("user_avatar"))))))

    @cached_property
    def tag_names(self) -> dict[str, str]:
        """Each tag's name, by its id."""
        if isinstance(self._top.get("tags"), list):
            return {to_text(tag.get("id")): to_text(tag.get("name")) for tag in objects(self._top["tags"])}
        return {tag: tag for tags in as_object(self._top.get("tag_map")).values() for tag in texts(tags)}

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
        file = locked or next(connected, "") or to_text(self._power_user.get("default_persona"))
        return self.persona_in(file or to_text(self._top.get("user_avatar")))

    def persona_in(self, file: str) -> Persona:
        """The persona with this avatar file. Its name is empty if the persona is gone."""
        name = dig(self._power_user, "personas", file)
        details = as_object(dig(self._power_user, "persona_descriptions", file))
        description, book, position = details.get("description"), details.get("lorebook"), details.get("position")
        if file == to_text(self._top.get("user_avatar")):
            name = name or self._top.get("username")
            description = self._power_user.get("persona_description") or description
            book = self._power_user.get("persona_description_lorebook") or book
            position = self._power_user.get("persona_description_position", position)
        return Persona(to_text(name), to_text(description), to_text(book), to_number(position) == _PERSONA_AT_DEPTH)

    def authors_note(self, metadata: dict[str, Any]) -> AuthorsNote:
        defaults = as_object(self._extensions.get("note"))
        usual_interval = number_or(defaults.get("defaultInterval"), 1)
        return AuthorsNote(
            text=to_text(metadata.get("note_prompt", defaults.get("default"))),
            interval=int(number_or(metadata.get("note_interval"), usual_interval)),
            place=place_of(metadata.get("note_position"), metadata.get("note_depth"), metadata.get("note_role")),
            is_default_interval=number_or(metadata.get("note_interval"), usual_interval) == usual_interval,
            by_card={
                to_text(row.get("name")): CardNote(to_text(row.get("prompt")), int(number_or(row.get("position"), 0)))
                for row in objects(defaults.get("chara"))
                if is_set(row.get("useChara"))
            },
        )

    def regex_scripts(self, card_file: str, card_scripts: Any, api: str) -> tuple[RegexScript, ...]:
        """The scripts that change the scanned text, in running order."""
        return self._scripts_with("promptOnly", card_file, card_scripts, api)

    def display_rules(self, card_file: str, card_scripts: Any) -> DisplayRules:
        reasoning = as_object(self._power_user.get("reasoning"))
        tags = (reasoning.get("prefix", "<think>"), reasoning.get("suffix", "</think>"))
        return DisplayRules(
            scripts=self._scripts_with("markdownOnly", card_file, card_scripts, self.api),
            encodes_tags=is_set(self._power_user.get("encode_tags")),
            mends_markdown=is_set(self._power_user.get("auto_fix_generated_markdown")),
            shows_names=is_set(self._power_user.get("allow_name2_display")),
            reasoning_tags=tuple(tag for tag in map(to_text, tags) if tag.strip()),
        )

    def allows_scripts_of(self, card_file: str) -> bool:
        return card_file in texts(self._extensions.get("character_allowed_regex"))

    def _scripts_with(self, switch: str, card_file: str, card_scripts: Any, api: str) -> tuple[RegexScript, ...]:
        if "regex" in self.disabled_extensions:
            return ()
        scripts = objects(self._extensions.get("regex")) + self._preset_scripts(api)
        scripts += objects(card_scripts) if self.allows_scripts_of(card_file) else []
        return tuple(
            _regex_script(script)
            for script in scripts
            if is_set(script.get(switch)) and not is_set(script.get("disabled")) and script.get("findRegex")
        )

    def _preset_scripts(self, api: str) -> list[dict[str, Any]]:
        section, name_key = {
            "openai": ("oai_settings", "preset_settings_openai"),
            "textgenerationwebui": ("textgenerationwebui_settings", "preset"),
            "novel": ("nai_settings", "preset_settings_novel"),
        }.get(api, ("kai_settings", "preset_settings"))
        allowed = texts(dig(self._extensions, "preset_allowed_regex", api.removesuffix("horde")))
        name = dig(self._top, section, name_key)
        in_use = name in allowed if name else bool(allowed)
        return objects(dig(self._top, section, "extensions", "regex_scripts")) if in_use else []


def scan_settings_in(stored: dict[str, Any], prefix: str, others: ScanSettings) -> ScanSettings:
    values: dict[str, Any] = {}
    for name, row in SCAN_SETTINGS.items():
        if row.type is SWITCH and prefix + name in stored:
            values[name] = is_set(stored[prefix + name])
        elif (number := to_number(stored.get(prefix + name))) is not None and row.type.family == "number":
            if row.type is PERCENT:
                values[name] = row.default if number > 100 else number
            else:
                values[name] = int(number)
    return replace(others, **values)


def settings_of(stored: dict[str, Any], outlets: frozenset[str] = frozenset()) -> SettingsFile:
    """Keeps what a scan reads. An install has many copies, so equal ones, and equal parts, are one object."""
    parts = []
    for name, value in stored.items():
        if kept := _KEPT.get(name):
            value = {key: own for key, own in as_object(value).items() if key in kept or key.endswith("_model")}
        if name in _KEPT or not isinstance(value, dict | list):
            parts.append((name, json.dumps(value)))
    return _settings_from(tuple(parts), outlets)


@lru_cache(maxsize=16)
def _settings_from(parts: tuple[tuple[str, str], ...], outlets: frozenset[str]) -> SettingsFile:
    return SettingsFile({name: _parsed(text) for name, text in parts}, outlets)


_parsed = lru_cache(maxsize=256)(json.loads)


def _regex_script(stored: dict[str, Any]) -> RegexScript:

    max_depth = to_number(stored.get("maxDepth"))
    return RegexScript(
        name=to_text(stored.get("scriptName")),
        find=to_text(stored.get("findRegex")),
        replace=to_text(stored.get("replaceString")),
        trim=texts(stored.get("trimStrings")),
        placements=frozenset(map(to_number, texts(stored.get("placement")))),
        min_depth=to_number(stored.get("minDepth")),
        max_depth=None if max_depth is None or max_depth < 0 else max_depth,
        substitute=int(number_or(stored.get("substituteRegex"), 0)),
    )
