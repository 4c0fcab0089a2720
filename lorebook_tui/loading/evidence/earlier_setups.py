"""A scan's setup as the chat's own backups and notes show it to have been, where that is not as the files are today."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from lorebook_tui.loading.evidence.chat_backups import BackupEvidence
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Position
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.preset import SYSTEM
from lorebook_tui.models.settings import AuthorsNote
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.story import Story


class _ChatSettings(NamedTuple):
    """What a chat's header says about its scans."""

    note: AuthorsNote
    book: str


class EarlierSetups:
    def __init__(self, story: Story, install: Install, backups: Mapping[Turn, BackupEvidence]) -> None:
        self._story = story

        def settings_in(metadata: dict[str, Any]) -> _ChatSettings:
            return _ChatSettings(install.settings.authors_note(metadata), to_text(metadata.get("world_info")))

        self._today = settings_in(story.chat.metadata)
        # From the saves on both sides of each reply, the likelier one first.
        self._seen = {turn: list(map(settings_in, each.metadata)) for turn, each in sorted(backups.items())}
        every = [each for both in self._seen.values() for each in both]
        self.has_note_changed = any(each.note != self._today.note for each in every)
        self._has_changed = any(each != self._today for each in every)
        self._made: dict[Hashable, Setup] = {}

    def _once(self, key: Hashable, original: Setup, make: Callable[[], Setup]) -> Setup:
        """Equal setups must be one object."""
        if key not in self._made:
            made = make()
            self._made[key] = next(filter(made.equals, (original, *self._made.values())), made)
        return self._made[key]

    def with_chat_metadata(self, scan: PlannedScan) -> PlannedScan:
        """A scan that no backup covers takes the note and the book of the next reply that one does, or else today's."""
        if not self._has_changed:
            return scan
        following = (both[:1] for turn, both in self._seen.items() if turn > scan.turn)
        likely, *others = self._seen.get(scan.turn) or next(following, [self._today])
        setup = self._with_settings(scan.setup, likely)
        rivals = (self._with_settings(scan.setup, each) for each in others)
        other = scan.other and self._with_settings(scan.other, likely)
        return scan._replace(setup=setup, other=next((each for each in rivals if each is not setup), other))

    def _with_settings(self, setup: Setup, settings: _ChatSettings) -> Setup:
        # A card's own note is kept in settings.json, which has its own copies.
        note = replace(settings.note, by_card=setup.note.by_card)
        book = setup.chat_book if settings.book == self._today.book else settings.book
        return self._once((setup, repr(settings)), setup, lambda: replace(setup, note=note, chat_book=book))

    def with_card_link(self, scan: PlannedScan, today: str, then: str) -> PlannedScan:
        def relinked(setup: Setup) -> Setup:
            extra_books = setup.speaker.books[1:] if today else setup.speaker.books
            books = (then, *extra_books) if then and not setup.suppressed_books else extra_books
            return self._once((setup, then), setup, lambda: replace(setup, speaker=replace(setup.speaker, books=books)))

        return scan._replace(setup=relinked(scan.setup), other=scan.other and relinked(scan.other))

    def without_refuted_limits(self, scans: list[PlannedScan]) -> list[PlannedScan]:
        """A request with more messages than Message Limit leaves shows that it was not yet on, whatever stands in."""
        is_refuted, found = False, []
        for scan in reversed(scans):
            if limit := scan.setup.scan.message_limit:
                if scan.evidence and scan.evidence.length is not None:
                    is_refuted = scan.evidence.length > limit
                elif scan.messages_in_request is not None and scan.turn.message > limit:
                    is_refuted = scan.messages_in_request > limit + self._most_counted_as_messages(scan.setup)
                if is_refuted:
                    scan = scan._replace(setup=self._unlimited(scan.setup), other=None)
            found.append(scan)
        return found[::-1]

    def _unlimited(self, setup: Setup) -> Setup:
        return self._once((setup, 0), setup, lambda: replace(setup, scan=replace(setup.scan, message_limit=0)))

    def _most_counted_as_messages(self, setup: Setup) -> int:
        """SillyTavern counts whatever is not sent as System. Two more are allowed for notes and other extensions."""
        return sum(prompt.role != SYSTEM for prompt in setup.preset.prompts) + self._places_of_lore + 2

    @cached_property
    def _places_of_lore(self) -> int:
        entries = self._story.entries.values()
        return len({(each.depth, each.role) for each in entries if each.position == Position.AT_DEPTH and each.role})
