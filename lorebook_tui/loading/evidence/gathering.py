"""Gives each scan of a chat the best evidence from its time, and notes what stands in where there is none."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from lorebook_tui.loading.evidence.chat_backups import BackupEvidence, backup_evidence_in, messages_in_request
from lorebook_tui.loading.evidence.earlier_setups import EarlierSetups
from lorebook_tui.loading.evidence.hides import Hides
from lorebook_tui.loading.evidence.interceptors import unknown_interceptors
from lorebook_tui.loading.evidence.links import CardLink, card_links_of
from lorebook_tui.loading.evidence.message_times import lost_scans_in, was_redone
from lorebook_tui.loading.evidence.recorded_scans import Records
from lorebook_tui.loading.evidence.shelves import Shelves
from lorebook_tui.loading.extensions.registry import Interferences, what_it_can_do
from lorebook_tui.loading.files.dates import parse_date
from lorebook_tui.loading.files.sources import modified_at
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Swipe, Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.planned_scan import Evidence, PlannedScan, StandIn, Unknown
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted

_NOTE, _CHANGED_NOTE = StandIn(Unknown.NOTE), StandIn(Unknown.CHANGED_NOTE)
_PRESET, _TRIGGER, _HIDES = StandIn(Unknown.PRESET), StandIn(Unknown.TRIGGER), StandIn(Unknown.HIDES)
_NO_INPUTS = StandIn(Unknown.RECORDED_INPUTS, "The books and settings that were recorded for it are missing.")


def with_evidence(story: Story, install: Install, interferences: Interferences) -> Story:
    known_warnings = len(install.sources.warnings)
    backups, links = backup_evidence_in(story, install), card_links_of(story, install)
    story = _with_books_linked_earlier(story, install, backups, links)
    gatherer = _EvidenceGatherer(story, install, interferences, backups, links)
    scans, interceptors = gatherer.gather(), unknown_interceptors(story, install)
    warnings = (*story.warnings, *install.sources.warnings[known_warnings:], *gatherer.warnings())
    return replace(story, scans=scans, scans_now=story.scans, unknown_interceptors=interceptors, warnings=warnings)


def _with_books_linked_earlier(
    story: Story, install: Install, backups: Mapping[Turn, BackupEvidence], links: Mapping[str, CardLink]
) -> Story:
    of_the_chat = (to_text(metadata.get("world_info")) for each in backups.values() for metadata in each.metadata)
    books = dict(story.books)
    for name in dict.fromkeys([*of_the_chat, *(name for link in links.values() for name in link.earlier_books)]):
        if name in install.book_names and name not in books:
            try:
                books[name] = install.book(name)
            except InputError as error:
                install.sources.warnings.append(f"{error}; going on without the lorebook {quoted(name)}")
    return story if len(books) == len(story.books) else replace(story, books=books)


class _EvidenceGatherer:
    def __init__(
        self, story: Story, install: Install, interferences: Interferences, backups: dict[Turn, BackupEvidence],
        links: dict[str, CardLink],
    ) -> None:  # fmt: skip
        self._story, self._chat, self._interferences, self._backups, self._links = (
            story,
            story.chat,
            interferences,
            backups,
            links,
        )
        self._shelves = Shelves(story, install)
        self._records = Records(story.chat, install, self._shelves)
        self._earlier_setups = EarlierSetups(story, install, backups)
        self._saved_at = modified_at(story.chat.path) or 0
        self._of_hides: list[str] = []
        self._is_of_another_model = cache(lambda settings, api, model: settings.names_another_model(api, model))

    def warnings(self) -> list[str]:
        return [*self._records.warnings()[:5], *self._shelves.warnings[:5], *self._of_hides]

    def gather(self) -> tuple[PlannedScan, ...]:
        scans = self._earlier_setups.without_refuted_limits(list(map(self._of, self._story.scans)))
        if self._chat.hidden_messages or any(each.hidden for each in self._backups.values()):
            hides = Hides(self._chat, scans, self._backups, self._of_hides)
            scans = [scan if scan.is_witnessed else self._with_hides(scan, hides) for scan in scans]
        lost: dict[Turn, list[StandIn]] = {}
        for turn, stand_in in lost_scans_in(self._chat, scans):
            lost.setdefault(turn, []).append(stand_in)
        return tuple(
            scan._replace(stand_ins=(*scan.stand_ins, *lost[scan.turn])) if scan.turn in lost else scan
            for scan in scans
        )

    def _moment_of(self, scan: PlannedScan) -> float:
        swipe = self._chat.swipe(scan.turn) if scan.is_reply else self._chat.messages[scan.turn.message - 1].swipes[0]
        return parse_date(swipe.date) or self._saved_at

    def _with_hides(self, scan: PlannedScan, hides: Hides) -> PlannedScan:
        hidden = hides.at(scan, self._moment_of(scan))
        stand_ins = scan.stand_ins if hidden.is_known else (*scan.stand_ins, _HIDES)
        return scan._replace(hidden_before=hidden.before, stand_ins=stand_ins)

    def _of(self, scan: PlannedScan) -> PlannedScan:
        moment = self._moment_of(scan)
        link = self._links.get(scan.setup.speaker.card_stem)
        link_then = link.at(moment) if link else None
        if link and link_then and link_then.book != link.today:
            scan = self._earlier_setups.with_card_link(scan, link.today, link_then.book)
        scan = self._earlier_setups.with_chat_metadata(scan)
        if not scan.is_reply:
            return scan._replace(shelf=self._shelves.at(moment, scan.setup)[0])
        swipe, backup = self._chat.swipe(scan.turn), self._backups.get(scan.turn)
        record = self._records.of(scan.turn)
        stand_ins = list(self._for_the_prompt(scan, swipe, backup))
        if inputs := self._records.inputs(record, scan) if record and record.inputs else None:
            occasion = scan.occasion._replace(injected=inputs.injected)
            scan, shelf = scan._replace(setup=inputs.setup, other=None, occasion=occasion), inputs.shelf
        else:
            shelf, of_books = self._shelves.at(moment, scan.setup)
            stand_ins += (*of_books, link_then.stand_in) if link_then and link_then.stand_in else of_books
        evidence = backup and backup.evidence
        if record and record.length is not None:
            evidence = self._records.evidence(record, scan.turn.message, evidence)
            stand_ins += () if inputs else (_NO_INPUTS,)
            trigger = record.trigger if record.trigger in ("swipe", "regenerate") else "normal"
        else:
            evidence = (evidence or Evidence())._replace(record=record) if record else evidence
            stand_ins += self._for_the_scan(scan, swipe, backup)
            trigger = backup.trigger if backup and backup.trigger else scan.occasion.trigger
        if record:
            shelf = self._shelves.with_all(shelf, record.active + (record.request.sent if record.request else ()))
        return scan._replace(
            occasion=scan.occasion if trigger == scan.occasion.trigger else scan.occasion._replace(trigger=trigger),
            shelf=shelf,
            evidence=evidence,
            stand_ins=tuple(stand_ins),
            messages_in_request=self._messages_in_request(scan.turn, backup),
        )

    def _messages_in_request(self, turn: Turn, backup: BackupEvidence | None) -> int | None:
        if turn == self._chat.turns[-1]:
            held = messages_in_request(self._chat.metadata, self._chat.messages, turn)
            if held is not None:
                return held
        return backup.messages_in_request if backup else None

    def _for_the_prompt(self, scan: PlannedScan, swipe: Swipe, backup: BackupEvidence | None) -> Iterator[StandIn]:
        if backup is None:
            yield _CHANGED_NOTE if self._earlier_setups.has_note_changed else _NOTE
        if swipe.api and scan.settings and self._is_of_another_model(scan.settings, swipe.api, swipe.model):
            yield _PRESET

    def _for_the_scan(self, scan: PlannedScan, swipe: Swipe, backup: BackupEvidence | None) -> Iterator[StandIn]:
        """What only the companion's record would settle."""
        if backup:
            yield from backup.stand_ins
        for name in self._interferences.touching(scan) if self._story.not_modelled else ():
            yield StandIn(Unknown.EXTENSION, what_it_can_do(name), name)
        if swipe.has_start and not (backup and backup.trigger) and was_redone(self._chat.messages, scan.turn):
            yield _TRIGGER
