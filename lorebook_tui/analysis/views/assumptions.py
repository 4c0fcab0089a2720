"""What a replay takes for granted."""

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.text import count, listed, quoted


def assumptions(inspection: Inspection) -> list[str]:
    story, replay = inspection.story, inspection.replay
    setup = story.setup
    found = ["Today's books and settings applied throughout; continues and regenerated replies left no trace."]
    found += story.assumptions
    if hidden := sum(message.hidden and message.scanned for message in story.chat.messages):
        treatment = "left out of every scan" if setup.scan.hidden == "skip" else "taken to have been hidden later"
        other = "count" if setup.scan.hidden == "skip" else "skip"
        found.append(f"{count(hidden, 'hidden message')}: {treatment} (the alternative is --set hidden={other}).")
    if vectorized := [
        quoted(entry.name) for entry in story.entries.values() if entry.vectorized and not entry.disabled
    ]:
        found.append(f"Vectorized entries could also have been pulled in by similarity: {listed(vectorized, 3)}.")
    if not replay.context.counter.is_exact:
        found.append("Token counts are approximate, so decisions within 30% of the budget are uncertain.")
    if any(text.part.possible for context in replay.contexts for text in context.expanded):
        found.append("Some entries hold macros of unknown value; these are taken to add only words that they name.")

    found += [
        f"The regular expression {quoted(slow.source)} ran too long and was cut off."
        for slow in replay.contexts.index.runaways
    ]
    if branch := story.branch:
        parent = quoted(branch.parent_name)
        if branch.parent is None:
            found.append(f"This is a branch of {parent}, which is missing, so timers are replayed straight through.")
        elif branch.first_own_turn:
            found.append(f"From #{branch.first_own_turn.message} on, this branch runs on timers copied from {parent}.")
    return found
