"""Opens a chat with everything that belongs to it, given only its path."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.extensions.memory_books import written_during
from lorebook_tui.loading.books.links import BookLinker
from lorebook_tui.loading.chats.attachments import with_attached_files
from lorebook_tui.loading.chats.branches import find_branch
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.install.user_folder import (
    GROUP_CHATS,
    SOLO_CHATS,
    Group,
    exists,
    is_chat_of,
    user_folder_of,
    user_folders_in,
)
from lorebook_tui.loading.planning import Planner
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book, with_old_entries
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.story import Story


class Request(NamedTuple):
    chat: Path
    data_dir: Path | None = None
    # Each a FILE, or NAME=FILE.
    lorebooks: tuple[Path, ...] = ()
    sillytavern: Path | None = None


class Opened(NamedTuple):
    story: Story
    install: Install

    @property
    def sources(self) -> Sources:
        return self.install.sources

    @property
    def user_folder(self) -> Path | None:
        return self.install.folder


def open_story(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    """`earlier` is a previous opening of the same request; whatever has not changed is taken from it."""
    install = Install(_user_folder(request), Sources(earlier.sources if earlier else None), request.sillytavern)
    chat, group = _read_chat(request.chat, install, earlier, progress)
    story = build_story(chat, group, install, _given_books(request, install), progress)
    if earlier:
        books = {name: with_old_entries(book, earlier.story.books.get(name)) for name, book in story.books.items()}
        story = replace(story, books=books)
    install.sources.close()
    return Opened(story, install)


def build_story(
    chat: Chat, group: Group | None, install: Install, given: dict[str, Book], progress: Progress = no_progress
) -> Story:
    """The chat may be one that is only in memory."""
    chat = with_attached_files(chat, install)
    planner = Planner(chat, group, install)
    branch = find_branch(chat, install.sources, progress)
    if branch and branch.parent and branch.copied_after and (last := branch.copied_after[-1]):
        parent = with_attached_files(branch.parent, install)
        branch = branch._replace(parent=parent, plan=tuple(s for s in planner.plan(parent) if s.turn <= last))
    upcoming = planner.next_setups()
    title = (group.name if group else "" if chat.is_group else upcoming[0].speaker.name) or chat.path.stem
    story = Story(chat, planner.plan(chat), upcoming[0], {}, title, branch, install.settings_path)
    linker = BookLinker(chat, install, given, progress)
    linker.survey([*upcoming, *story.setups], install.settings.exists and not planner.setups.speakers.lacks_a_card)
    books = linker.books()
    written = written_during(chat, story.setup.chat_book, books.values())
    return replace(
        story.with_setups(lambda setup: replace(linker.link(setup), written_after=written)),
        books=books,
        not_modelled=planner.not_modelled(books.values()),
        suppressed_books=linker.suppressed,
        warnings=tuple(dict.fromkeys((*chat.warnings, *install.sources.warnings))),
        assumptions=(*planner.assumptions(), *linker.assumptions()),
    )


def _given_books(request: Request, install: Install) -> dict[str, Book]:
    given: dict[str, Book] = {}
    for path in dict.fromkeys(request.lorebooks):
        if path.stem in given:
            raise InputError("another --lorebook has the same name, and a book is known by its name", path)
        given[path.stem] = install.given_book(path, path.stem)
    return given


def _user_folder(request: Request) -> Path | None:
    if request.data_dir is None:
        return user_folder_of(request.chat) if exists(request.chat) else None
    if not exists(request.data_dir) or not request.data_dir.is_dir():
        raise InputError("no such folder (--data-dir)", request.data_dir)
    return next(iter(user_folders_in(request.data_dir)), request.data_dir)


def _read_chat(path: Path, install: Install, earlier: Opened | None, progress: Progress) -> tuple[Chat, Group | None]:
    folder, sources = install.folder, install.sources
    parent = path.absolute().parent
    is_group = True if parent.name == GROUP_CHATS else False if parent.parent.name == SOLO_CHATS else None
    previous = earlier.story.chat if earlier else None
    chat = sources.read(
        path, "chat", lambda _: read_chat(path, is_group=is_group, previous=previous, progress=progress)
    )
    if not chat.is_group or folder is None:
        return chat, None
    group = next((group for group in install.groups if any(is_chat_of(path, name) for name in group.chats)), None)
    if group is None:
        sources.warnings.append(f"{path}: no file in {folder / 'groups'} lists this group chat")
        return chat, None
    sources.watch(group.path)
    return (chat if chat.metadata else replace(chat, metadata=group.metadata_of(path.stem))), group
