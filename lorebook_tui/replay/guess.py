"""A best guess for every uncertain entry: the same engine, with each open question taken at its likeliest answer."""

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import Contexts
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import generate
from lorebook_tui.replay.timers.running import Timers


class Guesses:
    """Each roll of 50% or more wins, the heaviest member wins each draw, and variables hold their latest values."""

    def __init__(self, replay: Replay, progress: Progress = no_progress) -> None:
        self._guessed: dict[Turn, Generation] = {}
        contexts = Contexts(replay.story, None, guessing_with=replay.contexts.index)
        timers: Timers = {}
        was_settled = True
        for done, real in enumerate(replay.scans):
            is_settled = not any(slot.doubt for slot in real.timers.values())
            if is_settled and all(doubt == reasons.VECTOR for doubt in real.uncertain.values()):
                timers, was_settled = real.timers, True
                continue
            progress("Making best guesses", done, len(replay.scans))
            if was_settled and not any(slot.doubt for slot in real.timers_before.values()):
                timers = real.timers_before
            context = contexts.of(replay.story.chat, real.scan, real.scan.setup)
            self._guessed[real.turn] = guessed = generate(real.scan, context, timers)
            timers, was_settled = real.timers if is_settled else guessed.timers, is_settled

    def generation(self, real: Generation) -> Generation:
        return self._guessed.get(real.turn, real)

    def is_likely(self, real: Generation, entry: Entry) -> bool:
        return entry.chance >= 50 if entry in real.plain_rolls else entry in self.generation(real).active
