"""Works out who replies in a chat, and what their cards bring."""

import re
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.loading.books.cards import Card
from lorebook_tui.loading.files.user_folder import SOLO_CHATS, Group, is_chat_of
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.models.chat import GREETING, REPLY, Chat, speaker_key
from lorebook_tui.models.javascript import to_text, trim
from lorebook_tui.models.preset import InChat
from lorebook_tui.models.settings import DisplayRules
from lorebook_tui.models.setup import Speaker

_GENERATED = attrgetter("generated")
# What a group that joins cards joins, with what `<FIELDNAME>` gives for each.
_JOINED_FIELDS = {
    "card description": "Description", "card personality": "Personality", "scenario": "Scenario",
    "example dialogue": "Example Messages",
}  # fmt: skip
_OWN_NAME = re.compile(r"\{\{\s*char\s*\}\}|<BOT>|<CHAR>", re.IGNORECASE)


class _Member(NamedTuple):
    stem: str
    name: str
    card: Card | None
    is_muted: bool

    def text(self, source: str) -> str:
        return self.card.texts[source] if self.card else ""

    def own(self, text: str) -> str:
        """A member's text, in which {{char}} is that member, whoever is speaking."""
        return _OWN_NAME.sub(lambda _: self.name, text)


def _joined_field(group: Group, members: list[_Member], source: str) -> str:
    prefix, suffix = (to_text(group.stored.get(f"generation_mode_join_{end}")) for end in ("prefix", "suffix"))
    pieces = (member.own(prefix + member.text(source) + suffix) for member in members if member.text(source))
    return re.sub("(?i)<FIELDNAME>", _JOINED_FIELDS[source], "\n".join(pieces))


class SpeakerFinder:
    def __init__(self, chat: Chat, group: Group | None, install: Install) -> None:
        self._chat = chat
        self._install = install
        self._group = group
        latest = {
            speaker_key(chat, message): message
            for message in chat.messages
            if message.kind is GREETING or (message.kind is REPLY and any(map(_GENERATED, message.swipes)))
        }
        # By speaker key: the name on their latest reply, and their card's stem.
        self.known: dict[str, tuple[str, str]] = {}
        if chat.is_group:
            for key, message in latest.items():
                self.known[key] = (message.name, message.avatar.removesuffix(".png") or self._member(message.name))
        if not self.known:
            name = latest[""].name if "" in latest else ""
            self.known[""] = (name, "" if chat.is_group else self._solo_card_stem(name))
        self._cards = {stem: install.card(stem) for _, stem in self.known.values()}

    @property
    def lacks_a_card(self) -> bool:
        return None in self._cards.values()

    @cached_property
    def display_rules(self) -> DisplayRules:
        """No card is open while a group's chat is shown, so there no card's scripts apply."""
        stem = "" if self._chat.is_group else self.known[""][1]
        card = self._cards.get(stem)
        return self._install.settings.display_rules(f"{stem}.png", card and card.scripts)

    @property
    def persona_link(self) -> str:
        """What a persona can be connected to: the group's id or the card's file."""
        if self._chat.is_group:
            return self._group.id if self._group else ""
        return self.known[""][1] + ".png"

    @cached_property
    def _members(self) -> list[_Member]:
        group = self._group
        stems = [member.removesuffix(".png") for member in group.members] if group else []
        names = {stem: name for name, stem in self.known.values()}
        cards = [self._install.card(stem) for stem in stems]
        return [
            _Member(
                stem, (card and card.name) or names.get(stem, stem), card, bool(group and f"{stem}.png" in group.muted)
            )
            for stem, card in zip(stems, cards, strict=True)
        ]

    def member_names(self) -> tuple[str, ...]:
        known = ((self._cards[stem], name) for name, stem in self.known.values())
        return tuple(member.name for member in self._members) or tuple(
            (card and card.name) or name for card, name in known
        )

    def speaker(self, key: str, settings: SettingsFile, api: str) -> Speaker:
        # A branch's parent can have a speaker that the branch does not.
        name, stem = self.known.get(key) or next(iter(self.known.values()))
        card, metadata = self._cards[stem], self._chat.metadata
        fields = dict(card.texts if card else {})
        notes = [fields.get("character's note", "")]
        if self._group and self._group.joining:
            heard = [member for member in self._members if not member.is_muted or member.stem == stem]
            joined = self._members if self._group.joining == 2 else heard
            fields |= {source: _joined_field(self._group, joined, source) for source in _JOINED_FIELDS}
            notes = [member.own(member.text("character's note")) for member in heard]
        overrides = {"scenario": metadata.get("scenario"), "example dialogue": metadata.get("mes_example")}
        return Speaker(
            name=(card and card.name) or name or "Character",
            card_stem=stem,
            books=tuple(filter(None, (card and card.book, *settings.extra_books(stem)))),
            texts=fields | {source: trim(to_text(text)) for source, text in overrides.items() if text},
            tags=settings.tags(stem + ".png"),
            scripts=settings.regex_scripts(stem + ".png", card and card.scripts, api),
            notes=tuple(filter(None, notes)),
            note_place=card.note_place if card else InChat(4),
            company=tuple(member.name for member in self._members if not member.is_muted),
        )

    def _member(self, name: str) -> str:
        """Replies from before 1.5 do not name their card file."""
        stems = [member.removesuffix(".png") for member in self._group.members] if self._group else []
        called = (stem for stem in stems if (card := self._install.card(stem)) and card.name == name)
        return name if name in stems else next(called, name)

    def _solo_card_stem(self, name: str) -> str:
        parent = self._chat.path.absolute().parent
        if parent.parent.name == SOLO_CHATS:
            return parent.name
        # A backup, or a chat that was moved and opened with --data-dir.
        stems = self._install.card_stems
        backed_up = (stem for stem in stems if is_chat_of(self._chat.path, stem))
        return next(backed_up, parent.name if parent.name in stems else name)
