"""The one table of extensions that change the scan and are not modelled: what shows each, and what it can touch."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from typing_extensions import override

from lorebook_tui.loading.files.json_text import as_object, objects
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.extension import TAVERN_HELPER_MACROS, Clues, Extension, Interference
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.settings import StoredSettings
from lorebook_tui.models.story import Assumption
from lorebook_tui.models.text import is_sentence

_TEMPLATE_TITLE = re.compile(r"\s*(\[GENERATE:|\[RENDER:|@INJECT|\[InitialVariables\])")
_TEMPLATE_LINE = re.compile(r"^@@(generate_|render_|initial_variables|if\b)", re.MULTILINE)
_GETWI = re.compile(r"""\b(?:getwi|getWorldInfo)\s*\(([^)\n]{0,300})""")
_MVU_TITLE = re.compile(r"\[(mvu_update|initvar)\]", re.IGNORECASE)
_CAMPAIGN_BOOK = re.compile(r"_(NPCs|Locations|Factions|Events|Quests|World)$")
# MVU's name for its mode in which a second model updates the variables.
_EXTRA_MODEL = "额外模型解析"


@dataclass
class Unmodelled(Extension):
    """A row of the table."""

    name: str = ""
    can: str = ""
    find_interference: Callable[[Clues], Interference] = lambda clues: Interference()
    trace_fields: tuple[str, ...] = ()
    settings_keys: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()
    is_own_entry: Callable[[Entry], object] = lambda entry: False
    find_remark: Callable[[Entry], str] = lambda entry: ""
    folders: tuple[str, ...] = ()

    @override
    def is_needed_by(self, entry: Entry) -> bool:
        has_a_macro = "{{" in entry.content and any("{{" + name in entry.content for name in self.macros)
        return bool(self.folders) and (has_a_macro or self.owns(entry))

    @override
    def interference(self, clues: Clues) -> Interference:
        return self.find_interference(clues)

    @override
    def owns(self, entry: Entry) -> bool:
        return bool(self.is_own_entry(entry))

    @override
    def remark_on(self, entry: Entry) -> str:
        return self.find_remark(entry)


def _is_taken_by_templates(entry: Entry) -> bool:
    written = to_text(entry.fields.get("content"))
    return bool(_TEMPLATE_TITLE.match(entry.comment) or (written.startswith("@@") and _TEMPLATE_LINE.search(written)))


def _about_a_template(entry: Entry) -> str:
    return "It is a template, so less of it may have been sent than is counted." if "<%" in entry.content else ""


def _prompt_template(clues: Clues) -> Interference:
    if "is_ejs_processed" not in clues.traces or clues.settings.extension("EjsTemplate").get("enabled") is False:
        return Interference()
    calls = [call for entry in clues.entries for call in _GETWI.findall(entry.content)]
    named = {name for call in calls for name in re.split(r"""\s*['"`,]\s*""", call) if name}

    def is_added(entry: Entry) -> object:
        is_run_when_off = re.match(r"\s*\[GENERATE:", entry.comment) or "@@generate_" in to_text(
            entry.fields.get("content")
        )
        return entry.comment in named or str(entry.uid) in named or (entry.disabled and is_run_when_off)

    added = list(filter(is_added, clues.entries))
    return Interference(list(filter(_is_taken_by_templates, clues.entries)), added)


def _tavern_helper(clues: Clues) -> Interference:
    if "variables" not in clues.traces:
        return Interference()
    return Interference(
        adds=[entry for entry in clues.entries if not entry.disabled and any(map(is_sentence, entry.keys))]
    )


def _mvu(clues: Clues) -> Interference:
    if "variables" not in clues.traces or _EXTRA_MODEL not in clues.settings.extension("mvu_settings").values():
        return Interference()
    return Interference([entry for entry in clues.entries if "[mvu_update]" in entry.comment.lower()])


def _tunnel_vision(clues: Clues) -> Interference:
    stored = clues.settings.extension("tunnelvision")
    books = {} if stored.get("globalEnabled") is False else as_object(stored.get("enabledLorebooks"))
    keeps_constants = stored.get("passthroughConstant") is not False
    return Interference(
        [each for each in clues.entries if books.get(each.book) and not (each.constant and keeps_constants)]
        if books
        else ()
    )


def _multihog(clues: Clues) -> Interference:
    stored = clues.settings.extension("rpg_tracker")
    is_left_to_the_scan = stored.get("routerNativeKeywordActivation") or stored.get("routerActivationMode") == "native"
    if stored.get("enabled") is False or not stored.get("routerEnabled") or is_left_to_the_scan:
        return Interference()
    # It notes an entry as "Book::uid".
    noted = (key for name in ("activeRouterKeys", "keywordActivatedKeys") for key in texts(stored.get(name)))
    books = {key.rpartition("::")[0] for key in noted}
    books.update(book.name for book in clues.books if _CAMPAIGN_BOOK.search(book.name))
    return Interference(adds=[entry for entry in clues.entries if entry.disabled and entry.book in books])


def _presence(clues: Clues) -> Interference:
    if (
        "present" not in clues.traces
        or not clues.chat.is_group
        or clues.settings.extension("Presence").get("enabled") is False
    ):
        return Interference()
    noted = [message for message in clues.chat.messages if message.extras.present is not None]

    @cache
    def first_missed(card: str) -> float:
        return next((each.number for each in noted if card not in (each.extras.present or ())), math.inf)

    return Interference(touches=lambda scan: first_missed(scan.setup.speaker.card_stem + ".png") < scan.turn.message)


def _locks(clues: Clues) -> Interference:
    lock = clues.chat.metadata.get("worldInfoPresetLock")
    presets = objects(clues.settings.extension("worldInfoPresets").get("presetList")) if lock else []
    locked = next((set(texts(preset.get("worldList"))) for preset in presets if preset.get("name") == lock), None)
    return Interference(touches=(lambda scan: locked != set(scan.setup.global_books)) if lock else None)


def _adds_trackers(name: str, trace: str) -> Unmodelled:
    """An extension that adds text to every scan from the first message that it has marked."""

    def interference(clues: Clues) -> Interference:
        first = clues.traces.get(trace)
        return Interference(touches=None if first is None else lambda scan: scan.turn.message > first)

    return Unmodelled(name, "add its trackers to the scanned messages", interference, trace_fields=(trace,))


def _stepped_thinking(clues: Clues) -> Interference:
    """The thoughts are kept on the reply that they were written for, and that reply's own scan reads them."""
    first = clues.traces.get("character_thoughts")
    return Interference(touches=None if first is None else lambda scan: scan.turn.message >= first)


class GuidedGenerations(Extension):
    """Its guides leave no trace in a chat, so it casts no doubt on any one reply."""

    name = "Guided Generations"
    settings_keys = ("GuidedGenerations-Extension",)

    @override
    def assumptions(self, chat: Chat, settings: StoredSettings, suppressed: Sequence[str]) -> Iterator[Assumption]:
        (key,) = self.settings_keys
        if settings.extension(key) and f"third-party/{key}" not in settings.disabled_extensions:
            text = f"{self.name} can inject scanned text that leaves no trace. No reply is taken to have had any."
            yield Assumption(text, "The companion records what each reply is sent.")


def _throughout(is_on: Callable[[Clues], object]) -> Callable[[Clues], Interference]:
    return lambda clues: Interference(touches=bool if is_on(clues) else None)


UNMODELLED = (
    Unmodelled(
        "Prompt Template",
        "take its own kinds of entry out, and send those that a template names",
        _prompt_template,
        trace_fields=("is_ejs_processed",),
        settings_keys=("EjsTemplate",),
        is_own_entry=lambda entry: "<%" in entry.content or _is_taken_by_templates(entry),
        find_remark=_about_a_template,
        folders=("ST-Prompt-Template",),
    ),
    Unmodelled(
        "Tavern Helper",
        "inject a sentence that is an entry's key",
        _tavern_helper,
        trace_fields=("variables",),
        macros=TAVERN_HELPER_MACROS,
        settings_keys=("tavern_helper", "TavernHelper"),
        folders=("JS-Slash-Runner", "Tavern-Helper"),
    ),
    Unmodelled(
        "MVU",
        "keep [mvu_update] entries for its second model",
        _mvu,
        trace_fields=("variables",),
        settings_keys=("mvu_settings",),
        is_own_entry=lambda entry: _MVU_TITLE.search(entry.comment),
    ),
    Unmodelled(
        "TunnelVision",
        "take a book's entries out, and leave them to the model's tool calls",
        _tunnel_vision,
        settings_keys=("tunnelvision",),
    ),
    Unmodelled(
        "Multihog's DnD framework",
        "keep its books' entries off on purpose, and send them itself",
        _multihog,
        settings_keys=("rpg_tracker",),
    ),
    Unmodelled("Presence", "hide a message from a speaker who was absent", _presence, ("present",), ("Presence",)),
    Unmodelled("WorldInfoLocks", "switch the global books for this chat", _locks, settings_keys=("worldInfoPresets",)),
    Unmodelled(
        "Stepped Thinking", "add a character's thoughts to the scanned text", _stepped_thinking, ("character_thoughts",)
    ),
    GuidedGenerations(),
    _adds_trackers("WTracker", "WTracker"),
    _adds_trackers("Tracker", "tracker"),
    Unmodelled(
        "Vector Storage for chats",
        "move older messages out of the history",
        _throughout(lambda clues: clues.settings.running("vectors").get("enabled_chats")),
    ),
    Unmodelled(
        "Lorebook Ordering",
        "reorder and trim the entries",
        _throughout(lambda clues: any(book.document.get("stlo") for book in clues.books)),
    ),
)
