"""Findings about entries' content and switches."""

import difflib
import re
from collections.abc import Iterator
from functools import cache
from itertools import product

from lorebook_tui.analysis.explain.pitfalls import (
    binding_limit,
    outlet_trouble,
    rolls_after_its_group,
    to_the_newest_messages,
)
from lorebook_tui.analysis.findings.book_input import BookCheckInput, in_book
from lorebook_tui.analysis.findings.finding import (
    CANNOT_FIRE,
    FLOOD,
    NOT_INSERTED,
    STICKY_DROPPED,
    Finding,
    name_beside,
    of_book,
    of_entry,
)
from lorebook_tui.analysis.findings.floods import flood_in
from lorebook_tui.analysis.naming.language import plain_keys
from lorebook_tui.analysis.naming.languages.english_words import SMALL_WORDS
from lorebook_tui.analysis.naming.words import without_accents, words_in
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.models.entry import ENTRY_FIELDS, Entry, EntryId, Position, address
from lorebook_tui.models.javascript import to_text, trim
from lorebook_tui.models.text import about, count, listed, one_line, quoted
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.text.macro_names import MACRO_NAMES, is_macro_name
from lorebook_tui.replay.text.macro_syntax import macros_in, parse_macros
from lorebook_tui.replay.tokens import byte_length

_LONG_TOKENS = 1000
# In messages.
_EXCHANGE = 2
# A text that begins so is about someone or something that it takes to be known.
_NAMELESS_OPENING = re.compile(
    r"(?i)\W*(?:(?:s?he|his|her|they|their|it|its|он[аио]?|е[её]|его|er|sie|ella|él|elle|il|ela|ele)\b|[他她]|彼|그녀?[는의]|"
    r"(?:age|gender|sex|height|appearance|personality|возраст|пол|внешность|年龄|性别|外貌)\W{0,3}[:：=(])"
)
# The forms of a word share this many of its first letters.
_ROOT = 4
_TRUTHS = ("true", "false", "on", "off")
_CONDITION = re.compile(r"(\{\{#?if(?:\s+|::)!?)([A-Za-z][\w-]*)(\s*(?:\}\}|::))")


@in_book("text_for_switch", 35, "Switch that holds text", "Set each again in SillyTavern's editor.", is_fix_clear=True)
def _text_for_switch(subject: BookCheckInput) -> Iterator[Finding]:
    switches = [row for row in ENTRY_FIELDS.values() if row.type.family == "switch" and row.type.read("false")]
    for book in subject.books:
        for entry, row in product(book.entries, switches):
            value = entry.fields.get(row.name)
            if isinstance(value, str) and trim(value).lower() in ("false", "off", "no", "0"):
                text = f": {row.label} holds the text {quoted(value)}, which counts as on. Set it again in the editor."
                yield of_entry(entry, text, make_change(entry, row.name, False))


@in_book("empty_content", 45, "Nothing to send", "Fill in Content, or switch the entry off.")
def _empty_content(subject: BookCheckInput) -> Iterator[Finding]:
    for item in subject.items:
        # An empty member of a group is the draw in which nothing happens.
        if not trim(item.entry.content) and not item.entry.automation_id and not item.groups:
            text = " has keys but nothing to send. Fill in its Content, or switch it off."
            yield of_entry(item.entry, text, make_change(item.entry, "disable", True))


@in_book("nameless_content", 395, "Text that never says whom it is about", "Begin its Content with the name.")
def _nameless_content(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.keyed:
        if _NAMELESS_OPENING.match(entry.content) and (name := _name_that_its_text_lacks(entry)):
            text = (
                f": the model gets only Content, never the title or the keys. It reads {quoted(entry.content, 40)}, "
                f"and cannot know that this is {one_line(name, 40)}. Begin its Content with the name."
            )
            # A decorator must stay at the start.
            is_plain = entry.content == entry.fields.get("content")
            fixes = [make_change(entry, "content", f"{name}: {entry.content}")] if is_plain else []
            yield of_entry(entry, text, *fixes, is_problem=False)


def _name_that_its_text_lacks(entry: Entry) -> str:
    """The entry's title or first key, if its text has no word of any of them, in any form. Otherwise it is empty."""
    keys, text = plain_keys(entry), without_accents(entry.content.lower())
    words = (word for name in (entry.comment, *keys) for word in words_in(without_accents(name.lower())))
    starts = [word[: _ROOT if word.isascii() else max(len(word) - 2, 2)] for word in words if word not in SMALL_WORDS]
    if not keys or re.search(r"(?i)\{\{(char|user)|<%", text) or any(start in text for start in starts):
        return ""
    return entry.comment if any(key.lower() in entry.comment.lower() for key in keys) else keys[0]


@in_book(
    CANNOT_FIRE, 50, "Cannot fire", "Each has a setting that rules it out.", explains_silence=True, is_fix_clear=False
)
def _cannot_fire(subject: BookCheckInput) -> Iterator[Finding]:
    can_recur = subject.context.can_recur(with_other_books=subject.may_have_other_books)
    for entry in subject.entries:
        outlook = subject.context.outlook(entry)
        if obstacle := outlook.obstacle(can_recur=can_recur, needs_keys=not subject.can_be_searched(entry)):
            fix = make_change(entry, obstacle.field, obstacle.value)
            yield of_entry(entry, f" can never fire: {obstacle.cause}.", fix)


@in_book(
    NOT_INSERTED,
    60,
    "Active, but not sent",
    "Change its Position, or turn that place on.",
    leads_to_replies=True,
    differs_by_chat=True,
)
def _not_inserted(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.entries:
        if trim(entry.content) and (drop := subject.context.destination(entry).drop) and drop.is_lasting:
            text = f" can be activated but never reaches the model: {drop.cause}. {drop.cure}"
            yield of_entry(entry, text, *to_the_newest_messages(entry))


@in_book(
    "outlet", 62, "Outlet is empty or late", "Use the Position Outlet, with the macro in a prompt.", is_fix_clear=True
)
def _outlets(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.entries:
        if entry.outlet and (trouble := outlet_trouble(subject.context, entry)):
            fixes = [] if entry.position == Position.OUTLET else [make_change(entry, "position", int(Position.OUTLET))]
            yield of_entry(entry, f": {trouble}", *fixes)


@in_book("unknown_macro", 65, "Unknown macro", "It is sent as written, unless an extension provides it.")
def _unknown_macros(subject: BookCheckInput) -> Iterator[Finding]:
    nearest = cache(lambda name: next(iter(difflib.get_close_matches(name, MACRO_NAMES, 1, 0.75)), None))
    for entry in subject.entries:
        if subject.context.text_of(entry).problem:
            continue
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


@in_book(
    "always_true", 64, "Condition that is always true", "Put a dot before the variable's name.", is_fix_clear=False
)
def _bare_conditions(subject: BookCheckInput) -> Iterator[Finding]:
    for entry in subject.entries:
        conditions = _CONDITION.finditer(entry.content)
        bare = [found for found in conditions if not (is_macro_name(found[2].lower()) or found[2].lower() in _TRUTHS)]
        if bare:
            name = bare[0][2]
            text = f" tests the word {quoted(name)} itself, which is always true."
            content = to_text(entry.fields.get("content"))
            for found in bare:
                content = content.replace(found[0], f"{found[1]}.{found[2]}{found[3]}")
            fix = make_change(entry, "content", content)
            yield of_entry(entry, f"{text} For the variable, write {{{{if .{name}}}}}.", fix)


@in_book(
    "group_and_probability",
    76,
    "Group whose winner still rolls",
    "Set Trigger % to 100, and use Group Weight.",
    is_fix_clear=False,
)
def _groups_that_roll(subject: BookCheckInput) -> Iterator[Finding]:
    groups: dict[str, list[Entry]] = {}
    for item in subject.items:
        if item.groups:
            groups.setdefault(item.groups[0], []).append(item.entry)
    for members in groups.values():
        if trouble := rolls_after_its_group(subject.context, members[0]):
            changes = [make_change(each, "probability", 100) for each in members]
            if len({each.chance for each in members}) > 1:
                changes += [make_change(each, "groupWeight", int(each.chance)) for each in members]
            # Shares that add up to a whole were meant to pick one. Others may be a rare event on purpose.
            is_problem = 95 <= sum(each.chance for each in members) <= 105
            yield of_entry(members[0], f": {trouble}", *changes, is_problem=is_problem)


@in_book(
    STICKY_DROPPED,
    100,
    "Sticky, but dropped by its group",
    "Clear its Cooldown or Inclusion Group.",
    is_fix_clear=False,
)
def _cooling_while_held(subject: BookCheckInput) -> Iterator[Finding]:
    for item in subject.items:
        entry = item.entry
        # Both timers must outlast one exchange for the next reply to show it.
        if item.groups and min(entry.sticky, entry.cooldown) > _EXCHANGE:
            text = (
                f" lasts one reply, for all its Sticky {entry.sticky}. Its Sticky and its Cooldown start together, and "
                f"the Inclusion Group {quoted(item.groups[0])} drops any member whose Cooldown is running, held or "
                "not. Remove its Cooldown, and it can come again whenever its key is said. Or clear its group, and it "
                "can overlap with the other members."
            )
            yield of_entry(entry, text, make_change(entry, "cooldown", 0))


@in_book("macro_limit", 66, "Too many macros to follow", "Split it into several entries.")
def _over_a_macro_limit(subject: BookCheckInput) -> Iterator[Finding]:
    for item in subject.enabled:
        if problem := subject.context.text_of(item.entry).problem:
            text = f" is uncertain wherever it fires: {problem}. Split it into several entries."
            yield of_entry(item.entry, text, is_problem=False)


def _constants(subject: BookCheckInput) -> list[PreparedEntry]:
    outlooks = ((item, subject.context.outlook(item.entry)) for item in subject.items)
    return [item for item, outlook in outlooks if outlook.needs_no_key and not outlook.always_shut]


@in_book(
    "constants_in_group",
    75,
    "Constants in one group",
    "Only one is sent; clear their Inclusion Group.",
    is_fix_clear=False,
)
def _constants_in_group(subject: BookCheckInput) -> Iterator[Finding]:
    groups: dict[str, list[Entry]] = {}
    for item in _constants(subject):
        for name in item.groups:
            groups.setdefault(name, []).append(item.entry)
    for name, (first, *others) in groups.items():
        if others:
            is_meant = any(other.group_weight != first.group_weight for other in others) or any(
                subject.context.outlook(each).is_conditional for each in (first, *others)
            )
            text = (
                f" shares the Inclusion Group {quoted(name)} with {listed((quoted(each.name) for each in others), 3)}. "
                "All are Constant, but only one is sent. If all should be, clear that group."
            )
            yield of_entry(first, text, make_change(first, "group", ""), is_problem=not is_meant)


@in_book(
    "constants_over_budget", 80, "Constants fill the budget", "Raise the budget, or shorten them.", differs_by_chat=True
)
def _constants_over_budget(subject: BookCheckInput) -> Iterator[Finding]:
    context, limit = subject.context, subject.context.token_budget
    sure = [
        item
        for item in _constants(subject)
        if not item.entry.ignore_budget and not context.outlook(item.entry).is_conditional
    ]
    # Of a group, only the shortest is sure to fit what is sent.
    one_each = {item.groups or item: item for item in sorted(sure, key=lambda item: -len(item.content))}.values()
    text = "".join(context.text_of(item.entry).part.segment.text + "\n" for item in one_each)
    if limit and byte_length(text) >= context.counter.most_bytes_within(limit):
        tokens = context.counter.count_for_budget(text)
        if tokens >= limit:
            book, size = sure[0].entry.book, about(tokens, context.counter.is_exact)
            words = (
                f"The {count(len(one_each), 'constant')} alone take {size} tokens of a budget of {limit:,}, "
                f"so other entries are cut. Raise {binding_limit(context.settings)}, or shorten them."
            )
            # No budget applies to a book that nothing links.
            yield of_book(book, words, is_problem=not subject.is_unlinked(book))


@in_book("uid_collision", 210, "Shared uid", "Give each entry its own uid.", leads_to_replies=True)
def _repeated_uids(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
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


@in_book(FLOOD, 105, "Recursion floods the prompt", "The plan (tune, or T) has a step for the whole book.")
def _floods(subject: BookCheckInput) -> Iterator[Finding]:
    for book in subject.books:
        if flood := flood_in(subject, book):
            cure = "Prevent further recursion stops that, and the plan (tune, or T) has a step for it."
            yield of_book(book.name, flood.text, is_problem=flood.is_problem)._replace(cure=cure)


@in_book("long_entry", 440, "Long entry", "Shorten or split its Content.")
def _long_entries(subject: BookCheckInput) -> Iterator[Finding]:
    context, budget = subject.context, subject.context.token_budget
    most = min(_LONG_TOKENS, budget // 4) if budget else _LONG_TOKENS
    for entry in subject.entries:
        # Prose has over two bytes to a token, so most entries need no counting.
        if context.text_of(entry).most_bytes > 2 * most and (tokens := context.tokens([entry])) > most:
            share = f", {tokens / budget:.0%} of the budget" if budget else ""
            text = f" takes {about(tokens, context.counter.is_exact)} tokens{share}. Shorten or split its Content."
            yield of_entry(entry, text, is_problem=False)


@in_book("duplicate_entry", 450, "Same Content as another entry", "Keep one of each pair, with the keys of both.")
def _duplicates(subject: BookCheckInput) -> Iterator[Finding]:
    first_with: dict[str, Entry] = {}
    for entry in subject.entries:
        if (content := trim(entry.content)) and first_with.setdefault(content, entry) is not entry:
            other = first_with[content]
            start = f" in {quoted(entry.book)}" if other.book != entry.book else ""
            text = f"{start} has the same Content as {name_beside(entry, other)}. Keep one, with the keys of both."
            yield of_entry(entry, text, is_problem=False)
