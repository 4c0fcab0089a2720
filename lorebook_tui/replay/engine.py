"""Replays a whole chat under SillyTavern's rules."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay import reasons
from lorebook_tui.replay.context import Contexts
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import generate
from lorebook_tui.replay.prompt.outline import Outline
from lorebook_tui.replay.prompt.request_signs import RequestSigns
from lorebook_tui.replay.reuse import Reuse
from lorebook_tui.replay.timers.stored import restored
from lorebook_tui.replay.timers.table import Timers, any_of
from lorebook_tui.replay.tokens import TokenCounter


class CountedReplies(NamedTuple):
    # The last reply that a branch shares with its parent.
    last_shared: Generation | None
    # The chosen swipe of each reply after it.
    own: list[Generation]


class Replay:
    def __init__(
        self,
        story: Story,
        earlier: "Replay | None" = None,
        progress: Progress = no_progress,
        prepared: Contexts | None = None,
    ) -> None:
        """`earlier` is a replay of another version of the same chat, and `prepared` has the same books' entries.

        Both save work, and change no answer.
        """
        self.story = story
        # How many scans ran, as against being taken over.
        self.work = 0
        self.contexts: Contexts = Contexts(story, earlier.contexts if earlier else prepared)
        reuse = None
        if earlier and earlier.contexts.index is self.contexts.index:
            reuse = Reuse({scanned.turn: scanned for scanned in earlier.scans}, earlier.story.chat, story.chat)
        # With those that left no reply.
        self.scans: list[Generation] = self._run(reuse, progress)
        self.generations = [generation for generation in self.scans if generation.turn.swipe >= 0]
        self.by_turn: dict[Turn, Generation] = {generation.turn: generation for generation in self.generations}
        # Today's, for questions that are about no generation in particular.
        self.counter = self.contexts.counter(story.setup.tokenizer)
        self.contexts.close()
        self._outlines: dict[Generation, Outline] = {}

    def outline(self, generation: Generation) -> Outline:
        """What the model received at one of this replay's generations."""
        found = self._outlines.get(generation)
        if found is None:
            scan, other = generation.scan, None
            previous = self._scan_before.get(generation.turn) if generation.context.has_outlets else None
            if scan.other:
                otherwise = generation.under(scan, self.contexts.of(self.story.chat, scan, scan.other))
                other = Outline(otherwise, previous, self.request_signs.at(generation))
            found = self._outlines[generation] = Outline(generation, previous, self.request_signs.at(generation), other)
        return found

    @cached_property
    def request_signs(self) -> RequestSigns:
        return RequestSigns(self.generations)

    @cached_property
    def _scan_before(self) -> dict[Turn, Generation]:
        return {later.turn: earlier for earlier, later in pairwise(self.scans)}

    def _generate(self, chat: Chat, scan: PlannedScan, timers: Timers, reuse: Reuse | None = None) -> Generation:
        context = self.contexts.of(chat, scan, scan.setup)
        if scan.other and not (scan.evidence and scan.evidence.record):
            other = generate(scan, self.contexts.of(chat, scan, scan.other), timers)
            return generate(scan, context, timers).either(other)
        if reuse and (kept := reuse.find(scan, context, timers)):
            return kept
        self.work += 1
        return generate(scan, context, timers)

    def _run(self, reuse: Reuse | None, progress: Progress) -> list[Generation]:
        plan, chat = self.story.scans, self.story.chat
        first_own_turn = self.story.branch.first_own_turn if self.story.branch else None
        generations: list[Generation] = []
        timers = Timers()
        if (saved := self.story.timers_at_the_start) and plan:
            timers = restored(saved, self.contexts.of(chat, plan[0], plan[0].setup))
        for done, scan in enumerate(plan):
            progress("Replaying", done, len(plan))
            if scan.turn == first_own_turn:
                timers = self._inherited_timers(progress)
            if scan.is_repeat and generations:
                generation = replace(generations[-1], scan=scan, turn=scan.turn)
            else:
                generation = self._generate(chat, scan, timers, reuse)
            generations.append(generation)
            timers = generation.timers
        return generations

    def counted_replies(self, with_shared: bool = False) -> CountedReplies:
        messages, branch = self.story.chat.messages, self.story.branch
        chosen = [g for g in self.generations if g.turn.swipe == messages[g.turn.message].chosen]
        if with_shared or branch is None or branch.parent is None:
            return CountedReplies(None, chosen)
        first = branch.first_own_turn
        shared = bisect_left(chosen, first, key=attrgetter("turn")) if first else len(chosen)
        return CountedReplies(chosen[shared - 1] if shared else None, chosen[shared:])

    def _inherited_timers(self, progress: Progress) -> Timers:
        """A branch gets its parent's timers as they stood when it was copied, not as they stood at its last message."""
        branch = self.story.branch
        assert branch and branch.parent
        wanted = set(branch.copied_after)
        timers = Timers()
        possible = [timers] if None in wanted else []
        for done, scan in enumerate(branch.scans):
            progress("Replaying the parent chat", done, len(branch.scans))
            timers = self._generate(branch.parent, scan, timers).timers
            if scan.turn in wanted:
                possible.append(timers)
        return any_of(possible)


def token_warnings(replay: Replay, *, are_shown: bool = False) -> list[str]:
    """Warnings of tokenizers that could not be read, if that mattered near the budget or counts `are_shown`."""
    return counter_warnings({g.context.counter for g in replay.generations if are_shown or is_near_budget(g)})


def counter_warnings(counters: Iterable[TokenCounter]) -> list[str]:
    return sorted(f"{counter.problem}; token counts are approximate" for counter in counters if counter.problem)


def is_near_budget(generation: Generation) -> bool:
    return reasons.BUDGET in generation.uncertain.values() or reasons.BUDGET in generation.cut.values()
