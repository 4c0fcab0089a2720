"""Whether recursion brings in most of a book's lore. The finding and the plan both ask here."""

from typing import NamedTuple

from lorebook_tui.analysis.across.usage import BY
from lorebook_tui.analysis.findings.book_input import BookCheckInput
from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.text import about, count, one_line, quoted
from lorebook_tui.replay import reasons

_FROM_ENTRIES, _FEWEST_PULLED = 20, 6
_SHARE_OF_A_FLOOD = 0.25


class Flood(NamedTuple):
    # A sentence, with the figures.
    text: str
    # The chats show it, or it comes whatever is said. Otherwise it only may happen.
    is_problem: bool
    # If no chat shows it: the entries that are always sent, and whose texts start it.
    constants: tuple[Entry, ...] = ()


def flood_in(subject: BookCheckInput, book: Book) -> Flood | None:
    usage, name = subject.usage, quoted(book.name)
    if replies := usage.replies_with[book.name]:
        pulled = {entry: times for entry in book.entries if (times := usage.of(entry.id)[BY, reasons.RECURSION])}
        by_key, total = sum(usage.of(entry.id)[BY, reasons.KEY] for entry in book.entries), sum(pulled.values())
        if total <= max(by_key, replies) or len(pulled) < _FEWEST_PULLED:
            return None
        text = (
            f"The entries of {name} name each other, so recursion brings in {total / replies:,.1f} of them a reply, "
            f"where the chat's own words bring {by_key / replies:,.1f}."
        )
        return Flood(text, is_problem=True)
    assumed = (
        "" if subject.install.settings.exists else " With no settings at hand, Recursive Scan is assumed to be on."
    )
    if flood := _by_its_constants(subject, book):
        return flood._replace(text=flood.text + assumed)
    reach = subject.graph.reach() if len(book.entries) >= _FROM_ENTRIES else {}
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
    pulled = set(cost.pulled)
    if len(pulled) < max(_FEWEST_PULLED, _SHARE_OF_A_FLOOD * len(subject.entries)):
        return None
    always = (entry for entry in cost.entries if entry not in pulled)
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
