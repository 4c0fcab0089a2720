from lorebook_tui.analysis.explain.near_misses import regex_problem
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.entry import address
from lorebook_tui.models.text import quoted


def change_warnings(inspection: Inspection) -> list[str]:
    """What-if changes that do not do what they seem to."""
    found = []
    for change in inspection.changes:
        if change.entry and change.entry not in inspection.story.entries:
            found.append(f"{address(change.entry)} is no longer in its book, so its change does nothing.")
        if change.name == "budget" and inspection.story.setup.scan.context is None:
            found.append("budget is a share of the context size, which is not known; set context too.")
        for key in change.parsed if change.name in ("key", "keysecondary") else ():
            if problem := regex_problem(key, inspection.replay.contexts.index):
                found.append(f"{quoted(key)} is taken as plain text ({problem}).")
    return found
