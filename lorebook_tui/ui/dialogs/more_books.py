"""Adds another book to the open chat or book, or takes it out again."""

from itertools import groupby
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from lorebook_tui.analysis.views.more_books import BookOffer, books_to_offer, is_taken, switching
from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import quoted
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.dialog import Dialog
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.widgets.choice_list import Choice, ChoiceList, tick_box


class MoreBooksDialog(Dialog[None]):
    HELP = "An added book is scanned as a global one, and only here. No file of SillyTavern's is changed."
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "switch", "Add or take out", "Add this book, or take it out", show=True, priority=True),
        key("up", "move(-1)", "Book", "The book above", show=True, key_display="↑↓"),
        key("down", "move(1)", "Down", "The book below"),
    ]

    def __init__(self, live: LiveStory) -> None:
        assert live.opened
        super().__init__("More books")
        self._live, self._offers = live, books_to_offer(live.opened, live.request)
        self._input = Input(placeholder="Type to filter", compact=True)
        self._list: ChoiceList[BookOffer] = ChoiceList()
        self._list.can_focus = False
        self.fit_around(self._list, 1)

    def body(self) -> ComposeResult:
        yield from (self._input, self._list)

    def on_mount(self) -> None:
        self._show()

    def on_input_changed(self) -> None:
        self._show()

    def _show(self) -> None:
        rows: list[Choice[BookOffer]] = []
        shown = (each for each in self._offers if self._input.value.casefold() in each.path.name.casefold())
        for missing, offers in groupby(shown, lambda offer: offer.in_place_of):
            heading = f"In place of {quoted(missing, 40)}, which is missing" if missing else "Add to the books in use"
            rows.append(([(heading, "bold key")], None))
            for offer in offers:
                box = tick_box(is_taken(self._live.request, offer))
                rows.append(([box, (offer.path.name, "bold")], offer))
        self._list.show(rows or [([("There is no such book in this folder.", "dim")], None)])

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def on_row_list_chosen(self) -> None:
        self.action_switch()

    def action_switch(self) -> None:
        if offer := self._list.selected:
            try:
                if not is_taken(self._live.request, offer):
                    read_any_book(offer.path, [])
            except InputError as error:
                host_of(self).tell(error.brief, is_error=True)
                return
            self._live.request = switching(self._live.request, offer)
            self._live.reload()
            self.dismiss(None)
