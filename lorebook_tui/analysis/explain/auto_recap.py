"""Why a snapshot disagrees with what was sent."""

from lorebook_tui.analysis.auto_recap.countdown import Round, count_down_rounds
from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.explain.timer_status import Pin
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.generation import Generation


def rounds_of(inspection: Inspection, progress: Progress = no_progress) -> dict[Turn, Round]:
    def count() -> dict[Turn, Round]:
        return {each.turn: each for each in count_down_rounds(inspection.chat, inspection.generations, progress)}

    return inspection.kept(Round, count)


def countdown_pin(inspection: Inspection, generation: Generation, entry: Entry) -> Pin | None:
    """The extension's counter, if it has one for the entry."""
    rounds = rounds_of(inspection)[generation.turn].active.get(entry)
    return Pin(entry.sticky, (rounds, rounds), "gen", "Auto-Recap") if rounds else None


def hold_against_the_snapshot(inspection: Inspection, generation: Generation, entry: Entry, out: Explanation) -> None:
    if entry.id in inspection.recorded_not_sent(generation):
        out.say(f"Auto-Recap lists it, though it was not sent: {why_recorded_anyway(inspection, generation, entry)}.")
    elif entry.id in inspection.sent_not_recorded(generation):
        out.say(f"Auto-Recap does not list it: {why_not_recorded(inspection, generation, entry)}.")


def why_recorded_anyway(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    counted = rounds_of(inspection)[generation.turn].active
    if entry in counted and entry.constant:
        return "Auto-Recap keeps a constant on its list for ever"
    if rounds := counted.get(entry):
        return (
            f"Auto-Recap's own counter has {count(rounds, 'generation')} left, because it restarts "
            "in every generation that SillyTavern holds the entry"
        )
    if generation.turn.swipe and not generation.active:
        return "this swipe saved no list, and kept that of the one before"
    if entry.vectorized:
        return "it is vectorized, so it may really have been pulled in by similarity"
    return "the book or the settings may have been different then, or a continue or a script activated it"


def uid_rival(inspection: Inspection, generation: Generation, entry: Entry) -> str | None:
    """The book of the recorded entry that has this one's uid."""
    recorded = inspection.chat.snapshots[generation.turn].active or ()
    return next((book for book, uid in recorded if uid == entry.uid and book != entry.book), None)


def why_not_recorded(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    if book := uid_rival(inspection, generation, entry):
        return f"Auto-Recap goes by uid alone, and uid {entry.uid} of {quoted(book)} took its place"
    return "it may have been added or edited since, or the settings were different then"
