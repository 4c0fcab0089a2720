"""Whether recursion brings in most of a book's lore. The finding and the plan both ask here."""

from dataclasses import replace
from typing import NamedTuple

from lorebook_tui.analysis.across.usage import BY, Usage
from lorebook_tui.analysis.findings.book_input import BookCheckInput
from lorebook_tui.analysis.naming.words import is_most
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import about, count, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import Replay

_FROM_ENTRIES, _FEWEST_PULLED = 20, 6
_SHARE_OF_A_FLOOD = 0.25
# Where the budget cuts, so many of a chat's last scans are replayed without it.
_SCANS_WITHOUT_A_BUDGET = 30
# Constants that take fewer tokens than this are no great cost, whatever their share.
_MANY_TOKENS = 2000


class Flood(NamedTuple):
    # A sentence, with the figures.
    text: str
    # The chats show it, or it comes whatever is said. Otherwise it only may happen.
    is_problem: bool
    # If no chat shows it: the entries that are always sent, and whose texts start it.
    constants: tuple[Entry, ...] = ()
    # The budget keeps some of it out.
    is_cut: bool = False


def without_a_budget(story: Story) -> Story:
    return story.with_setups(lambda setup: replace(setup, scan=replace(setup.scan, context=None, budget_cap=0)))


def usage_without_a_budget(replay: Replay) -> Usage:
    """A cut ends recursion, so a budget can hide a flood. This is empty if the budget hides nothing."""
    story, usage = replay.story, Usage()
    last = replay.generations[-_SCANS_WITHOUT_A_BUDGET:]
    if any(
        each.context.settings.recursive and reasons.BUDGET in (*each.cut.values(), *each.uncertain.values())
        for each in last
    ):
        end = replace(story, scans=story.scans[-_SCANS_WITHOUT_A_BUDGET:], branch=None)
        usage.count_reasons(Replay(without_a_budget(end), replay))
    return usage


def about_its_constants(subject: BookCheckInput, book: Book) -> str:
    """A sentence if they take most of the book's tokens in its chats. Otherwise it is empty."""
    tokens, replies = subject.usage.tokens, subject.usage.replies_with[book.name]
    constants = sorted((each for each in book.entries if each.constant), key=lambda each: -tokens[each.id])
    own, total = (sum(tokens[each.id] for each in entries) for entries in (constants, book.entries))
    if not replies or own < _MANY_TOKENS * replies or not is_most(own, total):
        return ""
    largest = (
        f"{one_line(each.name, 40)} ({tokens[each.id] // replies:,})" for each in constants[:3] if tokens[each.id]
    )
    return (
        f"The constants of {quoted(book.name)} take {about(own / replies, subject.usage.is_exact)} tokens in every "
        f"reply, {own / total:.0%} of its lore. The largest: {listed(largest)}."
    )


def _in_the_chats(usage: Usage, book: Book) -> str:
    """How much recursion brings in, if that is a flood. Otherwise it is empty."""
    replies = usage.replies_with[book.name]
    pulled = [times for entry in book.entries if (times := usage.of(entry.id)[BY, reasons.RECURSION])]
    by_key = sum(usage.of(entry.id)[BY, reasons.KEY] for entry in book.entries)
    if sum(pulled) <= max(by_key, replies) or len(pulled) < _FEWEST_PULLED:
        return ""
    return f"{sum(pulled) / replies:,.1f} of them a reply, where the chat's own words bring {by_key / replies:,.1f}."


def flood_in(subject: BookCheckInput, book: Book) -> Flood | None:
    name = quoted(book.name)
    if subject.usage.replies_with[book.name]:
        start = f"{about_its_constants(subject, book)} The entries of {name} name each other, so".strip()
        if figures := subject.usage.unbudgeted and _in_the_chats(subject.usage.unbudgeted, book):
            return Flood(f"{start} but for the budget recursion would bring in {figures}", is_problem=True, is_cut=True)
        figures = _in_the_chats(subject.usage, book)
        return Flood(f"{start} recursion brings in {figures}", is_problem=True) if figures else None
    assumed = (
        "" if subject.install.settings.exists else " With no settings at hand, Recursive Scan is assumed to be on."
    )
    if flood := _by_its_constants(subject, book):
        return flood._replace(text=flood.text + assumed)
    reach = subject.graph.pulled_counts() if len(book.entries) >= _FROM_ENTRIES else {}
    hubs = sorted(
        (entry for entry in book.entries if reach.get(entry, 0) > _SHARE_OF_A_FLOOD * len(book.entries)),
        key=lambda each: -reach[each],
    )
    if not hubs:
        return None
    text = (
        f"{count(len(hubs), 'entry', 'entries')} of {name} can {'each ' if hubs[1:] else ''}pull in over a quarter of "
        "the book by recursion: "
        f"{one_line(hubs[0].name, 40)} reaches {reach[hubs[0]]:,} of {len(book.entries):,}.{assumed}"
    )
    return Flood(text, is_problem=False)


def _by_its_constants(subject: BookCheckInput, book: Book) -> Flood | None:
    if subject.story.own_book != book.name or len(subject.keyed) == len(subject.entries):
        return None
    cost = subject.cost.every_reply
    pulled = {entry for entry in cost.pulled if entry.book == book.name}
    if len(pulled) < max(_FEWEST_PULLED, _SHARE_OF_A_FLOOD * len(subject.entries)):
        return None
    always = (entry for entry in cost.entries if entry not in pulled and entry.book == book.name)
    constants = [
        entry
        for entry in always
        if any(not pull.hindrance and pull.entry in pulled for pull in subject.graph.pulled_in_by(entry))
    ]
    text = (
        f"Whatever is said, {quoted(book.name)} sends {len(cost.entries):,} of its {len(book.entries):,} entries and "
        f"{about(cost.tokens, subject.cost.is_exact)} tokens, because its constants name the others."
    )
    return Flood(text, is_problem=True, constants=tuple(constants))
