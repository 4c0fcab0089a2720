"""How Auto-Recap changes which books a chat scans, and in what form."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lorebook_tui.extensions.auto_recap.wrapper import WRAPPER
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.javascript import is_set
from lorebook_tui.models.story import Assumption, Setup
from lorebook_tui.models.text import listed, quoted


def has_traces(chat: Chat) -> bool:
    return any(key.startswith("auto_recap") for key in chat.metadata) or chat.has_snapshots


def as_auto_recap_runs_it(setup: Setup, settings: SettingsFile, named: list[str]) -> tuple[Setup, dict[str, str]]:
    """The setup, and the books that it suppresses. `named` are the books that snapshots name."""
    setup = replace(setup, wrapper=WRAPPER)
    suppresses = is_set(settings.extension("auto_recap_memory").get("suppress_other_lorebooks", True))
    if not suppresses or not set(named) <= {setup.chat_book}:
        return setup, {}
    cause = "Auto-Recap suppresses every book but the chat's own"
    suppressed = {name: cause for name in setup.book_names if name != setup.chat_book}
    speaker, persona = replace(setup.speaker, books=()), setup.persona._replace(book="")
    return replace(setup, global_books=(), persona=persona, speaker=speaker), suppressed


def auto_recap_assumptions(suppressed: Collection[str]) -> Iterator[Assumption]:
    text = "Auto-Recap was running, so each entry's content is scanned and counted inside its tag."
    if suppressed:
        text += f" It suppressed {listed(map(quoted, suppressed))}."
    yield Assumption(text, "A reply's recorded snapshot shows whether it was running then.")
