"""The reader's keys."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from lorebook_tui.analysis.display.message_view import folds_with
from lorebook_tui.analysis.display.search import TextHit, Where, search_from, search_spelling
from lorebook_tui.models.chat import Message, Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.text import Line, quoted
from lorebook_tui.ui.base import host_of, key
from lorebook_tui.ui.dialogs.prompts import Prompt, message_prompt
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import PIN, clip, first_that_fit, width_of
from lorebook_tui.ui.widgets.key_bar import KeyBar
from lorebook_tui.ui.widgets.lines import Lines
from lorebook_tui.ui.widgets.story_text import Bookmark, Spot, StoryText


class Leaving(NamedTuple):
    """The message at which the reader was left."""

    turn: Turn
    # The user has gone to look at its lore, and Esc is to bring them back.
    comes_back: bool


class ReaderScreen(Screen[Leaving | None]):
    HELP = (
        "The whole chat, as SillyTavern shows it. The bar on the left marks the message that the keys act on. "
        "A word that fired an entry is underlined, and Enter shows that reply's lore."
    )
    SYMBOLS: ClassVar[Sequence[tuple[str, str]]] = (
        ("+  -", "These entries came in with this reply; these left"),
        (f"{PIN} 2/4", "Sticky holds it, with 2 of 4 messages left"),
        ("?", "It may have been active"),
        ("▸  ▾", "A fold that is closed; one that is open"),
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "Back", "Clear the search, or go back", show=True),
        key("full_stop", "step(1)", "Step", "To the next message", show=True),
        key("comma", "step(-1)", "Step back", "To the previous message"),
        key("slash", "find", "Search", "Find words in the chat", show=True),
        key("enter", "lore", "Lore", "See this reply's entries; Esc comes back here", show=True),
        key("o", "fold", "Read more", "Open or close this message's reasoning and details", show=True),
        key("right,l", "swipe(1)", "Swipe", "Next swipe", show=True, key_display="←→"),
        key("left,h", "swipe(-1)", "Swipe back", "Previous swipe"),
        key("X", "switch_text", "As stored", "Switch between the text as shown and as the scan read it", show=True),
        key("m", "switch_marks", "Mark lore", "Turn the marks of the lore off or on", show=True),
        key("n", "find_again(1)", "Next match", "Next search match"),
        key("N", "find_again(-1)", "Last match", "Previous search match"),
        key("colon,number_sign", "jump", "Go to", "Go to a message number"),
    ]

    def __init__(self, live: LiveStory, bookmark: Bookmark) -> None:
        super().__init__()
        self._live, self._bookmark = live, bookmark
        self.text = StoryText(live.chat_display, live.inspection, bookmark)
        self._header = Lines(self._draw_header, 1, "header")
        self.text.when_moved = self._moved
        self._last_hit: Spot | None = None
        self._offered: tuple[bool, ...] = ()

    def compose(self) -> ComposeResult:
        yield from (self._header, self.text, KeyBar())

    def on_mount(self) -> None:
        self._live.updated.subscribe(self, lambda _: self.text.show(self._live.chat_display, self._live.inspection))

    @property
    def _current(self) -> Message | None:
        return next(iter(self.text.chat_display.chat.messages[self._bookmark.current :][:1]), None)

    def _moved(self) -> None:
        self._header.redraw()
        # The footer is slow to draw, and seldom changes.
        if (offered := tuple(self.check_action(action, ()) for action in ("swipe", "fold"))) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        message = self._current
        if message is None:
            return action == "back"
        if action == "swipe":
            return len(message.swipes) > 1
        return action != "fold" or self.text.message_with_folds is not None

    def _draw_header(self, width: int) -> list[Line]:
        story, bookmark, message = self._live.story, self._bookmark, self._current
        where = f"#{message.number} of {len(story.chat.messages) - 1:,}" if story and message else "no messages"
        parts: list[Line] = [
            [(clip(story.title if story else "", 24), "bold")],
            [("as stored", "bold warn")] if bookmark.shows_stored else [],
            [(f"finding {quoted(bookmark.search, 20)} (n)", "key")] if bookmark.search else [],
            [("what-if", "whatif")] if self._live.changes else [],
            [(clip(story.chat.path.stem if story else "", 44), "dim")],
        ]
        line = first_that_fit(parts, width - len(where) - 2)
        return [[*line, (where.rjust(width - width_of(line)), "")]]

    def _leave(self, *, comes_back: bool) -> None:
        self.dismiss(Leaving(self.text.turn_of(self._bookmark.current), comes_back) if self._current else None)

    def action_back(self) -> None:
        if self._bookmark.search:
            self._bookmark.search = ""
            self.text.redraw()
        else:
            self._leave(comes_back=False)

    def action_lore(self) -> None:
        self._leave(comes_back=True)

    def action_step(self, direction: int) -> None:
        is_inside = direction < 0 and self._bookmark.top > Spot(self._bookmark.current)
        self.text.go_to(self._bookmark.current + (0 if is_inside else direction))

    def action_jump(self) -> None:
        self.app.push_screen(message_prompt(self.text.chat_display.chat, self.text.go_to))

    def action_swipe(self, direction: int) -> None:
        number, swipe = self.text.turn_of(self._bookmark.current)
        if self._current and 0 <= swipe + direction < len(self._current.swipes):
            self._bookmark.swipes[number] = swipe + direction
            self.text.redraw_current()

    def action_fold(self) -> None:
        number = self._bookmark.current = self.text.message_with_folds or 0
        folds = {fold for each in self.text.all_paragraphs(number) for fold in each.folds}
        is_all_open = folds <= self._bookmark.open_folds.get(number, set())
        self._bookmark.open_folds[number] = set() if is_all_open else folds
        self.text.redraw_current()

    def action_switch_text(self) -> None:
        self._bookmark.shows_stored = not self._bookmark.shows_stored
        self.text.go_to(self._bookmark.current)
        self.text.redraw()

    def action_switch_marks(self) -> None:
        self._bookmark.shows_lore = not self._bookmark.shows_lore
        self.text.redraw()

    def action_find(self) -> None:
        def accept(text: str) -> None:
            before, self._bookmark.search, self._last_hit = self._bookmark.search, search_spelling(text), None
            try:
                if text:
                    self._find(1, include_start=True)
            except InputError:
                self._bookmark.search = before
                raise
            self.text.redraw()

        self.app.push_screen(Prompt("Search", "Then n and N go to the next and previous.", accept))

    def action_find_again(self, direction: int) -> None:
        try:
            if self._bookmark.search:
                self._find(direction, include_start=False)
        except InputError as error:
            host_of(self).tell(str(error))

    def _find(self, direction: int, *, include_start: bool) -> None:
        last, number = self._last_hit, self._bookmark.current
        if last and last.message == number:
            further = [each for each in self.text.hits_in(number) if each != last and (each > last) == (direction > 0)]
            if further:
                self._reveal(further[0 if direction > 0 else -1])
                return
        hit = search_from(self.text.chat_display, number, self._bookmark.search, direction, include_start=include_start)
        if hit is None:
            raise InputError(f"No message has {quoted(self._bookmark.search)}.")
        self.show_hit(hit, direction)

    def show_hit(self, hit: TextHit, direction: int = 1) -> None:
        """Opens the swipe and the folds that the words are in, or else turns to the stored text."""
        bookmark, number = self._bookmark, hit.turn.message
        bookmark.swipes[number], bookmark.shows_stored = hit.turn.swipe, hit.where == Where.STORED
        bookmark.open_folds.setdefault(number, set()).update(
            folds_with(self.text.all_paragraphs(number), bookmark.search)
        )
        self.text.redraw()
        self._reveal((self.text.hits_in(number) or [Spot(number)])[0 if direction > 0 else -1])
        if hit.where == Where.STORED:
            host_of(self).tell("SillyTavern does not show these words, so this is the stored text. X switches back.")

    def _reveal(self, spot: Spot) -> None:
        self._last_hit = spot
        self.text.reveal(spot)
