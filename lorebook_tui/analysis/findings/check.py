"""Gathers the findings and ranks them."""

from lorebook_tui.analysis.findings.behaviour import Behaviour
from lorebook_tui.analysis.findings.finding import Finding
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.extensions.auto_recap.findings import (
    entries_edited,
    recorded_not_sent,
    sent_not_recorded,
    timers_differ,
    uid_collisions,
)
from lorebook_tui.models.progress import Progress, no_progress

# Most important first: what puts the replay in doubt, then what changed prompts, then what misleads in snapshots.
CODES = (
    "timers_differ", "bad_regex", "blank_key", "sticky_dropped_by_group", "budget_cut", "recorded_not_sent",
    "uid_collision", "sent_not_recorded", "sticky_no_effect", "key_is_name", "entry_edited", "never_fired",
)  # fmt: skip


def check(inspection: Inspection, progress: Progress = no_progress) -> list[Finding]:
    behaviour = Behaviour(inspection)
    sources = [
        timers_differ(inspection),
        recorded_not_sent(inspection),
        sent_not_recorded(inspection),
        uid_collisions(inspection),
        behaviour.odd_keys(),
        behaviour.budget_cuts(),
        behaviour.sticky_dropped_by_group(),
        behaviour.sticky_without_effect(),
        behaviour.names_as_keys(),
        behaviour.never_fired(),
        entries_edited(inspection, progress),
    ]
    findings = []
    for done, source in enumerate(sources):
        for finding in source:
            progress("Checking", done, len(sources))
            findings.append(finding)
    return sorted(findings, key=lambda found: (not found.is_problem, CODES.index(found.code), -len(found.turns)))
