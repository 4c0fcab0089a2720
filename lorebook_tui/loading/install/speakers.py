"""Works out who replies in a chat, and what their cards bring."""

from functools import cached_property
from operator import attrgetter

from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.settings_file import SettingsFile, outlets_in
from lorebook_tui.loading.install.user_folder import SOLO_CHATS, Group, is_chat_of
from lorebook_tui.models.chat import Chat, Kind, speaker_key
from lorebook_tui.models.javascript import to_text, trim
from lorebook_tui.models.story import Speaker


class SpeakerFinder:
    def __init__(self, chat: Chat, group: Group | None, install: Install) -> None:
        self._chat = chat
        self._install = install
        self._group = group
        latest = {
            speaker_key(chat, message): message
            for message in chat.messages
            if message.kind is Kind.GREETING or (message.kind is Kind.REPLY and any(map(_GENERATED, message.swipes)))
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
    def outlets(self) -> frozenset[str]:
        return outlets_in(self._chat.metadata).union(*(card.outlets for card in self._cards.values() if card))

    @property
    def persona_link(self) -> str:
        """What a persona can be connected to: the group's id or the card's file."""
        return (self._group.id if self._group else "") if self._chat.is_group else self.known[""][1] + ".png"

    def member_names(self, settings: SettingsFile) -> tuple[str, ...]:
        names = {stem: self.speaker(key, settings).name for key, (_, stem) in self.known.items()}
        stems = [member.removesuffix(".png") for member in self._group.members] if self._group else list(names)
        return tuple(names.get(stem, stem) for stem in stems)

    def speaker(self, key: str, settings: SettingsFile) -> Speaker:
        # A branch's parent can have a speaker that the branch does not.
        name, stem = self.known.get(key) or next(iter(self.known.values()))
        card, metadata = self._cards[stem], self._chat.metadata
        overrides = {"scenario": metadata.get("scenario"), "example dialogue": metadata.get("mes_example")}
        return Speaker(
            name=(card and card.name) or name,
            card_stem=stem,
            books=tuple(filter(None, (card and card.book, *settings.extra_books(stem)))),
            texts=(card.texts if card else {})
            | {name: trim(to_text(text)) for name, text in overrides.items() if text},
            tags=settings.tags(stem + ".png"),
            scripts=settings.regex_scripts(stem + ".png", card and card.scripts),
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


_GENERATED = attrgetter("generated")
