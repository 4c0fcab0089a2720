"""Writes user folders that are hard to replay. Each has 200 entries, and messages of about 1,200 characters."""

from pathlib import Path
from typing import Any

from benchmarks.workloads import Author, usual_settings, write_chat, write_json

SHAPES = {
    "plain": "plain keys; one entry in four names another",
    "lookahead": "20 keys made of two lookaheads",
    "dice": "each entry names 4 others, a third fire at 50%, and a fifth are in groups",
    "minact": "Min Activations that cannot be reached",
    "regex": "200 regex keys",
    "scripts": "6 regex scripts with depth limits",
    "tight": "a Claude model and a budget of 1,200 tokens",
}
_ENTRIES = 200
_REGEX_KEYS = (r"/\b{0}s?\b/i", r"/\b(?:{0}|{1})(?:'s)?\b/i", r"/\b(?:old|small)\s+{0}\b/i", r"/{0}\w*/")
# What each finds, what it leaves, and its least and greatest depth.
_SCRIPTS = (
    (r"/<think>[\s\S]*?<\/think>/g", "", 1, None),
    (r"/```status[\s\S]*?```/g", "", 2, None),
    (r"/\(OOC:.*?\)/gi", "", 3, None),
    (r"/\*([^*]+)\*/g", "$1", None, 2),
    (r"/\s*—\s*/g", ", ", None, 5),
    (r"/^[\s\S]*<summary>([\s\S]*?)<\/summary>[\s\S]*$/", "$1", 3, None),
)


def write_hard_book(shape: str, path: Path, author: Author, size: int) -> Path:
    rng, entries = author.rng, []
    for uid in range(size):
        keys = author.keys[uid::size]
        fields: dict[str, Any] = {
            "uid": uid, "key": keys, "comment": keys[0], "constant": uid % 100 == 99, "position": 0,
            "content": author.text(100, 4 if shape == "dice" else rng.choice([0, 0, 0, 1])),
            "order": rng.randrange(1, 300), "sticky": rng.choice([0, 0, 0, 3, 4]), "cooldown": rng.choice([0, 0, 0, 5]),
        }  # fmt: skip
        if shape == "regex":
            fields["key"] = [_REGEX_KEYS[uid % 4].format(*keys)]
        elif shape == "lookahead" and uid % 10 == 0:
            fields["key"] = [rf"/(?=.*\b{keys[0]}\b)(?=.*\bdoor\b)/is"]
        elif shape == "dice":
            fields |= {"useProbability": uid % 3 == 0, "probability": 50, "group": "" if uid % 5 else f"g{uid // 20}"}
        entries.append(fields)
    return write_json(path, {"entries": dict(enumerate(entries))})


def _settings(shape: str) -> dict[str, Any]:
    settings = usual_settings()
    if shape == "minact":
        settings["world_info_settings"]["world_info_min_activations"] = 500
        settings["max_context"] = 200_000
    elif shape == "tight":
        settings["world_info_settings"]["world_info_budget_cap"] = 1200
        model = {"chat_completion_source": "claude", "claude_model": "claude-sonnet-4-5", "openai_max_context": 32768}
        settings |= {"main_api": "openai", "oai_settings": model}
    elif shape == "scripts":
        rows = (dict(zip(("findRegex", "replaceString", "minDepth", "maxDepth"), row, strict=True)) for row in _SCRIPTS)
        settings["extension_settings"] = {"regex": [row | {"placement": [1, 2], "promptOnly": True} for row in rows]}
    return settings


def write_hard_workload(shape: str, folder: Path, messages: int = 501, chats: int = 1) -> Path:
    """Returns the path of the last chat. The book is worlds/Atlas.json."""
    author = Author(2 * _ENTRIES)
    write_hard_book(shape, folder / "worlds" / "Atlas.json", author, _ENTRIES)
    write_json(folder / "settings.json", _settings(shape))
    text = author.text

    def message(number: int) -> dict[str, Any]:
        if number % 2:
            return {"name": "Wren", "is_user": True, "mes": text(235, 2)}
        if shape != "scripts":
            return {"name": "Mira", "mes": text(235, 2)}
        marked_up = f"<think>{text(50, 1)}</think>\n*{text(20, 0)}* {text(115, 1)} (OOC: {text(8, 0)})\n"
        return {"name": "Mira", "mes": f"{marked_up}```status\n{text(12, 0)}\n```\n<summary>{text(20, 1)}</summary>"}

    for number in range(chats):
        chat = write_chat(folder / "chats" / "Mira" / f"{number}.jsonl", map(message, range(messages)))
    return chat
