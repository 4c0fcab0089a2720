"""Replays a whole chat under SillyTavern's rules."""

from collections.abc import Iterable

from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Story
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.generator import Generator
from lorebook_tui.replay.reuse import Reuse
from lorebook_tui.replay.scan.prepared import PreparedEntries
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.timers.running import Timers, any_of
from lorebook_tui.replay.tokens import TokenCounter
from lorebook_tui.replay.trace import Trace


class Replay:
    def __init__(self, story: Story, earlier: "Replay | None" = None, progress: Progress = no_progress) -> None:
        """`earlier` is a replay of another version of the same chat. It saves work and changes no answer."""
        self.story = story
        setup = story.setup
        if earlier and earlier.index.is_overgrown(len(story.chat.messages) + len(story.entries)):
            earlier = None
        self.index: KeyIndex = earlier.index if earlier else KeyIndex()
        same_tokenizer = earlier and earlier.story.setup.tokenizer == setup.tokenizer
        self.counter: TokenCounter = earlier.counter if earlier and same_tokenizer else TokenCounter(setup.tokenizer)
        if earlier and earlier.story.setup != setup:
            earlier = None
        self.prepared_by_speaker: dict[str, PreparedEntries]
        if earlier and earlier.story.books == story.books:
            self.prepared_by_speaker = earlier.prepared_by_speaker
        else:
            self.prepared_by_speaker = {
                key: PreparedEntries(story, speaker, self.index) for key, speaker in setup.speakers.items()
            }
            self.index.add(term for prepared in self.prepared_by_speaker.values() for term in prepared.by_term)
        self._tokens: dict[str, dict[Entry, int]] = {}
        self.generator = Generator(story.chat, setup, self.prepared_by_speaker, self.index, self.counter)
        if earlier and earlier.story.chat is story.chat:
            self.generator.history.borrow_parts(earlier.generator.history)
        self.generations = self._run(self._reuse(earlier) if earlier else None, progress)
        self.by_turn: dict[Turn, Generation] = {generation.turn: generation for generation in self.generations}

    def trace(self, generation: Generation) -> Trace:
        return self.generator.trace(generation)

    def sent_text(self, generation: Generation, entry: Entry) -> str:
        """The entry's content as it goes into this generation's prompt."""
        item = self.prepared_by_speaker[generation.speaker].by_entry[entry]
        return item.content if item.part.possible else item.part.segment.text

    def tokens(self, generation: Generation, entries: Iterable[Entry]) -> int:
        known = self._tokens.setdefault(generation.speaker, {})
        total = 0
        for entry in entries:
            if entry not in known:
                known[entry] = self.counter.count(self.sent_text(generation, entry))
            total += known[entry]
        return total

    def _reuse(self, earlier: "Replay") -> Reuse:
        pairs = {
            key: (earlier.prepared_by_speaker[key], prepared) for key, prepared in self.prepared_by_speaker.items()
        }
        return Reuse(earlier.by_turn, (earlier.story.chat, self.story.chat), pairs)

    def _run(self, reuse: Reuse | None, progress: Progress) -> list[Generation]:
        turns, generator = self.story.chat.turns, self.generator
        first_own_turn = self.story.branch.first_own_turn if self.story.branch else None
        generations = []
        timers: Timers = {}
        for done, turn in enumerate(turns):
            progress("Replaying", done, len(turns))
            if turn == first_own_turn:
                timers = self._inherited_timers(progress)
            generation = reuse.find(turn, generator.speaker_of(turn), timers) if reuse else None
            generation = generation or generator.run(turn, timers)
            generations.append(generation)
            timers = generation.timers
        return generations

    def _inherited_timers(self, progress: Progress) -> Timers:
        """A branch gets its parent's timers as they stood when it was copied, not as they stood at its last message."""
        branch = self.story.branch
        assert branch and branch.parent
        generator = Generator(branch.parent, self.story.setup, self.prepared_by_speaker, self.index, self.counter)
        wanted = set(branch.copied_after)
        last = branch.copied_after[-1]
        turns = [turn for turn in branch.parent.turns if last and turn <= last]
        timers: Timers = {}
        possible = [timers] if None in wanted else []
        for done, turn in enumerate(turns):
            progress("Replaying the parent chat", done, len(turns))
            timers = generator.run(turn, timers).timers
            if turn in wanted:
                possible.append(timers)
        return any_of(possible)
