"""Searches every chat of a folder as the browser does, or only parses their lines. It prints its peak memory."""

import sys
from pathlib import Path

import orjson

from benchmarks.memory_probe import peak_megabytes
from lorebook_tui.analysis.display.folder_search import Searcher
from lorebook_tui.garbage_collection import collect_garbage_rarely
from lorebook_tui.loading.library import list_chats
from lorebook_tui.models.progress import no_progress

if __name__ == "__main__":
    collect_garbage_rarely()
    searcher = Searcher()
    for chat in list_chats(Path(sys.argv[1])):
        if sys.argv[2:]:
            searcher.search(chat, tuple(sys.argv[2:]), no_progress)
        else:
            with chat.path.open("rb") as lines:
                for line in lines:
                    orjson.loads(line)
    print(peak_megabytes())
