"""The help: every key of a screen, made from its bindings, and what the symbols mean."""

from typing import Any

from textual.binding import Binding
from textual.screen import Screen

from lorebook_tui.analysis.views.rule_sets import COUNTDOWN
from lorebook_tui.ui.base import keys_of
from lorebook_tui.ui.look import PIN, SCENE_ICON, STRATEGY_ICONS, Line, fit

SYMBOLS = (
    ("  ".join(f"{icon} {name}" for name, icon in STRATEGY_ICONS.items()), ""),
    (f"{PIN} 2/4 msg", "SillyTavern's sticky: 2 of 4 messages left. An exchange is 2."),
    (f"{PIN} 3/4 gen", f"{COUNTDOWN.title}: 3 of 4 generations left"),
    ("+  -", "New in this snapshot; just left"),
    ("!", "Recorded but not sent, or the reverse"),
    (f"4 {PIN}2", "In the list: 4 active entries, 2 of them sticky"),
    ("3?", "In the list: 3 uncertain entries"),
    (f"2/3  ⊘  {SCENE_ICON}", "Chosen swipe; hidden message; end of a scene"),
)


def described_bindings(screen: Screen[Any]) -> dict[str, list[Binding]]:
    """Each action once with all of its keys."""
    by_meaning: dict[str, list[Binding]] = {}
    for active in keys_of(screen):
        by_meaning.setdefault(active.binding.tooltip, []).append(active.binding)
    return by_meaning


def help_page(screen: Screen[Any], intro: str, with_symbols: bool) -> list[Line]:
    page: list[Line] = [[(intro, "")], []] if intro else []
    for meaning, bindings in described_bindings(screen).items():
        keys = " ".join(dict.fromkeys(map(screen.app.get_key_display, bindings)))
        page.append([(fit(keys, 14), "bold key"), (meaning, "")])
    if with_symbols:
        page += [[], [("Symbols", "bold")]]
        page += [[(fit(symbol, 14) if meaning else symbol, "pin"), (meaning, "")] for symbol, meaning in SYMBOLS]
    return page
