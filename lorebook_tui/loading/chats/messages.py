"""Turns a chat's JSON records into messages."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lorebook_tui.loading.chats.auto_recap_snapshots import SnapshotFinder, holds_snapshot
from lorebook_tui.loading.chats.records import KeptRecord, RecordSource
from lorebook_tui.loading.chats.scan_records import FIELD, record_in
from lorebook_tui.loading.extensions.registry import TRACE_FIELDS
from lorebook_tui.loading.extensions.ztracker import trackers_in
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, objects
from lorebook_tui.models.chat import (
    GREETING,
    NO_EXTRAS,
    REPLY,
    TOOL_CALL,
    USER,
    Attachment,
    Chat,
    Extras,
    Kind,
    Message,
    Swipe,
)
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import is_set, number_or, to_text

_SYSTEM_SPEAKER = "SillyTavern System"
_UNSCANNED_KINDS, _PICTURE = (Kind.COMMENT, Kind.NOTICE), Kind.PICTURE
_KIND_BY_TYPE = {"narrator": Kind.NARRATOR, "comment": Kind.COMMENT}
# Most messages have nothing else in `extra`.
_PLAIN_FIELDS = frozenset(("api", "model", "token_count", "isSmallSys", "gen_id", FIELD))


class MessageBuilder:
    """The messages of one chat, as they are read."""

    def __init__(self, path: Path, is_group: bool | None) -> None:
        """`is_group` is None if the file's place does not tell."""
        self.messages: list[Message] = []
        self.is_group = bool(is_group)
        self._may_be_group = is_group is None

        self.snapshots = SnapshotFinder(path)
        self._still_greeting = True

    def keep(self, message: Message) -> None:
        if len(self.messages) >= limits.MESSAGES:
            raise InputError(f"the chat has more than the limit of {limits.MESSAGES:,} messages")
        if message.kind is USER or message.kind is REPLY:
            self._still_greeting = False
        self.messages.append(message)

    def add(self, record: dict[str, Any], source: RecordSource) -> Message:
        number = len(self.messages)
        extra = as_object(record.get("extra"))
        avatar = to_text(record["original_avatar"]) if "original_avatar" in record else ""
        # Only group replies carry an id for their round; a copied-away group chat is known by it.
        if self._may_be_group and avatar and "gen_id" in extra and extra.get("api") != "manual":
            self.is_group = True
        kind = self._kind(record, extra, number)
        hidden = kind is not TOOL_CALL and is_set(record.get("is_system", False))
        scanned = True
        if kind in _UNSCANNED_KINDS:
            scanned = record.get("is_system") is False
        elif kind is _PICTURE:
            # Unlike other messages, it was hidden from the start.
            scanned = not hidden
        swipes, chosen = self._swipes(record, extra, kind, number, source)
        if kind is GREETING and any(swipe.generated for swipe in swipes):
            kind = REPLY

        name = to_text(record.get("name"))
        message = Message(number, name, swipes[chosen].text, kind, hidden, scanned, avatar, swipes, chosen)
        if not (_PLAIN_FIELDS.issuperset(extra) and TRACE_FIELDS.isdisjoint(record)):
            message.states, message.extras = trackers_in(extra), _extras(record, extra)
            message.scene = self.snapshots.scene(record, number, source)
            message.branches = tuple(filter(None, (*texts(extra.get("branches")), to_text(extra.get("bookmark_link")))))
        if kind is USER and "force_avatar" in record:
            message.persona = _persona_file(to_text(record["force_avatar"]))
        self.keep(message)
        return message

    def _kind(self, record: dict[str, Any], extra: dict[str, Any], number: int) -> Kind:
        if is_set(record.get("is_user")):
            return USER
        if isinstance(extra.get("tool_invocations"), list):
            return TOOL_CALL
        if "type" in extra and (own_type := to_text(extra["type"])):
            return _KIND_BY_TYPE.get(own_type, Kind.NOTICE)
        if extra and not record.get("gen_started") and not extra.get("api") and _holds_generated_picture(extra):
            return Kind.PICTURE
        if record.get("name") == _SYSTEM_SPEAKER and is_set(record.get("is_system")):
            return Kind.NOTICE
        if "mes" not in record:
            return Kind.NOTICE
        if number == 0 or (self.is_group and self._still_greeting and not record.get("gen_started")):
            return GREETING
        return REPLY

    def _swipes(
        self, record: dict[str, Any], extra: dict[str, Any], kind: Kind, number: int, source: RecordSource
    ) -> tuple[tuple[Swipe, ...], int]:
        stored = record.get("swipes")
        if not isinstance(stored, list) or not stored:
            stored = [None]
        if len(stored) > limits.SWIPES_PER_MESSAGE:
            raise InputError(f"the message has more than the limit of {limits.SWIPES_PER_MESSAGE:,} swipes")
        infos = record.get("swipe_info")
        if not isinstance(infos, list):
            infos = []
        chosen = min(max(int(number_or(record.get("swipe_id"), 0)), 0), len(stored) - 1) if len(stored) > 1 else 0
        swipes = []
        for index, text in enumerate(stored):
            info = as_object(infos[index]) if index < len(infos) else {}
            own_extra = as_object(info.get("extra")) if info else info
            snapshot = None
            # The chosen swipe's copy can lag behind the message itself.
            if index == chosen and extra and holds_snapshot(extra):
                snapshot = self.snapshots.in_extra(record, "extra", number, source)
            if snapshot is None and own_extra and holds_snapshot(own_extra):
                snapshot = self.snapshots.in_extra(record, index, number, source)
            if index == chosen:
                text, info, own_extra = record.get("mes"), record, extra
            api, model = (to_text(own_extra.get("api")), to_text(own_extra.get("model"))) if own_extra else ("", "")
            # The model can write the first message too, as one of its swipes.
            is_reply = kind is REPLY or (kind is GREETING and bool(api and info.get("gen_started")))
            date = info.get("gen_started") or info.get("send_date")
            noted = record_in(own_extra, number, index, date) if is_reply and own_extra else None
            swipe = Swipe(
                _text(text), is_reply and api != "manual", date, snapshot, sys.intern(api), sys.intern(model),
                "gen_started" in info, noted,
            )  # fmt: skip
            if own_extra and (own_extra.get("reasoning") or "display_text" in own_extra):
                swipe.translation, swipe.reasoning = to_text(own_extra.get("display_text")), _reasoning_in(own_extra)
            swipes.append(swipe)
        return tuple(swipes), chosen


def _holds_generated_picture(extra: dict[str, Any]) -> bool:
    is_old_shape = "image" in extra and "generationType" in extra
    return is_old_shape or any(media.get("source") == "generated" for media in objects(extra.get("media")))


@lru_cache(maxsize=64)
def _persona_file(address: str) -> str:
    if found := re.search(r"type=persona&file=([^&]+)", address):
        return unquote(found[1])
    return address.rpartition("User Avatars/")[2] if "User Avatars/" in address else ""


def _extras(record: dict[str, Any], extra: dict[str, Any]) -> Extras:
    files = objects(extra.get("files")) or objects([extra.get("file")])
    titled = (each for each in (extra, *objects(extra.get("media"))) if is_set(each.get("append_title")))
    extras = Extras(
        files=tuple(
            [
                Attachment(to_text(file.get("url")), to_text(file.get("text")) or None, to_text(file.get("name")))
                for file in files
            ]
        ),
        captions=tuple(filter(None, (to_text(each.get("title")) for each in titled))),
        reasoning=_reasoning_in(extra),
        summary=to_text(extra.get("memory")),
        media=len(objects(extra.get("media"))) or int(bool(extra.get("image"))),
        is_edited=_has_the_editors_mark(record, extra),
        traces=tuple([name for name in TRACE_FIELDS if record.get(name) or extra.get(name)]),
        present=texts(record["present"]) if isinstance(record.get("present"), list) else None,
    )
    return NO_EXTRAS if extras == NO_EXTRAS else extras


def _reasoning_in(extra: dict[str, Any]) -> str:
    """A zero-width space stands for reasoning that the provider keeps hidden."""
    return to_text(extra.get("reasoning")).strip("\u200b")


def _has_the_editors_mark(record: dict[str, Any], extra: dict[str, Any]) -> bool:
    """The editor leaves an empty `bias`. Commands do too, but they write no user's message and start no generation."""
    if "bias" not in extra:
        return False
    return not extra["bias"] if record.get("is_user") else extra["bias"] is None and bool(record.get("gen_started"))


def _text(value: Any) -> str:
    """Chub's exports wrap each text as `{message}`."""
    return to_text(value.get("message") if isinstance(value, dict) else value)


def continued(chat: Chat, records: Iterable[dict[str, Any]]) -> Chat:
    """The chat with more messages, which are given as SillyTavern would save them."""
    builder = MessageBuilder(chat.path, chat.is_group)
    builder.messages += chat.messages
    for record in records:
        builder.add(record, KeptRecord(record))
    return replace(chat, messages=builder.messages)
