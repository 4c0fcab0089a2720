"""Which section of the prompt an entry is meant for, as far as the entry and the settings tell."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from lorebook_tui.models.entry import Entry, Position
from lorebook_tui.models.javascript import to_number
from lorebook_tui.models.preset import ROLE_LABELS, InChat
from lorebook_tui.replay.prompt import drops
from lorebook_tui.replay.prompt.drops import Drop
from lorebook_tui.replay.prompt.layout import AMONG_THE_EXAMPLES, IN_THE_NOTE, Layout, LorePlace, Section
from lorebook_tui.replay.tokens import byte_length

# SillyTavern looks for injected text no deeper than this.
_DEEPEST = 10_000
_AROUND_AN_ENTRY = 8


class Destination(NamedTuple):
    # Empty if the prompt has no place for the entry. Then `drop` says why.
    sections: Sequence[Section]
    drop: Drop | None = None
    # Whether it arrives depends on nothing but the room in the context.
    is_plain: bool = False
    # How many messages must fit for it to be sent. An example needs them all to.
    messages_first: float = 0
    # The size of its text, with room for what stands around it.
    most_bytes: int = 0


def has_plain_depth(entry: Entry) -> bool:
    """Whether its Depth and role are stored as SillyTavern's editor stores them."""
    role = entry.fields.get("role")
    return type(entry.fields.get("depth")) is int and (role is None or type(role) is int)


def place_in_chat(entry: Entry) -> InChat | None:
    """A null depth counts as 0, while an entry with no such field has no place at all."""
    depth, role = entry.fields.get("depth", math.nan), to_number(entry.fields.get("role") or 0)
    depth = to_number(depth or 0)
    if type(depth) is not int or not 0 <= depth <= _DEEPEST or role not in range(len(ROLE_LABELS)):
        return None
    return InChat(depth, int(role or 0))


def destination_of(entry: Entry, layout: Layout, text: str, no_text: Drop | None) -> Destination:
    """`text` is what the entry would send, and `no_text` says why that is nothing, if it is."""
    if no_text or entry.position is None:
        return Destination((), no_text or drops.NO_POSITION)
    lore_place: LorePlace | None = Position(entry.position)
    if lore_place == Position.AT_DEPTH:
        lore_place = place_in_chat(entry)
    elif lore_place == Position.OUTLET:
        lore_place = entry.outlet or None
    if lore_place is None:
        return Destination((), drops.NO_DEPTH if entry.position == Position.AT_DEPTH else drops.NO_OUTLET_NAME)
    sections = layout.sections_for(lore_place)
    if not sections:
        return Destination((), layout.why_no_section(lore_place))
    if lore_place in AMONG_THE_EXAMPLES and layout.preset.is_chat_completion and not layout.dialogue_in(text):
        return Destination((), drops.PROSE)
    first = sections[0]
    is_plain = has_plain_depth(entry) if isinstance(lore_place, InChat) else lore_place not in IN_THE_NOTE
    messages_first = first.in_chat.depth if first.in_chat else 0 if first.is_pinned else math.inf
    return Destination(sections, None, is_plain, messages_first, byte_length(text) + _AROUND_AN_ENTRY)


class _DepthSlot(NamedTuple):
    """The depth and the role are as they are stored, of any type."""

    depth: Any
    role: Any
    entries: list[Entry]


def depth_slots(entries: list[Entry]) -> dict[Entry, InChat | None]:
    """Where @D entries really go when some have a Depth that is null, absent or text. They come highest Order first.

    An entry joins the first slot whose depth and role are of the same type and value as its own, taking 4 for a depth
    that it lacks. Otherwise it opens a slot, and overwrites any earlier one whose depth and role are spelled alike.
    """
    slots: list[_DepthSlot] = []
    for entry in entries:
        depth, role = entry.fields.get("depth", "absent"), entry.fields.get("role") or 0
        wanted = 4 if entry.fields.get("depth") is None else depth
        slot = next((each for each in slots if each.depth == wanted and each.role == role), None)
        if slot is None:
            slots.append(slot := _DepthSlot(depth, role, []))
        slot.entries.append(entry)
    kept = {(str(slot.depth), str(slot.role)): slot.entries for slot in slots}
    places = {entry: place_in_chat(members[0]) for members in kept.values() for entry in members}
    return {entry: places.get(entry) for entry in entries}
