"""Where the timers that SillyTavern saved disagree with the replay."""

from collections.abc import Iterator

from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import Finding, of_entry
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.evidence import TABLES, SavedTimer
from lorebook_tui.models.text import one_line
from lorebook_tui.replay.timers.running import Timer
from lorebook_tui.replay.timers.saved import Mismatch


def _times(timer: SavedTimer | Timer | None) -> str:
    return f"from {timer.start} to {timer.end}" if timer else "none"


def _describe(mismatch: Mismatch) -> str:
    parts = []
    for table, saved, timer in zip(TABLES, mismatch.saved, mismatch.replayed.states[0], strict=True):
        ours = _times(timer)
        if _times(saved) != ours:
            parts.append(f"the saved {table} timer is {one_line(_times(saved), 60)} and the replay's is {ours}")
    return "; ".join(parts) or "the saved cooldown began for another cause"


@in_chat(
    "entry_edited",
    300,
    "Edited during the chat",
    "Earlier replies are replayed with today's text.",
    is_of_the_past=True,
)
def _edited_while_timed(subject: ChatCheckInput) -> Iterator[Finding]:
    by_key = {entry.timer_key: entry for entry in subject.story.entries.values()}
    for mismatch in subject.inspection.timer_check.mismatches:
        if mismatch.only_hash and (entry := by_key.get(mismatch.key)):
            text = (
                " was edited while its timer ran, as the saved hash shows. "
                "An edit cancels the timer's effect. Mention a key again once it runs out."
            )
            yield of_entry(entry, text, turns=turns_of(subject.generations[-1:]), is_problem=False)


@in_chat("timers_differ", 10, "Saved timers differ", "Take the last replies with care.", is_of_the_past=True)
def _timers_differ(subject: ChatCheckInput) -> Iterator[Finding]:
    inspection = subject.inspection
    by_key = {entry.timer_key: entry for entry in subject.story.entries.values()}
    turns = turns_of(subject.generations[-1:])
    # With a record or a backup of the last reply, whatever came after it casts no doubt on it.
    if subject.generations and (subject.generations[-1].scan.evidence or inspection.chat.swipe(turns[0]).record):
        return
    has_hidden = any(message.hidden and message.scanned for message in inspection.chat.messages)
    for mismatch in inspection.timer_check.mismatches:
        entry = by_key.get(mismatch.key)
        book, _, uid = mismatch.key.rpartition(".")
        entry_id = entry.id if entry else EntryId(book, int(uid) if uid.isdecimal() and len(uid) < 19 else uid)
        name = one_line(entry.name if entry else mismatch.key)
        if entry is None:
            cause = "it has a saved timer, but no book of this chat has the entry now. Add its book with --lorebook."
        elif mismatch.only_hash:
            cause = "the saved timer was made for another version of it. Replies before the edit may replay wrongly."
        else:
            suspect = "messages hidden in mid-chat (try --set hidden=skip), " if has_hidden else ""
            cause = (
                f"{_describe(mismatch)}, counted in messages. Likely causes are {suspect}a continue, "
                "a deleted reply or an edit, so take its last replies with care."
            )
        yield Finding(entry_id, turns, f"{name}: {cause}")
