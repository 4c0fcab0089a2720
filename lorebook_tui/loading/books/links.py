"""Decides which lorebooks a chat uses, and loads them."""

from dataclasses import dataclass, replace
from pathlib import Path

from lorebook_tui.extensions.auto_recap.stand_ins import books_named_by_snapshots, stand_in_books
from lorebook_tui.loading.books.lorebooks import read_any_book, read_installed_book
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.loading.install.user_folder import file_in
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Setup
from lorebook_tui.models.text import listed, quoted


@dataclass
class BookLinker:
    chat: Chat
    folder: Path | None
    settings: SettingsFile
    sources: Sources
    assumptions: list[str]
    progress: Progress

    def link(
        self, setup: Setup, given_files: tuple[Path, ...], links_are_complete: bool
    ) -> tuple[Setup, dict[str, Book], tuple[str, ...]]:
        """The setup with its final links, every book that could be loaded, and the names of suppressed ones."""
        given: dict[str, Book] = {}
        for path in dict.fromkeys(given_files):
            if path.stem in given:
                raise InputError("another --lorebook has the same name, and a book is known by its name", path)
            given[path.stem] = self._read_given(path)
        named = books_named_by_snapshots(self.chat)
        unlinked = [name for name in named if name not in _linked_names(setup)]
        if unlinked and not links_are_complete:
            setup = replace(setup, global_books=(*setup.global_books, *unlinked))
            self.assumptions.append(f"Snapshots name {listed(map(quoted, unlinked))}; scanned as a global book.")
        elif absent := [name for name in unlinked if name not in given]:
            self.sources.warnings.append(
                f"snapshots name {listed(map(quoted, absent))}, which nothing links to this chat today; "
                "add it with --lorebook to replay it"
            )
        linked = _linked_names(setup)
        suppressed: tuple[str, ...] = ()
        if setup.wraps_content and self.settings.suppresses_other_books() and set(named) <= {setup.chat_book}:
            suppressed = tuple(name for name in linked if name != setup.chat_book)
            speakers = {key: replace(speaker, books=()) for key, speaker in setup.speakers.items()}
            setup = replace(setup, global_books=(), persona_book=None, speakers=speakers)
        added = [name for name in given if name not in linked]
        setup = replace(setup, global_books=(*setup.global_books, *added))
        loaded = self._read_linked([name for name in linked if name not in given]) | given
        return setup, {name: loaded[name] for name in (*linked, *added) if name in loaded}, suppressed

    def _read_given(self, path: Path) -> Book:
        return self.sources.read(path, "any book", lambda warnings: read_any_book(path, warnings))

    def _read_installed(self, name: str) -> Book:
        if self.folder is None:
            raise InputError(f"the lorebook {quoted(name)} was not found")
        path = file_in(self.folder / "worlds", name, ".json")
        return self.sources.read(path, f"book {name}", lambda warnings: read_installed_book(path, name, warnings))

    def _read_linked(self, names: list[str]) -> dict[str, Book]:
        books, failures = {}, {}
        for name in names:
            try:
                books[name] = self._read_installed(name)
            except InputError as error:
                failures[name] = error
        stand_ins = stand_in_books(self.chat, list(failures), self.progress) if failures else {}
        for name, failure in failures.items():
            if name in stand_ins:
                outcome = "its snapshots stand in for it, without secondary keys, cooldown, delay or the disabled flag"
            else:
                outcome = f"going on without the lorebook {quoted(name)}"
            self.sources.warnings.append(f"{failure}; {outcome}")
        return books | stand_ins


def _linked_names(setup: Setup) -> list[str]:
    own = [name for speaker in setup.speakers.values() for name in speaker.books]
    return list(dict.fromkeys(filter(None, [setup.chat_book, setup.persona_book, *own, *setup.global_books])))
