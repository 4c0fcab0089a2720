"""Gives each scan of a chat the best evidence from its time, and notes what is missing."""

import operator
from dataclasses import replace
from itertools import compress, islice

from lorebook_tui.loading.evidence.chat_backups import backup_evidence_in, messages_in_context
from lorebook_tui.loading.evidence.companion_files import as_recorded_in, injected_in, stored_file
from lorebook_tui.loading.evidence.message_times import interludes_in, was_redone
from lorebook_tui.loading.evidence.shelves import Shelves
from lorebook_tui.loading.extensions.registry import what_it_can_do
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import TOOL_CALL, Message, Turn
from lorebook_tui.models.entry import Shelf
from lorebook_tui.models.errors import InputError, located
from lorebook_tui.models.evidence import Record
from lorebook_tui.models.extension import Reach
from lorebook_tui.models.settings import MAX_DEPTH, AuthorsNote
from lorebook_tui.models.story import Evidence, InjectedText, PlannedScan, Setup, Story, UnknownBook
from lorebook_tui.models.text import spans


def with_evidence(story: Story, install: Install, reaches: dict[str, Reach]) -> Story:
    gatherer = _EvidenceGatherer(story, install, reaches)
    plan = tuple(map(gatherer.of, story.scans))
    return replace(
        story,
        scans=plan,
        scans_now=story.scans if any(map(operator.is_not, plan, story.scans)) else None,
        gaps=gatherer.gaps,
        unknown_books=gatherer.unknown_books,
        redone=tuple(gatherer.redone),
        interludes=tuple(interludes_in(story.chat, plan)),
        messages_in_context=gatherer.messages_in_context,
        unknown_notes=gatherer.unknown_notes,
        warnings=(*story.warnings, *gatherer.warnings()),
    )


class _EvidenceGatherer:
    def __init__(self, story: Story, install: Install, reaches: dict[str, Reach]) -> None:
        self._story, self._chat, self._install = story, story.chat, install
        self._touching = {name: reach.touches for name, reach in reaches.items() if reach.touches}
        self._shelves = Shelves(story, install)
        self._from_backups = backup_evidence_in(story, install)
        self._recorded: dict[tuple[str, Setup], tuple[Setup, tuple[InjectedText, ...], Shelf | None] | None] = {}
        self._unreadable: dict[str, list[int]] = {}
        self.gaps: dict[Turn, tuple[str, ...]] = {}
        self.unknown_books: dict[Turn, tuple[UnknownBook, ...]] = {}
        self.redone: list[Turn] = []
        self.messages_in_context = {
            turn: each.messages_in_context
            for turn, each in self._from_backups.items()
            if each.messages_in_context is not None
        }
        for last in story.chat.turns[-1:]:
            if (held := messages_in_context(story.chat.metadata, story.chat.messages, last)) is not None:
                self.messages_in_context[last] = held
        self.unknown_notes: dict[Turn, bool] = {}
        self._notes = {
            turn: [install.settings.authors_note(metadata) for metadata in each.metadata]
            for turn, each in sorted(self._from_backups.items())
        }
        self._has_note_changed = any(note != story.setup.note for notes in self._notes.values() for note in notes)
        self._with_other_notes: list[Setup] = []

    def warnings(self) -> list[str]:
        found = [located(f"{what} ({spans(numbers)})", self._chat.path) for what, numbers in self._unreadable.items()]
        return [*found[:5], *self._shelves.warnings[:5]]

    def of(self, scan: PlannedScan) -> PlannedScan:
        if not scan.is_reply:
            shelf, _ = self._shelves.at(self._chat.messages[scan.turn.message - 1].swipes[0].date, scan.setup)
            return scan._replace(shelf=shelf) if shelf else scan
        scan = self._with_the_note_of_its_time(scan)
        swipe, gaps = self._chat.swipe(scan.turn), list[str]()
        if isinstance(swipe.record, str):
            self._unreadable.setdefault(f"replayed in place of its record, as {swipe.record}", []).append(
                scan.turn.message
            )
        record = swipe.record if isinstance(swipe.record, Record) else None
        backed_up = self._from_backups.get(scan.turn)
        evidence = backed_up and backed_up.evidence
        inputs = self._inputs(record, scan) if record and record.inputs else None
        if inputs:
            setup, injected, shelf = inputs
            scan = scan._replace(setup=setup, other=None, occasion=scan.occasion._replace(injected=injected))
        else:
            shelf, unknown = self._shelves.at(swipe.date, scan.setup)
            if unknown:
                self.unknown_books[scan.turn] = unknown
        if record and record.length is not None:
            evidence = self._as_recorded(record, scan.turn.message, evidence)
            if not inputs:
                gaps.append("The books and settings that were recorded for it are missing.")
            trigger = record.trigger if record.trigger in ("swipe", "regenerate") else "normal"
        else:
            trigger = backed_up.trigger if backed_up and backed_up.trigger else scan.occasion.trigger
            gaps += backed_up.gaps if backed_up else ()
            gaps += [what_it_can_do(name) for name, touches in self._touching.items() if touches(scan)]
            evidence = (evidence or Evidence())._replace(record=record) if record else evidence
            if swipe.has_start and not (backed_up and backed_up.trigger) and was_redone(self._chat.messages, scan.turn):
                self.redone.append(scan.turn)
        if record:
            shelf = self._shelves.with_all(shelf, record.active + (record.request.sent if record.request else ()))
        if gaps:
            self.gaps[scan.turn] = tuple(gaps)
        if trigger != scan.occasion.trigger:
            scan = scan._replace(occasion=scan.occasion._replace(trigger=trigger))
        return scan._replace(shelf=shelf, evidence=evidence) if shelf or evidence else scan

    def _with_the_note_of_its_time(self, scan: PlannedScan) -> PlannedScan:
        """A reply that no backup covers takes the note of the next reply that one does, or else today's."""
        notes = self._notes.get(scan.turn)
        if notes is None:
            self.unknown_notes[scan.turn] = self._has_note_changed
        if not self._has_note_changed:
            return scan
        notes = notes or next((own[:1] for turn, own in self._notes.items() if turn > scan.turn), [scan.setup.note])
        setup, *others = (self._with_note(scan.setup, note) for note in notes)
        other = scan.other and self._with_note(scan.other, notes[0])
        return scan._replace(setup=setup, other=next((each for each in others if each is not setup), other))

    def _with_note(self, setup: Setup, note: AuthorsNote) -> Setup:
        # A card's own note is kept in the settings, which have their own copies.
        made = replace(setup, note=replace(note, by_card=setup.note.by_card))
        known = next(filter(made.equals, (setup, *self._with_other_notes)), None)
        if known is None:
            self._with_other_notes.append(made)
        return known or made

    def _inputs(self, record: Record, scan: PlannedScan) -> tuple[Setup, tuple[InjectedText, ...], Shelf | None] | None:
        key = record.inputs, scan.setup
        if key not in self._recorded:
            try:
                inputs = stored_file(self._install, record.inputs)[1]
                setup = as_recorded_in(inputs, scan.setup)
                known = (scan.setup, *(each[0] for each in self._recorded.values() if each))
                setup = next(filter(setup.equals, known), setup)
                self._recorded[key] = setup, injected_in(inputs), self._shelves.recorded_in(inputs)
            except InputError:
                self._recorded[key] = None
        if self._recorded[key] is None:
            what = "the companion's files in user/files are missing or damaged, so records are explained without them"
            self._unreadable.setdefault(what, []).append(scan.turn.message)
        return self._recorded[key]

    def _as_recorded(self, record: Record, number: int, backed_up: Evidence | None) -> Evidence:
        """The fingerprint tells whether the messages are still those that were scanned, here or else in a backup."""
        messages, count = self._chat.messages, record.read[0]
        shown = _shown_before(messages, number, record.hidden) if record.hidden else None
        newest = messages[max(number - count, 0) : number][::-1] if shown is None else _newest(shown, count)
        evidence = Evidence(record, record.length, shown, record.timers, None, newest)
        if backed_up and backed_up.messages and evidence.is_edited:
            then = evidence._replace(messages=backed_up.messages, fingerprinted=_newest(backed_up.messages, count))
            return evidence if then.is_edited else then
        # A hidden picture or comment is taken never to have been scanned, but the fingerprint can show that it was.
        if (since := {each.number for each in newest if not each.scanned}) and not evidence.is_edited:
            older = shown or _shown_before(messages, number, ())
            shown = tuple([replace(each, scanned=True) if each.number in since else each for each in older])
            return evidence._replace(messages=shown)
        return evidence


def _shown_before(messages: list[Message], number: int, hidden: tuple[int, ...]) -> tuple[Message, ...]:
    """The messages that a scan could read, less a record's hidden runs. Tool calls in those can still be scanned."""
    older = messages[max(number - max(hidden, default=0) - MAX_DEPTH, 0) : number]
    is_shown = [True] * len(older)
    for first, last in zip(hidden[::2], hidden[1::2], strict=True):
        run = slice(max(len(older) - last, 0), max(len(older) - first + 1, 0))
        is_shown[run] = [each.kind is TOOL_CALL for each in older[run]]
    return tuple(compress(older, is_shown))


def _newest(shown: tuple[Message, ...], count: int) -> list[Message]:
    return list(islice((each for each in reversed(shown) if each.kind is not TOOL_CALL), count))
