"""Drives the inspector through Textual's pilot, and reads the screen as a user would."""

import asyncio
import contextlib
import time

from lorebook_tui.cli.launch import preferences_path
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.loading.library import list_files
from lorebook_tui.ui.app import LorebookApp
from lorebook_tui.ui.job import Job
from lorebook_tui.ui.launch_plan import LaunchPlan

SIZES = [(120, 40), (80, 24)]


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def segments(self):
        # Textual has no public way to read the screen as text.
        return [list(strip) for strip in self.app.screen._compositor.render_strips()]

    @property
    def lines(self):
        return ["".join(segment.text for segment in line) for line in self.segments]

    @property
    def text(self):
        return "\n".join(self.lines)

    def row(self, words):
        return next(line for line in self.lines if words in line)

    def prose(self, selector):
        """A pane's text with its line breaks undone."""
        region = self.app.screen.query_one(selector).content_region
        strips = self.app.screen._compositor.render_strips()[region.y : region.bottom]
        return " ".join(" ".join(strip.crop(region.x, region.right - 1).text for strip in strips).split())

    async def settle(self):
        deadline = time.monotonic() + 60
        await self.pilot.pause()
        while self.app.key_queue.is_busy or any(job.progress for job in self.jobs):
            assert time.monotonic() < deadline, f"the screen never came to rest:\n{self.text}"
            await asyncio.sleep(0.01)
            await self.pilot.pause()
        await self.pilot.pause()

    @property
    def jobs(self):
        return [job for screen in self.app.screen_stack for job in screen.query(Job)]

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def enter(self, text):
        """Type a line into whatever is asking for one."""
        await self.pilot.press(*text)
        await self.press("enter")

    async def go_to(self, number):
        await self.press("colon")
        await self.enter(str(number))

    async def wait_for(self, words, is_there=True):
        """For what happens by itself. The limit only keeps a failure from hanging."""
        for _ in range(600):
            if (words in self.text) == is_there:
                return
            await self.pilot.pause(0.05)
        raise AssertionError(f"waited in vain for {words!r} in\n{self.text}")


@contextlib.asynccontextmanager
async def inspector(path, size=(120, 40), **options):
    plan = LaunchPlan(Preferences(preferences_path()), **options)
    if path.is_dir():
        plan.folder, plan.chats = path, list_files(path)
    else:
        plan.chat = path
    async with LorebookApp(plan).run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        await driver.settle()
        yield driver
