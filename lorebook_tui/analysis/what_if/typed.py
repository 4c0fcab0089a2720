"""Stories of messages that are typed here and not saved: a line tried on a book, or a chat's next reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.loading.chats.messages import continued
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.planned_scan import Occasion, PlannedScan
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Assumption, BookStory, Story, TypedStory
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.text.macros import Macros


def with_typed_messages(story: Story, texts: Sequence[str], greeting: str = "") -> Story:
    """The texts go on from the chat's end, in turns and the user's first. A generation follows each of the user's.

    With no text, there is one generation at the chat's end.
    """
    # Messages that are hidden now are hidden from every reply to come.
    setup = replace(story.setup, scan=replace(story.setup.scan, hidden="skip"), variables_are_current=True)
    macros = Macros(setup, is_guessing=True)
    opening = [{"name": setup.speaker.name, "mes": macros.expand(greeting).text}] if greeting else []
    start = len(story.chat.messages) + len(opening)
    awaits_reply = len(texts) % 2 == 1 or not texts
    spoken = [macros.expand(text).text for text in texts]
    if awaits_reply:
        spoken.append("")
    is_users = [bool(texts) and place % 2 == 0 for place in range(len(spoken))]
    records: list[dict[str, object]] = [
        {"name": setup.persona.name, "is_user": True, "mes": text}
        if is_user
        else {"name": setup.speaker.name, "mes": text, "gen_started": "now", "extra": {"api": "typed"}}
        for text, is_user in zip(spoken, is_users, strict=True)
    ]
    chat = replace(continued(story.chat, [*opening, *records]), awaits_reply=awaits_reply)
    summaries = next(((m.extras.summary,) for m in reversed(story.chat.messages) if m.extras.summary), ())
    plan = tuple(
        PlannedScan(Turn(number, 0), setup, Occasion("normal", story.model, summaries), setup)
        for number, is_user in enumerate(is_users, start)
        if not is_user
    )
    assumed: tuple[Assumption, ...] = ()
    if chat.is_group:
        text = f"{quoted(setup.speaker.name)}, who spoke last, is taken to reply."
        assumed = (Assumption(text, "Only SillyTavern's choice of the next speaker settles it."),)
    if isinstance(story, BookStory) and story.greeting and not greeting:
        assumed += (Assumption("The card's greeting is left out.", "The command check says what it brings."),)
    kept = {each.name: getattr(story.now, each.name) for each in fields(Story)}
    typed = TypedStory(**kept, is_on_a_book=isinstance(story, BookStory))
    return replace(typed, chat=chat, scans=plan, setup=setup, branch=None, assumptions=assumed)


def rehearse(story: Story, texts: Sequence[str], earlier: Inspection, progress: Progress) -> Inspection:
    inspection = Inspection(Replay(with_typed_messages(story, texts), earlier.replay, progress))
    inspection.make_guesses(progress, earlier)
    # The screen explains it next.
    inspection.trace(inspection.generations[-1])
    return inspection


@dataclass
class Rehearsal:
    """A small chat that is never saved. It outlives its dialog, so that a changed book can play it again."""

    # The user's and the model's, in turns.
    turns: list[str] = field(default_factory=list)
    # The turn that is being typed.
    draft: str = ""

    @property
    def is_the_users_turn(self) -> bool:
        return len(self.turns) % 2 == 0

    def texts(self, *, needs_a_message: bool) -> list[str]:
        """What to play. In a chat, having no text stands for sending nothing, but a book needs a message."""
        return [*self.turns, self.draft] if self.draft or (needs_a_message and not self.turns) else list(self.turns)

    def keep(self) -> None:
        self.turns.append(self.draft)
        self.draft = ""

    def take_back(self) -> None:
        self.draft = self.turns.pop()
