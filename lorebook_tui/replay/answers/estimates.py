"""What a chat's own file shows to have happened, where no record or backup tells how it changed a scan."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.planned_scan import PlannedScan, Unknown
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.text import listed, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.causes import Causes
from lorebook_tui.replay.answers.hidden_messages import estimates_for_hides
from lorebook_tui.replay.context import ScanContext
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import generate
from lorebook_tui.replay.text.parts import Part
from lorebook_tui.replay.timers.saved import MATCH, UNKNOWN, Mismatch, TimerCheck, mismatches_of
from lorebook_tui.replay.timers.table import Timers

# A generation, and a sentence that says why its replay may be wrong.
CauseOfEstimate = tuple[Turn, str]


def causes_of_estimates(replay: Replay, timer_check: TimerCheck, progress: Progress) -> list[CauseOfEstimate]:
    # Saved timers that match show that the clock ran as the replay has it.
    has_right_timers = timer_check.verdict in (MATCH, UNKNOWN) and timer_check.saved and not timer_check.mismatches
    was_never_set_back = has_right_timers and not any(
        scan.hidden_before or scan.is_witnessed for scan in replay.story.scans
    )
    has_undated_hides = any(scan.standing_in_for(Unknown.HIDES) for scan in replay.story.scans)
    hidden = list(estimates_for_hides(replay)) if has_undated_hides and not was_never_set_back else []
    reshaped = list(_reshaped_histories(replay))
    return [
        *hidden,
        *reshaped,
        *_timers_from_before_a_link(replay),
        *_redone_replies(replay, progress),
        *_unanswered_messages(replay, progress),
        *_deleted_exchanges(replay),
        *_saved_timers(replay, timer_check, is_explained=bool(hidden or reshaped)),
        *_variables(replay),
        *_edits(replay),
    ]


def _differing(replay: Replay, scans: Iterable[PlannedScan], progress: Progress) -> list[Turn]:
    """The generations that come out otherwise under a list of scans that the files allow just as well."""
    rival = Replay(replace(replay.story, scans=tuple(scans)), replay, progress)
    return [
        own.turn
        for own, other in zip(replay.generations, rival.generations, strict=True)
        if own.active is not other.active
        and (own.active.keys() != other.active.keys() or other.uncertain.keys() - own.uncertain.keys())
    ]


def _reshaped_histories(replay: Replay) -> Iterator[CauseOfEstimate]:
    """A request that was short for no cause that we know, with an extension at hand that can have cut the history."""
    suspects, signs = replay.story.unknown_interceptors, replay.request_signs
    if not suspects or not signs.shows_reshaping:
        return
    sentence = (
        f"A request held fewer messages than there was room for, so {listed(map(quoted, suspects), 3, last='or')} "
        "may have changed the history before the scan."
    )
    # Once such an extension has cut the history, the timers stay astray even where a later request is whole.
    was_reshaped = False
    for generation in replay.generations:
        was_reshaped = was_reshaped or signs.at(generation).is_reshaped
        if was_reshaped and not generation.context.setup.preset.reshaper:
            yield generation.turn, sentence


def _timers_from_before_a_link(replay: Replay) -> Iterator[CauseOfEstimate]:
    """If the card's book was linked only when the card was saved, then no timer of it was running yet."""
    rival: Timers | None = None
    for generation in replay.generations:
        if links := generation.scan.standing_in_for(Unknown.CARD_LINK):
            card, books = links[0].name, generation.context.setup.speaker.books[:1]
            others = (key for key in generation.timers.from_now if key.rpartition(".")[0] not in books)
            rival = Timers({key: generation.timers.from_now[key] for key in others}, generation.timers.clock)
        elif rival is not None and rival != generation.timers_before:
            other = generate(generation.scan, generation.context, rival)
            if other.active.keys() != generation.active.keys():
                yield (
                    generation.turn,
                    f"Timers from before the card {quoted(card)} was saved may not have been running.",
                )
            rival = other.timers
        else:
            rival = None


def _redone_replies(replay: Replay, progress: Progress) -> Iterator[CauseOfEstimate]:
    """A reply's time shows that it was regenerated or continued, but not which."""
    story = replay.story
    in_order = [scan.turn for scan in story.scans if scan.standing_in_for(Unknown.TRIGGER)]
    redone = set(in_order)
    if not redone:
        return

    latest = {turn.message: turn for turn in story.chat.turns}
    last_swipes = {latest[turn.message] for turn in redone}

    def as_regenerated(scan: PlannedScan) -> PlannedScan:
        return scan._replace(occasion=scan.occasion._replace(trigger="regenerate")) if scan.turn in redone else scan

    def with_continue(scan: PlannedScan) -> Iterator[PlannedScan]:
        yield scan
        # The user may have gone back to the first swipe to continue it, after the others were made.
        if scan.turn in last_swipes:
            yield _without_a_reply(scan, scan.turn.message + 1, "continue")

    if any(entry.triggers for entry in story.entries.values()):
        for turn in _differing(replay, map(as_regenerated, story.scans), progress):
            number = in_order[max(bisect_right(in_order, turn) - 1, 0)].message
            yield turn, f"#{number} may have been regenerated, and some entries go by the kind of generation."
    if any(entry.is_timed for entry in story.entries.values()):
        for turn in _differing(replay, chain.from_iterable(map(with_continue, story.scans)), progress):
            number = in_order[max(bisect_left(in_order, turn) - 1, 0)].message
            yield turn, f"#{number} may have been continued, and the scan for that can start timers."


def _without_a_reply(scan: PlannedScan, first_unread: int, trigger: str) -> PlannedScan:
    return scan._replace(turn=Turn(first_unread, -1), occasion=scan.occasion._replace(trigger=trigger), evidence=None)


def _unanswered_messages(replay: Replay, progress: Progress) -> Iterator[CauseOfEstimate]:
    """A request that failed, or whose reply was deleted, has still scanned the user's message and started timers."""
    story = replay.story
    unanswered = {
        scan.turn: each.messages for scan in story.scans for each in scan.standing_in_for(Unknown.LOST_REQUEST)
    }
    if not unanswered or not any(entry.is_timed for entry in story.entries.values()):
        return

    def with_lost_requests(scan: PlannedScan) -> Iterator[PlannedScan]:
        for number in unanswered.get(scan.turn, ()):
            yield _without_a_reply(scan, number + 1, "normal")
        yield scan

    for turn in _differing(replay, chain.from_iterable(map(with_lost_requests, story.scans)), progress):
        number = unanswered[max(each for each in unanswered if each <= turn)][-1]
        yield turn, f"#{number} has no reply. If one failed or was deleted, the scan for it can have started timers."


def _deleted_exchanges(replay: Replay) -> Iterator[CauseOfEstimate]:
    """What a deleted exchange said is not known, so any timer may have been running for as long as one can."""
    pauses = ((own, each) for own in replay.generations for each in own.scan.standing_in_for(Unknown.DELETED_EXCHANGE))
    for first, pause in pauses:
        longest = max((each.sticky + each.cooldown for each in first.context.listed if not each.disabled), default=0)
        sentence = (
            f"There was a long pause before #{pause.messages[0]}. If an exchange was deleted there, its timers ran on."
        )
        for generation in replay.generations[replay.generations.index(first) :]:
            evidence = generation.scan.evidence
            # Such a timer started at least one message earlier.
            if generation.clock >= first.clock - 1 + longest or (evidence and evidence.timers_before):
                break
            yield generation.turn, sentence


def _saved_timers(replay: Replay, timer_check: TimerCheck, *, is_explained: bool) -> Iterator[CauseOfEstimate]:
    """Wherever SillyTavern's own timers are known, they check the generations since they last were."""
    unchecked: list[Generation] = []
    for generation in replay.generations:
        evidence = generation.scan.evidence
        if evidence and evidence.timers_before:
            unchecked = []
        unchecked.append(generation)
        if evidence and evidence.timers_after:
            yield from _since_the_start_of(mismatches_of(evidence.timers_after, generation), unchecked)
            unchecked = []
    if unchecked and not is_explained and not unchecked[-1].record:
        yield from _since_the_start_of(timer_check.mismatches, unchecked)


def _since_the_start_of(mismatches: Sequence[Mismatch], generations: list[Generation]) -> Iterator[CauseOfEstimate]:
    searched = {entry.timer_key for entry in generations[-1].context.searched}
    mismatches = [each for each in mismatches if each.key not in searched]
    starts = [timer.start for each in mismatches for timer in (*each.saved, *each.replayed.states[0]) if timer]
    if not starts:
        return
    sentence = "The timers that SillyTavern saved differ from the replay's: something happened that no file records."
    for generation in generations:
        if generation.clock >= min(starts) or generation is generations[-1]:
            yield generation.turn, sentence


def _variables(replay: Replay) -> Iterator[CauseOfEstimate]:
    """Today's value is no evidence about an earlier reply. Calling every entry uncertain would tell nothing."""
    in_cards: dict[ScanContext, list[Part]] = {}
    for context in replay.contexts:
        parts = [*context.injected, *(text.part for text in context.expanded)]
        cards = {part for text in context.expanded for part in text.card_parts}
        if context.is_momentary or any(part.has_variable for part in (*parts, *cards)):
            in_cards[context] = list(cards)
    if not in_cards:
        return
    for generation in replay.generations:
        read = (*generation.parts_read, *in_cards.get(generation.context, ()))
        part = next((part for part in read if part.has_variable), None)
        if part and not _had_known_variables(generation):
            where = quoted(part.entry.name) if part.entry else f"The {part.source}"
            yield generation.turn, f"{where} shows a variable whose value then is not saved, and may have held any key."


def _had_known_variables(generation: Generation) -> bool:
    """Whether the chat's backups show that its variables had only values which the replay allows for."""
    context, saves = generation.context, generation.scan.evidence.variables if generation.scan.evidence else ()
    held = ((f".{name}", to_text(value)) for save in saves for name, value in save.items())
    return bool(saves) and all(
        value in ("", context.setup.variables.get(name), *context.macros.assigned.get(name, ())) for name, value in held
    )


def _edits(replay: Replay) -> Iterator[CauseOfEstimate]:
    """Nothing saves when a message was edited, or what it said before."""
    edited = {message.number for message in replay.story.chat.messages if message.extras.is_edited}
    if not edited:
        return
    # The entries with a timer that a key in an edited message may have started, each with that message.
    carried: dict[Entry, int] = {}
    for generation in replay.generations:
        if generation.scan.is_witnessed:
            carried = {}
            continue
        carried = {entry: number for entry, number in carried.items() if _has_an_older_timer(generation, entry)}
        if read := [part for part in generation.parts_read if part.message in edited]:
            sentence = f"#{read[0].message} has been edited, and the files do not show whether it already was."
            yield generation.turn, sentence
            carried |= _started_by(generation, edited)
        elif carried:
            entry, number = next(iter(carried.items()))
            yield generation.turn, f"The timer of {quoted(entry.name)} rests on #{number}, which has been edited."


def _has_an_older_timer(generation: Generation, entry: Entry) -> bool:
    return any(timer and timer.start < generation.clock for state in generation.slot(entry).states for timer in state)


def _started_by(generation: Generation, messages: set[int]) -> dict[Entry, int]:
    """The entries with timers that a key in one of these messages brought in, directly or by recursion."""
    causes, found = Causes(generation), {}
    for entry, reason in generation.active.items():
        if reason == reasons.KEY:
            holders = (part.message for cause in causes.keys_in_chat(entry) for part in cause.parts)
            if own := messages.intersection(holders):
                found[entry] = max(own)
        elif reason == reasons.RECURSION and (cause := causes.puller(entry)) and cause.source in found:
            found[entry] = found[cause.source]
    return {entry: number for entry, number in found.items() if entry.is_timed}
