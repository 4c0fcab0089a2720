"""Writes small SillyTavern user folders for tests."""

import base64
import json
import os
import shutil
import struct
import zlib
from pathlib import Path

from lorebook_tui.loading.files.json_text import as_object
from lorebook_tui.loading.opening import Request, open_story
from lorebook_tui.replay.engine import Replay

RECORDINGS = Path(__file__).parent / "recordings"
CASES = Path(__file__).parent / "cases"
DEMO_FOLDER = Path(__file__).parent.parent / "sample_chats" / "saltmarsh"
DEMO, DEMO_BOOK = DEMO_FOLDER / "chats" / "Mira" / "story.jsonl", DEMO_FOLDER / "worlds" / "Saltmarsh.json"
WRECK = DEMO.with_name("wreck.jsonl")


def truth_of(name):
    return json.loads(next(RECORDINGS.glob(f"*/{name}/truth.json")).read_text(encoding="utf-8"))


def recording(name):
    return next(RECORDINGS.glob(f"*/{name}")) / truth_of(name)["chat"]


def entry(uid, *keys, **fields):
    basics = {"comment": f"Entry {uid}", "content": f"Note {uid}.", "order": 100, "position": 0}
    return {"uid": uid, "key": list(keys), **basics, **fields}


def user(text, **fields):
    return {"name": "Wren", "is_user": True, "mes": text, **fields}


def reply(text="Mm.", **fields):
    return {"name": "Mira", "is_user": False, "mes": text, **fields}


def exchanges(*texts):
    """A greeting, then each text as a user message with a reply: replies are #2, #4 and so on."""
    return [reply("Hello."), *(message for text in texts for message in (user(text), reply()))]


def png(**chunks):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    texts = [name.encode() + b"\0" + base64.b64encode(json.dumps(value).encode()) for name, value in chunks.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(b"tEXt", text) for text in texts) + chunk(b"IEND", b"")


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
    return path


def lines(*records):
    return "\n".join(json.dumps(record, separators=(",", ":")) for record in records).encode()


def write_chat(path, messages, **metadata):
    return write(path, lines({"user_name": "unused", "chat_metadata": metadata}, *messages))


def write_book(path, entries):
    uids = [str(as_object(fields).get("uid", index)) for index, fields in enumerate(entries)]
    slots = (
        uids
        if len(set(uids)) == len(uids) and uids == sorted(uids, key=lambda uid: (len(uid), uid))
        else range(len(entries))
    )
    return write(path, {"entries": dict(zip(slots, entries, strict=True))})


def user_folder(root, entries, messages, scan=(), settings=(), card=(), metadata=()):
    """A folder whose one chat has the book "Harbor". Returns the chat's path."""
    options = {"recursive": True, "match_whole_words": True, **dict(scan)}
    stored = {
        "username": "Wren", "main_api": "textgenerationwebui", "max_context": 8192, "amount_gen": 200,
        "power_user": {"tokenizer": 0}, "tag_map": {"Mira.png": ["t1"]},
        "world_info_settings": {f"world_info_{name}": value for name, value in options.items()},
    }  # fmt: skip
    write(root / "settings.json", stored | dict(settings))
    write(
        root / "characters" / "Mira.png", png(chara={"spec": "chara_card_v2", "data": {"name": "Mira", **dict(card)}})
    )
    write_book(root / "worlds" / "Harbor.json", entries)
    return write_chat(root / "chats" / "Mira" / "chat.jsonl", messages, **{"world_info": "Harbor", **dict(metadata)})


def story_of(chat, **options):
    return open_story(Request(chat, **options)).story


def replay_of(chat, **options):
    return Replay(story_of(chat, **options))


def active_uids(replay):
    return [[entry.uid for entry in generation.active] for generation in replay.generations]


def doubts(generation):
    return {entry.uid: doubt for entry, doubt in generation.uncertain.items()}


def ids(entries):
    return [[each["world"], each["uid"]] for each in entries]


def severity_of_each(cli, path, code):
    """One severity for each finding of this code that `check` gives."""
    return [each["severity"] for each in cli("check", path, "--json").json["findings"] if each["code"] == code]


def add_settings_backups(root, days, **changes):
    stored = json.loads((root / "settings.json").read_bytes()) | changes
    return [write(root / "backups" / f"settings_default-user_202601{day:02}-120000.json", stored) for day in days]


def as_saved(name, folder):
    """A copy of a recording whose files have the times that they had. Returns its chat."""
    truth = truth_of(name)
    shutil.copytree(next(RECORDINGS.glob(f"*/{name}")), folder)
    for file, when in truth.get("times", {}).items():
        if (folder / file).exists():
            os.utime(folder / file, (when, when))
    return folder / truth["chat"]
