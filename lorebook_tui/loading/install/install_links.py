"""Everything in a user folder that links a book, and the chats that each link reaches."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.loading.books.cards import Card
from lorebook_tui.loading.files import limits
from lorebook_tui.loading.files.json_text import NotJsonError, as_object, dig, open_file, parse, to_utf8
from lorebook_tui.loading.files.user_folder import GROUP_CHATS, SOLO_CHATS, Group, children, is_same_name
from lorebook_tui.loading.install.settings_file import SettingsFile
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import to_text
from lorebook_tui.models.text import quoted

GLOBAL_OWNER = "Active World(s) for all chats"
_LONGEST_HEADER = 4 * limits.MEGABYTE


class Link(NamedTuple):
    book: str
    # As in "the card "Mira"".
    owner: str
    # The chats that it can reach; None for all.
    chats: tuple[Path, ...] | None
    # False for the extra books of a card that is gone.
    is_live: bool = True
    # The file's name, if a card is the owner.
    card: str = ""


class InstallLinks:
    def __init__(
        self, folder: Path | None, settings: SettingsFile, groups: list[Group], card_stems: list[str],
        read_card: Callable[[str], Card | None],
    ) -> None:  # fmt: skip
        self._folder = folder
        self._settings = settings
        self._groups = groups
        self.cards = {stem: card for stem in card_stems if (card := read_card(stem))}
        self._card_stems = set(card_stems)
        # Of cards that cannot be read, whose links are not known.
        self.problems: list[str] = []

    @cached_property
    def every_chat(self) -> list[Path]:
        if self._folder is None:
            return []
        folders = [*children(self._folder / SOLO_CHATS), self._folder / GROUP_CHATS]
        return [path for folder in folders for path in children(folder) if path.suffix == ".jsonl"]

    @cached_property
    def every_link(self) -> list[Link]:
        settings = self._settings
        links = [Link(name, GLOBAL_OWNER, None) for name in settings.global_books()]
        links += [Link(persona.book, f"the persona {quoted(persona.name)}", None) for persona in settings.personas()]
        by_card: dict[str, list[Path]] = {}
        group_of = {chat: group for group in self._groups for chat in group.chats}
        for path in self.every_chat:
            group = group_of.get(path.stem) if path.parent.name == GROUP_CHATS else None
            for member in group.members if group else (path.parent.name,):
                by_card.setdefault(member.removesuffix(".png"), []).append(path)
            metadata = _metadata_of(path) or (group.metadata_of(path.stem) if group else {})
            links.append(Link(to_text(metadata.get("world_info")), f"the chat {quoted(path.stem)}", (path,)))
        own = [(stem, card.book) for stem, card in self.cards.items()]
        own += [(stem, book) for stem, books in settings.extra_books_by_card.items() for book in books]
        for stem, book in own:
            chats = tuple(by_card.get(stem, ()))
            links.append(Link(book, f"the card {quoted(stem)}", chats, stem in self._card_stems, stem))
        return [link for link in dict.fromkeys(links) if link.book]

    def to(self, book: str) -> list[Link]:
        spellings = {name for name in {link.book for link in self.every_link} if is_same_name(name, book)}
        return [link for link in self.every_link if link.book in spellings]

    def owners_of(self, book: str) -> list[str]:
        return [link.owner for link in self.to(book) if link.is_live]

    def is_used(self, book: str) -> bool:
        return any(link.is_live for link in self.to(book))

    @property
    def used_books(self) -> list[str]:
        """The names that live links give, whether those books exist or not."""
        return [link.book for link in self.every_link if link.is_live]

    def card_using(self, book: str) -> str | None:
        using = (stem for stem, card in self.cards.items() if book in (card.book, *self._settings.extra_books(stem)))
        return next(using, None)

    def chats_reached_by(self, book: str) -> list[Path]:
        reached = [link.chats for link in self.to(book)]
        return self.every_chat if None in reached else sorted({path for chats in reached for path in chats or ()})

    def by_their_books(self, chats: Iterable[Path]) -> list[Path]:
        """Sorts chats with the same books side by side, so that a book is prepared once for all of them."""
        books: dict[Path, list[str]] = {}
        for link in self.every_link:
            for chat in link.chats or ():
                books.setdefault(chat, []).append(link.book)
        return sorted(chats, key=lambda chat: (books.get(chat, []), chat))


def _metadata_of(chat: Path) -> dict[str, Any]:
    """A chat's metadata, from its first line alone. A chat that cannot be read is reported when it is replayed."""
    try:
        with open_file(chat) as file:
            return as_object(
                dig(parse(to_utf8(file.readline(_LONGEST_HEADER) + file.read(1)).partition(b"\n")[0]), "chat_metadata")
            )
    except (InputError, NotJsonError, OSError):
        return {}
