"""Which book a card linked at the time of a reply."""

import re
from functools import cached_property
from typing import NamedTuple

from lorebook_tui.loading.books.card_links import Sighting, sightings_in
from lorebook_tui.loading.books.cards import Card
from lorebook_tui.loading.files.dates import day_of, parse_date
from lorebook_tui.loading.files.sources import modified_at
from lorebook_tui.loading.files.user_folder import SOLO_CHATS, children
from lorebook_tui.loading.install.backups import is_same_in_some_zone
from lorebook_tui.loading.install.install import Install
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.planned_scan import StandIn, Unknown
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import quoted

_TIME_IN_NAME = re.compile(r"\d{4}-\d\d?-\d\d? ?@\d\d?h ?\d\d?m ?\d\d?s ?(?:\d{1,3}ms)?")
# SillyTavern saves the card this close to the start of a new chat.
_STARTING_SECONDS = 3


class LinkThen(NamedTuple):
    book: str
    stand_in: StandIn | None = None


class CardLink:
    """One card's link to its book, over time."""

    def __init__(self, stem: str, card: Card, chat: Chat, install: Install, sightings: list[Sighting]) -> None:
        self._stem, self.today = stem, card.book
        self._saved_at = modified_at(install.card_path(stem)) or 0
        self._earlier = [each for each in sightings if each.since != self._saved_at]
        self._chat, self._install = chat, install

    @property
    def earlier_books(self) -> list[str]:
        return [each.book for each in self._earlier if each.book and each.book != self.today]

    def at(self, moment: float) -> LinkThen:
        if moment >= self._saved_at:
            return LinkThen(self.today)
        begun = [each for each in self._earlier if each.since <= moment]
        if begun and moment <= begun[-1].seen_at:
            return LinkThen(begun[-1].book)
        likeliest = next(iter(begun[-1:] or self._earlier), None)
        book = likeliest.book if likeliest else self.today
        if book == self.today and (not book or self._was_saved_by_a_new_chat):
            return LinkThen(book)
        return LinkThen(book, self._stand_in)

    @cached_property
    def _stand_in(self) -> StandIn:
        sentence = (
            f"The card {quoted(self._stem)} was saved on {day_of(self._saved_at)}, "
            "and which book it linked at this reply is not known."
        )
        return StandIn(Unknown.CARD_LINK, sentence, self._stem)

    @cached_property
    def _was_saved_by_a_new_chat(self) -> bool:
        """A chat's name has its start in the browser's time zone, and its first message may have it too."""
        started = parse_date(self._chat.messages[0].swipes[0].date) if self._chat.messages else None
        if started and abs(started - self._saved_at) <= _STARTING_SECONDS:
            return True
        chats = children(self._install.folder / SOLO_CHATS / self._stem) if self._install.folder else []
        named = (parse_date(found[0]) for path in chats if (found := _TIME_IN_NAME.search(path.stem)))
        return any(time and is_same_in_some_zone(time, self._saved_at, _STARTING_SECONDS) for time in named)


def card_links_of(story: Story, install: Install) -> dict[str, CardLink]:
    """The links of the chat's speakers, by their cards' file names."""
    if install.folder is None or install.settings.is_sample:
        return {}
    stems = dict.fromkeys(setup.speaker.card_stem for setup in story.setups)
    cards = {stem: card for stem in stems if (card := install.card(stem))}
    install.note_card_links(cards)
    sightings = sightings_in(install.folder)
    return {stem: CardLink(stem, card, story.chat, install, sightings.get(stem, [])) for stem, card in cards.items()}
