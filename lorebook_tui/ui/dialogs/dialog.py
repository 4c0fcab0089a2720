from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.signal import Signal
from textual.widget import Widget

from lorebook_tui.models.text import Line
from lorebook_tui.ui.base import key
from lorebook_tui.ui.look import clip
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.scroller import Scroller
from lorebook_tui.ui.widgets.text_pane import TextPane

T = TypeVar("T")
_TALLEST = 36


def set_title(widget: Widget, title: str) -> None:
    """A plain string would be read as markup."""
    title = clip(title, 120)
    if widget.border_title != Content(title).markup:
        widget.border_title = Content(title)


class Dialog(ModalScreen[T | None]):
    """A titled box over the screen, with its keys at the foot."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "close", "Close", "Close", show=True),
        # The app's own keys do not reach a dialog.
        key("question_mark,f1", "app.help", "Help", "This help"),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.box = Vertical(classes="dialog")
        set_title(self.box, title)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def fit_around(self, content: Scroller, other_rows: int = 0) -> None:
        """From now on the box is as tall as it needs to be."""

        def resize(rows: int) -> None:
            if content.row_width:
                self.box.styles.height = min(max(rows, 1) + other_rows + 2, _TALLEST)

        content.when_filled = resize

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.body()
        yield KeyBar()

    def action_close(self) -> None:
        self.dismiss(None)


class PageDialog(Dialog[T]):
    BINDINGS: ClassVar[list[BindingType]] = [key("q,enter", "close", "Close", "Close")]

    def __init__(self, title: str, page: list[Line]) -> None:
        super().__init__(title)
        self.pane = TextPane()
        self.pane.page = page
        self.fit_around(self.pane)

    def body(self) -> ComposeResult:
        yield self.pane


class HelpDialog(PageDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark,f1", "close", "Close", "Close"),
        key("tab,space", "show_all", "Every key", "Every key and symbol of this screen", show=True, priority=True),
    ]

    def __init__(self, everyday: list[Line], in_full: list[Line]) -> None:
        """A screen with few keys has no page of `everyday` ones."""
        super().__init__("Help", everyday or in_full)
        self._still_to_show = in_full if everyday else []

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "show_all" or bool(self._still_to_show)

    def action_show_all(self) -> None:
        self.pane.show(self._still_to_show)
        self._still_to_show = []
        self.refresh_bindings()


class FollowingDialog(PageDialog[None]):
    """Draws its title and page again whenever the signal says that the files have changed."""

    def __init__(self, changed: Signal[None], draw: Callable[[], tuple[str, list[Line]]]) -> None:
        super().__init__(*draw())
        self._changed = changed
        self._draw = draw

    def on_mount(self) -> None:
        self._changed.subscribe(self, lambda _: self._show())

    def _show(self) -> None:
        title, page = self._draw()
        set_title(self.box, title)
        self.pane.show(page, keep_place=True)


class EntryDialog(FollowingDialog):
    """The keys that the explanation names work here too."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "pass_on('a')", "Try it", "Try the change that the explanation names"),
        key("Y", "share", "Share", "Copy this answer without the chat's words, to ask for help", show=True),
        key("s", "pass_on('s')", "Suggest", "I wanted this entry in, or out: suggest changes", show=True),
    ]

    async def action_share(self) -> None:
        await self.app.screen_stack[-2].run_action("share")

    def action_pass_on(self, pressed: str) -> None:
        self.dismiss(None)
        self.app.simulate_key(pressed)
