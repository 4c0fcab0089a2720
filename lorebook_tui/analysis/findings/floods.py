"""Whether recursion brings in most of a book's lore. The finding and the plan both ask here."""

from typing import NamedTuple

from lorebook_tui.analysis.across.usage import BY
from lorebook_tui.analysis.findings.book_input import BookCheckInput
from lorebook_tui.models.entry import Book
from lorebook_tui.models.text import count, one_line, quoted
from lorebook_tui.replay import reasons

_FROM_ENTRIES, _FEWEST_PULLED = 20, 6


class Flood(NamedTuple):
    # A sentence, with the figures.
    text: str
    # The chats show it. Otherwise only the book does.
    is_measured: bool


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
        return Flood(text, is_measured=True)
    settings = subject.context.settings
    reach = subject.graph.reach(settings.max_recursion_steps - 1) if len(book.entries) >= _FROM_ENTRIES else {}
    hubs = sorted(
        (entry for entry in book.entries if reach.get(entry, 0) > len(book.entries) / 4), key=lambda each: -reach[each]
    )
    if not hubs:
        return None
    assumed = (
        "" if subject.install.settings.exists else " With no settings at hand, Recursive Scan is assumed to be on."
    )
    text = (
        f"{count(len(hubs), 'entry', 'entries')} of {name} can each pull in over a quarter of the book by recursion: "
        f"{one_line(hubs[0].name, 40)} reaches {reach[hubs[0]]:,} of {len(book.entries):,}.{assumed}"
    )
    return Flood(text, is_measured=False)
