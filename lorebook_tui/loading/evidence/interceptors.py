"""Finds the installed extensions that can change the history before the scan, in ways that no table of ours names."""

from lorebook_tui.loading.evidence.companion_files import COMPANIONS_INTERCEPTOR
from lorebook_tui.loading.extensions.long_chats import MessageLimit
from lorebook_tui.loading.extensions.registry import EXTENSIONS
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.story import Story


def unknown_interceptors(story: Story, install: Install) -> tuple[str, ...]:
    """A manifest that cannot be read may be of such an extension too."""
    if not story.chat.turns:
        return ()
    known = {COMPANIONS_INTERCEPTOR, *(extension.interceptor for extension in EXTENSIONS)}
    # It leaves no trace of its own, so it may have been on once although the settings that we have say otherwise.
    if not install.settings_history and not story.setup.scan.message_limit:
        known.remove(MessageLimit.interceptor)
    every_settings = {scan.settings or install.settings for scan in story.scans}
    return tuple(
        manifest.name
        for manifest in install.manifests
        if manifest.interceptor not in known
        and any(f"third-party/{manifest.folder}" not in each.disabled_extensions for each in every_settings)
    )
