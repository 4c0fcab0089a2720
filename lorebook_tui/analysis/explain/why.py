"""Why an entry was in or out of a generation, from the engine's own decisions."""

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN, Case, Explanation
from lorebook_tui.analysis.explain.timer_status import pin_of
from lorebook_tui.analysis.explain.why_in import deciding_hit, explain_active, explain_uncertain
from lorebook_tui.analysis.explain.why_out import explain_inactive
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.prompt import why_not_inserted
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER
from lorebook_tui.replay.truth import NO

_LABELS = {
    reasons.FORCED: "@@activate", reasons.STICKY: "held by sticky", reasons.NOT_LISTED: "not scanned",
    reasons.TRIGGER: "other generation type", reasons.CHARACTER: "character filter", reasons.DELAY: "delayed",
    reasons.RECURSION_ONLY: "waits for recursion", reasons.RECURSION_EXCLUDED: "excluded from recursion",
    reasons.BLOCKED: "@@dont_activate", reasons.NO_KEYS: "no keys", reasons.NO_MATCH: "no key found",
    reasons.SECONDARY: "secondary keys", reasons.GROUP: "lost its group", reasons.PROBABILITY: "0% chance",
    reasons.BUDGET: "cut by budget",
}  # fmt: skip
_DOUBT_LABELS = {
    reasons.PROBABILITY: "dice", reasons.GROUP: "group draw", reasons.BUDGET: "near the budget",
    reasons.MACRO: "unknown macro", reasons.REGEX_TIMEOUT: "regex timed out", reasons.DEPENDS: "depends on another",
}  # fmt: skip


def case_of(inspection: Inspection, generation: Generation, entry: Entry) -> Case | None:
    """None if the entry was not in this generation's list."""
    trace = inspection.trace(generation)
    item = trace.matcher.prepared.by_entry.get(entry)
    return Case(inspection, generation, trace, item, trace.decisions[entry]) if item else None


def _active_twin(generation: Generation, entry: Entry) -> Entry:
    """Entries that share a book and uid are one to SillyTavern; speak of the one that got in."""
    return next((other for other in (*generation.active, *generation.uncertain) if other.id == entry.id), entry)


def verdict(inspection: Inspection, generation: Generation, entry: Entry) -> tuple[str, str]:
    """The entry's state and reason."""
    entry = _active_twin(generation, entry)
    if entry in generation.active:
        return ACTIVE, generation.active[entry]
    if entry in generation.uncertain:
        return UNCERTAIN, generation.uncertain[entry]
    case = case_of(inspection, generation, entry)
    if case is None:
        return INACTIVE, reasons.NOT_LISTED
    return INACTIVE, case.decision.reason if case.decision.truth == NO else reasons.NO_MATCH


def label(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    """The reason in a few words."""
    state, reason = verdict(inspection, generation, entry)
    if state == UNCERTAIN:
        return _DOUBT_LABELS[reason]
    if reason == reasons.COOLDOWN:
        return f"cooling {pin_of(generation, entry, COOLDOWN_TIMER)}"
    if reason in (reasons.KEY, reasons.RECURSION):
        case = case_of(inspection, generation, entry)
        if case and (hit := deciding_hit(case.trace, case.item, case.decision)):
            source = hit.part and hit.part.entry
            return (
                f"from {one_line(source.name, 40)}" if source else f"{quoted(hit.words or hit.key, 24)} in {hit.place}"
            )
    return _LABELS.get(reason, reason)


def explain(inspection: Inspection, generation: Generation, entry: Entry) -> Explanation:
    entry = _active_twin(generation, entry)
    out = Explanation(entry, *verdict(inspection, generation, entry))
    story = inspection.story
    if twins := [
        quoted(other.name) for other in story.books[entry.book].entries if other.id == entry.id and other is not entry
    ]:
        out.say(f"{quoted(entry.name)} shares its uid with {listed(twins)}, and only one of them can be active.")
    case = case_of(inspection, generation, entry)
    if case is None:
        book = quoted(entry.book)
        if entry.book in story.suppressed_books:
            out.say(f"Its book {book} was not scanned: Auto-Recap suppresses every book but the chat's own.")
        else:
            speaker = quoted(story.setup.speakers[generation.speaker].name)
            out.say(f"Its book {book} belongs to another speaker, and only {speaker}'s books were scanned.")
    else:
        {ACTIVE: explain_active, UNCERTAIN: explain_uncertain, INACTIVE: explain_inactive}[out.state](case, out)
    if out.state == ACTIVE and (cause := why_not_inserted(inspection, generation, entry)):
        out.say(f"It was activated but not inserted: {cause}.")
    _against_the_record(inspection, generation, entry, out)
    if story.books[entry.book].stand_in:
        out.say("This rests on snapshots in place of its book, without secondary keys, cooldown, delay or disabling.")
    return out


def _against_the_record(inspection: Inspection, generation: Generation, entry: Entry, out: Explanation) -> None:
    if entry.id in inspection.recorded_not_sent(generation):
        out.say(f"The snapshot still lists it: {why_recorded_anyway(inspection, generation, entry)}.")
    elif entry.id in inspection.sent_not_recorded(generation):
        out.say(f"The snapshot does not list it: {why_not_recorded(inspection, generation, entry)}.")


def why_recorded_anyway(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    counted = inspection.rounds[generation.turn].active
    if entry in counted and entry.constant:
        return "Auto-Recap keeps a constant on its list for ever"
    if rounds := counted.get(entry):
        return (
            f"Auto-Recap's own counter has {count(rounds, 'generation')} left, because it restarts "
            "in every generation that SillyTavern holds the entry"
        )
    if generation.turn.swipe and not generation.active:
        return "this swipe recorded nothing and kept the snapshot of the one before"
    if entry.vectorized:
        return "it is vectorized, so it may really have been pulled in by similarity"
    return "the book or the settings may have been different then, or a continue or a script activated it"


def uid_rival(inspection: Inspection, generation: Generation, entry: Entry) -> str | None:
    """The book of the recorded entry that has this one's uid."""
    recorded = inspection.chat.recorded[generation.turn].active or ()
    return next((book for book, uid in recorded if uid == entry.uid and book != entry.book), None)


def why_not_recorded(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    if book := uid_rival(inspection, generation, entry):
        return f"Auto-Recap goes by uid alone, and uid {entry.uid} of {quoted(book)} took its place"
    return "it may have been added or edited since, or the settings were different then"
