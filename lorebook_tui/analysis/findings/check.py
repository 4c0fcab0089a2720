"""Gathers the findings and ranks them."""

from lorebook_tui.analysis.findings import behaviour, saved_timers
from lorebook_tui.analysis.findings.finding import Finding, ranked
from lorebook_tui.analysis.findings.play import Play, in_chat
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.extensions.auto_recap import findings as snapshot_findings
from lorebook_tui.models.progress import Progress, no_progress

# Importing a module registers its finders.
FINDER_MODULES = (behaviour, saved_timers, snapshot_findings)


def check(inspection: Inspection, progress: Progress = no_progress) -> list[Finding]:
    return ranked(in_chat.run(Play(inspection, progress), progress))
