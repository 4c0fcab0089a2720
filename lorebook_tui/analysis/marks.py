"""Where in a chat the model, the persona or the settings changed, or a book did."""

from itertools import pairwise

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Book
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, quoted


def setup_differences(old: Setup, new: Setup) -> list[str]:
    """In the settings alone."""
    found = [
        f"{row.label} {row.type.label_of(before) or 'unknown'} to {row.type.label_of(after) or 'unknown'}"
        for name, row in SCAN_SETTINGS.items()
        if (before := getattr(old.scan, name)) != (after := getattr(new.scan, name))
    ]
    if old.global_books != new.global_books:
        found.append(f"global books now {listed(map(quoted, new.global_books)) or 'none'}")
    if old.chat_book != new.chat_book:
        found.append(f"the chat's book now {quoted(new.chat_book) if new.chat_book else 'none'}")
    is_same_cast = old.speaker.card_stem == new.speaker.card_stem and old.persona.name == new.persona.name
    others = {
        "the persona's details": is_same_cast and old.persona != new.persona,
        "the character's books or regex scripts": is_same_cast and old.speaker != new.speaker,
        "what else is scanned": (old.reasoning, old.summary_template, old.note, old.vector_search, old.inserter)
        != (new.reasoning, new.summary_template, new.note, new.vector_search, new.inserter),
    }
    return found + [what for what, differs in others.items() if differs]


def _differ(old: Book, new: Book) -> bool:
    return old is not new and old.entries != new.entries


def marks_of(story: Story) -> dict[Turn, list[str]]:
    """What is new at each generation."""
    marks: dict[Turn, list[str]] = {}
    in_files = {scan.turn: scan.setup for scan in story.scans_now or ()}
    for old, new in pairwise(scan for scan in story.scans if scan.is_reply):
        # A record and settings.json spell the same settings differently, so like is compared with like.
        if (old.occasion.injected is None) != (new.occasion.injected is None):
            old, new = (scan._replace(setup=in_files.get(scan.turn, scan.setup)) for scan in (old, new))
        was, model = old.occasion.model, new.occasion.model
        news = [f"model now {model}"] if was and model and was != model else []
        if old.setup is not new.setup:
            if old.setup.persona.name != new.setup.persona.name:
                news.append(f"persona now {new.setup.persona.name}")
            if differences := setup_differences(old.setup, new.setup):
                news.append(f"settings changed: {listed(differences, 3)}")
        if old.shelf is not new.shelf:
            before, after = ((scan.shelf or story.shelf).books for scan in (old, new))
            news += [f"{name} was changed" for name in after if name in before and _differ(before[name], after[name])]
        if news:
            marks[new.turn] = news
    return marks
