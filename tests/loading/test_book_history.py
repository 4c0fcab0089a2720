"""Our history of books: what it knows of each reply, and the way back."""

import json
import os
import random
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from builders import entry, reply, user, user_folder, write, write_book, write_chat

from lorebook_tui.analysis.inspection import inspect
from lorebook_tui.analysis.views.versions import KeptBook
from lorebook_tui.loading.books import book_history
from lorebook_tui.loading.books.book_history import deleted_books
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.library import list_books, read_file_details
from lorebook_tui.loading.opening import Request, open_story
from lorebook_tui.models.progress import no_progress


def pause():
    """Longer than a tick of any system's file clock."""
    time.sleep(0.025)


class Life:
    """A book and its chat, with the truth of each reply. Version N of the book sends only the uid N."""

    def __init__(self, root):
        self.root, self.messages, self.truth, self.versions = root, [], [], 0
        self.chat = user_folder(root / "user", [entry(0, constant=True)], [])
        self.book, self.copies, self.opened = root / "user" / "worlds" / "Harbor.json", [], None

    def _next_version(self):
        self.versions += 1
        return {"entries": {str(self.versions): entry(self.versions, constant=True)}}

    def save(self):
        write(self.root / "new.json", self._next_version()).replace(self.book)

    def save_back(self):
        """As an edit is undone in SillyTavern: old content, at a new time."""
        if self.copies:
            write(self.root / "new.json", self.copies[-1].read_bytes()).replace(self.book)

    def back_up(self):
        if self.book.exists():
            self.copies.append(Path(shutil.copy2(self.book, self.root / f"copy {time.time_ns()}.json")))

    def write_patched_copy(self):
        path, data = self.root / f"copy {time.time_ns()}.json", json.dumps(self._next_version()).encode()
        self.copies.append(write_users_file(str(path), data, Install(None, Sources()), force=False, is_book=True))

    def restore(self):
        if self.copies:
            self.copies.pop().replace(self.book)

    def delete(self):
        self.book.unlink(missing_ok=True)

    def open(self):
        self.opened = open_story(Request(self.chat))

    def play(self):
        started = datetime.now(UTC).isoformat().replace("+00:00", "Z")
        self.messages += [user("On."), reply(gen_started=started)]
        self.truth.append(
            [int(uid) for uid in json.loads(self.book.read_bytes())["entries"]] if self.book.exists() else []
        )
        write_chat(self.chat, self.messages, world_info="Harbor")

    def follow(self):
        self.open()
        pause()
        self.play()
        pause()
        self.opened = open_story(Request(self.chat), self.opened)

    def live(self, *steps):
        """Gives each reply's basis, and fails if one is wrong without being an estimate."""
        for step in ("open", *steps, "open"):
            pause()
            getattr(self, step)()
        inspection = inspect(self.opened.story)
        bases = [inspection.bases.of(each) for each in inspection.generations]
        for generation, basis, truth in zip(inspection.generations, bases, self.truth, strict=True):
            assert basis == "estimated" or [each.uid for each in generation.active] == truth, steps
        return bases


STEPS = ["save", "save_back", "back_up", "write_patched_copy", "restore", "delete", "open", "follow", "play", "play"]


@pytest.mark.parametrize("seed", range(16))
def test_in_a_random_life_no_wrong_answer_is_certain(tmp_path, history, seed):
    steps = random.Random(seed).choices(STEPS, k=16)
    if not book_history.SHOWS_ARRIVAL:
        # There, a file that is put back with its own time shows only against a version that we saw meanwhile.
        steps = [each for step in steps for each in (("open", step) if step == "restore" else (step,))]
    bases = iter(Life(tmp_path).live(*steps))
    assert all(next(bases) == "replayed" or step == "play" for step in steps if step in ("play", "follow"))


@pytest.mark.parametrize("seed", range(4))
def test_an_untouched_books_replies_are_never_estimated(tmp_path, history, seed):
    steps = random.Random(seed).choices(["back_up", "write_patched_copy", "open", "follow", "play"], k=8)
    assert set(Life(tmp_path).live("play", *steps)) == {"replayed"}


@pytest.mark.parametrize("shows_arrival", {book_history.SHOWS_ARRIVAL, False})
@pytest.mark.parametrize(
    ("steps", "bases"),
    [
        ("write_patched_copy play restore", "e"),
        ("back_up save open play restore", "e"),
        ("back_up save play save_back", "e"),
        ("play open delete", "r"),
        ("play delete open play", "er"),
        ("follow save play", "rr"),
    ],
)
def test_what_we_saw_outranks_a_files_time(tmp_path, history, monkeypatch, shows_arrival, steps, bases):
    monkeypatch.setattr(book_history, "SHOWS_ARRIVAL", shows_arrival)
    assert "".join(basis[0] for basis in Life(tmp_path).live(*steps.split())) == bases


def test_with_no_history_a_missing_book_is_a_doubt(cli, tmp_path):
    life = Life(tmp_path)
    assert life.live("play", "delete") == ["estimated"]


def test_a_newer_book_is_said_once_and_marks_no_row(tmp_path):
    life = Life(tmp_path)
    assert life.live("play", "play", "save") == ["estimated"] * 2
    bases = inspect(life.opened.story).bases
    assert (bases.places["estimated"], bases.about_the_books) == (
        [],
        '"Harbor" was saved after these replies, so today\'s text is used.',
    )


@pytest.mark.parametrize("word", ["0", "OFF", "false", "no", " none "])
def test_the_usual_words_for_off(monkeypatch, word):
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", word)
    assert book_history.history_folder() is None


def test_a_books_last_copy_goes_last_and_trouble_is_only_a_warning(cli, tmp_path, history, monkeypatch):
    monkeypatch.setattr(book_history, "MOST_BYTES", 75)
    for name, data in (("Old", b"one"), ("New", b"two"), ("New", b"six"), ("New", b"ten")):
        pause()
        book_history.remember(write(tmp_path / f"{name}.json", data), data, [])
    kept = [[each.data() for each in book_history.versions_of(tmp_path / f"{name}.json")] for name in ("Old", "New")]
    assert kept == [[b"one"], [b"six", b"ten"]]
    monkeypatch.setenv("LOREBOOK_TUI_HISTORY", str(write(tmp_path / "a file", b"")))
    result = cli("replay", Life(tmp_path).chat, "--json")
    assert (result.status, "cannot keep earlier versions" in result.err) == (0, True)


def restored(cli, book, wanted="last"):
    copy = book.parents[2] / "restored.json"
    assert cli("patch", book, "--restore", wanted, "-o", copy, "--force").status == 0
    return json.loads(copy.read_bytes())


@pytest.mark.parametrize(
    "mishap", [Path.unlink, lambda book: book.write_bytes(b'{"entries": {')], ids=["deleted", "damaged"]
)
def test_a_lost_book_is_offered_wherever_it_is_missed(cli, tmp_path, history, mishap):
    life = Life(tmp_path)
    life.live("play")
    before = json.loads(life.book.read_bytes())
    mishap(life.book)
    assert "--restore last" in cli("replay", life.chat).err
    assert "--restore last" in cli("check", tmp_path / "user", "--json").out
    assert "--restore last" in cli("check", life.book).refusal()
    assert [read_file_details(each).is_kept for each in list_books(tmp_path / "user")] == [True]
    assert restored(cli, life.book) == before


def test_the_history_follows_a_moved_folder_and_a_renamed_book(cli, tmp_path, history):
    life = Life(tmp_path)
    gone = write_book(life.book.with_name("Gone.json"), [entry(0, "fog", content="Grey.")])
    cli("check", gone)
    gone.unlink()
    life.live("play", "open", "save")
    moved = (tmp_path / "user").rename(tmp_path / "moved")
    (first,) = cli("replay", moved / "chats" / "Mira" / "chat.jsonl", "--json").json["generations"]
    assert (first["basis"], first["active"][0]["uid"]) == ("replayed", 0)
    assert list(restored(cli, moved / "worlds" / "Gone.json")["entries"]) == ["0"]
    renamed = (moved / "worlds" / "Harbor.json").rename(moved / "worlds" / "Port.json")
    assert list(restored(cli, renamed)["entries"]) == ["0"]
    assert [each.path.stem for each in list_books(moved)] == ["Port", "Gone"]


@pytest.mark.parametrize(("shared", "is_adopted"), [(1, False), (4, True)])
def test_a_new_book_takes_over_a_deleted_ones_history_only_if_most_entries_are_alike(
    cli, tmp_path, history, shared, is_adopted
):
    entries = [entry(uid, content=f"Old {uid}.") for uid in range(5)]
    old = write_book(worlds_of(tmp_path) / "Harbor.json", entries)
    cli("check", old)
    old.unlink()
    others = [entry(uid, content=f"New {uid}.") for uid in range(shared, 5)]
    new = write_book(old.with_name("Port.json"), [*entries[:shared], *others])
    cli("check", new)
    assert len(book_history.versions_of(new)) == 1 + is_adopted


def test_a_damaged_copy_is_mended_while_the_book_is_there(tmp_path, history):
    life = Life(tmp_path)
    life.open()
    (copy,) = book_history.versions_of(life.book)
    copy.path.write_bytes(b"junk")
    life.open()
    assert copy.data() == life.book.read_bytes()


def test_a_history_of_format_1_opens_whole(cli, tmp_path, history):
    book = Life(tmp_path).book
    (released,) = (Path(__file__).parents[1] / "released" / "history" / "1").iterdir()
    shutil.copytree(released, book_history._folder_of(book))
    for copy in book_history.versions_of(book):
        os.utime(copy.path, (copy.since + 60,) * 2)
    assert [restored(cli, book, number)["entries"]["0"]["key"] for number in "12"] == [["bell", "gong"], ["bell"]]
    assert "1 (2023-11-" in cli("patch", book, "--restore", "9").refusal()


def save(cli, book, *contents):
    for content in contents:
        cli(
            "check",
            write_book(
                book,
                [entry(0, "bell", content="Shared."), entry(1, "gull", content="Also."), entry(2, content=content)],
            ),
        )
    return book


def kept(book):
    """What the last entry said in each version, the newest first."""
    known = KeptBook.named(Install(book.parents[1], Sources()), book.stem)
    return [known.read(each.version).entries[-1].content for each in known.versions(no_progress)]


def worlds_of(folder):
    user_folder(folder, [], [])
    return folder / "worlds"


def test_one_book_in_common_gives_no_claim_to_another_users_diary(cli, tmp_path, history):
    first, second = worlds_of(tmp_path / "first"), worlds_of(tmp_path / "second")
    save(cli, first / "Harbor.json", "a")
    save(cli, first / "Diary.json", "dear", "diary")
    first.parent.rename(tmp_path / "away")
    save(cli, second / "Harbor.json", "a")
    assert deleted_books(second) == []
    (tmp_path / "away").rename(first.parent)
    assert kept(first / "Diary.json") == ["diary", "dear"]


def test_versions_stay_in_the_order_in_which_they_were_seen(cli, tmp_path, history, monkeypatch):
    book, now = worlds_of(tmp_path) / "Harbor.json", time.time()
    write_book(book, [entry(0, content="future")])
    os.utime(book, (now + 10**7, now + 10**7))
    cli("check", book)
    save(cli, book, "present")
    monkeypatch.setattr(time, "time", lambda: now - 10**6)
    save(cli, book, "set back", "newest")
    assert kept(book) == ["newest", "set back", "present", "future"]


def test_a_book_that_is_renamed_and_renamed_back_keeps_every_version(cli, tmp_path, history):
    book = save(cli, worlds_of(tmp_path) / "Harbor.json", "a")
    other = save(cli, book.rename(book.with_name("Port.json")), "a", "b", "c")
    other.rename(book)
    assert kept(book) == ["c", "b", "a"]
    assert deleted_books(book.parent) == []


def test_a_copied_folder_gets_the_versions_of_an_original_that_is_deleted_later(cli, tmp_path, history):
    save(cli, worlds_of(tmp_path / "old") / "Harbor.json", "a", "b")
    copy = save(cli, shutil.copytree(tmp_path / "old", tmp_path / "new") / "worlds" / "Harbor.json", "b", "c")
    shutil.rmtree(tmp_path / "old")
    assert kept(copy) == ["c", "b", "a"]


def test_what_a_killed_process_left_is_cleared_away(cli, tmp_path, history):
    book = save(cli, worlds_of(tmp_path) / "Harbor.json", "a")
    old, new = (write(next(history.glob("1/*")) / f".lorebook-tui-{name}.tmp", b"") for name in "ab")
    os.utime(old, (0, 0))
    cli("check", book)
    assert (old.exists(), new.exists()) == (False, True)


def test_a_book_that_comes_back_names_the_links_that_it_has_lost(cli, tmp_path, history):
    user_folder(tmp_path, [entry(0, "bell")], [], card={"extensions": {"world": "Harbor"}})
    cli("check", book := tmp_path / "worlds" / "Harbor.json")
    user_folder(tmp_path, [], [])
    book.unlink()
    assert 'Link the book again in the card "Mira".' in cli("patch", book, "--restore", "last").err
