"""The chat as it stood at earlier saves, from the copies in `backups/`, and what that shows of each recent reply."""

import contextlib
import math
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lorebook_tui.loading.chats.messages import MessageBuilder
from lorebook_tui.loading.chats.records import KeptRecord
from lorebook_tui.loading.evidence.message_times import was_redone
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.json_text import NotJsonError, as_object, open_file, parse
from lorebook_tui.loading.files.sources import size_of
from lorebook_tui.loading.files.user_folder import is_chat_of
from lorebook_tui.loading.install.attachments import with_its_files
from lorebook_tui.loading.install.backups import backups_in, written_at
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import TOOL_CALL, Chat, Message, Swipe, Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.evidence import timers_in
from lorebook_tui.models.planned_scan import Evidence, StandIn, Unknown
from lorebook_tui.models.story import Story

# Each backup is the whole chat again.
_LARGEST_CHAT = 32 * limits.MEGABYTE
_MOST_BACKUPS = 200
# Most saves differ from the next only in their last few lines.
_LINES_COMPARED_AT_ONCE = 64
_FURTHEST_SHIFT = 10
# A backup is written up to ten seconds after the save that it is of.
_SAVING_SECONDS = 15
_CHANGED_MEANWHILE = (
    "A message was edited or hidden within moments of it, and the backups do not show which came first."
)


class Save(NamedTuple):
    metadata: dict[str, Any]
    messages: list[Message]
    # The messages' lines. Only the save that was read last needs them.
    lines: list[bytes]
    # None if the file has lost its own time.
    written_at: float | None = None
    # Since the save before, messages were deleted and the chat was restored.
    is_restored: bool = False


class BackupEvidence(NamedTuple):
    """What the first save that has a reply, and the one before, show of its scan."""

    evidence: Evidence
    # Empty if they leave open whether it was regenerated.
    trigger: str
    stand_ins: tuple[StandIn, ...]
    # The chat's metadata in the saves on both sides of the scan, the likelier one first.
    metadata: tuple[dict[str, Any], dict[str, Any]]
    # How many messages its request held, if the later save tells.
    messages_in_request: int | None
    # The messages that were hidden when it ran.
    hidden: tuple[int, ...]


def saves_of(chat: Chat, owner: str, folder: Path, install: Install) -> list[Save]:
    """The oldest first, and the chat itself last. `owner` is the name that SillyTavern files its backups under."""
    paths = [path for path in backups_in(folder, "chat_") if is_chat_of(path, owner) and path.name != chat.path.name]
    if not paths or not chat.messages or chat.path.parent.name == "backups" or size_of(chat.path) > _LARGEST_CHAT:
        return []
    saves, newer = [Save(chat.metadata, chat.messages, [])], None
    for path in [chat.path, *reversed(paths[-_MOST_BACKUPS:])]:
        with contextlib.suppress(InputError, NotJsonError, OSError), open_file(path) as file:
            if path is chat.path:
                lines = file.readlines()[-len(chat.messages) :]
                newer = saves[0]._replace(lines=lines if len(lines) == len(chat.messages) and not chat.warnings else [])
            elif newer and (save := _read_save(file, chat, newer, install)):
                saves.append(save._replace(lines=[], written_at=written_at(path)))
                newer = save
    return _without_mishaps(saves)[::-1]


def _without_mishaps(saves: list[Save]) -> list[Save]:
    """Leaves out a save that lacks replies which were made before it, and are back after it. The newest comes first."""
    kept = saves[:1]
    for at, save in enumerate(saves[1:], 1):
        if _has_lost_replies(save, kept[-1], saves[at + 1 :]):
            kept[-1] = kept[-1]._replace(is_restored=True)
        else:
            kept.append(save)
    return kept


def _has_lost_replies(save: Save, newer: Save, older: list[Save]) -> bool:
    for message in newer.messages[len(save.messages) :]:
        dates = {swipe.date for swipe in message.swipes if swipe.date}
        at_its_place = (other.messages[message.number] for other in older if message.number < len(other.messages))
        if any(swipe.date in dates for other in at_its_place for swipe in other.swipes):
            return True
    # A reply may have been under way as the save was written, but not two.
    starts = [
        parse_date(each.swipes[0].date) for each in newer.messages[len(save.messages) :] if each.swipes[0].has_start
    ]
    return sum((start or math.inf) < (save.written_at or 0) - _SAVING_SECONDS for start in starts) > 1


def _read_save(file: BinaryIO, chat: Chat, newer: Save, install: Install) -> Save | None:
    """Reads one backup, but not what it shares with the newer save. It gives None for another chat's."""
    if file.seek(0, 2) > _LARGEST_CHAT + limits.MEGABYTE or file.seek(0):
        return None
    header = as_object(parse(file.readline()))
    metadata, start = as_object(header.get("chat_metadata")), 0 if "mes" in header else file.tell()
    if start and any(metadata.get(name) != chat.metadata.get(name) for name in ("integrity", "main_chat")):
        return None
    file.seek(start)
    shared = _skip_equal_lines(file, newer.lines)
    builder, lines = MessageBuilder(chat.path, chat.is_group), file.readlines()
    builder.messages += newer.messages[:shared]
    for number, line in enumerate(lines, shared):
        if number < len(newer.lines) and line.rstrip() == newer.lines[number].rstrip():
            builder.keep(newer.messages[number])
        else:
            record = as_object(parse(line))
            builder.messages[-1] = with_its_files(builder.add(record, KeptRecord(record)), install)
        if number == 0 and not metadata.get("integrity") and not _begin_alike(builder.messages[0], chat.messages[0]):
            return None
    return Save(metadata, builder.messages, newer.lines[:shared] + lines)


def _skip_equal_lines(file: BinaryIO, lines: list[bytes]) -> int:
    """Reads past blocks of lines that are the same in the file, and gives their number. The last line is never one."""
    shared = 0
    while shared + _LINES_COMPARED_AT_ONCE < len(lines):
        start, block = file.tell(), b"".join(lines[shared : shared + _LINES_COMPARED_AT_ONCE])
        if file.read(len(block)) != block:
            file.seek(start)
            break
        shared += _LINES_COMPARED_AT_ONCE
    return shared


def _begin_alike(one: Message, other: Message) -> bool:
    return one.swipes[0].date == other.swipes[0].date is not None


def _earlier_place(turn: Turn, swipe: Swipe, older: Save) -> Turn | None:
    """Deleting a message or a swipe moves the others, and a Continue gives a reply a new time."""
    for message in older.messages[turn.message : turn.message + _FURTHEST_SHIFT]:
        for index, other in enumerate(message.swipes):
            if other.generated and other.date == swipe.date:
                return Turn(message.number, index)
    same_place = older.messages[turn.message].swipes[turn.swipe :] if turn.message < len(older.messages) else ()
    is_continued = same_place and same_place[0].text and len(swipe.text) > len(same_place[0].text)
    return turn if is_continued and swipe.text.startswith(same_place[0].text) else None


def _first_save_with(turn: Turn, saves: list[Save]) -> tuple[int, Turn] | None:
    """The first save that has a reply, and where the reply then stood. It is None if even the oldest has it."""
    for at in range(len(saves) - 1, 0, -1):
        earlier = _earlier_place(turn, saves[at].messages[turn.message].swipes[turn.swipe], saves[at - 1])
        if earlier is None:
            return at, turn
        turn = earlier
    return None


def backup_evidence_in(story: Story, install: Install) -> dict[Turn, BackupEvidence]:
    chat, branch = story.chat, story.branch
    if install.folder is None:
        return {}
    found = {}
    # The replies that a branch shares were made in its parent.
    for own in (chat, *([branch.parent] if branch and branch.parent else [])):
        saves = saves_of(
            own, own.path.stem if chat.is_group else story.setup.speaker.card_stem, install.folder, install
        )
        by_save: dict[int, list[tuple[Turn, Turn]]] = {}
        for turn in reversed(own.turns if len(saves) > 1 else ()):
            if not own.swipe(turn).date or (first := _first_save_with(turn, saves)) is None:
                break
            by_save.setdefault(first[0], []).insert(0, (turn, first[1]))
        for at, new in by_save.items():
            for place, (turn, then) in enumerate(new):
                is_shared = branch and (branch.first_own_turn is None or turn < branch.first_own_turn)
                if turn.message < len(chat.messages) and (
                    not (branch and branch.parent) or (own is not chat) == bool(is_shared)
                ):
                    found[turn] = _evidence_between(
                        chat, turn, then, saves[at - 1], saves[at], place == 0, place == len(new) - 1
                    )
    return found


def _evidence_between(
    chat: Chat, turn: Turn, then: Turn, before: Save, after: Save, is_first: bool, is_last: bool
) -> BackupEvidence:
    """`is_first` and `is_last`: among the generations between the two saves."""
    history = after.messages[: then.message]
    in_request = messages_in_request(after.metadata, after.messages, then) if is_last else None
    pairs = [(old, new) for old, new in zip(before.messages, history, strict=False) if old is not new]
    alike = [(old, new) for old, new in pairs if old.swipes[old.chosen].date == new.swipes[new.chosen].date]
    is_settled = all(old.text == new.text for old, new in alike)
    if toggled := {old.number: old for old, new in alike if old.hidden != new.hidden}:
        # The number of messages in the request can show whether the hide or the scan came first.
        unhidden = [toggled.get(each.number, each) for each in history]
        if is_settled and in_request == len(_shown(unhidden)) != len(_shown(history)):
            history = unhidden
        else:
            is_settled = is_settled and in_request == len(_shown(history))
    stand_ins = () if is_settled else (StandIn(Unknown.MESSAGES, _CHANGED_MEANWHILE),)
    hidden = tuple([each.number for each in history if each.hidden and each.scanned])
    # Choosing another swipe is no scan, but anything else that gives a message a new time is.
    has_other_scan = any(
        {swipe.date for swipe in new.swipes} - {swipe.date for swipe in old.swipes} for old, new in pairs
    )
    has_other_scan |= any(
        each.kind is TOOL_CALL or each.extras.summary for each in history[max(len(before.messages) - 2, 0) :]
    )
    is_as_now = then == turn and not hidden and history == chat.messages[: turn.message]
    shown = None if is_as_now else _shown(history)
    timers = timers_in(before.metadata) if is_first and not has_other_scan else None
    if after.is_restored and len(before.messages) > then.message + then.swipe:
        # It was restored to an older state than this save's.
        timers = None
    trigger = "swipe" if then.swipe else "normal"
    if was_redone(after.messages, then):
        trigger = "regenerate" if len(before.messages) > then.message and is_first and not has_other_scan else ""
    evidence = Evidence(None, None, shown, timers, timers_in(after.metadata) if is_last else None)
    variables = tuple(as_object(save.metadata.get("variables")) for save in (before, after))
    # The user's message is saved just before the scan. Any other save may be from well before it.
    is_from_just_before = is_first and not then.swipe and len(before.messages) == then.message
    metadata = (before.metadata, after.metadata) if is_from_just_before else (after.metadata, before.metadata)
    return BackupEvidence(evidence._replace(variables=variables), trigger, stand_ins, metadata, in_request, hidden)


def _shown(messages: list[Message]) -> tuple[Message, ...]:
    return tuple([each for each in messages if each.scanned and not each.hidden])


def messages_in_request(metadata: dict[str, Any], messages: list[Message], turn: Turn) -> int | None:
    """SillyTavern notes the chat's length less the number of messages in its newest request, and at least 0.

    It gives None unless that request was this one's.
    """
    first = metadata.get("lastInContextMessageId")
    is_newest = turn == (len(messages) - 1, len(messages[-1].swipes) - 1) and not was_redone(messages, turn)
    return turn.message - first if is_newest and type(first) is int and 0 <= first <= turn.message else None
