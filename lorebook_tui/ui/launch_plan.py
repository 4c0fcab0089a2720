from dataclasses import dataclass, field
from pathlib import Path

from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.loading.library import ChatFile
from lorebook_tui.loading.opening import Opened, Request
from lorebook_tui.loading.preloading import Preloader
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import EntryId

# The demo opens on a reply with a constant, a key that hit, recursion and a near miss. The entry is held by Sticky.
DEMO_START = Turn(8, 0), EntryId("Saltmarsh", 1)


@dataclass
class LaunchPlan:
    """What the command line hands to the inspector."""

    preferences: Preferences
    data_dir: Path | None = None
    lorebooks: tuple[Path, ...] = ()
    # As given to --set.
    changes: tuple[str, ...] = ()
    ascii_only: bool = False
    is_demo: bool = False
    sillytavern: Path | None = None
    # A chat or a book, opened already or on its way,
    chat: Path | None = None
    opened: Opened | Preloader | None = None
    # perhaps with the reply and the entry to start at,
    start: tuple[Turn, EntryId] | None = None
    # and a folder to browse. There is at least one of the two.
    folder: Path | None = None
    chats: list[ChatFile] = field(default_factory=list)

    def request(self, chat: Path) -> Request:
        return Request(chat, self.data_dir, self.lorebooks, self.sillytavern)
