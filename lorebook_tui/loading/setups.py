"""Puts together what one scan reads, from the settings of its time, its speaker, its persona and its model."""

from collections.abc import Hashable

from lorebook_tui.loading.extensions.registry import EXTENSIONS
from lorebook_tui.loading.files.json_text import as_object, objects
from lorebook_tui.loading.files.user_folder import Group
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.presets import place_of
from lorebook_tui.loading.install.settings_file import Connection, SettingsFile
from lorebook_tui.loading.install.speakers import SpeakerFinder
from lorebook_tui.loading.install.tokenizers import with_file
from lorebook_tui.models.chat import Chat, Message, Swipe
from lorebook_tui.models.javascript import is_set, stringify, to_text
from lorebook_tui.models.preset import Injection
from lorebook_tui.models.setup import Persona, Setup

_PLACE_FIELDS = ("position", "depth", "role")


class SetupMaker:
    def __init__(self, chat: Chat, group: Group | None, install: Install) -> None:
        self._chat = chat
        self._install = install
        self.speakers = SpeakerFinder(chat, group, install)
        self.signed = next((message.name for message in reversed(chat.messages) if message.is_user), "")
        scopes = {".": chat.metadata.get("variables"), "$": install.settings.extension("variables").get("global")}
        self._variables = {
            sign + name: value if isinstance(value, str) else stringify(value)
            for sign, stored in scopes.items()
            for name, value in as_object(stored).items()
        }
        injects = objects(list(as_object(chat.metadata.get("script_injects")).values()))
        self._injects = tuple(to_text(inject.get("value")) for inject in injects if is_set(inject.get("scan")))
        self._unscanned = tuple(to_text(inject.get("value")) for inject in injects if not is_set(inject.get("scan")))
        self._injections = tuple(
            Injection("Text of /inject", to_text(each.get("value")), place_of(*map(each.get, _PLACE_FIELDS)))
            for each in injects
        )
        self._made: dict[Hashable, Setup] = {}

    def usual_persona(self, settings: SettingsFile) -> Persona:
        """The one that the settings choose for this chat."""
        return settings.persona(to_text(self._chat.metadata.get("persona")), self.speakers.persona_link)

    def setup(self, settings: SettingsFile, speaker: str, sent: Message | None, swipe: Swipe | None) -> Setup:
        """`sent` is the user's latest message, and `swipe` names the model. Without them, the settings say."""
        persona = (sent.persona, sent.name) if sent and sent.persona else None
        model = (swipe.api, swipe.model) if swipe else ("", "")
        key = (settings, speaker, persona, model)
        if key not in self._made:
            made = self._make(settings, speaker, persona, settings.connection(*model))
            self._made[key] = next(filter(made.equals, self._made.values()), made)
        return self._made[key]

    def _make(
        self, settings: SettingsFile, speaker: str, named: tuple[str, str] | None, connection: Connection
    ) -> Setup:
        install, metadata, api = self._install, self._chat.metadata, connection.api
        persona = settings.persona_in(named[0]) if named else self.usual_persona(settings)
        # The message has the name of that time, which outlives a persona that is renamed or deleted.
        name = (named and named[1]) or persona.name or self.signed or "User"
        setup = Setup(
            scan=settings.scan(api),
            tokenizer=with_file(settings.tokenizer(connection), install.program, install.folder),
            persona=persona._replace(name=name),
            speaker=self.speakers.speaker(speaker, settings, api),
            global_books=settings.global_books(),
            chat_book=to_text(metadata.get("world_info")),
            note=settings.authors_note(metadata),
            group_members=self.speakers.member_names(),
            variables=self._variables,
            preset=settings.preset(api),
            extensions_outlets=install.settings.outlets,
            has_macro_blocks=settings.has_macro_blocks,
            scans_tool_calls=settings.scans_tool_calls(api),
            reasoning=settings.reasoning(),
            summary_template=settings.summary_template(),
            injects=self._injects,
            vector_search=settings.vector_search(),
            injections=self._injections,
            summary_place=settings.summary_place(),
            unscanned_injects=self._unscanned,
            tag_names=install.settings.tag_names,
            display=self.speakers.display_rules,
        )
        for extension in EXTENSIONS:
            adjusted = extension.adjust(setup, self._chat, settings)
            # Settings outlive an uninstalled extension, and one that leaves no trace in a chat has only those.
            is_gone = adjusted.scan != setup.scan and install.lacks_interceptor(extension.interceptor)
            setup = setup if is_gone else adjusted
        return setup
