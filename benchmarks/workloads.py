"""Writes the two large, seeded user folders that the benchmarks run on.

long:  5,001 messages of about 1 KB, a 500-entry lorebook, no snapshots (about 10 MB).
heavy: 2,001 messages, a 300-entry lorebook, a full snapshot on every user message (about 230 MB).

What SillyTavern activates in `long` is on record as a checksum, so the order of the random draws must not change.
"""

import hashlib
import itertools
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SHAPES = {"long": (2500, 500), "heavy": (1000, 300)}
# SillyTavern's own answer for the first 300 generations of `long`.
CHECKED_GENERATIONS, ACTIVATIONS = 300, 8806
CHECKSUM = "b41b2e6b2cb275f534126393d8fac798865b8b77c51a3ead2bcd90dc057bc520"

_SYLLABLES = "ka lo mi ren tha vos dur eli om bra sil tor wen ash yu nor"
_PLAIN = (
    "the a and of to in she he it was with for on as at by that her his they we not but from "
    "had said looked turned walked slowly quiet door hand eyes voice light water stone night "
    "again never perhaps against between toward small cold old long nothing something café —"
)
_COPIED_FIELDS = "comment uid key position depth order role constant vectorized sticky content"


def checksum(active_uids: Iterable[Iterable[Any]]) -> tuple[int, str]:
    """The number of activations in the checked generations, and their digest."""
    rows = [sorted(uids) for uids in itertools.islice(active_uids, CHECKED_GENERATIONS)]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    return sum(map(len, rows)), hashlib.sha256(text.encode()).hexdigest()


class Author:
    def __init__(self, keys: int) -> None:
        self.rng = random.Random(7)

        self._plain = _PLAIN.split()
        names = [
            "".join(parts).title() for parts in itertools.product(_SYLLABLES.split(), repeat=3 if keys <= 4096 else 4)
        ]
        self.rng.shuffle(names)
        self.keys = names[:keys]
        self._popularity = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(self.keys))))

    def text(self, words: int, mentions: int) -> str:
        rng = self.rng
        parts = rng.choices(self._plain, k=words) + rng.choices(self.keys, cum_weights=self._popularity, k=mentions)
        rng.shuffle(parts)
        return " ".join(parts) + "."

    def entry(self, uid: int) -> dict[str, Any]:
        rng, own = self.rng, self.keys[uid :: len(self.keys) // 4]
        if uid % 25 == 3:
            own[0] = f"/\\b{own[0]}s?\\b/i"
        return {
            "uid": uid, "key": own, "comment": f"{self.keys[uid]} ({uid})",
            "content": self.text(100, rng.choice([0, 0, 1, 2])),
            "keysecondary": rng.sample(self._plain[-20:], 2) if uid % 10 == 1 else [], "selective": True,
            "selectiveLogic": uid % 4, "constant": uid % 100 == 99, "vectorized": False, "disable": uid % 50 == 7,
            "order": rng.randrange(1, 300), "position": rng.choice([0, 1, 4]), "depth": 4, "role": 0,
            "sticky": rng.choice([0, 0, 3, 4, 8]), "cooldown": rng.choice([0, 0, 0, 5]), "delay": 0,
            "preventRecursion": uid % 5 == 0, "probability": 100, "useProbability": True,
        }  # fmt: skip

    def message(self, is_user: bool) -> dict[str, Any]:
        text = self.text(60, 1) if is_user else self.text(320, 3)
        message: dict[str, Any] = {"name": "Wren" if is_user else "Mira", "is_user": is_user, "mes": text, "extra": {}}
        message["send_date"] = "2026-01-05T20:00:00.000Z"
        return message if is_user else message | {"swipes": [text], "swipe_id": 0, "swipe_info": [{"extra": {}}]}


def write_json(path: Path, value: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=4), encoding="utf-8")
    return path


def write_chat(path: Path, messages: Iterable[dict[str, Any]], book: str | None = "Atlas") -> Path:
    header = {"chat_metadata": {"world_info": book}, "user_name": "unused", "character_name": "unused"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as out:
        out.write(json.dumps(header))
        for message in messages:
            out.write("\n" + json.dumps(message, ensure_ascii=False, separators=(",", ":")))
    return path


def usual_settings() -> dict[str, Any]:
    scan = {"depth": 4, "budget": 25, "include_names": True, "recursive": True, "match_whole_words": True}
    lore: dict[str, Any] = {f"world_info_{name}": value for name, value in scan.items()}
    return {
        "username": "Wren", "main_api": "textgenerationwebui", "max_context": 32768, "amount_gen": 200,
        "power_user": {"tokenizer": 0}, "world_info_settings": lore | {"world_info": {"globalSelect": []}},
    }  # fmt: skip


def write_full_context(folder: Path, context: int) -> Path:
    """`long` on chat completion, with examples that the history pushes out. Its lore has one budget at any size."""
    chat = write_workload("long", folder)
    book = json.loads((folder / "worlds" / "Atlas.json").read_text(encoding="utf-8"))
    for entry in book["entries"].values():
        if entry["uid"] % 20 == 19:
            entry |= {"position": 5, "content": "{{char}}: " + entry["content"]}
    write_json(folder / "worlds" / "Atlas.json", book)
    settings = usual_settings()
    settings["world_info_settings"] |= {"world_info_budget": 100, "world_info_budget_cap": 8000}
    preset = {"openai_max_context": context, "openai_max_tokens": 300, "openai_model": "gpt-4o"}
    write_json(folder / "settings.json", settings | {"main_api": "openai", "oai_settings": preset})
    return chat


def write_workload(shape: str, folder: Path, scale: float = 1) -> Path:
    """Returns the path of the chat. `scale` multiplies the number of messages."""
    turns, size = SHAPES[shape]
    author = Author(4 * size)
    entries = [author.entry(uid) for uid in range(size)]
    copies = [
        {field: entry[field] for field in _COPIED_FIELDS.split()}
        | {"world": "Atlas", "strategy": "constant" if entry["constant"] else "normal"}
        for entry in entries
    ]
    write_json(folder / "worlds" / "Atlas.json", {"entries": dict(enumerate(entries))})
    write_json(folder / "settings.json", usual_settings())

    def message(number: int) -> dict[str, Any]:
        record = author.message(is_user=number % 2 == 1)
        if shape == "heavy" and record["is_user"]:
            active = set(author.rng.sample(range(size), 20))
            record["extra"] = {
                "activeLorebookEntries": [copy for copy in copies if copy["uid"] in active],
                "inactiveLorebookEntries": [copy for copy in copies if copy["uid"] not in active],
            }
        return record

    return write_chat(folder / "chats" / "Mira" / f"{shape}.jsonl", map(message, range(int(turns * scale) * 2 + 1)))
