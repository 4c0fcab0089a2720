"""Causes that both `why` and `check` name. Each is worded here alone, so the two cannot disagree."""

import math
from collections.abc import Collection

from lorebook_tui.analysis.naming.words import common_start
from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.entry import Entry, Position, position_label
from lorebook_tui.models.preset import ROLE_LABELS, SYSTEM
from lorebook_tui.models.settings import ScanSettings
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.destination import has_plain_depth, place_in_chat
from lorebook_tui.replay.text.scripts import run_scripts

# With Claude's recommended cachingAtDepth of 0, lore any deeper than this loses the cache at every reply.
CACHE_SAFE_DEPTH = 1


def outlet_trouble(context: ScanContext, entry: Entry) -> str | None:
    if not entry.outlet:
        return None
    is_in_a_prompt = any(not section.is_late for section in context.layout().sections_for(entry.outlet))
    holder = context.late_holder_of(entry.outlet)
    if entry.position == Position.OUTLET and holder and not is_in_a_prompt:
        return (
            f"Its outlet's macro is in {holder}. Entries and card fields are expanded before outlets are "
            "filled, so its text arrives one generation late. Put the macro in a prompt instead."
        )
    if (is_in_a_prompt or holder) and entry.position != Position.OUTLET:
        return (
            f"It has the Outlet Name {quoted(entry.outlet)}, but its Position is {position_label(entry)}, so that "
            "outlet stays empty. Set its Position to Outlet."
        )
    return None


def about_scripts(context: ScanContext, entry: Entry) -> str:
    """A sentence for each regex script that changed the entry's text on its way to the model."""
    sentences = []
    text = context.text_of(entry).part.segment.text if entry in context.listed else ""
    for script in context.scripts_for(entry):
        if (changed := run_scripts([script], text)[0]) != text:
            same = len(common_start([text, changed]))
            cut = count(len(text) - len(changed), "character")
            did = f"cut {cut} of its text" if len(changed) < len(text) else "changed its text"
            where = f", from {quoted(text[same:], 30)} on" if text[same:].strip() else ""
            sentences.append(f"The regex script {quoted(script.settings.name)} {did}{where}.")
        text = changed
    return " ".join(sentences)


def binding_limit(settings: ScanSettings) -> str:
    """The label of the setting that decides the budget."""
    return "Budget Cap" if settings.budget_cap and settings.budget_cap == settings.token_budget else "Context %"


def room_for(context: ScanContext, entries: Collection[Entry]) -> int:
    """The smallest budget that surely takes these entries. Each recursion pass rounds its count up again."""
    lines = (context.text_of(entry).longest_text + "\n" for entry in entries if entry in context.listed)
    passes = max(len(entries) - 2, 0) if context.settings.recursive else 0
    return context.counter.most(sum(context.counter.weigh(line)[1] for line in lines)) + 1 + min(passes, 20)


def raising_the_budget(settings: ScanSettings, needed: int) -> list[Change]:
    """The changes that raise each limit to so many tokens. Context % can go no higher than 100."""
    changes = []
    if 0 < settings.budget_cap < needed:
        changes.append(make_change(None, "budget_cap", needed))
    if settings.context:
        share = min(math.ceil(100 * needed / max(settings.context - settings.response_length, 1)), 100)
        if share > settings.budget:
            changes.append(make_change(None, "budget", share))
    return changes


def cure_for_a_cut(generation: Generation, entry: Entry) -> str:
    """Order counts only among the entries of books of one kind."""
    context = generation.context
    limit, setup = binding_limit(context.settings), context.setup
    firsts = {setup.chat_book: "chat's", setup.persona.book: "persona's"}
    ahead = [other for other in generation.active if other.book in firsts]
    if entry.book not in firsts and ahead and room_for(context, [*ahead, entry]) > (context.token_budget or 0):
        book = ahead[0].book
        owner = f"The {firsts[book]} own book, {quoted(book)},"
        return f"{owner} goes first whatever the Order: shorten that, or raise {limit}."
    return f"Raise {limit} or its Order, or cut what wastes the room."


def rolls_after_its_group(context: ScanContext, entry: Entry) -> str | None:
    """Authors give each of four entries 25% to pick one, but the group has picked one before any is rolled."""
    own = context.listed[entry].groups
    if not own or not 0 < entry.chance < 100:
        return None
    members = [
        item.entry for item in context.listed.values() if not item.entry.disabled and set(item.groups) & set(own)
    ]
    if len(members) < 2 or any(other.chance >= 100 for other in members):
        return None
    none = 100 - sum(other.chance for other in members) / len(members)
    return (
        f"The Inclusion Group {quoted(own[0])} first picks one of its {len(members)} entries, and only then does the "
        f"winner roll its Trigger %. So about {none:.0f}% of the time none is sent. To always get one, set each "
        "Trigger % to 100 and use Group Weight."
    )


def to_the_newest_messages(entry: Entry) -> tuple[Change, ...]:
    """Moves an entry to @D 1, where a full context does not cut it and a provider's cache outlives it."""
    changes = [] if entry.position == Position.AT_DEPTH else [make_change(entry, "position", int(Position.AT_DEPTH))]
    if (place := place_in_chat(entry)) is None or place.depth > CACHE_SAFE_DEPTH or not has_plain_depth(entry):
        changes.append(make_change(entry, "depth", CACHE_SAFE_DEPTH))
    if entry.role not in range(len(ROLE_LABELS)):
        changes.append(make_change(entry, "role", SYSTEM))
    if entry.position == Position.OUTLET and entry.outlet:
        changes.append(make_change(entry, "outletName", ""))
    return tuple(changes)
