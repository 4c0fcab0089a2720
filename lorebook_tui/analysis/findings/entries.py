"""Findings about entries' content and switches."""

import difflib
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, cast

from lorebook_tui.analysis.explain.pitfalls import outlet_trouble
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.findings.review import Review, in_book, of_entry
from lorebook_tui.analysis.views.pull_graph import PullGraph
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, Logic, Position, address
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.text import about, count, listed, one_line, quoted
from lorebook_tui.replay.placement import why_no_place
from lorebook_tui.replay.scan.prepared import PreparedEntry
from lorebook_tui.replay.text.macro_names import MACRO_NAMES, is_macro_name
from lorebook_tui.replay.text.macro_syntax import macros_in, parse_macros
from lorebook_tui.replay.tokens import byte_length

_LONG_TOKENS = 1000
_FLOOD_FROM_ENTRIES = 20


@in_book("text_for_switch", 35, "Switch that holds text", "Set each again in SillyTavern's editor.")
def _text_for_switch(review: Review) -> Iterator[Finding]:
    switches = [row for row in ENTRY_FIELDS.values() if row.type.family == "switch" and row.type.read("false")]
    for book in review.books:
        for entry, row in product(book.entries, switches):
            value = entry.fields.get(row.name)
            if isinstance(value, str) and trim(value).lower() in ("false", "off", "no", "0"):
                text = f": {row.label} holds the text {quoted(value)}, which counts as on. Set it again in the editor."
                yield of_entry(entry, text, fix=make_change(entry, row.name, False))


@in_book("empty_content", 45, "Nothing to send", "Fill in Content, or switch the entry off.")
def _empty_content(review: Review) -> Iterator[Finding]:
    for item in review.items:
        # An empty member of a group is the draw in which nothing happens.
        if not trim(item.entry.content) and not item.entry.automation_id and not item.groups:
            text = " has keys but nothing to send. Fill in its Content, or switch it off."
            yield of_entry(item.entry, text, fix=make_change(item.entry, "disable", True))


@in_book("cannot_fire", 50, "Cannot fire", "Each has a setting that rules it out.")
def _cannot_fire(review: Review) -> Iterator[Finding]:
    settings, levels = review.context.settings, review.context.levels
    can_feed = any(not item.entry.prevent_recursion and not item.entry.recursion_level for item in review.enabled)
    # Any other book of the folder may be scanned beside this one.
    can_feed |= review.story.is_book and any(name not in review.setup.book_names for name in review.install.book_names)
    # A second level opens a recursion pass by itself.
    recursion_comes = settings.max_recursion_steps != 1 and (len(levels) > 1 or (settings.recursive and can_feed))
    for item in review.items:
        entry = item.entry
        needs_keys = not (entry.constant or item.is_forced or review.can_be_searched(entry)) and any(entry.keys)
        depth = item.own_depth if item.own_depth is not None else settings.depth or settings.min_activations
        as_matched = trim if item.case_sensitive else lambda key: trim(key).lower()
        filter_keys = set(map(as_matched, entry.secondary_keys)) if entry.selective else set()
        if entry.chance <= 0:
            cause, name, value = "its Trigger % is 0. Raise it", "probability", cast(Any, 100)
        elif entry.recursion_level and entry.exclude_recursion and settings.recursive:
            cause = "it has both Non-recursable and Delay until recursion. Turn one off"
            name, value = "excludeRecursion", False
        elif entry.recursion_level and not recursion_comes:
            why = "Recursive Scan is off" if not settings.recursive else "no recursion pass ever comes"
            cause, name, value = f"it has Delay until recursion, but {why}. Turn that off", "delayUntilRecursion", False
        elif not needs_keys:
            continue
        elif depth <= 0:
            cause, name, value = (
                "its Scan Depth is 0, so no text is searched. Raise it",
                "scanDepth",
                settings.depth or 2,
            )
        elif entry.selective and entry.logic in (Logic.ANY, Logic.ALL) and not any(entry.secondary_keys):
            cause, name, value = "its Optional Filter holds only an empty key. Clear it", "keysecondary", []
        elif entry.logic == Logic.NONE and all(as_matched(key) in filter_keys for key in entry.keys if key):
            cause = "each of its Primary Keywords is in its Optional Filter too, with Logic NOT ANY. Take them out"
            own = set(map(as_matched, entry.keys))
            name, value = "keysecondary", [key for key in entry.secondary_keys if as_matched(key) not in own]
        else:
            continue
        yield of_entry(entry, f" can never fire: {cause}.", fix=make_change(entry, name, value))


@in_book("not_inserted", 60, "Activated, but not in the prompt", "Change its Position, or turn that place on.")
def _not_inserted(review: Review) -> Iterator[Finding]:
    for entry in (item.entry for item in review.items):
        if trim(entry.content) and (cause := why_no_place(review.setup, entry)):
            text = f" can be activated but never reaches the prompt: {cause}. Mend that, or change its Position."
            yield of_entry(entry, text, fix=make_change(entry, "position", int(Position.AT_DEPTH)))


@in_book("outlet", 62, "Outlet is empty or late", "Use the Position Outlet, with the macro in a prompt.")
def _outlets(review: Review) -> Iterator[Finding]:
    for entry in (item.entry for item in review.items if item.entry.outlet):
        if trouble := outlet_trouble(review.context, entry):
            is_moved = entry.position != Position.OUTLET
            yield of_entry(
                entry, f": {trouble}", fix=make_change(entry, "position", int(Position.OUTLET)) if is_moved else None
            )


@in_book("unknown_macro", 65, "Unknown macro", "It is sent as written, unless an extension provides it.")
def _unknown_macros(review: Review) -> Iterator[Finding]:
    nearest = cache(lambda name: next(iter(difflib.get_close_matches(name, MACRO_NAMES, 1, 0.75)), None))
    for entry in (item.entry for item in review.items if not review.context.text_of(item.entry).problem):
        found = (
            macro.name
            for text in (entry.content, *entry.keys, *entry.secondary_keys)
            if "{{" in text
            for macro in macros_in(parse_macros(text, blocks=False))
        )
        unknown = [name for name in dict.fromkeys(found) if name[:1].isalpha() and not is_macro_name(name)]
        if typos := [f"{{{{{name}}}}} for {{{{{nearest(name)}}}}}" for name in unknown if nearest(name)]:
            yield of_entry(entry, f" has {one_line(listed(typos), 200)}, so it stays as written. Mend the spelling.")
        elif unknown:
            names = one_line(listed(f"{{{{{name}}}}}" for name in unknown), 200)
            yield of_entry(
                entry, f" has {names}, which stays as written unless an extension provides it.", is_problem=False
            )


@in_book("macro_limit", 66, "Too many macros to follow", "Split it into several entries.")
def _over_a_macro_limit(review: Review) -> Iterator[Finding]:
    for item in review.enabled:
        if problem := review.context.text_of(item.entry).problem:
            yield of_entry(
                item.entry,
                f" is uncertain wherever it fires: {problem}. Split it into several entries.",
                is_problem=False,
            )


def _constants(review: Review) -> list[PreparedEntry]:
    return [item for item in review.items if item.entry.constant or item.is_forced]


def _is_conditional(entry: Entry) -> bool:
    is_filtered = entry.character_filter and any(entry.character_filter[:2])
    return bool(is_filtered or entry.triggers or entry.cooldown or entry.delay or entry.chance < 100)


@in_book("constants_in_group", 75, "Constants in one group", "Only one is sent; clear their Inclusion Group.")
def _constants_in_group(review: Review) -> Iterator[Finding]:
    groups: dict[str, list[Entry]] = {}
    for item in _constants(review):
        for name in item.groups:
            groups.setdefault(name, []).append(item.entry)
    for name, (first, *others) in groups.items():
        if others:
            is_meant = any(other.group_weight != first.group_weight for other in others) or any(
                map(_is_conditional, (first, *others))
            )
            text = (
                f" shares the Inclusion Group {quoted(name)} with {listed((quoted(each.name) for each in others), 3)}. "
                "All are Constant, but only one is sent. If all should be, clear that group."
            )
            yield of_entry(first, text, is_problem=not is_meant, fix=make_change(first, "group", ""))


@in_book("constants_over_budget", 80, "Constants fill the budget", "Raise Context % or Budget Cap, or shorten them.")
def _constants_over_budget(review: Review) -> Iterator[Finding]:
    context, limit = review.context, review.context.token_budget
    sure = [item for item in _constants(review) if not item.entry.ignore_budget and not _is_conditional(item.entry)]
    # Of a group, only the shortest is sure to fit what is sent.
    one_each = {item.groups or item: item for item in sorted(sure, key=lambda item: -len(item.content))}.values()
    text = "".join(context.text_of(item.entry).part.segment.text + "\n" for item in one_each)
    if limit and byte_length(text) >= context.counter.most_bytes_within(limit):
        tokens = context.counter.count_for_budget(text)
        if tokens >= limit:
            words = (
                f"The {count(len(one_each), 'constant')} alone take "
                f"{about(tokens, context.counter.is_exact)} "
                f"tokens of a budget of {limit:,}, so other entries are cut. Raise Context % or Budget Cap, or "
                f"shorten them."
            )
            # No budget applies to a book that nothing links.
            yield Finding(None, (), words, not review.is_unlinked(sure[0].entry.book), book=sure[0].entry.book)


@in_book("uid_collision", 210, "Shared uid", "Give each entry its own uid.")
def _repeated_uids(review: Review) -> Iterator[Finding]:
    for book in review.books:
        sharing: dict[EntryId, list[Entry]] = {}
        for entry in book.entries:
            sharing.setdefault(entry.id, []).append(entry)
        for entry_id, entries in sharing.items():
            if len(entries) > 1:
                names = listed(quoted(entry.name) for entry in entries)
                text = (
                    f"{names} are all {address(entry_id)}, so only one can be active at a time. Give each its own uid."
                )
                yield Finding(entry_id, (), text)


@in_book(
    "flood", 430, "Pulls in much of the book", "Turn on Prevent further recursion, or narrow the keys that it names."
)
def _floods(review: Review) -> Iterator[Finding]:
    large = {book.name: book for book in review.books if len(book.entries) >= _FLOOD_FROM_ENTRIES}
    for name in large:
        replies, flooded = review.measured_replies(name), review.usage.flooded[name]
        if replies and flooded > replies / 2:
            text = (
                f"Most of {quoted(name)} is active in {flooded:,} of {replies:,} replies. Narrow its "
                f"commonest keys, or "
                "turn on Prevent further recursion."
            )
            yield Finding(None, (), text, is_problem=False, book=name)
    steps = review.context.settings.max_recursion_steps
    graph = PullGraph(review.context) if large and review.context.settings.recursive and steps != 1 else None
    reach = graph.reach(steps - 1) if graph else {}
    for entry in sorted(
        (item.entry for item in review.items if item.entry.book in large), key=lambda e: -reach.get(e, 0)
    ):
        if reach.get(entry, 0) > (size := len(large[entry.book].entries)) / 4:
            text = (
                f" pulls in {reach[entry]:,} of {size:,} entries by recursion. Turn on its Prevent further recursion."
            )
            yield of_entry(entry, text, is_problem=False, fix=make_change(entry, "preventRecursion", True))


@in_book("long_entry", 440, "Long entry", "Shorten or split its Content.")
def _long_entries(review: Review) -> Iterator[Finding]:
    context, budget = review.context, review.context.token_budget
    most = min(_LONG_TOKENS, budget // 4) if budget else _LONG_TOKENS
    for item in review.items:
        # Prose has over two bytes to a token, so most entries need no counting.
        size = context.text_of(item.entry).most_bytes
        if size > 2 * most and (tokens := context.tokens([item.entry])) > most:
            share = f", {tokens / budget:.0%} of the budget" if budget else ""
            text = f" takes {about(tokens, context.counter.is_exact)} tokens{share}. Shorten or split its Content."
            yield of_entry(item.entry, text, is_problem=False)


@in_book("duplicate_entry", 450, "Same content twice", "Merge their keys into one entry.")
def _duplicates(review: Review) -> Iterator[Finding]:
    first_with: dict[str, Entry] = {}
    for entry in (item.entry for item in review.items):
        if (content := trim(entry.content)) and first_with.setdefault(content, entry) is not entry:
            text = f" has the same Content as {quoted(first_with[content].name)}. Merge their keys into one entry."
            yield of_entry(entry, text, is_problem=False)
