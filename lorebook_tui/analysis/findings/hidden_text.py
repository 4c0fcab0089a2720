"""Entries that are fired by text which the reader cannot see."""

from collections.abc import Iterator

from lorebook_tui.analysis.display.fired import display_of
from lorebook_tui.analysis.display.shown import Hiding
from lorebook_tui.analysis.findings.chat_input import ChatCheckInput, in_chat, turns_of
from lorebook_tui.analysis.findings.finding import Finding, of_entry
from lorebook_tui.models.entry import EntryId
from lorebook_tui.models.text import count
from lorebook_tui.replay import reasons
from lorebook_tui.replay.answers.causes import Causes
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import MESSAGE

_FEWEST_REPLIES = 3
# An entry is judged by so many of the replies in which a key fired it, spread over the chat.
_MOST_JUDGED = 12


@in_chat("hidden_text", 235, "Fired by hidden text", "Keep that text from the prompt too, with Alter Outgoing Prompt.")
def _fired_by_hidden_text(subject: ChatCheckInput) -> Iterator[Finding]:
    for entry_id, generations in subject.active.items():
        if len(generations) < max(_FEWEST_REPLIES, len(subject.generations) // 2 + 1):
            continue
        keyed = [each for each in generations if each.active.get(each.entries[entry_id]) == reasons.KEY]
        judged = keyed[:: len(keyed) // _MOST_JUDGED + 1]
        hidings = list(filter(None, (_what_hides_its_keys(subject, each, entry_id) for each in judged)))
        if 2 * len(hidings) > len(judged):
            says = (
                f" is active in {len(generations):,} of {count(len(subject.generations), 'generation')}, mostly for a "
                f"word that you cannot see: {hidings[-1].cause}. {hidings[-1].cure}"
            )
            yield of_entry(subject.story.entries[entry_id], says, turns=turns_of(keyed), is_problem=False)


def _what_hides_its_keys(subject: ChatCheckInput, generation: Generation, entry_id: EntryId) -> Hiding | None:
    """It is None if the reader could see any of the words that fired the entry, when their message was new."""
    display, hiding = display_of(subject.inspection), None
    for cause in Causes(generation).keys_in_chat(generation.entries[entry_id]):
        for part in cause.parts:
            if part.source != MESSAGE or part.message is None or part.message >= len(display.chat.messages):
                return None
            if not (hiding := display.what_hides(display.chat.messages[part.message], cause.term, is_newest=True)):
                return None
    return hiding
