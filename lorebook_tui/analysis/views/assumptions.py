"""What a replay rests on: its books and settings, its assumptions, and the saved timers."""

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay.timers.saved import ABSENT, DIFFER, MATCH, TimerCheck


def book_roles(story: Story) -> dict[str, str]:
    setup = story.setup
    roles = {name: f"{speaker.name}'s" for speaker in setup.speakers.values() for name in speaker.books}
    roles |= {setup.persona_book or "": "persona", setup.chat_book or "": "chat"}
    roles |= dict.fromkeys(story.suppressed_books, "suppressed") | dict.fromkeys(setup.global_books, "global")
    return {name: roles[name] + (", from snapshots" if book.stand_in else "") for name, book in story.books.items()}


def books_line(story: Story) -> str:
    books = [
        f"{name} ({role}, {count(len(story.books[name].entries), 'entry', 'entries')})"
        for name, role in book_roles(story).items()
    ]
    return listed(books, 20) or "none"


def settings_line(story: Story) -> str:
    scan = story.setup.scan
    budget = scan.token_budget
    parts = [
        f"depth {scan.depth}",
        "no budget" if budget is None else f"budget {budget:,}",
        f"recursion {'on' if scan.recursive else 'off'}",
        "whole words" if scan.match_whole_words else "",
        "case sensitive" if scan.case_sensitive else "",
        "" if scan.include_names else "names not scanned",
        f"at least {scan.min_activations} active" if scan.min_activations else "",
        f"at most {count(scan.max_recursion_steps, 'pass', 'passes')}" if scan.max_recursion_steps else "",
        "group scoring" if scan.use_group_scoring else "",
        "Author's Note scanned" if scan.scan_note else "",
    ]
    return ", ".join(filter(None, parts))


def timers_headline(check: TimerCheck) -> str:
    if check.verdict == MATCH:
        return "saved timers match the replay" if check.saved else "no saved timers to check against"
    return {DIFFER: "saved timers differ", ABSENT: "no timers saved"}.get(check.verdict, "saved timers cannot tell")


def timers_sentence(check: TimerCheck) -> str:
    if check.verdict == MATCH and check.saved:
        return f"The replay ends with the {count(check.saved, 'timer')} that SillyTavern saved, which supports it."
    if check.verdict == MATCH:
        return "No timer was running at the end, in the file or in the replay. That is no evidence either way."
    if check.verdict == DIFFER:
        keys = listed(mismatch.key for mismatch in check.mismatches)
        return f"The saved timers differ from the replay for {keys}: something happened that the file does not record."
    if check.verdict == ABSENT:
        return "The chat has no saved timers, so nothing checks the replay."
    return f"The saved timers cannot check the replay: {check.why_unknown}."


def assumptions(inspection: Inspection) -> list[str]:
    story, replay = inspection.story, inspection.replay
    setup = story.setup
    found = ["Today's books and settings applied throughout; continues and regenerated replies left no trace."]
    found += story.assumptions
    if hidden := sum(message.hidden and message.scanned for message in story.chat.messages):
        treatment = "left out of every scan" if setup.scan.hidden == "skip" else "taken to have been hidden later"
        other = "count" if setup.scan.hidden == "skip" else "skip"
        found.append(f"{count(hidden, 'hidden message')}: {treatment} (the alternative is --set hidden={other}).")
    if setup.wraps_content:
        found.append("Auto-Recap was running, so each entry's content is scanned and counted inside its tag.")
    if story.suppressed_books:
        found.append(f"Auto-Recap suppressed {listed(map(quoted, story.suppressed_books))}.")
    if vectorized := [
        quoted(entry.name) for entry in story.entries.values() if entry.vectorized and not entry.disabled
    ]:
        found.append(f"Vectorized entries could also have been pulled in by similarity: {listed(vectorized, 3)}.")
    if not replay.counter.is_exact:
        found.append("Token counts are approximate, so decisions within 30% of the budget are uncertain.")
    if any(item.part.possible for prepared in replay.prepared_by_speaker.values() for item in prepared.items):
        found.append("Some entries hold macros of unknown value; these are taken to add only words that they name.")
    if presets := [module.preset for module in setup.trackers.modules if module.preset != "default"]:
        found.append(f"The text of zTracker's {listed(map(quoted, presets))} preset is approximated.")
    found += [
        f"The regular expression {quoted(slow.source)} ran too long and was cut off." for slow in replay.index.runaways
    ]
    if branch := story.branch:
        parent = quoted(branch.parent_name)
        if branch.parent is None:
            found.append(f"This is a branch of {parent}, which is missing, so timers are replayed straight through.")
        elif branch.first_own_turn:
            found.append(f"From #{branch.first_own_turn.message} on, this branch runs on timers copied from {parent}.")
    return found
