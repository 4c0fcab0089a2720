"""The tag that Auto-Recap puts around an entry's content before SillyTavern scans it."""

import re

from lorebook_tui.models.entry import Entry, split_directives, to_uid
from lorebook_tui.models.javascript import to_text, trim
from lorebook_tui.models.snapshot import Recorded, recorded_id
from lorebook_tui.models.story import Wrapper

_OPENING, _CLOSING = "<setting_lore", "</setting_lore>"
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"})
_LINE_END = re.compile(r"\r\n?")


def wrap(entry: Entry) -> str:
    content = trim(_LINE_END.sub("\n", entry.content))
    if not content or _is_wrapped(content):
        return entry.content
    attributes = {
        "name": trim(entry.comment) or "Unnamed Entry",
        "uid": entry.uid,
        "world": entry.book,
        **{name: entry.fields.get(name) for name in ("position", "order", "depth", "role")},
        "keys": "|".join(entry.keys) if entry.keys else None,
    }
    spelled = "".join(
        f' {name}="{to_text(value).translate(_XML_ESCAPES)}"' for name, value in attributes.items() if value is not None
    )
    return f"{_OPENING}{spelled}>\n{content}\n{_CLOSING}"


def unwrap(content: str) -> str:
    if not _is_wrapped(content):
        return content
    return content.partition(">")[2].removesuffix(_CLOSING).removeprefix("\n").removesuffix("\n")


def comparable(content: str) -> str:
    """Content as it reads whether or not it has been through the wrapper."""
    return trim(unwrap(trim(content.replace("\r\n", "\n").replace("\r", "\n"))))


def _is_wrapped(content: str) -> bool:
    return content.startswith(_OPENING) and content.endswith(_CLOSING)


WRAPPER = Wrapper("Auto-Recap", wrap)


def recorded_entry(recorded: Recorded) -> Entry:
    """A snapshot's copy of an entry, with the content as its author wrote it."""
    book, uid = recorded_id(recorded)
    content = unwrap(split_directives(to_text(recorded.get("content")))[1])
    return Entry(book, to_uid(recorded.get("uid"), uid), {**recorded, "content": content})
