"""Changes in words, with SillyTavern's labels."""

from collections.abc import Iterable, Sequence

from lorebook_tui.analysis.what_if.changes import Change, edited_entry
from lorebook_tui.analysis.what_if.key_changes import without_bounds
from lorebook_tui.models.entry import Entry, EntryId, address
from lorebook_tui.models.field_types import spell_value, texts
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, one_line, quoted

# A change that more entries than this have in common is told once.
MOST_TOLD_APART = 3


def key_edits(old: Sequence[str], new: Sequence[str], most: int, *, with_noun: bool = False) -> str:
    """The keys that came and went, as in `add "lamp", remove "ore"`.

    `with_noun` is for a title. It gives `add key "lamp"`, and leaves out the bounds of a regex that we wrote.
    """
    added, removed = [key for key in new if key not in old], [key for key in old if key not in new]
    phrases: list[str] = []

    def spelled(key: str) -> str:
        pattern = without_bounds(key) if with_noun else None
        return f"{quoted(pattern, 10 * most)} (as a regex)" if pattern else quoted(key, 10 * most)

    for verb, keys in (("add", added), ("remove", removed)):
        if not keys:
            continue
        if with_noun and not phrases:
            verb += " key" if len(keys) == 1 else " keys"
        phrases.append(f"{verb} {listed(map(spelled, keys), most)}")
    return ", ".join(phrases)


def describe(change: Change, story: Story, about: Entry | None = None) -> str:
    """A change in SillyTavern's labels, as in `Scan Depth 3`. It names the entry unless the talk is `about` it."""
    entry, value = story.entries.get(change.entry) if change.entry else None, change.parsed
    words = f"{change.field.label} {one_line(change.field.type.label_of(value), 80) or 'empty'}"
    if change.name == "disable":
        words = f"switched {'off' if value else 'on'}"
    if change.entry and entry is None:
        return f"{one_line(address(change.entry))}, which is gone: {words}"
    if entry and change.field.type.family == "list":
        old = texts(entry.fields.get(change.name))
        new = change.applied_to(entry.fields.get(change.name))
        if change.name == "key":
            words = key_edits(old, new, 6, with_noun=True) or words
        elif edits := key_edits(old, new, 6):
            words = f"{change.field.label}: {edits}"
    return f"{one_line(entry.name, 40)}: {words}" if entry and (about is None or about.id != entry.id) else words


def describe_all(changes: Iterable[Change], story: Story) -> list[str]:
    """Several changes to one field are told as one, and so is one change to many entries."""
    changes = list(changes)
    by_entry: dict[EntryId | None, list[Change]] = {}
    for change in changes:
        by_entry.setdefault(change.entry, []).append(change)
    net = {(change.entry, change.name): change for change in changes}
    alike: dict[tuple[bool, str], list[Change]] = {}
    for (entry_id, name), change in net.items():
        entry = story.entries.get(entry_id) if entry_id else None
        if change.base is not None and entry:
            own = tuple(by_entry[entry_id])
            change = Change(entry_id, name, spell_value(edited_entry(entry, own).fields[name]))
        alike.setdefault((entry is None, describe(change, story, entry)), []).append(change)
    told = []
    for (_, words), same in sorted(alike.items(), key=lambda pair: len(pair[1]) > MOST_TOLD_APART):
        told += (
            [f"{len(same):,} entries: {words}"]
            if len(same) > MOST_TOLD_APART
            else [describe(each, story) for each in same]
        )
    return told
