"""Where what was saved in the chat disagrees with the replay or with today's books."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from lorebook_tui.analysis.explain.timer_status import timers_of
from lorebook_tui.analysis.explain.why import uid_rival, why_not_recorded, why_recorded_anyway
from lorebook_tui.analysis.findings.finding import Finding, grouped, replies, turns_of
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.extensions.auto_recap.entry_versions import edited_fields
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId, address, display_name, texts
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.snapshot import Recorded, as_recorded, recorded_id
from lorebook_tui.models.text import listed, one_line, quoted
from lorebook_tui.replay.timers.running import STICKY_TIMER
from lorebook_tui.replay.timers.saved import TABLES, Mismatch


def recorded_not_sent(inspection: Inspection) -> Iterator[Finding]:
    for entry_id, generations in grouped(inspection.generations, inspection.recorded_not_sent).items():
        entry, turns = inspection.story.entries[entry_id], turns_of(generations)
        gaps = dict.fromkeys(map(inspection.positions.__getitem__, turns))
        lasts = [
            inspection.generations[position - 1].turn
            for position in gaps
            if position and entry in inspection.generations[position - 1].active
        ]
        sent = f"left the prompt after {replies(lasts)}" if lasts else "was not in the prompt then"
        fix = None
        if entry not in inspection.rounds[turns[0]].active:
            advice = "If so, go by the snapshot."
        elif longer := _sticky_to_cover(inspection, entry, set(gaps)):
            advice, fix = f"To really keep it that long, use sticky {longer}.", make_change(entry, "sticky", longer)
        else:
            advice = "Go by the replay for these."
        cause = f"At {replies(turns[:1])}, {why_recorded_anyway(inspection, generations[0], entry)}"
        text = f"{one_line(entry.name)} is recorded at {replies(turns)} but {sent}. {cause}. {advice}"
        yield Finding("recorded_not_sent", entry_id, turns, text, fix=fix)


def _sticky_to_cover(inspection: Inspection, entry: Entry, gaps: set[int]) -> int | None:
    """The sticky that would have held the entry through its first run of stale records."""
    first = last = min(gaps)
    while last + 1 in gaps:
        last += 1
    timers = timers_of(inspection.generations[first - 1], entry, STICKY_TIMER) if first and not entry.constant else []
    longer = int(inspection.generations[last].clock - timers[0].start) + 1 if timers else 0
    return longer if longer > entry.sticky else None


def sent_not_recorded(inspection: Inspection) -> Iterator[Finding]:
    for entry_id, generations in grouped(inspection.generations, inspection.sent_not_recorded).items():
        entry, turns = inspection.story.entries[entry_id], turns_of(generations)
        cause = why_not_recorded(inspection, generations[0], entry)
        advice = (
            "Go by the replay." if uid_rival(inspection, generations[0], entry) else "Compare it with the snapshot."
        )
        text = f"{one_line(entry.name)} is sent at {replies(turns)} in the replay, but not recorded: {cause}. {advice}"
        # Where a collision explains it, that is the problem and this is its symptom.
        is_explained = all(uid_rival(inspection, generation, entry) for generation in generations)
        yield Finding("sent_not_recorded", entry_id, turns, text, is_problem=not is_explained)


def uid_collisions(inspection: Inspection) -> Iterator[Finding]:
    story = inspection.story
    for book in story.books.values():
        for entry_id in [key for key, times in Counter(entry.id for entry in book.entries).items() if times > 1]:
            names = listed(quoted(entry.name) for entry in book.entries if entry.id == entry_id)
            turns = turns_of(g for g in inspection.generations if any(entry.id == entry_id for entry in g.active))
            text = f"{names} are all {address(entry_id)}, so only one can be active at a time. Give each its own uid."
            yield Finding("uid_collision", entry_id, turns, text)
    yield from _collisions_between_books(inspection)


def _collisions_between_books(inspection: Inspection) -> Iterator[Finding]:
    story, recorded = inspection.story, inspection.chat.recorded
    hidden: dict[EntryId, dict[Turn, str]] = {}
    for turn, stored in recorded.items():
        active = set(stored.active or ())
        books = {book for book, _ in active}
        generation = inspection.replay.by_turn.get(turn)
        books |= {entry.book for entry in generation.active} if generation else set()
        for book, uid in stored.active or () if len(books) > 1 else ():
            for other in sorted(books - {book}):
                if (other, uid) in story.entries and (other, uid) not in active:
                    hidden.setdefault((other, uid), {})[turn] = book
    for entry_id, rivals in hidden.items():
        entry, by_turn = story.entries[entry_id], inspection.replay.by_turn
        sent = tuple(turn for turn in rivals if turn in by_turn and entry in by_turn[turn].active)
        turns = sent or tuple(rivals)
        effect = "although it was sent" if sent else "which hides nothing that was sent"
        text = (
            f"{one_line(entry.name)} shares uid {entry.uid} with an entry of {quoted(rivals[turns[0]])}. "
            f"Auto-Recap goes by uid alone, so it is in neither list at {replies(turns)}, {effect}. "
            "Give one of them a new uid."
        )
        yield Finding("uid_collision", entry_id, turns, text, is_problem=bool(sent))


def _times(record: dict[str, Any] | None) -> str:
    return f"from {record.get('start')} to {record.get('end')}" if record else "none"


def _describe(mismatch: Mismatch) -> str:
    parts = []
    for table, saved, timer in zip(TABLES, mismatch.saved, mismatch.replayed.states[0], strict=True):
        ours = _times(timer and timer._asdict())
        if _times(saved) != ours:
            parts.append(f"the saved {table} timer is {one_line(_times(saved), 60)} and the replay's is {ours}")
    return "; ".join(parts) or "the saved cooldown began for another cause"


def timers_differ(inspection: Inspection) -> Iterator[Finding]:
    by_key = {entry.timer_key: entry for entry in inspection.story.entries.values()}
    turns = turns_of(inspection.generations[-1:])
    has_hidden = any(message.hidden and message.scanned for message in inspection.chat.messages)
    for mismatch in inspection.timer_check.mismatches:
        entry = by_key.get(mismatch.key)
        book, _, uid = mismatch.key.rpartition(".")
        entry_id: EntryId = entry.id if entry else (book, int(uid) if uid.isdecimal() and len(uid) < 19 else uid)
        name = one_line(entry.name if entry else mismatch.key)
        if entry is None:
            cause = "it has a saved timer, but no book of this chat has the entry now. Add its book with --lorebook."
        elif mismatch.only_hash:
            cause = "the saved timer was made for another version of it. Replies before the edit may replay wrongly."
            text = (
                f"{name} was edited while its timer ran, as the saved hash shows. An edit cancels the timer's effect."
            )
            yield Finding("entry_edited", entry_id, turns, f"{text} Mention a key again once it runs out.", False)
        else:
            suspect = "messages hidden in mid-chat (try --set hidden=skip), " if has_hidden else ""
            cause = (
                f"{_describe(mismatch)}, counted in messages. Likely causes are {suspect}a continue, "
                "a deleted reply or an edit, so take its last replies with care."
            )
        yield Finding("timers_differ", entry_id, turns, f"{name}: {cause}")


def entries_edited(inspection: Inspection, progress: Progress) -> Iterator[Finding]:
    recorded = inspection.chat.recorded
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
                changed = list(edited_fields(known[0], copy, inspection.story.entries.get(entry_id)))
                copies[entry_id] = (copy, copy if changed else known[0])
                if changed:
                    edits.setdefault(entry_id, {})[turn] = changed
    for entry_id, (copy, _) in copies.items():
        entry, own = inspection.story.entries.get(entry_id), edits.get(entry_id, {})
        is_comparable = entry and not inspection.story.altered and not inspection.story.books[entry.book].stand_in
        since = list(edited_fields(copy, as_recorded(entry), entry)) if entry and is_comparable else []
        if own or since:
            name = one_line(display_name(to_text(copy.get("comment")), texts(copy.get("key")), entry_id[1]))
            when = [f"before {replies(own)}"] if own else []
            when += [f"after #{last_seen[entry_id].message}"] if since else []
            fields = listed(dict.fromkeys([field for changed in (*own.values(), since) for field in changed]))
            text = (
                f"{name} was edited {' and '.join(when)} ({fields}), as the snapshots show. The replay uses today's "
                "version throughout, so go by the snapshots for earlier replies."
            )
            yield Finding("entry_edited", entry_id, tuple(own) or (last_seen[entry_id],), text, is_problem=False)
