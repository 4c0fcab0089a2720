"""Sizes past which a file is refused. Each is far above real use; docs/files.md lists them."""

MEGABYTE = 1024 * 1024

LINE_BYTES = 64 * MEGABYTE
# Any file that is read whole: a lorebook, a card, the settings, or a chat that is one JSON document.
FILE_BYTES = 64 * MEGABYTE
# A chat in UTF-16 or UTF-32 is converted in memory.
CONVERTED_CHAT_BYTES = 512 * MEGABYTE
UNPACKED_CARD_BYTES = 32 * MEGABYTE
# Parsed JSON takes many times its size on disk when it is all tiny values. Counted by commas and brackets.
VALUES = 4_000_000
NESTING = 128
ENTRIES_PER_BOOK = 50_000
MESSAGES = 500_000
SWIPES_PER_MESSAGE = 10_000
LINES = 1_000_000
UNREADABLE_LINES = 10_000


def too_large(what: str, limit: int) -> str:
    return f"{what} is larger than the limit of {limit // MEGABYTE} MB"
