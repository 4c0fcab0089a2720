from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from lorebook_tui.ui.base import key
from lorebook_tui.ui.look import Line, clip
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.text_pane import TextPane

T = TypeVar("T")


def set_title(widget: Widget, title: str) -> None:
    """A plain string would be read as markup."""
    title = clip(title, 120)
    if widget.border_title != Content(title).markup:
        widget.border_title = Content(title)


class Dialog(ModalScreen[T | None]):
    """A titled box over the screen, with its keys at the foot."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape", "close", "Close", "Close", show=True)]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.box = Vertical(classes="dialog")
        set_title(self.box, title)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.body()
        yield KeyBar()

    def action_close(self) -> None:
        self.dismiss(None)


class Reader(Dialog[T]):
    BINDINGS: ClassVar[list[BindingType]] = [key("q,enter,question_mark", "close", "Close", "Close")]

    def __init__(self, title: str, page: list[Line]) -> None:
        super().__init__(title)
        self.pane = TextPane()
        self.pane.page = page

    def body(self) -> ComposeResult:
        yield self.pane
