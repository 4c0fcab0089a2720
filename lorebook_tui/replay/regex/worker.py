"""Runs regular expressions, in this process or as a child process that can be cut off.

regress holds the GIL and has no timeout. The child arms `faulthandler`'s watchdog, which needs no GIL, so it ends
itself when time is up, even if its parent is already gone. This file is run as a script and imports nothing of ours.
"""

import faulthandler
import functools
import marshal
import sys

import regress

# UTF-8 offsets of the whole match, then of each group asked for; None for a group that took no part.
Spans = list[tuple[int, int] | None]


@functools.lru_cache(maxsize=4096)
def compiled(source: str, flags: str) -> regress.Regex:
    return regress.Regex(source, flags)


def find(source: str, flags: str, text: str, every: bool, groups: tuple[int | str, ...]) -> list[Spans]:
    regex = compiled(source, flags)
    matches = (regex.find_iter(text) or []) if every else filter(None, [regex.find(text)])
    found = []
    for match in matches:
        slices = [match.group(group) if isinstance(group, int) else match.named_group(group) for group in groups]
        found.append([part and (part.start, part.stop) for part in (match.range(), *slices)])
    return found


def serve() -> None:
    while True:
        try:
            seconds, request = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer = find(*request)
        faulthandler.cancel_dump_traceback_later()
        marshal.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
