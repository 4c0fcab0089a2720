"""A replayed chat, with the lookups that every answer about it needs."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from lorebook_tui.analysis.across.effect import Effect, effect_between
from lorebook_tui.analysis.marks import marks_of
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, EntryId, address
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.answers.basis import Bases
from lorebook_tui.replay.answers.guess import Guesses
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import trace_of
from lorebook_tui.replay.prompt.outline import Outline
from lorebook_tui.replay.timers.saved import TimerCheck, check_saved_timers
from lorebook_tui.replay.trace import Trace

_TRACES_KEPT = 16
_Kept = TypeVar("_Kept")


class Inspection:
    def __init__(self, replay: Replay, changes: Sequence[Change] = (), baseline: Replay | None = None) -> None:
        self.replay = replay
        self.story = replay.story
        self.chat = replay.story.chat
        self.generations = replay.generations
        self.changes = tuple(changes)
        # What to compare with: the replay without the changes, or with no changes the replay of what was sent.
        self.baseline = baseline
        self._traces: dict[Generation, Trace] = {}
        self._kept: dict[Hashable, Any] = {}
        self._guesses: Guesses | None = None

    def generation(self, turn: Turn) -> Generation:
        if turn not in self.replay.by_turn:
            raise InputError(f"message #{turn.message} has a snapshot but no generation, so there is nothing to replay")
        return self.replay.by_turn[turn]

    def previous(self, turn: Turn) -> Generation | None:
        position = self.positions[turn]
        return self.generations[position - 1] if position else None

    def outline(self, generation: Generation) -> Outline:
        return self.replay.outline(generation)

    def probably_sent(self, generation: Generation) -> list[Entry]:
        """The entries that reached the model, with each uncertain one taken at its best guess."""
        outline = self.outline(generation)
        likely = (entry for entry in generation.uncertain if self.guesses.is_likely(generation, entry))
        return [*outline.sent, *(entry for entry in likely if entry not in outline.dropped)]

    def trace(self, generation: Generation) -> Trace:
        trace = self._traces.get(generation)
        if trace is None:
            if len(self._traces) >= _TRACES_KEPT:
                self._traces = {}
            trace = self._traces[generation] = trace_of(generation)
        return trace

    @cached_property
    def positions(self) -> dict[Turn, int]:
        return {generation.turn: position for position, generation in enumerate(self.generations)}

    @property
    def guesses(self) -> Guesses:
        return self._guesses or self.make_guesses()

    def make_guesses(self, progress: Progress = no_progress, earlier: "Inspection | None" = None) -> Guesses:
        """Now, rather than when `guesses` is first read."""
        self._guesses = Guesses(self.replay, progress, earlier._guesses if earlier else None)
        return self._guesses

    @cached_property
    def marks(self) -> dict[Turn, list[str]]:
        return marks_of(self.story)

    @cached_property
    def timer_check(self) -> TimerCheck:
        return check_saved_timers(self.replay)

    @cached_property
    def bases(self) -> Bases:
        return Bases(self.replay, self.timer_check)

    def as_of_now(self, progress: Progress = no_progress) -> "Inspection":
        if self.story.is_now:
            return self
        return Inspection(Replay(self.story.now, self.replay, progress))

    @cached_property
    def has_older_books(self) -> bool:
        """Whether some reply had an entry that has been changed or deleted since."""
        versions = (shelf.entries for shelf in {generation.context.shelf for generation in self.generations})
        today = self.story.shelf.entries
        return any(today.get(entry_id) is not entry for entries in versions for entry_id, entry in entries.items())

    def kept(self, key: Hashable, work_out: Callable[[], _Kept]) -> _Kept:
        """Remembers what a view or an extension works out from the whole replay, so that it is done once."""
        if key not in self._kept:
            self._kept[key] = work_out()
        return cast(_Kept, self._kept[key])

    @cached_property
    def effect(self) -> Effect | None:
        return effect_between(self.baseline, self.replay) if self.baseline else None

    def change_warnings(self) -> list[str]:
        """What-if changes that do not do what they seem to."""
        found = []
        for change in self.changes:
            if change.entry and change.entry not in self.story.entries:
                found.append(f"{address(change.entry)} is no longer in its book, so its change does nothing.")
            if change.name == "budget" and self.story.setup.scan.context is None:
                found.append("budget is a share of the context size, which is not known; set context too.")
            if change.name in ("key", "keysecondary"):
                problems = ((key, self.replay.contexts.index.regex_problem(key)) for key in change.parsed)
                found += [f"{quoted(key)} is taken as plain text ({problem})." for key, problem in problems if problem]
        return found

    def recorded_not_sent(self, generation: Generation) -> list[EntryId]:
        """Entries that no book has any more are left out: nothing tells whether they were sent."""
        recorded = self._comparable_record(generation)
        if not recorded:
            return []
        sent = {entry.id for entry in (*generation.active, *generation.uncertain)}
        return [entry_id for entry_id in recorded if entry_id not in sent and entry_id in generation.entries]

    def sent_not_recorded(self, generation: Generation) -> list[EntryId]:
        recorded = self._comparable_record(generation)
        return [] if recorded is None else [entry.id for entry in generation.active if entry.id not in recorded]

    def _comparable_record(self, generation: Generation) -> tuple[EntryId, ...] | None:
        """A replay with changes, or on books rebuilt from snapshots, is no evidence against a snapshot."""
        stored = self.chat.snapshots.get(generation.turn)
        return None if stored is None or self.story.altered or self.story.has_stand_ins else stored.active


def inspect(
    story: Story,
    changes: Sequence[Change] = (),
    earlier: Inspection | None = None,
    progress: Progress = no_progress,
    *,
    compare: bool = False,
) -> Inspection:
    """Replay a story with changes. With `compare`, replay it without them too."""
    plain = None if earlier is None else earlier.baseline or earlier.replay
    story = story.now if changes else story
    if compare or not changes:
        plain = plain if plain and plain.story is story else Replay(story, plain, progress)
        if not changes:
            return Inspection(plain)
    changed = Replay(apply_changes(story, changes), earlier.replay if earlier else plain, progress)
    return Inspection(changed, changes, plain if compare else None)
