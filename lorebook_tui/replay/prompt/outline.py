"""One generation's prompt as an outline. Every answer about what the model received comes from here."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.entry import Entry, Position, position_label
from lorebook_tui.models.evidence import RecordedRequest
from lorebook_tui.models.planned_scan import Unknown
from lorebook_tui.models.preset import ROLE_LABELS, InChat
from lorebook_tui.models.text import one_line, quoted
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prepared import highest_order_first
from lorebook_tui.replay.prompt import drops
from lorebook_tui.replay.prompt.destination import depth_slots, has_plain_depth
from lorebook_tui.replay.prompt.drops import Drop
from lorebook_tui.replay.prompt.filling import Filling
from lorebook_tui.replay.prompt.layout import IN_THE_NOTE, Section, Zone, outlets_named_in
from lorebook_tui.replay.prompt.room import SURELY_SENT, Unseen, Verdict
from lorebook_tui.replay.prompt.sizes import surely_fits
from lorebook_tui.replay.reasons import REASONS

_CLOSE = "The context was full at about that point, and a count of the whole prompt is never exact."
_OVERFULL = "The prompts and the lore alone may have overflowed the context, and then SillyTavern leaves some out."
_LATE = "What an outlet holds from the generation before is lost on a reload, and changed by SillyTavern's dry runs."
_CONDITIONAL = "Its outlet's macro stands inside another macro, which may not have let it through."
_IN_AN_EXTENSION = "Its outlet's macro is in an extension's settings, so that extension may have sent it."
_NO_PROMPTS = "The settings do not hold the prompts, so one of them may have had its outlet's macro."
_NOTE_UNKNOWN = "The files do not show how the Author's Note was set at this reply."
_SETTINGS_CHANGED = "The prompt's settings or the Author's Note changed at about that time, and that decides it."
_NOT_FOUND = "The companion could not tell its text from the rest of the request, so this is only worked out."
_OF_A_TEMPLATE = "A template's text depends on its conditions, which no file records."
# The companion looks for runs of four words, outside a template's code.
_CODE, _WORDS_TO_LOOK_FOR = (
    re.compile(r"<%.*?%>|\{\{.*?\}\}", re.DOTALL),
    re.compile(r"(\w+\W+){3}\w|[^\x00-\u0dff]{4}"),
)
_OTHER_PRESET = "This reply came from another model than the settings name, so its preset may have been another too."
_HIDES_UNKNOWN = "The files do not show which messages were hidden already, and that decides how full the context was."
_RESHAPED = "An extension changed the history in the request, so our count does not show how full the context was."
_MESSAGES_FIRST, _MOST_BYTES = attrgetter("messages_first"), attrgetter("most_bytes")
BY_AN_EXTENSION = "outside the scan, by an extension"


class RequestSign(NamedTuple):
    """What SillyTavern's notes of this chat's requests say about one of them."""

    unseen: Unseen = Unseen()
    # How many messages it held, if it has a note of its own that can be taken at its word.
    held: int | None = None
    # It held fewer messages than there was ample room for, so the context was not full.
    is_reshaped: bool = False


class Outline:
    """An uncertain entry is laid out as if it were active. It counts as sent only where a caller says so."""

    def __init__(
        self, generation: Generation, previous: Generation | None, sign: RequestSign, other: "Outline | None" = None
    ) -> None:
        """`other` is the outline under the settings that may have applied instead."""
        self.generation, self._previous, self._other = generation, previous, other
        self._context = context = generation.context
        self.layout = context.layout()
        self.sign = sign
        self._unknown = [each.unknown for each in generation.scan.stand_ins]
        self._request = generation.record.request if generation.record else None
        # The active and uncertain entries that did not reach the model, and the answers that are guesses.
        self.dropped: dict[Entry, Drop] = {}
        self.doubts: dict[Entry, str] = {}
        # Entries that reached it though they were not active.
        self.added: list[Entry] = []
        # The entries that are not in the first section of their destination. None is for a place outside the layout.
        self._moved: dict[Entry, Section | None] = {}
        self._filling: Filling | None = None
        # The most that the lore and the text of extensions take.
        self._other_bytes = 0.0
        self._entries = [*generation.active, *generation.uncertain] if generation.uncertain else generation.active
        self._by_the_rules()
        if other:
            self.doubts |= dict.fromkeys(self.dropped.keys() ^ other.dropped.keys(), _SETTINGS_CHANGED)
        if self._request:
            self._by_the_record(self._request)

    def _by_the_rules(self) -> None:
        context = self._context
        destinations = context.destinations(self._entries)
        unusual = [entry for entry, own in zip(self._entries, destinations, strict=True) if not own.is_plain]
        deepest = max(map(_MESSAGES_FIRST, destinations), default=0)
        if any(entry.position == Position.AT_DEPTH and not has_plain_depth(entry) for entry in unusual):
            unusual = list(self._entries)
            self._share_depth_slots([entry for entry in unusual if entry.position == Position.AT_DEPTH])
            deepest = math.inf
        for entry in unusual:
            if self.section_of(entry) is None:
                self.dropped[entry] = context.destination(entry).drop or drops.SLOT_TAKEN
        self._other_bytes = sum(map(_MOST_BYTES, destinations)) + context.counter.weight_of(int(self.sign.unseen.most))
        is_cut_by_its_note = self._held is not None and self._held < self.generation.clock and self._held <= deepest
        is_roomy = not is_cut_by_its_note and surely_fits(self.generation, self.layout, self._other_bytes, deepest)
        if not is_roomy or self.layout.preset.formats_examples:
            self._fit_into_the_context(is_roomy)
        if context.has_outlets:
            self._through_outlets()
        if unusual and (Unknown.NOTE in self._unknown or Unknown.CHANGED_NOTE in self._unknown):
            self._doubt_the_note(entry for entry in unusual if entry.position in IN_THE_NOTE)
        if self.dropped and Unknown.PRESET in self._unknown:
            kept_out = (entry for entry, drop in self.dropped.items() if drop not in drops.WHATEVER_THE_PRESET)
            self.doubts |= dict.fromkeys(kept_out, _OTHER_PRESET)
        if self.layout.preset.doubt:
            self.doubts |= dict.fromkeys(self._entries, self.layout.preset.doubt)

    @property
    def _held(self) -> int | None:
        """How many messages the request held, if the room in the context decided that."""
        return None if self.sign.is_reshaped else self.sign.held

    def _share_depth_slots(self, entries: list[Entry]) -> None:
        with_text = [entry for entry in highest_order_first(entries) if self._context.sent_text(entry)]
        for entry, place in depth_slots(with_text).items():
            self._moved[entry] = next(iter(self.layout.sections_for(place)), None) if place else None

    def _fit_into_the_context(self, is_roomy: bool) -> None:
        filling = self.filling
        for entry in self._entries:
            if entry in self.dropped or (first := self.section_of(entry)) is None:
                continue
            if first.is_example and not any(each.tokens for each in filling.examples if each.entry is entry):
                self.dropped[entry] = drops.PROSE._replace(is_lasting=False)
            elif not is_roomy:
                self._find_room(entry, [first] if entry in self._moved else self._context.destination(entry).sections)
        if not is_roomy and filling.is_overfull:
            self.doubts |= {entry: _OVERFULL for entry in self._entries if self.section_of(entry)}

    def _find_room(self, entry: Entry, sections: Sequence[Section]) -> None:
        verdicts = {section: self.holds(section, entry) for section in sections}
        kept = next((section for section, verdict in verdicts.items() if verdict.is_sent), None)
        if kept is None:
            trimmed = drops.NOTE_TRIMMED if entry.position in IN_THE_NOTE else drops.TRIMMED
            self.dropped[entry] = trimmed if sections[0].in_chat else drops.PUSHED_OUT
        elif kept is not sections[0]:
            self._moved[entry] = kept
        if SURELY_SENT not in verdicts.values() and not all(verdict.is_sure for verdict in verdicts.values()):
            self.doubts[entry] = self._doubt_about_the_room

    @property
    def _doubt_about_the_room(self) -> str:
        if self.sign.is_reshaped:
            return _RESHAPED
        return _HIDES_UNKNOWN if Unknown.HIDES in self._unknown else _CLOSE

    def holds(self, section: Section, entry: Entry | None = None) -> Verdict:
        """Whether the context has room for a section, or for one entry of it."""
        if not section.in_chat and section.is_pinned:
            return SURELY_SENT
        counted = self.filling.holds(section.in_chat) if section.in_chat else self.filling.holds_example(section, entry)
        if self.sign.is_reshaped and counted != SURELY_SENT:
            return Verdict(is_sent=True, is_sure=False)
        # With more messages hidden there was more room, and with fewer there was less.
        may_differ = not counted.is_sent or (section.is_example and self.generation.scan.hidden_before > 0)
        return counted._replace(is_sure=False) if may_differ and Unknown.HIDES in self._unknown else counted

    def _through_outlets(self) -> None:
        """A macro in a card's field or an entry gives what the outlet held at the generation before."""
        setup, previous = self._context.setup, self._previous
        held = {each.id: each for each in (previous.active if previous else ()) if each.position == Position.OUTLET}
        own = {entry.id: entry for entry in self._entries if entry.position == Position.OUTLET}
        holders = [each for each in self.generation.active if each not in self.dropped and "{{" in each.content]
        for identity, entry in (held | own).items():
            destination = self._context.destination(entry)
            sections, drop = destination.sections, destination.drop
            if drop and not drop.is_of_its_place:
                continue
            if in_time := [section for section in sections if not section.is_late]:
                if identity in own and all(section.is_conditional for section in in_time):
                    self.doubts.setdefault(entry, _CONDITIONAL)
                continue
            in_entries = (self.section_of(each) for each in holders if entry.outlet in outlets_named_in(each.content))
            if late := next(chain(sections, in_entries), None):
                self.doubts[entry], self._moved[entry] = _LATE, late
                self.dropped.pop(entry, None)
                if identity not in held:
                    self.dropped[entry] = drops.OUTLET_LATE
                elif identity not in own:
                    self.added.append(entry)
            elif identity in own and entry.outlet in setup.extensions_outlets:
                self.doubts[entry] = _IN_AN_EXTENSION
            elif identity in own and entry.outlet and not setup.preset.is_known:
                self.doubts[entry] = _NO_PROMPTS

    def _doubt_the_note(self, entries: Iterable[Entry]) -> None:
        """A chat keeps only today's note. That it kept an entry out is a guess, unless all chats start that way."""
        note = self._context.setup.note
        for entry in entries:
            drop = self.dropped.get(entry)
            is_as_ever = note.is_default_interval and drop in (drops.NOTE_OFF, drops.NOTE_NOT_DUE)
            if Unknown.CHANGED_NOTE in self._unknown or (drop and drop.is_of_its_place and not is_as_ever):
                self.doubts[entry] = _NOTE_UNKNOWN

    def _by_the_record(self, request: RecordedRequest) -> None:
        """The record is the answer, and the rules only say why."""
        active, sent = {entry.id: entry for entry in self.generation.active}, set(request.sent)
        self.added = [self.generation.entries[each] for each in request.sent if each not in active]
        self.doubts = {entry: doubt for entry, doubt in self.doubts.items() if entry.id in request.unknown}
        for identity, entry in active.items():
            if identity in sent:
                self.dropped.pop(entry, None)
            elif entry in self.dropped:
                continue
            elif identity not in request.unknown:
                self.dropped[entry] = self._why_it_was_missing(entry, request)
            elif "<%" in entry.content and any(map(_WORDS_TO_LOOK_FOR.search, _CODE.split(entry.content))):
                self.dropped[entry], self.doubts[entry] = drops.TEMPLATE_GAVE_NOTHING, _OF_A_TEMPLATE
            else:
                self.doubts.setdefault(entry, _NOT_FOUND)

    def _why_it_was_missing(self, entry: Entry, request: RecordedRequest) -> Drop:
        section = self.section_of(entry)
        is_cut = self.is_history_cut
        if section and section.in_chat and is_cut and section.in_chat.depth >= request.messages_back:
            return drops.NOTE_TRIMMED if entry.position in IN_THE_NOTE else drops.TRIMMED
        if section and not section.is_pinned and (is_cut or not self.holds(section, entry).is_sure):
            return drops.PUSHED_OUT
        return drops.TAKEN_OUT

    def section_of(self, entry: Entry) -> Section | None:
        """Where an entry stands, or would stand had there been room."""
        if entry in self._moved:
            return self._moved[entry]
        if entry in self.added:
            return None
        sections = self._context.destination(entry).sections
        return sections[0] if sections else None

    def _by_section(self, entries: Iterable[Entry]) -> dict[Section, list[Entry]]:
        """Within a section the lowest Order comes first, except for ↑EM and outlets."""
        found: dict[Section, list[Entry]] = {}
        for entry in highest_order_first(list(entries)):
            if section := self.section_of(entry):
                is_highest_first = entry.position in (Position.BEFORE_EXAMPLES, Position.OUTLET)
                own = found.setdefault(section, [])
                own.insert(len(own) if is_highest_first else 0, entry)
        for section, own in found.items() if self._moved else ():
            if isinstance(section.lore_place, InChat) and not section.lore_place.depth:
                # A null Depth has a slot of its own, after that of Depth 0.
                own.sort(key=lambda entry: entry.fields.get("depth") is None)
        return found

    @property
    def filling(self) -> Filling:
        if self._filling is None:
            lore = self._by_section(self._entries)
            self._filling = Filling(self.generation, self.layout, lore, self.sign.unseen, self._held)
        return self._filling

    @property
    def sent(self) -> Collection[Entry]:
        """The entries that reached the model, in no order. Uncertain ones are left out."""
        active = self.generation.active
        if not (self.dropped or self.added):
            return active
        return [*(entry for entry in active if entry not in self.dropped), *self.added]

    @property
    def tokens(self) -> int:
        return self._context.tokens(self.sent)

    def in_order(self, entries: Collection[Entry]) -> list[Entry]:
        """Entries that were sent, in the order in which the model read them."""
        by_section = self._by_section(entries)
        ruled = [entry for section in sorted(by_section, key=attrgetter("rank")) for entry in by_section[section]]
        if self._request is None:
            return ruled
        by_id = {entry.id: entry for entry in entries}
        recorded = [by_id[each] for each in self._request.sent if each in by_id]
        # An entry that the companion could not look for follows the one that it follows by the rules.
        for before, entry in pairwise([None, *ruled]):
            if entry and entry not in recorded:
                recorded.insert(recorded.index(before) + 1 if before else 0, entry)
        return recorded

    def before_the_history(self) -> list[Entry]:
        """The sent entries that a provider's cache holds, in no order."""
        sent, before = self.sent, Zone.BEFORE_HISTORY
        if self._moved or self.added:
            return [entry for entry in sent if (section := self.section_of(entry)) and section.zone == before]
        destinations = zip(sent, self._context.destinations(sent), strict=True)
        return [entry for entry, own in destinations if own.sections and own.sections[0].zone == before]

    @property
    def _recorded_messages_back(self) -> int | None:
        """How far back from the reply the request went, if the companion was sure of that."""
        return self._request.messages_back if self._request and not self._request.may_go_further_back else None

    @cached_property
    def oldest_message(self) -> int | None:
        """The oldest message that was sent, by the record or else by our best count. It is None if none was."""
        if (messages_back := self._recorded_messages_back) is not None:
            return max(self.generation.turn.message - messages_back, 0) if messages_back else None
        return min(self.messages(), default=None)

    @property
    def _holds_all_messages(self) -> bool:
        """Whether they all fit, so that none need be counted."""
        is_short = self._held is not None and self._held < self.generation.clock
        return not is_short and surely_fits(self.generation, self.layout, self._other_bytes, math.inf)

    @property
    def is_history_cut(self) -> bool:
        """Whether a full context cut the history. What an extension takes out of it is another matter."""
        if self.sign.is_reshaped or self._holds_all_messages:
            return False
        if self._recorded_messages_back is None:
            return self.filling.is_history_cut
        return len(self.messages()) < self.generation.clock

    @property
    def is_oldest_sure(self) -> bool:
        if self._request:
            return self._recorded_messages_back is not None
        if self.layout.preset.doubt or (self._other and self._other.oldest_message != self.oldest_message):
            return False
        if self.sign.is_reshaped:
            return self._kept_by_its_reshaper is not None
        fit = self.filling.messages
        is_of_a_guess = Unknown.HIDES in self._unknown or (Unknown.PRESET in self._unknown and self.is_history_cut)
        return fit.least == fit.most and not is_of_a_guess

    @property
    def _kept_by_its_reshaper(self) -> int | None:
        """How many messages the request held, if an extension that we know kept just the newest ones."""
        return self.sign.held if self.sign.is_reshaped and self.layout.preset.reshaper else None

    def messages(self) -> list[int]:
        """The numbers of the messages that were sent, the newest first."""
        window = self.generation.window()
        if self._recorded_messages_back is not None:
            oldest = self.oldest_message
            return [] if oldest is None else list(takewhile(oldest.__le__, window.numbers()))
        return window.numbers(self._kept_by_its_reshaper or self.filling.messages.likely)

    def doubt_about(self, entry: Entry) -> str:
        """Why it is a guess that an entry reached the model, or did not. Empty if it is no guess."""
        if reason := self.generation.uncertain.get(entry):
            return f"Whether it was active is uncertain ({REASONS[reason].uncertainty})."
        return self.doubts.get(entry, "")

    def place_of(self, entry: Entry) -> str:
        """An entry's place in SillyTavern's labels, as in "@D 4, as System, before #17"."""
        section, label = self.section_of(entry), position_label(entry)
        if section is None:
            return BY_AN_EXTENSION if entry in self.added else label
        if entry.position == Position.OUTLET:
            label = f"Outlet {quoted(entry.outlet)}, in {one_line(section.title, 40) or 'an @D entry'}"
        if section.in_chat:
            depth, role = section.in_chat.depth, section.in_chat.role
            at_depth = f"@D {depth}, as {ROLE_LABELS[role]}, {self._beside_a_message(depth)}"
            return at_depth if entry.position == Position.AT_DEPTH else f"{label}, {at_depth}"
        return f"{label}, {'before' if section.zone == Zone.BEFORE_HISTORY else 'after'} the chat history"

    def _beside_a_message(self, depth: int) -> str:
        numbers = self.generation.window().numbers(max(depth, 1))
        if not numbers:
            return "in an empty chat"
        return f"before #{max(numbers[-1], self.oldest_message or 0)}" if depth else f"after #{numbers[0]}"
