"""Works out who replies in a chat, and reads their cards."""

from pathlib import Path
from typing import Any

from lorebook_tui.loading.books.cards import card_data, read_container
from lorebook_tui.loading.files.json_text import dig
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.settings_file import SettingsFile, outlets_in
from lorebook_tui.loading.install.user_folder import SOLO_CHATS, Group, children, exists, file_in, is_chat_of
from lorebook_tui.models.chat import Chat, Kind
from lorebook_tui.models.errors import InputError, located
from lorebook_tui.models.javascript import to_text, trim
from lorebook_tui.models.story import Speaker, speaker_key


class SpeakerFinder:
    def __init__(
        self, chat: Chat, group: Group | None, folder: Path | None, settings: SettingsFile, sources: Sources
    ) -> None:
        self._chat = chat
        self._folder = folder
        self._settings = settings
        self._sources = sources
        self.lacks_a_card = False
        self.outlets: frozenset[str] = frozenset()
        # By speaker key: the name on their latest reply, and their card's stem.
        self._known: dict[str, tuple[str, str]] = {}
        for message in chat.messages:
            if message.kind is Kind.GREETING or any(swipe.generated for swipe in message.swipes):
                self._known[speaker_key(chat, message)] = (message.name, message.avatar.removesuffix(".png"))
        for key, (name, stem) in self._known.items() if chat.is_group else ():
            self._known[key] = (name, stem or self._member_called(name, group.members if group else ()))
        if not chat.is_group:
            name = self._known.get("", ("", ""))[0]
            self._known[""] = (name, self._solo_card_stem(name))

    @property
    def solo_card_file(self) -> str:
        return self._known[""][1] + ".png"

    def speakers(self, persona_description: str) -> dict[str, Speaker]:
        return {key: self._speaker(name, stem, persona_description) for key, (name, stem) in self._known.items()}

    def _member_called(self, name: str, members: tuple[str, ...]) -> str:
        """Replies from before 1.5 do not name their card file."""
        stems = [member.removesuffix(".png") for member in members]
        return (
            name if name in stems else next((stem for stem in stems if self._read_card(stem).get("name") == name), name)
        )

    def _solo_card_stem(self, name: str) -> str:
        parent = self._chat.path.absolute().parent
        if parent.parent.name == SOLO_CHATS or self._folder is None:
            return parent.name if parent.parent.name == SOLO_CHATS else name
        # A backup, or a chat that was moved and opened with --data-dir.
        stems = [card.stem for card in children(self._folder / "characters")]
        backed_up = (stem for stem in stems if is_chat_of(self._chat.path, stem))
        return next(backed_up, parent.name if parent.name in stems else name)

    def _speaker(self, name: str, stem: str, persona_description: str) -> Speaker:
        card = self._read_card(stem)
        self.outlets |= outlets_in(card)
        card_file = stem + ".png"
        texts = {
            "persona description": persona_description,
            "card description": card.get("description"),
            "card personality": card.get("personality"),
            "character's note": dig(card, "extensions", "depth_prompt", "prompt"),
            "scenario": self._chat.metadata.get("scenario") or card.get("scenario"),
            "creator notes": card.get("creator_notes"),
            "example dialogue": self._chat.metadata.get("mes_example") or card.get("mes_example"),
        }
        books = (to_text(dig(card, "extensions", "world")), *self._settings.extra_books(stem))
        return Speaker(
            name=to_text(card.get("name")) or name,
            card_stem=stem,
            books=tuple(filter(None, books)),
            texts={source: trim(to_text(text)) for source, text in texts.items()},
            tags=self._settings.tags(card_file),
            scripts=self._settings.regex_scripts(card_file, dig(card, "extensions", "regex_scripts")),
        )

    def _read_card(self, stem: str) -> dict[str, Any]:
        if self._folder is None or not stem:
            self.lacks_a_card = True
            return {}
        path = file_in(self._folder / "characters", stem, ".png")
        try:
            return self._sources.read(path, "card", lambda warnings: self._parse_card(path, warnings))
        except InputError as error:
            self.lacks_a_card = True
            self._sources.warnings.append(f"{error}; going on without this card's book and fields")
            return {}

    @staticmethod
    def _parse_card(path: Path, warnings: list[str]) -> dict[str, Any]:
        card = dict(card_data(read_container(path, warnings)))
        embedded = dig(card.pop("character_book", None), "entries")
        linked = to_text(dig(card, "extensions", "world"))
        if embedded and not (linked and exists(file_in(path.parent.parent / "worlds", linked, ".json"))):
            cause = (
                "the card's embedded lorebook is not linked to a book in worlds, so SillyTavern never scans it; "
                "import it there (Import Card Lore), or try it here with --lorebook"
            )
            warnings.append(located(cause, path))
        return card
