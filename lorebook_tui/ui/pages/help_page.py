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
    ("●  ≈", "The scan was recorded; it is only estimated. Others are replayed by the rules"),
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


def help_page(screen: Screen[Any], intro: str, symbols: Sequence[tuple[str, str]]) -> list[Line]:
    page: list[Line] = [[(intro, "")], []] if intro else []
    for meaning, bindings in described_bindings(screen).items():
        keys = " ".join(dict.fromkeys(map(screen.app.get_key_display, bindings)))
        page.append([(f"{keys:<13} ", "bold key"), (meaning, "")])
    if symbols:
        page += [[], [("Symbols", "bold")]]
        page += [[(fit(symbol, 14) if meaning else symbol, "pin"), (meaning, "")] for symbol, meaning in symbols]
    return page
