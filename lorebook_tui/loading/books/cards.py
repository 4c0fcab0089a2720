"""Character cards: JSON, PNG and .charx."""

import base64
import binascii
import io
import struct
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import as_object, dig, objects, parse_document, read_file
from lorebook_tui.loading.files.user_folder import exists, file_in
from lorebook_tui.models.entry import split_directives
from lorebook_tui.models.errors import InputError, NotABookError, located
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import number_or, to_text, trim
from lorebook_tui.models.preset import InChat, role_of

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CARD_CHUNKS = (b"ccv3", b"chara", b"naidata")
_PNG_ENDING = 1024
_ZIP_ENDING = b"PK\x05\x06"


def read_container(path: Path, warnings: list[str] | None = None) -> Any:
    """The JSON in a file, unpacked first if the file is a PNG or a .charx archive."""
    data = read_file(path)
    if data.startswith(_PNG_SIGNATURE) and path.suffix.lower() != ".charx":
        data = _unpack_png(data, path)
    elif _ZIP_ENDING in data[-66_000:]:
        data = _unpack_charx(data, path)
    return parse_document(data, path, warnings, may_quote=True)


def card_data(card: Any) -> dict[str, Any]:
    """V2 and V3 cards keep their fields under `data`; V1 cards keep them at the top."""
    top = as_object(card)
    return as_object(top.get("data")) or top


def _unpack_png(data: bytes, path: Path) -> bytes:
    found: dict[bytes, bytes] = {}
    offset = len(_PNG_SIGNATURE)
    while offset + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, offset)
        if kind == b"IEND" or not kind.isalpha():
            break
        if kind == b"tEXt":
            keyword, _, text = data[offset + 8 : offset + 8 + length].partition(b"\0")
            if keyword.lower() in _CARD_CHUNKS:
                found.setdefault(keyword.lower(), text)
        offset += length + 12
    encoded = next((found[name] for name in _CARD_CHUNKS if name in found), None)
    if encoded is None and b"IEND" not in data[-_PNG_ENDING:]:
        raise InputError("this PNG is cut short, and its card is missing", path)
    if encoded is None:
        raise NotABookError("this PNG holds no character card or lorebook", path)
    if len(encoded) * 3 // 4 > limits.UNPACKED_CARD_BYTES:
        raise InputError(limits.too_large("the unpacked card", limits.UNPACKED_CARD_BYTES), path)
    try:
        return base64.b64decode(encoded + b"==")
    except binascii.Error:
        raise InputError("the card in this PNG is damaged (not Base64)", path) from None


def _unpack_charx(data: bytes, path: Path) -> bytes:
    # Imported here: it is slow to load, and few cards need it.
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # Only these two methods are unpacked in bounded steps.
            if archive.getinfo("card.json").compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("card.json is packed with a method other than Deflate", path)
            with archive.open("card.json") as member:
                unpacked = member.read(limits.UNPACKED_CARD_BYTES + 1)
    except KeyError:
        raise NotABookError("this archive holds no card.json", path) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError) as error:
        raise InputError(f"the archive is damaged ({error})", path) from None
    if len(unpacked) > limits.UNPACKED_CARD_BYTES:
        raise InputError(limits.too_large("the unpacked card", limits.UNPACKED_CARD_BYTES), path)
    return unpacked


class Card(NamedTuple):
    name: str
    book: str
    # Keyed by the names in EXTRA_SOURCES, and by what we call the other fields.
    texts: dict[str, str]
    # Regex scripts, as stored.
    scripts: Any
    # The keys and content of each entry of its embedded lorebook.
    embedded: frozenset[tuple[tuple[str, ...], str]]
    # Where its character's note goes.
    note_place: InChat


def texts_of_card(card: dict[str, Any]) -> dict[str, str]:
    stored = {
        "card description": card.get("description"),
        "card personality": card.get("personality"),
        "character's note": dig(card, "extensions", "depth_prompt", "prompt"),
        "scenario": card.get("scenario"),
        "creator notes": card.get("creator_notes"),
        "example dialogue": card.get("mes_example"),
        "first message": card.get("first_mes"),
        "main prompt": card.get("system_prompt"),
        "post-history instructions": card.get("post_history_instructions"),
        "alternate greetings": "\n".join(texts(card.get("alternate_greetings"))),
        "card version": card.get("character_version"),
    }
    return {source: trim(to_text(text)) for source, text in stored.items()}


def read_card(path: Path, warnings: list[str]) -> Card:
    """A card in `characters/`."""
    card = dict(card_data(read_container(path, warnings)))
    embedded = dig(card.pop("character_book", None), "entries")
    linked = to_text(dig(card, "extensions", "world"))
    if embedded and not (linked and exists(file_in(path.parent.parent / "worlds", linked, ".json"))):
        cause = (
            "the card's embedded lorebook is not linked to a book in worlds, so SillyTavern never scans it; "
            "import it there (Import Card Lore), or try it here with --lorebook"
        )
        warnings.append(located(cause, path))
    own = frozenset(
        (texts(entry.get("keys")), trim(split_directives(to_text(entry.get("content")))[1]))
        for entry in objects(embedded)
    )
    scripts = dig(card, "extensions", "regex_scripts")
    note = as_object(dig(card, "extensions", "depth_prompt"))
    note_place = InChat(int(number_or(note.get("depth"), 4)), role_of(note.get("role")))
    return Card(to_text(card.get("name")), linked, texts_of_card(card), scripts, own, note_place)
