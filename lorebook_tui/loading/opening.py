"""Opens a chat with everything that belongs to it, given only its path."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.book_linker import BookLinker, warn_of_doubling, without_books
from lorebook_tui.loading.books.book_history import note_links, see_again
from lorebook_tui.loading.books.other_copies import OtherCopies
from lorebook_tui.loading.chats.branches import find_branch
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.evidence.companion_files import update_warnings
from lorebook_tui.loading.evidence.gathering import with_evidence
from lorebook_tui.loading.extensions.registry import EXTENSIONS, Interferences
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.files.user_folder import (
    GROUP_CHATS,
    SOLO_CHATS,
    Group,
    exists,
    is_chat_of,
    user_folder_of,
    user_folders_in,
)
from lorebook_tui.loading.install.attachments import with_attached_files
from lorebook_tui.loading.install.install import NO_FOLDER, Install
from lorebook_tui.loading.install.install_links import GLOBAL_OWNER
from lorebook_tui.loading.library import is_chat_file
from lorebook_tui.loading.planning import Planner
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, EntryId, with_old_entries
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import BookStory, FolderStory, Story
from lorebook_tui.models.text import quoted


class Request(NamedTuple):
    # A chat or a book.
    path: Path
    data_dir: Path | None = None
    # Each a FILE, or NAME=FILE.
    lorebooks: tuple[Path, ...] = ()
    sillytavern: Path | None = None
    # The chat will not be followed, so nothing need be noted to make a reload quick.
    is_read_once: bool = False
    # Only what the replies would get now is asked, so records and backups are left alone.
    is_for_now: bool = False


class Opened:
    """A finished value: any thread may read it."""

    def __init__(self, story: Story, install: Install) -> None:
        self.story = story
        self._install = install
        self.sources = install.sources
        self.user_folder = install.folder

    @property
    def install(self) -> Install:
        """A copy for the caller alone, since asking an install reads more files."""
        return self._install.copy()

    def see_books_again(self) -> None:
        """Following a chat counts as seeing its books, for as long as their files stay the same."""
        for path in self.sources.stamps:
            if self.user_folder and path.parent == self.user_folder / "worlds":
                see_again(path)


def open_story(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    """`earlier` is a previous opening of the same request; whatever has not changed is taken from it."""
    if earlier:
        earlier.see_books_again()
    install = install_for(request, earlier)
    story = story_in(install, request, progress, earlier.story if earlier else None)
    if install.folder and not earlier:
        _note_links(story, install)
    return _finished(story, install, None)


def _note_links(story: Story, install: Install) -> None:
    """One chat shows only its own links to its books."""
    setup = story.setup
    for owner, names in (
        (f"the card {quoted(setup.speaker.card_stem)}", setup.speaker.books),
        (f"the chat {quoted(story.chat.path.stem)}", [setup.chat_book]),
        (GLOBAL_OWNER, install.settings.global_books()),
    ):
        for name in set(names).intersection(story.books):
            note_links(install.book_path(name), [owner], are_all=False)


def open_book(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    """The story has no messages, and the request's `path` as its first book. No book of the install is linked."""
    install = install_for(request, earlier)
    if request.path.suffix.lower() == ".jsonl":
        raise InputError("this is a chat, not a lorebook", request.path)
    path, given = request.path, given_books(request, install)
    name = next((name for name, book in given.items() if book.path == path), path.stem)
    try:
        book = install.book(name) if install.holds_book(path) and name == path.stem else install.given_book(path, name)
    except InputError as error:
        if path.absolute().parent.name == "worlds" and (offer := install.offer_of(name)):
            raise InputError(f"{error}. {offer}") from None
        raise
    for other in given.values():
        if other.name != name and other.name not in install.book_names:
            warn_of_doubling(other, book, install.sources.warnings)
    install.sources.warnings += install.links.problems
    install.note_links_to(name)
    story = book_story(install, book, given)
    # That a book on its own has no settings is nothing to warn of.
    return _finished(
        replace(story, warnings=tuple(each for each in story.warnings if each != NO_FOLDER)), install, earlier
    )


def book_story(install: Install, book: Book, others: dict[str, Book]) -> Story:
    # A card that uses the book gives {{char}} a name.
    owner = install.links.card_using(book.name)
    place = (
        install.folder / SOLO_CHATS / owner / book.name if install.folder and owner else book.path or Path(book.name)
    )
    chat = Chat(place, [], {})
    story = replace(
        build_story(chat, None, install, {book.name: book} | others, no_progress, BookStory)[0], title=book.name
    )
    if texts := dict(book.download.card_texts):
        speaker = replace(story.setup.speaker, name=book.download.card_name, texts=texts)
        story = story.with_setups(lambda setup: replace(setup, speaker=speaker))
    return story


def open_folder(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    """The story has no messages, and every book of the user folder that can be read."""
    if not user_folders_in(request.path):
        raise InputError(
            "this is not a SillyTavern user folder: it has no settings.json, worlds or characters; name one file, "
            "or open the folder with no command to see all its cards and books",
            request.path,
        )
    if request.data_dir and request.data_dir.resolve() != request.path.resolve():
        raise InputError("give either a FOLDER or --data-dir, not both")
    install = install_for(request._replace(data_dir=request.path), earlier)
    install.sources.warnings += install.links.problems
    books = {}
    for done, name in enumerate(install.book_names):
        progress("Reading books", done, len(install.book_names))
        try:
            books[name] = install.book(name)
            install.note_links_to(name)
        except InputError as error:
            install.sources.warnings.append(f"{error}; this book was skipped. {install.offer_of(name)}".rstrip(". "))
    chat = Chat(request.path, [], {})
    story = build_story(chat, None, install, books | given_books(request, install), progress, FolderStory)[0]
    return _finished(story, install, earlier)


def open_either(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    is_book = isinstance(earlier.story, BookStory) if earlier else not is_chat_file(request.path)
    return (open_book if is_book else open_story)(request, earlier, progress)


def open_anything(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    return (open_folder if os.path.isdir(request.path) else open_either)(request, earlier, progress)  # noqa: PTH112


def in_place_of(old: Request, new: Path) -> Request:
    """The request for `old`. If only `new` is a book that chats use, `old` is read as its earlier version."""
    own, other = install_for(old), install_for(old._replace(path=new))
    is_used = own.folder is not None and (old.lorebooks or own.links.to(old.path.stem))
    if is_used or not other.holds_book(new):
        return old
    return old._replace(data_dir=other.folder, lorebooks=(*old.lorebooks, Path(f"{new.stem}={old.path}")))


def install_for(request: Request, earlier: Opened | None = None) -> Install:
    return Install(_user_folder(request), Sources(earlier.sources if earlier else None), request.sillytavern)


def story_in(install: Install, request: Request, progress: Progress, earlier: Story | None = None) -> Story:
    chat, group = _read_chat(request, install, earlier.chat if earlier else None, progress)
    story, interferences = build_story(chat, group, install, given_books(request, install), progress)
    if earlier:
        books = {name: with_old_entries(book, earlier.books.get(name)) for name, book in story.books.items()}
        story = replace(story, books=books)
    # A book that the user gives is a what-if.
    is_now = request.is_for_now or (
        request.lorebooks
        and install.folder
        and any(name_and_file(each)[0] in install.book_names for each in request.lorebooks)
    )
    return story.now if is_now else with_evidence(story, install, interferences)


def _finished(story: Story, install: Install, earlier: Opened | None) -> Opened:
    if earlier:
        books = {name: with_old_entries(book, earlier.story.books.get(name)) for name, book in story.books.items()}
        story = replace(story, books=books)
    install.sources.close()
    return Opened(story, install)


def given_books(request: Request, install: Install) -> dict[str, Book]:
    given: dict[str, Book] = {}
    for name, path in map(name_and_file, dict.fromkeys(request.lorebooks)):
        if name in given:
            raise InputError("another --lorebook has the same name, and a book is known by its name", path)
        given[name] = install.given_book(path, name)
    return given


def name_and_file(given: Path) -> tuple[str, Path]:
    """Splits `FILE` or `NAME=FILE`. Either part may hold an equals sign, so the files that exist decide."""
    text = str(given)
    splits = [(text[:at], Path(text[at + 1 :])) for at, sign in enumerate(text) if sign == "=" and at]
    if exists(given) or not splits:
        return given.stem, given
    return next((split for split in splits if exists(split[1])), splits[0])


def build_story(
    chat: Chat,
    group: Group | None,
    install: Install,
    given: dict[str, Book],
    progress: Progress,
    shape: type[Story] = Story,
) -> tuple[Story, Interferences]:
    """The story as the files are today, and what extensions that are not modelled can have done to it."""
    chat = with_attached_files(chat, install)
    planner = Planner(chat, group, install)
    branch = find_branch(chat, install.sources, progress)
    if branch and branch.parent and branch.copied_after and (last := branch.copied_after[-1]):
        parent = with_attached_files(branch.parent, install)
        branch = branch._replace(parent=parent, scans=tuple(s for s in planner.plan(parent) if s.turn <= last))
    upcoming = planner.next_setups()
    group_name = group.name if group else ""
    title = (group_name if chat.is_group else upcoming[0].speaker.name) or chat.path.stem
    story = shape(chat, planner.plan(chat), upcoming[0], {}, title, branch, install.settings_path)
    if not story.has_chat:
        # Only the books that were asked for are scanned.
        story, upcoming = story.with_setups(without_books), []
    linker = BookLinker(chat, install, given, progress)
    linker.survey([*upcoming, *story.setups], install.settings.exists and not planner.setups.speakers.lacks_a_card)
    books = linker.books()
    written: dict[EntryId, int] = {}
    for extension in EXTENSIONS:
        written |= extension.written_during(chat, story.setup.chat_book, books.values())
    of_backups = install.settings_history.warnings if install.settings_history else []
    interferences = Interferences(chat, list(books.values()), install.settings)
    story = story.with_setups(lambda setup: replace(linker.link(setup), written_after=written))
    story = replace(
        interferences.with_effects(story),
        books=books,
        personas=tuple(persona.name for persona in install.settings.personas()),
        other_copies=OtherCopies(install.folder, story.setup.speaker.card_stem, tuple(books)),
        model=install.settings.connection().model,
        not_modelled=interferences.names_in(story.scans),
        warnings=tuple(
            dict.fromkeys((*chat.warnings, *install.sources.warnings, *of_backups, *update_warnings(install)))
        ),
        assumptions=(*planner.assumptions(), *linker.assumptions()),
    )
    return story, interferences


def _user_folder(request: Request) -> Path | None:
    if request.data_dir is None:
        # A deleted book still has its history.
        is_placed = exists(request.path) or request.path.absolute().parent.name == "worlds"
        return user_folder_of(request.path) if is_placed else None
    if not exists(request.data_dir) or not request.data_dir.is_dir():
        raise InputError("no such folder (--data-dir)", request.data_dir)
    return next(iter(user_folders_in(request.data_dir)), request.data_dir)


def _read_chat(
    request: Request, install: Install, previous: Chat | None, progress: Progress
) -> tuple[Chat, Group | None]:
    path, once = request.path, request.is_read_once
    folder, sources = install.folder, install.sources
    parent = path.absolute().parent
    # Away from SillyTavern's folders, only the chat's messages can tell.
    is_placed = parent.name == GROUP_CHATS or parent.parent.name == SOLO_CHATS
    is_group = parent.name == GROUP_CHATS if is_placed else None
    chat = sources.read(
        path,
        "chat",
        lambda _: read_chat(path, is_group=is_group, previous=previous, is_read_once=once, progress=progress),
    )
    if not chat.is_group or folder is None:
        return chat, None
    group = next((group for group in install.groups if any(is_chat_of(path, name) for name in group.chats)), None)
    if group is None:
        sources.warnings.append(f"{path}: no file in {folder / 'groups'} lists this group chat")
        return chat, None
    sources.watch(group.path)
    return (chat if chat.metadata else replace(chat, metadata=group.metadata_of(path.stem))), group


def reopen(request: Request, earlier: Opened, progress: Progress = no_progress) -> Opened:
    """Raises InputError when the earlier opening is the better one to keep."""
    opened = open_either(request, earlier, progress)
    if opened.sources.lost:
        raise opened.sources.lost[0]
    chat, before = opened.story.chat, earlier.story.chat
    if chat.torn_ending not in (None, before.torn_ending):
        raise InputError("the last line is incomplete", request.path)
    # Deleting messages in SillyTavern leaves neither an empty chat nor a new line break at the end.
    is_cut = not chat.messages or (chat.ends_with_newline and not before.ends_with_newline)
    if is_cut and len(chat.messages) < len(before.messages):
        raise InputError("the file is cut short", request.path)
    return opened
