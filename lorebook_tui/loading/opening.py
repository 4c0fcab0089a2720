"""Opens a chat with everything that belongs to it, given only its path."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.books.links import BookLinker
from lorebook_tui.loading.chats.branches import find_branch
from lorebook_tui.loading.chats.chat_file import read_chat
from lorebook_tui.loading.files.json_text import as_object, read_object
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.settings_file import SettingsFile, outlets_in
from lorebook_tui.loading.install.speakers import SpeakerFinder
from lorebook_tui.loading.install.user_folder import (
    GROUP_CHATS,
    SOLO_CHATS,
    Group,
    exists,
    is_chat_of,
    read_groups,
    user_folder_of,
    user_folders_in,
)
from lorebook_tui.models.chat import Chat
from lorebook_tui.models.entry import Book
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import stringify, to_text
from lorebook_tui.models.progress import Progress, no_progress
from lorebook_tui.models.settings import TrackerSettings
from lorebook_tui.models.story import Setup, Story
from lorebook_tui.models.text import quoted

_WITHOUT_SETTINGS = "using a fresh install's scan settings, with no token budget"


class Request(NamedTuple):
    chat: Path
    data_dir: Path | None = None
    lorebooks: tuple[Path, ...] = ()


class Opened(NamedTuple):
    story: Story
    sources: Sources
    user_folder: Path | None


def open_story(request: Request, earlier: Opened | None = None, progress: Progress = no_progress) -> Opened:
    """`earlier` is a previous opening of the same request; whatever has not changed is taken from it."""
    sources = Sources(earlier.sources if earlier else None)
    folder = _user_folder(request)
    chat, group = _read_chat(request.chat, folder, sources, earlier, progress)
    settings = _read_settings(folder, sources)
    finder = SpeakerFinder(chat, group, folder, settings, sources)
    assumptions: list[str] = []
    setup = _setup(chat, group, finder, settings, assumptions)
    linker = BookLinker(chat, folder, settings, sources, assumptions, progress)
    setup, books, suppressed = linker.link(setup, request.lorebooks, settings.exists and not finder.lacks_a_card)
    if earlier:
        books = {name: _keep_unedited(book, earlier.story.books.get(name)) for name, book in books.items()}
    speaker = next(iter(setup.speakers.values()), None)
    story = Story(
        chat=chat,
        setup=setup,
        books=books,
        title=(group.name if group else speaker.name if speaker and not chat.is_group else "") or chat.path.stem,
        branch=find_branch(chat, sources, progress),
        settings_path=folder / "settings.json" if folder and settings.exists else None,
        suppressed_books=suppressed,
        outlets=settings.outlets | finder.outlets | outlets_in(chat.metadata),
        warnings=tuple(dict.fromkeys((*chat.warnings, *sources.warnings))),
        assumptions=tuple(assumptions),
    )
    sources.close()
    return Opened(story, sources, folder)


def _user_folder(request: Request) -> Path | None:
    if request.data_dir is None:
        return user_folder_of(request.chat) if exists(request.chat) else None
    if not exists(request.data_dir) or not request.data_dir.is_dir():
        raise InputError("no such folder (--data-dir)", request.data_dir)
    return next(iter(user_folders_in(request.data_dir)), request.data_dir)


def _read_chat(
    path: Path, folder: Path | None, sources: Sources, earlier: Opened | None, progress: Progress
) -> tuple[Chat, Group | None]:
    parent = path.absolute().parent
    is_group = True if parent.name == GROUP_CHATS else False if parent.parent.name == SOLO_CHATS else None
    previous = earlier.story.chat if earlier else None
    chat = sources.read(
        path, "chat", lambda _: read_chat(path, is_group=is_group, previous=previous, progress=progress)
    )
    if not chat.is_group or folder is None:
        return chat, None
    groups = read_groups(folder, sources.warnings)
    group = next((group for group in groups if any(is_chat_of(path, name) for name in group.chats)), None)
    if group is None:
        sources.warnings.append(f"{path}: no file in {folder / 'groups'} lists this group chat")
        return chat, None
    sources.watch(group.path)
    return (chat if chat.metadata else replace(chat, metadata=group.metadata_of(path.stem))), group


def _read_settings(folder: Path | None, sources: Sources) -> SettingsFile:
    if folder is None:
        sources.warnings.append(f"no settings.json was found near the chat (see --data-dir); {_WITHOUT_SETTINGS}")
        return SettingsFile(None)
    path = folder / "settings.json"
    try:
        return sources.read(path, "settings", lambda warnings: SettingsFile(read_object(path, warnings)))
    except InputError as error:
        sources.warnings.append(f"{error}; {_WITHOUT_SETTINGS}")
        return SettingsFile(None)


def _setup(
    chat: Chat, group: Group | None, finder: SpeakerFinder, settings: SettingsFile, assumptions: list[str]
) -> Setup:
    connected_to = (group.id if group else "") if chat.is_group else finder.solo_card_file
    persona = settings.persona(to_text(chat.metadata.get("persona")), connected_to)
    speakers = finder.speakers(persona.description)
    signed = next((message.name for message in reversed(chat.messages) if message.is_user), "")
    if persona.name and signed and signed != persona.name:
        assumptions.append(
            f"The persona is {quoted(persona.name)}, as the settings say, though the chat is signed "
            f"{quoted(signed)}. To change {{{{user}}}}, use --set user=NAME."
        )
    if group and group.joins_cards:
        assumptions.append("This group joins its members' cards; only the speaker's own card fields were scanned.")
    if settings.may_lower_context():
        assumptions.append("This API can lower the context size at run time, and the token budget with it.")
    if chat.has_trackers and not settings.has_tracker_settings():
        assumptions.append("The settings say nothing of zTracker, so its default of one injected tracker is used.")
    names = {speaker.card_stem: speaker.name for speaker in speakers.values()}
    stems = [member.removesuffix(".png") for member in group.members] if group else list(names)
    return Setup(
        scan=settings.scan(),
        tokenizer=settings.tokenizer(),
        user_name=persona.name or signed or "User",
        speakers=speakers,
        global_books=settings.global_books(),
        chat_book=to_text(chat.metadata.get("world_info")) or None,
        persona_book=persona.book or None,
        note=settings.authors_note(chat.metadata),
        # Settings outlive an uninstalled extension, so each applies only to a chat with its traces.
        trackers=settings.trackers(chat.has_modular_trackers) if chat.has_trackers else TrackerSettings(),
        wraps_content=chat.has_recap_traces,
        group_members=tuple(names.get(stem, stem) for stem in stems),
        variables={
            name: value if isinstance(value, str) else stringify(value)
            for name, value in as_object(chat.metadata.get("variables")).items()
        },
    )


def _keep_unedited(book: Book, before: Book | None) -> Book:
    """The replay knows an unchanged entry by its identity."""
    if before is None or before is book:
        return book
    old = {entry.uid: entry for entry in before.entries}
    entries = []
    for entry in book.entries:
        twin = old.pop(entry.uid, None)
        entries.append(twin if twin and list(twin.fields.items()) == list(entry.fields.items()) else entry)
    return replace(book, entries=tuple(entries))
