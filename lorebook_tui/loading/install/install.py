"""One user's SillyTavern files: settings, cards, groups and books. It needs no chat, and reads each file once.

It reads lazily, so it belongs to one thread: see `Opened.install`.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from lorebook_tui.loading.books.book_history import last_copy_of, note_links, noted_links, remember
from lorebook_tui.loading.books.card_links import remember_card_links
from lorebook_tui.loading.books.cards import Card, read_card
from lorebook_tui.loading.books.lorebooks import read_any_book, read_installed_book
from lorebook_tui.loading.files.dates import day_of
from lorebook_tui.loading.files.json_text import read_object
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.files.user_folder import Group, children, exists, file_in, read_groups
from lorebook_tui.loading.install.backups import SettingsHistory
from lorebook_tui.loading.install.install_links import InstallLinks
from lorebook_tui.loading.install.manifests import Manifest, extension_folders, read_manifests
from lorebook_tui.loading.install.settings_file import SettingsFile, outlets_in, settings_of
from lorebook_tui.loading.install.tokenizers import program_folder
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import quoted

_WITHOUT_SETTINGS = "using a fresh install's scan settings, with no token budget"
NO_FOLDER = f"no settings.json was found nearby (see --data-dir); {_WITHOUT_SETTINGS}"


OFFER = "We kept a copy"
_WITHOUT_CARD = "going on without this card's book and fields"


def _read_settings(path: Path, warnings: list[str]) -> SettingsFile:
    stored = read_object(path, warnings)
    return settings_of(stored, outlets_in(stored.get("extension_settings")))


class Install:
    def __init__(self, folder: Path | None, sources: Sources, program: Path | None = None) -> None:
        """`folder` is the user folder; without one, the answers are those of a fresh install."""
        self.folder = folder
        self.sources = sources
        self._named_program = program
        self.program = program_folder(folder, program)

    @cached_property
    def settings(self) -> SettingsFile:
        if self.folder is None:
            self.sources.warnings.append(NO_FOLDER)
            return SettingsFile(None)
        try:
            path = self.folder / "settings.json"
            return self.sources.read(path, "settings", partial(_read_settings, path))
        except InputError as error:
            self.sources.warnings.append(f"{error}; {_WITHOUT_SETTINGS}")
            return SettingsFile(None)

    def has_extension(self, folders: Sequence[str], settings_keys: Sequence[str]) -> bool:
        """Whether an extension is there and switched on. With no folder of extensions at hand, its settings decide."""
        if any(f"third-party/{name}" in self.settings.disabled_extensions for name in folders):
            return False
        if any(exists(place / name) for place in extension_folders(self.folder, self.program) for name in folders):
            return True
        # Settings outlive an uninstalled extension.
        return not self._shows_all_extensions and any(map(self.settings.has_section_of, settings_keys))

    @property
    def _shows_all_extensions(self) -> bool:
        return any(map(exists, extension_folders(None, self.program)))

    @cached_property
    def manifests(self) -> list[Manifest]:
        return read_manifests(extension_folders(self.folder, self.program), self.sources.warnings)

    def lacks_interceptor(self, interceptor: str) -> bool:
        """Whether the extension with this `generate_interceptor` is surely not installed."""
        return self._shows_all_extensions and all(
            each.interceptor not in (interceptor, None) for each in self.manifests
        )

    def copy(self) -> "Install":
        """A copy that starts from what this install has read. What it reads next is its own."""
        twin = Install(self.folder, self.sources.copy(), self._named_program)
        if "links" in vars(self):
            twin.links = self.links
        return twin

    @cached_property
    def settings_history(self) -> SettingsHistory | None:
        """The earlier copies of the settings, or None if there are none."""
        history = SettingsHistory(self.folder, self.settings) if self.folder and self.settings.exists else None
        return history if history and history.copies else None

    @property
    def settings_path(self) -> Path | None:
        return self.folder / "settings.json" if self.folder and self.settings.exists else None

    @cached_property
    def groups(self) -> list[Group]:
        return read_groups(self.folder, self.sources.warnings) if self.folder else []

    @cached_property
    def card_stems(self) -> list[str]:
        return self._stems("characters", ".png")

    def _stems(self, folder: str, suffix: str) -> list[str]:
        return [path.stem for path in children(self.folder / folder) if path.suffix == suffix] if self.folder else []

    @cached_property
    def book_names(self) -> list[str]:
        return self._stems("worlds", ".json")

    def holds_book(self, path: Path) -> bool:
        if self.folder is None or path.suffix != ".json" or not exists(path):
            return False
        is_in_worlds = os.path.realpath(path.parent) == os.path.realpath(self.folder / "worlds")
        return is_in_worlds and exists(self.book_path(path.stem))

    @cached_property
    def links(self) -> InstallLinks:
        # With sources of its own: other cards' troubles are no warning of this one's, and are not followed.
        quiet = Install(self.folder, Sources(), self._named_program)
        links = InstallLinks(self.folder, self.settings, self.groups, self.card_stems, quiet.card)
        self.note_card_links(links.cards)
        links.problems = [warning for warning in quiet.sources.warnings if warning.endswith(_WITHOUT_CARD)]
        return links

    def card(self, stem: str) -> Card | None:
        """The card of this name. It is None, with a warning, if the card cannot be read."""
        if self.folder is None or not stem:
            return None
        path = self.card_path(stem)
        try:
            return self.sources.read(path, "card", lambda warnings: read_card(path, warnings))
        except InputError as error:
            self.sources.warnings.append(f"{error}; {_WITHOUT_CARD}")
            return None

    def card_path(self, stem: str) -> Path:
        """Where a card of this name is, or would be."""
        return file_in((self.folder or Path()) / "characters", stem, ".png")

    def book(self, name: str) -> Book:
        if self.folder is None:
            raise InputError(f"the lorebook {quoted(name)} was not found")
        path = self.book_path(name)
        if name in self.book_names and not exists(path):
            raise InputError(
                "SillyTavern cannot open a book with such a character in its name; rename it",
                path.with_name(f"{name}.json"),
            )
        keep = None if self.settings.is_sample else remember
        try:
            return self.sources.read(path, f"book {name}", partial(read_installed_book, path, name, keep=keep))
        except InputError:
            if keep:
                keep(path, None, [])
            raise

    def book_path(self, name: str) -> Path:
        """Where a book of this name is, or would be."""
        return file_in((self.folder or Path()) / "worlds", name, ".json")

    def offer_of(self, name: str) -> str:
        """A sentence on how to get back a book that is gone or damaged. It is empty if we have no copy."""
        path = self.book_path(name)
        copy = self.folder and last_copy_of(path)
        if not copy:
            return ""
        return f"{OFFER} on {day_of(copy.seen_at)}: restore it with V, or with the command patch --restore last"

    def note_links_to(self, name: str) -> None:
        if self.folder and name in self.book_names and not self.settings.is_sample and not self.links.problems:
            note_links(self.book_path(name), self.links.owners_of(name), are_all=True)

    def note_card_links(self, cards: Mapping[str, Card]) -> None:
        if self.folder and not self.settings.is_sample:
            links = {stem: (self.card_path(stem), card.book) for stem, card in cards.items()}
            remember_card_links(self.folder, links)

    def lost_links_to(self, name: str) -> list[str]:
        """What linked a book when we last saw it, and does so no longer."""
        present = self.links.owners_of(name)
        return [owner for owner in noted_links(self.book_path(name)) if owner not in present]

    def given_book(self, path: Path, name: str) -> Book:
        """A book that the user named, wherever it lies."""
        return self.sources.read(path, f"any book {name}", lambda warnings: read_any_book(path, warnings, name))
