"""Writes user folders as play leaves them: a year's install, a story in English, records and chat backups."""

import base64
import json
import os
import shutil
import struct
import time
import zlib
from pathlib import Path
from typing import Any

from benchmarks.workloads import Author, usual_settings, write_chat, write_json
from lorebook_tui.analysis.naming.languages.english_words import everyday_words, zipf
from lorebook_tui.loading.opening import Request, open_story
from lorebook_tui.models.evidence import checksum
from lorebook_tui.replay.engine import Replay
from lorebook_tui.replay.generation import Generation

_START, _YEAR = 1_735_700_000, 30_000_000
_CHAT_LENGTHS = (11, 21, 41, 61, 301)


def _dated(path: Path, moment: int) -> None:
    os.utime(path, (moment, moment))


def _backup_name(kind: str, moment: int) -> str:
    return f"{kind}_{time.strftime('%Y%m%d-%H%M%S', time.gmtime(moment))}"


def _message(number: int, text: str, begun: int = _START) -> dict[str, Any]:
    sent = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(begun + 120 * number))
    return {"name": "Wren" if number % 2 else "Mira", "is_user": number % 2 == 1, "mes": text, "send_date": sent}


def _card(book: str) -> bytes:
    data = {"spec": "chara_card_v2", "data": {"name": "Mira", "extensions": {"world": book}}}
    chunks = (b"IDAT" + bytes(1_000_000), b"tEXtchara\0" + base64.b64encode(json.dumps(data).encode()), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_install(folder: Path, scale: int = 1) -> Path:
    """Returns the folder of its books. Book0 is global, and each card links one of the others."""
    books, cards, copies = 40 * scale, 200 * scale, 50 * scale
    author = Author(160 * books)
    rng, prose = author.rng, [author.text(200, 0) for _ in range(500)]
    keys = [author.keys[160 * book : 160 * book + 160] for book in range(books)]
    for book, own in enumerate(keys):
        entries = {
            uid: {
                "uid": uid, "key": own[uid::80], "comment": own[uid], "constant": uid == 0, "position": 0,
                "content": f"{rng.choice(prose)[:500]} {uid} {{{{char}}}} {'' if uid % 4 else rng.choice(own)}",
                "order": rng.randrange(200), "sticky": rng.choice([0, 0, 3]), "cooldown": rng.choice([0, 0, 0, 4]),
            }
            for uid in range(80)
        }  # fmt: skip
        _dated(write_json(folder / "worlds" / f"Book{book}.json", {"entries": entries}), _START - 100)
    (folder / "characters").mkdir()
    for number in range(cards):
        path = folder / "characters" / f"Char{number}.png"
        if number < books - 1:
            path.write_bytes(_card(f"Book{number + 1}"))
        else:
            path.hardlink_to(path.with_stem(f"Char{number % (books - 1)}"))
    settings = usual_settings()
    settings["extension_settings"] = {
        "other": {f"k{n}": {"a": n, "b": prose[n % 500][:60], "c": [1, 2, 3]} for n in range(1500)}
    }
    lore = settings["world_info_settings"]
    lore |= {"world_info": {"globalSelect": ["Book0"]}, "world_info_match_whole_words": False}
    for copy in range(copies):
        lore["world_info_depth"] = 2 + copy // 10 % 3
        moment = _START + copy * _YEAR // copies
        _dated(write_json(folder / "backups" / f"{_backup_name('settings_user', moment)}.json", settings), moment)
    _dated(write_json(folder / "settings.json", settings), _START + _YEAR)
    for chat in range(300 * scale):
        card, begun = chat % cards, _START + rng.randrange(_YEAR - 40_000)
        said = keys[1 + card % (books - 1)] + keys[0][:60]
        messages = (
            _message(number, " ".join([rng.choice(prose)[: 250 if number % 2 else 900], *rng.sample(said, 2)]), begun)
            for number in range(_CHAT_LENGTHS[chat % 5])
        )
        write_chat(folder / "chats" / f"Char{card}" / f"chat {chat}.jsonl", messages, book=None)
    return folder / "worlds"


def write_story(folder: Path) -> Path:
    """A novel's length of English words in three chats, and a book with names that are also words. Returns the book."""
    author, words = Author(40), everyday_words()
    rng, weights = author.rng, [10 ** zipf(word) for word in words]
    names = [*author.keys[:20], *(word.title() for word in rng.sample(words[300:], 10))]

    def text(length: int, *named: str) -> str:
        parts = [*rng.choices(words, weights, k=length), *named]
        rng.shuffle(parts)
        return " ".join(parts) + "."

    def said() -> str:
        return text(120, *rng.sample([*names, *author.keys], 3), f"{rng.choice(names)}s")

    # As in the other workloads, one entry in four names another.
    contents = [text(40, *rng.sample(names, uid % 4 == 0)) for uid in range(len(names))]
    entries = {
        uid: {"uid": uid, "key": [name], "comment": name, "content": contents[uid], "position": 0}
        for uid, name in enumerate(names)
    }
    write_json(folder / "settings.json", usual_settings())
    for chat in range(3):
        messages = (_message(number, said()) for number in range(201))
        write_chat(folder / "chats" / "Mira" / f"part {chat}.jsonl", messages)
    return write_json(folder / "worlds" / "Atlas.json", {"entries": entries})


def _copy_of(chat: Path, name: str) -> Path:
    folder = chat.parents[2]
    return shutil.copytree(folder, folder.with_name(name)) / chat.relative_to(folder)


def with_backups(chat: Path) -> Path:
    """A copy of its user folder, with a backup from after each of the last 50 messages."""
    copy = _copy_of(chat, "with backups")
    lines, folder = copy.read_bytes().split(b"\n"), copy.parents[2] / "backups"
    folder.mkdir()
    for length in range(len(lines) - 49, len(lines) + 1):
        (folder / f"{_backup_name('chat_mira', _START + 120 * length)}.jsonl").write_bytes(b"\n".join(lines[:length]))
    return copy


def _record(generation: Generation, texts: list[str], inputs: str) -> dict[str, Any]:
    number, timers = generation.turn.message, generation.timers_before
    tables: tuple[list[Any], list[Any]] = [], []
    for key in timers.from_now:
        for table, timer in zip(tables, timers.slot(key).states[0], strict=True):
            if timer:
                table += 0, timer.owner.uid, number - timer.start, timer.end - number, int(timer.protected)
    newest = texts[max(number - generation.context.settings.depth, 0) : number][::-1]
    return {
        "format": 1, "type": "normal", "length": number, "books": ["Atlas"], "lost": [], "cut": [], "hidden": [],
        "active": [part for entry in generation.active for part in (0, entry.uid)], "sticky": tables[0],
        "cooldown": tables[1], "inputs": inputs, "read": [len(newest), checksum("\x01".join(newest))], "swipe": 0,
    }  # fmt: skip


def with_records(chat: Path) -> Path:
    """A copy of its user folder, as the companion would have left it. The records are made from a replay."""
    copy = _copy_of(chat, "with records")
    folder = copy.parents[2]

    def store(kind: str, value: dict[str, Any]) -> str:
        text = json.dumps({"format": 1, **value})
        (folder / "user" / "files").mkdir(parents=True, exist_ok=True)
        name = f"{kind}-{checksum(text)}"
        (folder / "user" / "files" / f"lorebook-tui-{name}.json").write_text(text, encoding="utf-8")
        return name

    entries = json.loads((folder / "worlds" / "Atlas.json").read_bytes())["entries"]
    book = store(f"book-{checksum('Atlas')}", {"name": "Atlas", "entries": list(entries.values())})
    inputs = store("scan", {"settings": {}, "books": [{"role": "chatLore", "name": "Atlas", "file": book}]})
    messages = [json.loads(line) for line in chat.read_bytes().split(b"\n")[1:]]
    texts = [message["mes"] for message in messages]
    for generation in Replay(open_story(Request(chat)).story).generations:
        message = messages[generation.turn.message]
        message["extra"] = message["swipe_info"][0]["extra"] = {"lorebook_tui": _record(generation, texts, inputs)}
    return write_chat(copy, messages)


def write_downloads(folder: Path, cards: int = 2000) -> Path:
    for number in range(cards):
        entries = [{"keys": [f"key{uid}"], "content": f"Lore {uid}. " * 40, "enabled": True} for uid in range(10)]
        data = {"name": f"Card {number}", "first_mes": "Hello.", "character_book": {"entries": entries}}
        write_json(folder / f"Card {number}.json", {"spec": "chara_card_v2", "data": data})
    return folder
