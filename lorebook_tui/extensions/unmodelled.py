"""The one table of extensions that change the scan and are not modelled: what shows each, and what it can touch."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from lorebook_tui.loading.files.json_text import as_object, objects
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.story import Meddling, PlannedScan, Story

_TEMPLATE_TITLE = re.compile(r"\s*(\[GENERATE:|\[RENDER:|@INJECT|\[InitialVariables\])")
_TEMPLATE_LINE = re.compile(r"^@@(generate_|render_|initial_variables|if\b)", re.MULTILINE)
_GETWI = re.compile(r"""\b(?:getwi|getWorldInfo)\s*\(([^)\n]{0,300})""")
_MVU_TITLE = re.compile(r"\[(mvu_update|initvar)\]", re.IGNORECASE)
# MVU's name for its mode in which a second model updates the variables.
_EXTRA_MODEL = "额外模型解析"
_SENTENCE = re.compile(r"[.!?。！？]\s*$|(\S+\s+){7}")


class Clues(NamedTuple):
    chat: Chat
    settings: SettingsFile
    books: list[Book]
    # The first message with each of TRACE_FIELDS.
    traces: dict[str, int]

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for book in self.books for entry in book.entries)


class Reach(NamedTuple):
    """Where an extension did nothing to this chat, all of these are empty."""

    removes: Sequence[Entry] = ()
    adds: Sequence[Entry] = ()
    # Whether it can have changed all of a scan.
    touches: Callable[[PlannedScan], object] | None = None


def is_for_an_extension(entry: Entry) -> bool:
    """A template or a table of variables, which the rules for ordinary entries do not fit."""
    return "<%" in entry.content or _is_taken_by_templates(entry) or _MVU_TITLE.search(entry.comment) is not None


def is_sentence(key: str) -> bool:
    """Scripts inject whole sentences to call up an entry."""
    return _SENTENCE.search(key[:300]) is not None


def _is_taken_by_templates(entry: Entry) -> bool:
    written = to_text(entry.fields.get("content"))
    return bool(_TEMPLATE_TITLE.match(entry.comment) or (written.startswith("@@") and _TEMPLATE_LINE.search(written)))


def _prompt_template(clues: Clues) -> Reach:
    if "is_ejs_processed" not in clues.traces or clues.settings.extension("EjsTemplate").get("enabled") is False:
        return Reach()
    calls = [call for entry in clues.entries for call in _GETWI.findall(entry.content)]
    named = {name for call in calls for name in re.split(r"""\s*['"`,]\s*""", call) if name}

    def is_added(entry: Entry) -> object:
        is_run_when_off = re.match(r"\s*\[GENERATE:", entry.comment) or "@@generate_" in to_text(
            entry.fields.get("content")
        )
        return entry.comment in named or str(entry.uid) in named or (entry.disabled and is_run_when_off)

    added = list(filter(is_added, clues.entries))
    return Reach(list(filter(_is_taken_by_templates, clues.entries)), added)


def _tavern_helper(clues: Clues) -> Reach:
    if "variables" not in clues.traces:
        return Reach()
    return Reach(adds=[entry for entry in clues.entries if not entry.disabled and any(map(is_sentence, entry.keys))])


def _mvu(clues: Clues) -> Reach:
    if "variables" not in clues.traces or _EXTRA_MODEL not in clues.settings.extension("mvu_settings").values():
        return Reach()
    return Reach([entry for entry in clues.entries if "[mvu_update]" in entry.comment.lower()])


def _tunnel_vision(clues: Clues) -> Reach:
    stored = clues.settings.extension("tunnelvision")
    books = {} if stored.get("globalEnabled") is False else as_object(stored.get("enabledLorebooks"))
    keeps_constants = stored.get("passthroughConstant") is not False
    return Reach(
        [each for each in clues.entries if books.get(each.book) and not (each.constant and keeps_constants)]
        if books
        else ()
    )


def _presence(clues: Clues) -> Reach:
    if (
        "present" not in clues.traces
        or not clues.chat.is_group
        or clues.settings.extension("Presence").get("enabled") is False
    ):
        return Reach()
    noted = [message for message in clues.chat.messages if message.extras.present is not None]

    @cache
    def first_missed(card: str) -> float:
        return next((each.number for each in noted if card not in (each.extras.present or ())), math.inf)

    return Reach(touches=lambda scan: first_missed(scan.setup.speaker.card_stem + ".png") < scan.turn.message)


def _locks(clues: Clues) -> Reach:
    lock = clues.chat.metadata.get("worldInfoPresetLock")
    presets = objects(clues.settings.extension("worldInfoPresets").get("presetList")) if lock else []
    locked = next((set(texts(preset.get("worldList"))) for preset in presets if preset.get("name") == lock), None)
    return Reach(touches=(lambda scan: locked != set(scan.setup.global_books)) if lock else None)


def _after(trace: str, is_on: Callable[[SettingsFile], object] = bool) -> Callable[[Clues], Reach]:
    """For one that adds text to every scan, from the first message that it has marked."""

    def reach(clues: Clues) -> Reach:
        first = clues.traces.get(trace) if is_on(clues.settings) else None
        return Reach(touches=None if first is None else lambda scan: scan.turn.message > first)

    return reach


def _scans_summaries(settings: SettingsFile) -> bool:
    return any(map(settings.extension("qvink_memory").get, ("short_term_scan", "long_term_scan")))


def _throughout(is_on: Callable[[Clues], object]) -> Callable[[Clues], Reach]:
    return lambda clues: Reach(touches=bool if is_on(clues) else None)


# By name: what it can do, to follow "NAME can"; and its reach.
EXTENSIONS: dict[str, tuple[str, Callable[[Clues], Reach]]] = {
    "Prompt Template": ("take its own kinds of entry out, and send those that a template names", _prompt_template),
    "Tavern Helper": ("inject a sentence that is an entry's key", _tavern_helper),
    "MVU": ("keep [mvu_update] entries for its second model", _mvu),
    "TunnelVision": ("take a book's entries out, and leave them to the model's tool calls", _tunnel_vision),
    "Presence": ("hide a message from a speaker who was absent", _presence),
    "WorldInfoLocks": ("switch the global books for this chat", _locks),
    "Qvink": ("add its summaries to the scanned text", _after("qvink_memory", _scans_summaries)),
    "WTracker": ("add its trackers to the scanned messages", _after("WTracker")),
    "Tracker": ("add its trackers to the scanned messages", _after("tracker")),
    "Vector Storage for chats": (
        "move older messages out of the history",
        _throughout(lambda clues: clues.settings.running("vectors").get("enabled_chats")),
    ),
    "Lorebook Ordering": (
        "reorder and trim the entries",
        _throughout(lambda clues: any(book.document.get("stlo") for book in clues.books)),
    ),
}  # fmt: skip


def reaches_in(story: Story, settings: SettingsFile, books: list[Book]) -> dict[str, Reach]:
    """Of those that can have done something to this chat."""
    traces = {name: message.number for message in reversed(story.chat.messages) for name in message.extras.traces}
    found = {name: reach(Clues(story.chat, settings, books, traces)) for name, (_, reach) in EXTENSIONS.items()}
    return {
        name: reach
        for name, reach in found.items()
        if reach.removes or reach.adds or (reach.touches and any(map(reach.touches, story.plan)))
    }


def meddling_of(reaches: dict[str, Reach]) -> dict[EntryId, Meddling]:
    return {
        entry.id: Meddling(name, adds)
        for name, reach in reaches.items()
        for adds, entries in ((False, reach.removes), (True, reach.adds))
        for entry in entries
    }


def what_it_can_do(name: str) -> str:
    return f"{name} can {EXTENSIONS[name][0]}, which the replay does not follow."
