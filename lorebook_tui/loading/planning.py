"""Lists a chat's scans, those that leave no reply among them, each with what it ran under."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.user_folder import Group
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.setups import SetupMaker
from lorebook_tui.models.chat import REPLY, TOOL_CALL, USER, Chat, Message, Swipe, Turn, speaker_key
from lorebook_tui.models.planned_scan import Occasion, PlannedScan
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Assumption
from lorebook_tui.models.text import quoted

_PAUSE_SECONDS = 3600


class Planner:
    def __init__(self, chat: Chat, group: Group | None, install: Install) -> None:
        self._chat = chat
        self._settings = install.settings
        self._history = install.settings_history
        self.setups = SetupMaker(chat, group, install)
        # For each assumption, the replies that rest on it.
        self._touched: dict[tuple[str, str], list[int]] = {}

    def plan(self, chat: Chat) -> tuple[PlannedScan, ...]:
        """`chat` is the planner's own, or the parent that it branches from."""
        scans: list[PlannedScan] = []
        # The last generation's moment, as the file spells it; and the latest user message, reply and summaries.
        previous: Any = None
        sent: Message | None = None
        speaker, swipe = "", None
        summaries: tuple[str, ...] = ()
        messages = chat.messages
        for number, message in enumerate(messages):
            before = messages[number - 1] if number else None
            newest = before.extras.summary if before else ""
            if message.is_user:
                sent = message
            elif message.kind is TOOL_CALL and before and before.kind in (USER, TOOL_CALL):
                reply = next((later for later in messages[number:] if later.kind is REPLY), None)
                speaker = speaker_key(chat, reply) if reply else speaker
                own = message.swipes[0]
                own = replace(own, date=own.date or (sent and sent.swipes[0].date))
                scans.append(self._scan(Turn(number, -1), "normal", speaker, sent, own, summaries, previous))
                previous = own.date or True
            elif message.kind is REPLY:
                speaker = speaker_key(chat, message)
                for index, swipe in enumerate(message.swipes):
                    if swipe.generated:
                        # A summary is written some time after the reply's first swipe.
                        known = (newest, *(summaries or ("",))) if newest and index else summaries
                        if index and swipe.has_start and swipe.date == previous and scans[-1].turn.message == number:
                            scans.append(scans[-1]._replace(turn=Turn(number, index), is_repeat=True))
                            continue
                        trigger = "swipe" if index else "normal"
                        scans.append(self._scan(Turn(number, index), trigger, speaker, sent, swipe, known, previous))
                        previous = swipe.date or True
            if newest:
                if (prompt := self._settings.summary_prompt()) is not None:
                    scan = self._scan(Turn(number + 1, -1), "quiet", speaker, sent, swipe, summaries, previous)
                    scans.append(scan._replace(occasion=scan.occasion._replace(prompt=prompt)))
                summaries = (newest,)
        return tuple(scans)

    def _scan(
        self, turn: Turn, trigger: str, speaker: str, sent: Message | None, swipe: Swipe | None,
        summaries: tuple[str, ...], previous: Any,
    ) -> PlannedScan:  # fmt: skip
        setup = today = self.setups.setup(self._settings, speaker, sent, swipe)
        settings, other = self._settings, None
        if self._history:
            then = self._history.at(parse_date(swipe and swipe.date))
            settings, setup = then.likely, self.setups.setup(then.likely, speaker, sent, swipe)
            other = self.setups.setup(then.other, speaker, sent, swipe) if then.other else None
            if then.is_before_every_copy:
                text = "The oldest copy of the settings in backups stands in where no copy is old enough."
                self._note(turn, text, "--set settings=today uses today's instead.")
        is_after_pause = False
        if setup.persona.is_at_depth or today.persona.is_at_depth:
            now, last = parse_date(swipe and swipe.date), parse_date(previous)
            is_after_pause = previous is None or bool(now and last and now - last >= _PAUSE_SECONDS)
        model = swipe.model if swipe and swipe.api else ""
        if turn.swipe < 0 and not (swipe and swipe.api):
            model = self._settings.connection().model
        occasion = Occasion(trigger, model, summaries, "", is_after_pause)
        return PlannedScan(turn, setup, occasion, today, None if other is setup else other, settings=settings)

    def _note(self, turn: Turn, text: str, remedy: str) -> None:
        if turn.swipe >= 0:
            self._touched.setdefault((text, remedy), []).append(turn.message)

    def next_setups(self) -> list[Setup]:
        """For the next reply: one for each speaker, the latest first."""
        latest = [speaker_key(self._chat, self._chat.messages[turn.message]) for turn in self._chat.turns[-1:]]
        return [self.setups.setup(self._settings, key, None, None) for key in (*latest, *self.setups.speakers.known)]

    def assumptions(self) -> Iterator[Assumption]:
        chat, settings = self._chat, self._settings
        usual = self.setups.usual_persona(settings).name
        sent: Message | None = None
        missing: list[Message] = []
        about_persona: dict[str, tuple[str, str] | None] = {}
        depth = settings.scan(settings.api).depth
        for message in chat.messages:
            if message.kind is REPLY and sent:
                who = f"{sent.persona}/{sent.name}"
                if who not in about_persona:
                    about_persona[who] = self._doubt_about_persona(sent, usual)
                if doubt := about_persona[who]:
                    self._note(Turn(message.number, 0), *doubt)
            for owner in missing[-depth - 1 :]:
                if message.kind is REPLY and message.number - owner.number <= depth + 1:
                    text = f"A file attached to #{owner.number} is missing, so its text is not scanned."
                    self._note(Turn(message.number, 0), text, "Putting it back in user/files would settle it.")
            if message.kind is USER:
                sent = message
            if message.extras.files and any(file.text is None for file in message.extras.files):
                missing.append(message)
        own = len(chat.messages)
        for (text, remedy), replies in self._touched.items():
            yield Assumption(text, remedy, tuple(number for number in dict.fromkeys(replies) if number < own))
        if settings.exists and not self._history and chat.turns:
            remedy = "Copies of settings.json in the user folder's backups would show earlier ones."
            yield Assumption("Today's settings are taken to have applied throughout.", remedy)
        if settings.api in ("koboldhorde", "novel"):
            text = "This API can lower the context size at run time, and the token budget with it."
            yield Assumption(text, "If you know the size, give it with --set context=N.")

    def _doubt_about_persona(self, sent: Message, usual: str) -> tuple[str, str] | None:
        if sent.persona and self._settings.exists and not self._settings.persona_in(sent.persona).name:
            text = (
                f"The persona {quoted(sent.name)} is gone from today's settings, and its description and book with it."
            )
            return text, "If it had a book, add that with --lorebook."
        if not sent.persona and usual and usual != sent.name:
            text = (
                f"The persona is {quoted(usual)}, as the settings say, though the chat is signed {quoted(sent.name)}."
            )
            return text, "To change {{user}}, use --set user=NAME."
        return None
