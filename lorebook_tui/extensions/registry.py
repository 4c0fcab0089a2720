"""Every extension that lorebook-tui knows."""

from lorebook_tui.extensions.auto_recap.extension import AutoRecap
from lorebook_tui.extensions.memory_books import MemoryBooks
from lorebook_tui.extensions.unmodelled import UNMODELLED
from lorebook_tui.extensions.ztracker.settings import ZTracker

EXTENSIONS = (AutoRecap(), ZTracker(), MemoryBooks(), *UNMODELLED)
