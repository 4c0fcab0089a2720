"""Case folding. Bytes are many times quicker to put in lower case than text is, and mostly that is enough."""

from lorebook_tui.models.javascript import utf8

_ASCII = bytes(range(128))


def fold(text: str) -> tuple[bytes, bool]:
    """The text case-folded, in UTF-8; and whether that is known to be its lower case too."""
    encoded = utf8(text)
    others = encoded.translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if others == others.casefold() == others.lower():
        return encoded.lower(), True
    return utf8(text.casefold()), False
