"""The browser lists chats and books, finds what was said, and tells which book to mend first."""

import json
import os
import shutil

import pytest
from builders import DEMO_FOLDER, entry, exchanges, recording, reply, user, user_folder, write, write_book, write_chat
from driving import inspector

from lorebook_tui.analysis.display.folder_search import Searcher
from lorebook_tui.analysis.display.search import search_spelling
from lorebook_tui.cli import launch
from lorebook_tui.loading.library import ChatFile
from lorebook_tui.models.progress import no_progress


@pytest.mark.parametrize(
    ("said", "typed", "marked"),
    [
        ("Der weiße MARZIPAN.", "marzipan", "MARZIPAN"),
        ("Die Straße.", "STRASSE", "Straße"),
        ("Вот Марципан.", "мАрципан", "Марципан"),
        ("Η ΟΔΟΣ μας.", "οδος", "ΟΔΟΣ"),
        ("Bu İstanbul.", "istanbul", "İstanbul"),
        ("Un cafe\u0301 noir.", "CAFÉ", "café"),
        ("Un café noir.", "cafe", "café"),
        ("Ёлочный шар.", "елочный", "Ёлочный"),
        ("Please don’t go.", "don't go", "don’t go"),
        ("Well… no.", "well... no", "Well… no"),
        ("Well... no.", "well… no", "Well... no"),
        ("A **red** rose.", "red rose", "red rose"),
        ("かき", "がき", None),
        ("A sweet of pink marzipan.", "marzipan sweet", "marzipan"),
        ("A sweet.", "marzipan sweet", None),
    ],
)
def test_a_search_ignores_case_in_any_script(tmp_path, said, typed, marked):
    chat = write_chat(tmp_path / "a.jsonl", [reply(), user(said), reply()])
    found = search(chat, typed)
    assert (found and (found.turn.message, found.words)) == (marked and (1, marked))


def search(chat, typed):
    return Searcher().search(ChatFile(chat, chat.parent.name, 0), tuple(search_spelling(typed).split()), no_progress)


@pytest.mark.parametrize(
    ("owner", "typed", "number"), [("Ambrose", "red rose", 2), ("Rose", "red rose", 2), ("Ambrose", "ambrose tired", 1)]
)
def test_a_word_that_is_also_in_the_characters_name_is_not_dropped(tmp_path, owner, typed, number):
    chat = write_chat(tmp_path / owner / "a.jsonl", [reply(), user("I am tired."), reply("A red rose.")])
    assert search(chat, typed).turn.message == number


@pytest.mark.parametrize(
    ("name", "typed", "label"),
    [
        ("reading-extras", "zeppelin", "#2 (in the reasoning)"),
        ("reading-extras", "wärterin", "#4"),
        ("reading-html", "listening", "#4 (only in the stored text)"),
        ("reading-html", "padding", None),
        ("reading-html", "span", None),
        ("reading-scripts", "health", "#8"),
    ],
)
def test_a_search_says_where_words_are_that_the_page_does_not_show(name, typed, label):
    found = search(recording(name), typed)
    assert (found and found.label) == label


async def test_the_list_follows_the_folder_and_finds_a_book_by_its_text(tmp_path):
    user_folder(
        tmp_path, [entry(0, "bell"), entry(1, "dairy", comment="Dairy", content="It sells cheese.")], exchanges("On.")
    )
    async with inspector(tmp_path) as ui:
        await ui.press(*"cheese")
        await ui.wait_for("Dairy: It sells cheese.")
        write_chat(tmp_path / "chats" / "Tobin" / "smithy.jsonl", exchanges("Pass the cheese."))
        await ui.wait_for("#1 Pass the cheese.")
        await ui.press("end", "enter")
        await ui.wait_for("It sells cheese.")
        assert "Dairy" in ui.row("▸")


async def test_typing_finds_a_message_and_enter_opens_it(tmp_path):
    user_folder(tmp_path, [entry(0, "bell")], exchanges("A bell.", "Pass the Marzipan, please.", *["On."] * 40))
    write_chat(tmp_path / "chats" / "Tobin" / "smithy.jsonl", exchanges("Iron."))
    (tmp_path / "chats" / "Tobin" / "broken.jsonl").write_bytes(b"\0\1")
    async with inspector(tmp_path) as ui:
        await ui.press(*"marzipan")
        await ui.wait_for("#3 Pass the Marzipan, please.")
        assert "1 of 4 files" in ui.text
        await ui.press("x")
        await ui.wait_for("Nothing matches.")
        await ui.press("backspace")
        await ui.wait_for("found in 1 message")
        await ui.press("enter")
        await ui.wait_for("Message #3")


async def test_a_book_has_its_tokens_and_problems(cli, tmp_path):
    user_folder(tmp_path, [entry(0, "bell"), entry(1)], exchanges("A bell.", "A bell."))
    write_book(tmp_path / "worlds" / "Stray.json", [entry(0, "gull")])
    tokens = cli("usage", tmp_path, "--json").json["books"][0]["tokens_per_reply"]
    async with inspector(tmp_path) as ui:
        await ui.wait_for("not played")
        assert all(words in ui.row(" Harbor ") for words in (f"{tokens} tokens a reply", "1 problem "))
        assert "0 problems" in ui.row(" Stray ")


async def test_a_folder_of_downloads_opens(tmp_path):
    book = {"entries": [{"keys": ["bell"], "content": "It is brass.", "enabled": True}]}
    card = {"spec": "chara_card_v2", "data": {"name": "Mira", "first_mes": "A bell.", "character_book": book}}
    (tmp_path / "mira.json").write_text(json.dumps(card), "utf-8")
    (tmp_path / "torn.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    write_book(tmp_path / "keyed.json", [entry(0, "gull")])
    async with inspector(tmp_path) as ui:
        await ui.wait_for("tokens by one key")
        await ui.wait_for("~4 tokens at first")
        assert "cut short" in ui.row(" torn ")
        await ui.press(*"mira", "enter")
        await ui.wait_for("first reply ~4 (1 entry)")


@pytest.fixture
def library(tmp_path):
    def chat(owner, name, day, text, **metadata):
        messages = [user(text), reply(f"The end of {name}.", send_date=f"2026-03-{day:02}T12:00:00Z")]
        write_chat(tmp_path / "chats" / owner / f"{name}.jsonl", messages, world_info="Harbor", **metadata)

    user_folder(tmp_path, [entry(0, "bell", sticky=20)], []).unlink()
    chat("Mira", "newest", 20, "A bell.")
    chat("Mira", "fork", 10, "On.", main_chat="lost")
    chat("Tobin", "smithy", 15, "On.")
    os.utime(write(tmp_path / "chats" / "Tobin" / "broken.jsonl", b""), (9, 9))
    return tmp_path


async def test_the_browser_lists_filters_opens_and_comes_back(library):
    async with inspector(library) as ui:
        order = [ui.text.index(words) for words in ("Mira  (2)", "newest", "fork", "Tobin  (2)", "smithy", "broken")]
        assert order == sorted(order)
        assert all(words in ui.row(" newest ") for words in ("▸", "2026-03-", " 2 ", "The end of newest."))
        assert "↳ lost" in ui.row(" fork ")
        await ui.press("enter")
        assert "Active Entries (1)" in ui.text
        await ui.press("escape", *"fork")
        assert "smithy" not in ui.text
        await ui.press("enter")
        assert "Active Entries (0)" in ui.text
        await ui.press("escape", "escape", "end", "up", "enter")
        await ui.wait_for("the file is empty (broken.jsonl)")
        assert "Chats" in ui.text


async def test_without_a_path_the_last_folder_is_used(cli, library, tmp_path_factory, monkeypatch):
    async with inspector(library):
        pass
    plans = []
    monkeypatch.setattr(launch, "has_terminal", lambda: True)
    monkeypatch.setattr(launch, "show", plans.append)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(elsewhere)
    cli()
    shutil.copy(recording("delay"), elsewhere)
    cli()
    assert [(plan.folder.resolve(), len(plan.chats)) for plan in plans] == [
        (library.resolve(), 5),
        (elsewhere.resolve(), 1),
    ]


@pytest.mark.parametrize("letter", "qjk")
async def test_any_first_letter_filters_the_browser(letter):
    async with inspector(DEMO_FOLDER) as ui:
        assert "Townsfolk" in ui.text
        await ui.press(letter)
        assert f"Filter: {letter}" in ui.text
