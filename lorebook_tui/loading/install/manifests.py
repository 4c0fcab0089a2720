"""The extensions that are installed, by their manifests."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.files.json_text import read_object
from lorebook_tui.loading.files.user_folder import children, exists
from lorebook_tui.models.errors import InputError, located
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.text import one_line


class Manifest(NamedTuple):
    folder: str
    name: str
    # The function that it runs on the history before each scan. It is None if the manifest cannot be read.
    interceptor: str | None


def extension_folders(user_folder: Path | None, program: Path | None) -> list[Path]:
    """Where extensions are installed: for this user, and then for all users."""
    for_all = program and program / "public" / "scripts" / "extensions" / "third-party"
    return [place for place in (user_folder and user_folder / "extensions", for_all) if place]


def read_manifests(places: Iterable[Path], warnings: list[str]) -> list[Manifest]:
    found: dict[str, Manifest] = {}
    for path in (folder / "manifest.json" for place in places for folder in children(place)):
        if path.parent.name not in found and exists(path):
            found[path.parent.name] = _read(path, warnings)
    return list(found.values())


def _read(path: Path, warnings: list[str]) -> Manifest:
    folder = path.parent.name
    try:
        stored = read_object(path)
    except InputError as error:
        warnings.append(f"{error}; it is not known whether this extension changes the history")
        return Manifest(folder, one_line(folder, 60), None)
    interceptor = stored.get("generate_interceptor") or ""
    if not isinstance(interceptor, str):
        warnings.append(located("generate_interceptor is not a name, so what the extension does is not known", path))
        interceptor = None
    return Manifest(folder, one_line(to_text(stored.get("display_name")) or folder, 60), interceptor)
