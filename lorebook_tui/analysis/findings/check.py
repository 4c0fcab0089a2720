"""Gathers the findings about a chat, a book or a whole user folder, and ranks them."""

from collections.abc import Hashable, Sequence

from lorebook_tui.analysis.across.usage import Usage
from lorebook_tui.analysis.findings import behaviour, entries, keys, links, saved_timers
from lorebook_tui.analysis.findings.finding import Finding, ranked
from lorebook_tui.analysis.findings.links import LinkedNames, in_links
from lorebook_tui.analysis.findings.play import Play, in_chat, turns_of
from lorebook_tui.analysis.findings.review import Review, in_book
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.what_if.changes import Change, apply_changes
from lorebook_tui.extensions.auto_recap import findings as snapshot_findings
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import book_story
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.replay.context import Contexts, ScanContext

# Importing a module registers its finders.
FINDER_MODULES = (behaviour, entries, keys, links, saved_timers, snapshot_findings)
# These are about what an entry does when it is active, so they lead to those replies.
_SEEN_WHEN_ACTIVE = ("blank_key", "not_inserted", "uid_collision", "key_inside_word", "common_key")


def check(inspection: Inspection, install: Install, progress: Progress = no_progress) -> list[Finding]:
    story, play, usage = inspection.story, Play(inspection, progress), Usage()
    usage.count(inspection.replay, progress, with_shared=True)
    # Books are judged under today's settings, once for each speaker.
    setups = {scan.today.speaker.card_stem: scan.today for scan in story.plan} or {"": story.setup}
    found: dict[Hashable, Finding] = {}
    for setup in setups.values():
        review = Review(story, context_for(story, setup, inspection.replay.contexts), install, usage)
        for finding in in_book.run(review, progress):
            if finding.entry and finding.code in _SEEN_WHEN_ACTIVE:
                finding = finding._replace(turns=turns_of(play.active.get(finding.entry, ())))
            found.setdefault((finding.code, finding.entry, finding.text), finding)
    # That an entry never fired adds nothing to the reason why it cannot.
    ruled_out = {finding.entry for finding in found.values() if finding.code in ("no_keys", "cannot_fire")}
    played = (each for each in in_chat.run(play, progress) if each.code != "never_fired" or each.entry not in ruled_out)
    absent = [name for setup in setups.values() for name in setup.book_names if name not in story.books]
    return ranked([*found.values(), *played, *in_links.run(LinkedNames(install, absent))])


def context_for(story: Story, setup: Setup, earlier: Contexts | None = None) -> ScanContext:
    return Contexts(story, earlier).at_the_end(story, setup)


def check_book(
    story: Story, context: ScanContext, install: Install, usage: Usage | None, progress: Progress
) -> list[Finding]:
    found = list(in_book.run(Review(story, context, install, usage), progress))
    ruled_out = {finding.entry for finding in found if finding.code == "cannot_fire"}
    return ranked(each for each in found if each.code != "never_fired" or each.entry not in ruled_out)


def check_folder(
    every_book: Story, install: Install, changes: Sequence[Change], usage: Usage | None, progress: Progress
) -> list[Finding]:
    found = list(in_links.run(LinkedNames(install, [link.book for link in install.links.every_link if link.is_live])))
    for done, book in enumerate(every_book.books.values()):
        progress("Checking books", done, len(every_book.books))
        story = apply_changes(book_story(install, book, {}), changes)
        found += check_book(story, context_for(story, story.setup), install, usage, no_progress)
    return ranked(found)
