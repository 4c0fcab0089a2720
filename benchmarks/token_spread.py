"""Measures how far an install's tokenizers lie from cl100k, which stands in for one that cannot be read.

usage: python -m benchmarks.token_spread INSTALL FILE...     (lorebooks, cards and chats)
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import kitoken
import toktok

from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.models.errors import InputError

# Shorter texts are covered by a few tokens of slack, not by a ratio.
_SHORTEST = 120


def texts_in(path: Path) -> Iterator[str]:
    try:
        if path.suffix == ".jsonl":
            yield from (message.text for message in read_chat(path).messages)
        else:
            yield from (entry.content for entry in read_any_book(path, []).entries)
    except InputError as error:
        print(f"skipped {error.brief}", file=sys.stderr)


def main(install: str, *files: str) -> None:
    texts = sorted({text + "\n" for file in files for text in texts_in(Path(file)) if len(text.encode()) >= _SHORTEST})
    latin = [text for text in texts if len(text.encode()) < 1.2 * len(text)]
    for script, own in (("Latin", latin), ("other", [text for text in texts if text not in latin])):
        print(f"{len(own)} texts in {script} script: least, median and greatest ratio to cl100k")
        base = toktok.batch_count(own, "cl100k_base", 1)
        for path in sorted(Path(install, "src", "tokenizers").iterdir()) if own else ():
            tokenizer = kitoken.Kitoken.from_file(str(path))
            ratios = [len(tokenizer.encode(text, True)) / count for text, count in zip(own, base, strict=True)]
            print(f"  {path.stem:<13}{min(ratios):.2f} {statistics.median(ratios):.2f} {max(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
