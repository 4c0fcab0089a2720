"""The help: every key of a screen, made from its bindings, and what the symbols mean."""

from collections.abc import Sequence
from typing import Any

from textual.binding import Binding
from textual.screen import Screen

from lorebook_tui.analysis.views.auto_recap import COUNTDOWN
from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import keys_of
from lorebook_tui.ui.look import MARK, PIN, SCENE_ICON, STRATEGY_ICONS, fit

STRATEGIES = ("  ".join(f"{icon} {name}" for name, icon in STRATEGY_ICONS.items()), "")
CHAT_SYMBOLS = (
    STRATEGIES,
    (f"{PIN} 2/4 msg", "Sticky: 2 of 4 messages left. An exchange is 2."),
    ("+  -", "New in this reply; just left"),
    ("4 2? 1ø", "Beside a reply: 4 entries are active, 2 more are uncertain, and 1 is not inserted"),
    ("●  ≈", "The scan was recorded; it is only estimated. The others are worked out from the files"),
    (MARK, "The model, persona or settings changed, or a book was saved"),
    ("2/3  ⊘", "Chosen swipe; hidden message"),
    ("~", "An approximate count of tokens"),
    (f"{PIN} 3/4 gen", f"{COUNTDOWN.title}: 3 of 4 generations left"),
    (f"!  {SCENE_ICON}", f"With {COUNTDOWN.owner}: its list differs from what was sent; end of a scene"),
)


def described_bindings(screen: Screen[Any]) -> dict[str, list[Binding]]:
    """A screen's actions, each once with all of its keys."""
    by_meaning: dict[str, list[Binding]] = {}
    for active in keys_of(screen):
        by_meaning.setdefault(active.binding.tooltip, []).append(active.binding)
    return by_meaning


def _key_line(screen: Screen[Any], bindings: list[Binding]) -> Line:
    keys = " ".join(dict.fromkeys(map(screen.app.get_key_display, bindings)))
    return [(f"{keys:<13} ", "bold key"), (bindings[0].tooltip, "")]


def everyday_help(screen: Screen[Any], actions: Sequence[str]) -> list[Line]:
    by_action = {bindings[0].action: bindings for bindings in described_bindings(screen).values()}
    keys = [_key_line(screen, by_action[action]) for action in actions if action in by_action]
    return [*keys, [], [("The arrows move, Esc goes back and q quits. Tab shows every key and symbol.", "dim")]]


def help_page(screen: Screen[Any], intro: str, symbols: Sequence[tuple[str, str]]) -> list[Line]:
    page: list[Line] = [[(intro, "")], []] if intro else []
    page += [_key_line(screen, bindings) for bindings in described_bindings(screen).values()]
    if symbols:
        page += [[], [("Symbols", "bold")]]
        page += [[(fit(symbol, 14) if meaning else symbol, "pin"), (meaning, "")] for symbol, meaning in symbols]
    return page
