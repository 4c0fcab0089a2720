"""Where in a chat the model, the persona or the settings changed, and where a book was last saved."""

from itertools import pairwise

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Book
from lorebook_tui.models.settings import SCAN_SETTINGS
from lorebook_tui.models.story import Setup, Story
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
    is_same_cast = old.speaker.card_stem == new.speaker.card_stem and old.persona.name == new.persona.name
    others = {
        "the persona's details": is_same_cast and old.persona != new.persona,
        "the character's books or regex scripts": is_same_cast and old.speaker != new.speaker,
        "what else is scanned": (old.reasoning, old.summary_template, old.note, old.vector_search, old.inserter)
        != (new.reasoning, new.summary_template, new.note, new.vector_search, new.inserter),
    }
    return found + [what for what, differs in others.items() if differs]


def replies_before_save(story: Story, book: Book) -> list[int]:
    """Those that may have used an earlier text of the book. A reply of no known time is among them."""
    turns, saved_at = story.chat.turns, book.saved_at
    if saved_at is None:
        return []
    last = len(turns)
    while last and (parse_date(story.chat.swipe(turns[last - 1]).date) or 0) > saved_at:
        last -= 1
    return [turn.message for turn in turns[:last]]


def marks_of(story: Story) -> dict[Turn, list[str]]:
    """What is new at each generation."""
    marks: dict[Turn, list[str]] = {}
    for old, new in pairwise(scan for scan in story.plan if scan.is_reply):
        was, model = old.occasion.model, new.occasion.model
        news = [f"model now {model}"] if was and model and was != model else []
        if old.setup is not new.setup:
            if old.setup.persona.name != new.setup.persona.name:
                news.append(f"persona now {new.setup.persona.name}")
            if differences := setup_differences(old.setup, new.setup):
                news.append(f"settings changed: {listed(differences, 3)}")
        if news:
            marks[new.turn] = news
    for book in () if story.is_typed else story.books.values():
        if 0 < (before := len(replies_before_save(story, book))) < len(story.chat.turns):
            marks.setdefault(story.chat.turns[before], []).append(f"{book.name} was last saved before this")
    return marks
