"""Lists a chat's scans, each with the settings, persona and speaker that it ran under."""

from collections.abc import Iterator

from lorebook_tui.extensions.ztracker.settings import tracker_assumptions, tracker_settings
from lorebook_tui.loading.files.json_text import as_object
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.speakers import SpeakerFinder
from lorebook_tui.loading.install.user_folder import Group
from lorebook_tui.models.chat import Chat, Turn, speaker_key
from lorebook_tui.models.javascript import stringify, to_text
from lorebook_tui.models.story import PlannedScan, Setup
from lorebook_tui.models.text import quoted


class Planner:
    def __init__(self, chat: Chat, group: Group | None, install: Install) -> None:
        self._chat = chat
        self._group = group
        self._settings = install.settings
        self.speakers = SpeakerFinder(chat, group, install)
        self._signed = next((message.name for message in reversed(chat.messages) if message.is_user), "")
        self._persona = self._settings.persona(to_text(chat.metadata.get("persona")), self.speakers.persona_link)
        self._setups: dict[str, Setup] = {}

    def plan(self, chat: Chat, turns: list[Turn]) -> tuple[PlannedScan, ...]:
        """`chat` is the planner's own, or the parent that it branches from."""
        return tuple(
            PlannedScan(
                turn, self._setup(speaker_key(chat, chat.messages[turn.message])), "swipe" if turn.swipe else "normal"
            )
            for turn in turns
        )

    def next_setups(self) -> list[Setup]:
        """For the next reply: one for each speaker."""
        return [self._setup(key) for key in self.speakers.known]

    def _setup(self, speaker: str) -> Setup:
        if speaker not in self._setups:
            settings, metadata = self._settings, self._chat.metadata
            self._setups[speaker] = Setup(
                scan=settings.scan(),
                tokenizer=settings.tokenizer(),
                persona=self._persona._replace(name=self._persona.name or self._signed or "User"),
                speaker=self.speakers.speaker(speaker, settings),
                global_books=settings.global_books(),
                chat_book=to_text(metadata.get("world_info")),
                note=settings.authors_note(metadata),
                group_members=self.speakers.member_names(settings),
                variables={
                    name: value if isinstance(value, str) else stringify(value)
                    for name, value in as_object(metadata.get("variables")).items()
                },
                outlets=settings.outlets | self.speakers.outlets,
                inserter=tracker_settings(settings, self._chat),
            )
        return self._setups[speaker]

    def assumptions(self) -> Iterator[str]:
        if self._persona.name and self._signed and self._signed != self._persona.name:
            yield (
                f"The persona is {quoted(self._persona.name)}, as the settings say, though the chat is signed "
                f"{quoted(self._signed)}. To change {{{{user}}}}, use --set user=NAME."
            )
        if self._group and self._group.joins_cards:
            yield "This group joins its members' cards; only the speaker's own card fields were scanned."
        if self._settings.may_lower_context():
            yield "This API can lower the context size at run time, and the token budget with it."
        yield from tracker_assumptions(self._settings, self._chat)
