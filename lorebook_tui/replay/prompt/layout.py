"""The sections of a prompt in their order, before any entry or message is in them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any

from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Position
from lorebook_tui.models.preset import OUTLET_MACRO, SYSTEM, Examples, InChat, Injection, Marker, Prompt
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay.prompt import drops
from lorebook_tui.replay.prompt.drops import Drop
from lorebook_tui.replay.text.macro_names import SILENT_MACROS
from lorebook_tui.replay.text.macro_syntax import Macro, MacroLimitError, macros_in, parse_macros
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.tokens import byte_length

# Lore is filed under its Position, its place in the chat, or its outlet's name.
LorePlace = Position | InChat | str
AMONG_THE_EXAMPLES = (Position.BEFORE_EXAMPLES, Position.AFTER_EXAMPLES)
IN_THE_NOTE = (Position.NOTE_TOP, Position.NOTE_BOTTOM)
_AROUND_A_SECTION = 16
_NOTE_TITLE = "Author's Note"
_POSITION_AT = {Marker.LORE_BEFORE: Position.BEFORE_CARD, Marker.LORE_AFTER: Position.AFTER_CARD}
# At one depth and role, the preset's prompts come first, and the rest in the order of SillyTavern's names for them.
_PROMPT, _SUMMARY, _NOTE, _CARD_NOTE, _STORY_STRING, _LORE, _INJECT = range(7)


class Zone(IntEnum):
    BEFORE_HISTORY, IN_CHAT, AFTER_HISTORY = range(3)


@dataclass(slots=True, eq=False)
class Section:
    """A stretch of the prompt. It holds either a text of its own, or the lore of one place."""

    title: str
    zone: Zone
    # Sections are read in this order.
    rank: tuple[float, ...]
    text: str = ""
    # The same with its macros.
    written: str = ""
    lore_place: LorePlace | None = None
    in_chat: InChat | None = None
    # Its place in the preset. On chat completion, the sections of one prompt make one message.
    number: int = -1
    role: int = SYSTEM
    is_example: bool = False
    # It is an example for which room is made before the history, or one that takes what room the history leaves.
    is_pinned: bool = True
    # It is an outlet whose macro is expanded before outlets are filled.
    is_late: bool = False
    # It is an outlet whose macro stands inside another, such as {{if}}.
    is_conditional: bool = False


class Layout:
    def __init__(self, setup: Setup, macros: Macros, trigger: str, summary: str, is_note_due: bool) -> None:
        self.preset = setup.preset
        self._setup, self._macros, self._trigger, self._is_note_due = setup, macros, trigger, is_note_due
        self._texts = setup.texts
        self.sections: list[Section] = []
        # Why a marker's contents are not sent.
        self._missing: dict[Marker, Drop] = {}
        self._zone = Zone.BEFORE_HISTORY
        # Each with its source, which orders those at one depth.
        self._injections = [
            (_SUMMARY, Injection("Summary", summary, setup.summary_place)),
            (_NOTE, Injection(_NOTE_TITLE, setup.note.text_for(setup.speaker.card_stem), setup.note.place)),
            *(
                (_CARD_NOTE, Injection("Character's Note", each, setup.speaker.note_place))
                for each in setup.speaker.notes
            ),
            *((_INJECT, each) for each in setup.injections),
        ]
        for number, prompt in enumerate(self._prompts_in_use()):
            self._add_prompt(prompt, number)
        self._add_injections(None, Prompt(""), -1)
        self.has_history = self._zone == Zone.AFTER_HISTORY
        if not self.has_history:
            self.sections = [section for section in self.sections if not section.in_chat]
        self.sections.sort(key=attrgetter("rank"))
        self._by_lore_place: dict[LorePlace, list[Section]] = {}
        for section in self.sections:
            if section.lore_place is not None:
                self._by_lore_place.setdefault(section.lore_place, []).append(section)

    def _prompts_in_use(self) -> list[Prompt]:
        """A marker for the card or the lore is not left out for its triggers: it goes at the very end."""
        used, at_the_end = [], []
        for prompt in self.preset.prompts:
            is_triggered = not prompt.triggers or self._trigger in prompt.triggers
            if not prompt.is_on:
                if prompt.marker:
                    self._missing[prompt.marker] = drops.switched_off(prompt.title)
            elif is_triggered:
                used += [prompt] if all(map(self._texts.get, prompt.needs)) else []
            elif prompt.marker in _POSITION_AT or (prompt.field and not prompt.text):
                at_the_end.append(prompt._replace(in_chat=None, role=SYSTEM))
            elif prompt.marker:
                self._missing[prompt.marker] = drops.OTHER_TRIGGER
        # Those that the order lacks are at the end already, and all of them go in SillyTavern's own order.
        while used and used[-1].is_appended:
            at_the_end.insert(0, used.pop())
        return used + sorted(at_the_end, key=lambda prompt: (prompt.marker or Marker.HISTORY).value)

    def _add_prompt(self, prompt: Prompt, number: int) -> None:
        source = _PROMPT if self.preset.is_chat_completion else _STORY_STRING
        new = partial(self._add, prompt.title, prompt.in_chat, source, number=number, role=prompt.role)
        if prompt.marker == Marker.HISTORY:
            self._zone = Zone.AFTER_HISTORY
        elif prompt.marker in _POSITION_AT:
            if not self.preset.lore_format.strip() or "{0}" in self.preset.lore_format:
                new(lore_place=_POSITION_AT[prompt.marker])
            else:
                self._missing[prompt.marker] = drops.NO_LORE_IN_FORMAT
        elif prompt.marker == Marker.EXAMPLES and self.preset.examples == Examples.NEVER:
            self._missing[prompt.marker] = drops.NO_EXAMPLES
        elif prompt.marker in (Marker.EXAMPLES, Marker.EXAMPLES_IN_FULL):
            is_pinned = prompt.marker == Marker.EXAMPLES_IN_FULL or self.preset.examples == Examples.PINNED
            new = partial(new, is_example=True, is_pinned=is_pinned)
            new(lore_place=Position.BEFORE_EXAMPLES)
            self._add_text(new, self._texts.get("example dialogue", ""), is_late=True)
            new(lore_place=Position.AFTER_EXAMPLES)
        elif prompt.marker:
            self._add_injections(prompt.marker, prompt, number)
        elif own := self._texts.get(prompt.field):
            self._add_text(new, own, is_late=True)
            self._add_text(new, prompt.text if "{{original}}" in own else "")
        else:
            self._add_text(new, prompt.text)

    def _add_injections(self, anchor: Marker | None, prompt: Prompt, number: int) -> None:
        """Adds those that stand at an anchor, or with no anchor those that stand in the chat."""
        for source, (title, text, place) in self._injections:
            if (place != anchor if anchor else not isinstance(place, InChat)) or (
                source == _NOTE and not self._is_note_due
            ):
                continue
            if isinstance(place, InChat):
                new = partial(self._add, title, place, source)
            else:
                new = partial(
                    self._add,
                    title,
                    prompt.in_chat,
                    _PROMPT if self.preset.is_chat_completion else _STORY_STRING,
                    number=number,
                )
            if source == _NOTE:
                new(lore_place=Position.NOTE_TOP)
            self._add_text(new, text, is_late=source == _CARD_NOTE)
            if source == _NOTE:
                new(lore_place=Position.NOTE_BOTTOM)

    def _add_text(self, new: Callable[..., None], text: str, *, is_late: bool = False) -> None:
        """Adds a text, and after it a section for each outlet that it names."""
        if text.strip():
            guessed = replace(self._macros, is_guessing=True).expand(text).text
            new(text=guessed, written=text)
            for name, is_conditional in outlets_named_in(text).items():
                new(lore_place=name, is_late=is_late, is_conditional=is_conditional)

    def _add(self, title: str, in_chat: InChat | None, source: int, **fields: Any) -> None:
        rank = (*_rank_in_chat(in_chat), source) if in_chat else (self._zone,)
        zone = Zone.IN_CHAT if in_chat else self._zone
        self.sections.append(Section(title, zone, (*rank, len(self.sections)), in_chat=in_chat, **fields))

    def sections_for(self, lore_place: LorePlace) -> Sequence[Section]:
        """Where the lore of a place goes. A story string or several prompts can hold the same lore twice."""
        if isinstance(lore_place, InChat) and self.has_history and lore_place not in self._by_lore_place:
            self._by_lore_place[lore_place] = [
                Section(
                    "", Zone.IN_CHAT, (*_rank_in_chat(lore_place), _LORE), lore_place=lore_place, in_chat=lore_place
                )
            ]
        return self._by_lore_place.get(lore_place, ())

    def why_no_section(self, lore_place: LorePlace) -> Drop:
        if isinstance(lore_place, str):
            return drops.outlet_unused(lore_place)
        note, is_chat = self._setup.note, self.preset.is_chat_completion
        if lore_place in IN_THE_NOTE and not self._is_note_due:
            return drops.NOTE_OFF if note.interval <= 0 else drops.NOTE_NOT_DUE
        if lore_place in IN_THE_NOTE and not isinstance(note.place, InChat):
            anchor = "anchorBefore" if note.place == Marker.ANCHOR_BEFORE else "anchorAfter"
            return drops.NO_MAIN_PROMPT if is_chat else drops.not_in_the_story_string(anchor)
        if lore_place in AMONG_THE_EXAMPLES:
            return self._missing.get(Marker.EXAMPLES) or drops.switched_off("Chat Examples")
        for marker, position in _POSITION_AT.items():
            if lore_place == position and (marker in self._missing or not is_chat):
                macro = "wiBefore" if marker == Marker.LORE_BEFORE else "wiAfter"
                return self._missing.get(marker) or drops.not_in_the_story_string(macro)
        return self._missing.get(Marker.HISTORY) or drops.switched_off("Chat History")

    @cached_property
    def _speakers_line(self) -> re.Pattern[str]:
        names = (self._setup.persona.name, self._setup.speaker.name, *self._setup.group_members)
        return re.compile(rf"(?m)^(?:<START>\s*)?({'|'.join(map(re.escape, names))}):")

    def dialogue_in(self, example: str) -> str:
        """An example as it is sent where only dialogue is: from its first line that starts with a speaker's name."""
        found = self._speakers_line.search(example.strip())
        return found.string[found.start() :] if found else ""

    def turns_in(self, dialogue: str) -> list[str]:
        """What each speaker says in an example, without the names."""
        return [turn.strip() for turn in self._speakers_line.split(dialogue)[2::2]]

    def around_the_history(self, chat: Chat) -> tuple[str, ...]:
        """What opens the history, and in a group also what follows it."""
        preset = self.preset
        if chat.is_group and preset.is_chat_completion:
            return preset.group_heading, preset.group_nudge
        return (preset.history_heading,)

    @cached_property
    def most_bytes(self) -> int:
        """The size of all but the lore and the messages, with room for what stands around each section."""
        preset = self.preset
        headings = preset.history_heading + preset.group_heading + preset.group_nudge + preset.example_heading
        around = headings + 2 * preset.lore_format
        return sum(byte_length(section.text) + _AROUND_A_SECTION for section in self.sections) + byte_length(around)


def _rank_in_chat(place: InChat) -> tuple[float, ...]:
    return Zone.IN_CHAT, -place.depth, place.order, -place.role


@lru_cache(maxsize=256)
def outlets_named_in(text: str) -> dict[str, bool]:
    """The outlets that a text has a macro for, each with whether that stands inside another macro."""
    if not OUTLET_MACRO.search(text):
        return {}
    try:
        macros = [node for node in parse_macros(text, blocks=True) if isinstance(node, Macro)]
    except MacroLimitError:
        return {name.strip(): True for name in OUTLET_MACRO.findall(text)}
    found: dict[str, bool] = {}
    for macro in macros:
        if macro.name not in SILENT_MACROS:
            inner = macros_in([macro, *chain(*macro.branches or ())])
            for outlet in (each for each in inner if each.name == "outlet" and each.arguments):
                name = "".join(piece for piece in outlet.arguments[0] if isinstance(piece, str)).strip()
                found[name] = found.get(name, True) and outlet is not macro
    return found
