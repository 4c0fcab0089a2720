"""Each key means one thing on every screen, and help lists them."""

import pkgutil
from collections import defaultdict

from builders import DEMO_BOOK
from driving import inspector
from textual.binding import Binding

import lorebook_tui.ui


async def test_help_opens_over_a_dialog_and_closes_with_its_own_key():
    async with inspector(DEMO_BOOK) as ui:
        await ui.press("T", "y", "question_mark")
        assert "Save the script as a text file" in ui.text
        await ui.press("question_mark")
        assert "Take the changes to SillyTavern" in ui.text


def test_a_letter_or_sign_means_one_thing_everywhere():
    labels = defaultdict(set)
    for module in pkgutil.walk_packages(lorebook_tui.ui.__path__, "lorebook_tui.ui."):
        for owner in vars(pkgutil.resolve_name(module.name)).values():
            for binding in getattr(owner, "BINDINGS", ()):
                if isinstance(binding, Binding) and binding.tooltip and binding.action not in ("close", "cancel"):
                    for key in binding.key.split(","):
                        labels[key].add(binding.description.split()[0])
    # What these move through depends on the screen.
    moves = {"enter", "escape", "up", "down", "left", "right", "h", "l", "tab", "shift+tab", "space"}
    assert len(labels) > 40
    assert {key: found for key, found in labels.items() if len(found) > 1 and key not in moves} == {}
