"""Hands keys to the app one at a time, each once the one before has had its effect.

Keys that arrive together, from a fast typist or a slow link, would otherwise all go to the screen that was there first.
"""

import asyncio
import contextlib
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

# A widget that is being removed never answers.
_PATIENCE_SECONDS = 0.3


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: list[events.Event] = []
        self._in_hand: events.Event | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def hold_back(self, event: events.Event) -> bool:
        """Whether the event has been put aside, to be posted to the app again in its turn."""
        if isinstance(event, events.InputEvent) and not self._app.screen_stack:
            # It was still on its way when the app closed.
            return True
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded or event is self._in_hand:
            return False
        if self.is_busy:
            self._waiting.append(event)
            return True
        self._task = asyncio.create_task(self._follow_through())
        return False

    async def _follow_through(self) -> None:
        await self._settle()
        while self._waiting:
            self._in_hand = self._waiting.pop(0)
            self._app.post_message(self._in_hand)
            await self._settle()

    async def _settle(self) -> None:
        app = self._app
        await self._drain(app)
        # Once for the key to bubble up, and once for the messages that it caused; again if the screen has changed.
        rounds = 2
        while rounds and app.is_running and app.screen_stack:
            screen = app.screen
            for node in (screen.focused or screen).ancestors_with_self:
                await self._drain(node)
            rounds = rounds - 1 if app.screen_stack and app.screen is screen else 2

    @staticmethod
    async def _drain(pump: MessagePump) -> None:
        drained = asyncio.Event()
        if pump.call_later(drained.set):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await drained.wait()
