"""Opens the inspector. Textual is imported only once the arguments have proved sound."""

import os
import sys
from pathlib import Path

import typer

from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.cli.options import SharedFlags
from lorebook_tui.cli.output import can_show_unicode, progress_line
from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.loading.files.sources import size_of
from lorebook_tui.loading.library import list_files
from lorebook_tui.loading.opening import Opened, open_either
from lorebook_tui.loading.preloading import Preloader
from lorebook_tui.models.errors import InputError
from lorebook_tui.ui.launch_plan import DEMO_START, LaunchPlan

# A smaller chat is read before the screen opens, which is then drawn once, and never just to show a refusal.
LARGE_CHAT_BYTES = 32 * 1024 * 1024
_HOW_TO_BEGIN = """\
There are no SillyTavern chats in this folder. To begin:

  lorebook-tui --demo                     look around a sample chat
  lorebook-tui path/to/SillyTavern        browse all your chats
  lorebook-tui path/to/chat.jsonl         open one chat
  lorebook-tui path/to/book.json          open one lorebook
  lorebook-tui --help                     list the commands"""


def demo_chat() -> Path:
    package = Path(__file__).resolve().parent.parent
    # A wheel carries the sample inside the package; a clone has it beside the package.
    folder = package / "demo" if (package / "demo").is_dir() else package.parent / "sample_chats"
    return folder / "saltmarsh" / "chats" / "Mira" / "storm.jsonl"


def preferences_path() -> Path:
    return Path(os.environ.get("LOREBOOK_TUI_CONFIG") or typer.get_app_dir("lorebook-tui")) / "preferences.json"


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def show(plan: LaunchPlan) -> None:
    from lorebook_tui.ui.app import run_inspector

    run_inspector(plan)


def launch(flags: SharedFlags, path: Path | None, *, is_demo: bool, ascii_only: bool) -> None:
    if is_demo and path:
        raise InputError("give either PATH or --demo, not both")
    path, lorebooks = demo_chat() if is_demo else path, tuple(flags.lorebooks or ())
    ascii_only = ascii_only or not can_show_unicode()
    plan = LaunchPlan(
        Preferences(preferences_path()), flags.data_dir, lorebooks, tuple(flags.changes or ()), ascii_only, is_demo
    )
    plan.sillytavern = flags.sillytavern
    if path is not None and not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        is_large = has_terminal() and size_of(path) > LARGE_CHAT_BYTES and path.suffix == ".jsonl"
        plan.chat, plan.opened = path, Preloader(plan.request(path)) if is_large else _open_now(plan, path)
        if is_demo:
            plan.start = DEMO_START
            _find_chats(plan, path.parents[3])
    elif not _find_chats(plan, path):
        print(_HOW_TO_BEGIN)
        return
    if not has_terminal():
        raise InputError("the inspector needs a terminal; in a script, use a command such as replay or export")
    show(plan)


def _open_now(plan: LaunchPlan, chat: Path) -> Opened:
    with progress_line() as progress:
        opened = open_either(plan.request(chat), progress=progress)
    parse_changes(plan.changes, opened.story)
    return opened


def _find_chats(plan: LaunchPlan, given: Path | None) -> bool:
    # The current folder may be a whole home folder, so it is searched less deeply.
    places = [(given, 3)] if given else [(plan.data_dir or Path.cwd(), 2), (plan.preferences.last_folder, 3)]
    for folder, levels in places:
        chats = list_files(folder, levels) if folder else []
        # Nearly any folder has pictures and JSON, so those alone count only in one that the user has named.
        if folder and chats and (folder == places[-1][0] or not all(file.is_download for file in chats)):
            plan.folder, plan.chats = folder, chats
            return True
    if given:
        raise InputError(
            "no chats here, and no cards or books; give a SillyTavern folder, a user folder, a chat or a book", given
        )
    return False
