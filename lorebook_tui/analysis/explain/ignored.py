"""Says what a book asks for that SillyTavern ignores. `why` and `check` share these sentences."""

from lorebook_tui.models.entry import Book, Entry
from lorebook_tui.models.javascript import to_number, trim
from lorebook_tui.models.settings import ScanSettings
from lorebook_tui.models.text import listed, quoted


def about_ignored_settings(book: Book, settings: ScanSettings) -> str:
    """A sentence on those of a book's own scan settings that differ from what applies. It is empty if none does."""
    own, asked = dict(book.download.own_settings), []
    depth, budget = to_number(own.get("scan_depth")), to_number(own.get("token_budget"))
    if depth and depth != settings.depth and any(entry.scan_depth is None for entry in book.entries):
        asked.append(f"a Scan Depth of {depth:g} (it is {settings.depth:g})")
    if budget and budget != settings.token_budget:
        asked.append(f"a budget of {budget:,.0f} tokens")
    if isinstance(recurs := own.get("recursive_scanning"), bool) and recurs != settings.recursive:
        asked.append(f"Recursive Scan to be {'on' if recurs else 'off'}")
    cure = "SillyTavern ignores a book's own settings, and uses those of the World Info panel."
    return f"{quoted(book.name)} asks for {listed(asked)}. {cure}" if asked else ""


def about_an_ignored_filter(entry: Entry) -> str:
    if entry.selective or entry.constant or not any(map(trim, entry.secondary_keys)):
        return ""
    return (
        f"Its Optional Filter ({listed(map(quoted, entry.secondary_keys), 3)}) is ignored, because the hidden switch "
        '"selective" is off. SillyTavern turns that on when you open the entry in its editor.'
    )
