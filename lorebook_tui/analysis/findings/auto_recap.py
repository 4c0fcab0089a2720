"""Where the snapshots disagree with the replay or with today's books."""

from collections.abc import Iterator

from lorebook_tui.analysis.auto_recap.entry_versions import edited_fields
from lorebook_tui.analysis.explain.auto_recap import rounds_of, uid_rival, why_not_recorded, why_recorded_anyway
from lorebook_tui.analysis.explain.timer_status import timers_of
from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import Finding, of_entry, replies
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.loading.extensions.auto_recap import recorded_entry
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.models.snapshot import Recorded, recorded_id
from lorebook_tui.models.text import listed, one_line, quoted
from lorebook_tui.replay.timers.running import STICKY_TIMER


@in_chat(
    "recorded_not_sent",
    200,
    "On Auto-Recap's list, but not sent",
    "Its own counter outlasts Sticky; go by the replay.",
    is_of_the_past=True,
)
def _recorded_not_sent(subject: ChatCheckInput) -> Iterator[Finding]:
    inspection = subject.inspection
    for entry_id, generations in subject.grouped(inspection.recorded_not_sent).items():
        entry, turns = inspection.story.entries[entry_id], turns_of(generations)
        gaps = dict.fromkeys(map(inspection.positions.__getitem__, turns))
        lasts = [
            inspection.generations[position - 1].turn
            for position in gaps
            if position and entry in inspection.generations[position - 1].active
        ]
        sent = f"left the prompt after {replies(lasts)}" if lasts else "was not in the prompt then"
        fixes = []
        if entry not in rounds_of(inspection)[turns[0]].active:
            advice = "If so, go by the snapshot."
        elif longer := _sticky_to_cover(inspection, entry, set(gaps)):
            advice = f"To really keep it that long, use sticky {longer}."
            fixes = [make_change(entry, "sticky", longer)]
        else:
            advice = "Go by the replay for these."
        cause = f"At {replies(turns[:1])}, {why_recorded_anyway(inspection, generations[0], entry)}"
        text = f" is on Auto-Recap's list at {replies(turns)} but {sent}. {cause}. {advice}"
        yield of_entry(entry, text, *fixes, turns=turns)


def _sticky_to_cover(inspection: Inspection, entry: Entry, gaps: set[int]) -> int | None:
    """The sticky that would have held the entry through its first run of stale records."""
    first = last = min(gaps)
    while last + 1 in gaps:
        last += 1
    timers = timers_of(inspection.generations[first - 1], entry, STICKY_TIMER) if first and not entry.constant else []
    longer = int(inspection.generations[last].clock - timers[0].start) + 1 if timers else 0
    return longer if longer > entry.sticky else None


@in_chat(
    "sent_not_recorded",
    220,
    "Sent, but not on Auto-Recap's list",
    "Compare the replay with the list.",
    is_of_the_past=True,
)
def _sent_not_recorded(subject: ChatCheckInput) -> Iterator[Finding]:
    inspection = subject.inspection
    for entry_id, generations in subject.grouped(inspection.sent_not_recorded).items():
        entry, turns = inspection.story.entries[entry_id], turns_of(generations)
        cause = why_not_recorded(inspection, generations[0], entry)
        advice = (
            "Go by the replay." if uid_rival(inspection, generations[0], entry) else "Compare it with the snapshot."
        )
        text = f" is sent at {replies(turns)} in the replay, but Auto-Recap does not list it: {cause}. {advice}"
        # Where a collision explains it, that is the problem and this is its symptom.
        is_explained = all(uid_rival(inspection, generation, entry) for generation in generations)
        yield of_entry(entry, text, turns=turns, is_problem=not is_explained)


@in_chat("uid_collision")
def _collisions_between_books(subject: ChatCheckInput) -> Iterator[Finding]:
    inspection = subject.inspection
    story, recorded = inspection.story, inspection.chat.snapshots
    hidden: dict[EntryId, dict[Turn, str]] = {}
    for turn, stored in recorded.items():
        active = set(stored.active or ())
        books = {book for book, _ in active}
        generation = inspection.replay.by_turn.get(turn)
        books |= {entry.book for entry in generation.active} if generation else set()
        for book, uid in stored.active or ():
            for other in sorted(books - {book}):
                if (other, uid) in story.entries and (other, uid) not in active:
                    hidden.setdefault(EntryId(other, uid), {})[turn] = book
    for entry_id, rivals in hidden.items():
        entry, by_turn = story.entries[entry_id], inspection.replay.by_turn
        sent = tuple(turn for turn in rivals if turn in by_turn and entry in by_turn[turn].active)
        turns = sent or tuple(rivals)
        effect = "although it was sent" if sent else "which hides nothing that was sent"
        text = (
            f" shares uid {entry.uid} with an entry of {quoted(rivals[turns[0]])}. "
            f"Auto-Recap goes by uid alone, so it is in neither list at {replies(turns)}, {effect}. "
            "Give one of them a new uid."
        )
        yield of_entry(entry, text, turns=turns, is_problem=bool(sent))


@in_chat("entry_edited")
def _entries_edited(subject: ChatCheckInput) -> Iterator[Finding]:
    inspection, progress = subject.inspection, subject.progress
    recorded = inspection.chat.snapshots
    # Each entry's last copy in the active and in the inactive list, which spell its content differently.
    copies: dict[EntryId, tuple[Recorded, Recorded]] = {}
    edits: dict[EntryId, dict[Turn, list[str]]] = {}
    last_seen: dict[EntryId, Turn] = {}
    for done, (turn, stored) in enumerate(recorded.items()):
        progress("Comparing snapshots", done, len(recorded))
        for copy in stored.source.read().entries:
            entry_id = recorded_id(copy)
            last_seen[entry_id] = turn
            known = copies.get(entry_id)
            if known is None:
                copies[entry_id] = (copy, copy)
            elif copy != known[0] and copy != known[1]:
                today = inspection.story.entries.get(entry_id)
                changed = list(edited_fields(recorded_entry(known[0]), recorded_entry(copy), today))
                copies[entry_id] = (copy, copy if changed else known[0])
                if changed:
                    edits.setdefault(entry_id, {})[turn] = changed
    for entry_id, (copy, _) in copies.items():
        entry, own = inspection.story.entries.get(entry_id), edits.get(entry_id, {})
        is_comparable = entry and not inspection.story.altered and not inspection.story.books[entry.book].stand_in
        since = list(edited_fields(recorded_entry(copy), entry, entry)) if entry and is_comparable else []
        if own or since:
            name = one_line(recorded_entry(copy).name)
            when = [f"before {replies(own)}"] if own else []
            when += [f"after #{last_seen[entry_id].message}"] if since else []
            fields = listed(dict.fromkeys([field for changed in (*own.values(), since) for field in changed]))
            text = (
                f"{name} was edited {' and '.join(when)} ({fields}), as the snapshots show. The replay uses today's "
                "version throughout, so go by the snapshots for earlier replies."
            )
            yield Finding(entry_id, tuple(own) or (last_seen[entry_id],), text, is_problem=False)
