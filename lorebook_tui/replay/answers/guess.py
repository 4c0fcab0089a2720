"""A best guess for every uncertain entry: the same engine, with each open question taken at its likeliest answer."""

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import Contexts
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import generate
from lorebook_tui.replay.timers.table import Timers


class Guesses:
    """Each roll of 50% or more wins, the heaviest member wins each draw, and variables hold their latest values."""

    def __init__(self, replay: Replay, progress: Progress = no_progress, earlier: "Guesses | None" = None) -> None:
        """`earlier` is for another version of the same story. It saves work and changes no answer."""
        self._guessed: dict[Turn, Generation] = {}
        index = replay.contexts.index
        inherited = earlier._contexts if earlier and earlier._contexts.index is index else None
        self._contexts: Contexts = Contexts(replay.story, inherited, guessing_with=index)
        timers = Timers()
        was_settled = True
        for done, real in enumerate(replay.scans):
            is_settled = not real.timers.has_doubt
            if is_settled and all(doubt == reasons.VECTOR for doubt in real.uncertain.values()):
                timers, was_settled = real.timers, True
                continue
            progress("Making best guesses", done, len(replay.scans))
            if was_settled and not real.timers_before.has_doubt:
                timers = real.timers_before
            context = self._contexts.of(replay.story.chat, real.scan, real.scan.setup)
            self._guessed[real.turn] = guessed = generate(real.scan, context, timers)
            timers, was_settled = real.timers if is_settled else guessed.timers, is_settled
        self._contexts.close()

    def generation(self, real: Generation) -> Generation:
        return self._guessed.get(real.turn, real)

    def is_likely(self, real: Generation, entry: Entry) -> bool:
        if real.uncertain.get(entry) == reasons.EXTENSION and (
            extension_effect := real.context.setup.extension_effects.get(entry.id)
        ):
            return extension_effect.adds
        return entry.chance >= 50 if entry in real.plain_rolls else entry in self.generation(real).active
