"""The companion's own folder, and the files in which it keeps what scans read."""

import os
import re
import shutil
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.book_linker import without_books
from lorebook_tui.loading.books.book_history import Version
from lorebook_tui.loading.files.json_text import as_object, objects, parse_document, read_file, read_object, to_utf8
from lorebook_tui.loading.files.sources import modified_at
from lorebook_tui.loading.files.user_folder import children, exists
from lorebook_tui.loading.files.writing import write_atomically
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.manifests import extension_folders
from lorebook_tui.loading.install.settings_file import scan_settings_in
from lorebook_tui.loading.install.tokenizers import program_folder
from lorebook_tui.models.errors import InputError, describe_os_error
from lorebook_tui.models.evidence import checksum
from lorebook_tui.models.javascript import to_number, to_text
from lorebook_tui.models.planned_scan import AUTHORS_NOTE, CARD_NOTE, INJECT, PERSONA, SUMMARY, InjectedText
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.text import listed, quoted

_OURS = Path(__file__).parents[2] / "companion"
_OWN_NAME = "lorebook-tui"
COMPANIONS_INTERCEPTOR = "lorebookTuiBeforeScan"
_STORED = re.compile(r"(?:scan|book-[0-9a-f]{8})-([0-9a-f]{8})")
# By how SillyTavern's key for an injected text starts.
_SOURCES = {
    "2_floating": AUTHORS_NOTE,
    "DEPTH_PROMPT": CARD_NOTE,
    "PERSONA": PERSONA,
    "1_memory": SUMMARY,
    "script_inject": INJECT,
}


def folder_in(user_folder: Path) -> Path:
    return user_folder / "extensions" / _OWN_NAME


class Companion(NamedTuple):
    folder: Path
    version: str

    @property
    def is_outdated(self) -> bool:
        ours = _companion_in(_OURS)
        assert ours
        return [*map(int, re.findall("[0-9]{1,9}", self.version))] < [*map(int, ours.version.split("."))]


def _companion_in(folder: Path) -> Companion | None:
    try:
        manifest = read_object(folder / "manifest.json")
    except InputError:
        return None
    return Companion(folder, to_text(manifest.get("version"))) if manifest.get("author") == _OWN_NAME else None


def installed_companion(user_folder: Path, program: Path | None = None) -> Companion | None:
    """The one that SillyTavern loads: the user's own, or else one that is installed for all users."""
    places = extension_folders(user_folder, program_folder(user_folder, program))
    return next(filter(None, (_companion_in(place / _OWN_NAME) for place in places)), None)


def update_warnings(install: Install) -> list[str]:
    companion = install.folder and installed_companion(install.folder, install.program)
    if not (companion and companion.is_outdated):
        return []
    return [f"{companion.folder}: this companion is older than ours; update it with C, or with companion install"]


def _our_folder(user_folder: Path) -> Path:
    folder = folder_in(user_folder)
    is_ours = not folder.is_symlink() and (_companion_in(folder) or (folder.is_dir() and not children(folder)))
    if os.path.lexists(folder) and not is_ours:
        raise InputError("this is not our companion, so it is left as it is", folder)
    return folder


def _our_files() -> list[Path]:
    """The manifest comes first, so that a folder that was left half written is known for ours."""
    return [_OURS / "manifest.json", *sorted(_OURS.glob("*.js"))]


def install_companion(user_folder: Path) -> Path:
    folder = _our_folder(user_folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in _our_files():
            # Never through a link, to wherever that leads.
            if (folder / source.name).is_symlink():
                (folder / source.name).unlink()
            write_atomically(folder / source.name, read_file(source))
    except OSError as error:
        raise InputError(f"cannot write here: {describe_os_error(error)}", folder) from error
    return folder


def remove_companion(user_folder: Path, program: Path | None = None) -> Path:
    folder = _our_folder(user_folder)
    if not exists(folder):
        if for_all := installed_companion(user_folder, program):
            raise InputError("this copy is installed for all users; remove it in Manage extensions", for_all.folder)
        raise InputError("the companion is not installed here", user_folder)
    names = {path.name for path in _our_files()}
    if others := [quoted(path.name) for path in children(folder) if path.name not in names]:
        raise InputError(f"{listed(others, 3)} is not ours; move it out first", folder)
    try:
        shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"cannot remove it: {describe_os_error(error)}", folder) from error
    return folder


def stored_file(install: Install, name: Any) -> tuple[Path, dict[str, Any]]:
    """`name` comes from a record, so only one of our own form is looked for. Raises InputError."""
    found = _STORED.fullmatch(to_text(name))
    if found is None or install.folder is None:
        raise InputError("the file that a record names cannot be looked for")
    path = install.folder / "user" / "files" / f"{_OWN_NAME}-{found[0]}.json"

    def read(warnings: list[str]) -> dict[str, Any]:
        data = to_utf8(read_file(path))
        if f"{zlib.crc32(data):08x}" != found[1]:
            raise InputError("this file is damaged", path)
        return as_object(parse_document(data, path))

    return path, install.sources.read(path, "stored", read)


def companions_versions(user_folder: Path, book: str) -> list[Version]:
    """The companion writes a file again after each load of the page, so its time is when it was last seen."""
    start = f"{_OWN_NAME}-book-{checksum(book)}-"
    files = ((path, modified_at(path)) for path in children(user_folder / "user/files") if path.name.startswith(start))
    return [Version(path, seen_at, seen_at, is_companions=True) for path, seen_at in files if seen_at]


def injected_in(inputs: dict[str, Any]) -> tuple[InjectedText, ...]:
    def source(key: str) -> str:
        return next(
            (name for start, name in _SOURCES.items() if key.startswith(start)), "text that an extension injected"
        )

    return tuple(
        InjectedText(to_text(each.get("text")), source(to_text(each.get("key"))), not each.get("filtered"))
        for each in objects(inputs.get("injected"))
    )


def as_recorded_in(inputs: dict[str, Any], setup: Setup) -> Setup:
    def linked(role: str) -> tuple[str, ...]:
        return tuple(
            to_text(book.get("name")) for book in objects(inputs.get("books")) if book.get("role") == role + "Lore"
        )

    scan = scan_settings_in(as_object(inputs.get("settings")), "", setup.scan)
    room = to_number(inputs.get("context"))
    scan = scan if room is None else replace(scan, context=int(room) + scan.response_length)
    # CFG and Horde lower the context after the companion has been told it.
    budget = to_number(inputs.get("budget"))
    if budget and scan.budget and budget != scan.token_budget:
        scan = replace(scan, context=round(budget * 100 / scan.budget) + scan.response_length)
        scan = scan if scan.token_budget == budget else replace(scan, budget_cap=int(budget))
    recorded = replace(
        setup,
        scan=scan,
        global_books=linked("global"),
        chat_book=next(iter(linked("chat")), ""),
        persona=setup.persona._replace(book=next(iter(linked("persona")), "")),
        speaker=replace(setup.speaker, books=linked("character")),
    )
    # An extension that suppresses all but the chat's own book does so after the companion has seen them.
    is_suppressed = setup.wrapper and setup.book_names in ([], [setup.chat_book])
    return replace(without_books(recorded), chat_book=recorded.chat_book) if is_suppressed else recorded
