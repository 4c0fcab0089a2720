"""What a step of a plan is, and what it is made from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.findings.book_input import BookCheckInput
from lorebook_tui.analysis.findings.check import ChatTally
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.naming.chat_text import Quote
from lorebook_tui.analysis.naming.language import Guesswork
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.analysis.what_if.key_changes import Exclusion
from lorebook_tui.models.entry import Book, Entry, EntryId
from lorebook_tui.models.text import one_line


class StepKey(NamedTuple):
    """What stays the same of a step when one of its longer words is ticked, or one of its many entries is deleted."""

    kind: str
    entry: EntryId | None
    title: str
    changes: tuple[Change, ...]


class Step(NamedTuple):
    # None if it is about the whole book.
    entry: EntryId | None
    changes: tuple[Change, ...]
    title: str
    evidence: str
    # It is ticked unless the user unticks it.
    is_recommended: bool = False
    quotes: tuple[Quote, ...] = ()
    # For a short key: the longer words that it hit, which the author can tick one by one.
    exclusion: Exclusion | None = None
    # `check` reports what it mends, so it is offered whatever its trial shows.
    is_reported: bool = False
    # For a change to keys that rests on the meaning of words: how much of a guess it is.
    guesswork: Guesswork = Guesswork.NONE
    # Something outside the book breaks the cache too, so the breaks that this step ends are no saving yet.
    saves_nothing_yet: bool = False
    # These are filled in by the plan. The effect is None until the step has been tried on the chats.
    kind: str = ""
    effect: Effect | None = None
    # A flood hides what a key does, so this is the effect on top of the flood's cure.
    once_cured: Effect | None = None

    @property
    def key(self) -> StepKey:
        if self.entry is None:
            return StepKey(self.kind, None, self.title, ())
        return StepKey(self.kind, self.entry, "", () if self.exclusion else self.changes)

    @property
    def is_a_guess(self) -> bool:
        """Guesses are shown together, a line each. One with longer words to tick needs more room."""
        return self.guesswork > Guesswork.NONE and not self.exclusion

    @property
    def is_always_shown(self) -> bool:
        return self.is_recommended or self.is_reported

    @property
    def moved(self) -> "Moved":
        """With any flood cured."""
        effect = self.once_cured or self.effect
        return Moved(effect.gained.total(), effect.lost.total()) if effect else Moved(0, 0)

    @property
    def tokens(self) -> int:
        return self.effect.added_tokens if self.effect else 0

    @property
    def changes_nothing(self) -> bool:
        """Whether it has been tried on some replies, and made no difference to them."""
        return bool(self.effect and self.effect.replies) and not any(self.moved) and not self.tokens


class Moved(NamedTuple):
    """How many times an entry comes into a reply, and how many times one goes."""

    gained: int
    lost: int


class PlanInput(NamedTuple):
    book: Book
    subject: BookCheckInput
    findings: list[Finding]
    tally: ChatTally
    # Gives the effect of each of some sets of changes on the book's chats.
    try_out: Callable[[Sequence[Sequence[Change]]], list[Effect]]
    # The plan is for this entry alone.
    only: EntryId | None

    def step(self, entry: Entry, changes: tuple[Change, ...], evidence: str, is_recommended: bool = False) -> Step:
        words = "; ".join(describe(change, self.subject.story, entry) for change in changes[:3])
        more = f"; and {len(changes) - 3} more" if len(changes) > 3 else ""
        return Step(entry.id, changes, f"{one_line(entry.name, 40)}: {words}{more}", evidence, is_recommended)
